"""Sites that differ in noise, and rows that are related. All data is synthetic."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest

import comoment as cm

SETS = {"x": "x*", "y": "y*"}


def study(rng, rows, size, sites=2, noisy=2.5, family=1, signal=0.0, slope=1):
    """Every other site is noisier in both sets. Age and site move both sets."""
    families = np.arange(rows) // family
    site, age = families % sites, rng.standard_normal(rows)
    noise = rng.standard_normal((rows, 2 * size))
    if family > 1:
        noise += rng.standard_normal((rows, 2 * size))[families]
    values = (
        noise * np.where(site % 2, noisy, 1)[:, None]
        + (slope * age + site + signal * rng.standard_normal(rows))[:, None]
    )
    columns = {f"{name}{at}": own for (name, at), own in zip(itertools.product("xy", range(size)), values.T)}
    return columns | {
        "site": site.astype(str).astype(object) + "s",
        "code": site,
        "age": age,
        "family": families,
    }


def rejections(runs, design, **options):
    rng = np.random.default_rng(0)
    fits = [
        cm.cca(study(rng, **design), **SETS, permutations=39, seed=seed, **options) for seed in range(runs)
    ]
    return np.mean([cc.permutation_p[0] <= 0.05 for cc in fits])


@pytest.mark.parametrize(
    ("design", "options"),
    [
        ({"rows": 80, "size": 5, "slope": 0}, {"partial": "site"}),
        ({"rows": 80, "size": 5}, {"partial": ["age", "site"]}),
        ({"rows": 80, "size": 5}, {"partial": ["age", "code"], "strata": "code"}),
        ({"rows": 120, "size": 4, "family": 2}, {"partial": ["age", "site"], "groups": "family"}),
        ({"rows": 120, "size": 5, "sites": 40}, {"partial": ["age", "site"]}),
        ({"rows": 30, "size": 20}, {"partial": ["age", "site"], "ridge": 1, "folds": 2}),
    ],
)
def test_permutations_hold_their_size_when_one_site_is_noisier(design, options):
    assert rejections(150, design, **options) == pytest.approx(0.05, abs=0.046)


def test_exchanging_rows_across_those_sites_would_not():
    assert rejections(60, {"rows": 80, "size": 5}, partial=["age", "code"]) > 0.25


def test_a_real_relation_is_still_found_within_sites():
    assert rejections(20, {"rows": 80, "size": 3, "signal": 1.5}, partial=["age", "site"]) > 0.9


def test_p_approaches_that_of_every_permutation_within_the_strata():
    x, y = np.random.default_rng(1).standard_normal((2, 8))
    strata = np.array(list("abababab"))
    orders = itertools.product(itertools.permutations([0, 2, 4, 6]), itertools.permutations([1, 3, 5, 7]))
    sizes = np.abs([np.corrcoef(x, y[np.transpose(order).ravel()])[0, 1] for order in orders])
    cc = cm.cca(x=x, y=y, strata=strata, permutations=40_000)
    assert cc.permutation_p[0] == pytest.approx(np.mean(sizes >= sizes[0] - 1e-12), abs=0.008)
    assert "permutations within strata" in str(cc)


def test_small_levels_are_used_as_far_as_they_can_be_and_a_note_says_how():
    rng = np.random.default_rng(0)
    data = study(rng, 120, 2, sites=20) | {f"z{at}": rng.standard_normal(120) for at in range(4)}
    assert "only approximate" in " ".join(cm.cca(data, **SETS, partial="site,z*", permutations=99).notes)
    pairs = study(rng, 120, 2, sites=60)
    cc = cm.cca(pairs, **SETS, partial=["age", "site"], permutations=99)
    assert "exchanges rows across them" in " ".join(cc.notes)
    assert "within" not in str(cc).split("step-down")[0].splitlines()[-1]
    with pytest.raises(cm.ComomentError, match="within each of the strata"):
        cm.cca(pairs, **SETS, partial=["age", "site"], strata="site", permutations=99)


@pytest.mark.parametrize(("noisy", "signal", "expected"), [(2, 0, True), (1, 0, False), (1, 3, False)])
@pytest.mark.parametrize("sites", [2, 30])
def test_a_note_says_when_unequal_spreads_undermine_the_classical_tests(noisy, signal, expected, sites):
    for seed in range(10):
        data = study(np.random.default_rng(seed), 300, 5, sites, noisy, signal=signal)
        notes = cm.cca(data, **SETS, partial=["age", "site"]).notes
        assert any("levels of site" in note and "permutations=" in note for note in notes) == expected


def test_a_site_that_is_noisier_in_one_set_only_or_as_its_weights_say_needs_no_note():
    rng = np.random.default_rng(0)
    noisy, even = study(rng, 400, 4, slope=0), study(rng, 400, 4, noisy=1, slope=0)
    one_set = noisy | {name: even[name] for name in even if name[0] == "y"}
    assert not cm.cca(one_set, **SETS, partial=["age", "site"]).notes
    assert not cm.cca(noisy, **SETS, partial=["age", "site"], weights=np.where(noisy["code"], 0.16, 1)).notes


def test_a_table_that_changes_before_the_spreads_are_compared_is_still_analysed():
    rng = np.random.default_rng(0)
    first = pd.DataFrame(study(rng, 100, 2))
    reads = itertools.count()
    live = (
        pl.from_pandas(first)
        .lazy()
        .map_batches(lambda table: table.with_columns(pl.col("x0") + next(reads)), projection_pushdown=False)
    )
    cc = cm.cca(live, **SETS, partial="site")
    assert cc.correlations == pytest.approx(cm.cca(first, **SETS, partial="site").correlations)


def test_related_rows_have_no_classical_tests():
    data = study(np.random.default_rng(0), 120, 3, family=3)
    cc, independent = cm.cca(data, **SETS, groups="family"), cm.cca(data, **SETS)
    tests = [*cc.sequential, *cc.tests.values()]
    assert np.isnan([[test.f, test.p, test.chi2_p] for test in tests]).all()
    assert np.isnan([cc.correlation_se, cc.adjusted_correlations]).all()
    assert cc.tests["pillai"].statistic == pytest.approx(independent.tests["pillai"].statistic)
    assert "permutations=" in cc.notes[0]
    assert "Tests that the sets are unrelated" not in str(cc)
    assert cc.to_frame().p.isna().all()


@pytest.mark.parametrize("kind", ["int64", "uint64", "datetime64[ns]", "timedelta64[ns]"])
@pytest.mark.parametrize("variables", [3, 300])
def test_a_column_near_1e18_gives_what_it_gives_without_its_offset(kind, variables):
    rng = np.random.default_rng(0)
    ticks = rng.integers(0, 1000, 40)
    values = rng.standard_normal((40, variables + 2)) + ticks[:, None] / 300
    frame = pd.DataFrame(values, columns=[*[f"x{at}" for at in range(variables)], "y0", "y1"])
    frame.loc[0, "y0"], offsets = np.nan, np.where(np.arange(40), 1_700_000_000_000_000_000, 0)
    far = frame.assign(x0=(ticks + offsets).astype(kind))
    cc = cm.cca([far[:9], far[9:]], **SETS, ridge=1, permutations=50)
    expected = cm.cca(frame.assign(x0=ticks), **SETS, ridge=1, permutations=50)
    for name in ("correlations", "x_loadings", "x_std_weights", "fold_correlations", "permutation_p"):
        assert getattr(cc, name) == pytest.approx(getattr(expected, name), abs=1e-12), name
    assert cc.transform()[0][1:] == pytest.approx(expected.transform()[0][1:], abs=1e-11)
