"""A report as titled tables and sentences, before it has a format, and how its figures are rounded."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from comoment._report import escape

BLANK = "–"
WIDTH = 100
_FIGURE = re.compile(rf"(?:-?[\d,]+|{BLANK})(\.\d*)?")
_SYMBOLS = "B|SE|SD|SS|MS|M|N|n|R|r|F|t|p|df"


class Table(NamedTuple):
    """The first `labels` columns are text, and the rest are figures."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    note: str = ""
    """What goes under a table in a paper."""


class Document(NamedTuple):
    title: str
    facts: list[str]
    """Lines under the title: which rows, and how they were weighted."""
    blocks: list[Table | str]
    notes: Sequence[str] = ()
    apa: bool = False
    """Whether tables are numbered and symbols are in italics, as in the APA's manual."""


def table(caption: str, labels: Mapping[str, Iterable[Any]], figures: Mapping[str, Iterable[str]]) -> Table:
    """A table from its columns, leaving out any whose figures are all blank."""
    columns = [(name, list(map(str, cells))) for name, cells in labels.items()]
    listed = [(name, list(cells)) for name, cells in figures.items()]
    columns += [(name, cells) for name, cells in listed if set(cells) - {BLANK, ""}]
    return Table(
        caption, [name for name, _ in columns], list(map(list, zip(*(c for _, c in columns)))), len(labels)
    )


def shortfalls(table: Table) -> list[list[int]]:
    """For each cell, the characters to add on its right so that a column's decimal points line up."""
    columns = []
    for place, column in enumerate(zip(*table.rows)):
        figures = [_FIGURE.fullmatch(cell) if place >= table.labels else None for cell in column]
        longest = max((len(figure[1] or "") for figure in figures if figure), default=0)
        columns.append([longest - len(figure[1] or "") if figure else 0 for figure in figures])
    return list(map(list, zip(*columns)))


def narrowed(table: Table) -> list[Table]:
    """A table that is too wide for the line, as several that each repeat its labels."""
    padded = [[cell + " " * gap for cell, gap in zip(*row)] for row in zip(table.rows, shortfalls(table))]
    widths = [max(escape.width(cell) for cell in column) + 2 for column in zip(table.header, *padded)]
    if sum(widths) <= 1.1 * WIDTH or len(widths) == table.labels:  # a little over reads better than a split
        return [table]
    room = max(WIDTH + 2 - sum(widths[: table.labels]), WIDTH // 3)
    runs: list[list[int]] = [[]]
    for place in range(table.labels, len(widths)):
        if runs[-1] and sum(widths[at] for at in [*runs[-1], place]) > room:
            runs.append([])
        runs[-1].append(place)

    def part(run: list[int]) -> Table:
        header, *rows = (
            [*row[: table.labels], *[row[at] for at in run]] for row in [table.header, *table.rows]
        )
        return Table(
            table.caption * (run is runs[0]), header, rows, table.labels, table.note * (run is runs[-1])
        )

    return list(map(part, runs))


def emphasized(text: str, plain: Callable[[str], str], italic: str, heading: bool = False) -> str:
    """Escape text with `plain`, and put its statistical symbols in the pattern `italic`."""
    # A heading that is a user's name ends in a space, so it never matches.
    after = r"(?=[²12]?$| \d+$| change$)" if heading else r"(?=²|\(| [=<>] )"
    pieces = re.split(rf"(?<![^\sΔ])({_SYMBOLS}){after}", text)
    return "".join(italic.format(piece) if place % 2 else plain(piece) for place, piece in enumerate(pieces))


def number(value: float, digits: int = 4) -> str:
    """Significant digits, but never fewer than the whole part has; an exponent only for the very large or small."""
    if not math.isfinite(value) or value == 0:
        return BLANK if math.isnan(value) else "0" if value == 0 else "inf" if value > 0 else "-inf"
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:.{max(digits - 1 - exponent, 0)}f}" if -5 < exponent < 10 else f"{value:.{digits - 1}e}"


def fixed(places: int) -> Callable[[float], str]:
    return lambda value: f"{value:z.{places}f}" if abs(value) < 1e7 else number(value, 3)


def share(value: float) -> str:
    """A correlation or an R², with enough decimals to tell it from 1."""
    gap = 1 - abs(value)
    return fixed(min(2 - math.floor(math.log10(gap)), 15) if 0 < gap < 1e-3 else 4)(value)


def p_value(value: float) -> str:
    return (
        BLANK
        if math.isnan(value)
        else f"{value:.4f}"
        if value >= 1e-3
        else f"{value:.1e}"
        if value >= 1e-300
        else "<1e-300"
    )


def p_clause(value: float) -> str:
    return f"p = {p_value(value)}".replace("= <", "< ")


def count(value: float) -> str:
    """A count, or degrees of freedom."""
    return BLANK if math.isnan(value) else f"{value:,.0f}" if value == round(value) else f"{value:,.2f}"


def estimate(value: float, error: float) -> str:
    """Four digits, or more if the error is so small that they would hide it."""
    needed = math.log10(abs(value)) - math.log10(error) + 2 if 0 < error < abs(value) < math.inf else 0
    return number(value, min(max(math.ceil(needed), 4), 10))


def series(names: Sequence[str], most: int = 6) -> str:
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"
