"""The one model of a table: which token stands for which pair of variables, and for which statistic."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import takewhile

from comoment._errors import ComomentError, counted, listed
from comoment._names import folded
from comoment._stats.printed.blocks import HeadedBlock
from comoment._stats.printed.columns import (
    MOST_VARIABLES,
    Finder,
    Part,
    columns_of,
    is_lower,
    sort_headings,
    too_many,
    variables,
)
from comoment._stats.printed.placement import MatchedColumn, VariableRow, by_position, place
from comoment._stats.printed.rows import MATRIX_ROLES, SortedRow, records
from comoment._stats.printed.tokens import Token
from comoment._stats.printed.words import RAW_DATA, Role, numbered

_NO_MATRIX = (
    "No matrix of correlations or covariances was found. Give one row of figures for each of two or more "
    f"variables, as a triangle or a square. {RAW_DATA}"
)

Cells = dict[tuple[int, int], Token]


@dataclass
class TableGrid:
    names: list[str]
    labelled: bool
    anchored: bool
    """Whether labels fix where the diagonal is."""
    matrices: dict[Role | None, Cells] = field(default_factory=lambda: defaultdict(dict))
    margins: dict[Role, dict[int, list[Token]]] = field(default_factory=lambda: defaultdict(dict))
    """Means, SDs and variances by variable: more than one where the table gives them twice."""
    counts: list[tuple[Token, set[int]]] = field(default_factory=list)
    """Each printed n, with the variables that it is known to concern."""
    sources: dict[Role, str] = field(default_factory=dict)
    blocks: int = 0
    notes: list[str] = field(default_factory=list)

    def add(self, role: Role, variable: int, cell: Token, source: str) -> None:
        if cell.kind == "gap" or role == "other":
            return
        self.sources.setdefault(role, source)
        if role == "count":
            self.counts.append((cell, {variable}))
        else:
            self.margins[role].setdefault(variable, []).append(cell)


def build_grid(blocks: list[HeadedBlock], size: int | None, kind: str | None) -> TableGrid:
    """`size` and `kind`, where the user gave them, tell whether a bare triangle has a diagonal."""
    longest = max((len(row.cells) for block in blocks for row in block.rows), default=0)
    if longest > 4 * MOST_VARIABLES:
        raise too_many(longest)
    found = [(block.headings, records(block)) for block in blocks]
    if any(headings and any(r.role in MATRIX_ROLES for r in rows) for headings, rows in found):
        # Above a header, a line that ends in a number is a title.
        found = [(h, rows if h or len(rows) > 2 else [r for r in rows if r.role]) for h, rows in found]
    everywhere = Finder([row for _, rows in found for row in rows if row.role in MATRIX_ROLES])
    parts = [sort_headings(headings, rows, everywhere) for headings, rows in found]
    matrices = [part for part in parts if part.is_matrix]
    rows = [row for part in matrices for row in part.matrix_rows]
    if not any(cell.kind == "figure" for row in rows for cell in row.cells):
        raise ComomentError(_NO_MATRIX)
    names, places, anchored = variables(matrices, Finder(rows))
    labelled = bool(names)
    if not labelled:
        names = [f"x{k}" for k in range(_bare_size(matrices, size, kind))]
    if len(names) < 2:
        raise ComomentError(_NO_MATRIX)
    grid = TableGrid(names, labelled, anchored and (labelled or size is not None))
    lower = is_lower(matrices)
    for part in parts:
        if part.is_matrix and (part.matrix_rows or not part.headings):
            columns = columns_of(part, names, places)
        else:
            located = _located([heading.text for heading, role in part.headings if role is None], grid)
            columns = columns_of(part, names, located)
        if part.is_matrix:
            _add_matrix(grid, part, columns, lower)
            _add_margin_rows(grid, part, columns)
        else:
            _add_descriptives(grid, part, columns)
    if not grid.matrices:
        raise ComomentError(_NO_MATRIX)
    return grid


def _bare_size(parts: list[Part], size: int | None, kind: str | None) -> int:
    rows = [row for part in parts for row in part.matrix_rows]
    if len(rows) > MOST_VARIABLES:
        raise too_many(len(rows))
    tips = [row.cells[-1 if is_lower(parts) else 0] for row in rows if row.cells]
    if all(len(row.cells) == len(rows) > 1 for row in rows) or all(tip.suits_diagonal for tip in tips):
        return len(rows)
    margins = [len(r.cells) for part in parts for r in part.records if r.role in ("mean", "sd")]
    stated = margins[0] if margins else size
    lacks_diagonal = stated == len(rows) + 1 if stated else (kind or rows[0].role) == "corr"
    return len(rows) + 1 if lacks_diagonal else len(rows)


def _add_matrix(grid: TableGrid, part: Part, columns: list[MatchedColumn], lower: bool) -> None:
    if part.matrix_rows:
        grid.blocks += 1
    for role in MATRIX_ROLES:
        rows = [row for row in part.records if row.role == role]
        if not rows:
            continue
        entries = _entries(rows, grid.names, lower, len(columns))
        for entry, placed in zip(entries, place(entries, columns)):
            for column, cell in placed:
                if isinstance(column.holds, str):
                    grid.add(column.holds, entry.variable, cell, _source("column", column))
                    continue
                earlier = grid.matrices[role].setdefault((entry.variable, column.holds), cell)
                if earlier.figure != cell.figure:
                    pair = listed([grid.names[entry.variable], grid.names[column.holds]])
                    raise ComomentError(
                        f"The figure for {pair} is given twice, as {earlier.text} and {cell.text}. "
                        "If there are several tables or groups, keep only one."
                    )


def _entries(rows: list[SortedRow], names: list[str], lower: bool, width: int) -> list[VariableRow]:
    if all(row.name for row in rows):
        if repeated := [name for name, count in Counter(row.name for row in rows).items() if count > 1]:
            raise ComomentError(
                f"More than one row is labelled {listed(repeated)}. Give each variable its own name; "
                "if there are several tables or groups, keep only one."
            )
        return [
            VariableRow(names.index(row.name), f'"{row.name}"', _unpadded(row.cells, width)) for row in rows
        ]
    if len(rows) > len(names) or any(row.name for row in rows):
        raise ComomentError(
            f"{counted(sum(not row.name for row in rows), 'row')} without a label cannot be matched to "
            f"{listed(names)}. Give one row for each variable. {RAW_DATA}"
        )
    # A lower triangle's short or wrapped block lacks its first rows; an upper one's lacks its last.
    first = len(names) - len(rows) if lower else 0
    return [
        VariableRow(k, f'for "{names[k]}"', _unpadded(row.cells, width)) for k, row in enumerate(rows, first)
    ]


def _unpadded(cells: list[Token], width: int) -> list[Token]:
    """Without the dot that SAS puts in an empty _NAME_."""
    return cells[1:] if len(cells) == width + 1 and cells[0].kind == "gap" else cells


def _add_margin_rows(grid: TableGrid, part: Part, columns: list[MatchedColumn]) -> None:
    heads = [column for column in columns if isinstance(column.holds, int)]
    owner: set[int] = set()
    for row in part.records:
        if row.name in grid.names:
            owner = {grid.names.index(row.name)}
        if row.role in (*MATRIX_ROLES, "other") or row.role is None:
            continue
        cells = _unpadded(row.cells, len(heads))
        if row.role == "mean and sd" and len(cells) % 2 == 0:
            halves = [SortedRow("mean", "", None, cells[::2]), SortedRow("sd", "", None, cells[1::2])]
            _add_margin_rows(grid, Part([], halves), columns)
            continue
        everyone = [MatchedColumn(k) for k in range(len(grid.names))]
        fitting = next((each for each in (heads, everyone, columns) if len(each) == len(cells)), None)
        placed = list(zip(fitting, cells)) if fitting else by_position(cells, columns)
        if row.role == "count":
            # One N row under the matrix is by variable; one under each row is by pair.
            by_pair = sum(record.role == "count" for record in part.records) > 1
            for column, cell in placed or [(MatchedColumn("other"), cell) for cell in cells]:
                involved = {column.holds} if isinstance(column.holds, int) and len(cells) > 1 else set()
                if cell.kind == "figure":
                    grid.counts.append((cell, involved | (owner if by_pair else set())))
                    grid.sources.setdefault("count", "a row")
        elif placed is None or row.role == "mean and sd":
            raise ComomentError(
                f"The row of {row.role.replace('sd', 'SD')}s has {len(cells)} figures for "
                f"{len(heads)} variables. Give one for each, or a dash where there is none."
            )
        else:
            for column, cell in placed:
                if isinstance(column.holds, int):
                    grid.add(row.role, column.holds, cell, "a row")


def _add_descriptives(grid: TableGrid, part: Part, columns: list[MatchedColumn]) -> None:
    labels = bool(part.headings) and part.headings[-1][0].text == "Label"  # SAS ends each row with free text
    columns = columns[:-1] if labels else columns
    located = _located([row.name for row in part.matrix_rows], grid)
    for row in part.matrix_rows:
        if row.name not in located:
            continue
        cells = list(takewhile(lambda cell: cell.kind != "word", row.cells)) if labels else row.cells
        for column, cell in place([VariableRow(-1, f'"{row.name}"', cells)], columns)[0]:
            if isinstance(column.holds, str):
                grid.add(column.holds, located[row.name], cell, _source("a separate table's column", column))


def _located(labels: list[str], grid: TableGrid) -> dict[str, int]:
    """The variables that a separate table of descriptives lists."""
    find = Finder([SortedRow(None, name, k + 1, []) for k, name in enumerate(grid.names)])
    located = {label: grid.names.index(name) for label in labels if (name := find(label))}
    if len(labels) == len(grid.names) and all(labels[k] == label for label, k in located.items()):
        for k, (label, name) in enumerate(zip(labels, grid.names)):
            # The same place and the same stem, as when Stata shortens a name to educat~n.
            stems = sorted((re.sub("~.*", "", folded(numbered(each)[1])) for each in (label, name)), key=len)
            if label not in located and stems[0] and stems[1].startswith(stems[0]):
                located[label] = k
                grid.notes.append(f'The descriptives of "{label}" were taken as those of "{name}".')
    return located


def _source(what: str, column: MatchedColumn) -> str:
    return f'{what} "{column.heading.text}"' if column.heading else what
