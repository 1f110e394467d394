"""CSV, TSV and text aligned with spaces.

The sorter decides what each row is. Polars takes over only the blocks in which the sorter would find
nothing but data, so a row is treated alike wherever it falls.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from comoment._cached import cached_property
from comoment._cells.styles import Style, infer, starts_like_dates
from comoment._language import phrase
from comoment._reading import Kind
from comoment._sources.files import blocks
from comoment._sources.files.blocks import Block
from comoment._sources.files.body import SURE_RUN, Body, Row
from comoment._sources.files.dialect import NAMES, Dialect, infer_dialect, lines_of, only_delimiter
from comoment._sources.files.grid import GridTable
from comoment._sources.files.layout import has_row_labels
from comoment._sources.files.options import WHITESPACE, ReadOptions
from comoment._sources.files.paths import Input
from comoment._sources.files.sorting import Sorter
from comoment._sources.files.table import Cells, Styles
from comoment._text import Encoding

if TYPE_CHECKING:
    from comoment._sources.files.regular import BlockParser

Parser = Callable[[Block], Mapping[str, Any] | None]
"""Gives a block's columns, if it is worth giving to Polars and holds only rows of data."""

_PIECES = 16
_WHOLE_OR_MISSING = re.compile(rb'(?:(?:-?[0-9]++|"[0-9]++"|NA)?+\r?+\n)*+')


class _Pass(NamedTuple):
    """One reading of some columns."""

    names: Collection[str]
    sorter: Sorter
    parse_as_text: Parser


class Delimited(GridTable):
    """A text file with one row to a line. `first_line` passes over the tables above this one."""

    def __init__(self, file: Input, options: ReadOptions, first_line: int = 1) -> None:
        super().__init__(file, options)
        self.text = blocks.TextFile(file, options.encoding, quotes=True)
        self.complete = self.text.complete
        head = self.text.head if first_line == 1 else self.text.head_from(first_line)
        self._head, self._head_line = self.text.decode(head, first_line), first_line
        stated = re.match(rb'"?sep=([ -~\t])', self.text.head, re.IGNORECASE)
        if stated and first_line == 1:
            self._head = self._head[self._head.index("\n") :]
        first_lines = self._lines(SURE_RUN + 1)
        mark = options.delimiter or (stated[1].decode() if stated else only_delimiter(first_lines))
        self.dialect = Dialect(mark) if mark and mark != WHITESPACE else infer_dialect(self._lines(), mark)
        self.delimiter = self.dialect.delimiter
        self.presumes_point = self.delimiter != ";"
        self.details |= {phrase("delimiter"): NAMES.get(self.delimiter, self.delimiter)}
        self._starts_quoted = any(line.startswith('"') for line in first_lines[1:3])
        header = options.header if isinstance(options.header, int) else None
        self.search(lambda size: self.dialect.split(self._lines(size), first_line), header)
        self.data_line = self.data_line or first_line + self._head.count("\n")

    @property
    def encoding(self) -> Encoding | None:
        return self.text.encoding

    @cached_property
    def top(self) -> bytes:
        """The lines above the data."""
        return self.text.head.removesuffix(self.text.head.split(b"\n", self.data_line - 1)[-1])

    def has_row_labels(self, body: Body) -> bool:
        if self.options.row_labels:
            return True
        # Between commas, an extra cell in every row is more often a decimal comma, unless R's quotes say otherwise.
        is_likely = self._starts_quoted or self.delimiter != ","
        return is_likely and has_row_labels([row[0] for row in body.rows], are_quoted=self._starts_quoted)

    def sample(self, name: str) -> list[str]:
        column = self.layout.columns[name]
        return [row[column] for row in self._head_rows]

    def inferred(self, name: str) -> Style:
        column = self.layout.columns[name]
        cells = [row[column] for row in self.shape.body.rows if column < len(row)]
        style = infer(cells, self.options, name=name)
        # A few rows settle it, unless they may be dates, or the first of some codes such as 07 and 0A.
        if style.kind is Kind.NUMBER and style.bare:
            if style.form and not style.whole:
                return style
            if style.whole and not starts_like_dates(cells) and self._head_has_figures_in(column):
                return style
        return super().inferred(name)

    def expected_rows(self) -> int | None:
        if not self.names:
            return 0
        return len(self._head_rows) if self.complete else self.text.expected_rows()

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        sorter, line, parse = self.sorter(), self.data_line, self._parser(styles)
        reading = _Pass(styles, sorter, self._parser(dict.fromkeys(styles)))
        stream = self.text.blocks(line, columns=len(styles), peek=peek)
        for block, columns in blocks.parsed(stream, parse):
            cells, line = self._block_cells(block, columns, line, parse, reading)
            yield cells
            if sorter.next_table:
                break
        if not peek:
            sorter.finish()
        self.conclude(sorter, peek=peek)

    def can_be_joined(self) -> bool:
        has_rows = self.layout.header is not None and bool(self.shape.body.typed)
        return (
            has_rows and self._head_line == 1 and not (self.dialect.cuts or self.presumed or self.total_rows)
        )

    def block_parser(self, styles: Styles) -> "BlockParser":
        """What gives these columns of a block that holds only rows of data. It loads Polars."""
        from comoment._sources.files.regular import BlockParser

        return BlockParser(self.dialect, self.shape, styles)

    def ends_cleanly(self, block: bytes) -> bool:
        """Whether a block's last line is a row of data, and so no footnote or title."""
        last = block[block.rfind(b"\n", 0, -1) + 1 :].decode(errors="replace")
        return self.shape.ends_cleanly(self.dialect.split(lines_of(last))[0][0])

    def _parser(self, styles: Styles) -> Parser:
        parser = cache(lambda: self.block_parser(styles))

        def parse(block: Block) -> Mapping[str, Any] | None:
            is_worthwhile = styles and not blocks.is_small(len(block.data)) and self.ends_cleanly(block.data)
            return parser().columns(block) if is_worthwhile else None

        return parse

    def _block_cells(
        self, block: Block, columns: Mapping[str, Any] | None, line: int, parse: Parser, reading: _Pass
    ) -> tuple[Cells, int]:
        """The rows of a block that starts on this line, and the line after it. `parse` gave the `columns`."""
        (names, sorter, parse_as_text), data = reading, block.data
        if columns and sorter.is_amid_data:
            height = len(next(iter(columns.values())))
            count = block.count(b"\n") if block.count(b'"') else height
            starts = cache(lambda: self._split(data, line)[1])
            line_of = line.__add__ if count == height else lambda row: starts()[row]
            return Cells(columns, height, line_of), line + count
        next_line = line + block.count(b"\n")
        if sorter.is_amid_data and (cells := self._without_repeats(data, line, sorter, parse)):
            return cells, next_line
        # Only the piece that has the odd row need be split in Python.
        pieces = [] if blocks.is_small(len(data) // 8) else self.text.pieces(data, _PIECES)
        if len(pieces) < 2:
            rows, lines = sorter.data(*self._split(data, line))
            places = self.layout.columns
            texts = {name: [row[places[name]] for row in rows] for name in names}
            return Cells(texts, len(rows), lines.__getitem__), next_line
        # The pieces are joined again, so that an odd row does not change which rows are watched together for totals.
        parts = []
        for piece in pieces:
            if not sorter.next_table:
                cells, line = self._block_cells(piece, parse_as_text(piece), line, parse_as_text, reading)
                parts.append(cells)
        return Cells.joined(parts), next_line

    def _without_repeats(self, block: bytes, line: int, sorter: Sorter, parse: Parser) -> Cells | None:
        """The rows of a block whose only oddity is that it repeats the file's first lines, as `cat` leaves them."""
        if blocks.is_small(len(block)) or not self.shape.header or self._head_line > 1:
            return None
        parts = (b"\n" + block[:-1]).split(b"\n" + self.top[:-1])
        if len(parts) < 2 or not all(
            part[:1] == b"\n" and self.ends_cleanly(part + b"\n") for part in parts if part
        ):
            return None
        columns = parse(Block(b"".join(parts)[1:] + b"\n"))
        if columns is None:
            return None
        start = line
        for part in parts[:-1]:
            start += part.count(b"\n")
            sorter.data(*self._split(self.top, start))
            start += self.data_line - 1
        sorter.after_blank = False
        lines = cache(lambda: self.sorter().data(*self._split(block, line))[1])
        return Cells(columns, len(next(iter(columns.values()))), lambda row: lines()[row])

    def _split(self, block: bytes, line: int) -> tuple[list[list[str]], Sequence[int]]:
        return self.dialect.split(lines_of(self.text.decode(block, line)), line)

    def _lines(self, count: int | None = None) -> list[str]:
        """The first lines of the head, or all of them."""
        return lines_of(self._head if count is None else "\n".join([*self._head.split("\n", count)[:-1], ""]))

    def _head_has_figures_in(self, column: int) -> bool:
        """Whether a column's cells in the head are surely figures or missing, which spares sorting its rows."""
        if self._head_has_only_figures:
            return True
        cells = self._head_cells[column :: self.layout.width + 1]
        return bool(cells and _WHOLE_OR_MISSING.fullmatch(b"\n".join([*cells, b""])))

    @cached_property
    def _head_data(self) -> bytes:
        return self._head.split("\n", self.data_line - self._head_line)[-1].encode()

    @cached_property
    def _head_has_only_figures(self) -> bool:
        return not self._head_data.translate(None, b"0123456789+-.e,;\t| \r\n")

    @cached_property
    def _head_cells(self) -> list[bytes]:
        """Each line's cells and then its line feed; or none, unless every line has the table's width."""
        if self.dialect.delimiter == WHITESPACE:
            return []
        mark, width = self.dialect.delimiter.encode(), self.layout.width
        cells = self._head_data.replace(b"\n", mark + b"\n" + mark).split(mark)[:-1]
        return cells if cells[width :: width + 1] == [b"\n"] * self._head_data.count(b"\n") else []

    @cached_property
    def _head_rows(self) -> list[Row]:
        lines = self._lines()[self.data_line - self._head_line :]
        return self.sorter().data(*self.dialect.split(lines, self.data_line))[0]
