"""Means, spreads and a matrix, held exactly as they were stated."""

from dataclasses import dataclass, field
from fractions import Fraction

Figures = tuple[Fraction, ...]
Matrix = tuple[Figures, ...]


@dataclass(frozen=True)
class Rounding:
    """Half of the last printed digit of each figure; zero for one that is exact, such as a diagonal 1."""

    matrix: Matrix
    sds: Figures | None = None
    means: Figures | None = None


@dataclass(frozen=True)
class SummaryStats:
    """The figures of a paper's table or a textbook's exercise. What was not stated is None."""

    names: tuple[str, ...]
    matrix: Matrix
    """Full and symmetric: correlations if `is_correlation`, else covariances with divisor n − ddof."""
    is_correlation: bool
    variances: Figures | None = None
    """Beside correlations only. A stated SD is held as its square, since a variance's root is not exact."""
    means: Figures | None = None
    n: int | None = None
    ddof: int = 1
    has_divisor: bool = True
    """False if `matrix` holds sums of squares, because there is no n to divide them by."""
    rounding: Rounding | None = None
    """Set when the figures come from a printed table; None when they are taken as exact."""
    details: tuple[tuple[str, str], ...] = ()
    """What was read and how, for `describe`."""
    notes: tuple[str, ...] = ()
    paths: tuple[str, ...] = field(default=(), compare=False)
    """The file that a printed table was read from."""
