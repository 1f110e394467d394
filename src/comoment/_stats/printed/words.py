"""The words with which tables say what their figures are."""

import re
from typing import Literal

from comoment._stats.figures import plain

Role = Literal["corr", "cov", "mean", "sd", "mean and sd", "variance", "count", "other"]

_MEAN = r"m|means?|avg|average|x̄|平均値?|mw|mittelwert|moyenne|media"
_SD = r"sds?|stdev|stds?|(?:std?|standard)dev(?:iations?)?|σ|標準偏差|standardabweichung|écarttype"
_ROLES: dict[Role, str] = {
    "corr": r"corr|(?:pearson)?correlation(?:coefficient)?|pearsons?r|(?:pearsonの)?相関係数",
    "cov": r"cov|covariance|共分散",
    "mean": rf"(?:{_MEAN}){{1,2}}",
    "sd": rf"(?:{_SD}){{1,2}}",
    "mean and sd": rf"(?:{_MEAN})(?:{_SD})",
    "variance": r"var|variances?|(?:不偏)?分散",
    "count": (
        r"n(?:obs|vector|scalar|matrix)?|obs(?:ervations)?|count|validn(?:listwise)?"
        r"|samplesize|度数|人数"
    ),
    "other": (
        r"(?:cronbachs?|mcdonalds?|coefficient)?(?:α|ω|alphas?|omega)(?:係数)?|(?:composite)?reliability"
        r"|cr|√?ave|msv|asv|icc\d?|vif|min(?:imum)?|max(?:imum)?|(?:possible|observed)?range|skew(?:ness)?"
        r"|kurt(?:osis)?|median|mdn|iqr|se|stderr(?:or)?|sum|vars|trimmed|mad|(?:noof)?items|\d\d%|label"
        r"|p|pvalues?|probabilityvalues.*|sig(?:\w+tailed)?|df|sscp|ucorr|ucov|ustd|sumwgt"
        r"|信頼性(?:係数)?|最[小大]値?|範囲|中央値|歪度|尖度|項目数|有意確率[両片]?側?"
    ),
}
_ROLE_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}

RAW_DATA = "Rows of raw data go straight to regress or cca."

STUB = re.compile(
    r"(?:study|var(?:iable)?s?|measures?|scales?|constructs?|factors?|terms?|変数名?|尺度|項目)", re.I
)
TYPE_COLUMN = re.compile(r"rowtype_?|_type_?|varname_?|_name_?", re.I)
TITLE = re.compile(r"correlat|covarian|matrix|statistics|相関|共分散", re.I)
CAPTION = re.compile(r"\W*(?:(?:table|tabelle|tab\.|表)\s*[a-z]?\d|notes?\s*[.:]|注\s*[\d.:)]|n\s*=)", re.I)
RELIABILITY = re.compile(r"reliab|alpha|α|omega|ω|consistenc|\bAVEs?\b|extracted|信頼性", re.I)
NOT_PEARSON = re.compile(r"spearman|kendall|polychoric|tetrachoric|partial correlation|順位相関|偏相関", re.I)

_INDEX = re.compile(r"[(\[]?(\d{1,3})(?:[.)\]:、]+(?!\d)\s*|\s+|$|(?=[^\x00-\x7f]))")
_WHOLE = r"(\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+)"
_SAMPLE = re.compile(
    r"(?<![a-z])(?:n(?:'?s)?|obs|observations|sample sizes?)"
    r"(?:\W{0,2}[=:][\s,;]*|\s+(?:rang|var)\w+\s+(?:from|between)\s+)"
    rf"{_WHOLE}(?!\.\d)(?:\s*(?:-|~|〜|to|and|/)\s*{_WHOLE}(?!\.\d))?",
    re.I,
)


def role_of(label: str) -> Role | None:
    """What a heading such as `Std. Dev.` or `平均` announces, if anything."""
    if len(label) > 200:
        return None
    key = re.sub(r"[^\w%√̄]|_", "", plain(label).casefold())
    return next((role for role, pattern in _ROLE_PATTERNS.items() if pattern.fullmatch(key)), None)


def numbered(label: str) -> tuple[int | None, str]:
    """`3. Age` as 3 and `Age`."""
    if "①" <= label[:1] <= "⑳":
        return ord(label[0]) - ord("①") + 1, label[1:].lstrip(". 　")
    match = _INDEX.match("".join(_narrow(character) for character in label[:8]))
    return (int(match[1]), label[match.end() :].strip()) if match else (None, label)


def _narrow(character: str) -> str:
    return narrow if len(narrow := plain(character)) == 1 else character


def sample_sizes(text: str) -> set[int]:
    """Every n that titles and notes state, with both ends of a range."""
    found = (figure for match in _SAMPLE.findall(text) for figure in match if 0 < len(figure) < 24)
    return {int(re.sub(r"\D", "", figure)) for figure in found}


def diagonal_meaning(text: str) -> Literal["reliability", "sd", "variance"] | None:
    """What a note says stands on the diagonal."""
    place = r"(?:on|in|along) the (?:main )?diagonal|(?<!off-)diagonal (?:val|el|ent|cell|is|sh|con|=)|対角"
    for clause in re.split(r"[.;,]\s|[。、]| and ", " ".join(text.split())):
        if not re.search(place, clause, re.I):
            continue
        if RELIABILITY.search(clause):
            return "reliability"
        if re.search(r"standard deviation|\bSDs?\b|標準偏差", clause, re.I):
            return "sd"
        if re.search(r"\bvariance|(?<!共)分散", clause, re.I):
            return "variance"
    return None
