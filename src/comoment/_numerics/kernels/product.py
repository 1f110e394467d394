"""A matrix product whose sums cancel too much for doubles."""

from comoment._numerics.fields import PANEL
from comoment._numerics.kernels.factor import dot, place
from comoment._numerics.kernels.signature import Doubles2, Doubles4, kernel


@kernel
def product(a: Doubles4, b: Doubles4, a_squares: Doubles2, b_squares: Doubles2, out: Doubles4) -> None:
    """Write each group's A Bᵀ. Rows are (word, column), padded with zeros; the squares are theirs."""
    for g in range(len(a)):
        for top in range(0, a.shape[1], PANEL):
            for j in range(b.shape[1]):
                for i in range(top, min(top + PANEL, a.shape[1])):
                    place(
                        out[g, i], j, dot(a[g, i], b[g, j], 0, a.shape[3], a_squares[g, i], b_squares[g, j])
                    )
