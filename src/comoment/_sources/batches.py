"""Cut a source's tables into batches. The cuts never depend on the number of threads."""

import contextlib
import contextvars
import itertools
import os
from collections.abc import Callable, Collection, Generator, Iterator, Sequence

from comoment._sources.base import Source
from comoment._sources.memory import Batch, TableSource, as_table
from comoment._sources.series import cut

# From the machine, never from the threads in use, so that their number changes no bit of a result.
_SHARES = 2 * (os.cpu_count() or 1)
_LONG_CHUNK = 1 << 15  # rows
_watcher: contextvars.ContextVar[Callable[[Source, int | None], None] | None] = contextvars.ContextVar(
    "watcher", default=None
)


@contextlib.contextmanager
def watching(callback: Callable[[Source, int | None], None]) -> Iterator[None]:
    """Report the rows read so far in each pass, and None at its end, for a progress bar."""
    token = _watcher.set(callback)
    try:
        yield
    finally:
        _watcher.reset(token)


def length(batch: Batch) -> int:
    return len(next(iter(batch.values())))


def tables(
    source: Source, names: Sequence[str], labels: Collection[str] = ()
) -> Generator[tuple[int, Batch], None, None]:
    """Each of a source's tables, after the number of rows before it."""
    start, watcher = 0, _watcher.get()
    for data in source.tables(names, labels):
        table = data if isinstance(source, TableSource) else as_table(data).batch(names)  # type: ignore[union-attr]
        yield start, table
        start += length(table)
        if watcher:
            watcher(source, start)
    if watcher:
        watcher(source, None)


def pieces(table: Batch, start: int, least: int, most: int) -> Iterator[tuple[int, Batch]]:
    """Equal slices: of at most `most` rows, and several if each can have `least`, to keep threads busy."""
    rows = length(table)
    if rows < 2 * least and rows <= most:
        yield start, table
        return
    chunks = next(
        (series.chunk_lengths() for series in table.values() if hasattr(series, "n_chunks")), [rows]
    )
    # A slice within one Arrow chunk is read in place; small chunks are better copied together.
    chunks = chunks if rows >= len(chunks) * _LONG_CHUNK else [rows]
    for end, size in zip(itertools.accumulate(chunks), chunks):
        needed, wanted = -(-size // most), min(size // least, _SHARES // len(chunks))
        count = max(needed + needed % 2 * (needed > 1), wanted - wanted % 2, 1)  # even, to share out evenly
        for a, b in itertools.pairwise(end - size + size * part // count for part in range(count + 1)):
            yield start + a, {name: cut(series, a, b) for name, series in table.items()}
