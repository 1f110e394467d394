"""Folds that fixed effects cut across, as years cut across folds of firms.

Each fold absorbs the effects afresh from its own rows. So nothing that is estimated, but for the slopes, is shared
between the rows that are fitted and those that are held out.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from comoment._design.absorbing import absorb_folds
from comoment._design.effects import FixedEffects, absorb
from comoment._design.folds import folds_of_cells
from comoment._design.study import Study, with_clusters_dealt
from comoment._errors import ComomentError
from comoment._inference.folds import FoldSums
from comoment._moments.limits import check_folds
from comoment._moments.merging import coarser_keys
from comoment._moments.summary import Moments
from comoment._numerics.derived import centred_like
from comoment._numerics.marginals import rounding_norms
from comoment._numerics.twofold_arithmetic import scale_column

_LEAST_SHARE_LEFT = (
    0.25  # of the degrees of freedom, and each column's squares, that the effects leave of all the rows
)


def folds_with_own_effects(study: Study, responses: Sequence[int]) -> FoldSums:
    """More effects leave less, so each response is rescaled to the whole fit's sum of squares. R² is the folds' own."""
    assert study.effect is not None
    spec, summary, count = study.spec, study.summary, len(study.summary.counts)
    within, effect = _absorbed_by_fold(study)
    keys, groups = coarser_keys(within, spec.groups)
    if spec.groups:
        groups = summary.places_of(keys)[groups]

    whole = study.sums_of(slice(None))
    sums = centred_like(within.arranged(summary.layout).sums, whole.of_groups(groups))
    squares_left = np.zeros((count, whole.width))
    np.add.at(squares_left, groups, sums.squares())
    df_left = np.bincount(groups, within.counts - effect.parameters, count)
    has_rows = df_left > _LEAST_SHARE_LEFT * np.maximum(summary.counts - study.effect.parameters, 0)
    # In a fold of one state, the years' effects take all of a state's policy, which would then seem to be of no use.
    varies = np.sqrt(whole.squares()) > rounding_norms(whole, summary.precision)
    is_lost = varies & (squares_left < _LEAST_SHARE_LEFT * whole.squares())
    has_enough = has_rows & ~is_lost.any(axis=1)
    if not (summary.by or has_enough.all()):
        lost = f'"{summary.layout.names[is_lost.argmax()]}"' if has_rows.all() else "its rows"
        raise ComomentError(
            f"Each fold holds whole levels of {(spec.clusters or spec.effects)[0]} and has fixed effects of its own, "
            f"and those leave too little of {lost}. Use fewer folds (folds=, --folds), or deal a column with more "
            "levels: name it in cluster= (--cluster), or without clusters, first in absorb= (--absorb)."
        )

    used = np.flatnonzero(has_enough[groups])
    sums, groups = sums.of_groups(used), groups[used]
    for column in responses:
        left = squares_left[groups, column]
        ratios = np.divide(whole.squares()[groups, column], left, out=np.ones(len(left)), where=left > 0)
        scale_column(sums, column, np.sqrt(ratios))
    return FoldSums(sums, groups, np.array(within.key_part(spec.fold_key), np.int64)[used], count)


def _absorbed_by_fold(study: Study) -> tuple[Moments, FixedEffects]:
    spec = dataclasses.replace(study.spec, clusters=study.spec.clusters or study.spec.effects[:1])
    assert spec.folding is not None
    check_folds(spec.folding.folds, study.summary.sums.width)
    if (cells := study.cells) is None:
        source = study.rows("Cross-validation")
        return absorb_folds(source, with_clusters_dealt(source, spec))
    keys = zip(*map(cells.key_part, cells.by), folds_of_cells(cells, spec).tolist())
    cells = dataclasses.replace(cells, by=(*cells.by, spec.fold_key), keys=tuple(keys))
    return absorb(cells, dataclasses.replace(spec, groups=(*spec.groups, spec.fold_key)))
