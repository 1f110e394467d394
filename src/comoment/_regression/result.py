"""`Regression`: a fitted model, whose statistics are short functions of its factor and of each other."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._errors import ComomentError
from comoment._hypothesis import HypothesisTest
from comoment._names import resolve
from comoment._numerics import fields as f
from comoment._numerics import tails
from comoment._numerics.factor import Estimates, Factor
from comoment._regression.estimates import Model
from comoment._regression.records import Anova, AnovaRow, Partials, Robust, TermRow
from comoment._report.document import Document
from comoment._result import Provenance, Result, frozen, plain

if TYPE_CHECKING:
    from comoment._regression.diagnostics import Diagnostics
    from comoment._regression.fixed import FixedEffect
    from comoment._regression.ridge import Penalty
    from comoment._report.plots.request import Kinds, Request
    from comoment._stats.nearby import RoundingEffect


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Result):
    """A linear regression. Arrays follow the order of `terms`; a figure that the input cannot give is NaN."""

    _model: Model
    _factor: Factor
    _estimates: Estimates
    _response: int = 0
    _robust: Robust | None = None
    _fixed: "FixedEffect | None" = None
    _penalty: "Penalty | None" = None

    _exported = (
        "response", "terms", "coef", "se", "t", "p", "std_coef", "vif", "partial", "semipartial", "vcov", "n",
        "n_dropped", "df_model", "df_resid", "sigma", "r2", "adj_r2", "f", "f_p", "aic", "bic", "anova", "aliased",
        "se_type", "notes",
    )  # fmt: skip

    @property
    def response(self) -> str:
        return self._model.names[self._place]

    @property
    def terms(self) -> list[str]:
        return self._model.labels

    @property
    def aliased(self) -> list[str]:
        """Predictors that the ones before them determine. Their coefficients are NaN."""
        return [name for name, kept in zip(self._model.names, self._kept) if not kept]

    @cached_property
    def coef(self) -> np.ndarray:
        return self._if_stated(self._estimates.coef[0])

    @cached_property
    def se(self) -> np.ndarray:
        return self._if_stated(self._se)

    @cached_property
    def t(self) -> np.ndarray:
        """NaN for a perfect fit, whose residuals are only rounding."""
        if self._is_perfect:
            return frozen(np.full(len(self._se), np.nan))
        t = self._estimates.coef[0] / (np.where(self._se > 0, self._se, np.nan) if self._robust else self._se)
        return self._if_stated(t, in_units=False)

    @cached_property
    def p(self) -> np.ndarray:
        return frozen(tails.t_p(self.t, self._df))

    @cached_property
    def std_coef(self) -> np.ndarray:
        """The slopes when every variable has SD 1."""
        norms, p = self._factor.report[0, :, f.NORM], self._model.p
        slopes = 0.0 - self._factor.inverse[0, :p, 0, self._place]
        return self._of_predictors(slopes * norms[:p] / (norms[self._place] or np.nan))

    @cached_property
    def vif(self) -> np.ndarray:
        """Variance inflation factors; uncentred if the model has no intercept."""
        norms = self._factor.report[0, : self._model.p, f.NORM if self._model.intercept else f.UNCENTRED]
        return self._of_predictors(self._slope_variances * norms**2 * self._if_unpenalized)

    @cached_property
    def semipartial(self) -> np.ndarray:
        """The correlation of the response with what the other predictors leave of each one."""
        return self._of_predictors(self._unique / math.sqrt(self._tss or np.nan))

    @cached_property
    def partial(self) -> np.ndarray:
        """The correlation of the response with each predictor, once the others are removed from both."""
        rest = self._unique**2 + self._rss
        noise = self._factor.report[0, self._place, [f.ROUNDING, f.SPREAD]] @ [1, f.NOISE]
        return self._of_predictors(self._unique / np.sqrt(np.where(rest > noise**2, rest, np.nan)))

    @cached_property
    def vcov(self) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            root = self._basis @ self._covariance_root
            known = np.where(np.isnan(self.se), np.nan, 1.0)
            return frozen(root @ root.T * np.outer(known, known))

    def conf_int(self, level: float = 0.95) -> np.ndarray:
        """Terms × (lower, upper)."""
        margin = tails.t_critical(level, self._df) * self.se
        return np.column_stack([self.coef - margin, self.coef + margin])

    @property
    def n(self) -> Any:
        return self._model.study.summary.n

    @property
    def n_dropped(self) -> int:
        return self._model.study.summary.n_dropped

    @property
    def df_model(self) -> float:
        return self._penalty.df if self._penalty else int(self._estimates.rank[0])

    @property
    def df_resid(self) -> Any:
        df = float(self._estimates.df_resid[0])
        return int(df) if df.is_integer() else df

    @property
    def sigma(self) -> float:
        return self._in_units(self._estimates.sigma[0], 1)

    @property
    def r2(self) -> float:
        """Uncentred if the model has no intercept. With a fixed effect, it counts what that explains."""
        if self._fixed:
            return 1 - self._rss / (self._fixed.total_squares(self._model, self._place) or math.nan)
        return self.r2_within

    @property
    def r2_within(self) -> float:
        """The share explained of what a fixed effect leaves; without one, the same as `r2`."""
        return math.nan if self._is_constant else self._mss / self._tss

    @property
    def adj_r2(self) -> float:
        unexplained = 1 - self.r2 if self._fixed or self._is_constant else self._rss / self._tss
        return float(1 - unexplained * (self.n - self._model.intercept) / (self.df_resid or math.nan))

    @cached_property
    def f(self) -> float:
        """Of the hypothesis that every slope is zero. With robust errors, Wald's F."""
        if (
            self._is_constant
            or not self.df_model
            or not self.df_resid > 0
            or self._penalty
            or self._is_undetermined
        ):
            return math.nan
        if self._is_perfect:
            return math.inf
        if self._robust:
            from comoment._regression.restrictions import wald

            if self.clusters and self.clusters <= self.df_model:
                return math.nan
            slopes = np.eye(len(self._covariance_root))[int(self._model.has_constant_term) :]
            return wald(self, slopes, self._factor.lower[0, self._place, 0, : self._model.p][self._kept])
        return float(self._mss / self.df_model / (self._rss / self.df_resid))

    @property
    def f_p(self) -> float:
        return float(tails.f_p(self.f, self.df_model, self._df))

    @property
    def aic(self) -> float:
        return self._deviance + 2 * self._parameters

    @property
    def bic(self) -> float:
        return self._deviance + math.log(self.n) * self._parameters

    @cached_property
    def anova(self) -> Anova:
        def row(df: float, squares: float) -> AnovaRow:
            real = self._in_units(squares, 2) if self.n == self.n else math.nan
            return AnovaRow(df, real, real / df if df > 0 else math.nan)

        total = row(self.df_model + self.df_resid, self._tss)
        return Anova(row(self.df_model, self._mss), row(self.df_resid, self._rss), total)

    @property
    def se_type(self) -> str:
        return self._robust.name if self._robust else "none" if self._penalty else "classical"

    @property
    def clusters(self) -> int | None:
        return self._robust.clusters if self._robust else None

    @property
    def ridge(self) -> float:
        """The penalty, given or chosen."""
        return self._penalty.size if self._penalty else 0.0

    @property
    def ridge_cv(self) -> dict[str, np.ndarray] | None:
        """The penalties that were tried ("ridge"), and each one's held-out mean squared error ("mse")."""
        return self._penalty.curve if self._penalty else None

    @cached_property
    def rounding(self) -> "RoundingEffect | None":
        """For a printed table, how far its rounding could move each figure."""
        stats, model = self._model.study.stats, self._model
        if stats is None or stats.rounding is None or self._penalty:
            return None
        from comoment._regression.rounding import regression_rounding

        kept = [name for name, kept in zip(model.names, self._kept) if kept]
        return regression_rounding(stats, kept, self.response, model.intercept)

    @cached_property
    def notes(self) -> list[str]:
        from comoment._regression.notes import regression_notes

        return regression_notes(self)

    def __getitem__(self, term: str) -> TermRow:
        terms = self.terms
        place = terms.index(resolve(term, terms, "the model"))
        figures = (self.coef, self.se, self.t, self.p, self.std_coef, self.vif)
        return TermRow(terms[place], *[float(figure[place]) for figure in figures])

    __iter__ = None

    def predict(
        self, data: Any = None, *, interval: str | None = None, level: float = 0.95, weights: Any = 1.0
    ) -> np.ndarray:
        """The fitted value for each row of `data`, or of the data that was fitted.

        With `interval` ("confidence" or "prediction"), rows × (fit, lower, upper). A prediction interval is for
        a new row of the given weight. A row with a missing value gives NaN.
        """
        from comoment._regression.predict import predict

        return predict(self, data, interval, level, weights)

    def test(self, hypothesis: Any, value: Any = 0.0) -> HypothesisTest:
        """Test linear restrictions jointly: text such as "wt = hp, 2*a + b = 1", or a matrix R with R b = value."""
        from comoment._regression.restrictions import restriction_test

        return restriction_test(self, hypothesis, value)

    def partials(self) -> Partials:
        """The predictors' partial and semipartial correlations with the response, as a table."""
        self._needs_classical("partial correlations")
        slopes = slice(int(self._model.has_constant_term), None)
        return Partials(self.response, self.terms[slopes], self.partial[slopes], self.semipartial[slopes])

    def diagnostics(self) -> "Diagnostics":
        """Residuals, leverage, Cook's distance and the Breusch–Pagan test, from a second pass over the rows."""
        from comoment._regression.diagnostics import diagnose

        return diagnose(self)

    def to_dict(self) -> dict[str, Any]:
        optional: dict[str, Any] = {
            "rounding": self.rounding,
            "clusters": self.clusters,
            "ridge_cv": self.ridge_cv,
        }
        optional |= {"ridge": self.ridge} if self._penalty else {}
        optional |= {"r2_within": self.r2_within, "absorbed": self._model.absorbed} if self._fixed else {}
        extra = {"conf_int": self.conf_int()} | {name: v for name, v in optional.items() if v is not None}
        return super().to_dict() | dict(plain(extra))

    def _document(self) -> Document:
        from comoment._regression.report import regression

        return regression(self)

    def _apa_document(self) -> Document:
        from comoment._regression.apa import regression

        return regression(self)

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._regression.plots.panels import regression

        return regression(self, request)

    def _provenance(self) -> Provenance:
        from comoment._design.report import provenance

        return provenance(self._model.study)

    def _columns(self) -> dict[str, Any]:
        lower, upper = self.conf_int().T
        figures = {name: getattr(self, name) for name in ("coef", "se", "t", "p")}
        return {
            "term": self.terms,
            **figures,
            "lower": lower,
            "upper": upper,
            "std_coef": self.std_coef,
            "vif": self.vif,
        }

    @property
    def _place(self) -> int:
        return self._model.p + self._response

    @property
    def _kept(self) -> np.ndarray:
        return self._factor.kept[0, : self._model.p]

    @property
    def _is_perfect(self) -> bool:
        return not self._factor.report[0, self._place, f.KEPT]

    @property
    def _is_undetermined(self) -> bool:
        """Whether a printed table's rounding could account for the whole residual."""
        stats = self._model.study.stats
        return stats is not None and stats.rounding is not None and self._is_perfect

    @property
    def _is_constant(self) -> bool:
        return self._is_perfect and math.sqrt(self._tss) <= self._factor.report[0, self._place, f.ROUNDING]

    @property
    def _rss(self) -> float:
        return float(self._estimates.rss[0])

    @cached_property
    def _mss(self) -> float:
        explained = float((self._factor.lower[0, self._place, 0, : self._model.p] ** 2).sum())
        return explained + (self._penalty.cost if self._penalty else 0)

    @property
    def _tss(self) -> float:
        return self._mss + self._rss

    @property
    def _df(self) -> float:
        return self._robust.df if self._robust else self._estimates.df_resid[0]

    @property
    def _if_unpenalized(self) -> float:
        return math.nan if self._penalty else 1.0

    @cached_property
    def _se(self) -> np.ndarray:
        if not self._robust:
            unknown = self._penalty or self._is_undetermined
            return np.asarray(
                self._estimates.unit_se[0] * (math.nan if unknown else self._estimates.sigma[0])
            )
        errors: np.ndarray = np.hypot.reduce(self._basis @ self._covariance_root, axis=1, initial=0)
        errors[errors <= self._least_error * self._estimates.unit_se[0]] = 0
        return np.where(np.isnan(self._estimates.coef[0]), np.nan, errors)

    @property
    def _least_error(self) -> float:
        """An error below this, in a direction of `_basis`, is only rounding, and no test may rest on it."""
        return float(1e-12 * self._estimates.sigma[0])

    @cached_property
    def _slope_variances(self) -> np.ndarray:
        whitening = self._factor.inverse[0, : self._model.p, 0, : self._model.p][:, self._kept]
        return np.where(self._kept, (whitening**2).sum(axis=1), np.nan)

    @property
    def _unique(self) -> np.ndarray:
        """The signed root of what each predictor adds to the sum of squares, entered last."""
        slopes = 0.0 - self._factor.inverse[0, : self._model.p, 0, self._place]
        return slopes / np.sqrt(self._slope_variances) * self._if_unpenalized  # type: ignore[no-any-return]

    @cached_property
    def _basis(self) -> np.ndarray:
        """Terms × dimensions: the coefficients that make each orthonormal direction, the constant first."""
        model = self._model
        rows = [len(model.chosen)] * model.has_constant_term + list(range(model.p))
        basis = self._factor.inverse[0, rows, 0, : model.p][:, self._kept]
        if model.has_constant_term:
            constant = np.eye(len(rows), 1) / math.sqrt(model.study.summary.sums.tally[0, f.WEIGHT])
            basis = np.hstack([constant, basis])
        exponents = model.study.summary.sums.exponents()[0, model.chosen]
        own = np.r_[[0] * model.has_constant_term, exponents[: model.p]].astype(np.int32)
        return np.asarray(np.ldexp(basis, (exponents[self._place] - own)[:, None]))

    @cached_property
    def _covariance_root(self) -> np.ndarray:
        """S, where S Sᵀ is the covariance of the coefficients of `_basis`."""
        if not self._robust:
            return np.eye(self._basis.shape[1]) * self._estimates.sigma[0] * self._if_unpenalized  # type: ignore[no-any-return]
        return self._robust.root

    @property
    def _parameters(self) -> float:
        return self.df_model + (self._model.absorbed or self._model.intercept) + 1

    @property
    def _deviance(self) -> float:
        """−2 × the log-likelihood, as R computes it."""
        summary = self._model.study.summary
        if self._is_perfect or self._penalty or math.isnan(self.sigma):
            return math.nan
        log_rss = (
            math.log(self._rss)
            + math.log(4) * summary.sums.centre[0, self._model.chosen[self._place], f.EXPONENT]
        )
        logs = summary.sums.tally[0, f.LOG_WEIGHT] if summary.weighting == f.ANALYTIC else 0
        return float(self.n * (math.log(2 * math.pi / self.n) + 1 + log_rss) - logs)

    def _in_units(self, value: float, power: int) -> float:
        summary = self._model.study.summary
        if (summary.stated and not summary.stated.has_spreads) or self._is_undetermined:
            return math.nan
        with np.errstate(over="ignore"):
            return float(
                np.ldexp(value, power * summary.sums.exponents()[0, self._model.chosen[self._place]])
            )

    def _if_stated(self, figures: np.ndarray, in_units: bool = True) -> np.ndarray:
        """Blank what depends on means or SDs that were not stated."""
        if stated := self._model.study.summary.stated:
            figures = figures * (1 if stated.has_spreads or not in_units else np.nan)
            figures[: self._model.has_constant_term] *= (
                1 if stated.has_means and stated.has_spreads else np.nan
            )
        return frozen(figures)

    def _of_predictors(self, figures: np.ndarray) -> np.ndarray:
        return frozen(np.r_[[np.nan] * self._model.has_constant_term, np.where(self._kept, figures, np.nan)])

    def _needs_classical(self, what: str) -> None:
        if self._penalty:
            raise ComomentError(
                f"A penalized fit has no {what}: its estimates are biased on purpose. Leave ridge out."
            )
