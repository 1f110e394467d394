"""Double-double arithmetic. A figure is a (high, low) pair, of doubles or of vectors, worth 104 bits."""

import math

from comoment._numerics.kernels.lanes import Array, Real, fma, from_bits, inlined, total

Pair = tuple[Real, Real]


@inlined
def two_sum(a: Real, b: Real) -> Pair:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    high = a + b
    kept = high - a
    return high, (a - (high - kept)) + (b - kept)


@inlined
def add(a: Pair, b: Pair) -> Pair:
    high, lost = two_sum(a[0], b[0])
    return two_sum(high, lost + (a[1] + b[1]))


@inlined
def subtract(a: Pair, b: Pair) -> Pair:
    return add(a, (-b[0], -b[1]))


@inlined
def multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fma(a[1], b[0], fma(a[0], b[1], fma(a[0], b[0], -high)))


@inlined
def divide(a: Pair, b: Pair) -> Pair:
    high = a[0] / b[0]
    return two_sum(high, fma(-high, b[1], fma(-high, b[0], a[0]) + a[1]) / b[0])


@inlined
def square_root(a: Pair) -> Pair:
    high = math.sqrt(a[0])
    return high, (fma(-high, high, a[0]) + a[1]) / (high + high)


@inlined
def biased_step(sums: Pair, x: Real, z: Real) -> Pair:
    """Add x × z to vectors that started at a bias above any partial sum, as `tiles` does."""
    after = fma(x, z, sums[0])
    return after, sums[1] + fma(x, z, sums[0] - after)


@inlined
def unbiased(sums: Pair, bias: Real) -> Pair:
    return two_sum(total(sums[0] - bias), total(sums[1]))


@inlined
def scaled(a: Pair, power: Real) -> Pair:
    """A figure times a power of two, which is exact."""
    return a[0] * power, a[1] * power


@inlined
def power_of_two(exponent: float) -> float:
    """Zero below the range of normal numbers."""
    power: float = from_bits(max(int(exponent) + 1023, 0) << 52)
    return power


@inlined
def pair(array: Array, at: int) -> Pair:
    return array[at], array[at + 1]


@inlined
def put(array: Array, at: int, a: Pair) -> None:
    array[at], array[at + 1] = a
