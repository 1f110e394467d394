"""Print how a command's time and peak memory grow with the rows, and what it costs to start."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from harness import best_time, shown
from synthetic import file, matrix

import comoment as cm

# Linux counts a child's memory from before it starts its own program, so the child reports its own peak.
REPORTING = """
import atexit, sys
from comoment.cli import main
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr))
main()
"""


def python(*arguments: str, **settings: str) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=os.environ | settings, capture_output=True, check=True, text=True
    ).stderr


def growth(kind: str, rows: int) -> str:
    path = file(rows, 10, kind)
    seconds, kilobytes = best_time(lambda: python("-c", REPORTING, "regress", path, "-y", "y"))
    size = os.path.getsize(path) / 1e6
    if rows > 4_000_000:
        os.remove(path)
    return f"| {kind} | {rows:,} | {size:,.0f} MB | {shown(seconds)} | {int(kilobytes) / 1000:.0f} MB |"


def first_run(path: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        python("-m", "comoment", "regress", path, "-y", "y", COMOMENT_CACHE=cache)
        return time.perf_counter() - began


def saved_summary() -> float:
    with tempfile.TemporaryDirectory() as folder:
        cm.moments(np.asarray(matrix(5000, 99))).save(path := f"{folder}/wide.moments")
        return best_time(lambda: cm.regress(path, y="x99").p)[0]


if __name__ == "__main__":
    print("| File | Rows | Size | Whole command | Peak memory |\n|---|--:|--:|--:|--:|")
    for kind in ("csv", "parquet"):
        for rows in (4_000_000, 40_000_000):
            print(growth(kind, rows), flush=True)
    times = {
        "`import comoment`, with Python's own start": best_time(lambda: python("-c", "import comoment"))[0],
        "`comoment --help`": best_time(lambda: python("-m", "comoment", "--help"))[0],
        "The first command on a large file, which compiles": first_run(file(4_000_000, 10, "csv")),
        "Load a 100-column summary and fit all of it": saved_summary(),
    }
    print(
        "\n| Job | Time |\n|---|--:|",
        *[f"| {job} | {shown(seconds)} |" for job, seconds in times.items()],
        sep="\n",
    )
