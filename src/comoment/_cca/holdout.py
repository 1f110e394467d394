"""Correlations on rows that the weights were not fitted to, and the penalties that make them largest."""

import itertools

import numpy as np

from comoment._cca.axes import Decomposed, RootColumns, decompose, solve
from comoment._cca.fit import HeldOut
from comoment._cca.options import Candidates, CcaMethod
from comoment._cca.sets import TwoSets
from comoment._design.groups import CannotAnalyse, Status
from comoment._errors import counted
from comoment._inference.folds import FoldRoots
from comoment._result import frozen

_FEWEST_ROWS = 3  # for a correlation that is not ±1 by construction
_LANCZOS_STEPS = 48


def are_enough(folds: FoldRoots, method: CcaMethod, sets: TwoSets) -> bool:
    """Whether there are folds to test on, and to tune on. If none were asked for, that is no fault."""
    fewest, count = 3 if method.tuned else 2, len(folds.sizes)
    if sets.study.spec.clusters and count < (needed := method.folds or fewest):
        raise CannotAnalyse(
            f"{needed} folds need as many groups, and there {'is' if count == 1 else 'are'} {count}. "
            "Ask for fewer folds, or use finer groups.",
            Status.TOO_FEW_CLUSTERS,
        )
    if np.count_nonzero(folds.sizes >= _FEWEST_ROWS) >= max(fewest, count / 2):
        return True
    if method.needs_folds:
        raise CannotAnalyse(
            f"A held-out correlation needs {_FEWEST_ROWS} rows in a fold, and too few folds have them: there are "
            f"{counted(folds.sizes.sum(), 'complete row')} in all. Ask for fewer folds, or use more rows."
        )
    return False


def validate(
    folds: FoldRoots, columns: RootColumns, candidates: Candidates, pairs: int
) -> tuple[tuple[float, ...], HeldOut]:
    """The best penalties, and each fold's correlations under penalties that were chosen without it."""
    count, grid = len(folds.sizes), list(itertools.product(*candidates))
    usable = np.flatnonzero(folds.sizes >= _FEWEST_ROWS).tolist()
    held_out = {fold: folds.root(np.arange(count) == fold) for fold in usable}

    def trained(*without: int) -> Decomposed:
        in_training = np.ones(count, bool)
        in_training[list(without)] = False
        return decompose(folds.root(in_training), columns, [min(penalties) for penalties in candidates])

    def merits(found: Decomposed, *scored: int) -> list[np.ndarray]:
        """Each fold's first correlation under every penalty, times its size."""
        a, b = _first_pairs(found, grid)
        placed = [found.placed(held_out[fold], columns) for fold in scored]
        scores = [np.nan_to_num(_correlations(x @ a, y @ b)) for x, y in placed]
        return [score * folds.sizes[fold] for score, fold in zip(scores, scored)]

    # The inner folds are the other outer ones, so leaving out two folds serves the tuning of both.
    inner, outer = np.zeros((count, len(grid))), np.zeros(len(grid))
    if len(grid) > 1:
        for one, other in itertools.combinations(usable, 2):
            inner[[other, one]] += merits(trained(one, other), one, other)
    correlations = np.full((count, pairs), np.nan)
    for fold in usable:
        found = trained(fold)
        a, b = solve(found, grid[_best(inner[fold])], pairs).coefficients
        x, y = found.placed(held_out[fold], columns)
        correlations[fold, : a.shape[1]] = _correlations(x @ a, y @ b)
        if len(grid) > 1:
            outer += sum(merits(found, fold))
        del found  # which may be as large as the data

    rows_scored = folds.sizes @ ~np.isnan(correlations)
    means = folds.sizes @ np.nan_to_num(correlations) / np.where(rows_scored > 0, rows_scored, np.nan)
    return grid[_best(outer)], HeldOut(frozen(correlations), frozen(means))


def _best(merits: np.ndarray) -> int:
    """The heaviest of the penalties that only rounding tells apart."""
    return int(np.flatnonzero(merits >= merits.max() - 1e-12 * np.abs(merits).max())[-1])


def _correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(x, axis=0) * np.linalg.norm(y, axis=0)
    return ((x * y).sum(axis=0) / np.where(norms > 0, norms, np.nan)).clip(-1, 1)  # type: ignore[no-any-return]


def _first_pairs(found: Decomposed, grid: list[tuple[float, ...]]) -> tuple[np.ndarray, np.ndarray]:
    """Axes × penalties, for x and for y: the first pair alone costs far less than an SVD."""
    x_whitening, y_whitening = (
        np.array([axes.whitening(penalty) for penalty in penalties])
        for axes, penalties in zip(found.sets, zip(*grid))
    )
    x, y = (whitening * axes.spreads for whitening, axes in zip((x_whitening, y_whitening), found.sets))
    a, b = _leading(x, found.cosines, y) if found.cosines.size else (x, y)
    return (a * x_whitening).T, (b * y_whitening).T


def _leading(left: np.ndarray, middle: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
    """Multiples of the first singular vectors of diag(l) M diag(r), for each row l of `left` and r of `right`.

    Lanczos' method, so that one matrix product serves all the rows. It is exact for a short side of few axes.
    """
    if (size := len(middle)) > middle.shape[1]:
        return _leading(right, middle.T, left)[::-1]
    basis, images = np.zeros((2, len(left), min(size, _LANCZOS_STEPS), size))
    vectors = np.tile(np.cos(np.arange(size)), (len(left), 1))
    for step in range(basis.shape[1]):
        for _ in range(2):  # once leaves rounding error where the vector was nearly spanned already
            vectors = vectors - (vectors[:, None] @ basis[:, :step].mT @ basis[:, :step]).squeeze(1)
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
        basis[:, step] = vectors
        images[:, step] = vectors = (vectors * left @ middle * right**2) @ middle.T * left
    largest = np.linalg.eigh(basis @ images.mT).eigenvectors[..., -1]
    best = np.einsum("ks,ksi->ki", largest, basis)
    return best, best * left @ middle * right
