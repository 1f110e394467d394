"""Intervals for new rows against exact arithmetic, in models on both sides of the size that uses plain doubles."""

from fractions import Fraction

import numpy as np
import pytest
from exact import dot, fractions, inverse, root
from scipy import stats

import comoment as cm


def exact_margins(columns, weights, new_rows, fit):
    """t σ √(xᵀ (XᵀWX)⁻¹ x). Other tests check sigma."""
    columns, weights = list(map(fractions, columns)), None if weights is None else fractions(weights)
    unscaled = inverse([[dot(a, b, weights) for b in columns] for a in columns])
    rows = map(fractions, new_rows)
    lengths = [root(dot(row, [dot(row, own) for own in unscaled])) for row in rows]
    return stats.t.ppf(0.975, fit.df_resid) * fit.sigma * np.array(lengths)


def margins(bounds):
    return (bounds[:, 2] - bounds[:, 1]) / 2


@pytest.mark.parametrize("rows", [2_900, 3_100])
@pytest.mark.parametrize("noise", [1, 1e-2, 1e-7])
@pytest.mark.parametrize(("intercept", "is_weighted"), [(True, False), (True, True), (False, False)])
def test_margins_keep_their_digits_however_collinear_the_predictors_and_however_far_the_row(
    rows, noise, intercept, is_weighted
):
    random = np.random.default_rng(5)
    x = random.normal(size=(rows, 1)) + noise * random.normal(size=(rows, 10))
    weights = random.uniform(0.1, 5, rows) if is_weighted else None
    fit = cm.regress(x=x, y=random.normal(size=rows), weights=weights, intercept=intercept)
    new = np.vstack([x[:3], random.normal(size=10), 1e170 * x[3], 1e-170 * x[4]])

    constant = [np.ones(rows)] * intercept
    new_rows = np.hstack([np.ones((len(new), int(intercept))), new])
    expected = exact_margins([*constant, *x.T], weights, new_rows, fit)
    bounds = fit.predict(np.vstack([new, np.full(10, np.nan)]), interval="confidence")
    assert margins(bounds[:-1]) == pytest.approx(expected, rel=1e-12 / noise**0.5, abs=0)
    assert np.isnan(bounds[-1]).all()


@pytest.mark.parametrize("levels", [38, 45])
@pytest.mark.parametrize("baseline_rows", [1, 2_000])
def test_the_margin_of_a_levels_mean_depends_only_on_its_own_rows(levels, baseline_rows):
    random = np.random.default_rng(6)
    counts = np.append(baseline_rows, random.integers(1_500, 2_500, levels - 1))
    labels = np.array([f"level {level:02}" for level in range(levels)])
    fit = cm.regress({"g": labels.repeat(counts), "y": random.normal(size=counts.sum())}, y="y", x="g")

    bounds = fit.predict({"g": [*labels, "another", None]}, interval="confidence", unseen="nan")
    lengths = np.array([root(Fraction(1, int(count))) for count in counts])
    expected = stats.t.ppf(0.975, fit.df_resid) * fit.sigma * lengths
    assert margins(bounds[:levels]) == pytest.approx(expected, rel=1e-12, abs=0)
    assert np.isnan(bounds[levels:]).all()
