"""`cm.summarize`: keep a saved summary up to date, and count no input twice."""

import contextlib
import dataclasses
import hashlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from comoment._api.appending import like
from comoment._api.moments import moments
from comoment._api.summaries import distinct, saved_parts, split_saved, summary_of
from comoment._errors import ComomentError, listed
from comoment._files import check_destination, stamp
from comoment._moments import storage
from comoment._moments.ledger import Entry, entries_of, fingerprint, twins_in
from comoment._moments.merging import merged
from comoment._moments.summary import Moments
from comoment._sources.files import FileSource, file
from comoment._sources.files.paths import Input, is_pipe
from comoment._sources.open import is_paths, open_source
from comoment._sources.sql import Query

_SMALL_FILE = 1 << 16  # bytes; a larger one is not opened an extra time to see if it has only a header


class Update(NamedTuple):
    summary: Moments
    added: float
    """The rows that are new to it."""
    skipped: list[str]
    """A sentence for each input that it held already."""


def summarize(
    data: Any,
    path: str | os.PathLike[str],
    *,
    columns: Any = None,
    formula: str | None = None,
    weights: Any = None,
    counts: Any = None,
    by: Any = None,
    append: bool = False,
    label: str | None = None,
    overwrite: bool = False,
) -> Moments:
    """Summarize data as `cm.moments` does, save it with a record of its inputs, and return it.

    With `append`, the data is added to the summary at `path`, which gives the columns, groups and weights.
    An input that it holds already is skipped, and one that has changed since is refused. `label` names the
    input in place of its path or query, for a name that is reused with new rows. `overwrite` allows it to
    replace a summary whose inputs it lacks, or a file that is not a summary.
    """
    options = {"columns": columns, "formula": formula, "weights": weights, "counts": counts, "by": by}
    return update(data, path, options, append, label, overwrite).summary


def update(
    data: Any, path: Any, options: dict[str, Any], append: bool, label: str | None, overwrite: bool
) -> Update:
    if append and overwrite:
        raise ComomentError("Give append (--append) or overwrite (--overwrite), not both.")
    if options["formula"] is not None and options["columns"] is not None:
        raise ComomentError("Give columns or a formula, not both.")
    path = os.path.expanduser(path)
    inputs = _files_of_rows(data)
    check_destination(path, overwrite=overwrite, inputs=inputs, guard=storage.check_is_summary)
    with _locked(path):
        old = storage.load(path) if append and os.path.exists(path) and os.path.getsize(path) else None
        run = _Run(path, old, options, label)
        run.take(data)
        total = merged(run.parts)
        if old is None or len(run.parts) > 1:
            storage.save(total, path, overwrite=overwrite or old is not None, inputs=inputs)
    return Update(total, total.counts.sum() - (old.counts.sum() if old else 0), run.skipped)


def _files_of_rows(data: Any) -> Sequence[str]:
    if isinstance(data, FileSource):
        return data.paths
    return split_saved(data)[1] if is_paths(data) else ()


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """Wait for other writers. The system frees the lock of one that is killed."""
    import filelock

    folder, name = os.path.split(os.path.realpath(path))
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(os.path.join(folder, f".{name}.lock")))
        except OSError as error:
            raise ComomentError(f"Cannot write {path}: {error.strerror}. Choose a writable folder.") from None
        yield


class _Run:
    """The parts of the new summary, the old one first."""

    def __init__(self, path: str, old: Moments | None, options: dict[str, Any], label: str | None) -> None:
        self.path, self.options, self.label = path, options, label
        self.before = entries_of(old) if old else ()
        self.parts = [dataclasses.replace(old, inputs=self.before)] if old else []
        self.skipped: list[str] = []

    @property
    def ledger(self) -> list[Entry]:
        return [entry for part in self.parts for entry in part.inputs]

    def take(self, data: Any) -> None:
        if is_paths(data):
            saved, rows = split_saved(data)
            self._take_summaries(saved_parts(saved))
            if rows:
                self._take_files(file(rows))
        elif (summary := summary_of(data)) is not None:
            self._take_summaries({"the summary": dataclasses.replace(summary, inputs=entries_of(summary))})
        elif isinstance(data, FileSource):
            self._take_files(data)
        else:
            self._take_rows(data, [Entry(self.label or (data.identity if isinstance(data, Query) else ""))])

    def _take_summaries(self, parts: dict[str, Moments]) -> None:
        new, skipped = distinct(parts, self.ledger)
        self.skipped += [f"Skipped {path}: its rows are already in the summary." for path in skipped]
        for part in new:
            if self.label:
                part = dataclasses.replace(
                    part, inputs=tuple(e._replace(name=self.label) for e in part.inputs)
                )
            self._check_unchanged([entry._replace(relative="") for entry in part.inputs])
            self.parts.append(moments(part, **self.options))

    def _take_files(self, source: FileSource) -> None:
        if pipes := [path for path in source.paths if is_pipe(path)]:
            if len(pipes) < len(source.paths):
                raise ComomentError(f"{listed(pipes)} is a stream. Summarize it in a run of its own.")
            return self._take_rows(source, [Entry(self.label or "")])
        stamps = {path: stamp(path) for path in source.paths}
        known, new, entries = {entry.content: str(entry) for entry in self.ledger}, [], []
        for path in source.paths:
            entry = self._entry(path, source)
            if entry and entry.content in known:
                copy = f", from {known[entry.content]}" * (known[entry.content] != entry.name)
                self.skipped.append(f"Skipped {path}: its rows are already in the summary{copy}.")
                continue
            new.append(path)
            if entry:
                known[entry.content] = entry.name
                entries.append(entry)
        if entries or not self.parts:
            if len(entries) > 1:  # One file is read first, since it may be the same rows saved anew.
                self._check_unchanged(entries)
            self._take_rows(source if new == source.paths else FileSource(new, source.options), entries)
        if moved := [path for path in new if stamp(path) != stamps[path]]:
            raise ComomentError(
                f"{listed(moved, 3)} changed while it was being read, so nothing was saved. "
                "Run again once it is complete."
            )

    def _entry(self, path: str, source: FileSource) -> Entry | None:
        """None for a file without rows, which all such files would be copies of."""
        sheet = "" if source.options.sheet is None else f", sheet {source.options.sheet}"
        digest, size = hashlib.sha256(sheet.encode()), 0
        for chunk in Input(path).chunks(1 << 20, 1 << 22):  # decompressed, so that archiving changes nothing
            digest.update(chunk)
            size += len(chunk)
        with contextlib.suppress(ComomentError):  # The reading itself will report the fault.
            if not size or (size < _SMALL_FILE and FileSource([path], source.options).expected_rows() == 0):
                return None
        if self.label:
            return Entry(self.label, content=digest.hexdigest())
        real = relative = os.path.realpath(path)
        with contextlib.suppress(ValueError):  # another drive
            relative = os.path.relpath(real, os.path.dirname(os.path.realpath(self.path)))
        return Entry(real + sheet, relative + sheet, digest.hexdigest())

    def _take_rows(self, data: Any, entries: Sequence[Entry]) -> None:
        source = open_source(data)
        part = like(self.parts[0], source, self.options) if self.parts else moments(source, **self.options)
        figures = fingerprint(part)
        inputs = tuple(entry._replace(figures=figures) for entry in entries if figures)
        if inputs and len(twins_in(self.ledger, inputs)) == len(set(inputs)):
            self.skipped.append(f"Skipped {source.label}: the same rows are already in the summary.")
            return
        self._check_unchanged(inputs)
        if not self.label and (alike := [old for old in self.ledger if old.figures == figures]):
            raise ComomentError(
                f"The figures of {source.label} are exactly those of {listed(alike, 3)}, which is already in "
                "the summary. Leave it out if the rows are the same; if they are new, give label= (--label)."
            )
        self.parts.append(dataclasses.replace(part, inputs=inputs))

    def _check_unchanged(self, entries: Sequence[Entry]) -> None:
        names, places = {old.name for old in self.before} - {""}, {old.relative for old in self.before} - {""}
        if changed := [entry for entry in entries if entry.name in names or entry.relative in places]:
            raise ComomentError(
                f"{listed(dict.fromkeys(map(str, changed)), 3)} has changed since it was added to {self.path}, "
                "and its old rows cannot be taken out. Nothing was added. Summarize all the data again without "
                "--append or, if every row in it is new, give it a new name with label= (--label)."
            )
