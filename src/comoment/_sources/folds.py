"""Deal rows into cross-validation folds as they stream by, whatever the size of the batches."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from comoment._sources.base import Kind, Source, Wrapper
from comoment._sources.batches import length, tables


def scrambled(numbers: np.ndarray, seed: int) -> np.ndarray:
    """A random-looking function of each number: the finalizer of Steele, Lea and Flood's SplitMix64."""
    z = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.random.SeedSequence(
        seed
    ).generate_state(1, np.uint64)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> 31  # type: ignore[no-any-return]


def row_folds(start: int, rows: int, folds: int, seed: int) -> np.ndarray:
    """Each run of `folds` rows gives one row to every fold, from a random start, so the folds are even."""
    runs = np.arange(start // folds, (start + rows) // folds + 1)
    turns = (np.arange(folds, dtype=np.int32) + np.arange(folds, dtype=np.int32)[:, None]) % folds
    return turns[scrambled(runs, seed) % folds].ravel()[start % folds :][:rows]  # type: ignore[no-any-return]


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
