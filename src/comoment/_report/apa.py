"""Tables for a paper, after the Publication Manual of the American Psychological Association (7th edition)."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

from comoment._language import lines_of, phrase, sentences
from comoment._report.document import (
    Block,
    Document,
    Table,
    Text,
    count,
    fixed,
    number,
)

_SYMBOL = r"(?<![^\sΔ、。（])(B|SE|SD|SS|MS|M|N|n|R|r|F|t|p|df)"
# A heading that is a user's name ends in a space, so it never matches.
_SYMBOL_IN_HEADING = _SYMBOL + r"(?=[²12]?$| \d+$| change$| の変化$)"
_SYMBOL_IN_NOTE = _SYMBOL + r"(?=²|\(| [=<>] )"


def bounded(value: float, places: int = 2) -> str:
    """A figure that cannot exceed 1 has no zero before its point."""
    return re.sub(r"^(-?)0\.", r"\1.", fixed(places)(value))


def bounded_interval(lower: float, upper: float) -> str:
    """As in `measured_interval`, a limit is never rounded to 0."""

    def limit(value: float) -> str:
        is_lost = value != 0 and not bounded(value).strip("-0.")
        return bounded(value, min(-math.floor(math.log10(abs(value))), 8)) if is_lost else bounded(value)

    return f"[{limit(lower)}, {limit(upper)}]"


def probability(value: float) -> str:
    if value < 0.001:
        return "< .001"
    return "> .999" if value > 0.999 else bounded(value, 3)


def measured(value: float, error: float) -> str:
    """Two decimals, or as many as it takes to show two digits of the error."""
    size = error if 0 < error < math.inf else abs(value) / 10
    places = max(1 - math.floor(math.log10(size)), 2) if 0 < size < math.inf else 2
    return f"{value:z.{places}f}" if places <= 8 and abs(value) < 1e12 else number(value)


def measured_interval(lower: float, upper: float, error: float) -> str:
    """Readers judge an effect by whether its interval holds 0, so a limit is never rounded to 0."""

    def limit(value: float) -> str:
        text = measured(value, error)
        if value == 0 or text.strip("0."):
            return text
        places = -math.floor(math.log10(abs(value)))
        return f"{value:.{places}f}" if places <= 8 else number(value)

    return f"[{limit(lower)}, {limit(upper)}]"


def f_clause(f: float, df1: float, df2: float, p: float) -> str:
    clause = re.sub("= (?=[<>])", "", f"p = {probability(p)}")
    return f"F({count(df1)}, {count(df2)}) = {fixed(2)(f)}, {clause}" if math.isfinite(f) else ""


def paper(name: str, tables: Sequence[Block], notes: Sequence[str]) -> Document:
    return Document(name, [], list(tables), notes, apa=True)


def noted(body: Table, lines: Iterable[str]) -> Table:
    return body._replace(note=sentences(*map(_with_full_stop, filter(None, lines))))


def _with_full_stop(text: str) -> str:
    return text if text.endswith(".") else phrase("{sentence}.", sentence=text)


def restyled(report: Document) -> Document:
    """A report's usual tables, in the manual's layout."""
    tables = [block for block in report.blocks if isinstance(block, Table)]
    if not tables:
        return report
    lines = [line for block in report.blocks if isinstance(block, str) for line in lines_of(block)]
    tables[0] = noted(tables[0], [*report.facts, *lines])
    captioned = [table._replace(caption=table.caption or report.title) for table in tables]
    return paper(report.title, captioned, report.notes)


def header(table: Table, write: Callable[[Text], str], italic: str | None) -> list[str]:
    """A table's headings as `write` spells them. Symbols go in the pattern `italic`, if there is one."""
    if italic is None:
        return [write(name).strip() for name in table.header]
    return [_emphasized(name, _SYMBOL_IN_HEADING, write, italic).strip() for name in table.header]


def note(table: Table, write: Callable[[Text], str], italic: str) -> str:
    return _emphasized(table.note, _SYMBOL_IN_NOTE, write, italic)


def _emphasized(text: Text, symbols: str, write: Callable[[Text], str], italic: str) -> str:
    if not isinstance(text, str):
        return write(text)
    pieces = re.split(symbols, text)  # other text and symbols, in turn
    return "".join(italic.format(piece) if place % 2 else write(piece) for place, piece in enumerate(pieces))
