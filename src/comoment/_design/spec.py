"""`Spec`: what a call asks of the rows. Every pass over them follows it."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from comoment._cached import cached_property
from comoment._moments.keys import key_columns
from comoment._moments.layout import MOST_COLUMNS, Layout, Term, Variable
from comoment._moments.weights import UNWEIGHTED, Weights
from comoment._numerics.columns import Column
from comoment._sources.memory import Batch

Values = tuple[Variable, Column | np.ndarray]  # numbers, or codes into the variable's levels


class Recipe(Protocol):
    """How to compute a variable that is not simply a column."""

    @property
    def columns(self) -> tuple[str, ...]: ...

    @property
    def labels(self) -> tuple[str, ...]:
        """The columns that it reads as labels."""

    def __call__(self, batch: Batch) -> Values: ...


class Filter(Protocol):
    """Which rows to keep."""

    @property
    def text(self) -> str: ...

    @property
    def columns(self) -> tuple[str, ...]: ...

    @property
    def labels(self) -> tuple[str, ...]: ...

    def __call__(self, batch: Batch) -> np.ndarray: ...

    def notes(self) -> list[str]:
        """What the rows so far have shown of the condition itself."""


class Folding(NamedTuple):
    """How rows are dealt into folds, for cross-validation."""

    folds: int
    seed: int
    of_clusters: Sequence[Mapping[tuple[str, ...], int]] | None = None
    """For each way in which clusters are dealt whole: the fold of each, by its group's key and its own, as text."""
    is_serial: bool = False
    """Whether each fold is a stretch of time or, without times, of rows."""
    starts: Mapping[tuple[str, ...], np.ndarray] | None = None
    """Once those are found: when each fold after the first begins, by its group's key as text."""
    is_two_way: bool = False
    """Whether two columns' clusters are each dealt. Fold i of the first and j of the second make fold i × folds + j."""


class RowOrder(NamedTuple):
    """What puts rows in order of time. With neither column, they are in order as they are read."""

    time: str | None = None
    panel: tuple[str, ...] = ()
    """The columns whose units are each a series."""
    drops_rows: bool = True
    """Whether a row that lacks one of these is dropped. It cannot be, if they were named after the fit."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.panel if self.time is None else (self.time, *self.panel)


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What a call asks of the rows, apart from its terms."""

    weights: Weights = UNWEIGHTED
    groups: tuple[str, ...] = ()
    """The columns whose groups are each analysed apart."""
    effects: tuple[str, ...] = ()
    """The columns whose levels are absorbed. One of these, or of the clusters, may be a `CombinedKey`."""
    clusters: tuple[str, ...] = ()
    """The columns whose levels hold related rows, which folds and resamples keep together."""
    folding: Folding | None = None
    where: Filter | None = None
    strata: tuple[str, ...] = ()
    """The columns within whose levels a permutation keeps each row."""
    penalized: bool = False
    """Whether the analysis has a penalty, and so can work from wide rows in place of their co-moments."""
    robust: bool = False
    """Whether its errors are robust ones, which may be far smaller than the classical."""
    order: RowOrder = RowOrder()  # noqa: RUF009  (it is immutable)

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that place a row among the others."""
        names = self.groups + self.effects + self.clusters + self.strata
        return key_columns(names) if names else ()

    @property
    def required(self) -> tuple[str, ...]:
        """A row that lacks one of these columns is dropped."""
        return self.keys + self.order.columns if self.order.drops_rows else self.keys

    @property
    def effects_cross_folds(self) -> bool:
        """Folds hold whole clusters, or else whole levels of the first effect, so any other effect may span several."""
        return bool(self.effects) and len({*self.effects, *self.clusters}) > 1

    def within_groups(self, *names: str) -> tuple[str, ...]:
        """The columns that name a level of a fixed effect, or a cluster, each of which belongs to one group."""
        return tuple(dict.fromkeys(self.groups + names))


@dataclass(frozen=True)
class Spec(Roles):
    terms: tuple[Term, ...]
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    """By variable. Any other variable is the column of that name."""
    categories: frozenset[str] = frozenset()
    """The columns that are categories."""

    @cached_property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(itertools.chain.from_iterable(self.terms)))

    @property
    def inputs(self) -> list[str]:
        """The columns that the terms are made from."""
        if not self.recipes:
            return self.variables
        sources = [self.recipes[name].columns if name in self.recipes else [name] for name in self.variables]
        return list(dict.fromkeys(itertools.chain.from_iterable(sources)))

    @cached_property
    def columns(self) -> list[str]:
        """Every column of the source that a pass reads."""
        filtered_by = self.where.columns if self.where else ()
        placed_by = self.keys + self.order.columns
        return list(dict.fromkeys([*self.inputs, *self.weights.columns, *placed_by, *filtered_by]))

    @property
    def labels(self) -> set[str]:
        """The columns that the user asked to treat as labels, whatever they hold."""
        labels = {*self.keys, *self.order.panel, *(self.where.labels if self.where else ())}
        for name in self.recipes.keys() & self.variables if self.recipes else ():
            labels.update(self.recipes[name].labels)
        return labels

    @cached_property
    def plain_layout(self) -> Layout | None:
        """If each term is one of the source's columns, their layout as long as those hold plain numbers."""
        if self.recipes or self.categories or not 0 < len(self.terms) <= MOST_COLUMNS:
            return None
        layout = Layout.of_numbers(self.variables)
        return layout if layout.terms == self.terms else None

    @property
    def is_maskable(self) -> bool:
        """Whether a row could be filtered out by a weight of zero: it then shows no level, and feeds no recipe."""
        return not (self.categories or self.recipes or self.required or self.weights or self.robust)

    def label_notes(self) -> list[str]:
        """After a pass: the labels that the condition or the terms name, and that no row had."""
        notes = self.where.notes() if self.where else []
        for recipe in self.recipes.values():
            notes += getattr(recipe, "notes", list)()  # only a formula's expressions compare labels
        return list(dict.fromkeys(notes))

    @property
    def fold_key(self) -> str:
        """The name under which a batch holds each row's fold."""
        name, columns = "fold", self.columns
        while name in columns:
            name += "_"
        return name

    def with_terms(self, *terms: Term) -> "Spec":
        return replace(self, terms=terms)

    def without_folds(self) -> "Spec":
        return replace(self, folding=None) if self.folding else self
