"""What one cell looks like: empty, missing, a number, a time or text."""

import re
from datetime import date
from enum import IntEnum
from functools import lru_cache

from comoment._cells import numbers

PADDING = " \t\r\n\0\xa0\u3000\u200b\ufeff"

SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!")
MISSING_LABELS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *SHEET_ERRORS)
"""What programs write for a missing label. "None" and "-" are not here: they are often levels."""

MISSING_VALUE = (
    rf"(?i:{'|'.join(map(re.escape, MISSING_LABELS))}|n\.a\.?|#na|-nan|nat|none|nil|missing)"
    r"|\((?:NA|[BDNSX])\)|'?[-–—―－‐−]+|[.…‥]+|\*+|\?|:(?: ?[a-z]{1,3})?"
)
"""What stands for a missing number, time or boolean."""

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]{{0,6}}"
CLOCK = (
    r"(?P<hour>[0-9]{1,3}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9]))?(?:[.,](?P<fraction>[0-9]+))?"
    r" ?(?P<half>am|pm)?"
)
DATE = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})"
    rf"(?P<mark>[-/.年] ?| )(?P<b>[0-9]{{1,2}}|{_MONTH})(?:[-/.,月] ?| )(?P<c>[0-9]{{4}}|[0-9]{{1,2}})日?"
    rf"(?:(?:t|,? +){CLOCK} ?(?P<zone>z|utc|gmt|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)?)?"
)

_YEAR = r"(?P<year>1[6-9][0-9]{2}|2[01][0-9]{2})"
_ERAS = {"M": 1867, "T": 1911, "S": 1925, "H": 1988, "R": 2018}
_ERAS |= dict(zip(["明治", "大正", "昭和", "平成", "令和"], _ERAS.values()))
_OTHER_DATES = (
    rf"{_YEAR}(?:[-/年] ?| ?m)(?P<month>[0-9]{{1,2}})月?",
    rf"{_YEAR}[- ](?P<month>{_MONTH})",
    rf"(?P<month>{_MONTH}|[0-9]{{1,2}}(?=/))[-/ ]{_YEAR}",
    rf"{_YEAR}[- ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]{_YEAR}",
    rf"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})?",
    rf"(?P<era>{'|'.join(_ERAS)}) ?(?P<year>[0-9]{{1,2}}|元)[./年](?P<month>[0-9]{{1,2}})"
    r"(?:[./月](?P<day>[0-9]{1,2})日?|月)",
)


class Look(IntEnum):
    """What a cell looks like."""

    EMPTY = 0
    MISSING = 1
    NUMBER = 2
    TIME = 3
    TEXT = 4


VALUES = (Look.NUMBER, Look.TIME)


def look_of(cell: str) -> Look:
    """What a cell looks like, whatever its padding."""
    return Look.NUMBER if numbers.is_plain(cell) else _look_of(cell)


@lru_cache(4096)
def _look_of(cell: str) -> Look:
    cell = cell.strip(PADDING)
    if not cell:
        return Look.EMPTY
    if is_missing(cell):
        return Look.MISSING
    cell = numbers.narrowed(cell)
    if len(cell) > 200 or not re.search("[0-9]", cell):
        return Look.TEXT
    if re.fullmatch(numbers.SHAPE, cell):
        return Look.NUMBER
    return Look.TIME if is_time(cell) or iso_date(cell) else Look.TEXT


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a time."""
    return look_of(cell) in VALUES


def is_missing(cell: str) -> bool:
    """Whether a stripped cell stands for a missing value."""
    return bool(re.fullmatch(MISSING_VALUE, cell))


def is_time(cell: str) -> bool:
    """Whether a stripped cell has the shape of a date in three parts, or of a time of day."""
    # Sparing other cells the long patterns spares most runs the time to compile them.
    if not re.search("[0-9][-/.:, 年]", cell := numbers.narrowed(cell).lower()):
        return False
    if re.match("[0-9]+ [0-9]", cell):  # two numbers, such as 1 2.5
        return False
    return bool(re.fullmatch(DATE, cell) or re.fullmatch(CLOCK, cell))


def may_be_season(cell: str) -> bool:
    """Whether a cell is like 2010-11, which is a month, but also a season or a fiscal year."""
    years = re.fullmatch("([0-9]{4})[-/]([0-9]{2})", cell)
    return bool(years and (int(years[1]) + 1) % 100 == int(years[2]))


def iso_date(cell: str) -> str | None:
    """The day meant by 20230113 or R5.1.13, or the first of a period such as 2020-01, 202001 or 2020Q3."""
    cell = numbers.narrowed(cell)
    if not re.search("[0-9]{4}|[0-9元][./年]", cell):
        return None
    matches = (re.fullmatch(f"(?i){written}", cell) for written in _OTHER_DATES)
    match = next(filter(None, matches), None)
    if match is None:
        return None
    parts = match.groupdict()
    year = int(parts["year"].replace("元", "1")) + _ERAS.get(parts.get("era", "").upper(), 0)
    if "quarter" in parts:
        month = 3 * int(parts["quarter"]) - 2
    elif parts["month"].isdecimal():
        month = int(parts["month"])
    else:
        month = 1 + MONTHS.index(parts["month"][:3].casefold())
    try:
        return date(year, month, int(parts.get("day") or 1)).isoformat()
    except ValueError:
        return None
