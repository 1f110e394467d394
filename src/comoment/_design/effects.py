"""Fixed effects. One is absorbed by pooling the co-moments about each level's own means.

Several are absorbed by a solve on the table of their cells.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from comoment._cached import cached_property
from comoment._design.spec import Roles
from comoment._language import joined
from comoment._moments.keys import key_part
from comoment._moments.levels import Levels
from comoment._moments.merging import coarser_keys, regrouped
from comoment._moments.summary import Moments
from comoment._numerics.in_place import runs
from comoment._numerics.level_sums import with_noise_of_subtraction
from comoment._numerics.project import project_twofold
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold
from comoment._numerics.twofold_arithmetic import difference, squares_about

if TYPE_CHECKING:
    from comoment._design.crossing import Crossing

MOST_CANCELLED = 2.0**10
LevelsOfRows = tuple[np.ndarray, ...]  # for each effect, each row's place among its levels


@dataclass(frozen=True, eq=False)
class FixedEffect:
    """A level belongs to one group. Levels are in the order of their groups."""

    name: str
    levels: Levels
    """Beside other effects, a level's means are its group's plus its own coefficients."""
    total: Moments
    """The summary of each group, which includes what its levels explain."""
    group_of_level: np.ndarray

    @cached_property
    def level_counts(self) -> np.ndarray:
        """How many levels each group has rows in."""
        return self.count(self.levels.counts > 0)

    def count(self, figures: np.ndarray) -> np.ndarray:
        """Add up a whole number for each level, by group."""
        return np.bincount(self.group_of_level, figures, len(self.total.counts)).astype(np.int64)

    def gaps(self, levels: slice | np.ndarray, columns: Sequence[int]) -> Twofold:
        """Columns × some levels: their means less their group's, in scaled units."""
        return self.levels.sums.of_levels(levels).gaps(self.total.sums, self.group_of_level[levels], columns)

    def centres(self, columns: Sequence[int], weights: Twofold) -> np.ndarray:
        """Levels × combinations: each level's means, less its group's, combined by that group's weights."""
        centres = np.empty((len(self.group_of_level), weights.shape[2]))
        for run in runs(len(self.group_of_level), 16 * self.levels.sums.width):
            groups = self.group_of_level[run]
            own = slice(groups[0], groups[-1] + 1)
            gaps = self.gaps(run, columns)
            edges = np.searchsorted(groups, np.arange(own.start, own.stop + 1))
            centres[run] = project_twofold(gaps, edges, weights.of_groups(own)).T
        centres[self.levels.counts == 0] = np.nan
        return centres

    def levels_in(self, groups: slice) -> slice:
        return slice(*np.searchsorted(self.group_of_level, [groups.start, groups.stop]))


@dataclass(frozen=True, eq=False)
class FixedEffects:
    """All that a model absorbs."""

    parts: tuple[FixedEffect, ...]
    crossing: "Crossing | None" = None
    """None for a single effect."""

    @property
    def name(self) -> str:
        *others, last = [part.name for part in self.parts]
        return joined(" and ", [joined(", ", others), last]) if others else last

    @property
    def total(self) -> Moments:
        return self.parts[0].total

    @cached_property
    def level_counts(self) -> np.ndarray:
        """How many levels each group has rows in, over all the effects."""
        return np.sum([part.level_counts for part in self.parts], axis=0)  # type: ignore[no-any-return]

    # Degrees of freedom, as fixest counts them. It first drops each row that is alone in a level, and so on until
    # there is none. Those rows stay here, with a degree of freedom each, which comes to the same.

    @cached_property
    def rows_left(self) -> list[np.ndarray]:
        """For each effect, each level's rows but for the singletons."""
        if self.crossing:
            return self.crossing.rows_left
        counts = self.parts[0].levels.counts
        return [np.where(counts > 1, counts, 0)]

    @cached_property
    def singletons(self) -> np.ndarray:
        """How many of each group's rows the effects alone fit, so that they say nothing about the slopes."""
        return self.parts[0].count(self.parts[0].levels.counts - self.rows_left[0])

    @cached_property
    def levels_left(self) -> np.ndarray:
        """Effects × groups: the levels that have other rows than singletons."""
        return np.array([part.count(rows > 0) for part, rows in zip(self.parts, self.rows_left)])

    @cached_property
    def parameters(self) -> np.ndarray:
        """What each group spends. Every effect but the first has one reference level."""
        references = np.where(self.levels_left[0] > 0, len(self.parts) - 1, 0)
        return self.singletons + self.levels_left.sum(axis=0) - references  # type: ignore[no-any-return]

    def are_singletons(self, levels: LevelsOfRows) -> np.ndarray:
        return functools.reduce(np.logical_or, map(np.take, self._are_emptied, levels))

    @cached_property
    def _are_emptied(self) -> list[np.ndarray]:
        return [rows == 0 for rows in self.rows_left]

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The combinations of levels that have rows, as cells × effects in order of group, and their weights."""
        if self.crossing:
            assert self.crossing.cells is not None
            return self.crossing.cells.codes, self.crossing.cells.values[:, 0]
        levels = self.parts[0].levels
        return np.argwhere(levels.counts > 0), levels.total_weights[levels.counts > 0]

    # Rows

    def gaps(self, levels: LevelsOfRows, columns: Sequence[int]) -> Twofold:
        """Columns × rows: what the effects alone give, less the group's means, in two words and scaled units."""
        first, *others = [part.gaps(places, columns) for part, places in zip(self.parts, levels)]
        return functools.reduce(difference, [-own for own in others], first)

    def dwarf(self, centres: Sequence[np.ndarray], within: Sums, weights: Twofold) -> bool:
        """Whether some combination's `centres` are so much larger than what they leave that doubles would lose it."""
        weight = np.where(within.kept_rows > 0, within.total_weight, 1)[:, None]
        limits = MOST_CANCELLED * np.sqrt(squares_about(within, within, weights) / weight)
        for part, own in zip(self.parts, centres):
            if (np.abs(own) > (limits[part.group_of_level] if self.total.by else limits)).any():
                return True
        return False

    def leverage(self, levels: LevelsOfRows) -> np.ndarray:
        """What the effects give each fitted row, for a weight of 1. NaN if they have too many levels for that."""
        return self.crossing.leverage(levels) if self.crossing else self.least_leverage(levels)

    def least_leverage(self, levels: LevelsOfRows) -> np.ndarray:
        """A bound that needs no solve: the most that any one effect gives."""
        weights = [part.levels.total_weights.take(places) for part, places in zip(self.parts, levels)]
        return 1 / functools.reduce(np.minimum, weights)  # type: ignore[no-any-return]

    def hat_entries(self, rows: LevelsOfRows, ranks: np.ndarray) -> Callable[[LevelsOfRows], np.ndarray]:
        """A function of any rows: what the effects add to H between each of some few and them, for weights of 1.

        It gives ranks × rows. The few have different ranks within each group.
        """
        least = self.least_leverage(rows)
        if self.crossing:
            return functools.partial(_summed, self.crossing.fitted_to_rows(rows, ranks, np.sqrt(least)))
        group_of_level, shape = self.parts[0].group_of_level, (ranks.max() + 1, len(self.total.counts))
        levels, entries, at = np.full(shape, -1), np.zeros(shape), (ranks, group_of_level[rows[0]])
        levels[at], entries[at] = rows[0], least
        return functools.partial(_in_same_level, group_of_level, levels, entries)

    # Other columns and fewer groups

    def to_factor(self, within: Sums, total: Sums, precision: np.ndarray) -> Sums:
        """The input's rounding scales with the values' whole size, which levels partly explain."""
        return within.as_large_as(with_noise_of_subtraction(total, precision) if self.crossing else total)

    def changed(self, change: Callable[[Moments], Moments]) -> "FixedEffects":
        total = change(self.total)
        parts = [
            dataclasses.replace(part, levels=part.levels.changed(change, self.total), total=total)
            for part in self.parts
        ]
        return FixedEffects(tuple(parts), self.crossing)

    def of_groups(self, groups: slice, total: Moments) -> "FixedEffects":
        """A run of groups, whose summary is `total`. The key columns that it no longer has are left out."""
        spans, parts = [part.levels_in(groups) for part in self.parts], []
        for part, span in zip(self.parts, spans):
            levels, by = part.levels.of_levels(span), tuple(dict.fromkeys((*total.by, part.name)))
            if by != levels.by:
                columns = [key_part(levels.by, levels.keys, name) for name in by]
                levels = dataclasses.replace(
                    levels, by=by, keys=tuple(zip(*columns) if len(by) > 1 else columns[0])
                )
            parts.append(FixedEffect(part.name, levels, total, part.group_of_level[span] - groups.start))
        own = slice(groups.start, groups.start + len(total.counts))
        return FixedEffects(tuple(parts), self.crossing and self.crossing.of_levels(spans, own))

    def of_group(self, place: int) -> "FixedEffects":
        return self.of_groups(slice(place, place + 1), self.total.of_group(place))


def _summed(coefficients: Sequence[np.ndarray], levels: LevelsOfRows) -> np.ndarray:
    return np.sum([own[places] for own, places in zip(coefficients, levels)], axis=0).T  # type: ignore[no-any-return]


def _in_same_level(
    group_of_level: np.ndarray, levels: np.ndarray, entries: np.ndarray, rows: LevelsOfRows
) -> np.ndarray:
    groups = group_of_level[rows[0]]
    return np.where(levels[:, groups] == rows[0], entries[:, groups], 0.0)


def absorb(kept: Moments, roles: Roles) -> tuple[Moments, FixedEffects]:
    """From a summary that is kept by every effect: that of what the effects leave, for each group."""
    parts, total = [], None
    for name in roles.effects:
        levels = regrouped(kept, roles.within_groups(name))
        keys, group_of_level = coarser_keys(levels, roles.groups)
        total = total or levels.combined(roles.groups, keys, group_of_level)
        parts.append(FixedEffect(name, Levels.of(levels), total, group_of_level))
    if len(parts) == 1:
        return levels.combined(roles.groups, keys, group_of_level, between=False), FixedEffects(tuple(parts))
    from comoment._design.several_effects import cells_of_summary, solved

    return solved(parts, cells_of_summary(kept, parts))
