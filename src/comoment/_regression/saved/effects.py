"""The form of fixed effects. It has figures for each level, and none for the combinations of levels."""

from typing import NamedTuple

import numpy as np

from comoment._design.crossing import Crossing, Links
from comoment._design.effects import FixedEffect, FixedEffects
from comoment._design.linked_sets import LinkedSets
from comoment._moments.levels import Levels
from comoment._moments.summary import Moments
from comoment._regression.saved.codec import KEY_NAME, array, converted, many, optional, record
from comoment._regression.saved.sums import LEVEL_MEANS, SUMMARY_FORM


class _SavedEffect(NamedTuple):
    name: str
    levels: Levels
    group_of_level: np.ndarray
    # Only beside other effects:
    rows_left: np.ndarray | None = None
    references: np.ndarray | None = None
    of_first: np.ndarray | None = None
    shifts: np.ndarray | None = None
    later_sets: tuple[LinkedSets, ...] | None = None
    """With each effect between the first and itself."""


class _SavedEffects(NamedTuple):
    total: Moments
    parts: tuple[_SavedEffect, ...]


def _to_saved(effect: FixedEffects) -> _SavedEffects:
    parts = [_SavedEffect(part.name, part.levels, part.group_of_level) for part in effect.parts]
    if crossing := effect.crossing:
        (sets, shifts), nothing = crossing.links, np.zeros(0, np.int64)
        for place, part in enumerate(parts):
            of_first, references = sets.get((0, place), (nothing, nothing))
            later = tuple(own for (first, second), own in sets.items() if first and second == place)
            parts[place] = part._replace(
                rows_left=crossing.rows_left[place],
                references=references,
                of_first=of_first,
                shifts=shifts[place],
                later_sets=later or None,
            )
    return _SavedEffects(effect.total, tuple(parts))


def _from_saved(saved: _SavedEffects) -> FixedEffects:
    parts = tuple(
        FixedEffect(part.name, part.levels, saved.total, part.group_of_level) for part in saved.parts
    )
    if len(parts) == 1:
        return FixedEffects(parts)
    _, _, group_of_level, rows_left, _, _, shifts, _ = map(list, zip(*saved.parts))
    links = Links(_sets_in(saved.parts), shifts)
    return FixedEffects(parts, Crossing(group_of_level, len(saved.total.counts), rows_left, None, links))


def _sets_in(parts: tuple[_SavedEffect, ...]) -> dict[tuple[int, int], LinkedSets]:
    sets = {}
    for second, part in enumerate(parts[1:], 1):
        assert part.of_first is not None
        assert part.references is not None
        for first, own in enumerate([LinkedSets(part.of_first, part.references), *(part.later_sets or ())]):
            sets[first, second] = own
    return sets


def _is_valid(saved: _SavedEffects) -> bool:
    groups = len(saved.total.counts)
    are_in_order = [
        (np.diff([0, *part.group_of_level, max(groups - 1, 0)]) >= 0).all() for part in saved.parts
    ]
    return bool(saved.parts) and all(are_in_order) and (len(saved.parts) == 1 or _are_linked(saved.parts))


def _are_linked(parts: tuple[_SavedEffect, ...]) -> bool:
    """Each effect after the first refers only to its own levels."""
    probes = set()
    for part in parts:
        if part.rows_left is None or part.references is None or part.of_first is None or part.shifts is None:
            return False
        probes.add(part.shifts.shape[1])
    sizes = [len(part.group_of_level) for part in parts]
    return len(probes) == 1 and all(
        first < second
        and (len(of_first), len(references)) == (sizes[first], sizes[second])
        and np.isin(references, np.arange(sizes[second])).all()
        and np.array_equal(parts[second].group_of_level[references], parts[second].group_of_level)
        for (first, second), (of_first, references) in _sets_in(parts).items()
    )


_PART = record(
    _SavedEffect,
    {
        "name": KEY_NAME,
        "levels": LEVEL_MEANS,
        "group_of_level": array("levels", int),
        "rows_left": optional(array("levels")),
        "references": optional(array("_", int)),
        "of_first": optional(array("_", int)),
        "shifts": optional(array("levels _")),
        "later_sets": optional(
            many(record(LinkedSets, {"of_first": array("_", int), "references": array("levels", int)}))
        ),
    },
)
EFFECTS = converted(
    record(_SavedEffects, {"total": SUMMARY_FORM, "parts": many(_PART)}, is_valid=_is_valid),
    _to_saved,
    _from_saved,
)
