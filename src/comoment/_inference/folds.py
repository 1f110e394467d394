"""The moments of each fold, and of the rows outside it."""

from collections.abc import Iterator, Sequence

import numpy as np

from comoment._design.folds import folds_at, positions_within
from comoment._design.study import Study
from comoment._moments.merging import coarser_keys
from comoment._numerics.sums import Sums


def fold_sums(study: Study) -> list[Sums]:
    """For each fold, the sums of its rows in each group. A saved summary's groups are dealt into folds whole."""
    cells, spec = study.cells, study.spec
    assert cells is not None
    assert spec.folding is not None
    _, group_of_cell = coarser_keys(cells, spec.groups)
    if study.source is None:
        fold_of_cell = folds_at(positions_within(group_of_cell), spec.folding)
    else:
        fold_of_cell = np.array(cells.key_part(spec.fold_key), np.int64)
    groups = len(study.summary.counts)
    return [
        cells.sums.combined(groups, np.where(fold_of_cell == fold, group_of_cell, -1))
        for fold in np.unique(fold_of_cell)
    ]


def training_sums(folds: Sequence[Sums], outside: Sums | None = None) -> Iterator[Sums]:
    """For each fold in turn, the sums of all the others. Halving keeps the merges to k log k, and never subtracts."""
    outside = outside or Sums.empty(len(folds[0].kept_rows), folds[0].width)
    if len(folds) == 1:
        yield outside
        return
    first, second = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    yield from training_sums(first, _together([outside, *second]))
    yield from training_sums(second, _together([outside, *first]))


def _together(parts: Sequence[Sums]) -> Sums:
    groups = np.arange(len(parts[0].kept_rows))
    total = Sums.empty(len(groups), parts[0].width)
    for part in parts:
        total.add(part, groups)
    return total
