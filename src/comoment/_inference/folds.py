"""The moments of each fold, and of the rows outside it: from sums that a pass kept by fold, or from held rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from comoment._design.folds import folds_at, folds_of_cells, positions_within
from comoment._design.held import HeldRows
from comoment._design.scan import Selection, scan
from comoment._design.spec import Folding, Spec
from comoment._design.study import Study, with_folds_settled
from comoment._moments.merging import coarser_keys, regrouped
from comoment._moments.summary import Moments
from comoment._numerics.derived import centred_like
from comoment._numerics.sums import Sums

_MOST_STACKED = 1 << 19  # co-moments; with more, merging them costs more than a call for each fold


class FoldSums(NamedTuple):
    """The sums of each fold of each group, in that order."""

    sums: Sums
    groups: np.ndarray
    folds: np.ndarray
    group_count: int
    each_way: int = 0
    """If two columns' clusters were dealt: how many folds each has."""
    scored: Sums | None = None
    """What each fold's errors are measured on, if that is not what the others are fitted to."""

    def of_groups(self, groups: slice) -> "FoldSums":
        first, end, _ = groups.indices(self.group_count)
        own = slice(*np.searchsorted(self.groups, [first, end]))
        sums, scored = self.sums.of_groups(own), self.scored and self.scored.of_groups(own)
        return FoldSums(sums, self.groups[own] - first, self.folds[own], end - first, self.each_way, scored)

    def filled(self) -> np.ndarray:
        """How many of each group's folds have rows. None counts if, dealt two ways, one leaves too few to fit."""
        if not self.each_way:
            return np.bincount(self.groups[self.sums.kept_rows > 0], minlength=self.group_count)
        rows = np.zeros((self.group_count, self.each_way, self.each_way))
        rows[self.groups, *np.divmod(self.folds, self.each_way)] = self.sums.kept_rows
        in_other_rows = rows.sum(axis=1, keepdims=True) - rows
        in_neither = in_other_rows.sum(axis=2, keepdims=True) - in_other_rows
        can_fit = ((in_neither >= 2) | (rows == 0)).all(axis=(1, 2))
        return np.where(can_fit, np.count_nonzero(rows, axis=(1, 2)), 0)

    def together(self, folds: np.ndarray, outside: Sums | None = None) -> Sums:
        """For each group, the sums of some folds, and of the rows that `outside` has."""
        total = Sums.empty(self.group_count, self.sums.width)
        if outside:
            total.add(outside, np.arange(self.group_count))
        total.add(self.sums, np.where(np.isin(self.folds, folds), self.groups, -1))
        return total

    def held_out(self, fold: np.ndarray) -> Sums:
        """For each group, the sums on which one fold is scored."""
        return self._replace(sums=self.scored or self.sums).together(fold)

    def splits(self) -> Iterator[tuple[Sums, Sums]]:
        """For each fold in turn, its sums and those of all the others that share no cluster with it."""
        if self.each_way:
            folds = np.unique(self.folds)
            first, second = np.divmod(folds, self.each_way)
            return (
                (self.held_out(fold), self.together(folds[(first != i) & (second != j)]))
                for fold, i, j in zip(folds, first, second)
            )
        return self._halved(np.unique(self.folds), Sums.empty(self.group_count, self.sums.width))

    def stacked_splits(self) -> Iterator[tuple[Sums, Sums]]:
        """As `splits`, but small ones come all at once: the groups of one fold, then those of the next."""
        folds, rank = np.unique(self.folds, return_inverse=True)
        if self.each_way or not 0 < len(folds) * len(self.folds) * self.sums.width**2 <= _MOST_STACKED:
            yield from self.splits()
            return
        size, left_out = len(folds) * self.group_count, np.arange(len(folds))[:, None]
        targets = np.where(rank == left_out, -1, left_out * self.group_count + self.groups)
        copies = self.sums.of_groups(np.tile(np.arange(len(rank)), len(folds)))
        yield (
            (self.scored or self.sums).combined(size, rank * self.group_count + self.groups),
            copies.combined(size, targets.ravel()),
        )

    def _halved(self, folds: np.ndarray, outside: Sums) -> Iterator[tuple[Sums, Sums]]:
        """Halving keeps the merges to k log k, and never subtracts."""
        if len(folds) <= 1:
            yield self.held_out(folds), outside
            return
        first, second = np.array_split(folds, 2)
        yield from self._halved(first, self.together(second, outside))
        yield from self._halved(second, self.together(first, outside))


def fold_sums(study: Study) -> FoldSums:
    """Where the rows could not be dealt, as in a saved summary, its groups are dealt into the folds whole."""
    cells, spec, groups = study.cells, study.spec, len(study.summary.counts)
    if spec.effects_cross_folds:
        from comoment._inference.panel_folds import folds_with_own_effects

        return folds_with_own_effects(study)
    assert cells is not None
    assert spec.folding is not None
    if study.effect:
        return _folds_of_levels(study, regrouped(cells, spec.within_groups(*spec.effects)), spec.folding)
    _, group_of_cell = coarser_keys(cells, spec.groups)
    each_way = spec.folding.folds if spec.folding.is_two_way else 0
    if study.source is not None and spec.fold_key in cells.by:
        return FoldSums(
            cells.sums, group_of_cell, np.array(cells.key_part(spec.fold_key), np.int64), groups, each_way
        )
    if spec.clusters:
        fold_of_cell = folds_of_cells(cells, spec)
    else:
        fold_of_cell = folds_at(positions_within(group_of_cell), spec.folding)
    count = each_way**2 or spec.folding.folds
    found, targets = np.unique(group_of_cell * count + fold_of_cell, return_inverse=True)
    group_of_fold, folds = np.divmod(found, count)
    return FoldSums(cells.sums.combined(len(found), targets), group_of_fold, folds, groups, each_way)


def _folds_of_levels(study: Study, levels: Moments, folding: Folding) -> FoldSums:
    """A fixed effect's levels are dealt whole, and a fold keeps what varies within them. So no level's mean is
    shared between the rows that are fitted and those that are held out.
    """
    levels = levels.of_groups(np.flatnonzero(levels.complete_rows))
    keys, group_of_level = coarser_keys(levels, study.spec.groups)
    if study.spec.groups:  # of which some may have no rows
        group_of_level = study.summary.places_of(keys)[group_of_level]
    dealt = group_of_level * folding.folds + folds_at(positions_within(group_of_level), folding)
    found, targets = np.unique(dealt, return_inverse=True)
    groups, folds = np.divmod(found, folding.folds)
    within = levels.sums.combined(len(found), targets, between=False)
    whole = study.sums_of(slice(None)).of_groups(groups)
    return FoldSums(centred_like(within, whole), groups, folds, len(study.summary.counts))


def folds_of_rows(study: Study, folding: Folding, places: np.ndarray) -> np.ndarray:
    """The folds that one group's rows at some places in the source were dealt into. The places ascend."""
    source, fitted = study.rows("Finding each row's fold"), study.spec
    spec = Spec(
        fitted.terms[:1],
        recipes=fitted.recipes,
        clusters=fitted.clusters,
        where=fitted.where,
        folding=folding,
    )
    spec = with_folds_settled(source, spec)

    def wanted(rows: Selection) -> np.ndarray:
        own = rows.start + (np.arange(rows.size) if rows.places is None else rows.places)
        return rows.batch[spec.fold_key][np.isin(own, places)]  # type: ignore[no-any-return]

    return np.concatenate(list(scan(source, spec, wanted)))


class FoldRoots(NamedTuple):
    """One group's folds, for an analysis that works on roots."""

    sizes: np.ndarray
    root: Callable[[np.ndarray], np.ndarray]
    """Of the folds that a mask chooses, together."""

    @staticmethod
    def of_rows(rows: HeldRows, are_counts: bool) -> "FoldRoots":
        folds = rows.folds
        assert folds is not None
        sizes = np.bincount(folds, rows.weights if are_counts else None, rows.fold_count)
        return FoldRoots(sizes.astype(np.int64), lambda chosen: rows.root(chosen[folds]))

    @staticmethod
    def of_sums(folds: FoldSums, are_counts: bool, root_of: Callable[[Sums], np.ndarray]) -> "FoldRoots":
        sizes = np.bincount(folds.folds, folds.sums.total_weight if are_counts else folds.sums.kept_rows)
        return FoldRoots(
            sizes.astype(np.int64), lambda chosen: root_of(folds.sums.pooled(chosen[folds.folds]))
        )
