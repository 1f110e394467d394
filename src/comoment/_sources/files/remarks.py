"""Tell the user about readings that they may not have meant."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._cells.looks import PADDING
from comoment._cells.numbers import FLAG, UNIT
from comoment._cells.styles import Style
from comoment._errors import counted, listed
from comoment._language import phrase
from comoment._numerics.glance import ends_of
from comoment._reading import Kind
from comoment._sources.files.options import ReadOptions, option
from comoment._sources.files.refusals import shown
from comoment._sources.series import cut, is_polars

if TYPE_CHECKING:
    import polars as pl

_CODE = re.compile(r"-9+(?:\.9+)?|99+(?:\.9+)?|-[1-9]00+|-77+|-88+|-?3276[678]|-?1e\+[23]\d|9\.9692\d*e\+36")
_SAYS_DATE = r"(?i:(?<![a-z])(?:date|datetime|timestamp|datum|fecha))(?![a-z])|[a-z]Date|日付|日時|年月日"


def conventions(styles: Mapping[str, Style], options: ReadOptions) -> dict[str, str]:
    """The inferred ways of writing values, for `describe`."""
    found: dict[str, list[str]] = defaultdict(list)
    for name, style in styles.items():
        if style.kind is Kind.NUMBER:
            found[phrase("missing")] += style.missing
            if style.form:
                found[phrase("decimal mark")].append(style.form)
            if style.unit:
                found[phrase("in {unit}", unit=style.unit)].append(name)
        elif style.kind is Kind.TIME and style.form and not style.is_clock:
            found[phrase("date order")].append(style.form)
    found[phrase("missing")] += options.na
    return {subject: listed(dict.fromkeys(items)) for subject, items in found.items() if items}


def about_styles(styles: Mapping[str, Style]) -> Iterator[str]:
    """Notes on the ways of writing that change what a column's figures mean."""
    if percent := [name for name, style in styles.items() if style.unit == "%"]:
        yield phrase("Percentages in {percent} are read as fractions: 12% is 0.12.", percent=listed(percent))
    for name, style in styles.items():
        if style.unit and not re.fullmatch(UNIT, style.unit):
            yield phrase(
                '"{name}" is read as numbers in {unit}. If it holds labels, use {option}.',
                name=name,
                unit=shown(style.unit),
                option=option("text", name),
            )
        if style.respelled and style.whole:
            yield phrase(
                '"{name}" is read as dates. If it holds plain numbers, use {option}.',
                name=name,
                option=option("numbers", name),
            )
        elif style.respelled:
            yield phrase(
                '"{name}" is read as dates. If it holds labels, use {option}.',
                name=name,
                option=option("text", name),
            )
        if style.may_be_dates and style.kind is Kind.NUMBER:
            yield phrase(
                '"{name}" is read as numbers. If it holds dates, use {option}.',
                name=name,
                option=option("date_order", "ymd"),
            )
        if style.form == "ms":
            yield phrase('Times such as 48:30 in "{name}" are read as minutes and seconds.', name=name)


def about_cells(name: str, cells: "pl.Series", style: Style, options: ReadOptions) -> dict[str, str]:
    """Notes, by subject, on some cells of a column."""
    if cells.dtype.to_python() is not str:
        return {}
    if style.kind is Kind.TEXT and style.missing and "NA" not in options.na and (cells == "NA").any():
        if "NA" in style.missing:
            note = phrase(
                '"NA" in "{name}" is read as missing. If it is a label, use {option}.',
                name=name,
                option=option("text", name),
            )
        else:
            note = phrase(
                '"NA" in "{name}" is read as a label. If it means missing, use {option}.',
                name=name,
                option=option("na", "NA"),
            )
        return {f"NA {name}": note}
    if (
        style.kind is Kind.NUMBER
        and not style.unit
        and cells.str.contains(f"[0-9](?:{FLAG})[{PADDING}]*$").any()
    ):
        return {
            f"flags {name}": phrase(
                'Some figures in "{name}" carry a flag, such as * or b. They are used without it.', name=name
            )
        }
    return {}


def is_code(figure: float) -> bool:
    """Whether a figure is one of those that are often written for a missing value."""
    return bool(_CODE.fullmatch(f"{figure:.12g}"))


class FigureWatch:
    """Watches a column for figures that may not mean what they say: a code such as -999, or a spreadsheet's dates."""

    def __init__(self) -> None:
        self._codes: Counter[float] = Counter()
        self._low, self._high = np.inf, -np.inf
        self._saw_all = True

    def watch(self, values: Any, most: int | None = None) -> None:
        """Take in a batch's numbers, or the first `most`. The work is in finding the least and the greatest."""
        if most and len(values) > most:
            values, self._saw_all = cut(values, 0, most), False
        low, high = _extremes(values)
        for end in {low, high}:
            if is_code(end):
                values = values.to_numpy() if is_polars(values) else values
                self._codes[end] += int((values == end).sum())
                values = values[values != end]
                low, high = _extremes(values)
        self._low, self._high = min(self._low, low), max(self._high, high)

    def about_days(self, name: str) -> str | None:
        """What to say, if a column that is called a date holds the day counts of 1950 to 2050."""
        if not (18_264 <= self._low <= self._high <= 54_789 and re.search(_SAYS_DATE, name)):
            return None
        first = date(1899, 12, 30) + timedelta(int(self._low))
        return phrase(
            '"{name}" is read as numbers, but may hold a spreadsheet\'s dates, where {low} is {first}. A '
            "slope is then for each day, but the intercept is for 1899-12-30. Format the cells as dates and "
            "save again or, if they are plain numbers, use {option}.",
            name=name,
            low=int(self._low),
            first=first,
            option=option("numbers", name),
        )

    def about_codes(self, name: str) -> str | None:
        """What to say, if a code repeats and lies further from the other figures than they do from each other."""
        spread = self._high - self._low
        for code, count in self._codes.items():
            apart = max(self._low - code, code - self._high) > spread or code < 0 <= self._low
            if spread > 0 and apart and (count > 1 or "999" in f"{code:.12g}"):
                rows = (
                    counted(count, "row")
                    if self._saw_all
                    else phrase("at least {rows}", rows=counted(count, "row"))
                )
                return phrase(
                    '"{name}" is {code:.12g} in {rows}, far from its other values. If that means missing, '
                    "use na={code:.12g} (--na {code:.12g}).",
                    name=name,
                    code=code,
                    rows=rows,
                )
        return None


def _extremes(values: Any) -> tuple[float, float]:
    if type(values) is np.ndarray and values.dtype == np.float64 and values.flags.c_contiguous:
        return ends_of(values)
    if type(values) is np.ndarray and values.dtype.kind in "fi" and len(values):
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    elif is_polars(values) and values.dtype.is_numeric():
        low, high = values.min(), values.max()
    else:
        low = high = None
    return (np.inf, -np.inf) if low is None or low != low else (float(low), float(high))
