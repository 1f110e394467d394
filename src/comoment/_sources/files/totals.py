"""Leave out the rows that total or describe the others, where their figures prove it.

A label, or a size, only raises the suspicion: Total is a company, and Average a rating. The proof takes two more
passes over the file, which a file without such a row never pays for.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._cells.looks import Look
from comoment._errors import ComomentError
from comoment._sources.files.options import option
from comoment._sources.files.refusals import shown
from comoment._sources.files.table import Cells, Styles
from comoment._sources.files.towering import has_towering_end

if TYPE_CHECKING:
    import polars as pl

    from comoment._sources.files.grid import GridTable

SUM = (
    r"(?:.*[^a-z])?(?:sub-?)?totals?(?:[^a-z].*)?|(?:grand ?)?total[e]?|sum|world|summe|zwischensumme|gesamt"
    r"|insgesamt|totaal|итого|всего|.*[合総小]\s*計|(?:男女)?計|総\s*数|全\s*国|全\s*体|合计|总计|합계"
)
MEAN = r"(?:overall |grand )?(?:mean|average)|avg\.?|mittelwert|平均値?"
STATISTIC = (
    r"median|std\.?|st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?)\.?|variance|minimum|maximum"
    r"|標準偏差|分散|中央値"
)
SHORT_STATISTIC = r"s\.?d\.?|sem?|var|cv|min\.?|max\.?|n|count|[257][05]%|最[大小]値?"
"""These are common labels too, so they count only next to one of the others."""

# Each of those has one of these in it, and they are found many times faster.
_HINTS = ["tota", "sum", "world", "gesamt", "mean", "av", "mittel", "median", "std", "dev", "err", "varia"]
_HINTS += ["imum", *"計数国体计계均差散央", "того", "сего", "ТОГО", "СЕГО"]
_LABEL_COLUMNS = 4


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


def suspect(table: "GridTable", cells: Cells) -> tuple[int, str] | None:
    """The first of these rows that is called a total or a statistic, and its label."""
    for name in label_columns(table):
        column = cells.columns[name]
        labels = set(column) if type(column) is list else _candidates(column)
        text = "\n".join(labels).lower()
        hinted = labels if any(hint in text for hint in _HINTS) else ()
        if totals := {label for label in hinted if re.match(whole_label(SUM, MEAN, STATISTIC), label)}:
            return next((row, label) for row, label in enumerate(column) if label in totals)
    return None


def _candidates(column: "pl.Series") -> set[str]:
    """The distinct labels of a long column or, if they are many, those with a hint in them."""
    if column.dtype.to_python() is not str:
        return set()
    if len(set(column.head(100).to_list())) > 50:
        column = column.filter(column.str.contains_any(_HINTS, ascii_case_insensitive=True))
    return set(column.unique().to_list()) - {None}


def ends_unlabelled(table: "GridTable", cells: Cells) -> bool:
    """Whether the last row lacks the first cell that the others have, as a row of sums often does."""
    last_label = cells.columns[table.names[0]][-1]
    return last_label in ("", None) and all(row[0] for row in table.shape.body.rows[:-1])


def without_totals(table: "GridTable", styles: Styles) -> Iterator[Cells]:
    """A table's rows, less its totals. Each batch waits for the next, which may show that it ends in one."""
    batches = (cells for cells in table.cells(with_labels(table, styles)) if cells.height)
    start = 0
    for cells, following in pairwise(chain([None], batches, [None])):
        if table.total_rows is None:
            if following and (found := suspect(table, following)):
                _check_rereadable(table, following, *found)
                table.total_rows = _proved(table)
            elif cells and (
                (not following and ends_unlabelled(table, cells))
                or has_towering_end(cells, styles, is_first=start == 0, is_last=not following)
            ):
                table.total_rows = _proved(table) if table.file.can_peek_to_end() else None
        if cells:
            yield _without_rows(cells, table.total_rows or [], start)
            start += cells.height


def _proved(table: "GridTable") -> list[int]:
    from comoment._sources.files.arithmetic import proved_totals

    return proved_totals(table)


def _check_rereadable(table: "GridTable", cells: Cells, row: int, label: str) -> None:
    if not table.file.can_peek_to_end():
        raise ComomentError(
            f'{table.label}, {table.where(cells.line(row))}: a row is called "{shown(label)}", and the stream is too '
            "long to check whether it totals others. "
            f"Save it to a file or, if all rows are data, use {option('keep_totals', True)}."
        )


def _without_rows(cells: Cells, rows: list[int], start: int) -> Cells:
    here = rows[bisect_left(rows, start) : bisect_left(rows, start + cells.height)]
    if not here:
        return cells
    kept = np.delete(np.arange(cells.height), np.array(here) - start)
    columns = {name: cells.series(name).gather(kept) for name in cells.columns}
    return Cells(columns, len(kept), lambda row: cells.line(int(kept[row])))
