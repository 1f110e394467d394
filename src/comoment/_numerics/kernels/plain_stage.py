"""Prepare a block's columns for plain products: centre and weight each, and take the steps.

Row 0 of `staged` is the constant column, which holds each row's multiplier. Row c + 1 is the table's column c.
"""

from typing import Any

from numba.core import types
from numba.extending import intrinsic

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import Pair, add, biased_step, multiply, two_sum
from comoment._numerics.kernels.lanes import (
    INDEX,
    LANES,
    Array,
    Real,
    address_of,
    emit_view,
    fma,
    gather,
    gather_four,
    inlined,
    jit,
    load,
    magnitude,
    nan_lanes,
    prefetch,
    splat,
    store,
    total,
    unless_zero,
)
from comoment._numerics.kernels.stage import MARGIN

_SOURCES = 16  # of a step at a time: the processor can follow only so many streams of memory
Steps = tuple[Array, Array, Array]  # edges, sources and slopes, as `_numerics.steps` describes them


@intrinsic  # type: ignore[untyped-decorator]
def values_at(_: Any, address: Any) -> Any:
    """A block of doubles. Without its runtime, Numba lets no ordinary function return a new array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_view(context, builder, signature.return_type, values[0], [INDEX(f.BLOCK)])

    return types.Array(types.float64, 1, "C")(types.int64), emit


@jit
def transpose_four(address: int, stride: int, length: int, out: int, out_stride: int) -> None:
    """Copy four columns that lie side by side in each row."""
    for r in range(0, length, LANES):
        a, b, c, d = gather_four(address + r * stride, stride)
        store(values_at(out), r, a)
        store(values_at(out + out_stride), r, b)
        store(values_at(out + 2 * out_stride), r, c)
        store(values_at(out + 3 * out_stride), r, d)


@jit
def gather_columns(columns: Array, c: int, start: int, length: int, out: Array) -> None:
    """The same for columns c to c + 3, if they lie apart. Together they still fetch each line of a row only once."""
    stride = columns[c, f.STRIDE]
    for r in range(0, length, LANES):
        offset = (start + r) * stride
        for lane in range(LANES):
            prefetch(columns[c + 3, f.ADDRESS] + offset + (f.BLOCK + lane) * stride)
        for own in range(c, c + 4):
            store(out[own], r, gather(columns[own, f.ADDRESS] + offset, stride))


@inlined
def centre_column(
    values: Array,
    origin: float,
    multipliers: Array,
    length: int,
    out: Array,
    ahead: tuple[int, int],
    soon: int,
) -> bool:
    """Write (value − origin) × multiplier, and return whether any is NaN."""
    shift, nans, (address, step) = splat(origin), 0, ahead
    for r in range(0, length, 2 * LANES):
        prefetch(address)
        # A busy processor drops requests, so those for what is needed `soon` are made again.
        for line in range(0, 2 * LANES, f.ALIGN):
            prefetch(soon + 8 * (r + line))
        address += 2 * step
        first = (load(values, r) - shift) * load(multipliers, r)
        second = (load(values, r + LANES) - shift) * load(multipliers, r + LANES)
        store(out, r, first)
        store(out, r + LANES, second)
        nans |= nan_lanes(first, second)
    return nans != 0


@jit
def add_low_words(lows: Array, slope: float, multipliers: Array, length: int, out: Array) -> None:
    for r in range(0, length, LANES):
        store(out, r, fma(load(lows, r) * splat(slope), load(multipliers, r), load(out, r)))


@jit
def kept_squares(t: int, length: int, staged: Array, soon: int) -> float:
    """Column t's sum of squares in the rows that are kept. It fetches the column before, and a block at `soon`."""
    even = odd = splat(0.0)
    for r in range(0, length, 2 * LANES):
        for line in range(r, r + 2 * LANES, f.ALIGN):
            prefetch(address_of(staged[t - 1]) + 8 * line)
            prefetch(soon + 8 * line)
        first = unless_zero(load(staged[0], r), load(staged[t], r))
        second = unless_zero(load(staged[0], r + LANES), load(staged[t], r + LANES))
        even, odd = fma(first, first, even), fma(second, second, odd)
    squares: float = total(even + odd)
    return squares


@jit
def take_mild_step(t: int, steps: Steps, length: int, staged: Array) -> None:
    """Replace column t by its residual, in plain doubles.

    Four vectors of rows go at a time, so that no addition waits for the one before it.
    """
    (edges, sources, slopes), own = steps, staged[t]
    for first in range(edges[t], edges[t + 1], _SOURCES):
        for r0 in range(0, length, 4 * LANES):
            r1, r2, r3 = r0 + LANES, r0 + 2 * LANES, r0 + 3 * LANES
            z0, z1, z2, z3 = load(own, r0), load(own, r1), load(own, r2), load(own, r3)
            for at in range(first, min(first + _SOURCES, edges[t + 1])):
                x, slope = values_at(address_of(staged) + sources[at] * staged.strides[0]), splat(-slopes[at])
                z0, z1 = fma(load(x, r0), slope, z0), fma(load(x, r1), slope, z1)
                z2, z3 = fma(load(x, r2), slope, z2), fma(load(x, r3), slope, z3)
            store(own, r0, z0)
            store(own, r1, z1)
            store(own, r2, z2)
            store(own, r3, z3)


@inlined
def step_constant(t: int, steps: Steps, origins: Array) -> Pair:
    """What column t's step adds to a combination of the values as given, in place of centring each."""
    edges, sources, slopes = steps
    constant = (-origins[t], 0.0)
    for at in range(edges[t], edges[t + 1]):
        shift = origins[sources[at]] if sources[at] else -1.0  # column 0 is the constant itself
        constant = add(constant, multiply((slopes[at], 0.0), (shift, 0.0)))
    return constant


@inlined
def _start(bias: Real, highs: Array, low: Real, r: int) -> Pair:
    """The running sum, above the bias."""
    high = bias + load(highs, r)
    return high, low + ((bias - high) + load(highs, r))


@inlined
def _pause(sums: Pair, bias: Real, highs: Array, lows: Array, r: int) -> None:
    store(highs, r, sums[0] - bias)
    store(lows, r, sums[1])


@jit
def take_sharp_step(t: int, steps: Steps, origins: Array, raw: Array, length: int, staged: Array) -> None:
    """The same where much cancels: the residual is formed in double-double, and rounded once.

    It starts from the values as given, whose addresses are in `raw`, since even centring them rounds.
    The last column of `staged` is spare.
    """
    edges, sources, slopes = steps
    start, constant = edges[t] + (sources[edges[t]] == 0), step_constant(t, steps, origins)
    own, highs, lows, margin = values_at(raw[t]), staged[t], staged[-1], splat(MARGIN)
    for r in range(0, length, LANES):
        high, lost = two_sum(load(own, r), splat(constant[0]))
        store(highs, r, high)
        store(lows, r, lost + splat(constant[1]))
    for first in range(start, edges[t + 1], _SOURCES):
        end = min(first + _SOURCES, edges[t + 1])
        for r0 in range(0, length, 4 * LANES):
            r1, r2, r3 = r0 + LANES, r0 + 2 * LANES, r0 + 3 * LANES
            # Each row's bias exceeds any of its partial sums, as in `tiles`.
            b0, b1 = magnitude(load(highs, r0)) * margin, magnitude(load(highs, r1)) * margin
            b2, b3 = magnitude(load(highs, r2)) * margin, magnitude(load(highs, r3)) * margin
            for at in range(first, end):
                x, size = values_at(raw[sources[at]]), splat(MARGIN * abs(slopes[at]))
                b0, b1 = fma(magnitude(load(x, r0)), size, b0), fma(magnitude(load(x, r1)), size, b1)
                b2, b3 = fma(magnitude(load(x, r2)), size, b2), fma(magnitude(load(x, r3)), size, b3)

            s0, s1 = _start(b0, highs, load(lows, r0), r0), _start(b1, highs, load(lows, r1), r1)
            s2, s3 = _start(b2, highs, load(lows, r2), r2), _start(b3, highs, load(lows, r3), r3)
            for at in range(first, end):
                x, slope = values_at(raw[sources[at]]), splat(-slopes[at])
                s0, s1 = biased_step(s0, load(x, r0), slope), biased_step(s1, load(x, r1), slope)
                s2, s3 = biased_step(s2, load(x, r2), slope), biased_step(s3, load(x, r3), slope)
            _pause(s0, b0, highs, lows, r0)
            _pause(s1, b1, highs, lows, r1)
            _pause(s2, b2, highs, lows, r2)
            _pause(s3, b3, highs, lows, r3)
    for r in range(0, length, LANES):
        store(highs, r, (load(highs, r) + load(lows, r)) * load(staged[0], r))
