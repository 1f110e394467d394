"""Shares of R², adjusted p-values and held-out error. Data that is not R's is synthetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import comoment as cm
from comoment._design.folds import folds_at
from comoment._design.spec import Folding


def test_shares_are_the_gains_averaged_over_every_order(cars, from_r):
    fit = cm.regress(cars, "mpg ~ wt + hp + C(cyl) + qsec")
    assert fit.importance().terms == ["wt", "hp", "C(cyl)", "qsec"]
    assert_allclose(fit.importance().share, from_r["lmg"], rtol=1e-12)
    crossed = cm.regress(cars, "mpg ~ wt + hp + C(cyl) + wt:C(cyl)")
    assert_allclose(crossed.importance().share, from_r["lmg_crossed"], rtol=1e-12)


def test_copies_share_equally_and_correlations_are_enough(cars):
    twins = cm.regress(cars.assign(again=cars.wt), "mpg ~ wt + again")
    assert_allclose(twins.importance().share, twins.r2 / 2)
    stated = cm.from_stats(corr=[[1, 0.5, 0.3], [0.5, 1, 0], [0.3, 0, 1]], names=["y", "a", "b"])
    assert_allclose(cm.regress(stated, y="y").importance().share, [0.25, 0.09])


def test_too_many_terms_are_refused():
    values = np.random.default_rng(0).standard_normal((50, 22))
    with pytest.raises(cm.ComomentError, match="limit is 20 terms"):
        cm.regress(x=values[:, 1:], y=values[:, 0]).importance()
    fit = cm.regress(x=values[:, 1:13], y=values[:, 0])
    assert_allclose(fit.importance().share.sum(), fit.r2, rtol=1e-13)


@pytest.mark.parametrize("method", ["fdr", "BY", "holm", "bonferroni"])
def test_adjusted_p_agrees_with_r_and_passes_over_untested_responses(cars, from_r, method):
    responses = ["mpg", "disp", "hp", "drat", "qsec", "carb", "constant"]
    found = cm.regress(cars.assign(constant=1), y=responses, x="wt,am").adjusted_p(method)
    assert_allclose(found[:-1], from_r["adjusted"][method], rtol=1e-9)
    assert np.isnan(found[-1]).all()


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "wt"}, {"counts": "carb"}, {"intercept": False}, {"ridge": 0.3}, {"se": "HC3"}],
)
def test_held_out_error_is_that_of_refitting_without_each_fold(cars, options):
    model = {"formula": "mpg ~ hp + C(cyl)", **options}
    folds, errors = folds_at(np.arange(32), Folding(4, 7)), np.empty(32)
    for fold in range(4):
        own = folds == fold
        errors[own] = cars.mpg[own] - cm.regress(cars[~own], **model).predict(cars[own])
    weights = cars[options.get("weights") or options.get("counts") or "am"].to_numpy()
    weights = weights if options.keys() & {"weights", "counts"} else np.ones(32)
    centre = np.average(cars.mpg, weights=weights) * options.get("intercept", True)
    fit = cm.regress(cars, **model, folds=4, seed=7)
    assert_allclose(fit.held_out_rmse**2, np.average(errors**2, weights=weights), rtol=1e-12)
    assert_allclose(
        fit.held_out_r2, 1 - weights @ errors**2 / (weights @ (cars.mpg - centre) ** 2), rtol=1e-12
    )
    assert_allclose([fit.coef, fit.se], [getattr(cm.regress(cars, **model), name) for name in ("coef", "se")])
    assert "Held-out R²" in str(fit)
    assert fit.to_dict()["held_out_r2"] == fit.held_out_r2


def test_a_fold_for_each_row_gives_the_press_statistic_on_hard_data():
    rng = np.random.default_rng(0)
    x = 1e9 + rng.standard_normal(40)
    rows = pd.DataFrame(
        {"x": x, "z": x + 1e-4 * rng.standard_normal(40), "y": 1e5 * x + rng.standard_normal(40)}
    )
    found = cm.regress(rows, y="y").diagnostics()
    press = np.mean((found.residuals / (1 - found.leverage)) ** 2)
    assert_allclose(cm.regress(rows, y="y", folds=40).held_out_rmse ** 2, press, rtol=1e-12)


def test_clusters_and_a_summarys_groups_are_held_out_whole(cars):
    errors = [
        own.mpg - cm.regress(cars.drop(own.index), "mpg ~ wt").predict(own) for _, own in cars.groupby("carb")
    ]
    summary = cm.moments(cars, ["mpg", "wt"], by="carb")
    for data, cluster in [(cars, "carb"), (iter([cars]), "carb"), (summary, "carb"), (summary, None)]:
        fit = cm.regress(data, "mpg ~ wt", folds=6, cluster=cluster)
        assert_allclose(fit.held_out_rmse**2, np.mean(np.concatenate(errors) ** 2))
        assert_allclose(fit.se, cm.regress(cars, "mpg ~ wt", cluster=cluster).se)


def test_a_chosen_penalty_has_the_error_that_it_has_when_given(cars):
    chosen = cm.regress(cars, y="mpg", ridge="cv", folds=4)
    assert_allclose(chosen.held_out_r2, cm.regress(cars, y="mpg", ridge=chosen.ridge, folds=4).held_out_r2)


def test_a_level_in_one_fold_alone_leaves_no_held_out_error(cars):
    fit = cm.regress(cars, "mpg ~ C(carb)", folds=4)
    assert np.isnan([fit.held_out_r2, fit.held_out_rmse, cm.regress(cars, "mpg ~ wt").held_out_r2]).all()
    assert any("no held-out error" in note for note in fit.notes)


def test_a_grouped_table_has_each_groups_held_out_error(cars):
    table = cm.regress(cars, "mpg ~ wt", by="am", folds=4).to_frame()
    alone = [cm.regress(own, "mpg ~ wt", folds=4).held_out_r2 for _, own in cars.groupby("am")]
    assert_allclose(table.held_out_r2, np.repeat(alone, 2))


@pytest.mark.parametrize("analysis", ["regress", "select"])
def test_a_seed_without_folds_is_refused(analysis):
    with pytest.raises(cm.ComomentError, match="this call has none"):
        getattr(cm, analysis)({"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]}, "y ~ x", seed=3)
