"""PostgreSQL through psycopg. COPY streams the rows, and Polars parses them, so no value is a Python object."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import polars as pl
import psycopg

from comoment._sources.base import Kind
from comoment._sources.sql.reader import Reader, Wanted, numbered

_CHUNK = 1 << 22  # bytes


class _Type(NamedTuple):
    kind: Kind
    select: str = "{}::text"
    sent: Any = pl.String
    meant: Any = None


_MICROSECONDS = "round(extract(epoch FROM {}) * 1000000)::int8"  # whatever the session's DateStyle
_EXACT = _Type(Kind.NUMBER, "{}::numeric")
_TYPES = {
    **dict.fromkeys(["int2", "int4", "int8", "oid"], _Type(Kind.NUMBER, "{}", pl.Int64)),
    **dict.fromkeys(["numeric", "money"], _EXACT),
    **dict.fromkeys(
        ["text", "varchar", "bpchar", "char", "name", "citext", "uuid", "inet"], _Type(Kind.TEXT)
    ),
    **dict.fromkeys(
        ["timestamp", "timestamptz"], _Type(Kind.TIME, _MICROSECONDS, pl.Int64, pl.Datetime("us"))
    ),
    **dict.fromkeys(["interval", "time"], _Type(Kind.TIME, _MICROSECONDS, pl.Int64, pl.Duration("us"))),
    "float4": _Type(Kind.NUMBER, "{}", pl.Float32),
    "float8": _Type(Kind.NUMBER, "{}", pl.Float64),
    "bool": _Type(Kind.BOOLEAN, "{}::int", pl.Int8, pl.Boolean),
    "date": _Type(Kind.TIME, "{} - date '1970-01-01'", pl.Int32, pl.Date),
}
_CATALOGUE = """
    SELECT oid::int8, typname::text,
        ARRAY(SELECT enumlabel::text FROM pg_catalog.pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    FROM pg_catalog.pg_type t WHERE oid = ANY(%s::oid[])
"""


class PostgreSQL(Reader):
    def describe(self) -> list[tuple[str, Kind | None]]:
        with self._cursor() as cursor:
            return [(name, dtype.kind) for name, dtype in self._columns(cursor)]

    def read(self, wanted: Wanted, width: int, labels: Collection[str]) -> Iterator[Any]:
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
            enum = _Type(Kind.CATEGORY, meant=pl.Enum(levels))
            types[code] = enum if levels else _TYPES.get(name, _Type(Kind.OTHER))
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
