"""A bounded, seeded sample of the rows behind a study, to draw."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from comoment._design.model import Study
from comoment._design.passes import over_batches
from comoment._design.plan import labels_of, numeric
from comoment._errors import ComomentError, counted
from comoment._numerics import fields as f
from comoment._sources.batches import length
from comoment._sources.folds import scrambled
from comoment._sources.memory import Batch
from comoment._sources.series import DAYS

_MOST_CELLS = 1 << 23


class Sample(NamedTuple):
    columns: dict[str, np.ndarray]
    """The source's own columns, in its order of rows. Labels are arrays of objects."""
    weights: np.ndarray | None
    size: int
    total: int
    """The complete rows that it was drawn from."""


def has_rows(study: Study) -> bool:
    return study.source is not None and study.source.rereadable


def sample(study: Study, size: int, seed: int) -> Sample:
    """The `size` complete rows whose scrambled positions are least, so batches and threads cannot change it."""
    plan = dataclasses.replace(study.plan, by=(), extra=(*study.plan.by, *study.plan.extra))
    labels, total = plan.labels | plan.categories, int(study.summary.sums.tally[:, f.ROWS].sum())
    size = min(size, total, max(_MOST_CELLS // len(plan.columns), 100))
    # About this share of the rows is enough to hold the least, except once in 10²⁰ or so.
    share = (size + 10 * math.sqrt(size) + 50) / max(total, 1)

    def job(batch: Batch, start: int) -> tuple[int, np.ndarray, dict[str, np.ndarray]]:
        read = {name: _read(batch, name, name in labels) for name in plan.columns}
        complete = ~np.logical_or.reduce([missing for missing, _ in read.values()])
        if plan.weights:
            complete &= numeric(batch, plan.weights)[1].floats() > 0
        keys = scrambled(np.arange(start, start + length(batch)), seed)
        rows = np.flatnonzero(complete & (keys < share * 2.0**64))
        return int(complete.sum()), keys[rows], {name: take(rows) for name, (_, take) in read.items()}

    parts = list(over_batches(study.rows("Drawing the rows"), plan, job))
    if (found := sum(count for count, _, _ in parts)) != total:
        raise ComomentError(
            f"The data had {counted(total, 'complete row')} when it was fitted, and now has {found:,}. Fit it again."
        )
    _, keys, tables = zip(*[part for part in parts if len(part[1])])
    chosen = np.sort(np.argsort(np.concatenate(keys))[:size])
    columns = {name: np.concatenate([table[name] for table in tables])[chosen] for name in plan.columns}
    return Sample(columns, columns[plan.weights].astype(float) if plan.weights else None, len(chosen), total)


def _read(batch: Batch, name: str, is_label: bool) -> tuple[np.ndarray, Any]:
    """Which rows lack a value, and a function that copies some rows out as a NumPy array."""
    if is_label:
        codes, levels, _ = labels_of(batch, name)
        return codes < 0, lambda rows: np.array([levels[code] for code in codes[rows].tolist()], object)
    variable, column = numeric(batch, name)
    values = column.values
    if variable.unit:
        kind, step = ("M", "D") if variable.unit == DAYS else ("m", "s")
        ticks = {np.timedelta64(1, step) / np.timedelta64(1, t): t for t in ("D", "s", "ms", "us", "ns")}  # type: ignore[call-overload]
        values = values.view(f"{kind}8[{ticks[column.divisor]}]")
    return np.isnan(column.floats()), values.__getitem__
