"""A fit in a forked child either works or is refused at once."""

import json
import subprocess
import sys

import pytest

SCRIPT = """
import json, os, signal, sqlite3, sys, warnings
import pandas as pd, polars as pl, pyarrow as pa
import comoment as cm

warnings.simplefilter("ignore")
path, parent = sys.argv[1:]
short = {"g": ["a", "b", "a", "b"], "y": [1.0, 3, 1, 3]}
long = {name: values * 1000 for name, values in short.items()}
with open(path, "w") as file:
    file.write("g,y\\n" + "a,1\\nb,3\\n" * 2)

def query():
    connection = sqlite3.connect(":memory:")
    pd.DataFrame(short).to_sql("t", connection)
    return cm.sql("SELECT * FROM t", connection)

sources = {
    "dict": lambda: long, "pandas": lambda: pd.DataFrame(long), "Polars": lambda: pl.DataFrame(long),
    "Arrow": lambda: pa.table(long), "SQLite": query, "file": lambda: path, "lazy": lambda: pl.LazyFrame(short),
    "dates as text": lambda: {"g": ["1970-01-01", "1970-01-02"] * 2, "y": short["y"]},
}
if parent == "uses Polars":
    pl.read_csv(path)
else:
    cm.regress(path if parent == "reads" else short, y="y", x="g")
outcomes = {}
for name, make in sources.items():
    if not (child := os.fork()):
        signal.alarm(30)
        try:
            os._exit(0 if cm.regress(make(), y="y", x="g").coef.tolist() == [1, 2] else 1)
        except cm.ComomentError as refusal:
            os._exit(2 if 'get_context("spawn")' in str(refusal) else 1)
    outcomes[name] = {0: "works", 2: "refused"}.get(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), "failed")
print(json.dumps(outcomes))
"""


def outcomes(folder, parent):
    command = [sys.executable, "-c", SCRIPT, folder / "a.csv", parent]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("parent", ["reads", "uses Polars"])
def test_after_the_parent_has_read_a_file_only_what_needs_polars_threads_is_refused(parent, tmp_path):
    found = outcomes(tmp_path, parent)
    refused = {"file", "lazy", "dates as text"}
    assert found == {name: "refused" if name in refused else "works" for name in found}


def test_everything_works_if_the_parent_has_only_imported_polars(tmp_path):
    assert set(outcomes(tmp_path, "waits").values()) == {"works"}
