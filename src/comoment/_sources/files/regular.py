"""Parse a block of delimited text with Polars, if every one of its rows proves to be a full row of data."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from comoment._cells.columns import present_cells
from comoment._cells.looks import SHEET_ERRORS
from comoment._cells.numbers import SHAPE
from comoment._cells.styles import Style
from comoment._reading import Kind
from comoment._sources.files.blocks import count_of
from comoment._sources.files.dialect import Dialect
from comoment._sources.files.options import WHITESPACE
from comoment._sources.files.sorting import Shape
from comoment._sources.files.table import Styles

_NO_ERROR = "(?!{})".format("|".join(re.escape(error[1:]) for error in SHEET_ERRORS))


def regular_columns(
    data: bytes, dialect: Dialect, shape: Shape, styles: Styles
) -> dict[str, pl.Series] | None:
    """A block's columns, or None if it has a row that the sorter must see. This runs on another thread."""
    layout, mark, quoted = shape.layout, dialect.delimiter.encode(), b'"' in data
    if dialect.delimiter == WHITESPACE and not (quoted or dialect.cuts):
        data, mark = _single_spaced(data), b" "
    if len(mark) > 1 or (quoted and mark + b' "' in data) or _has_comment(data, shape):
        return None
    known = {layout.columns[name]: style for name, style in styles.items()}
    witness = next((at for at in shape.witnesses if at in known), next(iter(shape.witnesses), None))
    if witness is None and _has_heading(data, shape):
        return None
    # Polars does not count the cells that it skips, and pads a short row with nulls.
    wanted = range(layout.width) if quoted else sorted({*known, witness or 0, layout.width - 1})
    columns = _read(data, mark.decode(), layout.width, list(wanted), known)
    if columns is None or not _is_full(data, mark, layout.width, columns, quoted):
        return None
    if layout.width > layout.named_width and any(
        columns[at].count() for at in columns if at >= layout.named_width
    ):
        return None  # a value under no name
    if witness is not None and _has_text(columns[witness]):
        return None
    return {name: columns[layout.columns[name]] for name in styles}


def _has_comment(data: bytes, shape: Shape) -> bool:
    for mark in shape.comment_marks:
        if mark.encode() in data:
            rest = f"[{re.escape(mark)}]* " if shape.labels_may_have_marks else _NO_ERROR
            start = f'[ "]*{re.escape(mark)}{rest}'.encode()
            if re.match(start, data) or re.search(b"\n" + start, data):
                return True
    return False


def _has_heading(data: bytes, shape: Shape) -> bool:
    """Whether the header may be repeated, in a table where no column of numbers would show it."""
    return bool(shape.header) and all(
        name.encode() in data for name in sorted(shape.header, key=len)[::-1][:4]
    )


def _has_text(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    odd = column.filter(column.cast(pl.Float64, strict=False).is_null())
    return not present_cells(odd).str.contains(f"^(?:{SHAPE})$").all()


def _is_full(data: bytes, mark: bytes, width: int, columns: Mapping[int, pl.Series], quoted: bool) -> bool:
    """Whether each row has the table's width, and none is empty."""
    last = columns[width - 1]
    may_be_short, may_be_long = last.has_nulls(), len(columns) < width
    if may_be_short and (may_be_long or quoted):
        full = _skeleton(data, mark) == (mark * (width - 1) + b"\n") * len(last)
    else:
        full = not (may_be_short or may_be_long) or count_of(mark, data) == (width - 1) * len(last)
    if not (full and may_be_short and all(column.has_nulls() for column in columns.values())):
        return full
    return not re.search(rb"\n[%s \r]*\n" % re.escape(mark), b"\n" + data)


def _read(
    data: bytes, mark: str, width: int, wanted: list[int], known: Mapping[int, Style | None]
) -> dict[int, pl.Series] | None:
    styles = {at: style for at, style in known.items() if style}
    # With decimal commas Polars would still read 1.234 as a decimal.
    commas = any(style.form == "," for style in styles.values()) and mark != "," and b"." not in data
    typed = {
        at: dtype for at, style in styles.items() if (dtype := _parsed_as(style, "," if commas else "."))
    }
    markers = {str(at): styles[at].missing[0] for at in typed if styles[at].missing}
    for dtypes in (typed, {}) if typed else ({},):
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=mark,
                schema={str(at): dtypes.get(at, pl.String) for at in range(width)},
                columns=wanted if len(wanted) < width else None,
                null_values=markers or None,
                decimal_comma=commas,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            continue
        return dict(zip(wanted, frame.get_columns()))
    return None


def _parsed_as(style: Style, decimal: str) -> pl.DataType | None:
    """The type in which Polars can parse a column. Until its decimal mark is known, that is integers."""
    if (
        style.kind is not Kind.NUMBER
        or not style.bare
        or style.unit == "%"
        or style.form not in (None, decimal)
    ):
        return None
    return pl.Int64() if style.whole or style.form is None else pl.Float64()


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
