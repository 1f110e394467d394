"""Tables for a paper, after the Publication Manual of the American Psychological Association (7th edition)."""

import math
import re
from collections.abc import Iterable, Sequence

from comoment._report.document import (
    Document,
    Table,
    count,
    fixed,
    number,
)


def bounded(value: float, places: int = 2) -> str:
    """A figure that cannot exceed 1 has no zero before its point."""
    return re.sub(r"^(-?)0\.", r"\1.", fixed(places)(value))


def probability(value: float) -> str:
    return "< .001" if value < 0.001 else "> .999" if value > 0.999 else bounded(value, 3)


def measured(value: float, error: float) -> str:
    """Two decimals, or as many as it takes to show two digits of the error."""
    size = error if 0 < error < math.inf else abs(value) / 10
    places = max(1 - math.floor(math.log10(size)), 2) if 0 < size < math.inf else 2
    return f"{value:z.{places}f}" if places <= 8 and abs(value) < 1e12 else number(value)


def f_clause(f: float, df1: float, df2: float, p: float) -> str:
    clause = re.sub("= (?=[<>])", "", f"p = {probability(p)}")
    return f"F({count(df1)}, {count(df2)}) = {fixed(2)(f)}, {clause}" if math.isfinite(f) else ""


def paper(name: str, tables: Sequence[Table | str], notes: Sequence[str]) -> Document:
    return Document(name, [], list(tables), notes, apa=True)


def noted(body: Table, sentences: Iterable[str]) -> Table:
    return body._replace(note=" ".join(f"{text.removesuffix('.')}." for text in sentences if text))


def sample_facts(facts: Iterable[str]) -> list[str]:
    """The manual writes the size of a whole sample as N."""
    return [re.sub("^n ", "N ", fact) for fact in facts]


def restyled(report: Document) -> Document:
    """A report's usual tables, in the manual's layout."""
    tables = [block for block in report.blocks if isinstance(block, Table)]
    if not tables:
        return report
    sentences = [line for block in report.blocks if isinstance(block, str) for line in block.split("\n")]
    tables[0] = noted(tables[0], [*report.facts, *sentences])
    return paper(report.title, [t._replace(caption=t.caption or report.title) for t in tables], report.notes)
