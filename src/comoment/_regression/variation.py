"""How much of each response a model explains: sums of squares, degrees of freedom, R² and the likelihood."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment._cached import cached_property
from comoment._design.groups import Status, first_status
from comoment._regression.least_squares import Estimates
from comoment._regression.model import Model
from comoment._regression.records import Penalty
from comoment._stats.incomplete import without_variance

Figures = Any  # an array with the axes of `Model.by_fit` in front, or a scalar if that leaves no axis


def ratio(top: Figures, bottom: Figures) -> Figures:
    """NaN unless `bottom` is above zero."""
    # A single fit's figure, for which np.where would cost ten times the division.
    if isinstance(bottom, float):
        return top / np.float64(bottom if bottom > 0 else np.nan)
    return top / np.where(bottom > 0, bottom, np.nan)


def nan_where(condition: Figures, figures: Figures) -> Figures:
    """`condition` broadcasts to the figures, and seldom holds."""
    return np.where(condition, np.nan, figures) if np.count_nonzero(condition) else figures


@dataclass(frozen=True, eq=False)
class Variation:
    """Sums of squares are in the summary's scaled units."""

    model: Model
    estimates: Estimates
    penalty: Penalty | None = None

    @property
    def n(self) -> Figures:
        return self.model.by_group(self.model.summary.counts)

    @cached_property
    def kept(self) -> Figures:
        """For each predictor, whether it has a coefficient."""
        return self.model.by_group(self.estimates.kept)

    @cached_property
    def has_too_few_rows(self) -> Figures:
        """Only a group can: a single fit with too few rows is refused."""
        model = self.model
        if not model.summary.by:
            return np.False_
        if self.penalty:
            return (model.summary.counts < 2) | np.isnan(self.penalty.size).any(axis=1)
        predictors = len(model.x) if model.used is None else model.used.sum(axis=1)
        return model.summary.counts < np.maximum(predictors + model.means_fitted, 1)

    def if_fitted(self, figures: Figures) -> Figures:
        return np.where(self.has_too_few_rows, np.nan, figures) if self.model.summary.by else figures

    @cached_property
    def df_model(self) -> Figures:
        return self.model.by_fit(self.penalty.df) if self.penalty else self.kept.sum(axis=-1)

    @cached_property
    def df_resid(self) -> Figures:
        model = self.model
        if self.penalty and self.penalty.df_resid is not None:
            return self.if_fitted(model.by_fit(self.penalty.df_resid))
        return self.if_fitted(model.by_group(model.summary.counts - model.means_fitted) - self.df_model)

    @cached_property
    def rss(self) -> Figures:
        rss = np.maximum(self.estimates.rss - self.penalty.cost, 0) if self.penalty else self.estimates.rss
        return self.if_fitted(self.model.by_fit(rss * np.nan if self.lacks_variance else rss))

    @property
    def lacks_variance(self) -> bool:
        """Whether stated figures left out the response's variance, so that they give the coefficients alone."""
        stats = self.model.study.stats
        return stats is not None and without_variance(stats) is not None

    @property
    def coordinates(self) -> Figures:
        """Where the response lies along each predictor, less its regression on those before it, in norm 1."""
        return self.model.by_fit(self.estimates.coordinates)

    @cached_property
    def mss(self) -> Figures:
        """Summed from its parts, since the total less the residual would cancel in a weak fit."""
        explained = np.einsum("gri,gri->gr", self.estimates.coordinates, self.estimates.coordinates)
        return self.model.by_fit(explained + self.penalty.cost if self.penalty else explained)

    @property
    def tss(self) -> Figures:
        """About the mean; about each level's mean, with a fixed effect; about zero, without an intercept."""
        return self.mss + self.rss

    @cached_property
    def residual_sd(self) -> Figures:
        """Every error and interval rests on it, so it is NaN where a printed table cannot determine it."""
        sd = np.sqrt(ratio(self.rss, self.df_resid))
        return np.where(self.is_undetermined, np.nan, sd) if self.model.study.stats else sd

    @cached_property
    def is_perfect(self) -> Figures:
        """Whether the input's rounding could explain the whole residual, which then supports no test."""
        return ~(self.model.by_fit(self.estimates.has_residual) | self.lacks_variance)

    @property
    def is_constant(self) -> Figures:
        """Whether it could explain the response itself."""
        return self._is_only_rounding(self.tss)

    def _is_only_rounding(self, squares: Figures) -> Figures:
        return self.is_perfect & (np.sqrt(squares) <= self.model.by_fit(self.estimates.rounding))

    def if_beyond_rounding(self, squares: Figures) -> Figures:
        """A sum of squares of each response, to divide by. NaN if the input's rounding could explain it."""
        is_unknown = self._is_only_rounding(squares) | self.lacks_variance
        return np.where(is_unknown | ~(squares > 0), np.nan, squares)

    @property
    def is_undetermined(self) -> Figures:
        """A printed table's rounding is so coarse that a fit which it may make perfect need not be."""
        stats = self.model.study.stats
        return self.is_perfect & (stats is not None and stats.rounding is not None)

    @property
    def r2_within(self) -> Figures:
        """The share explained of what a fixed effect leaves; without one, the same as `r2`."""
        return self.mss / self.if_beyond_rounding(self.tss)

    @property
    def r2(self) -> Figures:
        return 1 - self._unexplained if self.model.study.effect else self.r2_within

    @property
    def adj_r2(self) -> Figures:
        return 1 - self._unexplained * ratio(self.n - self.model.intercept, self.df_resid)

    @property
    def _unexplained(self) -> Figures:
        model, effect = self.model, self.model.study.effect
        total = model.by_fit(effect.total.sums.squares()[:, model.y]) if effect else self.tss
        return self.rss / self.if_beyond_rounding(total)

    @cached_property
    def exponents(self) -> Figures:
        """The power of two by which each response was scaled down."""
        return self.model.by_fit(self.model.summary.sums.exponents()[:, self.model.y])

    def in_units(self, figures: Figures, power: int = 1) -> Figures:
        """From a response's scaled units, or a power of them, to its own. NaN where a table cannot tell."""
        is_known = self.model.summary.has_spreads & ~self.is_undetermined
        with np.errstate(over="ignore"):
            return np.where(is_known, np.ldexp(figures, power * self.exponents), np.nan)

    @property
    def sigma(self) -> Figures:
        return self.in_units(self.residual_sd)

    @property
    def anova(self) -> list[tuple[Figures, Figures, Figures]]:
        """The degrees of freedom, sum of squares and mean square of the model, the residual and the total."""
        rows = [
            (self.df_model, self.mss),
            (self.df_resid, self.rss),
            (self.df_model + self.df_resid, self.tss),
        ]
        in_units = [
            (df, np.where(np.isnan(self.n), np.nan, self.in_units(squares, 2))) for df, squares in rows
        ]
        return [(df, squares, ratio(squares, df)) for df, squares in in_units]

    @property
    def coefficients_fitted(self) -> Figures:
        """Counting the intercept, or the levels of a fixed effect."""
        return self.n - self.df_resid

    @property
    def deviance(self) -> Figures:
        """−2 × the log-likelihood, as R computes it."""
        summary, n = self.model.summary, self.n
        has_likelihood = ~self.is_perfect & ~np.isnan(self.sigma) & (self.penalty is None)
        log_variance = (
            np.log(ratio(np.where(has_likelihood, self.rss, np.nan), n)) + math.log(4) * self.exponents
        )
        log_weights = self.model.by_group(summary.sums.log_weight) if summary.weights.are_analytic else 0
        return n * (math.log(2 * math.pi) + 1 + log_variance) - log_weights

    @property
    def log_likelihood(self) -> Figures:
        """Of normal errors, at the estimates."""
        return -self.deviance / 2

    @property
    def aic(self) -> Figures:
        return self.deviance + 2 * (self.coefficients_fitted + 1)  # sigma is a parameter too

    @property
    def bic(self) -> Figures:
        return self.deviance + np.log(np.maximum(self.n, 1)) * (self.coefficients_fitted + 1)

    def statuses(self, has_too_few_clusters: Figures) -> np.ndarray:
        return first_status(
            {
                Status.TOO_FEW_ROWS: self.has_too_few_rows,
                Status.NO_RESIDUAL_DF: self.df_resid == 0,
                Status.TOO_FEW_CLUSTERS: has_too_few_clusters,
                Status.ALIASED: ~self.kept.all(axis=-1),
                Status.CONSTANT_RESPONSE: self.is_constant,
                Status.PERFECT_FIT: self.is_perfect,
            }
        )
