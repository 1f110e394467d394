"""The sources of a rolling fit, its result, its command and its refusals."""

import json
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from synthetic_windows import MODEL, series

import comoment as cm
from comoment.cli.app import app


def test_every_source_gives_the_same_windows(tmp_path):
    table = series(60).assign(t=pd.date_range("2020-01-01", periods=60), g=np.resize(["u", "v"], 60))
    table.to_csv(tmp_path / "s.csv", index=False)
    table.to_parquet(tmp_path / "s.parquet")

    def reusing_memory():
        batch = {name: table[name].to_numpy()[:20].copy() for name in table}
        for start in (0, 20, 40):
            for name, values in batch.items():
                values[:] = table[name].to_numpy()[start : start + 20]
            yield batch

    options = {"window": "20d", "time": "t", "by": "g", "weights": "w"}
    expected = cm.rolling(table, MODEL, **options)
    sources = [
        tmp_path / "s.csv",
        tmp_path / "s.parquet",
        pl.from_pandas(table).lazy(),
        duckdb.from_df(table),
    ]
    for data in [*sources, [table[:7], table[7:7], table[7:]], reusing_memory()]:
        assert_array_equal(cm.rolling(data, MODEL, **options).coef, expected.coef)
    arrays = {
        name: table[column] for name, column in [("time", "t"), ("by", "g"), ("weights", "w"), ("y", "y")]
    }
    assert_array_equal(cm.rolling(x=table[["a", "b"]], window="20d", **arrays).coef, expected.coef)
    assert str(pickle.loads(pickle.dumps(expected))) == str(expected)
    with pytest.raises(cm.ComomentError, match="need not keep one"):
        cm.rolling(sources[-1], MODEL, window=10)


@pytest.mark.parametrize(
    "options", [{"window": 99}, {"window": "9d", "where": "a > 99"}, {"window": 5, "by": "a"}]
)
def test_a_result_without_any_fit_says_why(options):
    table = series(20).assign(t=pd.date_range("2020-01-01", periods=20))
    fits = cm.rolling(table, "y ~ b", time="t", **options)
    assert np.isnan(fits.coef).all()
    assert "No window has enough rows" in str(fits)
    assert len(fits.to_frame()) == 20


def test_the_result_prints_converts_and_plots(grunfeld):
    fits = cm.rolling(grunfeld, "inv ~ value + capital", window=10, time="year", by="firm")
    frame, text = fits.to_frame(), str(fits)
    assert list(frame)[:6] == ["row", "firm", "year", "n", "coef_Intercept", "coef_value"]
    assert_array_equal(frame[["se_Intercept", "se_value", "se_capital"]], fits.se)
    assert "110 of the 200 rows have a fit" in text
    assert len(text.splitlines()) < 40
    assert "<img" in fits.to_html()
    figure = fits.plot("coefficients", terms="value")
    assert_array_equal(figure.axes[0].lines[0].get_xydata(), np.c_[1944:1955, fits.coef[9:20, 1]])


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_the_command_writes_every_window(grunfeld, tmp_path, capsys, extension):
    grunfeld.assign(firm="=f" + grunfeld.firm.astype(str)).to_csv(tmp_path / "g.csv", index=False)
    path = tmp_path / f"out.{extension}"
    expected = cm.rolling(grunfeld, y="inv", window=10, time="year", by="firm")
    flags = ["-y", "inv", "--window", "10", "--time", "year", "--by", "firm", "--where", "year > 1935"]
    app(["rolling", str(tmp_path / "g.csv"), *flags, "--json", "-o", str(path)], standalone_mode=False)
    coef = np.where(grunfeld[["year"]] > 1944, expected.coef, np.nan)
    assert_allclose(np.array(json.loads(capsys.readouterr().out)["coef"], float), coef, rtol=1e-13)
    written = getattr(pd, f"read_{extension}")(path)
    assert_allclose(written.filter(like="coef_"), coef, rtol=1e-13)
    assert (written.row[199], written.year[199]) == (200, 1954)
    assert written.firm[1] == {"csv": "'=f1", "parquet": "=f1"}[extension]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window is 0"),
        ({"window": 2.5}, "window is 2.5"),
        ({"window": "3m", "time": "year"}, "Its unit is ms, s, min, h, d, w, mo, q or y"),
        ({"window": "90d"}, "needs each row's time"),
        ({"window": "90d", "time": "year"}, 'needs dates, and "year" holds none'),
        ({"time": "year"}, r"Two rows have year = 1935, .* by= \(--by\)"),
        ({"window": "expanding", "time": "year", "se": "HAC"}, "needs one row at each time"),
        ({"min_rows": 11}, "min_rows is 11"),
        ({"se": "CR1"}, "For windows, choose"),
        ({"lags": 2}, 'belongs to se="HAC"'),
    ],
)
def test_what_has_no_meaning_is_refused(grunfeld, options, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.rolling(grunfeld, "inv ~ value", **{"window": 10} | options)


def test_what_would_take_too_long_or_too_much_memory_is_refused(monkeypatch):
    table = series(500_000)
    with pytest.raises(cm.ComomentError, match="would take too long"):
        cm.rolling(table, MODEL, window="expanding", se="HC1")
    with pytest.raises(cm.ComomentError, match="has 501 predictors"):
        cm.rolling(table[:1004].assign(g=np.arange(1004) // 2), "y ~ C(g)", window=1004)
    with pytest.raises(cm.ComomentError, match="needs the rows"):
        cm.rolling(cm.moments(table), MODEL, window=10)
    monkeypatch.setenv("COMOMENT_MEMORY", "0.05")
    for data in (table, iter([table])):
        with pytest.raises(cm.ComomentError, match="Rolling fits hold 500,000 rows"):
            cm.rolling(data, MODEL, window=10)


def test_a_long_frame_in_chunks_and_with_nulls_is_read_like_any_other():
    table = series(6000).assign(t=pd.date_range("2020-01-01", periods=6000, freq="h"), g=np.arange(6000) % 2)
    table["b"] = (2**60 + np.arange(6000) ** 2 % 97).astype("int64")
    table = table.astype({"b": "Int64"})
    table.loc[100, "a"] = table.loc[200, "b"] = table.loc[300, "t"] = table.loc[400, "w"] = None
    whole = pl.from_pandas(table)
    chunked = pl.concat([whole[:2500], whole[2500:]], rechunk=False)
    options = {"time": "t", "by": "g", "weights": "w", "se": "HAC"}
    fits = cm.rolling(chunked, MODEL, window=20, min_rows=10, **options)
    assert_array_equal(fits.se, cm.rolling(table, MODEL, window=20, min_rows=10, **options).se)
    assert_allclose(fits.se[-1], cm.regress(table[-40:], MODEL, lags=2, **options)[1].se, rtol=1e-11)
    assert_allclose(
        cm.regress(chunked, MODEL, **options).se, cm.regress(table, MODEL, **options).se, rtol=1e-12
    )


def test_the_frame_lines_up_with_the_index_of_sorted_data(grunfeld):
    data = grunfeld.sort_values(["year", "firm"])
    fits = cm.rolling(data, "inv ~ value", window=8, time="year", by="firm")
    np.testing.assert_array_equal(data.assign(beta=fits.to_frame().coef_value).beta, fits.coef[:, 1])
    keyed = data.set_index(["firm", "year"])
    frame = cm.rolling(keyed, y=["inv", "capital"], x="value", window=8, time="year", by="firm").to_frame()
    assert list(frame.index) == 2 * list(keyed.index)
    assert frame.groupby("firm").ngroups == 10


@pytest.mark.parametrize("option", [{"standardized": True}, {"pairs": 2}])
def test_a_plot_refuses_an_option_that_it_cannot_follow(grunfeld, option):
    with pytest.raises(cm.ComomentError, match="Leave out"):
        cm.rolling(grunfeld, "inv ~ value", window=8, by="firm").plot(**option)
