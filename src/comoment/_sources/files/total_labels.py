"""The labels that call a row a total. They only raise a suspicion: Total is a company, and Average a rating."""

import operator
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._cells.looks import Look
from comoment._sources.files.table import Cells, Styles

if TYPE_CHECKING:
    import polars as pl

    from comoment._sources.files.grid import GridTable

SUM = (
    r"(?:.*[^a-z])?(?:sub-?)?totals?(?:[^a-z].*)?|(?:grand ?)?total[e]?|sum|world|summe|zwischensumme|gesamt"
    r"|insgesamt|totaal|итого|всего|.*[合総小]\s*計|(?:男女)?計|総\s*数|全\s*国|全\s*体|合计|总计|합계"
    r"|\(?all\)?|all (?:ages|races|persons|groups|items|industries|regions|states|countries)|overall|both sexes"
    r"|nationwide|statewide|ensemble|ogółem|yhteensä|i alt|totalt|celkem|toplam"
)
MEAN = r"(?:overall |grand |weighted |league |national )?(?:mean|average)|avg\.?|mittelwert|平均値?"
STATISTIC = (
    r"median|std\.?|st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?)\.?|variance|minimum|maximum"
    r"|標準偏差|分散|中央値"
)
SHORT_STATISTIC = r"s\.?d\.?|sem?|var|cv|min\.?|max\.?|n|count|[257][05]%|最[大小]値?"
"""These are common labels too, so they count only next to one of the others."""

# Each of those has one of these in it, and they are found many times faster.
_HINTS = ["tota", "sum", "world", "gesamt", "mean", "av", "mittel", "median", "std", "dev", "err", "varia"]
_HINTS += ["all", "sexes", "wide", "ensemble", "ogó", "OGÓ", "yhteens", "i alt", "celkem", "toplam"]
_HINTS += ["imum", *"計数国体计계均差散央", "того", "сего", "ТОГО", "СЕГО"]
_LABEL_COLUMNS = 4
_SERIES, _VOTING_ROWS = 5, 50  # rows
_LONG_RUN = 16  # rows; the totals of shorter ones are found by their figures


def whole_label(*words: str) -> str:
    """The pattern of a cell that holds one of these, perhaps indented with dots or marked for a footnote."""
    return rf"(?i)^[\s.…*]*(?:{'|'.join(words)})[\s:：*†¹²³]*$"


def label_columns(table: "GridTable") -> list[str]:
    """The columns in which a total is called one: the first, and those of text near it."""
    first, *others = table.names[:_LABEL_COLUMNS]
    return [first, *(name for name in others if table.layout.columns[name] not in table.shape.body.typed)]


def with_labels(table: "GridTable", styles: Styles) -> Styles:
    """These columns and those of the labels. A first column that parses as numbers holds no label."""
    labels: dict[str, Any] = dict.fromkeys(label_columns(table))
    first = table.names[0]
    if table.shape.body.typed.get(table.layout.columns[first]) is Look.NUMBER:
        labels[first] = table.style(first)
    return {**labels, **styles}


def unlabelled_rows(table: "GridTable", cells: Cells) -> list[int]:
    """The rows that lack the first cell or a label near it, where most have one; or that belong to no run of labels."""
    rows: set[int] = set()
    for name in label_columns(table):
        column = cells.columns[name]
        if type(column) is list:
            blanks = [row for row, cell in enumerate(column) if not cell] if "" in column else []
        else:
            blanks = column.is_null().arg_true().to_list() if column.has_nulls() else []
        if 2 * len(blanks) < cells.height:
            rows.update(blanks)
        if cells.height > 2 * _LONG_RUN and table.layout.columns[name] not in table.shape.body.typed:
            rows.update(_between_runs(column))
    return sorted(rows)


def _between_runs(column: "list[str] | pl.Series") -> list[int]:
    """The rows whose label is neither that above nor that below, where labels come in long runs."""
    middle = len(column) // 2
    if column[middle] != column[middle + 1] and column[middle + 2] != column[middle + 3]:
        return []
    if isinstance(column, list):
        changes = np.flatnonzero(list(map(operator.ne, column, column[1:])))
    else:
        changes = column[1:].ne_missing(column[:-1]).arg_true().to_numpy()
    if len(changes) * _LONG_RUN > 2 * len(column):
        return []
    return list(changes[1:][np.diff(changes) == 1].tolist())


def are_in_series(table: "GridTable", rows: Sequence[int]) -> bool:
    """Whether most of these rows have their own date or serial number among their neighbours, as no summary has."""
    rows = rows[:: len(rows) // _VOTING_ROWS + 1]
    names = [name for name in table.names[:_LABEL_COLUMNS] if name not in table.index_columns]
    wanted = {row + step for row in rows for step in range(1 - _SERIES, _SERIES)}
    labels: dict[int, list[str]] = {}
    height = 0
    for cells in table.cells(dict.fromkeys(names), peek=True):
        for row in wanted:
            if height <= row < height + cells.height:
                labels[row] = [cells.columns[name][row - height] or "" for name in names]
        height += cells.height
    looks = [table.shape.body.typed.get(table.layout.columns[name]) for name in names]
    votes = 0
    for row in rows:
        top = max(min(row - _SERIES // 2, height - _SERIES), 0)
        columns = zip(*(labels[near] for near in range(top, min(top + _SERIES, height))))
        votes += any(map(_is_series, columns, looks))
    return 2 * votes > len(rows)


def _is_series(labels: Sequence[str], look: Look | None) -> bool:
    """Different dates, or labels that differ only in a number that goes by equal steps."""
    if len(set(labels)) < len(labels) or not all(labels):
        return False
    if look not in (None, Look.NUMBER):
        return all(re.search("[0-9]", label) for label in labels)
    if len({re.sub("[0-9]+", "0", label) for label in labels}) > 1:
        return False
    numbers = [int(re.sub("[^0-9]", "", label)[-18:]) for label in labels]
    return len(set(map(operator.sub, numbers, numbers[1:]))) == 1


def first_called(table: "GridTable", cells: Cells) -> int | None:
    """The first of these rows that is called a total or a statistic."""
    for name in label_columns(table):
        column = cells.columns[name]
        labels = set(column) if type(column) is list else _candidates(column)
        # Without its digits, a column of figures leaves nothing to search.
        text = "\n".join(labels).encode(errors="replace").translate(None, b"0123456789.-").decode().lower()
        hinted = labels if text.strip() and any(hint in text for hint in _HINTS) else ()
        if totals := {label for label in hinted if re.match(whole_label(SUM, MEAN, STATISTIC), label)}:
            return next(row for row, label in enumerate(column) if label in totals)
    return None


def _candidates(column: "pl.Series") -> set[str]:
    """The distinct labels of a long column or, if they are many, those with a hint in them."""
    if column.dtype.to_python() is not str:
        return set()
    first = column.head(100).to_list()
    if len(set(first)) > 50:
        # Identifiers such as 0071 are read as numbers in a third of the time that it takes to search them.
        if str(first[0]).isdecimal() and column.cast(int, strict=False).count() == column.count():
            return set()
        column = column.filter(column.str.contains_any(_HINTS, ascii_case_insensitive=True))
    return set(column.unique().to_list()) - {None}
