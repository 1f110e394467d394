"""Rolling fits, against exact arithmetic and against a fit of each window's own rows. The tables are synthetic."""

import exact
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from synthetic_windows import MODEL, check_against_slices, last, series

import comoment as cm


def test_real_windows_are_those_of_lm(belts, from_r):
    fits = cm.rolling(belts, "log(drivers) ~ log(kms) + PetrolPrice", window=36, time="month")
    assert np.isnan(fits.coef[:35]).all()
    assert fits.n[:37].tolist() == [*range(1, 37), 36]
    for name in ("coef", "se", "r2"):
        assert_allclose(getattr(fits, name)[35:], from_r["rolling"][name], rtol=1e-9)
    robust = cm.rolling(
        belts, "log(drivers) ~ log(kms) + PetrolPrice", window="3y", time="month", se="HAC", lags=3
    )
    assert_allclose(robust.se[35:], from_r["rolling"]["hac"], rtol=1e-8)
    assert np.isnan(robust.coef[:35]).all()


@pytest.mark.parametrize("se", [None, "HC0", "HC1", "HC2", "HC3", "HAC"])
@pytest.mark.parametrize(
    "options", [{}, {"weights": "w"}, {"counts": "k"}, {"intercept": False, "weights": "w"}]
)
def test_each_window_is_the_fit_of_its_rows(se, options):
    table = series(45)
    if se == "HAC" and "counts" in options:
        with pytest.raises(cm.ComomentError, match="does not combine with counts"):
            cm.rolling(table, MODEL, window=12, se=se, **options)
        return
    fits = cm.rolling(table, MODEL, window=12, se=se, **options)
    assert np.isnan(fits.coef[:11]).all()
    check_against_slices(fits, last(table, 12, range(11, 45, 3)), se=se, **options)
    growing = cm.rolling(table, MODEL, window="expanding", se=se, **options)
    check_against_slices(growing, last(table, 99, [6, 19, 44]), se=se, **options)


@pytest.mark.parametrize("predictors", [0, 1, 3, 4, 7, 8, 17])
def test_any_number_of_predictors_fills_the_vectors(predictors):
    values = np.random.default_rng(predictors).normal(size=(70, predictors + 1))
    table = pd.DataFrame(values, columns=["y", *(f"x{at}" for at in range(predictors))])
    formula = " + ".join(["y ~ 1", *table.columns[1:]])
    for se in (None, "HC3"):
        fits = cm.rolling(table, formula, window=30, se=se)
        for row, rows in last(table, 30, [29, 30, 58, 59, 69]).items():
            alone = cm.regress(rows, formula, se=se)
            assert_allclose([fits.coef[row], fits.se[row]], [alone.coef, alone.se], rtol=1e-10)


def _hard(name, random, rows):
    a, b, noise = random.normal(size=(3, rows))
    return {
        "large offsets": (1e12 + a, -1e9 + b, 1e10 + a - b + noise),
        "near collinearity": (a, a + 1e-7 * b, a + noise),
        "a nearly perfect fit": (a, b, 3 + a + b + 1e-7 * noise),
        "both, far from zero": (1e6 + a, 1e6 + a + 1e-5 * b, 1e6 + a + 1e-5 * noise),
        "powers of years": ((years := 1950.0 + np.arange(rows)), years**2, noise),
        "extreme units": (1e-170 * a, 1e130 * b, 1e-20 * noise),
        "integers past 2⁵³": (2**60 + random.integers(0, 99, rows), b, noise),
        "a jump in level": (a + 1e9 * (np.arange(rows) > 30), b, noise),
    }[name]


@pytest.mark.parametrize(
    "name",
    [
        "large offsets", "near collinearity", "a nearly perfect fit", "both, far from zero", "powers of years",
        "extreme units", "integers past 2⁵³", "a jump in level",
    ],
)  # fmt: skip
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_windows_keep_twelve_digits(name, intercept, is_weighted):
    random = np.random.default_rng(1)
    a, b, y = _hard(name, random, 64)
    weights = 10 ** random.uniform(-3, 3, 64) if is_weighted else None
    fits = cm.rolling({"a": a, "b": b, "y": y}, MODEL, window=20, weights=weights, intercept=intercept)
    for row in range(19, 64, 4):
        own = slice(row - 19, row + 1)
        expected = exact.least_squares(
            [a[own], b[own]], y[own], weights[own] if is_weighted else None, intercept
        )
        assert exact.digits(exact.Exact(fits.coef[row], fits.se[row], fits.sigma[row]), expected) >= 12


@pytest.mark.parametrize("outlier", [1e9, -1e100, 1e300])
@pytest.mark.parametrize("column", ["a", "y", "w"])
@pytest.mark.parametrize("se", [None, "HAC"])
def test_an_outlier_that_has_left_leaves_no_trace(outlier, column, se):
    table, outlier = series(80), min(abs(outlier), 1e140) if column == "w" else outlier
    clean = cm.rolling(table, MODEL, window=10, weights="w", se=se)
    for row in (19, 24):  # the first is one that its neighbours are measured from
        spoiled = table.assign(**{column: table[column].mask(table.index == row, outlier)})
        fits, without = cm.rolling(spoiled, MODEL, window=10, weights="w", se=se), np.r_[:row, row + 10 : 80]
        for name in ("coef", "se", "r2"):
            assert_array_equal(getattr(fits, name)[without], getattr(clean, name)[without])


def test_a_series_that_decays_past_the_range_of_squares_is_right_or_nan():
    table = series(1000)
    for column in ("a", "y"):
        decayed = table.assign(**{column: table[column] * 10.0 ** -np.maximum(np.arange(1000) - 700, 0)})
        fits = cm.rolling(decayed, MODEL, window=10)
        fitted = np.flatnonzero(np.isfinite(fits.coef[:, 1]))
        assert 800 < fitted[-1] < 850
        check_against_slices(fits, last(decayed, 10, fitted[-3:]))


def test_a_degenerate_window_is_nan_and_stops_no_other():
    table = series(90)
    table.loc[20:34, "a"] = 0.1
    table.loc[60:72, "b"] = 0.3 * table.a + 0.7
    fits = cm.rolling(table, MODEL, window=10)
    degenerate = [*range(9), *range(29, 35), *range(69, 73)]
    assert np.flatnonzero(np.isnan(fits.r2)).tolist() == degenerate
    assert np.isnan([fits.coef[degenerate], fits.se[degenerate]]).all()
    check_against_slices(fits, last(table, 10, [28, 35, 68, 73]))
    assert "Some windows have no fit (10)" in " ".join(fits.notes)


def test_figures_that_a_window_cannot_support_are_withheld():
    table = series(30)
    table.loc[:9, "y"] = 0.1 + 0.7 * table.a
    table.loc[20:, "y"] = 0.3
    fits = cm.rolling(table, MODEL, window=10, min_rows=1)
    assert np.isnan(fits.coef[:2]).all()
    assert_allclose(fits.coef[[2, 9]], [[0.1, 0.7, 0]] * 2, atol=1e-14)
    assert np.isnan([fits.se[2], fits.t[9], fits.p[29]]).all()
    assert fits.r2[9] == 1
    assert np.isnan(fits.r2[29])


@pytest.mark.parametrize("se", ["HC1", "HC3", "HAC"])
def test_a_coefficient_that_rests_on_one_row_has_no_robust_error(se):
    table = series(30).assign(b=1.0 * (np.arange(30) == 15))
    fits = cm.rolling(table, MODEL, window=12, se=se)
    assert np.isnan(fits.se[20]).tolist() == [False, False, True]
    check_against_slices(fits, last(table, 12, [15, 20, 26]), se=se)


def test_a_far_row_keeps_its_part_in_hc3():
    table = series(30)
    table.loc[15, "a"] = 1e7
    check_against_slices(cm.rolling(table, MODEL, window=12, se="HC3"), last(table, 12, [15, 20]), se="HC3")


@pytest.mark.parametrize("window", [15, "15d", "expanding"])
@pytest.mark.parametrize("late_level", ["a", "z"])
def test_later_rows_change_no_earlier_slope(window, late_level):
    table = series(80).assign(t=pd.date_range("2020-01-01", periods=80), g=np.resize(["m", "n"], 80))
    table.loc[50::3, "g"], table.loc[50:, "a"] = late_level, table.a * 1e6
    early, fits = (cm.rolling(rows, "y ~ a + g", window=window, time="t") for rows in (table[:50], table))
    assert_allclose(fits.coef[14:50, 1], early.coef[14:, 1], rtol=1e-14)
    assert_allclose([fits.se[14:50, 1], fits.r2[14:50]], [early.se[14:, 1], early.r2[14:]], rtol=1e-14)
    # Without the baseline, no coefficient can be measured from it.
    assert np.isnan(fits.coef[30]).tolist() == [late_level == "a", False, late_level == "a", True]
    assert np.isfinite(fits.coef[60]).all()


@pytest.mark.parametrize(
    "formula", ["y ~ 0 + g + a", "y ~ g * a + I(b^2)", "y ~ cut(a, c(-9, 0, 9)) + log(w)"]
)
def test_a_formula_means_in_a_window_what_it_does_alone(formula):
    table = series(70).assign(g=np.resize(["m", "n", "o"], 70))
    check_against_slices(cm.rolling(table, formula, window=25), last(table, 25, [24, 50, 69]), formula)


def test_without_an_intercept_an_absent_level_costs_only_its_own_coefficient():
    table = series(40).assign(g=["m"] * 10 + ["n", "o"] * 15)
    fits, alone = cm.rolling(table, "y ~ 0 + g + a", window=12), cm.regress(table[28:], "y ~ 0 + g + a")
    assert_allclose([fits.coef[39], fits.se[39]], [[np.nan, *alone.coef], [np.nan, *alone.se]], rtol=1e-12)


@pytest.mark.parametrize("term", ["scale(a)", "I(scale(a)^2)", "poly(a, 2)", "ns(a, 3)", "cut(a, 3)"])
def test_a_transform_that_would_learn_from_the_future_is_refused(term):
    with pytest.raises(cm.ComomentError, match="would see the future"):
        cm.rolling(series(30), f"y ~ {term}", window=10)


@pytest.mark.parametrize(
    "term", ["I((a - 50) / 10)", "poly(a, 2, raw=TRUE)", "ns(a, knots=0, Boundary.knots=c(-2, 2))"]
)
def test_the_transforms_that_the_refusal_offers_work(term):
    table = series(40)
    check_against_slices(cm.rolling(table, f"y ~ {term}", window=30), last(table, 30, [35]), f"y ~ {term}")


def test_each_response_keeps_its_own_rows():
    table = series(30)
    table.loc[12, "b"] = np.nan
    fits = cm.rolling(table, y=["y", "b"], x="a", window=8)
    for place, response in enumerate(["y", "b"]):
        alone = cm.rolling(table, y=response, x="a", window=8)
        assert_array_equal(fits.se[place], alone.se)
        assert_array_equal(fits[response].coef, alone.coef)
    assert fits.to_frame("polars")["response"].to_list() == ["y"] * 30 + ["b"] * 30


@pytest.mark.parametrize("window", [50, 40_000, "expanding"])
def test_long_series_are_shared_among_threads_without_a_seam(window, monkeypatch):
    table = series(90_000)
    fits, rows = cm.rolling(table, MODEL, window=window), 90_000 if window == "expanding" else window
    first = 0 if window == "expanding" else window - 1
    seams = [row for row in first + np.r_[32_767:32_769, 39_999:40_001] if row < 90_000]
    for row, own in last(table, rows, [*seams, 89_999]).items():
        alone = cm.regress(own, MODEL)
        assert_allclose([fits.coef[row], fits.se[row]], [alone.coef, alone.se], rtol=1e-11)
    monkeypatch.setenv("COMOMENT_THREADS", "1")
    assert_array_equal(cm.rolling(table, MODEL, window=window).coef, fits.coef)


def test_windows_without_the_baseline_say_how_to_get_their_intercept(grunfeld):
    data = grunfeld[:20].assign(g=[*"bc" * 8, *"abca"])
    assert any("relevel" in note for note in cm.rolling(data, "inv ~ value + g", window=8).notes)
    fits = cm.rolling(data, 'inv ~ value + relevel(g, "b")', window=8)
    assert not any('relevel(g, "web")' in note for note in fits.notes)
    np.testing.assert_allclose(fits.coef[7, [0, 1, 3]], cm.regress(data[:8], "inv ~ value + g").coef)
