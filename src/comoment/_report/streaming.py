"""Write a table of any length as CSV or Parquet, a run of rows at a time."""

import io
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, TypeVar

import polars as pl

from comoment._errors import ComomentError
from comoment._files import writing
from comoment._report import export

MOST_DIGITS = 38
"""Of a whole number in Parquet, which Polars and DuckDB can still read."""

_GROUP_ROWS, _GROUP_BYTES = 100_000, 32 << 20  # a Parquet row group ends at either
_SAMPLED = 1000  # cells
_BATCH_CELLS = 1 << 14  # between PyArrow's looks at the size of a page
_SYNCED_BYTES = 4 << 20
_WRITES_WAITING = 2
# A report's CSV marks all text that starts with a sign. These cells are data, in which -5, -A7 and +1 (555) 0100 must
# survive, so a sign counts only before a call or a link. In much of Europe, a semicolon or a line starts a cell too.
_START, _SIGNS = r'(^|[;\r\n])([\s"]*', "-+@－＋＠"
_FORMULA = rf"(?s){_START}(?:[=＝]|[{_SIGNS}].*(?:\pL[\w.]*\s*[(（]|\||[!\[].)))"
_FORMULA_BYTES = (b"=", b"(", b"|", b"!", b"[", "＝".encode()[:1])  # It has one of these.

Rows = TypeVar("Rows")


class TablePart(NamedTuple):
    """A run of rows, ready to be written."""

    frame: pl.DataFrame
    text: bytes = b""
    """For CSV, in which case the frame has only the columns."""
    with_formulas: Sequence[str] = ()
    """The columns with a cell that a spreadsheet would have run, and that got an apostrophe."""


@dataclass(frozen=True)
class TableWriter:
    path: str | os.PathLike[str]
    is_csv: bool

    def part(self, frame: pl.DataFrame) -> TablePart:
        """The work on some rows that any thread can do."""
        if not self.is_csv:
            return TablePart(frame)
        text = _as_csv(frame)
        suspects = frame if any(sign in text for sign in _FORMULA_BYTES) else ()
        texts = (own.cast(str) for own in suspects if own.dtype in (pl.String, pl.Categorical, pl.Enum))
        if disarmed := [_disarmed(column) for column in texts if column.str.contains(_FORMULA).any()]:
            text = _as_csv(frame.with_columns(disarmed))
        return TablePart(frame.clear(), text, [column.name for column in disarmed])

    def write(
        self, parts: Iterable[TablePart], *, overwrite: bool = False, inputs: Sequence[str] = ()
    ) -> None:
        """Wholly or not at all. There must be at least one part, if only for the names of the columns."""
        with writing(self.path, overwrite=overwrite, inputs=inputs) as file:
            (_write_csv if self.is_csv else _write_parquet)(iter(parts), file)


def table_writer(path: str | os.PathLike[str]) -> TableWriter:
    """For the format that the path's extension names."""
    extension = os.path.splitext(path)[1].lower()
    if extension not in (".csv", ".parquet"):
        raise ComomentError(
            f"Cannot tell what to write to {os.fspath(path)}. End its name with .csv or .parquet."
        )
    return TableWriter(path, extension == ".csv")


def _write_behind(runs: Iterable[Rows], write: Callable[[Rows], object], file: BinaryIO) -> None:
    """Write each run of rows, and let the disk take it, while later ones are made. The last wait is then short."""
    writes: deque[Future[None]] = deque()
    sync: Future[None] | None = None
    synced = 0

    def write_and_sync(rows: Rows) -> None:
        nonlocal sync, synced
        write(rows)
        if file.tell() - synced >= _SYNCED_BYTES and (not sync or sync.done()):
            if sync:
                sync.result()  # The system reports a failure only once.
            synced, sync = file.tell(), syncer.submit(os.fsync, file.fileno())

    with ThreadPoolExecutor(1) as syncer, ThreadPoolExecutor(1) as writer:
        for rows in runs:
            writes.append(writer.submit(write_and_sync, rows))
            if len(writes) > _WRITES_WAITING:
                writes.popleft().result()
    for future in [*writes, sync] if sync else writes:
        future.result()


def _disarmed(column: pl.Series) -> pl.Series:
    marked = column.str.replace_all(f"{_START}[{_SIGNS}=＝])", "${1}'${2}")
    return marked.zip_with(column.str.contains(_FORMULA), column)


def _as_csv(frame: pl.DataFrame) -> bytes:
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Duration, pl.Binary, pl.Object, pl.Extension):
            raise ComomentError(f'CSV cannot hold the values of "{name}". Write .parquet, or leave it out.')
    text = io.BytesIO()
    # Most readers pass over an empty line, which would put every later row out of place.
    missing = "NaN" if frame.width == 1 else ""
    frame.write_csv(text, include_header=False, line_terminator="\r\n", null_value=missing)
    return text.getvalue()


def _write_csv(parts: Iterator[TablePart], file: BinaryIO) -> None:
    first = next(parts)
    export.write_csv([dict.fromkeys(first.frame.columns, ())], file)
    file.write(first.text)
    _write_behind((part.text for part in parts), file.write, file)


def _write_parquet(parts: Iterator[TablePart], file: BinaryIO) -> None:
    from pyarrow import parquet

    groups = _row_groups(part.frame for part in parts)
    first = next(groups)
    _check_parquet_holds(first)
    # A dictionary of identifiers or of predictions would be built only to be given up.
    sample = first.head(_SAMPLED)
    repeating = [own.name for own in sample if own.dtype != pl.Float64 and 2 * own.n_unique() <= len(own)]
    # The least and greatest of a column of text would take a third of the time.
    with_ranges = [own.name for own in sample if own.dtype != pl.String or own.name in repeating]
    table = first.to_arrow()
    with parquet.ParquetWriter(
        file,
        table.schema,
        use_dictionary=repeating,
        write_statistics=with_ranges,
        write_batch_size=_BATCH_CELLS,
    ) as writer:
        writer.write_table(table)
        del first, table
        _write_behind((frame.to_arrow() for frame in groups), writer.write_table, file)


def _check_parquet_holds(frame: pl.DataFrame) -> None:
    """It has no record without fields, and no list of 128-bit integers."""
    import pyarrow as pa
    from pyarrow import parquet

    for name in (name for name, dtype in frame.schema.items() if dtype.is_nested()):
        try:
            parquet.write_table(frame.clear()[[name]].to_arrow(), pa.BufferOutputStream())
        except pa.ArrowException:
            raise ComomentError(
                f'Parquet cannot hold the values of "{name}". Convert it, or leave it out.'
            ) from None


def _row_groups(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Every one has the types of the first."""
    waiting: list[pl.DataFrame] = []
    types: list[pl.DataType] = []
    rows, size = 0, 0.0
    for frame in frames:
        types = types or list(map(_stored_type, frame.dtypes))
        waiting.append(frame if frame.dtypes == types else pl.DataFrame(list(map(_as_type, frame, types))))
        rows, size = rows + frame.height, size + frame.estimated_size()
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield pl.concat(waiting)
            waiting, rows, size = [], 0, 0.0
    if waiting:
        yield pl.concat(waiting)


def _stored_type(dtype: pl.DataType) -> pl.DataType:
    if dtype == pl.Null:
        return pl.String()
    # Arrow has no 128-bit integers, which DuckDB gives for every sum.
    return pl.Decimal(MOST_DIGITS, 0) if dtype.is_integer() and str(dtype).endswith("128") else dtype


def _as_type(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    try:
        same = column.cast(dtype)
        if column.dtype == pl.Null or same.cast(column.dtype).equals(column):
            return same
    except pl.exceptions.PolarsError:
        if _stored_type(column.dtype) == dtype:
            raise ComomentError(
                f'Column "{column.name}" has a whole number of more than {MOST_DIGITS} digits, which Parquet cannot '
                "hold. Convert the column to text, or write .csv."
            ) from None
    raise ComomentError(
        f'Column "{column.name}" holds {dtype} in its first rows and {column.dtype} later, and a Parquet column has '
        "one type. Give it one, or write .csv."
    )
