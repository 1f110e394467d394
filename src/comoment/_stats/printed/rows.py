"""Say what each row of a block holds, and for which variable."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import isqrt

from comoment._names import folded
from comoment._stats.printed.blocks import HeadedBlock, LabelledLine
from comoment._stats.printed.tokens import Token
from comoment._stats.printed.words import TYPE_COLUMN, Role, numbered, role_of

MATRIX_ROLES: tuple[Role | None, ...] = (None, "corr", "cov")


@dataclass(frozen=True)
class SortedRow:
    role: Role | None
    """None for a variable's row that does not say whether it holds correlations or covariances."""
    name: str
    number: int | None
    cells: list[Token]


def records(block: HeadedBlock) -> list[SortedRow]:
    """The rows that bear on the result: not section titles, p-values or intervals."""
    headed = {folded(heading.text) for heading in block.headings}
    typed = any(TYPE_COLUMN.fullmatch(heading.text) for heading in block.headings)
    rows = _with_empty_rows(_with_index_cells(block), headed)
    indexed = [numbered(row.label) for row in rows]
    plain_rows = sum(bool(row.label) and not role_of(row.label) for row in rows)
    use_numbers = typed or 2 * sum(number is not None for number, _ in indexed) > plain_rows
    # Where M and SD head both columns and rows, they are the statistics of two groups.
    shared = {role_of(row.label) for row in rows if folded(row.label) in headed}
    found: list[SortedRow] = []
    inherited, stacked = block.section, False
    for row, (number, name) in zip(rows, indexed):
        number, name = (number, name or row.label) if use_numbers else (None, row.label)
        role: Role | None = inherited
        is_variable = folded(name) in headed and not {"mean", "sd"} <= shared and not _all_counts(row.cells)
        above = next((r for r in reversed(found[-9:]) if r.name and r.role in MATRIX_ROLES), None)
        if not name and above:
            # Under a variable's row stand its p-values or its counts. A lone page number is neither.
            one_each = len(row.cells) == sum(cell.kind == "figure" for cell in above.cells)
            role = "count" if one_each and _all_counts(row.cells) else "other"
        elif (number is None or typed) and not is_variable and role_of(name):
            role, name = role_of(name), ""
            if role == "cov" and stacked:
                name = next(record.name for record in reversed(found) if record.role == "corr")
        elif not is_variable and (split := _role_and_name(name, headed)):
            role, name, leading = split
            inherited = role if leading else "other"
            stacked = not leading
        elif name and not is_variable and (typed or (use_numbers and number is None and role is None)):
            role = "other"  # neither a listed variable nor a statistic of use
        found.append(SortedRow(role, name, None if typed else number, row.cells))
    return _reflowed(found) if not block.headings else found


def _all_counts(cells: list[Token]) -> bool:
    figures = [cell for cell in cells if cell.kind == "figure"]
    return bool(figures) and all((cell.whole or 0) > 1 and cell.figure.isdecimal() for cell in figures)


def _role_and_name(label: str, headed: set[str]) -> tuple[Role, str, bool] | None:
    """Part `CORR age` or `age Pearson Correlation`, and say whether the statistic came first."""
    words = label.split()
    for size in (3, 2, 1):
        if len(words) <= size:
            continue
        role, name = role_of(" ".join(words[:size])), " ".join(words[size:])
        if role and folded(name) in headed:
            return role, name, True
        name = " ".join(words[:-size])
        if role_of(" ".join(words[-size:])) == "corr" and (
            size > 1 or folded(name) in headed or not name.isascii()
        ):
            return "corr", name, False
    return None


def _with_index_cells(block: HeadedBlock) -> list[LabelledLine]:
    """Rows whose only label is their number."""
    bare = [row for row in block.rows if row.cells and not row.label]
    numbers = [row.cells[0].whole for row in bare]
    counted = all(a is not None and b == a + 1 for a, b in pairwise(numbers)) and None not in numbers
    if any(heading.kind == "figure" for heading in block.headings):
        counted &= len(bare) > 1 or any(len(row.cells) > 1 for row in bare)
    else:
        counted &= len(bare) > 2 and any(cell.is_decimal for cell in bare[-1].cells)
    if not counted or any(row.label and row.cells and not role_of(row.label) for row in block.rows):
        return block.rows
    return [
        replace(row, label=str(row.cells[0].whole), cells=row.cells[1:])
        if row.cells and not row.label
        else row
        for row in block.rows
    ]


def _with_empty_rows(rows: list[LabelledLine], headed: set[str]) -> list[LabelledLine]:
    """Of the lines without figures, keep the variables whose row of the triangle is empty."""
    rows, kept = list(rows), []
    filled = [k for k, row in enumerate(rows) if row.cells]
    numbers = {numbered(rows[k].label)[0] for k in filled} - {None}
    for k, row in enumerate(rows):
        number, neighbour = numbered(row.label)[0], rows[min(k + 1, len(rows) - 1)]
        if row.cells or folded(row.label) in headed:
            kept.append(row)
        elif number is not None and number not in numbers and {number - 1, number + 1} & numbers:
            if neighbour.cells and numbered(neighbour.label)[0] is None and not role_of(neighbour.label):
                rows[k + 1] = replace(neighbour, label=f"{row.label} {neighbour.label}".strip())  # wrapped
            else:
                kept.append(row)
        elif filled and not numbers and any(key.isdecimal() for key in headed):
            # The empty row of a triangle is next to its tip.
            tips = {filled[0] - 1: rows[filled[0]], filled[-1] + 1: rows[filled[-1]]}
            tip = tips.get(k, row)
            if len(tip.cells) == 1 and not tip.cells[0].suits_diagonal and len(row.label) < 40:
                kept.append(row)
    return kept


def _reflowed(found: list[SortedRow]) -> list[SortedRow]:
    """Rows of a bare correlation matrix whose line breaks fall anywhere; its 1s show the shape."""
    bare = [record for record in found if record.role is None]
    cells = [cell for record in bare for cell in record.cells]
    side, square = (isqrt(8 * len(cells) + 1) - 1) // 2, isqrt(len(cells))
    if any(record.name for record in bare) or side < 2:
        return found
    lower = [(i + 1, i) for i in range(side)]
    for shape in (lower, [(side - i, 0) for i in range(side)], [(square, i) for i in range(square)]):
        stream = iter(cells)
        if sum(length for length, _ in shape) == len(cells):
            rows = [[next(stream) for _ in range(length)] for length, _ in shape]
            if all(row[diagonal].is_one for row, (_, diagonal) in zip(rows, shape)):
                return [r for r in found if r.role] + [SortedRow(None, "", None, row) for row in rows]
    return found
