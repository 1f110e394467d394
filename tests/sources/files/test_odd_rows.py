"""One law for text: an odd row is treated alike at the head, middle and tail, whatever the file's size."""

import gzip
import io
import random
import sys

import pytest
import xlsxwriter

import comoment as cm
from comoment._errors import ComomentError
from comoment._sources.files import blocks, file, paths

HEADER = ["id", "shop", "x", "y"]
SKIPPED = {
    "comment": ["# 17", "a", "50", "-9999"],
    "tight comment": ["#17", "a", "50", "-9999"],
    "short comment": ['# a 5" nail'],
    "header": HEADER,
    "header of a second file": ["\ufeffid", *HEADER[1:]],
    "blank": [""],
    "empty cells": ["", "", "", ""],
    "rule": ["-----"],
    "total among numbers": ["Total", "a", "1", "2"],
}
REFUSED = {
    "long": (["1", "a", "2", "3", "4"], "5 cells"),
    "short": (["1", "a", "2"], "3 cells"),
    "typo": (["1", "a", "2", "1O"], '"1O"'),
}


def rows_of(count):
    return [[str(at), "abc"[at % 3], str(at % 7), f"{at * at % 101}.5"] for at in range(count)]


def expected(count):
    return {"x": [at % 7 for at in range(count)], "y": [at * at % 101 + 0.5 for at in range(count)]}


def text_of(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in [HEADER, *rows])


def with_row(count, place, row):
    rows = rows_of(count)
    return [*rows[:place], row, *rows[place:]]


def places(count):
    return [0, 1, 13, count // 2, count - 1, count]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("count", [30, 700])
@pytest.mark.parametrize(("delimiter", "end"), [(",", "\n"), ("\t", "\r\n"), (" ", "\n")])
@pytest.mark.parametrize("odd", SKIPPED)
def test_a_row_that_is_no_data_is_skipped_anywhere(odd, delimiter, end, count, save, columns):
    for place in places(count):
        source = file(save(text_of(with_row(count, place, SKIPPED[odd]), delimiter, end)))
        assert columns(source, ["x", "y"]) == expected(count), place
        if odd not in ("blank", "empty cells", "rule") and (place or "header" not in odd):
            assert f"skipped line {place + 2} " in " ".join(source.notes()), place


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("count", [30, 700])
@pytest.mark.parametrize("odd", REFUSED)
def test_a_fault_is_refused_anywhere_with_its_line(odd, count, read):
    row, message = REFUSED[odd]
    for place in places(count):
        with pytest.raises(ComomentError, match=f"line {place + 2}: .*{message}"):
            read(text_of(with_row(count, place, row)), ["x", "y"])


@pytest.mark.usefixtures("small_blocks")
def test_on_each_side_of_the_cuts_between_blocks(read):
    for place in range(300, 345):
        row = SKIPPED[["comment", "header", "blank"][place % 3]]
        assert read(text_of(with_row(400, place, row)), ["x", "y"]) == expected(400), place


@pytest.mark.parametrize("odd", ["comment", "header", "total among numbers"])
def test_with_blocks_of_their_real_size(odd, read):
    for count, place in [(20_000, 100), (20_000, 10_000), (20_000, 20_000)]:
        assert read(text_of(with_row(count, place, SKIPPED[odd])), ["x", "y"]) == expected(count)


@pytest.mark.parametrize("count", [30, 6000])
@pytest.mark.parametrize("odd", ["comment", "header", "empty cells", "total among numbers"])
def test_a_sheet_follows_the_same_rule(odd, count, tmp_path, columns):
    for place in places(count) if count < 100 else [5500]:
        with xlsxwriter.Workbook(tmp_path / "data.xlsx", {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for at, row in enumerate([HEADER, *with_row(count, place, SKIPPED[odd])]):
                sheet.write_row(at, 0, row)
        assert columns(tmp_path / "data.xlsx", ["x", "y"]) == expected(count), place


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kept", [2**11, 2**20])
def test_files_joined_by_cat_and_piped_in(pack, kept, monkeypatch, columns):
    rows = rows_of(1500)
    text = "".join(f"Sales by shop\n\n{text_of(rows[at : at + 100])}" for at in range(0, 1500, 100))
    monkeypatch.setattr(paths, "KEPT_OF_A_PIPE", kept)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(pack(text.encode())))))
    assert columns("-", ["x", "y"]) == expected(1500)


@pytest.mark.parametrize("odd", [*SKIPPED, "footnote", "other order", "semicolons"])
def test_one_odd_file_among_many_small_ones(odd, save, tmp_path, columns):
    rows = rows_of(4000)
    for number in range(40):
        part = rows[100 * number : 100 * number + 100]
        text = text_of(part)
        if number == 25:
            text = {
                "footnote": text + "Source: us\n",
                "other order": "".join(f"{y},{x},{i},{s}\n" for i, s, x, y in [HEADER, *part]),
                "semicolons": text.replace(",", ";").replace(".", ","),
            }.get(odd) or text_of([*part[:50], SKIPPED[odd], *part[50:]])
        save(text, f"{number:02}.csv")
    assert columns(tmp_path / "*.csv", ["x", "y"]) == expected(4000)


@pytest.mark.usefixtures("small_blocks")
def test_lines_and_repeats_are_counted_through_joined_files(save, columns):
    source = file(save(text_of(rows_of(50)) * 20))
    assert columns(source, ["x"])["x"] == expected(50)["x"] * 20
    assert 'line 52 ("id, shop, x, y") and 18 more rows' in source.notes()[0]
    with pytest.raises(ComomentError, match='line 772: column "y"'):
        columns(save(text_of(rows_of(50)) * 15 + text_of(with_row(50, 5, REFUSED["typo"][0])) * 2))


def test_a_fault_among_many_small_files_names_its_file(save, tmp_path, columns):
    for number in range(40):
        save(
            text_of(with_row(100, 7, REFUSED["typo"][0]) if number == 31 else rows_of(100)),
            f"{number:02}.csv",
        )
    with pytest.raises(ComomentError, match='31.csv, line 9: column "y"'):
        columns(tmp_path / "*.csv")


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("count", [4, 30, 700])
@pytest.mark.parametrize("between", ["\nEast\n", "\nEast,,,\n\n", "Source: us\n\nEast\n"])
def test_stacked_tables_are_chosen_or_joined(count, between, save, columns):
    rows, whole = rows_of(3 * count), expected(3 * count)
    path = save("West\n" + between.join(text_of(rows[at : at + count]) for at in range(0, 3 * count, count)))
    with pytest.raises(ComomentError, match="another table.*--table 1.*--table all") as refusal:
        columns(path, ["x", "y"], fill=True)
    assert "--fill" not in str(refusal.value)
    assert columns(path, ["x", "y"], table="all") == whole
    for number in (1, 2, 3):
        assert columns(path, ["x"], table=number)["x"] == whole["x"][(number - 1) * count : number * count]
    with pytest.raises(ComomentError, match="holds 3 tables"):
        file(path, table=4)


@pytest.mark.parametrize(
    "second", ["y,x,shop,id\n1,2,a,3\n", "\nu,v\n1,2\n3,4\n5,6\n", "id,shop,x,y,z\n1,a,2,3,4\n"]
)
def test_a_table_with_other_columns_is_never_joined(second, save, columns):
    path = save(text_of(rows_of(30)) + second)
    with pytest.raises(ComomentError, match="another table"):
        columns(path, ["x", "y"], table="all")
    assert columns(path, ["x", "y"], table=1) == expected(30)


def test_the_second_table_of_a_sheet(tmp_path, columns):
    rows = [
        ["x", "y"],
        [1, 2],
        [2, 5],
        [3, 4],
        [],
        ["Later"],
        ["u", "v", "w"],
        [7, 1 / 3, 0],
        [8, 2, 0],
        [9, 3, 1],
    ]
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    with pytest.raises(ComomentError, match="row 6: another table"):
        columns(tmp_path / "data.xlsx")
    assert columns(tmp_path / "data.xlsx", table=1) == {"x": [1, 2, 3], "y": [2, 5, 4]}
    assert columns(tmp_path / "data.xlsx", ["v"], table=2) == {"v": [1 / 3, 2, 3]}


PIECES = [
    *',,,;\t ""\n\n\n\r|#-.%:\0é{}[]\\',
    "1",
    "2.5",
    "1,234",
    "NA",
    "1/2/24",
    "9:30",
    "Total",
    "\nid,shop,x,y\n",
]


def mutated(text, generator, most):
    for _ in range(generator.randint(1, most)):
        at = generator.randint(0, len(text))
        text = text[:at] + generator.choice([*PIECES, ""]) + text[at + generator.choice([0, 0, 1, 5]) :]
    return text


def outcome(path, columns, names):
    try:
        return columns(path, names)
    except ComomentError:
        return "refused"


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(4))
def test_polars_takes_only_blocks_that_the_sorter_would_read_alike(seed, save, columns, monkeypatch):
    generator, read = random.Random(seed), 0
    for _ in range(30):
        rows = [[i, f'"{shop}"' if seed == 1 else shop, x, y] for i, shop, x, y in rows_of(500)]
        text = text_of(rows, ",, ;"[seed])
        path = save(text[:2000] + mutated(text[2000:], generator, 2))
        names = generator.choice([["x"], ["shop", "y"], HEADER])
        quick = outcome(path, columns, names)
        with monkeypatch.context() as patch:
            patch.setattr(blocks, "SMALL_BLOCK", 2**30)
            assert quick == outcome(path, columns, names)
        read += quick != "refused"
    assert read > 1


@pytest.mark.parametrize(
    "text",
    [
        text_of(rows_of(6)),
        "Title\n\n" + text_of(rows_of(15), " ") + "Total a 1 2\n",
        'd;x;y\n01/02/24;"1,5";3%\n13/02/24;2,5;4%\n14/02/24;1;9%\n',
        "".join(f'{{"x": {at}, "": "a", "y": {at * at}.5, "n": {{"m": [1]}}}}\n' for at in range(6)),
        "",
    ],
)
def test_nothing_but_a_refusal_escapes_from_mangled_text(text, save):
    generator = random.Random(0)
    for _ in range(60):
        path = save(mutated(text, generator, 4 if text else 30))
        try:
            assert cm.moments(path).n >= 0
        except ComomentError:
            continue
