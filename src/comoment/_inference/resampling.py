"""The rows to resample, and bootstrap resamples of them."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.groups import CannotAnalyse, Status
from comoment._design.held import (
    TWO_SETS,
    HeldRows,
    TextCodes,
    check_held,
    held_rows,
    joined_labels,
    labels_in,
    rows_of_each,
)
from comoment._design.later import later_pass
from comoment._design.projecting import Projected, Projection
from comoment._design.study import Study
from comoment._language import phrase
from comoment._numerics.twofold import Twofold

_FEWEST_UNITS = 10
_BATCH_CELLS = 1 << 17
_MOST_LEVERAGE = 0.5
_LEAST_WEIGHT = 1e-6


def rows_in_memory(study: Study, purpose: str, wanted: np.ndarray | None = None) -> Sequence[HeldRows]:
    """Each group's kept rows, from one more pass while it is being fitted, unless the study has them already.

    `wanted` is a mask of the groups. The others may be left without rows.
    """
    summary = study.summary
    width, count = len(summary.layout.names), len(summary.counts)
    # Counts are written out one group at a time.
    chosen = slice(None) if wanted is None else wanted
    largest = summary.counts[chosen].max(initial=0)
    check_held(max(summary.complete_rows[chosen].sum(), largest), largest, width, purpose, TWO_SETS)
    if study.held is not None:
        return study.held

    def copied(rows: Projected) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, TextCodes]]:
        if wanted is not None and not wanted.all():
            rows = rows.keeping(np.flatnonzero(wanted[rows.runs.group_of_each_row()]))
        groups = rows.runs.group_of_each_row()
        weights = np.empty(0) if rows.weights is None else rows.weights.copy()
        return rows.values.T, weights, groups, labels_in(study.spec, rows.selection.batch, rows.kept)

    each_column = Projection(range(width), Twofold.of(np.broadcast_to(np.eye(width), (count, width, width))))
    *arrays, by_batch = zip(*later_pass(study, each_column, copied, purpose, while_fitting=True))
    (values, weights, groups), labels = map(np.concatenate, arrays), joined_labels(by_batch)
    return [
        held_rows(values[rows], weights[rows] if summary.weights else None, labels, rows)
        for rows in rows_of_each(groups, count)
    ]


class Generators(NamedTuple):
    """Each method has a stream of random numbers to itself, so asking for one does not change the other."""

    bootstrap: np.random.Generator
    permutations: np.random.Generator

    @staticmethod
    def of(seed: int) -> "Generators":
        return Generators(*np.random.default_rng(seed).spawn(2))


class Resampler:
    """Resamples rows, or whole clusters, with their weights: by drawing them, or by weighting them at random."""

    def __init__(self, rows: HeldRows) -> None:
        self._rows, (self._units, self._unit_count) = rows, _units_of(rows)
        # In an orthonormal basis a resample's co-moments are well conditioned, whatever the variables are.
        with_constant = np.column_stack([np.ones(len(rows.values)), rows.values])
        if rows.weights is not None:
            with_constant *= np.sqrt(rows.weights)[:, None]
        self._basis, triangle = np.linalg.qr(with_constant)
        self.root = triangle[1:, 1:]

    def drawn_roots(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Of resamples that are drawn with replacement."""
        rows, columns, units = self._rows, np.ascontiguousarray(self._basis.T), self._unit_count
        for _ in range(count):
            times = np.bincount(rng.integers(units, size=units), minlength=units)[self._units]
            (comoments,) = _comoments(columns, times[None])
            if np.linalg.eigvalsh(comoments)[0] > _LEAST_WEIGHT:
                yield np.linalg.cholesky(comoments, upper=True) @ self.root
            else:  # It lacks a row that dominates some direction, such as an outlier or a rare level.
                weights = times * (1.0 if rows.weights is None else rows.weights)
                yield rows._replace(weights=weights).root(times > 0)

    def reweighted_roots(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        columns = np.ascontiguousarray(self._basis.T)
        for weights in self._random_weights(count, rng):
            yield from np.linalg.cholesky(_comoments(columns, weights), upper=True) @ self.root

    def reweighted_comoments(
        self, combinations: np.ndarray, count: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """In batches: those of some combinations of the rows of `root`. The sample's are their inner products."""
        columns = np.vstack([self._basis[:, 0], combinations.T @ self._basis[:, 1:].T])
        return (_comoments(columns, weights) for weights in self._random_weights(count, rng))

    def _random_weights(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Batches of resamples × rows. Each is the square of one coordinate of a point in a disc of radius 2.

        Like the number of times that a row is drawn, they have mean, variance and skewness 1. But drawing leaves
        out a third of the rows, which inflates canonical correlations unless rows far outnumber variables. These
        weights follow the Marchenko–Pastur law, and so give co-moments a fresh sample's spectrum in any dimension.
        """
        step = max(_BATCH_CELLS // self._basis.size, 1)
        for start in range(0, count, step):
            areas, angles = rng.random((min(step, count - start), 2, self._unit_count), np.float32).swapaxes(
                0, 1
            )
            weights = (4 * areas * np.cos(np.pi * angles) ** 2).astype(float)
            yield weights.clip(_LEAST_WEIGHT)[:, self._units]

    def stretches(self, u: np.ndarray, v: np.ndarray, confounds: np.ndarray, level: float) -> np.ndarray:
        """By how much resamples understate the error of the correlation between each column of u and that of v.

        All three are combinations of the rows of `root`, with norm 1. A fit follows its own rows, which hides part of
        each one's influence; and if a few rows have most of the influence, its variance has few degrees of freedom.
        """
        from scipy.special import ndtri, stdtrit

        u, v, confounds = (self._basis[:, 1:] @ own for own in (u, v, confounds))
        r = (u * v).sum(axis=0)
        sums, differences = (u + v) / np.sqrt(2 + 2 * r), (u - v) / np.sqrt(np.maximum(2 - 2 * r, 1e-300))
        influences = self._by_unit(sums**2 - differences**2)
        shared = self._basis[:, :1] ** 2 + (confounds**2).sum(axis=1, keepdims=True)
        leverages = self._by_unit(shared + np.maximum(sums**2, differences**2)).clip(max=_MOST_LEVERAGE)
        variances = influences**2 / (1 - leverages) + 1e-300
        total = variances.sum(axis=0)
        unevenness = ((variances / total) ** 2).sum(axis=0) - 1 / len(variances)
        df = 2 / np.maximum(unevenness, 2 / (len(variances) - 1))  # Satterthwaite's
        hidden = np.sqrt(total / ((influences**2).sum(axis=0) + 1e-300 * len(influences)))
        return hidden * stdtrit(df, (1 + level) / 2) / ndtri((1 + level) / 2)  # type: ignore[no-any-return]

    def _by_unit(self, figures: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(self._units, own) for own in figures.T])


def _comoments(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Resamples × columns × columns. The first of the columns is the constant, and is left out."""
    scaled = columns * np.sqrt(weights)[:, None]
    products = scaled @ scaled.mT
    totals, sums = products[:, :1, :1], products[:, :1, 1:]
    return products[:, 1:, 1:] - sums.mT * sums / totals  # type: ignore[no-any-return]


def _units_of(rows: HeldRows) -> tuple[np.ndarray, int]:
    """Each row's cluster, or its own number; and how many there are."""
    if rows.clusters is None:
        return np.arange(len(rows.values)), len(rows.values)
    if (count := int(rows.clusters.max()) + 1) < _FEWEST_UNITS:
        raise CannotAnalyse(
            phrase(
                "bootstrap= resamples whole groups, and needs {fewest} or more; there are {count}. If they "
                "are sites rather than families, remove them with partial= (--partial) instead of groups=.",
                fewest=_FEWEST_UNITS,
                count=count,
            ),
            Status.TOO_FEW_CLUSTERS,
        )
    return rows.clusters, count


def halves(rows: HeldRows, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Masks that each choose a random half of the rows, or of the clusters."""
    units, unit_count = _units_of(rows)
    if unit_count < _FEWEST_UNITS:
        raise CannotAnalyse(
            phrase(
                "bootstrap= needs {fewest} rows or more for this many variables; there are {count}. Use more "
                "rows, or leave it out.",
                fewest=_FEWEST_UNITS,
                count=unit_count,
            )
        )
    for _ in range(count):
        yield rng.permutation(unit_count)[units] < unit_count // 2


def quantiles(draws: np.ndarray, shares: float | Sequence[float]) -> np.ndarray:
    """Along the first axis. A new draw falls below each with just that chance, however few the draws are."""
    return np.quantile(draws, shares, axis=0, method="weibull")


def percentile_limits(draws: np.ndarray, level: float) -> np.ndarray:
    """The first axis is the resamples. It is replaced by a last one, of the lower and upper limits."""
    tails = [(1 - level) / 2, (1 + level) / 2]
    quantile = np.nanquantile if np.isnan(draws).any() else np.quantile
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a variable that never varies has no interval
        return np.moveaxis(quantile(draws, tails, axis=0, method="median_unbiased"), 0, -1)
