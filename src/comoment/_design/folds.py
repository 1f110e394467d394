"""Deal rows into cross-validation folds as they stream by, whatever the size of the batches."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from comoment._design.encoding import group_codes
from comoment._design.spec import Folding, Spec
from comoment._moments.keys import spelled
from comoment._moments.summary import Moments
from comoment._sources.batches import length
from comoment._sources.memory import Batch


def scrambled(numbers: np.ndarray, seed: int) -> np.ndarray:
    """A random-looking function of each number: the finalizer of Steele, Lea and Flood's SplitMix64."""
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    z = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + start
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> 31  # type: ignore[no-any-return]


def folds_at(positions: np.ndarray, folding: Folding) -> np.ndarray:
    """Each run of as many rows as folds gives one row to every fold, from a random start, so folds are even."""
    if not len(positions):
        return np.empty(0, np.int32)
    runs = positions // folding.folds
    first, last = int(runs.min()), int(runs.max())
    starts = (scrambled(np.arange(first, last + 1), folding.seed) % folding.folds).astype(np.int64)
    return ((starts[runs - first] + positions) % folding.folds).astype(np.int32)  # type: ignore[no-any-return]


def positions_within(groups: np.ndarray) -> np.ndarray:
    """For each row, how many before it are in the same group."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    positions = np.empty(len(groups), np.int64)
    positions[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return positions


def places_of_each(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each code that occurs, and where."""
    order = np.argsort(codes, kind="stable")
    found, firsts = np.unique(codes[order], return_index=True)
    return zip(found.tolist(), np.split(order, firsts[1:]))


def dealt_columns(spec: Spec) -> list[tuple[str, ...]]:
    """The key of each way in which clusters are dealt: the group's columns, then the cluster's."""
    if spec.folding and spec.folding.is_two_way:
        return [(*spec.groups, name) for name in spec.clusters]
    return [spec.groups + spec.clusters]


def deal_clusters(keys: Iterable[tuple[str, ...]], spec: Spec) -> dict[tuple[str, ...], int]:
    """The fold of each cluster. A key is its group's, then its own. A group's folds get equal numbers of them."""
    assert spec.folding is not None
    folds, seed = spec.folding.folds, spec.folding.seed
    dealt: dict[tuple[str, ...], int] = {}
    for _, group in itertools.groupby(sorted(set(keys)), lambda key: key[: len(spec.groups)]):
        clusters = list(group)
        dealt.update(zip(clusters, (np.random.default_rng(seed).permutation(len(clusters)) % folds).tolist()))
    return dealt


def folds_of_cells(cells: Moments, spec: Spec) -> np.ndarray:
    """For each group of a summary that was kept by the clusters."""
    assert spec.folding is not None
    folds = np.zeros(len(cells.keys), np.int64)
    for names in dealt_columns(spec):
        keys = list(zip(*[map(str, cells.key_part(name)) for name in names]))
        dealt = deal_clusters(keys, spec)
        folds = folds * spec.folding.folds + np.array([dealt[key] for key in keys], np.int64)
    return folds


class Dealer:
    """Gives each table, in order, a column of folds.

    A row's fold follows from its position among the rows of its group that the filter keeps. So a group, or the
    filtered rows, get the folds that they would get as a table of their own. With clusters, it is its cluster's.
    In a series, it is that of the stretch in which the row's time lies, or else its position.

    A partition cannot know how many rows come before it, so it counts from its own number. Otherwise a group
    with one row in each partition would have them all in one fold.
    """

    def __init__(self, spec: Spec, folding: Folding, first_position: int) -> None:
        self._spec, self._folding, self._first_position = spec, folding, first_position
        self._dealt: Counter[tuple[str, ...]] = Counter()

    def __call__(self, table: Batch) -> Batch:
        spec, rows = self._spec, length(table)
        if self._folding.of_clusters is not None:
            return table | {spec.fold_key: self._by_cluster(table, self._folding.of_clusters)}
        if not (spec.groups or spec.where or self._folding.is_serial):
            positions = self._first_position + self._dealt[()] + np.arange(rows)
            self._dealt[()] += rows
            return table | {spec.fold_key: folds_at(positions, self._folding)}
        codes = np.zeros(rows, np.int32)
        keys: list[tuple[str, ...]] = [()]
        if spec.groups:
            _, codes, found = group_codes(table, spec.groups)
            keys = list(map(spelled, found))
        wanted = (codes >= 0) & (spec.where(table) if spec.where else True)
        codes, earlier = codes[wanted], np.array([self._dealt[key] for key in keys], np.int64)
        self._dealt.update(dict(zip(keys, np.bincount(codes, minlength=len(keys)).tolist())))
        folds = np.zeros(rows, np.int32)
        positions = self._first_position + earlier[codes] + positions_within(codes)
        if self._folding.starts is None:
            folds[wanted] = folds_at(positions, self._folding)
            return table | {spec.fold_key: folds}
        places, times = np.flatnonzero(wanted), positions
        if spec.order.time:
            has_time, times = self._known_times(table, spec.order.time, places)
            places, codes = places[has_time], codes[has_time]
        for code, own in places_of_each(codes):
            if keys[code] in self._folding.starts:  # Otherwise the scan will leave out all its rows.
                folds[places[own]] = self._folding.starts[keys[code]].searchsorted(times[own], "right")
        return table | {spec.fold_key: folds}

    @staticmethod
    def _known_times(table: Batch, time: str, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the rows at some places have a time, and those times."""
        from comoment._design.times import column_times

        times = column_times(table, time)[places]
        has_time = np.isfinite(times)
        return has_time, times[has_time]

    def _by_cluster(self, table: Batch, ways: Sequence[Mapping[tuple[str, ...], int]]) -> np.ndarray:
        """A row without a known cluster is one that the scan will leave out."""
        folds = np.zeros(length(table), np.int32)
        for names, dealt in zip(dealt_columns(self._spec), ways):
            _, codes, keys = group_codes(table, names)
            own = np.array([*(dealt.get(spelled(key), 0) for key in keys), 0], np.int32)
            folds = folds * self._folding.folds + own[codes]
        return folds
