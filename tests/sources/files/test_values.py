from datetime import UTC, date, datetime, timedelta

import pytest

from comoment._errors import ComomentError
from comoment._sources.base import Kind
from comoment._sources.files import file


def table(cells, other="7"):
    return "k;v\n" + "".join(f"{other};{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "12,345.5"], [1234, 12345.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,230", "987"], [1230, 987]),
        (["1.234", "12.345,5"], [1234, 12345.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1\xa0234,5", "2 000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3", "($4.25)", "5"], [1200.5, -3, -4.25, 5]),
        (["3,5 €", "4 €"], [3.5, 4]),
        (["1200円", "△30円"], [1200, -30]),
        (["12%", "7.1 %", "0"], [0.12, 0.071, 0]),
        (["−2", "１２．５", "(3)", "4-", " +5 ", "1E-3", "'6"], [-2, 12.5, -3, -4, 5, 0.001, 6]),
        (["1", "", "NA", "n/a", "-", ".", "#DIV/0!", "None", "null", "…"], [1] + [None] * 9),
        (["1700000000000000001", "NA", "-9007199254740993"], [1700000000000000001, None, -9007199254740993]),
        (["0.1", "0.30000000000000004", "1e-320"], [0.1, 0.30000000000000004, 1e-320]),
        (["TRUE", "false", " True", "NA"], [True, False, True, None]),
        (
            ["2024-01-31", "", "2024/2/1", "2024年2月2日"],
            [date(2024, 1, 31), None, date(2024, 2, 1), date(2024, 2, 2)],
        ),
        (["01/02/2024", "31/01/2024"], [date(2024, 2, 1), date(2024, 1, 31)]),
        (["1/2/24", "1/31/99"], [date(2024, 1, 2), date(1999, 1, 31)]),
        (["01.02.2024", "03.04.24"], [date(2024, 2, 1), date(2024, 4, 3)]),
        (
            ["1 Feb 2024", "March 3, 2024", "04-Apr-24"],
            [date(2024, 2, 1), date(2024, 3, 3), date(2024, 4, 4)],
        ),
        (
            ["2024-01-31 12:30:15.25", "2024-02-01"],
            [datetime(2024, 1, 31, 12, 30, 15, 250000), datetime(2024, 2, 1)],
        ),
        (["1/31/2024 12:05 AM", "2/1/2024 1:00 PM"], [datetime(2024, 1, 31, 0, 5), datetime(2024, 2, 1, 13)]),
        (["2024-01-01T09:00+09:00", "2023-12-31T20:30:00-03:30"], [datetime(2024, 1, 1, tzinfo=UTC)] * 2),
        (["2024-01-01T00:00:00Z"], [datetime(2024, 1, 1, tzinfo=UTC)]),
        (["9:30", "25:00"], [timedelta(minutes=570), timedelta(hours=25)]),
        (["48:30", "1:15:20"], [timedelta(seconds=2910), timedelta(seconds=4520)]),
        (["1:02.5", "1:15"], [timedelta(seconds=62.5), timedelta(seconds=75)]),
        (["None", "Low", "-", "NA", " High "], ["None", "Low", "-", None, "High"]),
        (["US", "NA", "DE", ""], ["US", "NA", "DE", None]),
        (["M", "NA", "F"], ["M", None, "F"]),
        (["Zoë", "Zoe\u0308"], ["Zoë", "Zoë"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_cells_are_read_as_their_writer_meant(cells, expected, read):
    assert read(table(cells))["v"] == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "5,678"], 'line 2.*"1,234".*--thousands.*--decimal'),
        (["1.234", "5"], 'line 2.*"1.234".*--thousands.*--decimal'),
        (["01/02/2024", "03/04/2024"], "line 2.*--date-order"),
        (["24/01/31", "24/02/01"], "line 2.*--date-order"),
        (["1", "2", "1O"], 'line 4: column "v" holds "1O", which is not a number.*--na 1O'),
        (["1", "2", "10²"], '"10²"'),
        (["1", "2", "1 2"], '"1 2"'),
        (["1.5", "2.5", "3,5"], 'line 4.*decimal mark "."'),
        (["1", "2.5", "n.d.", "n.d.", "n.d."], "line 4.*--na n.d."),
        (["$1", "$2", "€3"], "line 4.*other numbers are in \\$"),
        (["1%", "2%", "3"], "line 4.*other numbers are in %"),
        (["1", "2", "3%"], "line 4"),
        (["2024-01-31", "2024-02-01", "2024-02-30"], "line 4.*not a date"),
        (["true", "false", "true", "flase"], "line 5.*not true or false"),
    ],
)
def test_a_doubtful_cell_is_refused(cells, message, read):
    with pytest.raises(ComomentError, match=message):
        read(table(cells))


def test_another_column_or_an_option_settles_what_is_ambiguous(read):
    assert read(table(["1.234"], other="2,5"))["v"] == [1234]
    assert read(table(["1,234"], other="2,5"))["v"] == [1.234]
    assert read(table(["1,234"], other="2.5"))["v"] == [1234]
    assert read(table(["1,234"]), thousands=",")["v"] == [1234]
    assert read(table(["1,234"]), decimal=",")["v"] == [1.234]
    assert read(table(["1.234"]), thousands=".")["v"] == [1234]
    assert read("k,v\n7,1.234\n")["v"] == [1.234]
    assert read(table(["01/02/2024"], other="31/01/2024"))["v"] == [date(2024, 2, 1)]
    assert read(table(["01/02/2024"]), date_order="mdy")["v"] == [date(2024, 1, 2)]


def test_a_missing_code_matches_by_value(read):
    assert read(table(["-200", "-200,0", "2,5", "n.d."]), na=[-200, "n.d."])["v"] == [None, None, 2.5, None]


def test_missing_codes_may_be_listed_in_one_value(read):
    assert read(table([-200, -999, 3]), na="-200,-999")["v"] == [None, None, 3]
    with pytest.raises(ComomentError, match="one number or two"):
        read(table([1]), na="99,999")


def test_labels_keep_their_spelling(read):
    cells = ["007", "7", "7.0", "A12", "12345678901234567890123", "1.10", "1.1", "NA"]
    expected = ["007", "7", "7", "A12", "12345678901234567890123", "1.10", "1.1", None]
    assert read(table(cells), labels=["v"])["v"] == expected
    assert read(table(cells), text="v")["v"] == cells


def test_labels_that_print_as_numbers_are_numbers(read):
    assert read(table(["10", "4.0", "NA"]), labels=["v"])["v"] == [10, 4, None]
    assert read(table(["0.5", "2"]), labels=["v"])["v"] == [0.5, 2]
    assert read(table([2**62, 2**62 + 1]), labels=["v"])["v"] == [2**62, 2**62 + 1]
    assert read(table([2**70, 2**70 + 1]), labels=["v"])["v"] == [str(2**70), str(2**70 + 1)]


def test_kinds_of_columns(save):
    rows = "".join(f"{i},2024-01-0{i % 9 + 1},true,a,,{'0A' if i % 4 else i}\n" for i in range(12))
    assert dict(file(save("n,t,b,s,empty,code\n" + rows)).schema) == {
        "n": Kind.NUMBER,
        "t": Kind.TIME,
        "b": Kind.BOOLEAN,
        "s": Kind.TEXT,
        "empty": Kind.TEXT,
        "code": Kind.TEXT,
    }


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["US", "NA"], "read as a label"),
        (["red", "NA"], "read as missing"),
        (["1%", "2%"], "fractions"),
    ],
)
def test_a_reading_that_may_not_be_meant_is_noted(cells, note, save, columns):
    source = file(save(table(cells)))
    columns(source)
    assert note in " ".join(source.notes())
