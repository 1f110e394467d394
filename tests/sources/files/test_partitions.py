"""Columns that are written in the names of folders. All the data is synthetic."""

import datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import comoment as cm

FRAME = pl.DataFrame(
    {
        "x": [1.0, 4, 2, 8, 5, 7, 3, 9],
        "year": [9, 9, 10, 10, 12, 12, 9, None],
        "shop": ["a/b=c", "é", "a/b=c", "é", None, "é", "é", "é"],
        "day": [datetime.date(2024, 1, day) for day in (1, 1, 2, 2, 5, 5, 5, 9)],
        "y": [2.0, 7, 1, 8, 2, 8, 1, 8],
    }
)
KEYS = ["year", "shop", "day"]


def with_duckdb(folder, format):
    with duckdb.connect() as connection:
        connection.register("t", FRAME.to_arrow())
        connection.execute(f"COPY t TO '{folder}' (FORMAT {format}, PARTITION_BY (year, shop, day))")
    return folder / "**" / f"*.{format}"


def with_pyarrow(folder):
    FRAME.to_pandas().astype({"year": "Int64", "day": str}).to_parquet(folder, partition_cols=KEYS)
    return folder


def with_polars(folder):
    FRAME.write_parquet(folder, partition_by=KEYS)
    return folder


WRITERS = {
    "PyArrow": with_pyarrow,
    "Polars, which keeps the keys in the files": with_polars,
    "DuckDB": lambda folder: with_duckdb(folder, "parquet"),
    "DuckDB's CSV": lambda folder: with_duckdb(folder, "csv"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_partitions_are_columns(writer, tmp_path):
    data = WRITERS[writer](tmp_path / "sales")
    for formula in ("y ~ x + year", "y ~ shop + day", "year ~ day", "y ~ C(year)"):
        found, expected = cm.regress(data, formula), cm.regress(FRAME, formula)
        assert (found.terms, found.n, found.n_dropped) == (expected.terms, expected.n, expected.n_dropped)
        np.testing.assert_allclose(found.coef, expected.coef, rtol=1e-12)
    assert cm.moments(data, "y", by="year").keys == (9, 10, 12)
    assert cm.moments(data, "y", where="year > 9").n == 4
    assert cm.moments(cm.file(data, na=12), "year").mean[0] == 9.4
    assert cm.regress(cm.file(data, text="year"), "y ~ year").terms[1:] == ["year[10]", "year[12]"]


def test_a_summary_of_partitions_has_their_columns(tmp_path):
    data = with_pyarrow(tmp_path / "sales")
    summary = cm.summarize(data, tmp_path / "a.moments", columns=["year", "y"], by="shop")
    np.testing.assert_allclose(summary.mean, cm.moments(FRAME, ["year", "y"], by="shop").mean, rtol=1e-15)
    assert cm.summarize(data, tmp_path / "b.moments").names == cm.moments(data).names == ["x", "y", "year"]


def test_a_folder_that_all_the_files_share_is_a_column_only_by_name(tmp_path):
    folder = tmp_path / "run=03"
    folder.mkdir()
    FRAME.select("x", "y").write_parquet(folder / "a.parquet")
    assert cm.regress(folder, y="y").terms == ["Intercept", "x"]
    assert cm.moments(folder, "y", by="run").keys == ("03",)


def test_a_file_in_which_a_column_is_empty_does_not_decide_its_type(tmp_path):
    pd.DataFrame({"x": [None], "y": [1.0]}).to_parquet(tmp_path / "1.parquet")
    FRAME.select("x", "y").write_parquet(tmp_path / "2.parquet")
    fit = cm.regress(tmp_path, y="y")
    assert (fit.terms, fit.n, fit.n_dropped) == (["Intercept", "x"], 8, 1)
