"""Canonical pairs: whiten both sets with their Cholesky factors, then rotate them with an SVD."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.coding import model_columns
from comoment._design.study import Study
from comoment._errors import ComomentError, listed
from comoment._moments.layout import Term
from comoment._numerics.factor import Factor
from comoment._numerics.twofold import product


class Sets(NamedTuple):
    """The terms of the confounds and of the two sets, and the summary's columns that code them."""

    study: Study
    terms: tuple[tuple[Term, ...], ...]
    z: list[int]
    x: list[int]
    y: list[int]

    @property
    def columns(self) -> list[int]:
        return self.z + self.x + self.y

    def factors(self, groups: slice = slice(None)) -> tuple[Factor, Factor]:
        """Of (z, x, y), and of (z, y): each set's rank is decided within it."""
        joint, own = self.columns, self.z + self.y
        factor = functools.partial(self.study.factor, sums=self.study.sums_of(groups))
        return factor(joint, len(joint)), factor(own, len(own))

    def whitened(self, joint: Factor, own: Factor) -> np.ndarray:
        """Groups × y × (x, y): whitened y in an orthonormal basis of x, then of what x leaves unexplained.

        Rows and columns of aliased variables are zero.
        """
        z, p, q = len(self.z), len(self.x), len(self.y)
        whitening = own.inverse[:, z : z + q, :, z : z + q] * own.kept[:, None, None, z:]
        return product(whitening, joint.lower[:, z + p :, :, z : z + p + q])[:, :, 0]


def specify(study: Study, x: Sequence[Term], y: Sequence[Term], z: Sequence[Term] = ()) -> Sets:
    for terms, others, roles in ((x, y, "x and y"), (z, [*x, *y], "partial and a set")):
        if both := [":".join(term) for term in set(terms) & set(others)]:
            raise ComomentError(
                f"{listed(sorted(both))} is in both {roles}. Keep each variable in one of them."
            )
    columns = [model_columns(study.summary, terms) if terms else [] for terms in (z, x, y)]
    return Sets(study, (tuple(z), tuple(x), tuple(y)), *columns)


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
