"""The report of a summary, and the lines about rows and groups that every analysis shares."""

import math
from collections.abc import Iterable
from typing import Any

from comoment._moments.summary import WEIGHTINGS, Moments
from comoment._report.apa import (
    bounded,
    measured,
    noted,
    paper,
    restyled,
    sample_facts,
)
from comoment._report.document import (
    Document,
    Table,
    count,
    fixed,
    number,
    table,
)

MOST_GROUPS = 40
_MOST_CORRELATED = 12


def row_facts(summary: Moments) -> list[str]:
    """Which rows an analysis rests on."""
    n = float(summary.counts.sum())
    line = "n is not stated" if math.isnan(n) else f"n = {count(n)}"
    if summary.by:
        line += f" in {len(summary.keys):,} groups by {', '.join(summary.by)}"
    if kind := WEIGHTINGS[summary.weighting]:
        line += (
            f", with {kind} from {summary.weight_name}" if summary.weight_name != kind else f", with {kind}"
        )
    return [f"{line}. {summary.why_dropped()}".strip()]


def group_labels(summary: Moments, repeats: int = 1) -> dict[str, Any]:
    """The key columns of the first groups. A space keeps their headings apart from a table's own."""
    keys = [key if isinstance(key, tuple) else (key,) for key in summary.keys[:MOST_GROUPS]]
    return {
        f"{name} ": [key[at] for key in keys for _ in range(repeats)] for at, name in enumerate(summary.by)
    }


def more_groups(summary: Moments) -> list[Table | str]:
    hidden = len(summary.keys) - MOST_GROUPS
    return [f"{hidden:,} more groups are in to_frame(), --json and -o FILE.csv."] if hidden > 0 else []


def document(summary: Moments) -> Document:
    names, shown = summary.names, slice(MOST_GROUPS if summary.by else None)
    groups = len(summary.counts[shown])
    figures = {
        "n": [count(n) for n in summary.counts[shown] for _ in names] if summary.by else [],
        "Missing": [count(summary.missing.get(name, 0)) for name in names]
        if summary.missing and not summary.by
        else [],
        "Mean": [number(mean, 6) for mean in summary.mean[shown].ravel()],
        "SD": [number(sd, 6) for sd in summary.sd[shown].ravel()],
    }
    blocks = [
        table("", group_labels(summary, len(names)) | {"Column": names * groups}, figures),
        *more_groups(summary),
    ]
    if not summary.by and 1 < len(names) <= _MOST_CORRELATED:
        lower = [
            [fixed(3)(r) if j < i else "" for j, r in enumerate(row[:-1])]
            for i, row in enumerate(summary.corr())
        ]
        rows = [[f"{place:>2} {name}", *row] for place, (name, row) in enumerate(zip(names, lower), 1)]
        blocks.append(Table("Correlations", ["", *map(str, range(1, len(names)))], rows))
    elif len(names) > 1:
        blocks.append("The correlations are in corr() and --json.")
    units = [f"{name} is measured in {v.unit}." for name, v in summary.layout.variables.items() if v.unit]
    return Document("Summary", row_facts(summary), blocks, [*summary.notes, *units])


def apa_document(summary: Moments) -> Document:
    if summary.by:
        return restyled(document(summary))
    name, correlations = "Means, standard deviations and correlations", summary.corr()
    figures: dict[str, Iterable[str]] = {
        "M": map(measured, summary.mean, summary.sd),
        "SD": map(measured, summary.sd, summary.sd),
    }
    for j in range(len(correlations) - 1):
        figures[str(j + 1)] = [
            bounded(r) if i > j else "—" * (i == j) for i, r in enumerate(correlations[:, j])
        ]
    labels = [f"{place}. {column}" for place, column in enumerate(summary.names, 1)]
    return paper(
        name,
        [noted(table(name, {"Variable": labels}, figures), sample_facts(row_facts(summary)))],
        summary.notes,
    )
