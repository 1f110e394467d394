"""Summarize one batch of numeric columns."""

import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._moments.layout import Layout
from comoment._moments.merging import check_groups
from comoment._moments.summary import Moments
from comoment._numerics import fields as f
from comoment._numerics.columns import Table
from comoment._numerics.factor import well_conditioned
from comoment._numerics.sums import Sums, accumulate, arrange
from comoment._numerics.threads import in_order

SHORTCUT_FROM = 32  # columns; below this, reading the rows costs as much as multiplying them
_PILOT_ROWS, _PILOT_COLUMNS = 1024, 128
_GROUPED_JOB = 1 << 19  # cells


class Groups(NamedTuple):
    by: tuple[str, ...]
    codes: np.ndarray  # each row's place in `keys`, or −1
    keys: Sequence[Hashable]


class Encoded(NamedTuple):
    """A batch, ready for the kernels."""

    layout: Layout
    table: Table
    rows: int
    weighting: int = f.UNWEIGHTED
    weight_name: str | None = None
    groups: Groups | None = None


class BadValue(Exception):
    """An infinity or an impossible weight. The caller knows the place, and words the refusal."""

    def __init__(self, column: int, row: int) -> None:
        self.column, self.row = column, row


def summarize(batch: Encoded) -> Moments:
    """A grouped batch uses the thread pool itself; the caller runs the others side by side."""
    layout, table, k, keyless = batch.layout, batch.table, batch.table.width, 0
    if batch.groups:
        sums, findings, keyless = _by_group(batch, batch.groups)
    else:
        sums, findings = _whole(batch)
    missing = {}
    if findings[:, f.FAULT].any():
        row, column = min((int(row), column) for column, row in enumerate(findings[:, f.FAULT]) if row)
        raise BadValue(column, row - 1)
    if findings[:, f.MISSING].any():
        counts = {":".join(term): findings[span[0], f.MISSING] for term, span in layout.spans.items() if span}
        for term in [term for term in layout.terms if len(term) > 1 and all(name in counts for name in term)]:
            counts.pop(":".join(term), None)  # its factors already account for it
        counts[str(batch.weight_name)] = findings[k, f.MISSING]
        missing = {name: int(count) for name, count in counts.items() if count}
    by, _, keys = batch.groups or ((), None, ())
    if keyless:
        missing[", ".join(by)] = keyless
    precision = (findings[:k, f.INEXACT] > 0) * table.eps
    return Moments(layout, sums, precision, missing, batch.weighting, batch.weight_name, by, keys, keyless)


def _whole(batch: Encoded) -> tuple[Sums, np.ndarray]:
    table, k, edges = batch.table, batch.table.width, np.array([0, batch.rows])
    # Plain products are twice as fast, and safe where their error is small in every direction.
    if k >= SHORTCUT_FROM and batch.rows >= 4 * _PILOT_ROWS and batch.rows >= 2 * k and _looks_safe(batch):
        sums = Sums.empty(1, k)
        findings = accumulate(table, batch.weighting, edges, sums, shortcut=True)
        if well_conditioned(sums.cross[0, :, :, 0]):
            return sums, findings
    sums = Sums.empty(1, k)
    return sums, accumulate(table, batch.weighting, edges, sums)


def _looks_safe(batch: Encoded) -> bool:
    """A cheap trial on a corner of the batch, so that collinear data is seldom read twice."""
    if batch.table.is_gated:  # a category's indicators always sum to a constant
        return False
    corner = batch.table.last(_PILOT_COLUMNS)
    sums = Sums.empty(1, corner.width)
    accumulate(corner, batch.weighting, np.array([0, _PILOT_ROWS]), sums, shortcut=True)
    return well_conditioned(sums.cross[0, :, :, 0])


def _by_group(batch: Encoded, groups: Groups) -> tuple[Sums, np.ndarray, int]:
    count, k = len(groups.keys), batch.table.width
    check_groups(count, k, groups.by)
    order, edges = arrange(groups.codes, count)
    sums = Sums.empty(count, k)
    starts = np.searchsorted(edges[:-1], np.arange(edges[0], edges[-1], _GROUPED_JOB // (k + 1)))
    cuts = np.unique(np.append(starts, count)).tolist()
    jobs = [
        functools.partial(
            accumulate, batch.table, batch.weighting, edges[a : b + 1], sums.of_groups(slice(a, b)), order
        )
        for a, b in zip(cuts, cuts[1:])
    ]
    found = np.array([np.zeros((k + 1, 3), np.int64), *in_order(jobs)])
    findings = found.sum(axis=0)
    findings[:, f.FAULT] = found[:, :, f.FAULT].max(axis=0)
    return sums, findings, int(edges[0])
