"""Copy rows so that each group's lie together.

Reading rows through an index would fetch a cache line for each value; this writes one for each row.
"""

from typing import Any

import numpy as np

from comoment._numerics.fields import BLOCK
from comoment._numerics.kernels.lanes import Array, address_of, jit, peek, poke, prefetch
from comoment._numerics.kernels.signature import Bytes2, Codes1, Integers1, Integers2, kernel


def _mover(kind: Any) -> Any:
    @jit
    def move(source: int, stride: int, targets: Array, rows: int, offset: int) -> None:
        for r in range(rows):
            poke(targets[r] + offset, peek(kind, source, r * stride))

    return move


_move_eight, _move_four, _move_one = map(_mover, (np.int64, np.int32, np.uint8))


@kernel
def arrange(codes: Codes1, arrays: Integers2, edges: Integers1, packed: Bytes2, targets: Integers1) -> None:
    """A counting sort. Rows of code c go to packed[edges[c + 1] : edges[c + 2]]; codes start at −1.

    A row of `arrays` is an address, a stride, an item size and an offset in the packed row.
    """
    for r in range(len(codes)):
        edges[codes[r] + 3] += 1
    for c in range(1, len(edges)):
        edges[c] += edges[c - 1]
    for start in range(0, len(codes), BLOCK):
        rows = min(BLOCK, len(codes) - start)
        for r in range(rows):
            slot = codes[start + r] + 2
            targets[r] = address_of(packed) + edges[slot] * packed.shape[1]
            edges[slot] += 1
            prefetch(targets[r] + packed.shape[1] - 1)
        for a in range(len(arrays)):
            job = (arrays[a, 0] + start * arrays[a, 1], arrays[a, 1], targets, rows, arrays[a, 3])
            if arrays[a, 2] == 8:
                _move_eight(*job)
            elif arrays[a, 2] == 4:
                _move_four(*job)
            else:
                _move_one(*job)
