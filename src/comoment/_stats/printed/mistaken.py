"""Recognize a table of correlations or covariances that was passed as rows of data."""

import math
import re
from itertools import combinations
from numbers import Number
from typing import Any

_TYPE_COLUMNS = {"rowtype_", "_type_"}
_MOST_EXTRA = 8  # rows or columns of means, SDs and the like
_FIGURE = re.compile(r"[(\[]?([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)[)\]]?[^\w\s]*[a-dᵃ-ᵈ]?")

Cells = list[list[float | None]]


def looks_like_matrix(columns: dict[str, list[Any]]) -> bool:
    """Whether some square of these cells is a correlation or covariance matrix, or one triangle of it."""
    if any(_states_types(name, cells) for name, cells in columns.items()):
        return True
    height = max(map(len, columns.values()), default=0)
    if height > 3 * len(columns) + _MOST_EXTRA:
        return False
    parsed = {name: [_number(cell) for cell in cells] for name, cells in columns.items()}
    if _has_stacked_rows(columns):
        return True
    names = [name for name, cells in parsed.items() if any(cell is not None for cell in cells)]
    rows = [list(row) for row in zip(*(parsed[name] for name in names))]
    rows = [row for row in rows if any(cell is not None for cell in row)]
    labels = {_key(cell) for cells in columns.values() for cell in cells if isinstance(cell, str)}
    echoed = sum(_key(name) in labels for name in names) >= 2
    for top in range(min(len(rows), _MOST_EXTRA)):
        for left in range(min(len(names), _MOST_EXTRA)):
            largest = min(len(rows) - top, len(names) - left)
            for size in range(largest, max(1, largest - _MOST_EXTRA), -1):
                spare = max(len(rows), len(names)) - size
                square = [row[left : left + size] for row in rows[top : top + size]]
                # The smaller the square, the likelier it is by chance, and the more else must point to it.
                if (echoed or spare == 0 or size >= 3) and spare <= size + 2 and _is_matrix(square, echoed):
                    return True
    return False


def _states_types(name: str, cells: list[Any]) -> bool:
    return name.strip().lower() in _TYPE_COLUMNS and any(
        str(c).strip().upper() in ("CORR", "COV") for c in cells
    )


def _has_stacked_rows(columns: dict[str, list[Any]]) -> bool:
    """SPSS and jamovi put a statistic's name, for each variable, beside that variable's name."""
    texts = [[_key(cell) for cell in cells if isinstance(cell, str)] for cells in columns.values()]
    stacked = any(cells.count("pearsoncorrelation") + cells.count("pearsonsr") > 1 for cells in texts)
    return stacked and len({_key(name) for name in columns} & {cell for cells in texts for cell in cells}) > 1


def _key(label: str) -> str:
    return re.sub(r"[\W_]", "", label.casefold())


def _number(cell: Any) -> float | None:
    if isinstance(cell, str):
        match = _FIGURE.fullmatch(re.sub("[−–－]", "-", cell.strip()[:40]))
        cell = float(match[1].replace(",", ".")) if match else None
    if isinstance(cell, bool | complex) or not isinstance(cell, Number) or cell != cell:
        return None
    return float(cell) if abs(cell) < 1e150 else None  # type: ignore[arg-type]


def _is_matrix(square: Cells, echoed: bool) -> bool:
    """`echoed` says that the rows' labels repeat the columns' names."""
    size = len(square)
    diagonal = [square[i][i] for i in range(size)]
    if any(cell is not None and cell <= 0 for cell in diagonal):
        return False
    unit = all(cell is None or abs(cell - 1) < 1e-9 for cell in diagonal)
    sides, figures = set(), []
    for i, j in combinations(range(size), 2):
        lower, upper = square[j][i], square[i][j]
        sides.add((lower is None, upper is None))
        given = [cell for cell in (lower, upper) if cell is not None]
        if not given or len(sides) > 1:
            return False
        bound = math.sqrt((diagonal[i] or 1) * (diagonal[j] or 1))
        if max(map(abs, given)) > max(bound, 1 if len(given) == 1 else 0) * (1 + 1e-6):
            return False
        # Two groups may share a table, one in each triangle, but then the diagonal and the labels show it.
        if abs(given[0] - given[-1]) > 1e-6 * bound and not (unit and (echoed or size > 3)):
            return False
        figures += given
    if echoed:
        return True
    # Indicators and small counts are symmetric by design or by chance; measured figures are not.
    if all(figure == round(figure) for figure in figures):
        return size > 2 and not unit and sides == {(False, False)} and len(set(figures)) >= size
    return unit or size > 2 or sides == {(False, False)}
