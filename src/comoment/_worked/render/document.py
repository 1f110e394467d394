"""A solution in one language, as paragraphs that any format can lay out."""

import functools
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources

from comoment._worked.render import math
from comoment._worked.render.math import Nodes
from comoment._worked.solution import Solution
from comoment._worked.steps import Cell, Heading, Math, Sentence, Step, Table

Inline = tuple[str | Nodes, ...]
"""Runs of plain text, not yet escaped, and of mathematics."""


@dataclass(frozen=True)
class Title:
    text: Inline


@dataclass(frozen=True)
class Paragraph:
    text: Inline


@dataclass(frozen=True)
class Equation:
    label: Inline
    math: Nodes
    name: str | None


@dataclass(frozen=True)
class Grid:
    rows: tuple[tuple[Inline, ...], ...]
    """The header first."""
    has_total: bool
    labels: int
    """How many columns are flush left."""


Part = Title | Paragraph | Equation | Grid


@dataclass(frozen=True)
class Document:
    lang: str
    title: str
    parts: tuple[Part, ...]
    notes: tuple[Inline, ...]


@functools.cache
def wording(lang: str) -> dict[str, str]:
    return tomllib.loads(resources.files(__package__).joinpath(f"{lang}.toml").read_text("utf-8"))


def joined(text: Inline, plain: Callable[[str], str], formula: Callable[[Nodes], str]) -> str:
    return "".join(plain(run) if isinstance(run, str) else formula(run) for run in text)


def document(solution: Solution) -> Document:
    words, blank = wording(solution.lang), solution.blank
    parts: list[Part] = []
    sections = 0
    for block in solution.blocks:
        match block:
            case Heading(text):
                sections += 1
                parts.append(Title((f"{sections}. ", *inline(text, solution))))
            case Sentence() if not (blank and block.is_answer):
                parts.append(Paragraph(inline(block, solution)))
            case Step():
                parts.append(equation(block, solution))
            case Table(header, rows, has_total):
                cells = tuple(tuple(inline(cell, solution) for cell in row) for row in (header, *rows))
                parts.append(Grid(cells, has_total, 1 if has_total else len(header)))
    notes = tuple(inline(note, solution) for note in solution.remarks if not (blank and note.is_answer))
    if notes:
        parts += [Title((words["notes"],)), *map(Paragraph, notes)]
    title = words["worksheet" if blank else "solution"].format(kind=words[solution.kind])
    return Document(solution.lang, title, tuple(parts), notes)


def equation(step: Step, solution: Solution) -> Equation:
    answer = (
        f"{step.answer[0].replace('≈', '=')} {math.BLANK}" if solution.blank and step.answer else step.answer
    )
    label = inline(step.label, solution) if step.label else ()
    return Equation(label, _parsed(f"{step.question} {answer}", solution), step.name)


def inline(cell: Cell, solution: Solution) -> Inline:
    if isinstance(cell, str):
        return (cell,)
    if isinstance(cell, Math):
        return () if solution.blank and cell.is_answer else (_parsed(cell.markup, solution),)
    words = wording(solution.lang)
    runs: list[str | Nodes] = []
    for run in re.split(r"(\$[^$]+\$|\{\w+\})", words[cell.key]):
        if run.startswith("$"):
            runs.append(_parsed(run.strip("$"), solution))
        elif not run.startswith("{"):
            runs.append(run)
        elif isinstance(filling := cell.fillings[run.strip("{}")], tuple):
            runs.append(words["separator"].join(words["quoted"].format(name) for name in filling))
        else:
            runs += inline(filling, solution)
    return tuple(filter(None, runs))


def _parsed(markup: str, solution: Solution) -> Nodes:
    # A regression's response is Z, unless the exercise itself calls it y.
    if solution.kind == "cca" or solution.y[0] in ("y", "Y"):
        markup = markup.replace("Z", "Y").replace("z", "y")
    return math.parse(markup)
