"""Lines of tokens, each with its place, whatever parts the cells: a delimiter or spaces."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from comoment._cells.numbers import DASHES, narrowed
from comoment._errors import ComomentError
from comoment._stats.printed.markup import markdown_cells

# One character for one, so that a match in the narrowed text also spans the text as printed.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2460 + k: 49 + k for k in range(9)}
_NARROW |= dict.fromkeys(map(ord, DASHES), ord("-"))

_DIGITS = r"(?:[.,·]\d+|\d+(?:[.,·]\d+)*\.?)"
_NUMBER = rf"[-+ー▲△]?{_DIGITS}(?:[eE][-+]?\d+|/\d+)?"
# Any sign may stand for significance; those that could change a figure's meaning may not.
_MARK = r"(?:[^\w\s()\[\]%/<>=≤≥.\-▲△±]|[ᵃ-ᶿʰ-ʸˢ⁰¹²³⁴-⁹ⁿ]|\([*†]+\))"
_TOKEN = re.compile(
    rf"""
    (?P<interval>[\[(]\s*{_NUMBER}(?:,\s|,(?=-?\d*\.)|\s*[;~〜]|\sto\s)\s*{_NUMBER}\s*[\])]
      | \((?:p\s*[<=]|<)\s*{_NUMBER}\))
  | (?:[*†±$]{{0,3}})(?P<open>[(\[]\s?)?(?P<figure>{_NUMBER})(?(open){_MARK}*\s?[)\]])
    (?:(?<=[.,]\d\d)|(?<=[.,]\d\d\d)|(?P<short>))(?(short)|(?:[a-d]|n\.?s\.?)?){_MARK}*(?=[\s(\[±]|$)
  | (?P<gap>(?:[-ー─.…_]+|\(-+\)|NA|NaN|nan|<NA>|[nN]/[aA]|null|\.[a-d])(?=\s|$))
  | (?P<mark>(?:{_MARK}|±)+(?=\s|$))
  | [=<>≤≥]\s*{_NUMBER}\S* | \S*[=<>≤≥]\s+{_NUMBER}\S* | \S+
    """,
    re.VERBOSE | re.UNICODE,
)
_KINDS: tuple[Literal["figure", "gap", "mark"], ...] = ("figure", "gap", "mark")


class Token(NamedTuple):
    kind: Literal["word", "figure", "gap", "mark"]
    """A gap is a placeholder such as a dash; a mark is a star or an interval, which holds no figure."""
    text: str
    start: int
    end: int
    """Places count cells in a delimited line, and character widths in any other."""
    apart: bool = False
    """Whether more than one space parts it from the token before."""
    figure: str = ""
    enclosed: bool = False

    @property
    def whole(self) -> int | None:
        """The value of a short figure that has only digits."""
        digits = self.figure.removesuffix(".")
        return int(digits) if digits.isdecimal() and len(digits) < 19 else None

    @property
    def is_decimal(self) -> bool:
        return re.search(r"[.,·]\d", self.figure) is not None

    @property
    def is_one(self) -> bool:
        return re.fullmatch(r"1(?:[.,·]0*)?", self.figure) is not None

    @property
    def suits_diagonal(self) -> bool:
        return self.kind == "gap" or self.enclosed or self.is_one


class TokenLine(NamedTuple):
    text: str
    tokens: list[Token]
    delimited: bool


def text_lines(text: str) -> list[TokenLine]:
    """Split at the delimiter that leaves one figure in a cell or, if there is none, at spaces."""
    rows = text.split("\n")
    sample = [row[:2000] for row in rows if re.search(r"\d", row)][:60]
    loose = sum(token.kind == "figure" for row in sample for token in _scan(row))
    for delimiter in "\t|;,":
        if sum(delimiter in row for row in sample) > (len(sample) > 2):
            counts = [_figure_count(cell) for row in _split(sample, delimiter) for cell in row]
            single = counts.count(1)
            if single > 4 * sum(count > 1 for count in counts) and 2 * single >= loose:
                return cell_lines(_split(rows, delimiter), delimiter if delimiter in ",;" else " ")
    spaced = (row.replace("|", " ").replace('"', " ").replace("\t", " \t").expandtabs() for row in rows)
    return [TokenLine(row.strip(), list(_scan(row)), False) for row in spaced]


def cell_lines(rows: Iterable[list[str]], delimiter: str = " ") -> list[TokenLine]:
    """Lines from cells that are already apart."""
    return [
        TokenLine(
            delimiter.join(row).strip(delimiter + " "),
            [token for place, cell in enumerate(row) for token in _cell_tokens(cell, place)],
            True,
        )
        for row in rows
    ]


def _split(rows: list[str], delimiter: str) -> list[list[str]]:
    if delimiter == "|":
        return [markdown_cells(row) for row in rows]
    try:
        return list(csv.reader((row + "\n" for row in rows), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        raise ComomentError("A quotation mark in the table is never closed. Close or remove it.") from None


def _figure_count(cell: str) -> int:
    """The figures at the end of a cell, leaving out asides such as the SD of `3.2 (0.4)` and `3.2 ± 0.4`."""
    tokens = _cell_tokens(cell.partition("±")[0], 0)
    if tokens and tokens[0].kind == "word":
        return 2 if sum(token.is_decimal for token in _scan(cell)) > 1 else 0
    return sum(token.kind == "figure" and not (k and token.enclosed) for k, token in enumerate(tokens))


def _cell_tokens(cell: str, place: int) -> list[Token]:
    cell = " ".join(cell.split())
    # Within one cell, a space cannot part a figure from its sign or its thousands; ' and =" " guard text.
    joined = re.sub(r"""^'(?=[-+.(\d])|^="|"$|(?<=^[-−–－]) (?=[.,\d])""", "", cell)
    if re.fullmatch(r"[-−]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?", joined):
        joined = re.sub("[ '’]", "", joined)
    tokens = list(_scan(joined))
    if tokens[1:] and tokens[-1].text == "NA":
        return [Token("word", cell, place, place + 1, True)]
    if any(token.kind == "word" for token in tokens) and not tokens[0].is_decimal:
        return [Token("word", cell, place, place + 1, True)]
    kept = tokens[:1] + [token for token in tokens[1:] if token.kind == "figure"]
    if (
        kept
        and kept[0].is_decimal
        and any(token.kind == "word" and "<" not in token.text for token in tokens)
    ):
        kept = kept if re.search(r"\bn\.?s\b|\bp\b", cell) else [Token("word", cell, 0, 0)]
    return [token._replace(start=place, end=place + 1, apart=not k) for k, token in enumerate(kept)]


def _scan(text: str) -> Iterator[Token]:
    widths = (2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
    places = range(len(text) + 1) if text.isascii() else list(accumulate(widths, initial=0))
    last, after_figure = None, False
    for match in _TOKEN.finditer(text.translate(_NARROW)):
        start, end, printed = places[match.start()], places[match.end()], text[match.start() : match.end()]
        kind: Literal["word", "figure", "gap", "mark"] = next((k for k in _KINDS if match[k]), "word")
        if match["interval"] or (after_figure and re.fullmatch(r"n\.?s\.?|[a-d]", printed)):
            kind = "mark"
        figure = narrowed(match["figure"] or "").replace("ー", "-")
        token = Token(
            kind, printed, start, end, last is not None and start - last > 1, figure, bool(match["open"])
        )
        yield token
        last, after_figure = end, token.is_decimal
