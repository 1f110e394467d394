"""Least squares in exact rational arithmetic: the oracle for accuracy."""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np


def fractions(values):
    return [Fraction(value) for value in np.asarray(values).tolist()]


def root(value):
    """The square root of a fraction of any size, as a float."""
    return float(Fraction(math.isqrt(value.numerator * value.denominator << 200), value.denominator << 100))


def dot(a, b, weights=None):
    """Scaled to integers first, which is a hundred times quicker than adding fractions."""
    total, scale = None, 1
    for column in (a, b, weights):
        if column is not None:
            common = math.lcm(*{value.denominator for value in column})
            whole = [value.numerator * (common // value.denominator) for value in column]
            total, scale = whole if total is None else [x * y for x, y in zip(total, whole)], scale * common
    return Fraction(sum(total), scale)


def inverse(matrix):
    size = len(matrix)
    rows = [[*row, *(Fraction(i == j) for j in range(size))] for i, row in enumerate(matrix)]
    for i in range(size):
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for j in set(range(size)) - {i}:
            rows[j] = [value - rows[j][i] * pivot for value, pivot in zip(rows[j], rows[i])]
    return [row[size:] for row in rows]


class Exact(NamedTuple):
    coef: np.ndarray
    se: np.ndarray
    sigma: float


def least_squares(columns, y, weights=None, intercept=True):
    y, weights = fractions(y), None if weights is None else fractions(weights)
    columns = [[Fraction(1)] * len(y)] * intercept + [fractions(column) for column in columns]
    unscaled = inverse([[dot(a, b, weights) for b in columns] for a in columns])
    moments = [dot(column, y, weights) for column in columns]
    coef = [sum(a * b for a, b in zip(row, moments)) for row in unscaled]
    variance = (dot(y, y, weights) - sum(a * b for a, b in zip(coef, moments))) / (len(y) - len(columns))
    se = [root(variance * unscaled[i][i]) for i in range(len(coef))]
    return Exact(np.array([float(value) for value in coef]), np.array(se), root(variance))


def digits(fit, exact):
    """The fewest correct digits among coefficients (against the larger of each and its error), errors and sigma."""
    errors = [
        *(abs(fit.coef - exact.coef) / np.maximum(abs(exact.coef), exact.se)),
        *abs(fit.se / exact.se - 1),
        abs(fit.sigma / exact.sigma - 1),
    ]
    return -math.log10(np.max([*errors, 1e-17]))


def uneven_pieces(table):
    """A table's rows as an empty piece, single rows, and pieces that end inside blocks."""
    n = len(next(iter(table.values())))
    cuts = [0, 0, 1, 2, 2 + n // 7, n // 2 + 1, n]
    return [{name: values[a:b] for name, values in table.items()} for a, b in itertools.pairwise(cuts)]


def agreement(found, certified):
    """The fewest digits that agree with certified values; absolutely, where one is zero."""
    certified = np.array(certified, float)
    return -math.log10(
        np.max([*np.ravel(abs(found - certified) / np.where(certified, abs(certified), 1)), 1e-17])
    )
