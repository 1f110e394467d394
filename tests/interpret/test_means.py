"""Means, slopes and their differences, against emmeans and their definitions. Data that is not R's is synthetic."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import comoment as cm
from comoment._design.formula import derivatives
from comoment._design.formula.functions import FUNCTIONS

UNBALANCED, EMPTY = "mpg ~ factor(cyl) * factor(am) + wt", "mpg ~ factor(cyl) * factor(gear)"
TRANSFORMED = "Ozone ~ factor(Month) + log(Wind) + poly(Temp, 2)"
CURVED = "Ozone ~ factor(Month) * log(Wind) + ns(Temp, df = 3)"
CASES = {
    "unbalanced": (UNBALANCED, {}, lambda fit: fit.means("cyl")),
    "within": (UNBALANCED, {}, lambda fit: fit.means("factor(cyl)", by="am")),
    "cells": (UNBALANCED, {}, lambda fit: fit.means("cyl:am", at={"wt": 3})),
    "robust": (UNBALANCED, {"se": "HC3"}, lambda fit: fit.means("cyl")),
    "empty": (EMPTY, {}, lambda fit: fit.means("cyl")),
    "empty_cells": (EMPTY, {}, lambda fit: fit.means("cyl", by="gear")),
    "some_levels": (EMPTY, {}, lambda fit: fit.means("cyl", at={"gear": [3, 5]})),
    "transformed": (TRANSFORMED, {}, lambda fit: fit.means("Month")),
    "numbers": (TRANSFORMED, {}, lambda fit: fit.means("Temp", at={"Temp": [60, 75, 90]})),
    "weighted": ("mpg ~ factor(cyl) * factor(am) + hp", {"weights": "wt"}, lambda fit: fit.means("cyl")),
    "shifted": ("mpg ~ factor(cyl) + offset(log(hp))", {}, lambda fit: fit.means("cyl", at={"hp": 100})),
    "slopes": (
        "Ozone ~ factor(Month) * Wind + Wind * Temp",
        {},
        lambda fit: fit.slopes("Wind", by="Month", at={"Temp": [70, 85]}),
    ),
    "log_slopes": (CURVED, {}, lambda fit: fit.slopes("Wind", by="Month")),
    "spline_slopes": (CURVED, {}, lambda fit: fit.slopes("Temp", at={"Temp": [65, 78, 90]})),
    "poly_slopes": (TRANSFORMED, {}, lambda fit: fit.slopes("Temp", at={"Temp": [65, 78, 90]})),
}


def agrees(found, expected, rtol):
    lower, upper = found.conf_int().T
    ours = {"estimate": found.estimate, "se": found.se, "p": found.p, "lower": lower, "upper": upper}
    for name, figures in ours.items():
        # R's studentized range is good to 8 decimals, and its inverse to 4.
        atol = {"p": 1e-7, "lower": 1e-4, "upper": 1e-4}.get(name, 0) if found.adjust == "tukey" else 0
        assert_allclose(figures, np.array(expected[name], float), rtol=rtol, atol=atol, err_msg=name)


@pytest.mark.parametrize("name", CASES)
def test_means_slopes_and_pairs_agree_with_emmeans(name, from_r, tables):
    formula, options, ask = CASES[name]
    data = tables["mtcars"] if "mpg" in formula else tables["airquality"].dropna(subset="Ozone")
    found = ask(cm.regress(data, formula, **options))
    rtol = 1e-4 if "slopes" in name else 1e-9  # emtrends takes a finite difference
    agrees(found, from_r["means"][name]["own"], rtol)
    for adjust in ("none", "tukey", "holm", "bonferroni"):
        expected = from_r["means"][name][adjust]
        if adjust == "none" or not np.isnan(found.estimate).any():
            agrees(found.pairs(adjust), expected, rtol)


def test_a_family_counts_only_the_pairs_that_can_be_tested(cars):
    means = cm.regress(cars, EMPTY).means("cyl", by="gear")
    assert means.labels[3:6] == ["4 | 4", "6 | 4", "8 | 4"]
    assert "empty cell" in means.notes[0]
    for adjust in ("tukey", "holm", "bonferroni"):
        pairs = means.pairs(adjust)
        assert pairs.labels[3] == "4 - 6 | 4"
        assert_allclose(pairs.p[3:6], means.pairs("none").p[3:6])
        assert_allclose(pairs.conf_int()[3:6], means.pairs("none").conf_int()[3:6])


def test_a_difference_can_be_known_where_the_means_are_not(cars):
    means = cm.regress(cars, "mpg ~ C(am) + C(cyl) * C(gear)").means("am")
    fit = cm.regress(cars, "mpg ~ C(am) + C(cyl) * C(gear)")
    assert np.isnan(means.estimate).all()
    assert_allclose([-means.pairs().estimate[0], means.pairs().se[0]], [fit.coef[1], fit.se[1]])


@pytest.mark.parametrize("options", [{}, {"se": "HC2"}, {"cluster": "carb"}, {"absorb": "gear"}])
def test_an_estimate_is_the_combination_of_the_coefficients(cars, options):
    fit = cm.regress(cars, "mpg ~ wt + hp + C(cyl)", **options)
    weights = np.array([{"wt": 1, "hp": 2}.get(term, 0) for term in fit.terms])
    found = fit.estimate("wt + 2*hp + 1")
    assert found.labels == ["wt + 2*hp + 1"]
    assert_allclose(found.estimate, weights @ fit.coef + 1)
    assert_allclose(found.se, np.sqrt(weights @ fit.vcov @ weights))
    assert_allclose(found.p, fit.test("wt + 2*hp = -1").p)
    assert_allclose(fit.estimate(np.eye(len(weights))).conf_int(0.9), fit.conf_int(0.9))
    assert fit.estimate(["cyl", "wt"]).labels == ["C(cyl)[6]", "C(cyl)[8]", "wt"]


def test_what_the_rows_cannot_support_is_nan_with_a_note(cars):
    twins = cm.regress(cars.assign(lb=1000 * cars.wt), "mpg ~ wt + lb").estimate(["wt", "wt + 1000*lb"])
    assert_allclose(twins.estimate, [np.nan, cm.regress(cars, "mpg ~ wt").coef[1]])
    alone = cm.regress(cars, "mpg ~ C(carb)", se="HC1").means("carb")
    assert np.isnan(alone.se).tolist() == (cars.carb.value_counts().sort_index() == 1).tolist()
    assert "single row" in alone.notes[0]


@pytest.mark.parametrize(
    "right",
    [
        "relevel(factor(cyl), 6) * manual + wt",
        "C(cyl, contr.sum) * manual + scale(wt)",
        "0 + manual:C(cyl) + poly(wt, 1)",
        "manual / C(cyl) + I(2 * wt)",
        "C(cyl) * manual + I(cyl == 8) + wt",
    ],
)
def test_the_coding_does_not_matter(cars, from_r, right):
    means = cm.regress(cars.assign(manual=cars.am == 1), f"mpg ~ {right}").means("cyl")
    order = np.argsort(means.labels)
    assert_allclose(means.estimate[order], from_r["means"]["unbalanced"]["own"]["estimate"])
    assert_allclose(means.se[order], from_r["means"]["unbalanced"]["own"]["se"])


def test_a_summary_gives_the_means_that_its_moments_determine(tables):
    air = tables["airquality"]
    summary, expected = cm.moments(air, formula=TRANSFORMED), cm.regress(air, TRANSFORMED)
    for fit in (cm.regress(summary, TRANSFORMED), cm.regress(summary, y="Ozone")):
        assert_allclose(fit.means("Month", at={"Wind": 9}).se, expected.means("Month", at={"Wind": 9}).se)
        assert_allclose(fit.slopes("Temp").estimate, expected.slopes("Temp").estimate)
        with pytest.raises(cm.ComomentError, match='"Wind" would be held at its mean'):
            fit.means("Month")


def test_stated_figures_without_means_give_only_differences():
    fit = cm.regress(cm.from_stats(corr=0.5, sds=[1, 4], names=["x", "y"], n=20), y="y")
    means = fit.means("x", at={"x": [0, 3]})
    assert np.isnan(means.estimate).all()
    assert_allclose([means.pairs().estimate[0], fit.slopes("x").estimate[0]], [-6, 2])


def test_with_a_fixed_effect_differences_are_those_of_its_indicators(cars):
    absorbed = cm.regress(cars, "mpg ~ C(cyl) + wt", absorb="gear").means("cyl")
    written = cm.regress(cars, "mpg ~ C(cyl) + wt + C(gear)")
    assert_allclose(absorbed.pairs().p, written.means("cyl").pairs().p)
    assert_allclose(absorbed.estimate, [written.predict(cars.assign(cyl=k)).mean() for k in (4, 6, 8)])


@pytest.mark.parametrize(
    "term",
    [
        *(
            f"{name}(x)"
            for name in [
                "log",
                "log2",
                "log10",
                "log1p",
                "exp",
                "expm1",
                "sqrt",
                "cbrt",
                "square",
                "abs",
                "scale",
            ]
        ),
        *(
            f"{name}(x)"
            for name in [
                "sin",
                "cos",
                "tan",
                "asin",
                "acos",
                "atan",
                "sinh",
                "cosh",
                "tanh",
                "asinh",
                "atanh",
            ]
        ),
        *["acosh(1 + x)", "log(x, 3)", "I(2^x / (1 - x)^3 - x %% 0.3)", "I(-x * z)", "x:z", "x:I(x > 0.3)"],
        *[
            "pmax(x - 0.3, 0)",
            "pmin(x, z)",
            "clip(x, 0.2, 0.6)",
            "ifelse(z > 0.2, x^2, x)",
            "x + floor(3 * x)",
        ],
        *[
            "poly(x, 3)",
            "poly(log(x), 2, raw=TRUE)",
            "bs(x, df=5)",
            "bs(x, degree=1, df=2)",
            "x + offset(exp(x))",
        ],
    ],
)
def test_a_slope_is_the_derivative_of_the_prediction(term):
    x, z, y = np.random.default_rng(0).uniform(0.1, 0.9, (3, 60))
    fit = cm.regress({"x": x, "z": z, "y": y + x}, f"y ~ z + {term}")
    low, high = fit.predict({"x": [0.41 - 1e-6, 0.41 + 1e-6], "z": 0.7})
    assert_allclose(fit.slopes("x", at={"x": 0.41, "z": 0.7}).estimate, (high - low) / 2e-6, rtol=1e-7)


def test_dates_booleans_and_bins_are_held_or_varied():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=61), "t": rng.random(61) < 0.5})
    rows["x"], rows["y"] = rng.random((2, 61))
    fit = cm.regress(rows, y="y", x=["day", "t"])
    assert fit.means("t").labels == ["False", "True"]
    assert_allclose(fit.means("t").estimate, fit.predict({"day": "2024-01-31", "t": [False, True]}))
    assert_allclose(
        fit.means(at={"day": "2024-02-01", "t": "true"}).estimate, fit.predict({"day": "2024-02-01", "t": 1})
    )
    curved = cm.regress(rows, "y ~ poly(day, 2) + cut(x, c(0, 0.5, 1))")
    assert_allclose(curved.means("x").estimate, curved.predict({"day": "2024-01-31", "x": [0.2, 0.7]}))


@pytest.mark.parametrize(
    ("formula", "offset"), [("y ~ x + C(g) + C(h)", 10**12), ("y ~ x * C(g) + C(h)", 10**7)]
)
def test_a_large_offset_costs_no_digits(formula, offset):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.integers(0, 50, 90), "g": np.arange(90) % 3, "h": np.arange(90) % 2})
    rows["y"] = rows.x * rows.g + rng.standard_normal(90)
    near = cm.regress(rows, formula).means("h", at={"x": 20})
    far = cm.regress(rows.assign(x=rows.x + offset), formula).means("h", at={"x": offset + 20})
    assert_allclose([far.estimate, far.se], [near.estimate, near.se], rtol=1e-13)
    y = 1e12 + rows.y
    exact = [sum(map(Fraction, y[rows.h == level])) / 45 for level in (0, 1)]
    pairs = cm.regress(rows.assign(y=y), "y ~ C(h)").means("h").pairs()
    assert_allclose(pairs.estimate, float(exact[0] - exact[1]), rtol=1e-13)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.means("wt"), "is a number"),
        (lambda fit: fit.means("cly"), "cyl"),
        (lambda fit: fit.means("cyl", by="cyl"), "named twice"),
        (lambda fit: fit.means("cyl", at={"cyl": 5}), "Its levels are"),
        (lambda fit: fit.means("cyl", at={"wt": -1}), "undefined"),
        (lambda fit: fit.means("cyl", at={"wt": "heavy"}), "wt"),
        (lambda fit: fit.means("cyl", at=[1]), "by name"),
        (lambda fit: fit.slopes("cyl"), "no slope"),
        (lambda fit: fit.slopes("wt").pairs(), "only one"),
        (lambda fit: fit.means("cyl").pairs().pairs(), "pairs already"),
        (lambda fit: fit.means("cyl").pairs("sidak"), "tukey"),
        (lambda fit: fit.means("cyl").conf_int(95), "between 0 and 1"),
        (lambda fit: fit.means("wt", at={"wt": range(1, 400)}).pairs(), "limit is 50,000"),
    ],
)
def test_a_question_without_an_answer_is_refused(cars, ask, message):
    with pytest.raises(cm.ComomentError, match=message):
        ask(cm.regress(cars, "mpg ~ C(cyl) + log(wt)"))


def test_means_can_be_pickled_and_compared_later(cars):
    means = cm.regress(cars, UNBALANCED).means("cyl")
    assert str(pickle.loads(pickle.dumps(means)).pairs()) == str(means.pairs())


def test_a_season_varies_freely_beside_a_trend():
    rows = {"day": pd.date_range("2024-01-01", periods=61), "y": np.random.default_rng(0).random(61)}
    fit = cm.regress(rows, "y ~ day + weekday(day)")
    pairs = fit.means("weekday(day)").pairs("none")
    assert pairs.labels[0] == "Monday - Tuesday"
    assert_allclose([-pairs.estimate[:6], pairs.se[:6]], [fit.coef[2:], fit.se[2:]])


def test_text_that_is_only_compared_needs_a_level(cars):
    fit = cm.regress(cars.assign(g=cars.cyl.map("c{}".format)), 'mpg ~ I(g == "c4") + I(g == "c6") + C(am)')
    with pytest.raises(cm.ComomentError, match='only functions of "g"'):
        fit.means("am")
    assert_allclose(fit.means("am", at={"g": "c6"}).estimate, fit.predict({"g": "c6", "am": [0, 1]}))


def test_the_report_says_what_became_of_the_other_predictors(cars):
    fit = cm.regress(cars, UNBALANCED)
    assert str(fit.means("cyl")).splitlines()[2:5] == [
        "At wt = 3.217 (its mean).",
        "Averaged equally over the levels of am.",
        "The model lets this effect vary with am, which by= (--within) or at= would show.",
    ]
    assert "vary with" not in str(fit.means("cyl", by="am"))


def test_a_slope_is_said_to_vary_only_with_what_shares_a_term_with_it(cars):
    assert "vary with" not in str(cm.regress(cars, "mpg ~ wt * C(am) + C(am) * hp").slopes("wt", by="am"))
    assert "vary with hp," in str(cm.regress(cars, "mpg ~ wt * C(am) + wt * hp").slopes("wt", by="am"))


def test_every_function_of_a_formula_has_a_slope():
    known = {*derivatives._PARTIALS, *derivatives._STEPS, "ifelse", "abs", "clip", "pmin", "pmax"}
    assert {name for name, function in FUNCTIONS.items() if not function.is_logical} == known
