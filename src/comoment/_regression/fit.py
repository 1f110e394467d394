"""`Fit`: every figure of a regression, written once for any number of groups and responses.

A figure has the leading axes that `Model.by_fit` gives. What the input cannot support is NaN.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from comoment._cached import cached_property
from comoment._errors import ComomentError
from comoment._numerics import tails
from comoment._numerics.factor import arithmetic_error
from comoment._numerics.matrices import product_of_sparse_blocks, row_norms
from comoment._regression.records import PENALTIES_TRIED, RIDGES_TRIED_WITH_LASSO, Sandwich
from comoment._regression.variation import Figures, Variation, nan_where, ratio
from comoment._regression.wald import touches, wald_f

if TYPE_CHECKING:
    from comoment._stats.nearby import RoundingEffect

_LEAST_ERROR = 1e-12  # of sigma: a robust error below this is only rounding


@dataclass(frozen=True, eq=False)
class Fit(Variation):
    sandwich: Sandwich | None = None
    """The covariance, unless it is the classical one."""
    held_out_squares: np.ndarray | None = None
    """Groups × responses: with folds, the squared errors of each under the fit to the others."""

    # Coefficients

    @cached_property
    def scaled_coef(self) -> Figures:
        model, estimates = self.model, self.estimates
        slopes = np.where(estimates.kept[:, None], estimates.slopes.rounded.mT, np.nan)
        if model.has_constant_term:
            slopes = np.concatenate([estimates.intercepts[:, :, None], slopes], axis=2)
        coef = model.by_fit(slopes)
        return np.where(self.has_too_few_rows[:, None], np.nan, coef) if model.summary.by else coef

    @cached_property
    def unit_exponents(self) -> Figures:
        """The power of two that takes each coefficient from scaled units to its own."""
        model = self.model
        own = np.zeros((len(model.summary.counts), len(model.x) + model.has_constant_term), np.int32)
        own[:, model.slopes] = model.summary.sums.exponents()[:, model.x]
        return self.exponents[..., None] - model.by_group(own)

    def _of_terms_in_units(self, figures: Figures) -> Figures:
        summary = self.model.summary
        if summary.sums.is_scaled:
            with np.errstate(over="ignore"):
                figures = np.ldexp(figures, self.unit_exponents)
        return self._if_located(figures) if summary.has_spreads else figures * np.nan

    def _if_located(self, figures: Figures) -> Figures:
        """Stated figures give no intercept without their means and SDs."""
        summary = self.model.summary
        if summary.stated and not (summary.has_means and summary.has_spreads):
            return self._of_slopes(figures[..., self.model.slopes])
        return figures

    def _of_slopes(self, figures: Figures) -> Figures:
        """Figures of the predictors, as figures of all the terms."""
        whole = np.full(self.scaled_coef.shape, np.nan)
        whole[..., self.model.slopes] = figures
        return np.where(np.isnan(self.scaled_coef), np.nan, whole)

    @cached_property
    def coef(self) -> Figures:
        return self._of_terms_in_units(self.scaled_coef)

    # Their covariance

    @cached_property
    def unit_errors(self) -> Figures:
        """The classical standard errors if sigma were 1, in scaled units."""
        variances = self.model.by_group(self.estimates.unit_variances)
        if not self.model.has_constant_term:
            return np.sqrt(variances[..., 1:])
        variances = variances.copy()
        variances[..., 0] += ratio(1, self._total_weight)  # V[c] = 1/n + E[X] Σxx⁻¹ E[X]
        return np.sqrt(variances)

    @cached_property
    def basis(self) -> Figures:
        """Terms × dimensions: the coefficients that make each orthonormal direction, the constant first.

        An aliased predictor has a row and a column of zeros.
        """
        model, factor, slopes = self.model, self.model.factor, self.model.slopes
        size = len(model.x) + model.has_constant_term
        basis = np.zeros((len(model.summary.counts), size, size))
        basis[:, slopes, slopes] = factor.whitening().rounded
        if model.has_constant_term:
            basis[:, 0, 0] = np.sqrt(ratio(1, self._total_weight))
            basis[:, 0, 1:] = factor.whitening_constants()
        return model.by_group(basis)

    @cached_property
    def covariance_root(self) -> Figures:
        """S, where S Sᵀ is the covariance of the coefficients of `basis`."""
        if self.sandwich:
            return self.model.by_fit(self.sandwich.root)
        return np.eye(self.scaled_coef.shape[-1]) * self._classical_sd[..., None, None]

    @property
    def _classical_sd(self) -> Figures:
        return self.residual_sd * np.nan if self.penalty else self.residual_sd

    @property
    def least_error(self) -> Figures:
        """A robust error below this, in a direction of `basis`, is only rounding, and no test may rest on it."""
        return np.where(self.is_perfect, np.inf, _LEAST_ERROR * self.residual_sd)

    def rests_on_one(self, combinations: Figures) -> Figures:
        """Whether each combination of the basis cannot be estimated without some one row or cluster."""
        if self.sandwich is None:
            return np.zeros(combinations.shape[:-1], bool)
        return touches(combinations, self.model.by_group(self.sandwich.blind))

    def has_negative_variance(self, combinations: Figures) -> Figures:
        """Whether two-way clustering gave each combination of the basis one, before the covariance was repaired."""
        if self.sandwich is None or self.sandwich.unrepaired is None:
            return np.zeros(combinations.shape[:-1], bool)
        return ((combinations @ self.model.by_fit(self.sandwich.unrepaired)) * combinations).sum(axis=-1) < 0

    def cannot_test(self, combinations: Figures) -> Figures:
        """Whether some mixture of the combinations rests on one row or cluster, or had a negative variance."""
        is_unsupported = self.rests_on_one(combinations).any(axis=-1)
        if self.sandwich is None or self.sandwich.unrepaired is None:
            return is_unsupported
        variances = np.linalg.eigvalsh(
            combinations @ self.model.by_fit(self.sandwich.unrepaired) @ combinations.mT
        )
        return is_unsupported | (
            variances < -_LEAST_ERROR * np.abs(variances).sum(axis=-1, keepdims=True)
        ).any(axis=-1)

    @cached_property
    def scaled_se(self) -> Figures:
        if self.sandwich is None:
            errors = self.unit_errors * self._classical_sd[..., None]
        else:
            root, low_rank = self.covariance_root, self.model.factor.low_rank
            times = low_rank.times if low_rank and root.ndim == 2 else product_of_sparse_blocks
            errors = row_norms(times(self.basis, root))
            is_zero = ratio(errors, self.unit_errors) <= self.least_error[..., None]
            is_unsupported = is_zero | self.rests_on_one(self.basis) | self.has_negative_variance(self.basis)
            errors = np.where(is_unsupported, np.nan, errors)
        return nan_where(np.isnan(self.scaled_coef), errors)

    @cached_property
    def se(self) -> Figures:
        return self._of_terms_in_units(self.scaled_se)

    @cached_property
    def vcov(self) -> Figures:
        if self.penalty:  # as a view, since a wide fit's would not fit in memory
            return np.broadcast_to(np.nan, (*self.coef.shape, self.coef.shape[-1]))
        is_known = ~np.isnan(self.se)
        with np.errstate(over="ignore", invalid="ignore"):
            root = np.ldexp(self.basis @ self.covariance_root, self.unit_exponents[..., None])
            return np.where(is_known[..., None] & is_known[..., None, :], root @ root.mT, np.nan)

    # Tests

    @property
    def df_tests(self) -> Figures:
        """Of t, and of the denominator of F."""
        return self.if_fitted(self.model.by_group(self.sandwich.df)) if self.sandwich else self.df_resid

    @cached_property
    def t(self) -> Figures:
        return self._if_located(self.scaled_coef / nan_where(self.is_perfect[..., None], self.scaled_se))

    @cached_property
    def p(self) -> Figures:
        return tails.t_p(self.t, self.df_tests[..., None])

    def conf_int(self, level: float | None = None) -> Figures:
        level = self.model.coverage if level is None else level
        margin = tails.t_critical(level, self.df_tests)[..., None] * self.se
        return np.stack([self.coef - margin, self.coef + margin], axis=-1)

    @cached_property
    def f(self) -> Figures:
        """Of the hypothesis that every slope is zero. With robust errors, Wald's F."""
        f = self._wald_f if self.sandwich else ratio(ratio(self.mss, self.df_model), self._classical_sd**2)
        has_test = ~self.is_constant & ~self.is_undetermined & (self.df_model > 0) & (self.df_resid > 0)
        return np.where(has_test & (self.penalty is None), np.where(self.is_perfect, np.inf, f), np.nan)

    @property
    def _wald_f(self) -> Figures:
        model, size = self.model, self.scaled_coef.shape[-1]
        # An aliased direction has no variance and no effect. Giving it some variance keeps it out of the way.
        filler = np.eye(size)[model.slopes] * ~self.kept[..., None] * self.residual_sd[..., None, None]
        root = self.covariance_root[..., model.slopes, :] + filler
        total = wald_f(root, self.coordinates, self.least_error) * len(model.x)
        is_blind = self.cannot_test(np.eye(size)[model.slopes])
        has_enough_clusters = self.clusters is None or self.clusters > self.df_model
        return np.where(~is_blind & has_enough_clusters, ratio(total, self.df_model), np.nan)

    @property
    def f_p(self) -> Figures:
        return tails.f_p(self.f, self.df_model, self.df_tests)

    # The predictors, one by one

    @cached_property
    def norms(self) -> tuple[Figures, Figures]:
        """Of the predictors and of the responses, about their means, in scaled units."""
        model, norms = self.model, np.sqrt(self.model.summary.sums.squares())
        return model.by_group(norms[:, model.x]), model.by_fit(norms[:, model.y])

    def standardized(self, figures: Figures) -> Figures:
        """Coefficients or their errors, from scaled units to those in which every variable has SD 1."""
        x_norms, y_norms = self.norms
        y_norms = np.sqrt(self.if_beyond_rounding(y_norms**2))
        return self._of_slopes(figures[..., self.model.slopes] * x_norms / y_norms[..., None])

    @cached_property
    def std_coef(self) -> Figures:
        return self.standardized(self.scaled_coef)

    @cached_property
    def vif(self) -> Figures:
        """Uncentred if the model has no intercept."""
        model, sums = self.model, self.model.summary.sums
        squares = model.by_group(
            (sums.squares() if model.intercept else sums.uncentred_squares())[:, model.x]
        )
        return self._of_slopes(np.nan if self.penalty else self.unit_errors[..., model.slopes] ** 2 * squares)

    @cached_property
    def unique(self) -> Figures:
        """The signed root of what each predictor adds to the sum of squares, entered last."""
        added = ratio(self.scaled_coef, self.unit_errors)[..., self.model.slopes]
        return self._of_slopes(np.nan if self.penalty else added)

    @cached_property
    def semipartial(self) -> Figures:
        """The correlation of the response with what the other predictors leave of each one."""
        return self.unique / np.sqrt(self.if_beyond_rounding(self.tss))[..., None]

    @cached_property
    def partial(self) -> Figures:
        """The correlation of the response with each predictor, once the others are removed from both."""
        norms = np.sqrt(self.unique**2 + self.rss[..., None])
        noise = self.model.by_fit(self.estimates.rounding + arithmetic_error(self.estimates.spreads))
        return self.unique / np.where(norms > noise[..., None], norms, np.nan)

    # Held-out error

    @property
    def is_validated(self) -> bool:
        return self.held_out_squares is not None or self.ridge_cv is not None

    @property
    def _held_out_variance(self) -> Figures:
        """In scaled units. A chosen penalty's is the least of those that were tried."""
        if (curve := self.ridge_cv) and self.held_out_squares is None:
            return self.if_fitted(np.ldexp(curve["mse"].min(axis=-1), -2 * self.exponents))
        if self.held_out_squares is None:
            return self.rss * np.nan
        return self.if_fitted(ratio(self.model.by_fit(self.held_out_squares), self._total_weight))

    @property
    def _total_weight(self) -> Figures:
        return self.model.by_group(self.model.summary.total_weights)

    @property
    def held_out_rmse(self) -> Figures:
        """With folds=, the root mean square of each row's error under the fit to the other folds."""
        return self.in_units(np.sqrt(self._held_out_variance))

    @property
    def held_out_r2(self) -> Figures:
        """With folds=, 1 less the sum of those squared errors over the total sum of squares. It may be negative."""
        return 1 - self._held_out_variance * self._total_weight / self.if_beyond_rounding(self.tss)

    # How it was made

    @property
    def se_type(self) -> str:
        if self.sandwich:
            return self.sandwich.name
        return "none" if self.penalty else "classical"

    @property
    def lags(self) -> Figures:
        """Of HAC errors; otherwise None."""
        lags = self.sandwich.lags if self.sandwich else None
        return None if lags is None else self.model.by_group(lags)

    @property
    def clusters(self) -> Figures:
        """How many there are, or the lesser of two counts; None unless the errors are clustered."""
        counts = self.sandwich.clusters if self.sandwich else None
        return None if counts is None else self.model.by_group(counts)

    @property
    def ridge(self) -> Figures:
        return self.model.by_fit(self.penalty.size if self.penalty else np.zeros(self.estimates.rss.shape))

    @property
    def ridge_cv(self) -> dict[str, np.ndarray] | None:
        errors = self.penalty.held_out_errors if self.penalty else None
        tried = RIDGES_TRIED_WITH_LASSO if self.is_lasso else PENALTIES_TRIED
        return None if errors is None else {"ridge": tried.copy(), "mse": self.model.by_fit(errors)}

    @property
    def is_lasso(self) -> bool:
        """An elastic net is one too."""
        return self.penalty is not None and self.penalty.lasso is not None

    @property
    def lasso(self) -> Figures:
        sizes = self.penalty.lasso if self.penalty else None
        return self.model.by_fit(np.zeros(self.estimates.rss.shape) if sizes is None else sizes)

    @property
    def lasso_cv(self) -> dict[str, np.ndarray] | None:
        """The penalties that were tried ("lasso"), and each one's held-out mean squared error ("mse")."""
        penalty, by_fit = self.penalty, self.model.by_fit
        if penalty is None or penalty.lasso_tried is None or penalty.lasso_errors is None:
            return None
        return {"lasso": by_fit(penalty.lasso_tried).copy(), "mse": by_fit(penalty.lasso_errors).copy()}

    @cached_property
    def rounding(self) -> "RoundingEffect | None":
        """Of a single fit to a printed table."""
        model, stats = self.model, self.model.study.stats
        if stats is None or stats.rounding is None or self.penalty:
            return None
        from comoment._regression.rounding import regression_rounding

        kept = [name for name, kept in zip(model.predictor_names, self.kept) if kept]
        return regression_rounding(stats, kept, model.response_names[0], model.intercept, model.study.spec)

    @cached_property
    def status(self) -> np.ndarray:
        return self.statuses(has_too_few_clusters=self.clusters is not None and self.clusters < 2)

    def check_unpenalized(self, what: str) -> None:
        if self.penalty:
            raise ComomentError(
                f"A penalized fit has no {what}: its estimates are biased on purpose. Leave the penalty out."
            )
