"""Whether the parts of a file, each of which has the right form, agree with one another.

The checksum finds damage. These find a file that another program wrote or edited, and sealed again.
"""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._design.formula.functions import FUNCTIONS
from comoment._design.formula.nodes import Apply, Fold, GroupConstants, Learn
from comoment._design.spec import Spec
from comoment._design.stack import Stack
from comoment._design.stacking import VALUE
from comoment._design.study import Study
from comoment._moments.summary import Moments
from comoment._numerics.marginals import Marginals
from comoment._regression.fit import Fit
from comoment._regression.interpret.terms import whole_terms
from comoment._regression.least_squares import Estimates
from comoment._regression.model import Model
from comoment._regression.records import PENALTIES_TRIED, RIDGES_TRIED_WITH_LASSO, Penalty
from comoment._stats.summary import SummaryStats

_LEAST_OF_ANY_NUMBER = {"pmin": 3, "pmax": 3, "%in%": 1}  # arguments
_BETWEEN_TWO = frozenset(
    ["power", "+", "-", "*", "/", "%%", "%/%", "&", "|", "==", "!=", "<", "<=", ">", ">="]
)


def takes_its_arguments(node: Apply) -> bool:
    """NumPy would take one argument too many as the array to write to."""
    name, function = node.function, FUNCTIONS[node.function]
    if name in _LEAST_OF_ANY_NUMBER:
        return len(node.arguments) >= _LEAST_OF_ANY_NUMBER[name]
    wanted = 2 if name in _BETWEEN_TWO else len(function.required) + len(function.defaults)
    return len(node.arguments) == wanted


def is_valid_fold(fold: Fold) -> bool:
    return len(fold.arguments) == len(fold.functions) + 1 > 1 and _BETWEEN_TWO.issuperset(fold.functions)


def has_its_constants(node: Learn) -> bool:
    transform, constants = node.transform, node.constants
    if isinstance(constants, GroupConstants) and not constants.by:
        return False
    sets = constants.by_key.values() if isinstance(constants, GroupConstants) else [constants]
    return all(
        own is not None and len(own) == transform.constant_count and not transform.fault(own) for own in sets
    )


def are_keys_of(by: Sequence[str], keys: Sequence[Any]) -> bool:
    """They are looked up as sorted and distinct."""
    if not len(keys):
        return True
    parts = len(keys[0]) if isinstance(keys[0], tuple) else 1
    return parts == len(by) and all(map(operator.lt, keys, itertools.islice(keys, 1, None)))


def is_valid_summary(summary: Moments) -> bool:
    groups, precision = len(summary.keys) if summary.by else 1, summary.precision
    return (
        len(summary.sums.kept_rows) == groups
        and are_keys_of(summary.by, summary.keys)
        and bool(((precision >= 0) & (precision < 1)).all())
    )


def is_valid_table(stats: SummaryStats) -> bool:
    lists = [stats.matrix, *stats.matrix, stats.variances, stats.means]
    if rounding := stats.rounding:
        lists += [rounding.matrix, *rounding.matrix, rounding.sds, rounding.means]
    return all(own is None or len(own) == len(stats.names) for own in lists)


def is_valid_study(study: Study) -> bool:
    summary, spec, parts = study.summary, study.spec, study.effect.parts if study.effect else ()
    return (
        set(spec.variables) <= summary.layout.variables.keys()
        and _agree_on_categories(spec, summary)
        and spec.groups == summary.by
        and spec.effects == tuple(part.name for part in parts)
        and all(part.levels.by == spec.within_groups(part.name) for part in parts)
        and (study.effect is None or _are_alike(study.effect.total, summary))
    )


def _agree_on_categories(spec: Spec, summary: Moments) -> bool:
    with_levels = {name for name in spec.variables if summary.layout.variables[name].levels is not None}
    return spec.categories.intersection(spec.variables) == with_levels - spec.recipes.keys()


def _are_alike(total: Moments, within: Moments) -> bool:
    has_products = not any(isinstance(own.sums, Marginals) for own in (total, within))
    return has_products and (total.layout, total.by, total.keys) == (within.layout, within.by, within.keys)


def is_valid_stack(stack: Stack) -> bool:
    summary, responses = stack.study.summary, stack.responses
    return (
        len(summary.counts) % len(responses.names) == 0
        and summary.layout.terms[-1] == (VALUE,)
        and set(responses.predictors.variables) <= summary.layout.variables.keys()
        and summary.by[1:] == responses.predictors.groups
        and stack.study.spec.effects == responses.predictors.effects
    )


def is_valid_model(model: Model) -> bool:
    layout, columns = model.summary.layout, model.x + model.y
    if len(set(columns)) < len(columns) or not all(0 <= column < len(layout.cells) for column in columns):
        return False
    terms = [tuple(name for name, _ in layout.cells[column]) for column in columns]
    written = {name for term in model.written_terms for name in term}
    return (
        tuple(terms[len(model.x) :]) == model.responses != ()
        and set(terms[: len(model.x)]) <= set(model.terms) <= set(layout.terms)
        and written <= layout.variables.keys()
        # Each predictor belongs to a term as it was written.
        and sum(map(len, whole_terms(model).values())) == len(model.x)
        and 0 < model.coverage < 1
        and bool(model.labels or model.study.effect)
        and (model.ridge is None or bool(((model.ridge >= 0) & (model.ridge < np.inf)).all()))
    )


def are_valid_estimates(estimates: Estimates) -> bool:
    rss, spreads = estimates.rss[estimates.has_residual], estimates.spreads[estimates.has_residual]
    return bool(((rss > 0) & np.isfinite(rss) & np.isfinite(spreads)).all())


def is_valid_penalty(penalty: Penalty) -> bool:
    ridges = PENALTIES_TRIED if penalty.lasso is None else RIDGES_TRIED_WITH_LASSO
    has_each_ridge = penalty.held_out_errors is None or penalty.held_out_errors.shape[2] == len(ridges)
    return has_each_ridge and np.shape(penalty.lasso_tried) == np.shape(penalty.lasso_errors)  # type: ignore[arg-type]


def is_valid_fit(fit: Fit) -> bool:
    model, sandwich = fit.model, fit.sandwich
    if (with_df := fit.penalty or sandwich) and np.isinf(with_df.df).any():
        return False
    if sandwich and sandwich.unrepaired is not None and not np.isfinite(sandwich.unrepaired).all():
        return False
    if fit.penalty:
        return sandwich is None
    return (
        not model.study.is_wide
        and fit.estimates.coordinates.shape[2] == len(model.x)
        and (sandwich is None or sandwich.clusters is None or bool(model.study.spec.clusters))
    )
