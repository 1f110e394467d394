"""`Study`: the moments that a `Spec` asks for, with the rows or figures that they came from."""

import dataclasses
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from comoment._design.effects import FixedEffects, absorb
from comoment._design.encoding import group_codes
from comoment._design.folds import deal_clusters, dealt_columns
from comoment._design.held import HeldRows
from comoment._design.scan import first_pass, scan
from comoment._design.spec import Filter, Spec
from comoment._design.wide import PURPOSE, WIDE_FROM, wide_pass
from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._moments.keys import spelled
from comoment._moments.layout import MOST_COLUMNS
from comoment._moments.limits import check_folds
from comoment._moments.merging import regrouped
from comoment._moments.summary import Moments
from comoment._numerics.factor import Factor, factor
from comoment._numerics.level_sums import with_comoments
from comoment._numerics.marginals import Marginals
from comoment._numerics.sums import Sums
from comoment._reading import Reading
from comoment._sources.base import Distributed, Source
from comoment._sources.memory import Batch
from comoment._stats.summary import SummaryStats


@dataclass(frozen=True)
class Origin:
    """What is remembered of a source that has been left behind."""

    label: str
    details: dict[str, str]
    reading: Reading


class ColumnMean(NamedTuple):
    """Of a column over the fitted rows."""

    by_group: np.ndarray
    unit: str | None

    def of_groups(self, groups: slice) -> "ColumnMean":
        return self._replace(by_group=self.by_group[groups])


@dataclass(frozen=True)
class Study:
    summary: Moments
    """For each of the spec's groups. With a fixed effect, of what varies within its levels."""
    spec: Spec
    """How rows become the summary's terms: the original rows, or new ones to predict for."""
    source: Source | None = None
    stats: SummaryStats | None = None
    effect: FixedEffects | None = None
    cells: Moments | None = None
    """The same rows, kept by more keys: by fold, by cluster if no later pass can be made, or as they were saved."""
    notes: tuple[str, ...] = ()
    """What a reader must know of how the call was understood."""
    former_source: Origin | None = None
    held: Sequence[HeldRows] | None = None
    """Each group's rows, if the study is wide."""
    column_means: Mapping[str, ColumnMean] = dataclasses.field(default_factory=dict)
    """Of the columns that the terms only transform, as log(x) does x. A saved model has these in place of rows."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickled result leaves the rows behind."""
        return {**self.__dict__, "source": None, "former_source": self.origin}

    def __deepcopy__(self, memo: Any) -> "Study":
        """A copied result shares them, since nothing changes a study."""
        return self

    @property
    def origin(self) -> Origin | None:
        """How the rows were read; None for a summary or stated figures."""
        if self.source is None:
            return self.former_source
        return Origin(self.source.label, self.source.details(), self.source.reading(self.spec.columns))

    def summary_to_keep(self) -> Moments:
        """The summary, with the record of how its rows were read."""
        if self.source is None:
            return self.summary
        # Rows that are added later may have the label.
        labels = [
            phrase("Of the rows first summarized: {note}", note=note) for note in self.spec.label_notes()
        ]
        notes, reading = (*self.summary.notes, *labels), self.source.reading(self.spec.columns)
        return dataclasses.replace(self.summary, reading=reading, notes=notes)

    @property
    def is_wide(self) -> bool:
        """Whether it has too many columns for their co-moments to have been worth making."""
        return isinstance(self.summary.sums, Marginals)

    @property
    def cluster_cells(self) -> Moments | None:
        """The `cells`, if each lies within one cluster. Those of folds do not."""
        return self.cells if self.cells and set(self.spec.clusters) <= set(self.cells.by) else None

    def for_result(self) -> "Study":
        """Without what only the fitting needed, which may be as large as the data."""
        if not (self.spec.folding or self.cells or self.held):
            return self
        return dataclasses.replace(self, spec=self.spec.without_folds(), cells=None, held=None)

    def sums_of(self, groups: slice | np.ndarray) -> Sums:
        """What `factor` works on."""
        sums = self.summary.sums.of_groups(groups) if self.summary.by else self.summary.sums
        if self.effect:
            return self.effect.to_factor(
                sums, self.effect.total.sums.of_groups(groups), self.summary.precision
            )
        return sums

    def factor(
        self, columns: Sequence[int], pivots: int, centred: bool = True, sums: Sums | None = None
    ) -> Factor:
        """Of all the groups, unless `sums` has been made from some."""
        summary, sums = self.summary, sums or self.sums_of(slice(None))
        return factor(sums, np.array(columns, np.int64), pivots, summary.precision, summary.slack, centred)

    def of_group(self, place: int) -> "Study":
        """One group, as if a filter had kept only its rows."""
        in_group = InGroup(self.spec.groups, self.summary.keys[place], self.spec.where)
        recipes = {
            name: recipe.of_group(in_group.key) if hasattr(recipe, "of_group") else recipe
            for name, recipe in self.spec.recipes.items()
        }
        spec = dataclasses.replace(self.spec, recipes=recipes, groups=(), where=in_group)
        effect = self.effect and self.effect.of_group(place)
        summary = self.summary.of_group(place)
        means = {name: mean.of_groups(slice(place, place + 1)) for name, mean in self.column_means.items()}
        return dataclasses.replace(
            self, summary=summary, spec=spec, effect=effect, cells=None, held=None, column_means=means
        )

    def changed(self, spec: Spec, change: Callable[[Moments], Moments]) -> "Study":
        """The study of other terms, whose moments `change` derives from these: linearly, and alike in every group."""
        if self.is_wide and self.source:  # there are no co-moments to derive them from
            return study_rows(self.source, spec, self.notes)
        effect, cells = self.effect, self.cells and change(self.cells)
        if effect is None:
            return dataclasses.replace(self, summary=change(self.summary), spec=spec, cells=cells)
        effect = effect.changed(change)
        sums = with_comoments(effect.total.sums, change(self.summary).sums)
        within = dataclasses.replace(effect.total, sums=sums)
        return dataclasses.replace(self, summary=within, spec=spec, effect=effect, cells=cells)

    def rows(self, purpose: str) -> Source:
        """The source, for a later pass."""
        if self.source is None:
            raise ComomentError(
                f"{purpose} needs the rows, and this result has none: it comes from a summary or a printed "
                "table, or it was saved or pickled. Pass the rows."
            )
        check_rereadable(self.source, purpose)
        return self.source


@dataclass(frozen=True)
class InGroup:
    """The filter that keeps one group's rows."""

    groups: tuple[str, ...]
    key: Hashable
    where: Filter | None

    @property
    def text(self) -> str:
        return self.where.text if self.where else ""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.groups + (self.where.columns if self.where else ())

    @property
    def labels(self) -> tuple[str, ...]:
        return self.groups + (self.where.labels if self.where else ())

    def notes(self) -> list[str]:
        return self.where.notes() if self.where else []

    def __call__(self, batch: Batch) -> np.ndarray:
        _, codes, keys = group_codes(batch, self.groups)
        matches = np.array([*(spelled(key) == spelled(self.key) for key in keys), False])
        return matches[codes] & (self.where(batch) if self.where else True)  # type: ignore[no-any-return]


def study_rows(source: Source, spec: Spec, notes: tuple[str, ...] = ()) -> Study:
    """Make the first pass, and keep only the moments that the spec needs."""
    spec = with_folds_settled(source, spec)
    if may_be_wide(spec):
        if len(spec.terms) > MOST_COLUMNS:
            check_rereadable(source, PURPOSE)
        if source.rereadable and (wide := wide_pass(source, spec)):
            return Study(wide[0], spec, source, notes=notes, held=wide[1])
    if absorbs_as_it_reads(source, spec):
        from comoment._design.absorbing import absorb_rows

        within, effect = absorb_rows(source, spec.without_folds())
        return Study(within, spec, source, effect=effect, notes=notes)
    if spec.folding:
        check_folds(spec.folding.folds ** (2 if spec.folding.is_two_way else 1), len(spec.terms))
    by = summary_keys(source, spec)
    kept = first_pass(source, spec.without_folds() if spec.folding and spec.fold_key not in by else spec, by)
    return study_of_rows(kept, spec, source, notes)


def with_folds_settled(source: Source, spec: Spec) -> Spec:
    """Folds hold whole clusters. A source that can be read only once has its clusters dealt after the pass.

    The folds of a series are stretches of it, whose starts a pass over its times finds.
    """
    if spec.folding and spec.folding.is_serial:
        from comoment._design.stretches import stretch_starts

        return dataclasses.replace(spec, folding=spec.folding._replace(starts=stretch_starts(source, spec)))
    if not (spec.folding and spec.clusters and source.rereadable) or spec.effects:
        return spec
    return with_clusters_dealt(source, spec)


def may_be_wide(spec: Spec) -> bool:
    has_two_way_folds = spec.folding and spec.folding.is_two_way
    return spec.penalized and len(spec.terms) >= WIDE_FROM and not (spec.effects or has_two_way_folds)


def summary_keys(source: Source, spec: Spec) -> tuple[str, ...]:
    """What the first pass keeps its sums by."""
    # A later pass for clusters takes less memory than a summary of each, but not every source allows one.
    by = tuple(dict.fromkeys(spec.groups + spec.effects + (() if source.rereadable else spec.clusters)))
    deals_rows = spec.folding and not spec.effects and (source.rereadable or not spec.clusters)
    return (*by, spec.fold_key) if deals_rows else by


def absorbs_as_it_reads(source: Source, spec: Spec) -> bool:
    """Unless folds or clusters need the whole summary of each level."""
    if spec.folding:  # Those that effects cross take a pass of their own.
        return spec.effects_cross_folds and source.rereadable
    return bool(spec.effects) and (source.rereadable or not spec.clusters)


def study_of_rows(kept: Moments, spec: Spec, source: Source, notes: tuple[str, ...]) -> Study:
    if not kept.by:
        return Study(kept, spec, source, notes=notes)
    return dataclasses.replace(study_summary(kept, spec), source=source, notes=notes)


def with_clusters_dealt(source: Source, spec: Spec) -> Spec:
    """A pass over the keys alone. It takes less memory than a summary of each cluster would."""
    assert spec.folding is not None
    ways, keys_only = dealt_columns(spec), Spec((), clusters=spec.keys, where=spec.where)
    found: list[set[tuple[str, ...]]] = [set() for _ in ways]
    for each in scan(source, keys_only, lambda rows: [group_codes(rows.batch, names).keys for names in ways]):
        for known, keys in zip(found, each):
            known.update(map(spelled, keys))
    dealt = [deal_clusters(keys, spec) for keys in found]
    return dataclasses.replace(spec, folding=spec.folding._replace(of_clusters=dealt))


def study_summary(kept: Moments, spec: Spec) -> Study:
    """Pool a summary over the keys that are not the spec's groups."""
    has_clusters = spec.clusters and set(spec.clusters) <= set(kept.by)
    cells = kept if spec.folding or has_clusters else None
    if not spec.effects:
        return Study(regrouped(kept, spec.groups), spec, cells=cells)
    within, effect = absorb(kept, spec)
    return Study(within, spec, effect=effect, cells=cells)


def check_rereadable(source: Source | None, purpose: str, rows_needed: bool = True) -> None:
    if source is None:
        raise ComomentError(
            f"{purpose} needs the rows, and a summary or a printed table has none. Pass the rows."
        )
    if isinstance(source, Distributed):
        if rows_needed:
            raise ComomentError(
                f"{purpose} would bring every row of {source.label} to this process. Collect a sample."
            )
    elif not source.rereadable:
        raise ComomentError(
            f"{purpose} needs to read the rows twice, and {source.label} can be read only once. "
            "Save it to a file, or pass a list of tables."
        )
