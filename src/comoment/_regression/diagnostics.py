"""Residuals, influence and a test of constant variance."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._design.rows import second_pass
from comoment._hypothesis import HypothesisTest, f_test
from comoment._numerics import fields as f
from comoment._numerics.factor import factor
from comoment._numerics.sums import Sums, summary_of_rows
from comoment._regression.residuals import Residuals, on_residuals
from comoment._regression.result import Regression
from comoment._report.document import Document
from comoment._result import Provenance, Result, frozen
from comoment._sources.batches import length

if TYPE_CHECKING:
    from comoment._report.plots.request import Kinds, Request

_BY_ROW = ("residuals", "standardized", "leverage", "cooks_distance")
_INFLUENTIAL = 5
_PURPOSE = "Diagnosing a fit"


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Result):
    """The arrays have an entry for every row of the data, NaN if it was dropped, and are read on first use."""

    _fit: Regression
    breusch_pagan: HypothesisTest
    """Koenker's form: n R² from regressing the squared residuals on the predictors."""
    influential: list[dict[str, float]]
    """The rows with the largest Cook's distances, counted from 1."""

    _exported = ("breusch_pagan", "influential", "notes")

    @cached_property
    def _rows(self) -> np.ndarray:
        fit = self._fit
        parts = second_pass(fit._model.study, *on_residuals(fit, lambda rows: _by_row(fit, rows)), _PURPOSE)
        return frozen(np.concatenate(list(parts), axis=1))

    residuals = property(lambda self: self._rows[0])
    standardized = property(lambda self: self._rows[1], doc="Each residual over its own standard error.")
    leverage = property(lambda self: self._rows[2])
    cooks_distance = property(lambda self: self._rows[3])

    @property
    def notes(self) -> list[str]:
        if not self.breusch_pagan.chi2_p < 0.05 or self._fit._robust:
            return []
        return ['The residual variance changes with the predictors. Consider se="HC3" (--se HC3).']

    def _document(self) -> Document:
        from comoment._regression.report import diagnostics

        return diagnostics(self)

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._regression.plots.panels import diagnostics

        return diagnostics(self, request)

    def _provenance(self) -> Provenance:
        return self._fit._provenance()

    def _columns(self) -> dict[str, Any]:
        return dict(zip(_BY_ROW, self._rows))


def _by_row(fit: Regression, rows: Residuals) -> np.ndarray:
    leverage, sigma = rows.leverage(), math.nan if fit._is_perfect else fit._estimates.sigma[0]
    spare = np.where(leverage < 1 - 1e-10, 1 - leverage, np.nan)
    standardized = rows.residuals * np.sqrt(rows.precision / spare) / sigma
    cooks = standardized**2 * leverage / spare / (fit._parameters - 1)
    exponent = fit._model.study.summary.sums.exponents()[0, fit._model.chosen[fit._place]]
    figures = np.full((len(_BY_ROW), length(rows.rows.batch)), np.nan)
    figures[:, rows.rows.kept] = np.ldexp(rows.residuals, exponent), standardized, leverage.clip(max=1), cooks
    return figures


def diagnose(fit: Regression) -> Diagnostics:
    fit._needs_classical("residual diagnostics")

    def survey(rows: Residuals) -> tuple[Sums, np.ndarray, np.ndarray, int]:
        columns = [*rows.basis[int(fit._model.has_constant_term) :], rows.residuals**2 * rows.precision]
        sums = summary_of_rows(columns, rows.repeats if isinstance(rows.repeats, np.ndarray) else None)
        figures = _by_row(fit, rows)
        distances = -figures[-1]
        worst = distances.argpartition(_INFLUENTIAL) if len(distances) > _INFLUENTIAL else distances.argsort()
        worst = worst[:_INFLUENTIAL]
        return sums, worst, figures[:, worst], figures.shape[1]

    rank, start, influential = int(fit.df_model), 1, []
    total = Sums.empty(1, rank + 1)
    for sums, worst, figures, rows in second_pass(fit._model.study, *on_residuals(fit, survey), _PURPOSE):
        total.add(sums, np.zeros(1))
        found = [
            dict(zip(_BY_ROW, row)) | {"row": start + at}
            for at, row in zip(worst.tolist(), figures.T.tolist())
        ]
        influential += [row for row in found if row["cooks_distance"] >= 0]
        influential = sorted(influential, key=lambda row: -row["cooks_distance"])[:_INFLUENTIAL]
        start += rows
    return Diagnostics(fit, _breusch_pagan(fit, total, rank), influential)


def _breusch_pagan(fit: Regression, sums: Sums, rank: int) -> HypothesisTest:
    found = factor(sums, np.arange(rank + 1), rank, np.full(rank + 1, 2.0**-52))
    df, squares = int(found.kept[0, :rank].sum()), found.report[0, rank, f.NORM] ** 2
    testable = df and squares > 0 and not fit._is_perfect
    r2 = (found.lower[0, rank, 0, :rank] ** 2).sum() / squares if testable else np.float64(np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = r2 / (1 - r2) * (fit.n - df - 1) / df
    null = "the residual variance does not depend on the predictors"
    test = f_test(
        "Breusch–Pagan test", null, fit.n * r2, ratio, df, fit.n - df - 1, "approximate", fit.n * r2
    )
    return dataclasses.replace(test, p=test.chi2_p)  # the χ² form is the one that is cited
