"""A document as plain text, Markdown or LaTeX."""

import itertools
import re
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from comoment._report import escape
from comoment._report.document import WIDTH, Document, Table, emphasized, narrowed, shortfalls

_ROWS_ON_A_PAGE = 40
_PREAMBLE = r"""\usepackage[margin=18mm]{geometry}
\usepackage{booktabs,longtable}
\setlength{\parindent}{0pt}
\setlength{\parskip}{8pt}
\setlength{\tabcolsep}{4pt}
\raggedright"""


def _parts(
    report: Document, paragraph: Callable[[list[str]], str], table: Callable[[Table, int], str]
) -> Iterator[str]:
    """Everything under the title. `table` is given its number in the APA style, and otherwise 0."""
    numbers = itertools.count(1) if report.apa else itertools.repeat(0)
    for block in report.blocks:
        yield paragraph(block.split("\n")) if isinstance(block, str) else table(block, next(numbers))
    if report.notes:
        yield paragraph([f"Note: {note}" for note in report.notes])


def text(report: Document) -> str:
    head = [_wrapped([report.title, *report.facts])] * (not report.apa)
    return "\n\n".join([*head, *_parts(report, _wrapped, _text_table)]) + "\n"


def _wrapped(lines: list[str]) -> str:
    options: Any = {"subsequent_indent": "  ", "break_on_hyphens": False, "break_long_words": False}
    return "\n".join(textwrap.fill(escape.terminal(line), WIDTH, **options) for line in lines)


def _text_table(table: Table, number: int) -> str:
    def grid(part: Table) -> str:
        rows = [[cell + " " * gap for cell, gap in zip(*row)] for row in zip(part.rows, shortfalls(part))]
        return "\n".join(escape.aligned([[name.strip() for name in part.header], *rows], part.labels))

    header, *rows = ([escape.terminal(cell) for cell in row] for row in [table.header, *table.rows])
    grids = "\n\n".join(map(grid, narrowed(table._replace(header=header, rows=rows))))
    above = _wrapped([f"Table {number}"] * bool(number) + [table.caption] * bool(table.caption))
    return "\n".join(filter(None, [above, grids, table.note and _wrapped([f"Note. {table.note}"])]))


def markdown(report: Document) -> str:
    def paragraph(lines: list[str]) -> str:
        # A line that starts as a list or a rule does would become one.
        return "  \n".join(re.sub(r"^\s*(\d*)([-+=.)])", r"\1\\\2", escape.markdown(line)) for line in lines)

    head = [f"# {escape.markdown(report.title)}", paragraph(report.facts)] * (not report.apa)
    return "\n\n".join(filter(None, [*head, *_parts(report, paragraph, _markdown_table)])) + "\n"


def _markdown_table(table: Table, number: int) -> str:
    header = _header(table, number, escape.markdown, "*{}*")
    rule = [":--" if place < table.labels else "--:" for place in range(len(header))]
    rows = [header, rule, *[list(map(escape.markdown, row)) for row in table.rows]]
    caption = escape.markdown(table.caption.strip())
    parts = [
        f"**Table {number}**\n\n*{caption}*" if number else caption and f"**{caption}**",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        table.note and f"*Note.* {emphasized(table.note, escape.markdown, '*{}*')}",
    ]
    return "\n\n".join(filter(None, parts))


def _header(table: Table, apa: int, plain: Callable[[str], str], italic: str) -> list[str]:
    return [
        (emphasized(name, plain, italic, heading=True) if apa else plain(name)).strip()
        for name in table.header
    ]


def latex(report: Document) -> str:
    def paragraph(lines: list[str]) -> str:
        return " \\\\\n".join(map(escape.latex, filter(None, lines)))

    head = [rf"\section*{{{escape.latex(report.title)}}}", paragraph(report.facts)] * (not report.apa)
    body = "\n\n".join([*head, *_parts(report, paragraph, _latex_table)])
    # Latin Modern has no Japanese and no Cyrillic; the fonts that come with luatexja have both.
    fonts = [r"\usepackage{luatexja}"] if re.search("[^\0-\u024f\u2010-\u2026€]", body) else []
    lines = [
        "% Compile with lualatex" + ", twice." * ("{longtable}" in body),
        r"\documentclass[a4paper]{article}",
        *fonts,
        _PREAMBLE,
    ]
    return "\n".join([*lines, r"\begin{document}", body, r"\end{document}", ""])


def _latex_table(table: Table, number: int) -> str:
    italic, caption = r"\textit{{{}}}", escape.latex(table.caption)
    title = rf"\textbf{{Table {number}}}\\ \textit{{{caption}}}" if number else rf"\textbf{{{caption}}}"
    lines = [rf"{title}\par\nopagebreak"] * bool(number or caption)
    for part in narrowed(table):
        rows = [
            [
                *map(escape.latex, row[: part.labels]),
                *map(_latex_figure, row[part.labels :], gaps[part.labels :]),
            ]
            for row, gaps in zip(part.rows, shortfalls(part))
        ]
        columns = f"{'l' * part.labels:r<{len(part.header)}}"
        # A longtable can cross pages, but its columns line up only on the second run.
        begin, head, end = rf"\begin{{tabular}}{{{columns}}}", "", r"\end{tabular}"
        if len(rows) > _ROWS_ON_A_PAGE:
            begin, head, end = rf"\begin{{longtable}}[l]{{{columns}}}", r"\endhead", r"\end{longtable}"
        lines += [
            r"{\small" + begin,
            r"\toprule " + " & ".join(_header(part, number, escape.latex, italic)) + r" \\ \midrule" + head,
            *[" & ".join(row) + r" \\" for row in rows],
            r"\bottomrule" + end + r"\par}",
        ]
    note = emphasized(table.note, escape.latex, italic)
    return "\n".join(lines + [rf"\textit{{Note.}} {note}"] * bool(note))


def _latex_figure(cell: str, gap: int) -> str:
    padding = "0" * gap if "." in cell else "." + "0" * (gap - 1)
    return re.sub(r"-(?=[\d.])", "$-$", escape.latex(cell)) + rf"\phantom{{{padding}}}" * bool(gap)
