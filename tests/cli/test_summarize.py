import gzip
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from agreement import assert_same_fit, sales
from click.testing import CliRunner

import comoment as cm
from comoment._api import summarize as api
from comoment.cli.app import app

FRAME = sales(300).drop(columns="big")
SUMMARY = Path("s.moments")
APPEND = ["-o", "s.moments", "--append"]


@pytest.fixture(autouse=True)
def days(tmp_path, monkeypatch):
    """Three files of 100 rows, each from another shop."""
    (tmp_path / "feed").mkdir()
    monkeypatch.chdir(tmp_path / "feed")
    for day in range(3):
        FRAME[100 * day : 100 * day + 100].to_csv(f"day{day}.csv", index=False)


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)


def add(*arguments, **options):
    return run("summarize", *arguments, *APPEND, **options)


def start(*arguments, setup="pass"):
    code = f"{setup}; from comoment.cli import main; main()"
    command = [sys.executable, "-B", "-c", code, "summarize", *arguments, *APPEND]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def rows():
    return cm.load(SUMMARY).counts.sum()


def test_appends_take_columns_groups_and_weights_from_the_summary():
    add("day0.csv", "--columns", "x,y,day,shop", "--by", "store", "--weights", "w")
    add("day1.csv")
    assert add("day2.csv", "--by", "store").stdout.startswith(
        "s.moments: 292 rows, 6 columns, 4 groups. Added 97"
    )
    for by in (None, "store"):
        assert_same_fit(SUMMARY, FRAME, {"y": "y", "x": ["x", "day", "shop"], "weights": "w", "by": by})


@pytest.mark.parametrize("option", [["--columns", "y"], ["--by", "shop"], ["--counts", "store"]])
def test_options_that_contradict_the_summary_are_refused(option):
    add("day0.csv", "--columns", "x,y")
    with pytest.raises(cm.ComomentError, match="The summary's .* Leave the option out"):
        add("day1.csv", *option)


def test_a_formula_must_be_given_again():
    formula = "y ~ log(w) * shop + C(store)"
    add("day0.csv", "--formula", formula)
    with pytest.raises(cm.ComomentError, match="give it again"):
        add("day1.csv")
    add("day1.csv", "day2.csv", "--formula", formula)
    assert_same_fit(SUMMARY, FRAME, {"formula": formula})


def test_a_transform_learned_from_earlier_rows_cannot_be_extended():
    add("day0.csv", "--formula", "y ~ scale(w)")
    with pytest.raises(cm.ComomentError, match="depends on all the rows"):
        add("day1.csv", "--formula", "y ~ scale(w)")


def test_a_days_file_may_look_different():
    texts = [
        "y,code,day\n1,7b,2024-01-01\n2,7,2024-01-02\n",
        "Day,Y ,code,new\n2024-01-03,3,7,1\n2024-01-04,6,8,1\n",
        "y,code,day\n5,7,\n",
        "y,code,day\n",
    ]
    for number, text in enumerate(texts):
        Path(f"{number}.csv").write_text(text)
        add(f"{number}.csv", *["--columns", "y,code,day", "--text", "code"] * (number == 0))
    summary = cm.load(SUMMARY)
    assert (summary.names[1:4], summary.n_dropped) == (["code[7]", "code[7b]", "code[8]"], 1)
    assert list(summary.mean[:4]) == [3, 0.5, 0.25, 0.25]


def test_a_retry_a_copy_and_an_archive_are_skipped():
    add("day0.csv", "day1.csv", "--columns", "y")
    before = SUMMARY.read_bytes()
    shutil.copy("day0.csv", "copy.csv")
    Path("old.csv.gz").write_bytes(gzip.compress(Path("day1.csv").read_bytes()))
    assert add("day0.csv", "copy.csv", "old.csv.gz").stderr.count("Skipped") == 3
    assert SUMMARY.read_bytes() == before
    add("*.csv")
    assert rows() == 300


def test_copies_within_one_run_count_once():
    shutil.copy("day0.csv", "day0 (1).csv")
    assert cm.summarize("*.csv", SUMMARY, columns="y").n == 300


def test_the_same_rows_are_known_in_any_form_and_order():
    cm.moments("day0.csv", ["y", "w"]).save(SUMMARY)
    first = FRAME[:100].sample(frac=1, random_state=0)
    first.to_parquet("day0.parquet")
    for result in [add("day0.csv"), add("day0.parquet"), add("-", stdin=first.to_csv(index=False))]:
        assert "Skipped" in result.stderr
    assert cm.summarize(first, SUMMARY, append=True).n == 100


def test_another_file_with_the_same_figures_is_neither_lost_nor_counted_in_silence():
    Path("mon.csv").write_text("id,y\n1,0\n2,1\n")
    Path("tue.csv").write_text("id,y\n3,1\n4,0\n")
    add("mon.csv", "--columns", "y")
    with pytest.raises(cm.ComomentError, match="tue.csv are exactly those of .*mon.csv"):
        add("tue.csv")
    add("tue.csv", "--label", "Tuesday")
    add("mon.csv", "tue.csv")
    assert rows() == 4


def test_new_rows_on_standard_input_are_added_once():
    for day in [0, 1, 1, 2, 0]:
        add("-", "--columns", "y", stdin=Path(f"day{day}.csv").read_text())
    assert rows() == 300


def test_a_changed_file_is_refused_even_after_its_folder_has_moved(tmp_path, monkeypatch):
    add("day0.csv", "--columns", "y")
    FRAME[:101].to_csv("day0.csv", index=False)
    for name in ("feed", "moved"):
        monkeypatch.chdir((tmp_path / "feed").rename(tmp_path / name))
        for files in (["day0.csv"], ["day*.csv"]):
            with pytest.raises(cm.ComomentError, match='day0.csv" has changed'):
                add(*files)
    assert rows() == 100


def test_a_label_allows_a_file_name_to_be_reused():
    for day in [0, 1, 1]:
        shutil.copy(f"day{day}.csv", "today.txt")
        add("today.txt", "--columns", "y", "--label", f"day {day}")
    assert rows() == 200
    with pytest.raises(cm.ComomentError, match='"day 1" has changed'):
        add("day2.csv", "--label", "day 1")


def test_a_file_that_had_no_rows_may_be_filled_later():
    FRAME[:0].to_csv("late.csv", index=False)
    add("day0.csv", "late.csv", "--columns", "y")
    shutil.copy("day1.csv", "late.csv")
    add("day0.csv", "late.csv")
    assert rows() == 200


def test_each_sheet_is_an_input_of_its_own():
    with pd.ExcelWriter("book.xlsx", engine="xlsxwriter") as book:
        FRAME[:10].to_excel(book, sheet_name="May", index=False)
        FRAME[10:30].to_excel(book, sheet_name="June", index=False)
    for sheet in ["May", "June", "May"]:
        add("book.xlsx", "--sheet", sheet, "--columns", "y")
    assert rows() == 30


def test_a_file_that_grows_while_it_is_read_is_refused(monkeypatch):
    def growing(*arguments, **options):
        summary = cm.moments(*arguments, **options)
        FRAME[:101].to_csv("day0.csv", index=False)
        return summary

    monkeypatch.setattr(api, "moments", growing)
    with pytest.raises(cm.ComomentError, match="changed while it was being read"):
        add("day0.csv")
    assert not SUMMARY.exists()


def test_a_query_is_skipped_if_repeated_and_refused_if_its_rows_have_changed():
    connection = sqlite3.connect("shop.db")
    FRAME[:200].to_sql("sales", connection, index=False)
    for shop in ["web", "mall", "web"]:
        add("--sql", f"SELECT y, w FROM sales WHERE shop = '{shop}'", "--db", "shop.db")
    FRAME[:1].to_sql("sales", connection, index=False, if_exists="append")
    connection.close()
    with pytest.raises(cm.ComomentError, match="has changed"):
        add("--sql", "SELECT y, w FROM sales WHERE shop = 'web';", "--db", "shop.db")
    assert rows() == 200


def test_summaries_that_overlap_never_count_a_file_twice():
    for name, pattern in {"0": "day0.csv", "01": "day[01].csv", "12": "day[12].csv", "2": "day2.csv"}.items():
        cm.summarize(pattern, f"{name}.part", columns=["y", "w"])
    assert json.loads(run("regress", "0.part", "01.part", "2.part", "-y", "y", "--json").stdout)["n"] == 300
    with pytest.raises(cm.ComomentError, match="day1.csv.* counted twice"):
        cm.load(["01.part", "12.part"])
    with pytest.raises(cm.ComomentError, match="Both summaries hold .*day0.csv"):
        cm.load("0.part") + cm.load("01.part")
    add("01.part", "day1.csv", "day2.csv")
    add("12.part", "s.moments")
    assert rows() == 300


def test_the_ledger_follows_a_summary_through_python():
    cm.summarize("day0.csv", "first", columns="y")
    (cm.moments("day1.csv", "y") + cm.load("first")).save(SUMMARY)
    for day in range(3):
        add(f"day{day}.csv")
    assert rows() == 300


def test_the_groups_of_one_summary_can_be_added():
    summary = cm.summarize("day*.csv", SUMMARY, columns="y", by="shop")
    assert (summary["web"] + summary["mall"]).n == 200


def test_a_forgotten_append_does_not_erase_a_feed():
    add("day0.csv", "--columns", "y")
    add("day1.csv")
    with pytest.raises(cm.ComomentError, match="would lose"):
        run("summarize", "day2.csv", "-o", "s.moments")
    run("summarize", "day*.csv", "-o", "s.moments", "--columns", "y")
    add("-", stdin="y\n1\n2\n")
    run("summarize", "day2.csv", "-o", "s.moments", "--columns", "y", "--overwrite")
    assert rows() == 100


@pytest.mark.parametrize("backfill", [["day0.csv", "day1.csv"], ["day0.csv"], ["-"]])
def test_a_forgotten_append_does_not_erase_a_backfill(backfill):
    run("summarize", *backfill, "-o", "s.moments", "--columns", "y", stdin="y\n1\n2\n")
    before = SUMMARY.read_bytes()
    for replace in (
        lambda: run("summarize", "day2.csv", "-o", "s.moments", "--columns", "y"),
        lambda: cm.moments("day2.csv", "y").save(SUMMARY),
        lambda: cm.summarize("day2.csv", "other.moments", columns="y").save(SUMMARY),
    ):
        with pytest.raises(cm.ComomentError, match="would lose.*--append.*--overwrite"):
            replace()
    assert SUMMARY.read_bytes() == before
    cm.moments("day2.csv", "y").save(SUMMARY, overwrite=True)
    assert rows() == 100


def test_a_summary_is_replaced_unasked_where_no_input_is_lost():
    cm.moments("day2.csv", "y").save(SUMMARY)
    cm.summarize("day0.csv", SUMMARY, columns="y")  # The old one listed no inputs.
    cm.summarize("day0.csv", SUMMARY, columns=["y", "w"])
    FRAME[:90].to_csv("day0.csv", index=False)
    cm.summarize("day[01].csv", SUMMARY, columns=["y", "w"])
    (cm.load(SUMMARY) + cm.moments("day2.csv", ["y", "w"])).save(SUMMARY)
    assert rows() == 290


def test_one_version_of_a_file_does_not_replace_several():
    parts = []
    for day in range(2):
        shutil.copy(f"day{day}.csv", "today.txt")
        parts.append(cm.summarize("today.txt", f"{day}.part", columns="y"))
    sum(parts).save(SUMMARY)
    with pytest.raises(cm.ComomentError, match="would lose"):
        cm.summarize("today.txt", SUMMARY, columns="y")


def test_an_empty_file_starts_a_feed_and_a_damaged_summary_can_be_rebuilt():
    SUMMARY.touch()
    add("day0.csv", "--columns", "y")
    SUMMARY.write_bytes(SUMMARY.read_bytes()[:-1])
    assert cm.summarize("day*.csv", SUMMARY, columns="y").n == 300


@pytest.mark.parametrize("flags", [[], ["--append"], ["--overwrite"]])
def test_the_input_is_never_overwritten(flags):
    before = Path("day0.csv").read_bytes()
    with pytest.raises(cm.ComomentError, match="the data itself"):
        run("summarize", "day0.csv", "-o", "day0.csv", *flags)
    assert Path("day0.csv").read_bytes() == before


def test_a_kill_during_the_write_loses_nothing_and_frees_the_lock():
    add("day0.csv", "--columns", "y")
    killed = start("day1.csv", setup="import os; os.fsync = lambda _: os.kill(os.getpid(), 9)")
    killed.communicate()
    assert (killed.returncode, rows()) == (-signal.SIGKILL, 100)
    add("day1.csv")
    assert rows() == 200


def test_a_full_disk_loses_nothing():
    add("day0.csv", "--columns", "y")
    add("day1.csv")  # Every kernel is now compiled.
    before = sorted(Path().iterdir()), SUMMARY.read_bytes()
    full = start("day2.csv", setup="import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (300, 300))")
    assert "Cannot write s.moments" in full.communicate()[1]
    assert (sorted(Path().iterdir()), SUMMARY.read_bytes()) == before


def test_appends_at_the_same_time_all_arrive_once():
    slow = "import os, time; os.fsync = lambda _: time.sleep(0.5)"
    jobs = [start(f"day{day}.csv", "--columns", "y", setup=slow) for day in (0, 1, 2, 1)]
    assert [(job.communicate()[1], job.returncode)[1] for job in jobs] == [0] * 4
    assert rows() == 300
    np.testing.assert_allclose(cm.load(SUMMARY).mean, [FRAME.y.mean()], rtol=1e-13)
