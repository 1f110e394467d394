"""Choose the quickest way to summarize a table's rows. Every way keeps the accuracy promise."""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.columns import ColumnTable
from comoment._numerics.sums import Sums, exact_sums

# Costs are rough counts of processor cycles.
_COST_OF_TRYING = 300_000  # Python's share of the sparse and plain ways
_FEWEST_PLAIN_ROWS = 2048


def sum_rows(table: ColumnTable, weighting: int, rows: int, exact: bool = False) -> tuple[Sums, np.ndarray]:
    """The sums of all the rows, and what was found of each column, as `accumulate` gives it.

    The error of plain products is small beside the variance of any combination of the columns, but not beside
    a difference of two summaries. A caller that subtracts them must ask for `exact` ones.
    """
    k, found = table.width, None
    exact_cost = _exact_cost(k, weighting)
    if rows * exact_cost > _COST_OF_TRYING:
        plain_cost = k * (k + 24) / 16
        if exact or rows < max(_FEWEST_PLAIN_ROWS, 1.5 * k):
            plain_cost = np.inf
        sparse_cost = _sparse_cost(table, weighting) if table.is_gated else np.inf
        if rows * (exact_cost - min(plain_cost, sparse_cost)) > _COST_OF_TRYING:
            if sparse_cost < plain_cost:
                from comoment._numerics.sparse import sparse_sums

                found = sparse_sums(table, weighting, rows)
            else:
                from comoment._numerics.preconditioned import preconditioned_sums

                found = preconditioned_sums(table, weighting, rows)
    return found or exact_sums(table, weighting, rows)


def _exact_cost(columns: int, weighting: int) -> float:
    """For each row."""
    if weighting == f.UNWEIGHTED:
        return columns * (columns + 8) / 6
    return columns * (columns + 16) / 4


def _sparse_cost(table: ColumnTable, weighting: int) -> float:
    gates = table.description[: table.width, f.GATE]
    dense, families = int((gates < 0).sum()), len(set(gates.tolist()) - {-1})
    return _exact_cost(dense + families, weighting) + (3 + 4 * families) * (dense + families)
