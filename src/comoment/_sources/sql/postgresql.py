"""PostgreSQL through psycopg. COPY streams the rows, and Polars parses them, so no value is a Python object."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import polars as pl
import psycopg

from comoment._sources import forks
from comoment._sources.base import Kind
from comoment._sources.dates import FIRST_CELLS
from comoment._sources.polars import kind_of
from comoment._sources.sql.reader import QueryColumn, QueryReader, Wanted, numbered

_CHUNK = 1 << 22  # bytes


class _Type(NamedTuple):
    """How to `select` a column, the type in which Polars parses it, and the type that it is `meant` as."""

    select: str = "{}::text"
    sent: Any = pl.String
    meant: Any = None

    @property
    def kind(self) -> Kind:
        return Kind.OTHER if self.meant is None else kind_of(self.meant)


def _or_infinite(elapsed: str, largest: int) -> str:
    """An infinite time is sent as the largest count, as DuckDB keeps it."""
    return f"CASE {{0}} WHEN 'infinity' THEN {largest} WHEN '-infinity' THEN -{largest} ELSE {elapsed} END"


_MICROSECONDS = "round(extract(epoch FROM {0}) * 1000000)::int8"  # whatever the session's DateStyle
_EXACT = _Type("{}::numeric", meant=pl.Float64())
_TIMESTAMP = _Type(_or_infinite(_MICROSECONDS, 2**63 - 1), pl.Int64, pl.Datetime("us"))
_TYPES = {
    **dict.fromkeys(["int2", "int4", "int8", "oid"], _Type("{}", pl.Int64, pl.Int64())),
    **dict.fromkeys(["numeric", "money"], _EXACT),
    **dict.fromkeys(
        ["text", "varchar", "bpchar", "char", "name", "citext", "uuid", "inet"], _Type(meant=pl.String())
    ),
    **dict.fromkeys(["timestamp", "timestamptz"], _TIMESTAMP),
    **dict.fromkeys(["interval", "time"], _Type(_MICROSECONDS, pl.Int64, pl.Duration("us"))),
    "float4": _Type("{}", pl.Float32, pl.Float32()),
    "float8": _Type("{}", pl.Float64, pl.Float64()),
    "bool": _Type("{}::int", pl.Int8, pl.Boolean()),
    "date": _Type(_or_infinite("{0} - date '1970-01-01'", 2**31 - 1), pl.Int32, pl.Date()),
}
_CATALOGUE = """
    SELECT oid::int8, typname::text,
        ARRAY(SELECT enumlabel::text FROM pg_catalog.pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    FROM pg_catalog.pg_type t WHERE oid = ANY(%s::oid[])
"""


class PostgreSQL(QueryReader):
    def describe(self) -> list[QueryColumn]:
        with self._cursor() as cursor:
            return [QueryColumn(name, dtype.kind) for name, dtype in self._columns(cursor)]

    def first_texts(self, place: int, width: int) -> list[Any]:
        rows = f"(\n{self.query}\n) AS q({numbered(width)})"
        with self._cursor() as cursor:
            select = f"SELECT c{place}::text FROM {rows} WHERE c{place} IS NOT NULL LIMIT {FIRST_CELLS}"
            return [value for (value,) in cursor.execute(select, prepare=False)]

    def read(self, wanted: Wanted, width: int, labels: Collection[str]) -> Iterator[Any]:
        forks.check_polars_works("the query")
        with self._cursor() as cursor:
            columns = self._columns(cursor)
            types = {name: columns[place][1] for place, (name, _) in wanted.items()}
            chosen = ", ".join(columns[place][1].select.format(f"c{place}") for place in wanted)
            select = f"SELECT {chosen} FROM (\n{self.query}\n) AS q({numbered(width)})"
            with cursor.copy(f"COPY ({select}) TO STDOUT (FORMAT csv, ENCODING 'UTF8')") as copy:
                for chunk in _chunks(copy):
                    yield _parsed(chunk, types)

    @contextlib.contextmanager
    def _cursor(self) -> Iterator[Any]:
        """Inside a transaction, or a savepoint of the user's, that is then undone along with its settings."""
        with (
            self.connection.transaction(force_rollback=True),
            psycopg.Cursor(self.connection, row_factory=psycopg.rows.tuple_row) as cursor,
        ):
            cursor.execute("SET LOCAL transaction_read_only = on; SET LOCAL extra_float_digits = 3")
            yield cursor

    def _columns(self, cursor: Any) -> list[tuple[str, _Type]]:
        # Asking for binary results makes the server refuse a second statement.
        cursor.execute(f"SELECT * FROM (\n{self.query}\n) AS q LIMIT 0", binary=True, prepare=False)
        columns = [(column.name, column.type_code) for column in cursor.description]
        types = {}
        for code, name, levels in cursor.execute(_CATALOGUE, [[code for _, code in columns]], prepare=False):
            enum = _Type(meant=pl.Enum(levels))
            types[code] = enum if levels else _TYPES.get(name, _Type())
        return [(name, types[code]) for name, code in columns]


def _chunks(copy: Any) -> Iterator[bytearray]:
    """Whole rows, since each message is one. The last chunk may be empty."""
    server, chunk, size = copy.connection.pgconn, bytearray(), 0
    arrived = server.get_copy_data
    # `read` costs several times what a row does, so it is used only to wait for more.
    while size >= 0 and (row := copy.read()):
        size = len(row)
        while size > 0:
            chunk += row
            if len(chunk) >= _CHUNK:
                yield chunk
                chunk = bytearray()
            size, row = arrived(1)
    # The rows also end when the query fails part of the way through.
    for result in list(iter(server.get_result, None)):
        if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
            raise psycopg.DatabaseError(result.get_error_message())
    yield chunk


def _parsed(chunk: bytearray, types: dict[str, _Type]) -> dict[str, pl.Series]:
    schema = {f"c{place}": dtype.sent for place, dtype in enumerate(types.values())}
    # The header keeps a first row of NULL, which is an empty line, from being skipped.
    frame = pl.read_csv(",".join(schema).encode() + b"\n" + chunk, schema=schema)
    return {name: _typed(series, dtype) for (name, dtype), series in zip(types.items(), frame)}


def _typed(series: pl.Series, dtype: _Type) -> pl.Series:
    if dtype is _EXACT:  # Whole numbers keep all their 64 bits.
        whole = series.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == series.null_count() else series.cast(pl.Float64)
    return series if dtype.meant is None else series.cast(dtype.meant)
