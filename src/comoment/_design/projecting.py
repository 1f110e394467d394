"""Rows as linear combinations of a study's columns: residuals, fitted values, variates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.coding import levels_present
from comoment._design.effects import MOST_CANCELLED, LevelsOfRows
from comoment._design.encoding import encode, group_codes, term_columns, unseen_levels, values_of, weights_of
from comoment._design.scan import Selection, infinite
from comoment._design.spec import Spec
from comoment._design.study import Study
from comoment._moments.layout import Layout
from comoment._moments.levels import Levels
from comoment._moments.summary import Moments
from comoment._numerics.cells import subtract_by_code
from comoment._numerics.columns import Column, ColumnTable
from comoment._numerics.level_sums import project_less
from comoment._numerics.project import about_zero, project
from comoment._numerics.twofold import Twofold
from comoment._numerics.twofold_arithmetic import centres_of
from comoment._sources.batches import length
from comoment._sources.memory import Batch

_ONLY_GROUP = np.zeros(1, np.int64)


class Projection(NamedTuple):
    """Linear combinations of some of a summary's columns, in its scaled units.

    Unless `centred` is false, a column is measured from its mean in the row's group, or in the row's level of
    a fixed effect.
    """

    columns: Sequence[int]
    weights: Twofold
    """Groups × columns × combinations."""
    centred: bool = True
    rough: int = 0
    """How many of the first combinations need no more than plain doubles."""
    responses: Sequence[int] = ()
    """The last combinations are these columns' fitted values. If `centred`, each gets its column's mean in the row's
    group or level before it is rounded, so a value far below that mean keeps its digits."""


class Runs(NamedTuple):
    """Rows that are sorted by group: those from edges[i] to edges[i + 1] are in groups[i]."""

    groups: np.ndarray
    edges: np.ndarray

    @staticmethod
    def whole(rows: int) -> "Runs":
        return Runs(_ONLY_GROUP, np.array([0, rows]))

    @staticmethod
    def of(sorted_groups: np.ndarray) -> "Runs":
        is_edge = np.ones(len(sorted_groups) + 1, bool)
        is_edge[1:-1] = sorted_groups[1:] != sorted_groups[:-1]
        (edges,) = is_edge.nonzero()
        return Runs(sorted_groups[edges[:-1]], edges)

    def each_row(self, by_group: np.ndarray) -> np.ndarray:
        """Figures whose last axis is the groups, with that axis as the rows, or as one that broadcasts to them."""
        own = by_group[..., self.groups]
        return own if len(self.groups) == 1 else np.repeat(own, np.diff(self.edges), axis=-1)

    def group_of(self, rows: np.ndarray) -> np.ndarray:
        return self.groups[np.searchsorted(self.edges, rows, side="right") - 1]

    def group_of_each_row(self) -> np.ndarray:
        return np.repeat(self.groups, np.diff(self.edges))

    def times(self, matrices: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each row's group's matrix times its values. Like them, the result has the rows as its last axis."""
        if len(self.groups) == 1:
            return matrices[self.groups[0]] @ values  # type: ignore[no-any-return]
        products = [(self.each_row(row.T) * values).sum(axis=0) for row in matrices.swapaxes(0, 1)]
        return np.reshape(products, (matrices.shape[1], values.shape[1]))

    def keeping(self, kept: np.ndarray) -> "Runs":
        """The runs of the rows at some positions, which are in order."""
        return Runs(self.groups, np.searchsorted(kept, self.edges))


class SummaryColumns(NamedTuple):
    """A selection's rows, as some of a summary's columns."""

    table: ColumnTable
    places: np.ndarray
    """Where each of the table's columns is in the summary."""

    def table_of(self, columns: np.ndarray) -> ColumnTable:
        in_table = np.empty(self.places.max() + 1, np.int64)
        in_table[self.places] = np.arange(len(self.places))
        return self.table.of_columns(in_table[columns])


class Projected(NamedTuple):
    """A batch of rows, sorted by group."""

    values: np.ndarray
    """Combinations × rows."""
    weights: np.ndarray | None
    runs: Runs
    levels: LevelsOfRows
    """Empty without a fixed effect."""
    selection: Selection
    encoded: SummaryColumns
    kept: np.ndarray | slice = slice(None)
    """Where the rows are in the selection."""

    def keeping(self, kept: np.ndarray) -> "Projected":
        weights = None if self.weights is None else self.weights[kept]
        runs, levels = self.runs.keeping(kept), tuple(places[kept] for places in self.levels)
        return self._replace(
            values=self.values[:, kept], weights=weights, runs=runs, levels=levels, kept=kept
        )

    def in_selection(self, figures: np.ndarray) -> np.ndarray:
        """A figure for each of these rows, as one for each of the selection's, with 0 for the others."""
        if isinstance(self.kept, slice):
            return np.ascontiguousarray(figures)
        whole = np.zeros(length(self.selection.batch), figures.dtype)
        whole[self.kept] = figures
        return whole

    @property
    def places(self) -> np.ndarray:
        """Each row's position in the source."""
        selection = self.selection
        in_batch = np.arange(selection.size) if selection.places is None else selection.places
        return selection.start + in_batch[self.kept]

    def in_place(self, figures: np.ndarray) -> np.ndarray:
        """Figures whose last axis is these rows, with that axis as all the batch's rows, and NaN for the others."""
        selection = self.selection
        if selection.places is None and isinstance(self.kept, slice):
            return figures
        whole = np.full((*figures.shape[:-1], selection.size), np.nan)
        whole[..., self.kept if selection.places is None else selection.places[self.kept]] = figures
        return whole


class Projector:
    """Applies a projection to batches that hold `spec`'s terms. The others of the study's count as their means.

    A row with a missing value gives NaN. So does one with a level or a group that the study lacks, unless the
    projector is `strict`: then it is refused. So is an infinite value in rows that are `new`.
    """

    def __init__(
        self, study: Study, projection: Projection, spec: Spec, new: bool = False, strict: bool = False
    ) -> None:
        summary = study.summary
        self._study, self._spec, self._new, self._strict = study, spec, new, strict
        self._layout = _layout_of_present_levels(summary, spec)
        is_whole = self._layout is summary.layout
        places = np.arange(summary.sums.width) if is_whole else self._layout.places_in(summary.layout)
        self._table_places = places
        self._rough = projection.rough
        centres = summary.sums.centres(places)
        self._centres = centres if projection.centred else about_zero(centres)
        weights = projection.weights.placed(projection.columns, len(summary.layout.names))
        self._weights = weights if is_whole else weights.of_rows(places)
        self._effects = study.effect.parts if study.effect else ()
        responses = list(projection.responses) if projection.centred else []
        if responses:
            self._means = centres_of(summary.sums.means_only(np.array(responses)))
        else:
            self._means = Twofold.zeros(len(centres), 1, 0)
        self._first_fitted, self._is_cancelled = weights.shape[2] - len(responses), False
        if study.effect:
            self._of_levels = _taken_off_by_levels(projection, responses)
            columns, of_levels = self._of_levels.columns, self._of_levels.weights
            self._level_centres = [part.centres(columns, of_levels) for part in self._effects]
            if not new and projection.rough < self._first_fitted:
                exact = slice(projection.rough, self._first_fitted)
                level_centres = [own[:, exact] for own in self._level_centres]
                self._is_cancelled = study.effect.dwarf(
                    level_centres, summary.sums, weights.of_columns(exact)
                )

    def __call__(self, rows: Selection) -> Projected:
        spec = self._spec
        rows, runs = self._sorted_by_group(rows)
        table = encode(spec, rows.batch, self._layout, strict=self._strict).table
        centres, weights, means = self._of_groups(runs)
        values = project(table, runs.edges, centres, weights, self._rough, means)
        if self._new and not np.isfinite(values[0]).all():
            _check_finite(spec, rows)
        levels = tuple(self._level_places(part.levels, rows.batch) for part in self._effects)
        if levels:
            self._take_off_effects(values, rows, runs, levels)
        encoded = SummaryColumns(table, self._table_places)
        return Projected(values, weights_of(spec, rows.batch), runs, levels, rows, encoded)

    def _of_groups(self, runs: Runs) -> tuple[np.ndarray, Twofold, Twofold]:
        """Each run's centres, weights and responses' means."""
        groups = runs.groups if self._study.summary.by else slice(None)
        return self._centres[groups], self._weights.of_groups(groups), self._means.of_groups(groups)

    def _take_off_effects(
        self, values: np.ndarray, rows: Selection, runs: Runs, levels: LevelsOfRows
    ) -> None:
        """In plain doubles, and then again in the rows where that cancels too much."""
        fitted, sizes = values[self._first_fitted :], np.zeros(())
        for places, level_centres in zip(levels, self._level_centres):
            sizes = np.maximum(sizes, np.abs(fitted))
            subtract_by_code(values, level_centres, places)
        if self._is_cancelled:
            np.copyto(values, self._less_effects(rows, runs, levels), where=~np.isnan(values))
        elif len(doubtful := np.flatnonzero((np.abs(fitted) < sizes / MOST_CANCELLED).any(axis=0))):
            own_levels = tuple(places[doubtful] for places in levels)
            again = self._less_effects(rows.taking(doubtful), runs.keeping(doubtful), own_levels)
            fitted[:, doubtful] = again[self._first_fitted :]

    def _less_effects(self, rows: Selection, runs: Runs, levels: LevelsOfRows) -> np.ndarray:
        """The values, with the effects taken off before they are rounded."""
        assert self._study.effect is not None
        _, columns = term_columns(self._spec, rows.batch, self._layout, self._strict)
        gaps = self._study.effect.gaps(levels, self._of_levels.columns)
        weights_of_gaps = self._of_levels.weights.of_groups(runs.groups)
        return project_less(columns, runs.edges, *self._of_groups(runs), gaps, weights_of_gaps)

    def _sorted_by_group(self, rows: Selection) -> tuple[Selection, Runs]:
        summary = self._study.summary
        if not summary.by:
            return rows, Runs.whole(length(rows.batch))
        groups = self._places(summary, rows.batch)
        # NumPy sorts 16-bit keys by radix, which is ten times as fast.
        order = np.argsort(groups.astype(np.int16 if len(summary.keys) < 2**15 else np.int64), kind="stable")
        order = order[np.count_nonzero(groups < 0) :]
        return rows.taking(order), Runs.of(groups[order])

    def _level_places(self, levels: Levels, batch: Batch) -> np.ndarray:
        places = levels.places_of_integers(batch.get(levels.by[0]))
        return self._places(levels, batch) if places is None or (places < 0).any() else places

    def _places(self, summary: Moments | Levels, batch: Batch) -> np.ndarray:
        """Each row's place among a summary's keys, or −1."""
        _, codes, keys = group_codes(batch, summary.by)
        places = summary.places_of(keys)
        if self._strict and (places < 0).any():
            unseen = [keys[at] for at in np.flatnonzero(places < 0).tolist()]
            raise unseen_levels(", ".join(summary.by), unseen, summary.keys)
        return places[codes]  # type: ignore[no-any-return]


def _taken_off_by_levels(projection: Projection, responses: list[int]) -> Projection:
    """Combinations of a level's means: those of the projection, less the responses' own in their fitted values."""
    if not responses:
        return projection
    groups, _, count = projection.weights.shape
    own = Twofold.identity(groups, len(responses)).placed(slice(count - len(responses), None), count).T
    return Projection([*projection.columns, *responses], Twofold.stacked([projection.weights, -own]))


def _layout_of_present_levels(summary: Moments, spec: Spec) -> Layout:
    if summary.layout.is_plain and spec.terms == summary.layout.terms:
        return summary.layout
    present = {} if summary.layout.is_plain else levels_present(summary)
    variables = {name: summary.layout.variables[name] for name in spec.variables}
    for name in present.keys() & variables:
        variables[name] = variables[name]._replace(levels=tuple(present[name]))
    layout = Layout(variables, spec.terms)
    return summary.layout if layout == summary.layout else layout


def _check_finite(spec: Spec, rows: Selection) -> None:
    for name in [name for name in spec.variables if name not in spec.categories]:
        _, values = values_of(spec, rows.batch, name)
        if isinstance(values, Column) and (is_infinite := np.isinf(values.floats())).any():
            raise infinite(rows.place_of(int(is_infinite.argmax()), "the new data"), name)
