"""Test every row of a stretch against the sum and the mean of each short block next to it, in a few nanoseconds.

Figures that agree still do when they are counted in steps of their last decimal, modulo 2¹⁶. Such counts fill a vector
four times as densely as doubles, and their running sums may overflow. The outcome is a bit for each length of block.
"""

import math
from typing import Annotated, Any

import numpy as np

from comoment._numerics.kernels.lanes import Array, bits_of, inlined, jit, top_bit
from comoment._numerics.kernels.signature import ArrayType

Short = np.uint16
Shorts2 = Annotated[Array, ArrayType("uint16", 2)]

LARGEST = 1e15  # a larger figure is a code or an identifier
_BITS, _BANDS, _SHORTEST = 16, 4, 2
LONGEST = _SHORTEST + _BITS * _BANDS - 1  # parts of a block
_MOST_HITS = 128  # in a stretch; with more, the figures have too few digits to prove a short chain
_ROUNDER = 1.5 * 2.0**52  # Adding it leaves a figure's nearest whole number in the last bits.

# The rows of `shorts`. The last two kinds have one for each band of lengths and each direction.
FIGURES, SUMS, COUNTS, HITS, DEPTHS, IN_ONE = range(6)
IN_TWO = IN_ONE + 2 * _BANDS


@jit
def clear(shorts: Array, height: int) -> None:
    for at in range(IN_ONE, IN_TWO + 2 * _BANDS):
        hits = shorts[at]
        for row in range(height):
            hits[row] = 0


@jit
def sift(
    column: Array, start: int, stop: int, step: float, spread: float, probed_rows: int, shorts: Array
) -> None:
    """Record the blocks that agree with a column's rows from `start` to `stop`.

    Blocks of up to 17 parts are tried for all those rows, and longer ones for the first `probed_rows`.
    """
    while step < 1e-4 * spread:  # Sixteen bits hold no more digits.
        step *= 10
    has_gaps = _tally(column, start - LONGEST, stop + LONGEST, 1 / step, shorts)
    hits, own = shorts[HITS], shorts[FIGURES, LONGEST:]
    for band in range(_BANDS):
        height = min(stop - start, probed_rows) if band else stop - start
        shortest = _SHORTEST + _BITS * band
        for direction in (-1, 1):
            for row in range(height):
                hits[row] = 0
            for bit in range(0, min(_BITS, len(column) - shortest), 4):
                if has_gaps:  # Each of these is compiled for its own case.
                    _try_four_lengths(shorts, height, direction, shortest + bit, bit, True)
                else:
                    _try_four_lengths(shorts, height, direction, shortest + bit, bit, False)
            at = _slot(band, direction)
            in_one, in_two, beside = (
                shorts[IN_ONE + at],
                shorts[IN_TWO + at],
                shorts[FIGURES, LONGEST + direction :],
            )
            for row in range(height):
                # Zeros sum to zero, and a repeated figure is its own mean.
                is_telling = (own[row] != 0) & (own[row] != beside[row])
                found = Short(hits[row] & -Short(is_telling))  # AVX2 cannot load 16 bits on a condition.
                in_two[row] |= in_one[row] & found
                in_one[row] |= found


@inlined
def _slot(band: int, direction: int) -> int:
    return 2 * band + (direction > 0)


@jit
def _tally(column: Array, start: int, stop: int, scale: float, shorts: Array) -> bool:
    """Whether some figures are missing, so that the counts are needed. Rows beyond the column's ends are missing."""
    figures, is_present, present = shorts[FIGURES], shorts[HITS], 0
    for row in range(stop - start):
        figures[row], is_present[row] = 0, 0
    part, outside = column[max(start, 0) : stop], max(-start, 0)
    part_figures, part_is_present = figures[outside:], is_present[outside:]
    for row in range(len(part)):
        is_figure = abs(part[row]) < LARGEST
        part_figures[row] = bits_of((part[row] if is_figure else 0.0) * scale + _ROUNDER)
        part_is_present[row], present = is_figure, present + is_figure
    _accumulate(figures[: stop - start], shorts[SUMS])
    if present < stop - start:
        _accumulate(is_present[: stop - start], shorts[COUNTS])
    return present < stop - start


@inlined
def _accumulate(values: Array, sums: Array) -> None:
    running = 0
    for row in range(len(values)):
        sums[row] = running
        running += int(values[row])
    sums[len(values)] = running


@inlined
def _try_four_lengths(
    shorts: Array, height: int, direction: int, parts: int, bit: int, has_gaps: bool
) -> None:
    """Several at once, so that each row's own figures are loaded less often. Upwards, the tallies come out negative."""
    near = LONGEST + 1 if direction > 0 else LONGEST
    far, bit = (near + parts, bit) if direction > 0 else (near - parts - 3, bit + 3)
    near_sums, near_counts, own = shorts[SUMS, near:], shorts[COUNTS, near:], shorts[FIGURES, LONGEST:]
    far_sums, far_counts, hits = shorts[SUMS, far:], shorts[COUNTS, far:], shorts[HITS]
    # Three standard deviations of the parts' rounding; a mean's own rounding counts once for each part.
    slack = Short(int(0.87 * math.sqrt(parts + 4)) + (parts + 3) // 2)
    flags = 1 << bit, 1 << bit + direction, 1 << bit + 2 * direction, 1 << bit + 3 * direction
    for row in range(height):
        counts = Short(far - near), Short(far - near + 1), Short(far - near + 2), Short(far - near + 3)
        if has_gaps:
            above = near_counts[row]
            counts = (
                Short(far_counts[row] - above),
                Short(far_counts[row + 1] - above),
                Short(far_counts[row + 2] - above),
                Short(far_counts[row + 3] - above),
            )
        figure, before = own[row], Short(near_sums[row] - slack)
        hits[row] |= (
            _flag_if_agreeing(flags[0], figure, direction, far_sums[row] - before, counts[0], slack)
            | _flag_if_agreeing(flags[1], figure, direction, far_sums[row + 1] - before, counts[1], slack)
            | _flag_if_agreeing(flags[2], figure, direction, far_sums[row + 2] - before, counts[2], slack)
            | _flag_if_agreeing(flags[3], figure, direction, far_sums[row + 3] - before, counts[3], slack)
        )


@inlined
def _flag_if_agreeing(flag: int, figure: Any, direction: int, total: Any, count: Any, slack: Any) -> Any:
    """The `total` includes the slack. Each step is cut to 16 bits, or Numba would widen it to 64."""
    from_the_sum = Short(Short(total) - Short(Short(direction) * figure))
    from_the_mean = Short(Short(total) - Short(count * figure))
    return Short(flag) if min(from_the_sum, from_the_mean) <= Short(2 * slack) else Short(0)


@jit
def best_sifted(shorts: Array, height: int, direction: int, voters: int) -> tuple[int, int]:
    """The row with the longest chain of agreeing blocks on one side, and the parts of its own block, or 0.

    Two columns must agree, if so many were sifted.
    """
    depths, record = shorts[DEPTHS], IN_TWO if voters > 1 else IN_ONE
    best, greatest, tried = (0, 0), 0, 0
    for row in range(height):
        depths[row] = 0
    for band in range(_BANDS):
        found, any_bits = shorts[record + _slot(band, direction)], Short(0)
        for row in range(height):
            any_bits = Short(any_bits | found[row])
        for at in range(height if any_bits else 0):
            if tried > _MOST_HITS:
                break
            row = at if direction < 0 else height - 1 - at
            bits = int(found[np.uint64(row)])
            while bits:
                bit, tried = top_bit(bits), tried + 1
                bits, parts = bits - (1 << bit), _SHORTEST + _BITS * band + bit
                depth = 1 + (int(depths[row + direction * (parts + 1)]) if parts < at else 0)
                depths[row] = max(int(depths[row]), depth)
                if depth > greatest:
                    best, greatest = (row, parts), depth
    return best
