"""Copy a block of rows from columns of any type and layout, as doubles, with NaN for what is missing."""

import math
from typing import Any

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.chunks import WORD, chunk_at, is_null, word_of_nulls
from comoment._numerics.kernels.double import divide, two_sum
from comoment._numerics.kernels.lanes import (
    Array,
    address_of,
    from_bits,
    head,
    inlined,
    jit,
    peek,
    top_bit,
    view,
)


@inlined
def aligned(scratch: Array) -> tuple[int, tuple[int, int, int]]:
    """The address and shape of the (word, column, row) block in `scratch` that starts on a cache line."""
    words, columns, rows = scratch.shape
    return -(-address_of(scratch) // 64) * 64, (words, columns, rows - f.ALIGN)


def _copier(kind: Any) -> Any:
    size = np.dtype(kind).itemsize

    @jit
    def copy(address: int, stride: int, start: int, out: Array) -> None:
        if stride == size:  # the same as the last case, but LLVM can vectorize it
            for r in range(len(out)):
                out[r] = peek(kind, address + start * size, r * size)
        else:
            for r in range(len(out)):
                out[r] = peek(kind, address + start * stride, r * stride)

    return copy


_copy_words, _copy_floats, _copy_integers, _copy_bytes = map(
    _copier, (np.float64, np.float32, np.int32, np.uint8)
)


@jit
def copy_column(column: Array, start: int, high: Array, low: Array) -> bool:
    """Copy a column, ignoring its gate. Return whether the values need a low word, which is then in `low`."""
    kind, split, is_chunked = column[f.KIND], False, column[f.MASK] == f.CHUNKED
    is_long = kind == f.INT64 or kind == f.UINT64
    if is_chunked:
        _copy_chunks(column, start, high)
    elif kind == f.INT64 and _copy_small_integers(column, start, high):
        is_long = False
    else:
        _copy(kind, column[f.ADDRESS], column[f.STRIDE], start, high)
    if is_long:
        split = _convert_integers(high, low, kind == f.UINT64, column[f.DIVISOR])
    if is_chunked:
        _blank_nulls(column, start, high)
    elif column[f.MASK_STRIDE] == 1:  # as below, but LLVM can vectorize it
        _blank(column[f.MASK] + start, 1, high)
    elif column[f.MASK]:
        _blank(column[f.MASK] + start * column[f.MASK_STRIDE], column[f.MASK_STRIDE], high)
    return split


@jit
def _copy(kind: int, address: int, stride: int, start: int, out: Array) -> None:
    """Integers of 64 bits are copied as they are, and any other kind as doubles."""
    if kind == f.FLOAT32:
        _copy_floats(address, stride, start, out)
    elif kind == f.INT32:
        _copy_integers(address, stride, start, out)
    elif kind == f.UINT8:
        _copy_bytes(address, stride, start, out)
    else:
        _copy_words(address, stride, start, out)


@inlined
def _copy_small_integers(column: Array, start: int, out: Array) -> bool:
    """The usual case in one loop: contiguous integers within ±2⁵¹. False if they are not all so.

    Their bits go at the foot of 1.5 × 2⁵², since AVX2 cannot convert 64-bit integers.
    """
    if column[f.STRIDE] != 8 or column[f.DIVISOR] != 1:
        return False
    address, large = column[f.ADDRESS] + 8 * start, 0
    for r in range(len(out)):
        raised = peek(np.int64, address, 8 * r) + (1 << 51)
        large |= raised
        out[r] = from_bits(raised | 1075 << 52) - 1.5 * 2.0**52
    return large >> 52 == 0


@inlined
def _copy_chunks(column: Array, start: int, out: Array) -> None:
    done = 0
    while done < len(out):
        end, values, _, _ = chunk_at(column, start + done)
        count = min(end - start, len(out)) - done
        part = view(np.float64, address_of(out) + 8 * done, (count,))
        _copy(column[f.KIND], values, column[f.STRIDE], start + done, part)
        done += count


@inlined
def _blank_nulls(column: Array, start: int, values: Array) -> None:
    done = 0
    while done < len(values):
        end, _, present, first_bit = chunk_at(column, start + done)
        stop = min(end - start, len(values))
        if present:
            last_words = stop - (stop - done) % WORD
            for first in range(done, last_words, WORD):
                nulls = word_of_nulls(present, first_bit + start + first)
                while nulls:
                    values[first + top_bit(nulls)] = math.nan
                    nulls ^= 1 << top_bit(nulls)
            for r in range(last_words, stop):
                if is_null(present, first_bit + start + r):
                    values[r] = math.nan
        done = stop


@inlined
def _blank(mask: int, stride: int, values: Array) -> None:
    for r in range(len(values)):
        values[r] = (math.nan if peek(np.uint8, mask, r * stride) else 0.0) + values[r]


@inlined
def _convert_integers(high: Array, low: Array, unsigned: bool, divisor: int) -> bool:
    """Turn the 64-bit integers whose bits are in `high` into doubles, losing nothing."""
    large = 0
    for r in range(len(high)):
        value = peek(np.int64, address_of(high), 8 * r)
        large |= (value if unsigned else abs(value)) >> 53
    if large == 0 and divisor == 1:
        for r in range(len(high)):
            high[r] = peek(np.int64, address_of(high), 8 * r)
        return False
    for r in range(len(high)):
        value = peek(np.int64, address_of(high), 8 * r)
        top = float(value & ~2047) + (2.0**64 if unsigned and value < 0 else 0.0)
        high[r], low[r] = divide(two_sum(top, float(value & 2047)), (float(divisor), 0.0))
    return True


@jit
def read_column(columns: Array, c: int, start: int, rows: int, block: Array) -> bool:
    """Put column c in the block; return whether it has low words. Call it for the columns in order.

    A gated column is zero except where the gate's code is its level. The codes wait in the last row.
    """
    high, low = head(block[0, c], rows), head(block[1, c], rows)
    codes = head(block[0, block.shape[1] - 1], rows)
    gate, level = columns[c, f.GATE], float(columns[c, f.LEVEL])
    if gate >= 0 and (c == 0 or columns[c - 1, f.GATE] != gate):
        copy_column(columns[gate], start, codes, codes)
    if columns[c, f.KIND] == f.ONE:
        for r in range(rows):
            indicator = 1.0 if codes[r] == level else 0.0
            high[r] = indicator if codes[r] >= 0 else math.nan
        return False
    split = copy_column(columns[c], start, high, low)
    if gate >= 0:
        for r in range(rows):
            # NaN and infinity stay in every level's column, so that each tells the same story.
            value = high[r] if codes[r] == level or not math.isfinite(high[r]) else 0.0
            high[r] = value if codes[r] >= 0 else math.nan
        if split:
            for r in range(rows):
                low[r] = low[r] if codes[r] == level else 0.0
    return split


@jit
def read_block(columns: Array, count: int, start: int, rows: int, block: Array, split: bool) -> bool:
    """Read the first `count` columns. If any has low words, or `split` asks for them, give them to all."""
    filled = 0
    for c in range(count):
        has_low = read_column(columns, c, start, rows, block)
        split |= has_low
        if split:
            for other in range(filled, c + 1 - has_low):
                for r in range(rows):
                    block[1, other, r] = 0.0
            filled = c + 1
    return split


@inlined
def find_runs(columns: Array, k: int, runs: Array) -> None:
    """How many columns, from each one on, are plain doubles side by side in memory. `runs` arrives as zeros."""
    for c in range(k - 1, -1, -1):
        column, after = columns[c], columns[c + 1]
        if column[f.KIND] == f.FLOAT64 and not column[f.MASK] and column[f.GATE] < 0:
            adjacent = after[f.ADDRESS] == column[f.ADDRESS] + 8 and after[f.STRIDE] == column[f.STRIDE]
            runs[c] = 1 + (runs[c + 1] if adjacent else 0)
