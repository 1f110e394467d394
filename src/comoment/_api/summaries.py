"""Recognize data that is already a summary."""

from typing import Any

from comoment._moments.merging import merged
from comoment._moments.summary import Moments
from comoment._stats.summary import SummaryStats


def summary_of(data: Any) -> Moments | None:
    """The summary that `data` is, or adds up to; None if it is rows."""
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(isinstance(item, Moments | SummaryStats) for item in items):
        return None
    from comoment._stats.conversion import as_moments

    return merged(item if isinstance(item, Moments) else as_moments(item) for item in items)


def is_saved(paths: Any) -> bool:
    """Whether these paths name saved summaries."""
    return False
