"""What each kind of database provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from comoment._sources.base import Kind

Wanted = Mapping[int, tuple[str, Kind]]  # columns, by their place in the query


class QueryReader(ABC):
    """One query on one open connection."""

    def __init__(self, connection: Any, query: str) -> None:
        self.connection, self.query = connection, query

    @abstractmethod
    def describe(self) -> list[tuple[str, Kind | None]]:
        """The columns. A kind is None where the database has no types and the first rows have no value."""

    def search(self, place: int, width: int) -> Kind:
        """The kind that `describe` could not tell."""
        return Kind.OTHER

    def first_texts(self, place: int, width: int) -> list[Any]:
        """The first few values of a text column, unless `describe` has judged them already."""
        return []

    @abstractmethod
    def read(self, wanted: Wanted, width: int, labels: Collection[str]) -> Iterator[Any]:
        """Tables of some of the query's `width` columns, at least one."""


def numbered(width: int) -> str:
    """Aliases for a query's columns. Selecting by these puts none of the user's names into SQL."""
    return ", ".join(f"c{place}" for place in range(width))
