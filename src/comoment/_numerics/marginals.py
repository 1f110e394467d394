"""Rows as one matrix in memory, with each column's mean and sum of squares, but no products of two columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.columns import Column, ColumnTable
from comoment._numerics.project import project
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold

_EXACT_INTEGERS = 2.0**53
_ORDINARY = 2.0**200  # a sum of squares between this and its reciprocal needs no scaling
_FIRST_ROWS = 4


class Marginals(Sums):
    """Sums whose co-moments are unknown. They are all the same NaN, which takes no memory, even when pickled."""

    _squares: np.ndarray

    @classmethod
    def of(cls, tally: np.ndarray, centre: np.ndarray, squares: np.ndarray) -> "Marginals":
        groups, width = squares.shape
        marginals = cls(tally, centre, np.broadcast_to(np.nan, (groups, width, width, 2)))
        marginals._squares = squares
        return marginals

    @classmethod
    def of_all_groups(cls, parts: Sequence["Marginals"]) -> "Marginals":
        return cls.of(*map(np.concatenate, zip(*[(own.tally, own.centre, own.squares()) for own in parts])))

    def of_groups(self, groups: slice | np.ndarray) -> "Marginals":
        return self.of(self.tally[groups], self.centre[groups], self._squares[groups])

    def squares(self) -> np.ndarray:
        return self._squares

    def squares_along(self, weights: np.ndarray) -> np.ndarray:
        return np.full(len(weights), np.nan)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.tally, self.centre, self._squares)


def rounding_norms(sums: Sums, precision: np.ndarray) -> np.ndarray:
    """Groups × columns: the norm that rounding could explain, in the input or in the arithmetic."""
    of_input = np.maximum(precision, f.FLOOR) * np.sqrt(sums.uncentred_squares())
    return np.maximum(of_input, f.NOISE * np.sqrt(sums.squares()))  # type: ignore[no-any-return]


def low_words(column: Column) -> np.ndarray | None:
    """What `column.floats()` rounds away from a time or a huge integer; None if that is nothing."""
    if column.values.dtype.kind == "f" and column.divisor == 1:
        return None
    rounded = np.nan_to_num(column.floats())
    if column.divisor == 1 and np.abs(rounded).max(initial=0) < _EXACT_INTEGERS:
        return None
    # Each row is a group of its own, and is measured from its rounded value.
    rows = len(rounded)
    centres = np.zeros((rows, 1, 4))
    centres[:, 0, f.ORIGIN] = rounded
    (low,) = project(ColumnTable([column]), np.arange(rows + 1), centres, Twofold.of(np.ones((rows, 1, 1))))
    return np.nan_to_num(low)  # type: ignore[no-any-return]


def has_fractions(values: np.ndarray) -> np.ndarray:
    """For each column, whether any value is not a whole number. The first few rows usually tell."""
    first = values[:_FIRST_ROWS]
    found = (first != np.rint(first)).any(axis=0)
    undecided = np.flatnonzero(~found)
    rest = values[_FIRST_ROWS:, undecided]
    found[undecided] = (rest != np.rint(rest)).any(axis=0)
    return found  # type: ignore[no-any-return]


def centred(
    values: np.ndarray, low: Mapping[int, np.ndarray], weights: np.ndarray | None
) -> tuple[np.ndarray, Marginals]:
    """One group's complete rows, scaled and centred in place. `low` has some columns' low words."""
    rows, width = values.shape
    tally, centre = Sums.empty(1, 0).tally, np.zeros((width, 4))
    if not rows:
        return values, Marginals.of(tally, centre[None], np.zeros((1, width)))
    total = rows if weights is None else weights.sum()
    shares = (np.ones(rows) if weights is None else weights) / total
    tally[:, f.ROWS], tally[:, f.WEIGHT] = rows, total

    exponents = _exponents(values)
    if exponents.any():
        np.ldexp(values, -exponents, out=values)
    origins = np.einsum("i,ij->j", shares, values)
    values -= origins
    for place, words in low.items():
        values[:, place] += np.ldexp(words, -exponents[place])
    # The origins' own rounding is left, and beside a large offset it may be as large as the spread.
    means = np.einsum("i,ij->j", shares, values)
    values -= means
    centre[:, f.EXPONENT], centre[:, f.ORIGIN], centre[:, f.MEAN] = exponents, origins, means
    if weights is None:
        squares = np.einsum("ij,ij->j", values, values)
    else:
        squares = np.einsum("i,ij,ij->j", weights, values, values)
    # Subtracting a constant column's mean leaves the same rounding error in every row.
    alike = np.flatnonzero(values[0] == values[-1])
    constant = alike[(values[:, alike] == values[0, alike]).all(axis=0)]
    values[:, constant] = squares[constant] = 0
    return values, Marginals.of(tally, centre[None], squares[None])


def _exponents(values: np.ndarray) -> np.ndarray:
    """The power of two that brings each column near 1, if its squares would be out of range; otherwise 0."""
    with np.errstate(over="ignore"):
        sizes = np.einsum("ij,ij->j", values, values)
    extreme = np.flatnonzero((sizes > _ORDINARY) | (sizes < 1 / _ORDINARY))
    exponents = np.zeros(len(sizes), np.int32)
    exponents[extreme] = np.frexp(np.abs(values[:, extreme]).max(axis=0))[1].clip(-1000, 1000)
    return exponents
