"""Bootstrap intervals cover, or are withheld; wide data gets stability instead. All data is synthetic."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import comoment as cm

GRID = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "cca_coverage.py"))


@pytest.mark.parametrize(
    ("name", "runs", "pairs_with_loadings", "widest"),
    [
        ("nearly tied", 250, 0, 0.32),
        ("textbook, sales", 100, 2, 0.03),
        ("textbook, pure", 80, 1, 0.2),
        ("zero", 60, 0, 0.4),
        ("few rows, strong", 80, 0, 0.4),
        ("t5, large", 100, 1, 0.2),
        ("15 families", 80, 1, 0.45),
        ("ridge, strong", 40, 1, 0.15),
        ("PLS", 40, 1, 0.25),
    ],
)
def test_intervals_that_are_shown_cover_and_are_narrow(name, runs, pairs_with_loadings, widest):
    found = GRID["simulate"](GRID["DESIGNS"][name], runs, resamples=59)
    for covered in [*found.correlations.T, *found.loadings.T]:
        assert np.nansum(1 - covered) / runs <= 0.08
    assert (~np.isnan(found.loadings[:, :pairs_with_loadings])).mean(axis=0).min(initial=1) > 0.5
    assert np.nanmean(found.widths[:, 0]) < widest


def test_a_near_tie_that_chance_has_parted_still_covers_its_loadings():
    found = GRID["simulate"](GRID["DESIGNS"]["nearly tied, two pairs"], 300, resamples=99, seed=1)
    shown = found.loadings[~np.isnan(found.loadings)]
    assert len(shown) >= 25
    assert shown.mean() >= 0.92


@pytest.mark.parametrize("name", ["parted, tied", "parted, tied, t5", "parted, PLS"])
def test_an_exact_tie_that_chance_has_parted_covers_its_loadings_too(name):
    found = GRID["simulate"](GRID["DESIGNS"][name], 120, resamples=99)
    shown = found.loadings[~np.isnan(found.loadings)]
    assert len(shown) >= 50
    assert shown.mean() >= 0.92
    if "PLS" in name:  # whose correlations are shown only with their loadings
        assert np.nanmean(found.correlations[:, 0]) >= 0.95


def test_noise_that_only_just_passes_for_a_pair_keeps_zero_and_either_sign():
    x, y = np.random.default_rng(0).standard_normal((2, 20000, 200))
    r = np.array([np.corrcoef(*own)[0, 1] for own in zip(x, y)])
    fits = [cm.pls(x=x[at], y=y[at], bootstrap=199) for at in np.argsort(-np.abs(r))[:40]]
    shown = [fit for fit in fits if np.isfinite(fit.correlation_ci).all()]
    assert len(shown) >= 20
    assert np.mean([fit.correlation_ci[0, 0] == 0 for fit in shown]) >= 0.9
    assert np.mean([fit.y_loadings_ci[0, 0].prod() < 0 for fit in shown]) >= 0.2


def test_pairs_that_are_well_apart_keep_narrow_loadings():
    x, noise = np.random.default_rng(0).standard_normal((2, 2000, 2))
    cc = cm.cca(x=x, y=x * [1, 0.4] + noise, bootstrap=199)
    assert np.ptp(cc.x_loadings_ci, axis=2).max() < 0.25


def test_the_corrected_estimate_loses_the_bias_and_lies_in_its_interval():
    found = GRID["simulate"](GRID["DESIGNS"]["few rows, strong"], 60, resamples=40)
    assert found.sample_errors[:, 0].mean() > 0.04
    assert found.corrected_errors[:, 0].mean() == pytest.approx(0, abs=0.02)
    x, y = np.random.default_rng(0).standard_normal((2, 80, 8))
    cc = cm.cca(x=x, y=x + y, bootstrap=99)
    low, high = cc.correlation_ci.T
    assert ((low <= cc.corrected_correlations) & (cc.corrected_correlations <= high)).all()
    assert "Corrected r" in cc.to_text(style="apa")


@pytest.mark.parametrize(("second", "is_withheld"), [(1, True), (0.4, False)])
def test_loadings_of_tied_pairs_are_withheld_with_a_note(second, is_withheld):
    x, noise = np.random.default_rng(0).standard_normal((2, 1000, 2))
    cc = cm.cca(x=x, y=x * [1, second] + noise, bootstrap=300)
    assert np.isfinite(cc.correlation_ci).all()
    assert (np.isnan([cc.x_loadings_ci, cc.y_loadings_ci]) == is_withheld).all()
    assert ("withheld for: 1, 2" in " ".join(cc.notes)) == is_withheld
    assert ("intervals of the loadings" in str(cc)) != is_withheld


def test_an_exact_relation_has_an_interval_at_one():
    x, y = np.random.default_rng(0).standard_normal((2, 200, 2))
    cc = cm.cca(x=x, y=np.column_stack([x.sum(axis=1), y[:, 0]]), bootstrap=99)
    assert cc.correlation_ci[0] == pytest.approx([1, 1])
    assert cc.correlation_ci[1, 0] == 0


@pytest.mark.parametrize("pairs", [20, 21])
def test_only_the_first_20_correlations_get_intervals(pairs):
    x, noise = np.random.default_rng(0).standard_normal((2, 300, pairs))
    cc = cm.cca(x=x, y=3 * x + noise, bootstrap=40)
    assert np.isfinite(cc.correlation_ci).all(axis=1).tolist() == [pair < 20 for pair in range(pairs)]
    assert ("first 20 correlations" in " ".join(cc.notes)) == (pairs > 20)


def test_weights_and_confounds_go_with_each_resample():
    rng = np.random.default_rng(0)
    z, a, e = rng.standard_normal((3, 4000))
    heavy = np.arange(4000) % 2 == 0
    x, y = a + 3 * z, np.where(heavy, 0.6 * a + 0.8 * e, 5 * e) - 3 * z
    cc = cm.cca(x=x, y=y, partial=z, weights=np.where(heavy, 1, 1e-6), bootstrap=500)
    fisher = np.tanh(np.arctanh(cc.correlations[0]) + np.array([-1.96, 1.96]) / 2000**0.5)
    assert cc.correlation_ci[0] == pytest.approx(fisher, abs=0.006)


def test_a_level_of_one_row_still_gives_intervals():
    x, y = np.random.default_rng(0).standard_normal((2, 40, 2))
    x[:, 1] = np.arange(40) == 0
    cc = cm.cca(x=x, y=y, bootstrap=100, folds=4)
    assert np.isfinite(cc.correlation_ci).all()
    assert np.isfinite(cc.held_out_correlations).all()


def test_an_outlier_in_one_column_leaves_the_interval_of_another():
    a, b, e = np.random.default_rng(0).standard_normal((3, 500))
    a[0] = 999999999
    low, high = cm.cca(x=np.column_stack([a, b]), y=b + e, bootstrap=100).correlation_ci[0]
    assert 0.6 < low < 0.5**0.5 < high < 0.8


@pytest.mark.parametrize(("rows", "has_intervals"), [(19, False), (20, True)])
def test_intervals_need_twice_as_many_rows_as_variables(rows, has_intervals):
    x, y = np.random.default_rng(0).standard_normal((2, rows, 5))
    cc = cm.cca(x=x, y=y, bootstrap=40)
    assert (np.isfinite(cc.correlation_ci) == has_intervals).all()
    assert (cc.x_stability is None) == has_intervals


@pytest.mark.parametrize(
    ("analysis", "options"), [(cm.cca, {"ridge": 10}), (cm.cca, {"components": 3}), (cm.pls, {})]
)
def test_wide_loadings_are_stable_only_where_they_are_real(analysis, options):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((60, 300)), rng.standard_normal((60, 30))
    noise = analysis(x=x, y=y, bootstrap=40, **options)
    assert noise.x_stability[0] < 0.2
    assert noise.x_sign_agreement[:, 0].mean() < 0.5

    shared = 2 * rng.standard_normal((60, 1))
    x[:, :100] += shared
    y[:, :20] -= shared
    real = analysis(x=x, y=y, bootstrap=40, **options)
    assert min(real.x_stability[0], real.y_stability[0]) > 0.85
    assert real.x_stability[1] < 0.3
    assert (real.x_sign_agreement[:100, 0] == 1).all()
    assert np.isnan([real.x_loadings_ci]).all()
    assert "Stability of x" in str(real)


def test_relatives_stay_in_one_half():
    rng, family = np.random.default_rng(0), np.arange(48) // 4
    x, y = rng.standard_normal((2, 12, 100))[:, family] + 0.1 * rng.standard_normal((2, 48, 100))
    assert cm.pls(x=x, y=y, bootstrap=40, groups=100 + np.arange(48)).x_stability[0] > 0.35
    assert cm.pls(x=x, y=y, bootstrap=40).x_stability[0] < 0.15  # The rows show their families.
    assert cm.pls(x=x, y=y, bootstrap=40, groups=family).x_stability[0] < 0.15
