"""Recognize data that is already a summary, in memory or saved, and load what was saved."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, overload

from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._moments import storage
from comoment._moments.container import MODEL, SUMMARY, name_in
from comoment._moments.ledger import Entry, entries_of, twins_in
from comoment._moments.merging import merged
from comoment._moments.summary import Moments
from comoment._result import Result
from comoment._sources.files.paths import PathLike, expand_paths
from comoment._sources.open import is_paths
from comoment._stats.summary import SummaryStats

Loaded = TypeVar("Loaded", bound=Result)
_FORMS_OF_SUMMARIES: Any = (str, list, tuple, Moments, SummaryStats, os.PathLike)


@overload
def load(path: PathLike | Iterable[PathLike], kind: type[Loaded]) -> Loaded: ...
@overload
def load(path: PathLike | Iterable[PathLike], kind: None = None) -> Any: ...


def load(path: PathLike | Iterable[PathLike], kind: type[Result] | None = None) -> Any:
    """Read a saved summary as a `Moments`, or a saved model as the kind of regression that it was.

    A glob or a list of summaries gives their sum, in which no input counts twice. With a `kind`, such as
    `cm.Regression`, anything else is refused, and an editor knows the result's type.
    """
    if not (kind is None or isinstance(kind, type)):
        raise ComomentError(
            f"kind is {kind!r}. Give a class, such as cm.Regression or cm.Moments. Several paths go in one list."
        )
    paths = expand_paths(path)
    loaded = _loaded(paths)
    if kind and not isinstance(loaded, kind):
        raise ComomentError(
            f"What was saved in {listed(paths)} is a {type(loaded).__name__}, not a {kind.__name__}. "
            "Load another file, or leave kind out."
        )
    return loaded


def _loaded(paths: list[str]) -> Result:
    if len(paths) == 1 and _is_model(paths[0]):
        from comoment._api.models import load_model

        return load_model(paths[0])
    split_saved(paths)  # which refuses models
    return _sum_of(paths)


def _is_model(path: str) -> bool:
    """By its content or, if its start is damaged, by its name."""
    return MODEL.holds(path) or (path.endswith(".model") and not SUMMARY.holds(path))


def _sum_of(paths: Sequence[str]) -> Moments:
    if len(paths) == 1:
        return storage.load(paths[0])
    parts, skipped = distinct(saved_parts(paths))
    total = merged(parts)
    if not skipped:
        return total
    note = phrase(
        "Left out, since their rows are in the other summaries: {skipped}.", skipped=listed(skipped)
    )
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
    names = {path: name_in(path) for path in expand_paths(paths)}
    if models := [path for path, name in names.items() if name == MODEL.name]:
        raise ComomentError(
            f"{models[0]} is a saved model, and not data or a summary. Open it alone with cm.load, or give it to "
            "comoment predict or comoment table."
        )
    saved = {path: name == SUMMARY.name or path.endswith(".moments") for path, name in names.items()}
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
    if not isinstance(data, _FORMS_OF_SUMMARIES):
        return None
    if is_paths(data):
        return _sum_of(expand_paths(data)) if is_saved(data) else None
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(isinstance(item, Moments | SummaryStats) for item in items):
        return None
    from comoment._stats.conversion import as_moments

    return merged(item if isinstance(item, Moments) else as_moments(item) for item in items)
