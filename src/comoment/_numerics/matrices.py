"""Plain operations on stacks of matrices, which stay quick when there is one large matrix."""

import functools

import numpy as np

from comoment._numerics.cholesky import square_matrix
from comoment._numerics.steps import Conditioning
from comoment._numerics.threads import one_blas_thread, run_all

_SMALL = 48  # terms in a sum, below which BLAS starts no threads of its own
_BLOCK = 192  # rows or columns; a product of smaller blocks would run well below the processor's speed


def product_of_sparse_blocks(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b, without the work on blocks of zeros, which is most of it for two triangles."""
    if a.shape[-1] < _SMALL or a.size > a.shape[-2] * a.shape[-1] or b.size > b.shape[-2] * b.shape[-1]:
        return a @ b  # type: ignore[no-any-return]
    out = np.zeros((*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]))
    left, right, result = (matrix.reshape(matrix.shape[-2:]) for matrix in (a, b, out))
    across = _strips(right.T)

    def fill(rows: slice, first: int, last: int) -> None:
        for columns, start, stop in across:
            inner = slice(max(first, start), min(last, stop))
            if inner.start < inner.stop:
                np.matmul(left[rows, inner], right[inner, columns], out=result[rows, columns])

    with one_blas_thread():
        run_all(functools.partial(fill, *strip) for strip in _strips(left))
    return out


def _strips(matrix: np.ndarray) -> list[tuple[slice, int, int]]:
    """Each strip of rows that is not all zeros, with the range of columns outside which it is."""
    strips = []
    for top in range(0, len(matrix), _BLOCK):
        used = np.flatnonzero((matrix[top : top + _BLOCK] != 0).any(axis=0))
        if len(used):
            strips.append((slice(top, top + _BLOCK), int(used[0]), int(used[-1]) + 1))
    return strips


def row_norms(matrices: np.ndarray) -> np.ndarray:
    """Along the last axis. Squares are ten times as quick as `hypot`, wherever they stay in range."""
    if matrices.size < 1000:
        return np.hypot.reduce(matrices, axis=-1, initial=0)  # type: ignore[no-any-return]
    with np.errstate(over="ignore"):
        norms: np.ndarray = np.sqrt(np.einsum("...i,...i->...", matrices, matrices))
    out_of_range = ~((norms > 1e-140) & (norms < np.inf))
    if out_of_range.any():
        norms = np.array(norms)
        norms[out_of_range] = np.hypot.reduce(matrices[out_of_range], axis=-1, initial=0)
    return norms


def whitened_if_safe(products: np.ndarray, vector: np.ndarray) -> np.ndarray | None:
    """L⁻¹ vector, where L Lᵀ is `products`. None unless they pass the eigenvalue test."""
    size = len(vector)
    matrix = square_matrix(size + 1, 1)
    matrix[:size, 0, :size], matrix[size, 0, :size] = products, vector
    diagonal, test = matrix[:, 0].diagonal(), Conditioning(matrix)
    if test.weak(diagonal, np.arange(size + 1) < size)[:size].any():
        return None
    test.factor(diagonal)
    return test.cholesky.lower[size, 0, :size]
