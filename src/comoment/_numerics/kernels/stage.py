"""Prepare a block's columns for the tiles: scale them, subtract an origin, and apply the weights."""

import math

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import Pair, add, multiply, power_of_two, scaled, two_sum
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    address_of,
    bits_of,
    fma,
    from_bits,
    gather,
    greater,
    inlined,
    jit,
    least,
    lesser,
    load,
    most,
    root,
    splat,
    store,
    total,
)

MARGIN = 3.1  # a bias of three times the largest partial sum keeps successive sums within a factor of two


@jit
def stage(source: Array, stride: int, out: Array, frame: Array) -> tuple[float, float, float]:
    """Write value × scale − origin. Return the least and greatest result, and the sum of their squares."""
    scale, shift = splat(power_of_two(-frame[f.EXPONENT])), splat(-frame[f.ORIGIN])
    low, high, squares = splat(math.inf), splat(-math.inf), splat(0.0)
    for r in range(0, len(source), LANES):
        raw = load(source, r) if stride == 8 else gather(address_of(source) + r * stride, stride)
        value = fma(raw, scale, shift)
        store(out, r, value)
        low, high, squares = lesser(low, value), greater(high, value), squares + value * value
    return least(low), most(high), total(squares)


@jit
def stage_two_words(block: Array, c: int, k: int, rows: int, frame: Array, mean: Pair) -> float:
    """Write (value × scale − origin − mean) × column k in two words, and return the sum of squares."""
    scale, shift = splat(power_of_two(-frame[f.EXPONENT])), splat(-frame[f.ORIGIN])
    rest, squares = (splat(-mean[0]), splat(-mean[1])), splat(0.0)
    for r in range(0, rows, LANES):
        raw = scaled((load(block[0, c], r), load(block[1, c], r)), scale)
        value = add(add(two_sum(raw[0], shift), (raw[1], splat(0.0))), rest)
        value = multiply(value, (load(block[0, k], r), load(block[1, k], r)))
        store(block[0, c], r, value[0])
        store(block[1, c], r, value[1])
        squares += value[0] * value[0]
    squared: float = total(squares)
    return squared


@inlined
def suits(frame: Array, low: float, high: float, shortcut: bool) -> bool:
    """Whether staged values from `low` to `high` are in range, exact, and not dwarfed by an offset."""
    reach, origin = max(-low, high), frame[f.ORIGIN]
    if not (reach == 0 or 2.0**-170 <= reach <= 2.0**110):
        return False
    if origin == 0:
        return not _clustered(low, high)
    # Sterbenz: a difference is exact when its operands are within a factor of two.
    return shortcut or reach < abs(origin) / 2


@inlined
def _clustered(low: float, high: float) -> bool:
    return (low > 0 and high <= 1.5 * low) or (high < 0 and low >= 1.5 * high)


@jit
def extent(values: Array) -> tuple[float, float]:
    low, high = splat(math.inf), splat(-math.inf)
    for r in range(0, len(values), LANES):
        low, high = lesser(low, load(values, r)), greater(high, load(values, r))
    return least(low), most(high)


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
    high, low = block[0, k], block[1, k]
    mass = (splat(0.0), splat(0.0))
    for r in range(0, padded, LANES):
        mass = add(mass, (load(high, r), splat(0.0)))
    spare = block[1, k + 1]
    store(spare, 0, mass[0])
    weight = (0.0, total(mass[1]))
    for lane in range(LANES):
        weight = add(weight, (spare[lane], 0.0))

    # One logarithm for the block: that of the product of the mantissas, which cannot overflow.
    exponents, product = 0, 1.0
    for r in range(rows):
        bits = bits_of(high[r] * 2.0**54 if high[r] < 1 else high[r])
        exponents += (bits >> 52) - 1023 - 54 * (high[r] < 1)
        spare[r] = from_bits(bits & (2**52 - 1) | 1023 << 52)
    mantissas = splat(1.0)
    for r in range(rows, padded):
        spare[r] = 1.0
    for r in range(0, padded, LANES):
        mantissas *= load(spare, r)
    store(spare, 0, mantissas)
    for lane in range(LANES):
        product *= spare[lane]

    for r in range(0, padded, LANES):
        value = root(load(high, r))
        store(low, r, fma(-value, value, load(high, r)) / greater(value + value, splat(2.0**-600)))
        store(high, r, value)
    return weight, math.log(product) + exponents * math.log(2.0)
