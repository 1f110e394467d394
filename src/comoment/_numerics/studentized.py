"""The studentized range, for Tukey's comparisons. Its tail is integrated directly, so 1e-200 is not 0.

With R the range of k normal values and s² a χ² over its df, P(R / s > q) = E[P(R > q s)]. Both integrands are
smooth and vanish at their ends, where the trapezoid rule converges geometrically.
"""

import functools
import math

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import log_ndtr

from comoment._numerics import tails

_WIDEST, _DEGREE = 60, 18  # a wider range is less likely than the least double
_CELLS = 1 << 15


@functools.lru_cache(maxsize=64)
def _range_tail(k: int) -> np.ndarray:
    """Degrees × unit intervals of w: Chebyshev series for log P(R > w)."""
    nodes, step = chebyshev.chebpts1(_DEGREE + 1), 1 / 8
    w = (np.arange(_WIDEST) + (nodes[:, None] + 1) / 2)[..., None]
    z = w / 2 + np.arange(-9, 9, step)  # the largest value
    below = log_ndtr(z)
    log_far = log_ndtr(z - w) - below  # that another value, given that it is below z, is more than w below
    with np.errstate(divide="ignore"):
        log_any = np.log(-np.expm1((k - 1) * np.log1p(-np.exp(log_far))))
    log_any = np.where(log_far < -50, log_far + math.log(k - 1), log_any)
    logs = math.log(k * step / math.sqrt(2 * math.pi)) - z**2 / 2 + (k - 1) * below + log_any
    return np.asarray(chebyshev.chebfit(nodes, np.logaddexp.reduce(logs, axis=-1), _DEGREE))


def _log_range_tail(w: np.ndarray, k: int) -> np.ndarray:
    w = np.minimum(w, _WIDEST - 1e-9)
    pieces = w.astype(np.intp)
    x, series = 2 * (w - pieces) - 1, _range_tail(k)
    current, before = series[-1][pieces], 0.0
    for coefficients in series[-2:0:-1]:  # Clenshaw's recurrence
        current, before = coefficients[pieces] + 2 * x * current - before, current
    return np.asarray(series[0][pieces] + x * current - before)


def tukey_p(t: np.ndarray, k: int, df: float) -> np.ndarray:
    """The chance that some pair among k means has a larger |t|."""
    if k <= 2 or not df > 0:
        return np.asarray(tails.t_p(t, df))
    width = 1 / math.sqrt(2 * df)  # of the density of log s
    offsets = np.arange(-36 / df - 9 * width, min(10 * width + 15 / df, 4), min(0.04, width / 2))

    def log_density(u: np.ndarray) -> np.ndarray:
        return np.asarray(df * (u - np.expm1(2 * u) / 2))

    total, p = np.exp(log_density(offsets)).sum(), np.full(len(t), np.nan)
    known = np.flatnonzero(np.isfinite(t))
    for run in np.array_split(known, len(known) * len(offsets) // _CELLS + 1):
        sizes = np.abs(t[run, None])
        u = offsets - np.log1p(sizes**2 / df) / 2  # a large t is likeliest to have come from a small s
        logs = log_density(u) + _log_range_tail(math.sqrt(2) * sizes * np.exp(u), k)
        p[run] = np.minimum(np.exp(logs).sum(axis=1) / total, 1)
    return p


@functools.lru_cache(maxsize=1024)
def tukey_critical(level: float, k: int, df: float) -> float:
    """Half the width of simultaneous intervals for every pair among k means, in standard errors."""
    low = float(tails.t_critical(level, df))
    if k <= 2 or not df > 0:
        return low
    high = float(tails.t_beyond((1 - level) / math.comb(k, 2), df))  # Bonferroni's
    while high - low > 1e-14 * high:
        tried = np.linspace(low, high, 17)
        below = np.count_nonzero(tukey_p(tried[1:-1], k, df) > 1 - level)
        low, high = tried[below], tried[below + 1]
    return float(high)
