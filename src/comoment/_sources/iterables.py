"""Tables one after another, from a list or a generator."""

import copy
import itertools
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from typing import Any

from comoment._errors import ComomentError, listed
from comoment._sources.base import Batch, Kind
from comoment._sources.memory import TableSource, as_table
from comoment._sources.series import is_empty
from comoment._sources.typed import TypedSource

_LOOK_AHEAD = 16  # tables of a stream


class IterableSource(TypedSource):
    """The first table names the columns, but later ones give the types of those that it leaves empty."""

    reuses_memory = True

    def __init__(self, tables: Iterable[Any]) -> None:
        self._tables, self._rest = tables, iter(tables)
        self.rereadable = self._rest is not tables
        first = next(self._rest, None)
        if first is None:
            raise ComomentError(
                "The data is an iterable with no tables in it. If it was read before, make it anew."
            )
        self._first, self._ahead = _table(first, 1), deque([first])
        self.index_columns = self._first.index_columns
        self._stated_kinds: dict[str, Kind] = {}
        super().__init__(list(self._first.schema))

    def stated_kind(self, name: str) -> Kind:
        if name not in self._stated_kinds:
            table = self._first_with_values(name)
            self._stated_kinds[name], self._kinds[name] = table.stated_kind(name), table.schema[name]
        return self._stated_kinds[name]

    def read(self, names: Sequence[str], labels: Collection[str]) -> Generator[Batch, None, None]:
        waiting = (self._ahead.popleft() for _ in range(len(self._ahead)))
        tables = itertools.chain(waiting, self._rest) if self._ahead else self._tables
        for number, data in enumerate(tables, 1):
            table = _table(data, number)
            if lacking := [name for name in names if name not in table.schema]:
                raise ComomentError(
                    f"Table {number:,} of the data lacks {listed(lacking)}. Give each the same columns."
                )
            yield table.batch(names)

    def _kind(self, name: str) -> Kind:
        self.stated_kind(name)
        return self._kinds[name]

    def _first_with_values(self, name: str) -> TableSource:
        for number, data in enumerate(self._leading(), 1):
            table = self._first if number == 1 and len(self._ahead) == 1 else _table(data, number)
            if name in table.schema and not is_empty(table.series(name)):
                return table
        return self._first

    def _leading(self) -> Iterator[Any]:
        """All of a list, or the first few of a stream, which are kept for the pass."""
        if isinstance(self._tables, Sequence):
            yield from self._tables
            return
        for place in range(_LOOK_AHEAD if self._ahead else 0):
            if place == len(self._ahead):
                self._ahead[-1] = copy.deepcopy(self._ahead[-1])  # the next may reuse its memory
                self._ahead.extend(itertools.islice(self._rest, 1))
            if place == len(self._ahead):
                return
            yield self._ahead[place]


def _table(data: Any, number: int) -> TableSource:
    table = as_table(data)
    if table is None:
        raise ComomentError(
            f"Item {number:,} of the data is a {type(data).__name__}, not a table. Give data frames, dicts of "
            "columns or 2-D arrays; for a list of rows, pass numpy.array(rows)."
        )
    return table
