"""Tell a decimal mark from a mark between thousands. `1,234` and `1.234` fit either."""

import re
from collections.abc import Collection, Iterable
from itertools import islice

from comoment._cells.numbers import spelled

EITHER = r"^[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*$"
_VOTES = 39


def mark_of(cell: str, thousands: str | None = None) -> str | None:
    """The decimal mark with which a cell is a number, if it is none with the other."""
    fitting = [] if cell.isdecimal() else [mark for mark in ".," if spelled(cell, mark, thousands)]
    return fitting[0] if len(fitting) == 1 else None


def proved_mark(cells: Iterable[str], thousands: str | None = None) -> str | None:
    """The decimal mark that most of the first telling cells have."""
    votes = list(islice(filter(None, (mark_of(cell, thousands) for cell in cells)), _VOTES))
    return max(".,", key=votes.count) if votes else None


def groups_thousands(cells: Collection[str]) -> bool:
    """Whether the way in which these distinct cells are written proves that their mark parts thousands.

    A writer that left 987 without decimals would not have given 1,230 its last zero, nor exactly three
    decimals to dozens of others. One small whole number among them may have been typed by hand.
    """
    marked, whole = _sizes(cells)
    fixed_length = len(marked) >= 30 or any(size % 10 == 0 for size in marked)
    return fixed_length and (len(whole) >= 3 or max(whole, default=0) >= 100)


def may_group_thousands(cells: Collection[str]) -> bool:
    """Whether these cells run on from 620 and 940 to 1.251, which as a decimal would be a sudden drop."""
    marked, whole = _sizes(cells)
    return groups_thousands(cells) or (
        bool(marked and whole) and _median(whole) >= max(100, 10 * _median(marked) / 1000)
    )


def _sizes(cells: Collection[str]) -> tuple[list[int], list[int]]:
    """The digits of the cells that have a mark, and of those that have none and are no code for missing."""
    marked, whole = [], []
    for cell in cells:
        digits = re.sub("[^0-9]", "", cell)
        if re.match(EITHER, cell):
            marked.append(int(digits))
        elif 0 < len(digits) < 4 and digits.strip("9") and int(digits):
            whole.append(int(digits))
    return marked, whole


def _median(sizes: list[int]) -> int:
    return sorted(sizes)[len(sizes) // 2]
