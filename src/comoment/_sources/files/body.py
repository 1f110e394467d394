"""Find the body of a table in a grid of cells: the long run of rows of one shape."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from comoment._cells.looks import PADDING, VALUES, Look, look_of
from comoment._cells.styles import plain_lines

Row = Sequence[str]

COMMENT_MARKS = r"[#%!;*]|//"
SURE_RUN = 12  # rows of one shape that are a table, whatever follows them
YEAR = re.compile(r"(?:1[89]|2[01])[0-9]{2}(?: ?[*†]+)?")
_PROFILED_ROWS = 40
RULE_MARKS = "-=_+:| "
_RULE = re.compile(rf"[{RULE_MARKS}]*(?:---|===|___)[{RULE_MARKS}]*|```\w*")


def filled(row: Row) -> list[str]:
    """The cells that are not empty, stripped."""
    return [cell for raw in row if (cell := raw.strip(PADDING))]


def is_blank(row: Row) -> bool:
    """Whether a row is empty, or only a ruled line."""
    return not any((cell := raw.strip(PADDING)) and not _RULE.fullmatch(cell) for raw in row)


@dataclass
class _Run:
    """Rows of one width, one below the other, and the columns in which they have values."""

    rows: list[int] = field(default_factory=list)
    columns: set[int] = field(default_factory=set)


class Body:
    """What the rows of data look like. Rows and columns count from 0."""

    def __init__(self, grid: Sequence[Row], run: Sequence[int]) -> None:
        """The body that has these rows of the grid."""
        self.width = len(grid[run[0]])
        self.rows = [self.cells(grid[at]) for at in run[:: len(run) // _PROFILED_ROWS + 1]]
        self.used: list[int] = []
        self.typed: dict[int, Look] = {}
        """The columns of numbers or times."""
        for column, cells in enumerate(zip(*self.rows)):
            if any(cells):
                self.used.append(column)
                looks = [Look.NUMBER] if plain_lines(cells) else list(map(look_of, cells))
                usual = max(VALUES, key=looks.count)
                if looks.count(usual) >= max(1, looks.count(Look.TEXT)):
                    self.typed[column] = usual
        self.first = next((at for at in run if self.is_data(grid[at])), run[0])
        self.last = run[-1]

    def cells(self, row: Row) -> list[str]:
        """A row's stripped cells, as many as a row of data has."""
        return [cell.strip(PADDING) for cell in row[: self.width]] + [""] * (self.width - len(row))

    def split(self, row: Row) -> tuple[list[str], list[str]]:
        """A row's values and its headings, among the columns that hold values."""
        values, headings = [], []
        # A header that is one cell short may sit over all but a column of row labels.
        shift = len(row) == self.width - 1 and self.width - 1 in self.used and 0 not in self.typed
        cells = self.cells(["", *row] if shift else row)
        for column, usual in self.typed.items():
            look = look_of(cells[column])
            if look is usual:
                values.append(cells[column])
            elif look not in (Look.EMPTY, Look.MISSING):
                headings.append(cells[column])
        return values, headings

    def is_wide(self, row: Row) -> bool:
        """Whether a row fills too many cells to be a title, or a key and its value."""
        count = len(filled(row))
        return len(row) >= self.width - 1 and (count >= len(self.used) or count > max(2, len(self.used) // 2))

    def is_data(self, row: Row) -> bool:
        """Whether a row is surely one of data."""
        values, headings = self.split(row)
        return len(values) > len(headings) and self.is_wide(row)

    def has_years(self, row: Row) -> bool:
        """Whether a row's values are years, over columns that hold something else."""
        values, usual = self.split(row)[0], self.split(self.rows[-1])[0]
        return (
            bool(values) and all(map(YEAR.fullmatch, values)) and not all(map(YEAR.fullmatch, usual or [""]))
        )

    def has_known_label(self, row: Row) -> bool:
        """Whether a row has a label that rows of data have too."""
        cells = self.cells(row)
        labels = [column for column in self.used if column not in self.typed and cells[column]]
        return any(
            cells[column] == other[column] for column in labels for other in self.rows if other != cells
        )


def comment_marks(grid: Sequence[Row], stated: str | None) -> tuple[str, ...]:
    """What starts a comment: the stated mark, or else # and any other with which the file starts."""
    if stated:
        return () if stated == "none" else (stated,)
    first = next((row[0] for row in grid if not is_blank(row)), "")
    marked = re.match(rf"({COMMENT_MARKS})\1*(?:\s|$)", first)
    return ("#", marked[1]) if marked and marked[1] != "#" else ("#",)


def main_run(grid: Sequence[Row], marks: tuple[str, ...], start: int) -> list[int]:
    """The rows of the first table from row `start` on, where the grid has some cell filled.

    They are the longest run, unless one above it is a table too. Without any values, they are those of the usual width.
    """
    comments = tuple(f"{mark}{after}" for mark in marks for after in (" ", "\t", mark))
    visible = [at for at in range(start, len(grid)) if not is_blank(grid[at])]
    visible = [at for at in visible if not grid[at][0].lstrip().startswith(comments)] or visible
    runs = list(_runs(grid, visible))
    width = Counter(len(grid[at]) for at in reversed(visible)).most_common(1)[0][0]
    usual = [at for at in visible if len(grid[at]) == width]
    longest = max(runs, key=lambda run: len(run.rows), default=_Run())
    if not runs:
        return usual
    # A date in a title does not make a body, where the table below holds only labels.
    if len(longest.rows) < 3 < len(usual) and len(grid[longest.rows[0]]) < width:
        return usual
    enough = min(SURE_RUN, max(3, len(longest.rows) / 4))
    return next(
        run for run in runs if run is longest or (len(run.rows) >= enough and _is_table(grid, run))
    ).rows


def _runs(grid: Sequence[Row], visible: list[int]) -> Iterator[_Run]:
    run = _Run()
    for at in visible:
        looks = list(map(look_of, grid[at]))
        values = {column for column, look in enumerate(looks) if look in VALUES}
        if run.rows and len(looks) == len(grid[run.rows[0]]):
            heads = not values & run.columns and any(looks[column] is Look.TEXT for column in run.columns)
            # Text in the only column of values is more often a typo or a code than the start of a table.
            may_be_typo = len(run.columns) == 1 and len(run.rows) > 2 and run.rows[-1] == at - 1
            if not heads or may_be_typo:
                run.rows.append(at)
                run.columns |= values
                continue
        if run.rows:
            yield run
        run = _Run([at] if values else [], values)
    if run.rows:
        yield run


def _is_table(grid: Sequence[Row], run: _Run) -> bool:
    """Whether a run is more than the settings that instruments list, each a key and its value."""
    first = run.rows[0]
    if grid[first][0].rstrip().endswith((":", "=")):
        return False
    has_header = first > 0 and len(filled(grid[first - 1])) == len(grid[first]) > 1
    return has_header or (
        all(look_of(grid[first][column]) in VALUES for column in (0, -1)) and len(run.columns) > 1
    )
