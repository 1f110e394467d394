"""Deal rows into cross-validation folds as they stream by, whatever the size of the batches."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from comoment._design.encoding import group_codes
from comoment._design.spec import Folding, Spec
from comoment._moments.keys import spelled
from comoment._sources.base import Kind, Source, Wrapper
from comoment._sources.batches import length, tables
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


class Dealer:
    """Gives each table, in order, a column of folds.

    A row's fold follows from its position among the rows of its group that the filter keeps. So a group, or the
    filtered rows, get the folds that they would get as a table of their own.
    """

    def __init__(self, spec: Spec, folding: Folding) -> None:
        self._spec, self._folding = spec, folding
        self._dealt: Counter[tuple[str, ...]] = Counter()

    def __call__(self, table: Batch) -> Batch:
        spec, rows = self._spec, length(table)
        if not (spec.groups or spec.where):
            positions = np.arange(self._dealt[()], self._dealt[()] + rows)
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
        folds[wanted] = folds_at(earlier[codes] + positions_within(codes), self._folding)
        return table | {spec.fold_key: folds}


def row_folds(start: int, rows: int, folds: int, seed: int) -> np.ndarray:
    return folds_at(np.arange(start, start + rows), Folding(folds, seed))


class Folded(Wrapper):
    """A source with one more column, named `column`: each row's fold."""

    def __init__(self, source: Source, folds: int, seed: int) -> None:
        super().__init__(source)
        self._folds, self._seed = folds, seed
        self.column = "fold"
        while self.column in source.schema:
            self.column += "_"
        self.schema = {**source.schema, self.column: Kind.NUMBER}

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        for start, table in tables(self._source, [name for name in names if name != self.column], labels):
            yield table | {self.column: row_folds(start, length(table), self._folds, self._seed)}
