"""Refuse data that could be analysed, but is surely not what was meant."""

from collections.abc import Sequence

from comoment._design.plan import is_number
from comoment._errors import ComomentError
from comoment._moments.layout import Layout
from comoment._sources.base import Source
from comoment._sources.rows import read_rows

_WIDEST_TABLE = 200
_FEW_CODES = 20


def check_levels(layout: Layout, texts: Sequence[str]) -> None:
    """A column of numbers must not turn into a category because it has a typo, or was read as text."""
    for name in texts:
        levels = layout.variables[name].levels or ()
        odd = [level for level in levels if not is_number(level)]
        codes = len(levels) <= _FEW_CODES and all(str(level).isdecimal() for level in levels)
        if 2 * len(odd) < len(levels) and not codes:
            found = (
                f'holds "{odd[0]}" among numbers' if odd else f'holds numbers as text, such as "{levels[0]}"'
            )
            raise ComomentError(
                f'Column "{name}" {found}. Convert it to numbers; if it is a category, declare it as one, '
                f"or write C({name}) in a formula."
            )


def check_not_a_matrix(source: Source | None, rows: float = 0) -> None:
    """A source with few rows might be a table of correlations."""
    if source is None or not source.rereadable or (width := len(source.schema)) > _WIDEST_TABLE:
        return
    most = 3 * width + 8  # a table may have lines of p and n under each row, and some of means and SDs
    if rows > most:
        return
    from comoment._stats.printed.mistaken import looks_like_matrix

    try:
        columns = read_rows(source, list(source.schema), most, labels=list(source.schema))
    except ComomentError:  # a fault in a column that is not in use
        return
    if looks_like_matrix(columns):
        raise matrix_refusal(source.label)


def matrix_refusal(label: str) -> ComomentError:
    return ComomentError(
        f"The rows of {label} are a correlation or covariance matrix, not observations. "
        "Read it with cm.read_stats or cm.from_stats, or with --stats in the command."
    )
