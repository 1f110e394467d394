"""Designs that omics studies have: a class as one set, replicates, batches and few rows. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import comoment as cm


def study(genes):
    rng = np.random.default_rng(1)
    tissue = np.arange(60) % 4
    values = rng.standard_normal((60, genes)) + rng.standard_normal((4, genes))[tissue] / 2
    return pd.DataFrame(values).add_prefix("gene").assign(tissue=np.array(list("abcd"))[tissue])


@pytest.mark.parametrize("genes", [12, 250])
def test_pls_of_a_category_is_the_svd_with_every_indicator(genes):
    rows = study(genes)
    both = np.c_[rows.filter(like="gene"), pd.get_dummies(rows.tissue)].astype(float)
    expected = np.linalg.svd(np.corrcoef(both.T)[:genes, genes:], compute_uv=False)
    assert_allclose(cm.pls(rows, x="gene*", y="tissue").covariances, expected[:3])


@pytest.mark.parametrize("genes", [12, 250])
@pytest.mark.parametrize(
    "options", [{"ridge": 1}, {"ridge": (1, 0)}, {"ridge": "cv"}, {"components": (5, 2)}]
)
def test_renaming_a_level_changes_no_fit(genes, options):
    rows = study(genes).iloc[:-6].drop(index=[0, 4, 8, 1])  # classes of one size would tie as components
    first, second = (
        cm.cca(own, x="gene*", y="tissue", **options) for own in (rows, rows.replace({"tissue": {"a": "z"}}))
    )
    assert_allclose(first.correlations, second.correlations)
    assert_allclose(first.x_loadings, second.x_loadings, atol=1e-7)


def test_a_group_keeps_the_levels_that_it_would_alone():
    rows = study(12)
    rows["site"] = np.where((rows.index < 40) & (rows.tissue < "c"), "north", "south")
    fits = cm.pls(rows, x="gene*", y="tissue", by="site")
    for site, own in rows.groupby("site"):
        assert_allclose(fits[site].covariances, cm.pls(own, x="gene*", y="tissue").covariances)


@pytest.mark.parametrize(("folds", "is_noted"), [(10, False), (11, True)])
def test_small_folds_get_a_note(folds, is_noted):
    notes = cm.pls(study(12), x="gene*", y="tissue", folds=folds).notes
    assert any("lean towards 0" in note for note in notes) == is_noted


def sites(genes, effect, rows_of_site):
    rng = np.random.default_rng(2)
    site = np.arange(120) // rows_of_site
    trait, age, x_own, y_own = rng.standard_normal((4, 120, 1))
    shift = effect * rng.standard_normal((120, 1))[site]
    x = (shift + trait + x_own) * rng.standard_normal(genes) + age + rng.standard_normal((120, genes))
    y = (shift + trait + y_own) * rng.standard_normal(3) + age + rng.standard_normal((120, 3))
    rows = pd.DataFrame(x).add_prefix("gene").join(pd.DataFrame(y).add_prefix("lipid"))
    return rows.assign(site=[f"site {own}" for own in site], age=age, w=rng.uniform(1, 3, 120))


@pytest.mark.parametrize(
    ("genes", "rows_of_site", "options"),
    [
        (4, 10, {"groups": "site"}),
        (4, 10, {"groups": "site", "weights": "w"}),
        (4, 2, {"ridge": "cv"}),
        (250, 10, {"groups": "site", "ridge": "cv"}),
        (250, 2, {"components": 2}),
    ],
)
def test_a_confound_that_only_one_fold_has_does_not_reach_held_out_figures(genes, rows_of_site, options):
    fits = [
        cm.cca(
            sites(genes, effect, rows_of_site), x="gene*", y="lipid*", partial="age,site", folds=5, **options
        )
        for effect in (0, 5)
    ]
    assert_allclose(fits[1].fold_correlations, fits[0].fold_correlations, atol=1e-6)


@pytest.mark.parametrize("genes", [4, 250])
def test_the_plotted_scores_are_free_of_that_confound_too(genes):
    fit = cm.pls(sites(genes, 5, 10), x="gene*", y="lipid*", partial="age,site", groups="site")
    (first,) = [axes for axes in fit.plot().axes if axes.get_xlabel() == "x variate 1"]
    points = np.array(first.collections[0].get_offsets())
    assert np.corrcoef(points.T)[0, 1] == pytest.approx(fit.held_out_correlations[0], abs=1e-6)


def test_a_weighted_pls_plot_scales_its_points_so_that_their_slope_is_the_correlation():
    rows = sites(4, 0, 10)
    rows = rows.assign(w=np.where(rows.gene0.abs() > rows.gene0.std(), 30.0, 1.0))
    fit = cm.pls(rows, x="gene*", y="lipid*", counts=rows.w.astype(int).to_numpy())
    assert fit.held_out_correlations is None  # so the fitted rows are drawn
    (first,) = [axes for axes in fit.plot().axes if axes.get_xlabel() == "x variate 1"]
    points = np.array(first.collections[0].get_offsets())
    r = fit.correlations[0]
    assert_allclose(np.cov(points.T, aweights=rows.w, ddof=0), [[1, r], [r, 1]], atol=1e-9)
