"""A figure that the data cannot support is NaN, with a note. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import comoment as cm


def panel(rng, states=50, years=6, treated=1):
    """No true effect. Each state has its own level, and its own drift."""
    state, year = np.repeat(np.arange(states), years), np.tile(np.arange(years), states)
    y = rng.standard_normal(states)[state] + rng.standard_normal((states, years)).cumsum(axis=1).ravel()
    frame = pd.DataFrame({"state": state, "year": year, "x": rng.standard_normal(len(y)), "y": y})
    return frame.assign(treated=1.0 * (state < treated), policy=1.0 * ((state < treated) & (year >= 3)))


DESIGNS = {
    "levels": ("y ~ treated + x", {}, "treated"),
    "absorbed states": ("y ~ policy + x + C(year)", {"absorb": "state"}, "policy"),
    "absorbed years": ("y ~ policy + x", {"absorb": "year"}, "policy"),
    "absorbed years, state indicators": ("y ~ policy + x + C(state)", {"absorb": "year"}, "policy"),
    "indicators": ("y ~ policy + x + C(year) + C(state)", {}, "policy"),
}


@pytest.mark.parametrize("states", [6, 50])
@pytest.mark.parametrize("design", DESIGNS)
def test_one_treated_cluster_gives_no_error(design, states):
    formula, options, term = DESIGNS[design]
    data = panel(np.random.default_rng(0), states)
    summary = cm.moments(data, formula=formula, by=["state", "year"])
    for source in (data, summary, iter([data])):
        fit = cm.regress(source, formula, cluster="state", **options)
        assert np.isfinite(fit[term].coef)
        assert np.isnan([fit[term].se, fit[term].p, fit.f, fit.test(f"{term} + x = 1").p]).all()
        assert np.isfinite([fit["x"].se, fit.test("x = 1").p]).all()
        assert any(term in note and "single cluster" in note for note in fit.notes)


@pytest.mark.parametrize("states", [6, 50])
@pytest.mark.parametrize("design", DESIGNS)
def test_two_treated_clusters_do(design, states):
    formula, options, term = DESIGNS[design]
    fit = cm.regress(panel(np.random.default_rng(0), states, treated=2), formula, cluster="state", **options)
    assert np.isfinite([fit[term].se, fit["x"].se]).all()


def test_which_errors_are_withheld_follows_from_refitting_without_each_cluster():
    rng = np.random.default_rng(1)
    for _ in range(40):
        clusters = np.repeat(np.arange(rng.integers(3, 9)), 12)
        within = rng.random((5, clusters.max() + 1)) < 0.3
        columns = (
            np.where(rng.random((5, 1)) < 0.5, 1, rng.integers(1, 4, (5, len(clusters))))
            * within[:, clusters]
        )
        fit = cm.regress(x=columns.T, y=rng.standard_normal(len(clusters)), cluster=clusters)
        known = ~np.isnan(fit.coef)
        design = np.column_stack([np.ones(len(clusters)), columns.T])[:, known]
        rests = np.zeros(known.sum(), bool)
        for cluster in set(clusters):
            rest = design[clusters != cluster]
            rests |= np.diag(np.linalg.pinv(rest) @ rest) < 1 - 1e-9
        assert np.isnan(fit.se[known]).tolist() == rests.tolist()


@pytest.mark.parametrize("se", ["HC0", "HC1", "HC2", "HC3"])
def test_an_indicator_of_one_row_gives_no_robust_error(se):
    data = panel(np.random.default_rng(0)).assign(odd=lambda rows: rows.index == 17)
    fit, without = cm.regress(data, "y ~ x + odd", se=se), cm.regress(data[~data.odd], "y ~ x", se=se)
    assert np.isnan([fit.se[2], fit.p[2], fit.f, *fit.vcov[2]]).all()
    np.testing.assert_allclose(fit.se[:2], without.se, rtol=2e-3 if se == "HC1" else 1e-12)
    assert any("odd" in note and "single row" in note for note in fit.notes)
    bands = fit.predict({"x": 0, "odd": [False, True]}, interval="confidence")
    assert np.isnan(bands).tolist() == [[False] * 3, [False, True, True]]


def test_a_baseline_of_one_row_leaves_only_contrasts_among_the_other_levels():
    data = {"g": ["a"] + ["b", "c"] * 20, "y": np.random.default_rng(0).standard_normal(41)}
    fit = cm.regress(data, "y ~ g", se="HC3")
    assert np.isnan(fit.se).all()
    assert 0 < fit.test("g[b] = g[c]").p < 1


def test_an_error_of_zero_is_withheld():
    data = {"g": ["a"] * 5 + ["b"] * 5, "y": [3, 3, 3, 3, 3, 1, 4, 1, 5, 9]}
    fit = cm.regress(data, "y ~ g", se="HC1")
    assert np.isnan([fit.se, fit.p]).tolist() == [[True, False]] * 2
    assert any("Intercept" in note and "no variation" in note for note in fit.notes)


@pytest.mark.parametrize(
    "options", [{"cluster": "state"}, {"cluster": "state", "absorb": "year"}, {"se": "HC3"}]
)
def test_the_tests_that_are_given_hold_their_size(options):
    rng, runs = np.random.default_rng(0), 600
    data = pd.concat([panel(rng, 50, 4).assign(run=run) for run in range(runs)], ignore_index=True)
    data["alone"] = data.treated if "cluster" in options else data.policy
    data["many"] = data.state % 2 if "cluster" in options else data.x
    fits = cm.regress(data, y="y", x=["alone", "many"], by="run", **options)
    assert np.isnan(fits.p[:, -2]).all()
    assert 0.025 < (fits.p[:, -1] < 0.05).mean() < 0.077  # three standard errors about 5%


CELLS = pd.DataFrame({"a": list("ppqqpp"), "b": list("uuuuvv"), "y": [4, 6, 9, 11, 7, 8]})


@pytest.mark.parametrize("formula", ["y ~ a * b", 'y ~ C(a, contr.treatment("q")) * b', "y ~ 0 + a:b"])
def test_an_empty_cell_has_no_prediction_whatever_the_baseline(formula):
    fit, new = cm.regress(CELLS, formula), {"a": list("pqpq"), "b": list("uuvv")}
    np.testing.assert_allclose(fit.predict(new), [5, 10, 7.5, np.nan], rtol=1e-14)
    assert np.isnan(fit.predict(new, interval="prediction")).all(axis=1).tolist() == [False] * 3 + [True]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("offset", [0, 1000])
def test_only_a_row_that_breaks_a_collinearity_has_no_prediction(dtype, offset):
    a, b, noise = (offset + np.random.default_rng(0).standard_normal((3, 5000))).astype(dtype)
    data = {"a": a, "b": b, "total": a + b, "five": np.full(5000, 5), "y": a - b + noise}
    fit, reduced = cm.regress(data, y="y"), cm.regress(data, y="y", x="a,b")
    np.testing.assert_allclose(fit.predict(), reduced.predict(), rtol=1e-9)
    new = {
        "a": [1e6, offset, offset],
        "b": [3e6, offset, offset],
        "total": [4e6, 2 * offset + 0.1, 2 * offset],
        "five": [5, 5, 5.01],
    }
    new = {name: np.array(values, dtype) for name, values in new.items()}
    assert np.isnan(fit.predict(new)).tolist() == [False, True, True]


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize("rows", [60, 90_000])
def test_far_rows_keep_their_intervals_among_rows_that_break_a_collinearity(rows, by):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["a", "b", "y"])
    data = data.assign(total=data.a + data.b, g=rng.integers(0, 3, rows))
    new = data[:60].copy()
    new.loc[::4, ["a", "b"]] *= 1e12
    new["total"] = new.a + new.b
    new.loc[1::4, "total"] += 0.01
    new.loc[2::8, "a"] = np.nan
    expected = cm.regress(data, "y ~ a + b", by=by).predict(new, interval="prediction")
    expected[1::4] = np.nan
    fit = cm.regress(data, "y ~ a + b + total", by=by)
    np.testing.assert_allclose(fit.predict(new, interval="prediction"), expected, rtol=1e-10)
    np.testing.assert_allclose(fit.predict(new), expected[:, 0], rtol=1e-10)


def test_what_a_fixed_effect_absorbs_cannot_be_changed_in_a_prediction():
    data = panel(np.random.default_rng(0))
    fit = cm.regress(data, "y ~ x + treated", absorb="state")
    assert np.isnan(fit.predict({"x": 0, "state": [0, 0, 1], "treated": [1, 0, 0]})).tolist() == [
        False,
        True,
        False,
    ]


def test_a_category_inside_an_interaction_is_not_tested_alone():
    rng = np.random.default_rng(0)
    data = {"a": rng.choice(list("pqr"), 90), "b": rng.choice(list("uv"), 90), "y": rng.standard_normal(90)}
    fit = cm.regress(data, "y ~ a * b")
    with pytest.raises(cm.ComomentError, match="term_tests"):
        fit.test("a")
    steps = cm.compare(data, y="y", steps=["b", "~ a + a:b"])
    np.testing.assert_allclose(fit.test("a, a:b").p, steps.p_change[1], rtol=1e-10)


def test_notes_name_what_could_mislead():
    rng = np.random.default_rng(0)
    a, b, y = rng.standard_normal((3, 200))
    data = {"a": a, "b": b, "near": a + 1e-3 * b, "far": a + 0.1 * b, "y": y, "shop": ["p", "q"] * 100}

    def notes(*formula, **options):
        return " ".join(cm.regress(data, *formula, **options).notes)

    assert "VIF" in notes("y ~ a + near")
    assert "interaction" in notes("y ~ a * b")
    assert '"shop"' in notes(y="y")
    assert notes("y ~ a + far + shop") == ""


@pytest.mark.parametrize(
    "options",
    [
        {"folds": "banana"},
        {"folds": 1},
        {"ridge": True},
        {"ridge": "cv", "folds": 2.5},
        {"seed": "x"},
        {"intercept": "no"},
    ],
)
def test_an_option_is_never_ignored(options):
    with pytest.raises(cm.ComomentError, match=list(options)[-1]):
        cm.regress(CELLS, "y ~ a", **options)
