"""Directions among the rows that both sets lack, because rows were centred within batches or made residuals."""

import numpy as np

from comoment._inference.replicates import CHANCE, FEWEST_COLUMNS, SAME

LEAST_NORM = 1e-7  # of a vector that had norm 1: less is rounding error
_GAP = 10  # between the sums of squares along the directions that are lacking, and along all the others
_LEAST_LEVERAGE = 0.01  # the median row's, over the mean
_LEAST_AXIS = 0.05  # of one column's variance
_ZERO_SUM = 0.01  # of a row's sum of squares
_ROUNDING = 0.005  # of a set's variance: a relation leaves more unexplained, and rounding leaves less


def find_lacking(root: np.ndarray, width: int, roots: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Rows × directions, orthonormal, besides those `removed`.

    The wider set is the first `width` columns of `root`, and `roots` are those of the rows' weights.
    """
    wider, other, room = root[:, :width], root[:, width:], len(root) - removed.shape[1]
    lacking = _shared(_lacking(wider, removed), other, room)
    if lacking.size:
        return lacking
    return _shared(_shared(_runs_that_sum_to_zero(root, roots, removed), wider, room), other, room)


def _lacking(wider: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """A set of more columns than rows varies in every direction, unless some were taken out of it."""
    size, room = len(wider), len(wider) - removed.shape[1]
    if wider.shape[1] < room + FEWEST_COLUMNS or room < 3:
        return wider[:, :0]
    # Lifted above all the others, the directions that were named cannot be taken for lacking ones.
    products = wider @ wider.T + 2 * wider.shape[1] * removed @ removed.T
    squares = np.linalg.eigvalsh(products).clip(SAME * wider.shape[1] / size)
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
    axes = basis_of(root, np.sqrt(_LEAST_AXIS * max(root.shape[1] / room, 1)))
    fewer, more = sorted([directions.shape[1], axes.shape[1]])
    shares = np.linalg.svdvals(directions.T @ axes)[::-1] ** 2 * room / more  # about 1 for an unrelated set
    # The chance that so many singular values of a random matrix are so small, roughly.
    counts = np.arange(1, fewer + 1)
    chances = (shares * (fewer / counts) ** 2).clip(max=1) ** (counts * (more - fewer + counts) / 2)
    if not ((shares < _ROUNDING) & (chances < CHANCE)).any():
        return directions[:, :0]
    along = directions.T @ root
    variances, turn = np.linalg.eigh(along @ along.T * room / root.shape[1])
    return directions @ turn[:, variances < 1 / _GAP]  # type: ignore[no-any-return]


def _runs_that_sum_to_zero(root: np.ndarray, roots: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Batches of adjacent rows need no width to show: every column's running sum returns to 0 after each."""
    weighted = root * roots
    squares, running = np.vecdot(weighted, weighted), weighted.cumsum(axis=0)[:-1]
    is_end = np.vecdot(running, running) < _ZERO_SUM * np.minimum(squares[:-1], squares.mean())
    # Columns that move as one return to 0 together by chance.
    if not is_end.any() or np.count_nonzero(np.linalg.svdvals(root) ** 2 > _LEAST_AXIS) < FEWEST_COLUMNS:
        return root[:, :0]
    batches = np.r_[0, is_end.cumsum()]
    indicators = (batches[:, None] == np.arange(batches[-1])) * roots
    return basis_of(indicators - removed @ (removed.T @ indicators), LEAST_NORM * roots.max())


def basis_of(columns: np.ndarray, least_norm: float) -> np.ndarray:
    """Orthonormal, for the directions in which the columns reach that far."""
    basis, norms, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, norms > least_norm]


def lies_within(lacking: np.ndarray, roots: np.ndarray, clusters: np.ndarray) -> bool:
    """Whether the directions tie a row only to others of its cluster, so that whole clusters are independent."""
    is_across = clusters[:, None] != clusters
    with_constant = np.hstack([lacking, roots / np.linalg.norm(roots)])
    return any(((own @ own.T)[is_across] ** 2).sum() < 1 / _GAP for own in (lacking, with_constant))
