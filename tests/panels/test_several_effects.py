"""Absorbing several effects equals the fit with their indicator columns. The data is synthetic."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from synthetic_panels import panel, study, with_indicators

import comoment as cm
from comoment._design import absorbing, crossing
from comoment._numerics import cells, crossed

DESIGNS = ["linked", "disconnected", "chain", "singletons"]
EFFECTS = [["worker", "firm"], ["year", "firm", "worker"], ["firm", "industry", "worker", "year"]]
MODEL = "y ~ a + b + g"


@pytest.fixture(params=["direct", "iterated"])
def _solver(request, monkeypatch):
    if request.param == "iterated":
        monkeypatch.setattr(crossed, "MOST_DIRECT", 0)
        monkeypatch.setattr(absorbing, "_LEAST_CONDENSED", 0)  # the rows are added up as a long batch's are


def close(found, expected, tolerance=1e-11):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def assert_same(found, expected):
    assert found.terms == expected.terms
    for name in ("coef", "se", "p", "n", "df_resid", "r2"):
        close(getattr(found, name), getattr(expected, name))


@pytest.mark.usefixtures("_solver")
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"counts": "k"}])
@pytest.mark.parametrize("effects", EFFECTS, ids="+".join)
@pytest.mark.parametrize("design", DESIGNS)
def test_it_equals_the_fit_with_indicators(design, effects, options):
    frame = panel(design)
    frame.loc[10::37, "a"], frame.loc[11::41, "firm"], frame.loc[12::43, ["w", "k"]] = np.nan, np.nan, 0
    fit = cm.regress(frame, MODEL, absorb=effects, **options)
    full = cm.regress(frame, with_indicators(MODEL, effects), **options)
    assert (fit.n, fit.n_dropped) == (full.n, full.n_dropped)
    close(fit.coef, full.coef[-4:])
    close(fit.r2, full.r2)
    close(fit.se * np.sqrt(fit.df_resid), full.se[-4:] * np.sqrt(full.df_resid))
    # Only the degrees of freedom may differ, where more than one level of an effect is redundant.
    if design == "linked" and "industry" not in effects:
        assert fit.df_resid == full.df_resid
    assert fit.df_resid <= full.df_resid
    ours, theirs = fit.diagnostics(), full.diagnostics()
    for name in ("residuals", "fitted", "leverage"):
        close(getattr(ours, name), getattr(theirs, name), 1e-10)


@pytest.mark.usefixtures("_solver")
@pytest.mark.parametrize("se", ["HC0", "HC2", "HC3"])
@pytest.mark.parametrize("effects", EFFECTS[:2], ids="+".join)
@pytest.mark.parametrize("design", DESIGNS)
def test_robust_errors_equal_those_with_indicators(design, effects, se):
    frame = panel(design)
    fit = cm.regress(frame, MODEL, absorb=effects, se=se, weights="w")
    close(fit.se, cm.regress(frame, with_indicators(MODEL, effects), se=se, weights="w").se[-4:])


@pytest.mark.parametrize("se", ["HC0", "HC3"])
def test_far_rows_are_treated_as_with_indicators(se):
    frame, model = panel(), "y ~ a + b + outlier"
    frame["outlier"], frame.loc[9, "a"] = (frame.index == 30) * 1.0, 9999999
    fit = cm.regress(frame, model, absorb=["worker", "firm"], se=se)
    assert np.isnan(fit.se[2])
    expected = cm.regress(frame, with_indicators(model, ["worker", "firm"]), se=se).se[-3:]
    np.testing.assert_allclose(fit.se, expected, rtol=1e-7)


def test_past_the_limit_of_leverage_only_what_needs_it_is_withheld(monkeypatch):
    frame, options = panel(), {"absorb": ["worker", "firm"]}
    monkeypatch.setattr(crossing, "MOST_FOR_LEVERAGE", 12)
    expected = cm.regress(frame, MODEL, se="HC1", **options)
    residuals = expected.diagnostics().residuals
    assert np.isfinite(cm.regress(frame, MODEL, se="HC3", **options).se).all()
    monkeypatch.setattr(crossing, "MOST_FOR_LEVERAGE", 11)
    with pytest.raises(cm.ComomentError, match='at most 11 levels.*se="HC1"'):
        cm.regress(frame, MODEL, se="HC3", **options)
    fit = cm.regress(frame, MODEL, se="HC1", **options)
    close(fit.se, expected.se)
    found = fit.diagnostics()
    close(found.residuals, residuals)
    assert np.isnan(found.leverage).all()
    assert "no leverage" in str(found)
    assert max(len(marks.get_offsets()) for marks in fit.plot("qq").axes[0].collections) == 400
    with pytest.raises(cm.ComomentError, match="no leverage"):
        fit.plot("leverage")


@pytest.mark.usefixtures("_solver")
@pytest.mark.parametrize("design", DESIGNS)
def test_a_predictor_that_the_effects_determine_is_aliased(design):
    frame = panel(design)
    frame["age"] = frame.year - (1950 + frame.worker * 7 % 31)
    frame["size"] = np.sqrt(frame.firm + 2) + np.log(frame.worker + 2)
    frame["mixed"] = frame.a / 3 + frame["size"]
    effects = ["worker", "firm", "year"]
    fit = cm.regress(frame, "y ~ age + a + size + mixed + b", absorb=effects, cluster="state")
    assert fit.aliased == ["age", "size", "mixed"]
    assert "age (determined by the effects of worker, firm and year)" in fit.notes[0]
    assert "mixed (determined by a and the effects of" in fit.notes[0]
    close(fit.se[[1, 4]], cm.regress(frame, "y ~ a + b", absorb=effects, cluster="state").se)
    assert np.isnan(cm.regress(frame, "age ~ a", absorb=effects).p).all()
    both = cm.regress(frame.assign(z=frame.z.mask(frame.index == 9)), y=["age", "z"], x="a", absorb=effects)
    assert np.isnan(both.p[:, 0]).tolist() == [True, False]


def test_the_degrees_of_freedom_of_sets_that_no_row_links_get_a_note():
    for design, notes in ("linked", 0), ("disconnected", 1):
        fit = cm.regress(panel(design), MODEL, absorb=["worker", "firm"])
        assert fit.df_resid == 400 - 4 - (40 + 12 - 1)
        assert sum("3 sets that no row links" in note for note in fit.notes) == notes


@pytest.mark.parametrize("effects", list(itertools.permutations(["unit", "region", "year"])), ids="+".join)
def test_an_effect_within_another_gets_a_note_in_any_order(effects):
    assert "towards larger standard errors" in cm.regress(study(), "y ~ x", absorb=effects).notes[0]
    crossed = [name.replace("region", "third") for name in effects]
    assert cm.regress(study().assign(third=lambda own: own.index % 3), "y ~ x", absorb=crossed).notes == []


@pytest.mark.usefixtures("_solver")
@pytest.mark.parametrize(
    "options", [{}, {"se": "HC3"}, {"cluster": ["state", "year"]}, {"cluster": "firm", "se": "CR3"}]
)
def test_groups_and_responses_equal_separate_fits(options):
    frame, options = (
        panel("singletons", 700),
        {"absorb": ["worker", "firm", "year"], "weights": "w", **options},
    )
    frame.loc[frame.region == "east", ["a", "y"]] *= 1e120
    for gaps in (False, True):
        frame.loc[frame.index[350::9] if gaps else [], "z"] = np.nan
        fits = cm.regress([frame[:300], frame[300:]], y=["y", "z"], x=["a", "b"], by="region", **options)
        predicted = fits.predict(frame)
        for (place, name), (region, rows) in itertools.product(enumerate("yz"), frame.groupby("region")):
            found, alone = fits[name][region], cm.regress(rows, y=name, x=["a", "b"], **options)
            for figure in ("coef", "se", "df_resid", "r2"):
                np.testing.assert_allclose(getattr(found, figure), getattr(alone, figure), rtol=1e-9)
            np.testing.assert_allclose(predicted[rows.index, place], alone.predict(rows), rtol=1e-9)
            np.testing.assert_allclose(
                found.diagnostics().leverage[rows.index], alone.diagnostics().leverage, 1e-9
            )
            np.testing.assert_allclose(found.fixed_effects.estimate, alone.fixed_effects.estimate, rtol=1e-8)


@pytest.mark.parametrize("options", [{}, {"counts": "k"}, {"by": "region", "weights": "w"}])
@pytest.mark.parametrize("errors", [{}, {"cluster": ["state", "year"]}, {"cluster": "year", "se": "CR3"}])
def test_streams_partitions_and_summaries_equal_one_table(options, errors, monkeypatch):
    import dask.dataframe as dd

    frame, model = (
        panel("singletons", 600),
        {"formula": MODEL, "absorb": ["worker", "firm"], **options, **errors},
    )
    frame["firm"], frame.loc[::31, "y"] = "f" + frame.firm.astype(str), np.nan
    expected = cm.regress(frame, **model)
    monkeypatch.setattr(cells, "_LEAST_TO_MERGE", 50)
    pieces = [frame[start:stop] for start, stop in itertools.pairwise([0, 0, 1, 30, 200, 207, 600])]
    kept = options | {"by": ["year", "firm", "region", "worker", "state"]}
    for data in (
        pieces,
        iter(pieces),
        dd.from_pandas(frame, 4),
        cm.moments(frame, ["y", "a", "b", "g"], **kept),
    ):
        fit = cm.regress(data, **model)
        assert_same(fit, expected)
        close(fit.predict(frame[8:40].dropna()), expected.predict(frame[8:40].dropna()))


def test_many_rows_on_both_sides_of_the_direct_solve_equal_one_effect_with_indicators():
    rng, rows = np.random.default_rng(3), 300_000
    for months in (crossed.MOST_DIRECT, crossed.MOST_DIRECT + 1):
        frame = pd.DataFrame({"firm": rng.integers(0, 9000, rows), "month": rng.integers(0, months, rows)})
        frame["a"] = rng.normal(size=rows) + frame.month / 99
        frame["y"] = frame.a + np.sin(frame.firm) + np.sqrt(frame.month) + rng.normal(size=rows)
        fit = cm.regress(frame, "y ~ a", absorb=["firm", "month"])
        # Sweeping out each effect's means in turn converges quickly where they are so well linked.
        left = frame[["a", "y"]]
        for name in ["firm", "month"] * 8:
            left = left - left.groupby(frame[name]).transform("mean")
        close(fit.coef, [(left.a @ left.y) / (left.a @ left.a)], 1e-12)


@pytest.mark.usefixtures("_solver")
@pytest.mark.parametrize("effects", EFFECTS, ids="+".join)
@pytest.mark.parametrize("design", DESIGNS)
def test_predictions_are_withheld_exactly_where_the_indicators_withhold_them(design, effects):
    frame, rng = panel(design), np.random.default_rng(1)
    new = pd.concat([frame, frame.assign(firm=rng.permutation(frame.firm))])
    fit = cm.regress(frame, MODEL, absorb=effects)
    expected = cm.regress(frame, with_indicators(MODEL, effects)).predict(new)
    assert (
        np.isnan(expected).any() == (design in ("disconnected", "singletons") or "industry" in effects)
        or design == "chain"
    )
    close(fit.predict(new), expected, 1e-9)
    close(pickle.loads(pickle.dumps(fit)).predict(new), expected, 1e-9)


def test_the_advice_for_intervals_keeps_the_model_where_the_effects_are_numbers():
    frame = panel()
    fit = cm.regress(frame, "y ~ a", absorb=["firm", "year"])
    with pytest.raises(cm.ComomentError, match=r"absorbing firm and year, .* with C\(\)"):
        fit.predict(frame, interval="confidence")
    advised = cm.regress(frame, "y ~ a + C(firm) + C(year)").predict(frame, interval="confidence")
    close(advised[:, 0], fit.predict(frame), 1e-9)


def test_means_and_term_tests_equal_those_with_indicators():
    frame, effects, model = panel(), ["worker", "firm"], "y ~ a * C(g, contr.sum) + b"
    fit, full = cm.regress(frame, model, absorb=effects), cm.regress(frame, with_indicators(model, effects))
    close(fit.term_tests(3).f, full.term_tests(3).f[2:])
    close(fit.means("g").pairs().se, full.means("g").pairs().se)
    at_means = [
        full.predict(frame.assign(g=level, a=frame.a.mean(), b=frame.b.mean())).mean() for level in "pqr"
    ]
    close(fit.means("g").estimate, at_means)
    close(fit.predict(frame), full.predict(frame))


def test_hac_within_units_equals_that_with_indicators():
    frame = panel(rows=600).drop_duplicates(["worker", "year"])
    options = {"se": "HAC", "lags": 2, "time": "year"}
    fit = cm.regress(frame, MODEL, absorb=["worker", "year"], **options)
    close(
        fit.se,
        cm.regress(frame, with_indicators(MODEL, ["worker", "year"]), panel="worker", **options).se[-4:],
    )


def test_a_solve_that_does_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr(crossed, "MOST_DIRECT", 0)
    monkeypatch.setattr(crossed, "MOST_STEPS", 3)
    with pytest.raises(cm.ComomentError, match="did not converge"):
        cm.regress(panel("chain"), MODEL, absorb=["worker", "firm"])


@pytest.mark.parametrize("options", [{}, {"cluster": ["firm", "year"]}, {"cluster": "firm", "se": "CR3"}])
def test_too_few_rows_are_refused_and_stop_no_other_group(options):
    frame, options = panel(), {"absorb": ["worker", "firm"], **options}
    for rows in (frame[:0], frame[:3], frame.assign(y=np.nan)):
        with pytest.raises(cm.ComomentError, match="complete row"):
            cm.regress(rows, "y ~ a + b", **options)
    frame.loc[:1, "region"], frame.loc[2:4, ["region", "y"]] = "few", ["none", np.nan]
    fits = cm.regress(frame, "y ~ a + b", by="region", **options)
    assert fits.status == ["ok", "too few rows", "too few rows", "ok"]
    assert_same(fits["west"], cm.regress(frame[frame.region == "west"], "y ~ a + b", **options))


def test_a_model_of_effects_alone_and_an_effect_that_is_also_the_group():
    frame = panel()
    close(
        cm.regress(frame, "y ~ 1", absorb=["worker", "firm"]).r2,
        cm.regress(frame, "y ~ C(worker) + C(firm)").r2,
    )
    by_region = {"formula": MODEL, "by": "region"}
    assert_same(
        cm.regress(frame, absorb=["firm", "region"], **by_region),
        cm.regress(frame, absorb="firm", **by_region),
    )


@pytest.mark.parametrize("step", [1, 8, 9, -1000])
def test_whole_numbers_name_levels_as_their_text_does(step):
    frame, options = (
        panel().assign(worker=lambda own: (own.worker - 5) * step),
        {"absorb": ["worker", "year"]},
    )
    fit, as_text = (
        cm.regress(own, MODEL, cluster="worker", **options) for own in (frame, frame.astype({"worker": str}))
    )
    assert_same(fit, as_text)
    new = frame[:8].assign(
        worker=np.array([-(2**63), 2**63 - 1, -6 * step, 35 * step, -5 * step, 34 * step, 0, 3])
    )
    close(fit.predict(new, unseen="nan"), as_text.predict(new.astype({"worker": str}), unseen="nan"))
    with pytest.raises(cm.ComomentError, match="was not fitted on"):
        fit.predict(new)
