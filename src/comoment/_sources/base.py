"""What every source of rows provides."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._reading import ColumnReading, Reading
from comoment._reading import Kind as Kind

Part = TypeVar("Part")
Batch = dict[str, Any]  # series of one length, by name


def original_of(name: str) -> str:
    """The key, in a batch, of a column's cells as the source has them: unparsed, and with any codes for missing."""
    return f"\0original {name}"


class Schema(Mapping[str, Kind]):
    """Columns in order. Each one's kind is found when it is first asked for, so unused columns cost nothing."""

    def __init__(
        self, names: Collection[str], kind_of: Callable[[str], Kind], known: dict[str, Kind] | None = None
    ) -> None:
        self._names, self._kind_of = names, kind_of
        self._known = {} if known is None else known

    @classmethod
    def joining(cls, first: Mapping[str, Kind], second: Mapping[str, Kind]) -> "Schema":
        """The columns of both."""
        return cls(dict.fromkeys([*first, *second]), lambda name: (second if name in second else first)[name])

    def __getitem__(self, name: str) -> Kind:
        if name not in self._known:
            if name not in self._names:
                raise KeyError(name)
            self._known[name] = self._kind_of(name)
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Source(ABC):
    """Rows that can be read in order, a bounded number at a time."""

    label: str = phrase("the data")
    """What messages call the source. It never holds a password."""

    schema: Mapping[str, Kind]
    """The columns, in order."""

    index_columns: Collection[str] = ()
    """Columns that were a pandas index. They are used only by name: never by default, by a pattern or by a dot."""

    rereadable: bool = True
    """Whether `tables` can be called again, and gives the same rows."""

    has_row_order: bool = True
    """Whether its rows come in an order that means something. A database gives them as it pleases."""

    verbatim: Collection[str] = ()
    """Text columns that the user declared to be labels."""

    paths: Sequence[str] = ()
    """The files that it reads, which no report may replace."""

    reuses_memory: bool = False
    """Whether a table may be overwritten once the next is asked for."""

    partition: int = 0
    """Its number, if it is a part of a `Distributed` source."""

    @abstractmethod
    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        """Yield Polars frames, or dicts of arrays or series, that hold at least `names`.

        The caller uses the columns in `labels` as labels (groups, or `C(...)` in a formula), so text
        among their numbers is no error.
        """

    def tables_with_originals(
        self, names: Sequence[str], labels: Collection[str], originals: Sequence[str]
    ) -> Iterator[Batch]:
        """The same rows, with some columns also under `original_of` their names, to be written out again."""
        # As labels, a query's whole numbers stay whole.
        for table in self.tables(list(dict.fromkeys([*names, *originals])), {*labels, *originals}):
            yield {name: table[name] for name in names} | {
                original_of(name): table[name] for name in originals
            }

    def read_twice(self) -> contextlib.AbstractContextManager[None]:
        """Within this, the same columns will be asked for again, so a source may keep a bounded amount of them."""
        return contextlib.nullcontext()

    def stated_kind(self, name: str) -> Kind:
        """A column's kind by its type alone. It differs from the schema's for dates that are stored as text."""
        return self.schema[name]

    def exact_names(self, argument: object) -> Collection[str]:
        """The distinct columns that a name or a list spells exactly, if it does: the usual case, and a quick one."""
        return ()

    def default_columns(self) -> list[str]:
        """What to analyse when no columns are named: all but text and an index."""
        return [
            name
            for name in self.schema
            if name not in self.index_columns and self.stated_kind(name) not in (Kind.TEXT, Kind.OTHER)
        ]

    def reading(self, names: Sequence[str]) -> Reading:
        """How these columns were understood. It is complete once they have been read."""
        return Reading(tuple(self.paths), {}, {name: ColumnReading(self.schema[name]) for name in names})

    def following(self, earlier: Reading) -> "Source":
        """The same rows, read with an earlier run's options and conventions wherever it states none itself."""
        return self

    def details(self) -> dict[str, str]:
        """What was read and how, such as an inferred delimiter."""
        return {}

    def notes(self) -> list[str]:
        """Sentences about the rows read so far that the reader of any result must see."""
        return []

    def expected_rows(self) -> int | None:
        """About how many rows there are, where that is cheap to tell. It sizes the progress bar."""
        return None


class Wrapper(Source):
    """A source with columns added or renamed. All else that is known of it stays true."""

    def __init__(self, source: Source) -> None:
        self._source, self.label, self.paths = source, source.label, source.paths
        self.rereadable, self.reuses_memory = source.rereadable, source.reuses_memory
        self.verbatim, self.index_columns = source.verbatim, source.index_columns
        self.partition, self.has_row_order = source.partition, source.has_row_order

    def read_twice(self) -> contextlib.AbstractContextManager[None]:
        return self._source.read_twice()

    def stated_kind(self, name: str) -> Kind:
        return self._source.stated_kind(name) if name in self._source.schema else self.schema[name]

    def reading(self, names: Sequence[str]) -> Reading:
        return self._source.reading([name for name in names if name in self._source.schema])

    def details(self) -> dict[str, str]:
        return self._source.details()

    def notes(self) -> list[str]:
        return self._source.notes()


class Distributed(Source):
    """Rows in partitions on other workers. Work goes to them; they never come here."""

    rereadable = False
    has_row_order = False

    @abstractmethod
    def reduce(
        self, names: Sequence[str], work: Callable[[Source], Part], combine: Callable[[list[Part]], Part]
    ) -> Part:
        """Run `work` on each partition's `names` columns where it lies, and combine the results as a tree."""

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> NoReturn:
        raise ComomentError(
            f"This would bring every row of {self.label} to this process. Collect a sample first."
        )

    read = tables
