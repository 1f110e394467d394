"""The one rule for every row below a header: it is data, something to skip, the start of another table, or a fault."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from comoment._cached import cached_property
from comoment._cells.looks import PADDING, Look, is_value, look_of
from comoment._cells.numbers import is_plain
from comoment._cells.styles import plain_lines
from comoment._errors import ComomentError, counted
from comoment._language import phrase
from comoment._sources.files.body import Body, Row, comment_marks, filled, is_blank
from comoment._sources.files.dialect import OpenQuote
from comoment._sources.files.layout import TableLayout, is_empty_comment, is_heading, is_numbering
from comoment._sources.files.options import WHITESPACE, ReadOptions, option
from comoment._sources.files.refusals import shown

_NOTE = (
    r"[*#†‡※©(\[（]|//|[0-9a-z]\) |[^:]*[^0-9:]:(?: |$)|.*：|注|資料|出典|出所|備考|(?i:notes?|sources?)\b"
)
_ROWS_OF_A_TABLE = 3  # so many rows of figures below a footnote are another table


class Numbered(NamedTuple):
    """A row and its line."""

    line: int
    row: Row


class Shape:
    """What a table's rows look like, and what the rows above them are."""

    def __init__(
        self,
        head: Callable[[], Sequence[Row]],
        top: Sequence[Row],
        body: Body,
        layout: TableLayout,
        delimiter: str | None,
        comment: str | None,
    ) -> None:
        """`top` is the rows above the data, and `head` gives those and many more. `comment` is the option."""
        self._head, self.body, self.layout, self.delimiter = head, body, layout, delimiter
        self.comment_marks = comment_marks(top, comment)
        self.labels_may_have_marks = comment is None and 0 not in body.typed
        """Whether a row that starts as a comment does may yet be data."""
        self.header = row_key(top[layout.header]) if layout.header is not None else ()
        # A row of data may well read 0, 1, 2. And a lone name may be a label too.
        if is_numbering(self.header) or (len(self.header) < 2 and 0 not in body.typed):
            self.header = ()
        others = [row for at, row in enumerate(top) if at != layout.header and self.header]
        self.above = {row_key(row) for row in others if not (body.is_data(row) or is_empty_comment(row))}
        """The rows that come again when files are joined."""
        self.above = (self.above | {self.header}) - {()}
        can_tell = self.header or layout.header is None
        self.witnesses = [
            column
            for name, column in layout.columns.items()
            if can_tell
            and body.typed.get(column) is Look.NUMBER
            and (name[0].isalpha() or not is_value(name))
        ]
        """The columns in which a number shows that a row is no header."""
        is_all_named = layout.width == layout.named_width
        self._plain_witness = self.witnesses[0] if self.witnesses and is_all_named else None

    @cached_property
    def ends_empty(self) -> bool:
        """Whether the last column has missing values."""
        width, last = self.layout.width, self.layout.named_width - 1
        rows = self._head()[self.layout.start :]
        return any(len(row) == width and not row[last].strip() and not is_blank(row) for row in rows)

    def is_ordinary(self, row: Row) -> bool:
        """Whether a row below data is plainly more of it. This spares most rows the other tests."""
        witness = self._plain_witness
        if witness is None or type(row) is not list or len(row) != self.layout.width:
            return False
        if not is_plain(row[witness]):
            return False
        # A full row that starts with a digit is no remark; nor is one that starts with a label.
        start = row[0][:1]
        can_be_data = start.isdigit() or (start.isalpha() and 0 not in self.body.typed)
        return witness == 0 or row[0].isalnum() or (can_be_data and all(row))

    def are_all_ordinary(self, rows: Sequence[Row]) -> bool:
        """The same for many rows at once, if each starts with a number. False settles nothing."""
        if (
            self._plain_witness != 0
            or set(map(type, rows)) != {list}
            or set(map(len, rows)) != {self.layout.width}
        ):
            return False
        firsts = [row[0] for row in rows]
        return "" not in firsts and plain_lines(firsts) is not None

    def is_comment(self, row: Row) -> bool:
        """Whether a row starts with a comment's mark. Among labels, "#1" and "# of beds" are labels too."""
        first = row[0].lstrip(PADDING)
        if not first.startswith(self.comment_marks) or look_of(first) is Look.MISSING:
            return False
        if not self.labels_may_have_marks or len(row) != self.layout.width:
            return True
        words = first.lstrip("".join(self.comment_marks))
        return words.startswith(" ") and not words.lower().startswith(" of ")

    def is_footnote(self, row: Row) -> bool:
        """Whether a row that is not blank reads as a remark."""
        first, *others = filled(row)
        if look_of(first) is not Look.TEXT:
            return False
        width, labelled = self.layout.width, 0 not in self.body.typed
        has_values = any(map(is_value, others))
        if len(row) != width:
            is_prose = self.delimiter == WHITESPACE and len(others) > 3 * (1 + sum(map(is_value, others)))
            return (
                bool(re.match(_NOTE, first))
                or not has_values
                or is_prose
                or not (labelled or first[0].isdigit())
            )
        if re.match(_NOTE, first) and (len(others) < width - 1 or not (labelled or first[0].isdigit())):
            is_key = first.endswith(":")  # as in "Samples:, 100"
            if self.body.is_data(row):
                return is_key and not labelled
            return not has_values or is_key or not labelled
        if not row[0].strip(PADDING):  # remarks under some columns, where each row of data has a first cell
            starts_filled = all(other[0] for other in self.body.rows if any(map(is_value, other)))
            return not has_values and starts_filled and bool(self.body.split(row)[1])
        is_sentence = len(first) > 20 or first.count(" ") > 2
        return width > 1 and not others and (is_sentence or not labelled)

    def ends_cleanly(self, row: Row) -> bool:
        """Whether some rows that end with this one have no footnote or title at their end."""
        if len(row) == self.layout.width and self.witnesses[:1] == [0] and is_plain(row[0]):
            return True
        has_content = any(map(is_value, row)) if self.body.typed else not is_blank(row)
        return has_content and not is_blank(row) and not self.is_footnote(row)


def row_key(row: Row) -> tuple[str, ...]:
    """A row's text, whatever mark a second file's start has left on it."""
    return tuple(cell.strip('"') for cell in filled(row))


class Sorter:
    """Sorts a table's rows as they come. What may be a footnote or a title waits until the rows below tell."""

    def __init__(self, shape: Shape, options: ReadOptions, label: str) -> None:
        self._shape, self._options, self._label = shape, options, label
        self.waiting: list[Numbered] = []
        self.after_blank = False
        self.next_table: Numbered | None = None
        """The row at which another table starts. No more rows are taken after it."""
        self.skipped: dict[str, tuple[Numbered, int]] = {}
        """For each reason, the first row and the number of rows."""
        self._figures = 0
        self._rows: list[Row] = []
        self._lines: list[int] = []

    @property
    def is_amid_data(self) -> bool:
        """Whether the next row follows data. Below a blank line or a remark, a row of years may be a header."""
        return not (self.waiting or self.after_blank)

    def data(self, rows: Sequence[Row], lines: Sequence[int]) -> tuple[list[Row], list[int]]:
        """The rows that are now known to be data, each as wide as the names, and their lines."""
        if self.is_amid_data and self._shape.are_all_ordinary(rows):
            return list(rows), list(lines[: len(rows)])
        self._rows, self._lines = [], []
        for row, line in zip(rows, lines):
            if self.is_amid_data and self._shape.is_ordinary(row):
                self._rows.append(row)
                self._lines.append(line)
            elif is_blank(row):
                self.after_blank = True
            else:
                self._sort(Numbered(line, row))
                if self.next_table:
                    break
        return self._rows, self._lines

    def finish(self) -> None:
        """Take what still waits at the end of the file for footnotes."""
        if self.waiting and not self.next_table:
            first = self.waiting[0]
            if len(first.row) != self._shape.layout.width and not self._shape.is_footnote(first.row):
                self._take(first)
            self._skip(phrase("as a footnote"), self.waiting)

    def _sort(self, found: Numbered) -> None:
        shape, key = self._shape, row_key(found.row)
        if key in shape.above:
            if key == shape.header and self.waiting:
                self._end_table(joinable=True)
            self._skip(phrase("as a repeat of the header"), [found])
        elif shape.is_comment(found.row):
            self._skip(phrase("as a comment"), [found])
        elif (self.waiting and not self._resumes(found.row)) or (
            not self.waiting and self._interrupts(found.row)
        ):
            self._wait(found)
        else:
            self._settle_waiting()
            if not self.next_table:
                self._take(found)
            self.after_blank = False

    def _interrupts(self, row: Row) -> bool:
        """Whether a row below data is, or may be, the first that is not."""
        shape = self._shape
        if shape.is_footnote(row) or self._is_other_header(row):
            return True
        if not self.after_blank or look_of(filled(row)[0]) is not Look.TEXT:
            return False
        return len(row) != shape.layout.width or (bool(shape.body.typed) and not any(map(is_value, row)))

    def _resumes(self, row: Row) -> bool:
        """Whether a row below some that wait is data again."""
        shape = self._shape
        values, headings = shape.body.split(row)
        fits = shape.layout.named_width <= len(row) <= shape.layout.width or self._options.fill
        return fits and (len(values) > len(headings) or not shape.body.typed) and not shape.is_footnote(row)

    def _is_other_header(self, row: Row) -> bool:
        body = self._shape.body
        values, headings = body.split(row)
        if not set(headings).isdisjoint(self._options.na):
            return False
        if self.after_blank and len(values) > 1 and body.has_years(row):
            return True
        if values or not headings or not body.is_wide(row) or len(filled(row)) < 2:
            return False
        # Words beside a label, or one marker in each cell, are more likely a fault in a row of data.
        is_varied = (len(set(headings)) > 1 and 0 in body.typed) or self.after_blank
        return self._shares_names(row) or (is_varied and is_heading(row, body))

    def _shares_names(self, row: Row) -> bool:
        return 2 * len(set(self._shape.header).intersection(row_key(row))) >= max(2, len(self._shape.header))

    def _wait(self, found: Numbered) -> None:
        self._figures = self._figures if self.waiting else 0
        self.waiting.append(found)
        cells = filled(found.row)
        if 2 * sum(map(is_value, cells)) >= len(cells) > 1 and not re.match(_NOTE, cells[0]):
            self._figures += 1
            if self._figures >= _ROWS_OF_A_TABLE or any(
                self._shares_names(row) for _, row in self.waiting[:-1]
            ):
                self._end_table(joinable=False)

    def _settle_waiting(self) -> None:
        """Data goes on, so the rows that wait were no footnotes."""
        layout = self._shape.layout
        if any(self._is_other_header(row) for _, row in self.waiting):
            self._end_table(joinable=False)
        elif not self._options.fill and any(len(row) < layout.named_width for _, row in self.waiting):
            self._end_table(joinable=True)
        else:
            for found in self.waiting:
                self._take(found)
            self.waiting = []

    def _end_table(self, *, joinable: bool) -> None:
        if joinable and self._options.table == "all":
            self._skip(phrase("as the title of a table"), self.waiting)
            self.waiting = []
        else:
            self.next_table = self.waiting[0]

    def _skip(self, reason: str, rows: list[Numbered]) -> None:
        first, count = self.skipped.get(reason, (rows[0], 0))
        self.skipped[reason] = first, count + len(rows)

    def _take(self, found: Numbered) -> None:
        line, row = found
        width, named = self._shape.layout.width, self._shape.layout.named_width
        if isinstance(row, OpenQuote):
            raise ComomentError(
                f"{self._label}, line {line}: a quote opens here and is not closed where a cell ends. "
                'Close it, or double it ("") if it is part of the text.'
            )
        if len(row) > named and not self._allows_extra(row):
            remedy = f"Quote the cells that hold the delimiter, or check {option('delimiter')}"
            if len(row) == self._shape.body.width:
                remedy += (
                    f". If the first column holds row labels without a name, use {option('row_labels', True)}"
                    f". If the header lacks another name, add it, or use {option('header', 'none')}"
                )
            raise self._uneven(found, remedy)
        if len(row) < width and not self._options.fill and (len(row) < named or not row[-1].strip()):
            remedy = f"If the file is whole and the last cells are missing, use {option('fill', True)}"
            raise self._uneven(found, remedy)
        self._rows.append([*row, *[""] * (named - len(row))])
        self._lines.append(line)

    def _allows_extra(self, row: Row) -> bool:
        """Whether the cells past the last column are stray delimiters, or a remark such as "Provisional"."""
        shape = self._shape
        named = shape.layout.named_width
        if shape.delimiter is None:
            return True  # in a sheet, nothing can push a row's cells along
        if extra := filled(row[named:]):
            in_place = named - 1 in shape.body.typed and not shape.body.split(row)[1]
            return shape.delimiter == WHITESPACE and in_place and look_of(extra[0]) is Look.TEXT
        # Empty ones may instead be missing values, pushed along by an unquoted 1,234.
        return len(row) <= shape.layout.width or (bool(row[named - 1].strip()) and not shape.ends_empty)

    def _uneven(self, found: Numbered, remedy: str) -> ComomentError:
        delimiter = self._shape.delimiter
        text = (" " if delimiter in (WHITESPACE, None) else str(delimiter)).join(found.row)
        return ComomentError(
            f"{self._label}, line {found.line}: the row has {counted(len(found.row), 'cell')}, but the table has "
            f'{counted(self._shape.layout.named_width, "column")}: "{shown(text)}". {remedy}.'
        )
