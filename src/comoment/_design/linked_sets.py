"""Which levels of several fixed effects are set to 0, so that the others' estimates are determined.

Two effects can trade a constant within each set of levels that their rows link. So each effect but one is anchored to
another: its first level in each of their sets is 0.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class LinkedSets(NamedTuple):
    """Of two effects. A set goes by its least level of the second."""

    of_first: np.ndarray
    """The set of each level of the first. One without rows may have any number."""
    references: np.ndarray
    """That of each level of the second."""

    def of_levels(self, first: slice, second: slice) -> "LinkedSets":
        return LinkedSets(self.of_first[first] - second.start, self.references[second] - second.start)

    def swapped(self) -> "LinkedSets":
        sets, least, places = np.unique(self.of_first, return_index=True, return_inverse=True)
        return LinkedSets(least.take(np.searchsorted(sets, self.references), mode="clip"), least[places])

    @property
    def count_with_rows(self) -> int:
        return len(np.intersect1d(self.of_first, self.references))

    @property
    def is_nesting(self) -> bool:
        """Whether each level of the first lies within one of the second."""
        return np.array_equal(self.references, np.arange(len(self.references)))


class Anchor(NamedTuple):
    effect: int
    to: int
    sets: LinkedSets
    """With the anchored effect second."""


def anchors_of(effects: int, sets_of: Callable[[int, int], LinkedSets]) -> list[Anchor]:
    """In the order in which to apply them. The last is to the effect that has the constant.

    An effect that another lies within adds nothing, so it is all 0. The finer one takes the earlier of their places.
    Each of the rest is anchored where it has the most sets, which leaves the fewest estimates open.
    """
    pairs = {pair: sets_of(*pair) for pair in itertools.permutations(range(effects), 2)}
    anchors, order = [], list(range(effects))
    for coarse in reversed(range(effects)):
        finer = next((own for own in order if own != coarse and pairs[own, coarse].is_nesting), None)
        if finer is not None:
            anchors.append(Anchor(coarse, finer, pairs[finer, coarse]))
            earlier, later = sorted([order.index(coarse), order.index(finer)])
            order[earlier] = finer
            del order[later]
    placed, waiting, nested = order[:1], order[1:], len(anchors)
    while waiting:
        to, effect = max(itertools.product(placed, waiting), key=lambda pair: pairs[pair].count_with_rows)
        anchors.insert(nested, Anchor(effect, to, pairs[to, effect]))
        placed.append(effect)
        waiting.remove(effect)
    return anchors


def anchored(values: Sequence[np.ndarray], anchors: Sequence[Anchor]) -> list[np.ndarray]:
    """Figures for each effect's levels that have the same sum in every row."""
    values = list(values)
    for effect, to, (of_other, references) in anchors:
        values[to] = values[to] + values[effect].take(of_other, axis=0, mode="clip")
        values[effect] = values[effect] - values[effect][references]
    return values
