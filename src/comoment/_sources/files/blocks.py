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
from comoment._numerics.glance import NOT_ASCII, byte_counts
from comoment._sources.files import paths
from comoment._sources.files.options import option
from comoment._text import NEXT_STEP, Encoding, likely_encoding, named_encoding

if TYPE_CHECKING:
    from concurrent.futures import Future

HEAD_LINES = 100
_FEW_CORES = (os.cpu_count() or 1) <= 4
BLOCK_BYTES = 6 * 2**20  # Shorter ones cost more time, and longer ones only more memory.
LONGEST_LINE = 2**26
SMALL_BLOCK = 2**14  # Python splits one of this size in the time that Polars takes to start
WORTH_AN_IMPORT = 2**20  # and one of this size in the time that Polars takes to load
_LONGEST_QUOTE, _NEAR_QUOTES = 2**20, 2**16  # bytes
# Up to the last lone quote after a word or a figure. It closes a cell or is stray, as in 5" nails, so none is open.
_CLOSED = re.compile(rb'(?s).*(?:[\w()]|[A-Za-z] )"(?=[^"])')
_MANY_COLUMNS = 32  # Each column of each block has a fixed cost, so this many get longer blocks.

Parsed = TypeVar("Parsed")


class Block:
    """Some text as bytes. One pass over a long block counts all that its checks will ask about."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._counts: dict[bytes, int] = {}

    def count(self, mark: bytes) -> int:
        """How often an ASCII byte occurs, or one of the pairs in `glance.COUNTED`."""
        if len(self.data) < SMALL_BLOCK:
            return self.data.count(mark) if mark[:1] in self.data else 0
        if mark not in self._counts:
            self._counts = self._counts or byte_counts(self.data, b",")
        if mark not in self._counts:
            self._counts |= byte_counts(self.data, mark)
        return self._counts[mark]

    def is_ascii(self) -> bool:
        return self.data.isascii() if len(self.data) < SMALL_BLOCK else not self.count(NOT_ASCII)

    def has_lone_return(self) -> bool:
        """Whether some carriage return has no line feed after it, and so ends a line itself."""
        return self.count(b"\r") > self.count(b"\r\n")

    def changed_to(self, data: bytes) -> "Block":
        """A slice of all the bytes, like a sum with none, is the same object, and keeps its counts."""
        return self if data is self.data else Block(data)


class TextFile:
    """A text file: its `head`, which is kept, and all its blocks."""

    def __init__(self, file: paths.Input, encoding: str | None, *, quotes: bool) -> None:
        self.file, self._quotes = file, quotes
        self.encoding = named_encoding(encoding) if encoding else None
        """None while all that was seen is ASCII."""
        self.head, self.complete = b"", True
        lines = 0
        for block in self._rows(self._utf8(file.chunks(paths.HEAD_BYTES, BLOCK_BYTES, peek=True))):
            self.head += block.data
            lines += block.count(b"\n") - (block.data.count(b"\n#") if block.count(b"#") else 0)
            if len(self.head) >= (paths.HEAD_BYTES // 2 if lines >= HEAD_LINES else BLOCK_BYTES):
                self.complete = False
                break

    def blocks(self, first_line: int = 1, *, columns: int = 1, peek: bool = False) -> Iterator[Block]:
        """Whole rows, from a line on. To `peek` leaves a pipe unread, so it may not reach the end."""
        size = BLOCK_BYTES * (2 if columns >= _MANY_COLUMNS else 1)
        # Cutting the header off the first block would copy the rest.
        *lines, rest = self.head.split(b"\n", first_line - 1)
        top = self.head[: len(self.head) - len(rest)]
        skips = not (self.complete or self._is_recoded) and self.file.can_skip(top)
        chunks = self.file.chunks(size, size, peek=peek, skip=len(top) if skips else 0)
        passed = 1 + len(lines) if skips else 1
        for block in [Block(self.head)] if self.complete else self._rows(self._utf8(chunks)):
            start = 0
            while passed < first_line and start < len(block.data):
                start, passed = block.data.index(b"\n", start) + 1, passed + 1
            if start < len(block.data):
                yield block.changed_to(block.data[start:])

    def head_from(self, line: int) -> bytes:
        """About as much as the head holds, from a later line on."""
        first = b"".join(block.data for block in islice(self.blocks(line, peek=True), 2))
        pieces = self.pieces(first, len(first) // len(self.head) + 1)
        return pieces[0].data if pieces else b""

    def pieces(self, data: bytes, count: int) -> list[Block]:
        """Whole rows, cut into about `count` blocks."""
        size = len(data) // count + 1
        return list(self._rows(Block(data[start : start + size]) for start in range(0, len(data), size)))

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

    @property
    def _is_recoded(self) -> bool:
        return self.encoding is not None and not self.encoding.name.startswith("utf-8")

    def _rows(self, chunks: Iterator[Block]) -> Iterator[Block]:
        """The same text, cut only where rows end. A last row without a line feed stays with those above it."""
        held = carry = b""
        for chunk in chunks:
            if held:
                yield Block(held)
            block = chunk.changed_to(carry + chunk.data)
            if block.has_lone_return():
                # One at the very end may yet be half of a pair.
                block = Block(re.sub(rb"\r+\n|\r(?!\r*\Z)", b"\n", block.data))
            cut = self._boundary(block)
            carry = block.data[cut:]
            held = block.data[:cut] if carry else b""
            if cut and not carry:
                yield block
            if len(carry) > LONGEST_LINE:
                raise ComomentError(
                    f"{self.file.label} has a line of more than {LONGEST_LINE >> 20} MB. "
                    "Save the table with one row to a line."
                )
        if rest := held + carry.rstrip(b"\x1a\0\r"):  # the padding and end mark that old programs leave
            yield Block(rest if rest.endswith(b"\n") else rest + b"\n")

    def _boundary(self, block: Block) -> int:
        """The end of the last whole row. A line break between quotes ends no row."""
        data = block.data
        last = cut = data.rfind(b"\n") + 1
        if not (self._quotes and block.count(b'"')):
            return last
        end = data.rfind(b'"', 0, last) + 2
        if closed := _CLOSED.match(data, max(end - _NEAR_QUOTES, 0), end):
            quotes = data.count(b'"', closed.end(), last)
        else:
            quotes = block.count(b'"') - data.count(b'"', last)
        while quotes % 2 and cut and last - cut < _LONGEST_QUOTE:
            cut, later = data.rfind(b"\n", 0, cut - 1) + 1, cut
            quotes -= data.count(b'"', cut, later)
        return last if quotes % 2 else cut  # With no even count nearby, the odd quote is a stray one.

    def _utf8(self, chunks: Iterator[bytes]) -> Iterator[Block]:
        decoder, first = None, True
        try:
            for chunk in map(Block, chunks):
                # ASCII reads the same in every encoding, so there is nothing to judge until another byte comes.
                if self.encoding is None and (not chunk.is_ascii() or (first and _is_wide(chunk.data))):
                    self.encoding = self._judged(chunk.data)
                if decoder is None and self.encoding and self._is_recoded:
                    decoder = codecs.getincrementaldecoder(self.encoding.name)()
                data = decoder.decode(chunk.data).encode() if decoder else chunk.data
                yield chunk.changed_to(data.removeprefix(codecs.BOM_UTF8) if first else data)
                first = False
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError:
            name = self.encoding.name if self.encoding else "readable"
            raise ComomentError(f"{self.file.label} is not {name} text. {NEXT_STEP}") from None

    def _judged(self, chunk: bytes) -> Encoding:
        encoding = likely_encoding(chunk if _is_wide(chunk) else chunk.rstrip(b"\0"))
        if encoding is None:
            raise ComomentError(
                f"{self.file.label} is neither text nor in a format that comoment knows. Save it as CSV or "
                f"Parquet, or give {option('format')} or {option('encoding')}."
            )
        return encoding


def _is_wide(data: bytes) -> bool:
    """Whether some text has nulls, as in UTF-16, other than as padding at its end."""
    return b"\0" in data.rstrip(b"\0")


def is_small(size: int) -> bool:
    """Whether a block of so many bytes is read sooner without Polars."""
    return size < (SMALL_BLOCK if "polars" in sys.modules else WORTH_AN_IMPORT)


def parsed(blocks: Iterator[Block], parse: Callable[[Block], Parsed]) -> Iterator[tuple[Block, Parsed]]:
    """Each block with what `parse` makes of it, in order."""
    first = next(blocks, None)
    if first and len(first.data) < BLOCK_BYTES // 2:  # It is probably the only one, and not worth a thread.
        yield first, parse(first)
        first = next(blocks, None)
    if first is None:
        return
    from concurrent.futures import ThreadPoolExecutor

    # Polars spreads each block over the cores; a second and third block fill the gaps between them.
    workers = 2 if _FEW_CORES else 4
    pool = ThreadPoolExecutor(workers, "comoment-read")
    queue: deque[tuple[Block, Future[Parsed]]] = deque([(first, pool.submit(parse, first))])
    del first
    try:
        while queue:
            for block in islice(blocks, workers + 1 - len(queue)):
                queue.append((block, pool.submit(parse, block)))
            block, future = queue.popleft()
            yield block, future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
