from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from exact import digits, least_squares
from numpy.testing import assert_allclose

import comoment as cm

DATA = pl.read_csv(Path(__file__).parent / "r" / "synthetic.csv", try_parse_dates=True)
DATA = DATA.with_columns(size=pl.col("g").cast(pl.Enum(["web", "shop", "kiosk"])))


def assert_same(found, expected):
    assert_allclose([found.coef, found.se], [expected.coef, expected.se], rtol=1e-10, atol=1e-12)
    assert_allclose(found.r2, expected.r2, rtol=1e-10)
    assert_allclose(found.predict(DATA), expected.predict(DATA), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    "formula",
    [
        "post - pre ~ t",
        "y ~ I(x - z) + I((post + pre) / 2)",
        "y ~ center(x) + scale(z) + I(1 - 3 * -pre / log(2))",
        "scale(y) ~ scale(x - 2 * z) + standardize(pre)",
        "y ~ center(x) * center(z)",
        "y ~ I(x * z) + I(x**2) + I(2 * np.log(X) + z)",
        "post ~ t + offset(pre)",
        "y ~ 0 + t + x",
        "y ~ I(!t) + z:x",
        'y ~ relevel(g, "web") * center(x)',
        'y ~ I(g == "web"):x + ifelse(g %in% c("shop"), 2, 5)',
        "y ~ C(g, contr.sum) + C(t)",
        "y ~ k + log(k) + pre",
        "y ~ factor(k, levels=c(10, 6, 4, 2))",
        "y ~ h + w",
        "y ~ I(day - 18000)",
    ],
)
def test_a_summary_answers_what_its_moments_determine(formula):
    summary = cm.moments(
        DATA, formula="y ~ post + pre + t + x*z + g*x + I(x^2) + log(x) + C(k) + h:w + h + day"
    )
    assert_same(cm.regress(summary, formula), cm.regress(DATA, formula))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g", {}),
        ("y ~ x * g + k", {}),
        ("y ~ size + C(k) + t/x", {}),
        ("y ~ log(k) * x + I(x - k) + I(k > 4 & t)", {}),
        ("y ~ scale(k) + x", {}),
        ("y ~ x * k", {"by": "g"}),
        ("y ~ scale(x) + center(k)", {"by": "g"}),
        ("y ~ x + x:k", {"absorb": "k", "cluster": "g"}),
        ("y ~ x + g", {"where": "k > 2 & g != 'shop'"}),
    ],
)
def test_a_key_serves_as_a_predictor(formula, options):
    summary = cm.moments(DATA, ["y", "x"], by=["g", "k", "t", "size"])
    found, expected = (cm.regress(source, formula, **options) for source in (summary, DATA))
    assert found.terms == expected.terms
    assert_allclose([found.coef, found.se], [expected.coef, expected.se], rtol=1e-10, atol=1e-12)
    rows = DATA.filter(pl.col("g") != "shop")
    assert_allclose(found.predict(rows), expected.predict(rows), rtol=1e-10)


def test_a_key_may_be_named_in_x_and_may_be_a_date():
    summary = cm.moments(DATA, ["y", "x"], by=["day", "h"])
    assert_same(*(cm.regress(source, y="y", x=["day", "x", "h"]) for source in (summary, DATA)))
    assert_same(*(cm.regress(source, "y ~ weekday(day) + year(day)") for source in (summary, DATA)))
    assert_same(*(cm.regress(source, "y ~ x", where='day == "2020Q3"') for source in (summary, DATA)))
    assert cm.regress(summary, y="y").terms == cm.regress(summary, y="y", x="*").terms == ["Intercept", "x"]


def test_a_key_with_leading_zeros_is_the_number_that_it_is_in_the_rows(tmp_path):
    DATA.with_columns(month=pl.col("day").dt.strftime("%m")).write_csv(path := tmp_path / "months.csv")
    summary = cm.moments(path, ["y", "x"], by="month")
    for formula in ("y ~ x + month", "y ~ C(month)"):
        found, expected = cm.regress(summary, formula), cm.regress(path, formula)
        assert found.terms == expected.terms
        assert_allclose(found.coef, expected.coef, rtol=1e-10)


def test_a_key_of_many_levels_is_derived_in_slices():
    rng = np.random.default_rng(0)
    data = {"g": rng.integers(0, 130, 2000), "x": rng.normal(size=2000), "y": rng.normal(size=2000)}
    found, expected = (cm.regress(source, "y ~ x + C(g)") for source in (cm.moments(data, by="g"), data))
    assert_allclose([found.coef, found.se], [expected.coef, expected.se], rtol=1e-10)


@pytest.mark.parametrize("unit", [1.0, 2.0**-400, 2.0**400])
def test_a_difference_that_cancels_keeps_its_digits(unit):
    rng = np.random.default_rng(0)
    pre = (1e9 + 1e6 * rng.normal(size=300)) * unit
    x, post = rng.normal(size=300), pre + rng.normal(size=300) * unit
    fit = cm.regress(cm.moments({"pre": pre, "post": post, "x": x}), "post - pre ~ x")
    assert digits(fit, least_squares([x], post - pre)) >= 13  # the difference of close doubles is exact


def test_what_cancels_to_rounding_is_constant():
    a = np.random.default_rng(0).normal(size=50)
    summary = cm.moments({"a": a, "b": a / 3 + 5, "y": a**2})
    assert np.isnan(cm.regress(summary, "y ~ I(3 * b - a)").coef[1])


def test_stated_figures_answer_a_difference():
    stats = cm.from_stats(
        names=["pre", "post", "t"], cov=[[4, 3, 1], [3, 9, 2], [1, 2, 5]], means=[10, 13, 2], n=30
    )
    fit = cm.regress(stats, "post - pre ~ t")
    assert_allclose(fit.coef, [3 - 2 / 5, 1 / 5], rtol=1e-15)
    assert_allclose(fit.r2, float(Fraction(1, 5) / (4 + 9 - 6)), rtol=1e-15)
    assert_allclose(
        cm.regress(stats, "post ~ center(t) + offset(pre)").predict({"t": 7, "pre": 1}), 1 + 3 + 1
    )


@pytest.mark.parametrize(
    ("made_with", "formula", "options", "message"),
    [
        ({}, "y ~ I(x * z)", {}, 'no term "x:z"'),
        ({}, "y ~ I(x / z)", {}, "moments cannot give it"),
        ({}, "y ~ poly(x, 2)", {}, "moments cannot give it"),
        ({}, "y ~ I(x > 3)", {}, "moments cannot give it"),
        ({"weights": "w"}, "y ~ center(x)", {}, "unweighted mean"),
        ({"by": "k"}, "y ~ log(k - 2)", {}, "undefined for some values"),
        ({"by": "g", "formula": "y ~ poly(x, 2)"}, "y ~ poly(x, 2)", {"by": "g"}, "all the groups"),
    ],
)
def test_what_moments_do_not_determine_is_refused(made_with, formula, options, message):
    summary = cm.moments(DATA, **{"formula": "y ~ x + z"} | made_with)
    with pytest.raises(cm.ComomentError, match=message):
        cm.regress(summary, formula, **options)


def test_correlations_alone_give_no_sum():
    stats = cm.from_stats(names=["a", "b", "y"], corr=[[1, 0.2, 0.3], [0.2, 1, 0.4], [0.3, 0.4, 1]], n=30)
    for formula in ("y ~ I(a + b)", "y ~ scale(a)"):
        with pytest.raises(cm.ComomentError, match="SDs"):
            cm.regress(stats, formula)


def test_a_column_is_never_taken_for_the_expression_that_its_name_spells():
    data = DATA.with_columns(pl.col("w").alias("x - z"), pl.col("pre").alias("log(x)"))
    summary = cm.moments(data, ["y", "x", "z", "x - z", "log(x)"])
    assert_same(cm.regress(summary, "y ~ I(x - z)"), cm.regress(DATA, "y ~ I(x - z)"))
    with pytest.raises(cm.ComomentError, match="moments cannot give it"):
        cm.regress(summary, "y ~ log(x)")


# a7beff0 saved the file from this formula and r/synthetic.csv.
FIRST_RELEASE = (
    "log(y) ~ poly(x, 2) + scale(z) + I(center(w)**2 + standardize(pre)) + C(g, contr.treatment('web')) "
    "+ I((post^2)/3) + np.where(k>4, 1, 2**-k) + I((x>5)&(z<0)) + {post*z} + C(h, levels=['west'])"
)


def test_the_terms_of_a_first_release_summary_keep_their_names_and_constants():
    summary = cm.load(Path(__file__).parent / "fixtures" / "version1-terms.moments")
    found, expected = cm.regress(summary, FIRST_RELEASE), cm.regress(DATA, FIRST_RELEASE)
    assert_same(found, expected)
    assert set(expected.terms[1:]) <= set(summary.names)
