"""Tell, at a few nanoseconds a row, which rows of a table may be the sum or the mean of their neighbours."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from comoment._numerics.native import Kernel

_adding_up = Kernel("adding_up")
_STRETCH, _SHORTS = 1024, (21, 1184)  # as in the kernel, and the room that it needs for a stretch
_PROBED_ROWS = 64


class SignOfTotals(NamedTuple):
    """A row that agrees with a block next to it, in a chain of such blocks from `start` up to `stop`."""

    odds: float
    """Against chance. They are infinite for a row that is only large enough to total the `towering_reach`."""
    row: int
    start: int
    stop: int


def signs_of_totals(
    figures: np.ndarray,
    edges: Sequence[int],
    least_odds: float,
    unlabelled: Sequence[int] = (),
    *,
    rows_above: int = 0,
    towering_reach: float = math.inf,
    is_thorough: bool = False,
) -> list[SignOfTotals]:
    """The best sign in each stretch of the tables between these edges, the strongest first. Figures are columns × rows.

    Blocks of up to 17 parts are tried for every row, and those of up to 65 for a sixteenth of the rows or, if
    `is_thorough`, for all. Longer ones are tried from a table's top, and for rows that stand out.
    """
    signs = np.empty((sum(math.ceil((high - low) / _STRETCH) for low, high in pairwise(edges)), 4))
    _adding_up(
        np.ascontiguousarray(figures),
        np.array(edges, np.int64),
        np.array(unlabelled[:: len(unlabelled) // _STRETCH + 1], np.int64),
        rows_above,
        _STRETCH if is_thorough else _PROBED_ROWS,
        towering_reach,
        np.empty((3, len(figures))),
        np.empty(_SHORTS, np.uint16),
        signs,
    )
    strong = [sign for sign in signs.tolist() if sign[0] >= least_odds]
    return [SignOfTotals(odds, *map(int, places)) for odds, *places in sorted(strong, reverse=True)]
