"""Take a table out of its wrapping (LaTeX, HTML, Markdown, a program, a console) as plain text."""

import html
import re

from comoment._stats.printed.words import role_of

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_RULE = re.compile(r"(?=.*[-=_─━═╌]{3})[-=_+:|\s\u2500-\u257f]+")
_TYPES = re.compile(r"(?:[\s|]|[fi](?:32|64)|str|<dbl>|<chr>)+")  # under the header of a printed frame
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_SYMBOLS = {"alpha": "α", "omega": "ω", "dag": "†", "dagger": "†", "ast": "*", "pm": "±", "textminus": "-"}
_SYMBOLS |= {"textendash": "–", "textemdash": "—", "le": "≤", "leq": "≤", "textless": "<", "sigma": "σ"}


def unwrapped(text: str) -> str:
    """The same table without markup; cells that markup kept apart are parted by tabs."""
    text = _INVISIBLE.sub("", "\n".join(text.splitlines()))
    text = re.sub(r"(?m)^(?:##(?=  | \S+ +[-\d.])|#>)", "", text)  # the prefixes of knitr and reprex
    if re.search(r"</t[dh]>", text, re.I):
        text = _from_html(text)
    elif "&" in text and "\\\\" in text:
        text = _from_latex(text)
    elif re.search(r"(?im)^ *(?:begin data|datalines|cards)\b", text):
        text = _from_program(text)
    elif re.fullmatch(r"(?:(?:np\.)?array\()?\[\s*\[[-+\deE.,\s\[\]]+\)?", text.strip()):
        text = re.sub(r"[\[,()]|(?:np\.)?array", " ", " ".join(text.split())).replace("]", "\n")
    elif "\n" not in text.strip():
        text = text.replace(";", "\n")
    text = re.sub(r"\[,(\d+)\]|\[(\d+),\]", lambda m: f" {m[1] or m[2]}  ", text)  # R, without dimnames
    text = re.sub(r"(?m)^\[1\] (?=\d+$)", "", text)
    text = _with_joined_signs(text)
    if "Prob > |r|" in text and re.search(r"Maximum +Label", text):
        # PROC CORR starts each row of p-values with the label of the variable above it.
        head, title, body = text.partition("Prob > |r|")
        body = re.sub(r"(?m)(?:(?<=\.\d\d\n)|(?<=\d{4}\n)) *[^\s\d<]\S*(?: \S+)*(?=  )", "", body)
        text = head + title + body
    lines = re.sub("[│┃┆║｜]", "|", text).split("\n")
    return "\n".join("" if _RULE.fullmatch(line) or _TYPES.fullmatch(line) else line for line in lines)


def _with_joined_signs(text: str) -> str:
    """Some journals set a space after the minus sign. Others put that same sign on the diagonal."""
    text = re.sub(r"([-−–])[\u2009\u200a\u202f](?=0?[.,]\d)", r" \1", text)
    loose = r"(?<!\S)−[ \xa0](?=\d*[.,]\d)"
    other_diagonal = len(re.findall(r"(?m)\s(?:[-–—]+|1(?:\.0+)?)$", text)) > 1
    if other_diagonal and len(re.findall(loose, text)) == text.count("−"):
        return re.sub(loose, " −", text)
    return text


def markdown_cells(line: str) -> list[str]:
    """The cells of one row of a table drawn with bars."""
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
    return [re.sub(r"\\(\W|_)", r"\1", _unemphasized(_untagged(cell).strip())) for cell in cells]


def _unemphasized(cell: str) -> str:
    return re.sub(r"(?<![\w*\\])(\*\*?|__?|`|\$)(?=[^\s*_])([^*]{1,80}?)(?<![\s\\])\1(?!\w)", r"\2", cell)


def _untagged(text: str) -> str:
    text = re.sub(r"(?i)<sup>[^<]*</sup>", "", re.sub(r"(?i)<br */?>", " ", text))
    return html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", text))


def _from_html(text: str) -> str:
    text = " ".join(re.sub(r"(?i)<(style|script)[^<]*</\1>", "", text).split())
    text = re.sub(r'(?i)<t[dh][^<>]{0,200}colspan="?(\d\d?)[^<>]*>', lambda m: "\t" * (int(m[1]) - 1), text)
    return _untagged(re.sub(r"(?i)</(?:tr|p|caption)>", "\n", re.sub(r"(?i)</t[dh]>", "\t", text)))


def _from_latex(text: str) -> str:
    text = re.sub(r"(?m)(?<!\\)%.*|^\\(?:def|newcommand|usepackage|documentclass).*", "", text)
    text = re.sub(r"\\\\(?:\[[\d.]+\w\w\])?|\\tabularnewline|\\item\b", "\n", " ".join(text.split()))
    text = re.sub(rf"\\(?:begin|end)\{{\w+\*?\}}(?:\[[^\]]{{0,9}}\])?(?:{_GROUP})*", "\n", text)
    text = re.sub(rf"\\(?:label|[hv]?phantom|[hv]space|cline|cmidrule(?:\(\w+\))?|tnote){_GROUP}", "", text)
    text = re.sub(
        rf"\\multicolumn\{{(\d\d?)\}}{_GROUP}({_GROUP})", lambda m: m[2] + "&" * (int(m[1]) - 1), text
    )
    text = re.sub(r"\\([a-zA-Z]+)", lambda m: _SYMBOLS.get(m[1], ""), text)
    text = re.sub(r"(?<!\\)[${}^]|\\[,;!()]", "", re.sub(r"(?<!\\)&", "\t", text))
    return re.sub(r"\\(\W|_)", r"\1", text.replace("~", " "))


def _from_program(text: str) -> str:
    """The data lines of SPSS's MATRIX DATA or a SAS data step, under the names that it declares."""
    head, body = re.split(r"(?im)^ *(?:begin data|datalines|cards)\b.*", text, maxsplit=1)
    rows = re.split(r"(?im)^ *end data|;", body)[0].strip("\n").split("\n")
    declared = re.search(r"(?i)(?:variables\s*=|\binput\s)((?:[^/;.]|\.(?=\S))*)", head)
    names = re.sub(r"\$\d*\.?|:", " ", declared[1] if declared else "")
    names = re.sub(r"(?i)\b([a-z_]+)(\d{1,3})(?:-|\s+to\s+)\1(\d{1,3})\b", _spelled_out, names)
    if contents := re.search(r"(?i)contents\s*=([\w\s]+)", head):
        # Without ROWTYPE_, this subcommand says what each line holds.
        for word in contents[1].split():
            bare = [k for k, row in enumerate(rows) if re.match(r"\s*[-+.\d]", row)]
            for k in bare if role_of(word) in ("corr", "cov") else bare[:1]:
                rows[k] = f"{word} {rows[k]}"
    facts = re.findall(r"(?i)(?<=/)\s*n\s*=\s*\d+", head)
    header = " ".join(["ROWTYPE_", *names.replace(",", " ").split()])
    return "\n".join([*facts, header, *rows])


def _spelled_out(match: re.Match[str]) -> str:
    return " ".join(f"{match[1]}{k:0{len(match[2])}}" for k in range(int(match[2]), int(match[3]) + 1))
