"""A block of two columns in one loop. For a simple regression, staging would cost as much as the products."""

import math

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import Pair, add, biased_step, pair, put, unbiased
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    fma,
    greater,
    inlined,
    jit,
    least,
    lesser,
    load,
    most,
    prefetch,
    splat,
    view,
)
from comoment._numerics.kernels.stage import MARGIN, shifter, suits


@inlined
def is_line(columns: Array, runs: Array, findings: Array, k: int) -> bool:
    """Whether there are just two columns, of contiguous doubles whose precision is settled."""
    return bool(
        k == 2
        and runs[0]
        and runs[1]
        and columns[0, f.STRIDE] == columns[1, f.STRIDE] == 8
        and findings[0, f.INEXACT]
        and findings[1, f.INEXACT]
    )


@jit
def add_line_block(columns: Array, start: int, frames: Array, extents: Array, sums: Array) -> bool:
    """Guess the biases from the last block's extents, and add this block only if they and the frame held."""
    x_at, z_at = columns[0, f.ADDRESS] + 8 * start, columns[1, f.ADDRESS] + 8 * start
    xs, zs = view(np.float64, x_at, (f.BLOCK,)), view(np.float64, z_at, (f.BLOCK,))
    (x_scale, x_shift), (z_scale, z_shift) = shifter(frames[0]), shifter(frames[1])
    x_room, z_room = 2 * extents[0, 2], 2 * extents[1, 2]
    # The product of two of these bounds is a sum's bias.
    a, b = splat(math.sqrt(MARGIN * x_room)), splat(math.sqrt(MARGIN * z_room))
    c = splat(math.sqrt(MARGIN * f.BLOCK))
    zero = splat(0.0)
    one = splat(sums.shape[0] - 2.0)  # unknown to LLVM, so that the columns' sums use the idle multipliers
    xx, xz, zz, x1, z1 = (a * a, zero), (a * b, zero), (b * b, zero), (a * c, zero), (b * c, zero)
    x_low = z_low = splat(math.inf)
    x_high = z_high = splat(-math.inf)
    for r in range(0, f.BLOCK, LANES):
        prefetch(x_at + 8 * (r + f.AHEAD))
        prefetch(z_at + 8 * (r + f.AHEAD))
        x, z = fma(load(xs, r), x_scale, x_shift), fma(load(zs, r), z_scale, z_shift)
        x_low, x_high = lesser(x_low, x), greater(x_high, x)
        z_low, z_high = lesser(z_low, z), greater(z_high, z)
        xx, xz, zz = biased_step(xx, x, x), biased_step(xz, x, z), biased_step(zz, z, z)
        x1, z1 = biased_step(x1, x, one), biased_step(z1, z, one)

    x_squares, z_squares = unbiased(xx, a * a), unbiased(zz, b * b)
    if not (
        x_room / 8 < x_squares[0] < x_room
        and suits(frames[0], least(x_low), most(x_high))
        and z_room / 8 < z_squares[0] < z_room
        and suits(frames[1], least(z_low), most(z_high))
    ):
        return False
    extents[0, 2], extents[1, 2] = x_squares[0], z_squares[0]
    _add(sums[0, 0], x_squares)
    _add(sums[1, 0], unbiased(xz, a * b))
    _add(sums[1, 1], z_squares)
    _add(sums[2, 0], unbiased(x1, a * c))
    _add(sums[2, 1], unbiased(z1, b * c))
    return True


@inlined
def _add(cell: Array, more: Pair) -> None:
    put(cell, 0, add(pair(cell, 0), more))
