"""Folds that fixed effects cut across, as years cut across folds of firms.

For fitting, each fold absorbs the effects afresh from its own rows, so the slopes owe nothing to the rows held out.
Those are scored on what the whole fit's effects leave of them, which is the variation that the within R² is of.
The other rows enter that only through the effects, and their own effects have taken that part from what is fitted.
"""

import dataclasses
import functools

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
from comoment._numerics.derived import centred_like, sums_of_rows
from comoment._numerics.in_place import runs
from comoment._numerics.level_sums import means_only
from comoment._numerics.marginals import rounding_norms
from comoment._numerics.sums import Sums
from comoment._numerics.twofold_arithmetic import difference, with_products_added

# Of the degrees of freedom, and of each column's squares, that the effects leave of all the rows.
_LEAST_SHARE_LEFT = 0.25


def folds_with_own_effects(study: Study) -> FoldSums:
    assert study.effect is not None
    spec, summary, count = study.spec, study.summary, len(study.summary.counts)
    within, effect = _absorbed_by_fold(study)
    if within.layout != summary.layout:
        within, effect = (
            within.arranged(summary.layout),
            effect.changed(lambda own: own.arranged(summary.layout)),
        )
    keys, groups = coarser_keys(within, spec.groups)
    if spec.groups:
        groups = summary.places_of(keys)[groups]

    whole = study.sums_of(slice(None))
    sums = centred_like(within.sums, whole.of_groups(groups))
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

    scored = with_products_added(sums, _taken_by_own_effects(effect, study.effect, groups))
    folds, used = np.array(within.key_part(spec.fold_key), np.int64), np.flatnonzero(has_enough[groups])
    return FoldSums(sums.of_groups(used), groups[used], folds[used], count, scored=scored.of_groups(used))


def _taken_by_own_effects(own: FixedEffects, whole: FixedEffects, group_of_fold: np.ndarray) -> Sums:
    """For each fold, rows with the products of what its own effects fit, less what those of the whole fit do.

    That is orthogonal to what its own leave, so the two add up to what those of the whole fit leave.
    """
    places_in_whole = []
    for part, whole_part in zip(own.parts, whole.parts):
        keys, places = coarser_keys(part.levels, whole_part.levels.by)
        places_in_whole.append(whole_part.levels.places_of(keys)[places])
    total, columns = whole.total.sums, range(whole.total.sums.width)
    fold_means = own.total.sums.mean_gaps(columns, means_only(total).of_groups(group_of_fold))

    (codes, weights), taken = own.cells(), Sums.empty(len(group_of_fold), total.width)
    for run in runs(len(codes), 16 * total.width):
        levels = codes[run].T
        folds = own.parts[0].group_of_level[levels[0]]
        first, *others = [
            part.levels.sums.of_levels(places).gaps(total, group_of_fold[folds], columns)
            for part, places in zip(own.parts, levels)
        ]
        # Each effect's figures include the fold's means, which count only once.
        less = [difference(fold_means.of_columns(folds), gaps) for gaps in others]
        less.append(whole.gaps(tuple(map(np.take, places_in_whole, levels)), columns))
        rows = functools.reduce(difference, less, first).single * np.sqrt(weights[run])
        present, starts = np.unique(folds, return_index=True)
        taken.add(sums_of_rows(rows, np.append(starts, len(folds))), present)
    return taken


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
