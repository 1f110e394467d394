"""`Crossing`: how the levels of several fixed effects share rows, and what that lets the rows determine."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._design.folds import scrambled
from comoment._design.linked_sets import Anchor, LinkedSets, anchored
from comoment._errors import ComomentError
from comoment._moments.limits import check_memory
from comoment._numerics.cells import CellTable
from comoment._numerics.crossed import CrossedSystem, level_array

MOST_FOR_LEVERAGE = 3000  # levels in a group, besides those of the largest effect
_PROBES, _LEAST_SHIFT = 2, 1e-6


class Links(NamedTuple):
    """What the cells show of each level."""

    sets: dict[tuple[int, int], LinkedSets]
    """For each effect and each later one."""
    shifts: list[np.ndarray]
    """For each effect, levels × probes: arbitrary changes to the effects that leave every fitted value as it is."""

    def of_levels(self, spans: Sequence[slice]) -> "Links":
        sets = {(a, b): own.of_levels(spans[a], spans[b]) for (a, b), own in self.sets.items()}
        return Links(sets, [own[span] for own, span in zip(self.shifts, spans)])


@dataclass(frozen=True, eq=False)
class Crossing:
    """Each list has an array for each effect, with a figure for each of its levels."""

    group_of_level: list[np.ndarray]
    groups: int
    rows_left: list[np.ndarray]
    """Once the rows that the effects alone fit, one after another, are taken out."""
    cells: CellTable | None
    """Their first figure is their weight, and their last is their rows. A saved model has only the `links`."""
    saved_links: Links | None = None

    @cached_property
    def system(self) -> CrossedSystem:
        assert self.cells is not None
        return CrossedSystem(self.cells, self.group_of_level, self.groups)

    def of_levels(self, spans: Sequence[slice], groups: slice) -> "Crossing":
        """The levels of a run of groups."""
        return Crossing(
            [own[span] - groups.start for own, span in zip(self.group_of_level, spans)],
            groups.stop - groups.start,
            [own[span] for own, span in zip(self.rows_left, spans)],
            self.cells and self.cells.of_levels(spans),
            self.saved_links and self.saved_links.of_levels(spans),
        )

    def linked_sets(self, first: int, second: int) -> LinkedSets:
        """Of any two effects. These need no solve."""
        if first > second:
            return self.linked_sets(second, first).swapped()
        if self.saved_links:  # A file need not have every pair's, and all the levels then count as one set.
            one_set = LinkedSets(*(np.zeros(len(self.rows_left[e]), np.int64) for e in (first, second)))
            return self.saved_links.sets.get((first, second), one_set)
        assert self.cells is not None
        if (first, second) not in self._sets_found:
            self._sets_found[first, second] = LinkedSets(*self.cells.linked_sets(first, second))
        return self._sets_found[first, second]

    @cached_property
    def _sets_found(self) -> dict[tuple[int, int], LinkedSets]:
        return {}

    @cached_property
    def links(self) -> Links:
        if self.saved_links:
            return self.saved_links
        sets = {
            pair: self.linked_sets(*pair) for pair in itertools.combinations(range(len(self.rows_left)), 2)
        }
        return Links(sets, self._shifts)

    @cached_property
    def _shifts(self) -> list[np.ndarray]:
        if self.saved_links:
            return self.saved_links.shifts
        if len(self.rows_left) > 2:
            return self._probed_shifts()
        # Two effects can only trade a constant within each linked set.
        of_first, references = self.linked_sets(0, 1)
        return [of_first[:, None].astype(float), -references[:, None].astype(float)]

    def _probed_shifts(self) -> list[np.ndarray]:
        """Give the levels arbitrary values, and fit the cells' sums of those. The fit misses what no row shows."""
        assert self.cells is not None
        sizes, codes = self.cells.sizes, self.cells.codes
        arbitrary = scrambled(np.arange(sum(sizes) * _PROBES), 0).reshape(-1, _PROBES) / 2.0**64
        values = np.split(arbitrary, np.cumsum(sizes[:-1]))
        sums = np.sum([own[levels] for own, levels in zip(values, codes.T)], axis=0)
        unweighted = self.cells._replace(values=np.ones((len(codes), 1)))
        norms = np.sqrt(np.bincount(self.group_of_level[0][codes[:, 0]], minlength=self.groups))
        system = CrossedSystem(unweighted, self.group_of_level, self.groups)
        fitted, _ = system.fit_cells(sums, np.repeat(norms[:, None], _PROBES, axis=1))
        return [own - found for own, found in zip(values, fitted)]

    def determines(self, levels: Sequence[np.ndarray]) -> np.ndarray:
        """Whether the rows determine the sum of the effects at each of some combinations of levels."""
        shifts = np.sum([own[places] for own, places in zip(self._shifts, levels)], axis=0)
        return _are_fixed(shifts)

    def normalized(self, values: Sequence[np.ndarray], anchors: Sequence[Anchor]) -> list[np.ndarray]:
        """The same sums, with 0 for each anchored effect's reference levels. NaN where that still leaves a choice.

        `values` is levels × responses, for each effect.
        """
        values, shifts = anchored(values, anchors), anchored(self._shifts, anchors)
        return [np.where(_are_fixed(shift)[:, None], own, np.nan) for own, shift in zip(values, shifts)]

    def is_confounded(self) -> bool:
        """Whether references through the first effect leave a choice at some level that has more than singletons."""
        anchors = [Anchor(effect, 0, self.linked_sets(0, effect)) for effect in range(1, len(self.rows_left))]
        shifts = anchored(self._shifts, anchors)
        return not all(_are_fixed(own[rows > 0]).all() for own, rows in zip(shifts, self.rows_left))

    @property
    def has_leverage(self) -> bool:
        return self.system.most_unknowns <= MOST_FOR_LEVERAGE

    def check_has_leverage(self, purpose: str) -> None:
        if not self.has_leverage:
            raise ComomentError(
                f"{purpose} needs each row's leverage, which takes at most {MOST_FOR_LEVERAGE:,} levels besides those "
                f"of the largest fixed effect, and there are {self.system.most_unknowns:,}. "
                'Use se="HC1" (--se HC1), or cluster= (--cluster).'
            )

    def leverage(self, levels: Sequence[np.ndarray]) -> np.ndarray:
        """What the effects give fitted rows at these levels, for a weight of 1."""
        if not self.has_leverage:
            return np.full(len(levels[0]), np.nan)
        numbers, leverages = self._leverage_by_cell
        return leverages.take(np.searchsorted(numbers, self._cell_numbers(levels)), mode="clip")

    @cached_property
    def _leverage_by_cell(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.cells is not None
        size = self.system.most_unknowns
        job = f"Leverage takes a matrix of {size:,} levels for each of {self.groups:,} fits"
        check_memory(64 * self.groups * size**2, job, "Use fewer groups or responses at a time")
        numbers = self._cell_numbers(list(self.cells.codes.T))
        order = np.argsort(numbers)
        return numbers[order], self.system.leverages()[order]

    def _cell_numbers(self, levels: Sequence[np.ndarray]) -> np.ndarray:
        """A number with a digit for each effect. Past 64 bits it wraps around, and serves as a hash."""
        numbers = np.zeros(len(levels[0]), np.int64)
        for places, known in zip(levels, self.rows_left):
            numbers = numbers * (len(known) | 1) + places
        return numbers

    def fitted_to_rows(
        self, levels: Sequence[np.ndarray], columns: np.ndarray, norms: np.ndarray
    ) -> list[np.ndarray]:
        """Levels × columns, for each effect: the fit to a total of 1 in each of some rows, in that row's column."""
        width = int(columns.max()) + 1
        totals = [level_array(len(own), width) for own in self.rows_left]
        for own, places in zip(totals, levels):
            own[places, 0, columns] = 1
        by_group = np.zeros((self.groups, width))
        by_group[self.group_of_level[0][levels[0]], columns] = norms
        return [own[:, 0, :width] for own in self.system.solve(totals, by_group).coefficients]


def _are_fixed(shifts: np.ndarray) -> np.ndarray:
    return (np.abs(shifts) < _LEAST_SHIFT).all(axis=1)  # type: ignore[no-any-return]
