"""Which columns of a summary code a model's terms, by R's rules."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from comoment._design.study import Study
from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._moments.layout import Cell, Layout, Level, Term, ordered
from comoment._moments.summary import Moments

if TYPE_CHECKING:
    from comoment._design.formula.expressions import CategoryOptions

Present = Mapping[str, Sequence[Level]]  # each category's levels that some kept row has
Reductions = Mapping[Term, frozenset[str]]  # the categories that leave out their baselines in each term


class Coding(NamedTuple):
    study: Study
    terms: tuple[Term, ...]
    """A boolean that needs both its levels, or a category with contr.sum, has become a term for each column."""
    reductions: Reductions
    x: list[int]
    """The summary's columns that code the terms."""
    y: list[int]


def coded(study: Study, terms: Sequence[Term], responses: Sequence[Term], intercept: bool) -> Coding:
    layout = study.summary.layout
    if not layout.is_plain:
        check_numeric(layout, responses, phrase("The response"))
    if study.spec.recipes:
        study, reductions = _with_formula_coding(study, terms, intercept)
        terms = list(reductions)
    else:
        reductions = {} if layout.is_plain else _reductions(terms, _categories_in(layout), intercept)
    columns = model_columns(study.summary, [*terms, *responses], reductions)
    split = len(columns) - len(responses)
    return Coding(study, tuple(terms), reductions, columns[:split], columns[split:])


def model_columns(summary: Moments, terms: Sequence[Term], reductions: Reductions | None = None) -> list[int]:
    """The columns that code the terms, in all the summary's groups together; by default, beside an intercept."""
    layout = summary.layout
    if not layout.is_plain:
        if reductions is None:
            reductions = _reductions(terms, _categories_in(layout), intercept=True)
        return _treatment_columns(layout, levels_present(summary), terms, reductions)
    if tuple(terms) == layout.terms:
        return list(range(len(terms)))
    places = dict(zip(layout.terms, range(len(layout.terms))))
    return [places[term] for term in terms]


def used_by_group(
    summary: Moments, terms: Sequence[Term], reductions: Reductions, x: Sequence[int]
) -> np.ndarray:
    """Groups × `x`: whether a group's own model has each column. One that lacks levels has its own baselines."""
    layout = summary.layout
    patterns, pattern_of_group = np.unique(
        summary.sums.has_values() & layout.indicators(), axis=0, return_inverse=True
    )
    own = [_treatment_columns(layout, _levels_in(layout, has), terms, reductions) for has in patterns]
    used = np.array([np.isin(x, columns) for columns in own], bool).reshape(len(own), len(x))
    return used[pattern_of_group]


def _categories_in(layout: Layout) -> set[str]:
    return {name for name, variable in layout.variables.items() if variable.levels is not None}


def _reductions(
    terms: Sequence[Term], categories: Collection[str], intercept: bool
) -> dict[Term, frozenset[str]]:
    """A category leaves out its baseline wherever the model already spans the rest of the term."""
    reductions = {}
    # For each product of numbers, the sets of categories that it has been crossed with.
    spanned: dict[frozenset[str], list[set[str]]] = {frozenset(): [set()]} if intercept else {}
    for term in terms:
        own = {name for name in term if name in categories}
        earlier = spanned.setdefault(frozenset(term) - own, [])
        reductions[term] = frozenset(name for name in own if any(own - {name} <= other for other in earlier))
        earlier.append(own)
    return reductions


def _treatment_columns(
    layout: Layout, present: Present, terms: Sequence[Term], reductions: Reductions
) -> list[int]:
    """The baseline is the first level that has rows. Levels that no kept row has are left out too."""
    columns = []
    for term in terms:
        reduced = reductions.get(term, ())
        wanted = {
            name: set(present[name][1:] if name in reduced else present[name])
            for name in term
            if name in present
        }
        columns += [place for place in layout.spans[term] if _has(layout.cells[place], wanted)]
    return columns


def _has(cell: Cell, wanted: dict[str, set[Any]]) -> bool:
    return all(level is None or level in wanted[name] for name, level in cell)


def _with_formula_coding(study: Study, terms: Sequence[Term], intercept: bool) -> tuple[Study, Reductions]:
    """In a formula a boolean is a category, whose column is TRUE's indicator as long as FALSE is the baseline."""
    from comoment._design.contrasts import Contrast, both_levels, deviations, with_contrasts
    from comoment._design.formula.expressions import Expression

    summary, used = study.summary, set(itertools.chain.from_iterable(terms))
    expressions = {
        name: recipe
        for name, recipe in study.spec.recipes.items()
        if name in used and isinstance(recipe, Expression)
    }
    present = {} if summary.layout.is_plain else levels_present(summary)
    for name, expression in expressions.items():
        if expression.category and present.get(name):
            _check_levels(name, expression.category, summary, present[name])
    booleans = {name for name, expression in expressions.items() if expression.is_boolean}
    contrasts: dict[str, Contrast] = {}

    def variables_of(name: str, is_reduced: bool) -> list[str]:
        options = expressions[name].category if name in expressions else None
        if name in booleans and not is_reduced:
            found = both_levels(expressions[name])
        elif options and options.sums_to_zero and is_reduced:
            found = deviations(expressions[name], present[name])
        else:
            return [name]
        contrasts.update(found)
        return list(found)

    reductions: dict[Term, frozenset[str]] = {}
    for term, reduced in _reductions(terms, booleans | present.keys(), intercept).items():
        choices = [variables_of(name, name in reduced) for name in reversed(term)]  # the first varies fastest
        reductions |= {choice[::-1]: reduced for choice in itertools.product(*choices)}
    return with_contrasts(study, list(reductions), contrasts) if contrasts else study, reductions


def _check_levels(name: str, options: "CategoryOptions", summary: Moments, present: list[Level]) -> None:
    """A level that is misspelled must not pass as one that merely has no rows."""
    seen = summary.layout.variables[name].levels or ()
    if options.baseline is not None and str(options.baseline) not in map(str, seen):
        raise ComomentError(f"The baseline of {name} is not in the data. Choose from {listed(seen)}.")
    if options.baseline_may_be_place:
        by_place = dict(enumerate(ordered(seen, options.new_names or options.order), 1))
        if str(in_r := by_place.get(options.baseline, options.baseline)) != str(options.baseline):  # type: ignore[arg-type]
            raise ComomentError(
                f'The baseline of {name} could be the level "{options.baseline}" or, as in R, the level in that place, '
                f'which is "{in_r}". Put the level that you mean in quotes.'
            )
    order = list(map(str, options.new_names or options.order))
    unlisted = [level for level in present if str(level) not in order] if order else []
    if unlisted and (unknown := [level for level in order if level not in map(str, seen)]):
        raise ComomentError(
            f"{name} lists {listed(unknown)}, which the data lacks, and leaves out {listed(unlisted)}. "
            "Spell the levels as the data does."
        )
    if unlisted and options.lists_every_level:
        raise ComomentError(
            f"{name} leaves out {listed(unlisted)}. List every level, or drop those rows with where= (--where)."
        )
    if options.sums_to_zero and summary.by:
        has_values = np.unique(summary.sums.has_values()[summary.complete_rows > 0], axis=0)
        if any(_levels_in(summary.layout, own)[name] != present for own in has_values):
            raise ComomentError(
                f"Some groups lack a level of {name}, so their coefficients would be distances from other means. "
                "Use a baseline instead of contr.sum, or leave those groups out with where= (--where)."
            )


def levels_present(summary: Moments) -> dict[str, list[Level]]:
    """Each category's levels that some kept row has."""
    return _levels_in(summary.layout, np.any(summary.sums.has_values(), axis=0))


def _levels_in(layout: Layout, has_values: np.ndarray) -> dict[str, list[Level]]:
    seen = {part for cell in itertools.compress(layout.cells, has_values.tolist()) for part in cell}
    return {
        name: [level for level in variable.levels if (name, level) in seen]
        for name, variable in layout.variables.items()
        if variable.levels is not None
    }


def check_numeric(layout: Layout, terms: Sequence[Term], role: str) -> None:
    for name in [name for term in terms for name in term if layout.variables[name].levels is not None]:
        if not (levels := layout.variables[name].levels):
            raise ComomentError(
                phrase(
                    '{role} "{name}" has no values: it is missing in every row that was read.',
                    role=role,
                    name=name,
                )
            )
        raise ComomentError(
            phrase(
                '{role} must be numeric, and "{name}" holds categories, such as "{level}". Choose another '
                "column, or code it as numbers.",
                role=role,
                name=name,
                level=levels[0],
            )
        )
