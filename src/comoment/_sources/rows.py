"""The first few rows of a source."""

import contextlib
import copy
from collections.abc import Sequence
from typing import Any

from comoment._sources.base import Batch, Source
from comoment._sources.batches import length, tables
from comoment._sources.series import cut, python_values


def first_rows(source: Source, names: Sequence[str], limit: int, labels: Sequence[str] = ()) -> list[Batch]:
    """Batches of the first `limit` + 1 rows at most, so that the caller can tell if there are more."""
    found = []
    with contextlib.closing(tables(source, names, labels)) as batches:
        for start, batch in batches:
            room = limit + 1 - start
            is_last = length(batch) >= room
            if is_last:
                batch = {name: cut(series, 0, room) for name, series in batch.items()}
            found.append(copy.deepcopy(batch) if source.reuses_memory else batch)
            if is_last:
                break
    return found


def read_rows(
    source: Source, names: Sequence[str], limit: int, labels: Sequence[str] = ()
) -> dict[str, list[Any]]:
    """Those rows as Python values, with None for what is missing."""
    batches = first_rows(source, names, limit, labels)
    return {name: [cell for batch in batches for cell in python_values(batch[name])] for name in names}
