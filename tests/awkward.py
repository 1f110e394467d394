"""One awkward synthetic table, and every way to hand it to comoment."""

import contextlib
import itertools
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyreadstat
from pyarrow import feather, ipc

import comoment as cm

GRADES = ["low", "mid", "high"]
INDIA = "+05:30"

# A model for each thing that a format may lose. The dose of 2 and the grade "low" come only in the last rows.
MODELS = {
    "missing": {"y": "y", "x": ["x", "count", "flag"]},
    "float32": {"y": "y", "x": ["a", "b", "total"]},
    "ordered": {"y": "y", "x": ["x", "grade"]},
    "integer category": {"y": "y", "x": ["dose"]},
    "integer groups": {"y": "y", "x": ["x"], "by": "dose"},
    "label None": {"y": "y", "x": ["x", "drug"]},
    "zoned": {"y": "y", "x": ["moment"]},
    "period": {"y": "y", "x": ["month"]},
    "duration": {"y": "y", "x": ["wait"]},
    "dates as text": {"formula": "y ~ x + day"},
    "dates as trend and cluster": {"y": "y", "x": ["day"], "cluster": "day"},
    "index": {"formula": "y ~ x + id"},
    "default": {"y": "y"},
}
TYPED_ONLY = {"float32", "ordered", "integer category", "default"}
"""What a format without types, or without pandas' types, cannot say."""


def table(rows):
    rng = np.random.default_rng(rows)
    place = np.arange(rows)
    late = place >= rows - 5
    x, (a, b) = rng.normal(size=rows), rng.uniform(1, 2, (2, rows)).astype(np.float32)
    start = pd.Timestamp("2024-01-01", tz=INDIA)
    frame = pd.DataFrame(
        {
            "y": 2 * x + a + rng.normal(size=rows),
            "x": x,
            "a": a,
            "b": b,
            "total": a + b,
            "count": pd.array(rng.integers(0, 9, rows), "Int64"),
            "flag": rng.random(rows) < 0.4,
            "grade": pd.Categorical(
                np.where(late, "low", rng.choice(GRADES[1:], rows)), GRADES, ordered=True
            ),
            "dose": pd.Categorical(np.where(late, 2, rng.choice([10, 100], rows))),
            "drug": np.array(["None", "aspirin", "é"])[place % 3],
            "moment": start + pd.to_timedelta(rng.integers(0, 10**7, rows), "s"),
            "month": pd.PeriodIndex.from_ordinals(rng.integers(620, 660, rows), freq="M"),
            "wait": pd.to_timedelta(rng.integers(0, 300_000, rows), "s"),
            "day": (np.datetime64("2024-02-20") + rng.integers(0, 15, rows)).astype(str),
        },
        index=pd.Index(rng.permutation(rows) * 3, name="id"),
    )
    # Each column's gap is at the head, in the middle or near the tail.
    gaps = {"x": 0, "day": 0, "drug": 1, "count": rows // 2, "month": rows // 2, "grade": 7, "dose": 8}
    for name, row in (gaps | {"moment": rows - 6, "wait": rows - 7}).items():
        frame.iloc[row, frame.columns.get_loc(name)] = None
    return frame


def flat(frame):
    """With only the types that every database has."""
    frame = frame.reset_index()
    return frame.assign(
        month=frame.month.dt.to_timestamp(),
        moment=frame.moment.dt.tz_convert("UTC"),
        dose=frame.dose.astype("Int64"),
    )


def pieces(frame):
    cuts = [0, 0, 1, 9, len(frame) // 2, len(frame) - 3, len(frame)]
    return [frame.iloc[start:stop] for start, stop in itertools.pairwise(cuts)]


def in_polars(frame):
    return pl.from_pandas(flat(frame)).with_columns(
        pl.col("grade").cast(pl.String).cast(pl.Enum(GRADES)),
        pl.col("dose").cast(pl.String).cast(pl.Enum(["2", "10", "100"])),
        pl.col("moment").dt.convert_time_zone("Asia/Kolkata"),
    )


def as_text(frame):
    """As a text file or SQLite holds it."""
    frame = frame.reset_index()
    return frame.assign(
        moment=frame.moment.map(pd.Timestamp.isoformat, na_action="ignore"),
        month=frame.month.map(str, na_action="ignore"),
        wait=frame.wait.dt.total_seconds(),
        dose=frame.dose.astype("Int64"),
    )


def saved(write, name):
    def source(frame, folder):
        write(frame, str(folder / name))
        return folder / name

    return source


def _write_stream(frame, path):
    arrow = pa.Table.from_pandas(frame)
    with ipc.new_stream(path, arrow.schema) as stream:
        stream.write_table(arrow, max_chunksize=17)


def _parquet_files(frame, folder):
    for number, piece in enumerate(pieces(frame)):
        piece.to_parquet(folder / f"{number}.parquet")
    return folder / "*.parquet"


def _dataset(frame, folder):
    ds.write_dataset(
        pa.Table.from_pandas(frame), folder, format="parquet", max_rows_per_file=20, max_rows_per_group=9
    )
    return ds.dataset(folder)


def _partitioned(frame, folder):
    frame.to_parquet(folder / "sales", partition_cols=["flag", "drug"])
    return folder / "sales"


def _write_stata(frame, path):
    frame = flat(frame)
    frame = frame.assign(
        moment=frame.moment.dt.tz_localize(None),
        wait=frame.wait.dt.total_seconds(),
        grade=frame.grade.astype(object).fillna(""),
        drug=frame.drug.fillna(""),
        day=frame.day.fillna(""),
    )
    frame.to_stata(path, write_index=False, convert_dates={"moment": "tc", "month": "tm"}, version=118)


def _write_spss(frame, path):
    frame = flat(frame)

    def seconds(times):
        return (times - pd.Timestamp("1970-01-01")).dt.total_seconds() + 12_219_379_200

    frame = frame.assign(
        moment=seconds(frame.moment.dt.tz_localize(None)),
        month=seconds(frame.month),
        wait=frame.wait.dt.total_seconds(),
        grade=frame.grade.cat.codes.replace(-1, np.nan),
        flag=frame.flag.astype(float),
    ).astype({"count": float, "dose": float})
    formats = {"moment": "DATETIME20", "month": "MOYR8", "wait": "TIME11"}
    labels = {"grade": dict(enumerate(GRADES))}
    pyreadstat.write_sav(
        frame, path, variable_format=formats, variable_value_labels=labels, row_compress=True
    )


def _sqlite(frame, folder):
    with contextlib.closing(sqlite3.connect(folder / "data.db")) as connection:
        as_text(frame).to_sql("t", connection, index=False)
    return cm.sql("SELECT * FROM t", folder / "data.db")


def _duckdb(frame, folder):
    with duckdb.connect(folder / "data.duckdb") as connection:
        connection.register("frame", flat(frame))
        connection.execute("CREATE TABLE t AS FROM frame")
    return cm.sql("SELECT * FROM t", folder / "data.duckdb")


def _dask(frame, _):
    import dask
    import dask.dataframe as dd

    parts = pieces(frame)
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda number: parts[number], range(len(parts)), meta=frame.iloc[:0])


# How to make each source, and the models that its format cannot express.
ALL = set()
SOURCES = {
    "dict of series": (lambda frame, _: dict(frame.reset_index().items()), {"default"}),
    "pandas pieces": (lambda frame, _: pieces(frame), ALL),
    "pandas objects": (lambda frame, _: frame.astype(object), TYPED_ONLY),
    "Arrow-backed pandas": (lambda frame, _: flat(frame).convert_dtypes(dtype_backend="pyarrow"), TYPED_ONLY),
    "Polars": (lambda frame, _: in_polars(frame), {"default", "integer groups"}),
    "lazy Polars": (lambda frame, _: in_polars(frame).lazy(), {"default", "integer groups"}),
    "Arrow table": (lambda frame, _: pa.Table.from_pandas(frame), ALL),
    "Arrow dataset": (_dataset, ALL),
    "pandas' Parquet": (
        saved(lambda frame, path: frame.to_parquet(path, row_group_size=23), "a.parquet"),
        ALL,
    ),
    "pandas' Parquet in UTC": (
        saved(
            lambda frame, path: frame.assign(moment=flat(frame).moment.array).to_parquet(path), "a.parquet"
        ),
        ALL,
    ),
    "pandas' Parquet files": (_parquet_files, ALL),
    "Hive partitions": (_partitioned, {"default"}),
    "pandas' Feather": (
        saved(lambda frame, path: feather.write_feather(frame, path, chunksize=19), "a.feather"),
        ALL,
    ),
    "Arrow stream file": (saved(_write_stream, "a.arrows"), ALL),
    "Polars' Parquet": (
        saved(lambda frame, path: in_polars(frame).write_parquet(path, row_group_size=23), "a.parquet"),
        {"default", "integer groups"},
    ),
    "Polars' Feather": (
        saved(lambda frame, path: in_polars(frame).write_ipc(path), "a.feather"),
        {"default", "integer groups"},
    ),
    "Stata": (saved(_write_stata, "a.dta"), TYPED_ONLY - {"float32"}),
    "SPSS": (saved(_write_spss, "a.sav"), TYPED_ONLY),
    "CSV": (saved(lambda frame, path: as_text(frame).to_csv(path, index=False), "a.csv"), TYPED_ONLY),
    "JSON Lines": (
        saved(lambda frame, path: pl.from_pandas(as_text(frame)).write_ndjson(path), "a.jsonl"),
        TYPED_ONLY,
    ),
    "workbook": (saved(lambda frame, path: as_text(frame).to_excel(path, index=False), "a.xlsx"), TYPED_ONLY),
    "SQLite": (_sqlite, TYPED_ONLY),
    "DuckDB": (_duckdb, {"default", "integer category"}),
    "Dask": (_dask, ALL),
}


def assert_same_answers(source, frame, lost=ALL):
    for name, model in MODELS.items():
        if name in lost:
            continue
        found, expected = cm.regress(source, **model), cm.regress(frame, **model)
        assert list(found.terms) == list(expected.terms), name
        assert getattr(found, "keys", None) == getattr(expected, "keys", None), name
        assert (np.all(found.n == expected.n), found.n_dropped) == (True, expected.n_dropped), name
        np.testing.assert_allclose(found.coef, expected.coef, rtol=1e-11, err_msg=name)
        np.testing.assert_allclose(found.se, expected.se, rtol=1e-11, err_msg=name)
