"""A result's figures at full precision, for other programs."""

import codecs
import csv
import io
import json
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

import numpy as np

from comoment._report import escape

_ROWS_WORTH_POLARS = 20_000  # fewer are written in less time than it takes to import


def as_json(figures: Mapping[str, Any]) -> str:
    return escape.json(json.dumps(figures, ensure_ascii=False, allow_nan=False)) + "\n"


def write_csv(parts: Iterable[Mapping[str, Any]], file: BinaryIO) -> None:
    """Write one table, which arrives as runs of rows. Each run gives every column, by name."""
    file.write(codecs.BOM_UTF8)  # Without it, Excel does not take the file for UTF-8.
    for place, columns in enumerate(parts):
        if place == 0:
            _write_rows([map(escape.spreadsheet, columns)], file)
        if all(map(_is_long_and_numeric, columns.values())):
            _write_numbers(columns, file)
        else:
            _write_rows(zip(*map(_cells, columns.values())), file)


def _is_long_and_numeric(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "if" and len(column) >= _ROWS_WORTH_POLARS


def _write_numbers(columns: Mapping[str, np.ndarray], file: BinaryIO) -> None:
    import polars as pl

    # Through a buffer, so that a full disk raises Python's own error.
    text = io.BytesIO()
    pl.DataFrame(dict(columns), nan_to_null=True).write_csv(
        text, include_header=False, line_terminator="\r\n"
    )
    file.write(text.getbuffer())


def _write_rows(rows: Iterable[Iterable[Any]], file: BinaryIO) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    file.write(text.getvalue().encode())


def _cells(column: Any) -> list[Any]:
    return list(map(_cell, column.tolist() if isinstance(column, np.ndarray) else column))


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape.spreadsheet(value)
    is_nan = value != value
    return None if is_nan else value
