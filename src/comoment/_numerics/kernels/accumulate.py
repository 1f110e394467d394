"""One pass over rows: their count, means and co-moments, a block at a time.

Sums grow about a frame (each column's scale and origin) for as long as it suits the blocks that come.
Then they are centred and merged into the summary, and the next block picks a new frame.
"""

import math

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import add, divide, multiply, pair, power_of_two, put, subtract
from comoment._numerics.kernels.lanes import LANES, Array, address_of, head, inlined, jit, view
from comoment._numerics.kernels.merge import Group, merge_group, mirror
from comoment._numerics.kernels.read import aligned, read_block, read_column
from comoment._numerics.kernels.screen import note_precision, screen
from comoment._numerics.kernels.stage import (
    MARGIN,
    choose_frame,
    extent,
    stage,
    stage_two_words,
    suits,
    take_roots,
)
from comoment._numerics.kernels.sweep import plan_prefetch, sweep

_RUN = 8 * f.BLOCK  # the most rows that share an origin under the shortcut, which has no bits to spare


@jit
def accumulate(
    columns: Array,
    weighting: int,
    shortcut: int,
    order: Array,
    edges: Array,
    tally: Array,
    centre: Array,
    cross: Array,
    findings: Array,
    scratch: Array,
    sums: Array,
    small: Array,
) -> None:
    """Summarize rows edges[g] to edges[g + 1] (positions in `order`, if there is one) into group g.

    `sums` and `small` arrive as zeros.
    """
    k, plain = centre.shape[1], shortcut != 0
    block = view(np.float64, *aligned(scratch))
    frames = view(np.float64, address_of(small[0]), (k, 4))
    work = view(np.float64, address_of(small[1]), (k, 4))
    bounds, family, pending = small[2], small[3], small[4]
    plan = view(np.int64, address_of(small[5]), (4 * k + 4, 6))
    if not len(order) and edges[-1] - edges[0] > f.BLOCK:
        plan_prefetch(columns, k, plan)

    part = (pending, frames, sums)
    for g in range(len(tally)):
        group, steady = (tally[g], centre[g], cross[g]), False
        for start in range(edges[g], edges[g + 1], f.BLOCK):
            rows, two_words = min(f.BLOCK, edges[g + 1] - start), False
            if plain and pending[f.ROWS] >= _RUN:
                _flush(group, part, work)
            steady = steady and rows == f.BLOCK and pending[f.ROWS] > 0
            if steady and _stage_clean(columns, order, start, block, frames, bounds, findings, plain):
                weight = (float(rows), 0.0)
            else:
                weighted = weighting != f.UNWEIGHTED
                two_words = read_block(columns, k + weighted, order, start, rows, block, weighted)
                kept = screen(block, k, rows, weighting, order, start, findings, tally[g])
                if kept < 0:
                    return
                steady, rows = kept == rows and not two_words, kept
                if rows == 0:
                    continue
                weight = _stage_any(
                    columns, weighted, two_words, plain, rows, block, bounds, findings, group, part, work
                )
                _find_families(columns, frames, family)
            bounds[k] = math.sqrt(MARGIN * weight[0])
            sweep(block, bounds, sums, family, rows, two_words, plain, plan, start + f.BLOCK)
            pending[f.ROWS] += rows
            put(pending, f.WEIGHT, add(pair(pending, f.WEIGHT), weight))
            if two_words:  # its origin need not suit the next block
                _flush(group, part, work)
        _flush(group, part, work)
        mirror(cross[g])


@inlined
def _stage_clean(
    columns: Array,
    order: Array,
    start: int,
    block: Array,
    frames: Array,
    bounds: Array,
    findings: Array,
    shortcut: bool,
) -> bool:
    """Stage a whole block in the current frame, straight from its source; fail if it needs more care."""
    for c in range(len(frames)):
        column, source, stride = columns[c], head(block[0, c], f.BLOCK), 8
        bare = column[f.KIND] == f.FLOAT64 and not column[f.MASK] and column[f.GATE] < 0 and not len(order)
        if bare and (column[f.STRIDE] == 8 or findings[c, f.INEXACT]):
            stride = column[f.STRIDE]
            source = view(np.float64, column[f.ADDRESS] + start * stride, (f.BLOCK,))
        elif read_column(columns, c, order, start, f.BLOCK, block):
            return False
        known = findings[c, f.INEXACT]
        note_precision(source, column[f.KIND], findings[c])
        if findings[c, f.INEXACT] != known:  # only a row that is kept may settle that
            findings[c, f.INEXACT] = known
            return False
        low, high, squares = stage(source, stride, block[0, c], frames[c])
        if not (math.isfinite(squares) and suits(frames[c], low, high, shortcut)):
            return False
        bounds[c] = math.sqrt(MARGIN * squares)
    return True


@inlined
def _stage_any(
    columns: Array,
    weighted: bool,
    two_words: bool,
    shortcut: bool,
    rows: int,
    block: Array,
    bounds: Array,
    findings: Array,
    group: Group,
    part: Group,
    work: Array,
) -> tuple[float, float]:
    """Stage the screened rows in the block, in a new frame if they need one, and return their weight."""
    pending, frames, _ = part
    k, padded = len(frames), -(-rows // LANES) * LANES
    for r in range(rows if weighted else 0, padded):
        block[0, k, r], block[1, k, r] = r < rows, 0.0
    holds = pending[f.ROWS] > 0 and not two_words
    for c in range(k):
        for r in range(rows, padded):
            block[0, c, r], block[1, c, r] = block[0, c, 0], 0.0
        note_precision(head(block[0, c], rows), columns[c, f.KIND], findings[c])
        low, high = extent(head(block[0, c], padded))
        bounds[2 * (k + 1) + c], bounds[3 * (k + 1) + c] = low, high
        scale, origin = power_of_two(-frames[c, f.EXPONENT]), frames[c, f.ORIGIN]
        holds = holds and suits(frames[c], low * scale - origin, high * scale - origin, shortcut)
    if not holds:
        _flush(group, part, work)
        for c in range(k):
            low, high = bounds[2 * (k + 1) + c], bounds[3 * (k + 1) + c]
            exact = not (two_words or shortcut)
            gated = columns[c, f.GATE] >= 0
            choose_frame(head(block[0, c], padded), block[0, k], low, high, exact, gated, frames[c])

    weight = (float(rows), 0.0)
    if weighted:
        weight, logs = take_roots(block, k, rows, padded)
        pending[f.LOG_WEIGHT] += logs
    for c in range(k):
        if two_words:
            squares = stage_two_words(block, c, k, padded, frames[c], (0.0, 0.0))
        else:
            squares = stage(head(block[0, c], padded), 8, block[0, c], frames[c])[2]
            for r in range(rows, padded):
                block[0, c, r] = 0.0
        bounds[c] = math.sqrt(MARGIN * squares)
    return weight


@inlined
def _find_families(columns: Array, frames: Array, family: Array) -> None:
    """Name the gate that each four columns share, if they still hold its zeros."""
    for c in range(len(frames)):
        gate = columns[c, f.GATE] if frames[c, f.ORIGIN] == 0 else -1
        family[c // 4] = gate if c % 4 == 0 or family[c // 4] == gate else -1


@jit
def _flush(group: Group, part: Group, work: Array) -> None:
    """Centre the pending sums, merge them into the group, and clear them."""
    pending, frames, sums = part
    k = len(frames)
    if pending[f.ROWS] == 0:
        return
    for i in range(k):
        mean = divide(pair(sums[k, i], 0), pair(pending, f.WEIGHT))
        put(frames[i], f.MEAN, mean)
        for j in range(i + 1):
            put(sums[i, j], 0, subtract(pair(sums[i, j], 0), multiply(mean, pair(sums[k, j], 0))))
    merge_group(group, part, True, work)
    for i in range(k + 1):
        for j in range(i + 1):
            put(sums[i, j], 0, (0.0, 0.0))
    for field in range(f.WEIGHT + 2):
        pending[field] = 0.0
