"""Parquet and Arrow files.

Polars scans Parquet fastest. PyArrow reads what Polars would lose, such as the order of a category's levels, and
the files that it cannot open at all. It also reads Arrow files, since Polars shows none of their metadata.
"""

import base64
import contextlib
import copy
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._sources import polars
from comoment._sources.arrow import CELLS, ArrowColumns, PandasMetadata, as_category
from comoment._sources.base import Batch, Kind
from comoment._sources.dates import first_cells
from comoment._sources.files.options import ReadOptions
from comoment._sources.files.paths import Input, damaged
from comoment._sources.files.typed import TypedFile
from comoment._sources.series import as_series, kind_of
from comoment._sources.typed import as_batch

_SMALL_FILE = 1 << 20  # bytes; one query for all of it costs less than a query for each look at it
_SMALL_FILE_CELLS = 1 << 20  # since a few bytes can hold a long run of one value
_TINY_FILE, _JOINED_BYTES = 1 << 16, 1 << 20  # Few enough for memory, however well they were compressed.
_RANGE_ENDS = re.compile(r'"(?:start|stop)": -?\d+')  # of a pandas index
_ODD_ZONE = re.compile(rb"[-+]\d\d:(?!00)\d\d\0")  # as in +05:30, at which Polars panics even if it is unused
_MOST_DECIMAL_DIGITS = 38  # that Polars holds
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_ARROW_ERRORS = (ValueError, NotImplementedError)  # the bases of its own, which need no import


class _Likeness(NamedTuple):
    """What decides how a Parquet file is read, besides its columns' types."""

    keeps_categories: bool
    pandas_metadata: str


class ColumnarFile(TypedFile):
    def __init__(self, file: Input, options: ReadOptions, format: str) -> None:
        self.label, self._format, self._source = file.label, format, file.whole(_SMALL_FILE)
        self._is_stream = file.start.startswith(b"\xff")
        with self._refusing():
            self._scan = self._open_parquet() if format == "parquet" else self._open_arrow()
        self.index_columns = self._scan.index_columns
        super().__init__(file, options, self._scan.names)

    def _open_parquet(self) -> "_PolarsScan | _ArrowScan":
        with contextlib.suppress(*_POLARS_ERRORS):  # If the file is damaged, PyArrow will say so.
            if scan := _PolarsScan.of_parquet(self._source):
                return scan
        return _ParquetScan(self._source)

    def _open_arrow(self) -> "_PolarsScan | _ArrowScan":
        try:
            return _ArrowScan(self._source, self._is_stream)
        except NotImplementedError:  # Polars has types of its own, such as 128-bit integers.
            pandas_metadata = None
        except TypeError:  # pandas fails to rebuild the bins of its own `cut`.
            pandas_metadata = _pandas_metadata(self._source, self._is_stream)
        frame = pl.read_ipc_stream(self._source) if self._is_stream else pl.scan_ipc(self._source, glob=False)
        return _PolarsScan(frame, pandas_metadata, keeps_categories=True)

    def stored_kind(self, name: str) -> Kind:
        return self._scan.kind(name)

    def stored_first_texts(self, name: str) -> list[Any]:
        with self._refusing():
            return self._scan.first_texts(name) if isinstance(self._scan, _PolarsScan) else []

    def stored_batches(self, names: Sequence[str], labels: Collection[str]) -> Iterator[Batch]:
        scan = self._scan
        needs_arrow = isinstance(scan, _PolarsScan) and not all(map(scan.can_read, names))
        with self._refusing():
            if needs_arrow and self._format == "parquet":
                scan = _ParquetScan(self._source)
            yield from scan.batches(names)

    def with_files_like_it(
        self, paths: Sequence[str], names: Collection[str]
    ) -> Iterator["ColumnarFile | str"]:
        """Some later files, in order. Tiny ones that are like this come together as one, and any other as its path."""
        scan = self._scan
        if not (isinstance(scan, _PolarsScan) and scan.likeness and all(map(scan.can_be_joined, names))):
            yield from paths
            return
        run: list[tuple[str, bytes]] = []
        size = 0
        for place, path in enumerate(paths, 1):
            if content := _tiny_parquet(path, scan.likeness):
                run.append((path, content))
                size += len(content)
            if not content or size >= _JOINED_BYTES or place == len(paths):
                yield from self._joined(scan, run, names)
                run, size = [], 0
            if not content:
                yield path

    def _joined(
        self, scan: "_PolarsScan", run: list[tuple[str, bytes]], names: Collection[str]
    ) -> Sequence["ColumnarFile | str"]:
        if len(run) < 2 or (rows := scan.of_others([content for _, content in run], names)) is None:
            return [path for path, _ in run]
        joined = copy.copy(self)
        joined._scan = rows
        return [joined]

    def expected_rows(self) -> int | None:
        with self._refusing():
            return self._scan.rows()

    def details(self) -> dict[str, str]:
        return {phrase("index"): ", ".join(self.index_columns)} if self.index_columns else {}

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except ComomentError:
            raise
        except (*_POLARS_ERRORS, *_ARROW_ERRORS) as error:
            raise damaged(self.label, self._format.title(), error) from None


def _pandas_metadata(source: str | bytes, is_stream: bool) -> bytes | None:
    import nanoarrow

    with open(source, "rb") if isinstance(source, str) else io.BytesIO(source) as file:
        file.seek(0 if is_stream else len(b"ARROW1\0\0"))  # A file is a stream after its signature.
        return dict(nanoarrow.ArrayStream.from_readable(file).schema.metadata.items()).get(b"pandas")


def _likeness(metadata: Mapping[str, str]) -> _Likeness | None:
    """None for a file that Polars cannot open."""
    arrow_schema = base64.b64decode(metadata.get("ARROW:schema", ""))
    if _ODD_ZONE.search(arrow_schema):
        return None
    return _Likeness(b"_PL_CATEGORICAL" in arrow_schema, _RANGE_ENDS.sub("", metadata.get("pandas", "")))


def _tiny_parquet(path: str, likeness: _Likeness) -> bytes | None:
    with contextlib.suppress(*_POLARS_ERRORS, ValueError):  # Opening it in the usual way will say why.
        with open(path, "rb") as file:
            content = file.read(_TINY_FILE)
        is_tiny = len(content) < _TINY_FILE and content.startswith(b"PAR1")
        if is_tiny and _likeness(pl.read_parquet_metadata(content)) == likeness:
            return content
    return None


def _query(source: str | bytes | list[bytes], **options: Any) -> pl.LazyFrame:
    return pl.scan_parquet(source, glob=False, hive_partitioning=False, credential_provider=None, **options)


def _collected_if_few(query: pl.LazyFrame) -> pl.DataFrame | pl.LazyFrame:
    most_rows = _SMALL_FILE_CELLS // max(len(query.collect_schema()), 1)
    with contextlib.suppress(pl.exceptions.PolarsError):  # The column at fault may never be used.
        frame = query.head(most_rows).collect(engine="in-memory")
        return frame if frame.height < most_rows else query
    return query


class _PolarsScan:
    """A query for a file's rows or, if it is small, the rows themselves."""

    likeness: _Likeness | None = None

    def __init__(
        self, frame: pl.LazyFrame | pl.DataFrame, pandas_metadata: str | bytes | None, keeps_categories: bool
    ) -> None:
        """`keeps_categories` is true where Polars wrote them, since they then have no order to lose."""
        self._frame, self._keeps_categories, self._dtypes = frame, keeps_categories, frame.collect_schema()
        self._places = {name: place for place, name in enumerate(self._dtypes)}
        self._pandas = pandas = PandasMetadata(pandas_metadata, self._places)
        pandas.fit_to(self.rows)
        self.names = [*self._dtypes, *pandas.ranges]
        self.index_columns = [*pandas.index_columns, *pandas.ranges]

    @classmethod
    def of_parquet(cls, source: str | bytes) -> "_PolarsScan | None":
        metadata = pl.read_parquet_metadata(source)
        if (likeness := _likeness(metadata)) is None:
            return None
        is_small = isinstance(source, bytes) and len(source) <= _SMALL_FILE
        frame = _collected_if_few(_query(source)) if is_small else _query(source)
        scan = cls(frame, metadata.get("pandas"), likeness.keeps_categories)
        scan.likeness = likeness
        return scan

    def can_be_joined(self, name: str) -> bool:
        """An index that is not stored starts again in each file, and each file may have its own categories."""
        return name in self._places and self.can_read(name) and name not in self._pandas.categories

    def of_others(self, contents: list[bytes], names: Collection[str]) -> "_PolarsScan | None":
        """Some columns of several Parquet files, if all have this one's types."""
        with contextlib.suppress(*_POLARS_ERRORS):
            query = _query(contents, schema=self._dtypes)
            chosen = query.select(pl.nth([self._places[name] for name in names]))
            others = copy.copy(self)
            others._frame = chosen.collect(engine="in-memory").rechunk()
            return others
        return None

    def kind(self, name: str) -> Kind:
        if name in self._pandas.categories:
            return Kind.CATEGORY
        return Kind.NUMBER if name in self._pandas.ranges else polars.kind_of(self._dtypes[name])

    def can_read(self, name: str) -> bool:
        dtype = self._dtypes.get(name)
        if isinstance(dtype, pl.Categorical):
            return self._keeps_categories
        return not (isinstance(dtype, pl.Decimal) and dtype.precision > _MOST_DECIMAL_DIGITS)

    def first_texts(self, name: str) -> list[Any]:
        if isinstance(self._frame, pl.DataFrame):
            return first_cells(as_series(self._frame.get_column(name), name))
        return polars.first_texts(self._frame.select(pl.nth(self._places[name])))

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        stored = [name for name in names if name in self._places] or self.names[:1]
        frames: Iterable[pl.DataFrame]
        if isinstance(self._frame, pl.DataFrame):
            frames = [self._frame]
        else:  # By position, since Polars takes a name such as "^a$" or "*" for a pattern.
            frames = polars.stream(self._frame.select(pl.nth([self._places[name] for name in stored])))
        start = 0
        for frame in frames:
            batch = as_batch(frame, stored)
            for name in self._pandas.categories.intersection(names):
                batch[name] = as_category(batch[name])
            for name in self._pandas.ranges.keys() & names:
                batch[name] = self._pandas.range_values(name, start, frame.height)
            yield {name: batch[name] for name in names}
            start += frame.height

    def rows(self) -> int:
        if isinstance(self._frame, pl.DataFrame):
            return self._frame.height
        return int(self._frame.select(pl.len()).collect().item())


class _ArrowScan:
    """An Arrow file or stream. It is read, not mapped, so that its pages do not pile up in memory."""

    def __init__(self, source: str | bytes, is_stream: bool = False) -> None:
        self._source, self._is_stream = source, is_stream
        with self._opened() as file:
            self._schema = self._reader(file).schema
        self._describe()

    def _describe(self) -> None:
        self._columns = ArrowColumns(self._schema, self.rows)
        self.names, self.index_columns = self._columns.names, self._columns.index_columns

    def kind(self, name: str) -> Kind:
        return kind_of(self._columns.empty(name))

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        with self._opened() as file:
            yield from self._columns.batches(self._record_batches(file, self._columns.fields(names)), names)

    def rows(self) -> int:
        with self._opened() as file:
            return sum(batch.num_rows for batch in self._record_batches(file, self._schema.names[:1]))

    def _opened(self) -> Any:
        import pyarrow as pa

        return pa.OSFile(self._source) if isinstance(self._source, str) else pa.BufferReader(self._source)

    def _reader(self, file: Any, places: list[int] | None = None) -> Any:
        from pyarrow import ipc

        open_reader = ipc.open_stream if self._is_stream else ipc.open_file
        return open_reader(file, options=ipc.IpcReadOptions(included_fields=places))

    def _record_batches(self, file: Any, fields: list[str]) -> Iterator[Any]:
        reader = self._reader(file, sorted(map(self._schema.get_field_index, fields)))
        return iter(reader) if self._is_stream else map(reader.get_batch, range(reader.num_record_batches))


class _ParquetScan(_ArrowScan):
    def __init__(self, source: str | bytes) -> None:
        from pyarrow import parquet

        self._source = source
        with self._opened() as file:
            reader = parquet.ParquetFile(file)
            self._schema, self._footer = reader.schema_arrow, reader.metadata
        self._describe()

    def rows(self) -> int:
        return int(self._footer.num_rows)

    def _record_batches(self, file: Any, fields: list[str]) -> Iterator[Any]:
        from pyarrow import parquet

        reader = parquet.ParquetFile(file, metadata=self._footer, pre_buffer=False)
        return reader.iter_batches(max(CELLS // len(fields), 4096), columns=fields)  # type: ignore[no-any-return]
