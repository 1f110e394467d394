"""A block of two columns in one loop of plain products. For a simple regression, staging would cost as much."""

import math

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import two_sum
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    Real,
    fma,
    inlined,
    jit,
    load,
    prefetch,
    splat,
    total,
)
from comoment._numerics.kernels.plain_stage import Steps, step_constant, values_at


@inlined
def is_line(columns: Array, runs: Array, edges: Array, findings: Array) -> bool:
    """Whether there are just two columns, of contiguous doubles known to be inexact, and x has no step."""
    return bool(
        len(findings) == 3
        and runs[0]
        and runs[1]
        and columns[0, f.STRIDE] == columns[1, f.STRIDE] == 8
        and findings[0, f.INEXACT]
        and findings[1, f.INEXACT]
        and edges[2] == 0
    )


@jit
def add_line_block(
    columns: Array,
    start: int,
    origins: Array,
    steps: Steps,
    multiplier: Real,
    undo: Real,
    products: Array,
    unstepped: Array,
) -> bool:
    """Add a whole block's products. Add nothing, and return False, if it has a missing value or no variation."""
    x_at, y_at = columns[0, f.ADDRESS] + 8 * start, columns[1, f.ADDRESS] + 8 * start
    xs, ys, x_origin, y_origin = values_at(x_at), values_at(y_at), splat(origins[1]), splat(origins[2])
    _, sources, slopes = steps
    has_step, constant = len(sources) > 0, step_constant(2, steps, origins)
    slope = splat(-slopes[-1] if has_step and sources[-1] == 1 else 0.0)

    x_sum = z_sum = xx = xz = zz = yy = splat(0.0)
    for r in range(0, f.BLOCK, LANES):
        prefetch(x_at + 8 * (r + f.AHEAD))
        prefetch(y_at + 8 * (r + f.AHEAD))
        x, z = (load(xs, r) - x_origin) * multiplier, (load(ys, r) - y_origin) * multiplier
        if has_step:
            yy = fma(z, z, yy)
            term = load(xs, r) * slope
            high, lost = two_sum(load(ys, r), term)
            low = lost + fma(load(xs, r), slope, -term) + splat(constant[1])
            z = ((high + splat(constant[0])) + low) * multiplier
        x_sum, z_sum = fma(x, multiplier, x_sum), fma(z, multiplier, z_sum)
        xx, xz, zz = fma(x, x, xx), fma(x, z, xz), fma(z, z, zz)

    if not (0 < total(xx) < math.inf and 0 < total(zz) < math.inf):
        return False
    unstepped[2] += total(yy)
    _add(products, 0, 0, float(f.BLOCK))
    _add(products, 1, 0, total(x_sum * undo))
    _add(products, 2, 0, total(z_sum * undo))
    _add(products, 1, 1, total(xx * undo))
    _add(products, 2, 1, total(xz * undo))
    _add(products, 2, 2, total(zz * undo))
    return True


@inlined
def _add(products: Array, i: int, j: int, value: float) -> None:
    products[i, 0, j], lost = two_sum(products[i, 0, j], value)
    products[i, 1, j] += lost
