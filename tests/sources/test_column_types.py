"""Each type means what its library says that it means, and a column that is not used never matters."""

import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import feather, parquet

import comoment as cm
from comoment._sources import batches
from comoment._sources.open import open_source

STEPS, Y = np.array([0, 1, 2, 5]), np.array([1.0, 3.0, 5.0, 11.0])  # y = 1 + 2 × step


def slope(x):
    return cm.regress({"x": x, "y": Y}, y="y", x="x").coef[1]


@pytest.mark.parametrize(
    ("dtype", "step"),
    [
        (">M8[D]", 1),
        (">M8[s]", 1 / 86_400),
        (">m8[ms]", 1e-3),
        ("m8[400ms]", 0.4),
        ("M8[2D]", 2),
        ("M8[W]", 7),
        ("M8[6h]", 0.25),
        ("m8[15m]", 900),
        ("m8[D]", 86_400),
        ("m8[ps]", 1e-12),
        ("M8[as]", 1e-18 / 86_400),
    ],
)
def test_times_in_any_unit_and_byte_order(dtype, step):
    times = STEPS.astype(dtype.lstrip(">")).astype(dtype)
    assert slope(times) == pytest.approx(2 / step, rel=1e-12)
    assert cm.moments({"x": times, "y": Y}, "y", by="x").n.tolist() == [1, 1, 1, 1]


def test_a_time_of_day_is_seconds_in_every_library():
    times = [datetime.time(9, int(step)) for step in STEPS]
    for column in (times, pd.Series(times), pl.Series(times), pa.array(times)):
        assert slope(column) == pytest.approx(2 / 60, rel=1e-12)


@pytest.mark.parametrize("freq", ["D", "W", "M", "Q-MAR", "Y", "h"])
def test_a_period_is_its_start_as_a_number_and_its_name_as_a_label(freq, tmp_path):
    periods = pd.period_range("2023-11-05", periods=6, freq=freq)[STEPS]
    frame = pd.DataFrame({"t": periods, "y": Y})
    days = (periods.start_time - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    frame.to_parquet(path := tmp_path / "a.parquet")
    for data in (frame, frame.astype({"t": object}), path, pl.read_parquet(path), pl.scan_parquet(path)):
        assert cm.regress(data, "y ~ t").coef[1] == pytest.approx(np.polyfit(days, Y, 1)[0], rel=1e-9)
        assert cm.moments(data, "y", by="t").keys == tuple(map(str, periods))


@pytest.mark.parametrize("library", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_iso_text_is_a_date_when_named_and_its_own_text_as_a_label(library):
    months = ["1970-01", "1970-02", "1970-03", None]
    data = library({"month": months, "x": [1, 2, 4, 8], "y": [0, 31, 59, 0]})
    assert cm.regress(data, y="y", x="month").coef.tolist() == [0, 1]
    assert cm.regress(data, y="y").terms == ["Intercept", "x"]
    assert cm.regress(data, "y ~ C(month)").terms[1:] == ["C(month)[1970-02]", "C(month)[1970-03]"]
    assert cm.moments(data, "y", by="month").keys == tuple(months[:3])


@pytest.mark.parametrize("row", [0, 50, 99])
@pytest.mark.parametrize("odd", ["soon", "2024-02-30", "01/02/2024"])
def test_an_odd_cell_among_dates_is_refused_wherever_it_is(odd, row):
    days = (np.datetime64("2024-01-01") + np.arange(100)).astype(str).tolist()
    days[row] = odd
    data = {"day": days, "y": np.arange(100.0) ** 2}
    with pytest.raises(cm.ComomentError, match=f'holds "{odd}" among dates'):
        cm.regress(data, "y ~ day")
    assert odd in cm.moments(data, "y", by="day").keys


def test_dates_that_begin_after_many_other_labels_are_not_a_category():
    days = ["unknown"] * 40 + ["2024-01-01", "2024-01-02"]
    with pytest.raises(cm.ComomentError, match='holds "unknown" among dates'):
        cm.regress({"day": days, "y": range(42)}, "y ~ day")


def test_school_years_are_labels():
    data = {"year": ["2010-11", "2011-12", "2010-11"], "y": [1, 2, 3]}
    assert cm.regress(data, "y ~ year").terms == ["Intercept", "year[2011-12]"]


def test_a_stream_that_is_read_once_may_hold_dates_as_text():
    table = pa.table({"day": [None] * 3 + [f"1970-01-0{1 + step}" for step in STEPS], "y": [0, 0, 0, *Y]})
    assert cm.regress(table.to_reader(2), "y ~ day").coef.tolist() == [1, 2]


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "3", "1"],
        ["£3.50", "£4.00", "£4.25", "free"],
        ["300円", "450円", "1,200円", "300円"],
        ["125 b", "130", "128", "131 p"],
        ["0", "1", "?", "n/a"],
        ["0", "1", "0", "1", "0", "O", "l"],
    ],
)
def test_text_that_is_mostly_numbers_is_never_a_category_unasked(labels):
    data = pl.DataFrame({"x": labels, "y": range(len(labels))})
    with pytest.raises(cm.ComomentError, match=r"numbers.*C\(x\)"):
        cm.regress(data, y="y", x="x")
    assert len(cm.regress(data, "y ~ C(x)").terms) == len(set(labels))


def test_labels_spelled_alike_get_one_note_wherever_they_meet():
    note = '"WEB" and "web" in "channel" count as different labels.'
    parts = [{"channel": [label, "shop"] * 2, "x": STEPS, "y": Y**2} for label in ("web", "WEB")]
    frame = pd.concat(map(pd.DataFrame, parts))
    total = sum(cm.moments(part, ["channel", "y"]) for part in parts)
    for result in (
        cm.regress(frame, "y ~ channel"),
        cm.regress(parts, "y ~ x", by="channel"),
        cm.regress(frame, "y ~ x", absorb="channel"),
        cm.moments(frame, "y", by=["x", "channel"]),
        cm.regress(frame, "y ~ x", cluster="channel"),
        cm.regress(frame, "y ~ x", absorb="channel", cluster="channel"),
        cm.describe(frame, "channel"),
        cm.regress(total + total, y="y"),
    ):
        assert list(result.notes).count(note) == 1
    assert not cm.moments(parts[0], "channel").notes


UNUSED = {
    "decimal256": pa.array([Decimal("1.5")] * 4, pa.decimal256(50, 2)),
    "infinite date": pa.array([2**31 - 1, 0, 1, 1 - 2**31], pa.date32()),
    "far timestamp": pa.array([2**62, 0, 1, 2], pa.timestamp("us", "+05:30")),
    "zone of Java": pa.array([0, 1, 2, 3], pa.timestamp("us", "GMT+05:30")),
    "interval": pa.array([(1, 2, 3)] * 4, pa.month_day_nano_interval()),
    "list view": pa.array([[1]] * 4, pa.list_view(pa.int8())),
    "runs": pc.run_end_encode(pa.array(["a", "a", "b", "b"])),
    "bytes": pa.array([b"\xff"] * 4),
    "struct": pa.array([{"a": 1}] * 4),
    "null": pa.nulls(4),
}


@pytest.mark.parametrize("name", UNUSED)
def test_a_column_that_is_not_used_never_matters(name, tmp_path):
    table = pa.table({"odd": UNUSED[name], "x": STEPS, "y": Y})
    feather.write_feather(table, tmp_path / "a.feather")
    sources = [table, table.to_reader(), tmp_path / "a.feather"]
    if name not in ("interval", "runs"):  # which Parquet has no type for
        parquet.write_table(table, tmp_path / "a.parquet")
        sources.append(tmp_path / "a.parquet")
    for data in sources:
        assert cm.regress(data, y="y", x="x").coef.tolist() == [1, 2]


def test_wide_decimals_and_runs_are_numbers(tmp_path):
    decimals = pa.array([Decimal(int(step)) / 4 for step in STEPS], pa.decimal256(50, 2))
    assert (slope(decimals), slope(pc.run_end_encode(pa.array(STEPS)))) == (8, 2)
    parquet.write_table(pa.table({"x": decimals, "y": Y}), tmp_path / "a.parquet")
    assert cm.regress(tmp_path / "a.parquet", y="y").coef.tolist() == [1, 8]


def test_polars_own_types_survive_its_files(tmp_path):
    frame = pl.DataFrame({"x": pl.Series(STEPS, dtype=pl.Int128), "y": Y})
    frame = frame.with_columns(g=pl.Series(list("abab"), dtype=pl.Categorical))
    frame.write_ipc(tmp_path / "a.arrow")
    frame.write_parquet(tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        assert cm.regress(path, y="y").coef.tolist() == [1, 2, 0]


def _saved(frame, folder):
    frame.to_parquet(folder / "a.parquet")
    feather.write_feather(frame, folder / "a.feather")
    return [frame, pa.Table.from_pandas(frame), folder / "a.parquet", folder / "a.feather"]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(STEPS * 2, name="t"),
        pd.RangeIndex(3, 15, 3, name="t"),
        pd.MultiIndex.from_arrays([list("aabb"), STEPS * 2], names=["firm", "t"]),
    ],
)
def test_a_named_index_is_a_column_but_never_a_default(index, tmp_path):
    frame = pd.DataFrame({"x": [3, 1, 4, 1], "y": 5 * index.get_level_values("t").to_numpy()}, index)
    for data in _saved(frame, tmp_path):
        fit = cm.regress(data, "y ~ t")
        assert fit.coef.tolist() == pytest.approx([0, 5])
        assert fit.predict(data).tolist() == pytest.approx(frame.y.tolist())
        for default in ({"y": "y"}, {"y": "y", "x": "*"}, {"formula": "y ~ ."}):
            assert cm.regress(data, **default).terms == ["Intercept", "x"]


def test_an_index_without_a_name_or_with_a_columns_name_changes_nothing(tmp_path):
    for name in (None, "x"):
        frame = pd.DataFrame({"x": STEPS, "y": Y}, pd.Index([7, 1, 4, 9], name=name))
        for data in _saved(frame, tmp_path):
            assert cm.regress(data, y="y").coef.tolist() == [1, 2]


def test_a_filtered_table_loses_the_range_that_numbered_its_rows():
    table = pa.Table.from_pandas(pd.DataFrame({"y": Y}, pd.RangeIndex(4, name="t")))
    with pytest.raises(cm.ComomentError, match='no column "t"'):
        cm.regress(table.slice(1), "y ~ t")


def test_the_order_of_pandas_categories_is_kept_even_if_they_are_not_ordered(tmp_path):
    frame = pd.DataFrame({"g": pd.Categorical(list("abab"), ["b", "unused", "a"]), "y": Y})
    for data in _saved(frame, tmp_path):
        assert cm.regress(data, y="y").terms == ["Intercept", "g[a]"]


def test_bins_from_pandas_keep_their_names_in_feather(tmp_path):
    frame = pd.DataFrame({"bin": pd.cut([20, 9, 20, 9], [8, 10, 30]), "y": Y})
    feather.write_feather(frame.set_index(pd.Index(STEPS, name="t")), tmp_path / "a.feather")
    frame.assign(bin=pd.interval_range(0, 4)).to_feather(tmp_path / "b.feather")
    for name in ("a.feather", "b.feather"):
        assert cm.regress(tmp_path / name, y="y", x="bin").n == 4
    summary = cm.moments(tmp_path / "a.feather")
    assert sorted(summary.names) == ["bin[(10, 30]]", "bin[(8, 10]]", "y"]


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
@pytest.mark.parametrize("library", [np.asarray, pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_columns_come_as_one_block_in_the_order_asked(library, dtype):
    values = np.arange(600).reshape(3, 200).astype(dtype)
    source = open_source(library(values))
    names = list(source.schema)
    for places in (range(5, 190), [199, 0, 7]):
        ((_, batch),) = batches.tables(source, names[:1], block=[names[place] for place in places])
        np.testing.assert_array_equal(batch[batches.BLOCK], values[:, places])
        assert batch[batches.BLOCK].dtype == ("f4" if dtype == "f4" else "f8")


def test_a_reading_records_single_precision_and_declared_levels():
    frame = pd.DataFrame({"x": np.ones(2, "f4"), "g": pd.Categorical(["a", "b"], ["b", "a"])})
    columns = open_source(frame).reading(["x", "g"]).columns
    assert (columns["x"].storage, columns["g"].levels) == ("float32", ("b", "a"))


def test_a_process_that_has_not_loaded_pandas_types_restores_them(tmp_path):
    frame = pd.DataFrame({"t": pd.period_range("2024Q1", periods=4, freq="Q"), "y": Y})
    paths = _saved(frame.assign(g=pd.Categorical(list("abab"), ["b", "a"])), tmp_path)[2:]
    script = (
        "import sys, comoment as cm\nfor path in sys.argv[1:]: print(cm.moments(path, 'g', by='t').keys[0])"
    )
    found = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True)
    assert found.stdout.split() == ["2024Q1", "2024Q1"]
