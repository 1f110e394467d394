"""Bootstrap intervals for the correlations and the loadings."""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment

from comoment._cca.axes import Columns, decompose, solve
from comoment._cca.options import Options
from comoment._cca.result import CCA, Intervals
from comoment._cca.roots import MOST_CELLS, Sample
from comoment._errors import ComomentError
from comoment._result import frozen

_FEWEST_GROUPS, _LEAST_SHARE = 10, 1e-6


def _check_size(cc: CCA, groups: np.ndarray | None, count: int) -> None:
    width = len(cc._sets.columns)
    if 2 * width > cc.n:
        raise ComomentError(
            f"bootstrap= needs twice as many rows as variables, and there are {cc.n:,} for {width:,}: a resample "
            "repeats rows, which inflates its correlations. Judge the fit by folds= (--folds) or permutations=."
        )
    if groups is not None and groups.max() + 1 < _FEWEST_GROUPS:
        raise ComomentError(
            f"bootstrap= resamples whole groups, and needs {_FEWEST_GROUPS} or more; there are {groups.max() + 1}. "
            "If they are sites rather than families, remove them with partial= (--partial) instead of groups=."
        )
    if count > (most := MOST_CELLS // (width * len(cc.correlations))):
        raise ComomentError(
            f"bootstrap= keeps every resample's loadings, and with {width:,} variables the limit is {most:,} "
            "resamples. Ask for fewer, or use fewer variables."
        )


def intervals(
    cc: CCA,
    sample: Sample,
    columns: Columns,
    groups: np.ndarray | None,
    options: Options,
    rng: np.random.Generator,
) -> Intervals:
    _check_size(cc, groups, options.bootstrap)
    rows = len(sample.values)
    weights = np.ones(rows) if sample.weights is None else sample.weights
    # In an orthonormal basis a resample's co-moments are well conditioned, whatever the variables are.
    basis, triangle = np.linalg.qr(
        np.column_stack([np.ones(rows), sample.values]) * np.sqrt(weights)[:, None]
    )
    root, units = triangle[1:, 1:], rows if groups is None else int(groups.max()) + 1
    x, y = decompose(root, columns, (0, 0)).unpenalized_variates()
    draws = np.empty((options.bootstrap, 1 + len(cc.x_names + cc.y_names), len(cc.correlations)))
    crosses = np.empty((options.bootstrap, x.shape[1], y.shape[1]))
    for draw in range(options.bootstrap):
        times = np.bincount(rng.integers(units, size=units), minlength=units)
        times = times if groups is None else times[groups]
        scaled = basis * np.sqrt(times)[:, None]
        sums = scaled.T @ scaled
        centred = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:] / sums[0, 0])
        if np.linalg.eigvalsh(centred)[0] > _LEAST_SHARE:
            resampled = np.linalg.cholesky(centred).T @ root
        else:  # it lacks a row that dominates some direction, such as an outlier or a rare level
            resampled = sample._replace(weights=times * weights).root(times > 0)
        draws[draw], crosses[draw] = _refitted(cc, resampled, columns), x.T @ centred @ y

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a variable that never varies has no interval
        tails = [(1 - options.level) / 2, (1 + options.level) / 2]
        limits = np.moveaxis(np.nanquantile(draws, tails, axis=0, method="median_unbiased"), 0, -1)
    # A sample correlation is too large and a resample's larger again, so percentiles would double the bias.
    # Reflecting them about the estimate, on Fisher's scale, removes it.
    estimate, ends = (np.arctanh(np.minimum(r, 1 - 1e-16)) for r in (cc.correlations, limits[0]))
    correlations = np.tanh(2 * estimate[:, None] - ends[:, ::-1]).clip(0)
    correlations[_pairs_above_noise(x.T @ y, crosses, options.level) :, 0] = 0
    for_x, for_y = map(frozen, np.split(limits[1:], [columns.p]))
    return Intervals(frozen(correlations), for_x, for_y, options.bootstrap, options.level)


def _refitted(cc: CCA, root: np.ndarray, columns: Columns) -> np.ndarray:
    """A resample's correlations, above its loadings, in the order and with the signs of the fit's own pairs."""
    pairs, penalties = len(cc.correlations), cc.ridge or (0, 0)
    found = decompose(root, columns, penalties)
    correlations, _, variates = solve(found, penalties, pairs)
    agreement = np.zeros((pairs, len(correlations)))
    for side, own, new in zip(cc._sides, columns.sets, variates):
        agreement += (
            np.hstack([root[:, : columns.z], root[:, own]]) @ side.projection.weights.rounded[0]
        ).T @ new
    ours, theirs = linear_sum_assignment(np.abs(agreement), maximize=True)
    signs = np.where(agreement[ours, theirs] < 0, -1, 1)
    loadings = [axes.loadings(new[:, theirs]) * signs for axes, new in zip(found.sets, variates)]
    figures = np.full(
        (1 + root.shape[1] - columns.z, pairs), np.nan
    )  # a resample may lose a rare level's pair
    figures[:, ours] = np.vstack([correlations[theirs], *loadings])
    return figures


def _pairs_above_noise(cross: np.ndarray, resampled: np.ndarray, level: float) -> int:
    """How many correlations exceed the largest that resampling noise alone makes among the later variates.

    The others' intervals must reach 0. Reflection cannot tell, because a correlation of 0 is on the boundary.
    """
    noise = resampled - cross
    for k, correlation in enumerate(cross.diagonal()):
        if correlation <= np.quantile(np.linalg.matrix_norm(noise[:, k:, k:], ord=2), level):
            return k
    return len(cross.diagonal())
