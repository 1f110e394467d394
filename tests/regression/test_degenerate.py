import json

import numpy as np
import pandas as pd
import pytest
from exact import digits, least_squares, uneven_pieces

import comoment as cm

rng = np.random.default_rng(0)
A, B, E = rng.standard_normal((3, 700))
GROUP = rng.integers(0, 3, 700)
A32, B32 = (100 + A).astype(np.float32), B.astype(np.float32)
REDUNDANT = {
    "constant": {"a": A, "extra": np.full(700, 0.1), "b": B},
    "zero": {"extra": np.zeros(700), "a": A},
    "duplicate": {"a": A, "extra": A.copy(), "b": B},
    "all dummies": {"d0": GROUP == 0, "d1": GROUP == 1, "extra": GROUP == 2, "a": A},
    "float total": {"a": 1e6 + A, "b": B, "extra": 1e6 + A + B},
    "float32 total": {"a": A32, "b": B32, "extra": A32 + B32},
    "decimal total": {"a": A.round(2), "b": B.round(2), "extra": (A.round(2) + B.round(2)).round(2)},
    "constant nanoseconds": {"a": A, "extra": np.full(700, 1_700_000_000_000_000_001)},
    "constant time": {"a": A, "extra": np.full(700, np.datetime64("2024-03-01T10:20:30.123456789"))},
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", REDUNDANT)
def test_the_later_of_redundant_columns_is_aliased_and_the_rest_are_exact(name, weighted):
    table = REDUNDANT[name] | {"y": A + E} | ({"w": np.exp(B)} if weighted else {})
    weights, others = "w" if weighted else None, [name for name in REDUNDANT[name] if name != "extra"]
    exact = least_squares([table[name] for name in others], table["y"], table.get("w"))
    for data in (table, sum(cm.moments(piece, weights=weights) for piece in uneven_pieces(table))):
        fit = cm.regress(data, y="y", weights=weights)
        kept = np.array(fit.terms) != "extra"
        assert fit.aliased == ["extra"]
        assert np.isnan([fit["extra"].coef, fit["extra"].se, fit["extra"].p]).all()
        assert fit.df_resid == 700 - len(others) - 1
        assert "extra" in fit.notes[0]
        assert digits(type(exact)(fit.coef[kept], fit.se[kept], fit.sigma), exact) >= 12


@pytest.mark.parametrize("name", ["constant", "all dummies"])
def test_without_an_intercept_a_constant_is_a_predictor(name):
    fit = cm.regress(REDUNDANT[name] | {"y": A + E}, y="y", intercept=False)
    assert digits(fit, least_squares(REDUNDANT[name].values(), A + E, intercept=False)) >= 12


def test_without_an_intercept_a_second_constant_is_aliased():
    fit = cm.regress({"one": A * 0 + 1, "a": A, "tenth": A * 0 + 0.1, "b": B, "y": E}, y="y", intercept=False)
    assert fit.aliased == ["tenth"]
    np.testing.assert_allclose(fit.coef[[0, 1, 3]], least_squares([A, B], E).coef, rtol=1e-13)


def test_a_column_barely_above_its_rounding_gets_a_note():
    fit = cm.regress({"a": A32, "near": A32 + 0.003 * B32, "y": E}, y="y")
    assert fit.aliased == []
    assert "near is nearly aliased" in fit.notes[0]


def test_a_dropped_row_does_not_make_whole_numbers_inexact():
    year = (2**23 + GROUP).astype(np.float32).repeat(2)
    y = (GROUP + E).repeat(2)
    year[600], y[600] = 0.5, np.nan
    assert cm.regress(x=year, y=y).aliased == []


@pytest.mark.parametrize("y", [2 * GROUP + 1, 0.1 * GROUP + 0.3])
def test_a_perfect_fit_has_coefficients_and_no_t(y):
    fit = cm.regress(x=GROUP, y=y)
    np.testing.assert_allclose(fit.predict([0, 2]), [y.min(), y.max()])
    assert (fit.r2, fit.f, fit.to_dict()["f"]) == (1, np.inf, "Infinity")
    assert fit.sigma < 1e-15
    assert np.isnan([*fit.t, *fit.p, fit.aic]).all()
    assert "perfect" in str(fit)


def test_a_constant_response_has_no_r2():
    fit = cm.regress(x=A, y=np.full(700, 0.1))
    assert fit.coef.tolist() == [0.1, 0]
    assert np.isnan([fit.r2, fit.adj_r2, fit.f, *fit.t]).all()
    assert "y is constant" in str(fit)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["r2"] is None


def test_as_many_rows_as_coefficients_gives_no_errors():
    fit = cm.regress(x=[1, 3], y=[5, 9])
    assert fit.coef.tolist() == [3, 2]
    assert np.isnan([*fit.se, fit.sigma, fit.adj_r2, *fit.conf_int().ravel()]).all()
    assert "no standard errors" in str(fit)


def test_too_few_rows_summarize_and_merge_but_are_not_fitted():
    parts = [cm.moments({"a": A[at : at + 2], "b": B[at : at + 2], "y": E[at : at + 2]}) for at in (0, 2, 4)]
    with pytest.raises(cm.ComomentError, match="3 coefficients and the data has only 2 complete rows"):
        cm.regress(parts[0], y="y")
    assert digits(cm.regress(parts, y="y"), least_squares([A[:6], B[:6]], E[:6])) >= 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [1, np.inf, 3, 4]}, 'Row 2 of the data: "x" is infinite'),
        ({"y": [1, 2, 3, -np.inf]}, 'Row 4 of the data: "y" is infinite'),
        ({"weights": [1, 1, -1, 1]}, 'Row 3 of the data: "weights" is -1'),
        ({"weights": [1, 1, np.inf, 1]}, "finite"),
        ({"weights": [1e-200] * 4}, "Rescale"),
        ({"counts": [1, 1.5, 1, 1]}, "whole number"),
        ({"counts": [1] * 4, "weights": [1] * 4}, "not both"),
        ({"weights": [1, 1, 1]}, "differ in length"),
        ({"x": [1, 2, 3]}, "differ in length"),
        ({"x": [[1, 2], [3], [4, 5], [6, 7]]}, "differ in length"),
        ({"x": pd.Series([1, 2, 3, 4]), "y": pd.Series([1, 3, 2, 4], [3, 2, 1, 0])}, "indexes"),
        ({"x": [np.nan] * 4}, "Dropped for missing values: 4 rows"),
        ({"x": [], "y": []}, "0 complete rows"),
        ({"x": [1j, 2, 3, 4]}, "neither real numbers"),
        ({"x": ["1.5", "2.5", "1O", "4"]}, '"1O" among numbers'),
        ({"y": list("abab")}, "must be numeric"),
        ({"x": "a"}, "needs data"),
        ({"y": None}, "Name the response"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.regress(**{"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]} | arguments)


def test_an_infinity_late_in_a_threaded_pass_is_named_by_its_row():
    x = np.ones(2_000_000)
    x[1_500_000] = np.inf
    with pytest.raises(cm.ComomentError, match="Row 1,500,001"):
        cm.moments({"x": x, "y": x})


def test_an_unknown_column_gets_the_nearest_names():
    with pytest.raises(cm.ComomentError, match='nearest: "weight"'):
        cm.regress({"weight": A, "y": E}, y="y", x="wieght")


def test_results_are_frozen():
    fit = cm.regress(x=A, y=E)
    with pytest.raises(AttributeError):
        fit.coef = None
    with pytest.raises(ValueError, match="read-only"):
        fit.coef[0] = 1
