"""`cm.regress` and `cm.compare`."""

from collections.abc import Sequence, Sized
from typing import Any

from comoment._api.data import Rows, Summary, open_data
from comoment._api.mistakes import recognizing_tables
from comoment._errors import ComomentError, listed
from comoment._moments.layout import Term
from comoment._regression import compare as nested
from comoment._regression.estimates import specify
from comoment._regression.fit import fit
from comoment._regression.grouped import fit_groups
from comoment._regression.several import MultiRegression


@recognizing_tables
def regress(
    data: Any = None,
    formula: str | None = None,
    *,
    y: Any = None,
    x: Any = None,
    intercept: bool = True,
    weights: Any = None,
    counts: Any = None,
    by: Any = None,
    se: str | None = None,
    cluster: Any = None,
    absorb: Any = None,
    ridge: float | str | None = None,
    folds: int = 10,
    seed: int = 0,
) -> Any:
    """Fit a linear regression by least squares, from one pass over the data or from a summary.

    Args:
        data: A table, file, query, iterable of tables or summary. Without it, the other arguments are arrays.
        formula: In place of `y` and `x`, as in "mpg ~ wt * hp + C(cyl)".
        y: The response. With several, the result is a `MultiRegression`.
        x: The predictors, as names or patterns; by default, all the other columns that are not text.
        intercept: Whether to fit a constant term.
        weights: Analytic weights, proportional to each row's precision.
        counts: Frequencies, which are the same as repeating rows.
        by: Columns whose groups each get a fit. The result is a `GroupedRegression`.
        se: "HC0" to "HC3", for errors that are robust to unequal variances.
        cluster: A column within whose groups errors may be correlated (CR1).
        absorb: A column to take as a fixed effect, whose own coefficients are not shown.
        ridge: A penalty to add to the diagonal of the predictors' correlations, or "cv" to choose one.
        folds: How many folds "cv" uses.
        seed: How "cv" deals rows into them.
    """
    opened = open_data(data)
    weighting, groups = opened.weighting(weights, counts), opened.columns(by, "by")
    options = None
    if not (se is None and cluster is None and absorb is None and ridge is None):
        from comoment._api.inference import Options

        options = Options.checked(opened, groups, se, cluster, absorb, ridge, folds, seed)
    responses, terms, intercept = _model_terms(opened, formula, y, x, intercept)
    fits: list[Any]
    if options and any(options):
        fits = options.fit(opened, terms, responses, intercept, weighting)
    else:
        model = specify(opened.study(terms + responses, weighting, groups), terms, responses, intercept)
        fits = [fit_groups(model, at) for at in range(len(responses))] if groups else fit(model)
    return fits[0] if len(fits) == 1 else MultiRegression(fits)


def _model_terms(
    opened: Rows | Summary, formula: str | None, y: Any, x: Any, intercept: bool
) -> tuple[list[Term], list[Term], bool]:
    if formula is None and y is None:
        raise ComomentError('Name the response with y= (-y), or give a formula such as "y ~ a + b".')
    if formula is None:
        responses = opened.terms(y, "y")
        terms = opened.terms(x, "x", responses)
    elif x is not None or y is not None:
        raise ComomentError("Give a formula, or x and y, not both.")
    else:
        responses, terms, has_intercept, _ = opened.formula(formula)
        intercept = intercept and has_intercept
    if not responses:
        raise ComomentError('The model has no response. Name one, as in y="sales" or "sales ~ price".')
    return responses, terms, bool(intercept)


@recognizing_tables
def compare(
    data: Any,
    *,
    y: Any,
    steps: Sequence[Any],
    intercept: bool = True,
    weights: Any = None,
    counts: Any = None,
) -> nested.Comparison:
    """Hierarchical regression: each step adds its predictors to those before, and all steps share their rows.

    A step is a list of columns, or the right side of a formula, such as "~ a:b".
    """
    opened = open_data(data)
    weighting, responses = opened.weighting(weights, counts), opened.terms(y, "y")
    if len(responses) != 1 or isinstance(steps, str) or not isinstance(steps, Sized) or not len(steps):
        raise ComomentError('Give one response and a list of steps, as in y="z", steps=[["a"], ["b", "c"]].')
    added: list[list[Term]] = []
    for number, step in enumerate(steps, 1):
        is_formula = isinstance(step, str) and step.lstrip().startswith("~")
        terms = opened.formula(step).terms if is_formula else opened.terms(step, "steps", responses)
        added.append([term for term in terms if not any(term in earlier for earlier in added)])
        if not added[-1]:
            raise ComomentError(
                f"Step {number} adds no predictor: {listed(map(':'.join, terms)) or 'it is empty'}."
            )
    study = opened.study([term for step in added for term in step] + responses, weighting)
    return nested.compare(study, responses[0], added, bool(intercept))
