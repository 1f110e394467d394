"""Which rows a window has: gaps, groups, order, and spans of time. The tables are synthetic."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from synthetic_windows import MODEL, check_against_slices, last, series

import comoment as cm


def test_a_missing_value_takes_its_place_in_the_window():
    table = series(40)
    table.loc[15, "a"] = table.loc[17, "w"] = np.nan
    table.loc[30, "w"] = 0
    whole = cm.rolling(table, MODEL, window=8, weights="w")
    assert np.flatnonzero(np.isnan(whole.r2)).tolist() == [*range(7), *range(15, 25)]
    assert "min_rows=" in " ".join(whole.notes)
    fits = cm.rolling(table, MODEL, window=8, min_rows=7, weights="w")
    assert np.flatnonzero(np.isnan(fits.r2)).tolist() == [*range(6), *range(17, 23)]
    check_against_slices(fits, last(table, 8, [6, 15, 23, 30, 39]), weights="w")


def test_rows_that_are_filtered_or_lack_a_time_take_no_place():
    table = series(60).assign(t=np.where(np.arange(60) == 30, np.nan, np.arange(60)))
    fits, kept = cm.rolling(table, MODEL, window=9, time="t", where="k > 1"), (table.k > 1) & table.t.notna()
    assert_array_equal(fits.coef[kept], cm.rolling(table[kept], MODEL, window=9).coef)
    assert np.isnan(fits.coef[~kept]).all()
    assert_array_equal(fits.to_frame().t, table.t.where(kept))


@pytest.mark.parametrize("window", [7, "9d", "expanding"])
def test_groups_in_any_order_get_what_they_would_alone(window):
    table = series(150).assign(g=np.resize(list("abcab"), 150), h=np.arange(150) // 75)
    table["t"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.groupby("g").cumcount(), "D")
    shuffled = table.sample(frac=1, random_state=0)
    fits = cm.rolling(shuffled, MODEL, window=window, time="t", by=["g", "h"], se="HAC")
    for _, own in table.groupby(["g", "h"]):
        alone, rows = (
            cm.rolling(own, MODEL, window=window, time="t", se="HAC"),
            shuffled.index.get_indexer(own.index),
        )
        assert np.isfinite(alone.se[-1]).all()
        assert_allclose([fits.coef[rows], fits.se[rows]], [alone.coef, alone.se], rtol=1e-13)
    assert fits.to_frame()[["g", "h", "t"]].values.tolist() == shuffled[["g", "h", "t"]].values.tolist()


@pytest.mark.parametrize("span", ["10d", "2w", "100 hours"])
def test_a_span_has_every_row_within_it_and_none_at_its_start(span):
    hours = np.cumsum(np.random.default_rng(2).choice([0, 4, 4, 12, 24], 200))
    hours[100:] += 1000
    table = series(200).assign(t=pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, "h"))
    length = {"10d": 240, "2w": 336, "100 hours": 100}[span]
    inside = {row: table[(hours > hours[row] - length) & (hours <= hours[row])] for row in range(200)}
    fits = cm.rolling(table, MODEL, window=span, time="t", min_rows=5)
    assert fits.n.tolist() == list(map(len, inside.values()))
    assert_array_equal(np.isnan(fits.r2), fits.n < 5)
    check_against_slices(fits, {row: rows for row, rows in inside.items() if row % 9 == 0 and len(rows) >= 5})


@pytest.mark.parametrize(
    ("step", "span", "rows"),
    [
        ("D", "30d", 30),
        ("B", "2w", 10),
        ("MS", "12mo", 12),
        ("ME", "7mo", 7),
        ("QE", "2y", 8),
        ("h", "1d", 24),
    ],
)
def test_a_span_of_even_times_is_whole_when_its_rows_are(step, span, rows):
    table = series(60).assign(t=pd.date_range("2019-02-01", periods=60, freq=step))
    by_span, by_rows = (cm.rolling(table, MODEL, window=window, time="t").coef for window in (span, rows))
    assert_allclose(by_span[rows - 1 :], by_rows[rows - 1 :], rtol=1e-13)
    assert np.isnan(by_span[: rows - 1 - 2 * (step == "B")]).all()


def test_a_span_of_months_moves_only_forward_through_the_ends_of_months():
    table = series(400).assign(t=pd.date_range("2023-01-25", periods=400, freq="7h"))
    fits = cm.rolling(table, MODEL, window="1mo", time="t", min_rows=4)
    starts = np.arange(400) + 1 - fits.n
    assert (np.diff(starts) >= 0).all()
    late_march = np.flatnonzero(table.t.between("2023-03-29", "2023-04-01", "left"))
    check_against_slices(fits, {row: table[: row + 1].query("t >= '2023-03-01'") for row in late_march})


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo"])
@pytest.mark.parametrize(
    ("step", "span", "rows"), [("D", "90d", 90), ("W", "8w", 8), ("ME", "5mo", 5), ("MS", "7mo", 7)]
)
def test_days_and_months_are_those_of_the_columns_time_zone(zone, step, span, rows):
    table = series(400).assign(t=pd.date_range("1990-02-01", periods=400, freq=step, tz=zone))
    expected = cm.rolling(table, MODEL, window=rows).coef
    for data in (table, pl.from_pandas(table), pl.from_pandas(table).lazy(), table.astype({"t": object})):
        fits = cm.rolling(data, MODEL, window=span, time="t")
        assert_allclose(fits.coef, expected, rtol=1e-11)
        assert (fits.to_frame().t == table.t.dt.tz_localize(None)).all()


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/London", "Australia/Sydney"])
def test_daily_text_with_offsets_has_whole_days_across_a_change_of_clocks(zone, tmp_path):
    times = pd.date_range("2021-01-01", periods=600, tz=zone)
    table = series(1200).assign(t=times.append(times), g=np.repeat([0, 1], 600))
    table.to_csv(path := tmp_path / "prices.csv", index=False)
    expected = cm.rolling(table, MODEL, window=90, by="g").coef
    for data in (path, pd.read_csv(path)):
        assert_allclose(cm.rolling(data, MODEL, window="90d", time="t", by="g").coef, expected, rtol=1e-9)


def test_two_times_of_day_that_often_swap_are_no_change_of_clocks():
    hours = 24 * np.arange(60) + np.random.default_rng(0).integers(9, 11, 60)
    table = series(60).assign(t=pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, "h"))
    fits = cm.rolling(table, MODEL, window="9d", time="t", min_rows=4)
    assert fits.n.tolist() == [((hours > now - 9 * 24) & (hours <= now)).sum() for now in hours]


@pytest.mark.parametrize("span", ["1d", "24h"])
@pytest.mark.parametrize("start", ["2024-03-08", "2024-11-01"])
def test_spans_across_a_change_of_clocks_have_the_rows_that_polars_gives(span, start):
    table = pl.from_pandas(series(120).assign(t=pd.date_range(start, periods=120, freq="h", tz="US/Eastern")))
    expected = table.rolling("t", period=span).agg(pl.len())["len"].to_numpy()
    found = cm.rolling(table, MODEL, window=span, time="t", min_rows=4).n
    # The day before had no such hour, or two.
    is_doubtful = table["t"].dt.hour().is_in([1, 2]).to_numpy() & (span == "1d")
    assert_array_equal(found[~is_doubtful], expected[~is_doubtful])
    assert (found.max() > 24 or found[24:].min() < 24) == (span == "1d")


@pytest.mark.parametrize(
    ("times", "span", "rows"),
    [
        (np.arange(1960, 2020), "10y", 10),
        (np.arange(1960.0, 2020), "10 years", 10),
        (pd.date_range("2019-02", periods=60, freq="MS").strftime("%Y%m").astype(int), "1y", 12),
        (pd.date_range("2019-02", periods=60, freq="ME").strftime("%Y%m%d").astype(int), "1y", 12),
        (pd.date_range("2019-02", periods=60), datetime.timedelta(14), 14),
        (pd.date_range("2019-02", periods=60), pd.Timedelta("240h"), 10),
        (pd.date_range("2019-02", periods=60, freq="MS"), np.timedelta64(1, "Y"), 12),
        (pd.date_range("2019-02", periods=60, freq="min"), np.timedelta64(600, "s"), 10),
    ],
)
def test_spans_may_be_durations_and_times_may_be_numbered(times, span, rows):
    table = series(60).assign(t=times)
    by_span, by_rows = (cm.rolling(table, MODEL, window=window, time="t").coef for window in (span, rows))
    assert_allclose(by_span, by_rows, rtol=1e-12)


def test_a_lazy_query_that_shuffles_its_rows_needs_times_or_a_sort():
    table = series(60).assign(t=range(60))
    rows, expected = pl.from_pandas(table).lazy(), cm.rolling(table, MODEL, window=9).coef
    times, means = rows.select("t"), pl.col("a", "b", "y").mean()
    hac = cm.regress(table, MODEL, se="HAC").se
    shuffled = [rows.join(times, on="t"), rows.group_by("t").agg(means), rows.unique()]
    for query in shuffled:
        for later in (query, query.filter(pl.col("t") >= 0).with_columns(z=1)):
            with pytest.raises(cm.ComomentError, match="need not keep one"):
                cm.rolling(later, MODEL, window=9)
            with pytest.raises(cm.ComomentError, match="need not keep one"):
                cm.regress(later, MODEL, se="HAC")
        assert np.isnan(cm.regress(query, MODEL).diagnostics().durbin_watson)
        assert_allclose(cm.regress(query, MODEL, se="HAC", time="t").se, hac)
    with pytest.raises(cm.ComomentError, match="need not keep one"):
        cm.rolling(rows.sort("t").join(times.sort("t"), on="t"), MODEL, window=9)
    in_order = [
        *(query.sort("t").with_columns(z=1) for query in shuffled),
        rows.group_by("t", maintain_order=True).agg(means),
        rows.join_asof(times, on="t"),
        pl.concat([rows.head(20), rows.tail(40)]),
    ]
    for query in in_order:
        assert_allclose(cm.rolling(query, MODEL, window=9).coef, expected)


def test_lags_in_a_window_are_steps_of_time():
    table = series(60).assign(t=np.cumsum(np.resize([1, 1, 3, 1], 60)))
    table.loc[40, "y"] = np.nan
    options = {"se": "HAC", "lags": 3, "time": "t"}
    fits = cm.rolling(table, MODEL, window=15, min_rows=14, **options)
    check_against_slices(fits, last(table, 15, [14, 30, 45]), **options)
    assert np.isnan(cm.rolling(table, MODEL, window=15, se="HAC", lags=15).se).all()
