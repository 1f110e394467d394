"""Synthetic inputs that break ordinary regression code. Each gives columns, with y last and perhaps weights w."""

import numpy as np
from exact import fractions, least_squares

N = 1500
CASES = {}


def case(make):
    CASES[make.__name__] = make
    return make


def table_of(name, seed=0):
    rng = np.random.default_rng(seed)
    return CASES[name](rng, *rng.standard_normal((3, N)))


@case
def epoch_seconds(rng, a, b, e):
    t = 1.7e9 + np.sort(rng.uniform(0, 3600, N))
    return {"t": t, "a": a, "y": 1e-3 * (t - 1.7e9) + a + e}


@case
def int64_nanoseconds(rng, a, b, e):
    ticks = rng.integers(0, 5000, N)
    return {"t": 1_700_000_000_000_000_001 + ticks, "a": a, "y": 0.01 * ticks + a + e}


@case
def int64_spanning_more_than_a_double(rng, a, b, e):
    t, gap = rng.integers(-(2**55), 2**55, N), rng.integers(-(2**32), 2**32, N)
    return {"t": t, "u": t + gap, "y": gap / 2**32 + e}


@case
def uint64_past_int64(rng, a, b, e):
    ticks = rng.integers(0, 5000, N, dtype=np.uint64)
    return {"t": np.uint64(2**64 - 9000) + ticks, "y": 0.01 * ticks + e}


@case
def offset_1e9_spread_1e_3(rng, a, b, e):
    x = 1e9 + 1e-3 * a
    return {"x": x, "b": b, "y": 1e9 + (x - 1e9) + 1e-3 * (b + e)}


@case
def scales_1e15_apart(rng, a, b, e):
    return {"small": 1e-8 * a, "large": 1e7 * b, "y": a + b + e}


@case
def values_near_1e200(rng, a, b, e):
    return {"a": 1e200 * a, "b": 1e200 * (b + 50), "y": 1e200 * (a + b + e)}


@case
def values_near_1e_minus_200(rng, a, b, e):
    return {"a": 1e-200 * a, "b": 1e-200 * (b + 50), "y": 1e-200 * (a + b + e)}


@case
def huge_beside_tiny_after_zeros(rng, a, b, e):
    b[:700] = 0
    return {"a": 1e200 * a, "b": 1e-200 * b, "y": a + b + e}


@case
def scale_that_grows_by_1e60(rng, a, b, e):
    a *= np.logspace(-20, 40, N)
    return {"a": a, "b": b, "y": a / 1e40 + b + e}


@case
def sentinel_in_the_first_row(rng, a, b, e):
    a[0] = 999999999
    return {"a": a, "b": b, "y": b + e}


@case
def sentinel_in_the_first_block(rng, a, b, e):
    a[:600] = 999999999
    return {"a": a, "b": b, "y": 1e-6 * a + b + e}


@case
def one_zero_in_each_block_of_an_offset(rng, a, b, e):
    x = 1e6 + a
    x[::512] = 0
    return {"x": x, "y": x + 0.01 * e}


@case
def sorted_drift(rng, a, b, e):
    x = np.cumsum(rng.exponential(1e4, N))
    return {"x": x, "b": b, "y": x + b + e}


@case
def float32(rng, a, b, e):
    return {name: v.astype(np.float32) for name, v in {"a": 1000 + a, "b": b, "y": a + b + e}.items()}


@case
def int32_whose_products_overflow(rng, a, b, e):
    a, b, e = rng.integers(-(2**29), 2**29, (3, N), dtype=np.int32)
    return {"a": a, "b": b, "y": a + b + e}


@case
def calendar_year_to_the_fifth(rng, a, b, e):
    year = rng.integers(1950, 2025, N).astype(float)
    return {f"p{power}": year**power for power in range(1, 6)} | {"y": np.sin(year / 20) + e}


@case
def calendar_year_squared(rng, a, b, e):
    year = rng.integers(1990, 2025, N)
    return {"year": year, "square": year**2, "y": 0.01 * (year - 2000) ** 2 + e}


@case
def columns_equal_to_1e_8(rng, a, b, e):
    return {"a": a, "b": a + 1e-8 * b, "y": a + e}


@case
def columns_equal_to_1e_10(rng, a, b, e):
    return {"a": a, "b": a + 1e-10 * b, "y": a + e}


@case
def residual_1e_7_of_the_signal(rng, a, b, e):
    return {"a": a + 15, "b": b, "y": a + 15 + b + 2e-7 * e}


@case
def residual_1e_9_of_the_signal(rng, a, b, e):
    return {"a": a, "b": b, "y": a + b + 1e-9 * e}


@case
def correlation_within_1e_10_of_one(rng, a, b, e):
    return {"a": a, "y": a + 2e-10**0.5 * e}


@case
def weights_spanning_1e12(rng, a, b, e):
    return {"a": a + 1e3, "b": b, "w": 10 ** rng.uniform(-6, 6, N), "y": a + b + 1e-6 * e}


@case
def light_sentinel_among_heavy_offsets(rng, a, b, e):
    x, w = 1e9 + a, np.full(N, 1e6 + 0.1)
    y = x - 1e9 + 1e-4 * e
    x[::100], y[::100], w[::100] = 0, -1e9, 1e-12
    return {"x": x, "w": w, "y": y}


def promised_digits(table, intercept=True):
    """min(12, 27 − 2 log₁₀ κ), with κ from exact arithmetic."""

    weights = table.get("w")
    columns = [values for name, values in table.items() if name != "w"]
    norms = [least_squares([], column, weights).sigma for column in columns]
    kappa = 1.0
    for at in range(1, len(columns)):
        # Dividing by a power of two is exact, and keeps the coefficients in range.
        scaled = [
            [v / 2 ** int(np.log2(s)) if s >= 1 else v * 2 ** -int(np.log2(s)) for v in fractions(c)]
            for c, s in zip(columns[: at + 1], norms)
        ]
        sizes = [s / 2.0 ** int(np.log2(s)) for s in norms[: at + 1]]
        fit = least_squares(scaled[:at], scaled[at], weights, intercept)
        kappa = max(kappa, (abs(fit.coef[intercept:]) @ sizes[:at] + sizes[at]) / fit.sigma)
    return min(12, 27 - 2 * np.log10(kappa))


def nist_formula(model):
    powers = [f"I(x**{power})" for power in range(2, (model.get("polynomial_degree") or 1) + 1)]
    return "y ~ " + " + ".join([*model["predictors"], *powers]) + ("" if model["intercept"] else " - 1")
