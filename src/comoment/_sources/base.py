"""What every source of rows provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from comoment._errors import ComomentError
from comoment._reading import ColumnReading, Reading
from comoment._reading import Kind as Kind

Part = TypeVar("Part")


class Source(ABC):
    """Rows that can be read in order, a bounded number at a time."""

    label: str = "the data"
    """What messages call the source. It never holds a password."""

    schema: Mapping[str, Kind]
    """The columns, in order."""

    rereadable: bool = True
    """Whether `tables` can be called again, and gives the same rows."""

    verbatim: Collection[str] = ()
    """Text columns that the user declared to be labels."""

    paths: Sequence[str] = ()
    """The files that it reads, which no report may replace."""

    reuses_memory: bool = False
    """Whether a table may be overwritten once the next is asked for."""

    @abstractmethod
    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        """Yield eager pandas, Polars or Arrow tables, or dicts of arrays, that hold at least `names`.

        The caller uses the columns in `labels` as labels (groups, or `C(...)` in a formula), so text
        among their numbers is no error.
        """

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
        self.verbatim = source.verbatim

    def reading(self, names: Sequence[str]) -> Reading:
        return self._source.reading([name for name in names if name in self._source.schema])

    def details(self) -> dict[str, str]:
        return self._source.details()

    def notes(self) -> list[str]:
        return self._source.notes()


class Distributed(Source):
    """Rows in partitions on other workers. Work goes to them; they never come here."""

    rereadable = False

    @abstractmethod
    def reduce(
        self, names: Sequence[str], work: Callable[[Source], Part], combine: Callable[[list[Part]], Part]
    ) -> Part:
        """Run `work` on each partition's `names` columns where it lies, and combine the results as a tree."""

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        raise ComomentError(
            f"This would bring every row of {self.label} to this process. Collect a sample first."
        )
