"""A matrix that is typed into a program, or lies among its other output, as a plain table."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._stats.printed.lavaan import GET_COV, from_lavaan
from comoment._stats.printed.words import TYPE_COLUMN, role_of

_DATA_BEGINS = re.compile(r"(?im)^ *(?:begin data|datalines|cards)\b.*")
_MATRIX_DATA = re.compile(r"(?i)matrix +data\b")
_SIMPLIS_NAMES = re.compile(r"(?im)^ *(?:observed variables\b:?|labels:)")
_SIMPLIS_LATENT = re.compile(r"(?im)^ *(?:latent|unobserved) variables\b")
_SIMPLIS_FIGURES = re.compile(
    r"(?im)^ *(?:(?:covariance|correlation) matrix|means|standard deviations|sample size)\b *[:=]?"
)
# A title, the names, a rule under each name, and the rows.
_MPLUS_BODY = r"[ \t]*\n\s*\S.*\n\s*_{4}[_ \t]*$(?:\n\s*(?:\S+[ \t]+)?[-\d.*][-+\d.*DE \t]*$)+"
_MPLUS_SAMPLE = re.compile(rf"(?m)^[ \t]*(Means|Covariances|Correlations|Covariance Coverage)({_MPLUS_BODY})")
_MPLUS_TECH4 = re.compile(
    rf"(?m)^[ \t]*ESTIMATED (MEANS|COVARIANCE MATRIX|CORRELATION MATRIX) FOR THE LATENT VARIABLES({_MPLUS_BODY})"
)
_MPLUS_OTHER_MATRIX = re.compile(r"(?i)(?:S\.E\.|P-VALUE|Residuals(?: \(z-scores\))?) for ")
_SERIES = re.compile(r"\d\n(?:Name: .*, )?dtype: float\d+\s*\Z")
_ARRAY = re.compile(r"(?:(?:np\.)?array\()?\[\s*\[[-+\deE.,\s\[\]]+\)?")


def from_program(text: str) -> str | None:
    """None if the text is not a program."""
    if _DATA_BEGINS.search(text):
        return _from_data_step(text)
    if _SIMPLIS_NAMES.search(text) and _SIMPLIS_FIGURES.search(text):
        return _from_simplis(text)
    if GET_COV.search(text):
        return from_lavaan(text)
    for sections in (_MPLUS_SAMPLE, _MPLUS_TECH4):
        if any(role_of(section[1]) in ("corr", "cov") for section in sections.finditer(text)):
            return _from_mplus(text, sections)
    if _SERIES.search(text):
        return _from_stacked(text)
    if _ARRAY.fullmatch(text.strip()):
        return re.sub(r"[\[,()]|(?:np\.)?array", " ", " ".join(text.split())).replace("]", "\n")
    return None


def _from_data_step(text: str) -> str:
    """The data lines of SPSS's MATRIX DATA or a SAS data step, under the names that it declares."""
    head, body = _DATA_BEGINS.split(text, maxsplit=1)
    rows = re.split(r"(?im)^ *end data|;", body)[0].strip("\n").split("\n")
    if _MATRIX_DATA.search(head):
        return _from_matrix_data(_MATRIX_DATA.split(head)[-1], rows)
    declared = re.search(r"(?i)(?:variables\s*=|\binput\s)((?:[^/;.]|\.(?=\S))*)", head)
    names = re.sub(r"\$\d*\.?|:", " ", declared[1] if declared else "")
    return "\n".join([f"ROWTYPE_ {_name_list(names)}", *rows])


def _from_matrix_data(command: str, rows: list[str]) -> str:
    """SPSS knows a subcommand or a keyword by its first three letters, and takes a comma as a space."""
    parts = re.split(r"\.[ \t]*(?:\n|$)", command)[0].replace(",", " ").split("/")
    subcommands = {
        found[1][:3].upper(): found[2]
        for part in parts
        if (found := re.match(r"(?s)\s*(\w+)\s*=?(.*)", part))
    }
    names, contents = _name_list(subcommands.get("VAR", "")), subcommands.get("CON", "").upper().split()
    if "SPL" in subcommands or "FAC" in subcommands:
        raise ComomentError(
            phrase(
                "With SPLIT or FACTORS, MATRIX DATA describes several groups, and a table holds one. Delete that "
                "subcommand, its variables and the other groups' lines."
            )
        )
    if "PROX" in contents or any(row.upper().split()[:1] == ["PROX"] for row in rows):
        raise ComomentError(phrase("PROX marks proximities, which are not correlations or covariances."))
    if in_order := _as_declared(names.split(), subcommands.get("FOR", "").upper(), contents, rows):
        rows = in_order
    else:
        # Without ROWTYPE_, CONTENTS says what each line holds. A matrix takes all that are left.
        for word in contents:
            unlabelled = [place for place, row in enumerate(rows) if re.match(r"\s*[-+.\d]", row)]
            for place in unlabelled if role_of(word) in ("corr", "cov") else unlabelled[:1]:
                rows[place] = f"{word} {rows[place]}"
    sample_size = [f"N = {subcommands['N'].strip()}"] if "N" in subcommands else []
    return "\n".join([*sample_size, f"ROWTYPE_ {names}", *rows])


def _as_declared(declared: list[str], shape: str, contents: list[str], rows: list[str]) -> list[str] | None:
    """MATRIX DATA's lines may end anywhere, since FORMAT gives the shape. None if the figures do not fill it."""
    size = sum(not TYPE_COLUMN.fullmatch(name) for name in declared)
    figures = " ".join(rows).replace(", ", " ")
    if "." in figures:  # Otherwise its commas may be decimal marks.
        figures = figures.replace(",", " ")
    words = re.sub(r"(?<=\d)(?=[-+])|['\"]", " ", figures).split()  # A sign begins a figure.
    if size == len(declared):
        runs = [(contents or ["CORR"], words)]
    else:  # Each run of figures follows its ROWTYPE_.
        typed, label = [], ""
        for word in words:
            if word[0].isalpha():
                label = word
            else:
                typed.append((label, word))
        if any(word[0].isalpha() and not role_of(word) for word in words):
            return None
        runs = [([label], [word for _, word in run]) for label, run in groupby(typed, lambda own: own[0])]

    lines = []
    for labels, run in runs:
        stream = iter(run)
        for label in labels:
            if role_of(label) == "cov" and "NOD" in shape:
                return None
            is_matrix = role_of(label) in ("corr", "cov") or label.upper() == "N_MATRIX"
            own = _matrix_rows(stream, size, shape) if is_matrix else _vector(stream, size, label)
            if own is None:
                return None
            lines += [f"{label} {row}" for row in own]
        if next(stream, None) is not None:
            return None
    return lines


def _vector(stream: Iterator[str], size: int, label: str) -> list[str] | None:
    count = 1 if label.upper() == "N_SCALAR" else size
    figures = list(islice(stream, count))
    return [" ".join(figures)] if len(figures) == count else None


def _matrix_rows(stream: Iterator[str], size: int, shape: str) -> list[str] | None:
    """A square, or a lower triangle with its diagonal, from figures that run along the rows of any shape."""
    is_full, is_upper, has_diagonal = "FUL" in shape, "UPP" in shape, "NOD" not in shape
    places = [
        (row, column)
        for row in range(size)
        for column in range(size)
        if is_full or (has_diagonal if row == column else (column > row) == is_upper)
    ]
    cells = dict(zip(places, islice(stream, len(places))))
    if len(cells) < len(places):
        return None
    return [
        " ".join(
            cells.get((row, column)) or cells.get((column, row), "1")
            for column in range(size if is_full else row + 1)
        )
        for row in range(size)
    ]


def _from_simplis(text: str) -> str:
    """LISREL's command language: the names, and each keyword that is followed by figures."""
    text = re.sub(r"(?:!|/\*).*", "", text).replace(";", "\n")  # comments, and commands that share a line
    if (groups := len(re.findall(r"(?im)^ *group\b(?!.*=)", text))) > 1:
        raise ComomentError(
            phrase(
                "These SIMPLIS commands have {groups} groups, and a table holds one. Keep the Observed Variables, "
                "and delete the other groups' lines.",
                groups=groups,
            )
        )
    after_keyword = _SIMPLIS_NAMES.split(text, maxsplit=1)[-1]
    names = _name_list(_SIMPLIS_LATENT.split(_SIMPLIS_FIGURES.split(after_keyword)[0])[0])
    lines = [f"ROWTYPE_ {names}"]
    for keyword in _SIMPLIS_FIGURES.finditer(text):
        label, figures = keyword[0].strip(" :="), _figures_at(text[keyword.end() :])
        if role_of(label) in ("corr", "cov"):
            rows = _triangle(figures, len(names.split()))
        else:
            rows = [" ".join(figures.split())]
        lines += [f"{label} {row}" for row in rows if row.strip()]
    return "\n".join(lines)


def _figures_at(text: str) -> str:
    """Those that the text begins with. Fortran writes an exponent with D, and a comma before a space is a separator."""
    run = re.match(r"(?:[-+.,\d\s]|(?<=[\d.])[DdEe](?=[-+]?\d))*", text)
    return re.sub(r",(?=\s)", " ", re.sub("[Dd]", "E", run[0] if run else "")).strip()


def _triangle(figures: str, size: int) -> list[str]:
    """The rows of a lower triangle, which programs read in free format: its lines may end anywhere."""
    each = figures.split()
    if len(each) != size * (size + 1) // 2:
        return figures.split("\n")
    return [" ".join(each[row * (row + 1) // 2 : (row + 1) * (row + 2) // 2]) for row in range(size)]


def _from_mplus(text: str, sections: re.Pattern[str]) -> str:
    """Some sections, and n. The rest of the output becomes notes, so that its figures are accounted for."""
    lines, end = ["Note: TECH4"] if sections is _MPLUS_TECH4 else [], 0
    for section in sections.finditer(text):
        lines += _as_notes(text[end : section.start()])
        lines.append(section[1].capitalize() + re.sub(r"(?<=\.\d{3})D(?=[-+]\d)", "E", section[2]))
        end = section.end()
    return "\n".join([*lines, *_as_notes(text[end:])])


def _as_notes(text: str) -> list[str]:
    """Without the titles of other matrices, which would be taken to speak of the one that is read."""
    lines = (
        line.strip() for line in text.split("\n") if line.strip() and not _MPLUS_OTHER_MATRIX.search(line)
    )
    return [line if role_of(line.rstrip("0123456789")) == "count" else f"Note: {line}" for line in lines]


def _from_stacked(text: str) -> str | None:
    """pandas prints a stacked matrix as pairs, and leaves out a first name that is the same as the one above."""
    lines, first, cells = [], "", []
    for line in text.rstrip().split("\n")[:-1]:
        cells = re.split(r" {2,}| (?=-[\d.]+(?:e[-+]\d+)?$)", line.rstrip())
        if len(cells) == 3:
            first = cells[0] or first
            line = "\t".join([first, *cells[1:]])
        if first or re.search(r"\d", line) or len(cells) != 2:  # Otherwise it names the index's levels.
            lines.append(line)
    return "\n".join(["var1\tvar2\tr", *lines]) if len(cells) == 3 else None  # or it is a list of means


def _name_list(declared: str) -> str:
    """With each range, such as x1-x3 or x1 TO x3, spelled out."""

    def spelled_out(span: re.Match[str]) -> str:
        stem, first, last = span.groups()
        return " ".join(f"{stem}{number:0{len(first)}}" for number in range(int(first), int(last) + 1))

    declared = re.sub(r"'([^']+)'", lambda quoted: quoted[1].replace(" ", "_"), declared)
    names = re.sub(r"(?i)\b([a-z_]+)(\d{1,3})(?:\s*-\s*|\s+to\s+)\1(\d{1,3})\b", spelled_out, declared)
    return " ".join(names.replace(",", " ").split())
