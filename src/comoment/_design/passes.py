"""Read a source once, working on its batches side by side."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

import numpy as np

from comoment._design.plan import Plan, numeric
from comoment._errors import ComomentError
from comoment._moments.accumulate import SHORTCUT_FROM, BadValue, summarize
from comoment._moments.merging import merged
from comoment._moments.summary import Moments
from comoment._numerics import fields as f
from comoment._numerics.threads import in_order, one_blas_thread
from comoment._sources.base import Distributed, Source
from comoment._sources.batches import pieces, tables
from comoment._sources.memory import Batch, TableSource
from comoment._sources.series import rows_where

Part = TypeVar("Part")
_GROUPED_CELLS = 12 << 20  # a grouped batch costs something for each group in it, so it should be long


def over_batches(
    source: Source, plan: Plan, work: Callable[[Batch, int], Part], most: int | None = None
) -> Generator[Part, None, None]:
    """`work(batch, rows before it)` for each batch, in order. An empty source gives one empty batch."""
    names, k = plan.columns, max(len(plan.terms), 1) + 8 * len(plan.categories)
    # In rows: enough arithmetic to repay a hand-over between threads, and little enough for Ctrl-C and memory.
    least = max(8_000_000 // (k * (k + 12)), 4096, 2 * k)
    most = most or max(min(1 << 22, (1 << 23) // k), 2 * least) // (
        1 + 2 * bool(plan.categories or plan.recipes)
    )
    if not (isinstance(source, TableSource) or source.reuses_memory):
        least *= 4  # a stream's next table will keep the other threads busy
    if plan.by:
        most = max(_GROUPED_CELLS // k, 1 << 16)
        least = most // 4

    def jobs(start: int, table: Batch) -> Iterator[Callable[[], Part]]:
        return (functools.partial(work, batch, at) for at, batch in pieces(table, start, least, most))

    # A traceback would keep an unfinished query open, and the user's connection busy.
    with contextlib.closing(tables(source, names, plan.labels)) as read:
        by_table = itertools.starmap(jobs, read)
        empty = True
        # A table whose memory may be reused must be finished with before the next is asked for.
        for run in by_table if source.reuses_memory else [itertools.chain.from_iterable(by_table)]:
            for part in in_order(run):
                empty = False
                yield part
    if empty:
        yield work(dict.fromkeys(names, np.empty(0)), 0)


def summarize_batch(plan: Plan, label: str, batch: Batch, start: int) -> Moments:
    if (lacking := plan.unlabelled(batch)) is not None:
        batch = {name: rows_where(series, ~lacking) for name, series in batch.items()}
    encoded = plan.encode(batch)
    try:
        summary = summarize(encoded)
    except BadValue as bad:
        row = start + 1 + (bad.row if lacking is None else int(np.flatnonzero(~lacking)[bad.row]))
        place = f"Row {row:,} of {label}" if label.startswith("the ") else f"{label}, data row {row:,}"
        if bad.column < encoded.table.width:
            term = next(term for term, span in encoded.layout.spans.items() if bad.column in span)
            raise infinite(place, ":".join(term)) from None
        value = numeric(batch, str(plan.weights))[1].floats()[bad.row]
        rule = "A count must be a whole number, 0 or more; for fractions, use weights= (--weights)"
        rule = rule if plan.weighting == f.COUNTS else "A weight must be finite, and 0 or more"
        raise ComomentError(f'{place}: "{plan.weights}" is {value:g}. {rule}.') from None
    if lacking is None:
        return summary
    missing = {**summary.missing, ", ".join(plan.extra): int(lacking.sum())}
    return dataclasses.replace(summary, missing=missing, keyless=summary.keyless + int(lacking.sum()))


def infinite(place: str, name: str) -> ComomentError:
    return ComomentError(
        f'{place}: "{name}" is infinite, or undefined there. Correct the value, or make it missing to drop the row.'
    )


def _summarize_source(plan: Plan, source: Source) -> Moments:
    work = functools.partial(summarize_batch, plan, source.label)
    wide = len(plan.terms) >= SHORTCUT_FROM
    with one_blas_thread(wide), contextlib.closing(over_batches(source, plan, work)) as parts:
        return merged(parts)


def first_pass(source: Source, plan: Plan) -> Moments:
    """The summary of all the rows."""
    if isinstance(source, Distributed):
        summary = source.reduce(plan.columns, functools.partial(_summarize_source, plan), merged)
    else:
        summary = _summarize_source(plan, source)
    if plan.weighting != f.UNWEIGHTED:
        totals = summary.sums.tally[:, f.WEIGHT][summary.sums.tally[:, f.ROWS] > 0]
        most = 2.0**62 if plan.weighting == f.COUNTS else 1e150
        if not ((totals >= 1e-150) & (totals <= most)).all():
            raise ComomentError(
                f'The sum of "{plan.weights}" must lie between 1e-150 and {most:.0e}. Rescale it.'
            )
    notes = source.notes()
    return dataclasses.replace(summary, notes=tuple(notes)) if notes else summary
