"""A solution as one page of HTML and MathML, with no scripts and nothing to fetch."""

from html import escape as escape_html
from importlib import resources

from comoment._report import escape
from comoment._worked.render import math
from comoment._worked.render.document import Document, Equation, Grid, Inline, Paragraph, Part, Title, joined

_PAGE = """@page { size: A4; margin: 16mm 15mm; }
body { max-width: 54rem; margin: 2rem auto; padding: 0 1rem; color: #1a1a1a; background: #fff; }
@media print { body { max-width: none; margin: 0; padding: 0; } }"""


def render(document: Document) -> str:
    lines = [
        "<!DOCTYPE html>",
        f'<html lang="{document.lang}">',
        '<head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{document.title}</title><style>{_PAGE}</style></head>",
        f"<body>{fragment(document)}</body></html>",
    ]
    return "\n".join(lines) + "\n"


def fragment(document: Document) -> str:
    """The solution with styles that touch nothing around it, as a notebook needs."""
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    lines = [
        f'<style>\n{style}</style><div class="worked mathjax_ignore tex2jax_ignore" lang="{document.lang}">',
        f"<h1>{document.title}</h1>",
        *map(_block, document.parts),
        "</div>",
    ]
    return "\n".join(lines)


def _inline(text: Inline) -> str:
    return joined(
        text, lambda run: escape_html(escape.terminal(run)), lambda n: f"<math>{math.mathml(n)}</math>"
    )


def _block(part: Part) -> str:
    match part:
        case Title(text):
            return f"<h2>{_inline(text)}</h2>"
        case Paragraph(text):
            return f"<p>{_inline(text)}</p>"
        case Grid(rows, has_total, _):
            header, *body = (
                "".join(f"<{tag}>{_inline(cell)}</{tag}>" for cell in row)
                for tag, row in zip(["th"] + ["td"] * len(rows), rows)
            )
            kind = "figures" if has_total else "legend"
            cells = "\n".join(f"<tr>{row}</tr>" for row in body)
            return f'<table class="{kind}"><thead><tr>{header}</tr></thead><tbody>\n{cells}</tbody></table>'
        case Equation(label, nodes, name):
            # Browsers do not break a line inside <math>, so each piece is an element of its own.
            pieces = "<wbr>".join(
                f'<math displaystyle="true">{math.mathml(piece)}</math>' for piece in math.pieces(nodes, 60)
            )
            heading = _inline(label) + (f" <code>{name}</code>" if name else "")
            return (
                f'<div class="step"><div class="label">{heading}</div><div class="math">{pieces}</div></div>'
            )
