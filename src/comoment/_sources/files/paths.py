"""Find files, open them through any compression, and tell their format."""

import glob
import importlib
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, cast

from comoment._errors import ComomentError, listed

PathLike = str | os.PathLike[str]
STANDARD_INPUT = "-"

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\0": "lzma"}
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


def expand_paths(paths: PathLike | Iterable[PathLike]) -> list[str]:
    """The files that paths and globs name, each once. A glob's matches are sorted."""
    found: dict[object, str] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        for path in _matches(os.fspath(given)):
            # A link, or another spelling of a path, is the same file.
            found.setdefault(path if path == STANDARD_INPUT else os.path.realpath(path), path)
    if not found:
        raise ComomentError("The list of files is empty. Give at least one path.")
    return list(found.values())


def _matches(given: str) -> list[str]:
    path = given if os.path.exists(given) else os.path.expanduser(given)
    if path == STANDARD_INPUT or (os.path.exists(path) and not os.path.isdir(path)):
        return [path]
    if os.path.isdir(path):
        raise ComomentError(f'{given} is a folder. Name its files, as in "{os.path.join(given, "*.csv")}".')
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
        raise ComomentError(f'No file matches "{given}". Check the pattern and the working folder.')
    import difflib

    folder, name = os.path.split(path)
    nearest = difflib.get_close_matches(name, glob.glob("*", root_dir=folder or None))
    hint = f"The nearest: {listed(nearest)}." if nearest else "Check the path and the working folder."
    raise ComomentError(f'There is no file "{given}". {hint}')


def label_of(path: str) -> str:
    """What messages call the file."""
    return "standard input" if path == STANDARD_INPUT else path


def is_pipe(path: str) -> bool:
    """Whether the bytes can be read only once."""
    return path == STANDARD_INPUT or not stat.S_ISREG(os.stat(path).st_mode)


class Input:
    """The bytes of one file, decompressed. A pipe stays open from the first look to its one reading."""

    def __init__(self, path: str) -> None:
        self.path, self.label, self.pipe = path, label_of(path), is_pipe(path)
        self.compression: str | None = None
        self._stack = ExitStack()
        with self._refusing():
            self._stream = self._open(self._stack)
            self.start = self._stream.read(512)
        if not self.pipe:
            self._stack.close()

    @property
    def in_place(self) -> bool:
        """Whether a library can read the file by its path."""
        return not self.pipe and not self.compression

    def format(self) -> str:
        """The format, from the content where that tells, since extensions are often wrong."""
        for signature, name in _SIGNATURES.items():
            if self.start.startswith(signature):
                return name
        extension = self.path.lower().rpartition(".")[2]
        if extension in _EXTENSIONS:
            return _EXTENSIONS[extension]
        visible = self.start.translate(None, b" \t\r\n\0\xef\xbb\xbf\xfe\xff")
        is_json = visible.startswith((b'{"', b'[{"')) or extension in ("jsonl", "ndjson", "json")
        return "jsonl" if is_json else "csv"

    def chunks(self, first: int, most: int) -> Iterator[bytes]:
        """The bytes in chunks that grow, so that a look at the start of a large file is cheap."""
        with self._stack if self.pipe else ExitStack() as stack, self._refusing():
            stream = self._stream if self.pipe else self._open(stack)
            chunk = (self.start if self.pipe else b"") + stream.read(first)
            while chunk:
                yield chunk
                first = min(4 * first, most)
                chunk = stream.read(_to_line_end(stream, first) if self.in_place else first)

    def whole(self) -> str | bytes:
        """The path or, for a library that must seek in a pipe or a compressed file, all the bytes."""
        return os.path.abspath(self.path) if self.in_place else b"".join(self.chunks(2**20, 2**24))

    def _open(self, stack: ExitStack) -> BinaryIO:
        named = self.path != STANDARD_INPUT
        raw = stack.enter_context(open(self.path, "rb")) if named else sys.stdin.buffer  # noqa: SIM115
        start = raw.peek(8) if isinstance(raw, io.BufferedReader) else b""
        for signature, module in _COMPRESSIONS.items():
            if start.startswith(signature):
                self.compression = module
                return cast(BinaryIO, stack.enter_context(importlib.import_module(module).open(raw)))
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


def _to_line_end(stream: BinaryIO, size: int) -> int:
    """The size from `size` up that ends at a line feed, which spares the caller a copy."""
    start = stream.tell()
    stream.seek(start + size)
    size += len(stream.readline(2**16))
    stream.seek(start)
    return size


def damaged(label: str, format: str, error: BaseException) -> ComomentError:
    """The refusal of a file that its library cannot read."""
    reason = str(error).strip().partition("\n")[0].rstrip(".")
    return ComomentError(
        f"{label} is damaged, cut short or not a {format} file ({reason}). "
        "Save or copy it again, or name its format with format= (--format)."
    )
