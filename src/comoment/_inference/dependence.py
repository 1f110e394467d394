"""Rows that are not independent draws, as far as their own values prove it.

Folds and permutations take each row as news. Two kinds are not, and make pure noise look like a strong relation:

- *Replicates*: one sample, measured or copied several times. They become a cluster.
- Rows that were centred within batches, or made residuals on covariates. Both sets then *lack* the same few
  directions among the rows, so that some rows follow from the others. Those directions are removed, as confounds are.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from comoment._design.folds import folds_at, scrambled
from comoment._design.held import HeldRows
from comoment._design.spec import Folding
from comoment._design.study import Study
from comoment._inference.axes import principal_axes, scales_of
from comoment._inference.exchanging import complement
from comoment._language import phrase
from comoment._sources.base import Distributed

FEWEST_COLUMNS = 10  # in fewer, independent rows are often alike
_MOST_ROWS, _MOST_ROWS_PER_COLUMN, _MOST_GROUPS = 5000, 100, 200
_COLUMNS_PER_ROW, _FEWEST_TAKEN = 2, 500  # of a wide set: more would tell no more
_PROBES = 128
# A replicate's squared distance over that of the nearest other row: where most rows have one, where few do, and
# where the rows are too many to compare without a first sign.
_NEARER, _NEARER_ALONE, _FAR_NEARER = 0.85, 0.7, 0.25
_ALIKE = 1.5  # the same distance over the row's sum of squares, at which the two correlate by a quarter
_LEAST_SIZE = 0.25  # a row's sum of squares, over the median row's
_SAME = 1e-10  # of the mean squared distance: less is the arithmetic's error
_MOST_REPLICATES, _FEWEST_SAMPLES = 4, 10  # more replicates than this count only among so many samples
_CHANCE, _CHANCE_IF_MOST = 1e-3, 0.05  # of a false cluster: in the data; or in each, if most rows have one
_LEAST_SHARE_NEAR = 0.2  # of the rows, for most to have a replicate
_MOST_SHARE_SPLIT = 0.1  # of the samples, that may leave out a row with the same wider set, as if mislabelled
_GAP = 10  # between the sums of squares along the directions that are lacking, and along all the others
_LEAST_LEVERAGE = 0.01  # the median row's, over the mean
_LEAST_NORM = 1e-7  # of a vector that had norm 1: less is rounding error
_LEAST_AXIS = 0.05  # of one column's variance
_ZERO_SUM = 0.01  # of a row's sum of squares
_ROUNDING = (
    0.005  # of a set's variance: a relation leaves more than this unexplained, and rounding leaves less
)
_MOST_LEVELS = 5  # of a design's factor, unless they are evenly spaced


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
        return np.asarray(rows > _MOST_REPLICATES)
    can_be_read = source is not None and source.rereadable and not isinstance(source, Distributed)
    is_small = (rows > _MOST_REPLICATES) & (rows <= _MOST_ROWS) & (can_be_read and columns >= FEWEST_COLUMNS)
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
    least = np.maximum(floor[columns], _LEAST_NORM * np.sqrt(_squares(root.T)))
    root -= removed @ (removed.T @ root)
    scales = scales_of(root, least)
    root, width = (root * scales)[:, scales > 0], np.count_nonzero(scales[: len(taken[0])])
    if root.shape[1] < FEWEST_COLUMNS or width in (0, root.shape[1]):
        return None

    samples = _samples(root / roots) if rows.clusters is None else None
    if samples is not None:
        values = [rows.values[:, own] for own in taken]
        if _are_cells_of_a_design(samples, values) or _agree_by_chance(samples, *values):
            samples = None
    merging = None if samples is None else _Merging.of(samples, roots)
    if merging:  # Batches hold whole samples, so each sample now counts as one row.
        root, roots = merging.merged(root), merging.merged(roots)
        removed = _basis(merging.merged(removed), _LEAST_NORM)

    wider, other, room = root[:, :width], root[:, width:], len(root) - removed.shape[1]
    lacking = _shared(_lacking(wider, removed), other, room)
    if not lacking.size:
        lacking = _shared(_shared(_runs_that_sum_to_zero(root, roots, removed), wider, room), other, room)
    if merging:
        return Dependence(samples, merging.spread(lacking))
    if not lacking.size or (rows.clusters is not None and _lies_within(lacking, roots, rows.clusters)):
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


def _samples(values: np.ndarray) -> np.ndarray | None:
    """Each row's, if some rows are far nearer to one another than chance would put them."""
    size, squares = len(values), _squares(values)
    same = _SAME * 2 * squares.mean()
    most = max(_MOST_REPLICATES, size // _FEWEST_SAMPLES)

    def distances_from(rows: np.ndarray | slice) -> np.ndarray:
        distances: np.ndarray = (-2 * values[rows]) @ values.T
        distances += squares
        distances += squares[rows, None]
        return distances.clip(same, out=distances)

    # Among many more rows than columns, replicates that a few rows do not show are too rare to matter.
    if size > 2 * max(_PROBES, values.shape[1]):
        probes = np.argpartition(scrambled(np.arange(size), 0), _PROBES)[:_PROBES]
        inner, outer = _neighbourhoods(distances_from(probes), most, same)
        if np.count_nonzero(inner <= _FAR_NEARER * outer) < _PROBES // 32:
            return None
    distances = distances_from(slice(None))
    inner, outer = _neighbourhoods(distances, most, same)
    # Most data ends here. The rows vary in no more dimensions than there are columns, so these chances are the least.
    chances = (inner / outer) ** (values.shape[1] / 2)
    are_few_near = np.count_nonzero(chances < _CHANCE_IF_MOST) < _LEAST_SHARE_NEAR * size
    if are_few_near and chances.min() >= _CHANCE / size and inner.min() > same:
        return None
    outer = np.minimum(outer, np.median(outer))  # Two outliers may be far from the rest without being close.
    # Rows that are merely near the mean are near one another too.
    is_alike = (inner <= _ALIKE * squares) & (squares > _LEAST_SIZE * np.median(squares))
    near = _closed_clusters(values, distances, inner, is_alike & (inner <= _NEARER * outer), same)
    if near:
        is_first = _labelled(near, size) == np.arange(size)
        ratios = np.array([inner[members].max() / outer[members].min() for members in near])
        # In d dimensions, the nearest row is within r times the next one's distance with a chance of r to the d.
        chances = ratios ** (_dimension(distances[np.ix_(is_first, is_first)]) / 2)
        are_usual = len(near) > _MOST_REPLICATES and 2 * sum(map(len, near)) >= size
        if not (are_usual and np.median(chances) < _CHANCE_IF_MOST):
            near = list(compress(near, (chances < _CHANCE / size) & (ratios <= _NEARER_ALONE)))

    has_copy = np.count_nonzero(distances <= same, axis=1) > 1
    clusters = _closed_clusters(values, distances, np.full(size, same), has_copy, same) + near
    return np.unique(_labelled(clusters, size), return_inverse=True)[1] if clusters else None


def _closed_clusters(
    values: np.ndarray, distances: np.ndarray, reaches: np.ndarray, is_candidate: np.ndarray, same: float
) -> list[np.ndarray]:
    """The sets of candidates that are all within reach of one another, and of no other row."""
    is_near, clusters = distances <= reaches[:, None], []
    for first in np.unique(is_near[is_candidate].argmax(axis=1)).tolist():
        members = np.flatnonzero(is_near[first])
        is_closed = is_candidate[members].all() and (is_near[members] == is_near[first]).all()
        # Answers on a short scale repeat by chance, but then other rows differ in only a few of them.
        neighbour = np.where(is_near[first], np.inf, distances[first]).argmin()
        differences = np.count_nonzero((values[first] - values[neighbour]) ** 2 > same / values.shape[1])
        if is_closed and differences >= FEWEST_COLUMNS:
            clusters.append(members)
    return clusters


def _are_cells_of_a_design(samples: np.ndarray, sets: list[np.ndarray]) -> bool:
    """Whether one set holds classes or treatments that pick out these very clusters, while the other varies in them.

    Independent rows are then alike because of their treatment, which is the very relation that is sought.
    """
    _, firsts, sizes = np.unique(samples, return_index=True, return_counts=True)
    constant = [own for own in sets if (own == own[firsts[samples]]).all()]
    if len(constant) != 1:
        return False
    (design,) = constant
    cells = len(np.unique(design, axis=0))
    is_fine_enough = len(samples) <= 2 * cells * sizes.max()
    return bool(is_fine_enough and design.shape[1] <= cells and all(map(_holds_levels, design.T)))


def _agree_by_chance(samples: np.ndarray, wider: np.ndarray, narrower: np.ndarray) -> bool:
    """Whether the wider set recurs outside the samples too, as a town's figures do for each of its people.

    A few answers on a short scale then pick out the samples. Holding out a town's yeses, while its noes are fitted,
    would make any relation look false.
    """
    if narrower.shape[1] >= FEWEST_COLUMNS:
        return False
    _, cells, cell_sizes = np.unique(wider, axis=0, return_inverse=True, return_counts=True)
    _, parts, part_sizes = np.unique(cells * len(samples) + samples, return_inverse=True, return_counts=True)
    leaves_some_out = np.bincount(samples, part_sizes[parts] < cell_sizes[cells]) > 0
    return bool(leaves_some_out[np.bincount(samples) > 1].mean() > _MOST_SHARE_SPLIT)


def _holds_levels(column: np.ndarray) -> bool:
    """As against measurements, which recur exactly only if they were copied."""
    steps = np.diff(np.unique(column))
    return len(steps) < _MOST_LEVELS or bool(np.ptp(steps) < 0.01 * steps.mean())


def _neighbourhoods(distances: np.ndarray, most: int, same: float) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the distances on either side of the widest gap among its nearest. Copies may be any number."""
    ordered, rows = np.sort(distances, axis=1), np.arange(len(distances))
    nearest = ordered[:, 1 : most + 1]
    ratios = np.maximum(nearest[:, :-1] / nearest[:, 1:], _FAR_NEARER)
    last = ratios.shape[1] - ratios[:, ::-1].argmin(axis=1)  # Of wide gaps, the outermost bounds the sample.
    last = np.maximum(last, np.count_nonzero(ordered[:, 1:-1] <= same, axis=1))
    return ordered[rows, last], ordered[rows, last + 1]


def _labelled(clusters: list[np.ndarray], size: int) -> np.ndarray:
    """Each row, by the first of its cluster."""
    labels = np.arange(size)
    for members in clusters:
        labels[members] = members[0]
    return labels


def _dimension(distances: np.ndarray) -> float:
    """In how many the rows vary at close range, from their two nearest neighbours (Facco and others 2017)."""
    if len(distances) < 3:
        return 1.0
    _, nearest, second = np.partition(distances, [1, 2], axis=1)[:, :3].T
    return float(2 / max(np.log(second / nearest).mean(), 1e-3))


def _lacking(wider: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """A set of more columns than rows varies in every direction, unless some were taken out of it."""
    size, room = len(wider), len(wider) - removed.shape[1]
    if wider.shape[1] < room + FEWEST_COLUMNS or room < 3:
        return wider[:, :0]
    # Lifted above all the others, the directions that were named cannot be taken for lacking ones.
    products = wider @ wider.T + 2 * wider.shape[1] * removed @ removed.T
    squares = np.linalg.eigvalsh(products).clip(_SAME * wider.shape[1] / size)
    # If most directions are lacking, the columns more likely follow a few factors.
    lowest = squares[: room // 2 + 1]
    if not (gaps := np.flatnonzero(lowest[1:] > _GAP * lowest[:-1])).size:
        return wider[:, :0]
    lacking = np.linalg.eigh(products).eigenvectors[:, : gaps[-1] + 1]
    # Centring and adjusting reach nearly every row. Sparse data lacks directions among a few, by chance.
    leverages = (lacking**2).sum(axis=1)
    return wider[:, :0] if np.median(leverages) < _LEAST_LEVERAGE * leverages.mean() else lacking


def _shared(directions: np.ndarray, root: np.ndarray, room: int) -> np.ndarray:
    """Those of some directions that a set lacks, if that is more than chance or a close relation would explain.

    A set of low rank lacks directions too, and whatever it predicts well is small along them. Only centring
    leaves nothing there but rounding error.
    """
    if not directions.size:
        return directions
    axes = _basis(root, np.sqrt(_LEAST_AXIS * max(root.shape[1] / room, 1)))
    fewer, more = sorted([directions.shape[1], axes.shape[1]])
    shares = np.linalg.svdvals(directions.T @ axes)[::-1] ** 2 * room / more  # about 1 for an unrelated set
    # The chance that so many singular values of a random matrix are so small, roughly.
    counts = np.arange(1, fewer + 1)
    chances = (shares * (fewer / counts) ** 2).clip(max=1) ** (counts * (more - fewer + counts) / 2)
    if not ((shares < _ROUNDING) & (chances < _CHANCE)).any():
        return directions[:, :0]
    along = directions.T @ root
    variances, turn = np.linalg.eigh(along @ along.T * room / root.shape[1])
    return directions @ turn[:, variances < 1 / _GAP]  # type: ignore[no-any-return]


def _runs_that_sum_to_zero(root: np.ndarray, roots: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Batches of adjacent rows need no width to show: every column's running sum returns to 0 after each."""
    weighted = root * roots
    squares = _squares(weighted)
    is_end = _squares(weighted.cumsum(axis=0)[:-1]) < _ZERO_SUM * np.minimum(squares[:-1], squares.mean())
    # Columns that move as one return to 0 together by chance.
    if not is_end.any() or np.count_nonzero(np.linalg.svdvals(root) ** 2 > _LEAST_AXIS) < FEWEST_COLUMNS:
        return root[:, :0]
    batches = np.r_[0, is_end.cumsum()]
    indicators = (batches[:, None] == np.arange(batches[-1])) * roots
    return _basis(indicators - removed @ (removed.T @ indicators), _LEAST_NORM * roots.max())


def _basis(columns: np.ndarray, least_norm: float) -> np.ndarray:
    """Orthonormal, for the directions in which the columns reach that far."""
    basis, norms, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, norms > least_norm]


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)  # type: ignore[no-any-return]


def _lies_within(lacking: np.ndarray, roots: np.ndarray, clusters: np.ndarray) -> bool:
    """Whether the directions tie a row only to others of its cluster, so that whole clusters are independent."""
    is_across = clusters[:, None] != clusters
    with_constant = np.hstack([lacking, roots / np.linalg.norm(roots)])
    return any(((own @ own.T)[is_across] ** 2).sum() < 1 / _GAP for own in (lacking, with_constant))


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
    roots = np.copysign(np.maximum(np.abs(root[:, :1]), _LEAST_NORM * roots.min()), root[:, :1])
    clusters = None if rows.clusters is None else np.unique(rows.clusters[kept], return_inverse=True)[1]
    folds = None if rows.folds is None else rows.folds[kept]
    # Outside the fold that holds its one event, a rare column must not vary. Rounding error would be scaled up.
    values, least = root[:, 1:] / roots, _LEAST_NORM * np.sqrt(_squares(root[:, 1:].T))
    usual = np.median(values, axis=0)
    values = np.where(np.abs((values - usual) * roots) < least, usual, values)
    return HeldRows(values, roots[:, 0] ** 2, clusters, None, folds, rows.fold_count)


def _roots_of_weights(rows: HeldRows) -> np.ndarray:
    """As a column."""
    return np.ones((len(rows.values), 1)) if rows.weights is None else np.sqrt(rows.weights)[:, None]
