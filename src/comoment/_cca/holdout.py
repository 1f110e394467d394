"""Correlations on rows that the weights were not fitted to, and the penalties that make them largest."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from comoment._cca.axes import Columns, Decomposed, decompose, solve
from comoment._cca.options import Candidates
from comoment._cca.result import HeldOut
from comoment._result import frozen

FEWEST_ROWS = 3  # for a correlation that is not ±1 by construction
_LANCZOS_STEPS = 48


class Folds(NamedTuple):
    sizes: np.ndarray
    root: Callable[[np.ndarray], np.ndarray]
    """Of the folds that a mask selects, together."""


def validate(
    folds: Folds, columns: Columns, candidates: Candidates, pairs: int
) -> tuple[tuple[float, ...], HeldOut]:
    """The best penalties, and each fold's correlations under penalties that were chosen without it."""
    count, grid = len(folds.sizes), list(itertools.product(*candidates))
    usable = np.flatnonzero(folds.sizes >= FEWEST_ROWS).tolist()
    tests = {fold: folds.root(np.arange(count) == fold) for fold in usable}

    def trained(*without: int) -> Decomposed:
        root = folds.root(~np.isin(np.arange(count), without))
        return decompose(root, columns, [min(penalties) for penalties in candidates])

    def placed(found: Decomposed, fold: int) -> list[np.ndarray]:
        rows = tests[fold]
        return [a.coordinates(rows[:, : columns.z], rows[:, own]) for a, own in zip(found.sets, columns.sets)]

    def merits(found: Decomposed, *held: int) -> list[np.ndarray]:
        a, b = _first_pairs(found, grid)
        scores = [_correlations(x @ a, y @ b) for x, y in (placed(found, fold) for fold in held)]
        return [np.nan_to_num(score) * folds.sizes[fold] for score, fold in zip(scores, held)]

    # The inner folds are the other outer ones, so leaving out two folds serves the tuning of both.
    inner, outer = np.zeros((count, len(grid))), np.zeros(len(grid))
    for one, other in itertools.combinations(usable if len(grid) > 1 else [], 2):
        inner[[other, one]] += merits(trained(one, other), one, other)
    correlations = np.full((count, pairs), np.nan)
    for fold in usable:
        found = trained(fold)
        a, b = solve(found, grid[_best(inner[fold])], pairs).coefficients
        x, y = placed(found, fold)
        correlations[fold, : a.shape[1]] = _correlations(x @ a, y @ b)
        if len(grid) > 1:
            outer += merits(found, fold)[0]
    return grid[_best(outer)], HeldOut(frozen(correlations), folds.sizes)


def _best(merits: np.ndarray) -> int:
    """The heaviest of the penalties that only rounding tells apart."""
    return int(np.flatnonzero(merits >= merits.max() - 1e-12 * np.abs(merits).max())[-1])


def _correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(x, axis=0) * np.linalg.norm(y, axis=0)
    return ((x * y).sum(axis=0) / np.where(norms > 0, norms, np.nan)).clip(-1, 1)  # type: ignore[no-any-return]


def _first_pairs(found: Decomposed, grid: list[tuple[float, ...]]) -> tuple[np.ndarray, np.ndarray]:
    """Axes × penalties, for x and for y: the first pair alone costs far less than an SVD."""
    whitening = [
        np.array([axes.whitening(own[side]) for own in grid]) for side, axes in enumerate(found.sets)
    ]
    x, y = (own * axes.spreads for own, axes in zip(whitening, found.sets))
    a, b = _leading(x, found.cosines, y) if found.cosines.size else (x, y)
    return (a * whitening[0]).T, (b * whitening[1]).T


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
            vectors = vectors - (vectors[:, None] @ basis[:, :step].mT @ basis[:, :step])[:, 0]
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
        basis[:, step] = vectors
        images[:, step] = vectors = (vectors * left @ middle * right**2) @ middle.T * left
    best = (np.linalg.eigh(basis @ images.mT)[1][:, None, :, -1] @ basis)[:, 0]
    return best, best * left @ middle * right
