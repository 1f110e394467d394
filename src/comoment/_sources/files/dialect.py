"""Split lines of text into cells, and infer what separates them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from comoment._cells.looks import Look, is_value, look_of
from comoment._cells.numbers import is_number
from comoment._language import phrase
from comoment._sources.files.body import COMMENT_MARKS, is_blank
from comoment._sources.files.options import WHITESPACE

NAMES = {
    "\t": phrase("tab"),
    ";": phrase("semicolon"),
    ",": phrase("comma"),
    "|": phrase("bar"),
    WHITESPACE: phrase("whitespace"),
}
_JUDGED_LINES = 40
_WORD = re.compile(r'"([^"]*)"(?!\S)|([^ \t\u3000]+)')
_QUOTED = re.compile(r'(?<![^\t;,|])"[^\W\d][^"]*"(?![^\t;,|])')  # a whole cell of words
_ANY_QUOTED = re.compile(r'"(?<![^\t;,|\n]")(?:[^"]++|"")*+"(?![^\t;,|\n])')
_LEFT_OVER = r"[;|]|,\D|\D,|,$"  # a delimiter that is no part of a number
_COMMENT = re.compile(rf"\s*(?:{COMMENT_MARKS})+ ")


class OpenQuote(list[str]):
    """The cells of a line on which a quote opens, and is not closed where a cell ends."""


@dataclass(frozen=True)
class Dialect:
    """How lines divide into cells."""

    delimiter: str
    cuts: tuple[int, ...] = ()
    """Where aligned columns part, if their cells hold spaces or are left blank."""

    ends: tuple[int, ...] = ()
    """Where each column ends, if all are aligned to the right. Figures that fill theirs may run together."""

    def split(self, lines: list[str], first: int = 1) -> tuple[list[list[str]], Sequence[int]]:
        """The rows of some lines, and the number of the line on which each starts."""
        numbers = range(first, first + len(lines))
        if self.delimiter == WHITESPACE:
            return list(map(self._words, lines)), numbers
        if '"' not in "".join(lines):
            return [line.split(self.delimiter) for line in lines], numbers
        records = list(self._records(lines))
        return [row for row, _ in records], [first + start for _, start in records]

    def _words(self, line: str) -> list[str]:
        comment = _COMMENT.match(line)
        is_aligned = self.cuts and line.strip() and all(line[cut : cut + 1] in ("", " ") for cut in self.cuts)
        if is_aligned and not comment:
            return [line[start:end].strip() for start, end in pairwise((0, *self.cuts, None))]
        words = [quoted or bare for quoted, bare in _WORD.findall(line)] or [""]
        if "(" in line:
            words = _with_units(words)
        if comment:  # Its mark is no cell, and it may list the names with commas.
            return [word.rstrip(",") for word in [" ".join(words[:2]), *words[2:]]]
        if len(words) < len(self.ends) and len(line.rstrip()) == self.ends[-1]:
            cells = [line[start:end].strip() for start, end in pairwise((0, *self.ends))]
            return words if any(look_of(cell) is Look.TEXT for cell in cells) else cells
        return words

    def _records(self, lines: list[str]) -> Iterator[tuple[list[str], int]]:
        # A quote after padding must still open its cell. Otherwise cells stay as typed, as in any other block.
        text = "\n".join(lines)
        is_padded = self.delimiter == " " or (
            ' "' in text and re.search(f'(?m)(?:^|{re.escape(self.delimiter)}) +"', text)
        )

        def reader(start: int, end: int, *, strict: bool) -> "csv.Reader":  # type: ignore[name-defined]
            source = (lines[at] + "\n" for at in range(start, end))
            return csv.reader(
                source, delimiter=self.delimiter, skipinitialspace=bool(is_padded), strict=strict
            )

        start = 0
        while start < len(lines):
            first, rows = start, reader(start, len(lines), strict=True)
            try:
                for row in rows:
                    if first + rows.line_num > start + 1 and _COMMENT.match(lines[start]):
                        raise csv.Error  # a quote in a comment opens nothing
                    yield row or [""], start
                    start = first + rows.line_num
            except csv.Error:
                # Text after a closing quote does no harm. A quote left open would swallow the rows below.
                csv.field_size_limit(max(csv.field_size_limit(), len(lines[start]) + 1))
                row = next(reader(start, start + 1, strict=False))
                yield OpenQuote(row) if lines[start].count('"') % 2 else row, start
                start += 1


def _with_units(words: list[str]) -> list[str]:
    """Join a name to its unit, as in "Time (s)"."""
    joined = words[:1]
    for before, word in pairwise(words):
        if re.fullmatch(r"\([^\d()][^()]*\)", word) and before[:1].isalpha() and look_of(word) is Look.TEXT:
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def lines_of(text: str) -> list[str]:
    """The lines of a text that ends with a line feed."""
    return text.replace("\r\n", "\n").split("\n")[:-1]


def infer_dialect(lines: list[str], delimiter: str | None) -> Dialect:
    """The dialect under which the lines have the most even width, and the most cells that are values."""
    if delimiter == WHITESPACE:
        return _aligned(lines)
    # The later lines of a quoted remark are no rows, and the marks in them part nothing.
    records = _ANY_QUOTED.sub(lambda cell: "text" if "\n" in cell[0] else cell[0], "\n".join(lines))
    visible = [line for line in records.split("\n") if line.strip() and not _COMMENT.match(line)] or lines
    # Prose above and below has no say. The lines that count have figures, or come just before one that has.
    figures = [at for at, line in enumerate(visible) if _has_figures(line[:200])]
    if len(figures) > 1:
        visible = [visible[at] for at in sorted({*figures, *(at - 1 for at in figures if at)})]
    spread = visible[:2] + visible[2 :: len(visible) // _JUDGED_LINES + 1]
    judged = [line[:20_000] for line in spread if not is_blank([line])]
    scores: dict[Dialect, float] = {}
    for mark in NAMES:
        if any(mark in line for line in judged) or (
            mark == WHITESPACE and max(scores.values(), default=0) < 1.8
        ):
            scores[Dialect(mark)] = _score(Dialect(mark), judged)
    best = max(scores, key=scores.__getitem__)
    if not scores[best]:  # With one column, a comma is a decimal or thousands mark.
        return Dialect("\t" if any("," in line for line in lines) else ",")
    return _aligned(lines) if best.delimiter == WHITESPACE else best


def only_delimiter(lines: list[str]) -> str | None:
    """The delimiter of a file that leaves no doubt: the only one there is, as often in the names as in the rows."""
    judged = [_QUOTED.sub("text", line) if '"' in line else line for line in lines[:4] + lines[-2:]]
    text = "".join(judged)
    marks = [mark for mark in "\t;,|" if mark in text]
    if (
        len(marks) != 1
        or not re.search(r"\d", judged[-1])
        or len({line.count(marks[0]) for line in judged}) > 1
    ):
        return None
    may_be_spaced = " " in judged[-1] and not re.search(_LEFT_OVER, judged[-1])
    return marks[0] if re.match(r"\W*[^\W\d]", text) and not may_be_spaced else None


def _has_figures(line: str) -> bool:
    return bool(re.search(r"^\W*\d|\d\W*$|[,;\t|]\W*\d[\d.,]*\W*[,;\t|]", line))


def _score(dialect: Dialect, lines: list[str]) -> float:
    rows = [dialect.split([line.replace('"', "") if line.count('"') % 2 else line])[0][0] for line in lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    named = any(len(row) == width and not all(map(is_value, row)) for row in rows)
    if 2 * sum(map(is_value, lines)) >= len(lines) and len(rows[0]) == 1 and not (named and count > 1):
        return 0  # the lines are single values, such as 1,5
    cells = [cell.strip() for row in [row for row in rows if len(row) == width][-10:] for cell in row[:30]]
    if any(len(row) == width and all(row[1:]) and not any(map(is_value, row)) for row in rows):
        cells = list(filter(None, cells)) or cells  # Each column has a name, so an empty cell is a gap.
    values = sum(map(is_value, cells)) / len(cells)
    score = count / len(rows) * (1 + values)
    if dialect.delimiter != WHITESPACE:
        return score * (1 - sum(";" in cell or "\t" in cell for cell in cells) / len(cells) / 2)
    # Any text has spaces, so they part cells only where some are values and no delimiter is left over.
    leftover = any(re.search(_LEFT_OVER, cell) for cell in cells)
    return score * (0.3 if leftover else 0.9) if values else 0


def _aligned(lines: list[str]) -> Dialect:
    judged = [line for line in lines[:: len(lines) // 200 + 1] if _has_figures(line[:200])]
    ends = Counter(tuple(word.end() for word in _WORD.finditer(line)) for line in judged)
    usual, count = ends.most_common(1)[0] if ends else ((), 0)
    if count > max(3, 0.7 * len(judged)) and all(map(is_value, judged[len(judged) // 2].split())):
        return Dialect(WHITESPACE, ends=usual)
    return Dialect(WHITESPACE, _gutters(lines))


def _gutters(all_lines: list[str]) -> tuple[int, ...]:
    """Where the columns of an aligned table part, if its words alone do not tell."""
    lines = [line for line in all_lines if not is_blank([line]) and not _COMMENT.match(line)][:300]
    words = Dialect(WHITESPACE).split(lines)[0]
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
    gaps = [at for at in range(1, len(inked)) if inked[at - 1] and not inked[at]]
    # A gap is inside a cell if no heading follows it, as in "Mazda RX4", or no data, as in "Net sales".
    cuts = tuple(
        start
        for start, end in pairwise((*gaps, len(inked)))
        if table[0][start:end].strip() and any(line[start:end].strip() for line in table[1:])
    )
    # Figures that would share a cell show that the line above them is prose, or names only some columns.
    cells = [cell.split() for cell in Dialect(WHITESPACE, cuts).split(table[1:2])[0][0]]
    return () if any(len(cell) > 1 and all(map(is_number, cell)) for cell in cells) else cuts
