"""The columns of a summary that an analysis uses, and the rows behind them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment._design.plan import Plan
from comoment._errors import ComomentError, counted
from comoment._moments.layout import Cell, Layout, Term
from comoment._moments.summary import Moments
from comoment._numerics import fields as f
from comoment._numerics.factor import Factor, factor
from comoment._sources.base import Distributed, Source
from comoment._stats.summary import SummaryStats

_DIGITS_WORTH_A_NOTE = 8
_NEARLY_ALIASED = 1000


@dataclass(frozen=True)
class Study:
    """A summary, with what it was made from."""

    summary: Moments
    plan: Plan
    """How rows become the summary's terms: the original rows, or new ones to predict for."""
    source: Source | None = None
    stats: SummaryStats | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled result leaves the rows behind."""
        return {**self.__dict__, "source": None}

    def __deepcopy__(self, memo: Any) -> "Study":
        """A copied result shares them, since nothing changes a study."""
        return self

    def factor(
        self, chosen: Sequence[int], pivots: int, centred: bool = True, groups: slice = slice(None)
    ) -> Factor:
        summary = self.summary
        sums = summary.sums.of_groups(groups) if summary.by else summary.sums
        slack = summary.stated.slack if summary.stated else None
        return factor(sums, np.array(chosen, np.int64), pivots, summary.precision, slack, centred)

    def of_group(self, key: Any) -> "Study":
        return Study(self.summary.group(key), dataclasses.replace(self.plan, by=()))

    def rows(self, purpose: str) -> Source:
        """The source, for a second pass."""
        if self.source is None:
            raise ComomentError(
                f"{purpose} needs the rows, and this result has none: it comes from a summary, a printed table "
                "or one group, or it was pickled. Pass the rows."
            )
        check_rereadable(self.source, purpose)
        return self.source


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


def model_columns(summary: Moments, terms: Sequence[Term], intercept: bool = True) -> list[int]:
    """The columns that code the terms, as R's treatment contrasts do.

    A category leaves out its baseline, the first level that has rows, wherever the model already spans the
    rest of the term. Levels that no kept row has are left out too.
    """
    layout = summary.layout
    if layout.is_plain:
        if tuple(terms) == layout.terms:
            return list(range(len(terms)))
        places = dict(zip(layout.terms, range(len(layout.terms))))
        return [places[term] for term in terms]
    present, chosen = levels_present(summary), []
    spanned: list[tuple[set[str], set[str]]] = [(set(), set())] if intercept else []
    for term in terms:
        categories = {name for name in term if name in present}
        numbers = set(term) - categories
        reduced = {
            name
            for name in categories
            if any(numbers == other and categories - {name} <= theirs for other, theirs in spanned)
        }
        wanted = {name: set(present[name][name in reduced :]) for name in categories}
        chosen += [place for place in layout.spans[term] if _has(layout.cells[place], wanted)]
        spanned.append((numbers, categories))
    return chosen


def _has(cell: Cell, wanted: dict[str, set[Any]]) -> bool:
    return all(level is None or level in wanted[name] for name, level in cell)


def levels_present(summary: Moments) -> dict[str, list[Any]]:
    """Each category's levels that some kept row has."""
    layout, sums = summary.layout, summary.sums
    squares = np.diagonal(sums.cross[..., 0], axis1=1, axis2=2)
    used = np.flatnonzero(((sums.means() != 0) | (squares != 0)).any(axis=0))
    seen = {part for place in used for part in layout.cells[place]}
    return {
        name: [level for level in variable.levels if (name, level) in seen]
        for name, variable in layout.variables.items()
        if variable.levels is not None
    }


def check_numeric(layout: Layout, terms: Sequence[Term], role: str) -> None:
    for name in [name for term in terms for name in term if layout.variables[name].levels is not None]:
        example = next(iter(layout.variables[name].levels or ()), "")
        raise ComomentError(
            f'{role} must be numeric, and "{name}" holds categories, such as "{example}". '
            "Choose another column, or code it as numbers."
        )


def data_notes(summary: Moments, terms: Sequence[Term]) -> list[str]:
    """What a reader must know of the rows and units behind an analysis of some terms."""
    notes, used = list(summary.notes), {name for term in terms for name in term}
    inside = {":".join(term) for term in terms} | {summary.weight_name, ", ".join(summary.by)}
    if outside := [f"{name} ({count:,})" for name, count in summary.missing.items() if name not in inside]:
        notes.append(
            "The summary holds only rows that are complete on all its columns, so it leaves out rows with "
            f"missing values outside this model: {', '.join(outside)}. Summarize fewer columns to keep them."
        )
    variables = summary.layout.variables.items()
    notes += [f"{name} is measured in {v.unit}." for name, v in variables if v.unit and name in used]
    if any(v.levels is not None and name in used for name, v in variables):
        lone = [name for name, levels in levels_present(summary).items() if len(levels) == 1 and name in used]
        notes += [f"{name} has only one level in these rows, so it can explain nothing." for name in lone]
    return notes


def rank_notes(
    study: Study, found: Factor, names: Sequence[str], among: slice, centred: bool = True
) -> list[str]:
    """Say which of a factor's columns were set aside and why, and which are so collinear as to cost digits."""
    notes, aliased, printed = [], [], study.stats is not None and study.stats.rounding is not None
    for place in range(len(names))[among]:
        name, report = names[place], found.report[0, place]
        residual = np.sqrt(max(report[f.SQUARE], 0))
        if not report[f.KEPT]:
            sizes = (
                np.abs(found.inverse[0, :place, 0, place])
                * found.report[0, :place, f.UNCENTRED if not centred else f.NORM]
            )
            parts = [names[other] for other in np.flatnonzero(sizes > 1e-6 * sizes.max(initial=0)).tolist()]
            shown = ", ".join(parts[:5]) + (f" and {len(parts) - 5} more" if len(parts) > 5 else "")
            if printed and parts:
                notes.append(
                    f"{name} cannot be determined from the table: within its rounding, it may be an exact "
                    f"combination of {shown}. It is left out; more decimals, or the rows, would settle it."
                )
            else:
                aliased.append(
                    f"{name} ({f'determined by {shown}' if parts else 'constant' if centred else 'zero'})"
                )
        elif residual < _NEARLY_ALIASED * report[f.ROUNDING]:
            notes.append(
                f"{name} is nearly aliased: what sets it apart from the columns before it is only "
                f"{residual / report[f.ROUNDING]:.0f} times the rounding error of the input."
            )
    if aliased:
        more = f", and {counted(len(aliased) - 10, 'other')}" if len(aliased) > 10 else ""
        notes.insert(0, f"Aliased, and so left out: {'; '.join(aliased[:10])}{more}.")
    return notes


def digit_notes(*factors: Factor) -> list[str]:
    """The promise is 27 − 2 log₁₀ κ digits."""
    report = np.concatenate([found.report[0][found.kept[0]] for found in factors])
    kappa = (report[:, f.SPREAD] / np.sqrt(report[:, f.SQUARE])).max(initial=1)
    digits = int(27 - 2 * np.log10(kappa))
    if digits >= _DIGITS_WORTH_A_NOTE:
        return []
    return [
        f"A column is explained by the others to 1 part in {kappa:.0e}, so only about {counted(digits, 'digit')} "
        "of the results can be promised. Centring a variable before taking its powers or products avoids this."
    ]
