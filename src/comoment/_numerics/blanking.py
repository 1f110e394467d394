"""Take the figures of some groups out of their sums, in whichever form those are held."""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.bordered import BorderedSums, Bordering, Borders
from comoment._numerics.marginals import Marginals
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold


def zeroed_groups(figures: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A copy, with zeros where a mask of its leading axes is true."""
    figures = figures.copy()
    figures[groups] = 0
    return figures


def zeroed_matrices(matrices: Twofold, groups: np.ndarray) -> Twofold:
    return Twofold(zeroed_groups(matrices.words, groups))


def without_figures(sums: Sums, groups: np.ndarray) -> Sums:
    """The groups in a mask keep their counts. Each of their columns is constant: 1, unless it was all zeros."""
    if isinstance(sums, BorderedSums):
        frame, borders, own, places = sums.bordering
        fits = groups.reshape(len(places), -1)
        frame, own = (
            without_figures(frame, np.asarray(fits.all(axis=0))),
            without_figures(own, fits[places >= 0].ravel()),
        )
        borders = Borders(*(zeroed_groups(figures, fits) for figures in borders))
        return BorderedSums.of(Bordering(frame, borders, own, places))
    centre = zeroed_groups(sums.centre, groups)
    centre[groups, :, f.ORIGIN] = sums.has_values()[groups]
    if isinstance(sums, Marginals):
        return Marginals.of(sums.tally, centre, zeroed_groups(sums.squares(), groups))
    return Sums(sums.tally, centre, zeroed_groups(sums.cross, groups))
