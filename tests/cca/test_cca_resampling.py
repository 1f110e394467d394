"""Permutation tests hold their size, and bootstrap intervals their coverage. All data is synthetic."""

import itertools

import numpy as np
import pytest

import comoment as cm


def rejections(runs, rows, p, q, confounds=0, signal=0.0, family=0, **options):
    """The share of simulated studies in which each of the first two pairs has p ≤ 0.05."""
    rng, found = np.random.default_rng(0), []
    groups = np.arange(rows) // family if family else None
    for seed in range(runs):
        z, shared = rng.standard_normal((rows, confounds)), signal * rng.standard_normal((rows, 1))
        x, y = (
            rng.exponential(size=(rows, size))
            + z @ rng.standard_normal((confounds, size))
            + shared
            + (2 * rng.standard_normal((rows, size))[groups] if family else 0)
            for size in (p, q)
        )
        partial = z if confounds else None
        cc = cm.cca(x=x, y=y, partial=partial, groups=groups, permutations=39, seed=seed, **options)
        found.append(cc.permutation_p[:2] <= 0.05)
    return np.mean(found, axis=0)


def nominal(runs):
    return pytest.approx(0.05, abs=2.6 * (0.05 * 0.95 / runs) ** 0.5)


@pytest.mark.parametrize(
    ("runs", "design"),
    [
        (600, {"rows": 60, "p": 8, "q": 8, "confounds": 10}),
        (400, {"rows": 120, "p": 3, "q": 4, "confounds": 8, "family": 3}),
        (200, {"rows": 20, "p": 25, "q": 15, "confounds": 3, "ridge": 1, "folds": 2}),
        (200, {"rows": 36, "p": 15, "q": 15, "confounds": 2, "family": 2, "ridge": 1, "folds": 2}),
        (200, {"rows": 24, "p": 5, "q": 4, "ridge": "cv", "folds": 3}),
    ],
)
def test_unrelated_sets_are_rejected_at_the_nominal_rate(runs, design):
    assert rejections(runs, **design)[0] == nominal(runs)


@pytest.mark.parametrize(
    ("runs", "design"),
    [
        (500, {"rows": 60, "p": 3, "q": 8, "confounds": 3}),
        (200, {"rows": 24, "p": 25, "q": 15, "ridge": 10, "folds": 2}),
    ],
)
def test_a_real_first_pair_is_found_and_leaves_the_second_at_the_nominal_rate(runs, design):
    first, second = rejections(runs, **design, signal=1.5)
    assert first > 0.95
    assert second == nominal(runs)


def wilks(x, y):
    bases = [np.linalg.qr(values - values.mean(axis=0))[0] for values in (x, y)]
    return np.prod(1 - np.linalg.svdvals(bases[0].T @ bases[1]) ** 2)


@pytest.mark.parametrize("size", [1, 2])
def test_p_values_approach_those_of_every_permutation(size):
    rng = np.random.default_rng(3)
    x, y = rng.standard_normal((6 * size, 3)), rng.standard_normal((6 * size, 2))
    x, y = (x, y) if size > 1 else (x[:, :2], y)
    y[:, 0] += 2 * x[:, 0]
    cc = cm.cca(x=x, y=y, permutations=40_000, groups=np.arange(len(x)) // size if size > 1 else None)
    u, v = cc.transform()
    design = np.column_stack([np.ones(len(x)), u[:, 0]])
    steps = [(x, y), ((x - design @ np.linalg.lstsq(design, x)[0])[:, 1:], v[:, 1:])]
    orders = [
        np.arange(len(x)).reshape(6, size)[list(order)].ravel() for order in itertools.permutations(range(6))
    ]
    exact = [np.mean([wilks(a, b[order]) <= wilks(a, b) + 1e-12 for order in orders]) for a, b in steps]
    assert cc.permutation_p == pytest.approx(np.maximum.accumulate(exact), abs=0.008)


def test_confounds_need_no_square_matrix_of_the_rows():
    z, a, b = np.random.default_rng(0).standard_normal((3, 300_000, 2))
    cc = cm.cca(x=z + a, y=z + b + a * [0.05, 0], partial=z, permutations=19)
    assert cc.permutation_p[0] == 1 / 20
    assert cc.permutation_p[1] == pytest.approx(cc.sequential[1].p, abs=0.3)


def test_the_seed_decides_the_result_and_each_method_has_its_own_stream():
    x, y = np.random.default_rng(0).standard_normal((2, 50, 2))
    both = cm.cca(x=x, y=y, permutations=999, bootstrap=50)
    assert cm.cca(x=x, y=y, permutations=999).permutation_p.tolist() == both.permutation_p.tolist()
    assert cm.cca(x=x, y=y, bootstrap=50).x_loadings_ci.tolist() == both.x_loadings_ci.tolist()
    assert cm.cca(x=x, y=y, permutations=999, seed=1).permutation_p.tolist() != both.permutation_p.tolist()


LOADINGS = np.array([[0.8, 0.6, 0], [0.6, -0.64, 0.48], [0.36, 0.48, -0.8]])


def coverage(rho, runs, rows=150, repeats=1):
    """Of 90% intervals: for each correlation, and for each pair's loadings."""
    rng, rho, correlations, loadings = np.random.default_rng(0), np.array(rho), [], []
    groups = np.arange(rows).repeat(repeats)
    for seed in range(runs):
        u = rng.standard_normal((rows, 3))
        v = u[:, :2] * rho + rng.standard_normal((rows, 2)) * np.sqrt(1 - rho**2)
        x, y = (u @ LOADINGS.T)[groups], (v @ [[1, 1], [0, 2]])[groups]
        cc = cm.cca(x=x, y=y, bootstrap=50, level=0.9, seed=seed, groups=groups if repeats > 1 else None)
        truth = LOADINGS[:, :2] * np.sign((cc.x_loadings * LOADINGS[:, :2]).sum(axis=0))
        for found, limits, value in [
            (correlations, cc.correlation_ci, rho),
            (loadings, cc.x_loadings_ci, truth),
        ]:
            found.append((limits[..., 0] <= value) & (value <= limits[..., 1]))
    return np.mean(correlations, axis=0), np.mean(loadings, axis=(0, 1))


@pytest.mark.parametrize("repeats", [1, 4])
def test_intervals_cover_the_population_values(repeats):
    assert np.ravel(coverage([0.8, 0.45], 120, repeats=repeats)) == pytest.approx([0.9] * 4, abs=0.075)


def test_intervals_of_unrelated_sets_reach_zero():
    assert (coverage([0, 0], 120)[0] > 0.83).all()


def test_pairs_that_change_places_between_resamples_keep_their_own_loadings():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((400, 2))
    cc = cm.cca(x=x, y=x * [1, 0.8] + rng.standard_normal((400, 2)), bootstrap=300)
    own = np.abs(cc.x_loadings).argmax(axis=0)
    assert (cc.x_loadings_ci[own, [0, 1], 0] > 0.7).all()


def test_weights_and_confounds_go_with_each_resample():
    rng = np.random.default_rng(0)
    z, a, e = rng.standard_normal((3, 4000))
    heavy = np.arange(4000) % 2 == 0
    x, y = a + 3 * z, np.where(heavy, 0.6 * a + 0.8 * e, 5 * e) - 3 * z
    cc = cm.cca(x=x, y=y, partial=z, weights=np.where(heavy, 1, 1e-6), bootstrap=500)
    fisher = np.tanh(np.arctanh(cc.correlations[0]) + np.array([-1.96, 1.96]) / 2000**0.5)
    assert cc.correlation_ci[0] == pytest.approx(fisher, abs=0.006)


def test_a_level_that_some_resamples_lack_still_gives_intervals():
    x, y = np.random.default_rng(0).standard_normal((2, 40, 2))
    x[:, 1] = np.arange(40) == 0
    cc = cm.cca(x=x, y=y, bootstrap=100, folds=4)
    assert np.isfinite([cc.x_loadings_ci, cc.y_loadings_ci]).all()
    assert np.isfinite(cc.held_out_correlations).all()


def test_resamples_that_miss_an_outlier_still_resolve_its_column():
    a, b, e = np.random.default_rng(0).standard_normal((3, 500))
    a[0] = 999999999
    low, high = cm.cca(x=np.column_stack([a, b]), y=b + e, bootstrap=100).correlation_ci[0]
    assert 0.6 < low < 0.5**0.5 < high < 0.8


@pytest.mark.parametrize("ridge", [1e-9, 1, 1e50])
def test_wide_sets_are_found_related_under_the_lightest_and_heaviest_penalties(ridge):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, 30, 300)) + rng.standard_normal((30, 1))
    assert cm.cca(x=x, y=y, ridge=ridge, permutations=999).permutation_p[0] < 0.01
