"""Group lines into blocks: a line of headings and the rows under it."""

import re
from dataclasses import dataclass, field, replace

from comoment._names import folded
from comoment._stats.figures import plain
from comoment._stats.printed.lines import BOUND, LabelledLine, may_number_columns
from comoment._stats.printed.tokens import Token, TokenLine
from comoment._stats.printed.words import (
    CAPTION,
    COEFFICIENT,
    COMMAND,
    STUB,
    TITLE,
    TYPE_COLUMN,
    Role,
    numbered,
    role_of,
    short_forms,
)

_LONGEST_HEADING = 12  # words
_MOST_EMPTY_ROWS, _MOST_HEADERS = 50, 200  # that are compared with each other
_P_VALUES = re.compile(r"p|p.?values?|probability values.*|covariance coverage", re.I)


@dataclass
class HeadedBlock:
    headings: list[Token]
    """Empty for figures that have no line of headings."""
    rows: list[LabelledLine] = field(default_factory=list)

    @property
    def has_figures(self) -> bool:
        return any(row.cells for row in self.rows)


def split_blocks(rows: list[LabelledLine]) -> list[HeadedBlock]:
    """The blocks that hold figures."""
    headers = _HeaderFinder(rows)
    blocks = [HeadedBlock([])]
    section: Role | None = None
    for row, following in zip(rows, [*rows[1:], None]):
        if announced := _section_role(row, headers.labels, blocks[-1]):
            section = announced
        elif headings := headers.headings_of(row, blocks[-1], following):
            blocks.append(HeadedBlock(headings))
        else:
            if not row.cells and TITLE.search(row.label):
                section = None
            blocks[-1].rows.append(replace(row, section=section))
            if row.cells and section in ("mean", "sd", "variance"):  # Such a title is of one line.
                section = None
    return [block for block in blocks if block.has_figures]


def _section_role(row: LabelledLine, labels: set[str], block: HeadedBlock) -> Role | None:
    """What a line announces if it is only a title such as "Means", "Covariance matrix" or "P"."""
    if row.cells or folded(row.label) in labels:
        return None
    if _P_VALUES.fullmatch(row.label.strip(" :$")):
        return "other"
    role = "mean" if row.label == "$center" else role_of(row.label)  # in R's cov.wt
    is_set_over_a_column = row.line.delimited and row.indent > 0 and not block.has_figures
    return role if role not in ("other", "mean and sd") and not is_set_over_a_column else None


class _HeaderFinder:
    """Tells lines of headings from the others, mostly by how they repeat the rows' labels or count the columns."""

    def __init__(self, rows: list[LabelledLine]) -> None:
        self._may_number = may_number_columns(rows)
        labelled = [row for row in rows if row.label and self._holds_figures(row)]
        self._margin = max((row.indent for row in labelled), default=-1)
        self._last_number: int | None = None
        self.labels = {name for row in labelled for name in _names_in(row.label)}
        """Folded, in each form that a heading may repeat."""
        self.labels |= self._labels_of_empty_rows(rows)

    def headings_of(
        self, row: LabelledLine, block: HeadedBlock, following: LabelledLine | None
    ) -> list[Token]:
        """Empty unless the line is a header. `block` is the one before it."""
        headings = _joined_headings(row.line, self.labels) if self._may_be_header(row) else []
        # A spreadsheet turns (1) into -1.
        numbers = [abs(int(heading.figure.rstrip("."))) for heading in headings if heading.kind == "figure"]
        if not numbers:
            is_header = self._names_columns(headings, block, following)
            return _with_line_above(block, headings, self._margin) if is_header else []
        if not (self._may_number and self._counts_columns(numbers, headings)):
            return []
        if _is_row_of_statistics(row, block, following) or _continues_whole_numbers(row, block):
            return []
        self._last_number = max(numbers)
        return _with_line_above(block, headings, self._margin)

    def _holds_figures(self, row: LabelledLine) -> bool:
        """False for a header, whose column numbers also look like cells."""
        if not row.cells or not self._may_number or row.has_decimals:
            return bool(row.cells)
        first, *others = row.label.split(" ")
        is_stub = STUB.fullmatch(first) and all(map(role_of, others))
        return row.cells[-1].suits_diagonal and not is_stub

    def _labels_of_empty_rows(self, rows: list[LabelledLine]) -> set[str]:
        """Labels with no figures after them that a header repeats, as at the tip of a triangle."""
        empty = [row.label for row in rows if not row.cells and row.indent <= self._margin][:_MOST_EMPTY_ROWS]
        without_decimals = [row for row in rows if not row.has_decimals][:_MOST_HEADERS]
        texts = {" ".join(token.text for token in row.line.tokens) for row in without_decimals}
        headers = {text for text in texts if any(name in folded(text) for name in self.labels)}
        return {
            folded(label)
            for label in empty
            if folded(label.split(" ")[0]) not in self.labels
            and any(f" {label} " in f" {header} " for header in headers - {label})
        }

    def _may_be_header(self, row: LabelledLine) -> bool:
        tokens, text = row.line.tokens, plain(row.line.text)
        figures = [token.figure for token in tokens if token.kind == "figure"]
        return (
            all(re.fullmatch(r"-?\d{1,4}\.?", figure) for figure in figures)
            and (self._may_number or not any(cell.figure for cell in row.cells))
            and (tokens[-1].kind != "gap" or tokens[-1].text == "NA")
            and not any(BOUND.match(token.text) for token in tokens)
            and not (CAPTION.match(text) or COMMAND.match(text))
        )

    def _counts_columns(self, numbers: list[int], headings: list[Token]) -> bool:
        """Whether these are the column numbers of a table or of its continuation, in any order."""
        least = min(numbers)
        if sorted(numbers) != list(range(least, least + len(numbers))):
            return False
        continues = least - 1 == self._last_number
        if len(numbers) > 1:
            return least <= 2 or continues
        words = [heading.text for heading in headings if heading.kind == "word"]
        if continues:
            return all(STUB.fullmatch(word) or role_of(word) for word in words)
        return least == 1 and {"mean", "sd"} <= set(map(role_of, words))

    def _names_columns(
        self, headings: list[Token], block: HeadedBlock, following: LabelledLine | None
    ) -> bool:
        """Whether a line of words is a header, not a title or the label of an empty row."""
        if any(TYPE_COLUMN.fullmatch(heading.text) for heading in headings):
            return True
        if len(headings) == 1:
            if folded(headings[0].text) not in self.labels:
                return False
            # The last column of a wrapped table is indented, or the rows start again under it.
            starts_again = (
                following is not None
                and bool(following.label)
                and following.label in {row.label for row in block.rows if row.cells}
            )
            return headings[0].start > self._margin >= 0 or (starts_again and bool(block.headings))
        names = [heading.text for heading in headings if not STUB.fullmatch(heading.text)]
        familiar = sum(
            folded(name) in self.labels or role_of(name) not in (None, "corr", "cov") for name in names
        )
        fewest = 2 if len(names) > 2 else 1
        if familiar >= fewest and 2 * familiar >= len(names) - 1:
            return not any(heading.text.endswith(",") for heading in headings)
        # What is left may be abbreviations, or the names of unlabelled rows.
        if not names or following is None or not following.cells:
            return False
        if any(TITLE.search(name) or re.search("[=<]", name) for name in names):
            return False
        return not following.label if block.has_figures else not block.headings


def _is_row_of_statistics(row: LabelledLine, block: HeadedBlock, following: LabelledLine | None) -> bool:
    """Whether a line such as "SD 2 3 4" holds SDs, although its figures could number columns."""
    if role_of(row.label) not in ("mean", "sd", "variance") or STUB.fullmatch(row.label):
        return False
    if following is None or not following.cells or role_of(following.label):
        return True  # It has no variables' rows to head.
    columns = [
        heading
        for heading in block.headings
        if not (STUB.fullmatch(heading.text) or TYPE_COLUMN.fullmatch(heading.text))
    ]
    has_variables = any(above.cells and not role_of(above.label) for above in block.rows)
    return len(columns) == len(row.cells) and not has_variables


def _continues_whole_numbers(row: LabelledLine, block: HeadedBlock) -> bool:
    """Whether a line such as "2 4 3" is the next row of a matrix of whole numbers."""
    if not block.rows or STUB.fullmatch(row.label) or role_of(row.label):
        return False
    above = block.rows[-1]
    is_whole = len(above.cells) > 1 and all(cell.whole is not None for cell in above.cells)
    is_alike = bool(above.label) == bool(row.label) and not role_of(above.label)
    is_counts = any(other.has_decimals and not role_of(other.label) for other in block.rows)
    return is_whole and is_alike and not is_counts and len(row.cells) - len(above.cells) in (0, 1)


def _names_in(label: str) -> set[str]:
    """The ways in which a heading may repeat a row's label, which may also name a statistic."""
    name = numbered(label)[1]
    words, names = name.split(), {label, name, *short_forms(name)}
    for size in range(1, min(len(words), 4)):
        ending = " ".join(words[-size:])
        if role_of(ending) == "corr" or COEFFICIENT.fullmatch(ending):  # age Pearson Correlation
            names.add(" ".join(words[:-size]))
        if role_of(" ".join(words[:size])) in ("corr", "cov"):  # CORR age
            names.add(" ".join(words[size:]))
    return set(map(folded, names))


def _joined_headings(line: TokenLine, labels: set[str]) -> list[Token]:
    """A line's tokens, joined again where they spell one label."""
    tokens = [token for token in line.tokens if token.kind != "mark" or not line.delimited]
    headings, place = [], 0
    while place < len(tokens):
        size = 1 if line.delimited else _label_length(tokens[place : place + _LONGEST_HEADING], labels)
        first = tokens[place]
        if size > 1 or first.text == "NA":
            headings.append(_as_one_word(tokens[place : place + size]))
        elif first.kind in ("word", "figure") and first.text != "\\":  # pandas ends a wrapped header with \
            headings.append(first)
        place += size
    has_wide_gaps = any(heading.apart for heading in headings)
    if not has_wide_gaps or not any(heading.figure or folded(heading.text) in labels for heading in headings):
        return headings
    # Where wider gaps part the headings, strange words with one space between them are one heading.
    merged = headings[:1]
    for heading in headings[1:]:
        if not heading.apart and _is_strange(merged[-1], labels) and _is_strange(heading, labels):
            merged[-1] = _as_one_word([merged[-1], heading])
        else:
            merged.append(heading)
    return merged


def _as_one_word(tokens: list[Token]) -> Token:
    text = " ".join(token.text for token in tokens)
    return tokens[0]._replace(kind="word", text=text, end=tokens[-1].end, figure="")


def _label_length(tokens: list[Token], labels: set[str]) -> int:
    """The most tokens, from the first, that spell a row's label or the name of a statistic."""
    for size in range(len(tokens), 1, -1):
        text, last = " ".join(token.text for token in tokens[:size]), tokens[size - 1]
        if folded(text) in labels:
            return size
        if last.kind == "word" and not last.apart and folded(last.text) not in labels:
            role = role_of(text)
            # "M SD" is two headings, and "M (SD)" is one.
            if role and (role != "mean and sd" or re.search("[(±（]", text)):
                return size
    return 1


def _is_strange(heading: Token, labels: set[str]) -> bool:
    is_familiar = (
        folded(heading.text) in labels or role_of(heading.text) or TYPE_COLUMN.fullmatch(heading.text)
    )
    return heading.kind == "word" and not is_familiar


def _with_line_above(above: HeadedBlock, headings: list[Token], margin: int) -> list[Token]:
    """With headings such as M and SD that stand one line higher, beside one that spans the variables."""
    if above.has_figures or any(role_of(heading.text) for heading in headings):
        return headings
    upper = [heading for heading in above.headings if role_of(heading.text) and heading.start > margin]
    variables = [heading for heading in headings if not STUB.fullmatch(heading.text)]
    if not upper or not variables:
        return headings
    if variables[0].start > margin:
        before = [heading for heading in upper if heading.end <= variables[0].start]
        after = [heading for heading in upper if heading.start >= variables[-1].end]
        if not all(heading.apart for heading in before + after):  # words of a title
            return headings
    elif len(upper) < 2 or not all(role_of(heading.text) for heading in above.headings[1:-1]):
        return headings  # The line above is a title, such as "Means and SDs".
    else:  # The lower line has lost its indent, so only the order is known.
        spans = [role_of(heading.text) in ("corr", "cov", "variance") for heading in upper]
        span = spans.index(True) if any(spans) else len(upper)
        before, after = upper[:span], upper[span + 1 :]
        variables = [heading._replace(start=-1, end=-1) for heading in variables]
    return [*before, *variables, *after] if before or after else headings
