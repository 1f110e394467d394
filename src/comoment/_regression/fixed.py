"""A fixed effect, absorbed by pooling the co-moments about each level's own means."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from comoment._design.model import Study
from comoment._design.plan import labels_of, unseen_levels
from comoment._design.rows import Shift
from comoment._moments.summary import Moments
from comoment._numerics import fields as f
from comoment._numerics.factor import product
from comoment._regression.estimates import Model
from comoment._sources.memory import Batch


@dataclass(frozen=True)
class FixedEffect:
    levels: Moments
    """The summary of each level."""
    total: Moments

    @property
    def name(self) -> str:
        return self.levels.by[0]

    @property
    def count(self) -> int:
        return int((self.levels.counts > 0).sum())

    @property
    def singletons(self) -> int:
        return int((self.levels.counts == 1).sum())

    @property
    def notes(self) -> list[str]:
        lone = f"Levels of {self.name} with a single row ({self.singletons:,}) say nothing about the slopes."
        return [lone] if self.singletons else []

    def total_squares(self, model: Model, place: int) -> float:
        return float(self.total.sums.cross[0, model.chosen[place], model.chosen[place], 0])

    def centres(self, model: Model, weights: np.ndarray) -> np.ndarray:
        """Combinations × levels: each level's means, less the grand means, combined by a factor's columns."""
        gaps = self.levels.sums.gaps(model.chosen, self.total.sums.centre)
        return product(weights[None], gaps)[0, :, 0]

    def places(self, batch: Batch, checked: np.ndarray | slice) -> np.ndarray:
        """Each row's level, or −1 if it has none. The `checked` rows may not have a new one."""
        codes, levels, _ = labels_of(batch, self.name)
        places = self.levels.places_of(levels)
        if (places < 0).any() and (unseen := np.intersect1d(np.flatnonzero(places < 0), codes[checked])).size:
            raise unseen_levels(self.name, [levels[at] for at in unseen.tolist()], self.levels.keys)
        return np.append(places, -1)[codes]  # type: ignore[no-any-return]

    def shifter(self, model: Model, residual: np.ndarray, new: bool) -> Shift:
        """A level adds its mean residual to the predictions."""
        effects = np.where(self.levels.counts > 0, self.centres(model, residual)[0], np.nan)
        checked = slice(None if new else 0)
        return Shift(self.name, lambda batch: np.append(effects, np.nan)[self.places(batch, checked)])


def absorb(study: Study) -> tuple[Study, FixedEffect]:
    """The study of what varies within the groups of a grouped one."""
    levels = study.summary
    total, within = levels.pooled(), levels.pooled(between=False)
    # The input's rounding scales with the values' whole size, including what the levels explain.
    squares = [np.diagonal(part.sums.cross[0, :, :, 0]) for part in (total, within)]
    offsets = total.sums.tally[0, f.WEIGHT] * total.sums.centre[0, :, f.ORIGIN] ** 2
    ratios = np.divide(
        squares[0] + offsets, squares[1] + offsets, out=np.ones(len(offsets)), where=squares[1] > 0
    )
    within = dataclasses.replace(within, precision=within.precision * np.sqrt(ratios))
    return dataclasses.replace(study, summary=within), FixedEffect(levels, total)
