"""`LevelEstimates`: the estimated fixed effects.

A column's coefficients on the effects alone are known from the first pass. The model's are y's less the slopes times
those of the predictors, so no row is read.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._design.linked_sets import Anchor, anchors_of
from comoment._errors import ComomentError
from comoment._language import joined, phrase
from comoment._moments.summary import beside
from comoment._names import resolve
from comoment._numerics.twofold_arithmetic import centres_of
from comoment._regression.interpret.tabulated import FitGrid, Single
from comoment._regression.residuals import residual_weights
from comoment._report.document import Block, Document, count, number, table
from comoment._result import Provenance, Result, frozen

if TYPE_CHECKING:
    from comoment._report.plots.figure import Panel
    from comoment._report.plots.request import Kinds, Request

_MOST_PRINTED, _MOST_DRAWN = 20, 40  # levels of each effect


class _OfFit(NamedTuple):
    """Each list has an entry for each effect. Only levels that have rows are here."""

    levels: list[list[Any]]
    estimates: list[np.ndarray]
    rows: list[np.ndarray]
    has_aliased: bool
    conventions: list[str]
    """Which effect has the constant, and which levels are 0."""


def level_estimates(fits: FitGrid) -> "LevelEstimates | None":
    return LevelEstimates(fits, fits.each(_of_fit)) if fits.typical.model.study.effect else None


def _of_fit(single: Single) -> _OfFit:
    fit, model = single.fit, single.fit.model
    effect, columns, weights = model.study.effect, model.x + model.y, residual_weights(fit)
    assert effect is not None
    values = [part.centres(columns, weights) for part in effect.parts]
    anchors, first = [], 0
    if effect.crossing:
        anchors = anchors_of(len(effect.parts), effect.crossing.linked_sets)
        values, first = effect.crossing.normalized(values, anchors), anchors[-1].to
    constant = centres_of(effect.total.sums.of_columns(np.array(columns))) @ weights
    values[first] = values[first] + constant.single
    found = _OfFit([], [], [], not fit.kept.all(), _conventions(model.study.spec.effects, first, anchors))
    for part, own in zip(effect.parts, values):
        has_rows = part.levels.counts > 0
        found.levels.append(list(itertools.compress(part.levels.keys, has_rows)))
        found.estimates.append(np.ldexp(own[has_rows, 0], fit.exponents))
        found.rows.append(part.levels.counts[has_rows].astype(np.int64))
    return found


def _conventions(names: Sequence[str], first: int, anchors: Sequence[Anchor]) -> list[str]:
    notes = [
        phrase(
            "The estimates for {first} include the constant: they are the fit where every predictor is 0.",
            first=names[first],
        )
    ]
    for effect, to, sets in reversed(anchors):
        if sets.is_nesting:
            note = phrase(
                "Those for {name} are 0: each level of {finer} lies within one of its levels, and includes it.",
                name=names[effect],
                finer=names[to],
            )
        else:
            note = phrase(
                "Those for {name} are distances from its first level, in each set that rows link through {first}.",
                name=names[effect],
                first=names[to],
            )
        notes.append(note)
    return notes


@dataclass(frozen=True, eq=False, repr=False)
class LevelEstimates(Result):
    """The estimated fixed effects. A row's fitted value is its slopes' part plus the estimate for each of its levels.

    The first effect includes the constant. Every other is 0 at its first level, in each set of linked levels.
    One that another lies within, as firms do in industries, is all 0, in whatever order they are named.
    The lists and arrays have an entry for each level of each effect, and `found["firm"]` is a dict by level.
    """

    _fits: FitGrid
    _each: Sequence[_OfFit | ComomentError]

    _exported = ("effect", "level", "estimate", "n", "notes")

    @property
    def _names(self) -> tuple[str, ...]:
        return self._fits.typical.model.study.spec.effects

    @cached_property
    def _fitted(self) -> dict[int, _OfFit]:
        return {place: own for place, own in enumerate(self._each) if isinstance(own, _OfFit)}

    @cached_property
    def _sizes(self) -> np.ndarray:
        """Fits × effects."""
        return np.array([list(map(len, own.levels)) for own in self._fitted.values()])

    @cached_property
    def _effect_places(self) -> np.ndarray:
        return np.repeat(np.tile(np.arange(len(self._names)), len(self._sizes)), self._sizes.ravel())

    @cached_property
    def _keys(self) -> dict[str, np.ndarray]:
        """Columns that say which response and group each entry belongs to."""
        places = np.repeat(list(self._fitted), self._sizes.sum(axis=1))
        return {name: key[places] for name, key in self._fits.keys.items()}

    @cached_property
    def effect(self) -> list[str]:
        return [self._names[place] for place in self._effect_places.tolist()]

    @cached_property
    def level(self) -> list[Any]:
        return [level for own in self._fitted.values() for levels in own.levels for level in levels]

    @cached_property
    def estimate(self) -> np.ndarray:
        return frozen(np.concatenate([values for own in self._fitted.values() for values in own.estimates]))

    @cached_property
    def n(self) -> np.ndarray:
        """Each level's rows."""
        return frozen(np.concatenate([rows for own in self._fitted.values() for rows in own.rows]))

    def __getitem__(self, effect: str) -> dict[Any, float]:
        """One effect's estimates by level. With several fits, a key is the response and group, and then the level."""
        place = self._names.index(resolve(effect, self._names, phrase("the fixed effects")))
        is_own = self._effect_places == place
        levels = itertools.compress(self.level, is_own)
        keys = zip(*(key[is_own].tolist() for key in self._keys.values()), levels) if self._keys else levels
        return dict(zip(keys, self.estimate[is_own].tolist()))

    __iter__ = None

    @cached_property
    def notes(self) -> list[str]:
        notes = list(dict.fromkeys(note for own in self._fitted.values() for note in own.conventions))
        if np.isnan(self.estimate).any():
            notes.append(
                phrase(
                    "An estimate is left blank where the rows cannot tell it from those of another effect."
                )
            )
        if any(own.has_aliased for own in self._fitted.values()):
            notes.append(phrase("The estimates include whatever the aliased predictors would explain."))
        if refused := len(self._each) - len(self._fitted):
            notes.append(phrase("Fits that could not be made ({refused:,}) are left out.", refused=refused))
        return notes

    def to_dict(self) -> dict[str, Any]:
        keys = {name: key.tolist() for name, key in self._keys.items()}
        return beside(keys, super().to_dict())

    def _columns(self) -> dict[str, Any]:
        has_one_type = len(set(map(type, self.level))) == 1
        levels = self.level if has_one_type else list(map(str, self.level))
        return beside(
            self._keys, {"effect": self.effect, "level": levels, "estimate": self.estimate, "n": self.n}
        )

    def _document(self) -> Document:
        blocks: list[Block] = []
        for place, name in enumerate(self._names):
            (entries,) = (self._effect_places == place).nonzero()
            shown = entries[:_MOST_PRINTED]
            # Spaces keep the headings apart, whatever the columns are called.
            labels: dict[str, Any] = {
                joined("", [heading, "  "]): key[shown] for heading, key in self._keys.items()
            }
            labels[f"{name} "] = [self.level[at] for at in shown.tolist()]
            figures = {phrase("Estimate"): map(number, self.estimate[shown]), "n": map(count, self.n[shown])}
            blocks.append(table("", labels, figures))
            if len(entries) > len(shown):
                blocks.append(
                    phrase(
                        "{count:,} more rows are in to_frame(), and in a .csv or .json file.",
                        count=len(entries) - len(shown),
                    )
                )
        return Document(
            phrase("Fixed effects on {subject}", subject=self._fits.subject), [], blocks, self.notes
        )

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._report.plots.marks import dots

        def panel(place: int, name: str) -> "Panel":
            (entries,) = ((self._effect_places == place) & np.isfinite(self.estimate)).nonzero()
            if len(entries) > _MOST_DRAWN:
                request.say(
                    phrase(
                        "Of {name}, {count} levels are drawn, evenly spaced from the highest to the lowest.",
                        name=name,
                        count=_MOST_DRAWN,
                    )
                )
                ranks = np.linspace(0, len(entries) - 1, _MOST_DRAWN).round().astype(int)
                entries = entries[np.argsort(-self.estimate[entries])[ranks]]
            parts = [[*(key[at] for key in self._keys.values()), self.level[at]] for at in entries.tolist()]
            labels = [", ".join(map(str, own)) for own in parts]
            return dots(name, phrase("Estimate"), labels, {"": self.estimate[entries]})

        return {"effects": lambda: list(itertools.starmap(panel, enumerate(self._names)))}

    def _provenance(self) -> Provenance:
        from comoment._design.report import provenance

        return provenance(self._fits.responses.study)
