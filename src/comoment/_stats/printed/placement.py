"""Put each cell of a block under its heading.

Where the paste has kept its empty cells, a figure belongs to the heading that it stands under. Where it has lost
them, a row's cells go in order to the headings that a triangle leaves it.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, product

from comoment._errors import ComomentError, counted
from comoment._language import phrase
from comoment._stats.printed.rows import SortedRow
from comoment._stats.printed.tokens import Token
from comoment._stats.printed.words import RAW_DATA, Role


@dataclass(frozen=True)
class MatchedColumn:
    holds: Role | int
    """A statistic, or a variable by its place in the table."""
    heading: Token | None = None


@dataclass(frozen=True)
class VariableRow:
    variable: int
    description: str
    """How a message names it."""
    row: SortedRow


Placed = list[tuple[MatchedColumn, Token]]
_Side = Callable[[int, int], bool]
_LOWER_UPPER_OR_BOTH: tuple[_Side, ...] = (operator.lt, operator.gt, operator.ne)
_MOST_CELLS_SHOWN = 12


def place(entries: list[VariableRow], columns: list[MatchedColumn]) -> list[Placed]:
    """Each row's cells with their columns."""
    rows = _without_asides([entry.row.cells for entry in entries], columns)
    standing = _as_they_stand(entries, rows, columns)
    if not standing:
        rows = _with_signs_of_means(entries, rows, columns)
    wanted = _nearest_shape(entries, rows, columns)
    misfits = _misfits(rows, wanted)
    if not misfits:
        shaped = [list(zip(own, cells)) for own, cells in zip(wanted, rows)]
        return standing if standing and _overrules(standing, shaped, entries, columns) else shaped
    if standing:
        return standing
    at = misfits[0]
    for dash, figure in (pair for misfit in misfits for pair in pairwise(rows[misfit])):
        if dash.could_be_sign_of(figure):
            raise unclear_dash(dash, figure)
    shown = " ".join(cell.text for cell in rows[at][:_MOST_CELLS_SHOWN])
    raise ComomentError(
        phrase(
            "The row {description} has {cells} ({shown}) where the shape calls for {count}, so they cannot "
            "be matched to columns. Head every column, put a dash in each empty cell, or part the cells with "
            "tabs. {raw_data}",
            description=entries[at].description,
            cells=counted(len(rows[at]), "cell"),
            shown=shown[:100],
            count=len(wanted[at]),
            raw_data=RAW_DATA,
        )
    )


def _with_signs_of_means(
    entries: list[VariableRow], rows: list[list[Token]], columns: list[MatchedColumn]
) -> list[list[Token]]:
    """A dash at the start of a row is its mean's sign if the rows have a shape only then."""
    parted = [at for at, cells in enumerate(rows) if len(cells) > 1 and cells[0].could_be_sign_of(cells[1])]
    if not parted or not columns or columns[0].holds != "mean":
        return rows
    signed = [with_signs(cells[:2]) + cells[2:] if at in parted else cells for at, cells in enumerate(rows)]
    fits_signed, fits_as_gap = (
        not _misfits(own, _nearest_shape(entries, own, columns)) for own in (signed, rows)
    )
    if fits_signed and fits_as_gap:
        raise unclear_dash(*rows[parted[0]][:2])
    return signed if fits_signed else rows


def with_signs(cells: list[Token]) -> list[Token]:
    """With each dash that could be the next figure's sign taken as that."""
    joined: list[Token] = []
    for cell in cells:
        if joined and joined[-1].could_be_sign_of(cell):
            joined[-1] = cell.negated()
        else:
            joined.append(cell)
    return joined


def unclear_dash(dash: Token, figure: Token) -> ComomentError:
    return ComomentError(
        phrase(
            'The dash in "{dash} {figure}" could be a minus sign or an empty cell. Delete the space after each '
            "minus sign, or part the cells with tabs.",
            dash=dash.text,
            figure=figure.text,
        )
    )


def by_position(cells: list[Token], columns: list[MatchedColumn]) -> Placed | None:
    """Cells with the headings that they stand under, if each has one of its own."""
    placed: Placed = []
    headed = [(column, column.heading) for column in columns if column.heading]
    at = 0
    for cell in cells:
        while at < len(headed) and not cell.stands_under(headed[at][1]):
            at += 1
        # "M (SD)" is two columns in one place.
        places = {heading.start for _, heading in headed[at : at + 3] if cell.stands_under(heading)}
        if len(places) != 1:
            return None
        placed.append((headed[at][0], cell))
        at += 1
    return placed


def _as_they_stand(
    entries: list[VariableRow], rows: list[list[Token]], columns: list[MatchedColumn]
) -> list[Placed] | None:
    """None unless the header lines up with the rows. One that starts over their labels has lost its indent."""
    first = columns[0].heading if columns else None
    if first is None or first.start < min(
        (entry.row.label_end for entry in entries if entry.row.cells), default=0
    ):
        return None
    is_set_in_columns = any(cell.apart for cells in rows for cell in cells)
    if not is_set_in_columns:  # With single spaces, figures fall under headings only by accident.
        return None
    standing = []
    for cells in rows:
        if (placed := by_position(cells, columns)) is None:
            return None
        standing.append(placed)
    return standing


def _overrules(
    standing: list[Placed], shaped: list[Placed], entries: list[VariableRow], columns: list[MatchedColumn]
) -> bool:
    """Whether the cells' own places count for more than a shape that fits too."""
    kept_empty_cells = any([column for column, _ in row] != columns[: len(row)] for row in standing)
    if not kept_empty_cells:
        return False
    if all(entry.row.is_delimited for entry in entries):
        return True

    def pairs_filled(placed: list[Placed]) -> set[frozenset[object]]:
        return {
            frozenset((entry.variable, column.holds))
            for entry, row in zip(entries, placed)
            for column, cell in row
            if isinstance(column.holds, int) and column.holds != entry.variable and not cell.suits_diagonal
        }

    # Spaces may line up by accident, or be typed loosely. Then they leave some pair without a figure.
    return len(pairs_filled(standing)) >= len(pairs_filled(shaped))


def _nearest_shape(
    entries: list[VariableRow], rows: list[list[Token]], columns: list[MatchedColumn]
) -> list[list[MatchedColumn]]:
    """The columns that each row would fill, in the triangle or square that the fewest rows contradict."""
    shapes = []
    for side, has_diagonal in product(_LOWER_UPPER_OR_BOTH, (False, True, None)):
        wanted = [
            _filled(columns, entry.variable, cells, side, has_diagonal) for entry, cells in zip(entries, rows)
        ]
        if not _misfits(rows, wanted):
            return wanted
        shapes.append(wanted)
    return min(shapes, key=lambda wanted: len(_misfits(rows, wanted)))


def _misfits(rows: list[list[Token]], wanted: list[list[MatchedColumn]]) -> list[int]:
    return [at for at, cells in enumerate(rows) if len(cells) not in (0, len(wanted[at]))]


def _filled(
    columns: list[MatchedColumn], variable: int, cells: list[Token], side: _Side, has_diagonal: bool | None
) -> list[MatchedColumn]:
    """If `has_diagonal` is None, only some rows have one, as when it holds reliabilities."""
    with_own = [
        column
        for column in columns
        if isinstance(column.holds, str) or side(column.holds, variable) or column.holds == variable
    ]
    if has_diagonal is None:
        has_diagonal = any(
            isinstance(column.holds, int) and cell.suits_diagonal for column, cell in zip(with_own, cells)
        )
    return with_own if has_diagonal else [column for column in with_own if column.holds != variable]


def _without_asides(rows: list[list[Token]], columns: list[MatchedColumn]) -> list[list[Token]]:
    """Drop the p-values in `.30 (.002)`, but keep the SD in `3.2 (0.4)` and a reliability on the diagonal."""
    sd_place = next((at for at, column in enumerate(columns) if column.holds == "sd"), None)

    def sharing_a_cell(cells: list[Token]) -> set[int]:
        return {
            at for at in range(1, len(cells)) if at != sd_place and cells[at].start == cells[at - 1].start
        }

    def enclosed_after_a_figure(cells: list[Token]) -> set[int]:
        after_figures = {at + 1 for at, cell in enumerate(cells) if cell.is_decimal and not cell.enclosed}
        return {
            at for at, cell in enumerate(cells) if cell.enclosed and at in after_figures and at != sd_place
        }

    asides = [sharing_a_cell(cells) | enclosed_after_a_figure(cells) for cells in rows]
    if all(len(own) < 2 for own in asides):  # One to a row may be the diagonal.
        asides = list(map(sharing_a_cell, rows))
    return [[cell for at, cell in enumerate(cells) if at not in own] for own, cells in zip(asides, rows)]
