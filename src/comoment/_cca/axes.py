"""Penalized canonical pairs, from the principal axes of each set.

The input is a root: any matrix whose columns have the variables' co-moments as their inner products. The
centred rows are one, and a summary's Cholesky factor is another, so the same algebra serves both.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_GRAM_FROM_CELLS, _GRAM_FROM_PENALTY = 100_000, 1e-4
_EPS = 2.0**-52


class Columns(NamedTuple):
    """A root holds `z` confounds, then `p` variables of x, then those of y."""

    z: int
    p: int
    floor: np.ndarray
    """The norm, in each column, that rounding can explain."""

    @property
    def sets(self) -> tuple[slice, slice]:
        return slice(self.z, self.z + self.p), slice(self.z + self.p, None)


class Axes(NamedTuple):
    """A set, less its regression on the confounds and scaled to norm 1, as scores × spreads × directionsᵀ."""

    scores: np.ndarray
    spreads: np.ndarray
    directions: np.ndarray
    scales: np.ndarray
    """The reciprocal of each variable's norm; 0 if it does not vary."""
    slopes: np.ndarray
    """Confounds × variables."""

    def whitening(self, penalty: float) -> np.ndarray:
        return 1 / np.sqrt(self.spreads**2 + penalty)  # type: ignore[no-any-return]

    def shrinkage(self, penalty: float) -> np.ndarray:
        return self.spreads * self.whitening(penalty)  # type: ignore[no-any-return]

    def coordinates(self, confounds: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Other rows, placed on these axes with the slopes and scales fitted here."""
        return (values - confounds @ self.slopes) * self.scales @ self.directions  # type: ignore[no-any-return]

    def loadings(self, variates: np.ndarray) -> np.ndarray:
        """Each variable's correlation with some columns of norm 1."""
        loadings = self.directions @ (self.spreads[:, None] * (self.scores.T @ variates))
        return np.where(self.scales[:, None] > 0, loadings, np.nan)


class Decomposed(NamedTuple):
    confounds: Axes
    sets: tuple[Axes, Axes]
    cosines: np.ndarray
    """Between the axes of x and those of y."""

    def unpenalized_variates(self) -> list[np.ndarray]:
        """An orthonormal basis of each set, pair by pair. The larger set's unpaired variates come last."""
        left, _, right = np.linalg.svd(self.cosines)
        return [axes.scores @ rotation for axes, rotation in zip(self.sets, (left, right.T))]


class Solution(NamedTuple):
    """The lists are for x and for y."""

    correlations: np.ndarray
    coefficients: list[np.ndarray]
    """Axes × pairs: the standardized weights, in the axes' directions."""
    variates: list[np.ndarray]
    """The root's rows × pairs, with norm 1."""


def decompose(root: np.ndarray, columns: Columns, least: Sequence[float]) -> Decomposed:
    """`least` is the smallest penalty that each set will be given."""
    z, floor = columns.z, columns.floor
    confounds = principal_axes(root[:, :z], floor[:z], 0)
    inverse = confounds.scales[:, None] * confounds.directions / confounds.spreads

    def residual_axes(own: slice, penalty: float) -> Axes:
        explained = confounds.scores.T @ root[:, own]
        slopes = inverse @ explained
        residual = root[:, own] - confounds.scores @ explained if z else root[:, own]
        return principal_axes(residual, floor[own] + floor[:z] @ np.abs(slopes), penalty)._replace(
            slopes=slopes
        )

    x, y = map(residual_axes, columns.sets, least)
    return Decomposed(confounds, (x, y), x.scores.T @ y.scores)


def principal_axes(values: np.ndarray, floor: np.ndarray, penalty: float) -> Axes:
    norms = np.sqrt(np.einsum("ij,ij->j", values, values))
    scales = 1 / np.where(norms > floor, norms, np.inf)
    scaled = values * scales
    # A Gram matrix is far cheaper than an SVD, and a penalty hides the small axes that it blurs.
    if scaled.size >= _GRAM_FROM_CELLS and penalty >= _GRAM_FROM_PENALTY:
        scores, spreads, directions = _by_gram(scaled)
    else:
        scores, spreads, turned = np.linalg.svd(scaled, full_matrices=False)
        noise = 0 if penalty else np.abs(turned) @ (floor * scales)
        real = spreads > np.maximum(noise, 256 * _EPS * spreads.max(initial=0))
        scores, spreads, directions = scores[:, real], spreads[real], turned[real].T
    return Axes(scores, spreads, directions, scales, np.empty((0, len(norms))))


def _by_gram(matrix: np.ndarray) -> tuple[np.ndarray, ...]:
    if len(matrix) > matrix.shape[1]:
        return _by_gram(matrix.T)[::-1]
    squares, left = np.linalg.eigh(matrix @ matrix.T)
    real = np.flatnonzero(squares > len(squares) * _EPS * squares[-1])[::-1]
    spreads = np.sqrt(squares[real])
    return left[:, real], spreads, matrix.T @ (left[:, real] / spreads)


def solve(found: Decomposed, penalties: Sequence[float], most: int) -> Solution:
    """The first pairs that maximize aᵀ Rxy b subject to aᵀ (Rxx + λx I) a = bᵀ (Ryy + λy I) b = 1."""
    x, y = map(Axes.shrinkage, found.sets, penalties)
    left, _, right = np.linalg.svd(x[:, None] * found.cosines * y, full_matrices=False)
    coefficients, variates = [], []
    for axes, penalty, rotation in zip(found.sets, penalties, (left[:, :most], right[:most].T)):
        whitened = axes.whitening(penalty)[:, None] * rotation
        coefficients.append(whitened / np.linalg.norm(axes.spreads[:, None] * whitened, axis=0))
        variates.append(axes.scores @ (axes.spreads[:, None] * coefficients[-1]))
    return Solution((variates[0] * variates[1]).sum(axis=0).clip(0, 1), coefficients, variates)
