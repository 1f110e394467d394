"""Regressions that start from a file or a database."""

import sqlite3
from typing import Any

import duckdb
import pandas as pd
import peers
import polars as pl
from harness import FILES, MORE, TWICE, Goal, Limit, Race, job
from in_memory import slopes
from synthetic import Draw, Span, by, names, short

import comoment as cm

_SCANS = {"csv": pl.scan_csv, "parquet": pl.scan_parquet}


def _lazy(path: str, kind: str) -> pl.LazyFrame:
    return pl.read_excel(path).lazy() if kind == "xlsx" else _SCANS[kind](path)


def _bare_scan(path: str, kind: str) -> Limit:
    def scan() -> None:
        for _ in _lazy(path, kind).collect_batches():
            pass

    return Limit("a scan", scan)


def from_file(draw: Draw, kind: str, cells: int, columns: Span) -> Race:
    rows, p = draw.shape(cells, columns)
    path, x = draw.file(draw.table(rows, p), kind), names(p)

    def with_pandas() -> Any:
        data = pd.read_csv(path) if kind == "csv" else pd.read_parquet(path)
        return peers.statsmodels(data[x], data["y"])

    rivals = {"Polars + polars-ds": lambda: peers.polars_ds_report(_lazy(path, kind), x)}
    if cells <= 100_000 and kind != "xlsx":  # otherwise it is far slower
        rivals["pandas + statsmodels"] = with_pandas
    return Race(by(rows, p), lambda: slopes(cm.regress(path, y="y", x=x)), rivals, _bare_scan(path, kind))


def everyday_csv(draw: Draw, rows: int) -> Race:
    """As R writes it: with an id, quoted text, counts and NA."""
    table, x, path = draw.labelled(draw.size(rows), 3, 5, text=True), names(3), draw.folder / "everyday.csv"
    is_known = pl.Series(draw.random.random(len(table)) > 0.02)
    table = table.with_columns((pl.col("x0") * 100).cast(int), pl.when(is_known).then("x1")).with_row_index(
        "id"
    )
    table.write_csv(path, float_precision=4, null_value="NA", quote_style="non_numeric")

    def with_polars_ds() -> Any:
        return peers.polars_ds_report(pl.scan_csv(path, null_values="NA").select(*x, "y").drop_nulls(), x)

    rivals = {"Polars + polars-ds": with_polars_ds}
    return Race(by(len(table), 3), lambda: slopes(cm.regress(path, y="y", x=x)), rivals)


def from_folder(draw: Draw) -> Race:
    count, rows, x = draw.size(10_000), draw.size(50), names(4)
    for place, part in enumerate(draw.table(count * rows, 4).iter_slices(rows)):
        part.write_csv(draw.folder / f"part{place:05}.csv", float_precision=6)
    files = str(draw.folder / "*.csv")
    rivals = {"Polars + polars-ds": lambda: peers.polars_ds_report(pl.scan_csv(files), x)}
    shape = f"{short(count)} files of {by(rows, 4)}"
    return Race(shape, lambda: slopes(cm.regress(files, y="y", x=x)), rivals, _bare_scan(files, "csv"))


def robust_responses(draw: Draw) -> Race:
    rows, x = draw.size(400_000), names(24)
    path = draw.file(draw.table(rows, 24), "csv")

    def with_polars_ds() -> Any:
        table = pl.read_csv(path).lazy()
        copies = [table.with_columns(y=response) for response in x[4:]]
        return [peers.polars_ds_report(copy, x[:4], "hc1_se", std_err="hc1") for copy in copies]

    def ours() -> Any:
        return cm.regress(path, y=x[4:], x=x[:4], se="HC1").se[:, 1:]

    return Race(
        f"{by(rows, 4)}, 20 responses", ours, {"Polars + polars-ds": with_polars_ds}, _bare_scan(path, "csv")
    )


def from_database(draw: Draw, kind: str, rows: int) -> Race:
    table, x, query = draw.table(draw.size(rows), 5), names(5), "SELECT * FROM t"
    if kind == "SQLite":
        connection: Any = sqlite3.connect(":memory:")
        table.to_pandas().to_sql("t", connection, index=False)
    else:
        connection = duckdb.connect()
        connection.from_arrow(table.to_arrow()).create("t")

    def with_pandas() -> Any:
        data = pd.read_sql(query, connection) if kind == "SQLite" else connection.sql(query).df()
        return peers.statsmodels(data[x], data["y"])

    def fetch() -> None:
        for _ in connection.execute(query) if kind == "SQLite" else connection.sql(query).to_arrow_reader():
            pass

    rivals = {
        "pandas + statsmodels": with_pandas,
        "Polars + polars-ds": lambda: peers.polars_ds_report(pl.read_database(query, connection).lazy(), x),
    }

    def ours() -> Any:
        return slopes(cm.regress(cm.sql(query, connection), y="y", x=x))

    return Race(by(len(table), 5), ours, rivals, Limit("a fetch", fetch))


LARGE_FILE, NO_SLOWER = Goal(ahead=2, within=1.15), Goal(ahead=1)
for _kind, _name in [("csv", "CSV"), ("parquet", "Parquet")]:
    job(MORE, f"{_name}, 3 columns", LARGE_FILE, from_file, _kind, 25_000_000, 2)
    job(FILES, _name, LARGE_FILE, from_file, _kind, 40_000_000, (8, 14))
    job(MORE, f"{_name}, up to 100 columns", LARGE_FILE, from_file, _kind, 25_000_000, 99)
    job(MORE, f"{_name}, up to 100 rows", NO_SLOWER, from_file, _kind, 600, (5, 5))
job(FILES, "CSV, up to 10k rows", NO_SLOWER, from_file, "csv", 60_000, (5, 5))
job(FILES, "CSV, up to 10k rows, with text and NA", NO_SLOWER, everyday_csv, 10_000)
job(MORE, "Parquet, up to 10k rows", NO_SLOWER, from_file, "parquet", 60_000, (5, 5))
job(FILES, "A folder of small CSV files", Goal(ahead=1 / 1.5), from_folder)
job(MORE, "CSV, several responses with HC1", TWICE, robust_responses)
job(FILES, "xlsx", NO_SLOWER, from_file, "xlsx", 300_000, (4, 7))
job(MORE, "xlsx, up to 100 rows", NO_SLOWER, from_file, "xlsx", 600, (5, 5))
job(MORE, "SQLite", TWICE, from_database, "SQLite", 300_000)
job(FILES, "DuckDB", TWICE, from_database, "DuckDB", 5_000_000)
