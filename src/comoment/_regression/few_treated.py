"""Find the predictors that set only a few clusters apart, whose clustered errors are too small.

In a cluster where a predictor is always 0, Σ x e is 0. The scores give that sum, with no other look at the rows.
"""

from collections.abc import Sequence

import numpy as np

from comoment._design.projecting import Runs
from comoment._regression.fit import Fit
from comoment._regression.variation import ratio

_FEW = 5  # clusters; with no more than these, a test at 5% rejects over a tenth of true nulls
_NO_SCORE = 1e-10  # of sigma times the column's length: a smaller sum is only rounding
_FIRST_LOOK = 256  # clusters, which nearly always settle it
_MOST_CELLS = 1 << 20


def few_treated(fit: Fit, scores: Sequence[np.ndarray], groups: np.ndarray) -> np.ndarray:
    """Groups × responses × terms: the clusters in which a predictor is not always 0, or not always 1. 0 if many.

    Each response's scores are dimensions × clusters, and `groups` has each cluster's group, in order.
    """
    model = fit.model
    counts = np.zeros((len(model.summary.counts), len(scores), len(model.labels)), np.int64)
    if model.x:
        for response, own in enumerate(scores):
            counts[:, response, model.slopes] = _set_apart(fit, response, own, groups)
    return np.where(counts <= _FEW, counts, 0)


def _set_apart(fit: Fit, response: int, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Groups × predictors. The count stops once every predictor has more than a few."""
    model, factor, size = fit.model, fit.model.factor, len(fit.model.x)
    summary, coordinates = model.summary, factor.coordinates(slice(size)).rounded
    norms = (factor.norms if model.intercept else factor.uncentred_norms)[:, :size]
    least = _NO_SCORE * norms * np.sqrt(ratio(fit.estimates.rss[:, response], summary.counts))[:, None]
    # What turns a sum about the predictors' means into one about 0, and into one about 1.
    shifts = np.zeros((1, *norms.shape))
    if model.has_constant_term:
        means = summary.sums.scaled_means()[:, model.x]
        ones = np.ldexp(1.0, -summary.sums.exponents()[:, model.x])
        shifts = np.array([means, means - ones]) * np.sqrt(summary.total_weights)[:, None]

    counts = np.zeros(shifts.shape, np.int64)
    starts = [0, *range(_FIRST_LOOK, len(groups), max(_MOST_CELLS // size, 1)), len(groups)]
    for some in map(slice, starts, starts[1:]):
        if not len(groups) or (counts > _FEW).all():
            break
        runs = Runs.of(groups[some])
        sums = (
            runs.times(coordinates, scores[model.slopes, some]) + runs.each_row(shifts.mT) * scores[0, some]
        )
        is_apart = np.abs(sums) > runs.each_row(least.T)
        counts[:, runs.groups] += np.add.reduceat(is_apart, runs.edges[:-1], axis=2, dtype=np.int64).mT
    return counts.min(axis=0)  # type: ignore[no-any-return]
