"""Suspect a total by its size, whatever it is called: "All", "United States", or nothing, as AutoSum leaves it.

These tests of the first and the last row are cheap, and only decide whether the proof is worth its passes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._cells.numbers import spelled
from comoment._reading import Kind
from comoment._sources.files.table import Cells, Styles

FEWEST_PARTS = 3
_COMPARED_ROWS = 200
_COMPARED_COLUMNS = 12
_ROUNDING = 0.01


def has_towering_end(cells: Cells, styles: Styles, *, is_first: bool, is_last: bool) -> bool:
    """Whether these rows start or end their table with a figure as large as its neighbours together."""
    is_whole = is_first and is_last and cells.height <= _COMPARED_ROWS
    if is_whole and cells.height <= FEWEST_PARTS:
        return False
    ends = []
    if is_first:
        ends.append(range(cells.height)[:_COMPARED_ROWS])
    if is_last:
        ends.append(range(cells.height)[::-1][:_COMPARED_ROWS])
    marks = [
        (name, style.form or ".") for name, style in styles.items() if style and style.kind is Kind.NUMBER
    ]
    return any(
        _towers(cells.columns[name], rows, mark, is_whole)
        for rows in ends
        for name, mark in marks[:_COMPARED_COLUMNS]
    )


def may_hold_totals(columns: Sequence[Any], heights: Sequence[int]) -> bool:
    """Whether any of some files, whose numbers stand one below the other, may start or end with its sum."""
    ends = np.cumsum(heights)
    starts = ends - heights
    signs = np.zeros((2, len(heights)))
    for column in columns[:_COMPARED_COLUMNS]:
        values = np.nan_to_num(np.asarray(column, float), posinf=0, neginf=0)
        outer = values[[starts, ends - 1]]
        error = abs(np.add.reduceat(values, starts) - 2 * outer)
        # Small counts often match by chance, and each file that is suspected is read by itself.
        is_large = (abs(outer) >= 10) | (outer != outer.round())
        is_exact = is_large & (error <= 1e-4 * abs(outer))
        is_near = is_large & (error <= _ROUNDING * abs(outer))
        signs += 2 * is_exact + is_near
    return bool(((signs >= 2) & (ends - starts > FEWEST_PARTS)).any())


def _towers(column: Any, rows: range, mark: str, is_whole: bool) -> bool:
    outer, others = _size(column[rows[0]], mark), 0.0
    if not outer:
        return False
    for row in rows[1:]:  # For nearly all data, this ends within a few rows.
        others += _size(column[row], mark)
        if others > (1 + _ROUNDING) * outer:
            return False
    return not is_whole or others >= (1 - _ROUNDING) * outer


def _size(cell: str | float | None, mark: str) -> float:
    figure = spelled(cell.strip(), mark) if isinstance(cell, str) else cell
    return abs(float(figure or 0))
