"""The accuracy tables: correct digits against exact rational arithmetic, for comoment and its peers."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from tables import markdown

import comoment as cm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from exact import Exact, agreement, digits, least_squares
from hard_cases import CASES, nist_formula, promised_digits, table_of

NIST = Path(__file__).resolve().parents[2] / "shared" / "reference" / "nist"
# One of each kind of difficulty, with those on which comoment does worst.
_IN_THE_DOCS = {
    "epoch_seconds",
    "scales_1e15_apart",
    "float32",
    "calendar_year_to_the_fifth",
    "columns_equal_to_1e_10",
    "residual_1e_9_of_the_signal",
}


def ours(table, x, weights, exact):
    return cm.regress(table, y="y", x=x, weights=weights)


def statsmodels(table, x, weights, exact):
    X = sm.add_constant(np.column_stack([table[name] for name in x]).astype(float), has_constant="add")
    fit = sm.WLS(table["y"].astype(float), X, table.get("w", 1.0)).fit()
    return Exact(fit.params, fit.bse, fit.scale**0.5)


def scikit_learn(table, x, weights, exact):
    """It has no standard errors, so only its coefficients are judged."""
    fit = LinearRegression().fit(np.column_stack([table[name] for name in x]), table["y"], table.get("w"))
    return exact._replace(coef=np.r_[fit.intercept_, fit.coef_])


def polars_ds(table, x, weights, exact):
    report = pds.lin_reg_report(*x, target="y", weights=weights, add_bias=True).alias("fit")
    fit = pl.DataFrame(table).cast(pl.Float64).select(report).unnest("fit")
    return exact._replace(coef=np.roll(fit["beta"], 1), se=np.roll(fit["std_err"], 1))


def score(contender, *arguments):
    try:
        return f"{np.clip(np.nan_to_num(digits(contender(*arguments), arguments[-1])), 0, 16):z.0f}"
    except (AttributeError, ValueError, pl.exceptions.PolarsError):
        return "error"


def hard_cases(for_docs: bool) -> str:
    rows = []
    for name in CASES:
        if (name in _IN_THE_DOCS) == for_docs:
            table = table_of(name, seed=1)
            x = [column for column in table if column not in ("w", "y")]
            exact = least_squares([table[column] for column in x], table["y"], table.get("w"))
            job = (table, x, "w" if "w" in table else None, exact)
            scores = [score(contender, *job) for contender in (ours, statsmodels, scikit_learn, polars_ds)]
            label = name.replace("1e_minus_", "1e-").replace("1e_", "1e-").replace("_", " ")
            rows.append([label, str(int(promised_digits(table))), *scores])
    figures = ["Promised", "comoment", "statsmodels", r"scikit-learn\*", "polars-ds"]
    return markdown({"Input": "---"} | dict.fromkeys(figures, "--:"), rows)


def nist() -> str:
    """Against the certified values, so the digits that reading decimals as doubles costs count too."""
    cases = json.loads((NIST / "certified.json").read_text())
    coefficients, errors = ["Coefficients"], ["Standard errors"]
    for case in cases.values():
        fit = cm.regress(NIST / case["file"], nist_formula(case["model"]))
        coefficients.append(f"{min(agreement(fit.coef, case['estimates']), 15):.1f}")
        errors.append(f"{min(agreement(fit.se, case['standard_deviations']), 15):.1f}")
    return markdown({"Digits": "---"} | dict.fromkeys(cases, "--:"), [coefficients, errors])
