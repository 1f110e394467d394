"""A table in a sheet of a workbook."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from comoment._cells.looks import is_value, iso_date
from comoment._cells.marks import proved_mark
from comoment._cells.styles import Style
from comoment._cells.workbook import Workbook, Worksheet
from comoment._errors import listed
from comoment._language import phrase
from comoment._reading import Kind
from comoment._sources.files.grid import GridTable
from comoment._sources.files.options import ReadOptions, option
from comoment._sources.files.paths import Input
from comoment._sources.files.table import Cells, Styles
from comoment._sources.series import kind_of

_GRID_CELLS = 20_000
_SAMPLE_ROWS = 1_000
_FRONT_MATTER = (
    r"(?i)(?:table of )?contents?|index|cover|read ?me|notes?|about|info|metadata|inhalt|目次|表紙"
)
_COMMA_NUMBER = r"^[^\w,]*[0-9][0-9. ]*,[0-9]+[^\w,]*$"


class Sheet(GridTable):
    """Its lines count from the sheet's first row that holds anything. `first_line` passes over earlier tables."""

    def __init__(self, file: Input, options: ReadOptions, first_line: int = 1) -> None:
        super().__init__(file, options)
        self._sheet = sheet = self._chosen(Workbook(file.content(), self.label))
        last = min(sheet.height, first_line + max(100, _GRID_CELLS // max(1, sheet.width)))
        header = options.header - sheet.rows_above if isinstance(options.header, int) else None
        grid = self.search(
            lambda size: (
                sheet.outline(list(range(first_line - 1, last))[:size]),
                range(first_line, last + 1)[:size],
            ),
            header,
        )
        self._rows = self._data_rows(first_line - 1 + self.layout.start) if self.names else np.arange(0)
        self.complete = len(self._rows) <= _SAMPLE_ROWS
        self._has_commas = any("," in cell and re.match(_COMMA_NUMBER, cell) for row in grid for cell in row)
        self.presumes_point = not self._has_commas

    def where(self, line: int) -> str:
        return phrase("row {line}", line=line + self._sheet.rows_above)

    def sample(self, name: str) -> list[str]:
        return self._text(name, None).gather(self._rows[:_SAMPLE_ROWS]).fill_null("").to_list()

    def inferred(self, name: str) -> Style:
        typed = self._typed(name)
        if typed is not None and typed.dtype.is_temporal():
            return Style(Kind.TIME, time_type=typed.dtype)
        # 20230113 and 202301 may be dates.
        if typed is not None and typed.dtype.is_float() and not iso_date(f"{typed[0] or 0:.9g}"):
            return Style(Kind.NUMBER, ".")
        style = super().inferred(name)
        column = self.layout.columns[name]
        if style.kind is Kind.NUMBER and not self._is_doubtful(self._sheet.rough_text(column)):
            return replace(style, form=".")
        return style

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        columns = {}
        for name, style in styles.items():
            typed = self._typed(name)
            wanted = style and (Kind.NUMBER if style.of_values else style.kind)
            if typed is not None and kind_of(typed) is wanted:
                columns[name] = typed if len(typed) == len(self._rows) else typed.gather(self._rows - 1)
            else:
                columns[name] = self._text(name, style).gather(self._rows)
        yield Cells(columns, len(self._rows), lambda row: int(self._rows[row]) + 1)
        if self.names:
            self.conclude(self._sorter, peek=peek)

    def first_cells(self, names: Sequence[str], count: int) -> Cells:
        rows, typed = self._rows[:count], {name: self._typed(name) for name in names}
        if not all(column is not None and column.dtype.is_numeric() for column in typed.values()):
            return super().first_cells(names, count)
        return Cells({name: np.asarray(column)[rows - 1] for name, column in typed.items()}, len(rows), int)

    def expected_rows(self) -> int:
        return len(self._rows)

    def _chosen(self, book: Workbook) -> Worksheet:
        titles = book.titles if self.options.sheet is None else [book.title_of(self.options.sheet)]
        titles = sorted(titles, key=lambda title: bool(re.fullmatch(_FRONT_MATTER, title.strip())))
        # A cover sheet has few values or none, and a hidden one is not what the user sees.
        sheets: list[Worksheet] = []
        for title in titles:
            sheets.append(sheet := Worksheet(book, title))
            if len(titles) == 1 or (sheet.visible and _holds_table(sheet)):
                break
        else:
            sheet = max(sheets, key=lambda sheet: (sheet.visible, sheet.height > 1))
        self.details[phrase("sheet")] = sheet.title
        if others := [title for title in book.titles if title != sheet.title and self.options.sheet is None]:
            self.notes["sheet"] = phrase(
                '{label}: read the sheet "{title}", not {others}. Choose another with {option}.',
                label=self.label,
                title=sheet.title,
                others=listed(others),
                option=option("sheet"),
            )
        return sheet

    def _data_rows(self, start: int) -> np.ndarray:
        """The rows of data. The sorter is spared those that have a number where a heading or a remark would not."""
        height = self._sheet.height
        odd = np.ones(height, bool)
        if self.shape.witnesses:
            witness = self.shape.witnesses[0]
            numbers = self._sheet.typed(witness)
            if numbers is None:
                numbers = self._sheet.rough_text(witness).tail(-1).cast(pl.Float64, strict=False)
            odd[1:] = numbers.is_null().to_numpy() if numbers.has_nulls() else False
            odd[:start] = False
            if witness:
                odd |= self._sheet.rough_text(0).str.contains(r"^\W|:\s*$").fill_null(False).to_numpy()
            odd[1:] |= odd[:-1]  # The rows that follow tell what an odd one is.
            odd[2:] |= odd[:-2]
            odd[-1] = True  # A footnote may have a year under a column of numbers.
        odd[:start] = False
        shown = np.flatnonzero(odd).tolist()
        self._sorter = self.sorter()
        kept = self._sorter.data(self._sheet.outline(shown), [row + 1 for row in shown])[1] if shown else []
        self._sorter.finish()
        is_data = ~odd
        is_data[np.array(kept, int) - 1] = True
        end = self._sorter.next_table.line - 1 if self._sorter.next_table else height
        return start + np.flatnonzero(is_data[start:end])

    def _typed(self, name: str) -> pl.Series | None:
        return None if self.data_line == 1 else self._sheet.typed(self.layout.columns[name])

    def _text(self, name: str, style: Style | None) -> pl.Series:
        column = self.layout.columns[name]
        cells = self._sheet.text(column)
        if (style and style.kind is not Kind.NUMBER) or not self._is_doubtful(cells):
            return cells
        # A stored number is spelled so that it cannot pass for text such as 1.234 for a thousand.
        stored = self._sheet.holds_number(column)
        spelled = cells.str.replace(r"(\.[0-9]{3})$", "${1}0")
        typed_in = cells.filter(~stored).drop_nulls().head(_SAMPLE_ROWS).to_list()
        if (self.options.decimal_mark or proved_mark(typed_in)) == ",":
            spelled = spelled.str.replace(".", ",", literal=True)
        return spelled.zip_with(stored, cells)

    def _is_doubtful(self, cells: pl.Series) -> bool:
        """Whether a column may hold numbers as text in which a point is not decimal. No stored one ends in .250."""
        if self._has_commas or self.options.decimal_mark == ",":
            return True
        return bool(
            cells.str.contains(rf"{_COMMA_NUMBER}|\.[0-9]{{2}}0$|[0-9]\.[0-9]{{3}}\.[0-9]{{3}}").any()
        )


def _holds_table(sheet: Worksheet) -> bool:
    rows = sheet.outline(list(range(min(sheet.height, 200)))) if sheet.width > 1 else []
    return sum(is_value(cell) for row in rows for cell in row[:50]) > 2
