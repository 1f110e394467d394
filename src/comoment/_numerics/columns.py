"""Columns as they lie in memory, described so that a kernel can read them in place."""

import copy
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.native import Kernel, address

_KINDS = {
    np.dtype(name): kind
    for name, kind in [
        ("float64", f.FLOAT64), ("float32", f.FLOAT32), ("int64", f.INT64), ("uint64", f.UINT64),
        ("int32", f.INT32), ("uint8", f.UINT8), ("bool", f.UINT8),
    ]
}  # fmt: skip
_SIZES = {f.ONE: 0} | {kind: dtype.itemsize for dtype, kind in _KINDS.items()}
_DOUBLE, _DOUBLE_EPS = np.dtype(np.float64), 2.0**-52
_EPS = {"e": 2.0**-10, "f": 2.0**-23}
_NO_FAMILIES = np.empty(0, np.int64), np.empty((0, 0), np.int64)
_arrange = Kernel("arrange")


class Column(NamedTuple):
    """Numbers, each `values / divisor`. NaN, or True in `missing`, marks a row without one."""

    values: np.ndarray
    missing: np.ndarray | None = None
    divisor: int = 1
    eps: float = 0.0
    """The relative error of what the values were computed from, if it is coarser than their own type's."""

    def precision(self) -> float:
        """The relative error of a value that is not a whole number."""
        own = _DOUBLE_EPS if self.values.itemsize == 8 else _EPS.get(self.values.dtype.char, _DOUBLE_EPS)
        return own if own > self.eps else self.eps

    def floats(self) -> np.ndarray:
        """The values as float64, with NaN where they are missing."""
        values = self.values.astype(np.float64, copy=False)
        values = values if self.divisor == 1 else values / self.divisor
        return values if self.missing is None else np.where(self.missing, np.nan, values)


class Chunks(NamedTuple):
    """A column as Arrow holds it, which kernels read in place: in several pieces, or with a bit for each null."""

    table: np.ndarray
    """A row for each piece, as `fields` describes it."""
    dtype: np.dtype[Any]
    owners: Sequence[object]
    """What keeps their memory alive."""
    joined: Callable[[], Column]
    """Copies them into one array."""

    def precision(self) -> float:
        return Column(np.empty(0, self.dtype)).precision()

    def floats(self) -> np.ndarray:
        return self.joined().floats()


class Gated(NamedTuple):
    """A column for each of `levels`: `column` (or 1) where `codes` is that level, else 0. Code −1 is missing."""

    column: Column | Chunks | None
    codes: np.ndarray
    levels: Sequence[int]


class ColumnTable:
    """The kernels' description of some columns, which also keeps their memory alive.

    It has a row for each column, then one for the weights, then one for each gate's codes.
    """

    def __init__(
        self, columns: Sequence[Column | Chunks | Gated], weights: Column | Chunks | None = None
    ) -> None:
        self._arrays: list[np.ndarray] = []
        self._chunks: list[Chunks] = []
        self.width = len(columns) + sum([len(own.levels) - 1 for own in columns if type(own) is Gated])
        self.eps: list[float] = []
        """Each column's `precision`."""
        # One flat list becomes an array in half the time of a list of rows.
        fields: list[int] = []
        gates: list[Column] = []
        for column in columns:
            if isinstance(column, Gated):
                values, gate = self._describe(column.column)[: f.GATE], self.width + 1 + len(gates)
                for level in column.levels:
                    fields += (*values, gate, level)
                self.eps += [column.column.precision() if column.column else 0.0] * len(column.levels)
                gates.append(Column(column.codes))
            else:
                fields += self._describe(column)
                self.eps.append(column.precision())
        for other in [weights, *gates]:
            fields += self._describe(other)
        self.is_gated = bool(gates)
        self.description = _description(fields)

    @staticmethod
    def of_doubles(arrays: Sequence[np.ndarray], weights: Column | Chunks | None = None) -> "ColumnTable":
        """Of columns that `are_doubles`, in a third of the time."""
        table = ColumnTable.__new__(ColumnTable)
        table._arrays, table._chunks, table.is_gated = list(arrays), [], False
        table.width, table.eps = len(arrays), [_DOUBLE_EPS] * len(arrays)
        fields: list[int] = []
        for array in arrays:
            fields += (address(array), array.strides[0], f.FLOAT64, 0, 0, 1, -1, 0)
        table.description = _description([*fields, *table._describe(weights)])
        return table

    def with_columns(self, described: np.ndarray) -> "ColumnTable":
        """A table of other columns, described as this one's are, with the same weights and gates."""
        table = copy.copy(self)
        table.width = len(described)
        table.description = np.concatenate([described, self.description[self.width :]])
        gates = table.description[:, f.GATE]
        gates[gates >= 0] += table.width - self.width
        table.is_gated = bool((gates >= 0).any())
        return table

    def of_columns(self, places: np.ndarray) -> "ColumnTable":
        return self.with_columns(self.description[places])

    def with_weights(self, weights: np.ndarray) -> "ColumnTable":
        table = copy.copy(self)
        table._arrays, table.description = list(self._arrays), self.description.copy()
        table.description[self.width] = table._describe(Column(weights))
        return table

    def of_rows(self, rows: np.ndarray) -> "ColumnTable":
        """A copy of the rows at some positions."""
        if self._chunks:
            return self._joined().of_rows(rows)
        table = copy.copy(self)
        table._arrays, table.description = [array[rows] for array in self._arrays], self.description.copy()
        moved = {
            (address(old), old.strides[0]): (address(new), new.strides[0])
            for old, new in zip(self._arrays, table._arrays)
        }
        for field in (f.ADDRESS, f.MASK):
            places = self.description[:, field : field + 2].tolist()
            table.description[:, field : field + 2] = [moved.get(tuple(place), place) for place in places]
        return table

    def from_row(self, start: int) -> "ColumnTable":
        """The rows from `start` on, where they lie."""
        table = self._joined()
        for field, stride in [(f.ADDRESS, f.STRIDE), (f.MASK, f.MASK_STRIDE)]:
            table.description[:, field] += start * table.description[:, stride]
        return table

    def families(self) -> tuple[np.ndarray, np.ndarray]:
        """A column of each gate, and the gate's column for each code: −1 if it has none, as for the last code."""
        if not self.is_gated:
            return _NO_FAMILIES
        gates, levels = self.description[: self.width, f.GATE], self.description[: self.width, f.LEVEL]
        gated = np.flatnonzero(gates >= 0)
        _, firsts, family_of = np.unique(gates[gated], return_index=True, return_inverse=True)
        places = np.full((len(firsts), levels.max(initial=0) + 2), -1)
        places[family_of, levels[gated]] = gated
        return gated[firsts], places

    def by_group(self, codes: np.ndarray, groups: int) -> tuple["ColumnTable", np.ndarray]:
        """A copy whose rows are sorted by code, and the edges of each group. Code −1 comes before them all."""
        if self._chunks:
            return self._joined().by_group(codes, groups)
        # Each array that a column uses, as its address, stride and item size, and where the description names it.
        uses: dict[tuple[int, int, int], list[tuple[int, int]]] = {}
        for at, row in enumerate(self.description.tolist()):
            for field, size in [(f.ADDRESS, _SIZES[row[f.KIND]]), (f.MASK, 1)]:
                if row[field]:
                    uses.setdefault((row[field], row[field + 1], size), []).append((at, field))
        *offsets, width = itertools.accumulate([size for _, _, size in uses], initial=0)
        packed, edges = np.empty((len(codes), width), np.uint8), np.zeros(groups + 3, np.int64)
        arrays = np.array([(*array, offset) for array, offset in zip(uses, offsets)], np.int64).reshape(-1, 4)
        codes = np.ascontiguousarray(codes, np.int32)
        _arrange(codes, arrays, edges, packed, np.empty(f.BLOCK, np.int64))

        table, start = copy.copy(self), address(packed)
        table._arrays, table.description = [packed], self.description.copy()
        for places, offset in zip(uses.values(), offsets):
            for at, field in places:
                table.description[at, field : field + 2] = start + offset, width
        return table, edges[1:-1]

    def _joined(self) -> "ColumnTable":
        """The same table, with each column in one array."""
        table = copy.copy(self)
        table._arrays, table._chunks, table.description = list(self._arrays), [], self.description.copy()
        for chunks in self._chunks:
            if (uses := self.description[:, f.ADDRESS] == address(chunks.table)).any():
                table.description[uses, : f.GATE] = table._describe(chunks.joined())[: f.GATE]
        return table

    def _describe(self, column: Column | Chunks | None) -> tuple[int, ...]:
        if column is None:
            return 0, 0, f.ONE, 0, 0, 1, -1, 0
        if isinstance(column, Chunks):
            self._chunks.append(column)
            pieces, dtype = column.table, column.dtype
            return address(pieces), dtype.itemsize, _KINDS[dtype], f.CHUNKED, len(pieces), 1, -1, 0
        values, missing, divisor, _ = column
        if (kind := _KINDS.get(values.dtype)) is None:
            wider = np.int64 if values.dtype.kind in "iu" else np.float64
            values = values.astype(np.uint64 if values.dtype.str[1:] == "u8" else wider)
            kind = _KINDS[values.dtype]
        self._arrays.append(values)
        mask = 0, 0
        if missing is not None:
            self._arrays.append(missing)
            mask = address(missing), missing.strides[0]
        return address(values), values.strides[0], kind, *mask, divisor, -1, 0


def are_doubles(columns: Sequence[Any]) -> bool:
    """Whether each is a plain array of float64."""
    return set(map(type, columns)) == {np.ndarray} and {column.dtype for column in columns} == {_DOUBLE}


def _description(fields: list[int]) -> np.ndarray:
    return np.fromiter(fields, np.int64, len(fields)).reshape(-1, f.LEVEL + 1)


def block_scratch(width: int, rows: int) -> np.ndarray:
    """Room for a block: two words of each column, of the constant and of a spare, with slack to align them.

    A row is a cache line longer than a block, so that columns do not compete for the same cache sets.
    """
    return np.empty((2, width + 2, -(-min(rows, f.BLOCK) // f.ALIGN) * f.ALIGN + 2 * f.ALIGN))
