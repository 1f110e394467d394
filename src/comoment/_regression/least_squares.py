"""Least squares from means and co-moments, for every group and every response at once.

a = Cov[X, Z] / V[X]        in matrices, a = Σxx⁻¹ Σxz
c = E[Z] − a E[X]
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.groups import group_slices
from comoment._numerics.factor import Factor
from comoment._numerics.threads import run_all
from comoment._numerics.twofold import Twofold
from comoment._regression.model import Model


def least_squares(factor: Factor) -> "Estimates":
    """`factor` is Σxx = L Lᵀ, with the responses carried along, so nothing is ever inverted in plain doubles."""
    slopes = factor.slopes()  # a = Σxx⁻¹ Σxz
    intercepts = factor.intercepts()  # c = E[Z] − a E[X]

    x, z = slice(factor.pivots), slice(factor.pivots, None)
    kept = factor.kept
    return Estimates(
        slopes,
        intercepts,
        coordinates=factor.coordinates(z).rounded,  # L⁻¹ Σxz, whose squares add up to what is explained
        rss=factor.residual_squares[:, z],  # Σzz − Σzx Σxx⁻¹ Σxz
        has_residual=kept[:, z],
        rounding=factor.rounding[:, z],
        spreads=factor.spreads[:, z],
        kept=kept[:, x],
        unit_variances=factor.inverse_diagonal(),  # of Σxx⁻¹
    )


class Estimates(NamedTuple):
    """In the summary's scaled units. The first axis is the groups; the second is the responses, unless noted."""

    slopes: Twofold
    """Predictors × responses."""
    intercepts: np.ndarray
    coordinates: np.ndarray
    """Its last axis is the orthonormal basis of the predictors."""
    rss: np.ndarray
    has_residual: np.ndarray
    """Whether more is left than the input's rounding could explain. If not, the fit is perfect."""
    rounding: np.ndarray
    """The residual norm that it could explain."""
    spreads: np.ndarray
    """The size of what cancels in the residual."""
    kept: np.ndarray
    """Groups × predictors: those that are not aliased."""
    unit_variances: np.ndarray
    """Groups × (E[X] Σxx⁻¹ E[X], then the diagonal of Σxx⁻¹)."""

    @staticmethod
    def empty(groups: int, responses: int, predictors: int) -> "Estimates":
        fits = groups, responses
        return Estimates(
            Twofold.zeros(groups, predictors, responses),
            intercepts=np.empty(fits),
            coordinates=np.empty((*fits, predictors)),
            rss=np.empty(fits),
            has_residual=np.empty(fits, bool),
            rounding=np.empty(fits),
            spreads=np.empty(fits),
            kept=np.empty((groups, predictors), bool),
            unit_variances=np.empty((groups, predictors + 1)),
        )

    def with_more_rounding(self, norms: np.ndarray) -> "Estimates":
        """For responses that were factored as if they were exact, whose rounding errors have these norms."""
        rounding = self.rounding + norms
        return self._replace(rounding=rounding, has_residual=self.has_residual & (self.rss > rounding**2))

    def of_responses(self, places: Sequence[int] | np.ndarray) -> "Estimates":
        own = {name: getattr(self, name)[:, places] for name in BY_RESPONSE}
        return self._replace(slopes=self.slopes.of_columns(places), **own)

    def of_group(self, place: int, predictors: np.ndarray) -> "Estimates":
        """`predictors` is a mask of those that the group's own model has."""
        own = Estimates(
            self.slopes.of_groups([place]).of_rows(predictors), *[figures[[place]] for figures in self[1:]]
        )
        return own._replace(
            kept=own.kept[:, predictors], unit_variances=own.unit_variances[:, np.r_[True, predictors]]
        )


BY_RESPONSE = ("intercepts", "coordinates", "rss", "has_residual", "rounding", "spreads")


def estimate(model: Model) -> Estimates:
    """Many groups are factored a few at a time, since their factors would take more memory than their moments."""
    if not model.summary.by:
        return least_squares(model.factor)
    if bordering := getattr(model.summary.sums, "bordering", None):
        from comoment._regression.shared_factor import estimate_stacked

        return estimate_stacked(model, bordering)
    found = Estimates.empty(len(model.summary.counts), len(model.y), len(model.x))

    def fill(groups: slice) -> None:
        slopes, *others = least_squares(model.factor_of(groups))
        found.slopes.put_groups(groups, slopes)
        for whole, part in zip(found[1:], others):
            whole[groups] = part

    runs = group_slices(len(model.summary.counts), len(model.x + model.y))
    run_all(functools.partial(fill, groups) for groups in runs)
    return found


def side_by_side(parts: Sequence[Estimates]) -> Estimates:
    """The estimates of different responses on the same predictors."""
    joined = {name: np.concatenate([getattr(part, name) for part in parts], axis=1) for name in BY_RESPONSE}
    return parts[0]._replace(slopes=Twofold.side_by_side([part.slopes for part in parts]), **joined)
