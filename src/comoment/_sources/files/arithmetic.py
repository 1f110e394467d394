"""Check whether the rows that are called totals or means are those of the rows around them."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from comoment._cells.columns import present_cells, spelled_cells, without_codes
from comoment._cells.looks import Look
from comoment._cells.numbers import FINAL_FLAG
from comoment._reading import Kind
from comoment._sources.files import totals
from comoment._sources.files.options import option
from comoment._sources.files.refusals import shown
from comoment._sources.files.sorting import Numbered
from comoment._sources.files.table import Cells
from comoment._sources.files.towering import FEWEST_PARTS

if TYPE_CHECKING:
    from comoment._sources.files.grid import GridTable

_CHECKED_COLUMNS = 6  # from each end of a wide table
_NOISE = 1e-9  # what running sums in doubles may lose
_TELLING_DIGITS = 2  # figures that agree to so many digits in all do so by chance once in a hundred
_PROVING_DIGITS = 4  # enough where no label hints at a total
_NEIGHBOURS = 12  # the longest block of statistics


def proved_totals(table: "GridTable") -> list[int]:
    """The places of the totals among a table's rows. Those that are only called so get a note."""
    suspects, height = _suspects(table)
    return _labelled_totals(table, suspects, height) or _total_at_an_end(table, height)


def _labelled_totals(table: "GridTable", suspects: pl.DataFrame, height: int) -> list[int]:
    if suspects.is_empty():
        return []
    rows = suspects["row"].to_numpy()
    labels = suspects["label"].rank("dense").to_numpy().astype(np.int64)
    figures, sums, counts, lines = _running_sums(table, rows)
    labelled = (suspects["label"] != "").to_numpy()
    summed, averaged = np.zeros(len(rows), int), np.zeros(len(rows), bool)
    striking = np.zeros(len(rows), bool)
    for first, last, surrounds in _spans(rows, labels):
        total, count = sums[last] - sums[first], counts[last] - counts[first]
        parts, is_striking = _rows_summed(figures, total, count, labelled)
        summed, striking = np.maximum(summed, parts), striking | is_striking
        if not surrounds:  # the middle one of Poor, Average and Good is the mean of the others
            is_mean, is_striking = _are_means(figures, total, count)
            averaged, striking = averaged | is_mean, striking | is_striking
    found = suspects.with_columns(
        line=pl.Series(lines),
        summed=summed,
        averaged=averaged,
        striking=striking,
        at_an_end=pl.col("block").is_in([0, height - len(rows)]),
        all_zero=pl.Series(np.count_nonzero(abs(figures) > 0, axis=1) == 0),
    )
    return _decided(table, found)


def _total_at_an_end(table: "GridTable", height: int) -> list[int]:
    """The first or the last row, whatever it is called, if it is the sum of all the others."""
    if height <= FEWEST_PARTS:
        return []
    figures, sums, counts, lines = _running_sums(table, np.array([0, 1, height - 2, height - 1]))
    outer, neighbours = figures[[0, 3]], figures[[1, 2]]
    others = sums[-1] + np.nansum(figures, axis=0) - outer
    count = counts[-1] + np.isfinite(figures).sum(axis=0) - 1
    # In 1, 2, 4, ... 1024, each figure is all but the sum of those before it.
    doubles = abs(outer - 2 * neighbours) <= 0.01 * abs(outer)
    agrees = _agree_as_sums(outer, others, count) & ~doubles & (count >= FEWEST_PARTS)
    agreeing, present = agrees.sum(axis=1), (abs(outer) > 0).sum(axis=1)
    digits = _agreeing_digits(outer, abs(others - outer), agrees)
    for end, (row, line) in enumerate([(0, lines[0]), (height - 1, lines[-1])]):
        if digits[end] >= _PROVING_DIGITS and 3 * agreeing[end] >= present[end]:
            table.notes["as a total"] = (
                f"{table.label}: skipped {table.where(line)}, which is the sum of the other rows. "
                f"To keep it, use {option('keep_totals', True)}."
            )
            return [row]
        if digits[end] >= _TELLING_DIGITS and agreeing[end] == present[end]:
            table.notes["may be a total"] = (
                f"{table.label}: {table.where(line)} equals the sum of the other rows, and is read as data. "
                f"If it is their total, leave it out with {option('where')}."
            )
    return []


def _agree_as_sums(figures: np.ndarray, total: np.ndarray, count: np.ndarray) -> np.ndarray:
    size = abs(figures)
    rounding = np.minimum(_last_digits(figures) * (count + 1) / 2, 0.01 * size)  # half a digit for each part
    return np.asarray((abs(total - figures) <= rounding + _NOISE * size) & (size > 0))


def _rows_summed(
    figures: np.ndarray, total: np.ndarray, count: np.ndarray, labelled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many rows each suspect is the sum of, or 0, and whether that is beyond chance.

    The arrays are suspects by columns.
    """
    size, error = abs(figures), abs(total - figures)
    agrees = _agree_as_sums(figures, total, count)
    rows, agreeing = (agrees * count).max(axis=1), agrees.sum(axis=1)
    # Years and rates do not add up, so a third of the columns will do. Without a label, all must be exact.
    mostly = 3 * agreeing >= (size > 0).sum(axis=1)
    exactly = ~(error > _NOISE * size).any(axis=1) & (agreeing > 1)
    in_many_digits = (_agreeing_digits(figures, error, agrees) >= _TELLING_DIGITS) & (rows > 1)
    is_sum = np.where(labelled, mostly, exactly & ((rows > 3) | (in_many_digits & (rows > 2))))
    return np.where(is_sum, rows, 0), is_sum & (exactly | in_many_digits)


def _are_means(figures: np.ndarray, total: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which suspects hold the mean, to their last digit, in most of their columns, and which beyond chance."""
    error = abs(total / np.maximum(count, 1) - figures)
    agrees = (error <= _last_digits(figures) / 2 + _NOISE * abs(figures)) & (count > 1)
    is_mean = 2 * agrees.sum(axis=1) > np.isfinite(figures).sum(axis=1)
    return is_mean, is_mean & (_agreeing_digits(figures, error, agrees) >= _TELLING_DIGITS)


def _agreeing_digits(figures: np.ndarray, error: np.ndarray, agrees: np.ndarray) -> np.ndarray:
    """To how many digits each suspect agrees, over all its columns. The zeros of 1,000 do not count."""
    step = np.maximum(_last_digits(figures, fewest_decimals=-9), _NOISE * abs(figures))
    steps = abs(figures[agrees]) / np.maximum(step, 2 * error)[agrees]
    digits = np.zeros_like(figures)
    digits[agrees] = np.log10(np.maximum(steps, 1))
    return np.asarray(digits.sum(axis=1))


def _decided(table: "GridTable", found: pl.DataFrame) -> list[int]:
    role, label, summed = pl.col("role"), pl.col("label"), pl.col("summed")
    striking = pl.col("striking")
    # A group of zeros proves nothing by itself, nor does one row that shares a year with the next.
    is_sum = (role == "sum") & ((summed > 0) | (pl.col("all_zero") & (label != "")))
    is_sum &= ((summed > 1) | (striking & (summed > 0))).any()
    is_mean = (
        role.is_in(["sum", "mean"]) & (label != "") & pl.col("averaged") & ((role == "mean") | (summed == 0))
    )
    # Small figures often agree by chance: 1, 2 and 3 are also the numbers of three rows. So one such row
    # in the middle of a table is not enough.
    agrees = is_sum | is_mean
    is_likely = striking | pl.col("at_an_end") | (agrees.sum() > 1) | (pl.len().over("block") > 1)
    found = (
        found.with_columns(proved=(agrees & is_likely) | pl.col("among_values"))
        .with_columns(
            proved=pl.col("proved") | ((role == "statistic") & pl.col("proved").any().over("block"))
        )
        # Rows of one label are all totals or all data.
        .with_columns(proved=pl.col("proved").all().over("label"))
    )
    skipped = found.filter("proved")
    if skipped.height:
        remedy = f" To keep such rows, use {option('keep_totals', True)}."
        table.note_skipped(
            "as a total", Numbered(skipped["line"][0], [skipped["label"][0]]), skipped.height, remedy
        )
    # "Earnings, total, in dollars" names a measure, and many rows called Average are a rating.
    is_telling = (label.str.count_matches(" ") < 2) & ((role == "sum") | label.is_unique())
    doubtful = found.filter(~pl.col("proved") & (label != "") & is_telling).sort("short", "row")
    if doubtful.height:
        table.notes["called a total"] = (
            f'{table.label}: {table.where(doubtful["line"][0])} is called "{shown(doubtful["label"][0])}", but its '
            "figures do not prove it a total, so it is read as data. "
            f"To leave it out, use {option('where')}."
        )
    return skipped["row"].to_list()


def _suspects(table: "GridTable") -> tuple[pl.DataFrame, int]:
    """Each suspect's place, label, role and block of adjacent suspects; and the number of all rows."""
    names = totals.label_columns(table)
    pattern = totals.whole_label(totals.SUM, totals.MEAN, totals.STATISTIC, totals.SHORT_STATISTIC)
    parts, start, ends_unlabelled = [], 0, False
    for cells in table.cells(dict.fromkeys(names), peek=True):
        for name in names:
            column = cells.series(name)
            rows = column.str.contains(pattern).arg_true()
            # A word in a column of numbers or dates cannot be data.
            among_values = table.layout.columns[name] in table.shape.body.typed
            parts.append(_suspect_rows(rows.cast(pl.Int64) + start, column.gather(rows), among_values))
        start += cells.height
        ends_unlabelled = totals.ends_unlabelled(table, cells) if cells.height else ends_unlabelled
    if ends_unlabelled:
        parts.append(_suspect_rows(pl.Series([start - 1]), pl.Series([""]), False))
    label = pl.col("label")
    found = pl.concat(parts).unique("row", keep="first", maintain_order=True).sort("row")
    found = found.with_columns(
        role=pl.when(label.str.contains(totals.whole_label(totals.SUM, "")))
        .then(pl.lit("sum"))
        .when(label.str.contains(totals.whole_label(totals.MEAN)))
        .then(pl.lit("mean"))
        .otherwise(pl.lit("statistic")),
        block=pl.col("row") - pl.int_range(pl.len()),
        short=label.str.contains(totals.whole_label(totals.SHORT_STATISTIC)),
    )
    beside_mean = (pl.col("role") == "mean").any() & (pl.len() <= _NEIGHBOURS) & label.is_unique()
    return found.filter(~pl.col("short") | beside_mean.over("block")), start


def _suspect_rows(rows: pl.Series, labels: pl.Series, among_values: bool) -> pl.DataFrame:
    frame = pl.DataFrame({"row": rows, "label": labels.str.strip_chars()})
    return frame.with_columns(among_values=among_values)


def _running_sums(
    table: "GridTable", rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[int]]:
    """The suspects' figures, the running sums and counts of the other rows, and the suspects' lines.

    The sums and counts are those at the start, at each suspect and at the end.
    """
    typed = table.shape.body.typed
    names = [name for name, at in table.layout.columns.items() if typed.get(at) is Look.NUMBER]
    names = list(dict.fromkeys(names[:_CHECKED_COLUMNS] + names[-_CHECKED_COLUMNS:])) or [table.names[0]]
    running = np.zeros((1, 2, len(names)))
    figures, marks, start = [], [running], 0
    lines: list[int] = []
    for cells in table.cells(dict.fromkeys(names), peek=True):
        if not cells.height:
            continue
        values = np.column_stack([_figures(table, cells, name) for name in names])
        here = rows[(rows >= start) & (rows < start + cells.height)] - start
        figures.append(values[here])
        lines += map(cells.line, here.tolist())
        values[here] = np.nan
        present = np.isfinite(values)
        cumulative = running + np.stack([np.where(present, values, 0), present], 1).cumsum(0)
        marks.append(cumulative[here])
        running, start = cumulative[-1:], start + cells.height
    at_marks = np.concatenate([*marks, running])
    return np.concatenate(figures), at_marks[:, 0], at_marks[:, 1].astype(int), lines


def _figures(table: "GridTable", cells: Cells, name: str) -> np.ndarray:
    """A column's numbers, with NaN for whatever else it holds. Refusing that is for the reading itself."""
    text = present_cells(cells.series(name), table.options).str.replace(FINAL_FLAG, "")
    mark = table.style(name).form or table.form_beside(Kind.NUMBER) or "."
    values = spelled_cells(text, mark if mark in ".," else ".", table.options.thousands).cast(pl.Float64)
    return without_codes(values, table.options).clip(-1e290, 1e290).to_numpy()


def _spans(rows: np.ndarray, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, bool]]:
    """The runs of rows that each suspect might total, as places in the running sums, and whether it is inside."""
    own = np.arange(1, len(rows) + 1)
    start, end = np.zeros_like(own), np.full_like(own, len(rows) + 1)
    rows_above = rows - np.arange(len(rows))
    previous_block = np.searchsorted(rows_above, rows_above, "left")
    next_block = np.searchsorted(rows_above, rows_above, "right") + 1
    previous_namesake, next_namesake = start.copy(), end.copy()
    order = np.argsort(labels, kind="stable")
    same = labels[order[1:]] == labels[order[:-1]]
    previous_namesake[order[1:][same]] = own[order[:-1][same]]
    next_namesake[order[:-1][same]] = own[order[1:][same]]
    above = [(first, own, False) for first in (start, previous_block, previous_namesake)]
    below = [(own, last, False) for last in (end, next_block, next_namesake)]
    return [*above, *below, (start, end, True)]


def _last_digits(figures: np.ndarray, fewest_decimals: int = 0) -> np.ndarray:
    """The size of each figure's last digit: 0.01 for 4.06."""
    unit = np.zeros_like(figures)
    for decimals in reversed(range(fewest_decimals, 10)):
        unit[np.round(figures, decimals) == figures] = 10.0**-decimals
    return unit
