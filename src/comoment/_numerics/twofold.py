"""Matrices in double-double, for products whose sums cancel too much for doubles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.native import Kernel

_product = Kernel("product")
_BLAS_FROM = 100  # terms in a sum; for fewer, double-double costs too little to matter


class Twofold:
    """A matrix for each group, in which every entry is the sum of a high and a low double."""

    __slots__ = ("words",)

    def __init__(self, words: np.ndarray) -> None:
        self.words = words
        """(group, row, word, column). Only `_numerics` looks inside."""

    @staticmethod
    def of(matrices: np.ndarray) -> "Twofold":
        """From doubles: groups × rows × columns, or the one matrix of a single group."""
        matrices = matrices if matrices.ndim == 3 else matrices[None]
        groups, rows, columns = matrices.shape
        words = np.zeros((groups, rows, 2, columns))
        words[:, :, 0] = matrices
        return Twofold(words)

    @staticmethod
    def of_words(high: np.ndarray, low: np.ndarray) -> "Twofold":
        """From two arrays of groups × rows × columns."""
        return Twofold(np.stack([high, low], axis=2))

    @staticmethod
    def zeros(groups: int, rows: int, columns: int) -> "Twofold":
        return Twofold(np.zeros((groups, rows, 2, columns)))

    @staticmethod
    def identity(groups: int, size: int) -> "Twofold":
        words = np.zeros((groups, size, 2, size))
        words[:, :, 0] = np.eye(size)
        return Twofold(words)

    @staticmethod
    def side_by_side(parts: Sequence["Twofold"]) -> "Twofold":
        return Twofold(np.concatenate([part.words for part in parts], axis=3))

    @staticmethod
    def stacked(parts: Sequence["Twofold"]) -> "Twofold":
        """The rows of each part, one above another."""
        return Twofold(np.concatenate([part.words for part in parts], axis=1))

    @staticmethod
    def of_all_groups(parts: Sequence["Twofold"]) -> "Twofold":
        """The groups of each part, one after another."""
        return Twofold(np.concatenate([part.words for part in parts]))

    @property
    def shape(self) -> tuple[int, int, int]:
        groups, rows, _, columns = self.words.shape
        return groups, rows, columns

    @property
    def rounded(self) -> np.ndarray:
        """Groups × rows × columns, in doubles."""
        return self.words[:, :, 0]

    @property
    def single(self) -> np.ndarray:
        """Rows × columns, in doubles, where there is one group."""
        (matrix,) = self.rounded
        return matrix  # type: ignore[no-any-return]

    @property
    def T(self) -> "Twofold":
        return Twofold(self.words.transpose(0, 3, 2, 1))

    def of_groups(self, groups: Any) -> "Twofold":
        return Twofold(self.words[groups])

    def of_rows(self, rows: Any) -> "Twofold":
        return Twofold(self.words[:, rows])

    def of_columns(self, columns: Any) -> "Twofold":
        return Twofold(self.words[..., columns])

    def placed(self, rows: Any, height: int) -> "Twofold":
        """These rows, at some places of a taller matrix that is otherwise zero."""
        groups, _, columns = self.shape
        if not isinstance(rows, slice) and len(rows) == height and list(rows) == list(range(height)):
            return self
        words = np.zeros((groups, height, 2, columns))
        words[:, rows] = self.words
        return Twofold(words)

    def put_groups(self, groups: slice, part: "Twofold") -> None:
        self.words[groups] = part.words

    def put_columns_as_groups(self, groups: np.ndarray, part: "Twofold") -> None:
        """Make column c of the part's group g the one column of group groups[g, c]."""
        self.words[groups, :, :, 0] = part.words.transpose(0, 3, 1, 2)

    def where(self, wanted: np.ndarray) -> "Twofold":
        """Zero where `wanted`, which broadcasts to groups × rows × columns, is false."""
        return Twofold(self.words * wanted[:, :, None])

    def contiguous(self) -> "Twofold":
        """In the order that kernels and BLAS read, copied only if it must be."""
        return Twofold(np.ascontiguousarray(self.words))

    def rescaled(self, exponents: np.ndarray) -> "Twofold":
        """Each row times a power of two. `exponents` is groups × rows."""
        return Twofold(np.ldexp(self.words, exponents[:, :, None, None]))

    def with_signs(self, signs: np.ndarray) -> "Twofold":
        """Each column times 1 or −1."""
        return Twofold(self.words * signs)

    def __neg__(self) -> "Twofold":
        return Twofold(0.0 - self.words)  # which leaves no negative zero to be printed

    def __matmul__(self, other: "Twofold") -> "Twofold":
        return Twofold(product(self.T.words, other.words))


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Aᵀ B in each group, on the words of both."""
    out = np.zeros((len(a), a.shape[3], 2, b.shape[3]))
    are_plain = a.shape[1] >= _BLAS_FROM and not (a[:, :, 1].any() or b[:, :, 1].any())
    if are_plain:
        out[:, :, 0] = np.ascontiguousarray(a[:, :, 0]).mT @ np.ascontiguousarray(b[:, :, 0])
        return out
    # The kernel's error follows the norms of whole columns, so the rows' units must be balanced first.
    a_sizes, b_sizes = (np.abs(words[:, :, 0]).max(axis=2, initial=0)[:, :, None, None] for words in (a, b))
    balance = np.ldexp(1.0, (np.frexp(b_sizes)[1] - np.frexp(a_sizes)[1]) // 2)
    used = (a_sizes > 0) & (b_sizes > 0)
    turned = [_padded_transpose(a * (used * balance)), _padded_transpose(b * (used / balance))]
    _product(*turned, *[(words[:, :, 0] ** 2).sum(axis=2) for words in turned], out)
    return out


def _padded_transpose(words: np.ndarray) -> np.ndarray:
    groups, rows, _, columns = words.shape
    padded = np.zeros((groups, columns, 2, -(-rows // f.ALIGN) * f.ALIGN))
    padded[..., :rows] = words.transpose(0, 3, 2, 1)
    return padded
