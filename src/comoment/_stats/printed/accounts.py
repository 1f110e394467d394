"""Account for every figure in a table: it is used, or `describe` says where it stood.

The figures that are not used are found by taking those that are from all that the text has. So a step that drops
one, with or without a reason, cannot hide it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from comoment._language import joined, phrase
from comoment._stats.printed.lines import LabelledLine
from comoment._stats.printed.tokens import Token, TokenLine
from comoment._stats.printed.words import role_of

_MOST_PLACES = 12
_LONGEST_LABEL = 40
_DECIMAL_IN_WORDS = re.compile(r"(?<![\w.,<>≤≥])(?<![<>≤≥] )\d*\.\d+")  # not the level in "p < .05"


@dataclass
class Accounts:
    _used: set[Token] = field(default_factory=set)
    _places: dict[Token, str] = field(default_factory=dict)
    _doubtful: set[Token] = field(default_factory=set)
    """Those that look like correlations, in a row or a column that was not understood."""

    def use(self, cells: Iterable[Token]) -> None:
        for cell in cells:
            self._used.add(cell)
            if cell.text.startswith("-"):  # Its sign may have been a token of its own.
                self._used.add(cell._replace(text=cell.text[1:], figure=cell.figure[1:]))

    def place(self, cells: Iterable[Token], where: str, is_doubtful: bool = False) -> None:
        """Say where these stand, in case they are not used. A later word on a cell replaces an earlier one."""
        cells = list(cells)
        self._places.update(dict.fromkeys(cells, where))
        if is_doubtful:
            self._doubtful.update(cells)
        else:
            self._doubtful.difference_update(cells)

    def place_rows(self, rows: Iterable[LabelledLine]) -> None:
        """What can be said of cells before they are matched to columns."""
        for row in rows:
            where = (
                phrase('in the row "{row}"', row=row.label[:_LONGEST_LABEL])
                if row.label
                else phrase("in rows without a label")
            )
            if row.section in ("other", "count"):
                self.place(row.cells, phrase("in a table of p-values or counts"))
            else:
                self.place(row.cells, where)
                starred = (
                    cell for cell in row.cells if cell.is_starred and cell.is_decimal and not cell.enclosed
                )
                self.place(starred, where, is_doubtful=not role_of(row.label))

    def not_used(self, lines: list[TokenLine], headings: Iterable[Token]) -> str:
        """How many figures were not used in each place, or nothing if all were."""
        header_lines = {heading.line for heading in headings}
        counts: Counter[str] = Counter()
        for token in self._unused(lines):
            if token in self._places or token.kind == "mark":
                if re.search(r"\d", token.text):
                    counts[self._places.get(token, phrase("as intervals or p-values"))] += 1
            elif token.line not in header_lines:
                in_words = 1 if token.is_decimal else len(_DECIMAL_IN_WORDS.findall(token.text))
                counts.update([phrase("in titles, notes and labels")] * in_words)
        places = list(counts.items())
        if len(places) > _MOST_PLACES:
            places[_MOST_PLACES:] = [(phrase("elsewhere"), sum(count for _, count in places[_MOST_PLACES:]))]
        return joined(
            "; ", [phrase("{count:,} {where}", count=count, where=where) for where, count in places]
        )

    def doubts(self, lines: list[TokenLine]) -> list[str]:
        """A variable may have been lost, which must be said in every report and not only by `describe`."""
        places = dict.fromkeys(
            self._places[token] for token in self._unused(lines) if token in self._doubtful
        )
        return [
            phrase(
                "The figures {where} were not used. If they are a variable's correlations, give it a row and "
                "a column.",
                where=where,
            )
            for where in list(places)[:_MOST_PLACES]
        ]

    def _unused(self, lines: list[TokenLine]) -> Iterator[Token]:
        return (token for line in lines for token in line.tokens if token not in self._used)
