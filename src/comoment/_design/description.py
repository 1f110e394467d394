"""What a source holds: how it was read, each column on its own rows, and their summary on the complete ones."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._design.model import Study
from comoment._design.passes import over_batches, summarize_batch
from comoment._design.plan import Plan
from comoment._moments.summary import Moments
from comoment._report.document import Document
from comoment._result import Provenance, Record, Result, plain
from comoment._sources.base import Source
from comoment._sources.memory import Batch

if TYPE_CHECKING:
    from comoment._report.plots.request import Kinds, Request


@dataclass(frozen=True)
class ColumnFacts(Record):
    name: str
    kind: str
    n: float = np.nan
    missing: float = np.nan
    mean: float = np.nan
    sd: float = np.nan


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    _study: Study
    columns: list[ColumnFacts]
    """Each on all the rows that have it."""

    @property
    def summary(self) -> Moments:
        """On the rows that are complete, leaving out columns that are empty."""
        return self._study.summary

    @property
    def read(self) -> dict[str, str]:
        source, stats = self._study.source, self._study.stats
        return source.details() if source else dict(stats.details if stats else ())

    @property
    def notes(self) -> list[str]:
        return list(self.summary.notes)

    def to_dict(self) -> dict[str, Any]:
        return self.summary.to_dict() | {"read": self.read, "columns": plain(self.columns)}

    def _document(self) -> Document:
        from comoment._design.report import description

        return description(self)

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._moments.plots import kinds

        return kinds(self.summary, request)

    def _provenance(self) -> Provenance:
        from comoment._design.report import provenance

        return provenance(self._study)

    def _columns(self) -> dict[str, Any]:
        return {name: [column[name] for column in self.columns] for name in ColumnFacts.__dataclass_fields__}


def facts_of(summary: Moments, kinds: dict[str, str], missing: int | None = None) -> list[ColumnFacts]:
    total = summary.pooled()
    return [
        ColumnFacts(
            name, kinds.get(cell[0][0], "number"), total.n, np.nan if missing is None else missing, mean, sd
        )
        for name, cell, mean, sd in zip(
            total.names, total.layout.cells, total.mean.tolist(), total.sd.tolist()
        )
    ]


def describe_rows(source: Source, plan: Plan, every_column: bool) -> Description:
    """An empty column would leave no complete row, so if there is one, the others are read again without it."""
    alone = [dataclasses.replace(plan, terms=(term,), by=()) for term in plan.terms]

    def work(batch: Batch, start: int) -> list[Moments]:
        joint = summarize_batch(plan, source.label, batch, start)
        if joint.n_dropped or plan.by:
            return [joint, *[summarize_batch(own, source.label, batch, start) for own in alone]]
        return [joint, *[joint.only([term]) for term in plan.terms]]

    totals: list[Moments] = []
    for parts in over_batches(source, plan, work):
        totals = [total + part for total, part in zip(totals, parts)] if totals else parts
    kinds = {name: kind.value for name, kind in source.schema.items()}
    facts = {term[0]: facts_of(own, kinds, own.n_dropped) for term, own in zip(plan.terms, totals[1:])}
    names = kinds if every_column else facts
    columns = [row for name in names for row in facts.get(name) or [ColumnFacts(name, kinds[name])]]

    filled = tuple(term for term, own in zip(plan.terms, totals[1:]) if own.n)
    if 0 < len(filled) < len(plan.terms) and source.rereadable:
        again = describe_rows(source, dataclasses.replace(plan, terms=filled), False)
        return Description(again._study, columns)
    return Description(
        Study(dataclasses.replace(totals[0], notes=tuple(source.notes())), plan, source), columns
    )
