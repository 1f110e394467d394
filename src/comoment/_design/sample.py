"""A bounded, seeded sample of the rows behind a study, to draw."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from comoment._design.model import Study
from comoment._design.passes import over_batches
from comoment._design.plan import Plan, labels_of, numeric
from comoment._errors import ComomentError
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

    layout = study.summary.layout
    numbers = [term for term in plan.terms if len(term) == 1 and layout.variables[term[0]].levels is None]

    def job(batch: Batch, start: int) -> tuple[int, np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        read = {name: _read(batch, name, name in labels) for name in plan.columns}
        weights = numeric(batch, plan.weights)[1].floats() if plan.weights else np.ones(length(batch))
        complete = (weights > 0) & ~np.logical_or.reduce([missing for missing, _ in read.values()])
        shares = weights[complete] / study.summary.sums.tally[0, f.WEIGHT]
        means = np.array([_values(plan, batch, name)[complete] @ shares for (name,) in numbers])
        keys = scrambled(np.arange(start, start + length(batch)), seed)
        rows = np.flatnonzero(complete & (keys < share * 2.0**64))
        return len(shares), means, keys[rows], {name: take(rows) for name, (_, take) in read.items()}

    counts, means, keys, tables = zip(*over_batches(study.rows("Drawing the rows"), plan, job))
    # A table that was edited in place would put new points under the old line.
    at = [layout.spans[term][0] for term in numbers]
    fitted, spread = study.summary.mean[at], study.summary.sd[at]
    if sum(counts) != total or (abs(sum(means) - fitted) > 1e-8 * (abs(fitted) + spread)).any():
        raise ComomentError("The rows have changed since they were fitted. Fit them again.")
    tables = tuple(table for table, own in zip(tables, keys) if len(own))
    chosen = np.sort(np.argsort(np.concatenate(keys))[:size])
    columns = {name: np.concatenate([table[name] for table in tables])[chosen] for name in plan.columns}
    return Sample(columns, columns[plan.weights].astype(float) if plan.weights else None, len(chosen), total)


def _values(plan: Plan, batch: Batch, name: str) -> np.ndarray:
    column = (plan.recipes[name](batch) if name in plan.recipes else numeric(batch, name))[1]
    return column if isinstance(column, np.ndarray) else column.floats()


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
