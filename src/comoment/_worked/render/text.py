"""A solution for a terminal."""

import re

from comoment._report import escape
from comoment._worked.render import math
from comoment._worked.render.document import Document, Equation, Grid, Inline, Paragraph, Part, Title, joined

WIDTH = 96
# Japanese may break between any two characters, but never before closing punctuation.
_WORD = re.compile(r"「?(?:[^\s\u3000-\u9fff\uff00-\uffef]+|\S)[、。」）]* *")


def render(document: Document) -> str:
    lines = [document.title, "=" * escape.width(document.title)]
    previous: Part | None = None
    for part in document.parts:
        shown = block(part)
        is_tall = len(shown) > 1 + bool(isinstance(part, Equation) and part.label)
        if lines[-1] and not (type(previous) is type(part) is Equation and not is_tall):
            lines.append("")
        lines += shown + [""] * is_tall
        previous = part
    return "\n".join(lines).rstrip() + "\n"


def inline(text: Inline) -> str:
    return joined(text, escape.terminal, math.text)


def block(part: Part) -> list[str]:
    match part:
        case Title(text):
            return [inline(text), "-" * escape.width(inline(text))]
        case Paragraph(text):
            return _wrapped(text)
        case Grid(rows, _, labels):
            return ["  " + line for line in escape.aligned([list(map(inline, row)) for row in rows], labels)]
        case Equation(label, nodes, name):
            heading = " ".join(filter(None, [inline(label), name and f"[{name}]"]))
            lines = [f"  {heading}"] if heading else []
            for number, line in enumerate(math.lines(nodes, WIDTH - 8)):
                lines += [(" " * (7 if number else 6) + row).rstrip() for row in math.text(line).split("\n")]
            return lines


def _wrapped(text: Inline) -> list[str]:
    # A formula stays on one line.
    unbroken = joined(text, escape.terminal, lambda nodes: math.text(nodes).replace(" ", "\0"))
    lines = [""]
    for word in _WORD.findall(unbroken.replace("\u3000", " ")):
        if lines[-1] and escape.width(lines[-1] + word.rstrip()) > WIDTH:
            lines.append("")
        lines[-1] += word
    return [line.replace("\0", " ").rstrip() for line in lines]
