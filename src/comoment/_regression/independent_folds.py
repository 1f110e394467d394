"""Deal the folds again where the rows turn out to repeat one another, or to follow from one another."""

import dataclasses

import numpy as np

from comoment._design.held import HeldRows
from comoment._design.study import Study
from comoment._inference.axes import rounding_floor
from comoment._inference.dependence import find_dependence, groups_to_examine
from comoment._language import phrase
from comoment._moments.merging import coarser_keys
from comoment._moments.summary import Moments
from comoment._numerics.columns import Column, ColumnTable
from comoment._numerics.sums import Sums, Weighting, exact_sums


def with_independent_folds(study: Study, x: list[int], y: list[int]) -> Study:
    """Stretches of time, two-way folds and the levels of a fixed effect are a named design, and stay as they are."""
    folding = study.spec.folding
    if folding is None or folding.is_serial or folding.is_two_way or study.effect:
        return study
    if not (is_examined := groups_to_examine(study, len(x + y))).any():
        return study
    from comoment._inference.resampling import rows_in_memory

    held, independent, notes = list(rows_in_memory(study, "Cross-validation", is_examined)), {}, []
    for group in np.flatnonzero(is_examined).tolist():
        floor = rounding_floor(study.summary.of_group(group), slice(None))
        if found := find_dependence(held[group], np.arange(0), (np.array(x), np.array(y)), floor):
            independent[group] = found.independent(held[group], folding)
            notes += found.notes("cluster")
    if not independent:
        return study

    if study.summary.by:
        notes = [phrase("In some groups: {note}", note=note) for note in dict.fromkeys(notes)]
    study = dataclasses.replace(study, notes=(*study.notes, *notes))
    if not study.is_wide:
        return dataclasses.replace(study, cells=_cells_of(study, independent))
    held = [rows._replace(independent=independent.get(group)) for group, rows in enumerate(held)]
    return dataclasses.replace(study, held=held)


def _cells_of(study: Study, independent: dict[int, HeldRows]) -> Moments:
    """The study's summaries of its folds, with those of some groups made from other rows."""
    assert study.cells is not None
    cells, whole = study.cells, study.summary.sums
    _, group_of_cell = coarser_keys(cells, study.spec.groups)
    sums = Sums.empty(len(group_of_cell), whole.width)
    sums.add(
        cells.sums, np.where(np.isin(group_of_cell, list(independent)), -1, np.arange(len(group_of_cell)))
    )
    for group, rows in independent.items():
        assert rows.folds is not None
        values = np.ldexp(rows.values + whole.scaled_means()[group], whole.exponents()[group])
        weighting = Weighting.NONE if rows.weights is None else Weighting.ANALYTIC
        places = np.flatnonzero(group_of_cell == group)
        for fold in np.unique(rows.folds).tolist():
            own = rows.folds == fold
            weights = None if rows.weights is None else Column(rows.weights[own])
            table = ColumnTable(list(map(Column, np.ascontiguousarray(values[own].T))), weights)
            sums.add(exact_sums(table, weighting, int(own.sum()))[0], places[[fold % len(places)]])
    return dataclasses.replace(cells, sums=sums)
