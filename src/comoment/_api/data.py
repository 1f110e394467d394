"""Turn a call's data and column arguments into a study: one pass over rows, or a view of a summary."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._api.summaries import summary_of
from comoment._design.model import Study
from comoment._design.passes import first_pass
from comoment._design.plan import Plan, not_numbers
from comoment._design.sanity import check_levels, check_not_a_matrix
from comoment._errors import ComomentError, listed
from comoment._moments.layout import Term
from comoment._moments.merging import regrouped
from comoment._moments.summary import WEIGHTINGS, Moments
from comoment._names import expand
from comoment._numerics import fields as f
from comoment._sources.arrays import Extended, named_columns
from comoment._sources.base import Kind, Source
from comoment._sources.memory import TableSource
from comoment._sources.open import open_source
from comoment._stats.summary import SummaryStats

if TYPE_CHECKING:
    from comoment._design.expressions import Expression
    from comoment._design.formula import Formula


def open_data(data: Any) -> "Rows | Summary":
    summary = None if data is None else summary_of(data)
    if summary is None:
        return Rows(data)
    return Summary(summary, data if isinstance(data, SummaryStats) else None)


def _is_names(given: Any) -> bool:
    if isinstance(given, str):
        return True
    listlike = isinstance(given, list | tuple) or type(given).__name__ in ("Index", "dict_keys")
    return listlike and all(isinstance(name, str) for name in given)


def only_one(names: list[str], role: str) -> str:
    if len(names) != 1:
        raise ComomentError(f"{role} takes one column, and was given {listed(names) or 'none'}.")
    return names[0]


def weighting_of(weights: Any, counts: Any) -> tuple[int, Any]:
    if weights is not None and counts is not None:
        raise ComomentError(
            "Give weights or counts, not both. Counts repeat rows; weights say how precise each is."
        )
    if weights is not None:
        return f.ANALYTIC, weights
    return f.UNWEIGHTED if counts is None else f.COUNTS, counts


class Rows:
    """A source, and the arrays that are passed beside it or in its place."""

    def __init__(self, data: Any) -> None:
        self._arrays: dict[str, Any] = {}
        self._given = None if data is None else open_source(data)
        self._is_array = isinstance(data, np.ndarray) and not data.dtype.names
        self._columns: Collection[str] = self._arrays if self._given is None else self._given.schema
        self._label = self._given.label if self._given else "the data"
        self._recipes: dict[str, Expression] = {}
        self._reserved: set[str] = set(self._given.index_columns if self._given else ())

    def columns(self, given: Any, role: str) -> list[str]:
        """Columns with a job of their own, such as weights or groups: names, or an array with a value for each row."""
        if given is None:
            return []
        # A long list of strings that are not columns is a label for each row.
        if (
            self._given
            and _is_names(given)
            and (isinstance(given, str) or len(given) <= 8 or given[0] in self._columns)
        ):
            names = expand(given, self._columns, self._label)
        else:
            names = self._attach(given, role)
        self._reserved.update(names)
        return names

    def terms(self, given: Any, role: str, without: Sequence[Term] = ()) -> list[Term]:
        """Variables to analyse. None, or a pattern, passes over those that have another job."""
        if self._given is None:
            if given is None:
                raise ComomentError(
                    f"There is nothing to analyse. Pass data and name its columns, or pass {role}= an array."
                )
            return [(name,) for name in self._attach(given, role)]
        taken = self._reserved | {term[0] for term in without}
        if given is None:
            return [(name,) for name in self._given.default_columns() if name not in taken]
        if getattr(given, "ndim", 0) > 1 or (
            hasattr(given, "dtype") and str(given.dtype).lower().startswith("float")
        ):
            raise ComomentError(f"With data, {role} takes column names. To pass arrays, leave the data out.")
        if self._is_array:
            given = [
                f"x{name}" if isinstance(name, int | np.integer) else name
                for name in np.ravel(np.array(given, object))
            ]
        return [(name,) for name in expand(given, self._columns, self._label, taken)]

    def formula(self, text: str) -> "Formula":
        from comoment._design.formula import read_formula

        if self._given is None:
            raise ComomentError("A formula needs data to look in. Pass the data first.")
        others = [name for name in self._columns if name not in self._reserved] if "." in str(text) else []
        formula = read_formula(text, self._columns, others, self._label)
        self._recipes |= formula.recipes
        return formula

    def weighting(self, weights: Any, counts: Any) -> tuple[int, str | None]:
        weighting, given = weighting_of(weights, counts)
        role = str(WEIGHTINGS[weighting])
        return weighting, None if given is None else only_one(self.columns(given, role), role)

    def _attach(self, values: Any, role: str) -> list[str]:
        columns = named_columns(values, role, {*self._columns, *self._arrays})
        self._arrays |= columns
        return list(columns)

    @property
    def source(self) -> Source:
        """With every array that was attached so far."""
        if self._given is None:
            return TableSource(self._arrays, self._arrays.__getitem__)
        return Extended(self._given, self._arrays) if self._arrays else self._given

    def plan(
        self,
        source: Source,
        terms: Sequence[Term],
        weighting: tuple[int, str | None],
        by: Sequence[str],
        labelled: Sequence[str] = (),
    ) -> Plan:
        recipes = self._recipes
        if recipes:
            from comoment._design.learning import learned

            recipes = learned(recipes, source)
        if not terms:
            raise ComomentError(
                f"There are no numeric columns to analyse in {self._label}. It has {listed(self._columns)}."
            )
        schema = source.schema
        kinds = {name: schema[name] for term in terms for name in term if name not in recipes}
        categories = [name for name, kind in kinds.items() if not kind.is_numeric]
        for name in categories:
            if kinds[name] is Kind.OTHER:
                raise not_numbers(name, Kind.OTHER)
        return Plan(
            tuple(dict.fromkeys(terms)),
            recipes,
            frozenset(categories),
            weighting[1],
            weighting[0],
            tuple(by),
            tuple(labelled),
        )

    def study(
        self,
        terms: Sequence[Term],
        weighting: tuple[int, str | None],
        by: Sequence[str] = (),
        source: Source | None = None,
        labelled: Sequence[str] = (),
    ) -> Study:
        """One pass over the rows, or over `source` if that wraps them. Rows also need the `labelled` columns."""
        source = self.source if source is None else source
        plan = self.plan(source, terms, weighting, by, labelled)
        summary = first_pass(source, plan)
        if self._given:
            check_not_a_matrix(self._given, summary.rows_read)
        if plan.categories:
            check_levels(
                summary.layout,
                [
                    name
                    for name in plan.categories
                    if source.schema[name] is Kind.TEXT and name not in source.verbatim
                ],
            )
        return Study(summary, plan, source)


class Summary:
    """The same calls, answered from a summary."""

    source = None

    def __init__(self, summary: Moments, stats: SummaryStats | None) -> None:
        self._summary, self._stats, self.by = summary, stats, summary.by
        self._label = "the table" if stats else "the summary"
        self._recipes: dict[str, Expression] = {}

    def columns(self, given: Any, role: str) -> list[str]:
        if given is None:
            return []
        if not _is_names(given) or not self._summary.by:
            raise ComomentError(
                f"{role}= needs the rows, or a summary that was kept by that column. Pass the rows, or summarize "
                "them with by= (--by)."
            )
        return expand(given, self._summary.by, f"the groups of {self._label}")

    def terms(self, given: Any, role: str, without: Sequence[Term] = ()) -> list[Term]:
        layout = self._summary.layout
        if given is None:
            return [term for term in layout.terms if term not in without]
        terms = {":".join(term): term for term in layout.terms}
        levels = (
            {}
            if layout.is_plain
            else {layout.names[at]: term for term, span in layout.spans.items() for at in span}
        )
        known, taken = levels | terms, {":".join(term) for term in without}
        names = expand(given, known, self._label, taken)
        for term in {levels[name] for name in names if name not in terms}:
            if ":".join(term) not in names and not set(names) >= {
                layout.names[at] for at in layout.spans[term][1:]
            }:
                raise ComomentError(
                    f'{role} has only some levels of "{":".join(term)}". Name the whole of it.'
                )
        return list(dict.fromkeys(known[name] for name in names))

    def formula(self, text: str) -> "Formula":
        from comoment._design.formula import read_formula
        from comoment._design.learning import recalled

        layout = self._summary.layout
        formula = read_formula(text, layout.variables, list(layout.variables), self._label, summarized=True)
        # C(region) is the summary's own region, if that is a category already.
        own = {
            name: recipe.columns[0]
            for name, recipe in formula.recipes.items()
            if name not in layout.variables
            and recipe.levels == ()
            and recipe.labels
            and getattr(layout.variables.get(recipe.columns[0]), "levels", None) is not None
        }
        stored = {frozenset(term): term for term in layout.terms}

        def find(term: Term) -> Term:
            if (key := frozenset(own.get(name, name) for name in term)) not in stored:
                raise ComomentError(
                    f'There is no term "{":".join(term)}" in {self._label}, and moments cannot give it. It has '
                    f"{listed(map(':'.join, layout.terms))}. Summarize the rows with formula= (--formula)."
                )
            return stored[key]

        responses, terms = list(map(find, formula.responses)), list(map(find, formula.terms))
        self._recipes |= recalled({n: r for n, r in formula.recipes.items() if n not in own}, layout)
        return formula._replace(responses=responses, terms=terms)

    def weighting(self, weights: Any, counts: Any) -> tuple[int, str | None]:
        (weighting, given), summary = weighting_of(weights, counts), self._summary
        if given is not None and not (
            weighting == summary.weighting and isinstance(given, str) and given == summary.weight_name
        ):
            role = WEIGHTINGS[weighting]
            raise ComomentError(
                f"{role}= applies to rows, and {self._label} has none. Give it when summarizing them."
            )
        return summary.weighting, summary.weight_name

    def study(
        self, terms: Sequence[Term], weighting: tuple[int, str | None], by: Sequence[str] = ()
    ) -> Study:
        summary, terms = self._summary, tuple(dict.fromkeys(terms))
        variables = summary.layout.variables
        categories = {
            name for name, v in variables.items() if v.levels is not None and name not in self._recipes
        }
        # Pooling many groups costs less once the columns that are not needed are gone.
        summary = regrouped(summary.only(terms), by) if summary.by else summary
        return Study(
            summary, Plan(terms, self._recipes, frozenset(categories), by=tuple(by)), stats=self._stats
        )
