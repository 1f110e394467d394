"""Penalized canonical pairs, from the principal axes of each set. The input is a root, as in `_inference.axes`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comoment._cca.sets import TwoSets
from comoment._inference.axes import Axes, principal_axes, rounding_floor, scales_of

_BLURRING_PENALTY = 1e-4  # from here on, a penalty hides the axes that a Gram matrix blurs
_BLURRING_CELLS = 100_000  # and from here on, the time that is saved matters


class RootColumns(NamedTuple):
    """A root holds `z` confounds, then `p` variables of x, then those of y."""

    z: int
    p: int
    floor: np.ndarray
    """The norm, in each column, that rounding can explain."""

    @staticmethod
    def of(sets: TwoSets) -> "RootColumns":
        return RootColumns(len(sets.z), len(sets.x), rounding_floor(sets.summary, sets.columns))

    @property
    def sets(self) -> tuple[slice, slice]:
        return slice(self.z, self.z + self.p), slice(self.z + self.p, None)


class Decomposed(NamedTuple):
    """The lists are for x and for y."""

    confounds: Axes
    sets: list[Axes]
    """Of what the confounds leave."""
    slopes: list[np.ndarray]
    """Confounds × variables."""
    cosines: np.ndarray
    """Between the axes of x and those of y."""

    def unpenalized_variates(self) -> list[np.ndarray]:
        """An orthonormal basis of each set, pair by pair. The larger set's unpaired variates come last."""
        left, _, right = np.linalg.svd(self.cosines)
        return [axes.scores @ rotation for axes, rotation in zip(self.sets, (left, right.T))]

    def placed(self, root: np.ndarray, columns: RootColumns) -> list[np.ndarray]:
        """Other rows on each set's axes, with the slopes and scales fitted here."""
        confounds = root[:, : columns.z]
        return [
            axes.to_axes(root[:, own] - confounds @ slopes if columns.z else root[:, own])
            for axes, slopes, own in zip(self.sets, self.slopes, columns.sets)
        ]


class PenalizedPairs(NamedTuple):
    """The lists are for x and for y."""

    correlations: np.ndarray
    coefficients: list[np.ndarray]
    """Axes × pairs: the standardized weights, in the axes' directions."""
    variates: list[np.ndarray]
    """The root's rows × pairs, with norm 1."""


def decompose(root: np.ndarray, columns: RootColumns, least: Sequence[float]) -> Decomposed:
    """`least` is the smallest penalty that each set will be given."""
    z, floor = columns.z, columns.floor
    confounds = principal_axes(root[:, :z], scales_of(root[:, :z], floor[:z]), floor[:z])
    inverse = confounds.scales[:, None] * confounds.to_variables(np.diag(1 / confounds.spreads))
    sets, slopes = [], []
    for own, penalty in zip(columns.sets, least):
        explained = confounds.scores.T @ root[:, own]
        slopes.append(inverse @ explained)
        residual = root[:, own] - confounds.scores @ explained if z else root[:, own]
        may_blur = penalty >= _BLURRING_PENALTY and residual.size >= _BLURRING_CELLS
        own_floor = floor[own] + floor[:z] @ np.abs(slopes[-1])
        sets.append(
            principal_axes(residual, scales_of(residual, own_floor), None if penalty else own_floor, may_blur)
        )
    x, y = sets
    return Decomposed(confounds, sets, slopes, x.scores.T @ y.scores)


def solve(found: Decomposed, penalties: Sequence[float], most: int) -> PenalizedPairs:
    """The first pairs that maximize aᵀ Rxy b subject to aᵀ (Rxx + λx I) a = bᵀ (Ryy + λy I) b = 1."""
    x, y = map(Axes.shrinkage, found.sets, penalties)
    left, _, right = np.linalg.svd(x[:, None] * found.cosines * y, full_matrices=False)
    coefficients, variates = [], []
    for axes, penalty, rotation in zip(found.sets, penalties, (left[:, :most], right[:most].T)):
        whitened = axes.whitening(penalty)[:, None] * rotation
        coefficients.append(whitened / np.linalg.norm(axes.spreads[:, None] * whitened, axis=0))
        variates.append(axes.scores @ (axes.spreads[:, None] * coefficients[-1]))
    u, v = variates
    return PenalizedPairs((u * v).sum(axis=0).clip(0, 1), coefficients, variates)
