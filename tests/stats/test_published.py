"""Published tables, through the public functions."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import comoment as cm

TABLES = [
    "apa_attitude",
    "apa_personality",
    "spss_matrix_savings",
    "sas_corr_investment",
    "lavaan_wheaton",
    "stata_depression",
    "spss_correlations_banks",
]


@pytest.fixture(params=TABLES)
def published(request, reference):
    """What is expected of one table, and that table as read from each of its files."""
    expected = json.loads((reference / "tables/expected.json").read_text())[request.param]
    options = {"n": None if expected["n_in_file"] else expected["n"], "names": expected["variables"]}
    return expected, [cm.read_stats(reference / "tables" / file, **options) for file in expected["files"]]


def test_results_equal_those_computed_from_the_printed_figures(published):
    expected, tables = published
    assert expected.get("regressions") or expected["cca"]
    for table in tables:
        for model in expected.get("regressions", ()):
            fit = cm.regress(table, y=model["y"], x=model["x"])
            found = {
                "standardized_slopes": fit.std_coef[1:],
                "t": fit.t[1:],
                "r_squared": fit.r2,
                "f": fit.f,
                "slopes": fit.coef[1:],
                "standard_errors": fit.se[1:],
                "residual_sd": fit.sigma,
                "intercept": fit.coef[0],
            }
            for key, value in found.items():
                # What the table does not determine is absent from the reference, and NaN here.
                wanted = model["computed_from_table"].get(key, np.nan)
                np.testing.assert_allclose(value, wanted, rtol=1e-9, err_msg=key)
        if model := expected.get("cca"):
            cc, wanted = cm.cca(table, x=model["x"], y=model["y"]), model["computed_from_table"]
            np.testing.assert_allclose(cc.correlations, wanted["correlations"], rtol=1e-9)
            weights = np.r_[cc.x_weights[:, 0], cc.y_weights[:, 0]]
            first = np.r_[wanted["raw_weights_x_first_pair"], wanted["raw_weights_y_first_pair"]]
            np.testing.assert_allclose(weights * np.sign(weights @ first), first, rtol=1e-9)


def reaches(row, printed):
    """Whether a widest range holds some value that prints as `printed`."""
    half = 10.0 ** Decimal(printed).as_tuple().exponent / 2
    return row.widest[0] - half <= float(printed) <= row.widest[1] + half


@pytest.mark.parametrize(
    "published", ["apa_attitude", "spss_matrix_savings", "spss_correlations_banks"], indirect=True
)
def test_results_published_from_the_raw_data_are_within_the_widest_ranges(published):
    expected, (table, *_) = published
    for model in expected["regressions"]:
        effect, raw = cm.regress(table, y=model["y"], x=model["x"]).rounding, model["published"]
        figure, slopes = (
            ("coef", raw["slopes"]) if "slopes" in raw else ("std_coef", raw["standardized_slopes"])
        )
        assert all(reaches(effect[figure, term], slope) for term, slope in zip(model["x"], slopes))
        if "intercept" in raw:
            assert reaches(effect["coef", "Intercept"], raw["intercept"])
            assert reaches(effect["r2", "Model"], raw["r_squared"])
    if model := expected.get("cca"):
        effect = cm.cca(table, x=model["x"], y=model["y"]).rounding
        for k, rho in enumerate(model["published"]["correlations"], 1):
            assert reaches(effect["correlation", f"Pair {k}"], rho)


def test_statas_weights_from_the_raw_data_are_matched_to_three_decimals(reference):
    model = json.loads((reference / "tables/expected.json").read_text())["stata_depression"]["cca"]
    cc = cm.cca(cm.read_stats(reference / "tables/stata_depression.txt"), x=model["x"], y=model["y"])
    raw = [float(w) for side in "xy" for w in model["published"][f"raw_weights_{side}_first_pair"]]
    np.testing.assert_allclose(np.r_[cc.x_weights[:, 0], cc.y_weights[:, 0]], raw, atol=5e-4)


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    return pd.DataFrame(random.normal(size=(40, 5)) + random.normal(size=(40, 1)), columns=list("abcde"))


def test_each_range_is_about_the_figure_that_the_result_shows(data):
    text = pd.DataFrame({"M": data.mean(), "SD": data.std()}).join(data.corr()).to_csv(float_format="%.2f")
    table = cm.read_stats(text=text, n=40)
    for intercept in (True, False):
        fit = cm.regress(table, y="a", x=["d", "b"], intercept=intercept)
        values = [row.value for row in fit.rounding.rows]
        np.testing.assert_allclose(values, [*fit.coef, *fit.p, fit.r2, fit.f_p], rtol=1e-9)
    cc = cm.cca(table, x=["e", "a"], y=["b", "c", "d"])
    values = [row.value for row in cc.rounding.rows]
    np.testing.assert_allclose(values, [*cc.correlations, *(test.p for test in cc.sequential)], rtol=1e-9)


@pytest.mark.parametrize("method", ["corr", "cov"])
def test_a_matrix_passed_as_rows_is_refused(data, method, tmp_path):
    matrix = getattr(data, method)()
    matrix.to_csv(tmp_path / "matrix.csv")
    for source in (matrix, tmp_path / "matrix.csv"):
        with pytest.raises(cm.ComomentError, match="read_stats|from_stats"):
            cm.regress(source, y="a", x=["b", "c"])
