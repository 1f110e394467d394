"""Tests of canonical correlations. `p` and `q` are the ranks, and `n` is net of the confounds' rank."""

import math
from typing import Any

import numpy as np

from comoment._hypothesis import Basis, HypothesisTest, f_test

_UNRELATED = "every canonical correlation is zero"


def rao(log_wilks: Any, n: float, p: int, q: int, k: int) -> tuple[Any, float, float]:
    """Rao's F and its degrees of freedom, for the pairs after the first k."""
    a, b, m = p - k, q - k, n - 1.5 - (p + q) / 2
    s = math.sqrt((a * a * b * b - 4) / (a * a + b * b - 5)) if a * b > 2 else 1.0
    df1, df2 = a * b, m * s - a * b / 2 + 1
    with np.errstate(over="ignore"):
        return np.expm1(0.0 - log_wilks / s) * df2 / df1, df1, df2


def _logs(correlations: np.ndarray, complements: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.where(complements < 0.5, np.log(complements), np.log1p(-(correlations**2)))  # type: ignore[no-any-return]


def sequential(
    correlations: np.ndarray, complements: np.ndarray, n: float, p: int, q: int
) -> list[HypothesisTest]:
    """For each pair, the test that it and all later ones are zero; Bartlett's χ² stands beside Rao's F."""
    tests = []
    for k, log_wilks in enumerate(np.cumsum(_logs(correlations, complements)[::-1])[::-1].tolist()):
        null = f"the canonical correlations from pair {k + 1} on are zero" if k else _UNRELATED
        kind: Basis = "exact" if k == 0 and min(p, q) <= 2 else "approximate"
        chi2 = 0.0 - (n - 1.5 - (p + q) / 2) * log_wilks
        tests.append(
            f_test("Wilks' lambda", null, math.exp(log_wilks), *rao(log_wilks, n, p, q, k), kind, chi2)
        )
    return tests


def overall(
    correlations: np.ndarray, complements: np.ndarray, n: float, p: int, q: int
) -> dict[str, HypothesisTest]:
    """The four multivariate tests, which are one exact F when there is a single pair."""
    s, larger, half = min(p, q), max(p, q), (n - p - q - 2) / 2
    kind: Basis = "exact" if s == 1 else "approximate"
    with np.errstate(divide="ignore", invalid="ignore"):
        odds, pillai = correlations**2 / complements, (correlations**2).sum()
        trace, pillai_df = odds.sum(), s * (2 * half + s + 1)
        pillai_f = pillai / complements.sum() * pillai_df / (p * q)
        if half > 1 and s > 1:  # McKeon
            b = (p + 2 * half) * (q + 2 * half) / (2 * (2 * half + 1) * (half - 1))
            trace_df = 4 + (p * q + 2) / (b - 1)
            trace_f = trace * 2 * half / (trace_df - 2) * trace_df / (p * q)
        else:  # Pillai and Samson
            trace_df = 2 * (s * half + 1)
            trace_f = trace * trace_df / (s * p * q)
        roy_df = n - 1 - larger
        roy_f = odds[0] * roy_df / larger
    return {
        "wilks": sequential(correlations, complements, n, p, q)[0],
        "pillai": f_test("Pillai's trace", _UNRELATED, pillai, pillai_f, p * q, pillai_df, kind),
        "hotelling_lawley": f_test(
            "Hotelling–Lawley trace", _UNRELATED, trace, trace_f, p * q, trace_df, kind
        ),
        "roy": f_test(
            "Roy's largest root",
            _UNRELATED,
            odds[0],
            roy_f,
            larger,
            roy_df,
            kind if s == 1 else "upper bound",
        ),
    }


def adjusted(correlations: np.ndarray, complements: np.ndarray, n: float, p: int, q: int) -> np.ndarray:
    """Lawley's (1959) correction for bias. NaN where it breaks down: at ties and zeros, or out of order."""
    squares = correlations**2
    with np.errstate(divide="ignore", invalid="ignore"):
        pulls = squares / (complements - complements[:, None])
        np.fill_diagonal(pulls, 0)
        bias = (
            complements
            / (2 * (n - 1) * correlations)
            * (p + q - 2 - squares + 2 * complements * pulls.sum(axis=1))
        )
    values = np.where(np.abs(correlations - bias) <= 1, correlations - bias, np.nan)
    return np.where(values > np.fmin.accumulate(np.r_[np.inf, values[:-1]]), np.nan, values)
