"""Counts, means and co-moments of some groups of rows, as the kernels hold them."""

import functools
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.columns import ColumnTable, block_scratch
from comoment._numerics.native import Kernel
from comoment._numerics.threads import in_order, row_shares
from comoment._numerics.twofold import Twofold

_accumulate, _merge = Kernel("accumulate"), Kernel("merge")


class Weighting(IntEnum):
    NONE = f.UNWEIGHTED
    ANALYTIC = f.ANALYTIC
    COUNTS = f.COUNTS


class Sums(NamedTuple):
    """Every array has a leading group axis. `fields` names the positions in the first two."""

    tally: np.ndarray  # group, field
    centre: np.ndarray  # group, column, field
    cross: np.ndarray  # group, column, column, word; in units of 2^(exponent i + exponent j)

    @staticmethod
    def empty(groups: int, width: int) -> "Sums":
        return Sums(np.zeros((groups, 5)), np.zeros((groups, width, 4)), np.zeros((groups, width, width, 2)))

    def of_groups(self, groups: slice | np.ndarray) -> "Sums":
        return Sums(self.tally[groups], self.centre[groups], self.cross[groups])

    def of_columns(self, columns: np.ndarray) -> "Sums":
        """The chosen columns, in order. −1 stands for a column of zeros."""
        if not self.centre.shape[1]:
            return Sums.empty(len(self.tally), len(columns))._replace(tally=self.tally.copy())
        centre, cross = self.centre.take(columns, 1), self.cross.take(columns, 1).take(columns, 2)
        centre[:, columns < 0] = cross[:, columns < 0] = cross[:, :, columns < 0] = 0
        return Sums(self.tally.copy(), centre, cross)

    def add(self, part: "Sums", targets: np.ndarray, between: bool = True) -> None:
        """Merge each group of `part` into group `targets[g]`, in place; −1 leaves it out.

        Without `between`, the co-moments stay about each part's own means, as fixed effects need.
        """
        _merge(*self, *part, targets.astype(np.int64), int(between), np.empty((self.centre.shape[1], 4)))

    def pooled(self, chosen: np.ndarray | None = None, between: bool = True) -> "Sums":
        """All the groups, or those where `chosen` is true, as one."""
        targets = np.zeros(len(self.tally)) if chosen is None else np.where(chosen, 0, -1)
        return self.combined(1, targets, between)

    def combined(self, groups: int, targets: np.ndarray, between: bool = True) -> "Sums":
        """Coarser groups, into which `targets` sends each of these."""
        total = Sums.empty(groups, self.centre.shape[1])
        total.add(self, targets, between)
        return total

    def means(self) -> np.ndarray:
        centre = self.centre
        mean = centre[..., f.ORIGIN] + centre[..., f.MEAN] + centre[..., f.MEAN + 1]
        return np.ldexp(mean, self.exponents())  # type: ignore[no-any-return]

    def mean_gaps(self, columns: Sequence[int], about: "Sums", units: "Sums | None" = None) -> Twofold:
        """One matrix of columns × groups: the means less those of `about`, in its units or those of `units`."""
        ours, theirs = self.centre[:, columns], about.centre[:, columns]
        exponents = (about if units is None else units).exponents()[:, columns]

        def words(centres: np.ndarray) -> np.ndarray:
            shifts = (centres[..., f.EXPONENT] - exponents).astype(np.int32)
            return np.ldexp(centres[..., f.ORIGIN :], shifts[..., None]).transpose(2, 0, 1)  # type: ignore[no-any-return]

        (a, a_second, a_third), (b, b_second, b_third) = words(ours), words(theirs)
        # Knuth's two-sum of the origins, and then the smaller words.
        high = a - b
        kept = high - a
        low = (a - (high - kept)) - (b + kept) + (a_second - b_second) + (a_third - b_third)
        total = high + low
        return Twofold(np.stack([total, (high - total) + low]).transpose(2, 0, 1)[None])

    @property
    def kept_rows(self) -> np.ndarray:
        return self.tally[:, f.ROWS]

    @property
    def dropped_rows(self) -> np.ndarray:
        return self.tally[:, f.DROPPED]

    @property
    def rows_met(self) -> int:
        """Kept or dropped, in all the groups."""
        tally = self.tally[0] if len(self.tally) == 1 else self.tally.sum(axis=0)
        return int(tally.item(f.ROWS) + tally.item(f.DROPPED))

    @property
    def total_weight(self) -> np.ndarray:
        return self.tally[:, f.WEIGHT]

    @property
    def log_weight(self) -> np.ndarray:
        """The sum of the weights' logarithms."""
        return self.tally[:, f.LOG_WEIGHT]

    @property
    def width(self) -> int:
        return int(self.centre.shape[1])

    def add_dropped(self, rows: np.ndarray | float) -> None:
        self.tally[:, f.DROPPED] += rows

    def centres(self, columns: np.ndarray) -> np.ndarray:
        """Each group's scales and means of some columns, as `project` takes them."""
        return self.centre.take(columns, axis=1)

    def means_only(self, columns: np.ndarray) -> "Sums":
        """The counts, and the scales and means of some columns, without the cost of their co-moments."""
        return Sums(self.tally, self.centre[:, columns], self.cross[:, :0, :0])

    def comoments(self) -> np.ndarray:
        """Groups × columns × columns, in scaled units, rounded to doubles."""
        return self.cross[..., 0]

    def squares(self) -> np.ndarray:
        """Each column's sum of squares about its mean, in scaled units."""
        return np.maximum(self.cross[..., 0].diagonal(0, 1, 2), 0.0)  # type: ignore[no-any-return]

    def uncentred_squares(self) -> np.ndarray:
        return self.squares() + self.total_weight[:, None] * self.scaled_means() ** 2  # type: ignore[no-any-return]

    def squares_along(self, weights: np.ndarray) -> np.ndarray:
        """The sum of squares of one combination of the columns in each group."""
        return np.einsum("gi,gij,gj->g", weights, self.cross[..., 0], weights)  # type: ignore[no-any-return]

    def means_of(self, columns: Sequence[int]) -> np.ndarray:
        return self._replace(centre=self.centre[:, columns]).means()

    @property
    def is_scaled(self) -> bool:
        """Whether any column was too large or too small to be held in its own units."""
        return bool(np.count_nonzero(self.centre[..., f.EXPONENT]))

    def scaled_means(self) -> np.ndarray:
        return self.centre[..., f.ORIGIN] + self.centre[..., f.MEAN]  # type: ignore[no-any-return]

    def has_values(self) -> np.ndarray:
        """Whether each column is anything but zero."""
        return (self.scaled_means() != 0) | (self.squares() != 0)  # type: ignore[no-any-return]

    def as_large_as(self, whole: "Sums") -> "Sums":
        """The same co-moments, with means that make each column's uncentred norm what it is in `whole`."""
        centre, rest = self.centre.copy(), np.maximum(whole.uncentred_squares() - self.squares(), 0)
        centre[..., f.ORIGIN] = np.sqrt(rest / np.where(self.kept_rows > 0, self.total_weight, 1)[:, None])
        centre[..., f.MEAN :] = 0
        return self._replace(centre=centre)

    def exponents(self) -> np.ndarray:
        return self.centre[..., f.EXPONENT].astype(np.int32)

    def correlations(self) -> np.ndarray:
        """NaN for a column that does not vary."""
        cross = self.cross[..., 0]
        norms = np.sqrt(np.maximum(np.diagonal(cross, axis1=1, axis2=2), 0))
        norms = np.where(norms > 0, norms, np.nan)
        matrix: np.ndarray = cross / (norms[:, :, None] * norms[:, None, :])
        diagonal = np.arange(len(norms.T))
        matrix[:, diagonal, diagonal] = norms / norms
        return matrix.clip(-1, 1, out=matrix)


def accumulate(table: ColumnTable, weighting: int, edges: np.ndarray, into: Sums) -> np.ndarray:
    """Add rows edges[g] to edges[g + 1] to each group g, with exact products.

    Return what was found of each column, weights last.
    """
    k = table.width
    findings = np.zeros((k + 1, 3), np.int64)
    scratch = block_scratch(k, int(edges[-1] - edges[0]))
    work = scratch, np.zeros((k + 1, k + 1, 2)), np.zeros((8, 4 * k + 8))
    _accumulate(table.description, weighting, edges, *into, findings, *work)
    return findings


def exact_sums(table: ColumnTable, weighting: int, rows: int) -> tuple[Sums, np.ndarray]:
    """The same for all the rows as one group, on several threads if there are enough."""
    if len(shares := row_shares(rows, table.width)) == 1:
        return _exact_sums_of_range(table, weighting, 0, rows)
    of_range = functools.partial(_exact_sums_of_range, table, weighting)
    parts = in_order(functools.partial(of_range, *bounds) for bounds in shares)
    total, findings = next(parts)
    for sums, more in parts:
        total.add(sums, np.zeros(1))
        add_findings(findings, more)
    return total, findings


def _exact_sums_of_range(
    table: ColumnTable, weighting: int, start: int, stop: int
) -> tuple[Sums, np.ndarray]:
    sums = Sums.empty(1, table.width)
    return sums, accumulate(table, weighting, np.array((start, stop)), sums)


def read_findings(findings: np.ndarray) -> tuple[list[int], list[int], list[int]]:
    """For each column: its missing values, whether any value is inexact, and its first bad row from 1, or 0."""
    by_field = findings.T.tolist()
    return by_field[f.MISSING], by_field[f.INEXACT], by_field[f.FAULT]


def unsort_faults(findings: np.ndarray, codes: np.ndarray) -> None:
    """Number the bad rows as they were before the table was sorted by these codes."""
    for column in np.flatnonzero(findings[:, f.FAULT]):
        findings[column, f.FAULT] = 1 + codes.argsort(kind="stable")[findings[column, f.FAULT] - 1]


def add_findings(findings: np.ndarray, later: np.ndarray) -> None:
    """Add what was found in some later rows."""
    findings[:, f.MISSING] += later[:, f.MISSING]
    findings[:, f.INEXACT] |= later[:, f.INEXACT]
    if not findings[:, f.FAULT].any():
        findings[:, f.FAULT] = later[:, f.FAULT]
