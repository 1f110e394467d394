"""What one quick pass shows of a block of text, or of a column of numbers."""

import numpy as np

from comoment._numerics.native import Kernel

COUNTED = (b"\n", b"\r", b'"', b"#", b"\r\n", b' "')
NOT_ASCII = b"\x80"
"""Stands for every byte from this one up."""

_count_bytes, _find_ends = Kernel("glance.count_bytes"), Kernel("glance.find_ends")


def byte_counts(data: bytes, mark: bytes) -> dict[bytes, int]:
    """How often the text has each of COUNTED, NOT_ASCII, and one more ASCII byte."""
    keys = mark, *COUNTED, NOT_ASCII
    counts = np.zeros(len(keys), np.int64)
    _count_bytes(np.frombuffer(data, np.uint8)[None], mark[0], counts)
    return dict(zip(keys, counts.tolist()))


def ends_of(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest of some doubles that lie side by side, without NaN. Of none, inf and −inf."""
    ends = np.empty(2)
    _find_ends(values, ends)
    low, high = ends.tolist()
    return low, high
