"""No default call replaces a file that comoment did not write."""

import csv
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import comoment as cm
from comoment._files import authorship, writing
from comoment._report import export
from comoment.cli.app import app

EXTENSIONS = ["csv", "json", "txt", "md", "tex", "html"]
MODEL = ["regress", "s.csv", "-y", "y", "-x", "x"]
NOT_OWN = r"not known to be comoment's own.*overwrite=True \(--overwrite\)"


@pytest.fixture(autouse=True)
def folder(small, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    small.to_csv("s.csv", index=False)
    small.to_csv("a.csv", index=False)
    Path("table.txt").write_text("  x  y\nx 1\ny .5 1\n")


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def fit(data="s.csv", **options):
    return cm.regress(data, "y ~ x", **options)


def write(result, path, **options):
    style = "apa" if path.endswith("html") else "full"  # Such a page needs no plots, which are slow.
    result.write(path, style=style, **options)


WAYS_TO_LOSE_A_FILE = {
    "a fit": lambda: fit().write("s.csv"),
    "a fit with arrays beside it": lambda: fit(weights=[1.0] * 12).write("s.csv"),
    "fits by group": lambda: fit(by="g").write("s.csv"),
    "one group's fit": lambda: fit(by="g")["a"].write("s.csv"),
    "a test": lambda: fit().test("x = 0").write("s.csv"),
    "partial correlations": lambda: fit().partials().write("s.csv"),
    "diagnostics": lambda: fit().diagnostics().write("s.csv"),
    "a CCA": lambda: cm.cca("s.csv", x="x", y="y").write("s.csv"),
    "a description": lambda: cm.describe("s.csv").write("s.csv"),
    "a summary's report": lambda: cm.moments("s.csv").write("s.csv"),
    "a fit of a summary": lambda: fit(cm.moments("s.csv")).write("s.csv"),
    "a saved summary": lambda: cm.moments("s.csv").save("s.csv"),
    "summarize": lambda: cm.summarize(pd.read_csv("s.csv"), "s.csv"),
    "a printed table": lambda: fit(cm.read_stats("table.txt")).write("table.txt"),
    "a worked solution": lambda: cm.worked.regress(cm.read_stats("table.txt")).write("table.txt"),
    "a frame": lambda: fit(pd.read_csv("s.csv")).write("s.csv"),
    "a lazy frame": lambda: fit(pl.scan_csv("s.csv")).write("s.csv"),
    "a query": lambda: fit(duckdb.sql("FROM 's.csv'")).write("s.csv"),
    "another spelling": lambda: fit().write(Path("..", "work", "s.csv")),
    "-o *.csv": lambda: run("regress", "-y", "y", "-x", "x", "-o", "a.csv", "s.csv"),
    "--residuals": lambda: run(*MODEL, "--residuals", "a.csv"),
    "--explain": lambda: run(*MODEL, "--explain", "-o", "table.txt"),
    "summarize -o *.csv": lambda: run("summarize", "-o", "a.csv", "s.csv"),
}


@pytest.mark.parametrize("way", WAYS_TO_LOSE_A_FILE)
def test_a_users_file_is_left_as_it_was(way):
    before = contents()
    with pytest.raises(cm.ComomentError, match="the data itself|left as it is"):
        WAYS_TO_LOSE_A_FILE[way]()
    assert contents() == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_the_data_is_the_data(link):
    link("s.csv", "link.csv")
    with pytest.raises(cm.ComomentError, match="the data itself"):
        fit().write("link.csv", overwrite=True)


@pytest.mark.parametrize(("stream", "mode"), [("stdin", "rb"), ("stdout", "ab")])
def test_a_file_that_a_standard_stream_is_redirected_to_is_not_replaced(stream, mode):
    before = contents()
    command = [sys.executable, "-m", "comoment", "describe", "-", "-o", "s.csv", "--overwrite"]
    with open("s.csv", mode) as file:
        streams = {"stdin": subprocess.DEVNULL, stream: file}
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, **streams)
    assert done.returncode == 1
    assert ("the data itself" if stream == "stdin" else "standard output") in done.stderr
    assert contents() == before


def test_a_database_is_not_replaced(small):
    connection = sqlite3.connect("shop.txt")
    small.to_sql("sales", connection)
    connection.close()
    with pytest.raises(cm.ComomentError, match=NOT_OWN):
        run("describe", "--sql", "SELECT x FROM sales", "--db", "sqlite:///shop.txt", "-o", "shop.txt")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_own_output_is_replaced_until_it_is_edited(extension):
    path = Path(f"out.{extension}")
    path.touch()
    write(cm.moments("s.csv"), path.name)
    write(fit(), path.name)
    written = path.read_bytes()
    assert b"Intercept" in written

    path.write_bytes(edited := written.replace(b"Intercept", b"intercept"))  # The size is the same.
    with pytest.raises(cm.ComomentError, match=NOT_OWN):
        write(fit(), path.name)
    assert path.read_bytes() == edited
    write(fit(), path.name, overwrite=True)
    assert path.read_bytes() == written


def test_a_file_holds_nothing_but_the_report():
    for extension, text in {"md": fit().to_markdown(), "tex": fit().to_latex(), "txt": f"{fit()}\n"}.items():
        fit().write(f"out.{extension}")
        assert Path(f"out.{extension}").read_bytes() == text.encode()
    assert set(contents()) == {"a.csv", "s.csv", "table.txt", "out.md", "out.tex", "out.txt"}


def test_own_output_is_known_after_it_is_copied():
    fit().write("out.json")
    shutil.copyfile("out.json", "copy.json")
    cm.moments("s.csv").write("copy.json")
    assert "mean" in Path("copy.json").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has extended attributes in Python")
def test_own_output_is_known_where_the_home_folder_cannot_be_written(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("s.csv"))  # not a folder
    fit().write("out.json")
    cm.moments("s.csv").write("out.json")
    assert "mean" in Path("out.json").read_text()


def test_own_output_is_not_replaced_by_an_analysis_of_it():
    run(*MODEL, "--residuals", "r.csv")
    cm.describe("s.csv", ["x", "w", "y"]).write("d.csv")
    before = contents()
    for replace in (
        lambda: run("describe", "r.csv", "-o", "r.csv"),
        lambda: cm.describe("d.csv").write("d.csv"),
    ):
        with pytest.raises(cm.ComomentError, match="the data itself"):
            replace()
    assert contents() == before


@pytest.mark.parametrize("read", [pd.read_csv, pl.scan_csv])
def test_own_output_is_not_replaced_by_an_analysis_of_a_frame_read_from_it(read):
    fit(by="g").write("out.csv")
    before = contents()
    for result in (cm.regress(read("out.csv"), "coef ~ se"), cm.moments(read("out.csv"), ["coef", "r2"])):
        with pytest.raises(cm.ComomentError, match="may be the data itself"):
            result.write("out.csv")
    assert contents() == before
    fit(read("s.csv")).write("out.csv")
    assert contents() != before


def test_a_report_and_a_summary_do_not_replace_each_other():
    cm.summarize("s.csv", "kept.json")
    with pytest.raises(cm.ComomentError, match=NOT_OWN):
        fit().write("kept.json")
    fit().write("out.json")
    with pytest.raises(cm.ComomentError, match="not a saved summary"):
        cm.moments("s.csv").save("out.json")


def test_the_command_runs_twice_and_overwrites_when_asked():
    for _ in range(2):
        run(*MODEL, "-o", "out.md", "--residuals", "r.csv")
        run(*MODEL, "--explain", "-o", "steps.md")
    run(*MODEL, "-o", "table.txt", "--residuals", "a.csv", "--overwrite")
    assert Path("table.txt").read_text("utf-8").startswith("Linear regression")
    assert contents()["a.csv"] == contents()["r.csv"]


@pytest.mark.parametrize("second", ["out.csv", "./out.csv", "OUT.csv"])
def test_two_outputs_to_one_file_are_refused(second):
    before = contents()
    with pytest.raises(cm.ComomentError, match="-o and --residuals both name"):
        run(*MODEL, "-o", "out.csv", "--residuals", second, "--overwrite")
    assert contents() == before


def test_a_large_file_is_refused_without_being_read(monkeypatch):
    fit().write("out.csv")
    monkeypatch.setattr(authorship.hashlib, "file_digest", None)
    with pytest.raises(cm.ComomentError, match=NOT_OWN):
        fit().write("a.csv")


def test_a_stream_that_fails_leaves_the_old_file_and_no_draft():
    def parts():
        yield {"a": [1]}
        raise cm.ComomentError("a bad row")

    fit().write("out.csv")
    before = contents()
    with pytest.raises(cm.ComomentError, match="a bad row"), writing("out.csv") as file:
        export.write_csv(parts(), file)
    assert contents() == before


def test_a_file_that_appears_during_a_stream_is_kept():
    def write_while_another_does():
        with writing("out.csv") as file:
            file.write(b"ours")
            Path("out.csv").write_text("theirs")

    with pytest.raises(cm.ComomentError, match=NOT_OWN):
        write_while_another_does()
    assert Path("out.csv").read_text() == "theirs"


def test_long_and_short_runs_of_rows_make_one_table_with_every_bit():
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_010) * 10.0 ** rng.integers(-300, 300, 20_010)
    values[[0, -1]], values[[1, -2]] = np.nan, -np.inf
    rows = np.arange(len(values))
    with writing("out.csv") as file:
        export.write_csv(
            ({"row": rows[at], "=v": values[at]} for at in (slice(20_000), slice(20_000, None))), file
        )
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        header, *lines = csv.reader(file)
    assert header == ["row", "'=v"]
    assert [int(row) for row, _ in lines] == rows.tolist()
    assert lines[0][1] == lines[-1][1] == ""
    assert [float(value) for _, value in lines[1:-1]] == values[1:-1].tolist()
