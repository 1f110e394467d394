"""Least-squares coefficients from a factor, for one set of rows or for every group at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.model import Study, check_numeric, model_columns
from comoment._errors import ComomentError, listed
from comoment._moments.layout import Term
from comoment._numerics import fields as f
from comoment._numerics.factor import Factor


class Model(NamedTuple):
    """Which of a study's columns explain which. A factor of it has the predictors first, then the responses."""

    study: Study
    terms: tuple[Term, ...]
    responses: tuple[Term, ...]
    intercept: bool
    chosen: list[int]
    absorbed: int = 0
    """The levels of a fixed effect, which take the intercept's place."""

    @property
    def p(self) -> int:
        return len(self.chosen) - len(self.responses)

    @property
    def names(self) -> list[str]:
        names = self.study.summary.layout.names
        return [names[column] for column in self.chosen]

    @property
    def has_constant_term(self) -> bool:
        return self.intercept and not self.absorbed

    @property
    def labels(self) -> list[str]:
        """The name of each coefficient."""
        return ["Intercept"] * self.has_constant_term + self.names[: self.p]

    def factor(self, groups: slice = slice(None)) -> Factor:
        return self.study.factor(self.chosen, self.p, self.intercept, groups)


def specify(study: Study, terms: Sequence[Term], responses: Sequence[Term], intercept: bool) -> Model:
    summary = study.summary
    if both := [":".join(term) for term in responses if term in terms]:
        raise ComomentError(f"{listed(both)} is both the response and a predictor. Take it out of x.")
    if not terms and not intercept:
        raise ComomentError("The model has no predictors and no intercept. Give it at least one.")
    if not intercept and summary.stated and not all(summary.stated[:3]):
        raise ComomentError("A model without an intercept needs n, the means and the SDs. Supply them.")
    check_numeric(summary.layout, responses, "The response")
    chosen = model_columns(summary, [*terms, *responses], intercept)
    return Model(study, tuple(terms), tuple(responses), intercept, chosen)


class Estimates(NamedTuple):
    """Each has a leading group axis. Sums of squares and `sigma` are in the response's scaled units."""

    coef: np.ndarray
    unit_se: np.ndarray
    """The standard errors when sigma is 1."""
    rank: np.ndarray
    """Of the predictors."""
    df_resid: np.ndarray
    rss: np.ndarray
    sigma: np.ndarray

    @property
    def se(self) -> np.ndarray:
        return np.asarray(self.unit_se * self.sigma[:, None])


def estimate(model: Model, found: Factor, response: int = 0, groups: slice = slice(None)) -> Estimates:
    summary, p = model.study.summary, model.p
    inverse, report, kept = found.inverse[:, :, 0], found.report[:, p + response], found.kept[:, :p]
    rows = [len(model.chosen)] * model.has_constant_term + list(range(p))
    whitening = inverse[:, rows, :p] * kept[:, None, :]
    coef, variance = 0.0 - inverse[:, rows, p + response], np.einsum("gij,gij->gi", whitening, whitening)
    if model.has_constant_term:
        variance[:, 0] += 1 / np.maximum(summary.sums.tally[groups, f.WEIGHT], 1e-300)
    unit_se, rank = np.sqrt(variance), kept.sum(axis=1)
    if rank.min(initial=p) < p:
        coef[:, len(rows) - p :][~kept] = unit_se[:, len(rows) - p :][~kept] = np.nan
    if (shifts := term_exponents(model, response, groups)) is not None:
        with np.errstate(over="ignore"):
            coef, unit_se = np.ldexp(coef, shifts), np.ldexp(unit_se, shifts)

    df_resid = summary.counts[groups] - rank - (model.absorbed or model.intercept)
    noise = np.maximum(
        (f.NOISE * report[:, f.SPREAD] + 2.0**-98 * report[:, f.UNCENTRED]) ** 2, report[:, f.SLACK]
    )
    rss = np.where(report[:, f.SQUARE] > noise, report[:, f.SQUARE], 0.0)
    return Estimates(
        coef, unit_se, rank, df_resid, rss, np.sqrt(rss / np.where(df_resid > 0, df_resid, np.nan))
    )


def term_exponents(model: Model, response: int, groups: slice = slice(None)) -> np.ndarray | None:
    """The power of two that takes each coefficient from scaled units to real ones; None if all are zero."""
    exponents = model.study.summary.sums.centre[groups, :, f.EXPONENT]
    if not exponents.any():
        return None
    own = exponents[:, model.chosen[: model.p]]
    own = np.pad(own, [(0, 0), (int(model.has_constant_term), 0)])
    return (exponents[:, [model.chosen[model.p + response]]] - own).astype(np.int32)  # type: ignore[no-any-return]
