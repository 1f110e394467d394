"""Find the header of a table, which is what sits above its body and fits it, and name the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from comoment._cells.looks import PADDING, Look, is_value, look_of
from comoment._cells.numbers import is_plain
from comoment._sources.files.body import COMMENT_MARKS, YEAR, Body, Row, filled, is_blank

_HEADER_REACH = 40  # rows above the body
_MOST_HEADER_ROWS = 12
_MOST_PROSE = 4  # rows between the names and the body
_MARK = re.compile(rf"(?:{COMMENT_MARKS})+ ")
_CODE = r"[A-Z]{1,3}[0-9]{2,}"
_TYPO = r"\W*[0-9]|(?i:about|approx|around|ca?|over|under)\.? ?-?[0-9]|[OIl][0-9.,]+$"
_UNIT = (
    r"[(\[<（【].*[)\]>）】]|.*[/%°℃^²³µμ$€£¥].*|-|[kcmnMGh]?(?:m|g|s|l|L|Pa|W|Wh|V|A|J|N|Hz|mol|bar|B|cal)[23]?"
    r"|[0-9]+[sdnSDN]|[hdtKCF]|mmHg|[円人個件歳年月日回台点分秒千万]+|(?i:min|sec|hr|yr|lb|oz|ft|in|mi|mph|mpg|hp|ha"
    r"|ppm|ppb|rpm|bpm|psi|deg[cft]?|usd|eur|gbp|jpy|pc|unit|count|percent|year|month|week|day|hour|minute|second"
    r"|degree|dollar|euro|point|person|people|(?:milli|centi|kilo|mega|giga|tera|peta|exa)?(?:meter|metre|gram"
    r"|joule|watt|volt|ton|tonne)|inche|feet|pound|mile|thousand|million"
    r"|int|integer|float|double|numeric|number|string|continuous|discrete)s?"
)


@dataclass(frozen=True)
class TableLayout:
    """Where a table lies in a grid. Rows and columns count from 0."""

    columns: dict[str, int]
    width: int
    """How many cells a row of data has."""
    header: int | None
    start: int
    """The first row of data."""
    repeated: frozenset[str] = frozenset()
    """Names that stand for the first of several columns which nothing tells apart."""
    index: tuple[str, ...] = ()
    """A first column without a name, as pandas and R write their row labels."""
    lacks_first_name: bool = False
    """Whether the header is one cell short, and was taken to start over the second column."""

    @property
    def named_width(self) -> int:
        """The width without the empty cell that follows a delimiter at the end of each line."""
        return max(self.columns.values(), default=-1) + 1


def plain_layout(grid: Sequence[Row]) -> tuple[Body, TableLayout] | None:
    """The layout of what most files show at once to be a row of names and a body. The search would find the same."""
    names = grid[0] if len(grid) > 2 else ()
    if len(set(names)) < max(2, len(names)) or "" in grid[1]:
        return None
    if any(len(row) != len(names) or not row[0] or 2 * row.count("") >= len(row) for row in grid[1:]):
        return None
    has_row_numbers = names[0] == "" and len(names) > 2 and all(row[0].isdecimal() for row in grid[1:])
    written = names[1:] if has_row_numbers else names
    if not all(name[:1].isalpha() and name == " ".join(name.split()) for name in written):
        return None
    body = Body(grid, range(1, len(grid)))
    values, headings = body.split(grid[1])[0], body.split(names)[1]
    if len(values) < max(1, len(body.typed)) or body.has_years(grid[1]):
        return None
    if len(headings) < max(1, len(values) - 1 if has_row_numbers else len(values)):
        return None
    if has_row_numbers:
        return body, recognize(grid, body, 0, row_labels=False)
    columns = dict(zip(names, range(len(names))))
    return body, TableLayout(columns, len(names), 0, 1, index=_index(names[0], names[0]))


def recognize(grid: Sequence[Row], body: Body, header: int | str | None, *, row_labels: bool) -> TableLayout:
    """The layout of a grid. `header` is the row of names, or "none", if that is known.

    With `row_labels`, a header that is one cell short may leave out the name of the first column.
    """
    first = _first_data(grid, body, row_labels)
    if header is None:
        header = _header_of(grid, body, first, row_labels)
    if not isinstance(header, int):
        while first and len(grid[first - 1]) == body.width and _is_sparse_data(grid[first - 1], body):
            first -= 1
        return TableLayout({f"x{column}": column for column in range(body.width)}, body.width, None, first)
    start = header + 1
    for at in range(start, min(len(grid) - 1, start + _MOST_HEADER_ROWS)):
        if is_heading(grid[at], body):
            start = at + 1
        elif any(body.split(grid[at])) and not _describes_series(grid[at], body):
            break
    top = header
    while top and header - top < 3 and len(grid[top - 1]) >= body.width and not is_blank(grid[top - 1]):
        top -= 1
    block = [[] if is_blank(row) else list(row) for row in grid[top:start]]
    names, width = block[header - top], body.width
    # NumPy writes its header as a comment. But "% fat" is a name, unless other comments start so.
    if names[0][:1] != "%" or (header and grid[0][0][:1] == "%"):
        names[0] = re.sub(f"^{_MARK.pattern}", "", names[0])
    lacks_first_name = row_labels and len(names) == width - 1 and width - 1 in body.used
    if lacks_first_name:
        names.insert(0, "")
    if any(column >= len(names) for column in body.used) or filled(names[width:]):
        width = len(names)  # the header is right, and the rows will be refused
    columns, repeated = _name_columns(block, header - top, width, grid[start : body.last + 1])
    index = _index(names[0], next(iter(columns))) if 0 in columns.values() else ()
    return TableLayout(columns, width, header, start, repeated, index, lacks_first_name)


def has_row_labels(first_column: Sequence[str], *, are_quoted: bool) -> bool:
    """Whether a column could be the one that R leaves out of the header.

    Other integers than row numbers may as well be data, under a header that lacks its last name.
    """
    if len(set(first_column)) < len(first_column):
        return False
    if any(re.search("[.,]", label) and is_value(label) for label in first_column):
        return False
    if are_quoted or not all(re.fullmatch("-?[0-9]{1,18}", label) for label in first_column):
        return True
    numbers = list(map(int, first_column))
    return numbers[0] in (0, 1) and numbers == sorted(numbers)


def _index(heading: str, name: str) -> tuple[str, ...]:
    return (name,) if heading.strip() in ("", "Unnamed: 0") else ()


def is_heading(row: Row, body: Body) -> bool:
    """Whether a row below the names is more of the header, and not data with a typo."""
    values, headings = body.split(row)
    if values or not headings or body.has_known_label(row):
        return False
    if _is_units(row):
        return True
    labelled = any(cell for column, cell in enumerate(body.cells(row)) if column not in body.typed)
    are_typos = 2 * sum(bool(re.match(_TYPO, cell)) for cell in headings) > len(headings)
    return not are_typos and (len(headings) > 1 or not labelled)


def is_empty_comment(row: Row) -> bool:
    """Whether a row holds only the mark of a comment."""
    return bool(re.fullmatch(rf"(?:{COMMENT_MARKS})+", "".join(row).strip()))


def _describes_series(row: Row, body: Body) -> bool:
    """Whether a row has words where the data has dates, as in "No. Obs, 103, 103"."""
    return body.typed.get(0) is Look.TIME and look_of(row[0]) is Look.TEXT and not re.search("[0-9]", row[0])


def _is_sparse_data(row: Row, body: Body) -> bool:
    values, headings = body.split(row)
    return bool(values) and not headings and not row[0].rstrip().endswith(":") and not _MARK.match(row[0])


def _first_data(grid: Sequence[Row], body: Body, row_labels: bool) -> int:
    """The first row of data. A faulty row or a repeat of the header may part it from the body's main run."""
    earlier = (
        at
        for at, row in enumerate(grid[: body.first])
        if len(row) >= body.width
        and _is_sparse_data(row, body)
        and body.is_wide(row)
        and not body.has_years(row)
    )
    for at in earlier:
        nearest, own = (_header_above(grid, body, row, row_labels) for row in (body.first, at))
        if nearest is None or nearest < at:
            return at
        # What a blank row parts from a header of its own is a preamble.
        if own is not None and (
            filled(grid[own]) == filled(grid[nearest]) or not is_blank(grid[nearest - 1])
        ):
            return at
    return body.first


def _header_of(grid: Sequence[Row], body: Body, first: int, row_labels: bool) -> int | None:
    if not body.typed:
        rows = islice((at for at in range(len(grid)) if not is_blank(grid[at])), 50)
        return max(rows, key=lambda at: min(len(filled(grid[at])), len(body.used)))
    above = _header_above(grid, body, first, row_labels)
    if above is None:
        return first if _has_numeric_names(grid[first], body) else None
    return first if not _is_complete(grid[above], body) and _has_years_in_order(grid[first], body) else above


def _header_above(grid: Sequence[Row], body: Body, first: int, row_labels: bool) -> int | None:
    """The row that names the columns best, among those that fit the data which starts at row `first`."""
    fitting: list[int] = []
    distance = 0  # in rows of prose, of which any may have as many words as the table has columns
    for at in reversed(range(max(0, first - _HEADER_REACH), first)):
        row = grid[at]
        if is_blank(row) or is_empty_comment(row):
            has_names = any(
                _is_complete(grid[other], body) and not _is_units(grid[other]) for other in fitting
            )
            if has_names and not filled(row):
                break
        elif _fits(row, body, row_labels, adjacent=not (distance or fitting)):
            fitting.insert(0, at)
        elif _MARK.match(row[0]) or (len(row) != body.width and not _is_sparse_data(row, body)):
            distance += 2 if _MARK.match(row[0]) else 1
            if distance >= _MOST_PROSE:
                break
    if len(fitting) < 2:
        return fitting[0] if fitting else None
    if any('{"ImportId"' in cell for cell in grid[fitting[-1]]):
        return fitting[0]  # a survey's names, then its questions, then these
    candidates = fitting[:1]
    for at in fitting[1:]:
        if not _is_complete(grid[candidates[-1]], body) or is_heading(grid[at], body):
            candidates.append(at)
    sizes = {at: _naming_power(grid[at], body) for at in candidates}
    # Of rows that name the columns about equally well, the one nearest the data is the most specific.
    best = [at for at in candidates if sizes[at] >= 0.8 * max(sizes.values())]
    names = [at for at in best if not _is_units(grid[at])] or best[:1]
    # But units stand below the names.
    units = next((at for at in candidates if at > names[0] and _is_units(grid[at])), first)
    return max(names, key=lambda at: (_reads_as_names(grid[at]), at < units, at))


def _naming_power(row: Row, body: Body) -> int:
    """How well a row tells the columns apart. Names beyond the columns that hold data add nothing."""
    cells = filled(row)[: len(body.used)]
    return len(cells) * len(set(cells))


def _fits(row: Row, body: Body, row_labels: bool, *, adjacent: bool) -> bool:
    """Whether a row could name the columns: it has headings over their values, and about their width."""
    values, headings = body.split(row)
    cells = filled(row)
    if not (headings or _has_years_in_order(row, body)) or is_blank(row):
        return False
    if len(cells) == 1 < len(body.used):  # a title, unless the only other column holds row labels
        return len(body.used) == 2 and (
            (len(row) > 1 and not row[0]) or (row_labels and adjacent and " " not in cells[0])
        )
    if _MARK.match(row[0]):
        return len(row) == body.width and not values
    if len(cells) > body.width:  # prose, unless every row has lost its last cells
        return adjacent and not values and all(cell[:1] != " " and cell.count(" ") < 3 for cell in row)
    return len(row) >= max(body.used)


def _is_complete(row: Row, body: Body) -> bool:
    may_lack = 1 if len(body.used) > 3 else 0
    return len(filled(row)) >= len(body.used) - may_lack


def _has_years_in_order(row: Row, body: Body) -> bool:
    years = body.split(row)[0]
    return (
        len(set(years)) > 1 and years in (sorted(years), sorted(years, reverse=True)) and body.has_years(row)
    )


def _has_numeric_names(row: Row, body: Body) -> bool:
    """Whether a first row that looks like data is a header such as `dose,10,20` or `0,1,2`."""
    values, headings = body.split(row)
    if headings or _has_years_in_order(row, body) or is_numbering(values) or _stands_apart(row, body):
        return True
    if len(body.typed) < len(body.used) and not body.has_known_label(row):
        return _is_scale(values) and (len(values) > 3 or all(map(str.isdecimal, values)))
    alone = not any(_is_scale(body.split(other)[0]) for other in body.rows[-2:])
    return len(values) > 7 and _is_scale(values) and alone


def _stands_apart(row: Row, body: Body) -> bool:
    """Whether a row's numbers are unlike their columns, as years or wavelengths are, in whatever order."""
    names, below = body.split(row)[0], [other for other in body.rows if other != body.cells(row)]
    if len(set(names)) < max(2, len(body.typed)) or len(below) < 4 or not all(map(is_plain, names)):
        return False
    columns = [[float(other[at]) for other in below if is_plain(other[at])] for at in body.typed]
    figures = list(map(float, names))
    if not all(columns) or not 0 < max(figures) < 10 * min(figures):
        return False
    if all(map(YEAR.fullmatch, names)):
        return sum(1800 <= figure < 2200 for column in columns for figure in column) < len(below) / 4
    is_far = (
        max(min(column) - figure, figure - max(column)) > max(column) - min(column)
        for figure, column in zip(figures, columns)
    )
    # A first row of sums is far too. It has decimals if its columns do, and otherwise lies above them.
    has_decimals = any(figure % 1 for column in columns for figure in column)
    is_below = all(figure < min(column) for figure, column in zip(figures, columns))
    return all(is_far) and all(map(str.isdecimal, names)) and (has_decimals or is_below)


def is_numbering(cells: Row) -> bool:
    """Whether these are the names 0, 1, 2 and so on, which pandas gives to columns that have none."""
    return len(cells) > 1 and list(cells) == [str(number) for number in range(len(cells))]


def _is_scale(cells: list[str]) -> bool:
    """Whether these are numbers in order, as doses or wavelengths are."""
    try:
        steps = [float(b) - float(a) for a, b in pairwise(cells)]
    except ValueError:
        return False
    return all(step > 0 for step in steps) or (len(steps) > 3 and all(step < 0 for step in steps))


def _is_units(row: Row) -> bool:
    cells = filled(row)
    units = [cell for cell in cells if len(cell) < 13 and re.fullmatch(_UNIT, cell)]
    return bool(cells) and 2 * len(units) >= len(cells)


def _reads_as_names(row: Row) -> bool:
    """Whether a header row is neither codes such as A1101 nor the wording of survey questions."""
    cells = filled(row)
    return 2 * sum(bool(re.fullmatch(_CODE, cell)) or len(cell) > 30 for cell in cells) <= len(cells)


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
