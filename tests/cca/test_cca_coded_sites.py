"""Categories that are coded as numbers, and permutations that can change nothing. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import comoment as cm

SETS = {"x": "a1,a2", "y": "b1,b2"}


@pytest.fixture
def sites():
    rng = np.random.default_rng(0)
    site = np.repeat([1, 2, 3], 40)
    values = rng.standard_normal((120, 4)) + 3.0 * (site == 2)[:, None]  # no straight line fits the means
    data = pd.DataFrame(values, columns=["a1", "a2", "b1", "b2"])
    return data.assign(site=site, name=[f"s{own}" for own in site], age=rng.standard_normal(120))


def within_correlations(data):
    centred = data[["a1", "a2", "b1", "b2"]] - data.groupby("site")[["a1", "a2", "b1", "b2"]].transform(
        "mean"
    )
    x, y = (np.linalg.qr(part).Q for part in np.hsplit(centred.to_numpy(), 2))
    return np.linalg.svd(x.T @ y, compute_uv=False)


@pytest.mark.parametrize(
    "options", [{"partial": "C(site)"}, {"partial": ["factor(Site)"]}, {"partial": "site", "strata": "site"}]
)
def test_a_site_coded_as_numbers_is_removed_as_a_category(sites, options):
    found = cm.cca(sites, **SETS, **options, permutations=99)
    named = cm.cca(sites, **SETS, partial="name", permutations=99)
    assert found.correlations == pytest.approx(within_correlations(sites))
    assert list(found.permutation_p) == list(named.permutation_p)
    assert np.allclose(found.transform(sites[::7]), named.transform(sites[::7]))


@pytest.mark.parametrize("options", [{"ridge": "cv"}, {"bootstrap": 50}, {"by": "half", "permutations": 99}])
def test_a_marked_category_combines_with_the_other_options(sites, options):
    data = sites.assign(half=sites.index % 2, site=sites.site.astype(str))
    found, named = (cm.cca(data, **SETS, partial=own, **options) for own in ("age, C(site)", "age, name"))
    assert found.correlations == pytest.approx(named.correlations)


def test_a_marked_category_works_in_row_space(sites):
    genes = pd.DataFrame(np.random.default_rng(1).standard_normal((120, 210))).add_prefix("g")
    data = pd.concat([sites, genes], axis=1)
    found, named = (cm.cca(data, x="g*", y="b1,b2", partial=own, ridge=1) for own in ("C(site)", "name"))
    assert found.held_out_correlations == pytest.approx(named.held_out_correlations)


def test_a_summary_s_key_can_be_marked(sites):
    summary = cm.moments(sites, "a1,a2,b1,b2", by="site")
    assert cm.cca(summary, **SETS, partial="C(site)").correlations == pytest.approx(
        within_correlations(sites)
    )


def test_predictors_can_be_marked_and_a_pattern_passes_over_their_column(sites):
    data = sites[["b1", "a1", "site"]].rename(columns={"site": "test site"})
    fit = cm.regress(data, y="b1", x="C(test site), *")
    design = np.column_stack([np.ones(120), sites.site == 2, sites.site == 3, sites.a1])
    assert fit.coef == pytest.approx(np.linalg.lstsq(design, sites.b1)[0])


def test_a_column_that_is_called_like_a_mark_is_itself(sites):
    assert cm.regress(sites.assign(**{"C(site)": sites.age}), y="b1", x="C(site)").terms[1:] == ["C(site)"]


@pytest.mark.parametrize("ridge", [None, 0.1])
@pytest.mark.parametrize("partial", [None, "age"])
def test_a_set_that_no_exchange_changes_has_no_p(sites, ridge, partial):
    visits = sites.assign(subject=sites.index // 4, day=sites.index % 4, age=sites.index // 4 % 7)
    found = cm.cca(visits, x="day", y="b1", groups="subject", partial=partial, permutations=99, ridge=ridge)
    assert np.isnan(found.permutation_p).all()
    assert "same in every subject" in " ".join(str(found).split())
    found = cm.cca(sites, x="name", y="b1,b2", strata="name", partial=partial, permutations=99, ridge=ridge)
    assert np.isnan(found.permutation_p).all()


def test_the_advice_for_repeated_visits_finds_their_trend(sites):
    visits = sites.assign(subject=sites.index // 4, day=sites.index % 4, b1=sites.b1 + sites.index % 4)
    found = cm.cca(visits, x="day", y="b1", partial="subject", strata="subject", permutations=99)
    assert list(found.permutation_p) == [0.01]
    assert not found.notes


def test_strata_that_are_not_removed_get_a_note(sites):
    assert "between the levels of site" in cm.cca(sites, **SETS, strata="site", permutations=99).notes[-1]


def test_refusals_blame_no_confounds_or_variables_that_are_not_at_fault(sites):
    with pytest.raises(cm.ComomentError, match="too few groups share a size"):
        cm.cca(sites, **SETS, groups=np.sqrt(np.arange(120)).astype(int), permutations=99)
    with pytest.raises(cm.ComomentError, match="no complete rows where age > 9"):
        cm.cca(sites, **SETS, where="age > 9")
