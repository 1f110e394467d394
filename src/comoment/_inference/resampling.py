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
from comoment._numerics.twofold import Twofold

_FEWEST_CLUSTERS = 10
_LEAST_SHARE = 1e-6


def rows_in_memory(study: Study, purpose: str) -> Sequence[HeldRows]:
    """Each group's kept rows, from one pass, unless the study has them already."""
    summary = study.summary
    width, count = len(summary.layout.names), len(summary.counts)
    # Counts are written out one group at a time.
    largest = summary.counts.max(initial=0)
    check_held(max(summary.complete_rows.sum(), largest), largest, width, purpose, TWO_SETS)
    if study.held is not None:
        return study.held

    def copied(rows: Projected) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, TextCodes]]:
        groups = rows.runs.group_of_each_row()
        weights = np.empty(0) if rows.weights is None else rows.weights.copy()
        return rows.values.T, weights, groups, labels_in(study.spec, rows.selection.batch, rows.kept)

    each_column = Projection(range(width), Twofold.of(np.broadcast_to(np.eye(width), (count, width, width))))
    *arrays, by_batch = zip(*later_pass(study, each_column, copied, purpose))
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


class Resample(NamedTuple):
    root: np.ndarray
    comoments: np.ndarray
    """Of the orthonormal basis that the rows of `Resampler.root` stand for. The sample's own are the identity."""


class Resampler:
    """Draws rows, or whole clusters, with replacement and with their weights."""

    def __init__(self, rows: HeldRows) -> None:
        size = len(rows.values)
        self._rows, self._units = rows, size if rows.clusters is None else int(rows.clusters.max()) + 1
        if rows.clusters is not None and self._units < _FEWEST_CLUSTERS:
            raise CannotAnalyse(
                f"bootstrap= resamples whole groups, and needs {_FEWEST_CLUSTERS} or more; there are {self._units}. "
                "If they are sites rather than families, remove them with partial= (--partial) instead of groups=.",
                Status.TOO_FEW_CLUSTERS,
            )
        self._weights = np.ones(size) if rows.weights is None else rows.weights
        # In an orthonormal basis a resample's co-moments are well conditioned, whatever the variables are.
        with_constant = np.column_stack([np.ones(size), rows.values])
        with_constant *= np.sqrt(self._weights)[:, None]
        self._basis, triangle = np.linalg.qr(with_constant)
        self.root = triangle[1:, 1:]

    def resamples(self, count: int, rng: np.random.Generator) -> Iterator[Resample]:
        for _ in range(count):
            times = np.bincount(rng.integers(self._units, size=self._units), minlength=self._units)
            yield self._repeated(times if self._rows.clusters is None else times[self._rows.clusters])

    def _repeated(self, times: np.ndarray) -> Resample:
        scaled = self._basis * np.sqrt(times)[:, None]
        products = scaled.T @ scaled
        total, sums = products[0, 0], products[0, 1:]
        comoments = products[1:, 1:] - np.outer(sums, sums / total)
        if np.linalg.eigvalsh(comoments)[0] > _LEAST_SHARE:
            return Resample(np.linalg.cholesky(comoments).T @ self.root, comoments)
        # It lacks a row that dominates some direction, such as an outlier or a rare level.
        return Resample(self._rows._replace(weights=times * self._weights).root(times > 0), comoments)


def percentile_limits(draws: np.ndarray, level: float) -> np.ndarray:
    """The first axis is the resamples. It is replaced by a last one, of the lower and upper limits."""
    tails = [(1 - level) / 2, (1 + level) / 2]
    quantile = np.nanquantile if np.isnan(draws).any() else np.quantile
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a variable that never varies has no interval
        return np.moveaxis(quantile(draws, tails, axis=0, method="median_unbiased"), 0, -1)
