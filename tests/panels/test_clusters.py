"""CR3, and errors that are clustered two ways. The data is synthetic."""

import json
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from synthetic_panels import panel

import comoment as cm
from comoment._regression import jackknife

FOLDER = Path(__file__).parent / "r"
DATA = pd.read_csv(FOLDER / "synthetic.csv")


@pytest.mark.parametrize("case", json.loads((FOLDER / "jackknife.json").read_text()))
def test_cr3_is_that_of_clubsandwich(case):
    options = {"weights": "w" if case["weighted"] else None, "absorb": case["absorb"] or None}
    fit = cm.regress(DATA, "y ~ a + b", cluster=case["cluster"], se="CR3", **options)
    np.testing.assert_allclose(fit.vcov, case["vcov"], rtol=1e-10)
    assert fit.se_type == "CR3"


def by_deleting(frame, formula, cluster, **options):
    whole = cm.regress(frame, formula, **options).coef
    left = [frame[frame[cluster] != key] for key in frame[cluster].unique()]
    changes = np.array([cm.regress(rows, formula, **options).coef - whole for rows in left])
    return changes.T @ changes


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"counts": "k"}])
@pytest.mark.parametrize(
    "absorb", [None, "worker", "year", ["worker", "state"], ["worker", "firm", "year"]], ids=str
)
@pytest.mark.parametrize("design", ["linked", "chain", "singletons"])
def test_cr3_equals_deleting_each_cluster(design, absorb, options):
    frame, options = panel(design), {"absorb": absorb, **options}
    expected = by_deleting(frame, "y ~ a + b + g", "state", **options)
    for data in (frame, iter([frame[:90], frame[90:]])):
        fit = cm.regress(data, "y ~ a + b + g", cluster="state", se="CR3", **options)
        np.testing.assert_allclose(fit.vcov, expected, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ 0 + a + b", "y ~ a + I(2 * a) + b", "y ~ 1"])
def test_cr3_of_single_rows_is_hc3(formula):
    frame = panel().assign(row=np.arange(400))
    frame.loc[5, "a"] = 99999
    found = cm.regress(frame, formula, cluster="row", se="CR3")
    np.testing.assert_allclose(found.se, cm.regress(frame, formula, se="HC3").se, rtol=1e-10)


def treated_states(count, trials=1, seed=0, states=40, years=6):
    """For each trial, a panel in which a policy has no effect, and each state's errors drift."""
    rng = np.random.default_rng(seed)
    trial, state, year = np.indices((trials, states, years)).reshape(3, -1)
    errors = rng.normal(size=(trials, states, years)).cumsum(axis=2).ravel()
    policy = (state < count) & (year >= years // 2)
    frame = pd.DataFrame({"trial": trial, "state": state, "year": year, "policy": policy * 1.0, "y": errors})
    return frame.assign(a=rng.normal(size=len(frame)))


@pytest.mark.parametrize(
    "errors", [{"cluster": "state"}, {"cluster": "state", "se": "CR3"}, {"cluster": ["year", "state"]}]
)
@pytest.mark.parametrize("absorb", [None, "state", ["state", "year"]], ids=str)
def test_one_treated_cluster_has_no_error_and_two_get_a_note(absorb, errors):
    fit = cm.regress(treated_states(1), "y ~ policy + a", absorb=absorb, **errors)
    assert np.isnan(fit["policy"].se)
    assert any("policy: the estimate rests on a single cluster" in note for note in fit.notes)
    notes = cm.regress(treated_states(2), "y ~ policy + a", absorb=absorb, **errors).notes
    (note,) = [note for note in notes if note.startswith("Only 2 clusters carry the effect of policy")]
    assert ('se="CR3"' in note) == (errors == {"cluster": "state"})


def test_cr3_keeps_the_errors_of_slopes_beside_an_indicator_for_each_cluster():
    frame, options = panel(), {"cluster": "state", "se": "CR3"}
    fit = cm.regress(frame, "y ~ a + b + C(state)", **options)
    np.testing.assert_allclose(
        fit.se[1:3], cm.regress(frame, "y ~ a + b", absorb="state", **options).se, rtol=1e-11
    )
    assert np.isnan(fit.se[3:]).all()


def rejections(frame, formula, **options):
    """For CR1 and CR3: the share of trials in which the last term's true null is rejected at the 5% level."""
    fits = [
        cm.regress(frame, formula, by="trial", cluster="state", se=se, **options) for se in ("CR1", "CR3")
    ]
    return [np.mean(fit.p[:, -1] < 0.05) for fit in fits]


def test_cr3_holds_its_size_with_ten_uneven_clusters():
    rng, trials, sizes = np.random.default_rng(0), 2000, [3, 3, 4, 5, 6, 8, 10, 14, 20, 40]
    trial, state = np.repeat(np.arange(trials), sum(sizes)), np.tile(np.repeat(np.arange(10), sizes), trials)
    x, y = rng.normal(size=(2, trials, 10))[:, trial, state] + rng.normal(size=(2, len(trial)))
    cr1, cr3 = rejections({"trial": trial, "state": state, "x": x, "y": y}, "y ~ x")
    assert cr1 > 0.12
    assert 0.03 < cr3 < 0.07


@pytest.mark.parametrize(("count", "cr1", "cr3"), [(2, 0.4, 0.2), (5, 0.15, 0.1)])
def test_few_treated_clusters_are_rejected_as_often_as_the_notes_say(count, cr1, cr3):
    found = rejections(treated_states(count, trials=1500, years=2), "y ~ policy", absorb="state")
    np.testing.assert_allclose(found, [cr1, cr3], rtol=0.2)


def test_cr3_is_refused_where_it_has_no_meaning_or_would_take_too_long(monkeypatch):
    frame = panel()
    with pytest.raises(cm.ComomentError, match="needs clusters"):
        cm.regress(frame, "y ~ a", se="CR3")
    with pytest.raises(cm.ComomentError, match="one cluster column"):
        cm.regress(frame, "y ~ a", se="CR3", cluster=["state", "year"])
    with pytest.raises(cm.ComomentError, match="one column or two"):
        cm.regress(frame, "y ~ a", cluster=["state", "year", "firm"])
    options = {"se": "CR3", "cluster": "state"}
    monkeypatch.setattr(jackknife, "_MOST_CELLS_REFITTED", 8 << 14)
    expected = cm.regress(frame, "y ~ a", absorb=["worker", "year"], **options).se
    monkeypatch.setattr(jackknife, "_MOST_CELLS_REFITTED", 7 << 14)
    with pytest.raises(cm.ComomentError, match="use year as a category"):
        cm.regress(frame, "y ~ a", absorb=["worker", "year"], **options)
    np.testing.assert_allclose(
        cm.regress(frame, "y ~ a + C(year)", absorb="worker", **options).se[:1], expected
    )


def test_two_ways_of_which_one_lies_within_the_other_are_the_coarser():
    frame = panel()
    for cluster in (["worker", "state"], ["state", "worker"], ["state", "state"]):
        found, expected = (cm.regress(frame, "y ~ a + b + g", cluster=own) for own in (cluster, "state"))
        np.testing.assert_allclose(found.vcov, expected.vcov, rtol=1e-10)
        assert found.clusters == 8
        assert not any("negative" in note for note in found.notes)


def exact_two_way(frame, x, first, second):
    """The covariance before and after its negative eigenvalues are set to 0, to 100 digits."""
    with mpmath.workdps(100):
        X, y = (
            mpmath.matrix(frame[x].assign(one=1.0)[["one", *x]].to_numpy().tolist()),
            mpmath.matrix(frame.y.tolist()),
        )
        bread = mpmath.inverse(X.T * X)
        scores = np.array(X.tolist()) * np.array((y - X * (bread * (X.T * y))).tolist())

        def meat(keys):
            totals = np.array([scores[rows].sum(axis=0) for rows in frame.groupby(keys).indices.values()])
            return mpmath.matrix((totals.T @ totals).tolist())

        n, clusters = len(frame), min(frame[first].nunique(), frame[second].nunique())
        scale = mpmath.mpf(clusters * (n - 1)) / ((clusters - 1) * (n - len(x) - 1))
        raw = bread * (meat(first) + meat(second) - meat([first, second])) * bread * scale
        values, vectors = mpmath.eigsy((raw + raw.T) / 2)
        repaired = vectors * mpmath.diag([max(value, 0) for value in values]) * vectors.T
        return np.array(raw.tolist(), float), np.array(repaired.tolist(), float)


@pytest.mark.parametrize("units", [(1, 1, 1, 1, 1), (1e6, 1, 1e-6, 1e3, 1), (1e-9, 1e9, 1, 1e-3, 1e5)])
def test_the_repair_keeps_its_digits_in_very_different_units(units):
    x = ["a", "b", "z", "w", "k"]
    frame = DATA.assign(**{name: DATA[name] * unit for name, unit in zip(x, units)})
    raw, repaired = exact_two_way(frame, x, "industry", "year")
    fit = cm.regress(frame, y="y", x=x, cluster=["industry", "year"])
    np.testing.assert_allclose(
        fit.se, np.where(raw.diagonal() < 0, np.nan, np.sqrt(repaired.diagonal())), rtol=1e-9
    )


def test_nothing_rests_on_a_negative_variance():
    x, rng = ["a", "b", "z", "w", "k"], np.random.default_rng(0)
    raw, _ = exact_two_way(DATA, x, "industry", "year")
    fit = cm.regress(DATA, y="y", x=x, cluster=["industry", "year"])
    weights = np.column_stack([np.ones(200), 30 * rng.normal(size=(200, 5))])
    is_negative = np.einsum("ij,jk,ik->i", weights, raw, weights) < 0
    assert 0 < is_negative.sum() < 200
    assert (np.isnan(fit.estimate(weights).se) == is_negative).all()
    bounds = fit.predict(pd.DataFrame(weights[:, 1:], columns=x), interval="confidence")
    assert (np.isnan(bounds[:, 1]) == is_negative).all()
    for pair in rng.normal(size=(30, 2, 6)):
        assert np.isnan(fit.test(pair).p) == (np.linalg.eigvalsh(pair @ raw @ pair.T)[0] < 0)


def test_folds_of_two_cluster_columns_are_refused_beside_an_effect():
    with pytest.raises(cm.ComomentError, match="Cluster by one"):
        cm.regress(DATA, "y ~ a", absorb="state", cluster=["state", "year"], folds=3)
    with pytest.raises(cm.ComomentError, match="Cluster by one"):
        cm.select(DATA, y="y", x=["a", "b"], absorb="state", cluster=["state", "year"], criterion="cv")


def test_a_group_too_small_to_fit_brings_no_note_on_repaired_errors():
    random, rows = np.random.default_rng(0), 2000
    data = {name: random.normal(size=rows + 3) for name in "xzwy"}
    data["group"] = np.repeat([0, 1], [rows, 3])
    data["a"] = np.append(random.integers(0, 400, rows), [0, 0, 1])
    data["b"] = np.append(random.integers(0, 400, rows), [0, 1, 0])
    fits = cm.regress(data, "y ~ x + z + w", by="group", cluster=["a", "b"])
    assert np.isnan(fits.coef[1]).all()
    assert "negative eigenvalues" not in " ".join(fits.notes)
