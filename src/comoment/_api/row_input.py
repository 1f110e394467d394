"""Find a call's columns in its rows, and make the pass over them."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._api.arguments import (
    CallFormulas,
    asked_weights,
    in_formula,
    is_names,
    marked_categories,
    only_one,
)
from comoment._api.keys import key_names
from comoment._design.encoding import not_numbers
from comoment._design.sanity import check_levels, check_not_a_matrix
from comoment._design.spec import Filter, Roles, Spec
from comoment._design.study import Study, study_rows
from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._moments.keys import key_columns
from comoment._moments.layout import Term
from comoment._moments.weights import Weights
from comoment._names import expand, resolve
from comoment._sources.arrays import Extended, Gathered, matrix_columns, named_columns
from comoment._sources.base import Kind, Source
from comoment._sources.memory import TableSource
from comoment._sources.open import open_source

if TYPE_CHECKING:
    from comoment._design.formula.expressions import Expression
    from comoment._design.formula.reading import Formula
    from comoment._design.stack import Stack


_MOST_KEYS = 8  # a longer list of strings that are not columns is a label for each row


class RowInput:
    """A source, and the arrays that are passed beside it or in its place."""

    def __init__(self, data: Any) -> None:
        self._arrays: dict[str, Any] = {}
        self._table = None if data is None else open_source(data)
        self._is_array = isinstance(data, np.ndarray) and not data.dtype.names
        self._columns: Collection[str] = self._arrays if self._table is None else self._table.schema
        self._label = self._table.label if self._table else phrase("the data")
        self._formulas = CallFormulas()
        self._reserved: set[str] = set(self._table.index_columns if self._table else ())
        self._notes: list[str] = []

    def note(self, *notes: str) -> None:
        """For the report of the study that follows."""
        self._notes += notes

    def columns(self, argument: Any, role: str, may_combine: bool = False) -> list[str]:
        """Columns with a job of their own, such as weights or groups: names, or an array with a value for each row."""
        if argument is None:
            return []
        is_named = self._table is not None and is_names(argument)
        if is_named and (
            isinstance(argument, str) or len(argument) <= _MOST_KEYS or argument[0] in self._columns
        ):
            names = (key_names if may_combine else expand)(argument, self._columns, self._label)
        else:
            names = self._attach(argument, role)
        self._reserved.update(key_columns(names))
        return names

    def terms(self, argument: Any, role: str, without: Sequence[Term] = ()) -> list[Term]:
        """Variables to analyse. None, or a pattern, passes over those that have another job."""
        if self._table is None:
            if argument is None:
                raise ComomentError(
                    phrase(
                        "There is nothing to analyse. Pass data and name its columns, or pass {role}= an array.",
                        role=role,
                    )
                )
            return list(zip(self._attach(argument, role)))
        if exact := self._table.exact_names(argument):
            return list(zip(exact))
        taken = self._reserved | {term[0] for term in without}
        if argument is None:
            return [(name,) for name in self._default_columns(self._table, role, taken)]
        is_floats = hasattr(argument, "dtype") and str(argument.dtype).lower().startswith("float")
        if is_floats or getattr(argument, "ndim", 0) > 1:
            raise ComomentError(
                phrase("With data, {role} takes column names. To pass arrays, leave the data out.", role=role)
            )
        if self._is_array:
            places = np.ravel(np.array(argument, object))
            argument = [f"x{place}" if isinstance(place, int | np.integer) else place for place in places]
        marked = marked_categories(argument, self._columns)
        if not marked:
            return [(name,) for name in expand(argument, self._columns, self._label, taken)]
        marked = {entry: resolve(name, self._columns, self._label) for entry, name in marked.items()}
        self._reserved.update(marked.values())
        known = dict.fromkeys([*self._columns, *marked])
        names = expand(argument, known, self._label, {*taken, *marked, *marked.values()})
        return [self.as_category(marked[name]) if name in marked else (name,) for name in names]

    def confounds(self, argument: Any, strata: Collection[str]) -> list[Term]:
        """A column of `strata` holds labels, so its levels' means are removed even if they are coded as numbers."""
        if self._table and marked_categories(argument, self._columns):
            names = [name for (name,) in self.terms(argument, "partial")]
        else:
            names = self.columns(argument, "partial")
        coded = [name for name in strata if name in names and name in self._columns and self._table]
        coded = [name for name in coded if self.source.schema[name] in (Kind.NUMBER, Kind.TIME)]
        return list(dict.fromkeys(self.as_category(name) if name in coded else (name,) for name in names))

    @property
    def recipes(self) -> "dict[str, Expression]":
        """Of the terms that were named so far."""
        return self._formulas.recipes

    def as_category(self, column: str) -> Term:
        return self.formula(f"~ C({in_formula(column)})").terms[0]

    def _default_columns(self, table: Source, role: str, taken: Collection[str]) -> list[str]:
        names = [name for name in table.default_columns() if name not in taken]
        used = {*names, *taken}
        if role == "x" and (texts := [name for name in table.schema if name not in used]):
            self._notes.append(
                phrase(
                    "No predictors were named, so every other column is one, except those that are not "
                    "numbers or declared categories: {texts}. To use one, name the predictors with x= (-x).",
                    texts=listed(texts),
                )
            )
        return names

    def formula(self, text: str, separately: tuple[str, ...] = ()) -> "Formula":
        """A transform such as scale() learns from each of the groups that are analysed `separately`."""
        from comoment._design.formula.reading import read_formula

        if self._table is None:
            raise ComomentError(phrase("A formula needs data to look in. Pass the data first."))

        def others() -> list[str]:
            return [name for name in self._columns if name not in self._reserved]

        return self._formulas.add(read_formula(text, self._columns, others, self._label), separately)

    def condition(self, text: Any) -> Filter:
        from comoment._design.formula.conditions import read_condition

        return read_condition(text, self.source.schema, self._label)

    def weights(self, weights: Any, counts: Any) -> Weights:
        asked, argument = asked_weights(weights, counts)
        if not asked:
            return asked
        return asked._replace(column=only_one(self.columns(argument, asked.option), asked.option))

    def _attach(self, values: Any, role: str) -> list[str]:
        if self._table is None:
            columns = matrix_columns(values, role, self._arrays)
        else:
            columns = named_columns(values, role, {*self._columns, *self._arrays})
        self._arrays |= columns
        return list(columns)

    @property
    def source(self) -> Source:
        """With every array that was attached so far."""
        if self._table is None:
            return Gathered(self._arrays)
        return Extended(self._table, self._arrays) if self._arrays else self._table

    def spec(self, source: Source, terms: Sequence[Term], roles: Roles) -> Spec:
        """A transform such as scale() makes its own pass over `source` here."""
        recipes, terms = self._formulas.recipes, self._formulas.with_support(terms)
        if recipes:
            from comoment._design.formula.learning import learned

            recipes = learned(recipes, source, roles, self._formulas.separately)
        if not terms:
            raise ComomentError(
                phrase(
                    "There are no numeric columns to analyse in {label}. It has {columns}.",
                    label=self._label,
                    columns=listed(self._columns),
                )
            )
        schema, names = source.schema, [name for term in terms for name in term if name not in recipes]
        if isinstance(source, TableSource):
            names = source.in_doubt(names)
        categories = {name: schema[name] for name in names if not schema[name].is_numeric}
        for name, kind in categories.items():
            if kind is Kind.OTHER:
                raise not_numbers(name, Kind.OTHER)
        return Spec(terms, recipes, frozenset(categories), **vars(roles))

    def study(self, terms: Sequence[Term], roles: Roles, source: Source | None = None) -> Study:
        """One pass over the rows, or over `source` if that wraps them."""
        source = self.source if source is None else source
        spec = self.spec(source, terms, roles)
        study = study_rows(source, spec, tuple(self._notes))
        self._check(source, study)
        return study

    def study_of_several(self, terms: Sequence[Term], names: list[str], roles: Roles) -> "Study | Stack":
        """One pass, in which each response keeps its own complete rows."""
        from comoment._design.responses import MOST_TOGETHER, study_responses
        from comoment._design.stacking import Responses

        source = self.source
        spec = self.spec(source, [*terms, *zip(names[:MOST_TOGETHER])], roles)
        responses = Responses(spec.with_terms(*self._formulas.with_support(terms)), names)
        found = study_responses(source, responses, tuple(self._notes))
        self._check(source, found if isinstance(found, Study) else found.study_of(0))
        return found

    def _check(self, source: Source, study: Study) -> None:
        if self._table:
            check_not_a_matrix(self._table, study.summary.rows_read)
        if study.spec.categories:
            names = study.summary.layout.variables  # without the other responses, of which some may be empty
            texts = [
                name for name in study.spec.categories if name in names and source.schema[name] is Kind.TEXT
            ]
            check_levels(study.summary, [name for name in texts if name not in source.verbatim])
