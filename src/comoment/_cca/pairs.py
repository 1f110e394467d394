"""Canonical pairs: whiten both sets with their Cholesky factors, then rotate them with an SVD."""

from typing import NamedTuple

import numpy as np

from comoment._cca.sets import TwoSets
from comoment._numerics.factor import Factor
from comoment._numerics.twofold import Twofold

_PLAIN_CONDITION = 16


class SetFactors(NamedTuple):
    """Each set's rank is decided within it, so y has a factor of its own. Arrays have a leading group axis."""

    joint: Factor
    """Of (z, x, y)."""
    own: Factor
    """Of (z, y)."""
    z: int
    p: int
    """How many columns the confounds have, and how many x has."""
    condition: float
    """The κ of the accuracy promise: the largest, over the columns of both."""

    @staticmethod
    def of(sets: TwoSets, groups: slice = slice(None)) -> "SetFactors":
        sums = sets.study.sums_of(groups)
        joint, own = (
            sets.study.factor(columns, len(columns), sums=sums) for columns in (sets.columns, sets.z + sets.y)
        )
        condition = max(joint.condition.max(initial=1), own.condition.max(initial=1))
        return SetFactors(joint, own, len(sets.z), len(sets.x), condition)

    def product(self, a: Twofold, b: Twofold) -> Twofold:
        """Of a whitening matrix and another. Little cancels in it if the variables are far from collinear."""
        if self.condition < _PLAIN_CONDITION:
            return Twofold.of(a.rounded @ b.rounded)
        return a @ b

    def kept(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which of the confounds, of x and of y are not aliased."""
        z, p, in_joint = self.z, self.p, self.joint.kept
        return in_joint[:, :z], in_joint[:, z : z + p], self.own.kept[:, z:]

    def whitened(self) -> np.ndarray:
        """Groups × y × (x, y): whitened y in an orthonormal basis of x, then of what x leaves unexplained.

        Rows and columns of aliased variables are zero.
        """
        past_confounds = slice(self.z, None)
        whitening = self.own.whitening().of_rows(past_confounds).of_columns(past_confounds)
        y = self.joint.coordinates(slice(self.z + self.p, None)).of_columns(past_confounds)
        return self.product(whitening.T, y).rounded


class Pairs(NamedTuple):
    correlations: np.ndarray
    complements: np.ndarray
    """1 − ρ², to its own relative precision."""
    x_rotation: np.ndarray
    y_rotation: np.ndarray


def canonical_pairs(cross: np.ndarray, residual: np.ndarray) -> Pairs:
    """Rotate two whitened sets so that each variate correlates with one partner only."""
    # Björck and Golub (1973): the correlations are the singular values of the whitened cross block.
    y_rotation, correlations, x_rotation = np.linalg.svd(cross, full_matrices=False)
    x_rotation, complements = x_rotation.T, (1 - correlations) * (1 + correlations)
    # Near 1 the cosines crowd together; the sines, from the residual block, still tell the pairs apart.
    if near := int((correlations**2 > 0.5).sum()):
        turn, sines, _ = np.linalg.svd(y_rotation[:, :near].T @ residual, full_matrices=False)
        y_rotation[:, :near], complements[:near] = y_rotation[:, :near] @ turn[:, ::-1], sines[::-1] ** 2
        correlations[:near] = np.sqrt(1 - complements[:near])
        x_rotation[:, :near] = cross.T @ y_rotation[:, :near] / correlations[:near]
    return Pairs(correlations, complements, x_rotation, y_rotation)
