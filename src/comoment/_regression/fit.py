"""Fit a model to a summary."""

from comoment._errors import ComomentError, counted
from comoment._moments.summary import Moments
from comoment._regression.estimates import Model, estimate
from comoment._regression.result import Regression


def fit(model: Model) -> list[Regression]:
    """One regression for each response, from one factorization."""
    check_rows(model.study.summary, model.p + (model.absorbed or model.intercept))
    return solve(model)


def solve(model: Model) -> list[Regression]:
    """With fewer rows than coefficients, the later predictors come out aliased."""
    found = model.factor()
    return [Regression(model, found, estimate(model, found, at), at) for at in range(len(model.responses))]


def check_rows(summary: Moments, coefficients: int) -> None:
    if (n := summary.counts[0]) < max(coefficients, 1):
        remedy = "Add rows, use fewer predictors, or penalize the fit with ridge= (--ridge)." if n else ""
        remedy = remedy or ("Rows with a weight of zero do not count." if summary.weighting else "")
        raise ComomentError(
            f"The model has {counted(coefficients, 'coefficient')} and the data has only "
            f"{counted(n, 'complete row')}. {summary.why_dropped()} {remedy}".strip().replace("  ", " ")
        )
