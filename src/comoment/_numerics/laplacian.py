"""`LinkFactor`: a rough solve for one fixed effect beside the major one, however weakly its levels are linked.

With the major effect's signs reversed, the two effects' equations are the Laplacian of a graph that has a node for
each level and a link for each pair that shares rows.
"""

from typing import NamedTuple

import numpy as np

from comoment._numerics.cells import CellTable
from comoment._numerics.native import Kernel

_eliminate, _solve = Kernel("laplacian.eliminate"), Kernel("laplacian.solve")


class LinkFactor(NamedTuple):
    """Its first nodes are the effect's levels. `kernels.laplacian.eliminate` explains the arrays."""

    pivots: np.ndarray
    order: np.ndarray
    starts: np.ndarray
    neighbours: np.ndarray
    shares: np.ndarray

    def solve(self, residuals: np.ndarray) -> np.ndarray:
        """Levels × columns."""
        x = np.zeros((len(self.order), residuals.shape[1]))
        x[: len(residuals)] = residuals
        _solve(*self, x)
        return x[: len(residuals)]


def link_factor(cells: CellTable, damping: np.ndarray) -> LinkFactor:
    """Of two effects' cells. `damping` is added to the diagonal."""
    effect, levels, counts = 1 - cells.major, len(damping), np.diff(cells.starts)
    # A major level with one cell, such as a worker who never moves, links nothing.
    is_link, counts = np.repeat(counts > 1, counts), counts[counts > 1]
    major_nodes = np.repeat(levels + np.arange(len(counts)), counts)
    nodes, size = np.column_stack([cells.codes[is_link, effect], major_nodes]).ravel(), levels + len(counts)
    room = len(nodes)
    while True:
        pivots, starts = np.append(damping, np.zeros(len(counts))), np.zeros(size + 1, np.int64)
        factor = LinkFactor(
            pivots, np.empty(size, np.int64), starts, np.empty(room, np.int64), np.empty(room)
        )
        scratch = np.empty_like(nodes), np.empty((4, size), np.int64), np.empty(size + 1)
        _eliminate(levels, nodes.copy(), cells.values[is_link, 0], *factor, *scratch)
        if starts[-1] >= 0:
            return factor
        room *= 2
