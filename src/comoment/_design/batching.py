"""Read a source once, working on its batches side by side."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from comoment._design.folds import Dealer
from comoment._design.spec import Spec
from comoment._numerics.threads import in_order
from comoment._sources.base import Source
from comoment._sources.batches import length, pieces, tables
from comoment._sources.memory import Batch, TableSource

Part = TypeVar("Part")
_GROUPED_CELLS = 12 << 20  # a grouped batch costs something for each group in it, so it should be long


class BatchSize(NamedTuple):
    """In rows."""

    least: int
    """Enough arithmetic to repay a hand-over between threads."""
    most: int
    """Little enough for Ctrl-C and for memory."""


def batch_size(source: Source, spec: Spec, grouped: bool = False) -> BatchSize:
    width = max(len(spec.terms), 1) + 8 * len(spec.categories)
    if grouped:
        most = max(_GROUPED_CELLS // width, 1 << 16)
        return BatchSize(most // 4, most)
    least = max(8_000_000 // (width * (width + 12)), 4096, 2 * width)
    most = max(min(1 << 22, (1 << 23) // width), 2 * least)
    if spec.categories or spec.recipes or spec.where:  # whose columns are copied
        most //= 3
    if not (isinstance(source, TableSource) or source.reuses_memory):
        least *= 4  # a stream's next table will keep the other threads busy
    return BatchSize(least, most)


def over_batches(
    source: Source, spec: Spec, work: Callable[[Batch, int], Part], size: BatchSize
) -> Generator[Part, None, None]:
    """`work(batch, rows before it)` for each batch of the spec's columns, in order.

    An empty source gives one empty batch.
    """
    names = spec.columns
    with_folds = Dealer(spec, spec.folding) if spec.folding else dict
    if type(source) is TableSource:  # A small call should not pay for the machinery below.
        table = source.batch(names)
        if length(table) < 2 * size.least and length(table) <= size.most:
            yield work(with_folds(table), 0)
            return

    def jobs(start: int, table: Batch) -> Iterator[Callable[[], Part]]:
        for at, batch in pieces(with_folds(table), start, *size):
            yield functools.partial(work, batch, at)

    is_empty = True
    # A traceback would keep an unfinished query open, and the user's connection busy.
    with contextlib.closing(tables(source, names, spec.labels)) as read:
        by_table = itertools.starmap(jobs, read)
        # A table whose memory may be reused must be finished with before the next is asked for.
        for run in by_table if source.reuses_memory else [itertools.chain.from_iterable(by_table)]:
            for part in in_order(run):
                is_empty = False
                yield part
    if is_empty:
        yield work(with_folds(dict.fromkeys(names, np.empty(0))), 0)
