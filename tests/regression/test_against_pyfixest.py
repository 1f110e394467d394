"""pyfixest's output for one fixed effect, stored beside the script that made it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import comoment as cm

FOLDER = Path(__file__).parent
CASES = json.loads((FOLDER / "pyfixest" / "expected.json").read_text())["cases"]
DATA = pd.read_csv(FOLDER / "r" / "synthetic.csv")
WEIGHTS = {"plain": {}, "weights": {"weights": "w"}, "counts": {"counts": "k"}}
ERRORS = {"iid": {}, "HC1": {"se": "HC1"}} | {name: {"cluster": name} for name in ("firm", "region", "year")}


@pytest.mark.parametrize("case", CASES, ids=lambda case: "{rows}-{weighting}-{errors}".format(**case))
def test_an_absorbed_effect_gives_pyfixests_figures(case):
    rows, options = DATA[: case["rows"]], WEIGHTS[case["weighting"]] | ERRORS[case["errors"]]
    # Rows that can be read only once take another route to clustered errors.
    for data in [rows] if "se" in options else [rows, iter([rows[:7], rows[7:]])]:
        fit = cm.regress(data, y="y", x=["a", "b", "c"], absorb="firm", **options)
        assert (fit.clusters - 1 if fit.clusters else fit.df_resid) == case["df"]
        for name in ("coef", "se", "r2_within"):
            np.testing.assert_allclose(getattr(fit, name), case[name], rtol=1e-9)
        np.testing.assert_allclose(fit.conf_int(), case["conf_int"], rtol=1e-8)
        # pyfixest takes p as 1 − cdf, which has no digits below 1e-16.
        np.testing.assert_allclose(fit.p, case["p"], rtol=1e-8, atol=1e-15)


def test_the_cases_have_singletons_and_both_nested_and_crossed_clusters():
    assert (DATA[:40].firm.value_counts() == 1).any()
    assert DATA.groupby("firm").region.nunique().max() == 1
    assert DATA.groupby("firm").year.nunique().max() > 1
