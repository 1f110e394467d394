"""Prepare a block's columns for the tiles: scale them, subtract an origin, and apply the weights."""

import math

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import Pair, add, multiply, power_of_two, two_sum
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    Real,
    biased_exponent,
    bits_of,
    fma,
    gather,
    gather_four,
    greater,
    inlined,
    jit,
    least,
    lesser,
    load,
    mantissa,
    most,
    prefetch,
    root,
    splat,
    store,
    total,
    view,
)

MARGIN = 3.1  # a bias of three times the largest partial sum keeps successive sums within a factor of two


Extent = tuple[Real, Real, Real]  # the least and greatest of some values, and the sum of their squares


@inlined
def _no_extent() -> Extent:
    return splat(math.inf), splat(-math.inf), splat(0.0)


@inlined
def shifter(frame: Array) -> Pair:
    return splat(power_of_two(-frame[f.EXPONENT])), splat(-frame[f.ORIGIN])


@inlined
def _staged(raw: Real, shift: Pair, out: Array, r: int, seen: Extent) -> Extent:
    value = fma(raw, shift[0], shift[1])
    store(out, r, value)
    return lesser(seen[0], value), greater(seen[1], value), fma(value, value, seen[2])


@inlined
def _record(seen: Extent, extent: Array) -> None:
    extent[0], extent[1], extent[2] = least(seen[0]), most(seen[1]), total(seen[2])


@jit
def stage(address: int, stride: int, rows: int, out: Array, frame: Array, extent: Array, early: int) -> None:
    """Write value × scale − origin for the doubles at an address, and record the results' extent.

    Meanwhile fetch the first `early` eighths of a later block, so that the memory is never idle.
    """
    shift, seen, source = shifter(frame), _no_extent(), view(np.float64, address, (rows,))
    if stride == 8:
        for r in range(0, rows, LANES):
            prefetch(address + 8 * f.AHEAD + r * early)
            seen = _staged(load(source, r), shift, out, r, seen)
    else:
        for r in range(0, rows, LANES):
            seen = _staged(gather(address + r * stride, stride), shift, out, r, seen)
    _record(seen, extent)


@jit
def stage_four(address: int, stride: int, out: Array, c: int, frames: Array, extents: Array) -> None:
    """The same for a whole block of columns c to c + 3, which lie side by side in each row."""
    shifters = shifter(frames[c]), shifter(frames[c + 1]), shifter(frames[c + 2]), shifter(frames[c + 3])
    s0 = s1 = s2 = s3 = _no_extent()
    for r in range(0, f.BLOCK, LANES):
        raw = gather_four(address + r * stride, stride)
        s0, s1 = _staged(raw[0], shifters[0], out[c], r, s0), _staged(raw[1], shifters[1], out[c + 1], r, s1)
        s2, s3 = (
            _staged(raw[2], shifters[2], out[c + 2], r, s2),
            _staged(raw[3], shifters[3], out[c + 3], r, s3),
        )
    _record(s0, extents[c])
    _record(s1, extents[c + 1])
    _record(s2, extents[c + 2])
    _record(s3, extents[c + 3])


@jit
def stage_two_words(block: Array, c: int, k: int, rows: int, frame: Array, mean: float) -> float:
    """Write (value × scale − origin − mean) × column k in two words, and return the sum of squares."""
    (scale, shift), squares = shifter(frame), splat(0.0)
    for r in range(0, rows, LANES):
        high, lost = two_sum(load(block[0, c], r) * scale, shift)
        value = two_sum(high, lost + fma(load(block[1, c], r), scale, splat(-mean)))
        value = multiply(value, (load(block[0, k], r), load(block[1, k], r)))
        store(block[0, c], r, value[0])
        store(block[1, c], r, value[1])
        squares = fma(value[0], value[0], squares)
    squared: float = total(squares)
    return squared


@inlined
def suits(frame: Array, low: float, high: float) -> bool:
    """Whether staged values from `low` to `high` are in range, exact, and not dwarfed by an offset."""
    reach, origin = max(-low, high), frame[f.ORIGIN]
    if not (reach == 0 or 2.0**-170 <= reach <= 2.0**110):
        return False
    if origin == 0:
        return not _clustered(low, high)
    # Sterbenz: a difference is exact when its operands are within a factor of two.
    return bool(reach < abs(origin) / 2)


@inlined
def _clustered(low: float, high: float) -> bool:
    return (low > 0 and high <= 1.5 * low) or (high < 0 and low >= 1.5 * high)


@jit
def measure(values: Array, extent: Array) -> None:
    low, high = splat(math.inf), splat(-math.inf)
    for r in range(0, len(values), LANES):
        low, high = lesser(low, load(values, r)), greater(high, load(values, r))
    extent[0], extent[1] = least(low), most(high)


@jit
def choose_frame(
    values: Array, weights: Array, low: float, high: float, exact: bool, gated: bool, frame: Array
) -> None:
    """Pick a column's scale and origin. If `exact`, subtracting the origin must need no second word."""
    reach = max(-low, high)
    ordinary = reach == 0 or 2.0**-100 <= reach <= 2.0**100
    frame[f.EXPONENT] = 0 if ordinary else min(max((bits_of(reach) >> 52) - 1023, -1000), 1000)
    frame[f.ORIGIN] = 0.0
    if exact and not _clustered(low, high):
        return
    scale = power_of_two(-frame[f.EXPONENT])
    base = values[0] * scale  # summing differences keeps the mean of a tight cluster to its last bit
    mass = first = splat(0.0)
    for r in range(0, len(values), LANES):
        mass += load(weights, r)
        first = fma(load(weights, r), fma(load(values, r), splat(scale), splat(-base)), first)
    mean = min(max(base + total(first) / total(mass), low * scale), high * scale)
    # An indicator keeps its zeros, which save work, unless nearly all its weight is on its ones.
    if not gated or low != 0 or mean > 0.9 * high * scale:
        frame[f.ORIGIN] = mean


@jit
def take_roots(block: Array, k: int, rows: int, padded: int) -> tuple[Pair, float]:
    """Replace the weights in column k by their roots, in two words. Return their sum, and that of their logs."""
    high, low, spare = block[0, k], block[1, k], block[1, k + 1]
    mass, rest, exponents, mantissas = splat(0.0), splat(0.0), splat(0.0), splat(1.0)
    for r in range(0, padded, LANES):
        weight = load(high, r)
        mass, lost = two_sum(mass, weight)
        rest += lost
        value = root(weight)
        store(low, r, fma(-value, value, weight) / greater(value + value, splat(2.0**-600)))
        store(high, r, value)
        # One logarithm serves the block: that of the product of the mantissas, which cannot overflow.
        exponents += biased_exponent(value)
        mantissas *= mantissa(value)
    store(spare, 0, mass)
    store(spare, LANES, mantissas)
    weight_sum, product = (0.0, total(rest)), 1.0
    for lane in range(LANES):
        weight_sum = add(weight_sum, (spare[lane], 0.0))
        product *= spare[LANES + lane]
    return weight_sum, 2 * (math.log(product) + (total(exponents) - 1023 * rows) * math.log(2.0))
