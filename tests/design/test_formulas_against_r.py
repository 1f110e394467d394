import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import comoment as cm

FOLDER = Path(__file__).parent / "r"
R = json.loads((FOLDER / "formulas.json").read_text())
DATA = pl.read_csv(FOLDER / "synthetic.csv", try_parse_dates=True)
NEW = DATA[:6].with_columns(x=pl.Series([-1.0, 0.5, 3, 5, 9.5, 12]))


def close(found, expected):
    assert_allclose(found, np.array(expected, float), rtol=1e-9, atol=1e-11)


def check(fit, expected):
    """R orders the columns of some products differently, so coefficients are paired by size."""
    ours, theirs = np.argsort(fit.coef), np.argsort(expected["coef"])
    close(fit.coef[ours], np.array(expected["coef"])[theirs])
    close(fit.se[ours], np.array(expected["se"])[theirs])
    close([fit.n, fit.r2], [expected["n"], expected["r2"]])
    if expected["predicted"]:
        close(fit.predict(NEW, interval="confidence")[:, 2], expected["predicted"])


@pytest.mark.parametrize("formula", R)
def test_a_formula_gives_the_fit_of_r(formula):
    fit = cm.regress(DATA, formula)
    check(fit, R[formula])
    fitted = fit.diagnostics().fitted
    close(fitted[~np.isnan(fitted)][:4], R[formula]["fitted"])


def test_it_is_the_same_from_pandas_in_pieces_from_a_file_and_from_its_own_summary():
    frame = DATA.to_pandas()
    pieces = [frame[:1], frame[1:70], frame[70:]]
    for formula, expected in R.items():
        try:
            check(cm.regress(pieces, formula), expected)
            check(cm.regress(FOLDER / "synthetic.csv", formula), expected)
            check(cm.regress(cm.moments(DATA, formula=formula, by="u"), formula), expected)
        except (AssertionError, cm.ComomentError) as error:
            raise AssertionError(formula) from error


def test_a_slope_does_not_depend_on_the_baseline_where_it_does_in_r():
    """R takes x as spanned by x:z, and gives the baseline of g no slope."""
    fits = [cm.regress(DATA, f"y ~ x:z + x:{g}") for g in ("g", "relevel(g, 'web')")]
    assert len(fits[0].terms) == 5
    close(fits[0].predict(), fits[1].predict())


@pytest.mark.parametrize("formula", ["y ~ cut(z, 4)", "y ~ cut(k, c(2, 4, 10), include.lowest = TRUE)"])
def test_intervals_are_named_as_in_r(formula):
    ours = [term.partition(")[")[2][:-1] for term in cm.regress(DATA, formula).terms[1:]]
    assert ours == [term[len(formula) - len("y ~ ") :] for term in R[formula]["terms"][1:]]


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ t * x", ["Intercept", "t", "x", "t:x"]),
        ("y ~ t/x", ["Intercept", "t", "t[False]:x", "t[True]:x"]),
        ("y ~ 0 + t + h", ["t[False]", "t[True]", "h[west]"]),
        ("y ~ C(g, contr.sum)", ["Intercept", "C(g, contr.sum)[kiosk]", "C(g, contr.sum)[shop]"]),
        (
            "y ~ 0 + np.log(x+1) + I(x**2) + I(x^3) + {x*z}",
            ["np.log(x + 1)", "I(x ** 2)", "I(x ^ 3)", "x * z"],
        ),
        ('y ~ C(h, contr.treatment("west"))', ["Intercept", "C(h, contr.treatment('west'))[east]"]),
        ('y ~ C(h,levels=["west","east"])', ["Intercept", "C(h, levels=['west', 'east'])[east]"]),
        ("y ~ 0 + ns(x,df=2) + Q('x.1') + (k>4):z - z:(k>4)", ["ns(x, df=2)[1]", "ns(x, df=2)[2]", "x.1"]),
    ],
)
def test_the_names_of_terms(formula, terms):
    assert cm.regress(DATA, formula).terms == terms
