"""A document as HTML: a page with no scripts and nothing to fetch, or a piece of a notebook."""

import base64
import itertools
from collections.abc import Mapping
from importlib import resources
from typing import NamedTuple

from comoment._report import escape
from comoment._report.document import Document, Table, emphasized, shortfalls

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_RULE = "1px solid #000"


class Picture(NamedTuple):
    png: bytes
    description: str
    caption: str


def page(report: Document, picture: Picture | None, origin: Mapping[str, str], version: str) -> str:
    parts = [body(report)]
    if picture:
        data, description = base64.b64encode(picture.png).decode(), escape.html(picture.description)
        parts += [
            f'<h2>Plots</h2>\n<figure><img alt="{description}" src="data:image/png;base64,{data}">',
            f"<figcaption>{escape.html(picture.caption)}</figcaption></figure>",
        ]
    if origin:
        entries = [
            f"<dt>{escape.html(name)}</dt><dd>{escape.html(text)}</dd>" for name, text in origin.items()
        ]
        parts += ["<h2>What was read</h2>", "<dl>", *entries, "</dl>"]
    lines = [
        "<!DOCTYPE html>",
        '<html lang="en">',
        '<head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f'<meta name="generator" content="comoment {version}">',
        f"<title>{escape.html(report.title)}</title>",
        f"<style>\n{resources.files(__package__).joinpath('page.css').read_text('utf-8')}</style></head>",
        f'<body class="{"apa" if report.apa else "full"}">',
        *parts,
        *[f"<footer>comoment {version}</footer>"] * (not report.apa),
        "</body></html>",
    ]
    return "\n".join(lines) + "\n"


def notebook(report: Document) -> str:
    # The classes stop Jupyter from reading the text between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body(report, "h4")}\n</div>'


def body(report: Document, heading: str = "h1") -> str:
    parts = [f"<{heading}>{escape.html(report.title)}</{heading}>"] * (not report.apa)
    parts += [_paragraph("\n".join(report.facts), "facts")] * bool(report.facts)
    numbers = itertools.count(1)
    for block in report.blocks:
        if isinstance(block, str):
            parts.append(_paragraph(block, "lines"))
        else:
            parts.append(_apa_table(block, next(numbers)) if report.apa else _table(block))
    parts += [f'<p class="note"><b>Note.</b> {escape.html(note)}</p>' for note in report.notes]
    return "\n".join(parts)


def _paragraph(text: str, kind: str) -> str:
    lines = map(escape.html, text.split("\n"))
    return f'<p class="{kind}">{"<br>".join(lines)}</p>'


def _table(table: Table) -> str:
    caption = f'<caption style="text-align:left;caption-side:top">{escape.html(table.caption)}</caption>'
    rows = _rows(table, [escape.html(name.strip()) for name in table.header], "", "", "")
    return f'<div class="wide"><table>{caption * bool(table.caption)}\n{rows}</table></div>'


def _apa_table(table: Table, number: int) -> str:
    """Word keeps what is styled on each cell, and loses much of a style sheet."""
    header = [emphasized(name, escape.html, "<i>{}</i>", heading=True).strip() for name in table.header]
    cell = ";padding:3pt 7pt;font-weight:normal;vertical-align:top"
    bottom = f"{cell};border-bottom:{_RULE}"
    lines = [
        f"<p><b>Table {number}</b></p>",
        f"<p><i>{escape.html(table.caption)}</i></p>",
        '<table style="border-collapse:collapse;width:100%">',
        _rows(table, header, f"{bottom};border-top:{_RULE}", cell, bottom) + "</table>",
    ]
    note = emphasized(table.note, escape.html, "<i>{}</i>")
    return "\n".join(lines + [f"<p><i>Note.</i> {note}</p>"] * bool(note))


def _rows(table: Table, header: list[str], top: str, middle: str, bottom: str) -> str:
    """The last three are the styles of the cells in the heading, the body and the last row."""
    sides = ["left"] * table.labels + ["right"] * (len(header) - table.labels)
    head = "".join(
        f'<th scope="col" style="text-align:{s}{top}">{name}</th>' for name, s in zip(header, sides)
    )
    lines = [f"<thead><tr>{head}</tr></thead><tbody>"]
    for place, (row, gaps) in enumerate(zip(table.rows, shortfalls(table)), 1):
        style = bottom if place == len(table.rows) else middle
        cells = (
            f'<td style="text-align:{side}{style}">{escape.html(cell)}{_padding(gap, cell)}</td>'
            for cell, gap, side in zip(row, gaps, sides)
        )
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return "\n".join(lines) + "</tbody>"


def _padding(gap: int, cell: str) -> str:
    """Spaces as wide as the missing point and digits."""
    point = gap > 0 and "." not in cell
    return "\u2008" * point + "\u2007" * (gap - point)
