"""What the reader of any analysis must be told of its rows, its rank and its digits."""

from collections.abc import Sequence

import numpy as np

from comoment._design.coding import levels_present
from comoment._design.groups import vanished_notes
from comoment._design.spec import Spec
from comoment._design.study import Study
from comoment._errors import counted
from comoment._language import joined, phrase
from comoment._moments.layout import Term
from comoment._moments.report import unit_notes
from comoment._numerics.factor import Factor

_DIGITS_WORTH_A_NOTE = 8
_NEARLY_ALIASED = 1000  # times the input's rounding
_MOST_NAMED, _MOST_PARTS = 10, 5


def data_notes(study: Study, terms: Sequence[Term]) -> list[str]:
    """What a reader must know of the rows and units behind an analysis of some terms."""
    summary, used = study.summary, {name for term in terms for name in term}
    notes = [*study.notes, *summary.notes, *_missing_elsewhere(study, study.spec.with_terms(*terms))]
    notes += vanished_notes(summary)
    notes += study.spec.label_notes()
    variables = {name: variable for name, variable in summary.layout.variables.items() if name in used}
    notes += unit_notes(variables)
    if any(variable.levels is not None for variable in variables.values()):
        notes += [
            phrase("{name} has only one level in these rows, so it can explain nothing.", name=name)
            for name, levels in levels_present(summary).items()
            if len(levels) == 1 and name in used
        ]
    return notes


def _missing_elsewhere(study: Study, spec: Spec) -> list[str]:
    summary = study.summary
    if not summary.missing:
        return []
    inside = {*map(":".join, spec.terms), *spec.variables, *spec.columns, ", ".join(spec.keys)}
    outside = [
        f"{name} ({count:,})"
        for name, count in summary.missing.items()
        if name not in inside and not inside.issuperset(name.split(":"))
    ]
    if not outside:
        return []
    if study.source or study.former_source:
        return [
            phrase(
                "The models that were compared share their rows, so this one leaves out rows with missing "
                "values outside it: {outside}. Fit it by itself to keep them.",
                outside=joined(", ", outside),
            )
        ]
    return [
        phrase(
            "The summary holds only rows that are complete on all its columns, so it leaves out rows with "
            "missing values outside this model: {outside}. Summarize fewer columns to keep them.",
            outside=joined(", ", outside),
        )
    ]


def rank_notes(
    study: Study, found: Factor, names: Sequence[str], among: slice, centred: bool = True
) -> list[str]:
    """Say which pivots of one group's factor were set aside and why, and which very nearly were."""
    (kept,), (rounding,), (squares,) = found.kept, found.rounding, found.residual_squares
    if (np.sqrt(squares) >= _NEARLY_ALIASED * rounding).all() and kept.all():
        return []
    places = np.arange(len(names))[among]
    aliased = places[~kept[places]].tolist()
    is_printed = study.stats is not None and study.stats.rounding is not None
    notes, reasons = [], []
    for place, parts in zip(aliased, _determining(found, names, aliased, centred)):
        if study.effect and found.norms[0, place] <= rounding[place]:
            parts = ""  # the effects leave only rounding error, which other columns fit by chance
        if is_printed and parts:
            notes.append(
                phrase(
                    "{name} cannot be determined from the table: within its rounding, it may be an exact "
                    "combination of {parts}. It is left out; more decimals, or the rows, would settle it.",
                    name=names[place],
                    parts=parts,
                )
            )
        else:
            reasons.append(_why_aliased(study, names[place], parts, centred))
    residuals = np.sqrt(squares)
    for place in places[(kept & (residuals < _NEARLY_ALIASED * rounding))[places]].tolist():
        notes.append(
            phrase(
                "{name} is nearly aliased: what sets it apart from the columns before it is only {ratio:.0f} "
                "times the rounding error of the input.",
                name=names[place],
                ratio=residuals[place] / rounding[place],
            )
        )
    return aliased_note(reasons) + notes


def _why_aliased(study: Study, name: str, parts: str, centred: bool) -> str:
    if study.effect is None:
        if parts:
            return phrase("{name} (determined by {parts})", name=name, parts=parts)
        return phrase("{name} (constant)", name=name) if centred else phrase("{name} (zero)", name=name)
    effect = study.effect.name
    if study.effect.crossing and parts:
        return phrase(
            "{name} (determined by {parts} and the effects of {effect})",
            name=name,
            parts=parts,
            effect=effect,
        )
    if study.effect.crossing:
        return phrase("{name} (determined by the effects of {effect})", name=name, effect=effect)
    if parts:
        return phrase(
            "{name} (determined by {parts}, within each {effect})", name=name, parts=parts, effect=effect
        )
    return phrase("{name} (constant within each {effect})", name=name, effect=effect)


def aliased_note(reasons: Sequence[str]) -> list[str]:
    if not reasons:
        return []
    named = joined("; ", reasons[:_MOST_NAMED])
    if (others := len(reasons) - _MOST_NAMED) > 0:
        return [
            phrase(
                "Aliased, and so left out: {named}, and {others:,} {others:other|others}.",
                named=named,
                others=others,
            )
        ]
    return [phrase("Aliased, and so left out: {named}.", named=named)]


def _determining(found: Factor, names: Sequence[str], aliased: list[int], centred: bool) -> list[str]:
    """For each aliased column, the names of those that it is a combination of."""
    if not aliased:
        return []
    (dependencies,), (norms,) = (
        found.dependencies().rounded,
        found.norms if centred else found.uncentred_norms,
    )
    combinations = []
    for place in aliased:
        sizes = np.abs(dependencies[:place, place]) * norms[:place]
        parts = [names[other] for other in np.flatnonzero(sizes > 1e-6 * sizes.max(initial=0)).tolist()]
        named = joined(", ", parts[:_MOST_PARTS])
        if len(parts) > _MOST_PARTS:
            named = phrase("{names} and {count:,} more", names=named, count=len(parts) - _MOST_PARTS)
        combinations.append(named)
    return combinations


def digit_notes(*conditions: np.ndarray) -> list[str]:
    """The promise is 27 − 2 log₁₀ κ digits."""
    kappa = max(condition.max(initial=1) for condition in conditions)
    digits = int(27 - 2 * np.log10(kappa)) if kappa < np.inf else 0
    if digits >= _DIGITS_WORTH_A_NOTE:
        return []
    return [
        phrase(
            "A column is explained by the others to 1 part in {kappa:.0e}, so only about {digits} of the "
            "results can be promised. Centring a variable before taking its powers or products avoids this.",
            kappa=kappa,
            digits=counted(digits, "digit"),
        )
    ]
