"""Cut the text of a formula, a condition or a hypothesis into names, numbers, quoted text and signs."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from comoment._errors import ComomentError

# Signs as they arrive from a PDF, a word processor or a Japanese keyboard.
_TYPESET = {
    "∼": "~", "˜": "~", "～": "~", "〜": "~", "−": "-", "–": "-", "＋": "+", "＊": "*", "×": "*",
    "＝": "=", "＜": "<", "＞": ">", "≤": "<=", "≥": ">=", "≠": "!=",
}  # fmt: skip
_SYNONYMS = _TYPESET | {"&&": "&", "||": "|", "<>": "!="}
# Anything but spaces and ASCII signs may be part of a name, as in Sepal.Length, 1st or 温度℃.
NAME_CHARACTER = rf"[^\s!-\-/:-@\[-^`{{-~“”‘’{''.join(_TYPESET)}]"
_PATTERN = re.compile(
    rf"""
      (?P<number> (?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?L? | [0-9]{{1,3}}(?:_[0-9]{{3}})++ )
      (?!{NAME_CHARACTER})
    | (?P<name> (?:(?:splines|stats|base|lubridate|dplyr)::)?{NAME_CHARACTER}++ )
    | `(?P<backticked> [^`]*+ )`
    | (?P<text> "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' | “[^”]*+” | ‘[^’]*+’ )
    | (?P<sign> %in% | %/% | %% | \*\* | // | [<>=!]= | <> | && | \|\|
      | [-+*/^:~%&|!<>=,;(){{}}\[\]{"".join(_TYPESET)}] )
    """,
    re.VERBOSE | re.DOTALL,
)
_SPACES = re.compile(r"\s*")
_ESCAPE = re.compile(r"""\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[nt\\"'])""")
_MOST_DIGITS = 40  # of a whole number that is kept exactly


class Lexeme(NamedTuple):
    kind: Literal["number", "name", "backticked", "text", "sign", "end"]
    text: str
    start: int
    end: int


# Given the text and a position, a lexeme that the caller recognizes there, if any.
Recognizer = Callable[[str, int], Lexeme | None]


class BadSyntax(ComomentError):
    """Half a sentence, which the reader of a formula, a condition or a hypothesis completes."""


def lexemes(text: str, start: int = 0, recognize: Recognizer | None = None) -> Iterator[Lexeme]:
    while (start := skip_spaces(text, start)) < len(text):
        lexeme = (recognize and recognize(text, start)) or lexeme_at(text, start)
        yield lexeme
        start = lexeme.end
    yield Lexeme("end", "", start, start)


def skip_spaces(text: str, start: int) -> int:
    spaces = _SPACES.match(text, start)
    return spaces.end() if spaces else start


def lexeme_at(text: str, start: int) -> Lexeme:
    match = _PATTERN.match(text, start)
    if match is None:
        if text[start] in "\"'`“‘":
            raise BadSyntax(f"the quote at character {start + 1} is never closed")
        raise BadSyntax(f'"{text[start]}" at character {start + 1} is not a known sign')
    if match["number"]:
        return Lexeme("number", match["number"], *match.span())
    if match["name"]:
        return Lexeme("name", match["name"], *match.span())
    if match["text"]:
        return Lexeme("text", _ESCAPE.sub(_unescaped, match["text"][1:-1]), *match.span())
    if match["sign"]:
        return Lexeme("sign", _SYNONYMS.get(match["sign"], match["sign"]), *match.span())
    return Lexeme("backticked", match["backticked"], *match.span())


def number_of(text: str) -> int | float:
    digits = text.removesuffix("L").replace("_", "")
    return int(digits) if digits.isdigit() and len(digits) <= _MOST_DIGITS else float(digits)


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return {"n": "\n", "t": "\t"}.get(code, code)


def shortened(text: str, most: int = 60) -> str:
    """Text of any length, as a message quotes it."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 3]}..."
