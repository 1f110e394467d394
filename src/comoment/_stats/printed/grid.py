"""The one model of a table: which token stands for which pair of variables, and for which statistic."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import takewhile

from comoment._errors import ComomentError, counted, listed
from comoment._language import phrase
from comoment._names import folded
from comoment._stats.printed.accounts import Accounts
from comoment._stats.printed.blocks import HeadedBlock
from comoment._stats.printed.columns import (
    MOST_VARIABLES,
    RowNames,
    SortedBlock,
    columns_of,
    is_lower,
    sort_headings,
    table_variables,
    too_many,
)
from comoment._stats.printed.placement import MatchedColumn, VariableRow, by_position, place, with_signs
from comoment._stats.printed.rows import MATRIX_ROLES, SortedRow, sorted_rows
from comoment._stats.printed.tokens import Token
from comoment._stats.printed.words import RAW_DATA, Role, numbered, role_of

_PLURALS = {
    "mean": phrase("means"),
    "sd": phrase("SDs"),
    "variance": phrase("variances"),
    "mean and sd": phrase("means and SDs"),
}
_NO_MATRIX = phrase(
    "No matrix of correlations or covariances was found. Give one row of figures for each of two or more "
    "variables, as a triangle or a square. {raw_data}",
    raw_data=RAW_DATA,
)

_SMALL = re.compile(r"-0?[.,]\d+|0?[.,][0-3]\d*")  # could be a correlation, and could not be a reliability

Cells = dict[tuple[int, int], Token]
"""By the variables of the row and of the column."""


@dataclass
class TableGrid:
    names: list[str]
    accounts: Accounts
    is_labelled: bool = True
    is_anchored: bool = True
    """Whether labels fix where the diagonal is."""
    matrices: dict[Role | None, Cells] = field(default_factory=lambda: defaultdict(dict))
    margins: dict[Role, dict[int, list[Token]]] = field(default_factory=lambda: defaultdict(dict))
    """Means, SDs and variances by variable: more than one where the table gives them twice."""
    counts: list[tuple[Token, set[int]]] = field(default_factory=list)
    """Each printed n, with the variables that it is known to concern."""
    sources: dict[Role, str] = field(default_factory=dict)
    layout: str = ""
    """How the matrix is set out, where its triangles do not say it all."""
    guessed_headings: dict[str, str] = field(default_factory=dict)
    spare_heading: str = ""
    """See `SortedBlock`."""
    notes: list[str] = field(default_factory=list)

    def add_pair(self, role: Role | None, row: int, column: int, cell: Token) -> None:
        earlier = self.matrices[role].setdefault((row, column), cell)
        if earlier.figure != cell.figure:
            raise ComomentError(
                phrase(
                    "The figure for {names} is given twice, as {earlier} and {cell}. If there are several "
                    "tables or groups, keep only one.",
                    names=listed([self.names[row], self.names[column]]),
                    earlier=earlier.text,
                    cell=cell.text,
                )
            )
        self.accounts.place([cell], phrase("in the matrix") if cell == earlier else phrase("as repeats"))

    def add_statistic(self, role: Role, variable: int, cell: Token, source: str) -> None:
        if cell.kind == "gap" or role == "other":
            return
        self.sources.setdefault(role, source)
        if role == "count":
            self.counts.append((cell, {variable}))
        else:
            self.margins[role].setdefault(variable, []).append(cell)

    def add_from_column(self, column: MatchedColumn, variable: int, cell: Token, source: str) -> None:
        assert isinstance(column.holds, str)
        heading = column.heading.text if column.heading else ""
        is_doubtful = not role_of(heading) and (cell.is_starred or bool(_SMALL.fullmatch(cell.figure)))
        self.accounts.place([cell], phrase('in the column "{heading}"', heading=heading), is_doubtful)
        self.add_statistic(
            column.holds, variable, cell, phrase('{source} "{heading}"', source=source, heading=heading)
        )


def build_grid(
    blocks: list[HeadedBlock], accounts: Accounts, size: int | None, kind: str | None
) -> TableGrid:
    """`size` and `kind`, where the user gave them, tell whether a bare triangle has a diagonal."""
    parts = _sorted_blocks(blocks)
    matrices = [part for part in parts if part.is_matrix]
    if not any(cell.kind == "figure" for part in matrices for row in part.matrix_rows for cell in row.cells):
        raise ComomentError(_NO_MATRIX)
    variables = table_variables(matrices)
    names = variables.names or [f"x{place}" for place in range(_bare_size(matrices, size, kind))]
    if len(names) < 2:
        raise ComomentError(_NO_MATRIX)
    is_labelled = bool(variables.names)
    is_anchored = variables.is_anchored and (is_labelled or size is not None)
    grid = TableGrid(names, accounts, is_labelled, is_anchored, guessed_headings=variables.guessed)
    grid.spare_heading = next((part.spare_heading for part in matrices if part.spare_heading), "")
    for part in parts:
        places = variables.places if part.matrix_rows else _located(part.variable_headings, grid)
        columns = columns_of(part, names, places)
        if part.is_matrix:
            _add_matrix(grid, part, columns, is_lower(matrices))
            _add_margin_rows(grid, part, columns)
        else:
            _add_descriptives(grid, part, columns)
    if not grid.matrices:
        raise ComomentError(_NO_MATRIX)
    wrapped = Counter(role for part in matrices for role in {row.role for row in part.matrix_rows})
    grid.layout = (
        phrase("in {values} blocks", values=max(wrapped.values())) if max(wrapped.values()) > 1 else ""
    )
    return grid


def _sorted_blocks(blocks: list[HeadedBlock]) -> list[SortedBlock]:
    longest = max((len(row.cells) for block in blocks for row in block.rows), default=0)
    if longest > 4 * MOST_VARIABLES:
        raise too_many(longest)
    has_both_matrices = {"corr", "cov"} <= {
        row.section for block in blocks for row in block.rows if row.cells
    }
    rows = [sorted_rows(block, has_both_matrices) for block in blocks]
    has_headed_matrix = any(
        row.is_of_matrix for block, own in zip(blocks, rows) if block.headings for row in own
    )
    if has_headed_matrix and not blocks[0].headings and len(rows[0]) <= 2:
        rows[0] = [
            row for row in rows[0] if row.role
        ]  # Above a header, a line that ends in a number is a title.
    row_names = RowNames.of(row for own in rows for row in own)
    return [sort_headings(block.headings, own, row_names) for block, own in zip(blocks, rows)]


def _bare_size(parts: list[SortedBlock], size: int | None, kind: str | None) -> int:
    """How many variables unlabelled rows stand for: one more than the rows, if they lack the diagonal."""
    rows = [row for part in parts for row in part.matrix_rows]
    rows = [row for row in rows if row.role == rows[0].role]
    if len(rows) > MOST_VARIABLES:
        raise too_many(len(rows))
    tips = [row.cells[-1 if is_lower(parts) else 0] for row in rows if row.cells]
    is_square = all(len(row.cells) == len(rows) > 1 for row in rows)
    if is_square or all(tip.suits_diagonal for tip in tips):
        return len(rows)
    margins = [len(row.cells) for part in parts for row in part.rows if row.role in ("mean", "sd")]
    if stated := margins[0] if margins else size:
        lacks_diagonal = stated == len(rows) + 1
    else:
        lacks_diagonal = (kind or rows[0].role) == "corr"
    return len(rows) + 1 if lacks_diagonal else len(rows)


def _add_matrix(grid: TableGrid, part: SortedBlock, columns: list[MatchedColumn], lower: bool) -> None:
    for role in MATRIX_ROLES:
        rows = [
            replace(row, cells=_unpadded(row.cells, len(columns))) for row in part.rows if row.role == role
        ]
        if not rows:
            continue
        entries = _variable_rows(rows, grid.names, lower)
        grid.accounts.place(
            (cell for row in rows for cell in row.cells), phrase("beside other figures, as p-values are")
        )
        for entry, placed in zip(entries, place(entries, columns)):
            for column, cell in placed:
                if isinstance(column.holds, int):
                    grid.add_pair(role, entry.variable, column.holds, cell)
                else:
                    grid.add_from_column(column, entry.variable, cell, phrase("column"))


def _variable_rows(rows: list[SortedRow], names: list[str], lower: bool) -> list[VariableRow]:
    unlabelled = sum(not row.name for row in rows)
    if not unlabelled:
        if repeated := [name for name, count in Counter(row.name for row in rows).items() if count > 1]:
            raise ComomentError(
                phrase(
                    "More than one row is labelled {repeated}. Give each variable its own name; if there are "
                    "several tables or groups, keep only one.",
                    repeated=listed(repeated),
                )
            )
        return [VariableRow(names.index(row.name), phrase('"{row}"', row=row.name), row) for row in rows]
    if len(rows) > len(names) or unlabelled < len(rows):
        raise ComomentError(
            phrase(
                "{rows} without a label cannot be matched to {names}. Give one row for each variable. {raw_data}",
                rows=counted(unlabelled, "row"),
                names=listed(names),
                raw_data=RAW_DATA,
            )
        )
    # A lower triangle's short or wrapped block lacks its first rows; an upper one's lacks its last.
    first = len(names) - len(rows) if lower else 0
    return [
        VariableRow(variable, phrase('for "{name}"', name=names[variable]), row)
        for variable, row in enumerate(rows, first)
    ]


def _unpadded(cells: list[Token], width: int) -> list[Token]:
    """Without the dot that SAS puts in an empty _NAME_."""
    is_padded = len(cells) == width + 1 and cells[0].kind == "gap"
    return cells[1:] if is_padded and not (width and cells[0].could_be_sign_of(cells[1])) else cells


def _add_margin_rows(grid: TableGrid, part: SortedBlock, columns: list[MatchedColumn]) -> None:
    """The rows of means, SDs and counts."""
    # One N row under the matrix is by variable. One under each variable's row is by pair.
    counts_pairs = sum(row.role == "count" for row in part.rows) > 1
    row_above: set[int] = set()
    for row in part.rows:
        if counts_pairs and row.name in grid.names:
            row_above = {grid.names.index(row.name)}
        if row.role == "count":
            _add_counts(grid, row, columns, row_above)
        elif row.role == "mean and sd" and len(row.cells) % 2 == 0:
            _add_margin(grid, "mean", row.cells[::2], columns)
            _add_margin(grid, "sd", row.cells[1::2], columns)
        elif row.role in ("mean", "sd", "variance", "mean and sd"):
            _add_margin(grid, row.role, row.cells, columns)


def _under_variables(
    grid: TableGrid, cells: list[Token], columns: list[MatchedColumn]
) -> dict[Token, int] | None:
    """The variable of each cell in a row of statistics; None if they cannot be matched."""
    headed = [column for column in columns if isinstance(column.holds, int)]
    if len(cells) == len(headed) + 1 and (cells[0].kind == "gap" or cells[0].text == "1"):
        cells = cells[1:]  # SAS's dot for an empty _NAME_, or the number that Mplus gives the row
    every_variable = [MatchedColumn(variable) for variable in range(len(grid.names))]
    fitting = next((own for own in (headed, every_variable, columns) if len(own) == len(cells)), None)
    placed = list(zip(fitting, cells)) if fitting else by_position(cells, columns)
    return (
        None
        if placed is None
        else {cell: column.holds for column, cell in placed if isinstance(column.holds, int)}
    )


def _add_margin(grid: TableGrid, role: Role, cells: list[Token], columns: list[MatchedColumn]) -> None:
    width = sum(isinstance(column.holds, int) for column in columns)
    if (
        role == "mean" and len(signed := with_signs(cells)) == width
    ):  # As cells, the dashes would be too many.
        cells = signed
    variables = _under_variables(grid, cells, columns)
    if variables is None or role == "mean and sd":
        raise ComomentError(
            phrase(
                "The row of {statistic} has {count} figures for {variables} variables. Give one for each, or "
                "a dash where there is none.",
                statistic=_PLURALS[role],
                count=len(cells),
                variables=width,
            )
        )
    for cell, variable in variables.items():
        grid.add_statistic(role, variable, cell, phrase("a row"))


def _add_counts(grid: TableGrid, row: SortedRow, columns: list[MatchedColumn], row_above: set[int]) -> None:
    variables = _under_variables(grid, row.cells, columns) if len(row.cells) > 1 else None
    for cell in variables or row.cells:
        if cell.kind == "figure":
            grid.counts.append((cell, {variables[cell], *row_above} if variables else row_above))
            grid.sources.setdefault("count", phrase("a row"))


def _add_descriptives(grid: TableGrid, part: SortedBlock, columns: list[MatchedColumn]) -> None:
    ends_in_text = part.headings[-1][0].text == "Label"  # as SAS's rows do
    located = _located([row.name for row in part.matrix_rows], grid)
    for row in part.matrix_rows:
        if row.name not in located:
            continue
        if ends_in_text:
            row = replace(row, cells=list(takewhile(lambda cell: cell.kind != "word", row.cells)))
        (placed,) = place(
            [VariableRow(-1, phrase('"{row}"', row=row.name), row)], columns[:-1] if ends_in_text else columns
        )
        for column, cell in placed:
            grid.add_from_column(column, located[row.name], cell, phrase("a separate table's column"))


def _located(labels: list[str], grid: TableGrid) -> dict[str, int]:
    """The variables that a separate table of descriptives lists."""
    row_names = RowNames((name, number) for number, name in enumerate(grid.names, 1))
    located = {label: grid.names.index(name) for label in labels if (name := row_names.find(label))}
    is_in_order = len(labels) == len(grid.names) and all(labels[at] == label for label, at in located.items())
    if is_in_order:
        for at, (label, name) in enumerate(zip(labels, grid.names)):
            if label not in located and _have_one_stem(label, name):
                located[label] = at
                grid.notes.append(
                    phrase(
                        'The descriptives of "{label}" were taken as those of "{name}".',
                        label=label,
                        name=name,
                    )
                )
    return located


def _have_one_stem(label: str, name: str) -> bool:
    """As when Stata shortens a name to educat~n."""
    shorter, longer = sorted(
        (re.sub("~.*", "", folded(numbered(text)[1])) for text in (label, name)), key=len
    )
    return bool(shorter) and longer.startswith(shorter)
