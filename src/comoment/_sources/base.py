"""What every source of rows provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any


class Kind(Enum):
    """What a column holds."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    TIME = "time"  # a date, timestamp or duration
    CATEGORY = "category"  # declared as one by the source
    TEXT = "text"
    OTHER = "other"


class Source(ABC):
    """Rows that can be read in order, a bounded number at a time."""

    label: str = "the data"
    """What messages call the source. It never holds a password."""

    schema: Mapping[str, Kind]
    """The columns, in order."""

    rereadable: bool = True
    """Whether `tables` can be called again, and gives the same rows."""

    @abstractmethod
    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Any]:
        """Yield eager pandas, Polars or Arrow tables, or dicts of arrays, that hold at least `names`.

        The caller uses the columns in `labels` as labels (groups, or `C(...)` in a formula), so text
        among their numbers is no error.
        """

    def details(self) -> dict[str, str]:
        """What was read and how, such as an inferred delimiter."""
        return {}

    def notes(self) -> list[str]:
        """Sentences about the rows read so far that the reader of any result must see."""
        return []

    def expected_rows(self) -> int | None:
        """About how many rows there are, where that is cheap to tell. It sizes the progress bar."""
        return None
