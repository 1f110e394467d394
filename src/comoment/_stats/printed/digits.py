"""The values of a table's figures, and how finely each was printed."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from comoment._cells.marks import mark_of
from comoment._errors import ComomentError
from comoment._stats.figures import parse
from comoment._stats.printed.tokens import Token

Printed = tuple[Fraction, Fraction]
"""A value and half of its last digit."""

_SWAP = str.maketrans(".,", ",.")


@dataclass(frozen=True)
class Notation:
    decimal: str
    keeps_zeros: bool
    """False where 0.3 may stand for 0.30, as in a spreadsheet."""

    def read(self, cell: Token, where: str) -> Printed:
        text = cell.figure.translate(_SWAP) if self.decimal == "," else cell.figure
        if parsed := parse(text.replace("·", ".")):
            return parsed
        raise ComomentError(
            f'{where} is "{cell.text[:40]}", which is not a figure with the decimal mark "{self.decimal}". '
            "Correct that cell."
        )

    def aligned(self, figures: list[Printed]) -> list[Printed]:
        """Figures of one kind, the short ones restored to the decimals that most of them have."""
        usual = Counter(half for value, half in figures if half and value.denominator > 1)
        if not usual:
            return figures
        common = min(usual, key=lambda half: (-usual[half], half))
        if not self.keeps_zeros:
            # In two-decimal figures that have lost their zeros, the longest show the precision.
            common = min((half for half in usual if 3 * usual[half] >= usual[common]), default=common)
        return [
            (value, min(half, common) if not self.keeps_zeros or value == 0 else half)
            for value, half in figures
        ]


def notation(cells: Iterable[Token], decimal: str | None) -> Notation:
    """Find the decimal mark from figures that can be read in one way only."""
    figures = [cell.figure for cell in cells if cell.kind == "figure"]
    keeps_zeros = any(re.search(r"[.,·](?:\d+0|0)$", f) and not re.search(r"\d\.0$", f) for f in figures)
    marks = {mark: figure for figure in reversed(figures) if (mark := mark_of(figure))}
    with_commas = [figure for figure in figures if "," in figure]
    if decimal is None and (len(marks) > 1 or (with_commas and not marks)):
        shown = " and ".join(sorted(marks.values(), key=figures.index) or with_commas[:1])
        raise ComomentError(
            f"The decimal mark is unclear from {shown}. Use one mark throughout, "
            'and name it with decimal="." or decimal="," (--decimal).'
        )
    return Notation(decimal or next(iter(marks), "."), keeps_zeros)
