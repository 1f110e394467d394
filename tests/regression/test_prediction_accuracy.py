"""Fitted values far below the response's mean keep their own digits."""

from fractions import Fraction

import numpy as np
import pytest
from exact import dot, fractions, inverse

import comoment as cm

ROWS = 60


def exact_fitted(columns, y):
    columns = [fractions(column.astype(float)) for column in columns]
    unscaled = inverse([[dot(a, b) for b in columns] for a in columns])
    moments = [dot(column, fractions(y)) for column in columns]
    coef = [dot(row, moments) for row in unscaled]
    return np.array([float(sum(map(Fraction.__mul__, coef, row))) for row in zip(*columns)])


def sizes_from_one_to(largest):
    """A close fit, so that the smallest fitted values are far above their standard errors."""
    random, x = np.random.default_rng(3), np.geomspace(1, largest, ROWS)
    firm, year = np.arange(ROWS) // 15, np.arange(ROWS) % 3
    y = 2.1 * x + 1 + 1e-3 * random.normal(size=ROWS)
    return {"x": x, "y": y, "z": 1e-200 * (y + 0.3 * x), "firm": firm, "year": year}


def assert_every_way_gives(expected, fit, data, tmp_path):
    fit.save(tmp_path / "fit.model")
    for found in fit.fitted, fit.predict(), fit.predict(data), cm.load(tmp_path / "fit.model").predict(data):
        assert found == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("largest", [1e3, 1e5, 1e10])
@pytest.mark.parametrize("effects", [[], ["firm"], ["firm", "year"]])
@pytest.mark.parametrize("responses", ["y", ["y", "z"]])
def test_small_fitted_values_keep_their_digits_beside_huge_ones(largest, effects, responses, tmp_path):
    data = sizes_from_one_to(largest)
    indicators = [data[name] == level for name in effects for level in np.unique(data[name])[1:]]
    expected = [exact_fitted([np.ones(ROWS), data["x"], *indicators], data[name]) for name in responses]
    fit = cm.regress(data, y=responses, x="x", absorb=effects or None)
    assert_every_way_gives(np.squeeze(expected).T, fit, data, tmp_path)


@pytest.mark.parametrize("absorb", [None, "firm"])
def test_each_group_adds_its_own_mean(absorb, tmp_path):
    data, expected = sizes_from_one_to(1e10), np.empty(ROWS)
    levels = [data["firm"] == firm for firm in range(4)] if absorb else [np.ones(ROWS)]
    for rows in [data["year"] == year for year in range(3)]:
        expected[rows] = exact_fitted([column[rows] for column in [data["x"], *levels]], data["y"][rows])
    assert_every_way_gives(expected, cm.regress(data, "y ~ x", by="year", absorb=absorb), data, tmp_path)


def test_levels_far_apart_in_a_predictor_cost_new_rows_no_digits(tmp_path):
    data = sizes_from_one_to(10)
    data["x"] += 1e11 * data["firm"]
    expected = exact_fitted([data["x"], *[data["firm"] == firm for firm in range(4)]], data["y"])
    assert_every_way_gives(expected, cm.regress(data, "y ~ x", absorb="firm"), data, tmp_path)


def test_the_prediction_at_zero_is_the_intercept_with_an_interval_and_an_aliased_column_too():
    data = sizes_from_one_to(1e10)
    fit = cm.regress(data | {"twice": 2 * data["x"]}, "y ~ x + twice")
    first, second = map(Fraction, exact_fitted([np.ones(ROWS), data["x"]], data["y"])[[0, 5]])
    x = fractions(data["x"])
    intercept = float(first - x[0] * (second - first) / (x[5] - x[0]))
    found = fit.predict({"x": 0, "twice": [0, 1e9]}, interval="confidence")
    assert found[0, 0] == pytest.approx(intercept, rel=1e-12)
    assert np.isnan(found[1]).all()
