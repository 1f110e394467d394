"""Watch a table's batches for a sign of unlabelled totals, at a few nanoseconds a row.

A sign only decides whether the search of the whole table is worth its pass.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._cells.styles import Style
from comoment._numerics.adding_up import SignOfTotals, signs_of_totals
from comoment._reading import Kind
from comoment._sources.files.running import RunningSums, last_digits
from comoment._sources.files.subtotals import has_chain, is_half, total_sorted_among_parts

if TYPE_CHECKING:
    import polars as pl

FIRST_ROWS = 48
"""So many are watched in all their columns, in use or not."""

SIGN_ODDS = 1e4
_HEAD_ODDS = 300.0
_REMEMBERED_ROWS = 2**13  # for the blocks that start in one batch and end in the next
_NEIGHBOURS = 64
_WEIGHED_SIGNS = 3
_HALF_DIGITS = 2
_PANEL_ERROR = 1e-4  # as a share of the total


def watched_figures(values: Mapping[str, Any], styles: Mapping[str, Style | None]) -> list[np.ndarray]:
    """The first and the last column of numbers in use."""
    names = [name for name, style in styles.items() if style and style.kind is Kind.NUMBER]
    return [np.asarray(values[name]) for name in dict.fromkeys(names[:1] + names[-1:])]


def head_has_sign(figures: np.ndarray, unlabelled: Sequence[int], *, is_whole: bool) -> bool:
    """For a table's first rows, which may be the whole of it."""
    unlabelled = [row for row in unlabelled[:FIRST_ROWS] if row < figures.shape[1]]
    signs = signs_of_totals(figures, [0, figures.shape[1]], _HEAD_ODDS, unlabelled)
    return bool(signs) and has_chain(figures, unlabelled, signs[0].row, is_whole=is_whole)


def any_has_sign(columns: list[np.ndarray], heights: Sequence[int]) -> bool:
    """For many small tables, one below the other."""
    figures, edges = np.array(columns, float), [0, *accumulate(heights)]
    for sign in signs_of_totals(figures, edges, SIGN_ODDS):
        table = bisect_right(edges, sign.row)
        if _holds(sign, figures, [], edges[table - 1], edges[table], is_whole=True):
            return True
    return row_with_half(figures, edges) is not None


@np.errstate(all="ignore")  # Infinite figures are refused later.
def row_with_half(figures: np.ndarray, edges: Sequence[int]) -> int | None:
    """An inner row that may total all the others of its table. The tables lie between these edges."""
    starts = [start for start, stop in pairwise(edges) if start < stop]
    present = np.where(figures == figures, figures, 0)
    peaks, totals = np.maximum.reduceat(present, starts, axis=1), np.add.reduceat(present, starts, axis=1)
    for table in np.flatnonzero(is_half(peaks, totals).any(axis=0)).tolist():
        start = starts[table]
        stop = edges[bisect_right(edges, start)]
        place, digits = total_sorted_among_parts(RunningSums.of(figures[:, start:stop]))
        if digits >= _HALF_DIGITS:
            return start + place
    return None


@np.errstate(all="ignore")
def label_with_half(labels: "list[str] | pl.Series", figures: np.ndarray) -> tuple[str, int] | None:
    """A label whose rows add up to all the others, as a nation's years do to its states', and their number."""
    present = np.fmax(figures, 0)
    peak, total = int(present.argmax()), float(present.sum())
    label = labels[peak]
    # Its rows are at most a third of all, since each has two parts or more.
    if label in (None, "") or 2 * present[peak] * len(present) < 3 * total:
        return None
    if isinstance(labels, list):
        rows = [row for row, other in enumerate(labels) if other == label] if labels.count(label) > 1 else []
    else:
        rows = np.flatnonzero(labels.eq_missing(label).to_numpy())  # type: ignore[assignment]
    if not 1 < len(rows) <= len(present) / 3:
        return None
    own = float(present[rows].sum())
    if not abs(total - 2 * own) <= _PANEL_ERROR * own or _step(own) > _PANEL_ERROR * own:
        return None
    return str(label).removesuffix(".0"), len(rows)


def _holds(
    sign: SignOfTotals, figures: np.ndarray, unlabelled: Sequence[int], low: int, high: int, *, is_whole: bool
) -> bool:
    """Whether a sign survives a proper weighing of the rows around it, between `low` and `high`."""
    margin = _NEIGHBOURS + min(16 * (sign.stop - sign.start), _REMEMBERED_ROWS)
    top, bottom = max(sign.start - margin, low), min(sign.stop + margin, high)
    is_whole = is_whole and (top, bottom) == (low, high)
    return has_chain(
        figures[:, top:bottom], [row - top for row in unlabelled], sign.row - top, is_whole=is_whole
    )


class TotalsWatch:
    """One reading's watch. It keeps the latest rows, and the sums of all the rows so far."""

    def __init__(self, *, is_one_batch: bool) -> None:
        self._is_one_batch = is_one_batch
        self._rows = 0
        self._latest = np.empty((0, 0))
        self._kept = 0  # rows at the start of `_latest`
        self._tallies = [(0.0, 0), (0.0, 0)]
        self._odds_needed = SIGN_ODDS

    def sign_in(self, columns: list[np.ndarray], unlabelled: Sequence[int]) -> int | None:
        """Given the next batch, a row of the table at or near which there may be a total."""
        start, kept = self._rows, self._kept
        figures = np.array(columns, float) if self._is_one_batch else self._with_latest(columns)
        height = kept + len(columns[0])
        self._rows += len(columns[0])
        blanks = [kept + row for row in unlabelled]
        signs = signs_of_totals(
            figures,
            [0, height],
            self._odds_needed,
            blanks,
            rows_above=start - kept,
            towering_reach=math.inf if self._is_one_batch else 2.0 * min(height, _REMEMBERED_ROWS),
        )
        for sign in signs[:_WEIGHED_SIGNS]:
            if sign.odds == math.inf or _holds(sign, figures, blanks, 0, height, is_whole=self._is_one_batch):
                return start - kept + sign.row
        if self._is_one_batch:
            return None
        if signs:  # Standardized ratings agree in many digits by chance, and would be weighed in every batch.
            self._odds_needed = 10 * signs[0].odds
        self._kept = min(height, _REMEMBERED_ROWS)
        figures[:, : self._kept] = figures[:, height - self._kept : height]
        rows = {*unlabelled[:2], *unlabelled[-2:], len(columns[0]) - 1}
        row = self._summary_of_all_above(columns, sorted(rows), unlabelled)
        return None if row is None else start + row

    def _with_latest(self, columns: list[np.ndarray]) -> np.ndarray:
        """The kept rows and then these, in an array that is reused, since fresh memory costs more than the watch."""
        kept, height = self._kept, self._kept + len(columns[0])
        if height > self._latest.shape[1]:
            room = np.empty((len(columns), height + height // 8))
            if kept:
                room[:, :kept] = self._latest[:, :kept]
            self._latest = room
        for place, column in zip(self._latest, columns):
            place[kept:height] = column
        return self._latest

    def _summary_of_all_above(
        self, columns: list[np.ndarray], rows: list[int], unlabelled: Sequence[int]
    ) -> int | None:
        """One of these rows that is the sum or the mean of the whole table so far."""
        sign = None
        for above, row in pairwise([-1, *rows]):
            is_sum, mean_odds = False, SIGN_ODDS / 100 if row in unlabelled else 1.0
            for at, column in enumerate(columns):
                (total, count), (more, number) = self._tallies[at], _tally(column[above + 1 : row + 1])
                self._tallies[at] = total, count = total + more, count + number
                figure = float(column[row])
                if abs(total - 2 * figure) < 1e-3 * abs(figure):
                    is_sum = is_sum or abs(figure) > 100 * _step(figure)
                error = abs(total / max(count, 1) - figure)
                if error <= 0.5 and 2 * error <= (step := max(_step(figure), 1e-9)):
                    mean_odds *= float(np.ptp(column[max(row - 3, 0) : row + 1])) / 2 / step
                else:
                    mean_odds = 0
            if sign is None and count > FIRST_ROWS and (is_sum or mean_odds >= SIGN_ODDS):
                sign = row
        return sign


def _step(figure: float) -> float:
    return float(last_digits(np.array([figure]))[0])


@np.errstate(all="ignore")  # Infinite figures are refused later.
def _tally(figures: np.ndarray) -> tuple[float, int]:
    total = float(figures.sum())
    if total == total:
        return total, len(figures)
    is_present = figures == figures
    return float(figures.sum(where=is_present)), int(np.count_nonzero(is_present))
