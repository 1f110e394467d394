"""Infer how a column of text is written from some of its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum
from typing import TYPE_CHECKING

from comoment._cells import numbers
from comoment._cells.looks import (
    MISSING_LABELS,
    PADDING,
    Look,
    is_missing,
    is_time,
    iso_date,
    look_of,
    may_be_season,
)
from comoment._cells.marks import proved_mark
from comoment._reading import Kind

if TYPE_CHECKING:
    import polars as pl

DATE_ORDERS = ("dmy", "mdy", "ymd")
BOOLEANS = {"true": True, "false": False}

_JUDGED_CELLS = 500
_MOST_LABELLED_DOSES = 20
_CODE = r"(?![0-9]+ ?[KM]$)(?=.*[0-9])(?=.*[A-Z])"
_MEASURE = r"([<>≤≥~] ?)?[-+]?[0-9][0-9.,]*( ?[^\s0-9.,+-][^\s0-9]{0,7})?"
_DATE_NAME = r"(?i)(?<!candi)date|datum|day|fecha|ymd|yyyy|time|日"
_MONTH_NAME = r"(?i)(?<!candi)date|datum|fecha|month|monat|mois|period|yyyy|time|^(?:ym|yr?_?mo|mes)$|月"
_ID_NAME = r"(?i:(?:^|[ _.])(?:id|no\.?|nr\.?|number|code))$|[a-z]I[Dd]$|号$"
_WHOLE_LINES = re.compile(r"(?:[-+]?[0-9]*\n)*")
PROVES_POINT = re.compile(r"\.(?![0-9]{3}\n)|(?<![0-9])0?\.|[0-9]{4}\.")
_PLAIN_LINES = re.compile(rf"(?:(?:{numbers.PLAIN})?\n)*+")


@dataclass(frozen=True)
class Conventions:
    """What the user said about the way in which values are written."""

    decimal: str | None = None
    thousands: str | None = None
    na: tuple[str, ...] = ()
    date_order: str | None = None
    first_year: int | None = None

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark, where it is stated or implied."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")


UNSTATED = Conventions()


@dataclass(frozen=True)
class Style:
    """How a column is written."""

    kind: Kind | None
    """None until a value has been seen."""
    form: str | None = None
    """The decimal mark, the order of a date's parts, or "hm" or "ms" for 9:30. None while several fit."""
    unit: str | None = None
    """The currency, percent sign or other unit that the numbers carry."""
    missing: tuple[str, ...] = ()
    """For labels, what counts as missing. For numbers, the markers seen so far."""
    bare: bool = False
    """Whether the numbers seen so far need no tidying."""
    whole: bool = False
    """Whether the numbers seen so far are integers, which may have more digits than a double keeps."""
    may_be_dates: bool = False
    """Whether each of them could be a date such as 20230113 or 2011-12, although nothing proves it."""
    time_type: "pl.DataType | None" = None
    respelled: bool = False
    """Whether the dates are such as 20230113, R5.1.13 or 2020-01, which `iso_date` reads."""
    digits: int | None = None
    """How many such a date has, if it is all digits. Among days, 202301 is a typo and not a month."""
    of_values: "Style | None" = None
    """For numbers or periods that are used as labels, their style as values."""
    only_label: str | None = None
    """The one label seen so far, which may prove to be a marker among numbers."""

    @property
    def is_provisional(self) -> bool:
        """Whether further cells may yet show what kind of column it is."""
        return self.kind is None or self.may_be_dates

    @property
    def is_clock(self) -> bool:
        """Whether the cells are times of day or durations, without a date."""
        return self.time_type is not None and self.time_type.to_python() is timedelta


class Trouble(Enum):
    """Why a cell was not read."""

    MISFIT = "it is not written like the others"
    FORM = "the style has no decimal mark, date order or clock form yet, and the cell needs one"
    UNIT = "the style has no currency yet, and the cell has one"
    CENTURY = "its year has two digits"


class Unreadable(Exception):
    """The first cell that a column's style cannot read."""

    def __init__(self, row: int, trouble: Trouble) -> None:
        self.row, self.trouble = row, trouble


VERBATIM = Style(Kind.TEXT)
"""Labels as they are written. Only an empty cell is missing."""


def as_labels(style: Style) -> Style:
    """The style that keeps numbers as labels, so that 007, 7 and A12 stay apart, and periods as written."""
    if style.kind in (Kind.NUMBER, None) or style.respelled:
        return Style(Kind.TEXT, of_values=style, missing=(*MISSING_LABELS, "-", "."))
    return style


def infer(
    cells: Sequence[str], stated: Conventions = UNSTATED, kind: Kind | None = None, name: str = ""
) -> Style:
    """The style that most of these cells have. A few misfits are typos, to be refused when they are read."""
    style = _bare_style(cells, stated) if kind in (None, Kind.NUMBER) else None
    if style and not style.whole:
        return style
    values = cells if style else present(cells, stated)
    if kind in (None, Kind.TIME) and _are_respelled_dates(
        values, name, surely=kind is Kind.TIME or stated.date_order == "ymd"
    ):
        written = list(filter(None, values))
        whole = all(map(str.isdecimal, written))
        return Style(Kind.TIME, respelled=True, whole=whole, digits=len(written[0]) if whole else None)
    may_be_dates = starts_like_dates(values) and all(map(iso_date, set(values) - {""}))
    if style:
        return replace(style, may_be_dates=may_be_dates)
    found = kind or _kind(values)
    if found is Kind.NUMBER:
        return replace(_number_style(cells, values, stated), may_be_dates=may_be_dates)
    if found is Kind.TIME:
        from comoment._cells import times

        style = times.time_style(values, stated)
        if kind or 2 * times.count_readable(values, style) >= len(values):
            return style
    elif found is not Kind.TEXT:
        return Style(found)
    # Among codes such as DE and US, or EMEA and APAC, NA is Namibia or North America.
    distinct = set(values)
    codes = all(re.fullmatch("[A-Z]{2,5}", value) for value in distinct) and "YES" not in distinct
    missing = MISSING_LABELS[1:] if codes else MISSING_LABELS
    only_label = values[0] if len(distinct) == 1 else None
    return Style(Kind.TEXT, missing=missing, only_label=only_label, may_be_dates=may_be_dates)


def present(cells: Iterable[str], stated: Conventions) -> list[str]:
    """The stripped cells that are not missing."""
    stripped = [cell.strip(PADDING) for cell in cells]
    codes = {"", *(code.lower() for code in stated.na)}
    absent = {cell for cell in set(stripped) if cell.lower() in codes or is_missing(cell)}
    return [cell for cell in stripped if cell not in absent]


def plain_lines(cells: Sequence[str]) -> str | None:
    """The cells one to a line, if each is empty or a number as a program writes it."""
    lines = "\n".join(cells) + "\n"
    return lines if _PLAIN_LINES.fullmatch(lines) and lines.count("\n") == len(cells) else None


def _bare_style(cells: Sequence[str], stated: Conventions) -> Style | None:
    lines = plain_lines(cells)
    if lines is None or not any(cells):
        return None
    form = stated.decimal_mark or ("." if PROVES_POINT.search(lines) else None)
    return Style(Kind.NUMBER, form, bare=True, whole=bool(_WHOLE_LINES.fullmatch(lines)))


def _number_style(cells: Sequence[str], values: Sequence[str], stated: Conventions) -> Style:
    markers = tuple(sorted({cell.strip(PADDING) for cell in cells} - {"", *values}))
    padded = any(cell != cell.rstrip(PADDING) for cell in cells)
    if style := _bare_style(values, stated):
        return replace(style, missing=markers, bare=not padded)
    figures = [re.sub(numbers.FINAL_FLAG, "", value) for value in values]
    form = stated.decimal_mark or proved_mark(figures, stated.thousands)
    units = Counter(filter(None, map(numbers.unit_of, figures)))
    if "%" in units and 2 * units["%"] < len(values):
        del units["%"]  # the odd ones out, to be refused
    unit = units.most_common(1)[0][0] if units else _common_suffix(values)
    bare = form == "," and not padded and all(re.fullmatch("[-+0-9,eE]+", value) for value in values)
    return Style(Kind.NUMBER, form, unit, markers, bare)


def _kind(values: Sequence[str]) -> Kind | None:
    """What at least half of the cells are, or most of the distinct ones where one marker fills many."""
    if not values:
        return None
    spread = values[:: len(values) // _JUDGED_CELLS + 1]
    distinct = set(spread)
    dates = {cell for cell in distinct if look_of(cell) is Look.TIME and is_time(cell)}
    figures = {cell for cell in distinct if look_of(cell) is Look.NUMBER and numbers.is_number(cell)}
    # Beside numbers, "125 b" and "<0.5" are numbers with a remark. Alone, "10 mg" and "20 mg" may be labels.
    measures = {cell for cell in distinct - figures if re.fullmatch(_MEASURE, cell)}
    if figures:
        figures |= {cell for cell in measures if re.search(r"[ <>≤≥~*#†.]", cell)}
    elif len(measures) > _MOST_LABELLED_DOSES and _common_suffix(spread):
        figures = measures
    for kind, found in ((Kind.TIME, dates), (Kind.NUMBER, figures)):
        misfits = [cell for cell in spread if cell not in found]
        if 2 * len(misfits) <= len(spread) or 2 * len(found) > len(distinct):
            # Many cells such as 0A or PC 17599 among whole numbers are no typos: all are codes.
            codes = sum(bool(re.match(_CODE, cell)) for cell in misfits) >= max(5, 0.8 * len(misfits))
            return Kind.TEXT if codes and all(map(str.isdecimal, found)) else kind
    booleans = sum(cell.lower() in BOOLEANS for cell in spread)
    return Kind.BOOLEAN if booleans >= 0.7 * len(spread) else Kind.TEXT


def _common_suffix(values: Sequence[str]) -> str | None:
    """The unit that nearly all of these numbers have, as in "12.5 kg"."""
    matches = [re.fullmatch(_MEASURE, value) for value in values]
    suffixes = Counter(match[2].strip() for match in matches if match and match[2])
    suffix, count = suffixes.most_common(1)[0] if suffixes else ("", 0)
    return suffix if count and count >= 0.9 * len(values) else None


def starts_like_dates(values: Sequence[str]) -> bool:
    """Whether the first of these stripped cells is a date such as 20230113, R5.1.13 or 2020-01."""
    return iso_date(next(filter(None, values), "")) is not None


def _are_respelled_dates(values: Sequence[str], name: str, *, surely: bool) -> bool:
    if not starts_like_dates(values):
        return False
    written = sorted(set(values) - {""})
    first, dates = written[0], [day for day in map(iso_date, written) if day]
    if surely and len(dates) >= 0.9 * len(written):
        return True
    if first.isdecimal() and len(first) == 6:
        # Quarters stop at 202304. And within one year, the numbers count months as they are.
        months = {day[5:7] for day in dates}
        turns_a_year = len({day[:4] for day in dates}) > 1 and len(months) > 2 and max(months) > "04"
        return len(dates) == len(written) and turns_a_year and bool(re.search(_MONTH_NAME, name))
    if first.isdecimal():
        # One eight-digit number in thirty is a date by chance, and serial numbers share a month.
        varied = len(dates) >= 10 and len({day[4:7] for day in dates}) > 2
        varied = varied and not re.search(_ID_NAME, name)  # a year, a class and a seat vary so too
        return len(dates) == len(written) and (varied or bool(re.search(_DATE_NAME, name)))
    if all(map(may_be_season, written)):
        return False
    if re.match("(?i:[a-z]) ?[0-9]+[./]", first) and max(day[8:] for day in dates) <= "12":
        return bool(re.search(_DATE_NAME, name))  # S1.2.3 may be a section
    return len(dates) >= 0.9 * len(written)
