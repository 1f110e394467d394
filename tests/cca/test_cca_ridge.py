"""Penalties and folds, in row space and from summaries. All data is synthetic."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import comoment as cm


def related(rows, p, q, strength=1.0, seed=0):
    rng = np.random.default_rng(seed)
    shared = strength * rng.standard_normal((rows, 1))
    return [shared * rng.standard_normal(size) + rng.standard_normal((rows, size)) for size in (p, q)]


def kernel_ridge(x, y, penalty):
    """The first pair's variates, from the dual eigenproblem."""
    smoothers = []
    for values in (x, y):
        scaled = (values - values.mean(axis=0)) / values.std(axis=0) / len(values) ** 0.5
        kernel = scaled @ scaled.T
        smoothers.append(np.linalg.solve(kernel + penalty * np.eye(len(kernel)), kernel))
    squares, vectors = np.linalg.eig(smoothers[0] @ smoothers[1])
    first = vectors[:, squares.real.argmax()].real
    return [variate / variate.std(ddof=1) for variate in (first, smoothers[1] @ first)]


@pytest.mark.parametrize(("p", "q"), [(30, 50), (300, 4), (6000, 300)])
def test_more_variables_than_rows_match_the_dual_problem(p, q):
    x, y = related(40, p, q)
    cc, expected = cm.cca(x=x, y=y, ridge=3), kernel_ridge(x, y, 3)
    u, v = cc.transform(x=x, y=y)
    sign = np.sign(u[:, 0] @ expected[0])
    assert np.array([u[:, 0], v[:, 0]]) * sign == pytest.approx(np.array(expected), abs=1e-8)
    assert u == pytest.approx((x - x.mean(axis=0)) @ cc.x_weights, abs=1e-9)
    assert cc.correlations[0] == pytest.approx(np.corrcoef(expected)[0, 1])
    assert np.isnan([test.p for test in [*cc.sequential, *cc.tests.values()]]).all()
    assert np.isnan([cc.correlation_se, cc.adjusted_correlations]).all()
    assert pickle.loads(pickle.dumps(cc)).transform(x=x).tolist() == u.tolist()
    assert len(str(cc).splitlines()) < 130


@pytest.fixture(scope="module")
def untidy():
    x, y = related(48, 210, 3)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(np.hstack([x, y]), columns=[f"x{at}" for at in range(210)] + ["y0", "y1", "y2"])
    frame = frame.assign(
        x0=1e200 * frame.x0,
        x1=1e9 + frame.x1,
        x2=0.1,
        x3=frame.x3 > 0,
        x4=rng.choice(["low", "high"], 48),
        x5=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, 48), "D"),
        site=["lost", *rng.choice(list("abc"), 47)],
        family=np.arange(48) // 2,
        w=rng.integers(0, 4, 48) + (np.arange(48) < 9),
    )
    frame.loc[0, "x7"] = frame.loc[5, "y1"] = np.nan
    return frame


@pytest.mark.parametrize(
    "options",
    [
        {"ridge": (5, 0)},
        {"ridge": "cv", "folds": 3, "weights": "w"},
        {"ridge": 20, "groups": "family", "counts": "w", "folds": 3},
    ],
)
def test_row_space_and_a_summary_give_the_same_analysis(untidy, options):
    how = {"x": "x*", "y": "y*", "partial": "site", **options}
    pieces = [untidy[:7], untidy[7:]]
    # A stream can be read only once, so it is summarized whatever its shape.
    rows, summary = cm.cca(pieces, **how), cm.cca(iter(pieces), **how)
    for name in ("n", "n_dropped", "x_names", "partial_names", "aliased", "ridge", "notes"):
        assert getattr(rows, name) == getattr(summary, name)
    for name in ("correlations", "x_weights", "y_loadings", "x_cross_loadings", "fold_correlations"):
        assert getattr(rows, name) == pytest.approx(getattr(summary, name), abs=1e-8, nan_ok=True), name
    expected = np.hstack(summary.transform(untidy[1:]))
    assert np.hstack(rows.transform(untidy[1:])) == pytest.approx(expected, abs=1e-8, nan_ok=True)
    assert (rows.n_dropped, rows.aliased) == (2, ["x2"])


def test_a_wide_file_is_read_in_row_space(tmp_path):
    x, y = related(20, 5100, 2)
    names = [f"gene{at}" for at in range(5100)] + ["a", "b"]
    pl.DataFrame(np.hstack([x, y]), names).write_csv(tmp_path / "wide.csv")
    cc = cm.cca(tmp_path / "wide.csv", x="gene*", y="a,b", ridge=10)
    assert cc.transform()[0] == pytest.approx(cm.cca(x=x, y=y, ridge=10).transform()[0], abs=1e-9)


def test_tuning_20000_variables_takes_under_half_a_gigabyte_and_finds_the_signal():
    x, y = related(300, 20_000, 5, strength=0.7)
    tracemalloc.start()
    cc = cm.cca(x=x[:200], y=y[:200], ridge="cv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    u, v = cc.transform(x=x[200:], y=y[200:])
    assert peak < 500e6
    assert len(pickle.dumps(cc)) < 20e6
    assert cc.held_out_correlations[0] == pytest.approx(np.corrcoef(u[:, 0], v[:, 0])[0, 1], abs=0.1)
    assert cc.held_out_correlations[0] > 0.6


def test_tuning_picks_the_best_fixed_penalty_when_both_sets_have_many_axes():
    x, y = related(100, 70, 60, strength=0.3)
    grid = [10.0**power for power in range(-4, 6)]
    scores = [cm.cca(x=x, y=y, ridge=(penalty, 1)).held_out_correlations[0] for penalty in grid]
    assert cm.cca(x=x, y=y, ridge=("cv", 1)).ridge == (grid[np.argmax(scores)], 1)


def test_tuning_does_not_flatter_unrelated_sets():
    fits = [cm.cca(**dict(zip("xy", related(45, 8, 8, 0, seed))), ridge="cv", folds=3) for seed in range(100)]
    assert np.mean([cc.correlations[0] for cc in fits]) > 0.5
    assert np.mean([cc.held_out_correlations[0] for cc in fits]) == pytest.approx(0, abs=0.05)


def test_groups_stop_relatives_from_leaking_across_folds():
    family = np.arange(200) // 5
    x, y = (
        shared[family] + 0.1 * own for shared, own in zip(related(40, 30, 30, 0), related(200, 30, 30, 0, 1))
    )
    assert cm.cca(x=x, y=y, ridge=0.1, groups=np.arange(200)).held_out_correlations[:10].mean() > 0.9
    assert abs(cm.cca(x=x, y=y, ridge=0.1, groups=family).held_out_correlations[:10].mean()) < 0.2


def test_folds_take_one_pass_and_depend_only_on_the_seed():
    values = np.hstack(related(500, 3, 2))
    how = {"x": "x0,x1,x2", "y": "x3,x4", "folds": 7}
    whole = cm.cca(values, **how)
    streamed = cm.cca(iter(np.split(values, [1, 130])), **how)
    assert streamed.fold_correlations == pytest.approx(whole.fold_correlations, abs=1e-12)
    assert cm.cca(values, **how, seed=1).fold_correlations != pytest.approx(whole.fold_correlations, abs=1e-3)
    assert whole.correlations == pytest.approx(cm.cca(values, x=how["x"], y=how["y"]).correlations, abs=1e-14)


@pytest.mark.parametrize(
    ("given", "ridge"),
    [(0.1, (0.1, 0.1)), ("0.1", (0.1, 0.1)), ("0.1,0.5", (0.1, 0.5)), (np.array([0, 2]), (0, 2)), (0, None)],
)
def test_a_penalty_may_be_a_number_a_pair_or_text(given, ridge):
    x, y = related(30, 3, 2)
    assert cm.cca(x=x, y=y, ridge=given).ridge == ridge


def test_a_penalty_needs_no_folds_where_there_are_too_few_rows_for_them():
    x, y = related(6, 10, 10)
    cc = cm.cca(x=x, y=y, ridge=1)
    assert cc.held_out_correlations is None
    assert cc.transform()[0].var(axis=0, ddof=1) == pytest.approx([1] * 5)


def test_a_penalty_applies_to_correlations_alone():
    table = cm.from_stats(corr=[[1, 0.5, 0.3], [0.5, 1, 0.6], [0.3, 0.6, 1]], names=["a", "b", "y"])
    cc = cm.cca(table, x=["a", "b"], y="y", ridge=1)
    # (2, .5; .5, 2)⁻¹ (.3, .6) is proportional to (2, 7), whose variance is 67.
    assert cc.x_std_weights[:, 0] == pytest.approx(np.array([2, 7]) / 67**0.5)
    assert cc.correlations == pytest.approx([4.8 / 67**0.5])
