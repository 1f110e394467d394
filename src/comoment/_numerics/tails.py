"""Tail probabilities and critical values. They come from survival functions, so 1e-200 is not 0."""

import functools
import numbers
from typing import Any

import numpy as np

from comoment._errors import ComomentError


@functools.cache
def _special() -> Any:
    import scipy.special

    return scipy.special


def t_p(t: Any, df: Any) -> Any:
    """Two-sided."""
    return 2 * _special().stdtr(df, -np.abs(t))


def f_p(f: Any, df1: Any, df2: Any) -> Any:
    return _special().fdtrc(df1, df2, f)


def chi2_p(chi2: Any, df: Any) -> Any:
    return _special().chdtrc(df, chi2)


def t_critical(level: float, df: Any) -> Any:
    """Half the width of a two-sided interval, in standard errors."""
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise ComomentError(f"level is {level!r}. Give a number between 0 and 1, such as 0.95.")
    return -_special().stdtrit(df, (1 - level) / 2)
