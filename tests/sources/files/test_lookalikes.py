"""Data that only looks like a comment, a total, a date or a code stays data, and every such guess can be undone."""

from datetime import date

import numpy as np
import pytest

import comoment as cm
from comoment._errors import ComomentError
from comoment._sources.files import file

pytestmark = pytest.mark.usefixtures("small_blocks")

MONTHS_AND_DAYS = [(month, day) for month in range(1, 6) for day in (1, 9, 20)]
COMPACT = [20230000 + 100 * month + day for month, day in MONTHS_AND_DAYS]


@pytest.mark.parametrize("count", [6, 3000])
@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("label", "comment", "is_data"),
    [
        ("# of beds", None, True),
        ("% of all", None, True),
        ("#12", None, True),
        ("# Bob", None, False),
        ("% male", None, False),
        ("# Bob", "none", True),
        ("% male", "#", True),
        ("#12", "#", False),
        ("# of beds", "#", False),
    ],
)
def test_a_label_with_the_mark_of_a_comment(label, comment, is_data, share, count, save, columns):
    rows = [f"s{at},{at},1" for at in range(count)]
    rows.insert(int(share * count), f"{label},-7,1")
    source = file(save("\n".join(["% synthetic", "g,x,y", *rows, ""])), comment=comment)
    assert sorted(columns(source, ["x"])["x"]) == ([-7] if is_data else []) + list(range(count))
    assert ("--comment none" in " ".join(source.notes())) == (not is_data and comment is None)


@pytest.mark.parametrize(
    ("text", "where", "option"),
    [
        ("g,x,y\n# 1,1,2\n# 2,2,5\n# 3,4,4\n", None, "--comment none"),
        ("g,x,y\nM,1,2\nF,2,5\nTotal,3,7\nM,4,4\nF,3,1\nTotal,7,5\n", 'g == "Total"', "--keep-totals"),
    ],
)
def test_a_fit_with_no_rows_left_says_which_were_skipped(text, where, option, save):
    with pytest.raises(ComomentError, match=option):
        cm.regress(save(text), "y ~ x", where=where)


@pytest.mark.parametrize("label", ["....Total", "Total*", "Total¹", "Total 1/", "U.S.total", "World", "Sum*"])
def test_a_total_is_known_under_its_decorations(label, read):
    assert read(f"g,x,y\n{label},7,11\na,1,2\nb,2,5\nc,4,4\n")["x"] == [1, 2, 4]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,g,x,y\n1,Partial,1,2\n2,Partial,2,4\n3,Subtotal,3,9\n4,Partial,7,7\n", [1, 2, 3, 7]),
        ("g,x,y,z\nShell,1,21,5\nBP,2,43,3\nTotal,3,17,1\nEni,7,70,2\n", [1, 2, 3, 7]),
        ("g,x,y\nLow,1,2\nHigh,3,5\nAverage,2,4\nTop,6,9\n", [1, 3, 2, 6]),
        ("g,year,x\nShell,2020,1\nTotal,2020,3\nEni,2021,7\n", [1, 3, 7]),
        ("g,year,x\na,2020,110\nb,2020,235\nTotal,2020,345\nc,2021,7\n", [110, 235, 7]),
        ("g,x,y\na,7,20\nTotal,7,20\n", [7]),
        ("g,x,y\na,10,21\nb,20,52\nc,43,44\n,73,117\n", [10, 20, 43]),
    ],
)
def test_a_total_needs_more_than_small_figures_that_agree(text, expected, read):
    assert read(text)["x"] == expected


def one_column(name, cells):
    return f"{name},y\n" + "".join(f"{cell},1\n" for cell in cells)


@pytest.mark.parametrize("name", ["student_id", "PupilID", "Roll no.", "学籍番号"])
def test_identifiers_made_of_a_year_a_class_and_a_seat_are_numbers(name, read):
    assert read(one_column(name, COMPACT))[name] == COMPACT


@pytest.mark.parametrize("name", ["day_sales", "amount"])
def test_figures_that_were_taken_for_dates_can_be_stated_to_be_numbers(name, save, columns):
    path = save(one_column(name, COMPACT))
    guessed, stated = file(path), file(path, numbers=name)
    assert columns(guessed)[name][0] == date(2023, 1, 1)
    assert "--numbers" in guessed.notes()[0]
    assert columns(stated)[name] == COMPACT
    assert not stated.notes()
    later = file(save(one_column(name, COMPACT), "later.csv")).following(stated.reading([name]))
    assert columns(later)[name] == COMPACT


def test_a_few_doses_can_be_stated_to_be_numbers(read):
    assert read(one_column("dose", ["10 mg", "20 mg", "10 mg"]), numbers="dose")["dose"] == [10, 20, 10]


def test_numbers_does_not_pass_over_a_column_that_it_cannot_change(save):
    with pytest.raises(ComomentError, match="cannot change"):
        file(save(one_column("v", [1, 2])), numbers="v", text="v")


@pytest.mark.parametrize("order", [1, -1])
def test_daily_files_prove_their_dates_together(order, save, columns):
    paths = [save(one_column("v", [figure] * 2), f"{figure}.csv") for figure in COMPACT]
    dates = [date(2023, month, day) for month, day in MONTHS_AND_DAYS for _ in range(2)]
    assert columns(paths[::order])["v"] == dates[::order]


def test_a_missing_date_does_not_take_its_column_out_of_the_default_predictors(save):
    rows = "".join(f"{figure},{at % 4}\n" for at, figure in enumerate([*COMPACT, "NA"]))
    assert cm.regress(save("date,y\n" + rows), y="y").terms == ["Intercept", "date"]


def test_a_stated_code_can_be_kept(save, columns):
    path = save("Missing wind direction: 999\npressure,y\n999,1\n1013,2\n")
    source = file(path)
    assert columns(source)["pressure"] == [None, 1013]
    assert "--keep-codes" in source.notes()[0]
    assert columns(path, keep_codes=True)["pressure"] == [999, 1013]


def test_files_without_names_are_not_matched_by_position_if_their_widths_differ(save, columns):
    with pytest.raises(ComomentError, match="has 3 columns"):
        columns([save("1,2\n2,5\n3,4\n", "1.csv"), save("9,4,9\n9,5,8\n9,7,20\n", "2.csv")])


def test_asking_for_a_column_of_the_second_table_names_the_option(save):
    months = "".join(f"{month},2018\n" for month in range(1, 13))
    path = save(f"Elevation: 250\nmonth,year\n{months}hour,x,y\n" + "1,2,3\n2,3,5\n3,5,4\n" * 20)
    with pytest.raises(ComomentError, match="line 15.*--table"):
        cm.regress(path, "y ~ x")
    assert cm.regress(file(path, table=2), "y ~ x").n == 60


def test_wider_rows_of_settings_do_not_name_the_columns(read):
    text = "Source,Site,City,Latitude,Zone,Units,Version\nSynthetic,4011,-,40.5,-7,w/m2,v3\nYear,x,y,,,,\n"
    assert read(text + "2017,1,2,,,,\n2017,3,5,,,,\n" * 10, ["x", "y"]) == {
        "x": [1, 3] * 10,
        "y": [2, 5] * 10,
    }


def test_short_first_rows_do_not_hide_the_header(read):
    text = "x,y,z\n" + "1,2\n" * 5 + "3,4,5\n" * 40
    with pytest.raises(ComomentError, match="line 2.*--fill"):
        read(text)
    assert read(text, fill=True)["z"] == [None] * 5 + [5] * 40


def rows_and_sum(count, seed=0):
    """Synthetic amounts in cents, and their sums."""
    cents = np.random.default_rng(seed).integers(1000, 9000, (count, 2))
    rows = [f"{x / 100},{y / 100}" for x, y in [*cents, cents.sum(axis=0)]]
    return rows[:-1], rows[-1], (cents[:, 0] / 100).tolist()


@pytest.mark.parametrize("count", [3, 150, 3000])
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("label", [None, "EU", "United States"])
def test_the_sum_of_all_other_rows_is_a_total_under_any_label(label, is_first, count, save, columns):
    rows, total, expected = rows_and_sum(count)
    header = "x,y"
    if label:
        header, total, rows = "g,x,y", f"{label},{total}", [f"s{at},{row}" for at, row in enumerate(rows)]
    path = save("\n".join([header, total, *rows] if is_first else [header, *rows, total]))
    source = file(path)
    assert columns(source, ["x"])["x"] == expected
    assert f"line {2 if is_first else count + 2}, which is the sum" in source.notes()[0]
    assert len(columns(path, keep_totals=True)["x"]) == count + 1


def test_an_unlabelled_sum_in_one_of_many_small_files(save, columns):
    paths, expected = [], []
    for number in range(12):
        rows, total, figures = rows_and_sum(20, number)
        paths.append(save("\n".join(["x,y", *rows, total if number == 7 else ""]), f"{number:02}.csv"))
        expected += figures
    assert columns(paths)["x"] == expected


@pytest.mark.parametrize(
    ("x", "y", "noted"),
    [
        ([1, 2, 3, 4, 10], [2, 4, 6, 8, 20], False),
        ([100, 200, 300, 400, 1000], [50, 100, 150, 200, 500], False),
        ([2**power for power in range(24)], [3 * 2**power for power in range(24)], False),
        ([2**power for power in range(24, 0, -1)], list(range(24)), False),
        ([11, 12, 22, 45], [20, 30, 11, 61], True),
    ],
)
def test_round_or_doubling_figures_that_add_up_are_data(x, y, noted, save, columns):
    source = file(save("x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y))))
    assert columns(source) == {"x": x, "y": y}
    assert ("equals the sum" in " ".join(source.notes())) == noted


@pytest.mark.parametrize(("first", "last"), [("a", "Other:"), ("1", "(new)"), ("1", "*77")])
def test_a_last_row_of_figures_is_no_footnote(first, last, read):
    assert read("g,x,y,z\n" + f"{first},1,2,3\n" * 5 + f"{last},7,9,\n", ["x"])["x"] == [1] * 5 + [7]


@pytest.mark.parametrize("width", [2, 6])
@pytest.mark.parametrize("share", [0.2, 1])
def test_an_entry_that_recurs_after_a_reversal_is_no_total(width, share, save):
    rng, rows = np.random.default_rng(width), []
    for mistake, entry in rng.lognormal(4, 1, (60, 2, width)).round(2):
        rows += [mistake, entry, -mistake, entry] if rng.random() < share else [entry]
    lines = [",".join("abcdef"[:width]), *(",".join(map(str, row)) for row in rows)]
    assert cm.regress(save("\n".join(lines)), y="a").n == len(rows)
