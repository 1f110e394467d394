"""A file's entry in a ledger, and whether the ledger has its rows already."""

import contextlib
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlencode

from comoment._errors import ComomentError
from comoment._moments.ledger import Entry
from comoment._sources.files import FileSource
from comoment._sources.files.options import ReadOptions
from comoment._sources.files.partitions import cells_in
from comoment._sources.files.paths import Input

_SMALL_FILE = 1 << 16  # bytes; a larger one is not opened an extra time to see if it has only a header
# These follow the digest in an entry's content, because they tell two inputs apart only if both have them.
_TABLE, _PARTITION = ", table ", ", partition "


def file_entry(path: str, options: ReadOptions, condition: str | None, summary_path: str) -> Entry | None:
    """None for a file without rows, which all such files would be copies of."""
    sheet = table = ""
    if options.sheet is not None and (options.format or Input(path).format()) == "xlsx":
        sheet = f", sheet {options.sheet}"
    if options.table is not None:
        table = f"{_TABLE}{options.table}"
    # Under another condition, the same bytes give other rows.
    choice = f"{sheet}, where {condition}" if condition else sheet
    digest, size = hashlib.sha256(choice.encode()), 0
    for chunk in Input(path).chunks(1 << 20, 1 << 22):  # decompressed, so that archiving changes nothing
        digest.update(chunk)
        size += len(chunk)
    with contextlib.suppress(ComomentError):  # The reading itself will report the fault.
        if size == 0 or (size < _SMALL_FILE and FileSource([path], options).expected_rows() == 0):
            return None

    real = relative = os.path.realpath(path)
    with contextlib.suppress(ValueError):  # another drive
        relative = os.path.relpath(real, os.path.dirname(os.path.realpath(summary_path)))
    content = digest.hexdigest() + table
    if partition := cells_in(os.path.abspath(path)):
        content += _PARTITION + urlencode(partition, errors="surrogatepass")
    return Entry(real + sheet + table, relative + sheet + table, content)


class FileIndex:
    """Entries, by the digest of their bytes."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._by_digest: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        self._by_digest[_digest(entry)].append(entry)

    def twin_of(self, entry: Entry) -> Entry | None:
        """An entry that has the same rows."""
        for other in self._by_digest[_digest(entry)]:
            if _same_table(entry, other) and _same_partition(entry, other):
                return other
        return None


def _digest(entry: Entry) -> str:
    return entry.content.partition(",")[0]


def _same_table(a: Entry, b: Entry) -> bool:
    """A file that needed no table= has one table, which is both its first and its all."""
    tables = {side.content.partition(_PARTITION)[0].partition(_TABLE)[2] for side in (a, b)}
    return len(tables) == 1 or tables in ({"", "1"}, {"", "all"})


def _same_partition(a: Entry, b: Entry) -> bool:
    """The same bytes under year=2023 and year=2024 are different rows; a copy outside any partition is not."""
    ours, theirs = _partition(a), _partition(b)
    return all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())


def _partition(entry: Entry) -> dict[str, str]:
    if recorded := entry.content.partition(_PARTITION)[2]:
        return dict(parse_qsl(recorded, keep_blank_values=True))
    # An entry of version 1 has it only in its path.
    return cells_in(entry.name) if entry.relative else {}
