"""Decide what a grid's figures are, and state them as `SummaryStats`."""

import math
import re
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations

from comoment._errors import ComomentError, counted, listed
from comoment._stats.printed import words
from comoment._stats.printed.digits import Notation, Printed, notation
from comoment._stats.printed.grid import Cells, TableGrid
from comoment._stats.printed.tokens import Token
from comoment._stats.printed.words import RAW_DATA, Role
from comoment._stats.summary import Figures, Rounding, SummaryStats

_NOUNS = {"mean": "means", "sd": "SDs", "variance": "variances"}
_SUBSET = "list the variables to keep with names= (--names)"
_ONE = (Fraction(1), Fraction(0))


@dataclass(frozen=True)
class Choices:
    """What the user has settled."""

    n: int | None
    triangle: str | None
    kind: str | None
    decimal: str | None


@dataclass
class _Interpretation:
    grid: TableGrid
    kept: list[int]
    text: str
    notation: Notation
    details: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def names(self, *variables: int) -> str:
        return listed(self.grid.names[k] for k in variables)


def summarize(grid: TableGrid, text: str, kept: list[int], choices: Choices) -> SummaryStats:
    """The figures of the variables `kept`. `text` holds the table's titles, labels and notes."""
    tokens = [cell for cells in grid.matrices.values() for cell in cells.values()]
    tokens += [cell for margin in grid.margins.values() for cells in margin.values() for cell in cells]
    reading = _Interpretation(grid, kept, text, notation(tokens, choices.decimal), notes=list(grid.notes))
    means, sds, variances = (_margin(reading, role) for role in ("mean", "sd", "variance"))
    # Of two matrices, take the one that keeps the units.
    order = [choices.kind, "corr" if sds or variances else "cov", "corr", "cov", None]
    role = next(role for wanted in order for role in grid.matrices if role == wanted)
    cells = grid.matrices[role]
    pairs = _pairs(reading, cells, choices.triangle)
    diagonal = {
        i: reading.notation.read(cell, f"The diagonal at {reading.names(i)}")
        for i in kept
        if (cell := cells.get((i, i))) and cell.kind == "figure"
    }
    is_correlation = (role or choices.kind or _kind(reading, cells, pairs, diagonal, sds)) == "corr"
    if is_correlation:
        meaning = _describe_diagonal(reading, diagonal)
        sds = sds or (list(diagonal.values()) if meaning == "sd" else None)
        variances = variances or (list(diagonal.values()) if meaning == "variance" else None)
    if negative := [i for i, (sd, _) in zip(kept, sds or ()) if sd < 0]:
        raise ComomentError(f"The SD of {reading.names(*negative)} is negative. Correct that figure.")
    if sds:
        variances = [(sd * sd, (2 * sd + half) * half) for sd, half in sds]
    elif variances:
        sds = [(v, half / 2 / _root(v)) for v, half in variances]
    figures = dict(pairs)
    if not is_correlation:
        figures |= {(i, i): figure for i, figure in diagonal.items()}
    figures = dict(zip(figures, reading.notation.aligned(list(figures.values()))))
    exact = _is_exact(list(figures.values()))
    for k, i in enumerate(kept):
        if not is_correlation and i not in diagonal and not variances:
            raise ComomentError(
                f"The covariances lack the variance of {reading.names(i)}. Add it, or {_SUBSET}."
            )
        figures.setdefault((i, i), _ONE if is_correlation or not variances else variances[k])
    full = [[figures.get((i, j)) or figures[j, i] for j in kept] for i in kept]
    matrix, halves = (tuple(tuple(cell[part] for cell in row) for row in full) for part in (0, 1))
    what = f"{'correlations' if is_correlation else 'covariances'} of {counted(len(kept), 'variable')}"
    reading.details["Matrix"] = f"{what}; {reading.details['Matrix']}"
    if other := words.NOT_PEARSON.search(text):
        reading.notes.append(
            f'The table mentions "{other[0]}". The results match those from the raw data only if its figures '
            "are Pearson correlations."
        )
    if not is_correlation:  # The diagonal holds them.
        sds = variances = None
    n = _sample_size(reading, choices.n)
    reading.details["Rounding"] = "none: the figures are taken as exact" if exact else _precision(figures)
    return SummaryStats(
        names=tuple(grid.names[k] for k in kept),
        matrix=matrix,
        is_correlation=is_correlation,
        variances=_part(variances, 0),
        means=_part(means, 0),
        n=n,
        rounding=None if exact else Rounding(halves, _part(sds, 1), _part(means, 1)),
        details=tuple(sorted(reading.details.items(), key=lambda item: item[0] != "Matrix")),
        notes=tuple(reading.notes),
    )


def _part(figures: list[Printed] | None, part: int) -> Figures | None:
    return tuple(figure[part] for figure in figures) if figures else None


def _root(variance: Fraction) -> Fraction:
    return Fraction(math.isqrt(int(max(variance, Fraction(0)) * 10**40)) or 10**20, 10**20)


def _is_exact(figures: list[Printed]) -> bool:
    """Whole numbers and ratios are a textbook's; a dozen digits leave nothing to rounding."""
    rounded = [(value, half) for value, half in figures if half and half != Fraction(1, 2)]
    return not rounded or 2 * sum(half * 10**12 < abs(value) for value, half in rounded) > len(rounded)


def _precision(figures: dict[tuple[int, int], Printed]) -> str:
    halves = sorted({half for _, half in figures.values() if half})
    ends = dict.fromkeys(f"±{float(min(half, Fraction(10**300))):g}" for half in (halves[0], halves[-1]))
    return f"{' to '.join(ends)} in the matrix"


def _margin(reading: _Interpretation, role: Role) -> list[Printed] | None:
    """Means, SDs or variances, if the table has exactly one for every variable."""
    noun, by_variable = _NOUNS[role], reading.grid.margins.get(role, {})
    found: dict[int, set[Printed]] = {}
    for i in reading.kept:
        where = f"The entry for {reading.names(i)} in the {noun}"
        # A percentage in a column of means describes a category, in other units.
        if cells := [cell for cell in by_variable.get(i, ()) if "%" not in cell.text]:
            found[i] = {reading.notation.read(_bare(c, where) if role == "mean" else c, where) for c in cells}
    heading = noun[0].upper() + noun[1:]
    if role != "variance":
        reading.details[heading] = "not in the table"
    if not found:
        return None
    if missing := [i for i in reading.kept if i not in found]:
        reason = f"it has none for {reading.names(*missing)}. Add them, or {_SUBSET}"
    elif any(_disagree(min(each), max(each)) for each in found.values()):
        reason = "it has two sets, as for two groups. Delete the set that does not apply"
    else:
        reading.details[heading] = f"from {reading.grid.sources[role]}"
        return reading.notation.aligned([min(each, key=lambda figure: figure[1]) for each in found.values()])
    reading.details[heading] = "not used"
    reading.notes.append(f"The table's {noun} were not used: {reason}.")
    return None


def _bare(cell: Token, where: str) -> Token:
    if cell.enclosed:
        raise ComomentError(
            f"{where} is {cell.text}. Parentheses may mark a negative figure, or another kind of figure: "
            "write it without them, with a minus sign if it is negative."
        )
    return cell


def _disagree(a: Printed, b: Printed) -> bool:
    """Whether no one value could have been printed in both ways."""
    if a[0] == b[0]:
        return False
    gap = abs(a[0] - b[0])
    # A bare 0 or 1 is taken as exact.
    halves = [half for value, half in (a, b) if half < Fraction(1, 2) or abs(value) > 1]
    return gap >= sum(halves) and gap * 10**12 > max(abs(a[0]), Fraction(1, 1000))


def _pairs(reading: _Interpretation, cells: Cells, triangle: str | None) -> dict[tuple[int, int], Printed]:
    """One figure for each pair of variables, from either side of the diagonal."""
    pairs, used = {}, set()
    for i, j in combinations(sorted(reading.kept), 2):
        sides = {"lower": cells.get((j, i)), "upper": cells.get((i, j))}
        found = {
            side: cell
            for side, cell in sides.items()
            if cell and cell.kind != "gap" and triangle in (None, side)
        }
        if not found:
            raise ComomentError(
                f"The {triangle or 'printed'} triangle has no figure for {reading.names(i, j)}. "
                f"Every pair of variables needs one: add it, or {_SUBSET}."
            )
        where = f"The figure for {reading.names(i, j)}"
        figures = [reading.notation.read(_bare(cell, where), where) for cell in found.values()]
        if _disagree(figures[0], figures[-1]):
            raise ComomentError(
                f"{where} is {found['lower'].text} below the diagonal and {found['upper'].text} above it. "
                'If the triangles hold two groups or kinds of figure, choose one with triangle="lower" or '
                f'"upper" (--triangle); otherwise correct the cell. {RAW_DATA}'
            )
        pairs[j, i] = min(figures, key=lambda figure: figure[1])
        used |= set(found)
    layout = "both triangles, which agree" if len(used) > 1 else f"{min(used, default='lower')} triangle"
    wrapped = f", in {reading.grid.blocks} blocks" if reading.grid.blocks > 1 else ""
    reading.details["Matrix"] = layout + wrapped
    return pairs


def _kind(
    reading: _Interpretation,
    cells: Cells,
    pairs: dict[tuple[int, int], Printed],
    diagonal: dict[int, Printed],
    sds: list[Printed] | None,
) -> str:
    """Correlations or covariances, where no label says which."""
    values = [value for value, _ in diagonal.values()]
    bounded = all(abs(value) <= 1 for value, _ in pairs.values())
    says_cov = re.search("covarian|共分散", reading.text, re.I)
    says_corr = re.search("correlat|相関", reading.text, re.I)
    if all(value == 1 for value in values):
        return "cov" if not values and says_cov and not (says_corr and bounded) else "corr"
    meaning = words.diagonal_meaning(reading.text)
    filled = len(values) == len(reading.kept)
    fixed = reading.grid.anchored or any(i < j for i, j in cells) == any(i > j for i, j in cells)
    if not bounded and (filled or max(values) > 1):
        return "cov"
    if filled and sds and all(map(_is_square, sds, diagonal.values())):
        return "cov"
    if meaning in ("sd", "reliability") or (meaning == "variance" and says_corr and not says_cov):
        return "corr"
    if all(abs(value) <= 1 for value in values):
        enclosed = all(_is_enclosed(cells[i, i]) for i in diagonal)
        if enclosed or (fixed and not says_cov and words.RELIABILITY.search(reading.text)):
            return "corr"
    starred = any("*" in cell.text for cell in cells.values())
    # A reliability is at most 1, and is not printed when it is below .4.
    unlike_reliability = max(values) > 1 or (fixed and min(values) < Fraction(2, 5))
    if filled and not says_corr and (says_cov or (unlike_reliability and not starred and not sds)):
        return "cov"
    odd = next(i for i, (value, _) in diagonal.items() if value != 1)
    raise ComomentError(
        f"The diagonal holds {cells[odd, odd].text} for {reading.names(odd)}, so these could be "
        'correlations or covariances. Say which with kind="corr" or kind="cov" (--kind). If a triangle has '
        "no diagonal, give every variable a row, or name them all with names= (--names)."
    )


def _is_enclosed(cell: Token) -> bool:
    return cell.suits_diagonal or cell.figure.startswith("-")  # a spreadsheet turns (.88) into -0.88


def _is_square(sd: Printed, variance: Printed) -> bool:
    return abs(sd[0] ** 2 - variance[0]) <= (2 * sd[0] + sd[1]) * sd[1] + variance[1]


def _describe_diagonal(reading: _Interpretation, diagonal: dict[int, Printed]) -> str | None:
    if all(value == 1 for value, _ in diagonal.values()):
        return None
    meaning = words.diagonal_meaning(reading.text)
    if meaning in ("sd", "variance") and len(diagonal) == len(reading.kept):
        heading = "SDs" if meaning == "sd" else "Variances"
        if not reading.details.get(heading, "").startswith("from"):
            reading.details[heading] = "from the diagonal, as the note says"
        return meaning
    reading.details["Diagonal"] = "other figures, such as reliabilities, replaced by 1"
    return None


def _sample_size(reading: _Interpretation, chosen: int | None) -> int | None:
    kept = set(reading.kept)
    counts = {cell.figure: cell for cell, involved in reading.grid.counts if involved <= kept}
    in_cells = {int(reading.notation.read(cell, "An n")[0]) for cell in counts.values() if cell.figure}
    printed = sorted(in_cells | words.sample_sizes(reading.text))
    spread = " to ".join(dict.fromkeys(f"{n:,}" for n in printed[:1] + printed[-1:]))
    if chosen is not None:
        reading.details["n"] = "given"
        if printed and printed != [chosen]:
            reading.notes.append(f"The table's n is {spread}; {chosen:,} was used, as given.")
        return chosen
    if len(printed) > 1:
        raise ComomentError(
            f"The table's n varies from {spread}, by cell or by group, but an analysis has one n. "
            f"Choose it with n= (--n). For pairwise correlations the smallest, {printed[0]}, is safest."
        )
    source = reading.grid.sources.get("count") if in_cells else "the title or note"
    reading.details["n"] = f"from {source}" if printed else "not in the table"
    return printed[0] if printed else None
