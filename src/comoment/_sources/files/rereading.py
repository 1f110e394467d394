"""Keep a modest file's values from one pass of a call to the next, which spares parsing it again."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from comoment._sources.base import Batch
from comoment._sources.series import Dual, is_polars

MOST_BYTES = 1 << 27

Read = Callable[[Sequence[str], Collection[str]], Iterator[Batch]]


class KeptReading:
    """The batches of the latest reading that reached the end, unless they were too large."""

    def __init__(self, read: Read, expected_rows: int | None) -> None:
        self._read, self._expected_rows = read, expected_rows or 0
        self._request: object = None
        self._batches: list[Batch] = []

    def tables(self, names: Sequence[str], labels: Collection[str]) -> Iterator[Batch]:
        request = set(names), set(labels).intersection(names)
        if request == self._request:
            yield from map(dict, self._batches)
            return
        self._request, self._batches = None, []
        batches: list[Batch] = []
        room = MOST_BYTES if 8 * len(names) * self._expected_rows <= MOST_BYTES else -1
        for batch in self._read(names, labels):
            if room >= 0:
                room -= sum(map(_bytes_of, batch.values()))
                batches.append(dict(batch))
            if room < 0:
                batches.clear()
            yield batch
        if room >= 0:
            self._request, self._batches = request, batches


def _bytes_of(series: Any) -> int:
    if type(series) is Dual:
        return _bytes_of(series.labels)
    # Polars leaves out the 16 bytes that point to each text.
    if is_polars(series):
        return int(series.estimated_size()) + (0 if series.dtype.is_numeric() else 16 * len(series))
    return int(getattr(series, "nbytes", 8 * len(series)))
