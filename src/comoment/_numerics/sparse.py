"""Summarize rows that have large categories, exactly, without forming the categories' columns."""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.columns import ColumnTable, block_scratch
from comoment._numerics.native import Kernel
from comoment._numerics.sums import Sums, exact_sums

_scatter, _centre_scattered = Kernel("scatter.scatter"), Kernel("scatter.centre_scattered")
_NO_LEVEL = -2  # a gated column with this level is zero, but is missing or infinite wherever its family is
_MOST_CANCELLED = 2.0**10


def sparse_sums(table: ColumnTable, weighting: int, rows: int) -> tuple[Sums, np.ndarray] | None:
    """What `accumulate` finds of all the rows; None if a category's values need the exact kernel's scaling."""
    is_sparse = table.description[: table.width, f.GATE] >= 0
    while (found := _sums(table, weighting, rows, is_sparse)) is not None:
        # Sparse columns are summed about zero, which does not suit a level that has nearly all the weight.
        sums = found[0]
        offsets = sums.tally[0, f.WEIGHT] * sums.centre[0, :, f.ORIGIN] ** 2
        dominant = is_sparse & (offsets > _MOST_CANCELLED * sums.cross[0, :, :, 0].diagonal())
        is_sparse &= ~dominant
        if not dominant.any():
            return found
        if not is_sparse.any():
            break
    return None


def _sums(
    table: ColumnTable, weighting: int, rows: int, is_sparse: np.ndarray
) -> tuple[Sums, np.ndarray] | None:
    k, described = table.width, table.description
    dense, sparse = np.flatnonzero(~is_sparse), np.flatnonzero(is_sparse)
    gates, firsts, family_of = np.unique(described[sparse, f.GATE], return_index=True, return_inverse=True)

    # One column stands for each family, so that the exact kernel drops and refuses the right rows.
    markers = described[sparse[firsts]]
    markers[:, f.LEVEL] = _NO_LEVEL
    has_values = markers[:, f.KIND] != f.ONE
    values = markers[has_values]
    values[:, f.GATE] = -1
    compact = np.concatenate([described[dense], markers, values])
    first_value = len(dense) + len(gates)
    small, small_findings = exact_sums(table.with_columns(compact), weighting, rows)
    if (
        small_findings[:, f.FAULT].any()
        or small.exponents()[0, first_value:].any()
        or not small.tally[0, f.ROWS]
    ):
        return None

    value_places = np.where(has_values, first_value + has_values.cumsum() - 1, -1)
    families = np.column_stack([len(compact) + np.arange(len(gates)), value_places])
    levels = described[sparse, f.LEVEL]
    places = np.full((len(gates), levels.max() + 2), -1)
    places[family_of, levels] = sparse

    sums = Sums.empty(1, k)._replace(tally=small.tally)
    with_codes = table.with_columns(np.concatenate([compact, described[gates]]))
    with_dense, faults = np.zeros((len(dense) + 1, k, 2)), np.zeros((with_codes.width + 1, 3), np.int64)
    centres, cross = small.centre[0, : len(dense)], sums.cross[0]
    work = block_scratch(with_codes.width, rows), np.empty((len(gates), f.BLOCK), np.int64), np.zeros(5)
    _scatter(
        with_codes.description, weighting, rows, centres, families, places, with_dense, cross, faults, *work
    )
    if faults[:, f.FAULT].any():
        return None
    indicators = sparse[~has_values[family_of]]
    cross[indicators, indicators] = with_dense[-1, indicators]  # an indicator is its own square
    sums.centre[0, dense] = centres
    cross[np.ix_(dense, dense)] = small.cross[0, : len(dense), : len(dense)]
    _centre_scattered(small.tally[0], with_dense, dense, sparse, sums.centre[0], cross)

    findings = np.zeros((k + 1, 3), np.int64)
    findings[dense], findings[k] = small_findings[: len(dense)], small_findings[-1]
    findings[sparse] = small_findings[len(dense) + family_of]
    findings[sparse, f.INEXACT] = np.where(has_values, small_findings[value_places, f.INEXACT], 0)[family_of]
    return sums, findings
