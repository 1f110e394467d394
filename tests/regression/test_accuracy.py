import json
import math

import numpy as np
import pytest
from exact import agreement, digits, fractions, least_squares, root, uneven_pieces
from hard_cases import CASES, nist_formula, promised_digits, table_of

import comoment as cm

NIST = {"Pontius": 13, "Wampler2": 13, "Filip": 7} | dict.fromkeys(
    ["Norris", "NoInt1", "NoInt2", "Longley", "Wampler1", "Wampler3", "Wampler4", "Wampler5"], 13.5
)


def test_the_textbook_line():
    fit = cm.regress(x=[1, 2, 3, 4, 5], y=[2, 4, 5, 4, 5])
    assert fit.terms == ["Intercept", "x"]
    assert fit.coef.tolist() == [2.2, 0.6]


@pytest.mark.parametrize("name", NIST)
def test_nist_regressions(reference, name):
    case = json.loads((reference / "nist/certified.json").read_text())[name]
    fit = cm.regress(reference / "nist" / case["file"], nist_formula(case["model"]))
    assert fit.aliased == []
    assert agreement(fit.coef, case["estimates"]) >= NIST[name]
    assert agreement(fit.se, case["standard_deviations"]) >= min(NIST[name], 13)
    assert agreement(fit.sigma, case["residual_sd"]) >= min(NIST[name], 13)
    assert agreement(fit.r2, case["r_squared"]) >= min(NIST[name], 13)
    assert fit.f == pytest.approx(float(case["f"]), rel=10.0 ** -min(NIST[name], 12))
    assert fit.anova.model.df == case["anova"]["regression"]["df"]
    assert fit.anova["model"]["ss"] == pytest.approx(float(case["anova"]["regression"]["ss"]), rel=1e-7)


def test_nist_means_and_sds_are_as_good_as_their_inputs_allow(reference):
    for case in json.loads((reference / "nist/univariate/certified.json").read_text()).values():
        path = reference / "nist/univariate" / case["file"]
        summary, values = cm.moments(path), fractions(np.loadtxt(path, skiprows=1))
        mean = sum(values) / len(values)
        assert summary.n == case["n"]
        assert agreement(summary.mean, [case["mean"]]) >= 14.5
        assert agreement(summary.sd, [case["sd"]]) >= 8
        assert agreement(summary.sd, [root(sum((v - mean) ** 2 for v in values) / (len(values) - 1))]) >= 15


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_hard_inputs_keep_the_promised_digits_whole_merged_and_grouped(name, intercept):
    table = table_of(name)
    x, weights = [name for name in table if name not in "wy"], "w" if "w" in table else None
    exact = least_squares([table[name] for name in x], table["y"], table.get("w"), intercept)
    promise = promised_digits(table, intercept)
    merged = sum(cm.moments(piece, weights=weights) for piece in uneven_pieces(table))
    grouped = cm.moments(table, weights=weights, by=np.arange(len(table["y"])) % 7)
    for data in (table, merged, grouped):
        fit = cm.regress(data, y="y", x=x, weights=weights, intercept=intercept)
        assert fit.aliased == []
        assert digits(fit, exact) >= promise
        assert any("can be promised" in note for note in fit.notes) == (promise < 8)


def test_a_long_pass_in_threads_keeps_the_promise():
    rng = np.random.default_rng(1)
    x = 2**20 + rng.integers(-(2**16), 2**16, 1_200_000) + np.arange(1_200_000) // 8
    y = 100 * x + rng.integers(-1, 2, len(x))
    n, sx, sy = len(x), int(x.sum()), int(y.sum())
    sxx, sxy, syy = (
        n * sum((a * b).tolist()) - s for a, b, s in [(x, x, sx * sx), (x, y, sx * sy), (y, y, sy * sy)]
    )
    fit = cm.regress(x=x.astype(float), y=y.astype(float))
    assert fit.coef[1] == pytest.approx(sxy / sxx, rel=1e-15)
    assert fit.sigma**2 == pytest.approx((syy * sxx - sxy * sxy) / (sxx * n * (n - 2)), rel=1e-12)


@pytest.mark.parametrize("noise", [1.0, 1e-6])
@pytest.mark.parametrize("weighted", [False, True])
def test_wide_data_keeps_the_promise_whatever_the_fit(noise, weighted):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((9000, 37)) * np.logspace(-3, 3, 37) + np.logspace(4, -2, 37)
    y = X[:, 18] + noise * rng.standard_normal(9000)
    weights = rng.uniform(0.5, 2, 9000) if weighted else None
    summary = cm.moments(np.column_stack([X, y]), weights=weights)
    fit = cm.regress(summary, y="x37", x=["x0", "x18", "x30"])
    assert digits(fit, least_squares(X.T[[0, 18, 30]], y, weights)) >= 12


@pytest.mark.parametrize("noise", [30.0, 1e-3])
def test_a_large_solve_agrees_with_an_orthogonal_factorization(noise):
    rng = np.random.default_rng(3)
    X = rng.standard_normal((2000, 230)) + 2
    y = X @ rng.standard_normal(230) + noise * rng.standard_normal(2000)
    q, r = np.linalg.qr(np.column_stack([np.ones(2000), X]))
    sigma = np.linalg.norm(y - q @ (q.T @ y)) / math.sqrt(2000 - 231)
    fit = cm.regress(x=X, y=y)
    np.testing.assert_allclose(fit.coef, np.linalg.solve(r, q.T @ y), rtol=1e-9, atol=1e-11)
    np.testing.assert_allclose(fit.se, sigma * np.linalg.norm(np.linalg.inv(r), axis=1), rtol=1e-9)


def test_predictions_keep_their_digits_when_the_terms_cancel():
    table = table_of("calendar_year_squared")
    centred = table["year"] - 2000
    expected = np.polyval(least_squares([centred, centred**2], table["y"]).coef[::-1], centred)
    np.testing.assert_allclose(cm.regress(table, y="y").predict(table), expected, atol=1e-14)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_simple_regression_keeps_the_promise_when_one_block_is_unlike_the_last(offset):
    rng = np.random.default_rng(4)
    spreads = np.repeat([1, 1, 1.3, 1, 1e3, 1e3, 1e-3, 1e-3, 0, 0, 1, 1, 1, 1], 512)
    x = offset + spreads * rng.standard_normal(len(spreads))
    y = x - offset + 1e-4 * rng.standard_normal(len(x))
    x[-700] = np.nan
    assert digits(cm.regress(x=x, y=y), least_squares([np.delete(x, -700)], np.delete(y, -700))) >= 12
