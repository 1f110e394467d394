"""Sort row numbers by group, so that each group's rows can be read together."""

from comoment._numerics.kernels.lanes import Array, jit


@jit
def arrange(codes: Array, edges: Array, order: Array) -> None:
    """A counting sort. Rows of code c go to order[edges[c + 1] : edges[c + 2]]; codes start at −1."""
    for r in range(len(codes)):
        edges[codes[r] + 3] += 1
    for c in range(1, len(edges)):
        edges[c] += edges[c - 1]
    for r in range(len(codes)):
        order[edges[codes[r] + 2]] = r
        edges[codes[r] + 2] += 1
