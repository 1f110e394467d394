"""Find the table in a grid of cells: below its titles, under its header rows and above its footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice, pairwise

from comoment._sources.files.numbers import looks_numeric
from comoment._sources.files.times import looks_temporal
from comoment._sources.files.values import MISSING_VALUES, PADDING

Row = Sequence[str]

_PROFILED_ROWS = 40
_RULE = re.compile(r"[-=_+:| ]*(?:-{3}|={3}|_{3})[-=_+:| ]*|```\w*")
_YEAR = re.compile(r"(?:1[89]|2[01])[0-9]{2}")
_CODE = re.compile(r"[A-Z]{1,3}[0-9]{2,}")
_TYPO = re.compile(r"\W*[0-9]|(?i:about|approx|around|ca?|over|under)\.? ?-?[0-9]|[OIl][0-9.,]+$")
_UNIT = re.compile(
    r"[(\[<（【].*[)\]>）】]|.*[/%°℃^²³µμ$€£¥].*|-|[kcmnMGh]?(?:m|g|s|l|L|Pa|W|Wh|V|A|J|N|Hz|mol|bar|B|cal)[23]?"
    r"|[hdtKCF]|mmHg|[円人個件歳年月日回台点分秒千万]+|(?i:min|sec|hr|yr|lb|oz|ft|in|mi|mph|mpg|hp|ha|ppm|ppb|rpm|bpm"
    r"|psi|deg[cf]?|usd|eur|gbp|jpy|pc|unit|count|percent|year|month|week|day|hour|minute|second|degree|dollar"
    r"|euro|point|person|people|meter|metre|gram|ton|tonne|inche|feet|pound|mile|thousand|million"
    r"|int|integer|float|double|numeric|number|string|continuous|discrete)s?"
)
_NOTE = re.compile(
    r"[*#†‡※©(\[（]|//|[0-9a-z]\) |[^:]*[^0-9:]:(?: |$)|.*：|注|資料|出典|出所|備考|(?i:notes?|sources?)\b"
)
_TOTAL = re.compile(
    r"(?i:(?:grand |overall )?totals?|sum|summe|gesamt|insgesamt|totale|totaal|итого|average|mean)[:：]?"
    r"|合\s*計|総\s*計|計|総数|平均|合计|总计|합계"
)


class Cell(Enum):
    """What a cell looks like."""

    EMPTY = 0
    MISSING = 1
    NUMBER = 2
    TIME = 3
    TEXT = 4


def classify(cell: str) -> Cell:
    """What a stripped cell looks like."""
    if not cell:
        return Cell.EMPTY
    if looks_numeric(cell):
        return Cell.NUMBER
    if cell.lower() in MISSING_VALUES:
        return Cell.MISSING
    return Cell.TIME if looks_temporal(cell) else Cell.TEXT


def is_value(cell: str) -> bool:
    """Whether a stripped cell is a number, a date or a time."""
    return classify(cell) in (Cell.NUMBER, Cell.TIME)


def filled(row: Row) -> list[str]:
    """The cells that are not empty, stripped."""
    return [cell for raw in row if (cell := raw.strip(PADDING))]


def is_blank(row: Row) -> bool:
    """Whether a row is empty, or only a ruled line."""
    return not any((cell := raw.strip(PADDING)) and not _RULE.fullmatch(cell) for raw in row)


@dataclass(frozen=True)
class Layout:
    """Where a table lies in a grid. Rows and columns count from 0."""

    columns: dict[str, int]
    width: int
    """How many cells a row of data has."""
    header: int | None
    start: int
    """The first row of data."""
    repeated: frozenset[str] = frozenset()
    """Names that stand for the first of several columns which nothing tells apart."""

    @property
    def named_width(self) -> int:
        """The width without the empty cell that follows a delimiter at the end of each line."""
        return max(self.columns.values(), default=-1) + 1


class _Body:
    """What the rows of data look like, judged from the lower half of the grid."""

    def __init__(self, grid: Sequence[Row]) -> None:
        spread = grid[:: len(grid) // 300 + 1]
        rows = [row for row in spread if not is_blank(row)] or [row for row in grid if not is_blank(row)]
        rows = [row for row in rows if _may_be_data(filled(row))] or rows
        rows = rows[len(rows) // 2 :]
        self.width = Counter(map(len, rows)).most_common(1)[0][0]
        rows = [row for row in rows if len(row) == self.width]
        self.rows = [self.cells(row) for row in rows[:: len(rows) // _PROFILED_ROWS + 1]]
        self.used: list[int] = []
        self.typed: dict[int, Cell] = {}
        for column, cells in enumerate(zip(*self.rows)):
            seen = Counter(map(classify, cells))
            if seen[Cell.EMPTY] < len(cells):
                self.used.append(column)
            usual = Cell.NUMBER if seen[Cell.NUMBER] >= seen[Cell.TIME] else Cell.TIME
            if seen[usual] >= max(1, seen[Cell.TEXT]):
                self.typed[column] = usual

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
            look = classify(cells[column])
            if look is usual:
                values.append(cells[column])
            elif look not in (Cell.EMPTY, Cell.MISSING):
                headings.append(cells[column])
        return values, headings

    def is_wide(self, row: Row) -> bool:
        """Whether a row fills too many cells to be a title, or a key and its value."""
        count = len(filled(row))
        return len(row) >= self.width - 1 and (count >= len(self.used) or count > max(2, len(self.used) // 2))

    def has_years(self, row: Row) -> bool:
        """Whether a row's values are years in order, over columns that hold something else."""
        values, _ = self.split(row)
        if not values or not all(map(_YEAR.fullmatch, values)):
            return False
        in_order = values in (sorted(values), sorted(values, reverse=True)) and len(set(values)) > 1
        return in_order and not all(map(_YEAR.fullmatch, self.split(self.rows[-1])[0] or [""]))

    def is_data(self, row: Row) -> bool:
        """Whether a row is surely one of data."""
        values, headings = self.split(row)
        return len(values) > len(headings) and self.is_wide(row)

    def is_heading(self, row: Row) -> bool:
        """Whether a row below the names is more of the header, and not data with a typo."""
        values, headings = self.split(row)
        if values or not headings or _are_typos(headings):
            return False
        labelled = any(cell for column, cell in enumerate(self.cells(row)) if column not in self.typed)
        return not self.has_known_label(row) and (len(headings) > 1 or not labelled or _is_units(row))

    def has_known_label(self, row: Row) -> bool:
        """Whether a row has a label that rows of data have too."""
        cells = self.cells(row)
        labels = [column for column in self.used if column not in self.typed and cells[column]]
        return any(
            cells[column] == other[column] for column in labels for other in self.rows if other != cells
        )


def _may_be_data(cells: list[str]) -> bool:
    return any(map(is_value, cells[:1] + cells[2:])) or (len(cells) > 1 and not _NOTE.match(cells[0]))


def recognize(grid: Sequence[Row], header: int | str | None = None, *, row_labels: bool = True) -> Layout:
    """The layout of a grid that has some cell filled. `header` is the row of names, or "none", if known.

    With `row_labels`, a header that is one cell short may leave out the name of the first column.
    """
    below = grid[header + 1 :] if isinstance(header, int) else grid
    body = _Body(below if not all(map(is_blank, below)) else grid)
    if header is None:
        header = _find_header(grid, body)
    if not isinstance(header, int):
        rows = [index for index, row in enumerate(grid) if not is_blank(row)]
        data = (index for index in rows if _may_be_data(filled(grid[index])))
        start = next(data, rows[0]) if body.typed else rows[0]
        return Layout({f"x{column}": column for column in range(body.width)}, body.width, None, start)
    start = header + 1
    for index in range(start, min(len(grid) - 1, start + 8)):
        if body.is_heading(grid[index]):
            start = index + 1
        elif any(body.split(grid[index])):
            break
    top = header
    while top and header - top < 3 and len(grid[top - 1]) >= body.width and not is_blank(grid[top - 1]):
        top -= 1
    block = [[] if is_blank(row) else list(row) for row in grid[top:start]]
    names, width = block[header - top], body.width
    if len(names) == width - 1 and width - 1 in body.used:
        labels = [row[0] for row in body.rows]
        if (
            row_labels
            and len(set(labels)) == len(labels)
            and not any("." in x for x in labels if is_value(x))
        ):
            names.insert(0, "")
    if any(column >= len(names) for column in body.used) or len(filled(names[width:])):
        width = len(names)  # the header is right, and the rows will be refused
    columns, repeated = _name_columns(block, header - top, width, grid[start:])
    return Layout(columns, width, header, start, repeated)


def _find_header(grid: Sequence[Row], body: _Body) -> int | str:
    rows = (index for index in range(_after_preamble(grid, body), len(grid)) if not is_blank(grid[index]))
    if not body.typed:
        return max(islice(rows, 50), key=lambda index: min(len(filled(grid[index])), len(body.used)))
    candidates: list[int] = []
    for index in rows:
        row = grid[index]
        values, headings = body.split(row)
        complete = candidates and len(filled(grid[candidates[-1]])) >= len(body.used) - (len(body.used) > 3)
        if not complete and body.has_years(row):
            candidates.append(index)
        elif body.is_data(row):
            wide = any(len(filled(grid[other])) > min(1, len(body.used) - 1) for other in candidates)
            if not wide and _has_numeric_names(row, body):
                return index
            break
        elif headings and (not complete or body.is_heading(row)):
            candidates.append(index)
        elif complete and len(values) > len(headings) + 1:
            break
    sizes = {index: len(filled(grid[index])) * len(set(filled(grid[index]))) for index in candidates}
    most = max(sizes.values(), default=0)
    if most < min(2, len(body.used) - 1) or not most:
        return "none"
    # Of rows that name the columns about equally well, the one nearest the data is the most specific.
    best = [index for index in candidates if sizes[index] >= 0.8 * most]
    names = [index for index in best if not _is_units(grid[index])] or best[:1]
    return max(names, key=lambda index: (_reads_as_names(grid[index]), index))


def _after_preamble(grid: Sequence[Row], body: _Body) -> int:
    """Skip titles and key-value lines, where a blank row sets them apart from a full header."""
    start = run = 0
    for index, (row, below) in enumerate(pairwise(grid[:60])):
        run = run + 1 if body.is_data(row) else 0
        if len(filled(row)) > 2 or run > 2:
            break
        if is_blank(row) and _names_all(below, body):
            start = start if any(filled(below) == filled(above) for above in grid[:index]) else index + 1
    return start


def _names_all(row: Row, body: _Body) -> bool:
    values, headings = body.split(row)
    named = len(filled(row)) >= len(body.used) and bool(headings) and all(map(_YEAR.fullmatch, values))
    return named and not _are_typos(headings) and not body.has_known_label(row)


def _has_numeric_names(row: Row, body: _Body) -> bool:
    """Whether a first row that looks like data is a header such as `dose,10,20` or `0,1,2`."""
    values, headings = body.split(row)
    if headings or (len(values) > 1 and values == [str(number) for number in range(len(values))]):
        return True
    if len(body.typed) < len(body.used) and not body.has_known_label(row):
        return _is_scale(values) and (len(values) > 3 or all(map(str.isdecimal, values)))
    alone = not any(_is_scale(body.split(other)[0]) for other in body.rows[-2:])
    return len(values) > 7 and _is_scale(values) and alone


def _is_scale(cells: list[str]) -> bool:
    """Whether these are numbers in order, as doses or wavelengths are."""
    try:
        steps = [float(b) - float(a) for a, b in pairwise(cells)]
    except ValueError:
        return False
    return all(step > 0 for step in steps) or (len(steps) > 3 and all(step < 0 for step in steps))


def _are_typos(cells: list[str]) -> bool:
    return 2 * sum(bool(_TYPO.match(cell)) for cell in cells) > len(cells)


def _is_units(row: Row) -> bool:
    cells = filled(row)
    return 2 * sum(bool(_UNIT.fullmatch(cell)) and len(cell) < 13 for cell in cells) > len(cells) - 1 > -1


def _reads_as_names(row: Row) -> bool:
    """Whether a header row is neither codes such as A1101 nor the wording of survey questions."""
    cells = filled(row)
    return 2 * sum(bool(_CODE.fullmatch(cell)) or len(cell) > 30 for cell in cells) <= len(cells)


def _name_columns(
    block: list[list[str]], header: int, width: int, data: Sequence[Row]
) -> tuple[dict[str, int], frozenset[str]]:
    rows = [
        [" ".join(cell.strip(PADDING).split()) for cell in [*row, *[""] * width][:width]] for row in block
    ]
    if rows[header]:
        rows[header][0] = rows[header][0].removeprefix("# ")  # as NumPy writes a header
    above = [row for row in rows[:header] if len(set(filter(None, row))) > 1]
    below = rows[header + 1 :]
    names = {}
    for column in range(width):
        name = next(filter(None, (row[column] for row in [rows[header], *above[::-1], *below])), "")
        if name or any(row[column].strip(PADDING) for row in data if column < len(row)):
            names[column] = name or f"x{column}"
    for row in above:  # a merged cell has its text in the first of its columns
        for column in range(1, width):
            row[column] = row[column] or row[column - 1]
    counts, taken = Counter(names.values()), set(names.values())
    columns: dict[str, int] = {}
    repeated = set()
    for column, name in names.items():
        if counts[name] > 1:
            parts = [*(row[column] for row in above), name, *(row[column] for row in below)]
            name = " ".join(dict.fromkeys(filter(None, parts)))
        unique, copy = name, 1
        while unique in columns or (unique != names[column] and unique in taken):
            copy += 1
            unique = f"{name}_{copy}"
            repeated.add(name)
        columns[unique] = column
    return columns, frozenset(repeated)


def footer_start(rows: Sequence[Row], width: int, labelled: bool) -> int:
    """Where the footnotes below these last rows begin. `labelled` says that the first column holds text."""
    start = len(rows)
    for at in reversed(range(len(rows))):
        if is_blank(rows[at]) or _is_footnote(rows[at], width, labelled):
            start = at
        # A label alone is a row whose values are missing, unless a blank row or a footnote is above it.
        elif width == 1 or [classify(cell) for cell in filled(rows[at])] != [Cell.TEXT] or not rows[at][0]:
            break
    return start


def _is_footnote(row: Row, width: int, labelled: bool) -> bool:
    first, *others = filled(row)
    if classify(first) is not Cell.TEXT:
        return False
    if len(row) != width:
        return bool(_NOTE.match(first)) or not any(map(is_value, others))
    if _NOTE.match(first) and (len(others) < width - 1 or (not labelled and not first[0].isdigit())):
        return not any(map(is_value, others)) or first.endswith(":") or not labelled
    sentence = len(first) > 20 or first.count(" ") > 2
    return width > 1 and not others and bool(row[0].strip(PADDING)) and (sentence or not labelled)


def is_total(row: Row, earlier: Sequence[Row]) -> bool:
    """Whether a last row is labelled as a total, with a label that no other row has."""
    label = next(
        ((at, cell) for at, raw in enumerate(row) if _TOTAL.fullmatch(cell := raw.strip(PADDING))), None
    )
    return label is not None and all(
        other[label[0]].strip(PADDING) != label[1] for other in earlier if len(other) > label[0]
    )
