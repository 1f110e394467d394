import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import comoment as cm
from comoment._design.formula.conditions import read_condition
from comoment._sources.memory import as_table

FOLDER = Path(__file__).parent / "r"
R = json.loads((FOLDER / "conditions.json").read_text())
DATA = pl.read_csv(FOLDER / "synthetic.csv", try_parse_dates=True)


def kept(data, text):
    table = as_table(data)
    condition = read_condition(text, table.schema, "the data")
    return condition(table.batch(condition.columns)).tolist()


@pytest.mark.parametrize("data", [DATA, DATA.to_pandas()], ids=["polars", "pandas"])
def test_the_rows_kept_are_those_of_r_subset(data):
    found = {text: "".join(str(int(row)) for row in kept(data, text)) for text in R}
    assert found == R


def test_a_row_is_judged_the_same_alone_as_in_a_batch():
    for text, expected in R.items():
        assert [kept(DATA[row : row + 1], text)[0] for row in range(12)] == [
            c == "1" for c in expected[:12]
        ], text


@pytest.mark.parametrize(
    ("typed", "in_r"),
    [
        ("x > 5 and g = 'web'", 'x > 5 & g == "web"'),
        ("(X > 5) && (`g` == “web”)", 'x > 5 & g == "web"'),
        ("not (x > 5 AND t)", "!(x > 5 & t)"),
        ("~maybe", "!maybe"),
        ("label <> 'a'", 'label != "a"'),
        ("label in ['a', 'b']", 'label %in% c("a", "b")'),
        ("k not in (2.5, 4)", "!k %in% c(2.5, 4)"),
        ("3 <= k < 7", "k %in% 3:6"),
        ("between(k, 3, 6)", "k %in% 3:6"),
        ("k % 4 == 2", "k %% 4 == 2"),
        ("-x**2 < -25", "-x^2 < -25"),
        ("np.log(Q('x.1')) > 1", "log(x.1) > 1"),
        ("maybe == 'true'", "maybe == TRUE"),
        ("day ≥ '2020/7/1'", 'day >= "2020-07-01"'),
    ],
)
def test_python_and_sql_spellings_mean_the_same(typed, in_r):
    assert kept(DATA, typed) == [c == "1" for c in R[in_r]]


def test_the_text_of_a_condition_reads_back_as_the_same_condition():
    for text in R:
        condition = read_condition(text, DATA.columns, "the data")
        again = read_condition(condition.text, DATA.columns, "the data")
        assert (again, again.text) == (condition, condition.text)


def test_a_file_gives_the_same_rows():
    for text, expected in R.items():
        assert cm.moments(FOLDER / "synthetic.csv", "y", where=text).n == expected.count("1"), text


def test_a_label_that_no_row_has_gets_a_note():
    pieces = DATA.sort("g").partition_by("g")
    notes = cm.regress(pieces, "y ~ x", where='g %in% c("web", "shpo", "kiosk") & h != "East"').notes
    assert [note.split(",")[0] for note in notes] == ['No row has g == "shpo"', 'No row has h == "East"']


def test_a_month_or_a_quarter_holds_all_its_days():
    data = {"day": np.array(["2024-02-29", "2024-03-01", "2024-03-31", "2024-04-01"], "M8[D]")}
    data["month"] = ["2024-02", "2024-03", "2024-03", "2024-04"]
    data["period"] = pd.PeriodIndex(data["month"], freq="M")
    for name in data:
        assert kept(data, f'{name} == "2024-03"') == [False, True, True, False], name
        assert kept(data, f'{name} <= "2024-03"') == kept(data, f'{name} == "2024Q1"') == [True] * 3 + [False]


def test_dates_that_are_stored_as_text_may_have_a_label_among_them():
    assert kept({"day": ["2024-03-01"] * 200 + ["unknown"]}, 'day != "unknown"') == [True] * 200 + [False]


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_large_integers_compare_exactly(dtype):
    big = 1_700_000_000_000_000_000
    data = {"id": np.array([big, big + 1, big + 2], dtype), "other": np.array([big + 1] * 3)}
    middle = [False, True, False]
    for text in (
        f"id == {big + 1}",
        f"id %in% c({big + 1}, -1)",
        "id == other",
        "id %% 2 == 1",
        f"id - {big} == 1",
    ):
        assert kept(data, text) == middle, text
    assert kept(data, "id > 1.7e18") == [False, True, True]
    assert kept(data, f"-id < -{big + 1}") == [False, False, True]
    assert kept(data, "id * 100 > 1e20 & id < 1e30 & id > -Inf") == [True] * 3


def test_a_float32_column_equals_the_number_that_it_shows():
    data = {"x": np.array([0.1, 0.2, 0.3], np.float32), "double": np.array([0.1, 0.25, 0.3])}
    assert (
        kept(data, "x == 0.1")
        == kept(data, "x <= 0.1")
        == kept(data, "x %in% c(0.1)")
        == [True, False, False]
    )
    assert kept(data, "x == double") == [True, False, True]
    assert kept(data, "x < 1e300") == [True] * 3


def test_times_compare_to_the_tick():
    stamps = np.array(["2024-03-01", "2024-03-01T00:00:00.000000001", "NaT"], "M8[ns]")
    data = {
        "at": stamps,
        "day": np.array(["2024-03-01"] * 3, "M8[D]"),
        "took": np.array([100, 5400000, 7], "m8[ms]"),
    }
    assert kept(data, 'at == "2024-03-01"') == kept(data, "day == at") == [True, False, False]
    assert kept(data, 'at > "2024-03-01T09:00+09:00"') == kept(data, "at > day") == [False, True, False]
    assert kept(data, "took == 0.1 | took == '1:30'") == [True, True, False]


def test_a_zoned_column_keeps_its_own_calendar():
    utc = [datetime.datetime(2023, 12, 31, hour, tzinfo=datetime.UTC) for hour in (14, 16)]
    column = pl.Series("at", utc).dt.convert_time_zone("Asia/Tokyo")
    for data in (column.to_frame(), pd.DataFrame({"at": column.to_pandas()})):
        for text in ('at >= "2024-01-01"', "year(at) == 2024", 'at > "2023-12-31T15:00Z"', "hour(at) == 1"):
            assert kept(data, text) == [False, True], text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x", "not true or false"),
        ("x + 1", "not true or false"),
        ("1 < 2", "uses no column"),
        ("k == 2 | 4", "%in%"),
        ("gappy == NA", "is.na"),
        ("g == web", "needs quotes"),
        ("g > 'shop'", "no order"),
        ("g > 3", "holds text"),
        ("x > 'big'", "compares numbers with the text"),
        ("day > 2020", "Quote the date"),
        ("day > 2020-01-31", "Quote the date"),
        ("day > '01/02/2020'", "year first"),
        ("weekday(day) == 1", "Monday"),
        ("log(z) > 0", "undefined"),
        ("scale(x) < 3", "all the rows"),
        ("x > x.mean()", r"center\(x\)"),
        ("unit price > 3", "`unit price`"),
        ("x >", "ends too soon"),
        ("gappy is not null", r"!is.na\(x\)"),
        ("df$x > 1", "column alone"),
        (["x > 1"], "as text"),
    ],
)
def test_what_is_no_clear_condition_is_refused(text, message):
    with pytest.raises(cm.ComomentError, match=message):
        kept(DATA.with_columns(pl.col("x").alias("unit price")), text)
