"""Recognize data that is already a summary, in memory or saved."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from typing import Any

from comoment._errors import ComomentError, listed
from comoment._moments import storage
from comoment._moments.ledger import Entry, entries_of, twins_in
from comoment._moments.merging import merged
from comoment._moments.summary import Moments
from comoment._sources.files.paths import PathLike, expand_paths
from comoment._sources.open import is_paths
from comoment._stats.summary import SummaryStats


def load(path: PathLike | Iterable[PathLike]) -> Moments:
    """Read a saved summary. A glob or a list gives their sum, in which no input counts twice."""
    paths = expand_paths(path)
    if len(paths) == 1:
        return storage.load(paths[0])
    parts, skipped = distinct(saved_parts(paths))
    total = merged(parts)
    if not skipped:
        return total
    note = f"Left out, since their rows are in the other summaries: {listed(skipped)}."
    return dataclasses.replace(total, notes=(*total.notes, note))


def saved_parts(paths: Iterable[str]) -> dict[str, Moments]:
    """Saved summaries by path, each with a ledger."""
    parts = {}
    for path in paths:
        part = storage.load(path)
        parts[path] = dataclasses.replace(part, inputs=entries_of(part, os.path.realpath(path)))
    return parts


def distinct(parts: dict[str, Moments], ledger: Sequence[Entry] = ()) -> tuple[list[Moments], list[str]]:
    """The parts that have something new, and the paths of those whose rows the ledger or another part holds."""
    counted, skipped = list(ledger), []
    for path in sorted(parts, key=lambda path: -len(parts[path].inputs)):  # a month before its days
        inputs = parts[path].inputs
        if not (shared := twins_in(counted, inputs)):
            counted += inputs
        elif len(shared) == len(set(inputs)):
            skipped.append(path)
        else:
            raise ComomentError(
                f"{path} shares the rows of {listed(shared.values(), 4)} with another of the summaries, so they "
                "would be counted twice. Leave it out, and give its other inputs on their own."
            )
    return [part for path, part in parts.items() if path not in skipped], skipped


def split_saved(paths: Any) -> tuple[list[str], list[str]]:
    """The saved summaries among some paths and globs, and the files of rows."""
    saved = {path: storage.has_signature(path) or path.endswith(".moments") for path in expand_paths(paths)}
    return [path for path in saved if saved[path]], [path for path in saved if not saved[path]]


def is_saved(paths: Any) -> bool:
    """Whether these paths name saved summaries. A mix of summaries and rows is refused."""
    saved, rows = split_saved(paths)
    if saved and rows:
        raise ComomentError(
            f"The data mixes saved summaries ({listed(saved, 3)}) with files of rows ({listed(rows, 3)}). "
            "Make one summary of them all first: comoment summarize DATA... -o all.moments, or cm.summarize."
        )
    return bool(saved)


def summary_of(data: Any) -> Moments | None:
    """The summary that `data` is, or adds up to; None if it is rows."""
    if is_paths(data):
        return load(data) if is_saved(data) else None
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(isinstance(item, Moments | SummaryStats) for item in items):
        return None
    from comoment._stats.conversion import as_moments

    return merged(item if isinstance(item, Moments) else as_moments(item) for item in items)
