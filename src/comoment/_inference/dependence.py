"""Rows that are not independent draws, as far as their own values prove it.

Folds and permutations take each row as news. Two kinds are not, and make pure noise look like a strong relation:

- *Replicates*: one sample, measured or copied several times. They become a cluster.
- Rows that were centred within batches, or made residuals on covariates. Both sets then *lack* the same few
  directions among the rows, so that some rows follow from the others. Those directions are removed, as confounds are.
"""

from typing import NamedTuple

import numpy as np

from comoment._design.folds import folds_at
from comoment._design.held import HeldRows
from comoment._design.spec import Folding
from comoment._design.study import Study
from comoment._inference.axes import principal_axes, scales_of
from comoment._inference.exchanging import complement
from comoment._inference.lacking import LEAST_NORM, basis_of, find_lacking, lies_within
from comoment._inference.replicates import FEWEST_COLUMNS, MOST_REPLICATES, find_replicates
from comoment._language import phrase
from comoment._sources.base import Distributed

_MOST_ROWS, _MOST_ROWS_PER_COLUMN, _MOST_GROUPS = 5000, 100, 200
_COLUMNS_PER_ROW, _FEWEST_TAKEN = 2, 500  # of a wide set: more would tell no more


class Dependence(NamedTuple):
    samples: np.ndarray | None
    """Each row's, numbered from 0, if some are replicates."""
    lacking: np.ndarray
    """Rows × directions, orthonormal."""

    @property
    def rows_lost(self) -> int:
        """How many fewer independent rows there are than rows."""
        repeats = 0 if self.samples is None else len(self.samples) - int(self.samples.max()) - 1
        return repeats + int(self.lacking.shape[1])

    def clustered(self, rows: HeldRows) -> HeldRows:
        return rows if self.samples is None else rows._replace(clusters=self.samples)

    def independent(self, rows: HeldRows, folding: Folding) -> HeldRows:
        """Rows with the same co-moments, in folds that owe nothing to one another."""
        has_own_clusters, rows = rows.clusters is not None, self.clustered(rows)
        if self.lacking.size:
            rows = _turned(rows, self)
        if has_own_clusters and rows.folds is not None:
            return rows
        units = np.arange(len(rows.values)) if rows.clusters is None else rows.clusters
        folds = np.unique(folds_at(units, folding), return_inverse=True)[1]
        return rows._replace(folds=folds, fold_count=int(folds.max()) + 1)

    def notes(self, cluster_option: str) -> list[str]:
        notes = []
        if self.samples is not None:
            notes.append(
                phrase(
                    "Some rows repeat one another, exactly or nearly, so the {rows:,} rows are taken as "
                    "{samples:,} samples, which folds and resamples keep whole. To decide that yourself, label "
                    "the samples with {option}= (--{option}).",
                    rows=len(self.samples),
                    samples=int(self.samples.max()) + 1,
                    option=cluster_option,
                )
            )
        if self.lacking.size:
            notes.append(
                phrase(
                    "Of the {rows:,} rows, {count:,} can be worked out from the others, as when data has been "
                    "centred within batches or adjusted for covariates. Folds and resamples use only what is "
                    "independent.",
                    rows=len(self.lacking),
                    count=self.lacking.shape[1],
                )
            )
        return notes


def groups_to_examine(study: Study, columns: int, is_resampled: bool = False) -> np.ndarray:
    """A mask. Many rows for each column leak little into held-out figures, and are not worth another pass."""
    rows, source = study.summary.complete_rows, study.source
    if study.is_wide:
        return np.asarray(rows > MOST_REPLICATES)
    can_be_read = source is not None and source.rereadable and not isinstance(source, Distributed)
    is_small = (rows > MOST_REPLICATES) & (rows <= _MOST_ROWS) & (can_be_read and columns >= FEWEST_COLUMNS)
    if is_resampled:
        return np.asarray(is_small)
    return np.asarray(is_small & (rows <= _MOST_ROWS_PER_COLUMN * columns) & (len(rows) <= _MOST_GROUPS))


def find_dependence(
    rows: HeldRows, z: np.ndarray, sets: tuple[np.ndarray, np.ndarray], floor: np.ndarray
) -> Dependence | None:
    """`z` and `sets` are places among the rows' columns. Clusters that were named are taken on trust."""
    if rows.clusters is not None and rows.clusters.max() + 1 == len(rows.values):
        return None  # A label for each row says that all are independent.
    roots, most = _roots_of_weights(rows), max(_COLUMNS_PER_ROW * len(rows.values), _FEWEST_TAKEN)
    removed = roots / np.linalg.norm(roots)
    if len(z):
        confounds = rows.values[:, z] * roots
        confounds = principal_axes(confounds, scales_of(confounds, floor[z]), floor[z]).scores
        removed = np.hstack([removed, confounds])

    taken = [columns[:: max(len(columns) // most, 1)] for columns in sorted(sets, key=len, reverse=True)]
    columns = np.concatenate(taken)
    root = rows.values[:, columns] * roots
    least = np.maximum(floor[columns], LEAST_NORM * np.linalg.norm(root, axis=0))
    root -= removed @ (removed.T @ root)
    scales = scales_of(root, least)
    root, width = (root * scales)[:, scales > 0], int(np.count_nonzero(scales[: len(taken[0])]))
    if root.shape[1] < FEWEST_COLUMNS or width in (0, root.shape[1]):
        return None

    samples = None
    if rows.clusters is None:
        samples = find_replicates(root / roots, lambda: [rows.values[:, own] for own in taken])
    merging = None if samples is None else _Merging.of(samples, roots)
    if merging:  # Batches hold whole samples, so each sample now counts as one row.
        root, roots = merging.merged(root), merging.merged(roots)
        removed = basis_of(merging.merged(removed), LEAST_NORM)

    lacking = find_lacking(root, width, roots, removed)
    if merging:
        return Dependence(samples, merging.spread(lacking))
    if not lacking.size or (rows.clusters is not None and lies_within(lacking, roots, rows.clusters)):
        return None
    return Dependence(None, lacking)


class _Merging(NamedTuple):
    """Between the rows of a root and one row for each sample, which has the co-moments of the samples' means."""

    samples: np.ndarray
    shares: np.ndarray
    """A column: the root of each row's share of its sample's weight."""

    @staticmethod
    def of(samples: np.ndarray | None, roots: np.ndarray) -> "_Merging":
        samples = np.arange(len(roots)) if samples is None else samples
        return _Merging(samples, roots / np.sqrt(np.bincount(samples, roots[:, 0] ** 2))[samples, None])

    def merged(self, root: np.ndarray) -> np.ndarray:
        if (count := self.samples.max() + 1) == len(root):
            return root
        totals = np.zeros((count, root.shape[1]))
        np.add.at(totals, self.samples, root * self.shares)
        return totals

    def spread(self, merged: np.ndarray) -> np.ndarray:
        return np.asarray(merged[self.samples] * self.shares)


def _turned(rows: HeldRows, dependence: Dependence) -> HeldRows:
    """The samples' means in an orthonormal basis of the other directions, which uses up one sample for each.

    What becomes of the constant gives the new rows' weights.
    """
    roots = _roots_of_weights(rows)
    merging, root = _Merging.of(dependence.samples, roots), np.hstack([roots, rows.root()])
    means = merging.merged(root)
    within = root - merging.spread(means)
    turned, kept_samples = complement(merging.merged(dependence.lacking), means)
    means[kept_samples] = turned
    kept = np.isin(merging.samples, kept_samples)
    root = (merging.spread(means) + within / np.sqrt(kept.mean()))[kept]
    roots = np.copysign(np.maximum(np.abs(root[:, :1]), LEAST_NORM * roots.min()), root[:, :1])
    clusters = None if rows.clusters is None else np.unique(rows.clusters[kept], return_inverse=True)[1]
    folds = None if rows.folds is None else rows.folds[kept]
    # Outside the fold that holds its one event, a rare column must not vary. Rounding error would be scaled up.
    values, least = root[:, 1:] / roots, LEAST_NORM * np.linalg.norm(root[:, 1:], axis=0)
    usual = np.median(values, axis=0)
    values = np.where(np.abs((values - usual) * roots) < least, usual, values)
    return HeldRows(values, roots[:, 0] ** 2, clusters, None, folds, rows.fold_count)


def _roots_of_weights(rows: HeldRows) -> np.ndarray:
    """As a column."""
    return np.ones((len(rows.values), 1)) if rows.weights is None else np.sqrt(rows.weights)[:, None]
