"""Lines of tokens, each with its place, whatever parts the cells: a delimiter or spaces."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from comoment._cells.numbers import DASHES, narrowed
from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._stats.printed.markup import markdown_cells

TokenKind = Literal["word", "figure", "gap", "mark"]

# One character for one, so that a match in the narrowed text also spans the text as printed.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_CIRCLED = {ord("①") + place: ord("1") + place for place in range(9)}
_NARROW = _FULL_WIDTH | _CIRCLED | dict.fromkeys(map(ord, DASHES), ord("-"))

_DIGITS = r"(?:[.,·]\d+|\d+(?:[.,·]\d+)*\.?)"
_NUMBER = rf"[-+ー▲△]?{_DIGITS}(?:[eE][-+]?\d+|/\d+)?"
# Any sign may stand for significance; those that could change a figure's meaning may not.
_MARK = r"(?:[^\w\s()\[\]%/<>=≤≥.\-▲△±]|[ᵃ-ᶿʰ-ʸˢ⁰¹²³⁴-⁹ⁿ]|\([*†]+\))"
_TOKEN = re.compile(
    rf"""
    (?P<interval>[\[(]\s*{_NUMBER}(?:,\s|,(?=-?\d*\.)|\s*[;~〜]|\sto\s)\s*{_NUMBER}\s*[\])]
      | \((?:p\s*[<=>]|<)\s*{_NUMBER}\))
  | (?:[*†±$]{{0,3}})(?P<open>[(\[]\s?)?(?P<figure>{_NUMBER})(?(open){_MARK}*\s?[)\]])
    # A footnote's letter may follow two or three decimals. After anything shorter, as in 2d, it makes a name.
    (?:(?<=[.,]\d\d)|(?<=[.,]\d\d\d)|(?P<short>))(?(short)|(?:[*∗†]*,?[a-d]|(?i:n\.?s\.?))?){_MARK}*(?=[\s(\[±]|$)
  | (?P<gap>(?:[-ー─.…_]+|\(-+\)|NA|NaN|nan|<NA>|[nN]/[aA]|null|\.[a-d])(?=\s|$))
  | (?P<mark>(?:{_MARK}|±)+(?=\s|$))
    # A word. A number after a comparison, as in "p < .05", is part of it.
  | [=<>≤≥]\s*{_NUMBER}\S* | \S*[=<>≤≥]\s{_NUMBER}\S* | \S+
    """,
    re.VERBOSE | re.UNICODE,
)
_SAMPLED_LINES, _SAMPLED_WIDTH = 60, 2000  # from which the delimiter is found
_LONGEST_WHOLE = 18  # digits


class Token(NamedTuple):
    kind: TokenKind
    """A gap is a placeholder such as a dash. A mark is a star, an interval or a p-value, which fills no cell."""
    text: str
    start: int
    end: int
    """Places count cells in a delimited line, and character widths in any other."""
    apart: bool = False
    """Whether more than one space parts it from the token before."""
    figure: str = ""
    enclosed: bool = False
    line: int = 0

    @property
    def whole(self) -> int | None:
        """The value of a short figure that has only digits."""
        digits = self.figure.removesuffix(".")
        return int(digits) if digits.isdecimal() and len(digits) <= _LONGEST_WHOLE else None

    @property
    def is_decimal(self) -> bool:
        return re.search(r"[.,·]\d", self.figure) is not None

    @property
    def is_one(self) -> bool:
        return re.fullmatch(r"1(?:[.,·]0*)?", self.figure) is not None

    @property
    def is_starred(self) -> bool:
        return self.kind == "figure" and re.search("[*∗＊]", self.text) is not None

    @property
    def suits_diagonal(self) -> bool:
        return self.kind == "gap" or self.enclosed or self.is_one

    def could_be_sign_of(self, following: "Token") -> bool:
        """Whether this is a dash that one space parts from an unsigned figure, as some journals set a minus."""
        is_dash = self.kind == "gap" and self.text in ("-", "–", "−")
        is_unsigned = following.is_decimal and not following.enclosed and following.figure[0] not in "-+"
        return is_dash and is_unsigned and not following.apart and following.start == self.end + 1

    def negated(self) -> "Token":
        return self._replace(text=f"-{self.text}", figure=f"-{self.figure}")

    def stands_under(self, heading: "Token") -> bool:
        return heading.start < self.end and self.start < heading.end


class TokenLine(NamedTuple):
    text: str
    tokens: list[Token]
    delimited: bool


def text_lines(text: str) -> list[TokenLine]:
    """Split at the delimiter that leaves one figure in a cell or, if there is none, at spaces."""
    rows = text.split("\n")
    if delimiter := _delimiter(rows):
        return cell_lines(_split(rows, delimiter), delimiter if delimiter in ",;" else " ")
    # Quotation marks and bars only frame the words here, unless a bar is inside one.
    unframed = (re.sub(r'"|(?<![^\W\d])\||\|(?![^\W\d])', " ", row) for row in rows)
    spaced = (row.replace("\t", " \t").expandtabs() for row in unframed)
    return [TokenLine(row.strip(), list(_scan(row, line)), False) for line, row in enumerate(spaced)]


def cell_lines(rows: Iterable[list[str]], delimiter: str = " ") -> list[TokenLine]:
    """Lines from cells that are already apart."""
    return [
        TokenLine(
            delimiter.join(row).strip(delimiter + " "),
            [
                token._replace(start=place, end=place + 1, line=line)
                for place, cell in enumerate(row)
                for token in _cell_tokens(cell)
            ],
            True,
        )
        for line, row in enumerate(rows)
    ]


def _delimiter(rows: list[str]) -> str | None:
    sample = [row[:_SAMPLED_WIDTH] for row in rows if re.search(r"\d", row)][:_SAMPLED_LINES]
    between_spaces = sum(token.kind == "figure" for row in sample for token in _scan(row))
    fewest_rows = 2 if len(sample) > 2 else 1
    for delimiter in "\t|;,":
        if sum(delimiter in row for row in sample) < fewest_rows:
            continue
        counts = [_figure_count(cell) for row in _split(sample, delimiter) for cell in row]
        alone, crowded = counts.count(1), sum(count > 1 for count in counts)
        if alone > 4 * crowded and 2 * alone >= between_spaces:
            return delimiter
    return None


def _split(rows: list[str], delimiter: str) -> list[list[str]]:
    if delimiter == "|":
        return [markdown_cells(row) for row in rows]
    try:
        return list(csv.reader((row + "\n" for row in rows), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        raise ComomentError(
            phrase("A quotation mark in the table is never closed. Close or remove it.")
        ) from None


def _figure_count(cell: str) -> int:
    """The figures in a cell, leaving out asides such as the SD of `3.2 (0.4)` and `3.2 ± 0.4`."""
    tokens = _cell_tokens(cell.partition("±")[0])
    if not tokens:
        return 0
    if tokens[0].kind == "word":  # A label may hold one figure. With more, it is a whole row.
        return 2 if sum(token.is_decimal for token in _scan(cell)) > 1 else 0
    counted = [tokens[0], *(token for token in tokens[1:] if not token.enclosed)]
    return sum(token.kind == "figure" for token in counted)


def _cell_tokens(cell: str) -> list[Token]:
    """One word, however many it has; or a figure with its asides. The caller gives them their place."""
    cell = " ".join(cell.split())
    tokens = list(_scan(_as_one_figure(cell)))
    if not tokens:
        return []
    if _is_label(cell, tokens):
        return [Token("word", cell, 0, 0, True)]
    first, *asides = tokens
    asides = [token if token.kind == "figure" else token._replace(kind="mark") for token in asides]
    return [first._replace(apart=True), *(token._replace(apart=False) for token in asides)]


def _as_one_figure(cell: str) -> str:
    """Within one cell, a space cannot part a figure from its sign or its thousands. ' and =" " guard text."""
    joined = re.sub(r"""^'(?=[-+.(\d])|^="|"$|(?<=^[-−–－]) (?=[.,\d])""", "", cell)
    if re.fullmatch(r"[-−]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?", joined):
        return re.sub("[ '’]", "", joined)
    return joined


def _is_label(cell: str, tokens: list[Token]) -> bool:
    words = [token.text for token in tokens if token.kind == "word"]
    if len(tokens) > 1 and (tokens[-1].text == "NA" or re.fullmatch(r"\d+\. \d+", cell)):
        return True  # as in "2. NA", for negative affect, or "2. 2019"
    if not tokens[0].is_decimal:
        return bool(words)
    speaks_of_significance = re.search(r"\bn\.?s\b|\bp\b", cell) or all("<" in word for word in words)
    return not speaks_of_significance


def _scan(text: str, line: int = 0) -> Iterator[Token]:
    widths = (2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
    places = range(len(text) + 1) if text.isascii() else list(accumulate(widths, initial=0))
    before: Token | None = None
    for match in _TOKEN.finditer(text.translate(_NARROW)):
        start, end, printed = places[match.start()], places[match.end()], text[match.start() : match.end()]
        kind = _kind(match, follows_figure=before is not None and before.is_decimal)
        figure = narrowed(match["figure"] or "").replace("ー", "-")
        is_apart = before is not None and start - before.end > 1
        before = Token(kind, printed, start, end, is_apart, figure, bool(match["open"]), line)
        yield before


def _kind(match: re.Match[str], follows_figure: bool) -> TokenKind:
    if match["figure"]:
        return "figure"
    if match["gap"]:
        return "gap"
    is_footnote = follows_figure and re.fullmatch(r"(?i:n\.?s\.?)|[a-d]", match[0])
    return "mark" if match["mark"] or match["interval"] or is_footnote else "word"
