"""Choose the quickest way to summarize a table's rows. Every way keeps the accuracy promise."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from comoment._numerics import costs
from comoment._numerics import fields as f
from comoment._numerics.columns import ColumnTable
from comoment._numerics.sums import Sums, accumulate, add_findings, exact_sums

Way = Callable[[ColumnTable, int, int], tuple[Sums, np.ndarray] | None]  # it may decline the rows

_COST_OF_TRYING = 500_000  # Python's share of the sparse and plain ways, in cycles for a whole batch
_DEARER_LATER = 3  # times, once reading and parsing have driven Python out of the caches
_FEWEST_PLAIN_ROWS = 2048
_NARROWEST_BY_GROUP = 48  # columns; with fewer, sorting the rows into groups takes most of the time


def sum_rows(
    table: ColumnTable, weighting: int, rows: int, exact: bool = False, is_later: bool = False
) -> tuple[Sums, np.ndarray]:
    """The sums of all the rows, and what was found of each column, as `accumulate` gives it.

    The error of plain products is small beside the variance of any combination of the columns, but not beside
    a difference of two summaries. A caller that subtracts them must ask for `exact` ones.
    `is_later` marks a batch that follows others, which bears only on speed.
    """
    way = _quicker_way(table, weighting, rows, exact, is_later)
    found = way(table, weighting, rows) if way else None
    return exact_sums(table, weighting, rows) if found is None else found


def sum_groups(table: ColumnTable, weighting: int, edges: np.ndarray, exact: bool) -> tuple[Sums, np.ndarray]:
    """The same for each group g, which has rows edges[g] to edges[g + 1]. Long groups each choose their own way."""
    groups = len(edges) - 1
    sums, usual_rows = Sums.empty(groups, table.width), int(edges[-1] - edges[0]) // max(groups, 1)
    if table.width < _NARROWEST_BY_GROUP or not _quicker_way(table, weighting, usual_rows, exact):
        return sums, accumulate(table, weighting, edges, sums)
    findings = np.zeros((table.width + 1, 3), np.int64)
    for group, (start, stop) in enumerate(itertools.pairwise(edges.tolist())):
        own, found = sum_rows(table.from_row(start), weighting, stop - start, exact)
        for whole, part in zip(sums, own):
            whole[group] = part[0]
        found[found[:, f.FAULT] > 0, f.FAULT] += start
        add_findings(findings, found)
    return sums, findings


def _quicker_way(
    table: ColumnTable, weighting: int, rows: int, exact: bool, is_later: bool = False
) -> Way | None:
    """Imported only when it is wanted, which spares a small job's start."""
    k, trying = table.width, _COST_OF_TRYING * (_DEARER_LATER if is_later else 1) / max(rows, 1)
    to_beat = costs.exact_cost(k, weighting) - trying
    if to_beat <= 0:
        return None
    plain_cost, sparse_cost = costs.plain_cost(k), math.inf
    if table.is_gated:
        gates = table.description[:k, f.GATE]
        dense, families = int((gates < 0).sum()), len(set(gates.tolist()) - {-1})
        # A category's columns add up to the constant, so finding their step doubles the cost of trying.
        plain_cost += k - dense + trying
        sparse_cost = costs.exact_cost(dense + families, weighting) + (6 + 4 * families) * (dense + families)
    if plain_cost < min(to_beat, sparse_cost) and not exact and rows >= max(_FEWEST_PLAIN_ROWS, 1.5 * k):
        from comoment._numerics.preconditioned import preconditioned_sums

        return preconditioned_sums
    if sparse_cost < to_beat:
        from comoment._numerics.sparse import sparse_sums

        return sparse_sums
    return None
