"""What each way of summing costs, in rough counts of processor cycles for each row. They bear only on speed."""

from comoment._numerics import fields as f

_SHARP_TERM, _MILD_TERM = 1.0, 0.25
_ALLOWANCE = 1.15  # the counts are rough, so plain products are given up only where they clearly lose


def exact_cost(columns: int, weighting: int) -> float:
    if weighting == f.UNWEIGHTED:
        return columns * (columns + 12) / 6
    return columns * (columns + 20) / 4


def plain_cost(columns: int, share: float = 1.0) -> float:
    """Of reading the columns, and forming a share of their products."""
    return columns + share * columns**2 / 16


def steps_cost(terms: int, sharp_terms: int) -> float:
    return _SHARP_TERM * sharp_terms + _MILD_TERM * (terms - sharp_terms)


def rehearsal_cost(columns: int, rows: int) -> float:
    """Of trying steps on the products, which takes several factorizations however few the rows are."""
    return 1.5 * columns**3 / rows


def plain_budget(columns: int, weighting: int) -> float:
    """The most that is worth spending to avoid exact products."""
    return _ALLOWANCE * exact_cost(columns, weighting)
