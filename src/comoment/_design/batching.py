"""Read a source once, working on its batches side by side."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from comoment._design.folds import Dealer
from comoment._design.spec import Spec
from comoment._numerics.threads import SHARED_FROM, in_order, keep_freed_memory
from comoment._sources import series
from comoment._sources.base import Kind, Source
from comoment._sources.batches import length, pieces, tables
from comoment._sources.memory import Batch, TableSource

Part = TypeVar("Part")
_GROUPED_CELLS = 12 << 20  # a grouped batch costs something for each group in it, so it should be long
_MOST_CELLS = 1 << 26  # of a batch that is not copied
_LEAST_WORK = 8_000_000  # rows × products
_BYTES_PER_PRODUCT = 48  # a wide batch holds its products, their test and its summary
_SAMPLED_ROWS, _SHORT, _LONGEST = 2048, 12_000, 1 << 21


class BatchSize(NamedTuple):
    """In rows."""

    least: int
    """Enough arithmetic to repay a hand-over between threads."""
    most: int
    """Little enough for Ctrl-C and for memory."""
    categories: tuple[str, ...] = ()
    """The columns whose levels widen a batch's summary."""
    bytes_each: int = 0
    """What the work on a batch takes, if that could be much."""


def batch_size(source: Source, spec: Spec, grouped: bool = False) -> BatchSize:
    width = _width(spec)
    if grouped:
        most = max(_GROUPED_CELLS // width, 1 << 16)
        return BatchSize(most // 4, most, bytes_each=4 * _GROUPED_CELLS)
    least = max(_LEAST_WORK // (width * (width + 12)), 8192, 8 * width)
    most = min(1 << 22, (1 << 23) // width) // (3 if _is_copied(spec) else 1)
    if not _is_in_memory(source):
        least *= 4  # a stream's next table will keep the other threads busy
    return BatchSize(least, max(most, 2 * least))


def summary_batch_size(source: Source, spec: Spec, grouped: bool = False) -> BatchSize:
    """For a pass that summarizes each batch, which costs something however few its rows."""
    size, width = batch_size(source, spec, grouped), _width(spec)
    if grouped:
        return size
    if _is_copied(spec) and not (spec.is_maskable and _is_in_memory(source)):
        coded = [name for recipe in spec.recipes.values() for name in recipe.labels]
        return size._replace(categories=tuple(spec.categories.union(coded).intersection(spec.columns)))
    is_in_place = _is_read_in_place(source, spec)
    if is_in_place or width >= SHARED_FROM:  # the threads share each batch
        # A batch ends with work of the order of width³, so it should have many times as many rows as columns.
        most = (_MOST_CELLS if is_in_place else min(max(1 << 24, 32 * width * width), _MOST_CELLS)) // width
        return BatchSize(most // 2, most, bytes_each=_BYTES_PER_PRODUCT * width * width)
    # With nothing to do but products, a short batch would be mostly Python.
    return BatchSize(5 * size.least, max(10 * size.least, 2 * size.most)) if _is_in_memory(source) else size


def _width(spec: Spec) -> int:
    return max(len(spec.terms), 1) + 8 * len(spec.categories)


def _is_copied(spec: Spec) -> bool:
    return bool(spec.categories or spec.recipes or spec.where)


def _is_read_in_place(source: Source, spec: Spec) -> bool:
    """Whether a batch takes no memory for its rows, as a filter, a product of columns or a conversion would."""
    if not isinstance(source, TableSource) or spec.where or spec.plain_layout is None:
        return False
    return all(series.is_read_in_place(source.series(name)) for name in spec.columns)


def _is_in_memory(source: Source) -> bool:
    return isinstance(source, TableSource) or source.reuses_memory


def _lengthened(size: BatchSize, table: Batch) -> BatchSize:
    """A batch costs as much as a row for each pair of its categories' levels, so many levels need long ones."""
    rows = length(table)
    if not size.categories or rows < 2 * size.least:
        return size
    sample = np.linspace(0, rows - 1, _SAMPLED_ROWS).astype(np.int64)
    columns = [table[name] for name in size.categories if series.kind_of(table[name]) is not Kind.OTHER]
    levels = sum(len(series.labels(series.rows_at(column, sample)).levels) for column in columns)
    least = max(size.least, min(levels * levels // 2, _LONGEST // 2))
    return BatchSize(least, max(size.most, 2 * least))


def short_table(source: Source, spec: Spec) -> Batch | None:
    """The spec's columns, if they are in memory and so short that any pass takes them as one batch."""
    if not isinstance(source, TableSource) or spec.folding:
        return None
    keep_freed_memory()
    table = source.batch(spec.columns)
    return table if length(table) <= _SHORT else None


def over_batches(
    source: Source, spec: Spec, work: Callable[[Batch, int], Part], size: BatchSize
) -> Generator[Part, None, None]:
    """`work(batch, rows before it)` for each batch of the spec's columns, in order.

    An empty source gives one empty batch.
    """
    keep_freed_memory()
    names = spec.columns
    with_folds = Dealer(spec, spec.folding, source.partition) if spec.folding else dict
    if isinstance(source, TableSource):  # A small call should not pay for the machinery below.
        table = source.batch(names)
        if length(table) < 2 * size.least and length(table) <= size.most:
            yield work(with_folds(table), 0)
            return

    def jobs(start: int, table: Batch) -> Iterator[Callable[[], Part]]:
        least, most, *_ = _lengthened(size, table)
        for at, batch in pieces(with_folds(table), start, least, most):
            yield functools.partial(work, batch, at)

    is_empty = True
    # A traceback would keep an unfinished query open, and the user's connection busy.
    with contextlib.closing(tables(source, names, spec.labels)) as read:
        by_table = itertools.starmap(jobs, read)
        # A table whose memory may be reused must be finished with before the next is asked for.
        for run in by_table if source.reuses_memory else [itertools.chain.from_iterable(by_table)]:
            for part in in_order(run, size.bytes_each):
                is_empty = False
                yield part
    if is_empty:
        yield work(with_folds(dict.fromkeys(names, np.empty(0))), 0)
