"""The first pass for a penalized fit of more columns than rows, which keeps the rows and no co-moments."""

import dataclasses
import functools
from collections import Counter
from typing import NamedTuple

import numpy as np

from comoment._design.batching import batch_size
from comoment._design.encoding import group_codes, numeric, term_columns
from comoment._design.held import (
    HeldRows,
    TextCodes,
    check_held,
    held_rows,
    joined_labels,
    labels_in,
    rows_of_each,
)
from comoment._design.scan import Selection, first_pass, infinite, scan
from comoment._design.spec import Spec
from comoment._moments.layout import MOST_COLUMNS, NUMBER, Layout, Term
from comoment._moments.summary import Moments
from comoment._numerics.columns import Column, Gated
from comoment._numerics.marginals import Marginals, centred, has_fractions, low_words
from comoment._sources.base import Kind, Source
from comoment._sources.batches import length

WIDE_FROM = 200  # terms; with fewer a summary is quick, whatever the number of rows
PURPOSE = "A penalized fit of this many variables"


class _ReadRows(NamedTuple):
    """A batch. The first four have its kept rows; `groups`, `folds` and the masks have all that were selected."""

    values: np.ndarray
    low: dict[int, np.ndarray]
    weights: np.ndarray | None
    labels: dict[str, TextCodes]
    groups: np.ndarray
    folds: np.ndarray
    is_kept: np.ndarray
    is_dropped: np.ndarray
    missing: dict[str, int]
    precision: np.ndarray


def wide_pass(source: Source, spec: Spec) -> tuple[Moments, list[HeldRows]] | None:
    """Each group's means and sums of squares, and its rows. None if a summary would do the job more cheaply."""
    # A pass over a few columns counts the rows, and finds the groups, the levels and any bad weight.
    coded = _coded_terms(source, spec)
    narrow = first_pass(source, spec.with_terms(*(coded or spec.terms[:1])).without_folds(), spec.groups)
    if len(spec.terms) <= min(narrow.complete_rows.max(initial=0), MOST_COLUMNS) or not len(narrow.counts):
        return None
    known = narrow.layout.variables
    layout = Layout({name: known.get(name, NUMBER) for name in spec.variables}, spec.terms)
    check_held(narrow.rows_read, len(layout.names), PURPOSE)

    work = functools.partial(_read, spec, layout, narrow, source.label)
    parts = list(scan(source, spec, work, batch_size(source, spec)._replace(least=1 << 40, most=1 << 40)))
    missing = dict(sum((Counter(part.missing) for part in parts), Counter[str]()))
    precision = np.max([part.precision for part in parts], axis=0)
    sums, held = _by_group(spec, parts, len(narrow.counts))
    summary = dataclasses.replace(
        narrow,
        layout=layout,
        sums=Marginals.of_all_groups(sums),
        precision=precision * np.any([has_fractions(part.values) for part in parts], axis=0),
        missing=missing | dict(narrow.missing),
        notes=tuple(source.notes()),
    )
    return summary, held


def _coded_terms(source: Source, spec: Spec) -> list[Term]:
    """All but the columns of plain numbers that enter as they are, and in no product."""
    schema, plain = source.schema, (Kind.NUMBER, Kind.BOOLEAN)
    coded = {name for name in spec.variables if name in spec.recipes or schema[name] not in plain}
    coded.update(name for term in spec.terms if len(term) > 1 for name in term)
    return [term for term in spec.terms if term[0] in coded]


def _read(spec: Spec, layout: Layout, narrow: Moments, label: str, rows: Selection) -> _ReadRows:
    batch, size = rows.batch, length(rows.batch)
    columns = [own for term in term_columns(spec, batch, layout, strict=False)[1] for own in _ungated(term)]
    values = np.array([column.floats() for column in columns]).T
    weights = numeric(batch, spec.weights.column)[1].floats() if spec.weights.column else None

    # Only a column whose sum is not finite can have a value that is missing or infinite.
    with np.errstate(all="ignore"):
        suspects = np.flatnonzero(~np.isfinite(np.ones(size) @ values))
    counts_at_all = np.ones(size, bool) if weights is None else weights != 0
    absent = np.isnan(values[:, suspects]) & counts_at_all[:, None]
    is_kept = ~absent.any(axis=1) if weights is None else ~absent.any(axis=1) & (weights > 0)
    for row, suspect in np.argwhere(np.isinf(values[:, suspects]) & is_kept[:, None])[:1]:
        raise infinite(rows.place_of(row, label), layout.names[suspects[suspect]])
    lacking = {layout.names[at]: int(count) for at, count in zip(suspects, absent.sum(axis=0))}

    kept = slice(None) if is_kept.all() else np.flatnonzero(is_kept)
    groups = np.zeros(size, np.int64)
    if spec.groups:
        _, codes, keys = group_codes(batch, spec.groups)
        groups = narrow.places_of(keys)[codes]
    return _ReadRows(
        values[kept],
        {at: low[kept] for at, column in enumerate(columns) if (low := low_words(column)) is not None},
        None if weights is None else weights[kept].copy(),
        labels_in(spec, batch, kept),
        groups,
        batch[spec.fold_key] if spec.folding else np.zeros(size, np.int32),
        is_kept,
        counts_at_all & ~is_kept,
        {name: count for name, count in lacking.items() if name in layout.variables and count},
        np.array([column.precision() if column.values.dtype.kind == "f" else 0.0 for column in columns]),
    )


def _ungated(term: Column | Gated) -> list[Column]:
    if isinstance(term, Column):
        return [term]
    column = term.column or Column(np.ones(len(term.codes), np.uint8))
    missing = (term.codes < 0) | np.isnan(column.floats())
    return [
        column._replace(values=np.where(term.codes == level, column.values, 0), missing=missing)
        for level in term.levels
    ]


def _by_group(spec: Spec, parts: list[_ReadRows], count: int) -> tuple[list[Marginals], list[HeldRows]]:
    def joined(arrays: list[np.ndarray]) -> np.ndarray:
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    groups, folds, is_kept, is_dropped = (
        joined([getattr(part, name) for part in parts])
        for name in ("groups", "folds", "is_kept", "is_dropped")
    )
    values, labels = joined([part.values for part in parts]), joined_labels([part.labels for part in parts])
    weights = joined([part.weights for part in parts if part.weights is not None]) if spec.weights else None
    low = {
        at: joined([part.low.get(at, np.zeros(len(part.values))) for part in parts])
        for at in {at for part in parts for at in part.low}
    }
    dropped, fold_counts = np.bincount(groups[is_dropped], minlength=count), np.zeros(count, np.int64)
    np.maximum.at(fold_counts, groups, folds + 1)
    folds = folds[is_kept]

    sums, held = [], []
    for group, rows in enumerate(rows_of_each(groups[is_kept], count)):
        own_weights = None if weights is None else weights[rows]
        own, marginals = centred(values[rows], {at: words[rows] for at, words in low.items()}, own_weights)
        marginals.add_dropped(dropped[group])
        sums.append(marginals)
        held.append(held_rows(own, own_weights, labels, rows))
        if spec.folding:
            held[-1] = held[-1]._replace(folds=folds[rows], fold_count=int(fold_counts[group]))
    return sums, held
