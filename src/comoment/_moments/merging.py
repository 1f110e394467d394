"""Add summaries, aligning their columns by name, their levels, and their groups by key."""

import dataclasses
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from comoment._errors import ComomentError, listed
from comoment._moments.keys import KeyIndex
from comoment._moments.labels import with_spelling_notes
from comoment._moments.layout import NUMBER
from comoment._moments.ledger import entries_of, joined
from comoment._moments.summary import Moments
from comoment._numerics.sums import Sums

MOST_GROUPED_BYTES = 8 << 30
_FIRST = np.zeros(1, np.int64)


def check_groups(groups: int, width: int, by: Sequence[str]) -> None:
    most = MOST_GROUPED_BYTES // (16 * width * width + 32 * width + 40)
    if groups > most:
        raise ComomentError(
            f"{listed(by)} makes {groups:,} groups or more, and with {width:,} columns the limit is {most:,} "
            f"({MOST_GROUPED_BYTES >> 30} GB). Use fewer groups or columns, or filter the rows and work in parts."
        )


def merged(parts: Iterable[Moments]) -> Moments:
    """The summary of all the parts' rows. There must be at least one part, and none is changed."""
    parts = iter(parts)
    first, total = next(parts), None
    for part in parts:
        total = total or _Total(first)
        total.add(part)
    return total.result() if total else first


class _Total:
    """A running total that is merged into in place, so that a part costs its own size and not the total's."""

    def __init__(self, first: Moments) -> None:
        self.summary = dataclasses.replace(first, sums=Sums(*[array.copy() for array in first.sums]))
        self.index = KeyIndex()
        self.index.numbered(first.keys)
        self.missing, self.keyless = Counter(first.missing), first.keyless
        self.precision, self.notes = first.precision, dict.fromkeys(first.notes)
        self.inputs, self.conditions = first.inputs, {first.where: None}
        self.reading = first.reading

    def add(self, part: Moments) -> None:
        _check_alike(self.summary, part)
        if self.inputs or part.inputs:
            self.inputs, notes = joined(self.inputs or entries_of(self.result()), entries_of(part))
            self.notes.update(dict.fromkeys(notes))
        if part.layout != self.summary.layout:
            self.summary = dataclasses.replace(self.summary, precision=self.precision)
            self.summary, part = _typed_like(self.summary, part), _typed_like(part, self.summary)
            layout = self.summary.layout.union(part.layout)
            check_groups(len(self.index), len(layout.cells), part.by)
            self.summary = self.summary.arranged(layout)
            self.precision, part = self.summary.precision, part.arranged(layout)
        targets = self._targets(part.keys) if part.by else _FIRST
        if stated := self.summary.stated or part.stated:
            slack = sum(side.stated.slack for side in (self.summary, part) if side.stated)
            self.summary = dataclasses.replace(self.summary, stated=stated._replace(slack=np.asarray(slack)))
        self.summary.sums.add(part.sums, targets)
        self.precision = np.maximum(self.precision, part.precision)
        self.missing.update(part.missing)
        self.keyless += part.keyless
        self.conditions[part.where] = None
        if part.reading:
            self.reading = self.reading.followed_by(part.reading) if self.reading else part.reading
        self.notes.update(dict.fromkeys(part.notes))

    def _targets(self, keys: Sequence[Hashable]) -> np.ndarray:
        targets, places, sums = self.index.numbered(keys), self.index, self.summary.sums
        if len(places) > len(sums.kept_rows):
            check_groups(len(places), sums.width, self.summary.by)
            larger = Sums.empty(max(len(places), len(sums.kept_rows) * 3 // 2), sums.width)
            for room, old in zip(larger, sums):
                room[: len(old)] = old
            self.summary = dataclasses.replace(self.summary, sums=larger)
        return targets

    def result(self) -> Moments:
        keys: list[Any] = sorted(self.index.places)
        sums, notes = self.summary.sums, [*self.notes, *self._condition_notes()]
        if self.summary.by:
            sums = sums.of_groups(np.fromiter(map(self.index.places.get, keys), np.int64, len(keys)))
        return dataclasses.replace(
            self.summary,
            sums=sums,
            keys=tuple(keys),
            precision=self.precision,
            missing=dict(self.missing),
            keyless=self.keyless,
            notes=with_spelling_notes(notes, self.summary.layout, self.summary.by, keys),
            inputs=self.inputs,
            reading=self.reading,
            where=self.summary.where if len(self.conditions) == 1 else None,
        )

    def _condition_notes(self) -> list[str]:
        if len(self.conditions) == 1:
            return []
        parts = [
            f"rows where {condition}" if condition else "unfiltered rows" for condition in self.conditions
        ]
        return [f"The summary adds up parts that were filtered differently: {'; '.join(parts)}."]


def _typed_like(summary: Moments, other: Moments) -> Moments:
    """A column with no values reads as numbers, so a summary of no rows takes the other's word for its type."""
    if summary.complete_rows.any() or summary.stated:
        return summary
    ours, theirs = summary.layout.variables, other.layout.variables
    variables = {name: theirs.get(name, own) if own == NUMBER else own for name, own in ours.items()}
    layout = dataclasses.replace(summary.layout, variables=variables)
    width = len(layout.cells)
    sums = summary.sums.of_columns(np.full(width, -1))
    return dataclasses.replace(summary, layout=layout, sums=sums, precision=np.zeros(width))


def _check_alike(a: Moments, b: Moments) -> None:
    if a.weights.kind != b.weights.kind:
        kinds = [side.weights.option if side.weights else "no weights" for side in (a, b)]
        raise ComomentError(
            f"One summary has {kinds[0]} and the other has {kinds[1]}, so they cannot be added. "
            "Summarize both with the same kind of weight."
        )
    if a.by != b.by:
        ways = [f"by {listed(side.by)}" if side.by else "without groups" for side in (a, b)]
        raise ComomentError(
            f"One summary is kept {ways[0]} and the other {ways[1]}, so they cannot be added. "
            "Summarize both the same way, or add their .pooled() summaries."
        )
    if any(side.stated and not all(side.stated[:3]) for side in (a, b)):
        raise ComomentError("Stated figures can be added only if each has its n, means and SDs. Supply them.")


def regrouped(summary: Moments, by: Sequence[str]) -> Moments:
    """Pool a grouped summary over the key columns that are not in `by`."""
    if tuple(by) == summary.by or not by:
        return summary if by else summary.pooled()
    return summary.combined(by, *coarser_keys(summary, by))


def coarser_keys(summary: Moments, by: Sequence[str]) -> tuple[Sequence[Any], np.ndarray]:
    """The keys that some of a summary's key columns make, and where each of its groups is among them."""
    if not by:
        return (), np.zeros(len(summary.counts), np.int64)
    parts = [summary.key_part(name) for name in by]
    coarse = parts[0] if len(by) == 1 else list(zip(*parts))
    places = {key: place for place, key in enumerate(sorted(set(coarse)))}
    return tuple(places), np.fromiter(map(places.__getitem__, coarse), np.int64, len(coarse))
