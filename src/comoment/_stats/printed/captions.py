"""What a table's title and notes say about its figures."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from comoment._language import phrase

RELIABILITY = re.compile(
    r"reliab|alpha|α|omega|ω|consistenc|\b(?:AVEs?|CR)\b|extracted|fornell|discriminant validity|信頼性", re.I
)
_NOT_PEARSON = re.compile(r"spearman|kendall|polychoric|tetrachoric|順位相関", re.I)
_ADJUSTED = re.compile(
    r"partial(?:l?ed| (?:inter)?correlation)|(?:controll(?:ing|ed)|adjust(?:ing|ed)|corrected) for(?! multiple)"
    r"|control variables|disattenuated|residual (?:correlation|covariance)|偏相関|統制",
    re.I,
)
# Figures that are laid out as correlations are, and lie in their range.
_NOT_CORRELATIONS = re.compile(
    r"(?P<squared>squared?s?(?: of)?(?: (?!roots?\b|multiple)[\w-]+){0,3} [\w-]*correlations?"
    r"|correlations?(?: coefficients?)? \(?squared|shared variances?|coefficients? of determination"
    r"|\br(?:²|\^2|[- ]squared?) (?:values?|matrix)|相関係数の[2二]乗)"
    r"|heterotrait.monotrait|\bHTMT\b"
    r"|\bp[- ]?values?(?= (?:of|for) [\w' -]*correlations?\W*$| [\w ]*(?:diagonal|triangle))"
    r"|(?P<other>fisher(?:'s)?[- ]z[- ]\w+|z[- ]transformed correlations?|(?:distance|dissimilarity) matrix"
    r"|(?:SE|p-value) for (?:estimated )?(?:correlation|covariance) matrix|residuals for (?:correlation|covariance)s)",
    re.I,
)
_DIAGONAL = re.compile(
    r"(?:on|in|along) (?:the )?(?:main )?diagonal|対角"
    r"|(?<!off-)(?<!off )diagonals? (?:val|el|ent|cell|is|are|sh|con|rep|=)",
    re.I,
)
_TRIANGLES = {"lower": r"below|lower|under", "upper": r"above|upper"}

_WHOLE = r"(\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+)"
_SAMPLE = re.compile(
    r"(?<![a-z])(?:n(?:'?s)?|obs|observations|sample sizes?)"
    r"(?:\W{0,2}[=:][\s,;]*|\s+(?:rang|var)\w+\s+(?:from|between)\s+)"
    rf"{_WHOLE}(?!\.\d)(?:\s*(?:-|~|〜|to|and|/)\s*{_WHOLE}(?!\.\d))?",
    re.I,
)
# As in "1 = men (n = 48)", which counts only some of the sample.
_COUNT_OF_A_CODE = re.compile(r"(?<![\w.])\d ?= ?[^\W\d][\w -]{0,30}\(n ?= ?[\d,]+\)", re.I)
DECIMALS_OMITTED = re.compile(
    r"decimals?(?: points?)?(?: (?:are|were|have|has|been|is))* omitted|omitting decimal|小数点[はを]?省略",
    re.I,
)
_SHORT_LINE = 45  # characters
_LONGEST_COUNT = 23  # characters


class OtherFigures(NamedTuple):
    """Words that say that some of the matrix holds something other than correlations."""

    words: str
    is_squared: bool
    can_be_negative: bool
    triangle: str | None
    """The one that they speak of, if they name one."""


def _clauses(text: str) -> list[str]:
    """A long line runs on unless the next starts with a capital, since notes wrap."""
    stopped = re.sub(rf"(?m)^(.{{0,{_SHORT_LINE}}})\n|\n(?=[A-Z][a-z])", r"\1. ", text)
    return re.split(r"[.;,]\s|[。、]| and | with | while ", " ".join(stopped.split()))


def sample_sizes(text: str) -> set[int]:
    """Every n that is stated, with both ends of a range."""
    found = (figure for match in _SAMPLE.findall(_COUNT_OF_A_CODE.sub("", text)) for figure in match)
    return {int(re.sub(r"\D", "", figure)) for figure in found if 0 < len(figure) <= _LONGEST_COUNT}


def diagonal_meaning(text: str) -> Literal["reliability", "sd", "variance"] | None:
    """What is said to stand on the diagonal."""
    for clause in filter(_DIAGONAL.search, _clauses(text)):
        if RELIABILITY.search(clause):
            return "reliability"
        if re.search(r"standard deviation|\bSDs?\b|標準偏差", clause, re.I):
            return "sd"
        if re.search(r"\bvariance|(?<!共)分散", clause, re.I):
            return "variance"
    return None


def other_figures(text: str) -> Iterator[OtherFigures]:
    for clause in _clauses(text.replace("S.E.", "SE")):  # whose stop would end a clause
        found = _NOT_CORRELATIONS.search(clause)
        if found is None or re.search(
            r"(?i)(?:maximum|average) $", clause[: found.start()]
        ):  # a column's name
            continue
        triangles = [side for side, words in _TRIANGLES.items() if re.search(words, clause, re.I)]
        if triangles or not _DIAGONAL.search(clause[found.start() :][: len(found[0]) + 25]):
            triangle = triangles[0] if len(triangles) == 1 else None
            yield OtherFigures(found[0], bool(found["squared"]), bool(found["other"]), triangle)


def cautions(text: str) -> list[str]:
    """Correlations that can be analysed, but not as those of the raw data."""
    notes = []
    if found := _NOT_PEARSON.search(text):
        notes.append(
            phrase(
                'The table mentions "{words}". The results match those from the raw data only if its figures '
                "are Pearson correlations.",
                words=found[0],
            )
        )
    if "Note: TECH4" in text:
        notes.append(
            phrase(
                "TECH4's figures are estimates from a model, so standard errors and p-values that take them "
                "as observed are too small."
            )
        )
    if found := _ADJUSTED.search(" ".join(text.split())):
        notes.append(
            phrase(
                'The table mentions "{words}", so its figures may not be plain correlations. If they are '
                "partial, every result controls for the same variables: lower n by their number, and do not "
                "rely on the SDs.",
                words=found[0],
            )
        )
    return notes
