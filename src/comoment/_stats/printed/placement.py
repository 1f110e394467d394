"""Put each cell of a block under its column: by the shape of a triangle, or else by where it stands."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from comoment._errors import ComomentError, counted
from comoment._stats.printed.tokens import Token
from comoment._stats.printed.words import RAW_DATA, Role


@dataclass(frozen=True)
class MatchedColumn:
    holds: Role | int
    """A statistic, or a variable by its place in the table."""
    heading: Token | None = None


@dataclass(frozen=True)
class VariableRow:
    """One variable's row."""

    variable: int
    name: str
    cells: list[Token]


Placed = list[tuple[MatchedColumn, Token]]
_Side = Callable[[int, int], bool]
_SIDES: tuple[_Side, ...] = (operator.lt, operator.gt, operator.ne)


def place(entries: list[VariableRow], columns: list[MatchedColumn]) -> list[Placed]:
    """Each row's cells with their columns. Pasting loses spaces, so a shape that fits comes first."""
    rows = _without_asides([entry.cells for entry in entries], columns)
    attempts = []
    for side, diagonal in product(_SIDES, (False, True, None)):
        wanted = [
            _shaped(columns, entry.variable, cells, side, diagonal) for entry, cells in zip(entries, rows)
        ]
        misfits = [
            (k, len(wanted[k])) for k, cells in enumerate(rows) if len(cells) not in (0, len(wanted[k]))
        ]
        if not misfits:
            return [list(zip(*row)) for row in zip(wanted, rows)]
        attempts.append(misfits)
    aligned = [by_position(cells, columns) for cells in rows]
    if None not in aligned:
        return [row for row in aligned if row is not None]
    k, expected = min(attempts, key=len)[0]
    shown = " ".join(cell.text for cell in rows[k][:12])
    raise ComomentError(
        f"The row {entries[k].name} has {counted(len(rows[k]), 'cell')} ({shown[:100]}) where the shape "
        f"calls for {expected}, so they cannot be matched to columns. Head every column, put a dash in "
        f"each empty cell, or part the cells with tabs. {RAW_DATA}"
    )


def _shaped(
    columns: list[MatchedColumn], variable: int, cells: list[Token], side: _Side, diagonal: bool | None
) -> list[MatchedColumn]:
    """The columns that a row fills. A `diagonal` of None is filled in some rows only, as by reliabilities."""
    own = any(cell.suits_diagonal for cell in cells) if diagonal is None else diagonal
    return [
        column
        for column in columns
        if isinstance(column.holds, str) or side(column.holds, variable) or (own and column.holds == variable)
    ]


def by_position(cells: list[Token], columns: list[MatchedColumn]) -> Placed | None:
    """Cells with the headings that they stand under, if each has one of its own."""
    placed: Placed = []
    remaining = [(column, column.heading) for column in columns if column.heading]
    for cell in cells:
        above = [k for k, (_, h) in enumerate(remaining) if h.start < cell.end and cell.start < h.end]
        if not above or len({remaining[k][1].start for k in above}) > 1:
            return None
        placed.append((remaining[above[0]][0], cell))
        remaining = remaining[above[0] + 1 :]
    return placed


def _without_asides(rows: list[list[Token]], columns: list[MatchedColumn]) -> list[list[Token]]:
    """Drop the p-values in `.30 (.002)`, but keep the SD in `3.2 (0.4)` and a reliability on the diagonal."""
    sd = next((k for k, column in enumerate(columns) if column.holds == "sd"), None)

    def shares_a_cell(cells: list[Token], k: int) -> bool:
        return cells[k].start == cells[k - 1].start

    def is_aside(cells: list[Token], k: int) -> bool:
        before = cells[k - 1]
        follows_a_figure = cells[k].enclosed and before.is_decimal and not before.enclosed
        return k != sd and (shares_a_cell(cells, k) or follows_a_figure)

    asides = [{k for k in range(1, len(cells)) if is_aside(cells, k)} for cells in rows]
    if all(len(places) < 2 for places in asides):  # One to a row may be the diagonal.
        asides = [{k for k in places if shares_a_cell(cells, k)} for places, cells in zip(asides, rows)]
    return [[cell for k, cell in enumerate(cells) if k not in places] for places, cells in zip(asides, rows)]
