"""A file's first rows usually show its delimiter and its layout. The search of the whole head must find the same."""

import csv
import io
from random import Random

import pytest

from comoment import ComomentError
from comoment._reading import Kind
from comoment._sources.files import delimited, file, grid
from comoment._sources.files.dialect import only_delimiter
from comoment._sources.files.layout import plain_layout

CELLS = {
    "count": lambda random: str(random.randint(1, 500)),
    "price": lambda random: f"{random.gauss(50, 30):.2f}",
    "year": lambda random: str(random.randint(1990, 2020)),
    "day": lambda random: f"2024-03-{random.randint(10, 28)}",
    "taken at": lambda random: f"2024-03-10 {random.randint(10, 23)}:30",
    "region": lambda random: random.choice(["North America", "Asia", "Zone 1 2"]),
    "note, if any": lambda random: random.choice(["late, again", "ok; paid", "see #4", 'a 5" nail']),
}


def synthetic_table(random):
    names = random.sample(list(CELLS), random.randint(2, 6))
    share, marker = random.choice([0, 0.05, 0.3]), random.choice(["", "", "NA"])
    rows = [
        [marker if random.random() < share else CELLS[name](random) for name in names]
        for _ in range(random.choice([3, 11, 40]))
    ]
    if random.random() < 0.3:
        names, rows = ["", *names], [[str(number), *row] for number, row in enumerate(rows)]
    text, quoting = io.StringIO(), random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=random.choice(",,;\t|"), quoting=quoting).writerows([names, *rows])
    return text.getvalue()


@pytest.mark.parametrize("seed", range(200))
def test_the_shortcuts_read_what_the_search_reads(seed, save, columns, monkeypatch):
    path = save(synthetic_table(Random(seed)))

    def outcome():
        try:
            source = file(path)
            return columns(source), source.notes(), source.index_columns
        except ComomentError as refusal:
            return str(refusal)

    quick = outcome()
    monkeypatch.setattr(delimited, "only_delimiter", lambda lines: None)
    monkeypatch.setattr(grid, "plain_layout", lambda rows: None)
    monkeypatch.setattr(delimited.Delimited, "_head_has_figures_in", lambda table, column: False)
    assert quick == outcome()


@pytest.mark.parametrize("label", ["north", '"north, upper"'])
@pytest.mark.parametrize(("later", "kind"), [("0A", Kind.TEXT), ("NA", Kind.NUMBER), ("17", Kind.NUMBER)])
def test_whole_numbers_beside_text_are_judged_on_the_whole_head(label, later, kind, save):
    codes = [*range(10, 60), *[later] * 200]
    assert file(save("site,code\n" + "".join(f"{label},{code}\n" for code in codes))).schema["code"] is kind


@pytest.mark.parametrize(
    "lines",
    [
        ["region,x,y", "North America,1,2", "Asia,,3", "New Zealand,4,5"],
        [",x,y", "0,1.5,2", "1,2.5,3", "2,0.5,"],
        ['"name","x"', '"Lee, A.",1', '"Roy",2', '"Kim; B.",3'],
    ],
)
def test_everyday_files_need_no_search(lines):
    assert only_delimiter(lines) == ","
    assert plain_layout(list(csv.reader(lines)))


def test_decimal_commas_between_spaces_are_no_delimiter():
    assert only_delimiter(["a,1 b,1", "1,5 2,5", "3,5 4,5"]) is None


@pytest.mark.parametrize("title", ["", "# export\n", "Export of results\n"])
def test_tabs_around_many_gaps_are_not_taken_for_spaces(title, read):
    rows = [[at + 0.5, *(at + 0.25 if at % 4 == place else None for place in range(4))] for at in range(30)]
    lines = ["\t".join("" if cell is None else str(cell) for cell in row) for row in rows]
    found = read(title + "\n".join(["y\ta\tb\tc\td", *lines]))
    assert list(found.values()) == list(map(list, zip(*rows)))
