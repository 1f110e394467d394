"""What a table proves does not depend on where the proof falls, or on how the table is cut into files."""

from datetime import date, timedelta

import polars as pl
import pytest
import xlsxwriter

import comoment as cm
from comoment import ComomentError


@pytest.mark.parametrize(
    ("cells", "order", "dates"),
    [
        (["01.02.2024", "01.13.2024"], "mdy", [date(2024, 1, 2), date(2024, 1, 13)]),
        (["01.02.24", "03.04.24"], "mdy", [date(2024, 1, 2), date(2024, 3, 4)]),
        (["24.01.31", "24.02.15"], "ymd", [date(2024, 1, 31), date(2024, 2, 15)]),
        (["24-Jan-31", "24-Feb-15"], "ymd", [date(2024, 1, 31), date(2024, 2, 15)]),
        (["01.02.24", "03.04.24"], None, [date(2024, 2, 1), date(2024, 4, 3)]),
        # An order that is meant for another column leaves alone the dates that cannot have it.
        (["31.01.2024", "1 Feb 2024"], "ymd", [date(2024, 1, 31), date(2024, 2, 1)]),
        (["3-Jan-24", "1-Feb-24"], "mdy", [date(2024, 1, 3), date(2024, 2, 1)]),
    ],
)
def test_a_stated_date_order_holds_for_every_way_of_writing_dates(cells, order, dates, read):
    assert read("d,y\n" + "".join(f"{cell},1\n" for cell in cells), date_order=order)["d"] == dates


@pytest.mark.parametrize("form", ["file", "files", "frame"])
def test_months_are_dates_although_the_first_could_be_a_season(form, save, tmp_path, small_blocks):
    days = {"2000-01": 0, "2000-02": 31, "2000-03": 60}
    parts = ["".join(f"{month},{2 * day + at % 2}\n" for at in range(400)) for month, day in days.items()]
    for at, part in enumerate(parts):
        save("month,y\n" + part, f"part{at}.csv")
    whole = save("month,y\n" + "".join(parts))
    data = {"file": whole, "files": tmp_path / "part*.csv", "frame": pl.read_csv(whole)}[form]
    assert cm.regress(data, "y ~ month").coef[1] == pytest.approx(2)


def test_seasons_stay_labels_in_a_long_file(read, small_blocks):
    seasons = [season for season in ("2010-11", "2011-12", "2012-13") for _ in range(400)]
    assert read("season,y\n" + "".join(f"{season},1\n" for season in seasons))["season"] == seasons


def test_daily_files_prove_compact_dates_together(save, tmp_path):
    for elapsed in range(0, 120, 3):
        day = date(2023, 1, 1) + timedelta(elapsed)
        save(f"dt,y\n{day:%Y%m%d},{5 * elapsed}\n{day:%Y%m%d},{5 * elapsed + 1}\n", f"{day}.csv")
    assert cm.regress(tmp_path / "*.csv", "y ~ dt").coef[1] == pytest.approx(5)


@pytest.mark.parametrize("place", [0, 1000, 1999])
def test_another_column_shows_the_decimal_mark_from_any_row(place, read, small_blocks):
    rows = [f"1.{101 + at % 800}\t{'40,5' if at == place else 7}\n" for at in range(2000)]
    assert read("a\tb\n" + "".join(rows), ["a"])["a"][:2] == [1101, 1102]


@pytest.mark.parametrize(
    ("remark", "values"),
    [
        ("Scores run from -100 to 999. Missing values are left blank.", [-100, 999, 3]),
        ("Missing values are left blank, and scores run from -100 to 999", [-100, 999, 3]),
        ("999 rows with missing data were removed", [-100, 999, 3]),
        ("Scores are whole numbers. 999 means missing.", [-100, None, 3]),
        ("Missing values are coded -100 or 999", [None, None, 3]),
    ],
)
def test_only_a_figure_that_is_said_to_mean_missing_does(remark, values, read):
    assert read(f"# {remark}\nx,y\n-100,1\n999,2\n3,5\n")["x"] == values


def parts_in(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame({"x": [1.0]}).write_parquet(folder / name)
    return folder


def test_a_folder_leaves_out_only_its_writers_own_folders(tmp_path, columns):
    names = ["_id=1/a.parquet", "_id=2/a.parquet", "_temporary/0/a.parquet"]
    assert columns(parts_in(tmp_path / "_my_temporary_table", *names)) == {"x": [1, 1], "_id": [1, 2]}


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/1.commit"])
def test_a_folder_whose_log_says_which_files_count_is_refused(log, tmp_path):
    with pytest.raises(ComomentError, match="deleted or replaced"):
        cm.file(parts_in(tmp_path, "old.parquet", "new.parquet", log))


@pytest.mark.parametrize("title_rows", [0, 2])
@pytest.mark.parametrize("seconds", [[62.5, 90_000.25, 172_800, 3_000_000], [90_000, 100_000, 200_000]])
def test_a_sheets_durations_may_pass_a_day_below_a_title_too(title_rows, seconds, tmp_path, columns):
    with xlsxwriter.Workbook(tmp_path / "hours.xlsx") as book:
        sheet, elapsed = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss.00"})
        sheet.write(0, 0, "Hours worked")
        sheet.write_row(title_rows, 0, ["worked", "pay"])
        sheet.write_column(title_rows + 1, 0, [value / 86_400 for value in seconds], elapsed)
        sheet.write_column(title_rows + 1, 1, seconds)
    assert [value.total_seconds() for value in columns(tmp_path / "hours.xlsx")["worked"]] == seconds


@pytest.mark.parametrize("repeats", [1, 400])
def test_quoted_figures_in_json_are_as_ambiguous_as_any(repeats, save, columns, small_blocks):
    own = save('{"x": 620}\n{"x": 940}\n' * repeats + '{"x": 1.251}\n', "own.jsonl")
    assert columns(own)["x"][-1] == 1.251
    path = save('{"x": "620"}\n{"x": "940"}\n' * repeats + '{"x": "1.250"}\n')
    assert columns(path, ["x"], thousands=".")["x"][-1] == 1250
    with pytest.raises(ComomentError, match="thousands or decimals"):
        columns(path, ["x"])


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_a_footnote_with_a_year_is_no_row_in_a_sheet_either(extension, tmp_path, columns):
    days = [f"2024-01-1{day}" for day in range(8)]
    table = {"day": [*days, "Source: census"], "x": [*range(8), 2020], "y": [*range(8), None]}
    path = tmp_path / f"data.{extension}"
    (pl.DataFrame.write_csv if extension == "csv" else pl.DataFrame.write_excel)(pl.DataFrame(table), path)
    assert columns(path)["x"] == list(range(8))
