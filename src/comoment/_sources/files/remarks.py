"""Tell the user how the columns in use were read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import polars as pl

from comoment._errors import listed
from comoment._names import folded
from comoment._sources.base import Kind
from comoment._sources.files.grid import GridTable
from comoment._sources.files.options import Options, option
from comoment._sources.files.table import Table, shown
from comoment._sources.files.values import PADDING, Style

_MOST_LEVELS = 500


def conventions(styles: Mapping[str, Style], options: Options) -> dict[str, str]:
    """The inferred ways of writing values, for `describe`."""
    found: dict[str, list[str]] = defaultdict(list)
    for name, style in styles.items():
        if style.kind is Kind.NUMBER:
            found["missing"] += style.missing
            if style.form:
                found["decimal mark"].append(style.form)
            if style.unit:
                found[f"in {style.unit}"].append(name)
        elif style.kind is Kind.TIME and style.form:
            found["date order"].append(style.form)
    found["missing"] += options.na
    return {subject: listed(dict.fromkeys(items)) for subject, items in found.items() if items}


def remarks(table: Table, styles: Mapping[str, Style]) -> Iterator[str]:
    """Sentences about readings that the user may not have meant."""
    if percent := [name for name, style in styles.items() if style.unit == "%"]:
        yield f"Percentages in {listed(percent)} are read as fractions: 12% is 0.12."
    for name, style in styles.items():
        if isinstance(table, GridTable) and name in table.layout.repeated:
            yield f'Several columns are called "{name}". This is the first; the next is "{name}_2".'
        if style.kind is Kind.TEXT and (cells := table.sample(name)).dtype == pl.String:
            levels = (
                cells.drop_nulls().str.strip_chars(PADDING).str.normalize("NFC").unique(maintain_order=True)
            )
            yield from _about_labels(name, levels.head(_MOST_LEVELS).to_list(), style, table.options)


def _about_labels(name: str, levels: list[str], style: Style, options: Options) -> Iterator[str]:
    if "NA" in levels and style.missing and "NA" not in options.na:
        if "NA" in style.missing:
            yield f'"NA" in "{name}" is read as missing. If it is a label, use {option("text", name)}.'
        else:
            yield f'"NA" in "{name}" is read as a label. If it means missing, use {option("na", "NA")}.'
    spellings = defaultdict(set)
    for level in levels:
        spellings[folded(level).rstrip(".")].add(level.replace("\xa0", " "))
    if alike := next((same for key, same in spellings.items() if len(same) > 1 and key), None):
        yield f'{listed(map(shown, sorted(alike)))} in "{name}" count as different labels.'
