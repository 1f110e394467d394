"""The mean of a column that a model may hold only through transforms, as it holds x in log(x)."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from comoment._design import derived
from comoment._design.encoding import numeric
from comoment._design.formula.expressions import Expression
from comoment._design.formula.nodes import Learn, Read
from comoment._design.formula.transforms import OrthogonalPolynomial, Scaling
from comoment._design.later import nothing, reduced
from comoment._design.projecting import Projected
from comoment._design.sample import has_rows
from comoment._design.study import ColumnMean, Study
from comoment._errors import ComomentError, listed
from comoment._moments.layout import NUMBER, Layout
from comoment._regression.fit import Fit
from comoment._regression.interpret.tabulated import Single
from comoment._sources.series import DAYS

_Totals = tuple[np.ndarray, list[str | None]]  # columns × (sum, weight) × groups, and each column's unit


class ColumnMeans:
    """Over the fitted rows, with their weights. Where moments cannot tell, one pass serves all the groups."""

    def __init__(self) -> None:
        self._read: dict[tuple[Fit, str], ColumnMean] = {}

    def of(self, single: Single, column: str, recipes: Mapping[str, Expression]) -> Any:
        study = single.fit.model.study
        if (found := mean_from_moments(study, column, recipes)) is not None:
            return as_value(*found)
        if saved := study.column_means.get(column):
            return as_value(saved.by_group.item(), saved.unit)
        if not has_rows(study):
            raise ComomentError(
                f'"{column}" would be held at its mean, and the moments do not give that. Give it a value with '
                f"at= (--at {column}=VALUE), or pass rows that can be read again."
            )
        if (key := (single.among, column)) not in self._read:
            self._read[key] = means_from_rows(single.among.model.study, [column])[column]
        means, unit = self._read[key]
        return as_value(float(means[single.group]), unit)


def as_value(number: float, unit: str | None) -> Any:
    """A number of days or seconds, as the date or duration that it stands for."""
    if unit is None:
        return number
    if unit.endswith(DAYS):
        return np.datetime64(round(number * 86_400e6), "us")
    return np.timedelta64(round(number * 1e6), "us")


def mean_from_moments(
    study: Study, column: str, recipes: Mapping[str, Expression]
) -> tuple[float, str | None] | None:
    """Of a study without groups: the mean and its unit, if the moments determine it."""
    summary = study.effect.total if study.effect else study.summary
    if not summary.has_means:
        return None
    if (column,) in summary.layout.spans and summary.layout.variables[column].levels is None:
        mean = summary.sums.means_of(summary.layout.spans[(column,)]).item()
        return mean, summary.layout.variables[column].unit
    for name, variable in summary.layout.variables.items():
        node = recipes[name].node if name in recipes else Read(name)
        is_rescaled = isinstance(node, Learn) and node.argument == Read(column) and _is_linear(node)
        if variable.levels is not None or not (node == Read(column) or is_rescaled):
            continue
        with contextlib.suppress(derived.NotInSummary):  # it may be only in products
            definition: derived.Definitions = {name: {None: derived.stored(name)}}
            mean = float(
                derived.derived_summary(summary, Layout({name: NUMBER}, ((name,),)), definition, ()).mean[0]
            )
            return _before(node, mean) if isinstance(node, Learn) else mean, variable.unit
    return None


def _is_linear(node: Learn) -> bool:
    transform = node.transform
    return isinstance(transform, Scaling) or (
        isinstance(transform, OrthogonalPolynomial) and transform.degree == 1
    )


def _before(node: Learn, value: float) -> float:
    """The x that a linear transform takes to `value`."""
    transform, constants = node.transform, node.constants
    assert isinstance(transform, Scaling | OrthogonalPolynomial)
    assert isinstance(constants, tuple)
    centre = np.array(constants[1])
    return float(centre + (value - transform.apply(constants, centre)) / transform.slope(constants, centre))


def means_from_rows(study: Study, columns: Sequence[str]) -> dict[str, ColumnMean]:
    """One pass serves all the columns."""
    shape = (len(columns), 2, len(study.summary.counts))

    def totals(rows: Projected) -> _Totals:
        sums, units, filled = np.zeros(shape), [], np.diff(rows.runs.edges) > 0
        for own, column in zip(sums, columns):
            variable, numbers = numeric(rows.selection.batch, column)
            values = numbers.floats()[rows.kept]
            # A term such as is.na(x) keeps rows that lack x.
            weights = ~np.isnan(values) * (1.0 if rows.weights is None else rows.weights)
            if filled.any():
                both = np.array([weights * np.nan_to_num(values), weights])
                own[:, rows.runs.groups[filled]] = np.add.reduceat(both, rows.runs.edges[:-1][filled], axis=1)
            units.append(variable.unit)
        return sums, units

    def added(parts: Iterable[_Totals]) -> _Totals:
        sums, units = np.zeros(shape), list[str | None]([None] * len(columns))
        for more, own_units in parts:
            sums, units = sums + more, [unit or own for unit, own in zip(units, own_units)]
        return sums, units

    sums, units = reduced(study, nothing(study), totals, added, f"Finding the mean of {listed(columns)}")
    means = sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan)
    return dict(zip(columns, map(ColumnMean, means, units)))
