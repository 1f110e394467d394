"""A worked solution in each language and format."""

from typing import Any

from comoment._report import escape
from comoment._worked import exact
from comoment._worked.exact import Value
from comoment._worked.render import html, latex, markdown, math, text
from comoment._worked.render.document import Equation, document, equation, wording
from comoment._worked.solution import Check, Solution
from comoment._worked.steps import Step

_FORMATS = {
    "text": text.render,
    "markdown": markdown.render,
    "latex": latex.render,
    "html": html.render,
    "notebook": html.fragment,
}


def render(solution: Solution, form: str) -> str:
    return _FORMATS[form](document(solution))


def as_dict(solution: Solution) -> dict[str, Any]:
    written = document(solution)
    values = {} if solution.blank else solution.values
    return {
        "kind": solution.kind,
        "lang": solution.lang,
        "x": list(solution.x),
        "y": list(solution.y),
        "values": {
            name: {"exact": _plain(v, str), "decimal": _plain(v, _float)} for name, v in values.items()
        },
        "steps": [
            {"name": part.name, "label": text.inline(part.label), "latex": math.latex(part.math)}
            for part in written.parts
            if isinstance(part, Equation)
        ],
        "notes": [text.inline(note) for note in written.notes],
    }


def marked(check: Check) -> str:
    """Each verdict, then the first wrong step worked out (or, for a worksheet, its formula)."""
    solution = check.solution
    words = wording(solution.lang)
    lines = [
        f"{'✓' if mark.ok else '✗'} {mark.name} = {escape.terminal(mark.answer)}  {words[mark.verdict]}"
        for mark in check.marks
    ]
    if check.ok:
        return "\n".join([*lines, words["all_right"]])
    lines.append(words["first_wrong"].format(name=check.first_wrong))
    for block in solution.blocks:
        if isinstance(block, Step) and block.name == check.first_wrong:
            lines += text.block(equation(block, solution))
    return "\n".join(lines)


def _plain(value: Value, convert: Any) -> Any:
    if not exact.is_matrix(value):
        return convert(value)
    rows = [[convert(cell) for cell in row] for row in value.tolist()]
    return [row[0] for row in rows] if value.cols == 1 else rows


def _float(value: Value) -> float | None:
    number = float(exact.as_decimal(value)) if value.is_number else float("inf")
    return number if abs(number) < float("inf") else None
