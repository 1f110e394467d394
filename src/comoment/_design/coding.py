"""Which columns of a summary code a model's terms."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from comoment._design.study import Study
from comoment._errors import ComomentError, listed
from comoment._moments.layout import Cell, Layout, Level, Term
from comoment._moments.summary import Moments

Present = Mapping[str, Sequence[Level]]  # each category's levels that some kept row has


class Coded(NamedTuple):
    study: Study
    terms: tuple[Term, ...]
    responses: tuple[Term, ...]
    x: list[int]
    """The summary's columns that code the terms."""
    y: list[int]


def coded(study: Study, terms: Sequence[Term], responses: Sequence[Term], intercept: bool) -> Coded:
    check_numeric(study.summary.layout, responses, "The response")
    _check_baselines(study)
    columns = model_columns(study.summary, [*terms, *responses], intercept)
    split = len(columns) - len(responses)
    return Coded(study, tuple(terms), tuple(responses), columns[:split], columns[split:])


def model_columns(summary: Moments, terms: Sequence[Term], intercept: bool = True) -> list[int]:
    """The columns that code the terms, in all the summary's groups together."""
    layout = summary.layout
    if not layout.is_plain:
        return _treatment_columns(layout, levels_present(summary), terms, intercept)
    if tuple(terms) == layout.terms:
        return list(range(len(terms)))
    places = dict(zip(layout.terms, range(len(layout.terms))))
    return [places[term] for term in terms]


def used_by_group(summary: Moments, terms: Sequence[Term], intercept: bool, x: Sequence[int]) -> np.ndarray:
    """Groups × `x`: whether a group's own model has each column. One that lacks levels has its own baselines."""
    layout = summary.layout
    indicators = np.array([any(level is not None for _, level in cell) for cell in layout.cells])
    patterns, pattern_of_group = np.unique(
        summary.sums.has_values() & indicators, axis=0, return_inverse=True
    )
    own = [_treatment_columns(layout, _levels_in(layout, has), terms, intercept) for has in patterns]
    return np.array([np.isin(x, columns) for columns in own], bool).reshape(-1, len(x))[pattern_of_group]


def _treatment_columns(layout: Layout, present: Present, terms: Sequence[Term], intercept: bool) -> list[int]:
    """As R's treatment contrasts.

    A category leaves out its baseline, the first level that has rows, wherever the model already spans the
    rest of the term. Levels that no kept row has are left out too.
    """
    columns = []
    spanned: list[tuple[set[str], set[str]]] = [(set(), set())] if intercept else []
    for term in terms:
        categories = {name for name in term if name in present}
        numbers = set(term) - categories
        wanted = {}
        for name in categories:
            is_reduced = any(numbers == other and categories - {name} <= theirs for other, theirs in spanned)
            wanted[name] = set(present[name][1:] if is_reduced else present[name])
        columns += [place for place in layout.spans[term] if _has(layout.cells[place], wanted)]
        spanned.append((numbers, categories))
    return columns


def _has(cell: Cell, wanted: dict[str, set[Any]]) -> bool:
    return all(level is None or level in wanted[name] for name, level in cell)


def levels_present(summary: Moments) -> dict[str, list[Level]]:
    """Each category's levels that some kept row has."""
    return _levels_in(summary.layout, np.any(summary.sums.has_values(), axis=0))


def _levels_in(layout: Layout, has_values: np.ndarray) -> dict[str, list[Level]]:
    seen = {part for place in np.flatnonzero(has_values) for part in layout.cells[place]}
    return {
        name: [level for level in variable.levels if (name, level) in seen]
        for name, variable in layout.variables.items()
        if variable.levels is not None
    }


def check_numeric(layout: Layout, terms: Sequence[Term], role: str) -> None:
    for name in [name for term in terms for name in term if layout.variables[name].levels is not None]:
        example = next(iter(layout.variables[name].levels or ()), "")
        raise ComomentError(
            f'{role} must be numeric, and "{name}" holds categories, such as "{example}". '
            "Choose another column, or code it as numbers."
        )


def _check_baselines(study: Study) -> None:
    variables = study.summary.layout.variables
    for name, recipe in study.spec.recipes.items():
        levels = variables[name].levels if name in variables else None
        for baseline in getattr(recipe, "baseline", ()):
            if levels and str(baseline) not in map(str, levels):
                raise ComomentError(
                    f"The baseline of {name} is not in the data. Choose from {listed(levels)}."
                )
