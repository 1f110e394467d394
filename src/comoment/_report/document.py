"""A report as titled tables and sentences, before it has a format, and how its figures are rounded."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

BLANK = "–"


class Table(NamedTuple):
    """The first `labels` columns are text, and the rest are figures."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1


class Document(NamedTuple):
    title: str
    facts: list[str]
    """Lines under the title: which rows, and how they were weighted."""
    blocks: list[Table | str]
    notes: Sequence[str] = ()


def table(caption: str, labels: dict[str, Iterable[Any]], figures: dict[str, Iterable[str]]) -> Table:
    """A table from its columns, leaving out any whose figures are all blank."""
    columns = [(name, list(map(str, cells))) for name, cells in labels.items()]
    listed = [(name, list(cells)) for name, cells in figures.items()]
    columns += [(name, cells) for name, cells in listed if set(cells) - {BLANK, ""}]
    return Table(
        caption, [name for name, _ in columns], list(map(list, zip(*(c for _, c in columns)))), len(labels)
    )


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
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
