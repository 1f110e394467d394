"""Parse a block of delimited text with Polars, if every one of its rows proves to be a full row of data."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from comoment._cells.columns import present_cells
from comoment._cells.looks import PADDING, SHEET_ERRORS, is_missing
from comoment._cells.numbers import SHAPE
from comoment._cells.styles import Style
from comoment._reading import Kind
from comoment._sources.files.blocks import Block
from comoment._sources.files.body import RULE_MARKS
from comoment._sources.files.dialect import Dialect
from comoment._sources.files.options import WHITESPACE
from comoment._sources.files.sorting import Shape
from comoment._sources.files.table import Styles

_NO_ERROR = "(?!{})".format("|".join(re.escape(error[1:]) for error in SHEET_ERRORS))
_INDENT = "(?:{})*".format("|".join(PADDING.replace("\n", '"')))
_SHORT_BLOCK = 1 << 22  # bytes

Columns = dict[int, pl.Series]


class BlockParser:
    """Parses the blocks of one reading, on several threads at once."""

    def __init__(self, dialect: Dialect, shape: Shape, styles: Styles) -> None:
        self._dialect, self._shape, self._width = dialect, shape, shape.layout.width
        self._places = {name: shape.layout.columns[name] for name in styles}
        self._numbers = {
            self._places[name]: style for name, style in styles.items() if style and _is_bare(style)
        }
        used = set(self._places.values())
        # One that is parsed as numbers anyway costs nothing to check.
        self._witness = min(
            shape.witnesses, key=lambda at: (at not in self._numbers, at not in used), default=None
        )
        # Polars does not count the cells that it skips, and pads a short row with nulls.
        self._wanted = sorted({*used, self._witness or 0, self._width - 1})
        self._unnamed = range(shape.layout.named_width, self._width)
        # How each column writes a missing value. This only spares a failed attempt, and changes no value.
        self._markers = {at: style.missing[0] for at, style in self._numbers.items() if style.missing}

    def columns(self, block: Block) -> dict[str, pl.Series] | None:
        """A block's columns, or None if it has a row that the sorter must see."""
        shape, mark, quoted = self._shape, self._dialect.delimiter.encode(), block.count(b'"') > 0
        if self._dialect.delimiter == WHITESPACE and not (quoted or self._dialect.cuts):
            block, mark = Block(_single_spaced(block.data)), b" "
        data = block.data
        if len(mark) > 1 or _has_padded_quote(block, mark):
            return None
        columns = self._read(data, mark.decode(), quoted)
        if columns is None or not _is_full(block, mark, self._width, columns, quoted):
            return None
        if _has_comment(block, shape, columns.get(0)):
            return None
        if any(columns[at].count() for at in self._unnamed if at in columns):
            return None  # a value under no name
        is_header = _has_heading(data, shape) if self._witness is None else _has_text(columns[self._witness])
        if is_header or _has_blank_row(data, mark, columns):
            return None
        return {name: columns[at] for name, at in self._places.items()}

    def _read(self, data: bytes, mark: str, quoted: bool) -> Columns | None:
        """The columns, with their numbers parsed if all are plain, and otherwise as text."""
        wanted = list(range(self._width)) if quoted else self._wanted
        # With decimal commas Polars would still read 1.234 as a decimal.
        commas = (
            mark != "," and any(style.form == "," for style in self._numbers.values()) and b"." not in data
        )
        typed = self._types("," if commas else ".")
        # Looking for R's marker costs a little in each cell, and in a short block a failed attempt would cost more.
        markers = dict.fromkeys(typed if len(data) < _SHORT_BLOCK else (), "NA") | self._markers
        for dtypes in (typed, {}) if typed else ({},):
            # Unless it is told so, Polars takes a pair of quotes for text and not for an empty cell.
            nulls = dict.fromkeys(wanted if quoted else (), "")
            nulls |= {at: markers[at] for at in dtypes if at in markers}
            try:
                frame = pl.read_csv(
                    data,
                    has_header=False,
                    separator=mark,
                    quote_char='"' if quoted else None,
                    schema={str(at): dtypes.get(at, pl.String) for at in range(self._width)},
                    infer_schema_length=0,
                    columns=wanted if len(wanted) < self._width else None,
                    null_values={str(at): marker for at, marker in nulls.items()} or None,
                    decimal_comma=commas,
                    credential_provider=None,  # Looking for one takes time, even for bytes.
                )
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
                continue
            columns = dict(zip(wanted, frame.get_columns()))
            for at in typed.keys() - dtypes.keys():
                self._learn_marker(at, columns[at], typed[at])
            return columns
        return None

    def _types(self, decimal: str) -> dict[int, pl.DataType]:
        """The types in which Polars can parse numbers. Until a column's decimal mark is known, that is integers."""
        return {
            at: pl.Int64() if style.whole or style.form is None else pl.Float64()
            for at, style in self._numbers.items()
            if style.form in (None, decimal)
        }

    def _learn_marker(self, at: int, cells: pl.Series, dtype: pl.DataType) -> None:
        """Remember an NA or the like that kept a column from being parsed, since the next block will have it too."""
        odd = cells.filter(cells.cast(dtype, strict=False).is_null()).drop_nulls()
        if len(odd) and is_missing(odd[0]):
            self._markers[at] = odd[0]


def _is_bare(style: Style) -> bool:
    return style.kind is Kind.NUMBER and style.bare and style.unit != "%"


def _has_padded_quote(block: Block, mark: bytes) -> bool:
    """Whether spaces come before a cell's opening quote, which Polars would then take for part of its text."""
    if not block.count(b' "'):
        return False
    searches = (re.search(re.escape(start) + b' +"', block.data) for start in (mark, b"\n"))
    return bool(re.match(b' +"', block.data)) or any(searches)


def _has_comment(block: Block, shape: Shape, first_cells: pl.Series | None) -> bool:
    for mark in shape.comment_marks:
        is_present = block.count(b"#") if mark == "#" else mark.encode() in block.data
        if is_present and _may_hold(first_cells, mark):
            rest = f"[{re.escape(mark)}]* " if shape.labels_may_have_marks else _NO_ERROR
            start = f"{_INDENT}{re.escape(mark)}{rest}".encode()
            if re.match(start, block.data) or re.search(b"\n" + start, block.data):
                return True
    return False


def _may_hold(cells: pl.Series | None, mark: str) -> bool:
    """A mark in another column, as in "Flat #4", is not worth a search of the whole block."""
    if cells is None or cells.has_nulls():
        return True
    return cells.dtype == pl.String and bool(cells.str.contains(mark, literal=True).any())


def _has_heading(data: bytes, shape: Shape) -> bool:
    """Whether the header may be repeated, in a table where no column of numbers would show it."""
    longest_names = sorted(shape.header, key=len)[-4:]
    return bool(longest_names) and all(name.encode() in data for name in longest_names)


def _has_text(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    odd = column.filter(column.cast(pl.Float64, strict=False).is_null())
    return not present_cells(odd).str.contains(f"^(?:{SHAPE})$").all()


def _has_blank_row(data: bytes, mark: bytes, columns: Columns) -> bool:
    """Whether some row may be empty, or a ruled line. One column with a number in every row rules that out."""
    if any(not column.has_nulls() and column.dtype != pl.String for column in columns.values()):
        return False
    parsed = [column for column in columns.values() if column.dtype != pl.String]
    if parsed and not np.logical_and.reduce([column.is_null().to_numpy() for column in parsed]).any():
        return False
    blank = b'[%s"\t\r]*\n' % re.escape(mark + RULE_MARKS.encode())
    return bool(re.match(blank, data) or re.search(b"\n" + blank, data))


def _is_full(block: Block, mark: bytes, width: int, columns: Mapping[int, pl.Series], quoted: bool) -> bool:
    """Whether each row has the table's width."""
    last = columns[width - 1]
    may_be_short, may_be_long = last.has_nulls(), len(columns) < width
    if may_be_short and (may_be_long or quoted):
        return _skeleton(block.data, mark) == (mark * (width - 1) + b"\n") * len(last)
    return not (may_be_short or may_be_long) or block.count(mark) == (width - 1) * len(last)


def _skeleton(data: bytes, mark: bytes) -> bytes:
    """The delimiters and line feeds that are outside quotes."""
    kept = data.translate(None, bytes(set(range(256)) - {mark[0], *b'"\n'})).replace(b'""', b"")
    return b"".join(kept.split(b'"')[::2])


def _single_spaced(data: bytes) -> bytes:
    """Lines with one space between their words, and none around them."""
    codes = np.frombuffer(data.replace(b"\t", b" ").replace(b"\r\n", b"\n"), np.uint8)
    keep = codes != 32
    keep[1:] |= keep[:-1] & (codes[:-1] != 10)
    return bytes(codes[keep]).replace(b" \n", b"\n")
