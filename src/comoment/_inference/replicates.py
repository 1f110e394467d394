"""Rows that are far nearer to one another than chance would put them: one sample, measured or copied again."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from comoment._design.folds import scrambled

FEWEST_COLUMNS = 10  # in fewer, independent rows are often alike
SAME = 1e-10  # of the mean squared distance: less is the arithmetic's error
MOST_REPLICATES, _FEWEST_SAMPLES = 4, 10  # more replicates than this count only among so many samples
CHANCE, _CHANCE_IF_MOST = 1e-3, 0.05  # of a false cluster: in the data; or in each, if most rows have one
_PROBES = 128
# A replicate's squared distance over that of the nearest other row: where most rows have one, where few do, and
# where the rows are too many to compare without a first sign.
_NEARER, _NEARER_ALONE, _FAR_NEARER = 0.85, 0.7, 0.25
_ALIKE = 1.5  # the same distance over the row's sum of squares, at which the two correlate by a quarter
_LEAST_SIZE = 0.25  # a row's sum of squares, over the median row's
_LEAST_SHARE_NEAR = 0.2  # of the rows, for most to have a replicate
_MOST_SHARE_SPLIT = 0.1  # of the samples, that may leave out a row with the same wider set, as if mislabelled
_MOST_LEVELS = 5  # of a design's factor, unless they are evenly spaced


def find_replicates(scaled: np.ndarray, raw_sets: Callable[[], list[np.ndarray]]) -> np.ndarray | None:
    """Each row's sample, numbered from 0, if some are replicates. `raw_sets` gives the wider set, then the other."""
    if (samples := _samples(scaled)) is None:
        return None
    sets = raw_sets()
    return None if _are_cells_of_a_design(samples, sets) or _agree_by_chance(samples, *sets) else samples


def _samples(values: np.ndarray) -> np.ndarray | None:
    size, squares = len(values), np.vecdot(values, values)
    same = SAME * 2 * squares.mean()
    most = max(MOST_REPLICATES, size // _FEWEST_SAMPLES)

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
    if are_few_near and chances.min() >= CHANCE / size and inner.min() > same:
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
        are_usual = len(near) > MOST_REPLICATES and 2 * sum(map(len, near)) >= size
        if not (are_usual and np.median(chances) < _CHANCE_IF_MOST):
            near = list(compress(near, (chances < CHANCE / size) & (ratios <= _NEARER_ALONE)))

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
