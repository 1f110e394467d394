"""Cut a text file into blocks of whole lines in UTF-8, and parse blocks on several threads."""

import codecs
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from comoment._errors import ComomentError
from comoment._sources.files import paths
from comoment._sources.files.options import option
from comoment._text import NEXT_STEP, Encoding, likely_encoding, named_encoding

if TYPE_CHECKING:
    from concurrent.futures import Future

HEAD_LINES = 100
_FEW_CORES = (os.cpu_count() or 1) <= 4
BLOCK_BYTES = 2**22 if _FEW_CORES else 2**23
LONGEST_LINE = 2**26
SMALL_BLOCK = 2**14  # Python splits one of this size in the time that Polars takes to start
WORTH_AN_IMPORT = 2**20  # and one of this size in the time that Polars takes to load
_LONGEST_QUOTE = 2**20
_RUN = 2**18  # items that are compared at once, within the cache
_COLUMNS_A_BLOCK = 32  # Each column of each block has a fixed cost, so more columns get longer blocks.

Parsed = TypeVar("Parsed")


class TextFile:
    """A text file: its `head`, which is kept, and all its blocks."""

    def __init__(self, file: paths.Input, encoding: str | None, *, quotes: bool) -> None:
        self.file, self._quotes = file, quotes
        self.encoding = named_encoding(encoding) if encoding else None
        """None while all that was seen is ASCII."""
        self.head, self.complete = b"", True
        for block in self._lines(file.chunks(paths.HEAD_BYTES, BLOCK_BYTES, peek=True)):
            self.head += block
            lines = self.head.count(b"\n") - (self.head.count(b"\n#") if b"#" in self.head else 0)
            if len(self.head) >= (paths.HEAD_BYTES // 2 if lines >= HEAD_LINES else BLOCK_BYTES):
                self.complete = False
                break

    def blocks(self, first_line: int = 1, *, columns: int = 1, peek: bool = False) -> Iterator[bytes]:
        """Whole rows, from a line on. To `peek` leaves a pipe unread, so it may not reach the end."""
        size = BLOCK_BYTES * min(columns // _COLUMNS_A_BLOCK + 1, 3)
        chunks = self.file.chunks(size, size, peek=peek)
        passed = 1
        for block in [self.head] if self.complete else self._lines(chunks):
            start = 0
            while passed < first_line and start < len(block):
                start, passed = block.index(b"\n", start) + 1, passed + 1
            if start < len(block):
                yield block[start:]

    def head_from(self, line: int) -> bytes:
        """About as much as the head holds, from a later line on."""
        first = b"".join(islice(self.blocks(line, peek=True), 2))
        return next(iter(self.pieces(first, len(first) // len(self.head) + 1)), b"")

    def pieces(self, block: bytes, count: int) -> list[bytes]:
        """A block cut into about `count` smaller ones."""
        size, start, pieces = len(block) // count + 1, 0, []
        while start < len(block):
            piece = block[start : block.find(b"\n", start + size) + 1 or None]
            pieces.append(piece[: self._boundary(piece)])
            start += len(pieces[-1])
        return pieces

    def decode(self, data: bytes, line: int) -> str:
        """The text of a block that starts on this line."""
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            line += data.count(b"\n", 0, error.start)
            raise ComomentError(
                f"{self.file.label}, line {line}: this is not utf-8 text. {NEXT_STEP}"
            ) from None

    def expected_rows(self) -> int | None:
        """The file's size in lines as long as those of its head."""
        if not self.file.in_place:
            return None
        return self.head.count(b"\n") * os.path.getsize(self.file.path) // len(self.head)

    def _lines(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        carry = b""
        for chunk in self._utf8(chunks):
            if carry.endswith(b"\r") or has_lone_return(chunk):
                # One at the very end may yet be half of a pair.
                chunk, carry = re.sub(rb"\r+\n|\r(?!\r*\Z)", b"\n", carry + chunk), b""
            chunk = carry + chunk
            cut = self._boundary(chunk)
            if cut:
                yield chunk[:cut]
            carry = chunk[cut:]
            if len(carry) > LONGEST_LINE:
                raise ComomentError(
                    f"{self.file.label} has a line of more than {LONGEST_LINE >> 20} MB. "
                    "Save the table with one row to a line."
                )
        if carry := carry.rstrip(b"\x1a\0\r"):  # the padding and end mark that old programs leave
            yield carry if carry.endswith(b"\n") else carry + b"\n"

    def _boundary(self, data: bytes) -> int:
        """The end of the last whole row. A line break between quotes ends no row."""
        last = cut = data.rfind(b"\n") + 1
        if not self._quotes or b'"' not in data:
            return last
        quotes = count_of(b'"', data) - data.count(b'"', cut)
        while quotes % 2 and cut and last - cut < _LONGEST_QUOTE:
            cut, later = data.rfind(b"\n", 0, cut - 1) + 1, cut
            quotes -= data.count(b'"', cut, later)
        # With no even count nearby, the odd quote is a stray one, as in 5" nails.
        return last if quotes % 2 or not cut else cut

    def _utf8(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        decoder, first = None, True
        try:
            for chunk in chunks:
                # ASCII reads the same in every encoding, so there is nothing to judge until another byte comes.
                if self.encoding is None and (not chunk.isascii() or (first and b"\0" in chunk)):
                    self.encoding = self._judged(chunk)
                if decoder is None and self.encoding and not self.encoding.name.startswith("utf-8"):
                    decoder = codecs.getincrementaldecoder(self.encoding.name)()
                if decoder:
                    chunk = decoder.decode(chunk).encode()
                yield chunk.removeprefix(codecs.BOM_UTF8) if first else chunk
                first = False
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError:
            name = self.encoding.name if self.encoding else "readable"
            raise ComomentError(f"{self.file.label} is not {name} text. {NEXT_STEP}") from None

    def _judged(self, chunk: bytes) -> Encoding:
        encoding = likely_encoding(chunk)
        if encoding is None:
            raise ComomentError(
                f"{self.file.label} is neither text nor in a format that comoment knows. Save it as CSV or "
                f"Parquet, or give {option('format')} or {option('encoding')}."
            )
        return encoding


def count_of(mark: bytes, data: bytes) -> int:
    """How often a byte, or a pair of different bytes, occurs."""
    if len(data) < SMALL_BLOCK:
        return data.count(mark)
    import numpy as np  # ten times as fast as bytes.count, and it lets other threads run

    # A pair may start at an even place or an odd one.
    dtype = np.dtype(f"u{len(mark)}")
    views = [np.frombuffer(data, dtype, (len(data) - at) // len(mark), at) for at in range(len(mark))]
    runs = (view[start : start + _RUN] for view in views for start in range(0, len(view), _RUN))
    code = np.frombuffer(mark, dtype)[0]
    return sum(int(np.count_nonzero(run == code)) for run in runs)


def has_lone_return(data: bytes) -> bool:
    """Whether some carriage return has no line feed after it, and so ends a line itself."""
    return b"\r" in data and count_of(b"\r", data) > count_of(b"\r\n", data)


def is_small(block: bytes) -> bool:
    """Whether a block is read sooner without Polars."""
    return len(block) < (SMALL_BLOCK if "polars" in sys.modules else WORTH_AN_IMPORT)


def parsed(blocks: Iterator[bytes], parse: Callable[[bytes], Parsed]) -> Iterator[tuple[bytes, Parsed]]:
    """Each block with what `parse` makes of it, in order."""
    first = list(islice(blocks, 2))
    if len(first) < 2:
        yield from ((block, parse(block)) for block in first)
        return
    from concurrent.futures import ThreadPoolExecutor

    # Polars spreads each block over the cores; a second and third block fill the gaps between them.
    workers = 2 if _FEW_CORES else 4
    pool = ThreadPoolExecutor(workers, "comoment-read")
    queue: deque[tuple[bytes, Future[Parsed]]] = deque((block, pool.submit(parse, block)) for block in first)
    del first
    try:
        while queue:
            for block in islice(blocks, workers + 1 - len(queue)):
                queue.append((block, pool.submit(parse, block)))
            block, future = queue.popleft()
            yield block, future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
