"""Standard errors that allow for any correlation within clusters: CR1."""

import dataclasses
import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.folds import scrambled
from comoment._design.later import nothing
from comoment._design.projecting import Projected, Projection
from comoment._errors import ComomentError
from comoment._moments.keys import KeyIndex
from comoment._moments.labels import key_spelling_notes
from comoment._moments.limits import check_clusters_fit
from comoment._numerics.derived import products_about, sums_of_rows, uncentred_root
from comoment._numerics.project import sums_by_code
from comoment._numerics.sums import Sums
from comoment._regression.cluster_rows import ClusterRows, over_clusters, over_coded_rows
from comoment._regression.few_treated import few_treated
from comoment._regression.fit import Fit
from comoment._regression.model import Model
from comoment._regression.records import Sandwich
from comoment._regression.residuals import basis_weights, only_residuals, residual_projection
from comoment._regression.unrotated import Unrotated
from comoment._regression.variation import ratio

_SINGULAR = 1e-6  # of sigma: an error this small in some direction calls for a look at why
_HEAVY = 0.1  # the leverage of a cluster from which it may hold a direction that crosses the fixed effect
_SAME = 1e-11


class _Scores(NamedTuple):
    """The last axis of each array is the clusters."""

    clusters: Sequence[Hashable]
    groups: np.ndarray
    totals: np.ndarray
    """Their rows that bear on the slopes; their leverage; then each response's score in each dimension."""
    levels: np.ndarray | None
    codes: np.ndarray


class _Totals:
    """Each cluster's scores so far, and whether each level of the fixed effect has kept to one cluster."""

    def __init__(self, model: Model, dimensions: int) -> None:
        effect = model.study.effect
        self.index = KeyIndex()
        self.groups = np.zeros(0, np.int64)
        self.totals = np.zeros((2 + len(model.y) * dimensions, 0))
        self._homes = np.full(len(effect.levels.keys) if effect else 0, -1)
        self.has_strayed = np.zeros(len(self._homes), bool)

    def add(self, part: _Scores) -> None:
        numbers = self.index.numbered(part.clusters)
        if (more := len(self.index) - len(self.groups)) > 0:
            check_clusters_fit(len(self.index), len(self.totals), already=len(self.groups))
            more = max(more, len(self.groups) // 8)
            self.groups = np.concatenate([self.groups, np.zeros(more, np.int64)])
            self.totals = np.concatenate([self.totals, np.zeros((len(self.totals), more))], axis=1)
        self.totals[:, numbers] += part.totals
        self.groups[numbers] = np.maximum(self.groups[numbers], part.groups)
        if part.levels is not None:
            clusters, before = numbers[part.codes], self._homes[part.levels]
            self._homes[part.levels] = clusters
            strayed = (self._homes[part.levels] != clusters) | ((before >= 0) & (before != clusters))
            self.has_strayed[part.levels[strayed]] = True


def clustered(fit: Fit) -> Sandwich:
    model, effect, groups = fit.model, fit.model.study.effect, len(fit.model.summary.counts)
    columns = Unrotated.of(model, in_plain_doubles=True) if model.study.cluster_cells is None else None
    if columns:
        dimensions = len(columns.columns) + 1
        parts = over_coded_rows(model, only_residuals(fit), functools.partial(_unrotated_scores, columns))
    else:
        dimensions = len(model.labels)
        parts = over_clusters(model, residual_projection(fit), functools.partial(_scores, model))
    found = _Totals(model, dimensions)
    for part in parts:
        found.add(part)
    # As in fixest, a level with a single row counts in no correction for sample size.
    (counted,) = (found.totals[0] > 0).nonzero()
    counted = counted[found.groups[counted].argsort(kind="stable")]
    group_of_cluster = found.groups[counted]
    edges = group_of_cluster.searchsorted(np.arange(groups + 1))
    clusters = edges[1:] - edges[:-1]
    if not model.summary.by:
        check_clusters(model, int(clusters[0]))

    df, rows, crosses = fit.df_resid.reshape(groups), model.summary.counts, np.zeros(groups, bool)
    # One whose levels lie within clusters costs a single degree of freedom, as in fixest and Stata.
    if effect:
        rows, crosses[effect.group_of_level[found.has_strayed]] = rows - effect.singletons, True
        df = np.where(crosses | ~(df > 0), df, rows - fit.estimates.kept.sum(axis=1) - 1)
    scale = ratio(clusters, clusters - 1) * ratio(np.maximum(rows - 1, 0), df)
    scores = list(found.totals[2:].take(counted, axis=1).reshape(len(model.y), dimensions, len(counted)))
    if columns:
        scores = [columns.turned(own) for own in scores]
    root = np.stack([uncentred_root(sums_of_rows(own, edges)) for own in scores], axis=1)

    blind = [np.zeros((groups, len(model.labels), 0))]
    if _is_singular(fit, root):
        blind.append(_directions_in_one_cluster(model, found, columns))
    if effect and (crosses[found.groups] & (found.totals[1] >= _HEAVY)).any():
        blind.append(_directions_across_levels(model, found))
    df_tests = np.where(clusters > 1, clusters - 1, np.nan)
    root *= np.sqrt(scale)[:, None, None, None]
    keys = model.study.spec.cluster_keys
    notes = key_spelling_notes(keys, found.index.keys)
    treated = few_treated(fit, scores, group_of_cluster)
    return Sandwich("CR1", root, df_tests, np.concatenate(blind, axis=2), clusters, notes, treated)


def check_clusters(model: Model, count: int) -> None:
    if count < 2:
        (column,) = model.study.spec.clusters
        raise ComomentError(f'Clustered errors need at least two clusters, and "{column}" has {count}.')


def _scores(model: Model, rows: ClusterRows) -> _Scores:
    def total(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(rows.codes, values, len(rows.clusters))

    effect, weights = model.study.effect, 1.0 if rows.weights is None else rows.weights
    totals = [total(None), np.zeros(len(rows.clusters))]
    if effect and rows.levels is not None:
        leverage = np.einsum("ij,ij->j", rows.basis, rows.basis) * weights
        totals = [total((effect.levels.counts > 1).take(rows.levels)), total(leverage)]
    for residuals in rows.residuals if rows.weights is None else rows.residuals * weights:
        totals += [total(dimension * residuals) for dimension in rows.basis]
    groups = np.zeros(len(rows.clusters), np.int64)
    if model.summary.by:
        groups[rows.codes] = rows.runs.group_of_each_row()
    return _Scores(rows.clusters, groups, np.array(totals), rows.levels, rows.codes)


def _unrotated_scores(
    columns: Unrotated, rows: Projected, codes: np.ndarray, clusters: Sequence[Hashable]
) -> _Scores:
    count, table, all_codes = len(clusters), columns.table(rows), rows.in_selection(codes)
    totals = [np.bincount(codes, minlength=count)[None], np.zeros((1, count))]
    for residuals in rows.values if rows.weights is None else rows.values * rows.weights:
        totals.append(sums_by_code(table, columns.centres, rows.in_selection(residuals), all_codes, count))
    return _Scores(clusters, np.zeros(count, np.int64), np.concatenate(totals), None, codes)


def _is_singular(fit: Fit, root: np.ndarray) -> bool:
    """Residuals are orthogonal to a direction that lies in one cluster, so its score is zero in all of them."""
    sds = np.sqrt(ratio(fit.estimates.rss, fit.model.summary.counts[:, None]))
    is_flat = np.abs(root.diagonal(axis1=2, axis2=3)) <= _SINGULAR * sds[..., None]
    is_flat[..., fit.model.slopes] &= fit.estimates.kept[:, None]
    return bool(is_flat.any())


def _directions_in_one_cluster(model: Model, found: _Totals, columns: Unrotated | None = None) -> np.ndarray:
    """Groups × basis × directions: the combinations of the predictors that are zero outside some one cluster.

    Multiply each cluster's weights by a number of its own. The basis's sums of products, which were the
    identity, then have that number as an eigenvalue exactly where the cluster holds a direction alone.
    """
    groups, size = len(model.summary.counts), len(model.labels)
    multipliers = 1 + scrambled(np.arange(len(found.index)), 0) / 2.0**64

    def products(rows: ClusterRows) -> tuple[np.ndarray, Sums]:
        weights = multipliers[found.index.found(rows.clusters)][rows.codes]
        weights = weights if rows.weights is None else weights * rows.weights
        return rows.runs.groups, sums_of_rows(rows.basis * np.sqrt(weights), rows.runs.edges)

    def unrotated(rows: Projected, codes: np.ndarray, clusters: Sequence[Hashable]) -> Sums:
        assert columns is not None
        weights = multipliers[found.index.found(clusters)][codes]
        return columns.weighted_sums(rows, weights if rows.weights is None else weights * rows.weights)

    if columns:
        total = Sums.empty(1, len(columns.columns))
        for sums in over_coded_rows(model, nothing(model.study), unrotated):
            total.add(sums, np.zeros(1))
        root = columns.root(total)
        values, vectors = np.linalg.eigh((root @ root.T)[None])
    else:
        total = Sums.empty(groups, size)
        for own, sums in over_clusters(
            model, Projection(model.x, basis_weights(model), model.intercept), products
        ):
            total.add(sums, own)
        values, vectors = np.linalg.eigh(products_about(total, None, Sums.empty(groups, size)))

    order = np.argsort(multipliers)
    nearest = order[np.searchsorted(multipliers[order], values - _SAME).clip(max=len(order) - 1)]
    is_held = (np.abs(multipliers[nearest] - values) <= _SAME) & (
        found.groups[nearest] == np.arange(groups)[:, None]
    )
    return (vectors * is_held[:, None])[..., is_held.any(axis=0)]  # type: ignore[no-any-return]


def _directions_across_levels(model: Model, found: _Totals) -> np.ndarray:
    """Taking off a level's mean spreads one cluster's column over the others, so look before it is taken off."""
    effect = model.study.effect
    assert effect is not None
    pooled = dataclasses.replace(
        model, study=dataclasses.replace(model.study, summary=effect.total, effect=None)
    )
    slopes = pooled.factor.whitening().rounded @ _directions_in_one_cluster(pooled, found)[:, pooled.slopes]
    return model.factor.coordinates(slice(len(model.x))).T.rounded @ slopes  # type: ignore[no-any-return]
