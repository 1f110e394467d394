"""Correlations on rows that the weights were not fitted to, and the regularizers that make them largest."""

import itertools

import numpy as np

from comoment._cca.axes import Decomposed, RootColumns, decompose, solve
from comoment._cca.fit import HeldOut
from comoment._cca.options import CcaMethod
from comoment._cca.regularizers import Candidates, Regularizer
from comoment._cca.sets import TwoSets
from comoment._design.groups import CannotAnalyse, Status
from comoment._errors import counted
from comoment._inference.folds import FoldRoots
from comoment._language import phrase
from comoment._result import frozen

FEWEST_ROWS = 3  # for a correlation that is not ±1 by construction
_LANCZOS_STEPS = 48


def are_enough(folds: FoldRoots, method: CcaMethod, sets: TwoSets) -> bool:
    """Whether there are folds to test on, and to tune on. If none were asked for, that is no fault."""
    fewest, count = 3 if method.tuned else 2, len(folds.sizes)
    if sets.study.spec.clusters and count < (needed := method.folds or fewest):
        raise CannotAnalyse(
            phrase(
                "{needed} folds need as many groups, and there {count:is|are} {count}. Ask for fewer folds, "
                "or use finer groups.",
                needed=needed,
                count=count,
            ),
            Status.TOO_FEW_CLUSTERS,
        )
    if np.count_nonzero(folds.sizes >= FEWEST_ROWS) >= max(fewest, count / 2):
        return True
    if method.needs_folds:
        raise CannotAnalyse(
            phrase(
                "A held-out correlation needs {fewest} rows in a fold, and too few folds have them: there are"
                " {rows} in all. Ask for fewer folds, or use more rows.",
                fewest=FEWEST_ROWS,
                rows=counted(folds.sizes.sum(), "complete row"),
            )
        )
    return False


def candidates_for(method: CcaMethod, found: Decomposed, folds: FoldRoots | None) -> Candidates:
    """Counts of components go only so far that every fit inside the folds has more rows than it needs."""
    ranks = found.cosines.shape
    training_rows = int(np.sort(folds.sizes)[:-2].sum()) if folds and method.tuned else 0
    room = training_rows - 2 - len(found.confounds.spreads)
    candidates = []
    for own, rank, other, other_axes in zip(method.sets, ranks, method.sets[::-1], found.sets[::-1]):
        taken = other.candidates(room // 2)[0].kept(other_axes.spreads)
        most = room // 2 if other.penalty else room - taken
        tried = own.candidates(min(most, rank))
        # Scaling a lone axis changes no correlation, so there is nothing to tune.
        candidates.append(tried[:1] if tried[0].components == 1 or rank == 1 else tried)
    return candidates


def validate(
    folds: FoldRoots, columns: RootColumns, candidates: Candidates, pairs: int, plotted: int = 0
) -> tuple[tuple[Regularizer, ...], HeldOut]:
    """The best candidates, and each fold's correlations under those that were chosen without it.

    Each fold's weights are kept for the first `plotted` pairs.
    """
    count, grid = len(folds.sizes), list(itertools.product(*candidates))
    usable = np.flatnonzero(folds.sizes >= FEWEST_ROWS).tolist()
    held_out = {fold: folds.root(np.arange(count) == fold) for fold in usable}

    def trained(*without: int) -> Decomposed:
        in_training = np.ones(count, bool)
        in_training[list(without)] = False
        return decompose(folds.root(in_training), columns, grid[0])

    def merits(found: Decomposed, placed: dict[int, list[np.ndarray]]) -> list[np.ndarray]:
        """Some folds' first correlations under every candidate, times their sizes."""
        a, b = _first_pairs(found, grid)
        return [
            folds.sizes[fold] * np.nan_to_num(_correlations(x[:, : len(a)] @ a, y[:, : len(b)] @ b))
            for fold, (x, y) in placed.items()
        ]

    # The inner folds are the other outer ones, so leaving out two folds serves the tuning of both.
    inner, outer = np.zeros((count, len(grid))), np.zeros(len(grid))
    if len(grid) > 1:
        for one, other in itertools.combinations(usable, 2):
            found = trained(one, other)
            placed = {fold: found.placed(held_out[fold], columns) for fold in (one, other)}
            inner[[other, one]] += merits(found, placed)
            del found  # which may be as large as the data
    correlations, weights = np.full((count, pairs), np.nan), {}
    for fold in usable:
        found = trained(fold)
        a, b = solve(found, grid[_best(inner[fold])], pairs).coefficients
        x, y = found.placed(held_out[fold], columns)
        correlations[fold, : a.shape[1]] = _correlations(x @ a, y @ b)
        if plotted:
            weights[fold] = found.weights([a[:, :plotted], b[:, :plotted]])
        if len(grid) > 1:
            outer += sum(merits(found, {fold: [x, y]}))
        del found

    # A pair that most folds lack would rest on a few rows.
    rows_scored = folds.sizes @ ~np.isnan(correlations)
    is_scored = 2 * rows_scored >= folds.sizes[usable].sum()
    means = folds.sizes @ np.nan_to_num(correlations) / np.where(is_scored, rows_scored, np.nan)
    return grid[_best(outer)], HeldOut(frozen(correlations), frozen(means), weights)


def _best(merits: np.ndarray) -> int:
    """The heaviest of the candidates that only rounding tells apart."""
    return int(np.flatnonzero(merits >= merits.max() - 1e-12 * np.abs(merits).max())[-1])


def _correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(x, axis=0) * np.linalg.norm(y, axis=0)
    return ((x * y).sum(axis=0) / np.where(norms > 0, norms, np.nan)).clip(-1, 1)  # type: ignore[no-any-return]


def _first_pairs(found: Decomposed, grid: list[tuple[Regularizer, ...]]) -> tuple[np.ndarray, np.ndarray]:
    """Leading axes × candidates, for x and for y: the first pair alone costs far less than an SVD."""
    reduced, whitenings = found.reduced(grid[0]), []
    for axes, kept, candidates in zip(found.sets, reduced.sets, zip(*grid)):
        by_candidate = {own: own.whitening(axes.spreads)[: len(kept.spreads)] for own in set(candidates)}
        whitenings.append(np.array([by_candidate[own] for own in candidates]))
    x, y = (whitening * axes.spreads for whitening, axes in zip(whitenings, reduced.sets))
    a, b = _leading(x, reduced.cosines, y) if reduced.cosines.size else (x, y)
    return (a * whitenings[0]).T, (b * whitenings[1]).T


def _leading(left: np.ndarray, middle: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
    """Multiples of the first singular vectors of diag(l) M diag(r), for each row l of `left` and r of `right`.

    Lanczos' method, so that one matrix product serves all the rows. It is exact for a short side of few axes.
    """
    if (size := len(middle)) > middle.shape[1]:
        return _leading(right, middle.T, left)[::-1]
    basis, images = np.zeros((2, len(left), min(size, _LANCZOS_STEPS), size))
    vectors = np.tile(np.cos(np.arange(size)), (len(left), 1))
    for step in range(basis.shape[1]):
        # Once leaves rounding error where the vector was nearly spanned already. If twice does, nothing is left.
        for least_norm in (1e-300, 0.5):
            vectors = vectors - (vectors[:, None] @ basis[:, :step].mT @ basis[:, :step]).squeeze(1)
            norms = np.linalg.norm(vectors, axis=1, keepdims=True)
            vectors /= np.where(norms > least_norm, norms, np.inf)
        basis[:, step] = vectors
        images[:, step] = vectors = (vectors * left @ middle * right**2) @ middle.T * left
    largest = np.linalg.eigh(basis @ images.mT).eigenvectors[..., -1]
    best = np.einsum("ks,ksi->ki", largest, basis)
    return best, best * left @ middle * right
