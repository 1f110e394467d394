"""Trouble past the first block, where Polars does the parsing."""

import csv
import gzip
import io
import json
import random
import sys
import threading
from datetime import date, datetime

import pytest

from comoment._errors import ComomentError
from comoment._sources.base import Kind
from comoment._sources.files import file

pytestmark = pytest.mark.usefixtures("small_blocks")
ROWS = 3000


def table(changes, row="{0},{0},{0}", header="a,b,c"):
    """Lines 2 and up hold their own number, unless `changes` gives them another text."""
    return "\n".join([header, *(changes.get(line, row.format(line)) for line in range(2, ROWS))]) + "\n"


@pytest.mark.parametrize("line", [1500, ROWS - 1])
@pytest.mark.parametrize("names", [["a"], ["a", "b", "c"]])
@pytest.mark.parametrize("row", ["{0},{0},{0}", '{0},"{0}",{0}', "{0},{0},"])
@pytest.mark.parametrize(
    ("fault", "message"), [("1,2,3,4", "4 cells"), ("1,2", "2 cells"), ("1O,2,", '"1O"')]
)
def test_a_late_fault_is_refused_with_its_line(line, names, row, fault, message, read):
    with pytest.raises(ComomentError, match=f"line {line}: .*{message}"):
        read(table({line: fault}, row), names)


def test_a_long_and_a_short_row_do_not_cancel(read):
    with pytest.raises(ComomentError, match="line 1500"):
        read(table({1500: "1,2,3,4", 1501: "1,2"}), ["a"])


def test_lines_are_counted_through_blank_rows_and_quoted_breaks(read):
    text = table({700: "", 900: '1,2,"x\ny"', 1499: '1,2,"x\ny"', 1500: "1O,2,z"}, "{0},{0},text {0}")
    with pytest.raises(ComomentError, match="line 1502: "):
        read(text.replace("\n", "\r\n"), ["a"])


def test_stray_quotes_swallow_no_rows(read):
    found = read(table({1500: '1500,2,5" nail', 1503: '1503,2,7" nail'}, "{0},{0},x{0}"), ["a"])
    assert found["a"] == list(range(2, ROWS))


@pytest.mark.parametrize(("mark", "cell"), [(",", "1.5"), (";", "1,5"), (";", "1.5"), (" ", "1.5")])
def test_a_decimal_after_many_integers_is_read(mark, cell, read):
    text = table({1500: "?,1,1"}).replace(",", mark).replace("?", cell)
    assert read(text)["a"] == [*range(2, 1500), 1.5, *range(1501, ROWS)]


def test_the_rest_of_a_column_settles_its_start(read):
    assert read(table({2000: "1;2,5"}, "{0};1.234", "a;b"))["b"][0] == 1234
    assert read(table({2000: "1;2.5"}, "{0};1.234", "a;b"))["b"][0] == 1.234
    assert read(table({2000: "1,1/31/2024"}, "{0},1/2/2024", "a,b"))["b"][0] == date(2024, 1, 2)


def test_a_late_thousands_point_is_not_a_decimal_point(read):
    assert read(table({1500: "1;1.234"}, "{0};0,5", "a;b"))["b"][1498] == 1234


def test_a_column_that_starts_empty_has_the_kind_of_its_values(save, columns):
    source = file(save(table({2000: "1,late,2.5"}, "{0},,")))
    assert [source.schema[name] for name in "bc"] == [Kind.TEXT, Kind.NUMBER]
    assert columns(source)["b"][1998] == "late"


def test_numbers_below_a_run_of_markers_do_not_become_labels(read):
    with pytest.raises(ComomentError, match="line 2000: .*--na n.d."):
        read(table({line: f"1,{line}" for line in range(2000, ROWS)}, "{0},n.d.", "a,b"))


def test_a_late_label_among_integers_stays_a_label(read):
    assert read(table({1500: "A12,1,1", 1501: "007,1,1"}), labels=["a"])["a"][1497:1500] == [
        "1499",
        "A12",
        "007",
    ]


def test_a_late_time_of_day_among_dates_is_kept(read):
    found = read(table({1500: "1,2024-01-02 06:00"}, "{0},2024-01-01", "a,b"))
    assert found["b"][1498] == datetime(2024, 1, 2, 6)


def test_more_than_a_thousand_columns(read):
    rows = [[f"c{at}" for at in range(1100)], *([row * at for at in range(1100)] for row in range(12))]
    found = read("".join(",".join(map(str, row)) + "\n" for row in rows))
    assert found == {f"c{at}": [row * at for row in range(12)] for at in range(1100)}


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "utf-16"])
def test_the_first_letters_outside_ascii_may_come_late(encoding, save, columns):
    path = save(table({1500: "1,2,東京都の人口です"}, "{0},{0},x"), encoding=encoding)
    assert columns(path)["c"][1498] == "東京都の人口です"


def test_totals_and_footnotes_are_found_at_the_end(save, columns):
    source = file(save(table({}) + "Total,1,2\n\nSource: us\n"))
    assert columns(source)["a"] == list(range(2, ROWS))
    assert len(source.notes()) == 2


@pytest.mark.parametrize("seed", range(25))
def test_what_the_csv_module_writes_is_read_back(seed, save, columns):
    generator = random.Random(seed)
    texts = generator.sample(["a", "b c", "d,e", 'f"g', "h\ni", "j;k", "é", "l\tm"], 3)
    gaps = generator.choice([0, 0.001, 0.3])
    makers = {
        "i": lambda: generator.randrange(-999, 10**6),
        "f": lambda: (
            None if generator.random() < gaps else generator.gauss(0, 10.0 ** generator.randint(-9, 9))
        ),
        "s": lambda: None if generator.random() < gaps else generator.choice(texts),
        "n": lambda: generator.randrange(2**62),
    }
    names = generator.sample(list(makers), 4)
    rows = [[makers[name]() for name in names] for _ in range(generator.randrange(50, 1500))]
    out = io.StringIO()
    csv.writer(
        out,
        delimiter=generator.choice(",;\t|"),
        lineterminator=generator.choice(["\n", "\r\n"]),
        quoting=generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    ).writerows([names, *rows])
    wanted = generator.sample(names, generator.randint(1, 4))
    assert columns(save(out.getvalue()), wanted) == {
        name: [row[names.index(name)] for row in rows] for name in wanted
    }


def test_json_lines_past_the_first_block(save, columns):
    records = [{"a": i, "b": {"c": i / 7}, "d": 2**62 + i} for i in range(1000)]
    records[700] = {"d": None, "a": "1.5", "late": True}
    lines = [json.dumps(record) for record in records]
    found = columns(save("\n".join(lines), "data.jsonl"), ["a", "d"])
    assert found["a"] == [*range(700), 1.5, *range(701, 1000)]
    assert found["d"][699:702] == [2**62 + 699, None, 2**62 + 701]
    assert columns(save("\n".join(lines), "data.jsonl"))["b.c"][699:701] == [699 / 7, None]
    assert columns(save("\n".join(lines), "data.jsonl"))["late"][699:701] == [None, True]
    for fault, message in [('{"a": "1O"}', '"1O"'), ('{"a": 1', "not a whole JSON object")]:
        with pytest.raises(ComomentError, match=f"line 502: .*{message}"):
            columns(save("\n".join([*lines[:500], "", fault, *lines[500:]]), "data.jsonl"), ["a"])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_is_read_once(pack, monkeypatch, columns):
    stream = io.BufferedReader(io.BytesIO(pack(table({}).encode())))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    source = file("-")
    assert not source.rereadable
    assert columns(source)["c"] == list(range(2, ROWS))
    with pytest.raises(ComomentError, match="standard input can be read only once"):
        columns(source)


def test_a_consumer_that_stops_leaves_no_thread(save):
    tables = file(save(table({}))).tables(["a"])
    next(tables), next(tables)
    tables.close()
    for thread in threading.enumerate():
        if thread.name.startswith("comoment-read"):
            thread.join(30)
            assert not thread.is_alive()
