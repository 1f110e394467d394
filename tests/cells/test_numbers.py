"""One grammar of numbers, run by Python on a cell and by Polars on a column."""

import random
from fractions import Fraction

import polars as pl
import pytest

from comoment._cells.columns import spelled_cells
from comoment._cells.looks import Look, look_of
from comoment._cells.numbers import is_number, spelled

WRITTEN = {
    "▲0.5": "-1/2",
    "△0.5": "-1/2",
    "—0.5": "-1/2",
    "−.5": "-1/2",
    "1,234": "1234",
    "1 234.5": "1234.5",
    "12,34,567": "1234567",
    "１２．５": "12.5",
    "(3)": "-3",
    "1.5D+03": "1500",
}


@pytest.mark.parametrize(("cell", "value"), WRITTEN.items())
def test_a_number_has_one_value(cell, value):
    assert Fraction(spelled(cell)) == Fraction(value)
    assert is_number(cell)


@pytest.mark.parametrize("cell", ["", "-", "1O", "10²", "1 2", "1_000", "nan", "inf", "1,23,4", "٣", "1\n"])
def test_other_text_is_no_number(cell):
    assert spelled(cell) is None


@pytest.mark.parametrize("decimal", ".,")
def test_a_cell_and_a_column_are_read_alike(decimal):
    generator = random.Random(0)
    pieces = [*"0159.,-+() '$%€e▲１", "234", "000", "D+", "USD"]
    cells = ["".join(generator.choices(pieces, k=generator.randint(1, 5))).strip() for _ in range(5000)]
    expected = [spelled(cell, decimal) for cell in cells]
    assert spelled_cells(pl.Series(cells), decimal).to_list() == expected
    assert sum(map(bool, expected)) > 500
    assert all(look_of(cell) is Look.NUMBER for cell in WRITTEN)
