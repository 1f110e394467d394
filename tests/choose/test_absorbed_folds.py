"""Cross-validation beside fixed effects and two-way clusters, against fits to the same folds. The data is synthetic."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from laws import close, named, stores
from synthetic_panels import panel, study

import comoment as cm
from comoment._design.folds import folds_at
from comoment._design.spec import Folding

COLUMNS = ["a", "b", "year", "y"]


def demeaned(frame):
    means = frame[COLUMNS].mul(frame.w, axis=0).groupby(frame.firm).transform("sum")
    within = frame[COLUMNS] - means.div(frame.groupby("firm").w.transform("sum"), axis=0)
    return within.assign(w=frame.w, fold=folds_at(np.arange(30), Folding(5, 0))[frame.firm])


@pytest.fixture(scope="module")
def frame():
    return stores().dropna().query("region != 'west'")


@pytest.mark.parametrize("options", [{}, {"lasso": 0.02}, {"lasso": "cv"}, {"ridge": "cv"}], ids=named)
def test_held_out_error_is_within_the_levels_that_were_held_out(frame, options):
    model = {"y": "y", "x": "a,b,year", "weights": "w"}
    fit, within, squares = cm.regress(frame, absorb="firm", folds=5, **model, **options), demeaned(frame), 0
    for fold in range(5):
        out = within[within.fold == fold]
        others = cm.regress(within[within.fold != fold], lasso=fit.lasso, ridge=fit.ridge, **model)
        squares += out.w @ (out.y - others.predict(out)) ** 2
    close(fit.held_out_rmse, np.sqrt(squares / frame.w.sum()))
    close(fit.held_out_r2, 1 - squares / (within.w @ within.y**2))
    close(fit.coef, cm.regress(frame, absorb="firm", lasso=fit.lasso, ridge=fit.ridge, **model).coef)
    assert any("whole levels of firm" in note for note in fit.notes)

    summary = cm.moments(frame, COLUMNS, weights="w", by=["firm", "channel"])
    for source in (summary, iter([frame[:100], frame[100:]])):
        close(cm.regress(source, absorb="firm", folds=5, **model, **options).held_out_r2, fit.held_out_r2)


def test_a_selection_has_the_same_folds(frame):
    options = {"y": "y", "x": "a,b,year", "absorb": "firm", "cluster": "firm", "folds": 5}
    found = cm.select(frame, criterion="cv", **options)
    close(found.held_out_rmse[-1], cm.regress(frame, **options).held_out_rmse)
    close(found.fit.se, cm.regress(frame, y="y", x=found.chosen, absorb="firm", cluster="firm").se)
    grouped = cm.select(frame, by="region", criterion="cv", **options)
    alone = cm.select(frame[frame.region == "north"], criterion="cv", **options)
    close(grouped["north"].held_out_r2, alone.held_out_r2)
    close(grouped["north"].fit.se, alone.fit.se)


def test_two_effects_take_a_fixed_lasso(frame):
    design = {"y": "y", "x": "a,b", "absorb": ["firm", "year"]}
    within = {name: cm.regress(frame, f"{name} ~ C(firm) + C(year)").residuals for name in ("a", "b", "y")}
    close(cm.regress(frame, lasso=0.01, **design).coef, cm.regress(within, y="y", lasso=0.01).coef[1:])


def dealt(labels, folds):
    levels = sorted(set(labels), key=str)
    return labels.map(dict(zip(levels, np.random.default_rng(0).permutation(len(levels)) % folds)))


def sources_of(frame, keys, tmp_path):
    frame.to_parquet(tmp_path / "panel.parquet")
    summary = cm.moments(frame, ["a", "b", "y"], weights="w", by=keys)
    return tmp_path / "panel.parquet", summary, iter([frame[:100], frame[100:]]), dd.from_pandas(frame, 3)


PENALTIES = [{}, {"lasso": 0.02}, {"lasso": "cv"}, {"ridge": "cv"}]
MODEL = {"y": "y", "x": "a,b", "weights": "w"}
CROSSING = [
    {"absorb": ["worker", "year"]},
    {"absorb": ["year", "firm", "worker"], "cluster": "state"},
    {"absorb": ["firm"], "cluster": "worker"},
]


@pytest.mark.parametrize("penalty", PENALTIES, ids=named)
@pytest.mark.parametrize("design", CROSSING, ids=named)
def test_effects_that_cross_the_folds_are_absorbed_in_each(design, penalty, tmp_path):
    frame, options = panel(), MODEL | design | penalty | {"folds": 3}
    fit, folds = cm.regress(frame, **options), dealt(frame[design.get("cluster", "worker")], 3)

    def left_of(rows):
        indicators = pd.get_dummies(rows[design["absorb"]].astype(str)).to_numpy(float)
        values, roots = rows[["a", "b", "y"]], np.sqrt(rows[["w"]].to_numpy())
        return (values - indicators @ np.linalg.lstsq(indicators * roots, values * roots)[0]).assign(w=rows.w)

    within, squares = pd.concat([left_of(rows) for _, rows in frame.groupby(folds)]).sort_index(), 0
    scored = left_of(frame)
    for fold, out in scored.groupby(folds):
        others = cm.regress(within[folds != fold], lasso=fit.lasso, ridge=fit.ridge, **MODEL)
        squares += out.w @ (out.y - others.predict(out)) ** 2
    close(fit.held_out_r2, 1 - squares / (scored.w @ scored.y**2))
    close(fit.held_out_rmse, np.sqrt(squares / frame.w.sum()))
    close(
        fit.coef, cm.regress(frame, absorb=design["absorb"], lasso=fit.lasso, ridge=fit.ridge, **MODEL).coef
    )
    assert any("fixed effects of its own" in note for note in fit.notes)
    for source in sources_of(frame, ["worker", "year", "firm", "state"], tmp_path):
        close(cm.regress(source, **options).held_out_r2, fit.held_out_r2)


def drifting_panel(seed):
    """Each firm has a trend that the predictor misses, and which a fold of few years hides."""
    rng = np.random.default_rng(seed)
    firm, year = np.indices((40, 12)).reshape(2, -1)
    x, noise = rng.normal(size=(2, 480))
    return pd.DataFrame(
        {"firm": firm, "year": year, "x": x, "y": x + noise + rng.normal(size=40)[firm] * year / 3}
    )


@pytest.mark.parametrize("penalty", PENALTIES, ids=named)
@pytest.mark.parametrize("effects", [["year", "firm"], ["firm", "year"]], ids="-".join)
def test_held_out_r2_is_of_the_same_variation_as_the_within_r2(effects, penalty):
    for frame in map(drifting_panel, range(4)):
        best = cm.regress(frame, "y ~ x", absorb=effects).r2_within
        fit = cm.regress(frame, "y ~ x", absorb=effects, folds=6, **penalty)
        assert best - 0.03 < fit.held_out_r2 < best
        assert f"{effects[0]}, the first effect named" in " ".join(fit.notes)


@pytest.mark.parametrize("unit", [1, 2.0**-600, 2.0**600])
def test_large_effects_and_units_do_not_change_held_out_r2(unit):
    frame, options = (64 * drifting_panel(0)).round(), {"absorb": ["year", "firm"], "folds": 4}
    moved = frame.assign(y=unit * (frame.y + 2.0**20 * (frame.year**2 - frame.firm)), x=frame.x / unit**0.5)
    close(
        cm.regress(moved, "y ~ x", **options).held_out_r2, cm.regress(frame, "y ~ x", **options).held_out_r2
    )


@pytest.mark.parametrize("penalty", PENALTIES, ids=named)
def test_with_two_cluster_columns_a_row_is_predicted_from_those_that_share_neither(penalty, tmp_path):
    frame, options = panel(), MODEL | penalty | {"folds": 3, "cluster": ["worker", "firm"]}
    fit, first, second, squares = (
        cm.regress(frame, **options),
        dealt(frame.worker, 3),
        dealt(frame.firm, 3),
        0,
    )
    for (i, j), out in frame.groupby([first, second]):
        others = cm.regress(frame[(first != i) & (second != j)], lasso=fit.lasso, ridge=fit.ridge, **MODEL)
        squares += out.w @ (out.y - others.predict(out)) ** 2
    close(fit.held_out_rmse, np.sqrt(squares / frame.w.sum()))
    for source in sources_of(frame, ["worker", "firm"], tmp_path):
        close(cm.regress(source, **options).held_out_r2, fit.held_out_r2)


def test_two_way_folds_remember_each_columns_levels_and_not_their_pairs():
    firm, year = np.indices((300, 300)).reshape(2, -1)
    rows = {"firm": firm, "year": year, "x": np.sin(firm * year), "y": np.cos(firm * year)}
    options = {"y": "y", "x": "x", "ridge": "cv", "folds": 3, "cluster": ["firm", "year"]}
    cm.regress(rows, **options)
    tracemalloc.start()
    try:
        cm.regress(rows, **options)
        assert tracemalloc.get_traced_memory()[1] < 120 * len(firm)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("design", [*CROSSING, {"cluster": ["worker", "firm"]}], ids=named)
def test_a_filter_deals_only_the_levels_that_it_keeps(design):
    frame = panel(rows=900).astype({"worker": "category", "firm": "category"})
    least = min(frame.worker), min(frame.firm)
    kept = frame[(frame.worker != least[0]) & (frame.firm != least[1])]
    options = MODEL | design | {"folds": 3}
    expected = cm.regress(kept.astype({"worker": object, "firm": object}), **options).held_out_r2
    close(cm.regress(kept, **options).held_out_r2, expected)
    marked = frame.assign(is_kept=frame.index.isin(kept.index))
    close(cm.regress(marked, where="is_kept", **options).held_out_r2, expected)


@pytest.mark.parametrize("design", [*CROSSING, {"cluster": ["worker", "firm"]}], ids=named)
def test_groups_responses_and_selections_have_the_folds_of_separate_fits(design):
    frame, options = panel(rows=900), design | {"x": "a,b,g", "folds": 3}
    for rows in (frame, frame.assign(z=frame.z.mask(frame.index % 9 == 0))):
        alone = [
            [cm.regress(own, y=y, **options).held_out_r2 for _, own in rows.groupby("region")] for y in "yz"
        ]
        assert np.isfinite(alone).all()
        for source in (rows, iter([rows])):
            close(cm.regress(source, y="y,z", by="region", **options).held_out_r2, alone)
    for source in (frame, iter([frame])):
        chosen = cm.select(source, y="y", by="region", criterion="cv", **options)
        expected = cm.regress(frame.query("region == 'west'"), y="y", **options)
        close(chosen["west"].held_out_rmse[-1], expected.held_out_rmse)


def test_a_predictor_that_the_effects_take_from_each_fold_is_not_dropped_as_useless():
    rng = np.random.default_rng(0)
    firm, year = np.indices((100, 10)).reshape(2, -1)
    frame = pd.DataFrame({"firm": firm, "year": year, "state": firm % 10, "x": rng.normal(size=1000)})
    frame["policy"], frame["age"] = 1.0 * (year > frame.state), 0.1 * year + np.sqrt(firm)
    frame["y"] = 3 * frame.policy + rng.normal(size=1000)
    options = {"y": "y", "x": "x,age,policy", "absorb": ["firm", "year"], "cluster": "state"}
    for penalty in PENALTIES:
        with pytest.raises(cm.ComomentError, match='too little of "policy".*fewer folds'):
            cm.regress(frame, folds=10, **options, **penalty)
        assert cm.regress(frame, folds=3, **options, **penalty).coef[-1] == pytest.approx(3, abs=0.4)
    with pytest.raises(cm.ComomentError, match='too little of "policy"'):
        cm.select(frame, criterion="cv", **options)
    assert "policy" in cm.select(frame, criterion="cv", folds=3, **options).chosen


@pytest.mark.parametrize("seed", range(4))
def test_whole_numbers_that_several_effects_determine_are_aliased_under_any_penalty(seed):
    rng = np.random.default_rng(seed)
    firm, year = np.indices((60, 9)).reshape(2, -1)
    frame = pd.DataFrame({"firm": firm, "year": year, "age": year + rng.integers(20, 60, 60)[firm]})
    frame["x"], frame["y"] = rng.normal(size=(2, 540))
    frame = frame.sample(frac=0.8, random_state=1)
    for penalty in PENALTIES:
        options = {"absorb": ["firm", "year"], "folds": 3, **penalty}
        fit, without = (cm.regress(frame, formula, **options) for formula in ("y ~ x + age", "y ~ x"))
        assert np.isnan(fit.coef[1])
        close(fit.held_out_rmse, without.held_out_rmse)


def test_folds_that_their_effects_use_up_are_refused_and_stop_no_other_group():
    frame, options = study(), {"y": "y", "x": "x", "absorb": ["unit", "year"]}
    with pytest.raises(cm.ComomentError, match="leave too little.*fewer folds"):
        cm.regress(frame[frame.unit < 10], folds=10, **options)
    assert np.isfinite(cm.regress(frame[frame.unit < 10], folds=3, **options).held_out_r2)
    for penalty in PENALTIES:
        fits = cm.regress(frame.assign(few=frame.unit < 10), by="few", folds=10, **options, **penalty)
        assert np.isnan(fits.held_out_r2).tolist() == [False, True]
    with pytest.raises(cm.ComomentError, match="Cluster by one column"):
        cm.regress(frame, folds=3, cluster=["unit", "year"], **options)
    with pytest.raises(
        cm.ComomentError, match="at least two folds"
    ):  # One row shares a cluster with every other.
        cm.regress(frame.query("unit == 1 | year == 2001"), "y ~ x", ridge="cv", cluster=["unit", "year"])
    with pytest.raises(cm.ComomentError, match="20 at most"):
        cm.regress(frame, "y ~ x", folds=21, cluster=["unit", "year"])
