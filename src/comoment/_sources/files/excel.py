"""Spreadsheets, which fastexcel reads whole."""

import logging
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import Any

import fastexcel
import polars as pl

from comoment._errors import ComomentError, listed
from comoment._names import folded
from comoment._sources.base import Kind
from comoment._sources.files.grid import GridTable
from comoment._sources.files.options import Options, option
from comoment._sources.files.paths import Input, damaged
from comoment._sources.files.table import Cells, Styles
from comoment._sources.files.values import PADDING, Style

# Without a handler, its remark about each empty column would go to the terminal.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())

_GRID_CELLS = 20_000
_SAMPLE_ROWS = 5_000
_DAY_ZERO = date(1899, 12, 31)  # the date of a cell that holds only a time
_ADDED = "\x1f"  # starts whatever fastexcel adds to a name


class Sheet(GridTable):
    """One sheet. Its lines count from its first row that holds anything.

    Each load parses the sheet again. One is enough for a plain table; a column that mixes numbers and
    text needs another, because fastexcel keeps only nine decimals of a number that it turns into text.
    """

    _sheet: str

    def __init__(self, file: Input, options: Options) -> None:
        super().__init__(file, options)
        try:
            # Given a path, fastexcel trusts the extension; given bytes, it goes by the content.
            self._book = fastexcel.read_excel(b"".join(file.chunks(2**20, 2**24)))
            self._frame = self._choose()
        except BaseException as error:
            # A damaged .xls makes it panic, with a class that cannot be imported.
            if not isinstance(error, fastexcel.FastExcelError) and type(error).__name__ != "PanicException":
                raise
            raise damaged(self.label, "spreadsheet", error) from None
        first = [name.partition(_ADDED)[0].removesuffix(" 00:00:00") for name in self._frame.columns]
        size = max(100, _GRID_CELLS // max(1, len(first)))
        grid = [first, *self._grid(0, size)]
        header = options.header - self._offset if isinstance(options.header, int) else None
        self.recognize(grid, range(1, len(grid) + 1), header, row_labels=False)
        # A first row of data went into the names, so the columns are loaded again without any.
        start = self.layout.start
        if start == 0:
            self._frame = self._load(header_row=None)
        self._first_line = 2 if start else 1
        top, height = max(start - 1, 0), self._frame.height
        tail = max(top, height - size)
        lines = range(tail + self._first_line, height + self._first_line)
        end = tail + self.data_end(self._grid(tail, size), lines, whole=tail == top)
        self._rows = self._data_rows(top, end)
        self.complete = len(self._rows) <= _SAMPLE_ROWS
        self._commas = any("," in cell and cell[-1].isdigit() for row in grid[start:] for cell in row)
        self.presumes_point = not self._commas

    def where(self, line: int) -> str:
        return f"row {line + self._offset}"

    def sample(self, name: str) -> pl.Series:
        return self._cells(name, self._rows.head(_SAMPLE_ROWS), None)

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        columns = [self._cells(name, self._rows, style) for name, style in styles.items()]
        yield Cells(pl.DataFrame(columns), lambda row: int(self._rows[row]) + self._first_line)

    def expected_rows(self) -> int:
        return len(self._rows)

    def _choose(self) -> pl.DataFrame:
        names, wanted = self._book.sheet_names, self.options.sheet
        if wanted is not None:
            matches = [name for name in names if name == wanted] if wanted in names else []
            matches = matches or [name for name in names if folded(name) == folded(str(wanted))]
            numbered = [name for at, name in enumerate(names, 1) if str(at) == str(wanted)]
            names = (matches or numbered)[:1]
            if not names:
                raise ComomentError(
                    f'{self.label} has no sheet "{wanted}". Give {option("sheet")} one of '
                    f"{listed(self._book.sheet_names, 20)}, or its number, counted from 1."
                )
        # A cover sheet has few columns of values or none, and a hidden one is not what the user sees.
        fallback = None
        for self._sheet in names:
            frame = self._load()
            fallback = fallback or (self._sheet, frame)
            digits = (column.head(200).cast(pl.String).str.contains("^\\W*[0-9]").sum() for column in frame)
            if len(names) == 1 or (self._visible and frame.width > 1 and sum(digits) > 2):
                break
        else:
            self._sheet, frame = fallback or ("", pl.DataFrame())
        self.details["sheet"] = self._sheet
        others = [name for name in names if name != self._sheet]
        if others:
            self.notes["sheet"] = (
                f'{self.label}: read the sheet "{self._sheet}", not {listed(others)}. '
                f"Choose another with {option('sheet')}."
            )
        return frame

    def _load(self, **how: Any) -> pl.DataFrame:
        try:
            return self._parse(**how)
        except fastexcel.UnsupportedColumnTypeCombinationError:  # durations in a column with other things
            return self._parse(**how, dtypes="string")
        except fastexcel.FastExcelError as error:
            raise damaged(self.label, "spreadsheet", error) from None

    def _parse(self, **how: Any) -> pl.DataFrame:
        sheet = self._book.load_sheet(
            self._sheet,
            schema_sample_rows=None,
            duplicate_column_separator=_ADDED,
            unnamed_column_prefix=_ADDED,
            **how,
        )
        self._visible = sheet.visible == "visible"
        return sheet.to_polars() if sheet.width else pl.DataFrame()

    @cached_property
    def _floats(self) -> pl.DataFrame:
        return self._load(header_row=None, skip_rows=0, dtypes="float")

    @cached_property
    def _flags(self) -> pl.DataFrame:
        """Null wherever a cell holds text, even text that looks like a number."""
        return self._load(header_row=None, skip_rows=0, dtypes="boolean")

    @cached_property
    def _offset(self) -> int:
        """How many empty rows come first."""
        return self._floats.height - self._frame.height - (getattr(self, "_first_line", 2) - 1)

    def _grid(self, start: int, size: int) -> list[list[str]]:
        texts = pl.DataFrame([_text(column) for column in self._frame.slice(start, size)])
        return [list(row) for row in texts.fill_null("").iter_rows()]

    def _data_rows(self, start: int, end: int) -> pl.Series:
        """The rows between `start` and `end` that are neither empty nor a repeat of the header."""
        rows = pl.int_range(start, max(start, end), eager=True)
        if rows.is_empty() or not self.names:
            return rows.clear()
        empty = repeat = pl.repeat(True, len(rows), eager=True)
        for column in self._frame.slice(start, len(rows)):
            is_text = column.dtype == pl.String
            cells = column.str.strip_chars(PADDING) if is_text else column
            blank = cells.is_null() | (cells == "") if is_text else cells.is_null()
            empty &= blank
            repeat &= (blank | cells.is_in(self.header_cells)) if is_text else blank
        again = rows.filter(repeat & ~empty) if len(self.header_cells) > 1 else rows.clear()
        self.skipped(
            "as a repeat of the header", [(at + self._first_line, self.header_cells) for at in again]
        )
        return rows.filter(~empty & ~rows.is_in(again.to_list()))

    def _cells(self, name: str, rows: pl.Series, style: Style | None) -> pl.Series:
        column = self.layout.columns[name]
        whole = self._frame.to_series(column)
        cells = whole.gather(rows).alias(name)
        if cells.dtype == pl.Datetime and (whole.dt.date() == _DAY_ZERO).all():
            return cells.dt.time().cast(pl.Duration("us"))
        if cells.dtype == pl.Datetime and (whole.dt.time().cast(pl.Int64) == 0).all():
            return cells.dt.date()
        if cells.dtype != pl.String:
            return cells if whole.count() else cells.cast(pl.String)
        cells = _text(cells)
        if style and style.kind is Kind.NUMBER:
            floats = self._floats.to_series(column).tail(len(whole)).gather(rows)
            rounded = (floats != cells.cast(pl.Float64, strict=False)).fill_null(False)
            cells = floats.cast(pl.String).zip_with(rounded, cells).alias(name)
        commas = self.options.decimal_mark == ","
        if (commas or self._commas) and cells.str.contains(r"^-?[0-9]+\.[0-9]").any():
            # A stored number is spelled so that it cannot pass for text such as 1.234 for a thousand.
            stored = self._flags.to_series(column).tail(len(whole)).gather(rows).is_not_null()
            spelled = cells.str.replace(r"(\.[0-9]{3})$", "${1}0").str.replace(
                ".", ".,"[commas], literal=True
            )
            cells = spelled.zip_with(stored, cells)
        return cells


def _text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.Int64 if cells.dtype == pl.Duration else cells.dtype).cast(pl.String)
    if cells.dtype == pl.Float64:
        return text.str.strip_suffix(".0")
    return text.str.strip_prefix(f"{_DAY_ZERO} ").str.replace(r" 00:00:00(?:\.0+)?$", "")
