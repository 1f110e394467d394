"""Answer a formula from a summary: with the variables that it stores, their combinations, and its keys."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from comoment._design import derived
from comoment._design.derived import NotInSummary, Polynomial, derived_summary
from comoment._design.encoding import numeric
from comoment._design.formula.expressions import Expression, as_category, settled
from comoment._design.formula.learning import checked_constants, means_and_sds
from comoment._design.formula.nodes import (
    Apply,
    Fold,
    GroupConstants,
    Learn,
    Node,
    columns_in,
    evaluate,
)
from comoment._design.formula.stored import StoredVariables
from comoment._design.formula.transforms import Constants, Scaling
from comoment._design.formula.values import Quantities
from comoment._design.spec import Values
from comoment._errors import ComomentError, listed
from comoment._moments.keys import spelled
from comoment._moments.layout import NUMBER, Layout, Level, Term, Variable
from comoment._moments.summary import Moments, Stated
from comoment._sources.base import Batch, Kind

_MOST_PRODUCTS = 100_000


class _Definition(NamedTuple):
    variable: Variable
    columns: Mapping[Level | None, Polynomial]


def recalled(
    known: StoredVariables,
    terms: Sequence[Term],
    recipes: Mapping[str, Expression],
    keys: Sequence[str],
    separately: Sequence[str],
) -> tuple[Moments, dict[str, Expression]]:
    """The summary of the terms, kept by `keys`, and the recipes with their constants.

    A transform such as scale() learns from each of the groups that are analysed `separately`.
    """
    recaller = _Recaller(known, tuple(separately))
    definitions, taught = {}, {}
    name = ""
    try:
        for name in dict.fromkeys(name for term in terms for name in term):
            if name in recipes and not known.lacks_constants(name):
                taught[name] = settled(recipes[name], functools.partial(recaller.constants, name))
            definitions[name] = recaller.definition(name, taught.get(name))
        name = ""
        layout = Layout({name: found.variable for name, found in definitions.items()}, tuple(terms))
        columns = {name: found.columns for name, found in definitions.items()}
        return derived_summary(known.summary, layout, columns, keys), taught
    except NotInSummary as missing:
        raise ComomentError(
            f'There is no term "{name or missing}" in {known.label}, and moments cannot give it. It has '
            f"{listed(map(':'.join, known.summary.layout.terms))}. Summarize the rows with formula= (--formula)."
        ) from None


class _Recaller:
    def __init__(self, known: StoredVariables, separately: tuple[str, ...]) -> None:
        self._known, self._summary, self._separately = known, known.summary, separately

    def constants(self, name: str, node: Learn) -> Constants | GroupConstants:
        if node in self._known.constants:
            if self._separately:
                raise ComomentError(
                    f'"{name}" was learned from all the groups of {self._known.label} together, and a fit for each '
                    "group would learn its own. Pass the rows, or name the summary's column in x= to use it as it is."
                )
            return self._known.constants[node]
        if not isinstance(node.transform, Scaling):
            raise NotInSummary(name)
        if self._summary.weights.are_analytic:
            raise ComomentError(
                f'"{name}" takes an unweighted mean, as in R, and {self._known.label} has only weighted ones. '
                "Pass the rows, or use fixed constants, as in I((x - 50) / 10)."
            )
        if self._summary.stated and not _is_enough(self._summary.stated, node.transform):
            raise ComomentError(
                f'"{name}" needs n, the means or the SDs, and {self._known.label} lacks some. Supply them, or use '
                "the plain variable: the fit has standardized slopes too, and SDs of 1 make those its slopes."
            )
        alone = Layout({name: NUMBER}, ((name,),))
        argument = derived_summary(
            self._summary, alone, {name: {None: self._polynomial(node.argument)}}, self._separately
        )
        return checked_constants(name, node.transform, means_and_sds(argument), self._separately)

    def definition(self, name: str, recipe: Expression | None) -> _Definition:
        if (twin := self._known.name_of(name, recipe)) is not None:
            variable = self._summary.layout.variables[twin]
            return _Definition(variable, derived.itself(twin, variable))
        if recipe is None:  # a key, or the column inside a stored C()
            if self._known.kinds[name] in (Kind.TEXT, Kind.CATEGORY):
                return self._tabulated([name], as_category(name))
            return self._tabulated([name], functools.partial(numeric, name=name))
        if recipe.category:
            return self._tabulated(recipe.columns, recipe)
        polynomial = self._polynomial(recipe.node)
        variables = [self._summary.layout.variables[name] for monomial in polynomial for name, _ in monomial]
        units = [variable.unit for variable in variables if variable.unit]
        unit = f"terms of {units[0].removeprefix('terms of ')}" if units else None
        with contextlib.suppress(NotInSummary):
            unit = unit or self._tabulated(recipe.columns, recipe).variable.unit
        return _Definition(Variable(unit=unit, learned=recipe.learned), {None: polynomial})

    def _polynomial(self, node: Node) -> Polynomial:
        if (name := self._known.name_of_number(node)) is not None:
            return derived.stored(name)
        if not columns_in(node):
            with np.errstate(all="ignore"):
                value = evaluate(node, {})
            if (
                not isinstance(value, Quantities)
                or value.unknown is not None
                or not np.isfinite(value.values)
            ):
                raise NotInSummary
            return derived.fixed(Fraction(value.values.item()) / value.divisor)
        if isinstance(node, Learn) and isinstance(node.transform, Scaling):
            shift, multiplier = self._shift_and_multiplier(node.transform, node.constants)
            centred = derived.difference(self._polynomial(node.argument), derived.fixed(shift))
            return derived.times(centred, derived.fixed(multiplier))
        with contextlib.suppress(NotInSummary):
            return self._tabulated(columns_in(node), Expression("", node)).columns[None]
        if isinstance(node, Apply) and node.function in ("negative", "as.numeric"):
            sign = -1 if node.function == "negative" else 1
            return derived.times(self._polynomial(node.arguments[0]), derived.fixed(sign))
        if not isinstance(node, Fold):
            raise NotInSummary
        result = self._polynomial(node.arguments[0])
        for function, argument in zip(node.functions, node.arguments[1:]):
            result = _combined(result, function, self._polynomial(argument))
        return result

    def _shift_and_multiplier(
        self, scaling: Scaling, constants: Constants | GroupConstants | None
    ) -> tuple[Fraction, Fraction] | tuple[np.ndarray, np.ndarray]:
        def exact(own: Constants | None) -> tuple[Fraction, Fraction]:
            if own is None:  # a group that could not teach it
                return Fraction(0), Fraction(0)
            shift, divisor = scaling.shift_and_divisor(own)
            return Fraction(shift), 1 / Fraction(divisor)

        if not isinstance(constants, GroupConstants):
            return exact(constants)
        parts = [self._summary.key_part(name) for name in constants.by]
        keys = zip(*parts) if len(parts) > 1 else parts[0]
        pairs = np.array([exact(constants.by_key.get(spelled(key))) for key in keys], object).reshape(-1, 2)
        return pairs[:, 0], pairs[:, 1]

    def _tabulated(self, columns: Sequence[str], compute: Callable[[Batch], Values]) -> _Definition:
        """Any function of the keys, or of one category, is known from its value for each group or level."""
        cases = self._known.cases(columns)
        variable, values = compute(cases.batch)
        if isinstance(values, np.ndarray):
            indicators = [
                (values == code).astype(int).astype(object) for code in range(len(variable.levels or ()))
            ]
            found: dict[Level | None, np.ndarray] = dict(zip(variable.levels or (), indicators))
            is_known = values >= 0
        else:
            is_known = np.isfinite(values.floats())
            is_whole = values.values.dtype.kind in "iu" and values.divisor == 1
            numbers = np.where(is_known, values.floats(), 0)
            found = {None: values.values.astype(object) if is_whole else derived.exactly(numbers)}
        if not is_known[cases.has_rows].all():
            raise ComomentError(
                f"A term is missing or undefined for some values of {listed(columns)}, and rows cannot be dropped "
                f"from {self._known.label}. Pass the rows."
            )
        return _Definition(variable, {level: cases.polynomial(own) for level, own in found.items()})


def _is_enough(stated: Stated, scaling: Scaling) -> bool:
    if not (stated.has_means or scaling.centres):
        return False
    needs_n = scaling.scales and not (scaling.centres and scaling.ddof == 1 and stated.has_divisor)
    return stated.has_spreads and (stated.has_n or not needs_n)


def _combined(left: Polynomial, function: str, right: Polynomial) -> Polynomial:
    if function in ("+", "-"):
        return derived.total([left, right]) if function == "+" else derived.difference(left, right)
    if function == "*" and len(left) * len(right) <= _MOST_PRODUCTS:
        return derived.times(left, right)
    if function == "/" and right.keys() == {()} and np.all(right[()] != 0):
        return derived.times(left, derived.fixed(Fraction(1) / right[()]))
    raise NotInSummary
