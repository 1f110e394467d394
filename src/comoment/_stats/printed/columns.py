"""Match headings to statistics, and to the variables that the rows name."""

from dataclasses import dataclass

from comoment._errors import ComomentError, counted, listed
from comoment._names import folded
from comoment._stats.printed.placement import MatchedColumn
from comoment._stats.printed.rows import MATRIX_ROLES, SortedRow
from comoment._stats.printed.tokens import Token
from comoment._stats.printed.words import RAW_DATA, STUB, TYPE_COLUMN, Role, numbered, role_of

MOST_VARIABLES = 500


@dataclass(frozen=True)
class Part:
    """A block whose headings have been sorted: a role of None heads a variable."""

    headings: list[tuple[Token, Role | None]]
    records: list[SortedRow]

    @property
    def matrix_rows(self) -> list[SortedRow]:
        return [record for record in self.records if record.role in MATRIX_ROLES]

    @property
    def is_matrix(self) -> bool:
        """False for a separate table of means and SDs."""
        return not self.headings or any(role is None for _, role in self.headings)


class Finder:
    """Look up a heading among rows, by name or by number."""

    def __init__(self, rows: list[SortedRow]) -> None:
        self.names = list(dict.fromkeys(row.name for row in rows if row.name))
        self._keys: dict[object, str] = {folded(name): name for name in self.names}
        self._keys |= {name: name for name in self.names}
        self._keys |= {row.number: row.name for row in rows if row.number is not None}

    def __call__(self, text: str) -> str | None:
        number, name = numbered(text.removeprefix("-"))  # a spreadsheet turns (1) into -1
        keys = (text, folded(text), folded(name)) if name else (number, text)
        return next((self._keys[key] for key in keys if key in self._keys), None)


def sort_headings(headings: list[Token], records: list[SortedRow], find: Finder) -> Part:
    """Drop the headings over the labels, and give each of the rest its role."""
    if type_columns := [k for k, heading in enumerate(headings) if TYPE_COLUMN.fullmatch(heading.text)]:
        headings = headings[type_columns[-1] + 1 :]
        is_variable = [True] * len(headings)
    else:
        is_variable = [_heads_a_variable(headings, k, find) for k in range(len(headings))]
    roles = [None if variable else role_of(h.text) for h, variable in zip(headings, is_variable)]
    rows = [record for record in records if record.role in MATRIX_ROLES]
    if rows and not any(row.name for row in rows) and not {"mean", "sd"} <= set(roles):
        roles = [None] * len(roles)  # nothing else names the variables, and one may be called N or P
    known = [k for k in range(len(headings)) if is_variable[k] or roles[k]]
    widest = max((len(record.cells) for record in rows or records), default=0)
    if known:
        over_labels = len(headings) + roles.count("mean and sd") - widest
        first = min(known[0], max(0, over_labels))
    else:
        # Unlabelled rows may be a triangle without its diagonal, which has one more variable than rows.
        size = max(widest, len(find.names), len(rows) if find.names else len(rows) + 1)
        first = max(0, len(headings) - size)
    while first < len(headings) and not is_variable[first] and STUB.fullmatch(headings[first].text):
        if not known and len(headings) - first <= widest:
            break
        first += 1
    # Beside a full set of variables, or in a table of descriptives, a strange heading is one more statistic.
    strange = len(headings) - first - len(known)
    has_every_variable = any(h.kind == "figure" for h in headings) or 0 < len(find.names) <= sum(is_variable)
    is_descriptives = any(roles) and not any(is_variable) and strange < len(rows) - 1
    complete = has_every_variable or is_descriptives
    sorted_headings: list[tuple[Token, Role | None]] = []
    for heading, variable, role in list(zip(headings, is_variable, roles))[first:]:
        if role == "mean and sd":
            sorted_headings += [(heading, "mean"), (heading, "sd")]
        else:
            sorted_headings.append((heading, role or ("other" if complete and not variable else None)))
    return Part(sorted_headings, records)


def _heads_a_variable(headings: list[Token], k: int, find: Finder) -> bool:
    heading = headings[k]
    if heading.kind != "figure" and not find(heading.text):
        return False
    # A variable may be called M, as a mediator is. The statistic is the M that stands beside SD.
    roles_around = {role_of(other.text) for other in headings[max(0, k - 1) : k + 2]}
    if role_of(heading.text) in ("mean", "sd") and roles_around >= {"mean", "sd"}:
        is_repeated = sum(other.text == heading.text for other in headings) > 1
        return not is_repeated and not any(other.kind == "figure" for other in headings)
    return True


def variables(parts: list[Part], find: Finder) -> tuple[list[str], dict[str, int], bool]:
    """The variables in order, the one under each heading, and whether rows and headings name them alike."""
    headed = (h.text for part in parts if part.matrix_rows for h, role in part.headings if role is None)
    headings = list(dict.fromkeys(headed))
    names = find.names
    if max(len(names), len(headings)) > MOST_VARIABLES:
        raise too_many(max(len(names), len(headings)))
    if not names:
        return headings, {text: k for k, text in enumerate(headings)}, True
    places = {text: names.index(name) for text in headings if (name := find(text))}
    if len(places) == len(headings):
        return names, places, bool(headings)
    # The rest go by order. Without a diagonal, the rows and the columns each lack one variable.
    shifts = {places[text] - k for k, text in enumerate(headings) if text in places}
    if not shifts and len(names) - len(headings) in (0, 1):
        lacks_first_column = len(names) > len(headings) and not is_lower(parts)
        shifts = {1 if lacks_first_column else 0}
    shift = min(shifts, default=0)
    if len(shifts) != 1 or shift < -1 or shift + len(headings) > len(names) + 1:
        raise ComomentError(
            f"The headings {listed(text for text in headings if text not in places)} do not match the "
            f"{counted(len(names), 'row')} {listed(names)}. Give every variable a row and a column, "
            f"in the same order. {RAW_DATA}"
        )
    before, after = headings[: max(0, -shift)], headings[len(names) - shift :]
    order = {text: k + shift + len(before) for k, text in enumerate(headings)}
    return [*before, *names, *after], order, bool(places)


def is_lower(parts: list[Part]) -> bool:
    """Whether the rows of the first block grow longer."""
    rows = next(part.matrix_rows for part in parts if part.matrix_rows)
    return len(rows[0].cells) <= len(rows[-1].cells)


def columns_of(part: Part, names: list[str], places: dict[str, int]) -> list[MatchedColumn]:
    if not part.headings:
        return [MatchedColumn(k) for k in range(len(names))]
    holds: list[Role | int] = [role or places.get(heading.text, "other") for heading, role in part.headings]
    used = [each for each in holds if isinstance(each, int)]
    if repeated := {names[k] for k in used if used.count(k) > 1}:
        raise ComomentError(
            f"More than one column is headed {listed(sorted(repeated))}. Give each its own name."
        )
    return [MatchedColumn(each, heading) for each, (heading, _) in zip(holds, part.headings)]


def too_many(size: int) -> ComomentError:
    return ComomentError(
        f"The table has {size:,} rows or columns, and a printed table may have {MOST_VARIABLES}. "
        "Pass a larger matrix to from_stats, and rows of raw data straight to regress or cca."
    )
