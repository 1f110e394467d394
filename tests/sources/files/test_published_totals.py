"""Totals as pandas and agencies write them, and the observations that only resemble them. All data is synthetic."""

import ast
import itertools
import re

import numpy as np
import pandas as pd
import pytest

import comoment as cm


def shops(count, seed=0):
    figures = np.random.default_rng(seed).uniform(100, 900, (count, 2)).round(2)
    names = [f"shop {number}" for number in range(count)]
    return pd.DataFrame({"shop": names, "x": figures[:, 0], "y": figures[:, 1]})


def with_row(frame, at, label, figures):
    row = pd.DataFrame([[label, *figures]], columns=frame.columns)
    return pd.concat([frame[:at], row, frame[at:]])


def panel(label, years=12):
    """The rows of some states, and those with the rows of their total."""
    states = shops(8 * years).assign(shop=np.repeat(list("ABCDWXYZ"), years), year=[*range(years)] * 8)
    total = states.groupby("year", as_index=False)[["x", "y"]].sum().round(2).assign(shop=label)
    return states, pd.concat([states[: 4 * years], total, states[4 * years :]])


def advised_condition(fit):
    return ast.literal_eval(re.search(r"where=(.*) \(--where\)", " ".join(fit.notes))[1])


@pytest.fixture
def fitted(save):
    return lambda frame, **options: cm.regress(save(frame.to_csv(index=False)), "y ~ x", **options)


@pytest.mark.parametrize("labels", [list("abcdefgh"), list(range(2001, 2009))])
def test_the_margin_of_a_pivot_table_that_leaves_out_incomplete_rows(labels, save):
    rows = shops(400).assign(shop=labels * 50)
    rows.loc[:5, "x"], rows.loc[6:9, "y"] = np.nan, np.nan
    table = rows.pivot_table(index="shop", aggfunc="sum", margins=True)
    assert cm.regress(save(table.to_csv()), "y ~ x").n == 8


@pytest.mark.parametrize("column", ["shop", "class", "shop name"])
def test_a_margin_of_medians_is_noted_with_a_condition_that_leaves_it_out(column, fitted):
    table = shops(90).assign(shop=list("abcdefghi") * 10).rename(columns={"shop": column})
    table = table.pivot_table(index=column, aggfunc="median", margins=True).reset_index()
    assert fitted(table).n == 10
    assert fitted(table, where=advised_condition(fitted(table))).n == 9


def test_totals_of_parts_that_are_rounded_or_withheld(fitted):
    parts = [shops(7, seed) for seed in range(9)]
    shares = [1.001, 1.02, 1.0, 0.999, 1.04, 1.01, 0.98, 1.003, 1.03]
    blocks = [
        with_row(part, 7, "Total", (share * part[["x", "y"]].sum()).round())
        for part, share in zip(parts, shares)
    ]
    assert fitted(pd.concat(blocks)).n == 63


@pytest.mark.parametrize("label", ["Total", "All"])
@pytest.mark.parametrize("draw", ["uniform", "poisson", "lognormal"])
def test_an_ordinary_category_with_such_a_name_is_data(label, draw, fitted):
    for seed, count in itertools.product(range(4), [12, 60, 300]):
        random = np.random.default_rng(seed)
        x, y = getattr(random, draw)(size=(2, count)).round(2)
        rows = pd.DataFrame({"kind": random.choice([label, "a", "b", "c", "d"], count), "x": x, "y": y})
        assert fitted(rows).n == count


@pytest.mark.parametrize("count", [8, 50, 1000, 6000, 150_000])
@pytest.mark.parametrize("share", [0.2, 0.8])
def test_a_total_that_was_sorted_among_its_parts(count, share, fitted):
    rows = shops(count)
    assert fitted(with_row(rows, int(share * count), "Narnia", rows[["x", "y"]].sum().round(2))).n == count


def test_a_total_among_its_parts_in_one_of_many_small_files(save):
    tables = [shops(100, seed) for seed in range(30)]
    tables[17] = with_row(tables[17], 60, "Narnia", tables[17][["x", "y"]].sum().round(2))
    names = [save(table.to_csv(index=False), f"{at:02}.csv") for at, table in enumerate(tables)]
    assert cm.regress(names, "y ~ x").n == 3000


def test_copied_rows_in_batches_that_sum_to_zero_are_data(save):
    figures = np.random.default_rng(0).normal(size=(10, 3, 12))
    rows = (figures - figures.mean(axis=1, keepdims=True)).reshape(30, 12).repeat(2, axis=0)
    assert cm.regress(save(pd.DataFrame(rows).add_prefix("v").to_csv(index=False)), "v0 ~ v1").n == 60


@pytest.mark.parametrize("at", [3, 7])
def test_a_row_without_figures_between_blocks_is_no_total(at, save):
    parts = [shops(5 if seed == at else 2, seed).assign(year=1990) for seed in range(16)]
    parts[at].loc[[0, 1, 3, 4], ["x", "y"]] = np.nan
    blocks = [with_row(part, 0, "East", [*part[["x", "y"]].sum().round(2), 1990]) for part in parts]
    blocks[at] = with_row(blocks[at], 0, "East", [999.5, 888.5, 1990])
    summary = cm.moments(save(pd.concat(blocks).to_csv(index=False)), ["year"], where='shop != "East"')
    assert summary.n == 35


def test_south_dakota_is_data_beside_an_average_that_includes_it(fitted):
    rows = shops(6).assign(shop=["AL", "CA", "NY", "ND", "RI", "SD"])
    assert fitted(with_row(rows, 6, "Average", rows[["x", "y"]].mean().round(2))).n == 6


def test_doubling_doses_in_random_order_are_data(fitted):
    doses = 2 ** np.random.default_rng(1).permutation(24)
    assert fitted(pd.DataFrame({"x": doses, "y": 3 * doses + 1})).n == 24


@pytest.mark.parametrize("order", ["shop", "year"])
def test_the_world_in_a_panel_of_countries(order, fitted):
    states, rows = panel("World")
    assert fitted(rows.sort_values(order, kind="stable")).n == len(states)


@pytest.mark.parametrize("years", [12, 1500])
@pytest.mark.parametrize("is_coded", [False, True])
def test_a_panel_total_under_another_name_is_noted_with_a_condition(years, is_coded, fitted):
    states, rows = panel('Narnia "at large"', years)
    if is_coded:
        rows["shop"] = pd.factorize(rows["shop"])[0]
    assert fitted(rows).n == len(rows)
    assert fitted(rows, where=advised_condition(fitted(rows))).n == len(states)
    assert not fitted(states).notes


def test_the_note_says_where_the_skipped_rows_are(fitted):
    parts = [shops(7, seed) for seed in range(3)]
    blocks = [with_row(part, 7, "East", part[["x", "y"]].sum().round(2)) for part in parts]
    assert re.search("line 9,.* line 17, line 25", fitted(pd.concat(blocks)).notes[0])


@pytest.mark.parametrize("count", [12, 3000])
@pytest.mark.parametrize("at", [0, -1])
def test_a_numbered_row_that_was_filled_with_the_means_is_data(count, at, fitted):
    rows = shops(count)
    rows.iloc[at, 1:] = np.nan
    assert fitted(rows.fillna(rows[["x", "y"]].mean().round(2))).n == count


def test_days_that_were_filled_with_a_moving_average_are_data(fitted):
    figures = shops(600)[["x", "y"]]
    figures[5::6] = np.nan
    rows = figures.fillna(figures.rolling(6, min_periods=1).mean()).round(3)
    rows.insert(0, "day", pd.date_range("2020", periods=600))
    assert fitted(rows).n == 600


def test_a_mean_that_pandas_has_numbered_is_still_skipped(save):
    rows = shops(30)[["x", "y"]]
    rows.loc[30] = rows.mean()
    assert cm.regress(save(rows.to_csv()), "y ~ x").n == 30


@pytest.mark.parametrize("factors", [4, 5, 6])
def test_the_centre_point_of_a_factorial_design_is_data(factors, save):
    random = np.random.default_rng(factors)
    coded = np.array([*itertools.product([-1, 1], repeat=factors), [0] * factors])
    runs = pd.DataFrame(coded * random.integers(5, 50, factors) / 4 + random.integers(100, 300, factors))
    runs = runs.add_prefix("f").assign(y=(runs @ random.normal(1, 0.2, factors)).round(1))
    assert cm.regress(save(runs.to_csv(index=False)), y="y").n == len(runs)
