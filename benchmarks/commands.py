"""The command from start to exit, against the script that a user might write instead."""

import json
import os
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
import polars as pl
from harness import COMMAND, MORE, TWICE, Goal, Limit, Race, job
from other_analyses import NO_GOAL, exercise, printed_table
from synthetic import Draw, by, short

import comoment as cm

_READ = """
import sys, polars as pl
path, kind = sys.argv[1], sys.argv[1].rpartition(".")[2]
data = pl.read_excel(path).lazy() if kind == "xlsx" else getattr(pl, "scan_" + kind)(path)
"""
_SCAN = _READ + "for _ in data.collect_batches(): pass"
_FIT = (
    _READ
    + """
import polars_ds as pds
report = pds.lin_reg_report(*data.collect_schema().names()[:-1], target="y", add_bias=True)
print(data.select(report.alias("fit")).unnest("fit").collect()["beta"].to_list()[:-1])
"""
)
_RESIDUALS = (
    _READ
    + """
import polars_ds as pds
fitted = pds.lin_reg(*data.collect_schema().names()[:-1], target="y", add_bias=True, return_pred=True)
data.select(fitted.alias("fit")).unnest("fit").with_row_index().sink_csv(path + ".peer")
"""
)
_DESCRIBE = _READ + "data = data.collect(); print(data.describe(), data.corr(), file=sys.stderr)"
_CCA = (
    _READ
    + """
from statsmodels.multivariate.cancorr import CanCorr
values = data.collect().to_numpy()
print(CanCorr(values[:, :3], values[:, 3:]).corr_test(), file=sys.stderr)
"""
)
# Linux counts a child's memory from before it starts its own program, so the child reports its own peak.
_REPORTING_PEAK = """
import atexit
from comoment.cli import main
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
main()
"""
_IMPORTS = Limit("importing NumPy and Polars", lambda: _python("-c", "import numpy, polars"))


def _python(*arguments: str, **settings: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | settings, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def _race(shape: str, words: list[str], scripts: dict[str, str], limit: Limit | None = _IMPORTS) -> Race:
    """The second word is the file, which each script is given too."""

    def ours() -> None:
        _python("-m", "comoment", *words)

    def peak_memory() -> float | None:
        return int(_python("-c", _REPORTING_PEAK, *words).split()[-1]) * 1024 / 1e6

    rivals = {name: lambda code=code: _python("-c", code, words[1]) for name, code in scripts.items()}
    return Race(shape, ours, rivals, limit, peak_memory if sys.platform == "linux" else None)


def _scan(path: str) -> Limit:
    return Limit("a scan", lambda: _python("-c", _SCAN, path))


def regress(draw: Draw, kind: str, rows: int, copies: int = 1) -> Race:
    rows, p = draw.size(rows), draw.size((9, 11) if rows > 100_000 else (4, 7))
    path = draw.file(draw.table(rows, p), kind, copies=copies)
    shape, words = by(rows * copies, p), ["regress", path, "-y", "y"]
    if (megabytes := os.path.getsize(path) / 1e6) > 10:
        shape += f", {megabytes:,.0f} MB"
    if copies > 1:  # the peer holds every row in memory
        return _race(shape, words, {}, _scan(path))
    if rows < 100_000:  # the text report is what is timed, so the answers are compared here
        found = json.loads(_python("-m", "comoment", *words, "--json"))["coef"][1:]
        np.testing.assert_allclose(json.loads(_python("-c", _FIT, path)), found, rtol=1e-6)
    return _race(shape, words, {"Polars + polars-ds": _FIT}, _scan(path))


def first_run(draw: Draw) -> Race:
    table = draw.table(draw.size(1000), 5)
    command = ["-m", "comoment", "regress", draw.file(table, "csv"), "-y", "y"]

    def in_a_new_home() -> None:
        with tempfile.TemporaryDirectory() as home:
            _python(*command, HOME=home, XDG_CACHE_HOME=home, COMOMENT_CACHE=home)

    return Race(by(len(table), 5), in_a_new_home, limit=Limit("a later run", lambda: _python(*command)))


def on_a_file(draw: Draw, rows: int, command: str, flags: str, scripts: dict[str, str] | None = None) -> Race:
    """`flags` may name files in {folder}."""
    table = draw.table(draw.size(rows), 5)
    path = draw.file(table, "csv")
    words = [command, path, *[flag.format(folder=draw.folder) for flag in flags.split()]]
    return _race(by(len(table), 5), words, scripts or {}, _scan(path))


def firms_and_months(draw: Draw) -> Race:
    firms = draw.size(100_000)
    table = draw.labelled(20 * firms, 3, firms)
    table = table.with_columns(month=draw.random.integers(0, 120, len(table)))
    path = draw.file(table, "parquet")
    words = ["regress", path, "--formula", "y ~ x0 + x1 + x2 + C(month)", "--absorb", "g"]
    return _race(f"{short(len(table))} rows, {short(firms)} firms, 120 months", words, {}, _scan(path))


def from_summary(draw: Draw) -> Race:
    p, path = draw.size(100), draw.folder / "wide.moments"
    cm.moments(draw.table(5000, p)).save(path)
    return _race(f"{p} predictors", ["regress", str(path), "-y", "y"], {})


def from_printed_table(draw: Draw) -> Race:
    text, path = printed_table(draw), draw.folder / "table.txt"
    path.write_text(text)
    return _race(f"{len(text.splitlines()) - 2} variables", ["regress", "--stats", str(path), "-y", "y"], {})


def explain(draw: Draw, command: str, *flags: str) -> Race:
    table = pl.DataFrame(exercise(draw, 4))
    return _race(by(*table.shape), [command, draw.file(table, "csv"), "--explain", *flags], {})


def python_alone(draw: Draw, *arguments: str) -> Race:
    def ours() -> Any:
        _python(*arguments)

    return Race("", ours, limit=Limit("Python's start", lambda: _python("-c", "pass")))


FLAT_MEMORY = Goal(megabytes=400)
job(COMMAND, "regress, a small CSV file", Goal(ahead=1 / 1.5), regress, "csv", 500)
job(MORE, "regress, a CSV file of up to 10k rows", Goal(ahead=1 / 1.5), regress, "csv", 10_000)
job(MORE, "regress, xlsx", Goal(ahead=1 / 1.5), regress, "xlsx", 20_000)
job(COMMAND, "regress, a large CSV file", Goal(ahead=2, megabytes=400), regress, "csv", 4_000_000)
job(COMMAND, "regress, five times that", FLAT_MEMORY, regress, "csv", 4_000_000, copies=5)
job(MORE, "regress, a large Parquet file", Goal(ahead=2, megabytes=400), regress, "parquet", 4_000_000)
job(MORE, "regress, five times the Parquet", FLAT_MEMORY, regress, "parquet", 4_000_000, copies=5)
job(MORE, "regress, with a new home folder", Goal(within=1.1), first_run)
job(MORE, "regress --absorb, with month indicators", Goal(megabytes=1000), firms_and_months)
job(MORE, "regress --diagnostics", NO_GOAL, on_a_file, 1_000_000, "regress", "-y y --diagnostics")
_FLAGS = "-y y --residuals {folder}/residuals.csv"
job(
    MORE,
    "regress --residuals",
    FLAT_MEMORY,
    on_a_file,
    3_000_000,
    "regress",
    _FLAGS,
    {"polars-ds*": _RESIDUALS},
)
job(
    COMMAND,
    "regress, an HTML report with plots",
    NO_GOAL,
    on_a_file,
    10_000,
    "regress",
    "-y y -o {folder}/a.html",
)
job(MORE, "regress, a saved summary", NO_GOAL, from_summary)
job(MORE, "regress --stats", NO_GOAL, from_printed_table)
job(MORE, "regress --explain", NO_GOAL, explain, "regress", "-y", "y", "-x", "x0,x1")
job(MORE, "cca --explain", NO_GOAL, explain, "cca", "-x", "x0,x1", "-y", "x2,y")
job(
    MORE,
    "cca, a small CSV file",
    TWICE,
    on_a_file,
    500,
    "cca",
    "-x x0,x1,x2 -y x3,x4,y",
    {"statsmodels": _CCA},
)
job(MORE, "describe, a large CSV file", NO_GOAL, on_a_file, 3_000_000, "describe", "", {"Polars": _DESCRIBE})
job(MORE, "summarize, a large CSV file", NO_GOAL, on_a_file, 3_000_000, "summarize", "-o {folder}/a.moments")
job(MORE, "comoment --help", NO_GOAL, python_alone, "-m", "comoment", "--help")
job(MORE, "import comoment", NO_GOAL, python_alone, "-c", "import comoment")
