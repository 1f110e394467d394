"""Tail probabilities and critical values. Each tail is computed directly, so 1e-200 is not 0.

Arguments broadcast. Degrees of freedom may be fractional or infinite, and give NaN unless they are positive.
SciPy has these functions, but importing them takes as long as all the rest of a small command.
"""

import functools
from typing import Any

import numpy as np

from comoment._numerics.native import Kernel
from comoment._numerics.threads import run_all
from comoment._options import read_level

_t_p, _f_p, _chi2_p = Kernel("tails.t_p"), Kernel("tails.f_p"), Kernel("tails.chi2_p")
_t_critical = Kernel("tails.t_critical")
_SHARE = 20_000  # values for a thread to take at a time


def t_p(t: Any, df: Any) -> Any:
    """Two-sided."""
    return _elementwise(_t_p, t, df)


def f_p(f: Any, df1: Any, df2: Any) -> Any:
    return _elementwise(_f_p, f, df1, df2)


def chi2_p(chi2: Any, df: Any) -> Any:
    return _elementwise(_chi2_p, chi2, df)


def t_critical(level: float, df: Any) -> Any:
    """Half the width of a two-sided interval, in standard errors."""
    level = read_level(level)
    return _t_dividing(level, 1 - level, df)


def t_beyond(p: float, df: Any) -> Any:
    """The t whose two-sided p-value is `p`, which may be too small to subtract from 1."""
    return _t_dividing(1 - p, p, df)


def _t_dividing(inside: Any, outside: Any, df: Any) -> Any:
    if np.size(df) < 100:
        return _elementwise(_t_critical, inside, outside, df)
    distinct, places = np.unique(df, return_inverse=True)  # many groups have few different sizes
    return _elementwise(_t_critical, inside, outside, distinct)[places]


def _elementwise(kernel: Kernel, *arguments: Any) -> Any:
    arrays = [np.asarray(argument, np.float64) for argument in arguments]
    out = np.empty(np.broadcast(*arrays).shape)
    flat = [out.ravel()]
    for array in arrays:
        if array.size not in (1, out.size):
            array = np.broadcast_to(array, out.shape)
        flat.append(array.ravel())
    if out.size <= _SHARE:
        kernel(*flat)
    else:
        shares = (_share(flat, start) for start in range(0, out.size, _SHARE))
        run_all(functools.partial(kernel, *share) for share in shares)
    return out[()]


def _share(arrays: list[np.ndarray], start: int) -> list[np.ndarray]:
    return [array if array.size == 1 else array[start : start + _SHARE] for array in arrays]
