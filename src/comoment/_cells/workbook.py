"""The cells of a workbook's sheets, which fastexcel reads whole."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

import fastexcel
import polars as pl

from comoment._cached import cached_property
from comoment._errors import ComomentError, listed
from comoment._names import folded

# Without a handler, its remark about each empty column would go to the terminal.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())

_DAY_ZERO = date(1899, 12, 31)  # the date of a cell that holds only a time
_ADDED = "\x1f"  # starts whatever fastexcel adds to a name
_HARMLESS_AREA = 5_000_000  # cells
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^<>]*(?<!/)><(?!/)')


class Workbook:
    """An xlsx, xlsb, xls or ods file. `label` is what messages call it."""

    def __init__(self, data: bytes, label: str) -> None:
        self._data, self.label = data, label
        with self._refusing():
            # Given a path, fastexcel trusts the extension; given bytes, it goes by the content.
            self._book = fastexcel.read_excel(data)
            self.titles: list[str] = self._book.sheet_names

    def title_of(self, wanted: str | int) -> str:
        """The sheet with this name, whatever its case and spacing, or else with this number."""
        spellings = {str(number): title for number, title in enumerate(self.titles, 1)}
        spellings |= {folded(title): title for title in self.titles}
        title = str(wanted) if wanted in self.titles else spellings.get(folded(str(wanted)))
        if title is None:
            raise ComomentError(
                f'{self.label} has no sheet "{wanted}". Give sheet= (--sheet) one of '
                f"{listed(self.titles, 20)}, or its number, counted from 1."
            )
        return title

    def unpacked_size(self) -> int:
        """The bytes that it holds."""
        with self._refusing():
            members = self._archive.infolist() if self._archive else []
        return sum(member.file_size for member in members) or len(self._data)

    def check_extent(self, title: str) -> None:
        """Refuse a sheet whose cells lie far apart. The library sets memory aside for all between them, or aborts."""
        with self._refusing():
            part = self._part_of(title)
            if self._archive is None or part is None:
                return
            size = self._archive.getinfo(part).file_size
            with self._archive.open(part) as stream:
                start = stream.read(2**12)
                stated = re.search(rb'dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"', start)
                if stated and size > 2**20 and _column_number(stated[1]) * int(stated[2]) < size:
                    return
                markup = start + stream.read()
        # Columns A to Z of 100,000 rows are harmless.
        cells = _FILLED_CELL.findall(markup) if re.search(rb'r="[A-Z](?:[A-Z]|[0-9]{6})', markup) else []
        if not cells:
            return
        columns, rows = (
            list(map(_column_number, {column for column, _ in cells})),
            [int(row) for _, row in cells],
        )
        area = (max(columns) - min(columns) + 1) * (max(rows) - min(rows) + 1)
        if area > max(_HARMLESS_AREA, 100 * len(cells)):
            column, row = max(cells, key=lambda cell: _column_number(cell[0]) * int(cell[1]))
            raise ComomentError(
                f'{self.label}: the sheet "{title}" has a stray cell far from the others, at '
                f"{(column + row).decode()}. Clear it, or copy the table into a new workbook."
            )

    def load(self, title: str, **how: Any) -> tuple[pl.DataFrame, bool]:
        """A sheet's cells, and whether it is visible. Each load parses the sheet again."""
        how |= {
            "schema_sample_rows": None,
            "duplicate_column_separator": _ADDED,
            "unnamed_column_prefix": _ADDED,
        }
        with self._refusing():
            try:
                sheet = self._book.load_sheet(title, **how)
            except fastexcel.UnsupportedColumnTypeCombinationError:  # durations in a column with other things
                sheet = self._book.load_sheet(title, **how, dtypes="string")
            return sheet.to_polars() if sheet.width else pl.DataFrame(), sheet.visible == "visible"

    @cached_property
    def _archive(self) -> zipfile.ZipFile | None:
        return zipfile.ZipFile(io.BytesIO(self._data)) if self._data.startswith(b"PK") else None

    def _part_of(self, title: str) -> str | None:
        """The member of an xlsx archive that holds a sheet."""
        members = self._archive.namelist() if self._archive else []
        if self._archive is None or "xl/workbook.xml" not in members:
            return None
        parts = [name for name in members if name.startswith("xl/worksheets/") and name.endswith(".xml")]
        if len(self.titles) == len(parts) == 1:
            return parts[0]
        sheets = re.findall(
            rb'<(?:\w+:)?sheet\s[^<>]*?\w:id="([^"]*)"', self._archive.read("xl/workbook.xml")
        )
        key = dict(zip(self.titles, sheets)).get(title, b"")
        for link in re.findall(rb"<[^<>]*>", self._archive.read("xl/_rels/workbook.xml.rels")):
            if b'Id="%s"' % key in link and (target := re.search(rb'Target="(?:/?xl/)?([^"]*)"', link)):
                return f"xl/{target[1].decode()}"
        return None

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # A damaged .xls makes the library panic, with a class that cannot be imported.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise ComomentError(
                f"{self.label} is damaged, cut short or not a workbook ({reason}). Save it again as xlsx or CSV."
            ) from None


class Worksheet:
    """One sheet. Rows and columns count from 0, at the first that hold anything.

    One load is enough for a plain table. The library takes text such as "None" among numbers for an empty
    cell, and keeps only nine decimals of a number among text, so such columns need further loads.
    """

    def __init__(self, book: Workbook, title: str) -> None:
        book.check_extent(title)
        self._book, self.title = book, title
        self._below, self.visible = book.load(title)
        self._top = [name.partition(_ADDED)[0].removesuffix(" 00:00:00") for name in self._below.columns]
        self.width = self._below.width
        self.height = self._below.height + 1 if self.width else 0

    @cached_property
    def rows_above(self) -> int:
        """How many empty rows come first."""
        return self._floats.height - self.height

    def outline(self, rows: list[int]) -> list[list[str]]:
        """Some rows, in order, as text that is exact enough to show their layout."""
        wanted = [row - 1 for row in rows if row]
        if wanted and wanted[-1] - wanted[0] == len(wanted) - 1:  # A slice wakes none of Polars' threads.
            below = self._below.slice(wanted[0], len(wanted))
        else:
            below = self._below[wanted]
        return [*([self._top] if rows[:1] == [0] else []), *(list(map(_shown, row)) for row in below.rows())]

    def typed(self, column: int) -> pl.Series | None:
        """A column's cells below the first row, if they are all of one type other than text."""
        cells = self._below.to_series(column)
        dtype = cells.dtype
        if dtype in (pl.String, pl.Null):
            return None
        if cells.has_nulls() and self._strings(column).tail(-1).count() > cells.count():
            return None
        if dtype == pl.Datetime and (cells.dt.date() == _DAY_ZERO).all():
            return cells.dt.time().cast(pl.Duration("us"))
        if dtype == pl.Datetime and (cells.dt.time().cast(pl.Int64) == 0).all():
            return cells.dt.date()
        return cells

    def rough_text(self, column: int) -> pl.Series:
        """A column as text, in which a number may be rounded."""
        cells = self._below.to_series(column)
        if cells.dtype != pl.String and cells.has_nulls():
            return _as_text(self._strings(column))
        return pl.concat([pl.Series([self._top[column] or None], dtype=pl.String), _as_text(cells)])

    def text(self, column: int) -> pl.Series:
        """A column as text, with every digit of its numbers."""
        cells, below = self.rough_text(column), self._below.to_series(column)
        if below.dtype == pl.String and _may_be_long_durations(cells):
            durations = _as_text(self._durations.to_series(column).tail(self.height))
            cells = durations.zip_with(durations.is_not_null(), cells)
        shown = cells.cast(pl.Float64, strict=False)
        if not shown.count() or (below.dtype != pl.String and not below.has_nulls()):
            return cells
        floats = self._floats.to_series(column).tail(self.height)
        return _as_text(floats).zip_with((floats != shown).fill_null(False), cells)

    def holds_number(self, column: int) -> pl.Series:
        """Which cells are stored as numbers, and not as text that looks like one."""
        return self._flags.to_series(column).tail(self.height).is_not_null()

    def _strings(self, column: int) -> pl.Series:
        return self._texts.to_series(column).tail(self.height)

    @cached_property
    def _texts(self) -> pl.DataFrame:
        return self._as("string")

    @cached_property
    def _floats(self) -> pl.DataFrame:
        return self._as("float")

    @cached_property
    def _flags(self) -> pl.DataFrame:
        return self._as("boolean")

    @cached_property
    def _durations(self) -> pl.DataFrame:
        return self._as("duration")

    def _as(self, dtype: str) -> pl.DataFrame:
        return self._book.load(self.title, header_row=None, skip_rows=0, dtypes=dtype)[0]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _may_be_long_durations(cells: pl.Series) -> bool:
    """Among text, the library shows 27:30:00 as a time on 1900-01-01, the first day that a sheet can hold."""
    years = cells.str.extract(r"^([0-9]{4})-[0-9]{2}-[0-9]{2}").drop_nulls()
    return bool((years == "1900").any() and (years < "1902").all() and cells.str.contains(":").any())


def _shown(cell: object) -> str:
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell).removeprefix(f"{_DAY_ZERO} ").removesuffix(" 00:00:00")


def _clock(duration: timedelta) -> str:
    minutes, rest = divmod(abs(duration), timedelta(minutes=1))
    sign = "-" if duration < timedelta(0) else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{rest.total_seconds():06.3f}".removesuffix(".000")


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        return pl.Series([None if cell is None else _clock(cell) for cell in cells], dtype=pl.String)
    text = cells.cast(pl.String)
    if cells.dtype == pl.Float64:
        return text.str.strip_suffix(".0")
    return text.str.strip_prefix(f"{_DAY_ZERO} ").str.replace(r" 00:00:00(?:\.0+)?$", "")
