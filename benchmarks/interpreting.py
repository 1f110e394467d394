"""What follows a fit: tests of terms, means, importance and held-out error. Each time includes the fit."""

from typing import Any

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf
from harness import MORE, OTHER, TWICE, Goal, Limit, Race, job
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict
from statsmodels.stats.multicomp import pairwise_tukeyhsd
from synthetic import Draw, by, names

import comoment as cm


def term_tests(draw: Draw, rows: int) -> Race:
    table = draw.labelled(max(draw.size(rows), 100), 3, 6, text=True)
    frame, formula = table.to_pandas(), "y ~ g + x0 + x1 + x2 + g:x0"

    def with_statsmodels() -> Any:
        tests = sm.stats.anova_lm(smf.ols(formula, frame).fit(), typ=2)
        return tests.F[["g", "x0", "x1", "x2", "g:x0"]].to_numpy()

    limit = Limit("the plain fit", lambda: cm.regress(table, formula))
    return Race(
        by(len(table), 4),
        lambda: cm.regress(table, formula).term_tests().f,
        {"statsmodels": with_statsmodels},
        limit,
    )


def tukey(draw: Draw) -> Race:
    table = draw.labelled(max(draw.size(100_000), 100), 1, 10, text=True)
    y, g = table["y"].to_numpy(), table["g"].to_numpy()

    def ours() -> Any:
        return -cm.regress(table, y="y", x="g").means("g").pairs().conf_int()[:, ::-1]

    return Race(
        f"{by(len(table), 1)}, 45 pairs", ours, {"statsmodels": lambda: pairwise_tukeyhsd(y, g).confint}
    )


def importance(draw: Draw, terms: int) -> Race:
    """No Python peer has it."""
    table = draw.table(max(draw.size(100_000), 100), draw.size(terms))
    limit = Limit("the plain fit", lambda: cm.regress(table, y="y"))
    return Race(
        by(len(table), table.width - 1), lambda: cm.regress(table, y="y").importance().share, limit=limit
    )


def held_out(draw: Draw) -> Race:
    """The peer deals other folds, so there is no figure to compare."""
    table = draw.table(max(draw.size(500_000), 1000), 20)
    X, y = table.select(names(20)).to_numpy(), table["y"].to_numpy()

    def with_sklearn() -> None:
        np.mean((y - cross_val_predict(LinearRegression(), X, y, cv=10)) ** 2)

    limit = Limit("the plain fit", lambda: cm.regress(table, y="y"))
    return Race(
        by(len(y), 20),
        lambda: cm.regress(table, y="y", folds=10).held_out_r2,
        {"scikit-learn*": with_sklearn},
        limit,
    )


job(OTHER, "Tests of terms", TWICE, term_tests, 200_000)
job(MORE, "Tests of terms, in a small table", TWICE, term_tests, 300)
job(OTHER, "Means and Tukey's pairs", TWICE, tukey)
job(MORE, "Importance of about 15 terms", Goal(), importance, 15)
job(OTHER, "Held-out error from 10 folds", TWICE, held_out)
