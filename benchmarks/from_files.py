"""Races that start from a file or a database, in this process and as whole commands."""

import json
import sqlite3
import subprocess
import sys
from typing import Any

import duckdb
import pandas as pd
import peers
import polars as pl
from harness import Race, case
from in_memory import slopes
from synthetic import FOLDER, file, frame, matrix, names

import comoment as cm

SCANS = {"csv": pl.scan_csv, "parquet": pl.scan_parquet}


def bare_scan(path: str, kind: str) -> None:
    for _ in SCANS[kind](path).collect_batches():
        pass


def from_file(rows: int, p: int, kind: str) -> Race:
    path, x = file(rows, p, kind), names(p)

    def with_pandas() -> Any:
        data = pd.read_excel(path, engine="openpyxl") if kind == "xlsx" else getattr(pd, f"read_{kind}")(path)
        return peers.statsmodels(data[x], data["y"])

    def read() -> pl.LazyFrame:
        return pl.read_excel(path).lazy() if kind == "xlsx" else SCANS[kind](path)

    rivals = {
        "Polars + polars-ds": lambda: peers.polars_ds_report(read(), x),
        "pandas + statsmodels": with_pandas,
    }
    floor = read if kind == "xlsx" else lambda: bare_scan(path, kind)
    return Race(lambda: slopes(cm.regress(path, y="y", x=x)), rivals, floor)


def from_database(rows: int, kind: str) -> Race:
    table, x, query = frame(matrix(rows, 5)), names(5), "SELECT * FROM t"
    FOLDER.mkdir(exist_ok=True)
    if kind == "SQLite":
        connection: Any = sqlite3.connect(":memory:")
        table.to_pandas().to_sql("t", connection, index=False)
    else:
        connection = duckdb.connect()
        connection.from_arrow(table.to_arrow()).create("t")

    def with_pandas() -> Any:
        data = pd.read_sql(query, connection) if kind == "SQLite" else connection.sql(query).df()
        return peers.statsmodels(data[x], data["y"])

    rivals = {
        "pandas + statsmodels": with_pandas,
        "Polars + polars-ds": lambda: peers.polars_ds_report(pl.read_database(query, connection).lazy(), x),
    }

    def fetch() -> None:
        for _ in connection.execute(query) if kind == "SQLite" else connection.sql(query).to_arrow_reader():
            pass

    return Race(lambda: slopes(cm.regress(cm.sql(query, connection), y="y", x=x)), rivals, fetch)


def run(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


PANDAS_SCRIPT = """
import sys, pandas as pd, statsmodels.api as sm
data = getattr(pd, "read_" + sys.argv[2].replace("xlsx", "excel"))(sys.argv[1])
fit = sm.OLS(data["y"], sm.add_constant(data.drop(columns="y"))).fit()
fit.summary()
print(fit.params.tolist()[1:])
"""
POLARS_SCRIPT = """
import sys, polars as pl, polars_ds as pds
data = pl.read_excel(sys.argv[1]).lazy() if sys.argv[2] == "xlsx" else getattr(pl, "scan_" + sys.argv[2])(sys.argv[1])
report = pds.lin_reg_report(*data.collect_schema().names()[:-1], target="y", add_bias=True)
print(data.select(report.alias("fit")).unnest("fit").collect()["beta"].to_list()[:-1])
"""


def command(rows: int, p: int, kind: str, with_polars: bool = True) -> Race:
    path = file(rows, p, kind)
    scripts = {"pandas + statsmodels": PANDAS_SCRIPT} | (
        {"Polars + polars-ds": POLARS_SCRIPT} if with_polars else {}
    )
    rivals = {
        name: lambda code=code: json.loads(run("-c", code, path, kind)) for name, code in scripts.items()
    }
    return Race(
        lambda: json.loads(run("-m", "comoment", "regress", path, "-y", "y", "--json"))["coef"][1:], rivals
    )


case("CSV 4M × 11", from_file, 4_000_000, 10, "csv")
case("Parquet 4M × 11", from_file, 4_000_000, 10, "parquet")
case("CSV 9M × 3", from_file, 9_000_000, 2, "csv")
case("CSV 300k × 81", from_file, 300_000, 80, "csv")
case("Parquet 300k × 81", from_file, 300_000, 80, "parquet")
for _kind in ("csv", "parquet"):
    case(f"{_kind.title().replace('Csv', 'CSV')} 100 × 6", from_file, 100, 5, _kind)
    case(f"{_kind.title().replace('Csv', 'CSV')} 10k × 6", from_file, 10_000, 5, _kind)
case("xlsx 50k × 6", from_file, 50_000, 5, "xlsx")
case("SQLite 500k × 6", from_database, 500_000, "SQLite")
case("DuckDB 5M × 6", from_database, 5_000_000, "DuckDB")
case("Command, CSV 200 × 6, against pandas", command, 200, 5, "csv", False)
case("Command, CSV 10k × 6", command, 10_000, 5, "csv")
case("Command, CSV 4M × 11", command, 4_000_000, 10, "csv")
case("Command, Parquet 4M × 11", command, 4_000_000, 10, "parquet")
case("Command, xlsx 50k × 6", command, 50_000, 5, "xlsx")
