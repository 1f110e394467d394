"""Step-down permutation tests (Winkler, Renaud, Smith and Nichols 2020).

Pair k is tested on what is left of both sets without the pairs before it, and no p-value may be smaller than
an earlier one. Residuals on confounds are not exchangeable, so the rows are first turned into a basis of the
space that the confounds leave (Huh and Jhun 2001).
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import lapack, qr

from comoment._cca.axes import Decomposed, solve
from comoment._cca.options import PENALTIES
from comoment._errors import ComomentError

_BATCH_CELLS = 1 << 17
_FEWEST_ORDERS = 100
_HOPELESS = 0.5  # penalized steps are costly, so those after such a p-value are not taken, and get 1


def plain_p(found: Decomposed, groups: np.ndarray | None, count: int, rng: np.random.Generator) -> np.ndarray:
    """By Wilks' Λ of each pair and those after it."""
    (x, y), groups = _reduced(found.confounds.scores, found.unpenalized_variates(), groups)
    if not _can_shuffle(groups) or len(x) <= x.shape[1] + y.shape[1]:
        raise _too_few_groups()
    if groups is not None:  # orthonormal again, from the last variate back, so that each step keeps its span
        x, y = (np.linalg.qr(own[:, ::-1])[0][:, ::-1] for own in (x, y))
    x, y = (x, y) if x.shape[1] >= y.shape[1] else (y, x)
    observed = _wilks((x.T @ y)[None]) * (1 + 1e-9)
    as_small = sum((_wilks(cross) <= observed).sum(axis=0) for cross in _shuffled(x, y, groups, count, rng))
    return np.maximum.accumulate((as_small + 1) / (count + 1))


def _wilks(cross: np.ndarray) -> np.ndarray:
    """Permutations × steps: the geometric mean of 1 − ρ², since Λ itself can underflow."""
    pairs = cross.shape[2]
    residual = np.eye(pairs) - cross.mT @ cross
    logs = np.empty((len(cross), pairs))
    for k in range(pairs):
        with np.errstate(divide="ignore"):
            logs[:, k] = np.linalg.slogdet(residual)[1] / (pairs - k)
        row = cross[:, k, k + 1 :]
        residual = residual[:, 1:, 1:] + row[:, :, None] * row[:, None, :]
    return np.exp(logs)


def penalized_p(
    found: Decomposed,
    penalties: Sequence[float],
    pairs: int,
    groups: np.ndarray | None,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """By the sum of the squared penalized correlations, at whichever penalties make it most extreme.

    Every permutation gets the same choice, so the test holds however the fit's own penalties were picked.
    """
    candidates = [PENALTIES if penalty else (0,) for penalty in penalties]
    variates, p = solve(found, penalties, pairs).variates, np.ones(pairs)
    sets = [a.scores * (a.spreads if any(own) else 1) for a, own in zip(found.sets, candidates)]
    for k in range(pairs):
        # Penalized variates are correlated across pairs, so the earlier ones of both sets count as confounds.
        removed = np.hstack([found.confounds.scores, *[own[:, :k] for own in variates]])
        if removed.shape[1] + 3 > len(removed):
            break
        rest, left_over = _reduced(removed, sets, groups)
        if not _can_shuffle(left_over):
            if k:
                break
            raise _too_few_groups()
        (x, a), (y, b) = map(functools.partial(_shrinkages, len(rest[0]) - (rest is sets)), rest, candidates)
        if not (x.size and y.size):
            break
        crosses = itertools.chain([(x.T @ y)[None]], _shuffled(x, y, left_over, count, rng))
        traces = np.concatenate([(a.T @ cross**2 @ b).reshape(len(cross), -1) for cross in crosses])
        spread = traces.std(axis=0)
        scores = (traces - traces.mean(axis=0)) / np.where(spread > 1e-12 * np.abs(traces[0]), spread, np.inf)
        p[k] = (scores.max(axis=1) >= scores[0].max() - 1e-9).mean()
        if p[k] > _HOPELESS:
            break
    return np.maximum.accumulate(p)


def _shrinkages(room: int, values: np.ndarray, penalties: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis, and axes × penalties: the share that each penalty leaves, up to a factor."""
    scores, spreads, _ = np.linalg.svd(values, full_matrices=False)
    real = spreads > 1e-10
    squares = spreads[real, None] ** 2
    # If the axes fill all the `room` dimensions, taking the least share off them all moves every permutation's
    # statistic alike, and keeps the digits that tell shares near 1 apart.
    least = squares[-1] if len(squares) >= room else 0
    return scores[:, real], (squares - least) / (squares + np.array(penalties))


def _reduced(
    removed: np.ndarray, matrices: Sequence[np.ndarray], groups: np.ndarray | None
) -> tuple[Sequence[np.ndarray], np.ndarray | None]:
    """The matrices with exchangeable rows, or groups of rows, that owe nothing to `removed`.

    Mixing the rows of different groups would give both sets the same false pattern of dependence. So the groups
    of one size are each laid out as one long row, and lose the confounds of all their members.
    """
    if not removed.shape[1]:
        return matrices, groups
    values, parts, sizes = np.hstack(matrices), [], []
    for block in [np.arange(len(removed))[:, None]] if groups is None else _blocks(groups):
        rest = _complement(removed[block].reshape(len(block), -1), values[block].reshape(len(block), -1))
        parts.append(rest.reshape(-1, values.shape[1]))
        sizes += [block.shape[1]] * len(rest)
    regrouped = None if groups is None else np.repeat(np.arange(len(sizes)), sizes)
    return np.hsplit(np.vstack(parts), [matrices[0].shape[1]]), regrouped


def _complement(removed: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values` in an orthonormal basis of what is orthogonal to the constant and to `removed`.

    Householder reflections give it without an n × n matrix. They use up one row for each dimension.
    """
    rows = len(removed)
    basis, spreads, _ = np.linalg.svd(
        np.column_stack([np.full(rows, rows**-0.5), removed]), full_matrices=False
    )
    basis = basis[:, spreads > 1e-10]
    size = basis.shape[1]
    # Of all such bases, take one that moves the other rows little and that rounding has no part in choosing.
    spent = qr(basis.T * np.linspace(1, 1 - 1e-6, rows), mode="r", pivoting=True)[1][:size]
    order, (left, _, right) = np.r_[spent, np.delete(np.arange(rows), spent)], np.linalg.svd(basis[spent])
    reflectors, factors = lapack.dgeqrf(basis[order] @ (left @ right).T)[:2]
    return lapack.dormqr("L", "T", reflectors, factors, values[order], 64 * values.shape[1])[0][size:]  # type: ignore[no-any-return]


def _blocks(groups: np.ndarray) -> list[np.ndarray]:
    """For each size of group, groups × their rows."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]


def _can_shuffle(groups: np.ndarray | None) -> bool:
    if groups is None:
        return True
    return sum(math.lgamma(len(block) + 1) for block in _blocks(groups)) >= math.log(_FEWEST_ORDERS)


def _too_few_groups() -> ComomentError:
    return ComomentError(
        "permutations= exchanges whole groups of the same size, and too few are left to exchange: each confound "
        "uses up one group of each size for every row in it. Use fewer confounds or more groups. If the groups "
        "are sites rather than families, remove them with partial= (--partial) instead of groups=."
    )


def _shuffled(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray | None, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Batches of xᵀ y, with the rows of y permuted. A group changes places whole, with one of its own size."""
    blocks = [] if groups is None else _blocks(groups)
    if blocks:
        x = x[np.concatenate([block.ravel() for block in blocks])]
    x, y = np.ascontiguousarray(x.T), np.ascontiguousarray(y)
    step = max(_BATCH_CELLS // max(y.size, len(x) * y.shape[1]), 1)
    for start in range(0, count, step):
        size = min(step, count - start)
        moved = [block[_orders(len(block), size, rng)].reshape(size, -1) for block in blocks]
        yield x @ y.take(np.hstack(moved) if blocks else _orders(len(y), size, rng), axis=0)


def _orders(items: int, count: int, rng: np.random.Generator) -> np.ndarray:
    orders = np.tile(np.arange(items), (count, 1))
    return rng.permuted(orders, axis=1, out=orders)
