"""R's output for a synthetic table, stored beside the script that made both."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import comoment as cm

FOLDER = Path(__file__).parent / "r"
R = json.loads((FOLDER / "expected.json").read_text())
DATA = pd.read_csv(FOLDER / "synthetic.csv")
NEW = {"a": [8, 13], "b": [2, 7.5], "c": [0, 1], "channel": ["web", "app"], "size": [10, 4], "firm": [3, 9]}
BASE = {"y": "y", "x": ["a", "b", "c"]}
OPTIONS = {
    "plain": {},
    "weights": {"weights": "w"},
    "counts": {"counts": "k"},
    "origin": {"intercept": False},
}
OPTIONS["weighted_origin"] = {"intercept": False, "weights": "w"}
PIECES = [DATA[:0], DATA[:1], DATA[1:3], DATA[3:40], DATA[40:]]


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-13)


def check_model(fit, expected):
    for name in (
        "coef",
        "se",
        "t",
        "p",
        "vcov",
        "n",
        "df_resid",
        "sigma",
        "r2",
        "adj_r2",
        "f",
        "f_p",
        "aic",
        "bic",
    ):
        close(getattr(fit, name), expected[name])
    close(fit.conf_int(0.9), expected["conf_int"])
    close(fit.predict(NEW, interval="confidence"), expected["confidence"])
    close(fit.predict(NEW, interval="prediction", level=0.8, weights=2), expected["prediction"])


@pytest.mark.parametrize("name", OPTIONS)
def test_every_figure_of_lm(name):
    fit = cm.regress(DATA, **BASE, **OPTIONS[name])
    check_model(fit, R["models"][name])
    assert fit.n_dropped == 2


@pytest.mark.parametrize("formula", R["formulas"])
def test_formulas_whole_in_batches_and_from_a_summary(formula):
    summary = cm.moments(PIECES, formula=formula)
    for data in (DATA, PIECES, FOLDER / "synthetic.csv", summary):
        check_model(pickle.loads(pickle.dumps(cm.regress(data, formula))), R["formulas"][formula])


def test_terms_are_named_for_their_levels():
    fit = cm.regress(DATA, "y ~ a * channel + C(size)")
    levels = ["channel[shop]", "channel[web]"]
    assert fit.terms == [
        "Intercept",
        "a",
        *levels,
        "C(size)[6]",
        "C(size)[10]",
        *[f"a:{name}" for name in levels],
    ]


def test_standardized_slopes_inflation_anova_and_partial_correlations():
    fit = cm.regress(DATA, **BASE)
    close(fit.std_coef[1:], R["std_coef"])
    close(fit.vif[1:], R["vif"])
    close([fit.anova.model.ss, fit.anova.residual.ss, fit.anova.total.ss], [*R["anova"], sum(R["anova"])])
    close([fit.partial[2], fit.partials().semipartial[1]], [R["partial_b"], R["semipartial_b"]])


@pytest.mark.parametrize("kind", ["classical", "HC0", "HC1", "HC2", "HC3", "CR1"])
@pytest.mark.parametrize("name", R["inference"])
def test_sandwich_errors_with_their_overall_and_linear_tests(name, kind):
    expected, choice = R["inference"][name][kind], {"cluster": "firm"} if kind == "CR1" else {"se": kind}
    for data in (DATA, PIECES):
        fit = cm.regress(data, **BASE, **OPTIONS[name], **choice)
        close(fit.se, expected["se"])
        close(np.sqrt(fit.vcov.diagonal()), expected["se"])
        close([fit.f, fit.test("a = b, 2*a + c = 1").f], [expected["f"], expected["test"]])
        assert fit.test("a").df2 == (23 if kind == "CR1" else fit.df_resid)
        close(fit.test("a").p, fit["a"].p)


@pytest.mark.parametrize("name", R["inference"])
def test_clustered_errors_from_a_stream_or_a_summary_kept_by_cluster(name):
    weighting = {key: value for key, value in OPTIONS[name].items() if key != "intercept"}
    summary = cm.moments(DATA, ["y", "c", "b", "a"], by=["firm", "channel"], **weighting)
    for data in (summary, iter(PIECES)):
        close(cm.regress(data, **BASE, **OPTIONS[name], cluster="firm").se, R["inference"][name]["CR1"]["se"])


@pytest.mark.parametrize("name", ["plain", "weights", "origin"])
def test_diagnostics_line_up_with_the_rows(name):
    found, expected = cm.regress(PIECES, **BASE, **OPTIONS[name]).diagnostics(), R["inference"][name]
    for figure in ("residuals", "leverage", "standardized", "cooks_distance"):
        close(getattr(found, figure), np.insert(expected[figure], [4, 75], np.nan))
    assert found.influential[0]["row"] == np.nanargmax(found.cooks_distance) + 1


def test_breusch_pagan():
    test = cm.regress(PIECES, **BASE).diagnostics().breusch_pagan
    close([test.statistic, test.p], R["breusch_pagan"])


def test_hierarchical_steps_match_anova_on_shared_rows():
    for data in (DATA, cm.moments(DATA, ["y", "a", "b", "c", "channel"])):
        steps = cm.compare(data, y="y", steps=["a", ["b", "c"], ["channel"]])
        for name in ("r2", "f_change", "p_change", "df1", "aic"):
            close(getattr(steps, name), [step[name] for step in R["steps"]])
        close(steps.delta_r2, np.diff([0] + [step["r2"] for step in R["steps"]]))
        close(steps.fits[2].coef, R["steps"][2]["coef"])
    close(steps.fits[2].test("channel").f, R["steps"][2]["f_change"])


def test_an_absorbed_effect_equals_its_dummies():
    fit, expected = cm.regress(PIECES, **BASE, weights="w", absorb="firm"), R["absorbed"]
    assert fit.terms == ["a", "b", "c"]
    for name in ("coef", "df_resid", "r2", "adj_r2", "aic"):
        close(getattr(fit, name), expected[name])
    close(fit.se, expected["classical"])
    close(fit.predict(NEW), expected["predictions"])
    close(fit.diagnostics().leverage[DATA.a.notna()], expected["leverage"])
    for kind in ("HC1", "HC3"):
        close(cm.regress(PIECES, **BASE, weights="w", absorb="firm", se=kind).se, expected[kind])


@pytest.mark.parametrize("cluster", ["firm", "region", "year"])
def test_clusters_that_are_nest_or_cross_the_absorbed_effect(cluster):
    for data in (DATA, PIECES, iter(PIECES)):
        close(
            cm.regress(data, **BASE, weights="w", absorb="firm", cluster=cluster).se, R["absorbed"][cluster]
        )


def test_ridge_penalizes_the_correlation_matrix_and_has_no_p_values():
    fit = cm.regress(DATA, **BASE, ridge=0.3)
    close(fit.std_coef[1:], R["ridge"]["std_coef"])
    close(fit.df_model, R["ridge"]["df"])
    residuals = (DATA.y - fit.predict()).dropna()
    close([residuals.mean(), fit.r2], [0, 1 - (residuals**2).sum() / sum(R["anova"])])
    assert np.isnan([*fit.se, *fit.p, fit.f_p, fit.aic]).all()
    with pytest.raises(cm.ComomentError, match="penalized"):
        fit.test("a")
