"""Tests of whole terms, against car and against their definitions. Data that is not R's is synthetic."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import comoment as cm


def agrees(found, expected):
    for name, figures in expected.items():
        if figures is not None:
            assert_allclose(getattr(found, name), np.array(figures, float), rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("number", range(6))
def test_tests_and_inflation_agree_with_car(number, from_r, tables):
    case = from_r["term_tests"][number]
    arguments = {"data": tables[case["data"]], "formula": case["formula"], "weights": case["weights"]}
    fit, robust = cm.regress(**arguments), cm.regress(**arguments, se="HC3")
    agrees(fit.term_tests(1), case["type1"])
    agrees(fit.term_tests(), case["type2"])
    if not fit.aliased:
        agrees(fit.term_tests(3), case["type3"])
        agrees(fit.term_tests(), {"gvif": case["gvif"]})
        agrees(robust.term_tests(), case["robust2"])
        agrees(robust.term_tests(3), case["robust3"])
    ss = np.array(case["type2"]["ss"])
    assert_allclose(fit.term_tests().partial_eta2, ss / (ss + fit.anova.residual.ss))


@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("cyl", ["relevel(factor(cyl), 8)", "C(cyl, contr.sum)"])
def test_the_coding_does_not_matter(cars, cyl, kind):
    found, expected = (
        cm.regress(cars, f"mpg ~ {term} * C(am) + wt", se="HC1").term_tests(kind) for term in (cyl, "C(cyl)")
    )
    assert found.terms == [cyl, "C(am)", "wt", f"{cyl}:C(am)"]
    assert_allclose(found.f, expected.f, rtol=1e-11)


def test_type_3_is_withheld_beside_an_empty_cell(cars):
    fit = cm.regress(cars, "mpg ~ C(cyl) * C(gear) + wt")
    tests = fit.term_tests(3)
    assert np.isnan(tests.p[:2]).all()
    assert_allclose(tests.p[2:], fit.term_tests(2).p[2:])
    assert "no type 3 test of C(cyl), C(gear)" in tests.notes[0]


def test_a_term_that_rests_on_one_cluster_has_no_test(cars):
    tests = cm.regress(cars, "mpg ~ wt + I(carb == 8)", cluster="carb").term_tests()
    assert np.isnan(tests.p).tolist() == [False, True]
    assert "too few clusters" in tests.notes[0]


@pytest.mark.parametrize("kind", [2, 3])
def test_an_absorbed_effect_is_one_more_category(cars, kind):
    absorbed = cm.regress(cars, "mpg ~ C(cyl) * C(am) + wt", absorb="gear").term_tests(kind)
    written = cm.regress(cars, "mpg ~ C(gear) + C(cyl) * C(am) + wt").term_tests(kind)
    assert_allclose(absorbed.p, written.p[1:], rtol=1e-11)


def test_a_summary_and_a_table_of_correlations_give_the_same_tests(cars):
    formula = "mpg ~ C(cyl) * wt"
    found = cm.regress(cm.moments(cars, formula=formula), formula).term_tests(3)
    assert_allclose(found.f, cm.regress(cars, formula).term_tests(3).f, rtol=1e-12)
    names = ["mpg", "wt", "hp"]
    stated = cm.regress(cm.from_stats(corr=cars[names].corr().to_numpy(), names=names, n=32), y="mpg")
    assert_allclose(stated.term_tests().f, cm.regress(cars[names], y="mpg").t[1:] ** 2, rtol=1e-10)
    assert np.isnan(stated.term_tests().ss).all()


def exact_rss(columns, y):
    """By Gram–Schmidt, in fractions."""
    left = [np.array([Fraction(value) for value in column]) for column in (np.ones(len(y)), *columns, y)]
    for place, pivot in enumerate(left[:-1]):
        for other in left[place + 1 :]:
            other -= pivot * (pivot @ other / (pivot @ pivot))
    return left[-1] @ left[-1]


def test_sums_of_squares_keep_twelve_digits_on_hard_data():
    rng = np.random.default_rng(1)
    x, g = 1e6 + rng.standard_normal(30), np.arange(30) % 3
    z = x + 1e-5 * rng.standard_normal(30)
    y = 1e6 * x + g + rng.standard_normal(30)
    fit = cm.regress(pd.DataFrame({"x": x, "z": z, "g": g, "y": y}), "y ~ z + x * C(g)")
    levels = [1.0 * (g == 1), 1.0 * (g == 2)]
    products, sums = [x * level for level in levels], [x * (level - (g == 0)) for level in levels]
    whole = exact_rss([z, x, *levels, *products], y)
    second = exact_rss([z, x], y) - exact_rss([z, x, *levels], y)
    assert_allclose(fit.term_tests(2).ss[2], float(second), rtol=1e-12)
    assert_allclose(fit.term_tests(2).ss[3], float(exact_rss([z, x, *levels], y) - whole), rtol=1e-12)
    assert_allclose(fit.term_tests(3).ss[1], float(exact_rss([z, *levels, *sums], y) - whole), rtol=1e-12)


def test_the_report_tests_the_terms_only_where_there_are_categories(cars):
    assert "Tests of the terms" in str(cm.regress(cars, "mpg ~ C(cyl) + wt"))
    assert "Tests of the terms" not in str(cm.regress(cars, "mpg ~ cyl + wt"))
    many = pd.DataFrame({"g": np.arange(900) % 300, "y": np.arange(900) ** 0.5})
    assert "term_tests()" in str(cm.regress(many, "y ~ C(g)"))


def test_what_cannot_be_tested_is_refused(cars):
    with pytest.raises(cm.ComomentError, match="Choose 1, 2 or 3"):
        cm.regress(cars, "mpg ~ wt").term_tests(4)
    with pytest.raises(cm.ComomentError, match="penalized"):
        cm.regress(cars, "mpg ~ wt", ridge=0.1).term_tests()
    assert cm.regress(cars, "mpg ~ 1").term_tests().to_frame().empty


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_an_aliased_column_changes_no_other_terms_robust_test(cars, kind):
    formula = "mpg ~ factor(cyl) * factor(am) + wt"
    found = cm.regress(cars.assign(one=1), f"{formula} + one", se="HC3").term_tests(kind)
    assert_allclose(np.delete(found.f, 3), cm.regress(cars, formula, se="HC3").term_tests(kind).f)
    assert (found.terms[3], found.df[3]) == ("one", 0)


def test_a_robust_sequential_test_is_that_of_the_orthogonalized_term(cars):
    rest = cm.regress(cars, "hp ~ wt").diagnostics().residuals
    expected = cm.regress(cars.assign(rest=rest), "mpg ~ wt + rest", cluster="carb")
    assert_allclose(cm.regress(cars, "mpg ~ wt + hp", cluster="carb").term_tests(1).p, expected.p[1:])
