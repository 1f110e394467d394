"""Cut a text file into blocks of whole lines in UTF-8, and parse blocks on several threads."""

import codecs
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from comoment._errors import ComomentError
from comoment._sources.files.options import option
from comoment._sources.files.paths import Input
from comoment._text import NEXT_STEP, encoding_of

HEAD_BYTES = 2**16  # the layout and the types are inferred from the first block
HEAD_LINES = 100
BLOCK_BYTES = 2**23
TAIL_BYTES = 2**13  # footnotes are looked for in the last block, which is about this long
LONGEST_LINE = 2**26
_LONGEST_QUOTE = 2**20
PIPE_BLOCKS = 6  # how far a pipe is read ahead to settle what its first block leaves open

T = TypeVar("T")


class Block(NamedTuple):
    """Whole lines, each with its line feed."""

    data: bytes
    last: bool


class Text:
    """A text file as a first block, which is kept, and the blocks after it."""

    def __init__(self, file: Input, encoding: str | None, *, quotes: bool) -> None:
        self.file, self.quotes = file, quotes
        self.encoding = encoding and encoding_of(b"", encoding)
        self._chosen, self._any_quote = self.encoding, False
        self._pipe = self._blocks()
        self.head = next(self._pipe)
        self._kept = list(islice(self._pipe, PIPE_BLOCKS)) if file.pipe else []
        if not file.pipe:
            self._pipe = iter(())

    def rest(self, *, peek: bool = False) -> Iterator[Block]:
        """The blocks after the first. To `peek` leaves a pipe unread, so it may not reach the end."""
        if self.file.pipe:
            return chain(self._kept, () if peek else self._pipe)
        return iter(()) if self.head.last else islice(self._blocks(), 1, None)

    def is_quoted(self, data: bytes) -> bool:
        """Whether a block has a quote. Cutting the blocks has already searched each of them for one."""
        return self._any_quote and b'"' in data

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
        """The file's size in lines as long as those of its first block."""
        lines = self.head.data.count(b"\n")
        if self.head.last:
            return lines
        return lines * os.path.getsize(self.file.path) // len(self.head.data) if self.file.in_place else None

    def _blocks(self) -> Iterator[Block]:
        blocks = self._lines()
        held, first = next(blocks, b""), True
        for data in blocks:
            too_few = first and len(held) < BLOCK_BYTES and held.count(b"\n") < HEAD_LINES
            if too_few or len(data) < TAIL_BYTES:
                held += data
            else:
                yield Block(held, False)
                held, first = data, False
        if not first and (cut := self._boundary(held, len(held) - TAIL_BYTES)):
            yield Block(held[:cut], False)
            held = held[cut:]
        yield Block(held, True)

    def _lines(self) -> Iterator[bytes]:
        carry = b""
        for chunk in self._utf8():
            if chunk.find(b"\n") in (-1, len(chunk) - 1) or re.search(rb"\r[^\n]", chunk[:4096]):
                # Lone carriage returns end the lines. One at the very end may yet be half of a pair.
                chunk, carry = re.sub(rb"\r+\n|\r(?!\Z)", b"\n", carry + chunk), b""
            cut = self._boundary(chunk, len(chunk), carry.count(b'"'))
            if cut:
                yield carry + chunk[:cut]
            carry = chunk[cut:] if cut else carry + chunk
            if len(carry) > LONGEST_LINE:
                raise ComomentError(
                    f"{self.file.label} has a line of more than {LONGEST_LINE >> 20} MB. "
                    "Save the table with one row to a line."
                )
        if carry := carry.rstrip(b"\x1a\0"):  # the padding and end mark that old programs leave
            yield carry if carry.endswith(b"\n") else carry + b"\n"

    def _boundary(self, data: bytes, end: int, quotes_before: int = 0) -> int:
        """The start of the last row that starts by `end`. A line break between quotes ends no row."""
        last = cut = data.rfind(b"\n", 0, max(end, 0)) + 1
        if not self.quotes or not (quotes_before or b'"' in data):
            return last
        self._any_quote = True
        quotes = quotes_before + data.count(b'"', 0, cut)
        while quotes % 2 and cut and last - cut < _LONGEST_QUOTE:
            cut, later = data.rfind(b"\n", 0, cut - 1) + 1, cut
            quotes -= data.count(b'"', cut, later)
        # With no even count nearby, the odd quote is a stray one, as in 5" nails.
        return last if quotes % 2 or not cut else cut

    def _utf8(self) -> Iterator[bytes]:
        decoder, encoding, first = None, self._chosen, True
        try:
            for chunk in self.file.chunks(HEAD_BYTES, BLOCK_BYTES):
                # ASCII reads the same in every encoding, so the first other byte is what there is to judge.
                if encoding is None and (not chunk.isascii() or (first and b"\0" in chunk)):
                    other = len(chunk) - len(chunk.lstrip(bytes(range(1, 128))))
                    self.encoding = encoding = self._detect(chunk[chunk.rfind(b"\n", 0, other) + 1 :])
                if decoder is None and encoding not in (None, "utf-8", "utf-8-sig"):
                    decoder = codecs.getincrementaldecoder(str(encoding))()
                if decoder:
                    chunk = decoder.decode(chunk).encode()
                yield chunk.removeprefix(codecs.BOM_UTF8) if first else chunk
                first = False
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError:
            raise ComomentError(f"{self.file.label} is not {encoding} text. {NEXT_STEP}") from None

    def _detect(self, data: bytes) -> str:
        try:
            return encoding_of(data)
        except ComomentError:
            raise ComomentError(
                f"{self.file.label} is neither text nor in a format that comoment knows. Save it as CSV or "
                f"Parquet, or give {option('format')} or {option('encoding')}."
            ) from None


def parsed(blocks: Iterator[Block], parse: Callable[[bytes], T | None]) -> Iterator[tuple[Block, T | None]]:
    """Each block with what `parse` makes of it, in order. The last block is left to the caller."""
    # Polars spreads each block over the cores; a second and third block fill the gaps between them.
    workers = 2 if (os.cpu_count() or 1) <= 4 else 4
    pool = ThreadPoolExecutor(workers, "comoment-read")
    queue: deque[tuple[Block, Future[T | None] | None]] = deque()
    try:
        for block in chain(blocks, [None]):
            if block:
                queue.append((block, None if block.last else pool.submit(parse, block.data)))
            while len(queue) > (workers if block else 0):
                done, future = queue.popleft()
                yield done, future.result() if future else None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
