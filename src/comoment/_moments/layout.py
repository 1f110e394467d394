"""What a summary's columns stand for: variables, their levels, and products of them."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._errors import ComomentError, listed

MOST_COLUMNS = 5_000
MOST_LEVELS = 2_000

Level = str | int | float | bool
Term = tuple[str, ...]  # the variables that are multiplied
Cell = tuple[tuple[str, Level | None], ...]  # one column: a term, with a level for each category in it


class Variable(NamedTuple):
    """A numeric variable, or a category if it has `levels`."""

    levels: tuple[Level, ...] | None = None
    """Those seen, the baseline first."""
    declared: tuple[Level, ...] = ()
    """The order that the source or the formula gave them, if any. Other levels follow, sorted."""
    unit: str | None = None
    learned: tuple[float, ...] = ()
    """What a transform such as scale() took from the rows."""


NUMBER = Variable()


def ordered(levels: Iterable[Level], declared: Sequence[Level]) -> tuple[Level, ...]:
    rank = {level: place for place, level in enumerate(declared)}
    return tuple(
        sorted(levels, key=lambda level: (rank.get(level, len(rank)), isinstance(level, str), level))
    )


@dataclass(frozen=True)
class Layout:
    """A term has one column for each combination of its categories' levels."""

    variables: Mapping[str, Variable]
    terms: tuple[Term, ...]

    @staticmethod
    def of_numbers(names: Sequence[str]) -> "Layout":
        layout = Layout(dict.fromkeys(names, NUMBER), tuple(zip(names)))
        vars(layout).update(is_plain=True, names=tuple(names))  # which spares working them out
        return layout

    def width_of(self, term: Term) -> int:
        return math.prod(
            [len(levels) for name in term if (levels := self.variables[name].levels) is not None]
        )

    def checked(self) -> "Layout":
        """Refuse a layout past the limits, before any memory is taken for it."""
        for name, variable in self.variables.items():
            if variable.levels is not None and len(variable.levels) > MOST_LEVELS:
                raise too_many_levels(name)
        if (width := sum(map(self.width_of, self.terms))) > MOST_COLUMNS:
            raise ComomentError(
                f"The summary would have {width:,} columns or more, and the limit is {MOST_COLUMNS:,}. "
                "Choose fewer columns, or fewer levels."
            )
        return self

    @cached_property
    def spans(self) -> dict[Term, range]:
        """The columns of each term."""
        ends = list(itertools.accumulate(map(self.width_of, self.terms)))
        return dict(zip(self.terms, map(range, [0, *ends], ends)))

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        cells: list[Cell] = []
        for term in self.terms:
            levels = [self.variables[name].levels for name in reversed(term)]
            choices = itertools.product(*[(None,) if own is None else own for own in levels])
            cells += [tuple(zip(term, choice[::-1])) for choice in choices]  # the first varies fastest
        return tuple(cells)

    @cached_property
    def is_plain(self) -> bool:
        """Whether every term is one numeric variable."""
        return all([len(term) == 1 and self.variables[term[0]].levels is None for term in self.terms])

    @cached_property
    def names(self) -> tuple[str, ...]:
        if self.is_plain:
            return tuple([term[0] for term in self.terms])
        return tuple(
            ":".join(name if level is None else f"{name}[{level}]" for name, level in cell)
            for cell in self.cells
        )

    def indicators(self) -> np.ndarray:
        """Whether each column is zero outside some level of a category."""
        return np.array([any(level is not None for _, level in cell) for cell in self.cells], bool)

    def only(self, terms: Sequence[Term]) -> "Layout":
        return Layout({name: self.variables[name] for term in terms for name in term}, tuple(terms))

    def places_in(self, other: "Layout") -> np.ndarray:
        """Where each column is in `other`, or −1. Neither a product's order nor a level's type matters."""
        return np.array([other._places.get(_identity(cell), -1) for cell in self.cells], np.int64)

    @cached_property
    def _places(self) -> dict[frozenset[tuple[str, str]], int]:
        return {_identity(cell): place for place, cell in enumerate(self.cells)}

    def union(self, other: "Layout") -> "Layout":
        """The same terms, with the levels of both."""
        ours, theirs = ({frozenset(term): ":".join(term) for term in side.terms} for side in (self, other))
        if ours.keys() != theirs.keys():
            odd = [(ours | theirs)[term] for term in ours.keys() ^ theirs.keys()]
            raise ComomentError(
                f"The summaries have different columns: only one of them has {listed(sorted(odd))}. "
                "Summarize the same columns in each, or choose shared ones with cm.moments(summary, columns)."
            )
        variables = {
            name: _joined(name, ours, other.variables[name]) for name, ours in self.variables.items()
        }
        return dataclasses.replace(self, variables=variables).checked()


def _identity(cell: Cell) -> frozenset[tuple[str, str]]:
    return frozenset((name, str(level)) for name, level in cell)


def _joined(name: str, a: Variable, b: Variable) -> Variable:
    if (a.levels is None) != (b.levels is None) or a.unit != b.unit:
        kinds = ["categories" if side.levels is not None else side.unit or "numbers" for side in (a, b)]
        raise ComomentError(
            f'"{name}" holds {kinds[0]} in one part of the data and {kinds[1]} in another. '
            "Give it the same type in every part."
        )
    if a.learned != b.learned:
        raise ComomentError(
            f'"{name}" was fitted to different rows in each summary, so its values do not match. '
            "Summarize the untransformed column, or use fixed constants, as in I((x - 50) / 10)."
        )
    if a.levels is None or b.levels is None:
        return a
    levels, declared = {*a.levels, *b.levels}, tuple(dict.fromkeys(a.declared + b.declared))
    if any(isinstance(level, str) for level in levels):  # 7 in one file is "7" in one that also has "7b"
        levels, declared = set(map(str, levels)), tuple(map(str, declared))
    return a._replace(levels=ordered(levels, declared), declared=declared)


class TooManyLevelsError(ComomentError):
    """A category has more levels than a summary may."""


def too_many_levels(name: str) -> ComomentError:
    return TooManyLevelsError(
        f'"{name}" has more than {MOST_LEVELS:,} levels, which is the limit for a category. Leave it out if it '
        "is an identifier, convert it if it holds numbers, or take it as a fixed effect with absorb= (--absorb)."
    )
