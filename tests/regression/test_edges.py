"""Groups, partitions and responses at their edges. The data is synthetic."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from laws import close, named, stores

import comoment as cm

DATA = stores()
GAPPY = DATA.assign(firm=DATA.firm.where(DATA.index % 11 > 0), z=DATA.z.where(DATA.index % 7 > 0))
NEEDING_FIRM = [{"cluster": "firm"}, {"absorb": "firm"}, {"absorb": "firm", "cluster": "year"}]


@pytest.mark.parametrize("options", NEEDING_FIRM, ids=named)
@pytest.mark.parametrize("given_as", [lambda frame: frame, lambda frame: iter([frame[:99], frame[99:]])])
def test_a_group_counts_its_rows_that_lack_a_cluster_or_a_level(options, given_as):
    east = GAPPY[GAPPY.region == "east"]
    lacking = {name: east[[name, "b", "firm"]].isna().any(axis=1).sum() for name in "yz"}
    assert cm.regress(given_as(GAPPY), "y ~ b", by="region", **options)["east"].n_dropped == lacking["y"]
    fits = cm.regress(given_as(GAPPY), "cbind(y, z) ~ b", by="region", **options)
    assert {name: fits[name]["east"].n_dropped for name in fits} == lacking


def test_a_groups_cca_counts_its_rows_that_lack_a_stratum():
    data = GAPPY.assign(side=GAPPY.firm % 2)
    fits = cm.cca(data, x="w", y="y", by="region", strata="side", permutations=9)
    assert fits["east"].n_dropped == data.side[data.region == "east"].isna().sum()


@pytest.mark.parametrize("formula", ["y ~ b", "cbind(y, z) ~ b"])
def test_a_group_whose_rows_all_lack_a_cluster_is_named(formula):
    data = GAPPY.assign(firm=GAPPY.firm.where(GAPPY.region != "west"))
    notes = cm.regress(data, formula, by="region", cluster="firm").notes
    assert 'Left out, since all their rows were dropped: the groups "west".' in notes


def test_a_groups_fit_tells_of_a_misspelled_label_in_the_condition():
    fit = cm.regress(DATA, "y ~ b", by="region", where='channel != "P"')["east"]
    assert any('channel == "P"' in note for note in fit.notes)


@pytest.mark.parametrize("data", [DATA[:0], GAPPY.assign(region=None)], ids=["no rows", "no keys"])
def test_an_analysis_of_no_groups_is_refused(data):
    for analyse in (
        lambda: cm.regress(data, "y ~ b", by="region"),
        lambda: cm.regress(data, "cbind(y, z) ~ b", by="region", absorb="firm"),
        lambda: cm.cca(data, x="b", y="y", by="region"),
    ):
        with pytest.raises(cm.ComomentError, match='no groups of "region",'):
            analyse()


def test_a_category_of_one_level_leaves_each_group_its_mean_and_no_variates():
    data = DATA.assign(kind="only")
    close(cm.regress(data, "y ~ kind", by="region").coef[:, 0], data.groupby("region").y.mean())
    u, v = cm.cca(data, x="kind", y="y", by="region").transform()
    assert u.shape == v.shape == (len(data), 0)


def test_the_absorbed_column_may_be_one_of_the_groups():
    fit = cm.regress(DATA, "y ~ b", by=["state", "region"], absorb="state")[1, "east"]
    rows = DATA[(DATA.state == 1) & (DATA.region == "east")].dropna()
    assert "Fixed effect: state" in str(fit)
    close(fit.predict({"b": 2, "state": 1}), [np.polyval(np.polyfit(rows.b, rows.y, 1), 2)])


def test_groups_with_one_row_in_each_partition_are_dealt_into_every_fold():
    rng, days, firms = np.random.default_rng(0), 8, 3
    data = pd.DataFrame({"firm": np.tile(range(firms), days), "x": rng.standard_normal(days * firms)})
    data["y"] = data.x + rng.standard_normal(len(data))
    with dask.config.set(scheduler="sync"):
        fits = cm.regress(dd.from_pandas(data, npartitions=days), "y ~ x", by="firm", folds=days)
    for firm, rows in data.groupby("firm"):
        left_out = [(rows.loc[row], rows.drop(row)) for row in rows.index]
        errors = [row.y - np.polyval(np.polyfit(rest.x, rest.y, 1), row.x) for row, rest in left_out]
        close(fits.held_out_rmse[firm], np.sqrt(np.mean(np.square(errors))))


@pytest.mark.parametrize("options", [{}, {"absorb": "firm"}, {"intercept": False}], ids=named)
def test_a_response_that_varies_only_by_rounding_has_no_shares_or_standardized_slopes(options):
    data = DATA.assign(y=np.where(DATA.k > 1, 0.1 + 0.2, 0.3), one=1.0)
    fit = cm.regress(data, y="y", x=["b", "one"], **options)
    assert np.isnan(fit.std_coef).all()
    if options.get("intercept", True):
        assert np.isnan([fit.r2, fit.adj_r2, *fit.semipartial]).all()


def test_a_table_that_cannot_determine_the_residual_variance_gives_no_interval(tmp_path):
    (tmp_path / "table.txt").write_text("     M    SD   a    b\na  1.00 2.00 1.00\nb  3.00 1.00 1.00 1.00\n")
    fit = cm.regress(cm.read_stats(tmp_path / "table.txt", n=50), "b ~ a")
    np.testing.assert_array_equal(fit.predict([1.0], interval="prediction"), [[3, np.nan, np.nan]])
    assert np.isnan(fit.estimate("2*a").se).all()


def test_rounding_to_hundreds_of_thousands_gives_those_very_numbers():
    data = {"pay": [90_000, 120_000, 250_000, 350_000, 410_000, 170_000], "y": [1, 3, 5, 8, 10, 7]}
    fit = cm.regress(data, "y ~ 0 + C(round(pay, -5))")
    assert [term.partition("[")[2] for term in fit.terms] == ["100000]", "200000]", "400000]"]
    assert cm.regress(data, "y ~ 1", where="round(pay, -5) == 400000").coef.tolist() == [9]


def test_a_number_in_relevel_is_refused_where_r_would_take_another_level():
    data = {"k": [0, 1, 2, 3] * 2, "y": [1, 2, 4, 8] * 2}
    with pytest.raises(cm.ComomentError, match='as in R, the level in that place, which is "1"'):
        cm.regress(data, "y ~ relevel(factor(k), ref = 2)")
    assert cm.regress(data, 'y ~ relevel(factor(k), ref = "2")').coef[0] == 4
    assert cm.regress(data, "y ~ relevel(factor(k + 1), ref = 2)").coef[0] == 2


@pytest.mark.parametrize("by", [None, "region"])
@pytest.mark.parametrize("options", [{"cluster": "firm"}, {"se": "HC3"}], ids=named)
def test_folds_change_no_standard_error(options, by):
    found, expected = (cm.regress(DATA, "y ~ b", **options, by=by, folds=folds) for folds in (5, None))
    close(found.se, expected.se)
    close(found.p, expected.p)


@pytest.mark.parametrize("data", [DATA, GAPPY], ids=["same rows", "own rows"])
@pytest.mark.parametrize("by", [None, "region"])
def test_the_folds_of_several_responses_hold_whole_clusters(data, by):
    fits = cm.regress(data, "cbind(y, z) ~ b", cluster="firm", folds=5, by=by)
    for place, response in enumerate(fits):
        alone = cm.regress(iter([data]), y=response, x="b", cluster="firm", folds=5, by=by)
        close(fits.held_out_r2[place], alone.held_out_r2)
        close(fits.se[place], alone.se)


def test_a_dot_in_a_step_passes_over_the_response():
    data = DATA[["y", "w", "b"]].rename(columns={"y": "sales (€)"})
    steps = cm.compare(data, y="sales (€)", steps=["w", "~ .", "~ .^2"])
    assert steps.added == [["w"], ["b"], ["w:b"]]
    assert cm.compare(cm.moments(data), y="sales (€)", steps=["~ ."]).added == [["w", "b"]]


@pytest.mark.parametrize("plain", [1, 70])
def test_a_computed_response_may_follow_plain_ones(plain):
    data = GAPPY.assign(**{f"z{place}": GAPPY.z for place in range(plain)})
    names = ", ".join(f"z{place}" for place in range(plain))
    fits = cm.regress(data, f"cbind({names}, log(w)) ~ b", se="HC1")
    alone = cm.regress(data.assign(y=np.log(data.w)), "y ~ b", se="HC1")
    close(fits.se[-1], alone.se)
    close(fits.predict()[:, -1], alone.predict())


@pytest.mark.parametrize("rows", [1, 5])
def test_a_weighted_time_that_is_constant_in_a_group_is_not_taken_for_a_change(rows):
    rng, groups = np.random.default_rng(0), 20
    moments = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**16, groups))
    data = pd.DataFrame({"group": np.repeat(range(groups), rows), "when": moments.repeat(rows)})
    data["w"], data["y"] = rng.uniform(1, 2, (2, len(data)))
    fitted = cm.regress(data, "y ~ when", by="group", weights="w").predict()
    means = (data.y * data.w).groupby(data.group).sum() / data.w.groupby(data.group).sum()
    close(fitted, means.repeat(rows) if rows > 1 else np.full(groups, np.nan))
