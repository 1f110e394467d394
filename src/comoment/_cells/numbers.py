"""The grammar of numbers as people write them. Python and Polars both run these patterns."""

import re
from functools import cache

DASHES = "−‐‑‒–—―﹣－˗➖"
MINUS_SIGNS = DASHES + "△▲"  # as Japanese accounts write it
# Only these are folded: full compatibility folding would turn 10² into 102.
NARROW = {
    **dict(zip("０１２３４５６７８９．，＋％（）￥＄：／ｅＥ’", "0123456789.,+%()¥$:/eE'", strict=True)),
    **dict.fromkeys(MINUS_SIGNS, "-"),
    **dict.fromkeys("\xa0\u202f\u2009\u3000", " "),
}
_NARROWING = str.maketrans(NARROW)

UNIT = r"%|(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪฿円元]|USD|EUR|GBP|JPY|CHF|CNY|INR|zł|Kč|kr\.?"
FLAG = r" ?(?:[*#†‡]+|[(\[][a-zPRE]{1,3}[)\]])| [bdepru]{1,3}"
"""How agencies mark a figure as provisional, estimated or a break in its series."""
FINAL_FLAG = f"(?:{FLAG})$"

PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
"""A number as a program writes it."""

TIDYING = (
    ("^'(.*)", r"\1"),  # what makes a spreadsheet keep a number as text
    (rf"^([-+(]?) ?(?:{UNIT}) ?", r"\1"),
    (rf" ?(?:{UNIT})([-)]?)$", r"\1"),
    (r"^\((.*)\)$|^(.*[0-9])-$|^- (.*)", r"-\1\2\3"),
    (r"(\.[0-9]*)[dD]([-+][0-9]+)$", r"\1e\2"),  # Fortran's exponent
)
"""Patterns with their replacements, which leave only a sign, digits, marks and an exponent."""

_GROUPED = r"[0-9]{1,3}(?:(?:,[0-9]{2})*(?:,[0-9]{3})+(?:\.[0-9]*)?|(?:[.' ][0-9]{3})+(?:[.,][0-9]*)?)"
SHAPE = (
    rf"'?[-+(]? ?(?:(?:{UNIT}) ?)?[-+(]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+|{_GROUPED})"
    rf"(?:[eE][-+]?[0-9]+|[dD][-+][0-9]+)?\)?(?: ?(?:{UNIT}))?[-)]?(?:{FLAG})?"
)
"""Whatever is a number under some convention, and a little more. It serves layout, where the value is no matter."""

is_plain = re.compile(PLAIN).fullmatch


def narrowed(text: str) -> str:
    """Text with its full-width and typographic digits and signs in ASCII."""
    return text if text.isascii() else text.translate(_NARROWING)


def thousands_marks(decimal: str, thousands: str | None) -> str:
    """The marks that may part thousands."""
    return thousands or (", '" if decimal == "." else ". '")


@cache
def pattern(decimal: str, thousands: str | None) -> str:
    """A tidied number with these marks."""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands_marks(decimal, thousands)}][0-9]{{3}})+"
    if decimal == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # the Indian 12,34,567
    return rf"^[-+]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


def spelled(cell: str, decimal: str = ".", thousands: str | None = None) -> str | None:
    """A stripped cell as a program writes its number, without any unit. None if it is no number."""
    if decimal == "." and is_plain(cell):
        return cell
    cell = narrowed(cell)
    for written, replacement in TIDYING:
        cell = re.sub(written, replacement, cell, count=1)
    if not re.fullmatch(pattern(decimal, thousands), cell):
        return None
    for mark in thousands_marks(decimal, thousands):
        cell = cell.replace(mark, "")
    return cell.replace(decimal, ".")


def is_number(text: object) -> bool:
    """Whether text is a number with either decimal mark."""
    cell = str(text).strip()
    return bool(spelled(cell, ".") or spelled(cell, ","))


def unit_of(cell: str) -> str | None:
    """The currency or percent sign in a cell."""
    found = re.search(UNIT, narrowed(cell))
    return found[0] if found else None
