"""Elementary steps that make plain doubles safe, and the test that says whether they are.

Rounding changes each product of two columns by a tiny share of their norms. If their correlation matrix has no
small eigenvalue, that is a tiny share of the variance of every combination of them too. This survives any change
of basis, any choice of columns and any merge.

A column that would bring a small eigenvalue is *weak*. A step replaces it by its residual on some columns before it.
"""

import functools
from typing import NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._numerics import fields as f
from comoment._numerics.aligned import aligned_zeros
from comoment._numerics.cholesky import BAND, PlainCholesky, in_bands
from comoment._numerics.native import Kernel

_extend, _undo_in_factor = Kernel("steps.extend"), Kernel("steps.undo_in_factor")
_combine_rows, _combine_columns = Kernel("steps.combine_rows"), Kernel("steps.combine_columns")
_mirror_rows, _weigh_rows = Kernel("steps.mirror_rows"), Kernel("steps.weigh_rows")
_add_to_last_row = Kernel("steps.add_to_last_row")

LEAST_EIGENVALUE = 0.01
MARGIN = 0.01  # a column that only just passed would make those after it fail
_SHARED_BY, _GOOD_PART = 4, 0.15  # a hub brings this part of the variance of this many weak columns
_SOME_PART = 0.02
# To stay short, a step spares terms that together explain up to this multiple of its residual.
_SPARED, _SPARED_BY_HUBS = 2.0, 0.03
_SPARED_IN_ALL = 3.0  # what thousands of columns each keep of a hub would together explain it


def most_terms(size: int) -> int:
    """With more, the steps of a pass would cost as much as exact products."""
    return size * size // 6 + 2 * size


class Steps(NamedTuple):
    """Column t becomes x[t] − Σ slopes[i] × x[sources[i]], for i from edges[t] to edges[t + 1].

    Sources come before their target, in order, so the steps are a unit lower triangular matrix T.
    """

    edges: np.ndarray
    sources: np.ndarray
    slopes: np.ndarray

    @staticmethod
    def none(size: int) -> "Steps":
        return Steps(np.zeros(size + 1, np.int64), np.empty(0, np.int64), np.empty(0))

    @staticmethod
    def of_terms(size: int, targets: np.ndarray, sources: np.ndarray, slopes: np.ndarray) -> "Steps":
        """From terms that are in order."""
        return Steps(targets.searchsorted(np.arange(size + 1)), sources, slopes)

    @property
    def terms(self) -> int:
        return len(self.sources)

    def differ_from(self, other: "Steps") -> np.ndarray:
        """Whether each column's step is not what it is in `other`."""
        differ: np.ndarray = np.diff(self.edges) != np.diff(other.edges)
        ours, theirs = ~differ[self.targets()], ~differ[other.targets()]
        unlike = (self.sources[ours] != other.sources[theirs]) | (self.slopes[ours] != other.slopes[theirs])
        differ[self.targets()[ours][unlike]] = True
        return differ

    def among(self, columns: np.ndarray) -> "Steps":
        """The steps of some columns, in their order, with only the terms whose sources are still before them."""
        places = np.full(len(self.edges) - 1, -1)
        places[columns] = np.arange(len(columns))
        targets, sources = places[self.targets()], places[self.sources]
        kept = np.flatnonzero((sources >= 0) & (sources < targets))
        kept = kept[np.lexsort((sources[kept], targets[kept]))]
        return Steps.of_terms(len(columns), targets[kept], sources[kept], self.slopes[kept])

    def widened(self, size: int) -> "Steps":
        """With further columns, which have no steps."""
        return self._replace(edges=np.append(self.edges, np.full(size + 1 - len(self.edges), self.terms)))

    def has_step(self) -> np.ndarray:
        return self.edges[1:] > self.edges[:-1]

    def targets(self) -> np.ndarray:
        """The column that each term belongs to."""
        return np.repeat(np.arange(len(self.edges) - 1), self.edges[1:] - self.edges[:-1])

    def spread_squares(self, squares: np.ndarray) -> np.ndarray:
        """For each column, the sum of the squared sizes of what its step adds up, given the columns' own."""
        return squares + np.bincount(self.targets(), self.slopes**2 * squares[self.sources], len(squares))  # type: ignore[no-any-return]

    def apply(self, matrix: np.ndarray) -> None:
        """Turn the lower triangle of G into that of T G Tᵀ, in double-double."""
        self._transform(matrix, undo=False)

    def undo(self, matrix: np.ndarray) -> None:
        self._transform(matrix, undo=True)

    def _transform(self, matrix: np.ndarray, undo: bool) -> None:
        if not self.terms:
            return
        size = len(matrix)

        def combine_columns(top: int, bottom: int) -> None:
            _combine_columns(matrix, *self, int(undo), aligned_zeros((bottom, 2, f.ALIGN)), top, bottom)

        if self.edges[-2] == 0:
            _add_weighted_rows(matrix, np.bincount(self.sources, self.slopes if undo else -self.slopes, size))
            combine_columns(size - 1, size)
        else:
            in_bands(functools.partial(_mirror_rows, matrix, int(self.sources.max()) + 1), size)
            in_bands(functools.partial(_combine_rows, matrix, *self, int(undo)), size)
            in_bands(combine_columns, size)

    def undo_in_factor(self, lower: np.ndarray, inverse: np.ndarray) -> None:
        """Turn the factor of T G Tᵀ and its inverse into those of G."""
        in_bands(functools.partial(_undo_in_factor, lower, inverse, *self), len(lower))


def _add_weighted_rows(matrix: np.ndarray, weights: np.ndarray) -> None:
    """Add a combination of a symmetric matrix's rows to the last. Only its lower triangle is held."""
    parts = aligned_zeros((-(-len(matrix) // BAND), 2, matrix.shape[2] + f.ALIGN))
    in_bands(lambda top, bottom: _weigh_rows(matrix, weights, parts[top // BAND], top, bottom), len(matrix))
    _add_to_last_row(matrix, parts)


class Conditioning:
    """The eigenvalue test of a matrix of products, and the steps that would cure its weak columns."""

    def __init__(self, matrix: np.ndarray, lower: np.ndarray | None = None) -> None:
        self._shifted = PlainCholesky(matrix)
        self._matrix, self._lower = matrix, lower
        self._passed = np.zeros(len(matrix), bool)

    @cached_property
    def cholesky(self) -> PlainCholesky:
        """Of the matrix itself, which one that passes its test does not need."""
        return PlainCholesky(self._matrix, self._lower)

    def changed(self, columns: np.ndarray) -> None:
        """Note that the products of the columns marked True have changed."""
        for cholesky in (self._shifted, self.cholesky):
            cholesky.changed_from(int(columns.argmax()))

    def weak(
        self,
        diagonal: np.ndarray,
        usable: np.ndarray | bool = True,
        margin: float = MARGIN,
        strictness: np.ndarray | float = 1.0,
        rounded: np.ndarray | None = None,
    ) -> np.ndarray:
        """Test each column against the usable ones before it that passed.

        A matrix has no eigenvalue below λ if it is still positive definite when λ is taken from its diagonal.
        A column whose errors are larger than most has λ raised by its `strictness`. If only part of the diagonal
        was `rounded`, λ is a share of that part.
        """
        rounded = diagonal if rounded is None else rounded
        least, shifts = margin * rounded, np.minimum(LEAST_EIGENVALUE * strictness, 0.9)
        self._shifted.factor(diagonal - shifts * rounded, np.where(usable, least, np.inf))
        self._passed = self._shifted.reciprocals > 0
        return ~(self._shifted.squares > least)  # type: ignore[no-any-return]

    def accept(self, proven: np.ndarray) -> None:
        """In place of a test, where it is known that the columns marked True have no small eigenvalue."""
        self._passed = proven

    def factor(self, diagonal: np.ndarray) -> None:
        """Factor the columns that passed the last test."""
        self._factor_only(self._passed, diagonal)

    def _factor_only(self, kept: np.ndarray, diagonal: np.ndarray) -> None:
        self.cholesky.factor(diagonal, np.where(kept, 0.0, np.inf))

    def cure(self, steps: Steps, weak: np.ndarray, diagonal: np.ndarray, room: int) -> Steps | None:
        """The steps so far, lengthened to deal with the weak columns. None if they would have too many terms.

        Shared factors come first, and may leave some columns weak for another round.
        """
        self.factor(diagonal)
        hubs = self._hubs(weak & (self.cholesky.squares < 0.5 * diagonal), diagonal)
        if hubs.any():
            return self.residuals_on(hubs, steps, diagonal, room, len(weak))
        # A weak column with a large residual is one of many that nearly sum to zero, and needs every term.
        shares = np.where(self.cholesky.squares < 0.2 * diagonal, _SPARED, 0.0)
        shares[~weak] = -1.0
        return self._extended(steps, shares, diagonal, room)

    def residuals_on(
        self, hubs: np.ndarray, steps: Steps, diagonal: np.ndarray, room: int, width: int
    ) -> Steps | None:
        """Regress every column on the hubs, hubs too. Any that were not would, with the rest, explain a hub.

        `width` is that of the whole table, of which these may be some columns.
        """
        self._factor_only(hubs, diagonal)
        shares = np.full(len(hubs), min(_SPARED_BY_HUBS, _SPARED_IN_ALL / width))
        return self._extended(steps, shares, diagonal, room)

    def residuals_of(self, targets: np.ndarray, diagonal: np.ndarray, room: int) -> Steps | None:
        """Steps that regress each target on all the columns before it that passed."""
        self.factor(diagonal)
        return self._extended(Steps.none(len(targets)), np.where(targets, 0.0, -1.0), diagonal, room)

    def _hubs(self, weak: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
        """The columns that each bring a good part of several weak ones: a shared factor. And those they rest on."""
        hubs = np.zeros(len(weak), bool)
        if np.count_nonzero(weak) < _SHARED_BY:
            return hubs
        lower, kept = self.cholesky.lower[:, 0], np.flatnonzero(self.cholesky.reciprocals)
        serves = lower[np.ix_(weak, kept)] ** 2 > _GOOD_PART * diagonal[weak, None]
        served = serves.sum(axis=0)
        is_hub = served >= max(_SHARED_BY, served.max(initial=0) / 8)
        first_served = np.flatnonzero(weak)[serves.argmax(axis=0)]
        for hub in kept[is_hub]:
            rests_on = lower[hub, kept] ** 2 > _SOME_PART * diagonal[hub]
            # A weak column between two hubs of one set of factors will be the better hub, once it has its step.
            if not (rests_on & is_hub & (first_served < hub)).any():
                hubs[kept[rests_on]] = hubs[hub] = True
        return hubs

    def _extended(self, steps: Steps, shares: np.ndarray, diagonal: np.ndarray, room: int) -> Steps | None:
        """Regress each column whose share is not negative, sparing terms that explain that share of its residual."""
        allowances = shares * np.maximum(self.cholesky.squares, 2.0**-64 * diagonal)
        allowances[shares < 0] = -1.0
        edges = np.zeros_like(steps.edges)
        sources, slopes = np.empty(room, np.int64), np.empty(room)
        lower = self.cholesky.lower
        work = np.zeros((2, lower.shape[2]))
        _extend(lower, self.cholesky.reciprocals, allowances, *steps, edges, sources, slopes, work)
        count = edges[-1]
        return None if count < 0 else Steps(edges, sources[:count], slopes[:count])
