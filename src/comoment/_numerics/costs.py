"""What each way of summing costs, in rough counts of processor cycles for each row. They bear only on speed."""

import numpy as np

from comoment._numerics import fields as f

_SHARP_TERM, _MILD_TERM, _SHARP_STEP = 1.0, 0.25, 1.25
_STEPS_IN_STRETCHES = 2.0  # for every column, since a block with steps cannot be centred as it is read
_CHOOSING_STEPS = 2_000_000  # Python's share of finding and undoing them, for a whole batch
_ALLOWANCE = 0.9  # steps must clearly win, since real data often needs a second reading after them


def exact_cost(columns: int, weighting: int) -> float:
    if weighting == f.UNWEIGHTED:
        return columns * (columns + 12) / 6
    return columns * (columns + 20) / 4


def plain_cost(columns: int, share: float = 1.0) -> float:
    """Of reading the columns, and forming a share of their products."""
    return columns + share * columns**2 / 16


def steps_cost(terms: np.ndarray, sharp: np.ndarray, is_stretched: bool) -> float:
    """From each column's number of terms, and whether its step is sharp."""
    cost = float(np.where(sharp, _SHARP_STEP + _SHARP_TERM * terms, _MILD_TERM * terms).sum())
    return cost + _STEPS_IN_STRETCHES * len(terms) if is_stretched else cost


def rehearsal_cost(columns: int, rows: int) -> float:
    """Of trying steps on the products, which takes several factorizations however few the rows are."""
    return 1.5 * columns**3 / rows


def plain_budget(columns: int, weighting: int, rows: int) -> float:
    """The most that is worth spending on plain products with steps, to avoid exact ones."""
    return _ALLOWANCE * exact_cost(columns, weighting) - _CHOOSING_STEPS / rows
