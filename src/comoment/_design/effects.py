"""A fixed effect, absorbed by pooling the co-moments about each level's own means."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from comoment._moments.merging import coarser_keys
from comoment._moments.summary import Moments
from comoment._numerics.project import project_twofold
from comoment._numerics.twofold import Twofold


@dataclass(frozen=True, eq=False)
class FixedEffect:
    """A level belongs to one group. Levels are in the order of their groups."""

    levels: Moments
    """The summary of each level, kept by the groups and then by the effect."""
    total: Moments
    """The summary of each group, which includes what its levels explain."""
    group_of_level: np.ndarray

    @property
    def name(self) -> str:
        return self.levels.by[-1]

    @cached_property
    def level_counts(self) -> np.ndarray:
        """How many levels each group has rows in."""
        return self._count(self.levels.counts > 0)

    @cached_property
    def singletons(self) -> np.ndarray:
        """How many of each group's levels have a single row."""
        return self._count(self.levels.counts == 1)

    def _count(self, wanted: np.ndarray) -> np.ndarray:
        return np.bincount(self.group_of_level[wanted], minlength=len(self.total.counts))

    def centres(self, columns: Sequence[int], weights: Twofold) -> np.ndarray:
        """Combinations × levels: each level's means, less its group's, combined by that group's weights."""
        about = self.total.sums.of_groups(self.group_of_level if self.total.by else slice(None))
        gaps = self.levels.sums.mean_gaps(columns, about)
        edges = np.searchsorted(self.group_of_level, np.arange(len(self.total.counts) + 1))
        return np.where(self.levels.counts > 0, project_twofold(gaps, edges, weights), np.nan)

    def of_group(self, place: int) -> "FixedEffect":
        own = slice(*np.searchsorted(self.group_of_level, [place, place + 1]))
        levels = self.levels.of_groups(own)
        if len(levels.by) > len(self.total.by):
            levels = dataclasses.replace(levels, by=(self.name,), keys=tuple(levels.key_part(self.name)))
        return FixedEffect(levels, self.total.of_group(place), np.zeros(len(levels.keys), np.int64))


def absorb(levels: Moments, groups: Sequence[str]) -> tuple[Moments, FixedEffect]:
    """The summary of what varies within levels, for each group."""
    keys, group_of_level = coarser_keys(levels, groups)
    total = levels.combined(groups, keys, group_of_level)
    within = levels.combined(groups, keys, group_of_level, between=False)
    return within, FixedEffect(levels, total, group_of_level)
