"""Group lines into blocks: a line of headings and the rows under it. Titles and notes are set aside."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from comoment._names import folded
from comoment._stats.figures import plain
from comoment._stats.printed.tokens import Token, TokenLine
from comoment._stats.printed.words import CAPTION, STUB, TITLE, TYPE_COLUMN, Role, numbered, role_of

_LONGEST_HEADING = 12  # words
_BOUND = re.compile(r"[<>]\s*0?[.,]\d")


@dataclass(frozen=True)
class LabelledLine:
    label: str
    cells: list[Token]
    line: TokenLine


@dataclass
class HeadedBlock:
    headings: list[Token]
    """Empty for figures that have no line of headings."""
    section: Role | None = None
    """Set under a title such as `P`, whose figures are not correlations."""
    rows: list[LabelledLine] = field(default_factory=list)


def split_blocks(lines: list[TokenLine]) -> tuple[list[HeadedBlock], str]:
    """The blocks that hold figures, and all the words around those figures."""
    rows = [_row(line) for line in lines if any(token.kind != "mark" for token in line.tokens)]
    # Among whole numbers alone, the row "2 3" is not a pair of column numbers.
    numbering = any(c.is_decimal for row in rows for c in row.cells) or any(_is_numbered(row) for row in rows)
    rows = _with_numeric_endings(rows) if numbering else rows
    labelled = [row for row in rows if row.label and _holds_figures(row, numbering)]
    known = {name for row in labelled for name in _names_in(row.label)}
    margin = max((row.line.tokens[0].start for row in labelled), default=-1)
    known |= _empty_rows(rows, known, margin)
    blocks, section, last_number = [HeadedBlock([])], None, None
    for k, row in enumerate(rows):
        headings = _headings(row.line, known) if _may_be_header(row, numbering) else []
        numbers = [abs(int(h.figure.rstrip("."))) for h in headings if h.kind == "figure"]
        if numbers and numbering and _counts_columns(numbers, last_number, headings):
            blocks.append(HeadedBlock(_spanning(blocks[-1], headings) + headings, section))
            last_number = numbers[-1]
        elif not numbers and _names_columns(headings, known, margin, blocks, rows[k + 1 : k + 2]):
            blocks.append(HeadedBlock(headings, section))
        elif not row.cells and _section_role(row, known):
            section = _section_role(row, known)
            blocks.append(HeadedBlock([], section))
        else:
            if not row.cells and TITLE.search(row.label):
                section = None
            blocks[-1].rows.append(row)
    words = "\n".join(plain(row.label if row.cells else row.line.text) for row in rows)
    return [block for block in blocks if any(row.cells for row in block.rows)], words


def _row(line: TokenLine) -> LabelledLine:
    """Part a line into its label and its cells."""
    tokens = [token for token in line.tokens if token.kind != "mark"]
    is_cell = [token.kind != "word" or bool(_BOUND.match(token.text)) for token in tokens]
    is_numbered = len(tokens) > 1 and tokens[0].whole is not None and tokens[0].text.endswith(".")
    first = 1 if is_numbered else 0
    opening = [token.text for token in tokens[first : first + 2]]
    if opening[0] == "NA" and opening != ["NA", "NA"]:
        is_cell[first] = False  # negative affect
    # A lone number or dash between words belongs to the label, as in "Time 1 anxiety".
    starts = (
        k
        for k, token in enumerate(tokens)
        if is_cell[k] and (k + 1 == len(tokens) or is_cell[k + 1] or (token.apart and k > 0))
    )
    start = next(starts, len(tokens))
    cells = tokens[start:]
    before = line.tokens[: line.tokens.index(cells[0])] if cells else line.tokens
    label = " ".join(token.text for token in before) if start else ""
    return (
        LabelledLine(line.text, [], line)
        if cells and _is_prose(label, cells, line)
        else LabelledLine(label, cells, line)
    )


def _is_prose(label: str, cells: list[Token], line: TokenLine) -> bool:
    """Whether a line that ends in figures is a title or a note all the same."""
    if CAPTION.match(plain(line.text)) and (":" in label or sum(c.is_decimal for c in cells) < 2):
        return True
    if sum(cell.kind == "word" for cell in cells) > sum(cell.kind == "figure" for cell in cells):
        return not any(cell.is_decimal and cell.apart for cell in cells)
    last = cells[-1]
    sentence = len(cells) == 1 and len(label.split()) > 2 and not last.apart and not role_of(label)
    return sentence and not last.suits_diagonal and not last.is_decimal


def _is_numbered(row: LabelledLine) -> bool:
    number, name = numbered(row.label)
    return number is not None and bool(name)


def _holds_figures(row: LabelledLine, numbering: bool) -> bool:
    """False for a header, whose column numbers also look like cells."""
    if not numbering or any(cell.is_decimal for cell in row.cells):
        return bool(row.cells)
    return bool(row.cells) and row.cells[-1].suits_diagonal and not _is_stub(row.label)


def _is_stub(label: str) -> bool:
    first, _, rest = label.partition(" ")
    return bool(STUB.fullmatch(first)) and all(role_of(word) for word in rest.split())


def _with_numeric_endings(rows: list[LabelledLine]) -> list[LabelledLine]:
    """Give the labels "Item 1" and "Wave 2" their numbers back."""

    def ending(row: LabelledLine) -> bool:
        if not (row.label and row.cells and row.cells[0].figure.isdecimal()) or row.cells[0].apart:
            return False
        rest = row.cells[1:]
        return not role_of(row.label) and (not rest or any(c.is_decimal or c.suits_diagonal for c in rest))

    endings = defaultdict(set)
    for row in filter(ending, rows):
        endings[numbered(row.label)[1]].add(row.cells[0].figure)
    # In a table set in columns, a true cell ends no further left than the others begin.
    edge = min(
        (row.cells[0].start for row in rows if row.label and row.cells and row.cells[0].apart), default=0
    )

    def restored(row: LabelledLine) -> LabelledLine:
        if not ending(row):
            return row
        is_one_of_a_series = len(endings[numbered(row.label)[1]]) > 1
        if is_one_of_a_series or row.cells[0].end < edge:
            return replace(row, label=f"{row.label} {row.cells[0].text}", cells=row.cells[1:])
        return row

    return list(map(restored, rows))


def _empty_rows(rows: list[LabelledLine], known: set[str], margin: int) -> set[str]:
    """Labels with no figures after them that a header repeats, as at the tip of a triangle."""
    empty = [row for row in rows if not row.cells and row.line.tokens[0].start <= margin][:50]
    headers = [row for row in rows if not any(cell.is_decimal for cell in row.cells)][:200]
    texts = {" ".join(token.text for token in row.line.tokens) for row in headers}
    texts = {text for text in texts if any(name in folded(text) for name in known)}
    return {
        folded(row.label)
        for row in empty
        if folded(row.label.split(" ")[0]) not in known
        and any(f" {row.label} " in f" {text} " for text in texts - {row.label})
    }


def _names_in(label: str) -> set[str]:
    """The ways in which a heading may repeat a row's label, which may also name a statistic."""
    name = numbered(label)[1]
    words = name.split()
    names = {label, name}
    for size in (1, 2, 3):
        if len(words) > size and role_of(" ".join(words[-size:])) == "corr":
            names.add(" ".join(words[:-size]))
        if len(words) > size and role_of(" ".join(words[:size])) in ("corr", "cov"):
            names.add(" ".join(words[size:]))
    return {folded(each) for each in names}


def _may_be_header(row: LabelledLine, numbering: bool) -> bool:
    figures = (token.figure for token in row.line.tokens if token.kind == "figure")
    return (
        all(re.fullmatch(r"-?\d{1,4}\.?", figure) for figure in figures)
        and (numbering or not any(cell.figure for cell in row.cells))
        and (row.line.tokens[-1].kind != "gap" or row.line.tokens[-1].text == "NA")
        and not any(_BOUND.match(token.text) for token in row.line.tokens)
        and not CAPTION.match(plain(row.line.text))
    )


def _headings(line: TokenLine, known: set[str]) -> list[Token]:
    """A line's tokens, joined again where they spell one label."""
    tokens = [token for token in line.tokens if token.kind != "mark" or not line.delimited]
    joined, k = [], 0
    while k < len(tokens):
        size = 1 if line.delimited else _label_length(tokens[k : k + _LONGEST_HEADING], known)
        text = " ".join(token.text for token in tokens[k : k + size])
        if size > 1 or tokens[k].text == "NA":
            joined.append(Token("word", text, tokens[k].start, tokens[k + size - 1].end, tokens[k].apart))
        elif tokens[k].kind in ("word", "figure") and text != "\\":  # pandas ends a wrapped header with \
            joined.append(tokens[k])
        k += size
    if not any(h.apart for h in joined) or not any(folded(h.text) in known or h.figure for h in joined):
        return joined
    # Where wider gaps part the headings, strange words with one space between them are one heading.
    merged: list[Token] = []
    for heading in joined:
        if merged and not heading.apart and all(_is_strange(h, known) for h in (merged[-1], heading)):
            merged[-1] = merged[-1]._replace(text=f"{merged[-1].text} {heading.text}", end=heading.end)
        else:
            merged.append(heading)
    return merged


def _label_length(tokens: list[Token], known: set[str]) -> int:
    """The most tokens, from the first, that spell a row's label or the name of a statistic."""
    for size in range(len(tokens), 1, -1):
        text, last = " ".join(token.text for token in tokens[:size]), tokens[size - 1]
        if folded(text) in known:
            return size
        if last.kind == "word" and not last.apart and folded(last.text) not in known:
            role = role_of(text)
            # "M SD" is two headings, and "M (SD)" is one.
            if role and (role != "mean and sd" or re.search("[(±（]", text)):
                return size
    return 1


def _is_strange(heading: Token, known: set[str]) -> bool:
    familiar = folded(heading.text) in known or role_of(heading.text) or TYPE_COLUMN.fullmatch(heading.text)
    return heading.kind == "word" and not familiar


def _counts_columns(numbers: list[int], last: int | None, headings: list[Token]) -> bool:
    """Whether these are the column numbers of a table or of its continuation."""
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return False
    words = [heading.text for heading in headings if heading.kind == "word"]
    if len(numbers) > 1:
        return numbers[0] <= 2 or numbers[0] - 1 == last
    if numbers[0] - 1 == last:
        return all(STUB.fullmatch(word) or role_of(word) for word in words)
    return numbers == [1] and {"mean", "sd"} <= {role_of(word) for word in words}


def _spanning(above: HeadedBlock, numbers: list[Token]) -> list[Token]:
    """Headings such as M and SD that stand one line above the column numbers."""
    if any(row.cells for row in above.rows) or any(role_of(heading.text) for heading in numbers):
        return []
    edge = next(heading.start for heading in numbers if heading.kind == "figure")
    return [h for h in above.headings if role_of(h.text) and h.start > 0 and h.end <= edge]


def _names_columns(
    headings: list[Token],
    known: set[str],
    margin: int,
    blocks: list[HeadedBlock],
    following: list[LabelledLine],
) -> bool:
    """Whether a line of words is a header, not a title or the label of an empty row."""
    if any(TYPE_COLUMN.fullmatch(heading.text) for heading in headings):
        return True
    named = [heading for heading in headings if not STUB.fullmatch(heading.text)]
    familiar = sum(folded(h.text) in known or role_of(h.text) not in (None, "corr", "cov") for h in named)
    if len(headings) == 1:
        return headings[0].start > margin >= 0 and folded(headings[0].text) in known
    fewest = 2 if len(named) > 2 else 1
    if familiar >= fewest and 2 * familiar >= len(named) - 1:
        return not any(heading.text.endswith(",") for heading in headings)
    if not named or not following or not following[0].cells or any(TITLE.search(h.text) for h in named):
        return False
    if any(re.search("[=<]", heading.text) for heading in named):
        return False
    # Abbreviations, or the names of unlabelled rows.
    started = any(row.cells for row in blocks[-1].rows)
    return not following[0].label if started else not blocks[-1].headings


def _section_role(row: LabelledLine, known: set[str]) -> Role | None:
    if re.fullmatch(r"(?i)n|\$n\.obs|sample size|p|p.?values?:?|probability values.*", row.label):
        return None if folded(row.label) in known else role_of(row.label[:20])
    return None
