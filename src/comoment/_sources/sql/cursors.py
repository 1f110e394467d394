"""Databases that hand over rows as Python values: SQLite, and any other driver."""

import contextlib
import itertools
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from comoment._errors import ComomentError
from comoment._sources.base import Kind
from comoment._sources.dates import FIRST_CELLS
from comoment._sources.series import is_from
from comoment._sources.sql.reader import QueryColumn, QueryReader, Wanted, numbered
from comoment._sources.sql.values import column, kind_of, packed

_SAMPLE = 1000  # rows
_CELLS = 1 << 17


class Cursors(QueryReader):
    """The query runs as written, since how to nest it depends on the dialect. Its values show its types."""

    _fetch_rows = 4096

    def describe(self) -> list[QueryColumn]:
        with self._executed(self.query) as (names, fetch):
            rows = _tuples(fetch(_SAMPLE))
        if not rows:
            return [QueryColumn(name, Kind.NUMBER) for name in names]
        return [
            QueryColumn(name, kind_of(values), _first_values(values))
            for name, values in zip(names, zip(*rows))
        ]

    def search(self, place: int, width: int) -> Kind:
        with contextlib.closing(self._batches([place], width)) as batches:
            # As text, a column with nothing in it stays out of "every numeric column".
            return next(filter(None, (kind_of(values) for (values,) in batches)), Kind.TEXT)

    def first_texts(self, place: int, width: int) -> list[Any]:
        with contextlib.closing(self._batches([place], width)) as batches:
            return next(filter(None, (_first_values(values) for (values,) in batches)), [])

    def read(self, wanted: Wanted, width: int, labels: Collection[str]) -> Iterator[Any]:
        start = 0
        numeric = all(kind is Kind.NUMBER and name not in labels for name, kind in wanted.values())
        with contextlib.closing(self._batches(list(wanted), width, numeric)) as batches:
            for batch in batches:
                yield {
                    name: column(values, name, kind, name in labels, start)
                    for (name, kind), values in zip(wanted.values(), batch)
                }
                start += len(batch[0])

    def _narrowed(self, places: list[int], width: int) -> tuple[str, Sequence[int], int]:
        """A query that has the columns, their places in it, and its width."""
        return self.query, places, width

    def _batches(self, places: list[int], width: int, numeric: bool = False) -> Any:
        """Lists of values by column; or arrays, for as long as a `numeric` query gives only plain numbers."""
        query, chosen, width = self._narrowed(places, width)
        most = max(_CELLS // width // self._fetch_rows, 1)  # fetches in a batch
        with self._executed(query) as (_, fetch):
            fetched = itertools.takewhile(len, (_tuples(fetch(self._fetch_rows)) for _ in itertools.count()))
            cells = (list(itertools.chain.from_iterable(rows)) for rows in fetched)
            # Packing each fetch at once frees its objects while they are still in the cache.
            runs = packed(cells) if numeric else cells
            for form, alike in itertools.groupby(runs, type):
                while batch := list(itertools.islice(alike, most)):
                    flat = list(itertools.chain(*batch)) if form is list else np.concatenate(batch)
                    yield [flat[place::width] for place in chosen]

    def _cursor(self, cleanup: contextlib.ExitStack) -> Any:
        connection = self.connection
        if not is_from(connection, "psycopg2.extensions", "connection"):
            return connection.cursor()
        if not connection.get_transaction_status():  # idle
            cleanup.callback(connection.rollback)
        # Without a name, its cursor fetches every row at once.
        return connection.cursor(f"comoment_{secrets.token_hex(8)}", withhold=connection.autocommit)

    @contextlib.contextmanager
    def _executed(self, query: str) -> Iterator[tuple[list[str], Any]]:
        """The columns' names, and a function that fetches some rows."""
        with contextlib.ExitStack() as cleanup, contextlib.closing(self._cursor(cleanup)) as cursor:
            cursor.execute(query)
            if cursor.description is None and getattr(cursor, "name", None):
                cursor.fetchmany(0)  # A cursor on the server is described by its first fetch.
            if cursor.description is None:
                raise ComomentError("The query returns no columns. Give one SELECT.")
            yield [str(described[0]) for described in cursor.description], cursor.fetchmany


def _first_values(values: Sequence[Any]) -> list[Any]:
    return list(itertools.islice((value for value in values if value is not None), FIRST_CELLS))


def _tuples(rows: Sequence[Any]) -> Sequence[Any]:
    return [tuple(row.values()) for row in rows] if rows and isinstance(rows[0], Mapping) else rows


class SQLite(Cursors):
    _fetch_rows = 128  # There is no round trip to repay, and so few tuples never wake the garbage collector.

    def describe(self) -> list[QueryColumn]:
        # Only a SELECT can be nested, so a statement that would change something fails here, before it runs.
        with self._executed(f"EXPLAIN SELECT * FROM (\n{self.query}\n)"):
            return super().describe()

    def _narrowed(self, places: list[int], width: int) -> tuple[str, Sequence[int], int]:
        chosen = ", ".join(f"c{place}" for place in places)
        query = (
            f"WITH comoment_rows({numbered(width)}) AS (\n{self.query}\n) SELECT {chosen} FROM comoment_rows"
        )
        return query, range(len(places)), len(places)

    def _cursor(self, cleanup: contextlib.ExitStack) -> Any:
        cursor = self.connection.cursor()
        cursor.row_factory = None
        return cursor


class Alchemy(Cursors):
    @contextlib.contextmanager
    def _executed(self, query: str) -> Iterator[tuple[list[str], Any]]:
        connection, options = self.connection, {"stream_results": True, "no_parameters": True}
        with contextlib.ExitStack() as stack:
            if not connection.in_transaction():
                stack.callback(connection.rollback)
            result = stack.enter_context(connection.exec_driver_sql(query, execution_options=options))
            yield list(map(str, result.keys())), result.fetchmany
