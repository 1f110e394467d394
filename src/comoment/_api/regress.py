"""`cm.regress` and `cm.compare`."""

from collections.abc import Sequence, Sized
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypedDict, Unpack, overload

from comoment._api.data import open_data, read_roles
from comoment._api.mistakes import recognizing_tables
from comoment._api.row_input import RowInput
from comoment._api.summary_input import SummaryInput
from comoment._design.spec import Folding, Roles
from comoment._design.study import check_rereadable
from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._moments.layout import Term
from comoment._options import read_flag, read_level
from comoment._regression import compare as nested
from comoment._regression.analysis import Method, analyse, read_method
from comoment._regression.grouped import GroupedRegression
from comoment._regression.model import specify
from comoment._regression.result import Regression
from comoment._regression.several import MultiRegression, result_of
from comoment._stats.incomplete import IncompleteStats

Names = list[str] | tuple[str, ...]


class _RegressOptions(TypedDict, total=False):
    """The arguments that do not change the type of the result."""

    x: Any
    intercept: bool
    weights: Any
    counts: Any
    where: str | None
    se: str | None
    lags: int | None
    time: Any
    panel: Any
    cluster: Any
    absorb: Any
    ridge: float | str | None
    lasso: float | str | None
    folds: int | None
    seed: int | None
    level: float | None


@overload
def regress(
    data: Any, *, y: Names, by: None = None, **options: Unpack[_RegressOptions]
) -> MultiRegression[Regression]: ...
@overload
def regress(
    data: Any, *, y: Names, by: object, **options: Unpack[_RegressOptions]
) -> MultiRegression[GroupedRegression]: ...
@overload
def regress(
    data: Any = None,
    formula: str | None = None,
    *,
    y: object = None,
    by: None = None,
    **options: Unpack[_RegressOptions],
) -> Regression: ...
@overload
def regress(
    data: Any = None,
    formula: str | None = None,
    *,
    y: object = None,
    by: object,
    **options: Unpack[_RegressOptions],
) -> GroupedRegression: ...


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
    where: str | None = None,
    se: str | None = None,
    lags: int | None = None,
    time: Any = None,
    panel: Any = None,
    cluster: Any = None,
    absorb: Any = None,
    ridge: float | str | None = None,
    lasso: float | str | None = None,
    folds: int | None = None,
    seed: int | None = 0,
    level: float | None = None,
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
        where: A condition that the rows must meet, as in 'price > 0 & channel == "web"'.
        se: "HC0" to "HC3", for errors that are robust to unequal variances; "HAC", for Newey and West's, which
            are also robust to correlation over time.
        lags: How many steps apart "HAC" lets errors be correlated; by default ⌊4 (T / 100)^(2/9)⌋, for T rows.
        time: The column of dates or numbers whose steps those are. Without it, a step is one row. It also
            makes each fold a stretch of time.
        panel: Columns whose units are each a series. By default, the absorbed column, if times repeat.
        cluster: A column, or two, within whose groups errors may be correlated. `se` is then "CR1", the default,
            or "CR3", a jackknife that is safer with few clusters. Folds keep each cluster whole.
        absorb: Columns to take as fixed effects, whose own coefficients are in `fixed_effects`.
        ridge: A penalty to add to the diagonal of the predictors' correlations, or "cv" to choose one.
        lasso: A penalty on the sizes of the standardized slopes, which sets some to 0, or "cv" to choose one. With
            `ridge`, the fit is an elastic net.
        folds: How many folds to cross-validate on, for `held_out_r2` and `held_out_rmse`. "cv" uses 10 by default.
        seed: How rows are dealt into them.
        level: The coverage of the intervals in the report and wherever a call names no other; by default, 0.95.
    """
    method = read_method(se, ridge, folds, seed, clustered=cluster is not None, lasso=lasso)
    line_only = data if isinstance(data, IncompleteStats) and not method.is_penalized else None
    opened = open_data(line_only.padded if line_only else data)
    roles = read_roles(opened, weights, counts, by, where, absorb, cluster)
    method, roles = with_errors(opened, method, roles, lags, time, panel, method.folding)
    responses, terms, intercept = model_terms(
        opened, formula, y, x, read_flag("intercept", intercept), roles.groups
    )
    if line_only:
        line_only.check_line([":".join(term) for term in responses])
    if method.is_penalized:
        roles = replace(roles, penalized=True)
    if level is not None:
        _check_level(level, roles.penalized)
    is_read_twice = roles.robust and not roles.clusters
    with opened.source.read_twice() if is_read_twice and isinstance(opened, RowInput) else nullcontext():
        if len(responses) > 1 and isinstance(opened, RowInput):
            from comoment._api.several import regress_several

            result = regress_several(opened, terms, responses, intercept, roles, method)
        else:
            study = opened.study(terms + responses, roles)
            result = result_of(analyse(specify(study, terms, responses, intercept), method))
    return result if level is None else result.with_level(level)


def with_errors(
    opened: RowInput | SummaryInput,
    method: Method,
    roles: Roles,
    lags: Any,
    time: Any,
    panel: Any,
    folding: Folding | None = None,
) -> tuple[Method, Roles]:
    """With what standard and held-out errors need of the rows, or a refusal if the source cannot give it."""
    if method.se == "HAC" or lags is not None or panel is not None or (time is not None and not folding):
        from comoment._api.lagging import with_lags

        method, roles = with_lags(opened, method, roles, lags, time, panel)
    if method.se == "CR3" and len(roles.clusters) > 1:
        raise ComomentError(
            'se="CR3" leaves out one cluster at a time, so it takes one cluster column. Name only one.'
        )
    if folding:
        from comoment._api.folding import with_folds

        roles = with_folds(opened, method, roles, folding, time)
    if method.is_heteroskedastic:
        check_rereadable(opened.source, f'se="{method.se}"', rows_needed=False)
    return method, roles if method.se == "classical" else replace(roles, robust=True)


def _check_level(level: object, is_penalized: bool) -> None:
    read_level(level)
    if is_penalized:
        raise ComomentError("A penalized fit has no intervals. Leave out level= (--level), or the penalty.")


def model_terms(
    opened: RowInput | SummaryInput,
    formula: str | None,
    y: Any,
    x: Any,
    intercept: bool,
    groups: tuple[str, ...],
) -> tuple[list[Term], list[Term], bool]:
    if formula is None and y is None:
        raise ComomentError(phrase('Name the response with y= (-y), or give a formula such as "y ~ a + b".'))
    if formula is None:
        responses = opened.terms(y, "y")
        terms = opened.terms(x, "x", responses)
    elif x is not None or y is not None:
        raise ComomentError(phrase("Give a formula, or x and y, not both."))
    else:
        parsed = opened.formula(formula, separately=groups)
        responses, terms, intercept = parsed.responses, parsed.terms, intercept and parsed.intercept
    if not responses:
        raise ComomentError(
            phrase('The model has no response. Name one, as in y="sales" or "sales ~ price".')
        )
    return responses, terms, intercept


def _step_terms(opened: RowInput | SummaryInput, step: str, response: Term) -> list[Term]:
    # A dot passes over whatever is on the left side.
    parsed = opened.formula(f"Q({response[0]!r}) {step}" if "." in step else step)
    if parsed.offset or not parsed.intercept:
        raise ComomentError(
            "A step can only add terms. For models without an intercept, give intercept=False (--no-intercept); "
            "for an offset, subtract it from the response beforehand."
        )
    return parsed.terms


@recognizing_tables
def compare(
    data: Any,
    *,
    y: Any,
    steps: Sequence[Any],
    intercept: bool = True,
    weights: Any = None,
    counts: Any = None,
    where: str | None = None,
) -> nested.Comparison:
    """Hierarchical regression: each step adds its predictors to those before, and all steps share their rows.

    A step is a list of columns, or the right side of a formula, such as "~ a:b".
    """
    opened = open_data(data)
    roles, responses = read_roles(opened, weights, counts, where=where), opened.terms(y, "y")
    if len(responses) != 1 or isinstance(steps, str) or not isinstance(steps, Sized) or not len(steps):
        raise ComomentError('Give one response and a list of steps, as in y="z", steps=[["a"], ["b", "c"]].')
    added: list[list[Term]] = []
    for number, step in enumerate(steps, 1):
        is_formula = isinstance(step, str) and step.lstrip().startswith("~")
        terms = (
            _step_terms(opened, step, responses[0]) if is_formula else opened.terms(step, "steps", responses)
        )
        earlier = {frozenset(term) for before in added for term in before}
        added.append([term for term in terms if frozenset(term) not in earlier])
        if not added[-1]:
            raise ComomentError(
                f"Step {number} adds no predictor: {listed(map(':'.join, terms)) or 'it is empty'}."
            )
    study = opened.study([term for step in added for term in step] + responses, roles)
    return nested.compare(study, responses[0], added, read_flag("intercept", intercept))
