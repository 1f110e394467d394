import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile
from datetime import date, datetime, time, timedelta

import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from xopen import xopen

from comoment._errors import ComomentError
from comoment._sources.base import Kind
from comoment._sources.files import expand_paths, file
from comoment._sources.files.columnar import ColumnarFile
from comoment._sources.files.options import ReadOptions
from comoment._sources.files.paths import Input
from comoment._sources.polars import LazySource, stream

DATA = {"x": [1 / 3, None, 2.5e-12], "s": ["a", "b", "a"]}
CSV = pl.DataFrame(DATA).write_csv().encode()


def write_sheets(path, sheets, first_row=0):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(first_row + at, 1, row)
    return path


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("inner.csv", frame.write_csv())


def write_zst(path):
    with xopen(path, "wb", threads=0) as packed:
        packed.write(CSV)


WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "xlsx": pl.DataFrame.write_excel,
    "xls": pl.DataFrame.write_csv,
    "zip": write_zip,
    "csv.gz": lambda _, path: path.write_bytes(gzip.compress(CSV)),
    "csv.bz2": lambda _, path: path.write_bytes(bz2.compress(CSV)),
    "1.bz2": lambda _, path: path.write_bytes(bz2.compress(CSV, 1)),
    "csv.zst": lambda _, path: write_zst(path),
    "csv.xz": lambda _, path: path.write_bytes(lzma.compress(CSV)),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "dta": lambda frame, path: pyreadstat.write_dta(frame, str(path)),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_every_format_keeps_every_digit(extension, tmp_path, columns):
    path = tmp_path / f"data [1].{extension}"
    WRITERS[extension](pl.DataFrame(DATA), path)
    source = file(path)
    assert dict(source.schema) == {"x": Kind.NUMBER, "s": Kind.TEXT}
    assert columns(source, ["s", "x"]) == DATA
    assert columns(path, na=[1 / 3, "b"]) == {"x": [None, None, 2.5e-12], "s": ["a", None, "a"]}


@pytest.mark.parametrize("extension", sorted(set(WRITERS) - {"xls"}))
def test_a_file_cut_short_is_refused(extension, tmp_path, columns):
    path = tmp_path / f"data.{extension}"
    WRITERS[extension](pl.DataFrame(DATA), path)
    path.write_bytes(path.read_bytes()[: -path.stat().st_size // 4])
    with pytest.raises(ComomentError, match="data"):
        columns(path)


def test_parquet_keeps_its_types_and_its_text(tmp_path, columns):
    frame = pl.DataFrame(
        {
            "^f$": pl.Series([0.1], dtype=pl.Float32),
            "t": [datetime(2024, 1, 1)],
            "e": pl.Series(["b"], dtype=pl.Enum(["b", "a"])),
            "s": ["NA"],
            "n": ["1"],
        }
    )
    frame.write_parquet(tmp_path / "data.parquet")
    source = file(tmp_path / "data.parquet")
    assert list(source.schema.values()) == [Kind.NUMBER, Kind.TIME, Kind.CATEGORY, Kind.TEXT, Kind.TEXT]
    assert columns(source) == frame.to_dict(as_series=False)
    reading = source.reading(["^f$", "e"]).columns
    assert (reading["^f$"].storage, reading["e"].levels) == ("float32", ("b", "a"))


def test_a_lazy_frame_streams_in_order():
    frame = pl.LazyFrame({"a": range(300_000)}).with_columns(
        b=pl.lit([1]), c=pl.lit("c").cast(pl.Categorical)
    )
    assert dict(LazySource(frame).schema) == {"a": Kind.NUMBER, "b": Kind.OTHER, "c": Kind.CATEGORY}
    assert pl.concat(stream(frame))["a"].to_list() == list(range(300_000))


def test_value_labels_serve_as_labels_and_codes_as_numbers(tmp_path, columns):
    path = tmp_path / "data.sav"
    labels = {"g": {1: "red", 2: "green", 3: "blue"}}
    pyreadstat.write_sav(pl.DataFrame({"g": [1.0, 3.0, 4.0, None]}), str(path), variable_value_labels=labels)
    source = file(path)
    assert columns(source) == {"g": [1, 3, 4, None]}
    assert "--text g" in source.notes()[0]
    assert columns(path, labels=["g"]) == {"g": ["red", "blue", "4", None]}


def test_a_sheet_with_a_title_and_notes_keeps_every_digit(tmp_path, columns):
    rows = [
        ["Title"],
        [],
        ["day", "x", "ok"],
        [date(2024, 1, 2), 1.23456789e-12, True],
        [],
        [date(2024, 1, 3), "-", False],
        [date(2024, 1, 4), "1,234.5", True],
        ["Source: us"],
    ]
    source = file(write_sheets(tmp_path / "data.xlsx", {"Data": rows}, first_row=2))
    assert columns(source) == {
        "day": [date(2024, 1, day) for day in (2, 3, 4)],
        "x": [1.23456789e-12, None, 1234.5],
        "ok": [True, False, True],
    }
    assert source.details()["header"] == "row 5"
    assert "row 10" in source.notes()[0]
    assert list(columns(source.paths, header=5)) == ["day", "x", "ok"]


def test_a_typo_late_in_a_sheet_is_refused_with_its_row(tmp_path, columns):
    rows = [["x", "y"], *([at, at] for at in range(11_000))]
    rows[10_500][1] = "1O"
    with pytest.raises(ComomentError, match='row 10504: column "y" holds "1O"'):
        columns(write_sheets(tmp_path / "data.xlsx", {"Data": rows}, first_row=3))


def test_a_stored_number_is_never_read_as_thousands(tmp_path, columns):
    rows = [["Title"], ["a", "b", "c"], [1.234, "2,5", "1.234"], [5.678, "3,5", "5.678"]]
    path = write_sheets(tmp_path / "data.xlsx", {"Data": rows})
    assert columns(path, ["a", "b"]) == {"a": [1.234, 5.678], "b": [2.5, 3.5]}
    assert columns(path, decimal=",") == {"a": [1.234, 5.678], "b": [2.5, 3.5], "c": [1234, 5678]}
    with pytest.raises(ComomentError, match='column "c".*--thousands'):
        columns(path)


@pytest.mark.parametrize("title", [[], [["Title"]]])
def test_a_time_of_day_in_a_sheet_has_no_date(title, tmp_path, columns):
    path = write_sheets(
        tmp_path / "data.xlsx", {"Data": [*title, ["t", "x"], [time(6), 1], [time(9, 30), 2]]}
    )
    assert columns(path)["t"] == [timedelta(hours=6), timedelta(hours=9.5)]


def test_a_sheet_without_a_header_keeps_its_first_row(tmp_path, columns):
    path = write_sheets(tmp_path / "data.xlsx", {"Data": [[1 / 3, 2], [3, 4], [5, 6]]}, first_row=1)
    assert columns(path) == {"x0": [1 / 3, 3, 5], "x1": [2, 4, 6]}


def test_the_sheet_is_the_first_with_a_table_unless_one_is_named(tmp_path, columns):
    sheets = {"Empty": [], "Cover": [["Report"]], "A": [["x", "y"], [1, 2], [3, 4]], "B": [["z"], [5]]}
    path = write_sheets(tmp_path / "data.xlsx", sheets)
    assert columns(path) == {"x": [1, 3], "y": [2, 4]}
    assert "--sheet" in file(path).notes()[0]
    assert columns(path, sheet="b") == columns(path, sheet=4) == {"z": [5]}
    with pytest.raises(ComomentError, match='no sheet "C".*"Cover"'):
        file(path, sheet="C")


def test_a_sheet_of_contents_is_passed_over(tmp_path, columns):
    sheets = {
        "Contents": [["sheet", "series"], ["a", 1], ["b", 2], ["c", 3]],
        "Data": [["x", "y"], [1, 2], [3, 4]],
    }
    assert columns(write_sheets(tmp_path / "data.xlsx", sheets)) == {"x": [1, 3], "y": [2, 4]}


def test_the_files_of_a_glob_are_aligned_by_name(save, tmp_path, columns):
    save("", "0.csv")
    save("x,y,g\n", "1.csv")
    save("x,y,g\n1,,7\n", "2.csv")
    save("G;Y ;x;extra\nA1;2,5;3;0\n", "3.csv")
    pl.DataFrame({"y": [4.0], "x": [5.0], "g": [7.0]}).write_parquet(tmp_path / "4.parquet")
    source = file([tmp_path / "*.*", tmp_path / "." / "2.csv"])
    assert len(source.paths) == 5
    assert columns(source, labels=["g"]) == {"x": [1, 3, 5], "y": [None, 2.5, 4], "g": [7, "A1", 7]}


def test_another_file_settles_the_order_of_dates(save, tmp_path, columns):
    save("t,x\n01/02/2024,1\n", "1.csv")
    save("t,x\n13/02/2024,2\n", "2.csv")
    assert columns(tmp_path / "*.csv")["t"] == [date(2024, 2, 1), date(2024, 2, 13)]


@pytest.mark.parametrize(
    ("second", "message"),
    [("x,z\n1,2\n", '2.csv has no column "y"'), ("x,y\n1,a\n2,b\n", '2.csv, line 2: column "y" holds "a"')],
)
def test_a_file_unlike_the_first_is_refused(second, message, save, tmp_path, columns):
    save("x,y\n1,2\n", "1.csv")
    save(second, "2.csv")
    with pytest.raises(ComomentError, match=message):
        columns(tmp_path / "*.csv")


def test_a_file_that_has_changed_is_read_afresh(save, columns):
    source = file(save("x,y\n1,2\n"))
    save("y,x\n30,40\n")
    assert columns(source) == {"x": [40], "y": [30]}


@pytest.mark.parametrize(
    ("name", "message"),
    [("dta.csv", 'The nearest: "data.csv"'), ("*.tsv", "No file matches"), ("", "is a folder")],
)
def test_a_wrong_path_is_explained(name, message, save):
    with pytest.raises(ComomentError, match=message):
        expand_paths(save("x\n1\n").parent / name)


def test_plain_files_load_no_heavy_library(save, tmp_path):
    pl.DataFrame(DATA).write_parquet(tmp_path / "data.parquet")
    script = (
        "import sys; from comoment._sources.files import file\n"
        "for path in sys.argv[1:]: list(file(path).tables(['x', 's']))\n"
        "print({'pandas', 'pyarrow', 'chardet', 'fastexcel'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, save(CSV), tmp_path / "data.parquet"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == "set()"


def test_a_small_parquet_file_of_many_indicators_is_not_unpacked_whole(tmp_path):
    indicators = {f"c{at}": (pl.int_range(50_000) // 100 == at).cast(float) for at in range(400)}
    pl.LazyFrame().select(**indicators).collect().write_parquet(tmp_path / "wide.parquet")
    assert (tmp_path / "wide.parquet").stat().st_size < 2**20
    opened = ColumnarFile(Input(str(tmp_path / "wide.parquet")), ReadOptions(), "parquet")
    assert isinstance(opened._scan._frame, pl.LazyFrame)
    assert opened.expected_rows() == 50_000


@pytest.mark.parametrize("rows", [2**20 - 1, 2**20, 2**20 + 1])
def test_a_small_parquet_file_of_many_rows_is_read_to_its_end(rows, tmp_path, columns):
    values = [at // 50_000 for at in range(rows)]
    pl.DataFrame({"x": values}).write_parquet(tmp_path / "runs.parquet")
    assert (tmp_path / "runs.parquet").stat().st_size < 2**16
    assert columns(tmp_path / "runs.parquet")["x"] == values
