"""Find files, open them through any compression, and tell their format."""

import glob
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import BinaryIO, cast

from comoment._errors import ComomentError, listed
from comoment._language import phrase

PathLike = str | os.PathLike[str]
STANDARD_INPUT = "-"

HEAD_BYTES = 2**16  # the layout and the types are inferred from the first chunk
KEPT_OF_A_PIPE = 2**25

_COMPRESSED = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh[1-9][1\x17])|(?P<xz>\xfd7zXZ\0)|(?P<zst>\(\xb5/\xfd)"
)
_SIGNATURES = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
}
# A file without the signature of its extension goes to that reader, which says that it is damaged.
# Spreadsheets are not listed, since many programs export plain text under the name .xls.
_EXTENSIONS = {"parquet": "parquet", "feather": "arrow", "sav": "sav", "dta": "dta", "sas7bdat": "sas7bdat"}
_TABLE_LOGS = {"_delta_log": "Delta Lake", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi"}
_WRITERS_OWN = r"(?:^|[/\\])_[^=/\\]*[/\\]"  # a folder such as _temporary, but not the partition _id=7


def expand_paths(paths: PathLike | Iterable[PathLike]) -> list[str]:
    """The files that paths and globs name, each once. A glob's matches are sorted."""
    found: dict[object, str] = {}
    for written in [paths] if isinstance(paths, str | os.PathLike) else paths:
        for path in _matches(os.fspath(written)):
            found.setdefault(_identity(path), path)
    if not found:
        raise ComomentError("The list of files is empty. Give at least one path.")
    return list(found.values())


def _identity(path: str) -> object:
    """What a file shares with its links, and with other spellings of its path."""
    if path == STANDARD_INPUT:
        return path
    status = os.stat(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _matches(written: str) -> list[str]:
    path = written if os.path.exists(written) else os.path.expanduser(written)
    if path == STANDARD_INPUT or (os.path.exists(path) and not os.path.isdir(path)):
        return [path]
    if os.path.isdir(path):
        return _parquet_parts(path)
    if "://" in path:
        raise ComomentError("comoment reads local files, not addresses. Download the file first.")
    # Brackets are tried as a pattern first, then as part of a name such as "data [old]/*.csv".
    for pattern in (path, path.replace("[", "[[]")):
        matches = [
            match
            for match in sorted(glob.glob(pattern, recursive=True))
            if os.path.isfile(match) and not os.path.basename(match).startswith("~$")  # Excel's lock file
        ]
        if matches:
            return matches
    if "*" in path or "?" in path:
        raise ComomentError(
            phrase('No file matches "{written}". Check the pattern and the working folder.', written=written)
        )
    import difflib

    folder, name = os.path.split(path)
    nearest = difflib.get_close_matches(name, glob.glob("*", root_dir=folder or None))
    hint = (
        phrase("The nearest: {nearest}.", nearest=listed(nearest))
        if nearest
        else phrase("Check the path and the working folder.")
    )
    raise ComomentError(phrase('There is no file "{written}". {hint}', written=written, hint=hint))


def _parquet_parts(folder: str) -> list[str]:
    """Arrow and Spark write one table as a folder of parts, and start the names of their own folders with _."""
    for log, format in _TABLE_LOGS.items():
        if glob.glob(log, root_dir=folder):
            raise ComomentError(
                f"{folder} is a table in the {format} format, whose files may hold rows that were since deleted "
                "or replaced. Pass a query that reads it, such as a Polars scan or cm.sql with DuckDB."
            )
    names = glob.glob(os.path.join("**", "*.parquet"), root_dir=folder, recursive=True)
    parts = [os.path.join(folder, name) for name in names if not re.search(_WRITERS_OWN, name)]
    if parts := sorted(filter(os.path.isfile, parts)):
        return parts
    raise ComomentError(f'{folder} is a folder. Name its files, as in "{os.path.join(folder, "*.csv")}".')


def is_pipe(path: str) -> bool:
    """Whether the bytes can be read only once."""
    return path == STANDARD_INPUT or not os.path.isfile(path)


class Input:
    """The bytes of one file, decompressed. The first part of a pipe is kept, so that it can be looked at again."""

    def __init__(self, path: str) -> None:
        self.path, self.pipe = path, is_pipe(path)
        self.label = phrase("standard input") if path == STANDARD_INPUT else path
        self.compression: str | None = None
        self._stack = ExitStack()
        with self._refusing():
            self._stream = self._open(self._stack)
            self._kept = [self._read(self._stream, HEAD_BYTES)]
        self.start = self._kept[0][:512]
        self._all_kept = len(self._kept[0]) < HEAD_BYTES
        if self._all_kept or not self.pipe:
            self._stack.close()

    @property
    def in_place(self) -> bool:
        """Whether a library can read the file by its path."""
        return not self.pipe and not self.compression

    def format(self) -> str:
        """The format, from the content where that tells, since extensions are often wrong."""
        for signature, format in _SIGNATURES.items():
            if self.start.startswith(signature):
                return format
        name = self.path.lower().removesuffix(f".{self.compression}")
        extension = name.rpartition(".")[2]
        if extension in _EXTENSIONS:
            return _EXTENSIONS[extension]
        visible = self.start.translate(None, b" \t\r\n\0\xef\xbb\xbf\xfe\xff")
        is_json = visible.startswith((b'{"', b'[{"')) or extension in ("jsonl", "ndjson", "json")
        return "jsonl" if is_json else "csv"

    def chunks(self, first: int, most: int, *, peek: bool = False, skip: int = 0) -> Iterator[bytes]:
        """The bytes in chunks that grow, so that a look at the start of a large file is cheap.

        To `peek` leaves a pipe fit to be read again, so it may not reach the end. Only a file that
        `can_skip` may have bytes to `skip`.
        """
        with ExitStack() as stack, self._refusing():
            if self.pipe or self._all_kept:
                yield from self._kept_chunks(most)
                if peek or self._all_kept:
                    return
                stream = self._stream
                stack.enter_context(self._stack)
            else:
                if self.in_place and first == HEAD_BYTES and not skip:  # The head needs no second reading.
                    yield self._kept[0]
                    skip, first = len(self._kept[0]), min(4 * first, most)
                stream = self._open(stack)
                if skip:
                    stream.seek(skip)
            while chunk := self._read(stream, first):
                yield chunk
                first = min(4 * first, most)

    def can_skip(self, top: bytes) -> bool:
        """Whether the file starts with just these bytes, and can be read from their end."""
        return self.in_place and not self._all_kept and self._kept[0].startswith(top)

    def can_peek_to_end(self) -> bool:
        """Whether a `peek` shows everything."""
        if self.pipe:
            list(self.chunks(2**23, 2**23, peek=True))
        return self._all_kept or not self.pipe

    def whole(self, small: int = 0) -> str | bytes:
        """The path, or all the bytes: of a `small` file, or for a library that must seek in a pipe or an archive."""
        if self.in_place and os.path.getsize(self.path) > small:
            return os.path.abspath(self.path)
        return self.content()

    def content(self) -> bytes:
        size = 2**40 if self.in_place else 2**20  # A file in place is read in one piece.
        return b"".join(self.chunks(size, 16 * size))

    def _kept_chunks(self, size: int) -> Iterator[bytes]:
        for at in count():
            if at == len(self._kept):
                if self._all_kept or sum(map(len, self._kept)) >= KEPT_OF_A_PIPE:
                    return
                self._kept.append(self._read(self._stream, size))
                if len(self._kept[at]) < size:
                    self._all_kept = True
                    self._stack.close()
            if self._kept[at]:
                yield self._kept[at]

    def _read(self, stream: BinaryIO, size: int) -> bytes:
        """At least `size` bytes, up to a line's end if one is near, so that no character is cut in two."""
        if not self.in_place or size <= HEAD_BYTES:
            chunk = stream.read(size)
            return chunk + stream.readline(2**16) if len(chunk) == size else chunk
        # Looking ahead for the line's end spares a copy.
        start = stream.tell()
        size = min(size, max(os.fstat(stream.fileno()).st_size - start, 0))
        stream.seek(start + size)
        size += len(stream.readline(2**16))
        stream.seek(start)
        return stream.read(size)

    def _open(self, stack: ExitStack) -> BinaryIO:
        if self.path != STANDARD_INPUT:
            raw: BinaryIO = stack.enter_context(open(self.path, "rb"))  # noqa: SIM115
        elif sys.stdin is None or sys.stdin.closed:
            raise ComomentError("Standard input is closed. Pipe the data in, or name a file.")
        else:
            raw = sys.stdin.buffer
        start = raw.peek(8) if isinstance(raw, io.BufferedReader) else b""
        if packed := _COMPRESSED.match(start):
            from xopen import xopen

            self.compression = str(packed.lastgroup)
            return stack.enter_context(xopen(raw, "rb", threads=0, format=self.compression))
        if self.path.lower().endswith(".zip"):
            self.compression = "zip"
            return self._only_member(raw, stack)
        return raw

    def _only_member(self, raw: BinaryIO, stack: ExitStack) -> BinaryIO:
        import zipfile

        archive = stack.enter_context(zipfile.ZipFile(raw))
        members = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX/" not in name]
        if len(members) != 1:
            raise ComomentError(f"{self.label} holds {len(members)} files, not one. Unpack it first.")
        return cast(BinaryIO, stack.enter_context(archive.open(members[0])))

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except ComomentError:
            raise
        except Exception as error:
            # Each compression has its own exceptions for damage.
            if not self.compression and not isinstance(error, OSError):
                raise
            self._stack.close()
            if isinstance(error, OSError) and error.strerror:
                raise ComomentError(
                    f"{self.label} cannot be read: {error.strerror}. Check the file."
                ) from None
            raise damaged(self.label, self.compression or "data", error) from None


def damaged(label: str, format: str, error: BaseException) -> ComomentError:
    """The refusal of a file that its library cannot read."""
    reason = str(error).strip().partition("\n")[0].rstrip(".")
    return ComomentError(
        f"{label} is damaged, cut short or not a {format} file ({reason}). "
        "Save or copy it again, or name its format with format= (--format)."
    )
