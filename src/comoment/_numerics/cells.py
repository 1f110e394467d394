"""`CellTable`: the sparse table of the combinations of several keys' levels that have rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comoment._numerics.native import Kernel

_count, _sort, _merge = (Kernel(f"cells.{step}_entries") for step in ("count", "sort", "merge"))
_peel, _link = Kernel("cells.peel"), Kernel("cells.link")
_subtract_by_code, _add_products = Kernel("cells.subtract_by_code"), Kernel("cells.add_products_by_code")
_LEAST_TO_MERGE = 1 << 23  # entries; fewer wait for the end


class Entries(NamedTuple):
    """Figures to add to some cells. A cell may come more than once."""

    codes: np.ndarray
    """Entries × keys, as 32-bit integers."""
    values: np.ndarray
    """Entries × figures."""

    @staticmethod
    def of(codes: Sequence[np.ndarray], values: np.ndarray) -> "Entries":
        return Entries(
            np.stack(codes, axis=1, dtype=np.int32, casting="unsafe"), np.ascontiguousarray(values)
        )

    def renumbered(self, numbers: Sequence[np.ndarray]) -> "Entries":
        """`numbers` has each key's new code for each old one."""
        if all(np.array_equal(own, np.arange(len(own))) for own in numbers):
            return self
        return Entries.of(
            [own.astype(np.int32).take(old) for own, old in zip(numbers, self.codes.T)], self.values
        )


class CellTable(NamedTuple):
    """Each cell comes once. They are in the order of the major key, which has the most levels in the whole data."""

    codes: np.ndarray
    values: np.ndarray
    sizes: tuple[int, ...]
    """How many levels each key has."""
    major: int
    starts: np.ndarray
    """Level f of the major key has cells starts[f] to starts[f + 1]."""

    @staticmethod
    def of(
        parts: Sequence[Entries], sizes: Sequence[int], twofold: bool = False, major: int | None = None
    ) -> "CellTable":
        """With `twofold`, the first two figures are the high and low words of one."""
        major = int(np.argmax(sizes)) if major is None else major
        starts = np.zeros(sizes[major] + 1, np.int64)
        for part in parts:
            _count(part.codes, major, starts[1:])
        slots = np.zeros(4 * starts.max() + 256, np.int64)
        np.cumsum(starts, out=starts)
        codes = np.empty((starts[-1], len(sizes)), np.int32)
        values, places = np.empty((starts[-1], parts[0].values.shape[1])), starts.copy()
        for part in parts:
            _sort(*part, major, places, codes, values)
        _merge(codes, values, int(twofold), starts, slots)
        for array in (codes, values):
            array.resize((starts[-1], array.shape[1]), refcheck=False)
        return CellTable(codes, values, tuple(sizes), major, starts)

    def only(self, cells: np.ndarray) -> "CellTable":
        """The cells at some positions, which are in order."""
        codes, values = self.codes.take(cells, axis=0), self.values.take(cells, axis=0)
        return self._replace(codes=codes, values=values, starts=np.searchsorted(cells, self.starts))

    def of_levels(self, spans: Sequence[slice]) -> "CellTable":
        """A run of each key's levels, which no cell links to any other level."""
        starts = self.starts[spans[self.major].start : spans[self.major].stop + 1]
        own, firsts = slice(starts[0], starts[-1]), np.array([span.start for span in spans], np.int32)
        sizes = tuple(int(span.stop - span.start) for span in spans)
        return CellTable(self.codes[own] - firsts, self.values[own], sizes, self.major, starts - starts[0])

    def without_singletons(self, rows: Sequence[np.ndarray]) -> list[np.ndarray]:
        """From each level's rows: those left once any row that is alone in a level is taken out, again and again."""
        left, offsets = np.concatenate(rows, dtype=float), np.cumsum([0, *self.sizes[:-1]])
        if (left == 1).any():
            _peel(self.codes, offsets, left, np.zeros(len(left), np.int64), np.empty(len(left), np.int64))
        return np.split(left, offsets[1:])

    def linked_sets(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        """For each level of two keys, the least level of the second that a chain of cells links it to.

        A level of the first that has no cell gets a number past all of those.
        """
        offset = self.sizes[second]
        roots = np.arange(offset + self.sizes[first])
        _link(self.codes, first, second, offset, roots)
        return roots[offset:], roots[:offset]


def subtract_by_code(values: np.ndarray, table: np.ndarray, codes: np.ndarray) -> None:
    """From figures × rows, take each row's line of `table`, in place. Code −1 gives NaN."""
    _subtract_by_code(values, table, np.ascontiguousarray(codes, np.int64))


def add_products_by_code(
    left: np.ndarray, right: np.ndarray, codes: np.ndarray, out: np.ndarray, first: int = 0
) -> None:
    """Add each row's products of two sets of figures × rows to its line of `out`, from column `first` on."""
    _add_products(
        np.ascontiguousarray(left), np.ascontiguousarray(right), np.ascontiguousarray(codes), out, first
    )


class RunningCells:
    """Entries wait until they outnumber the cells, so time grows with the rows and memory with the cells."""

    def __init__(self, twofold: bool = False) -> None:
        self.parts: list[Entries] = []
        self.merged = 0
        """How many cells there were at the last merge."""
        self._twofold, self._waiting = twofold, 0

    def peak_bytes(self, entries: Entries) -> int:
        """The table, as many entries like these that wait, and both again while they are sorted."""
        return int(4 * self.merged * (4 * entries.codes.shape[1] + 8 * entries.values.shape[1]))

    def add(self, entries: Entries, sizes: Sequence[int]) -> None:
        self.parts.append(entries)
        self._waiting += len(entries.codes)
        if self._waiting > max(self.merged, _LEAST_TO_MERGE):
            self.table(sizes)

    def renumber(self, numbers: Sequence[np.ndarray]) -> None:
        self.parts = [part.renumbered(numbers) for part in self.parts]

    def table(self, sizes: Sequence[int]) -> CellTable:
        """There must have been at least one part, though it may be empty."""
        table = CellTable.of(self.parts, sizes, self._twofold)
        self.parts, self.merged, self._waiting = [Entries(table.codes, table.values)], len(table.codes), 0
        return table
