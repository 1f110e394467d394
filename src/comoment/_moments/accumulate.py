"""Summarize one batch of numeric columns."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._moments.layout import Layout
from comoment._moments.merging import check_groups
from comoment._moments.summary import Moments
from comoment._moments.weights import UNWEIGHTED, Weights
from comoment._numerics import fields as f
from comoment._numerics.columns import Table
from comoment._numerics.factor import well_conditioned
from comoment._numerics.sums import Sums, accumulate

SHORTCUT_FROM = 20  # columns; below this, reading the rows costs as much as multiplying them
_PILOT_ROWS, _PILOT_COLUMNS = 1024, 128


class Groups(NamedTuple):
    by: tuple[str, ...]
    codes: np.ndarray  # each row's place in `keys`, or −1
    keys: Sequence[Hashable]


class Encoded(NamedTuple):
    """A batch, ready for the kernels."""

    layout: Layout
    table: Table
    rows: int
    weights: Weights = UNWEIGHTED
    groups: Groups | None = None


class BadValue(Exception):
    """An infinity or an impossible weight. The caller knows the place, and words the refusal."""

    def __init__(self, column: int, row: int) -> None:
        self.column, self.row = column, row


def summarize(batch: Encoded) -> Moments:
    layout, table, k, keyless = batch.layout, batch.table, batch.table.width, 0
    if batch.groups:
        sums, findings, keyless = _by_group(batch, batch.groups)
    else:
        sums, findings = _whole(batch)
    missing = {}
    lacking, inexact, faults = findings.T.tolist()
    if any(faults):
        row, column = min((row, column) for column, row in enumerate(faults) if row)
        raise BadValue(column, row - 1)
    if any(lacking):
        counts = {":".join(term): lacking[span[0]] for term, span in layout.spans.items() if span}
        for term in [term for term in layout.terms if len(term) > 1 and all(name in counts for name in term)]:
            counts.pop(":".join(term), None)  # its factors already account for it
        counts[str(batch.weights.column)] = lacking[k]
        missing = {name: count for name, count in counts.items() if count}
    # A category without a level here has no column in which the kernel could find it missing.
    if batch.rows and (blank := [name for name, v in layout.variables.items() if v.levels == ()]):
        dropped = sums.tally[:, f.ROWS] + sums.tally[:, f.DROPPED]
        sums = Sums.empty(len(dropped), k)
        sums.tally[:, f.DROPPED] = dropped
        missing |= dict.fromkeys(blank, int(dropped.sum()))
    by, _, keys = batch.groups or ((), None, ())
    if keyless:
        missing[", ".join(by)] = keyless
    precision = np.array([eps * flag for eps, flag in zip(table.eps, inexact)])
    return Moments(layout, sums, precision, missing, batch.weights, by, keys, keyless)


def _whole(batch: Encoded) -> tuple[Sums, np.ndarray]:
    table, k, edges = batch.table, batch.table.width, np.array([0, batch.rows])
    # Plain products are twice as fast, and safe where their error is small in every direction.
    if k >= SHORTCUT_FROM and batch.rows >= 4 * _PILOT_ROWS and batch.rows >= 2 * k and _looks_safe(batch):
        sums = Sums.empty(1, k)
        findings = accumulate(table, batch.weights.kind, edges, sums, shortcut=True)
        if well_conditioned(sums.cross[0, :, :, 0]):
            return sums, findings
    sums = Sums.empty(1, k)
    return sums, accumulate(table, batch.weights.kind, edges, sums)


def _looks_safe(batch: Encoded) -> bool:
    """A cheap trial on a corner of the batch, so that collinear data is seldom read twice."""
    if batch.table.is_gated:  # a category's indicators always sum to a constant
        return False
    corner = batch.table.last(_PILOT_COLUMNS)
    sums = Sums.empty(1, corner.width)
    accumulate(corner, batch.weights.kind, np.array([0, _PILOT_ROWS]), sums, shortcut=True)
    return well_conditioned(sums.cross[0, :, :, 0])


def _by_group(batch: Encoded, groups: Groups) -> tuple[Sums, np.ndarray, int]:
    check_groups(len(groups.keys), batch.table.width, groups.by)
    table, edges = batch.table.by_group(groups.codes, len(groups.keys))
    sums = Sums.empty(len(groups.keys), table.width)
    findings = accumulate(table, batch.weights.kind, edges, sums)
    for column in np.flatnonzero(findings[:, f.FAULT]):  # back to the rows' own order
        findings[column, f.FAULT] = 1 + groups.codes.argsort(kind="stable")[findings[column, f.FAULT] - 1]
    return sums, findings, int(edges[0])
