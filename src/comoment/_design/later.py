"""A later pass over a study's own rows, which checks that they are still the rows that were summarized."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, cast

import numpy as np

from comoment._design.batching import BatchSize, batch_size, summary_batch_size
from comoment._design.folds import scrambled
from comoment._design.projecting import Projected, Projection, Projector
from comoment._design.scan import Selection, scan
from comoment._design.study import Study
from comoment._errors import ComomentError, counted
from comoment._moments.limits import summary_bytes
from comoment._numerics.twofold import Twofold
from comoment._result import frozen
from comoment._sources.base import Distributed, Source
from comoment._sources.memory import TableSource

Part = TypeVar("Part")
_CELLS = 1 << 19  # of a batch's projections: few enough to stay in the cache for what follows
_FEW_COMBINATIONS = 8
_TOLERANCE = 1e-11
_LEAST_VARIATION = 2.0**-70  # of a column's size; less is the arithmetic's error in a constant time


@functools.lru_cache(maxsize=16)
def _arbitrary(count: int) -> np.ndarray:
    """Numbers from 1 to 2 that follow no pattern."""
    return frozen(1 + scrambled(np.arange(count), 0) / 2.0**64)


class _Checksum:
    """One more combination, of all the columns, whose sum and sum of squares the summary foretells.

    A changed value moves the sum. Values that were only shuffled, or moved between groups, move the squares.
    """

    def __init__(self, study: Study, centred: bool) -> None:
        summary = study.summary
        sums, whole = summary.sums, study.effect.total.sums if study.effect else summary.sums
        about_zero = whole.uncentred_squares()
        squares = whole.squares() if centred else about_zero
        totals, width = sums.total_weight, squares.shape[1]
        varies = squares > _LEAST_VARIATION**2 * about_zero
        self.weights = _arbitrary(width) / np.sqrt(np.where(varies, squares, 1.0))

        total, squared = 0.0, sums.squares_along(self.weights)
        if not centred:
            means = (self.weights * sums.scaled_means()).sum(axis=1)
            total, squared = (totals * means).sum(), squared + totals * means**2
        total_weight, total_squares = totals.sum(), squared.sum()
        self._expected = [sums.kept_rows.sum(), total_weight, total, total_squares]
        self._sizes = [0, total_weight, np.sqrt(totals * width).sum(), total_squares + width * len(totals)]

    @staticmethod
    def of(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        weighted = values if weights is None else values * weights
        total_weight = len(values) if weights is None else weights.sum()
        return np.array([len(values), total_weight, weighted.sum(), (weighted * values).sum()])

    def check(self, found: np.ndarray) -> None:
        if found[0] != self._expected[0]:
            raise ComomentError(
                f"The rows have changed since they were fitted: the data had "
                f"{counted(self._expected[0], 'complete row')}, and now has {found[0]:,.0f}. Fit it again."
            )
        if any(
            abs(figure - expected) > _TOLERANCE * size or not math.isfinite(figure)
            for figure, expected, size in zip(found.tolist(), self._expected, self._sizes)
        ):
            raise ComomentError(
                "The rows have changed since they were fitted: there are as many, but their values differ. Fit "
                "them again. If the data is a query whose rows vary from run to run, save its result first."
            )


class _Revisit:
    """The work on each batch. It is sent to the workers of a cluster, so it must not hold the source."""

    def __init__(self, study: Study, projection: Projection, most: int | None, while_fitting: bool) -> None:
        width = len(study.summary.layout.names)
        may_have_changed = not (while_fitting and isinstance(study.source, TableSource))
        self._checksum = _Checksum(study, projection.centred) if may_have_changed else None
        # Any combination of all the columns also shows which rows lack a value.
        of_all = self._checksum.weights if self._checksum else np.ones((len(study.summary.counts), width))
        weights = Twofold.side_by_side(
            [Twofold.of(of_all[:, :, None]), projection.weights.placed(projection.columns, width)]
        )
        self._spec = study.spec.without_folds()
        self._project = Projector(
            study, projection._replace(columns=range(width), weights=weights, rough=1), self._spec
        )
        combinations = weights.shape[2]
        self._most = most or max(_CELLS // combinations, 4096, 4 * len(study.summary.counts))
        # The work on a batch copies its projections a few times, and may sum them for each of its groups.
        self._row_bytes, self._group_bytes = 32 * combinations, 2 * summary_bytes(width)
        self._groups = len(study.summary.counts) if self._spec.groups else 0
        self._is_slim = combinations <= _FEW_COMBINATIONS

    def over(self, source: Source, work: Callable[[Projected], Part]) -> Iterator[tuple[np.ndarray, Part]]:
        def job(selection: Selection) -> tuple[np.ndarray, Part]:
            rows = self._project(selection)
            kept = ~np.isnan(rows.values[0])
            if rows.weights is not None:
                kept &= rows.weights > 0
            if np.count_nonzero(kept) < len(kept):
                rows = rows.keeping(np.flatnonzero(kept))
            found = _Checksum.of(rows.values[0], rows.weights) if self._checksum else np.zeros(4)
            return found, work(rows._replace(values=rows.values[1:]))

        # Batches may be as long as the first pass's, but only that pass shares one among the threads.
        first = summary_batch_size(source, self._spec)
        least = min(batch_size(source, self._spec).least, self._most)
        most, categories = min(first.most, self._most), first.categories if self._is_slim else ()
        bytes_each = self._row_bytes * most + self._group_bytes * min(self._groups, most)
        return scan(source, self._spec, job, BatchSize(least, most, categories, bytes_each))

    def check(self, found: np.ndarray) -> None:
        if self._checksum:
            self._checksum.check(found)


def later_pass(
    study: Study,
    projection: Projection,
    work: Callable[[Projected], Part],
    purpose: str,
    most: int | None = None,
    while_fitting: bool = False,
) -> Iterator[Part]:
    """`work` on the kept rows of each batch of at most `most` rows, in order. The check comes after the last.

    `while_fitting` says that the call which made the first pass is still running: a table in memory needs no check.
    """
    source, revisit = study.rows(purpose), _Revisit(study, projection, most, while_fitting)
    found = np.zeros(4)
    for sums, part in revisit.over(source, work):
        found += sums
        yield part
    revisit.check(found)


def reduced(
    study: Study,
    projection: Projection,
    work: Callable[[Projected], Part],
    combine: Callable[[Iterable[Part]], Part],
    purpose: str,
    while_fitting: bool = False,
) -> Part:
    """`combine` of what `work` gives for each batch. On a cluster, the workers do both."""
    if not isinstance(study.source, Distributed):
        return combine(later_pass(study, projection, work, purpose, while_fitting=while_fitting))
    revisit = _Revisit(study, projection, None, while_fitting)
    total = functools.partial(_total, combine)
    found, result = study.source.reduce(
        study.spec.columns, lambda part: total(revisit.over(part, work)), total
    )
    revisit.check(found)
    return cast(Part, result)


def _total(
    combine: Callable[[Iterable[Part]], Part], parts: Iterable[tuple[np.ndarray, Part]]
) -> tuple[np.ndarray, Part]:
    found = np.zeros(4)

    def results() -> Iterator[Part]:
        for sums, part in parts:
            np.add(found, sums, out=found)
            yield part

    return found, combine(results())


def nothing(study: Study) -> Projection:
    """For a pass that needs only to know which rows are kept."""
    return Projection([], Twofold.of(np.zeros((len(study.summary.counts), 0, 0))))


def check_unchanged(study: Study, purpose: str) -> None:
    for _ in later_pass(study, nothing(study), lambda rows: None, purpose):
        pass
