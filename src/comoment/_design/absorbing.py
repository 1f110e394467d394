"""The first pass with a fixed effect, in memory for each level's means and one matrix for each group."""

import contextlib
import dataclasses
import functools
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.batching import BatchSize
from comoment._design.effects import FixedEffect
from comoment._design.encoding import encode, group_codes
from comoment._design.scan import Selection, concluded, scan, summarize_rows
from comoment._design.spec import Spec
from comoment._moments.keys import KeyIndex, stacked_keys
from comoment._moments.layout import Layout
from comoment._moments.levels import Levels
from comoment._moments.limits import check_levels_fit
from comoment._moments.merging import RunningTotal, coarser_keys
from comoment._moments.summary import Moments
from comoment._numerics.level_sums import LevelSums, with_comoments, without_spread
from comoment._numerics.sums import Sums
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
    codes: np.ndarray
    keys: Sequence[Hashable]


class Absorption:
    """The running sums of some rows: each group's total, what varies within its levels, and each level's means."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.by = spec, spec.level_keys
        self.total, self.within = RunningTotal(), RunningTotal()
        self.index, self.sums, self.layout = KeyIndex(), LevelSums.empty(0, 0), Layout({}, ())

    def add(self, part: "LevelledRows | Absorption") -> None:
        """A part that is an `Absorption` is used up."""
        if isinstance(part, LevelledRows):
            self._add_rows(part)
            return
        total, keys = part.total.result(), part.index.keys
        self.total.add(total)
        total, targets = self._make_room(total, keys)
        part.arranged(self.layout)
        _, groups = coarser_keys(Levels(self.by, keys, part.sums, False), self.spec.groups)
        between_parts = without_spread(total.sums)
        if total.complete_rows.any():
            self.sums.add_levels(part.sums, targets, groups, between_parts)
        self.within.add(part.within.result())
        self._pool(total, between_parts)

    def _add_rows(self, part: LevelledRows) -> None:
        self.total.add(part.total)
        total, numbers = self._make_room(part.total, part.keys)
        pooled = without_spread(total.sums)
        if total.complete_rows.any():
            table = encode(self.spec, part.rows.batch, self.layout).table
            self.sums.add_rows(table, bool(self.spec.weights), numbers[part.codes], part.edges, pooled)
        self._pool(total, pooled)

    def _make_room(self, total: Moments, keys: Sequence[Hashable]) -> tuple[Moments, np.ndarray]:
        """For a part's levels and columns. Return its total in the running layout, and the number of each level."""
        numbers, layout = self.index.numbered(keys), self.total.layout
        check_levels_fit(len(self.index), len(layout.cells), self.by, already=len(self.sums))
        self.arranged(layout).sums.grow(len(self.index))
        return total.arranged(layout), numbers

    def _pool(self, total: Moments, pooled: Sums) -> None:
        self.within.add(dataclasses.replace(total, sums=pooled))

    def arranged(self, layout: Layout) -> "Absorption":
        """Itself, with its levels' columns in another order."""
        if layout != self.layout:
            self.sums.rearrange(layout.places_in(self.layout))
            self.layout = layout
        return self

    def of_response(self, stacked: Spec, layout: Layout, columns: Sequence[int], place: int) -> "Absorption":
        """Some of its columns, as one response of a stack, whose layout is given."""
        own = Absorption(stacked)
        for theirs, ours in (own.total, self.total), (own.within, self.within):
            summary = ours.result().arranged(self.layout)
            keys, sums = (
                stacked_keys([place], summary.by, summary.keys),
                summary.sums.of_columns(np.array(columns)),
            )
            theirs.add(
                Moments(layout, sums, summary.precision[columns], {}, summary.weights, stacked.groups, keys)
            )
        own.index.numbered(stacked_keys([place], self.by, self.index.keys))
        own.sums, own.layout = self.sums.of_columns(columns), layout
        return own

    def result(self, source: Source) -> tuple[Moments, FixedEffect]:
        """The summary of what varies within the levels, and the levels."""
        keys, order = self.index.in_order()
        if order is not None:
            self.sums.reorder(order)
        levels = Levels(self.by, keys, self.sums, self.spec.weights.are_counts)
        total = concluded(self.total.result().arranged(self.layout), source, self.spec, levels)
        pooled = self.within.result().arranged(self.layout)
        within = dataclasses.replace(total, sums=with_comoments(total.sums, pooled.sums))
        (name,) = self.spec.effects
        return within, FixedEffect(name, levels, total, coarser_keys(levels, self.spec.groups)[1])


def absorb_rows(source: Source, spec: Spec) -> tuple[Moments, FixedEffect]:
    if isinstance(source, Distributed):
        work, combine = functools.partial(_absorb_source, spec), functools.partial(absorbed, spec)
        found: Absorption = source.reduce(spec.columns, work, combine)
        return found.result(source)
    return _absorb_source(spec, source).result(source)


def _absorb_source(spec: Spec, source: Source) -> Absorption:
    parts = scan(source, spec, functools.partial(levelled, spec, source.label), absorption_batches(spec))
    with contextlib.closing(parts):
        return absorbed(spec, parts)


def absorption_batches(spec: Spec) -> BatchSize:
    most = max(_BATCH_CELLS // (len(spec.terms) + 2 * len(spec.categories) + 1), 1 << 14)
    return BatchSize(most // 16, most, bytes_each=32 * _MOST_CONDENSED)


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
    _, codes, keys = group_codes(rows.batch, spec.level_keys)
    part = LevelledRows(total, rows, edges, codes, keys)
    is_spread = len(keys) * _ROWS_TO_CONDENSE > len(codes) or len(keys) * total.sums.width > _MOST_CONDENSED
    if is_spread or len(codes) < _LEAST_CONDENSED:
        return part
    return absorbed(spec, [part])
