"""CSV, TSV and text aligned with spaces.

Polars parses each block that proves to be regular. Any other block, and the first and the last, is split
row by row, which knows titles, blank rows and footnotes, and the line of each fault.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import polars as pl

from comoment._errors import ComomentError, counted
from comoment._sources.base import Kind
from comoment._sources.files.blocks import Block, Text, parsed
from comoment._sources.files.dialect import NAMES, UnclosedQuote, infer_dialect
from comoment._sources.files.grid import GridTable
from comoment._sources.files.layout import filled, is_blank
from comoment._sources.files.options import WHITESPACE, Options, option
from comoment._sources.files.paths import Input
from comoment._sources.files.table import Cells, Styles, shown
from comoment._sources.files.values import Style


class _Rows(NamedTuple):
    rows: list[list[str]]
    lines: list[int]


class Delimited(GridTable):
    """A text file with one row to a line."""

    def __init__(self, file: Input, options: Options) -> None:
        super().__init__(file, options)
        self._text = Text(file, options.encoding, quotes=True)
        head = self._text.head
        text = self._text.decode(head.data, 1)
        if stated := re.match(r'"?sep=(.)"?.*', text, re.IGNORECASE):
            text = text[stated.end() :]
        self._dialect = infer_dialect(text, options.delimiter or (stated[1] if stated else None))
        mark = self._dialect.delimiter
        self.presumes_point, self.complete = mark != ";", head.last
        self.details |= {"encoding": self._text.encoding or "ascii", "delimiter": NAMES.get(mark, mark)}
        rows, lines = self._split(text, 1)
        # Between commas, an extra cell in every row is more often a decimal comma than a row label,
        # unless the first is quoted, as R writes it.
        row_labels = mark != "," or text.count('\n"') >= len(rows) // 2
        self.recognize(rows, lines, options.header if isinstance(options.header, int) else None, row_labels)
        start = self.layout.start
        self._head = self._data(_Rows(rows[start:], lines[start:]), last=head.last, whole=head.last)
        self._head_lines = text.count("\n") + len(re.findall(r"\r(?![\r\n])", text))

    def sample(self, name: str) -> pl.Series:
        return self._series(self._head, name)

    def expected_rows(self) -> int | None:
        return len(self._head.rows) if self.complete else self._text.expected_rows()

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        yield self._cells(self._head, styles)
        if self.complete:
            return
        line = 1 + self._head_lines
        for block, quick in parsed(self._text.rest(peek=peek), partial(self._parse, styles)):
            if quick is None:
                yield self._cells(self._rows(block, line), styles)
                line += len(block.data.replace(b"\r\r\n", b"\n").splitlines())
            elif self._text.is_quoted(block.data):
                yield Cells(quick, partial(self._line_of, block, line))
                line += _count(block.data, b"\n")
            else:
                yield Cells(quick, line.__add__)
                line += quick.height
        self.details["encoding"] = self._text.encoding or "ascii"

    def _parse(self, styles: Styles, data: bytes) -> pl.DataFrame | None:
        """A block's columns, if each of its rows is full. This runs on another thread."""
        mark, width, columns = self._dialect.delimiter.encode(), self.layout.width, self.layout.columns
        quoted = self._text.is_quoted(data)
        if self._dialect.delimiter == WHITESPACE and not (quoted or self._dialect.cuts):
            data, mark = _single_spaced(data), b" "
        if len(mark) > 1 or width == 1 or (quoted and mark + b' "' in data):
            return None
        # Polars does not count the cells that it skips, and pads a short row with nulls.
        wanted = {columns[name] for name in styles} | {width - 1}
        if quoted:
            wanted = set(range(width))
        frame = self._read(data, mark.decode(), sorted(wanted), styles)
        if frame is None:
            return None
        may_be_short, may_be_long = frame[str(width - 1)].has_nulls(), len(wanted) < width
        if may_be_short and (may_be_long or quoted):
            full = _skeleton(data, mark) == (mark * (width - 1) + b"\n") * frame.height
        else:
            full = not (may_be_short or may_be_long) or _count(data, mark) == (width - 1) * frame.height
        if may_be_short and full:
            # An empty row is no row, and a value under no name is a fault.
            empty = frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
            full = not (empty and re.search(rb"(?:\A|\n)(?:%s)+\r?\n" % re.escape(mark), data))
        if not full or (width - 1 not in columns.values() and frame[str(width - 1)].count()):
            return None
        typed = [(frame[str(columns[name])].alias(name), style) for name, style in styles.items()]
        return pl.DataFrame(
            [c.cast(style.dtype) if style and c.dtype == pl.Int64 else c for c, style in typed]
        )

    def _read(self, data: bytes, mark: str, wanted: list[int], styles: Styles) -> pl.DataFrame | None:
        known = {str(self.layout.columns[name]): style for name, style in styles.items() if style}
        # With decimal commas Polars would still read 1.234 as a decimal.
        commas = any(style.form == "," for style in known.values()) and mark != "," and b"." not in data
        typed = {
            key: dtype for key, style in known.items() if (dtype := _parsed_as(style, "," if commas else "."))
        }
        markers = {key: known[key].missing[0] for key in typed if known[key].missing}
        for dtypes in (typed, {}) if typed else ({},):
            try:
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=mark,
                    schema={str(at): dtypes.get(str(at), pl.String) for at in range(self.layout.width)},
                    columns=wanted if len(wanted) < self.layout.width else None,
                    null_values=markers or None,
                    decimal_comma=commas,
                )
            except pl.exceptions.PolarsError:
                continue
        return None

    def _line_of(self, block: Block, line: int, row: int) -> int:
        return self._split(self._text.decode(block.data, line), line).lines[row]

    def _rows(self, block: Block, line: int) -> _Rows:
        return self._data(
            self._split(self._text.decode(block.data, line), line), last=block.last, whole=False
        )

    def _split(self, text: str, line: int) -> _Rows:
        try:
            rows, starts = self._dialect.split(text)
        except UnclosedQuote as error:
            raise ComomentError(
                f"{self.label}, line {line + error.args[0]}: a quote opens here and is not closed where a "
                'cell ends. Close it, or double it ("") if it is part of the text.'
            ) from None
        return _Rows(rows, [line + start for start in starts])

    def _data(self, split: _Rows, *, last: bool, whole: bool) -> _Rows:
        """The rows that are data, each checked for its width."""
        end = self.data_end(*split, whole=whole) if last else len(split.rows)
        data, width = _Rows([], []), self.layout.width
        named = self.layout.named_width
        name = self.header_cells[-1] if self.header_cells else None
        comments, headers = [], []
        for row, line in zip(split.rows[:end], split.lines):
            if len(row) == width == named and row[0][-1:].isalnum() and row[0][0] != "#" and row[-1] != name:
                data.rows.append(row)
                data.lines.append(line)
            elif is_blank(row):
                continue
            elif row[0].startswith("#") and (len(row) != width or row[0].startswith("# ")):
                comments.append((line, row))
            elif name in row[-2:] and filled(row) == self.header_cells and len(self.header_cells) > 1:
                headers.append((line, row))
            elif filled(row[named:]) or (len(row) > width and not self._allows_extra(row)):
                remedy = f"Quote the cells that hold the delimiter, or check {option('delimiter')}"
                raise self._uneven(row, line, remedy)
            elif len(row) < width and not self.options.fill and (len(row) < named or not row[-1].strip()):
                remedy = f"If the file is whole and the last cells are missing, use {option('fill', True)}"
                raise self._uneven(row, line, remedy)
            else:
                data.rows.append(row if len(row) >= named else row + [""] * (named - len(row)))
                data.lines.append(line)
        self.skipped("as a comment", comments)
        self.skipped("as a repeat of the header", headers)
        return data

    def _allows_extra(self, row: Sequence[str]) -> bool:
        """Whether empty cells past the last column are stray delimiters.

        They may instead be missing values, pushed along by an unquoted 1,234.
        """
        return bool(row[self.layout.named_width - 1].strip()) and not self._ends_empty

    @cached_property
    def _ends_empty(self) -> bool:
        last = self.layout.named_width - 1
        return any(
            len(row) == self.layout.width and not row[last].strip() for row in self._top if not is_blank(row)
        )

    def _uneven(self, row: Sequence[str], line: int, remedy: str) -> ComomentError:
        text = (" " if self._dialect.delimiter == WHITESPACE else self._dialect.delimiter).join(row)
        return ComomentError(
            f"{self.label}, line {line}: the row has {counted(len(row), 'cell')}, but the table has "
            f'{counted(self.layout.named_width, "column")}: "{shown(text)}". {remedy}.'
        )

    def _series(self, data: _Rows, name: str) -> pl.Series:
        column = self.layout.columns[name]
        return pl.Series(name, [row[column] or None for row in data.rows], pl.String)

    def _cells(self, data: _Rows, styles: Styles) -> Cells:
        return Cells(pl.DataFrame([self._series(data, name) for name in styles]), data.lines.__getitem__)


def _parsed_as(style: Style, decimal: str) -> pl.DataType | None:
    """The type in which Polars can parse a column. Until its decimal mark is known, that is integers."""
    if style.kind is not Kind.NUMBER or not style.bare or style.form not in (None, decimal):
        return None
    return style.dtype if style.form else pl.Int64()


def _count(data: bytes, mark: bytes) -> int:
    import numpy as np  # ten times as fast as bytes.count, and it lets other threads run

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == mark[0]))


def _skeleton(data: bytes, mark: bytes) -> bytes:
    """The delimiters and line feeds that are outside quotes."""
    kept = data.translate(None, bytes(set(range(256)) - {mark[0], *b'"\n'})).replace(b'""', b"")
    return b"".join(kept.split(b'"')[::2])


def _single_spaced(data: bytes) -> bytes:
    """Lines with one space between their words, and none around them."""
    import numpy as np

    codes = np.frombuffer(data.replace(b"\t", b" ").replace(b"\r\n", b"\n"), np.uint8)
    keep = codes != 32
    keep[1:] |= keep[:-1] & (codes[:-1] != 10)
    return bytes(codes[keep]).replace(b" \n", b"\n")
