"""Summarize new rows the way that a saved summary was made."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from comoment._api.data import RowInput, asked_weights
from comoment._design.expressions import Expression, Read
from comoment._design.scan import first_pass
from comoment._design.spec import Spec
from comoment._errors import ComomentError, listed
from comoment._moments.layout import Layout
from comoment._moments.summary import Moments
from comoment._names import resolve
from comoment._sources.base import Schema, Source, Wrapper
from comoment._sources.typed import as_batch


def like(known: Moments, source: Source, options: Mapping[str, Any]) -> Moments:
    """The summary of `source`, with the terms, groups and weights of `known`. Options may only repeat them."""
    layout = known.layout
    if fitted := [name for name, variable in layout.variables.items() if variable.learned]:
        raise ComomentError(
            f"{listed(fitted, 3)} depends on all the rows, so rows cannot be added to the summary. Summarize "
            "everything again; for a summary that can grow, use fixed constants, as in I((x - 50) / 10)."
        )
    used = [*layout.variables, *known.by, *known.weights.columns]
    source = _respelled(source, used)
    recipes = _checked_recipes(known, RowInput(source), options)
    if absent := [name for name in used if name not in source.schema and name not in recipes]:
        raise ComomentError(
            f"The summary has {listed(absent)}, which {source.label} lacks. Give data with the same columns. "
            "If the summary was made with a formula, give it again with formula= (--formula)."
        )
    for name, variable in layout.variables.items():
        if variable.levels is not None:  # It stays a category on a day when all its labels are numbers.
            recipes.setdefault(name, Expression(name, Read(name), levels=()))
    part = first_pass(source, Spec(layout.terms, recipes, weights=known.weights, groups=known.by), known.by)
    if part.counts.any():
        return part
    # Without a complete row, nothing shows that a column holds dates.
    variables = {
        name: variable._replace(unit=layout.variables[name].unit)
        for name, variable in part.layout.variables.items()
    }
    return dataclasses.replace(part, layout=Layout(variables, layout.terms))


def _checked_recipes(known: Moments, rows: RowInput, options: Mapping[str, Any]) -> dict[str, Expression]:
    """The recipes of the formula as the user gave it. The summary's own term names are never parsed."""

    def check(what: str, kept: Collection[str], asked: Collection[str]) -> None:
        if set(kept) != set(asked):
            raise ComomentError(
                f"The summary's {what} are {listed(kept) or 'none'}, not {listed(asked)}. "
                "Leave the option out to use the summary's own, or start a new summary."
            )

    asked, weights = asked_weights(options["weights"], options["counts"])
    if asked:
        kept = known.weights.columns if asked.kind == known.weights.kind else ()
        check(asked.option, kept, rows.columns(weights, asked.option))
    if options["by"] is not None:
        check("groups", known.by, rows.columns(options["by"], "by"))
    # A pattern, or a dot in a formula, passes over these.
    rows.columns([*known.by, *known.weights.columns] or None, "by")
    terms, recipes = list(known.layout.terms), {}
    if options["formula"] is not None:
        formula = rows.formula(options["formula"])
        terms, recipes = formula.terms + formula.responses, dict(formula.recipes)
    elif options["columns"] is not None:
        terms = rows.terms(options["columns"], "columns")
    check("columns", *([":".join(sorted(term)) for term in side] for side in (known.layout.terms, terms)))
    return recipes


def _respelled(source: Source, names: Sequence[str]) -> Source:
    spellings = {}
    for name in names:
        try:
            if (own := resolve(name, source.schema)) not in names:
                spellings[own] = name
        except ComomentError:  # a formula's term, or a column whose absence is reported later
            continue
    return _Renamed(source, spellings) if spellings else source


class _Renamed(Wrapper):
    """Today's "Price " under the summary's name "price"."""

    def __init__(self, source: Source, spellings: Mapping[str, str]) -> None:
        super().__init__(source)
        self._own = {spellings.get(name, name): name for name in source.schema}
        self.schema = Schema(self._own, lambda name: source.schema[self._own[name]])

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        own = [self._own[name] for name in names]
        for table in self._source.tables(own, [self._own[name] for name in labels]):
            yield dict(zip(names, as_batch(table, own).values()))
