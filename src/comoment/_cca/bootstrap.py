"""Bootstrap intervals for the correlations and the loadings."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from comoment._cca.axes import RootColumns, decompose, solve
from comoment._cca.fit import CanonicalFit, Intervals
from comoment._cca.options import CcaMethod
from comoment._design.groups import CannotAnalyse
from comoment._design.held import HeldRows
from comoment._inference.resampling import Resampler, percentile_limits
from comoment._moments.limits import check_memory
from comoment._result import frozen

_COPIES = 8  # of the resamples' loadings, at the peak


def intervals(fit: CanonicalFit, rows: HeldRows, method: CcaMethod, rng: np.random.Generator) -> Intervals:
    sets, count = fit.sets, method.bootstrap
    _check_size(fit, count)
    resampler, columns = Resampler(rows.of_columns(sets.columns)), RootColumns.of(sets)
    x, y = decompose(resampler.root, columns, (0, 0)).unpenalized_variates()
    correlations = np.empty((count, len(fit.correlations)))
    loadings = np.empty((count, len(sets.x) + len(sets.y), len(fit.correlations)))
    crosses = np.empty((count, x.shape[1], y.shape[1]))
    for draw, resample in enumerate(resampler.resamples(count, rng)):
        correlations[draw], loadings[draw] = _refitted(fit, resample.root, columns)
        crosses[draw] = x.T @ resample.comoments @ y

    limits = _reflected(fit.correlations, percentile_limits(correlations, method.level))
    limits[_pairs_above_noise(x.T @ y, crosses, method.level) :, 0] = 0
    for_x, for_y = np.split(percentile_limits(loadings, method.level), [len(sets.x)])
    return Intervals(frozen(limits), frozen(for_x), frozen(for_y), count, method.level)


def _check_size(fit: CanonicalFit, count: int) -> None:
    width, n = len(fit.sets.columns), fit.sets.summary.n
    if 2 * width > n:
        raise CannotAnalyse(
            f"bootstrap= needs twice as many rows as variables, and there are {n:,} for {width:,}: a resample "
            "repeats rows, which inflates its correlations. Judge the fit by folds= (--folds) or permutations=."
        )
    check_memory(
        8 * _COPIES * count * width * len(fit.correlations),
        f"bootstrap= keeps the loadings of {width:,} variables in each of {count:,} resamples",
        "Ask for fewer, or use fewer variables",
    )


def _refitted(fit: CanonicalFit, root: np.ndarray, columns: RootColumns) -> tuple[np.ndarray, np.ndarray]:
    """A resample's correlations and loadings, in the order and with the signs of the fit's own pairs."""
    pairs, penalties = len(fit.correlations), fit.ridge or (0, 0)
    found = decompose(root, columns, penalties)
    resampled = solve(found, penalties, pairs)
    agreement = np.zeros((pairs, len(resampled.correlations)))
    for side, own, variates in zip((fit.x, fit.y), columns.sets, resampled.variates):
        (weights,) = side.projection.weights.rounded
        agreement += (np.hstack([root[:, : columns.z], root[:, own]]) @ weights).T @ variates
    ours, theirs = linear_sum_assignment(np.abs(agreement), maximize=True)
    signs = np.where(agreement[ours, theirs] < 0, -1, 1)

    # A resample that lacks a rare level may lack one of the pairs.
    correlations, loadings = np.full(pairs, np.nan), np.full((root.shape[1] - columns.z, pairs), np.nan)
    correlations[ours] = resampled.correlations[theirs]
    loadings[:, ours] = signs * np.vstack(
        [axes.correlations(variates[:, theirs]) for axes, variates in zip(found.sets, resampled.variates)]
    )
    return correlations, loadings


def _reflected(correlations: np.ndarray, percentiles: np.ndarray) -> np.ndarray:
    """A sample correlation is too large and a resample's larger again, so percentiles would double the bias.

    Reflecting them about the estimate, on Fisher's scale, removes it.
    """
    estimates, ends = (np.arctanh(np.minimum(own, 1 - 1e-16)) for own in (correlations, percentiles))
    return np.tanh(2 * estimates[:, None] - ends[:, ::-1]).clip(0)  # type: ignore[no-any-return]


def _pairs_above_noise(cross: np.ndarray, resampled: np.ndarray, level: float) -> int:
    """How many correlations exceed the largest that resampling noise alone makes among the later variates.

    The others' intervals must reach 0. Reflection cannot tell, because a correlation of 0 is on the boundary.
    """
    noise = resampled - cross
    for k, correlation in enumerate(cross.diagonal()):
        if correlation <= np.quantile(np.linalg.matrix_norm(noise[:, k:, k:], ord=2), level):
            return k
    return len(cross.diagonal())
