"""Check the rows that are called totals or means. Their labels let fewer figures prove them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from comoment._sources.files.running import NOISE, RunningSums, last_digits, sum_rounding
from comoment._sources.files.total_labels import MEAN, SHORT_STATISTIC, STATISTIC, SUM, whole_label

_TELLING_DIGITS, _PROVING_DIGITS = 2, 4
_UNLISTED_SHARE, _SEVERAL = 0.05, 5
_NEIGHBOURS = 12  # the longest block of statistics


class Verdict(NamedTuple):
    """Rows with their labels. A doubtful one has the label's column first."""

    proved: dict[int, str]
    doubtful: dict[int, tuple[str, str]]


def called_rows(column: str, labels: pl.Series, start: int, *, among_values: bool) -> pl.DataFrame:
    """Those of some rows that have such a label. `among_values` says that the column holds numbers or dates."""
    rows = labels.str.contains(whole_label(SUM, MEAN, STATISTIC, SHORT_STATISTIC)).arg_true()
    frame = pl.DataFrame({"row": rows.cast(pl.Int64) + start, "label": labels.gather(rows).str.strip_chars()})
    return frame.with_columns(column=pl.lit(column), among_values=among_values)


def suspects_among(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """The called rows, each with its role and its block of adjacent ones."""
    label = pl.col("label")
    found = pl.concat(parts).unique("row", keep="first", maintain_order=True).sort("row")
    found = found.with_columns(
        role=pl.when(label.str.contains(whole_label(SUM)))
        .then(pl.lit("sum"))
        .when(label.str.contains(whole_label(MEAN)))
        .then(pl.lit("mean"))
        .otherwise(pl.lit("statistic")),
        block=pl.col("row") - pl.int_range(pl.len()),
        short=label.str.contains(whole_label(SHORT_STATISTIC)),
    )
    beside_mean = (pl.col("role") == "mean").any() & (pl.len() <= _NEIGHBOURS) & label.is_unique()
    return found.filter(~pl.col("short") | beside_mean.over("block"))


def verdict(suspects: pl.DataFrame, table: RunningSums, by_figures: Collection[int] = ()) -> Verdict:
    """Which suspects are the sums or means of the rows above or below them. Some are known to be, `by_figures`."""
    if suspects.is_empty():
        return Verdict({}, {})
    rows = suspects["row"].to_numpy()
    labels = suspects["label"].rank("dense").to_numpy().astype(np.int64)
    places = np.searchsorted(table.rows, rows)
    figures, others = table.figures[:, places].T, table.without(places)
    marks = [0, *(places - np.arange(len(places))), len(others)]
    sums, counts = (tally[:, marks].T for tally in others.tallies[:2])
    summed, averaged = np.zeros(len(rows), int), np.zeros(len(rows), bool)
    striking, close = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    for first, last, surrounds in _spans(rows, labels):
        total, count = sums[last] - sums[first], (counts[last] - counts[first]).astype(int)
        parts, is_striking = _rows_summed(figures, total, count)
        summed, striking = np.maximum(summed, parts), striking | is_striking
        # Last year's rows are close to this year's total too, so namesakes must all look the same way.
        close |= ~np.isin(labels, labels[~_are_close_to_sums(figures, total, count)])
        if not surrounds:  # the middle one of Poor, Average and Good is the mean of the others
            is_mean, is_striking = _are_means(figures, total, count)
            averaged, striking = averaged | is_mean, striking | is_striking
    in_panel = _total_a_panel(figures, labels, sums[-1], counts[-1])
    summed, striking = np.where(in_panel, len(others), summed), striking | in_panel
    found = suspects.with_columns(
        summed=summed,
        averaged=averaged,
        striking=striking,
        close=close,
        by_figures=np.isin(rows, list(by_figures)),
        at_an_end=np.isin(marks[1:-1], [0, len(others)]),
        all_zero=np.count_nonzero(abs(figures) > 0, axis=1) == 0,
    )
    return _decided(found)


def _total_a_panel(
    figures: np.ndarray, labels: np.ndarray, total: np.ndarray, count: np.ndarray
) -> np.ndarray:
    """Which suspects, with their namesakes, add up to all the other rows, as World does over all its years."""
    own = np.array([np.bincount(labels, column) for column in np.nan_to_num(figures).T]).T
    # Two labels with equally many rows have equal sums of years.
    has_parts = 2 * np.bincount(labels)[:, None] <= count
    size, error = abs(own), abs(total - own)
    agrees = (error <= sum_rounding(last_digits(own), size, count) + NOISE * size) & (size > 0) & has_parts
    is_sum = 3 * agrees.sum(axis=1) >= (size > 0).sum(axis=1)
    return np.asarray((is_sum & (_agreeing_digits(own, error, agrees) >= _PROVING_DIGITS))[labels])


def _rows_summed(figures: np.ndarray, total: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many rows each suspect is the sum of, or 0, and whether that is beyond chance.

    The arrays are suspects by columns.
    """
    size, error = abs(figures), abs(total - figures)
    agrees = (error <= sum_rounding(last_digits(figures), size, count) + NOISE * size) & (size > 0)
    rows, agreeing = (agrees * count).max(axis=1), agrees.sum(axis=1)
    is_sum = 3 * agreeing >= (size > 0).sum(axis=1)  # Years and rates do not add up.
    is_exact = ~(error > NOISE * size).any(axis=1) & (agreeing > 1)
    in_many_digits = (_agreeing_digits(figures, error, agrees) >= _TELLING_DIGITS) & (rows > 1)
    return np.where(is_sum, rows, 0), is_sum & (is_exact | in_many_digits)


def _are_close_to_sums(figures: np.ndarray, total: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Which suspects are nearly the sum of several rows. Agencies withhold small parts, and round the others."""
    size = abs(figures)
    is_close = (abs(total - figures) <= _UNLISTED_SHARE * size) & (count >= _SEVERAL)
    is_close &= (size > 0) & (_UNLISTED_SHARE * size >= np.minimum(last_digits(figures), 1))
    return np.asarray(3 * is_close.sum(axis=1) >= np.maximum((size > 0).sum(axis=1), 1))


def _are_means(figures: np.ndarray, total: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which suspects hold the mean, to their last digit, in most of their columns, and which beyond chance."""
    error = abs(total / np.maximum(count, 1) - figures)
    agrees = (error <= np.minimum(last_digits(figures), 1) / 2 + NOISE * abs(figures)) & (count > 1)
    is_mean = 2 * agrees.sum(axis=1) > np.isfinite(figures).sum(axis=1)
    return is_mean, is_mean & (_agreeing_digits(figures, error, agrees) >= _TELLING_DIGITS)


def _agreeing_digits(figures: np.ndarray, error: np.ndarray, agrees: np.ndarray) -> np.ndarray:
    """To how many digits each suspect agrees, over all its columns. The zeros of 1,000 do not count."""
    size = abs(figures)
    steps = size / np.maximum(np.maximum(last_digits(figures), NOISE * size), 2 * error + NOISE)
    return np.asarray(np.log10(np.where(agrees & (steps > 1), steps, 1)).sum(axis=1))


def _decided(found: pl.DataFrame) -> Verdict:
    role, label, summed = pl.col("role"), pl.col("label"), pl.col("summed")
    striking = pl.col("striking")
    # A group of zeros proves nothing by itself, nor does one row that shares a year with the next.
    is_sum = (role == "sum") & ((summed > 0) | pl.col("all_zero"))
    is_sum &= ((summed > 1) | (striking & (summed > 0))).any()
    is_mean = role.is_in(["sum", "mean"]) & pl.col("averaged") & ((role == "mean") | (summed == 0))
    # Small figures often agree by chance: 1, 2 and 3 are also the numbers of three rows. So one such row
    # in the middle of a table is not enough.
    agrees = is_sum | is_mean | pl.col("by_figures")
    is_likely = striking | pl.col("at_an_end") | (agrees.sum() > 1) | (pl.len().over("block") > 1)
    # A sum that is only close needs a place at the table's end, or namesakes that are close too.
    close = (role == "sum") & pl.col("close")
    is_close = close & (pl.col("at_an_end") | (close.sum().over("label") > 2))
    # A mean that only its figures prove may count a row called SD or Max among its parts.
    leads = pl.col("proved") & (is_sum | is_mean | ~pl.col("by_figures"))
    found = (
        found.with_columns(proved=(agrees & is_likely) | is_close | pl.col("among_values"))
        .with_columns(proved=pl.col("proved") | ((role == "statistic") & leads.any().over("block")))
        # Rows of one label are all totals or all data.
        .with_columns(proved=pl.col("proved").all().over("label"))
    )
    # "Earnings, total, in dollars" names a measure, and many rows called Average are a rating.
    is_telling = (label.str.count_matches(" ") < 2) & ((role == "sum") | label.is_unique())
    doubtful = found.filter(~pl.col("proved") & is_telling).sort("short", "row")
    return Verdict(
        dict(found.filter("proved").select("row", "label").rows()),
        {row: (column, text) for row, column, text in doubtful.select("row", "column", "label").rows()},
    )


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
