"""What is shared by every source that states the types of its columns."""

import contextlib
from abc import abstractmethod
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from typing import Any

from comoment._errors import ComomentError, listed
from comoment._moments.layout import MOST_LEVELS
from comoment._reading import ColumnReading, Reading
from comoment._sources.base import Batch, Kind, Schema, Source
from comoment._sources.dates import are_dates, as_dates, first_cells
from comoment._sources.series import Coded, as_series, kind_of

_STORAGES = {"Float32DType": "float32", "Float16DType": "float16"}
_STORAGES |= {"Float32Dtype": "float32", "Float32": "float32", "Float16": "float16"}  # pandas' and Polars'
_PLAIN_READINGS = {kind: ColumnReading(kind) for kind in Kind}


class TypedSource(Source):
    """A subclass gives `stated_kind` and `read`. Text that holds ISO dates becomes times here, for all alike."""

    def __init__(self, names: Sequence[str]) -> None:
        self._places = dict(zip(names, range(len(names))))
        self._repeated: Collection[str] = ()
        if len(self._places) < len(names):
            self._repeated = {name for place, name in enumerate(names) if self._places[name] != place}
        self._kinds: dict[str, Kind] = {}
        self._readings: dict[str, ColumnReading] = {}

    @property
    def schema(self) -> Mapping[str, Kind]:  # type: ignore[override]
        # Were the schema kept, the cycle through it would hold a large frame until the next garbage collection.
        return Schema(self._places, self._kind, self._kinds)

    def exact_names(self, argument: object) -> Collection[str]:
        names: list[Any] = argument if type(argument) is list else [argument]
        if (
            set(map(type, names)) == {str}
            and (distinct := dict.fromkeys(names).keys()) <= self._places.keys()
        ):
            return distinct
        return ()

    @abstractmethod
    def stated_kind(self, name: str) -> Kind: ...

    @abstractmethod
    def read(self, names: Sequence[str], labels: Collection[str]) -> Generator[Batch, None, None]:
        """The rows, as series of the stated types."""

    def first_texts(self, name: str) -> list[Any]:
        """The first few values of a text column."""
        with contextlib.closing(self.read([name], ())) as batches:
            return next(filter(None, (first_cells(batch[name]) for batch in batches)), [])

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Batch]:
        self.check_distinct(names)
        texts = [name for name in names if self.stated_kind(name) is Kind.TEXT and name not in self.verbatim]
        with contextlib.closing(self.read(names, labels)) as batches:
            for number, batch in enumerate(batches):
                for name in texts:
                    if name not in self._kinds and (cells := first_cells(batch[name])):
                        self._kinds[name] = Kind.TIME if are_dates(cells) else Kind.TEXT
                    if self._kinds.get(name) is Kind.TIME:
                        batch[name] = as_dates(batch[name], name)
                if number == 0:
                    self._readings |= {name: reading_of(batch[name]) for name in names}
                yield batch

    def reading(self, names: Sequence[str]) -> Reading:
        columns = {name: self._readings.get(name) or _PLAIN_READINGS[self.schema[name]] for name in names}
        return Reading(tuple(self.paths), {}, columns)

    def check_distinct(self, names: Collection[str]) -> None:
        """A join may repeat a name, which matters only if that column is used."""
        if self._repeated and (repeated := [name for name in names if name in self._repeated]):
            raise ComomentError(
                f"There are several columns named {listed(repeated)} in {self.label}. Rename all but one."
            )

    def _kind(self, name: str) -> Kind:
        kind = self.stated_kind(name)
        if kind is Kind.TEXT and name not in self.verbatim and are_dates(self.first_texts(name)):
            return Kind.TIME
        return kind


def reading_of(series: Any) -> ColumnReading:
    """A series' kind, with the precision or the levels that its type declares."""
    dtype = getattr(series, "dtype", None)
    if storage := _STORAGES.get(type(dtype).__name__):
        return ColumnReading(Kind.NUMBER, storage)
    levels = series.declared if type(series) is Coded else ()
    if type(dtype).__name__ == "Enum":
        levels = series.dtype.categories
    if 0 < len(levels) <= MOST_LEVELS:
        return ColumnReading(Kind.CATEGORY, levels=tuple(levels))
    return _PLAIN_READINGS[kind_of(series)]


def as_batch(table: Any, names: Sequence[str]) -> Batch:
    """These columns of a Polars frame, or of a dict, as series."""
    column = getattr(table, "get_column", table.__getitem__)
    return {name: as_series(column(name), name) for name in names}
