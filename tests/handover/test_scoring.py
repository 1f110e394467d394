"""Predictions streamed to a file."""

import csv
import datetime
import errno
import json
import os
import sqlite3
import subprocess
import sys
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from kinds_of_fit import KINDS, rows_for, synthetic_rows
from numpy.testing import assert_allclose, assert_array_equal

import comoment as cm


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def line():
    """y = 1 + 2x, with residuals."""
    return cm.regress({"x": [0, 0, 1, 1], "y": [0, 2, 2, 4]}, "y ~ x")


def cells_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def write(path, text):
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_the_file_holds_what_predict_gives(rows, kind):
    fit, new = KINDS[kind](rows_for(kind, rows)), rows_for(kind, synthetic_rows(20, seed=1))
    options = {"unseen": "nan"}
    if fit.se_type != "none" and "absorb" not in cm.table(fit).statistics:
        options["interval"] = "prediction"
    fit.write_predictions(new, "out.parquet", keep="k", **options)
    written = pl.read_parquet("out.parquet")
    assert written["k"].to_list() == new.k.tolist()
    assert_array_equal(written.drop("k").to_numpy(), fit.predict(new, **options).reshape(len(new), -1))


@pytest.mark.parametrize("repeats", [1, 30_000], ids=["short", "long"])
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_cells_are_carried_over_as_they_were_typed(repeats, output):
    fit = cm.regress(cm.file(write("old.csv", "x,y\n0,0\n0,2\n1,2\n1,4\n-9,5\n"), na=-9), "y ~ x")
    body = '007,1.50," a, ""b"" ",1/2/2024\n-9,-9,NA,\n12345678901234567890,+2e0,é,2024-1-2\n'
    write("new.csv", "id,X ,remark,when\n" + body * repeats)
    found = fit.write_predictions("new.csv", output, keep="*")
    expected = [
        ["007", "1.50", ' a, "b" ', "1/2/2024", "4.0"],
        ["-9", "-9", "NA", "", ""],
        ["12345678901234567890", "+2e0", "é", "2024-1-2", "5.0"],
    ]
    if output == "out.csv":
        header, *written = cells_of(output)
    else:
        frame = pl.read_parquet(output).cast(pl.String).fill_null("")
        header, written = frame.columns, list(map(list, frame.rows()))
    assert header == ["id", "X", "remark", "when", "y_predicted"]
    assert written == expected * repeats
    assert (found.n, found.n_missing) == (3 * repeats, repeats)


def test_typed_columns_keep_their_types_and_codes():
    fit = cm.regress(cm.file(write("old.csv", "x,y\n0,0\n0,2\n1,2\n1,4\n"), na=-9), "y ~ x")
    new = pl.DataFrame(
        {
            "x": pl.Series([1, -9], dtype=pl.Int16),
            "id": [2**63 - 1, None],
            "code": ["007", None],
            "iso": ["2024-01-02", "2024-01-03"],
            "day": [datetime.date(2024, 1, 2), None],
            "single": pl.Series([0.1, -9], dtype=pl.Float32),
            "flag": [True, None],
            "list": [[1], [2, 3]],
        }
    )
    new.write_parquet("new.parquet")
    for data in "new.parquet", new, new.lazy():
        fit.write_predictions(data, "out.parquet", keep="*")
        written = pl.read_parquet("out.parquet")
        assert written.drop("y_predicted").equals(new)
        assert written.dtypes[:-1] == new.dtypes
        assert written["y_predicted"].to_list() == [3, None]
    with pytest.raises(cm.ComomentError, match='CSV cannot hold the values of "list"'):
        fit.write_predictions(new, "out.csv", keep="*")


def test_the_columns_of_pandas_are_carried_over(line):
    new = pd.DataFrame(
        {
            "x": [0, 1],
            "level": pd.Categorical(["b", None]),
            "month": pd.PeriodIndex(["2024-03", None], freq="M"),
            "count": pd.array([None, 3], "Int64"),
            "time": pd.to_datetime(["2024-01-02 03:04", None]).as_unit("s"),
        },
        pd.Index(["007", "008"], name="id"),
    )
    line.write_predictions(new, "out.parquet", keep=["id", "level", "month", "count", "time"])
    assert pl.read_parquet("out.parquet").rows() == [
        ("007", "b", "2024-03", None, datetime.datetime(2024, 1, 2, 3, 4), 1),
        ("008", None, None, 3, None, 3),
    ]


def test_folders_workbooks_and_queries_are_scored(line, tmp_path):
    for day in range(1, 5):
        (tmp_path / f"day=0{day}").mkdir()
        write(f"day=0{day}/a.csv", f"id,x\n00{day},{day}\n")
    line.write_predictions("day=*/a.csv", "out.csv", keep="day,id")
    assert cells_of("out.csv")[1:] == [[f"0{day}", f"00{day}", f"{1 + 2 * day}.0"] for day in range(1, 5)]
    line.write_predictions("day=*/a.csv", "out.csv", keep="id")
    assert len(cells_of("out.csv")) == 5

    new = pd.DataFrame({"id": ["007", "010"], "x": [1, 2]})
    new.to_excel("new.xlsx", index=False)
    new.to_json("new.jsonl", orient="records", lines=True)
    with sqlite3.connect("new.db") as connection:
        new.to_sql("new", connection)
    for data in "new.xlsx", "new.jsonl", cm.sql("select * from new", "new.db"), iter([new[:1], new[1:]]):
        line.write_predictions(data, "out.csv", keep="id,x")
        assert cells_of("out.csv")[1:] == [["007", "1", "3.0"], ["010", "2", "5.0"]]


def test_new_rows_are_read_by_the_rules_of_the_fitted_ones():
    old = (
        "title\n\nday;x;g;y\n13/01/2024;1,5;007;1\n20/01/2024;2,5;A;3\n02/02/2024;4;007;2\n09/03/2024;3;A;7\n"
    )
    write(
        "old.csv",
        old + "10/03/2024;n.d.;A;9\n11/04/2024;8;B;5\n12/04/2024;7;C;4\n13/04/2024;1;A;5\n14/04/2024;2;B;8\n",
    )
    fit = cm.regress(cm.file("old.csv", na="n.d.", header=3), "y ~ day + x + g")
    fit.save("m")
    # Alone, this file shows neither its order of dates, nor its decimal mark, nor that g is text.
    write("new.csv", "g;day;x\n007;01/02/2024;1,250\n007;03/04/2024;n.d.\n")
    expected = fit.predict({"g": "007", "day": np.datetime64("2024-02-01"), "x": [1.25, np.nan]})
    for model in fit, cm.load("m"):
        assert_array_equal(model.predict("new.csv"), expected)
    stated = fit.predict(cm.file("new.csv", date_order="mdy"))
    assert stated[0] == fit.predict({"g": "007", "day": np.datetime64("2024-01-02"), "x": 1.25})[0]


def test_a_refusal_far_down_leaves_the_old_file(tmp_path):
    fit = cm.regress({"g": list("aabb"), "y": [0, 2, 2, 4]}, "y ~ g")
    fit.write_predictions({"g": ["a"]}, "out.csv")
    new = [{"g": ["a"] * 1000}, {"g": ["c"]}]
    with pytest.raises(cm.ComomentError, match="--unseen nan"):
        fit.write_predictions(new, "out.csv")
    assert cells_of("out.csv") == [["y_predicted"], ["1.0"]]
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
    found = fit.write_predictions(new, "out.csv", unseen="nan")
    assert pd.read_csv("out.csv").y_predicted.isna().tolist() == [False] * 1000 + [True]
    assert "(1)" in found.notes[0]


def test_no_file_of_the_users_is_replaced(line):
    write("new.csv", "x\n1\n")
    write("other.csv", "mine\n")
    for path, options, message in [
        ("new.csv", {"overwrite": True}, "the data itself"),
        ("other.csv", {}, "left as it is"),
        ("out.xlsx", {}, ".csv or .parquet"),
    ]:
        with pytest.raises(cm.ComomentError, match=message):
            line.write_predictions("new.csv", path, **options)
    with pytest.raises(cm.ComomentError, match="y_predicted"):
        line.write_predictions({"x": 1, "y_predicted": 2}, "out.csv", keep="*")


def test_no_rows_give_only_the_names(line):
    write("new.csv", "id,x\n")
    assert line.write_predictions("new.csv", "out.csv", keep="id").n == 0
    assert cells_of("out.csv") == [["id", "y_predicted"]]
    line.write_predictions("new.csv", "out.parquet", keep="id", interval="confidence")
    assert pl.read_parquet("out.parquet").shape == (0, 4)


def test_a_later_type_joins_the_first_only_if_nothing_is_lost(line):
    line.write_predictions([{"x": [1], "id": [1.5]}, {"x": [1], "id": [2]}], "out.parquet", keep="id")
    assert pl.read_parquet("out.parquet")["id"].to_list() == [1.5, 2]
    with pytest.raises(cm.ComomentError, match="one type"):
        line.write_predictions([{"x": [1], "id": [2]}, {"x": [1], "id": [1.5]}], "out.parquet", keep="id")


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_cell_that_a_spreadsheet_would_run_stays_text_and_no_other_is_changed(line, dtype):
    harmless = [
        "-5",
        "-1e-3",
        "+1 (555) 0100",
        "-A7",
        "@ann",
        "-q83v_Zg==",
        "(about) 5",
        "a=f(b)",
        "- no!",
        "a;-5",
    ]
    formulas = ["=A1", " =1+1", "@SUM(A1)", "-2+cmd|' /C calc'!A0", '+"a"&LOG10 (2)', "＝A1", "+[1]Sheet!A1"]
    cells = [*harmless, *formulas, "a;=A1", None]
    new = pl.DataFrame({"a": pl.Series(cells, dtype=dtype)}).with_columns(x=-1, b=pl.lit("-b"))
    found = line.write_predictions(new, "out.csv", keep="*")
    written = [row[0] for row in cells_of("out.csv")[1:]]
    assert written == [*harmless, *(f"'{cell}" for cell in formulas), "a;'=A1", ""]
    assert len(found.notes) == 1
    assert 'of "a" would run' in found.notes[0]
    assert line.write_predictions(new, "out.parquet", keep="*").notes == []
    assert pl.read_parquet("out.parquet")["a"].to_list() == cells


def test_a_disk_that_fails_early_in_a_long_file_leaves_nothing(line, monkeypatch):
    failures = [OSError(errno.EIO, "Input/output error")]

    def fails_once(_):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(os, "fsync", fails_once)
    with pytest.raises(cm.ComomentError, match="Input/output error"):
        line.write_predictions({"x": np.arange(400_000) / 7}, "out.csv")
    assert os.listdir() == []


_PEAK = """
import sys, numpy as np, comoment as cm
fit = cm.regress({"x": [0, 0, 1, 1], "y": [0, 2, 2, 4]}, "y ~ x")
for batches in (10, 60):
    tables = ({"x": np.arange(100_000.0), "id": np.arange(100_000)} for _ in range(batches))
    fit.write_predictions(tables, sys.argv[1], keep="*", interval="prediction", overwrite=True)
    print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


@pytest.mark.large
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_memory_does_not_grow_with_the_rows(output):
    """Five million more rows would take 200 MB."""
    few, many = map(int, subprocess.check_output([sys.executable, "-c", _PEAK, output]).split())
    assert many - few < 60_000


def run(*arguments, stdin=None):
    command = [sys.executable, "-m", "comoment", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)


def test_the_command_saves_and_scores(rows):
    rows.to_csv("rows.csv", index=False)
    fitted = run("regress", "rows.csv", "--formula", "y ~ x + g", "--level", "0.9", "--save", "m.model")
    assert "90% lower" in fitted.stdout
    arguments = ["predict", "m.model", "-", "-o", "out.csv", "--keep", "id", "--interval", "confidence"]
    new = "id,x,g\n007,2,west\n008,2,east\n"
    assert "--unseen nan" in run(*arguments, stdin=new).stderr
    assert json.loads(run(*arguments, "--unseen", "nan", "--json", stdin=new).stdout)["n_missing"] == 1
    header, first, second = cells_of("out.csv")
    expected = cm.regress(rows, "y ~ x + g").predict({"x": 2, "g": "west"}, interval="confidence", level=0.9)
    assert header == ["id", "y_predicted", "y_lower", "y_upper"]
    assert_allclose(list(map(float, first[1:])), expected[0])
    assert (first[0], second) == ("007", ["008", "", "", ""])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict m.model -o out.csv", "Give a saved model, and then"),
        ("predict new.csv m.model -o out.csv", "is not a saved model"),
        ("predict m.model m.model -o out.csv", "is a saved model"),
        ("predict m.model new.csv -o out.csv --level 0.9", "none was asked for"),
        ("regress new.csv -y x --save new.csv --overwrite", "the data itself"),
        ("regress new.csv -y x --save a.txt -o a.txt", "both name"),
        ("regress new.csv -y x --step z --save other", "--save does not apply"),
    ],
)
def test_the_command_refuses(line, arguments, message):
    line.save("m.model")
    write("new.csv", "x,z\n1,2\n")
    found = run(*arguments.split())
    assert found.returncode == 1
    assert message in found.stderr


@pytest.mark.parametrize("role", ["absorb", "by"])
@pytest.mark.parametrize("cell", ["2", "2,0"])
def test_a_new_level_that_is_text_hides_none_that_are_numbers(role, cell):
    rows = {"store": [1, 1, 1, 2, 2, 2], "x": [0, 1, 2] * 2, "y": [0, 1, 2, 10, 11, 12]}
    fit = cm.regress(rows, "y ~ x", **{role: "store"})
    write("new.csv", f"store;x\n1;3\n{cell};4\n2b;5\n02;6\n")
    assert_allclose(fit.predict("new.csv", unseen="nan"), [3, 14, np.nan, np.nan])
    with pytest.raises(cm.ComomentError, match='"store" has "02" and "2b", which'):
        fit.predict("new.csv")


@pytest.mark.parametrize("repeats", [1, 30_000], ids=["short", "long"])
def test_a_kept_cell_keeps_its_spaces_beside_a_quoted_one(line, repeats):
    line.write_predictions(
        write("new.csv", "x,remark\n" + '0, a \n1,"b,c"\n' * repeats), "out.csv", keep="remark"
    )
    assert [row[0] for row in cells_of("out.csv")[1:]] == [" a ", "b,c"] * repeats


def test_a_heading_in_other_letters_keeps_the_conventions_of_its_column():
    fit = cm.regress(
        write("old.csv", "day,rate,y\n13/01/2024,1%,1\n14/01/2024,3%,2\n16/01/2024,4%,4\n"), "y ~ day + rate"
    )
    assert_allclose(fit.predict(write("new.csv", "DAY,RATE\n01/02/2024,5%\n")), [20])
    with pytest.raises(cm.ComomentError, match="where other numbers are in %"):
        fit.predict(write("new.csv", "DAY,RATE\n01/02/2024,5\n"))


def test_many_small_files_are_scored_as_one_would_be(line, monkeypatch):
    from comoment._sources.files import source

    ids = [f"{row:05}" if row % 50 else " 1.50 " for row in range(3000)]
    lines = [f"{name},{row % 17}.50,n{row}" for row, name in enumerate(ids)]
    for day in range(100):
        header, footer = "id,x,note" if day != 40 else "ID,X,Note", ["Source: synthetic"] if day == 70 else []
        with open(f"day{day:03}.csv", "w") as file:
            print(header, *lines[30 * day : 30 * day + 30], *footer, sep="\n", file=file)
    opened, real = [], source.opened
    monkeypatch.setattr(source, "opened", lambda *arguments: opened.append(1) or real(*arguments))
    line.write_predictions("day*.csv", "out.csv", keep="*")
    written = cells_of("out.csv")[1:]
    assert [",".join(row[:3]) for row in written] == lines
    assert_allclose([float(row[3]) for row in written], line.predict(np.arange(3000) % 17 + 0.5))
    assert len(opened) < 30


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_many_small_parquet_files_give_each_one_s_own_rows(line, library, monkeypatch):
    from comoment._sources.files import source

    frames = [
        pd.DataFrame({"id": [f"{day}-{row}" for row in range(day % 4 + 1)], "x": day + 0.5})
        for day in range(60)
    ]
    frames[10] = frames[10][["x", "id"]]
    frames[20] = frames[20][:0]
    expected = pd.concat(frames)

    def write(day, frame):
        path = f"day{day:02}.parquet"
        frame.to_parquet(path) if library == "pandas" else pl.from_pandas(frame).write_parquet(path)

    def check():
        line.write_predictions("day*.parquet", "out.parquet", keep="id")
        written = pl.read_parquet("out.parquet")
        assert written["id"].to_list() == expected.id.tolist()
        assert_array_equal(written["y_predicted"], line.predict(expected))

    for day, frame in enumerate(frames):
        write(day, frame)
    opened, real = [], source.opened
    monkeypatch.setattr(source, "opened", lambda *arguments: opened.append(1) or real(*arguments))
    check()
    assert len(opened) < 10
    for odd in (
        frames[30].astype({"x": "float32"}),
        frames[30].assign(more=1),
        frames[30].rename(columns=str.upper),
    ):
        write(30, odd)
        check()
    write(30, frames[30][["id"]])
    with pytest.raises(cm.ComomentError, match='day30.parquet has no column "x"'):
        check()
    with open("day30.parquet", "r+b") as file:
        file.truncate(100)
    with pytest.raises(cm.ComomentError, match="day30.parquet"):
        check()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.Series([uuid.UUID(int=7), None]), ["00000000-0000-0000-0000-000000000007", None]),
        (pd.Series([2**53 + 1, 1.5], dtype=object), ["9007199254740993", "1.5"]),
        (pd.Series([2**70 + 1, 1]), [2**70 + 1, 1]),
        (pd.Series([10**38 - 1, 1]), [10**38 - 1, 1]),
        (pd.Series([10**38, 1]), [str(10**38), "1"]),
        (pd.Series([Decimal("1.5"), Decimal("2.5")]), [Decimal("1.5"), Decimal("2.5")]),
        (pd.Series([Decimal(10**30), Decimal("0.123456789012")]), [str(10**30), "0.123456789012"]),
        (pd.Series([Decimal("0." + "1" * 38), None]), [Decimal("0." + "1" * 38), None]),
        (pd.Series([Decimal("1e-39"), None]), ["1E-39", None]),
        (pd.Series([Decimal("1e100"), Decimal(1)]), ["1E+100", "1"]),
        (pd.Series([Decimal("-Infinity"), Decimal(1)]), ["-Infinity", "1"]),
        (pd.Series([[1], [10**40]]), ["[1]", f"[{10**40}]"]),
        (pd.Series([1, -(2**130)]), ["1", str(-(2**130))]),
        (pd.Series(pd.to_datetime(["2024-01-02 03:04+05:30", None])), ["2024-01-02 03:04:00+05:30", None]),
    ],
)
def test_kept_cells_that_arrow_has_no_type_for_lose_nothing(line, cells, expected):
    for path in "out.csv", "out.parquet":
        line.write_predictions(pd.DataFrame({"id": cells, "x": 1}), path, keep="id")
    assert pl.read_parquet("out.parquet")["id"].to_list() == expected
    assert [row[0] for row in cells_of("out.csv")[1:]] == [str(cell or "") for cell in expected]


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_a_typed_whole_number_of_39_digits_is_refused_for_parquet_by_its_length(line, dtype):
    rows = pl.DataFrame({"x": [0, 1], "id": pl.Series([1, 10**38], dtype=dtype)})
    with pytest.raises(cm.ComomentError, match='"id" has a whole number of more than 38 digits'):
        line.write_predictions(rows, "out.parquet", keep="id")
    assert not os.listdir()
    line.write_predictions(rows, "out.csv", keep="id")
    assert cells_of("out.csv")[2][0] == str(10**38)


@pytest.mark.parametrize("cells", [pl.Series([{}, {}]), pl.Series([[1], [2]], dtype=pl.List(pl.Int128))])
def test_a_column_that_parquet_cannot_hold_is_named(line, cells):
    with pytest.raises(cm.ComomentError, match='Parquet cannot hold the values of "extra"'):
        line.write_predictions(pl.DataFrame({"x": [0, 1], "extra": cells}), "out.parquet", keep="extra")
    assert not os.listdir()
