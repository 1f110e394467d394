import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parents[1] / "regression" / "r"
DATA, R = str(FOLDER / "synthetic.csv"), json.loads((FOLDER / "expected.json").read_text())
MODEL = ["regress", DATA, "-y", "y", "-x", "a,b", "-x", "c"]
BLOCKS = ["cca", "--cov", "4 2 2; 2 4 3; 2 3 9", "--names", "x1,x2,y", "-x", "x*", "-y", "y"]


def run(*arguments, **options):
    command = [sys.executable, "-m", "comoment", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def figures(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_the_report_states_its_rows_and_figures():
    report = run(*MODEL).stdout
    assert "n = 148" in report
    assert "2 rows (a 2)" in report
    assert f"{R['models']['plain']['r2']:.4f}" in report


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], R["models"]["plain"]),
        (["--weights", "w", "--no-intercept"], R["models"]["weighted_origin"]),
        (["--counts", "k"], R["models"]["counts"]),
        (["--se", "hc3"], R["inference"]["plain"]["HC3"]),
        (["--cluster", "firm"], R["inference"]["plain"]["CR1"]),
        (["--absorb", "firm", "--weights", "w"], {"se": R["absorbed"]["classical"]}),
    ],
)
def test_json_has_rs_standard_errors(flags, expected):
    close(figures(*MODEL, *flags)["se"], expected["se"])


def test_a_formula_on_standard_input():
    formula = "y ~ a * channel + factor(size)"
    close(
        figures("regress", "-", "--formula", formula, input=Path(DATA).read_text())["coef"],
        R["formulas"][formula]["coef"],
    )


def test_tests_partials_and_diagnostics(tmp_path):
    asked = ["--test", "a = b", "--test", "2*a + c = 1", "--partials", "--residuals", tmp_path / "rows.csv"]
    found = figures(*MODEL, *asked)
    close(found["test"]["f"], R["inference"]["plain"]["classical"]["test"])
    close(found["partials"]["partial"][1], R["partial_b"])
    close(found["diagnostics"]["breusch_pagan"]["p"], R["breusch_pagan"][1])
    rows = np.genfromtxt(tmp_path / "rows.csv", delimiter=",", skip_header=1)
    close(np.delete(rows[:, 0], [4, 76]), R["inference"]["plain"]["residuals"])
    assert "Breusch–Pagan" in run(*MODEL, *asked).stdout


def test_steps_groups_ridge_and_several_responses():
    steps = figures("regress", DATA, "-y", "y", "--step", "a", "--step", "b,c", "--step", "channel")
    close(steps["f_change"], [step["f_change"] for step in R["steps"]])
    assert figures(*MODEL, "--by", "channel")["keys"] == ["app", "shop", "web"]
    close(figures(*MODEL, "--ridge", "0.3")["std_coef"][1:], R["ridge"]["std_coef"])
    close(figures(*MODEL, "-y", "w")["coef"][0], R["models"]["plain"]["coef"])


def test_cca_with_one_y_is_the_multiple_correlation():
    close(figures("cca", DATA, "-x", "a,b,c", "-y", "y")["correlations"], [R["models"]["plain"]["r2"] ** 0.5])
    close(
        figures("cca", DATA, "-x", "b", "-y", "y", "--partial", "a,c")["correlations"], [abs(R["partial_b"])]
    )
    blocks = figures(*BLOCKS)
    close(np.ravel(blocks["x_weights"]), np.array([1, 4]) / 84**0.5)
    assert blocks["n"] is None


def test_describe_says_what_was_read_and_skips_empty_columns(tmp_path):
    (tmp_path / "odd.csv").write_text("x;z;name;unused\n1,5;2;p;\n2,5;;q;\n3,5;4;r;\n4,5;9;s;\n")
    found = figures("describe", tmp_path / "odd.csv")
    assert (found["n"], found["missing"], found["mean"][1]) == (3, {"z": 1}, 5)
    assert [(column["name"], column["n"], column["mean"]) for column in found["columns"]][:3] == [
        ("x", 4, 3), ("z", 3, 5), ("name", None, None),
    ]  # fmt: skip
    assert "decimal" in run("describe", tmp_path / "odd.csv").stdout


def test_explain_check_and_worksheets(tmp_path):
    assert "√21/9" in run(*BLOCKS, "--explain").stdout
    assert run(*BLOCKS, "--check", "rho2=0.26", "--check", "rho=√21/9").returncode == 0
    wrong = run(*BLOCKS, "--explain", "--check", "rho2=0.29", "--json")
    assert (wrong.returncode, json.loads(wrong.stdout)["check"]["ok"]) == (1, False)
    run(*BLOCKS, "--explain", "--lang", "ja", "--blank", "-o", tmp_path / "sheet.html")
    assert "正準相関係数" in (tmp_path / "sheet.html").read_text()
    sums = run(
        "regress", "--sums", "x=15, z=20, x^2=55, xz=66, z^2=86", "--n", "5", "--explain", "--check", "a=3/5"
    )
    assert sums.returncode == 0


def test_a_printed_table_is_analysed_with_stats_and_refused_as_rows(reference):
    table = reference / "tables" / "apa_attitude.txt"
    found = figures("regress", "--stats", table, "--n", "30", "-y", "rating")
    close(found["coef"][-1], -0.188103673334)
    assert found["rounding"]["rows"]
    for path in (reference / "tables").glob("*_*"):
        assert "--stats" in run("regress", path, "-y", "rating").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["regress", "absent.csv", "-y", "y"], "absent.csv"),
        (["regress", DATA, "-y", "chanel"], 'nearest: "channel"'),
        (["regress", DATA], "Name the response"),
        (["regress", "-y", "y"], "Give one source"),
        ([*MODEL, "--explain", "--se", "HC1"], "--se does not apply"),
        (["regress", DATA, "-y", "y", "--step", "a", "--test", "a"], "--test does not apply"),
        ([*MODEL, "-o", "report.xyz"], ".html"),
        (["cca", DATA, "-x", "a"], "both sets"),
        (["regress", DATA, "-y", "\x1b[2J"], r"\x1b[2J"),
    ],
)
def test_a_refusal_goes_to_stderr_without_a_traceback(arguments, message):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("command", [[], ["regress"], ["cca"], ["describe"], ["summarize"]])
def test_help_has_examples_and_loads_nothing_heavy(command):
    done = run(*command, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Examples:" in done.stdout
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"numpy", "numba", "polars", "rich"}


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
def test_a_slow_read_shows_progress_on_a_terminal_and_leaves_stdout_clean():
    code = """
import time, comoment as cm
from comoment.cli.progress import progress_bar
def slowly():
    for _ in range(10):
        time.sleep(0.12)
        yield {"x": [1, 2]}
with progress_bar():
    print(cm.moments(slowly()).n)
"""
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    done = subprocess.run(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=terminal, env=environment
    )
    os.close(terminal)
    assert done.stdout == b"20\n"
    assert b"20 rows" in os.read(screen, 1 << 16)


@pytest.mark.parametrize("flags", [["--stats"], ["--explain", "--stats"]])
def test_a_report_never_replaces_its_input(tmp_path, flags):
    table = tmp_path / "table.txt"
    table.write_text("  x  y\nx 1\ny .5 1\n")
    assert "is the data itself" in run("regress", "-y", "y", "-o", table, *flags, table).stderr
    assert ".5" in table.read_text()


def test_a_report_file_holds_the_extra_results_too(tmp_path):
    run(*MODEL, "--test", "a = b", "-o", tmp_path / "report.md")
    assert "Wald test" in (tmp_path / "report.md").read_text()
