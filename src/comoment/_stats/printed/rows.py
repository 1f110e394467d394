"""Say what each row of a block holds, and for which variable."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile
from math import isqrt

from comoment._names import folded
from comoment._stats.printed.blocks import HeadedBlock
from comoment._stats.printed.lines import LabelledLine
from comoment._stats.printed.tokens import Token
from comoment._stats.printed.words import (
    COEFFICIENT,
    TYPE_COLUMN,
    Role,
    abbreviates,
    numbered,
    role_of,
    short_forms,
)

MATRIX_ROLES: tuple[Role | None, ...] = (None, "corr", "cov")
_FEWEST_TO_COMPARE = 3  # rows
_MOST_UNDER_A_ROW = 8  # lines of p-values, counts and the like
_LONGEST_EMPTY_LABEL = 39  # characters; a longer line is a title


@dataclass(frozen=True)
class SortedRow:
    role: Role | None
    """None for a variable's row that does not say whether it holds correlations or covariances."""
    name: str
    cells: list[Token]
    number: int | None = None
    label_end: int = 0
    is_delimited: bool = False

    @property
    def is_of_matrix(self) -> bool:
        return self.role in MATRIX_ROLES


def sorted_rows(block: HeadedBlock, has_both_matrices: bool) -> list[SortedRow]:
    """A title says which matrix a row is in only if there are both kinds. Otherwise the figures do."""
    headed = {folded(heading.text) for heading in block.headings}
    rows = _with_empty_rows(_without_idle_titles(_with_index_labels(block)), headed)
    sorter = _RowSorter(block, rows, headed, has_both_matrices)
    for row in rows:
        sorter.add(row)
    return _without_stray_numbers(sorter.found) if block.headings else _reflowed(sorter.found)


class _RowSorter:
    """Takes rows in order, since what one holds may depend on those above it."""

    def __init__(
        self, block: HeadedBlock, rows: list[LabelledLine], headed: set[str], has_both_matrices: bool
    ) -> None:
        self.found: list[SortedRow] = []
        self._headed, self._has_both_matrices = headed, has_both_matrices
        self._has_type_column = any(TYPE_COLUMN.fullmatch(heading.text) for heading in block.headings)
        with_numbers = sum(numbered(row.label)[0] is not None for row in rows)
        of_variables = sum(bool(row.label) and not role_of(row.label) for row in rows)
        self._are_numbered = self._has_type_column or 2 * with_numbers > of_variables
        # Where M and SD head both columns and rows, they are the statistics of two groups, and not variables.
        self._has_two_groups = {"mean", "sd"} <= {
            role_of(row.label) for row in rows if folded(row.label) in headed
        }
        self._carried: Role | None = None
        """Set by a label such as `Pearson Correlation age`, for the rows that follow it."""
        self._is_stacked = False
        """Whether each variable has a row for each statistic, as in `age Pearson Correlation`."""

    def add(self, row: LabelledLine) -> None:
        number, name = numbered(row.label) if self._are_numbered else (None, row.label)
        role, name = self._sorted(row, number, name or row.label)
        number = None if self._has_type_column else number
        self.found.append(SortedRow(role, name, row.cells, number, row.label_end, row.line.delimited))

    def _sorted(self, row: LabelledLine, number: int | None, name: str) -> tuple[Role | None, str]:
        if not name:
            return self._role_without_label(row), ""
        inherited = self._carried or self._section_of_matrix(row)
        is_headed = any(folded(form) in self._headed for form in (name, *short_forms(name)))
        if is_headed and not self._has_two_groups and not _all_counts(row.cells):
            return inherited, name
        if variable := _before_coefficient(name, self._headed):
            self._carried, self._is_stacked = "other", True
            return "corr", variable
        if (number is None or self._has_type_column) and (role := role_of(name)):
            if not self._has_type_column and _is_variable_after_all(name, row.cells, self.found):
                return inherited, name
            if role == "cov" and self._is_stacked:
                return role, next(above.name for above in reversed(self.found) if above.role == "corr")
            return role, ""
        if parted := _role_and_name(name, self._headed):
            role, name, self._is_stacked = parted
            self._carried = "other" if self._is_stacked else role
            return role, name
        if self._has_type_column or (self._are_numbered and number is None and inherited is None):
            return "other", name  # neither a listed variable nor a statistic of use
        return inherited, name

    def _section_of_matrix(self, row: LabelledLine) -> Role | None:
        if row.section in ("corr", "cov"):
            return row.section if self._has_both_matrices else None
        return row.section if row.section in ("other", "count") else None

    def _role_without_label(self, row: LabelledLine) -> Role | None:
        if row.section in ("mean", "sd", "variance", "count"):
            return row.section
        recent = reversed(self.found[-_MOST_UNDER_A_ROW - 1 :])
        above = next((other for other in recent if other.name and other.is_of_matrix), None)
        if above is None:
            return self._carried or self._section_of_matrix(row)
        # Under a variable's row stand its p-values or its counts. A page number is neither.
        has_one_for_each = len(row.cells) == sum(cell.kind == "figure" for cell in above.cells)
        return "count" if has_one_for_each and _all_counts(row.cells) else "other"


def _is_variable_after_all(name: str, cells: list[Token], above: list[SortedRow]) -> bool:
    """N may be neuroticism or nitrogen, and P phosphorus. No count is a fraction, and no p-value is negative.

    Nor is a row of p-values longer than the row above it, as a triangle's next row is.
    """
    if name == "P":
        is_longer = len(cells) == (len(above[-1].cells) if above else 0) + 1 and cells[-1].suits_diagonal
        return is_longer or any(cell.figure.startswith("-") for cell in cells)
    is_tip = len(cells) == 1 and cells[0].suits_diagonal and not cells[0].enclosed
    return name == "N" and (is_tip or any(re.match(r"-?0?[.,]0*[1-9]", cell.figure) for cell in cells))


def _all_counts(cells: list[Token]) -> bool:
    figures = [cell for cell in cells if cell.kind == "figure"]
    return bool(figures) and all((cell.whole or 0) > 1 and cell.figure.isdecimal() for cell in figures)


def _before_coefficient(label: str, headed: set[str]) -> str | None:
    """The variable in `age r` or `age Spearman's rho`."""
    words = label.split()
    parts = ((" ".join(words[:-size]), " ".join(words[-size:])) for size in (1, 2))
    return next(
        (name for name, last in parts if name and folded(name) in headed and COEFFICIENT.fullmatch(last)),
        None,
    )


def _role_and_name(label: str, headed: set[str]) -> tuple[Role, str, bool] | None:
    """Part `CORR age` or `age Pearson Correlation`, and say whether the name came first."""
    words = label.split()
    for size in range(min(len(words) - 1, 3), 0, -1):
        role, name = role_of(" ".join(words[:size])), " ".join(words[size:])
        if role and folded(name) in headed:
            return role, name, False
        role, name = role_of(" ".join(words[-size:])), " ".join(words[:-size])
        if role == "corr" and (size > 1 or folded(name) in headed or not name.isascii()):
            # SPSS names a rank correlation before the first variable too.
            return role, re.sub(r"^(?:Spearman's rho|Kendall's tau_b) ", "", name), True
    return None


def _with_index_labels(block: HeadedBlock) -> list[LabelledLine]:
    """Where no variable has a name, the numbers that count the rows are their labels."""
    unlabelled = [row for row in block.rows if row.cells and not row.label]
    if not unlabelled or any(row.label and row.cells and not role_of(row.label) for row in block.rows):
        return block.rows
    numbers = [row.cells[0].whole for row in unlabelled]
    if None in numbers or any(later != (earlier or 0) + 1 for earlier, later in pairwise(numbers)):
        return block.rows
    if any(heading.kind == "figure" for heading in block.headings):
        are_indexes = len(unlabelled) > 1 or len(unlabelled[0].cells) > 1
    else:
        are_indexes = len(unlabelled) > 2 and unlabelled[-1].has_decimals
    if not are_indexes:
        return block.rows
    return [
        replace(row, label=str(row.cells[0].whole), cells=row.cells[1:])
        if row.cells and not row.label
        else row
        for row in block.rows
    ]


def _without_idle_titles(rows: list[LabelledLine]) -> list[LabelledLine]:
    """A title such as "Means" is not of the line under it if that line starts a square or a lower triangle."""

    def starts_matrix(place: int) -> bool:
        bare = takewhile(lambda row: row.cells and not row.label and not row.section, rows[place + 1 :])
        lengths = [len(row.cells) for row in (rows[place], *bare)]
        size = len(lengths)
        return size > 1 and lengths in ([size] * size, list(range(1, size + 1)))

    return [
        replace(row, section=None)
        if row.section in ("mean", "sd", "variance") and not row.label and starts_matrix(place)
        else row
        for place, row in enumerate(rows)
    ]


def _with_empty_rows(rows: list[LabelledLine], headed: set[str]) -> list[LabelledLine]:
    """Of the lines without figures, keep the variables whose row of the triangle is empty."""
    kept = []
    filled = [place for place, row in enumerate(rows) if row.cells]
    numbers = {numbered(rows[place].label)[0] for place in filled} - {None}
    unmatched = headed - {folded(row.label) for row in rows}
    # The empty row of a triangle is next to its tip.
    beside_tips = {filled[0] - 1: rows[filled[0]], filled[-1] + 1: rows[filled[-1]]}
    for place, row in enumerate(rows):
        number = numbered(row.label)[0]
        is_counted = number is not None and number not in numbers and {number - 1, number + 1} & numbers
        if row.cells or folded(row.label) in headed or is_counted:
            kept.append(row)
        elif not numbers and place in beside_tips and len(row.label) <= _LONGEST_EMPTY_LABEL:
            tip = beside_tips[place].cells
            has_column = any(heading.isdecimal() or abbreviates(heading, row.label) for heading in unmatched)
            if has_column and len(tip) == 1 and not tip[0].suits_diagonal:
                kept.append(row)
    return kept


def _without_stray_numbers(found: list[SortedRow]) -> list[SortedRow]:
    """Where a row is one cell too long for the triangle and starts with a small number, that ends its label."""
    places = [place for place, row in enumerate(found) if row.is_of_matrix and row.name]
    if len(places) < _FEWEST_TO_COMPARE:
        return found

    def shape(cells: list[Token], growth: int) -> tuple[int, int]:
        return len(cells) - growth, sum(cell.suits_diagonal for cell in cells)

    for step in (1, -1, 0):  # as in a lower triangle, an upper one or a square
        shapes = {place: shape(found[place].cells, step * at) for at, place in enumerate(places)}
        usual, count = Counter(shapes.values()).most_common(1)[0]
        odd = {place: step * at for at, place in enumerate(places) if shapes[place] != usual}
        are_strays = all(
            _starts_with_small_number(found[place]) and shape(found[place].cells[1:], growth) == usual
            for place, growth in odd.items()
        )
        if 2 * count > len(places) and are_strays:
            return [
                replace(row, name=f"{row.name} {row.cells[0].text}", cells=row.cells[1:])
                if place in odd
                else row
                for place, row in enumerate(found)
            ]
    return found


def _starts_with_small_number(row: SortedRow) -> bool:
    return (
        bool(row.cells) and re.fullmatch(r"\d\d?", row.cells[0].text) is not None and not row.cells[0].apart
    )


def _reflowed(found: list[SortedRow]) -> list[SortedRow]:
    """Rows of a bare correlation matrix whose line breaks fall anywhere. Its 1s show the shape."""
    bare = [row for row in found if row.role is None]
    cells = [cell for row in bare for cell in row.cells]
    side_of_triangle, side_of_square = (isqrt(8 * len(cells) + 1) - 1) // 2, isqrt(len(cells))
    if any(row.name for row in bare) or side_of_triangle < 2:
        return found
    # Each row's length, and the place of its diagonal.
    lower = [(place + 1, place) for place in range(side_of_triangle)]
    upper = [(side_of_triangle - place, 0) for place in range(side_of_triangle)]
    square = [(side_of_square, place) for place in range(side_of_square)]
    for shape in (lower, upper, square):
        if sum(length for length, _ in shape) != len(cells):
            continue
        stream = iter(cells)
        rows = [list(islice(stream, length)) for length, _ in shape]
        if all(row[diagonal].is_one for row, (_, diagonal) in zip(rows, shape)):
            return [row for row in found if row.role] + [SortedRow(None, "", row) for row in rows]
    return found
