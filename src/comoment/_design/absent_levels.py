"""Rows with a level that their own group never had."""

from collections.abc import Sequence

import numpy as np

from comoment._design.encoding import values_of
from comoment._design.projecting import Projected
from comoment._design.study import Study
from comoment._moments.layout import Term


def has_absent_level(study: Study, terms: Sequence[Term], rows: Projected) -> np.ndarray:
    """The group's own fit would have no coefficient for it."""
    layout, runs = study.summary.layout, rows.runs
    has_values = study.summary.sums.of_groups(runs.groups).has_values()
    run_of_row = np.repeat(np.arange(len(runs.groups)), np.diff(runs.edges))
    is_absent = np.zeros(len(run_of_row), bool)
    for name in {name for term in terms for name in term if layout.variables[name].levels is not None}:
        variable, codes = values_of(study.spec, rows.selection.batch, name)
        assert isinstance(codes, np.ndarray)
        places = {str(level): place for place, level in enumerate(variable.levels or ())}
        is_present = np.zeros((len(runs.groups), len(places) + 1), bool)
        for column, cell in enumerate(layout.cells):
            if name in (levels := dict(cell)) and str(levels[name]) in places:
                is_present[:, places[str(levels[name])]] |= has_values[:, column]
        is_absent |= ~is_present[run_of_row, codes[rows.kept]]
    return is_absent
