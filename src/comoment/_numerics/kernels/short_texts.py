"""Number the distinct texts of an Arrow column of string views, where each is short enough to lie in its view.

A view is two words: a length of four bytes, and then up to twelve bytes of text, padded with zeros.
"""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.chunks import is_null
from comoment._numerics.kernels.lanes import inlined, peek, prefetch
from comoment._numerics.kernels.signature import Codes1, Integers1, Integers2, kernel

_LONGEST = 12  # bytes
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
_MOST_PROBES = 64
_AHEAD = 2048  # bytes


@kernel
def number_texts(chunks: Integers2, slots: Codes1, views: Integers2, codes: Codes1, count: Integers1) -> None:
    """Write each row's code, or −1 for a null; the distinct views, as they first appear; and their count.

    `slots` is a hash table of zeros, whose size is a power of two. The count is left as it is if a text is too
    long, or if there are too many.
    """
    found, start, last_slot = 0, 0, len(slots) - 1
    for c in range(len(chunks)):
        values, present, first_bit = chunks[c, f.VALUES], chunks[c, f.PRESENT], chunks[c, f.FIRST_BIT]
        for r in range(start, chunks[c, f.END]):
            if present and is_null(present, first_bit + r):
                codes[r] = -1
                continue
            prefetch(values + 16 * r + _AHEAD)
            first, second = peek(np.int64, values, 16 * r), peek(np.int64, values, 16 * r + 8)
            hashed = _mixed(_mixed(first) ^ second)
            for probe in range(_MOST_PROBES):
                slot = np.uint64(((hashed >> 44) + probe) & last_slot)  # An unsigned index needs no check.
                code = slots[slot] - 1
                if code < 0:
                    if first & 0xFFFFFFFF > _LONGEST or found == len(views):
                        return
                    views[found, 0], views[found, 1] = first, second
                    code, found = found, found + 1
                    slots[slot] = found
                if views[np.uint32(code), 0] == first and views[np.uint32(code), 1] == second:
                    codes[np.uint64(r)] = code
                    break
            else:
                return
        start = chunks[c, f.END]
    count[0] = found


@inlined
def _mixed(word: int) -> int:
    """Every bit of the word bears on the high bits of the result. Only an unsigned product may overflow."""
    return np.int64(np.uint64(word ^ word >> 32) * _MIXER)  # type: ignore[return-value]
