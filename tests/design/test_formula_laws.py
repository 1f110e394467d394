"""Whatever a term learns or derives, it must agree with the plain computation that it stands for."""

import datetime
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import comoment as cm
from comoment._sources.batches import watching

DATA = pl.read_csv(Path(__file__).parent / "r" / "synthetic.csv", try_parse_dates=True)
LEARNED = [
    "y ~ scale(x) * center(gappy)",
    "y ~ standardize(x) + scale(z, center=False)",
    "scale(y) ~ poly(x, 3)",
    "y ~ poly(scale(x)^2, 2)",
    "y ~ bs(x, df=5)",
    "y ~ ns(x, 3) + ns(z, knots=[0])",
    "y ~ z + offset(scale(x))",
]


def assert_same(found, expected):
    assert found.n == expected.n
    assert_allclose(found.coef, expected.coef, rtol=1e-9, atol=1e-12)
    assert_allclose(found.se, expected.se, rtol=1e-9)


@pytest.mark.parametrize("formula", [*LEARNED, "y ~ cut(x, 3)"])
def test_counts_equal_repeated_rows(formula):
    repeated = DATA[np.repeat(np.arange(len(DATA)), DATA["times"])]
    assert_same(cm.regress(DATA, formula, counts="times"), cm.regress(repeated, formula))


@pytest.mark.parametrize("formula", [*LEARNED, "y ~ cut(x, 3)", "y ~ log(z + 1)"])
def test_a_filter_equals_filtered_rows(formula):
    assert_same(cm.regress(DATA, formula, where="z > -1"), cm.regress(DATA.filter(pl.col("z") > -1), formula))


@pytest.mark.parametrize("formula", [*LEARNED, "y ~ t/x", "y ~ 0 + t + C(h, contr.sum)"])
@pytest.mark.parametrize("options", [{}, {"se": "HC1", "counts": "times"}])
def test_groups_equal_separate_fits(formula, options):
    fits = cm.regress([DATA[:50], DATA[50:]], formula, by="g", **options)
    for place, key in enumerate(fits.keys):
        rows = DATA.filter(g=key)
        alone = cm.regress(rows, formula, **options)
        assert_same(fits[key], alone)
        assert_allclose(fits.coef[place], alone.coef, rtol=1e-9, atol=1e-12)
        assert_allclose(fits[key].predict(rows.drop("g")), alone.predict(rows), rtol=1e-9)
        assert_allclose(fits.predict(rows), alone.predict(rows), rtol=1e-9)


@pytest.mark.parametrize("term", ["scale(x)", "poly(x, 2)", "ns(x, 2)"])
def test_a_group_that_cannot_teach_a_transform_stops_no_other(term):
    data = DATA.with_columns(x=pl.when(g="shop").then(1.0).otherwise("x"))
    fits = cm.regress(data, f"y ~ {term}", by="g")
    assert fits.status == ["ok", "aliased", "ok"]
    assert_same(fits["web"], cm.regress(data.filter(g="web"), f"y ~ {term}"))


def test_analytic_weights_do_not_move_a_transform():
    by_hand = DATA.with_columns(s=(pl.col("x") - pl.col("x").mean()) / pl.col("x").std())
    assert_same(cm.regress(DATA, "y ~ scale(x)", weights="w"), cm.regress(by_hand, "y ~ s", weights="w"))


def test_many_transforms_share_their_passes():
    progress = []
    with watching(lambda source, rows: progress.append(rows)):
        cm.regress([DATA], "y ~ scale(x) + scale(z) + center(w) + ns(pre, 3)")
    assert progress.count(None) == 2  # one to learn, and one to fit


BY_HAND = DATA.with_columns(
    x_false=pl.col("x") * ~pl.col("t"),
    x_true=pl.col("x") * pl.col("t"),
    kiosk=(pl.col("g") == "kiosk").cast(int) - (pl.col("g") == "web").cast(int),
    shop=(pl.col("g") == "shop").cast(int) - (pl.col("g") == "web").cast(int),
    gain=pl.col("y") - pl.col("z"),
)


@pytest.mark.parametrize(
    "options",
    [
        {"se": "HC3"},
        {"cluster": "day"},
        {"absorb": "k"},
        {"absorb": "k", "cluster": "k", "weights": "w"},
        {"absorb": "k", "by": "h"},
        {"ridge": "cv", "folds": 4},
    ],
    ids=str,
)
def test_derived_columns_and_offsets_work_with_every_option(options):
    fit = cm.regress(DATA, "y ~ C(g, contr.sum) + x:t + offset(z)", **options)
    plain = cm.regress(BY_HAND, "gain ~ kiosk + shop + x_false + x_true", **options)
    assert_allclose([fit.coef, fit.se], [plain.coef, plain.se], rtol=1e-9)
    assert_allclose(fit.predict(DATA), plain.predict(BY_HAND) + DATA["z"].to_numpy(), rtol=1e-9)


def test_a_pickled_fit_predicts_with_what_it_learned():
    fit = cm.regress(DATA, "y ~ ns(x, 3) + t/z + C(g, contr.sum) + cut(w, 2) + offset(scale(pre))")
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(DATA[:1]), fit.predict()[:1], rtol=1e-12)


def test_a_level_that_the_fit_never_saw_is_refused_under_contr_sum():
    with pytest.raises(cm.ComomentError, match='"mail", which the model was not fitted on'):
        cm.regress(DATA, "y ~ C(g, contr.sum)").predict({"g": "mail"})


def test_dates_may_be_given_to_predict_as_text():
    fit = cm.regress(DATA, 'y ~ day + weekday(day) + I(day >= "2020-07-01") + month(day)')
    for text in ({"day": "2020-08-03"}, ["2020-08-03"], "2020-08-03"):
        assert fit.predict(text) == fit.predict({"day": datetime.date(2020, 8, 3)})
    assert fit.terms[2:4] == ["weekday(day)[Tuesday]", "weekday(day)[Wednesday]"]


def test_a_column_and_a_term_of_one_name_are_both_kept():
    data = DATA.with_columns(pl.col("z").alias("exp(w)"), e=pl.col("w").exp())
    for source in (data, cm.moments(data, formula="y ~ `exp(w)` + exp(w)")):
        fit = cm.regress(source, "y ~ `exp(w)` + exp(w)")
        assert fit.terms[1:] == ["exp(w)", "I(exp(w))"]
        assert_same(fit, cm.regress(data, "y ~ z + e"))


def test_a_dot_passes_over_the_response_and_what_is_taken_out():
    data = DATA.select("y", "x", "z", "w", ID="k")
    assert cm.regress(data, "log(y) ~ . - id").terms[1:] == ["x", "z", "w"]
    assert cm.regress(data, "y - x ~ (. - id - w)^2", weights="w").terms[1:] == ["z"]


def test_several_responses_are_bound_together():
    fits = cm.regress(DATA, "cbind(y, post - pre) ~ x + offset(z)")
    assert fits.responses == ["y - offset(z)", "post - pre - offset(z)"]
    alone = cm.regress(DATA, "post - pre ~ x + offset(z)")
    assert_same(fits["post - pre - offset(z)"], alone)
    assert_allclose(fits.predict(DATA)[:, 1], alone.predict(DATA))


def test_a_term_is_tested_as_it_was_typed():
    fit = cm.regress(DATA, "y ~ I(x^2) + z:h + C(k) + poly(w, 2) + C(g, contr.sum) + t:pre")
    for term in ("I(x^2)", "h:z", "k", "poly(w,2)", "g", "pre:t"):
        rest = {"h:z": "z:h", "k": "C(k)", "g": "C(g, contr.sum)"}.get(term, term)
        smaller = cm.regress(DATA, f"y ~ I(x^2) + z:h + C(k) + poly(w, 2) + C(g, contr.sum) + t:pre - {rest}")
        f = (fit.r2 - smaller.r2) / (smaller.df_resid - fit.df_resid) / ((1 - fit.r2) / fit.df_resid)
        assert_allclose(fit.test(term).f, f, rtol=1e-8)
    assert_allclose(fit.test("k[4] = k[2]").p, fit["C(k)[4]"].p)
