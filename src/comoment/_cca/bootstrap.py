"""Bootstrap intervals for the correlations and the loadings."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from comoment._cca.axes import Columns, decompose, solve
from comoment._cca.options import Options
from comoment._cca.result import CCA, Intervals
from comoment._cca.roots import MOST_CELLS, Sample, square_root
from comoment._errors import ComomentError
from comoment._result import frozen

_FEWEST_GROUPS = 10


def check_bootstrap(cc: CCA, groups: np.ndarray | None, count: int) -> None:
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
    rows, pairs, penalties = len(sample.values), len(cc.correlations), cc.ridge or (0, 0)
    weights = np.ones(rows) if sample.weights is None else sample.weights
    # In an orthonormal basis a resample's co-moments are well conditioned, whatever the variables are.
    basis, triangle = np.linalg.qr(
        np.column_stack([np.ones(rows), sample.values]) * np.sqrt(weights)[:, None]
    )
    fitted = [np.r_[: columns.z, np.arange(len(columns.floor))[own]] for own in columns.sets]
    fitted = [(at, side.projection.weights[:, 0]) for at, side in zip(fitted, cc._sides)]
    units = rows if groups is None else int(groups.max()) + 1
    draws = np.full((options.bootstrap, 1 + len(cc.x_names + cc.y_names), pairs), np.nan)
    for draw in draws:
        times = np.bincount(rng.integers(units, size=units), minlength=units)
        scaled = basis * np.sqrt(times if groups is None else times[groups])[:, None]
        cross = scaled.T @ scaled
        root = (
            square_root(cross[1:, 1:] - np.outer(cross[0, 1:], cross[0, 1:] / cross[0, 0])) @ triangle[1:, 1:]
        )
        found = decompose(root, columns, penalties)
        correlations, _, variates = solve(found, penalties, pairs)
        ours, theirs, signs = _aligned([root[:, at] @ unit for at, unit in fitted], variates)
        loadings = [axes.loadings(own[:, theirs]) * signs for axes, own in zip(found.sets, variates)]
        draw[:, ours] = np.vstack([correlations[theirs], *loadings])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a variable that never varies has no interval
        tails = [(1 - options.level) / 2, (1 + options.level) / 2]
        limits = np.moveaxis(np.nanquantile(draws, tails, axis=0, method="median_unbiased"), 0, -1)
    # A sample correlation is too large and a resample's larger again, so percentiles would double the bias.
    # Reflecting them about the estimate, on Fisher's scale, removes it.
    estimate, ends = (np.arctanh(np.minimum(r, 1 - 1e-16)) for r in (cc.correlations, limits[0]))
    correlations = np.tanh(2 * estimate[:, None] - ends[:, ::-1]).clip(0)
    x, y = map(frozen, np.split(limits[1:], [columns.p]))
    return Intervals(frozen(correlations), x, y, options.bootstrap, options.level)


def _aligned(fitted: Sequence[np.ndarray], variates: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Match the fit's pairs to a resample's, one to one, by how their variates agree on the resample."""
    agreement = fitted[0].T @ variates[0] + fitted[1].T @ variates[1]
    ours, theirs = linear_sum_assignment(np.abs(agreement), maximize=True)
    return ours, theirs, np.where(agreement[ours, theirs] < 0, -1, 1)
