"""The report of a description, and what any report says about its input."""

from typing import TYPE_CHECKING

from comoment._design.study import Study
from comoment._moments.report import document as summary_document
from comoment._report.document import (
    Block,
    Document,
    count,
    number,
    series,
    table,
)
from comoment._result import Provenance

if TYPE_CHECKING:
    from comoment._design.description import Description


def provenance(study: Study) -> Provenance:
    """What was read, and how."""
    if study.stats:
        kind = "a printed table" if study.stats.rounding else "stated figures"
        return Provenance({"Source": kind, **dict(study.stats.details)}, study.stats.paths)
    if (origin := study.origin) is None:
        return Provenance.of(study.summary.reading, {"Source": "a summary of the rows"})
    columns = series(study.spec.columns, 40)
    details = {"Source": origin.label, **origin.details, "Columns used": columns}
    return Provenance.of(origin.reading, details)


def description(described: "Description", label: str) -> Document:
    columns, whole = described.columns, summary_document(described.summary)
    figures = {
        "n": [count(column.n) for column in columns],
        "Missing": [count(column.missing) for column in columns],
        "Mean": [number(column.mean, 6) for column in columns],
        "SD": [number(column.sd, 6) for column in columns],
    }
    labels = {"Column": [column.name for column in columns], "Kind": [column.kind for column in columns]}
    rest = whole.blocks if described.summary.by else whole.blocks[1:]
    blocks: list[Block] = [table("", labels, figures), f"Complete rows: {' '.join(whole.facts)}", *rest]
    read = [f"{name}: {value}" for name, value in described.read.items()]
    return Document(f"Description of {label}", read, blocks, whole.notes)
