"""What each kind of database provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from comoment._sources.base import Kind

Wanted = Mapping[int, tuple[str, Kind]]  # columns, by their place in the query


class QueryColumn(NamedTuple):
    name: str
    kind: Kind | None
    """None where the database has no types and the first rows have no value."""
    first_values: Sequence[Any] = ()
    """Any that describing the query happened to fetch."""


class QueryReader(ABC):
    """One query on one open connection."""

    def __init__(self, connection: Any, query: str) -> None:
        self.connection, self.query = connection, query

    @abstractmethod
    def describe(self) -> list[QueryColumn]:
        """The columns."""

    def search(self, place: int, width: int) -> Kind:
        """The kind that `describe` could not tell."""
        return Kind.OTHER

    @abstractmethod
    def first_texts(self, place: int, width: int) -> list[Any]:
        """The first few values of a text column."""

    @abstractmethod
    def read(self, wanted: Wanted, width: int, labels: Collection[str]) -> Iterator[Any]:
        """Tables of some of the query's `width` columns, at least one."""


def numbered(width: int) -> str:
    """Aliases for a query's columns. Selecting by these puts none of the user's names into SQL."""
    return ", ".join(f"c{place}" for place in range(width))
