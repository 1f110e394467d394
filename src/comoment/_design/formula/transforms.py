"""Transforms that depend on all the rows. Each becomes a function of one row once its constants are learned.

Summaries store the constants, so their order is fixed.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment._design.formula.values import BadValues, Categories, Quantities
from comoment._moments.layout import Level

Constants = tuple[float, ...]


@dataclass(frozen=True)
class Scaling:
    """scale() and center(). The constants are n, the mean and the SD."""

    centres: bool
    scales: bool
    ddof: int
    constant_count = 3

    def shift_and_divisor(self, constants: Constants) -> tuple[float, float]:
        n, mean, sd = constants
        shift = mean if self.centres else 0.0
        if not self.scales:
            return shift, 1.0
        if self.centres and self.ddof == 1:
            return shift, sd
        share = 1 / (n - self.ddof) if n > self.ddof else math.nan
        # Without centring, R divides by the root mean square.
        return shift, math.hypot(sd * math.sqrt(max(n - 1, 0) * share), (mean - shift) * math.sqrt(n * share))

    def fault(self, constants: Constants) -> str | None:
        if self.shift_and_divisor(constants)[1] > 0:
            return None
        return "divides by an SD of zero: its argument does not vary. Leave it out"

    def apply(self, constants: Constants, x: np.ndarray) -> Any:
        shift, divisor = self.shift_and_divisor(constants)
        return (x - shift) / divisor

    def slope(self, constants: Constants, x: np.ndarray) -> Any:
        return 1 / self.shift_and_divisor(constants)[1]


@dataclass(frozen=True)
class OrthogonalPolynomial:
    """One column of poly(). The constants are n, the mean, the SD, and the recurrence's α and β at each degree."""

    degree: int
    highest: int

    @property
    def constant_count(self) -> int:
        return 3 + 2 * self.highest

    def fault(self, constants: Constants) -> str | None:
        if all(beta > 0 for beta in constants[4::2]):
            return None
        return "needs more distinct values than its degree. Lower the degree"

    def apply(self, constants: Constants, x: np.ndarray) -> Any:
        n, mean, sd, *recurrence = constants
        z, before, current, step = (x - mean) / sd, 0.0, n**-0.5, 0.0
        for alpha, beta in zip(recurrence[: 2 * self.degree : 2], recurrence[1::2]):
            before, current, step = current, ((z - alpha) * current - step * before) / beta, beta
        return current

    def slope(self, constants: Constants, x: np.ndarray) -> Any:
        """A polynomial's value at x + ih has h times its slope as its imaginary part, for a tiny h."""
        step = constants[2] * 2.0**-100
        return self.apply(constants, x + 1j * step).imag / step


@dataclass(frozen=True)
class SplineBasis:
    """bs() or ns(), as in R's splines package. The constants are the two boundary knots, then the inner ones."""

    is_natural: bool
    degree: int
    has_intercept: bool
    inner_count: int
    inner: Constants | None
    """None for knots at evenly spaced quantiles."""
    boundary: tuple[float | None, float | None]
    """None for an end of the data's range."""

    @property
    def width(self) -> int:
        return self.inner_count + (1 if self.is_natural else self.degree) + self.has_intercept


@dataclass(frozen=True)
class Spline:
    """One column of a basis."""

    basis: SplineBasis
    column: int

    @property
    def constant_count(self) -> int:
        return 2 + self.basis.inner_count

    def fault(self, constants: Constants) -> str | None:
        low, high, *inner = constants
        if not (low < high and math.isfinite(high - low)):
            return "needs values that vary, between its boundary knots. Leave it out"
        if all(low < knot < high for knot in inner):
            return None
        if self.basis.inner is None:
            return "has so many tied values that a knot falls on its boundary. Lower df, or give knots="
        return f"has a knot that is not inside its boundary, {low:g} to {high:g}. Move it, or give Boundary.knots="

    def apply(self, constants: Constants, x: np.ndarray) -> Any:
        return self._along(*_spline_pieces(self.basis, constants), x)

    def slope(self, constants: Constants, x: np.ndarray) -> Any:
        starts, taylor = _spline_pieces(self.basis, constants)
        return self._along(starts, taylor[1:] * np.arange(1, len(taylor))[:, None, None], x)

    def _along(self, starts: np.ndarray, taylor: np.ndarray, x: np.ndarray) -> Any:
        pieces = np.zeros(len(x), np.uint8)
        for knot in starts[1:]:  # for a few knots, this is several times as fast as a binary search
            pieces += x >= knot
        places = pieces.astype(np.intp)
        distances, values = x - starts[places], taylor[-1, self.column][places]
        for coefficients in taylor[-2::-1, self.column]:
            values = values * distances + coefficients[places]
        return values


@functools.lru_cache(maxsize=64)
def _spline_pieces(basis: SplineBasis, constants: Constants) -> tuple[np.ndarray, np.ndarray]:
    """A point of each piece, and the Taylor coefficients about it: powers × columns × pieces.

    The first piece lies below the boundary, and the last above it. Each other starts at its point.
    """
    from scipy.interpolate import BSpline

    low, high, *inner = constants
    order = basis.degree + 1
    knots = np.array([low] * order + inner + [high] * order)
    mixtures = np.eye(len(knots) - order)[:, 0 if basis.has_intercept else 1 :]
    if basis.is_natural:  # the mixtures of B-splines that have no curvature at either end
        curvatures = BSpline(knots, mixtures, basis.degree)([low, high], 2)
        mixtures = mixtures @ np.linalg.qr(curvatures.T, mode="complete").Q[:, 2:]
    curves, starts = BSpline(knots, mixtures, basis.degree), np.array([low, low, *inner, high])
    taylor = np.array([curves(starts, power).T / math.factorial(power) for power in range(order)])
    if basis.is_natural:  # it goes on as a straight line
        taylor[2:, :, [0, -1]] = 0
    return starts, taylor


@dataclass(frozen=True)
class Binning:
    """cut(). The constants are the breaks."""

    count: int
    closes_right: bool
    closes_both_ends: bool
    labels: tuple[Level, ...] | None

    @property
    def constant_count(self) -> int:
        return self.count + 1

    def even_breaks(self, low: float, high: float) -> Constants:
        """R moves the ends out by a thousandth of the range, so that they hold the extremes."""
        inner = [low + step * ((high - low) / self.count) for step in range(1, self.count)]
        return low - (high - low) / 1000, *inner, high + (high - low) / 1000

    def fault(self, constants: Constants) -> str | None:
        return None if constants[0] < constants[-1] else "needs values that vary. Leave it out"

    def categories(self, breaks: Constants, x: Quantities) -> Categories:
        """A value outside the breaks is missing, as in R."""
        if x.unit and x.unit == x.derived_from:
            raise BadValues("cut() takes plain numbers. Use year() or month(), or compare with a date")
        values = x.values if x.values.dtype.kind == "f" else x.floats()
        edges = np.array(breaks).astype(values.dtype)  # a float32 column's 0.1 lies on a break at 0.1
        codes = np.searchsorted(edges, values, "left" if self.closes_right else "right") - 1
        if self.closes_both_ends:
            codes = np.where(values == edges[0], 0, np.where(values == edges[-1], self.count - 1, codes))
        codes = np.where(codes == self.count, -1, codes)
        codes = codes if x.missing is None else np.where(x.missing, -1, codes)
        labels = self.labels or self._interval_names(breaks)
        return Categories(codes, labels, labels, is_closed=True, undefined=x.undefined)

    def _interval_names(self, breaks: Constants) -> tuple[Level, ...]:
        for digits in range(3, 18):
            ends = [f"{edge + 0.0:.{digits}g}".replace("inf", "Inf") for edge in breaks]
            if len(set(ends)) == len(ends):
                break
        opening, closing = "(]" if self.closes_right else "[)"
        names = [f"{opening}{low},{high}{closing}" for low, high in itertools.pairwise(ends)]
        if self.closes_both_ends:
            names[0] = "[" + names[0][1:]
            names[-1] = names[-1][:-1] + "]"
        return tuple(names)


Transform = Scaling | OrthogonalPolynomial | Spline | Binning
