"""Figures that serve as random draws, and are the same in every run."""

from comoment._numerics.kernels.lanes import inlined

_GOLDEN = 0.6180339887498949  # Its multiples spread evenly over [0, 1).


@inlined
def draw(count: float) -> float:
    """In [0, 1), for a count that is not negative. Without FMA, `% 1.0` would call the C library."""
    multiple = count * _GOLDEN
    return multiple - int(multiple)
