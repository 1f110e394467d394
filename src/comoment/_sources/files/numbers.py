"""Numbers as people write them."""

import re

import polars as pl

_CURRENCY = r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪฿円元]|USD|EUR|GBP|JPY|CHF|CNY|INR|zł|Kč|kr\.?"
UNIT = rf"%|{_CURRENCY}"

# Only these are folded: full compatibility folding would turn 10² into 102.
_SIGNS = dict(
    zip(
        "０１２３４５６７８９．，＋－％（）￥＄：／−–‐△▲’\xa0\u202f\u2009\u3000",
        "0123456789.,+-%()¥$:/-----'    ",
        strict=True,
    )
)
_FOLD = str.maketrans(_SIGNS)
_GROUPED = r"[0-9]{1,3}(?:(?:,[0-9]{2})*(?:,[0-9]{3})+(?:\.[0-9]*)?|(?:[.' ][0-9]{3})+(?:[.,][0-9]*)?)"
_LOOKS_NUMERIC = re.compile(
    rf"'?[-+(]? ?(?:(?:{UNIT}) ?)?[-+(]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+|{_GROUPED})"
    rf"(?:[eE][-+]?[0-9]+)?\)?(?: ?(?:{UNIT}))?[-)]?"
)


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number under some convention. This serves layout, where the value is no matter."""
    return bool(_LOOKS_NUMERIC.fullmatch(cell if cell.isascii() else cell.translate(_FOLD)))


def narrowed(cells: pl.Series) -> pl.Series:
    """Cells with their full-width and typographic signs in ASCII."""
    return cells if (cells.str.len_bytes() == cells.str.len_chars()).all() else cells.str.replace_many(_SIGNS)


def units(cells: pl.Series) -> pl.Series:
    """The currency or percent sign of each cell, or null."""
    return narrowed(cells).str.extract(f"({UNIT})")


def plain(cells: pl.Series, decimal: str, thousands: str | None) -> pl.Series:
    """Each number spelled as a program writes it, without its unit, or null where the cell is no number."""
    cells = narrowed(cells)
    for pattern, replacement in (
        ("^'", ""),  # what makes a spreadsheet keep a number as text
        (rf"^([-+(]?) ?(?:{UNIT}) ?", "${1}"),
        (rf" ?(?:{UNIT})([-)]?)$", "${1}"),
        (r"^\((.*)\)$|^(.*[0-9])-$|^- (.*)", "-${1}${2}${3}"),
    ):
        if cells.str.contains(pattern).any():
            cells = cells.str.replace(pattern, replacement)
    marks = thousands or (", '" if decimal == "." else ". '")
    mark, point = f"[{marks}]", f"[{decimal}]"
    # Groups of three, or the Indian 12,34,567.
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    if decimal == ",":
        whole = whole.rpartition("|")[0]
    valid = cells.str.contains(rf"^[-+]?(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?$")
    spelled = cells.str.replace_many({**dict.fromkeys(marks, ""), decimal: "."})
    return spelled.zip_with(valid.fill_null(False), spelled.clear(len(spelled)))


def decimal_mark(cells: pl.Series, thousands: str | None) -> str | None:
    """The decimal mark that these cells prove, if they do. `1,234` and `1.234` fit either."""
    point, comma = (plain(cells, mark, thousands).is_not_null() for mark in ".,")
    for_point, for_comma = (point & ~comma).sum(), (comma & ~point).sum()
    if for_point or for_comma:
        return "." if for_point >= for_comma else ","
    # A writer that left 987 without decimals would not have given 1,230 its last zero, nor
    # exactly three decimals to dozens of others.
    numbers = cells.filter(point)
    marked = numbers.filter(numbers.str.contains(",", literal=True))
    if len(marked) < len(numbers) and (marked.str.contains(",[0-9]{2}0").any() or marked.n_unique() >= 30):
        return None if numbers.str.contains(".", literal=True).any() else "."
    return None
