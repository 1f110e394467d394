"""`cm.sql`: a query as a source. Every call to a driver goes through here, so that its errors are masked."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from comoment._errors import ComomentError
from comoment._sources.arrow import check_distinct
from comoment._sources.base import Kind, Source
from comoment._sources.sql.connections import Database, database_of
from comoment._sources.sql.passwords import masked

Value = TypeVar("Value")
_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|\s+|;|('[^']*'|"[^"]*"|\w+|.)""", re.DOTALL)


def sql(query: str, connection: Any) -> "Query":
    """The rows of a query, to use as data. They are streamed, and only the columns in use are fetched.

    `connection` is a DB-API connection, a SQLAlchemy engine or connection, a URL, or the path of a SQLite or
    DuckDB file. The query is sent as written. A connection is left open, with its transaction as it was.
    """
    if not isinstance(query, str):
        raise ComomentError(
            f'The query is a {type(query).__name__}. Give text, as in cm.sql("SELECT ...", db).'
        )
    # Without its last semicolon, and any comments around that, it can be a subquery.
    end = max((token.end() for token in _TOKEN.finditer(query) if token[1]), default=0)
    if not end:
        raise ComomentError('The query is empty. Give one such as "SELECT * FROM sales".')
    return Query(query[:end].strip(), database_of(connection))


class Query(Source):
    label = "the query"

    def __init__(self, text: str, database: Database) -> None:
        self._text, self._database = text, database
        self._stream: Generator[Any, None, None] | None = None
        self._columns: list[str] = []
        self._kinds: dict[str, Kind | None] = {}
        self._guarded(self._describe)
        self.schema = _Schema(self)

    def __repr__(self) -> str:
        return f"comoment.sql({masked(self._text, self._database.passwords)!r})"

    @property
    def identity(self) -> str:
        """What a saved summary calls it. The text is not kept, since it too may hold a secret."""
        said = masked(f"{self._database.name}\n{' '.join(self._text.split())}", ())
        return f"query {hashlib.sha256(ascii(said).encode()).hexdigest()[:16]}"

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        check_distinct(self._columns, names, self.label)
        wanted = {self._columns.index(name): (name, self.schema[name]) for name in names}
        self._close()
        self._stream = stream = self._read(wanted, labels)
        with contextlib.closing(stream):
            while (table := self._guarded(lambda: next(stream, None))) is not None:
                yield table

    def kind(self, name: str) -> Kind:
        if self._kinds[name] is None:
            self._kinds[name] = self._guarded(lambda: self._search(self._columns.index(name)))
        return self._kinds[name] or Kind.OTHER

    def _close(self) -> None:
        """A pass that was abandoned may still hold the connection."""
        if self._stream is not None:
            self._guarded(self._stream.close)

    def _describe(self) -> None:
        with self._database.open(self._text) as reader:
            columns = reader.describe()
        self._columns, self._kinds = [name for name, _ in columns], dict(columns)

    def _search(self, place: int) -> Kind:
        with self._database.open(self._text) as reader:
            return reader.search(place, len(self._columns))

    def _read(
        self, wanted: dict[int, tuple[str, Kind]], labels: Collection[str]
    ) -> Generator[Any, None, None]:
        with self._database.open(self._text) as reader:
            yield from reader.read(wanted, len(self._columns), labels)

    def _guarded(self, action: Callable[[], Value]) -> Value:
        try:
            return action()
        except MemoryError:
            raise
        except ComomentError as refusal:
            message = str(refusal)
        except Exception as error:  # Drivers share no base class for their errors.
            reason = " ".join(str(getattr(error, "orig", None) or error).split("\nLINE ")[0].split())
            message = (
                f"The database could not run the query: {masked(reason, self._database.passwords).rstrip('.')}. "
                "Check the connection, and that the query is one SELECT."
            )
        raise ComomentError(message)  # outside the handler, so that the driver's error is not chained to it


class _Schema(Mapping[str, Kind]):
    """A column that begins with NULLs is searched for a value only if it is used."""

    def __init__(self, query: Query) -> None:
        self._query = query

    def __getitem__(self, name: str) -> Kind:
        return self._query.kind(name)

    def __contains__(self, name: object) -> bool:
        return name in self._query._kinds

    def __iter__(self) -> Iterator[str]:
        return iter(self._query._kinds)

    def __len__(self) -> int:
        return len(self._query._kinds)
