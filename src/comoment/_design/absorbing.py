"""The first pass with fixed effects, in memory for each level's means and one matrix for each group.

Several effects also keep the weight of each combination of their levels that has rows.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.batching import BatchSize
from comoment._design.effects import FixedEffect, FixedEffects
from comoment._design.encoding import encode, group_codes, weights_of
from comoment._design.scan import Selection, concluded, scan, summarize_rows
from comoment._design.spec import Spec
from comoment._errors import listed
from comoment._moments.accumulate import Groups
from comoment._moments.keys import KeyIndex, stacked_keys
from comoment._moments.labels import key_spelling_notes
from comoment._moments.layout import Layout
from comoment._moments.levels import Levels
from comoment._moments.limits import check_levels_fit, check_memory
from comoment._moments.merging import RunningTotal, coarser_keys
from comoment._moments.summary import Moments
from comoment._numerics.cells import Entries, RunningCells
from comoment._numerics.level_sums import LevelSums, levels_of_rows, with_comoments, without_spread
from comoment._numerics.project import project
from comoment._numerics.twofold import Twofold
from comoment._sources.base import Distributed, Source
from comoment._sources.batches import length

_BATCH_CELLS = 8 << 20
_MOST_CONDENSED = 1 << 20  # means that a batch may hold for itself while it waits to be merged
_LEAST_CONDENSED = 1 << 14  # rows that repay the merge
_ROWS_TO_CONDENSE = 2  # for each level; with fewer, merging the levels would cost as much as adding the rows


class LevelledRows(NamedTuple):
    """A batch whose rows have yet to join their levels."""

    total: Moments
    rows: Selection
    """Sorted by group."""
    edges: np.ndarray
    levels: list[Groups]
    """For each effect."""
    cells: Entries | None
    """Of several effects: an entry for each row."""
    is_kept: np.ndarray | None
    """None if every row is."""

    def kept_cells(self) -> Entries:
        assert self.cells is not None
        return self.cells if self.is_kept is None else Entries(*(own[self.is_kept] for own in self.cells))


class _RunningEffect:
    """Each level's means so far."""

    def __init__(self, by: tuple[str, ...]) -> None:
        self.by, self.index, self.sums = by, KeyIndex(), LevelSums.empty(0, 0)

    def make_room(self, keys: Sequence[Hashable]) -> np.ndarray:
        """Return the number of each level."""
        numbers = self.index.numbered(keys)
        check_levels_fit(len(self.index), self.sums.width, self.by, already=len(self.sums))
        self.sums.grow(len(self.index))
        return numbers

    def sort(self) -> tuple[Sequence[Hashable], np.ndarray]:
        """Put the levels in the order of their keys. Return those, and each level's new number."""
        keys, order = self.index.in_order()
        if order is None:
            return keys, np.arange(len(keys))
        self.sums.reorder(order)
        return keys, np.argsort(order)


class Absorption:
    """The running sums of some rows: each group's total, each effect's levels, and the cells of several."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.total, self.layout = spec, RunningTotal(), Layout({}, ())
        self.effects = [_RunningEffect(spec.within_groups(name)) for name in spec.effects]
        self.cells = RunningCells(twofold=spec.weights.are_analytic)
        self.within = RunningTotal() if len(spec.effects) == 1 else None
        """What varies within the levels of a single effect. Several are subtracted from the total instead."""

    def add(self, part: "LevelledRows | Absorption") -> None:
        """A part that is an `Absorption` is used up."""
        if isinstance(part, LevelledRows):
            self._add_rows(part)
            return
        total, numbers = self._add_total(part.total.result()), []
        part.arranged(self.layout)
        between_parts = without_spread(total.sums)
        for ours, theirs in zip(self.effects, part.effects):
            keys = theirs.index.keys
            numbers.append(ours.make_room(keys))
            _, groups = coarser_keys(Levels(ours.by, keys, theirs.sums, False), self.spec.groups)
            if total.complete_rows.any():
                ours.sums.add_levels(theirs.sums, numbers[-1], groups, between_parts)
        if self.within and part.within:
            self.within.add(part.within.result())
            self.within.add(dataclasses.replace(total, sums=between_parts))
        for entries in part.cells.parts:
            self._add_cells(entries.renumbered(numbers))

    def _add_rows(self, part: LevelledRows) -> None:
        total = self._add_total(part.total)
        numbers = [effect.make_room(own.keys) for effect, own in zip(self.effects, part.levels)]
        pooled = without_spread(total.sums)
        if total.complete_rows.any():
            table = encode(self.spec, part.rows.batch, self.layout).table
            for effect, own, targets in zip(self.effects, part.levels, numbers):
                effect.sums.add_rows(table, bool(self.spec.weights), targets[own.codes], part.edges, pooled)
        if self.within:
            self.within.add(dataclasses.replace(total, sums=pooled))
        if part.cells:
            self._add_cells(part.kept_cells().renumbered(numbers))

    @staticmethod
    def of_batch(spec: Spec, part: LevelledRows) -> "Absorption":
        """Several effects pool nothing, so a batch's levels can be added up plainly, about its own means."""
        if part.cells is None or not part.total.complete_rows.any():
            return absorbed(spec, [part])
        found, sizes = Absorption(spec), [len(own.keys) for own in part.levels]
        total = found._add_total(part.total)
        table = encode(spec, part.rows.batch, found.layout).table
        levels = levels_of_rows(table, bool(spec.weights), part.cells.codes, sizes, part.edges, total.sums)
        for effect, own, sums in zip(found.effects, part.levels, levels):
            effect.index.numbered(own.keys)
            effect.sums = sums
        found._add_cells(part.kept_cells())
        return found

    def _add_total(self, total: Moments) -> Moments:
        """Return a part's total in the running layout."""
        self.total.add(total)
        layout = self.total.layout
        for effect in self.effects:
            check_levels_fit(len(effect.index), len(layout.cells), effect.by, already=len(effect.sums))
        return total.arranged(self.arranged(layout).layout)

    def _add_cells(self, entries: Entries) -> None:
        check_memory(
            self.cells.peak_bytes(entries),
            f"The levels of {listed(self.spec.effects)} make {self.cells.merged:,} combinations or more",
            "Absorb fewer columns, and write one that has few levels in the formula, with C()",
        )
        self.cells.add(entries, self._sizes)

    @property
    def _sizes(self) -> list[int]:
        return [len(effect.index) for effect in self.effects]

    def arranged(self, layout: Layout) -> "Absorption":
        """Itself, with its levels' columns in another order."""
        if layout != self.layout:
            for effect in self.effects:
                effect.sums.rearrange(layout.places_in(self.layout))
            self.layout = layout
        return self

    def of_response(self, stacked: Spec, layout: Layout, columns: Sequence[int], place: int) -> "Absorption":
        """Some of its columns, as one response of a stack, whose layout is given."""

        def restacked(running: RunningTotal) -> Moments:
            summary = running.result().arranged(self.layout)
            keys, sums = (
                stacked_keys([place], summary.by, summary.keys),
                summary.sums.of_columns(np.array(columns)),
            )
            return Moments(
                layout, sums, summary.precision[columns], {}, summary.weights, stacked.groups, keys
            )

        own = Absorption(stacked)
        own.total.add(restacked(self.total))
        if own.within and self.within:
            own.within.add(restacked(self.within))
        for theirs, ours in zip(own.effects, self.effects):
            theirs.index.numbered(stacked_keys([place], ours.by, ours.index.keys))
            theirs.sums = ours.sums.of_columns(columns)
        own.layout, own.cells = layout, self.cells
        return own

    def result(self, source: Source) -> tuple[Moments, FixedEffects]:
        """The summary of what the effects leave, and their levels."""
        spec, total = self.spec, self.total.result().arranged(self.layout)
        keys, numbers = zip(*[effect.sort() for effect in self.effects])
        levels = [
            Levels(effect.by, own, effect.sums, spec.weights.are_counts)
            for effect, own in zip(self.effects, keys)
        ]
        notes = [note for own in levels[1:] for note in key_spelling_notes(own.by, own.keys)]
        total = concluded(total, source, spec, levels[0])
        total = dataclasses.replace(total, notes=tuple(dict.fromkeys([*total.notes, *notes])))
        parts = [
            FixedEffect(name, own, total, coarser_keys(own, spec.groups)[1])
            for name, own in zip(spec.effects, levels)
        ]
        if self.within:
            pooled = self.within.result().arranged(self.layout)
            return dataclasses.replace(total, sums=with_comoments(total.sums, pooled.sums)), FixedEffects(
                tuple(parts)
            )
        from comoment._design.several_effects import solved

        self.cells.renumber(numbers)
        return solved(parts, self.cells.table(self._sizes))


def absorb_rows(source: Source, spec: Spec) -> tuple[Moments, FixedEffects]:
    if isinstance(source, Distributed):
        work, combine = functools.partial(_absorb_source, spec), functools.partial(absorbed, spec)
        found: Absorption = source.reduce(spec.columns, work, combine)
        return found.result(source)
    return _absorb_source(spec, source).result(source)


def absorb_folds(source: Source, spec: Spec) -> tuple[Moments, FixedEffects]:
    """With each fold of each group as a group."""
    by_fold = dataclasses.replace(spec, groups=(*spec.groups, spec.fold_key), folding=None)
    parts = scan(source, spec, functools.partial(levelled, by_fold, source.label), absorption_batches(spec))
    with contextlib.closing(parts):
        return absorbed(by_fold, parts).result(source)


def _absorb_source(spec: Spec, source: Source) -> Absorption:
    parts = scan(source, spec, functools.partial(levelled, spec, source.label), absorption_batches(spec))
    with contextlib.closing(parts):
        return absorbed(spec, parts)


def absorption_batches(spec: Spec) -> BatchSize:
    most = max(_BATCH_CELLS // (len(spec.terms) + 2 * len(spec.categories) + 1), 1 << 14)
    # With several effects a batch costs more for each of its levels, so it should be long.
    return BatchSize(most // (16 if len(spec.effects) == 1 else 2), most, bytes_each=32 * _MOST_CONDENSED)


def absorbed(spec: Spec, parts: Iterable[LevelledRows | Absorption]) -> Absorption:
    found = Absorption(spec)
    for part in parts:
        found.add(part)
    return found


def levelled(
    spec: Spec, label: str, rows: Selection, total: Moments | None = None
) -> LevelledRows | Absorption:
    """All the work on a batch that any thread can do. Rows that are spread over many levels wait their turn."""
    total, edges = total or summarize_rows(spec, spec.groups, label, rows), np.array([0, length(rows.batch)])
    if spec.groups:
        groups = group_codes(rows.batch, spec.groups).codes
        rows = rows.taking(np.argsort(groups, kind="stable"))
        edges = np.append(0, np.cumsum(np.bincount(groups, minlength=len(total.keys))))
    levels = [group_codes(rows.batch, spec.within_groups(name)) for name in spec.effects]
    part = LevelledRows(total, rows, edges, levels, None, None)
    if len(levels) > 1:
        part = _with_cells(spec, part)
    count, most = edges[-1], max(len(own.keys) for own in levels)
    is_spread = most * _ROWS_TO_CONDENSE > count or most * total.sums.width > _MOST_CONDENSED
    return part if is_spread or count < _LEAST_CONDENSED else Absorption.of_batch(spec, part)


def _with_cells(spec: Spec, part: LevelledRows) -> LevelledRows:
    """An entry has its row's weight. Analytic weights get room for a low word, and a count of the rows."""
    batch, total = part.rows.batch, part.total
    count, weights = length(batch), weights_of(spec, batch)
    values = np.ones((count, 3 if spec.weights.are_analytic else 1))
    if weights is not None:
        values[:, 0], values[:, 1:-1] = weights, 0
    part = part._replace(cells=Entries.of([own.codes for own in part.levels], values))
    if total.complete_rows.sum() == count:
        return part
    if not total.complete_rows.any():
        return part._replace(is_kept=np.zeros(count, bool))
    # Any combination of the columns shows which rows lack a value.
    table, width = encode(spec, batch).table, total.sums.width
    small = Twofold.of(np.full((width, 1), 2.0**-20))
    (sums,) = project(table, np.array([0, count]), np.zeros((1, width, 4)), small, rough=1)
    return part._replace(is_kept=np.isfinite(sums) & (values[:, 0] > 0))
