"""Polars reads a large block, and Python a small one. Whatever odd line a block has, they must agree."""

from random import Random

import pytest

from comoment import ComomentError
from comoment._numerics.glance import COUNTED
from comoment._sources.files import blocks, file

ODD_LINES = [
    *["---,---,---", "===,===,===", '"","",""', ",,", "   ", "\t# a,1,2", "\xa0# a,1,2", "# a,1,2", "#1,1,2"],
    *['"a\r\nb",1,2', '"a\nb",1,2', '"a""b",1,2', '"a"x,1,2', 'a, "1",2', 'a,1,"2', '5" nail,1,2\n3" nail,5,6'],
    *['  "a",1,2', 'a,1,  "2"'],
    *["a,1,2,", "a,1", "a,1,2,3\nb,4", "g,x,y", "G,X,Y", "Title\ng,x,y", "Note: see,,", "\nRegion,2019,2020"],
    *["a,NA,2", "a,-,NA", "a,1.5,2", "a,+1,1e2", "a,1_0,3", "a,1-,2", "a,9007199254740993,2", "a,1,2\r\r"],
]  # fmt: skip


def table(odd):
    rows = [f"{'abc'[at % 3]},{at},{at}.5" for at in range(40)]
    return "\n".join(["g,x,y", *rows, odd, *rows]) + "\n"


@pytest.mark.parametrize("names", [["x"], ["g"], ["g", "x", "y"]], ids="".join)
@pytest.mark.parametrize("odd", ODD_LINES, ids=ascii)
def test_an_odd_line_is_treated_alike_on_both_paths(odd, names, save, columns, monkeypatch):
    path, outcomes = save(table(odd)), []
    for least_for_polars in (2**20, 2**9):
        monkeypatch.setattr(blocks, "SMALL_BLOCK", least_for_polars)
        monkeypatch.setattr(blocks, "WORTH_AN_IMPORT", least_for_polars)
        try:
            source = file(path)
            outcomes.append((columns(source, names), source.notes()))
        except ComomentError as refusal:
            outcomes.append(str(refusal))
    assert outcomes[0] == outcomes[1]


def test_years_below_a_blank_line_start_another_table(read):
    with pytest.raises(ComomentError, match="line 43: another table"):
        read(table("\nRegion,2019,2020"))


def test_markers_and_decimals_that_begin_late_keep_their_values(read, small_blocks):
    markers = ["NA", "-", "."]
    cells = [str(at) if at < 1000 else f"{at}.25" if at % 7 else markers[at // 2000] for at in range(6000)]
    found = read("x,y\n" + "".join(f"{cell},0.5\n" for cell in cells))["x"]
    assert found == [None if cell in markers else float(cell) for cell in cells]


@pytest.mark.parametrize("size", [0, 100, 2**14 - 1, 2**14, 100_001])
def test_a_block_counts_as_python_does(size):
    random = Random(size)
    alphabet = b'\r\n "#,;\t\x80\xff!$' + b"0" * random.choice([0, 30, 1000])
    data = bytes(random.choices(alphabet, k=size))
    block = blocks.Block(data)
    for mark in random.sample([*COUNTED, b",", b";", b"\t", b" "], 10):
        assert block.count(mark) == data.count(mark)
    assert block.is_ascii() == data.isascii()
    assert block.has_lone_return() == (b"\r" in data.replace(b"\r\n", b""))


@pytest.mark.parametrize(("late", "read_as"), [(" b ", "b"), ("NA", None), ("e\u0301", "\xe9"), ("d", "d")])
def test_a_label_that_first_comes_after_many_tidy_batches_is_tidied(late, read_as, read, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**15)
    labels = ["abc"[at % 3] for at in range(30_000)]
    written = [*labels, late, *labels, late, *labels]
    found = read("x,g\n" + "".join(f"{at % 7},{label}\n" for at, label in enumerate(written)))["g"]
    assert found == [*labels, read_as, *labels, read_as, *labels]


@pytest.mark.parametrize("firsts", [["1", "2"], ["a", "b"], ["3", ""]])
def test_a_comment_is_told_from_its_mark_in_a_later_cell(firsts, read, small_blocks):
    rows = [f"{firsts[at % 2]},Flat #{at % 5},{at % 11}.5\n" for at in range(900)]
    found = read(
        "k,address,y\n" + "".join([*rows[:700], "# checked,twice,1.5\n", *rows[700:]]), ["address", "y"]
    )
    assert found["address"] == [f"Flat #{at % 5}" for at in range(900)]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("comment", ["", "# checked\n"])
def test_stray_quotes_cut_no_cell_of_several_lines(seed, comment, read, small_blocks):
    random = Random(seed)
    cells = {"plain": "plain", '5" nail': '5" nail', '"two\nlines"': "two\nlines", '"a ""b""\nc"': 'a "b"\nc'}
    written = random.choices(list(cells), [20, 1, 3, 3], k=1500)
    rows = [f"{at % 7}\t{cell}\n" for at, cell in enumerate(written)]
    rows[700] += comment
    assert read("x\tg\n" + "".join(rows))["g"] == [cells[cell] for cell in written]


@pytest.mark.parametrize("lines", [30, 300, 3000])
def test_a_cell_may_be_longer_than_a_block_or_a_piece_of_one(lines, read, small_blocks):
    essay = "\n".join(["some words"] * lines)
    rows = "".join(f"{at % 7},a\n" for at in range(600))
    found = read(f'x,g\n{rows}# checked\n1,"{essay}"\n{rows}2,"{essay}"')["g"]
    assert found == [*["a"] * 600, essay] * 2
