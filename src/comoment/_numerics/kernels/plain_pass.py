"""One pass over rows in plain doubles: ZᵀZ, where Z is a constant and the columns, centred and stepped.

Each block's sums are added up in two words. The results are (row, word, column), in the lower triangle.
"""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels import plain_rows, plain_stage
from comoment._numerics.kernels.chunks import WORD, chunk_at
from comoment._numerics.kernels.fetch import follow_chunks, plan_fetches, stream
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    Real,
    address_of,
    inlined,
    jit,
    load,
    magnitude,
    not_below,
    splat,
    store,
    view,
)
from comoment._numerics.kernels.line import add_line_block, is_line
from comoment._numerics.kernels.plain_rows import IN_BYTES, Mask
from comoment._numerics.kernels.plain_stage import Steps, values_at
from comoment._numerics.kernels.plain_stretches import centre_stretches
from comoment._numerics.kernels.plain_sweep import EARLY, ROW, share_of_tiles, sweep
from comoment._numerics.kernels.plain_tiles import WIDTH
from comoment._numerics.kernels.read import aligned, find_runs, read_column
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Doubles3, Integers1, Integers2, kernel

_WORTH_CLOSING_GAPS = 24  # columns; with fewer, moving rows costs more than multiplying zeros
_BLOCK_OUTGROWS_CACHE = 96  # columns; from here it is better to fetch a later column than a later block
_GOLDEN_RATIO = 1.618033988749895
# The rows of `notes`. RAW is the address of each column's values as given, and HAS_LOW says if they have low words.
# IN_PLACE, MASK and FIRST_BIT are what `_locate` finds.
_RUNS, _RAW, _HAS_LOW, _GAPS, _WEIGHTLESS, _LANE_ENDS, _IN_PLACE, _MASK, _FIRST_BIT, _PLAN = range(10)
Rows = tuple[int, int, int]  # a block's first row, its number of rows, and that number padded to whole words


@kernel
def add_products(
    columns: Integers2,
    weighting: int,
    ranges: Integers2,
    origins: Doubles1,
    edges: Integers1,
    sources: Integers1,
    slopes: Doubles1,
    is_sharp: Integers1,
    wanted_before: Integers1,
    stretch: int,
    means: Doubles3,
    products: Doubles3,
    sizes: Doubles2,
    tally: Doubles1,
    findings: Integers2,
    scratch: Doubles3,
    room: Doubles2,
    notes: Integers2,
) -> None:
    """Add the products of some ranges of rows, and the `sizes` of their columns that `fields` names.

    Unless `stretch` is 0, each so many rows are centred on their own `means`, as `plain_stretches` describes.
    Only the diagonal and the wanted columns' products are sure to be formed. `wanted_before` counts the wanted
    columns before each. Rows that need the exact kernel end the pass, with a fault in the findings.
    """
    size, weighted = len(origins), weighting != f.UNWEIGHTED
    k, steps, keep_raw, stretches = size - 1, (edges, sources, slopes), stretch > 0, 0
    block = view(np.float64, *aligned(scratch))
    # After the columns come some of zeros, to fill the last tiles, and some spare ones.
    staged = view(np.float64, -(-address_of(room) // 64) * 64, (size + 2 * WIDTH, ROW))
    for t in range(size, size + WIDTH):
        for r in range(f.BLOCK):
            staged[t, r] = 0.0
    for t in range(size):
        keep_raw |= is_sharp[t] != 0
    plan = view(np.int64, address_of(notes[_PLAN]), (k + weighted, 3))
    plan_fetches(columns, k + weighted, plan)
    find_runs(columns, k, notes[_RUNS])
    multipliers, gaps, unstepped = staged[0], notes[_GAPS], sizes[f.UNSTEPPED]

    for part in range(len(ranges)):
        for start in range(ranges[part, 0], ranges[part, 1], f.BLOCK):
            count = min(f.BLOCK, ranges[part, 1] - start)
            length = -(-count // WORD) * WORD
            rows = (start, count, length)
            multiplier, undo = _dither(start, multipliers)
            if (
                count == f.BLOCK
                and not (weighted or stretch)
                and is_line(columns, notes[_RUNS], edges, findings)
                and add_line_block(columns, start, origins, steps, multiplier, undo, products, unstepped)
            ):
                tally[f.ROWS] += count
                tally[f.WEIGHT] += count
                _note_lumps(products, sizes)
                continue
            for r in range(0, length, LANES):
                store(multipliers, r, multiplier)
            _locate(columns, k + weighted, rows, notes)
            follow_chunks(columns, start + f.AHEAD, plan)
            if not _mark_known_gaps(columns, weighting, rows, block, multipliers, notes, plan, findings):
                findings[k, f.FAULT] = 1
                return
            has_nans = _stage(columns, rows, origins, keep_raw, block, staged, notes, plan, findings)
            if has_nans:
                plain_rows.mute_gaps(gaps, length, multipliers)
            kept = _count(columns, weighted, length, staged, notes, tally, findings)
            if len(sources):
                _take_steps(steps, is_sharp, origins, length, block, staged, notes, unstepped)
            if stretch:
                for t in range(size):
                    if edges[t] < edges[t + 1] or notes[_HAS_LOW, t]:
                        notes[_RAW, t] = 0  # what is staged is more than those values
                centre_stretches(
                    (stretch, length, stretches), undo, origins, notes[_RAW], staged, means, sizes[f.SHIFTED]
                )
                stretches += -(-length // stretch)
            if kept < length and size >= _WORTH_CLOSING_GAPS:
                length = plain_rows.close_gaps(gaps, length, size, staged, notes[_LANE_ENDS])
            elif has_nans:
                plain_rows.clear_gaps(gaps, length, size, staged)
            sweep(staged, length, undo, wanted_before, products, plan, start + f.AHEAD)
            _note_lumps(products, sizes)
            if _underflowed(staged, length, products):
                findings[k, f.FAULT] = 1
                return


@inlined
def _dither(start: int, spare: Array) -> tuple[Real, Real]:
    """A multiplier near 1 for each lane of the block, and the factors that undo their squares.

    A column with few distinct values would otherwise repeat the same rounding errors, which would not average out.
    """
    for lane in range(LANES):
        turn = (start // WORD * LANES + lane + 1) * _GOLDEN_RATIO
        spare[lane] = 0.8 + 0.4 * (turn - np.floor(turn))
    multiplier = load(spare, 0)
    return multiplier, splat(1.0) / (multiplier * multiplier)


@inlined
def _locate(columns: Array, width: int, rows: Rows, notes: Array) -> None:
    """Note the address and the mask of each column whose block can be read in place, and zeros for the others."""
    start, count, length = rows
    for c in range(width):
        column, values, mask, first_bit = columns[c], 0, 0, IN_BYTES
        if column[f.KIND] == f.FLOAT64 and column[f.STRIDE] == 8 and column[f.GATE] < 0 and count == length:
            if column[f.MASK] == f.CHUNKED:
                chunk = chunk_at(column, start)
                if start + count <= chunk[f.END]:
                    values = chunk[f.VALUES] + 8 * start
                    mask, first_bit = chunk[f.PRESENT], chunk[f.FIRST_BIT] + start
            elif column[f.MASK] == 0:
                values = column[f.ADDRESS] + 8 * start
            elif column[f.MASK_STRIDE] == 1:
                values, mask = column[f.ADDRESS] + 8 * start, column[f.MASK] + start
        notes[_IN_PLACE, c], notes[_MASK, c], notes[_FIRST_BIT, c] = values, mask, first_bit


@inlined
def _find_values(columns: Array, c: int, rows: Rows, in_place: bool, block: Array, notes: Array) -> None:
    """Note where column c's values are as contiguous doubles, after copying them unless they are `in_place`."""
    start, count, length = rows
    if in_place:
        notes[_RAW, c + 1], notes[_HAS_LOW, c + 1] = notes[_IN_PLACE, c], False
        return
    notes[_RAW, c + 1] = address_of(block[0, c])
    notes[_HAS_LOW, c + 1] = read_column(columns, c, start, count, block)
    for r in range(count, length):
        block[0, c, r] = block[1, c, r] = 0.0


@inlined
def _mask_of(notes: Array, c: int) -> Mask:
    """A copy has NaN in place of one."""
    return notes[_MASK, c], notes[_FIRST_BIT, c]


@jit
def _mark_known_gaps(
    columns: Array,
    weighting: int,
    rows: Rows,
    block: Array,
    multipliers: Array,
    notes: Array,
    plan: Array,
    findings: Array,
) -> bool:
    """Apply the weights, and mute the rows that they, the padding or a mask rule out. False at a bad weight."""
    (start, count, length), k = rows, len(findings) - 1
    gaps, weightless = notes[_GAPS], notes[_WEIGHTLESS]
    for word in range(length // WORD):
        gaps[word] = weightless[word] = 0
    if count < length:
        gaps[count // WORD] = weightless[count // WORD] = -1 << count % WORD
    if weighting != f.UNWEIGHTED:
        # What lies under a mask must not be judged as a weight, and a copy has NaN there.
        in_place = notes[_IN_PLACE, k] != 0 and not notes[_MASK, k]
        _find_values(columns, k, rows, in_place, block, notes)
        weights, are_counts = values_at(notes[_RAW, k + 1]), weighting == f.COUNTS
        ahead = stream(plan, k, start + f.AHEAD, 0, 64)
        missing = plain_rows.apply_weights(weights, are_counts, length, multipliers, gaps, weightless, ahead)
        if missing < 0:
            return False
        findings[k, f.MISSING] += missing
    for c in range(k):
        if notes[_MASK, c]:
            plain_rows.mark_missing(multipliers, False, _mask_of(notes, c), length, weightless, gaps)
    plain_rows.mute_gaps(gaps, length, multipliers)
    return True


@jit
def _stage(
    columns: Array,
    rows: Rows,
    origins: Array,
    keep_raw: bool,
    block: Array,
    staged: Array,
    notes: Array,
    plan: Array,
    findings: Array,
) -> bool:
    """Centre and weight each column, and count its missing values. Return whether any staged value is NaN."""
    (start, count, length), size = rows, len(origins)
    _, fetched_by_tiles = share_of_tiles(size)
    runs, raw, transposed, any_nans = notes[_RUNS], notes[_RAW], 0, False
    for c in range(size - 1):
        t, stride = c + 1, columns[c, f.STRIDE]
        # In a table stored by rows, going back over a column or two is quicker than taking the last ones singly.
        first = c - max(4 - runs[c], 0)
        if (
            c >= transposed
            and runs[c]
            and first >= 0
            and runs[first] >= 4
            and stride != 8
            and count == length
        ):
            # Values that nothing will read again go to spare columns, which stay in the cache.
            needed = keep_raw
            for other in range(first, first + 4):
                needed |= not findings[other, f.INEXACT]
            copies = address_of(block[0, first]) if needed else address_of(staged[size + WIDTH])
            step = block.strides[1] if needed else 8 * ROW
            plain_stage.transpose_four(
                columns[first, f.ADDRESS] + start * stride, stride, length, copies, step
            )
            transposed = first + 4
            for other in range(c, transposed):
                raw[other + 1], notes[_HAS_LOW, other + 1] = copies + (other - first) * step, False
        elif c >= transposed and count == length and _four_strided_alike(columns, runs, c, size - 1) >= 0:
            gathered = _four_strided_alike(columns, runs, c, size - 1)
            plain_stage.gather_columns(columns, gathered, start, length, block[0])
            transposed = gathered + 4
            for other in range(c, transposed):
                raw[other + 1], notes[_HAS_LOW, other + 1] = address_of(block[0, other]), False
        elif c >= transposed:
            _find_values(columns, c, rows, notes[_IN_PLACE, c] != 0, block, notes)

        values, mask = values_at(raw[t]), _mask_of(notes, c)
        ahead = stream(plan, c, start + f.AHEAD, 0, EARLY if c < fetched_by_tiles else 64)
        soon, _ = stream(plan, c, start + f.BLOCK, 0, 64)
        if size >= _BLOCK_OUTGROWS_CACHE and c + 3 < size and notes[_IN_PLACE, c + 2]:
            soon = notes[_IN_PLACE, c + 2]
            ahead = (soon, 0)
        has_nans = plain_stage.centre_column(values, origins[t], staged[0], length, staged[t], ahead, soon)
        if has_nans or notes[_MASK, c]:
            marks = notes[_WEIGHTLESS], notes[_GAPS]
            findings[c, f.MISSING] += plain_rows.mark_missing(values, has_nans, mask, length, *marks)
        if notes[_HAS_LOW, t]:
            plain_stage.add_low_words(block[1, c], 1.0, staged[0], length, staged[t])
        any_nans |= has_nans
    return any_nans


@inlined
def _four_strided_alike(columns: Array, runs: Array, c: int, k: int) -> int:
    """The first of four columns, with c among them, that are plain doubles in rows of one length; or −1."""
    stride, end = columns[c, f.STRIDE], c
    while stride != 8 and end < min(c + 4, k) and runs[end] and columns[end, f.STRIDE] == stride:
        end += 1
    if end < max(c + 2, 4):
        return -1
    for other in range(end - 4, c):
        if not runs[other] or columns[other, f.STRIDE] != stride:
            return -1
    return end - 4


@inlined
def _count(
    columns: Array, weighted: bool, length: int, staged: Array, notes: Array, tally: Array, findings: Array
) -> int:
    """Tally the block's rows, note which columns they show to be inexact, and return how many were kept."""
    k, gaps = len(findings) - 1, notes[_GAPS]
    kept = length - plain_rows.count_rows(gaps, length)
    tally[f.ROWS] += kept
    tally[f.DROPPED] += length - kept - plain_rows.count_rows(notes[_WEIGHTLESS], length)
    if weighted:
        plain_rows.count_weights(values_at(notes[_RAW, k + 1]), staged[0], length, kept, tally, staged[-1])
    else:
        tally[f.WEIGHT] += kept
    for c in range(k):
        kind = columns[c, f.KIND]
        if not findings[c, f.INEXACT] and (kind == f.FLOAT64 or kind == f.FLOAT32):
            findings[c, f.INEXACT] = plain_rows.any_inexact(values_at(notes[_RAW, c + 1]), kind, length, gaps)
    return kept


@inlined
def _take_steps(
    steps: Steps,
    is_sharp: Array,
    origins: Array,
    length: int,
    block: Array,
    staged: Array,
    notes: Array,
    unstepped: Array,
) -> None:
    """Last to first, so that each step finds its sources as they were."""
    (edges, sources, slopes), has_low = steps, notes[_HAS_LOW]
    for t in range(len(origins) - 1, 0, -1):
        if edges[t] == edges[t + 1]:
            continue
        soon = notes[_RAW, t - 1] if is_sharp[t - 1] else address_of(staged)
        unstepped[t] += plain_stage.kept_squares(t, length, staged, soon)
        if not is_sharp[t]:
            plain_stage.take_mild_step(t, steps, length, staged)
            continue
        plain_stage.take_sharp_step(t, steps, origins, notes[_RAW], length, staged)
        if has_low[t]:
            plain_stage.add_low_words(block[1, t - 1], 1.0, staged[0], length, staged[t])
        for at in range(edges[t], edges[t + 1]):
            if has_low[sources[at]]:
                plain_stage.add_low_words(
                    block[1, sources[at] - 1], -slopes[at], staged[0], length, staged[t]
                )


@inlined
def _note_lumps(products: Array, sizes: Array) -> None:
    squared_gains, before = sizes[f.SQUARED_GAINS], sizes[f.SUMMED]
    for t in range(len(products)):
        squared_gains[t] += (products[t, 0, t] - before[t]) ** 2
        before[t] = products[t, 0, t]


@inlined
def _underflowed(staged: Array, length: int, products: Array) -> bool:
    """Whether a column that is not all zeros still has a sum of squares of zero."""
    for t in range(len(products)):
        if products[t, 0, t] == 0:
            for r in range(0, length, LANES):
                if not_below(magnitude(load(staged[t], r)), splat(5e-324)):
                    return True
    return False
