import datetime
import os
import platform
import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from exact import digits, least_squares, uneven_pieces

import comoment as cm

rng = np.random.default_rng(0)
N = 1300
TICKS, A = rng.integers(0, 9000, N), rng.standard_normal(N)
TABLE = {
    "big": 2**60 + TICKS,
    "a": A,
    "flag": A + rng.standard_normal(N) > 0,
    "y": TICKS / 900 + rng.standard_normal(N),
}
HOLES = {name: np.arange(N) % step == 3 for name, step in {"big": 50, "a": 70, "flag": 90, "y": N}.items()}
LISTS = {name: [None if h else v for v, h in zip(TABLE[name].tolist(), HOLES[name])] for name in TABLE}
COMPLETE = ~np.any(list(HOLES.values()), axis=0)
EXACT = least_squares([TABLE[name][COMPLETE] for name in ("big", "a", "flag")], TABLE["y"][COMPLETE])
SOURCES = {
    "lists": lambda: LISTS,
    "masked arrays": lambda: {name: np.ma.array(TABLE[name], mask=HOLES[name]) for name in TABLE},
    "nullable pandas": lambda: pd.DataFrame({name: pd.array(values) for name, values in LISTS.items()}),
    "object pandas": lambda: pd.DataFrame(LISTS, dtype=object),
    "Arrow-backed pandas": lambda: pa.table(LISTS).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": lambda: pl.DataFrame(LISTS),
    "lazy Polars": lambda: pl.LazyFrame(LISTS),
    "Arrow": lambda: pa.table(LISTS),
    "chunked Arrow": lambda: pa.concat_tables([pa.table(LISTS).slice(at, 101) for at in range(0, N, 101)]),
    "list of tables": lambda: uneven_pieces(LISTS),
    "generator": lambda: (pl.DataFrame(piece) for piece in uneven_pieces(LISTS)),
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_table_keeps_large_integers_and_drops_the_same_rows(name):
    fit = cm.regress(SOURCES[name](), y="y", x=["big", "a", "flag"])
    assert (fit.n, fit.n_dropped) == (COMPLETE.sum(), N - COMPLETE.sum())
    assert digits(fit, EXACT) >= 12


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "u8", "f2", "f4", ">i4", ">f4", "g"])
def test_every_numeric_type(dtype):
    x = (TICKS % 120).astype(dtype)
    assert digits(cm.regress(x=x, y=A), least_squares([TICKS % 120], A)) >= 12


def test_decimals():
    prices = [Decimal(int(tick)) / 100 for tick in TICKS]
    for data in (dict, pl.DataFrame, pa.table, pd.DataFrame):
        assert digits(cm.regress(data({"x": prices, "y": A}), y="y"), least_squares([TICKS / 100], A)) >= 12


def test_dates_and_times_are_days_whatever_their_type():
    dates = [datetime.date(1970, 1, 1) + datetime.timedelta(int(tick)) for tick in TICKS]
    stamps = pd.Series(pd.to_datetime(dates))
    zoned = stamps.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for x in (
        dates,
        stamps,
        stamps.dt.as_unit("ns"),
        zoned,
        pl.Series(dates),
        pa.array(dates),
        pl.from_pandas(zoned),
    ):
        fit = cm.regress({"day": x, "y": A}, y="y")
        assert digits(fit, least_squares([TICKS], A)) >= 12
        assert "day is measured in days since 1970-01-01." in fit.notes
    with pytest.raises(cm.ComomentError, match="same type"):
        fit.predict({"day": [2024]})


def test_nanosecond_timestamps_and_durations_keep_their_digits():
    slope = least_squares([TICKS], A).coef[1]
    stamps = np.datetime64("2024-03-01", "ns") + TICKS
    assert cm.regress(x=stamps, y=A).coef[1] == pytest.approx(slope * 86_400e9, rel=1e-12)
    assert cm.regress(x=TICKS.astype("m8[ms]"), y=A).coef[1] == pytest.approx(slope * 1000, rel=1e-12)


def test_by_default_text_is_left_out_and_declared_categories_are_taken():
    kinds = pd.Categorical(["lo", "hi", "lo"], ["lo", "unused", "hi"])
    frame = pd.DataFrame({"n": [1, 2, 4], "text": list("abc"), "kind": kinds, "ok": [True, False, True]})
    assert cm.moments(frame).names == ["n", "kind[lo]", "kind[hi]", "ok"]


def test_a_generator_may_reuse_its_buffer():
    values = rng.standard_normal((8, 300_000, 4))

    def refilled():
        buffer = np.empty_like(values[0])
        for part in values:
            buffer[:] = part
            yield buffer

    np.testing.assert_allclose(cm.moments(refilled()).cov(), np.cov(values.reshape(-1, 4).T), atol=1e-13)


@pytest.mark.parametrize(
    "wrap", [np.asarray, np.asfortranarray, pd.DataFrame, lambda values: values.astype("f4")]
)
def test_the_table_is_never_copied(wrap):
    data = wrap(rng.standard_normal((500_000, 8)))
    cm.moments(data)
    tracemalloc.start()
    cm.moments(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize(("formula", "where"), [("y ~ a", "a * y > 0"), ("y ~ a * b", None)])
def test_a_filter_or_a_product_never_copies_a_whole_long_column(monkeypatch, formula, where):
    monkeypatch.setenv("COMOMENT_THREADS", "1")
    rows = 16_000_000
    values = np.random.default_rng(1).standard_normal(rows + 2)
    table = {name: values[start : start + rows] for start, name in enumerate("yab")}
    tracemalloc.start()
    cm.regress(table, formula, where=where)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.75 * table["y"].nbytes


def test_arrays_take_their_names_from_frames_and_series():
    frame = pd.DataFrame(TABLE)
    fit = cm.regress(x=frame[["a", "flag"]], y=frame["y"].rename("sales"))
    assert (fit.response, fit.terms) == ("sales", ["Intercept", "a", "flag"])
    assert cm.regress(x=pd.DataFrame({0: A, 1: TICKS}), y=pd.Series(TABLE["y"], name=0)).terms[1:] == [
        "x0",
        "x1",
    ]


def test_new_rows_may_come_by_name_by_position_or_one_at_a_time():
    fit = cm.regress({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "y": [1, 3, 4, 6]}, y="y")
    row = pd.Series({"b": 1, "a": 2, "other": 0})
    for new in (
        {"b": 1, "a": 2},
        [2, 1],
        [[2, 1]],
        np.array([[2, 1]]),
        row,
        row.to_frame().T,
        [row.to_frame().T],
    ):
        assert fit.predict(new).tolist() == [8]
    np.testing.assert_array_equal(fit.predict({"a": [None, 1], "b": [1, 1]}), [np.nan, 6])
    with pytest.raises(cm.ComomentError, match="3 columns, and the model uses 2"):
        fit.predict(np.ones((4, 3)))
    with pytest.raises(cm.ComomentError, match="infinite"):
        fit.predict([np.inf, 1])


def test_names_are_split_and_matched_only_where_they_are_not_columns():
    data = {"a,b": A, "a": TICKS, "b": A**2, "roi_1": A**3, "roi_2": abs(A), "roi_y": TABLE["y"]}
    assert cm.regress(data, y="roi_y", x="a,b").terms[1:] == ["a,b"]
    assert cm.regress(data, y="roi_y", x=["B, a", "roi_*"]).terms[1:] == ["b", "a", "roi_1", "roi_2"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (42, "cannot read"),
        (iter([]), "no tables"),
        ([[1, 2], [3, 4]], "not a table"),
        (np.ones((2, 2, 2)), "2-D array"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "several columns"),
        ([{"a": [1], "b": [2]}, {"a": [3]}], 'Table 2 of the data lacks "b"'),
        ([{"a": [1.5]}, {"a": ["1O"]}], '"1O"'),
        (pd.DataFrame(TABLE).corr(), "correlation or covariance matrix"),
        (np.zeros((300, 5001)), "limit is 5,000"),
    ],
)
def test_what_is_not_rows_is_refused(data, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.moments(data)


@pytest.mark.parametrize("offset", [0, 13])
def test_long_sliced_and_chunked_columns_with_nulls(offset):
    whole = pl.concat([pl.DataFrame(LISTS)] * 100).with_columns(small=pl.col("a").cast(pl.Float32) ** 2)
    for table in (whole[offset:], whole.rechunk()[offset:], whole.rechunk()[offset:].to_arrow()):
        summary, expected = cm.moments(table), cm.moments(whole[offset:].drop_nulls())
        assert (summary.n, summary.missing["a"]) == (expected.n, whole[offset:]["a"].null_count())
        np.testing.assert_allclose(summary.cov(), expected.cov(), rtol=1e-14)


def test_a_level_that_first_appears_deep_in_a_batch():
    labels = ["b"] * 9000 + [None, "a", "c"]
    for dtype in (pl.String, pl.Categorical):
        summary = cm.moments({"g": pl.Series(labels, dtype=dtype)}, "g")
        assert dict(zip(summary.names, summary.mean * summary.n)) == pytest.approx(
            {"g[a]": 1, "g[b]": 9000, "g[c]": 1}
        )


@pytest.mark.parametrize("repeats", [1, 10_000])
def test_a_polars_category_has_only_its_own_levels_in_sorted_order(repeats):
    whole = pl.Series([f"unused {at}" for at in range(3000)] + ["z", None, "z", "m", "a"]).cast(
        pl.Categorical
    )
    summary = cm.moments({"g": pl.concat([whole[3000:]] * repeats, rechunk=False)}, "g")
    assert (summary.names, summary.n_dropped) == (["g[a]", "g[m]", "g[z]"], repeats)
    assert summary.mean.tolist() == pytest.approx([0.25, 0.25, 0.5])
    assert cm.moments({"g": whole[3001:3002]}, "g").n == 0


def test_a_stream_types_a_column_by_its_first_values():
    def chunks():
        buffer = {"g": np.full(2, np.nan), "y": np.array([7.0, 7.0])}
        yield pd.DataFrame({"g": [], "y": []})
        yield buffer
        buffer["g"], buffer["y"][:] = np.array(["a", "b"]), [1, 4]
        yield buffer

    fit = cm.regress(chunks(), y="y", x="g")
    assert (fit.coef.tolist(), fit.n_dropped) == ([1, 3], 2)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators have other rules")
def test_batches_reuse_their_memory_in_a_new_process():
    code = """
import resource, numpy as np, comoment as cm
data = {name: np.random.default_rng(at).standard_normal(2_000_000) for at, name in enumerate("abcdefgy")}
for _ in range(4):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    cm.regress(data, y="y", where="a > -1")
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    environment = os.environ | {"COMOMENT_THREADS": "1"}
    fresh_pages = int(subprocess.check_output([sys.executable, "-c", code], env=environment))
    assert fresh_pages < 3000  # the kept rows fill 26,000
