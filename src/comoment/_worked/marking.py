"""Mark answers against a solution's values."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from comoment._worked import exact
from comoment._worked.answers import Answer, coefficients, read
from comoment._worked.eigen import LAMBDA
from comoment._worked.exact import Value

Verdict = Literal["right", "wrong", "close", "coarse", "shape"]
_FLOAT_NOISE = Fraction(1, 10**12)


@dataclass(frozen=True)
class Mark:
    """The verdict on one answer."""

    name: str
    answer: str
    verdict: Verdict
    """`close`: one off in the last digit. `coarse`: too few digits to tell. `shape`: wrong number of entries."""

    @property
    def ok(self) -> bool:
        return self.verdict == "right"


def mark(name: str, answer: Any, value: Value, is_canonical: bool) -> Mark:
    is_polynomial = name == "polynomial"
    cells = value.as_poly(LAMBDA).all_coeffs() if is_polynomial else exact.entries(value)
    truth = [Fraction(exact.as_decimal(cell)) for cell in cells]
    entries = read(coefficients(answer, len(truth) - 1) if is_polynomial else answer, len(truth), name)
    any_multiple = is_canonical and bool(re.fullmatch(r"[ab](_\d)?|polynomial", name))

    signs = (1, -1) if "_scaled" in name else (1,)

    def agrees(halves: list[Fraction]) -> bool:
        """Whether the truth is within these distances of the entries."""
        widths = [half + abs(each.value) * _FLOAT_NOISE for half, each in zip(halves, entries)]
        if any_multiple:
            return _proportional(entries, widths, truth)
        return any(
            all(abs(each.value - sign * true) <= width for each, width, true in zip(entries, widths, truth))
            for sign in signs
        )

    halves = [each.half if _informative(each, any_multiple) else Fraction(0) for each in entries]
    # One more unit of the last digit, for an entry that has two digits or more.
    off_by_one = [3 * half if abs(each.value) >= 20 * half else half for half, each in zip(halves, entries)]
    verdict: Verdict = "wrong"
    if len(entries) != len(truth):
        verdict = "shape"
    elif agrees(halves):
        verdict = "right"
    elif not any_multiple and agrees([each.half for each in entries]):
        verdict = "coarse"
    elif agrees(off_by_one):
        verdict = "close"
    return Mark(name, " ".join(str(answer).split())[:200], verdict)


def _informative(answer: Answer, in_ratio: bool) -> bool:
    """Rounding does not excuse 1 for 0.6, nor 0.0 for 0.04. Whole numbers in a ratio are meant exactly."""
    if answer.half >= Fraction(1, 2):
        return not in_ratio and abs(answer.value) >= 20 * answer.half
    return bool(answer.value) or answer.half <= Fraction(1, 200)


def _proportional(entries: list[Answer], widths: list[Fraction], truth: list[Fraction]) -> bool:
    """Whether one nonzero multiple of the truth lies within every answer's digits."""
    if any(abs(each.value) > width for each, width, true in zip(entries, widths, truth) if not true):
        return False
    ranges = [
        sorted([(each.value - width) / true, (each.value + width) / true])
        for each, width, true in zip(entries, widths, truth)
        if true
    ]
    low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
    return low <= high and not low <= 0 <= high
