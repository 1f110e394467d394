"""The rows that clustered errors are summed over: the data's own, or stand-ins for a summary's cells."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from comoment._design.encoding import group_codes
from comoment._design.groups import group_slices
from comoment._design.later import later_pass
from comoment._design.projecting import Projected, Projection, Runs
from comoment._moments.limits import check_clusters_fit
from comoment._moments.merging import coarser_keys
from comoment._moments.summary import Moments
from comoment._numerics.derived import stand_in_rows
from comoment._numerics.project import project_twofold
from comoment._regression.model import Model
from comoment._regression.residuals import with_constant
from comoment._regression.variation import ratio

Part = TypeVar("Part")
_LONG_BATCH = 1 << 20  # rows; a batch costs something for each cluster in it


class ClusterRows(NamedTuple):
    """A batch of rows, sorted by group."""

    residuals: np.ndarray
    """Responses × rows."""
    basis: np.ndarray
    """Dimensions × rows."""
    weights: np.ndarray | None
    runs: Runs
    levels: np.ndarray | None
    """Each row's level of the fixed effect."""
    codes: np.ndarray
    """Each row's place in `clusters`."""
    clusters: Sequence[Hashable]
    """Their keys, which include their group's."""


def over_clusters(
    model: Model, projection: Projection, work: Callable[[ClusterRows], Part]
) -> Iterator[Part]:
    """`work` on each batch. The projection gives any residuals, and then the basis."""
    study, spec = model.study, model.study.spec
    keys = spec.cluster_keys
    combinations = projection.weights.shape[2]
    responses = combinations - len(model.x) - model.has_constant_term
    if cells := study.cluster_cells:
        return map(work, _stand_ins(model, projection, cells, keys, responses))

    def job(rows: Projected, codes: np.ndarray, clusters: Sequence[Hashable]) -> Part:
        residuals, basis = rows.values[:responses], with_constant(model, rows.values[responses:], rows)
        return work(ClusterRows(residuals, basis, rows.weights, rows.runs, rows.levels, codes, clusters))

    return over_coded_rows(model, projection, job)


def over_coded_rows(
    model: Model, projection: Projection, work: Callable[[Projected, np.ndarray, Sequence[Hashable]], Part]
) -> Iterator[Part]:
    """`work` on each batch of the data's own rows, with each row's place among the batch's clusters, and their keys."""
    spec = model.study.spec
    keys, scores = spec.cluster_keys, len(model.y) * len(model.labels)

    def job(rows: Projected) -> Part:
        _, codes, clusters = group_codes(rows.selection.batch, keys)
        check_clusters_fit(len(clusters), scores, already=0)
        return work(rows, codes[rows.kept].astype(np.int64, copy=False), clusters)

    most = min(max(4 * _LONG_BATCH // max(projection.weights.shape[2] + 1, scores), 4096), _LONG_BATCH)
    return later_pass(model.study, projection, job, "cluster=", most)


def _stand_ins(
    model: Model, projection: Projection, cells: Moments, keys: tuple[str, ...], responses: int
) -> Iterator[ClusterRows]:
    """A cell lies within one cluster and one level, so any rows with its moments give the same scores."""
    study, effect, columns = model.study, model.study.effect, np.array(projection.columns, np.int64)
    clusters, cluster_of_cell = coarser_keys(cells, keys)
    _, group_of_cell = coarser_keys(cells, study.spec.groups)
    level_of_cell = coarser_keys(cells, effect.levels.by)[1] if effect else None
    filled = np.flatnonzero(cells.counts > 0)
    filled = filled[np.argsort(group_of_cell[filled], kind="stable")]
    size = len(columns) + 1

    for run in group_slices(len(filled) // 16 + 1, len(columns)):
        own = filled[16 * run.start : 16 * run.stop]
        groups, levels = group_of_cell[own], None if level_of_cell is None else level_of_cell[own]
        units = model.summary.sums.of_groups(groups).of_columns(columns)
        about = units if model.intercept else None
        if effect and levels is not None:
            about = effect.levels.sums.of_levels(levels).of_columns(projection.columns).as_sums()
        rows, weights = stand_in_rows(cells.sums.of_groups(own).of_columns(columns), about, units)
        runs = Runs.of(np.repeat(groups, size))
        values = project_twofold(rows, runs.edges, projection.weights.of_groups(runs.groups))
        if model.has_constant_term:
            values[responses, ::size] = np.sqrt(ratio(1, model.summary.total_weights[groups]))
        present, codes = np.unique(cluster_of_cell[own], return_inverse=True)
        yield ClusterRows(
            values[:responses],
            values[responses:],
            weights,
            runs,
            None if levels is None else np.repeat(levels, size),
            np.repeat(codes, size),
            [clusters[at] for at in present.tolist()],
        )
