"""Cholesky factorization in plain doubles, on the library's own threads."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.aligned import aligned_zeros
from comoment._numerics.native import Kernel
from comoment._numerics.threads import run_all, thread_count

_eliminate, _invert = Kernel("cholesky.eliminate"), Kernel("cholesky.invert")
# With fewer rows in all, or still to do, handing them over costs more than it saves.
_THREADS_FROM, _THREADS_UNTIL, _BANDS_SHARED_FROM = 600, 250, 400
_COLUMNS_PER_TURN = 2 * f.PLAIN_PANEL  # the threads meet after this many
_LEAST_ROWS = 96  # of a job
BAND = 3 * f.PLAIN_PANEL


def square_matrix(size: int, words: int) -> np.ndarray:
    """Zeros, as (row, word, column), with rows padded to whole vectors that do not share cache sets."""
    lines = -(-size // f.ALIGN)
    return aligned_zeros((size, words, (lines | 1) * f.ALIGN))


def in_bands(work: Callable[[int, int], None], size: int) -> None:
    """Share a square matrix's rows, or its columns, among the threads. `work` takes each band's start and end."""
    if size < _BANDS_SHARED_FROM:
        for top in range(0, size, BAND):
            work(top, min(top + BAND, size))
    else:
        run_all(functools.partial(work, top, min(top + BAND, size)) for top in range(0, size, BAND))


def _panel_room() -> np.ndarray:
    return np.empty((f.PLAIN_PANEL + 2, f.PLAIN_PANEL))


class PlainCholesky:
    """L, with L Lᵀ a symmetric matrix. A column whose pivot is too small is left out, and is zero in L.

    The matrix may change between calls of `factor`, which then redoes only the rows from the first change.
    """

    def __init__(self, matrix: np.ndarray, lower: np.ndarray | None = None) -> None:
        self._matrix, self._settled = matrix, 0
        self._pivots = np.empty((4, len(matrix)))
        self.lower = square_matrix(len(matrix), 1) if lower is None else lower

    @property
    def squares(self) -> np.ndarray:
        """What the kept columns before each one leave of its diagonal."""
        return self._pivots[f.PIVOT]  # type: ignore[no-any-return]

    @property
    def reciprocals(self) -> np.ndarray:
        """Of L's diagonal, and 0 for a column that was left out."""
        return self._pivots[f.RECIPROCAL]  # type: ignore[no-any-return]

    def changed_from(self, column: int) -> None:
        self._settled = min(self._settled, column)

    def finished(self) -> np.ndarray:
        """The first rows and columns of L, as far as they are up to date and left no column out."""
        count = int(np.append(self.reciprocals[: self._settled], 0).argmin())
        return self.lower[:count, 0, :count]

    def adopt(self, first: np.ndarray, diagonal: np.ndarray) -> None:
        """Start from the factor of the first columns, which keeps them all. `diagonal` is the whole matrix's."""
        count, roots = len(first), first.diagonal()

        def copy(top: int, bottom: int) -> None:
            self.lower[top:bottom, 0, :bottom] = first[top:bottom, :bottom]

        in_bands(copy, count)
        self._pivots[f.DIAGONAL], self._pivots[f.LEAST] = diagonal, 0
        self.squares[:count], self.reciprocals[:count], self._settled = roots**2, 1 / roots, count

    def factor(self, diagonal: np.ndarray, least: np.ndarray) -> None:
        """Factor the matrix with `diagonal` in place of its own, keeping the columns whose squares exceed `least`."""
        size = len(self._matrix)
        if self._settled:
            differs = (self._pivots[f.DIAGONAL] != diagonal) | (self._pivots[f.LEAST] != least)
            if differs.any():
                self.changed_from(int(differs.argmax()))
            elif self._settled == size:
                return
        self._pivots[f.DIAGONAL], self._pivots[f.LEAST] = diagonal, least
        top, left = self._settled - self._settled % f.PLAIN_PANEL, 0
        if size >= _THREADS_FROM and size - top >= _THREADS_UNTIL:
            self._eliminate_own(0, top)
            while size - left >= _THREADS_UNTIL:
                self._eliminate_below(left, top)
                left += _COLUMNS_PER_TURN
            top = max(top, min(left + _COLUMNS_PER_TURN, size))
        if top < size:
            self._eliminate(left, size, top, size)
        self._settled = size

    def _eliminate_own(self, left: int, top: int) -> None:
        """A turn's own rows, as far as they lie past `top`."""
        right = min(left + _COLUMNS_PER_TURN, len(self._matrix))
        if top < right:
            self._eliminate(left, right, max(top, left), right)

    def _eliminate_below(self, left: int, top: int) -> None:
        """The other rows of a turn. The first job goes on to the next turn's own, so that no thread waits for them."""
        size, right = len(self._matrix), left + _COLUMNS_PER_TURN
        first = max(top, right)
        others = max(first, min(right + _COLUMNS_PER_TURN, size))

        def look_ahead() -> None:
            self._eliminate(left, right, first, others)
            self._eliminate_own(right, top)

        count = max(min((size - others) // _LEAST_ROWS, 2 * thread_count() + 1), 1)
        edges = itertools.pairwise(others + (size - others) * job // count for job in range(count + 1))
        run_all([look_ahead, *(functools.partial(self._eliminate, left, right, *rows) for rows in edges)])

    def _eliminate(self, left: int, right: int, top: int, bottom: int) -> None:
        _eliminate(self._matrix, self._pivots, self.lower, left, right, top, bottom, _panel_room())

    def invert(self, inverse: np.ndarray) -> None:
        """Write L⁻ᵀ over `inverse`. A column that was left out gets (−b, 1), where b regresses it on the kept ones."""

        def fill(top: int, bottom: int) -> None:
            inverse[top:bottom] = 0
            _invert(self.lower, self._pivots, inverse, top, bottom, _panel_room())

        in_bands(fill, len(self._matrix))
