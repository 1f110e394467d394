"""A solution as Markdown with TeX mathematics, as notebooks and GitHub show it."""

from comoment._report import escape
from comoment._worked.render import math
from comoment._worked.render.document import Document, Equation, Grid, Inline, Paragraph, Part, Title, joined


def render(document: Document) -> str:
    return "\n\n".join([f"# {document.title}", *map(_block, document.parts)]) + "\n"


def _inline(text: Inline) -> str:
    return joined(text, escape.markdown, lambda nodes: f"${math.latex(nodes)}$")


def _block(part: Part) -> str:
    match part:
        case Title(text):
            return f"## {_inline(text)}"
        case Paragraph(text):
            return _inline(text)
        case Grid(rows, _, labels):
            cells = [list(map(_inline, row)) for row in rows]
            cells.insert(1, [":--" if column < labels else "--:" for column in range(len(rows[0]))])
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
        case Equation(label, nodes, name):
            lines = [math.latex(line) for line in math.lines(nodes, 90)]
            if len(lines) > 1:
                lines = [r"\begin{aligned}", "& " + " \\\\\n& \\quad ".join(lines), r"\end{aligned}"]
            heading = " ".join(filter(None, [f"**{_inline(label)}**" if label else "", name and f"`{name}`"]))
            return f"{heading}\n\n" * bool(heading) + "\n".join(["$$", *lines, "$$"])
