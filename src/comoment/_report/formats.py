"""A result's document in each output format."""

import html
import re
import textwrap
from typing import Any

import comoment._report.cca
import comoment._report.regression  # noqa: F401  (each registers its documents)
from comoment._report import escape
from comoment._report.document import BLANK, Document, Table
from comoment._report.layouts import document

_WIDTH = 100
_FIGURE = re.compile(rf"(-?[\d,]+|{BLANK})(\.\d*)?")


def text(result: Any) -> str:
    return as_text(document(result))


def as_text(report: Document) -> str:
    parts = [_wrapped([report.title, *report.facts])]
    parts += [
        _wrapped(block.split("\n")) if isinstance(block, str) else _text_table(block)
        for block in report.blocks
    ]
    parts += [_wrapped([f"Note: {note}" for note in report.notes])] if report.notes else []
    return "\n\n".join(parts)


def _wrapped(lines: list[str]) -> str:
    options: Any = {"subsequent_indent": "  ", "break_on_hyphens": False, "break_long_words": False}
    return "\n".join(textwrap.fill(escape.terminal(line), _WIDTH, **options) for line in lines)


def _text_table(table: Table) -> str:
    columns = [[escape.terminal(cell) for cell in column] for column in zip(*table.rows)]
    for column in columns[table.labels :]:  # line up the decimal points
        figures = [_FIGURE.fullmatch(cell) for cell in column]
        longest = max((len(figure[2] or "") for figure in figures if figure), default=0)
        column[:] = [
            cell + " " * (longest - len(f[2] or "")) if f else cell for cell, f in zip(column, figures)
        ]
    header = [escape.terminal(name.strip()) for name in table.header]
    lines = escape.aligned([header, *map(list, zip(*columns))], table.labels)
    return "\n".join([escape.terminal(table.caption)] * bool(table.caption) + lines)


def notebook(result: Any) -> str:
    return f"<pre>{html.escape(text(result))}</pre>"
