"""Split lines of text into cells, and infer what separates them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from comoment._sources.files.layout import is_blank, is_value
from comoment._sources.files.options import WHITESPACE

NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", WHITESPACE: WHITESPACE}
_JUDGED_LINES = 40
_WORD = re.compile(r'"([^"]*)"(?!\S)|([^ \t\u3000]+)')


class UnclosedQuote(Exception):
    """Its argument is the line, counted from 0, on which the quote opens."""


@dataclass(frozen=True)
class Dialect:
    """How lines divide into cells."""

    delimiter: str
    cuts: tuple[int, ...] = ()
    """Where aligned columns part, if their cells hold spaces or are left blank."""

    def split(self, text: str) -> tuple[list[list[str]], list[int]]:
        """The rows of a text, and the line on which each starts, counted from 0."""
        lines = io.StringIO(re.sub(r"\r+\n", "\n", text), newline=None).readlines()
        if self.delimiter == WHITESPACE:
            return [self._words(line.rstrip("\n")) for line in lines], list(range(len(lines)))
        if '"' not in text:
            return [line.rstrip("\n").split(self.delimiter) for line in lines], list(range(len(lines)))
        records = list(self._records(lines))
        return [row for row, _ in records], [start for _, start in records]

    def _words(self, line: str) -> list[str]:
        if self.cuts and line.strip() and all(line[cut : cut + 1] in " " for cut in self.cuts):
            return [line[start:end].strip() for start, end in pairwise((0, *self.cuts, None))]
        words = [quoted or bare for quoted, bare in _WORD.findall(line)]
        # The mark of a comment, or of NumPy's header, is no cell.
        return [" ".join(words[:2]), *words[2:]] if line.startswith("# ") else words

    def _records(self, lines: list[str]) -> Iterator[tuple[list[str], int]]:
        def reader(source: Iterator[str], *, strict: bool) -> "csv.Reader":  # type: ignore[name-defined]
            return csv.reader(source, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

        start = 0
        while start < len(lines):
            first, rows = start, reader((lines[at] for at in range(start, len(lines))), strict=True)
            try:
                for row in rows:
                    yield row, start
                    start = first + rows.line_num
            except csv.Error:
                # Text after a closing quote does no harm. A quote left open would swallow the rows below.
                if lines[start].count('"') % 2:
                    raise UnclosedQuote(start) from None
                csv.field_size_limit(max(csv.field_size_limit(), len(lines[start])))
                yield next(reader(iter([lines[start]]), strict=False)), start
                start += 1


def infer_dialect(text: str, delimiter: str | None) -> Dialect:
    """The dialect under which the lines have the most even width, and the most cells that are values."""
    if delimiter not in (None, WHITESPACE):
        return Dialect(str(delimiter))
    lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip() and line[:2] != "# "]
    spread = lines[:5] + lines[5 :: len(lines) // _JUDGED_LINES + 1]
    judged = [line[:20_000] for line in spread if not is_blank([line])]
    # Footnotes have no say. They are what follows the last line that starts or ends with a digit.
    figures = [at for at, line in enumerate(judged) if re.search(r"^\W*\d|\d\W*$", line)]
    judged = judged[: figures[-1] + 1] if len(figures) > 1 and figures[-1] else judged
    scores: dict[Dialect, float] = {}
    for mark in [WHITESPACE] if delimiter else NAMES:
        if mark in text or (mark == WHITESPACE and max(scores.values(), default=0) < 1.8):
            scores[Dialect(mark)] = _score(Dialect(mark), judged)
    best = max(scores, key=scores.__getitem__)
    if best.delimiter == WHITESPACE and (scores[best] or delimiter):
        return Dialect(WHITESPACE, _gutters([line for line in lines if not is_blank([line])]))
    # With one column, a comma is a decimal or thousands mark.
    return best if scores[best] else Dialect("\t" if "," in text else ",")


def _score(dialect: Dialect, lines: list[str]) -> float:
    rows = []
    for line in lines:
        try:
            rows += dialect.split(line)[0]
        except UnclosedQuote:
            rows += dialect.split(line.replace('"', ""))[0]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    whole = sum(is_value(line.strip()) for line in lines)
    named = any(len(row) == width and not all(is_value(cell.strip()) for cell in row) for row in rows)
    if 2 * whole >= len(lines) and len(rows[0]) == 1 and not (named and count > 1):
        return 0  # the lines are single values, such as 1,5
    cells = [cell.strip() for row in [row for row in rows if len(row) == width][-10:] for cell in row[:30]]
    values = sum(map(is_value, cells)) / len(cells)
    score = count / len(rows) * (1 + values)
    if dialect.delimiter != WHITESPACE:
        return score * (1 - sum(";" in cell or "\t" in cell for cell in cells) / len(cells) / 2)
    # Any text has spaces, so they part cells only where some are values and no delimiter is left over.
    leftover = any(re.search(r"[;|]|,\D|\D,|,$", cell) for cell in cells)
    return score * (0.3 if leftover else 0.9) if values else 0


def _gutters(lines: list[str]) -> tuple[int, ...]:
    """Where the columns of an aligned table part, if its words alone do not tell."""
    words = [[quoted or bare for quoted, bare in _WORD.findall(line)] for line in lines[:300]]
    data = [at for at, row in enumerate(words) if len(row) > 1 and any(map(is_value, row[-2:]))]
    first = next((at for at, after in pairwise(data) if after == at + 1), 0)
    data = [at for at in data if at >= first and not lines[at].partition(" ")[0].endswith(":")]
    widths = {len(words[at]) for at in data}
    if not first or not data or (len(widths) == 1 and len(words[first - 1]) <= max(widths)):
        return ()
    table = lines[first - 1 : data[-1] + 1]
    if any("\t" in line for line in table):
        return ()
    inked = [any(char != " " for char in chars) for chars in zip_longest(*table, fillvalue=" ")]
    cuts = [at for at in range(1, len(inked)) if inked[at - 1] and not inked[at]]
    # A gap is inside a cell if no heading follows it, as in "Mazda RX4", or no data, as in "Net sales".
    return tuple(
        start
        for start, end in pairwise((*cuts, len(inked)))
        if table[0][start:end].strip() and any(line[start:end].strip() for line in table[1:])
    )
