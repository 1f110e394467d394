"""The one scan, which decides for every pass which rows are kept.

A row is kept if the filter wants it, it has every key, its weight is above zero, and it has every value. The
first two are settled here, by `select`. The kernels find the last two as they read, which costs clean data nothing.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Generator, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from comoment._design.batching import BatchSize, batch_size, over_batches, short_table, summary_batch_size
from comoment._design.encoding import encode, group_codes, numeric
from comoment._design.spec import Spec
from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._moments.accumulate import BadValue, Encoded, in_parts, summarize
from comoment._moments.keys import spelled
from comoment._moments.labels import with_spelling_notes
from comoment._moments.limits import check_groups, group_bytes, may_be_refused
from comoment._moments.merging import Keyed, merged
from comoment._moments.summary import Moments
from comoment._numerics.threads import in_order
from comoment._sources import series
from comoment._sources.base import Distributed, Source
from comoment._sources.batches import length
from comoment._sources.memory import Batch, TableSource

Part = TypeVar("Part")
_EXACT_IF_ROBUST_BELOW = 20  # terms; from there exact products would cost several times the whole fit
_LEAST_WEIGHT, _MOST_WEIGHT, _MOST_COUNT = 1e-150, 1e150, 2.0**62
_MASKED_FROM, _LEAST_SHARE_TO_MASK = 50_000, 0.55  # of rows; fewer are quicker to copy than to pass over


class Selection(NamedTuple):
    """Some rows of a batch."""

    batch: Batch
    """Their columns."""
    start: int
    """How many rows the source has before the whole batch."""
    size: int
    """How many rows the whole batch has."""
    places: np.ndarray | None = None
    """Where they are in the whole batch; None if they are all of it, in order."""
    lacking: Mapping[str, int] = {}
    """How many rows were dropped for want of each key."""
    keyless: int = 0
    """How many were dropped for want of any."""
    keyless_by_group: Mapping[tuple[str, ...], int] = {}
    """Those of them that have a group, by its key as text."""
    wanted: np.ndarray | None = None
    """Which of them the filter wants, if the others are still here."""

    def taking(self, rows: np.ndarray) -> "Selection":
        """The rows at some of its positions."""
        batch = {name: series.rows_at(column, rows) for name, column in self.batch.items()}
        return self._replace(batch=batch, places=rows if self.places is None else self.places[rows])

    def without_drops(self) -> "Selection":
        """For a second summary of the same batch, which must not count its dropped rows again."""
        return Selection(self.batch, self.start, self.size, self.places)

    def rows_of(self, whole: np.ndarray) -> np.ndarray:
        """The same rows of an array that has all the source's, such as a block of its columns."""
        own = whole[self.start : self.start + self.size]
        return own if self.places is None else own[self.places]

    def place_of(self, row: int, label: str) -> str:
        """Where one of its rows is in the source, for a message."""
        number = self.start + 1 + (row if self.places is None else int(self.places[row]))
        return (
            phrase("Row {number:,} of {label}", number=number, label=label)
            if label.startswith("the ")
            else phrase("{label}, data row {number:,}", label=label, number=number)
        )


def select(spec: Spec, batch: Batch, start: int, may_mask: bool = False) -> Selection:
    """The rows that the filter wants, and that have every key.

    With `may_mask`, a long batch that keeps many of its rows is not copied: it comes whole, with `wanted`.
    """
    rows = Selection(batch, start, length(batch))
    if spec.where and (count := np.count_nonzero(wanted := spec.where(batch))) < rows.size:
        if may_mask and count >= max(_MASKED_FROM, _LEAST_SHARE_TO_MASK * rows.size):
            return rows._replace(wanted=wanted)
        rows = rows.taking(np.flatnonzero(wanted))
    if not (required := spec.required):
        return rows
    absences = {name: series.absent(rows.batch[name]) for name in required}
    if lacking := {name: int(absent.sum()) for name, absent in absences.items() if absent.any()}:
        keyless = np.logical_or.reduce(list(absences.values()))
        by_group = _count_by_group(spec, rows.batch, keyless) if lacking.keys() - spec.groups else {}
        rows = rows.taking(np.flatnonzero(~keyless))
        return rows._replace(lacking=lacking, keyless=int(keyless.sum()), keyless_by_group=by_group)
    return rows


def _count_by_group(spec: Spec, batch: Batch, wanted: np.ndarray) -> dict[tuple[str, ...], int]:
    if not spec.groups:
        return {}
    rows = np.flatnonzero(wanted)
    _, codes, keys = group_codes(
        {name: series.rows_at(batch[name], rows) for name in spec.groups}, spec.groups
    )
    counts = np.bincount(codes[codes >= 0], minlength=len(keys)).tolist()
    return {spelled(key): count for key, count in zip(keys, counts) if count}


def scan(
    source: Source, spec: Spec, work: Callable[[Selection], Part], size: BatchSize | None = None
) -> Generator[Part, None, None]:
    """`work` on the selected rows of each batch, in order."""
    size = size or batch_size(source, spec)
    return over_batches(source, spec, lambda batch, start: work(select(spec, batch, start)), size)


def first_pass(source: Source, spec: Spec, by: tuple[str, ...] = ()) -> Moments:
    """The summary of the kept rows, for each combination of the keys in `by`."""
    if not by and (table := short_table(source, spec)):
        summary = summarize_rows(spec, by, source.label, select(spec, table, 0))
    elif isinstance(source, Distributed):
        summary = source.reduce(spec.columns, functools.partial(_summarize_source, spec, by), merged)
    else:
        if by and isinstance(source, TableSource) and not spec.where:
            _check_groups_early(source, spec, by)
        summary = _summarize_source(spec, by, source)
    return concluded(summary, source, spec, summary)


def _check_groups_early(source: TableSource, spec: Spec, by: tuple[str, ...]) -> None:
    """A table's keys are all at hand, so a refusal need not wait for the groups to turn up."""
    keys, width = tuple(name for name in by if name in spec.keys), len(spec.terms)
    if keys and may_be_refused(length(table := source.batch(keys)) * group_bytes(width)):
        check_groups(len(group_codes(table, keys).keys), width, keys)


def concluded(summary: Moments, source: Source, spec: Spec, keyed: Keyed) -> Moments:
    """A pass's summary, with what can be said only once every row has been read."""
    if spec.weights:
        _check_total_weight(summary)
    notes = tuple(source.notes())
    if keyed.by or not summary.layout.is_plain:
        notes = with_spelling_notes(notes, summary.layout, keyed.by, keyed.keys)
    if notes or spec.where:
        return dataclasses.replace(summary, notes=notes, where=spec.where.text if spec.where else None)
    return summary


def _summarize_source(spec: Spec, by: tuple[str, ...], source: Source) -> Moments:
    work = functools.partial(_jobs, spec, by, source.label)
    size, may_mask = summary_batch_size(source, spec, grouped=bool(by)), not by and spec.is_maskable
    batches = over_batches(
        source, spec, lambda batch, start: work(select(spec, batch, start, may_mask)), size
    )
    with contextlib.closing(batches):
        return merged(
            part for jobs in batches for part in ([jobs] if isinstance(jobs, Moments) else in_order(jobs))
        )


def _jobs(
    spec: Spec, by: tuple[str, ...], label: str, rows: Selection
) -> Moments | list[Callable[[], Moments]]:
    """A batch's summary or, if that would be large, the work that gives it in parts."""
    first, *others = in_parts(_encoded(spec, by, rows))
    if not others:
        return _summarized(spec, label, rows, first)
    counted = rows.without_drops()
    jobs = [(rows, first), *((counted, part) for part in others)]
    return [functools.partial(_summarized, spec, label, *job) for job in jobs]


def summarize_rows(
    spec: Spec, by: tuple[str, ...], label: str, rows: Selection, exact: bool = False
) -> Moments:
    return _summarized(spec, label, rows, _encoded(spec, by, rows), exact)


def _encoded(spec: Spec, by: tuple[str, ...], rows: Selection) -> Encoded:
    encoded = encode(spec, rows.batch)
    if rows.wanted is not None:
        return encoded._replace(wanted=rows.wanted)
    return encoded._replace(groups=group_codes(rows.batch, by)) if by else encoded


def _summarized(spec: Spec, label: str, rows: Selection, encoded: Encoded, exact: bool = False) -> Moments:
    # Plain products keep a coefficient's digits only beside its classical error.
    exact = exact or (spec.robust and len(spec.terms) < _EXACT_IF_ROBUST_BELOW)
    exact = exact or len(spec.effects) > 1  # what they explain is subtracted from this summary
    try:
        summary = summarize(encoded, exact, is_later=rows.start > 0)
    except BadValue as bad:
        place = rows.place_of(bad.row, label)
        for term, span in encoded.layout.spans.items():
            if bad.column in span:
                raise infinite(place, ":".join(term)) from None
        raise _bad_weight(place, spec, rows.batch, bad.row) from None
    if not rows.keyless:
        return summary
    missing = {**summary.missing, **rows.lacking}
    return dataclasses.replace(
        summary, missing=missing, keyless=rows.keyless, keyless_by_group=rows.keyless_by_group
    )


def infinite(place: str, name: str) -> ComomentError:
    return ComomentError(
        phrase(
            '{place}: "{name}" is infinite, or undefined there. Correct the value, or make it missing to '
            "drop the row.",
            place=place,
            name=name,
        )
    )


def _bad_weight(place: str, spec: Spec, batch: Batch, row: int) -> ComomentError:
    (name,) = spec.weights.columns
    rule = phrase("A weight must be finite, and 0 or more")
    if spec.weights.are_counts:
        rule = phrase("A count must be a whole number, 0 or more; for fractions, use weights= (--weights)")
    return ComomentError(
        phrase(
            '{place}: "{name}" is {weight:g}. {rule}.',
            place=place,
            name=name,
            weight=numeric(batch, name)[1].floats()[row],
            rule=rule,
        )
    )


def _check_total_weight(summary: Moments) -> None:
    totals = summary.total_weights[summary.complete_rows > 0]
    most = _MOST_COUNT if summary.weights.are_counts else _MOST_WEIGHT
    if not ((totals >= _LEAST_WEIGHT) & (totals <= most)).all():
        raise ComomentError(
            f'The sum of "{summary.weights.column}" must lie between {_LEAST_WEIGHT:.0e} and {most:.0e}. Rescale it.'
        )
