"""Leave out the rows that total or describe the others, where their figures prove it.

The proof takes a pass of its own, which a file pays for only if a label or a figure gives a sign of such a row.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from keyword import iskeyword
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._cells.looks import PADDING, Look
from comoment._cells.numbers import FINAL_FLAG, is_plain, spelled
from comoment._cells.styles import PROVES_POINT, plain_lines
from comoment._errors import ComomentError
from comoment._language import phrase, sentences
from comoment._numerics.adding_up import SignOfTotals, signs_of_totals
from comoment._reading import Kind
from comoment._sources.base import Batch
from comoment._sources.files.options import option
from comoment._sources.files.refusals import shown
from comoment._sources.files.running import RunningSums
from comoment._sources.files.sorting import Numbered
from comoment._sources.files.subtotals import summaries
from comoment._sources.files.table import Cells, Styles
from comoment._sources.files.total_labels import (
    are_in_series,
    first_called,
    label_columns,
    unlabelled_rows,
    with_labels,
)
from comoment._sources.files.watching import (
    FIRST_ROWS,
    SIGN_ODDS,
    TotalsWatch,
    head_has_sign,
    label_with_half,
    row_with_half,
    watched_figures,
)

if TYPE_CHECKING:
    import polars as pl

    from comoment._sources.files.grid import GridTable

_NAMED_ROWS = 6  # in a note
_CHECKED_COLUMNS = 6  # from each end of a wide table
_ROWS_KEPT_WHOLE = 2**17
_STANDING_OUT, _OUTER_ROWS = 64, 320  # rows of each later batch
_NEAR_ROWS = 2048  # on each side of a sign
_LONGEST_CHAIN = 2**16  # rows; the totals of a longer sign are so few that all of them stand out


def without_totals(
    table: "GridTable", styles: Styles, originals: Collection[str], values_of: Callable[[Cells], Batch]
) -> Iterator[Batch]:
    """The values of a table's rows, less its totals.

    Each batch waits until the next has been watched, since a run of totals may begin at its end and show only there.
    """

    def kept_of(start: int, cells: Cells, values: Batch | None) -> Iterator[Batch]:
        kept = _without_rows(cells, table.total_rows or [], start)
        if kept.height:
            values = values if values and kept is cells else values_of(kept)
            if start + cells.height <= _ROWS_KEPT_WHOLE and (figures := watched_figures(values, styles)):
                labels = {name: kept.columns[name] for name in label_columns(table)}
                passed_on.append((Cells(labels, kept.height, int), np.array(figures, float)))
            yield values

    watch, start = TotalsWatch(is_one_batch=table.complete), 0
    passed_on: list[tuple[Cells, np.ndarray]] = []  # the labels and watched figures of a short table
    waiting: tuple[int, Cells, Batch | None] = 0, Cells({}, 0, int), None
    for cells in table.cells(with_labels(table, {**styles, **dict.fromkeys(originals)})):
        if not cells.height:
            continue
        values, rows_used = None, waiting[0]
        if table.total_rows is None and (row := first_called(table, cells)) is not None:
            if not table.file.can_peek_to_end():
                raise _too_long(table, cells.line(row))
            _search(table, rows_used, start + row)
        if table.total_rows is None:
            values = values_of(cells)
            figures, unlabelled = watched_figures(values, styles), unlabelled_rows(table, cells)
            is_whole = table.complete and cells.height <= FIRST_ROWS
            if start == 0 and head_has_sign(_head(table, cells, values), unlabelled, is_whole=is_whole):
                _follow_sign(table, cells, 0, start, rows_used)
            elif figures and not is_whole:
                row = watch.sign_in(figures, unlabelled)
                if row is not None:
                    _follow_sign(table, cells, row - start, start, rows_used)
        if start:
            yield from kept_of(*waiting)
        waiting, start = (start, cells, values), start + cells.height
    is_short = 0 < start <= _ROWS_KEPT_WHOLE
    last_start, last_cells, last_values = waiting
    if is_short and table.total_rows is None and (last := watched_figures(last_values or {}, styles)):
        row = row_with_half(np.hstack([*(part for _, part in passed_on), np.array(last, float)]), [0, start])
        if row is not None:
            _follow_sign(table, last_cells, row - last_start, last_start, last_start)
    yield from kept_of(*waiting)
    if is_short and passed_on and "called a total" not in table.notes:
        _note_panel_total(table, passed_on)


def _note_panel_total(table: "GridTable", batches: list[tuple[Cells, np.ndarray]]) -> None:
    """Note a label whose rows add up to all the others. They stay, since debits add up to credits too."""
    columns = np.hstack([figures for _, figures in batches])
    for name in label_columns(table):
        labels = batches[0][0].columns[name]
        if len(batches) > 1:
            import polars as pl

            labels = pl.concat([cells.series(name).cast(str) for cells, _ in batches])
        for figures in columns:
            if found := label_with_half(labels, figures):
                label, count = found
                is_number = table.shape.body.typed.get(table.layout.columns[name]) is Look.NUMBER
                note = phrase(
                    '{table}: the rows whose {column} is "{label}" add up to all the others, and are read as data.',
                    table=table.label,
                    column=shown(name),
                    label=shown(label),
                )
                value = shown(label) if is_number else _quoted(label)
                table.notes["totals a panel"] = sentences(note, _how_to_leave_out(name, [value], count))
                return


def _head(table: "GridTable", cells: Cells, values: Batch) -> np.ndarray:
    """The figures of a table's first rows, from its first batch if that has them all."""
    names = _figure_columns(table)
    if (table.complete or cells.height >= FIRST_ROWS) and all(
        type(values.get(name)) is np.ndarray for name in names
    ):
        return np.array([values[name][:FIRST_ROWS] for name in names], float)
    return _figures(table, table.first_cells(names, FIRST_ROWS))


def _follow_sign(table: "GridTable", cells: Cells, row: int, start: int, rows_used: int) -> None:
    if table.file.can_peek_to_end():
        _search(table, rows_used, start + row)
    elif start == 0 and (rows := summaries(RunningSums.of(_head(table, cells, {})), np.zeros(0)).proved):
        raise _too_long(table, cells.line(min(*rows, cells.height - 1)))
    else:
        table.notes.setdefault(
            "may be a total",
            phrase(
                "{table}: a row at or below {where} may total others, but the stream is too long to check, "
                "so it is read as data. To have it checked, save the stream to a file.",
                table=table.label,
                where=table.where(cells.line(max(row, 0))),
            ),
        )


def _too_long(table: "GridTable", line: int) -> ComomentError:
    return ComomentError(
        f"{table.label}, {table.where(line)}: this row seems to total others, and the stream is too long to check. "
        f"Save it to a file or, if all rows are data, use {option('keep_totals', True)}."
    )


def _search(table: "GridTable", rows_used: int, sign: int) -> None:
    """Find a table's totals, and note them. So many rows were passed on before the one that gave a `sign`."""
    from comoment._sources.files.called import verdict

    sums, suspects, unlabelled = _survey(table, sign)
    # Each kind of total is sought without the other, which would be counted among its parts.
    uncalled = sums.without(np.searchsorted(sums.rows, suspects["row"].to_numpy()))
    unnamed = summaries(uncalled, unlabelled, sign)
    means = [row for row, is_mean in sorted(unnamed.proved.items()) if is_mean]
    if means and are_in_series(table, means):  # They are observations whose gaps were filled with a mean.
        unnamed.suspected.update((row, unnamed.proved.pop(row)) for row in means)
    named = sums.without(np.searchsorted(sums.rows, list(unnamed.proved)))
    called = verdict(suspects, named)
    if (
        len(suspects) - len(called.proved) > 1
    ):  # Where totals of several levels share a label, only their figures show the blocks.
        called = verdict(suspects, named, summaries(named, unlabelled, sign).proved)
    rows = sorted([*unnamed.proved, *called.proved])
    if rows and rows[0] < rows_used:
        raise ComomentError(
            f"{table.label}, {table.where(_line(table, rows[0]))}: this row totals or averages others, which showed "
            f"only after it had been used. Write Total or Mean in its first cell, or use {option('keep_totals', True)}."
        )
    table.total_rows = rows
    _note_skipped(table, called.proved, unnamed.proved)
    _note_kept(table, called.doubtful, unnamed.suspected)


def _note_skipped(table: "GridTable", called: dict[int, str], unnamed: dict[int, bool]) -> None:
    remedy = phrase("To keep such rows, use {option}.", option=option("keep_totals", True))
    if called:
        lines = _lines(table, called)
        first = Numbered(lines[0], [called[min(called)]])
        others = _others(table, lines, len(called))
        table.note_skipped(phrase("as a total"), first, len(called), sentences(others, remedy))
    if unnamed:
        lines = _lines(table, unnamed)
        place = table.where(lines[0])
        if unnamed[min(unnamed)]:
            note = phrase(
                "{table}: skipped {place}, which is the mean of the rows next to it.",
                table=table.label,
                place=place,
            )
        else:
            note = phrase(
                "{table}: skipped {place}, which is the sum of the rows next to it.",
                table=table.label,
                place=place,
            )
        count = phrase("In all, {count:,} such rows were skipped.", count=len(unnamed)) if lines[1:] else ""
        table.notes["adds up"] = sentences(note, count, _others(table, lines, len(unnamed)), remedy)


def _others(table: "GridTable", lines: list[int], count: int) -> str:
    """Where the rows after the first are, of so many in all."""
    places = ", ".join(map(table.where, lines[1:]))
    if count > len(lines):
        return phrase("The next are {places}.", places=places)
    return phrase("The rest: {places}.", places=places) if places else ""


def _note_kept(table: "GridTable", called: dict[int, tuple[str, str]], unnamed: dict[int, bool]) -> None:
    if unnamed:
        table.notes["may be a total"] = phrase(
            "{table}: {where} equals the sum or the mean of the rows next to it, and is read as data. If it "
            "is their total, leave it out with {option}.",
            table=table.label,
            where=table.where(_line(table, min(unnamed))),
            option=option("where"),
        )
    if called:
        row, (column, label) = next(iter(called.items()))
        labels = Counter(text for name, text in called.values() if name == column)
        labels = Counter(dict(islice(labels.items(), _NAMED_ROWS)))
        note = phrase(
            '{table}: {where} is called "{label}", but its figures do not prove it a total, so it is read as data.',
            table=table.label,
            where=table.where(_line(table, row)),
            label=shown(label),
        )
        advice = _how_to_leave_out(column, list(map(_quoted, labels)), labels.total())
        table.notes["called a total"] = sentences(note, advice)


def _quoted(label: str) -> str:
    text = shown(label, 200)
    return f"'{text}'" if '"' in text else f'"{text}"'


def _how_to_leave_out(column: str, values: list[str], count: int) -> str:
    name = shown(column) if column.isidentifier() and not iskeyword(column) else f"`{shown(column)}`"
    condition = f"not {name} in [{', '.join(values)}]"
    return phrase(
        "To leave out {count:,} such {count:row|rows}, use {option}.",
        count=count,
        option=f"where={condition!r} (--where)",
    )


def _survey(table: "GridTable", sign: int) -> tuple[RunningSums, "pl.DataFrame", np.ndarray]:
    """A table's running sums, the rows that are called totals, and those that lack a label."""
    from comoment._sources.files.called import called_rows, suspects_among

    labels, start, has_long_means = label_columns(table), 0, False
    parts, called, unlabelled = [], [], []
    for cells in table.cells(dict.fromkeys([*labels, *_figure_columns(table)]), peek=True):
        if not cells.height:
            continue
        for name in labels:
            among_values = table.layout.columns[name] in table.shape.body.typed
            called.append(called_rows(name, cells.series(name), start, among_values=among_values))
        blanks, part = unlabelled_rows(table, cells), RunningSums.of(_figures(table, cells))
        signs = signs_of_totals(part.figures, [0, cells.height], SIGN_ODDS, blanks, is_thorough=True)
        has_long_means = has_long_means or any(_is_among_long_means(other, part.figures) for other in signs)
        # So that memory stays flat, a long table keeps only the rows that stand out, or are near a sign.
        if start > _ROWS_KEPT_WHOLE and not has_long_means:
            named = [row - start for frame in called[-len(labels) :] for row in frame["row"]]
            standing_out = [*named, *blanks[:_STANDING_OUT], *part.largest(_STANDING_OUT)]
            part = part.only(np.append(standing_out, _near(signs, sign - start, cells.height)))
        parts.append((start, part))
        unlabelled.append(np.array(blanks, int) + start)
        start += cells.height
    return RunningSums.joined(parts), suspects_among(called), np.concatenate(unlabelled)


def _is_among_long_means(sign: SignOfTotals, figures: np.ndarray) -> bool:
    """Whether a sure chain has long blocks and rows that do not stand out. It may go on with no further sign."""
    if sign.odds < SIGN_ODDS**2 or sign.stop - sign.start <= _OUTER_ROWS:
        return False
    nearby = np.fmax(abs(figures[:, max(sign.row - 16, 0) : sign.row + 16]), 0)
    return bool((nearby > abs(figures[:, [sign.row]])).any(axis=1).mean() >= 0.5)


def _near(signs: list[SignOfTotals], row: int, height: int) -> np.ndarray:
    """The rows of a batch over which a chain may go on: from a sign or a row, or from the batch above or below."""
    is_near = np.zeros(height, bool)
    is_near[:_OUTER_ROWS] = is_near[-_OUTER_ROWS:] = True
    for start, stop in [
        (row, row),
        *((sign.start, sign.stop) for sign in signs if sign.stop - sign.start < _LONGEST_CHAIN),
    ]:
        is_near[max(start - _NEAR_ROWS, 0) : max(stop + _NEAR_ROWS, 0)] = True
    return np.flatnonzero(is_near)


def _figure_columns(table: "GridTable") -> list[str]:
    typed = table.shape.body.typed
    names = [name for name, at in table.layout.columns.items() if typed.get(at) is Look.NUMBER]
    return list(dict.fromkeys(names[:_CHECKED_COLUMNS] + names[-_CHECKED_COLUMNS:])) or [table.names[0]]


def _figures(table: "GridTable", cells: Cells) -> np.ndarray:
    """The numbers in some text, with NaN for whatever else it holds. Refusing that is for the reading itself."""
    figures = np.array([_numbers(table, name, cells.columns[name]) for name in _figure_columns(table)], float)
    for code in filter(is_plain, table.options.na):
        figures[figures == float(code)] = np.nan
    return figures


def _numbers(table: "GridTable", name: str, cells: "np.ndarray | list[str] | pl.Series") -> Any:
    if isinstance(cells, np.ndarray):
        return cells
    lines = plain_lines(cells) if isinstance(cells, list) else None
    if lines and ("." not in lines or PROVES_POINT.search(lines) or _decimal_mark(table, name) == "."):
        return np.array([cell or "nan" for cell in cells], float)
    mark, thousands = _decimal_mark(table, name), table.options.thousands
    if isinstance(cells, list):
        return [
            float(spelled(re.sub(FINAL_FLAG, "", cell.strip(PADDING)), mark, thousands) or "nan")
            for cell in cells
        ]
    from comoment._cells.columns import spelled_cells

    numbers = cells.cast(float, strict=False)
    if mark == "," or numbers.null_count() > cells.null_count():
        numbers = spelled_cells(cells.str.strip_chars(PADDING).str.replace(FINAL_FLAG, ""), mark, thousands)
    return numbers.cast(float).to_numpy()


def _decimal_mark(table: "GridTable", name: str) -> str:
    return "," if (table.style(name).form or table.form_beside(Kind.NUMBER)) == "," else "."


def _line(table: "GridTable", row: int) -> int:
    return _lines(table, [row])[0]


def _lines(table: "GridTable", rows: Collection[int]) -> list[int]:
    """The lines of the first few of these rows."""
    rows, lines, start = sorted(rows)[:_NAMED_ROWS], [], 0
    for cells in table.cells({table.names[0]: None}, peek=True):
        lines += [cells.line(row - start) for row in rows if start <= row < start + cells.height]
        start += cells.height
        if len(lines) == len(rows):
            break
    return lines


def _without_rows(cells: Cells, rows: list[int], start: int) -> Cells:
    here = rows[bisect_left(rows, start) : bisect_left(rows, start + cells.height)]
    if not here:
        return cells
    kept = np.delete(np.arange(cells.height), np.array(here) - start)
    columns = {name: cells.series(name).gather(kept) for name in cells.columns}
    return Cells(columns, len(kept), lambda row: cells.line(int(kept[row])))
