"""Each row's squared length in an orthonormal basis, in plain doubles, with the size of what may have cancelled.

The basis is Wᵀ (x − mean), for an upper triangular W. The error of a length is about 2⁻⁵² of that size.
"""

import functools

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.columns import ColumnTable, block_scratch
from comoment._numerics.matrices import product_of_sparse_blocks
from comoment._numerics.native import Kernel
from comoment._numerics.project import about_zero, project
from comoment._numerics.threads import one_blas_thread, row_shares, run_all
from comoment._numerics.twofold import Twofold

_squared_lengths = Kernel("project.squared_lengths")
_ITSELF = Twofold.of(np.ones((1, 1)))
_BLOCK_CELLS = 3000  # so that a narrow table's block fits the first-level cache


class DenseLengths:
    """By one triangular product."""

    def __init__(self, whitening: np.ndarray, centres: np.ndarray, condition: float) -> None:
        k = len(whitening)
        self._centres, self._condition = centres, condition
        self._packed = np.pad(whitening, [(0, 0), (0, -k % 4)]).reshape(k, -1, 4).transpose(1, 0, 2).copy()

    def __call__(self, table: ColumnTable, rows: int) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.empty(rows)

        def fill(first: int, end: int) -> None:
            scratch = block_scratch(table.width, max(_BLOCK_CELLS // table.width, 48))
            _squared_lengths(table.description, first, end, self._centres, self._packed, scratch, lengths)

        run_all(functools.partial(fill, *bounds) for bounds in row_shares(rows, table.width))
        return lengths, self._condition * lengths


class SparseLengths:
    """As xᵀ (W Wᵀ) x over the few columns that a row fills.

    The columns of categories are taken about zero, and a constant column makes up for their means.
    `families` has the family of each column, or −1 for a dense one.
    """

    def __init__(self, whitening: np.ndarray, centres: np.ndarray, families: np.ndarray) -> None:
        self._dense, self._centres = np.flatnonzero(families < 0), centres
        means = np.where(families < 0, 0.0, centres[:, f.ORIGIN] + centres[:, f.MEAN])
        with one_blas_thread():
            dense_rows = np.vstack([whitening[self._dense], -means @ whitening])
            self._with_dense, self._among_dense = dense_rows @ whitening.T, dense_rows @ dense_rows.T
        self._squares = np.einsum("ij,ij->i", whitening, whitening)
        # Two columns of one family are never both filled, so a single family needs no more than its squares.
        self._among_sparse = product_of_sparse_blocks(whitening, whitening.T) if families.max() > 0 else None

    def __call__(self, table: ColumnTable, rows: int) -> tuple[np.ndarray, np.ndarray]:
        edges, count = np.array([0, rows]), len(self._dense)
        dense = np.ones((count + 1, rows))
        if count:
            own = table.with_columns(table.description[self._dense])
            dense[:count] = project(own, edges, self._centres[None, self._dense], Twofold.of(np.eye(count)))
        with one_blas_thread():
            lengths = np.einsum("ir,ir->r", self._among_dense @ dense, dense)
            sizes = np.sqrt(self._among_dense.diagonal()) @ np.abs(dense)

        earlier: list[tuple[np.ndarray, np.ndarray]] = []
        for places, values in self._filled(table, edges):
            partners = np.einsum("ir,ir->r", self._with_dense.take(places, axis=1), dense)
            for other_places, other_values in earlier:
                assert self._among_sparse is not None
                partners += self._among_sparse[places, other_places] * other_values
            squares = self._squares.take(places)
            lengths += values * (2 * partners + values * squares)
            sizes += np.abs(values) * np.sqrt(squares)
            earlier.append((places, values))
        return lengths, sizes**2

    def _filled(self, table: ColumnTable, edges: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each family, the column that each row fills and its value there, which is 0 if it fills none."""
        members, places = table.families()
        gates, filled = table.description[: table.width, f.GATE], []
        for member, own_places in zip(members, places):
            gate = gates[member]
            codes = project(
                table.with_columns(table.description[[gate]]), edges, np.zeros((1, 1, 4)), _ITSELF
            )
            in_family = Twofold.of((gates == gate)[:, None].astype(float))
            values = project(table, edges, about_zero(self._centres[None]), in_family, rough=1)
            filled.append((own_places.take(codes[0].astype(np.intp), mode="clip"), values[0]))
        return filled
