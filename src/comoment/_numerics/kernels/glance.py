"""Single passes over what a file has just given: the telling bytes of its text, and the ends of its numbers."""

import math
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from comoment._numerics.kernels.lanes import (
    INDEX,
    LANES,
    Array,
    address_of,
    bit_count,
    greater,
    inlined,
    least,
    lesser,
    load,
    most,
    prefetch,
    splat,
)
from comoment._numerics.kernels.signature import Bytes2, Doubles1, Integers1, kernel

_RUN = 64  # bytes, which give one bit each
_AHEAD = 2048  # bytes
_FEED, _RETURN, _SPACE, _QUOTE, _HASH = b'\n\r "#'


def _comparison(relation: str) -> Any:
    """A bit for each of the 64 signed bytes at an address that has this relation to a code."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), _RUN)
        loaded = builder.load(builder.inttoptr(values[0], kind.as_pointer()), align=1)
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), _RUN), None)
        code = builder.insert_element(kind(None), builder.trunc(values[1], kind.element), INDEX(0))
        flags = builder.icmp_signed(relation, loaded, builder.shuffle_vector(code, code, zeros))
        return builder.bitcast(flags, INDEX)

    return intrinsic(lambda _, address, code: (types.int64(types.int64, types.int64), emit))


_equal, _below = _comparison("=="), _comparison("<")


@kernel
def count_bytes(text: Bytes2, mark: int, counts: Integers1) -> None:
    """Add up: a mark, line feeds, returns, quotes, #, returns before a feed, spaces before a quote, and non-ASCII.

    The text is one row.
    """
    start, whole = address_of(text), max(text.shape[1] - 1, 0) // _RUN * _RUN  # each run has a byte after it
    marks = feeds = 0
    for at in range(0, whole, _RUN):
        prefetch(start + at + _AHEAD)
        are_feeds = _equal(start + at, _FEED)
        marks += bit_count(_equal(start + at, mark))
        feeds += bit_count(are_feeds)
        if _below(start + at, _HASH + 1) != are_feeds:  # Bytes outside ASCII are negative.
            _count_rare(start + at, counts)
    for at in range(whole, text.shape[1]):
        byte, following = text[0, at], text[0, at + 1] if at + 1 < text.shape[1] else 0
        marks += byte == mark
        feeds += byte == _FEED
        counts[2] += byte == _RETURN
        counts[3] += byte == _QUOTE
        counts[4] += byte == _HASH
        counts[5] += byte == _RETURN and following == _FEED
        counts[6] += byte == _SPACE and following == _QUOTE
        counts[7] += byte > 127
    counts[0], counts[1] = marks, feeds


@inlined
def _count_rare(address: int, counts: Array) -> None:
    returns = _equal(address, _RETURN)
    counts[2] += bit_count(returns)
    counts[3] += bit_count(_equal(address, _QUOTE))
    counts[4] += bit_count(_equal(address, _HASH))
    counts[5] += bit_count(returns & _equal(address + 1, _FEED))
    counts[6] += bit_count(_equal(address, _SPACE) & _equal(address + 1, _QUOTE))
    counts[7] += bit_count(_below(address, 0))


@kernel
def find_ends(values: Doubles1, ends: Doubles1) -> None:
    """Write the least and the greatest value, passing over NaN: inf and −inf if there is no other."""
    whole = len(values) // (2 * LANES) * (2 * LANES)
    low = other_low = splat(math.inf)
    high = other_high = splat(-math.inf)
    for at in range(0, whole, 2 * LANES):
        prefetch(address_of(values) + 8 * at + _AHEAD)
        prefetch(address_of(values) + 8 * (at + LANES) + _AHEAD)
        first, second = load(values, at), load(values, at + LANES)
        low, other_low = lesser(first, low), lesser(second, other_low)
        high, other_high = greater(first, high), greater(second, other_high)
    ends[0], ends[1] = least(lesser(low, other_low)), most(greater(high, other_high))
    for at in range(whole, len(values)):
        ends[0], ends[1] = lesser(values[at], ends[0]), greater(values[at], ends[1])
