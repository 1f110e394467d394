"""Tell a decimal mark from a mark between thousands. `1,234` and `1.234` fit either."""

import re
from collections.abc import Collection, Iterable

from comoment._cells.numbers import spelled

EITHER = r"^[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*$"


def proved_mark(cells: Iterable[str], thousands: str | None = None) -> str | None:
    """The decimal mark that most of the telling cells have: those that are a number with only one."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        if cell.isdecimal():
            continue
        point, comma = spelled(cell, ".", thousands), spelled(cell, ",", thousands)
        if bool(point) != bool(comma):
            votes["." if point else ","] += 1
            if max(votes.values()) == 20:
                break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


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
