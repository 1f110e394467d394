"""The moments of linear combinations of some columns, from the columns' own moments, in double-double.

For new columns Z = X W + c, the means are Wᵀ mean + c, and the co-moments are Wᵀ C W.
"""

from typing import NamedTuple

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold, product

_NO_SIZE = -(2**20)  # the exponent of 0
_ORDINARY = 100  # a column within 2^±100 is not rescaled


class Widened(NamedTuple):
    """Sums whose last columns are the new ones, with the errors that those inherit."""

    sums: Sums
    precision: np.ndarray
    slack: np.ndarray | None


def with_combinations(
    sums: Sums, weights: Twofold, precision: np.ndarray, slack: np.ndarray | None = None
) -> Widened:
    """`weights` is groups × columns × combinations, in real units, and has a last row for the constants.

    `precision` is each column's relative input error, and `slack` each co-moment's absolute error.
    """
    root_weight = np.sqrt(sums.total_weight)[:, None]
    norms = np.sqrt(sums.squares())
    # The constant is one more column: its mean is 1, and it does not vary.
    means = np.zeros((len(norms), sums.width + 1, 2))
    means[:, :-1] = sums.centre[..., f.ORIGIN : f.MEAN + 1]
    means[:, :-1, 1] += sums.centre[..., f.MEAN + 1]
    means[:, -1, 0] = root_weight[:, 0] > 0
    spreads = np.pad(norms, [(0, 0), (0, 1)])
    sizes = np.hypot(spreads / np.where(root_weight > 0, root_weight, 1), means.sum(axis=2))

    mixing, exponents = _in_scaled_units(weights.words, sums, sizes)
    new_means = _mixed(means[..., None], np.abs(means).sum(axis=2), mixing)[:, 0]
    between = _mixed(sums.cross.transpose(0, 1, 3, 2), norms, mixing[:, :-1], norms)
    magnitudes = np.abs(mixing[:, :, 0])
    reach = np.einsum("gi,gij->gj", spreads, magnitudes)  # what the norm would be if nothing cancelled
    among = _mixed(between, norms, mixing[:, :-1], reach)

    # What is left after terms cancel may be only their rounding, which must not pass for variation.
    errors = np.append(np.maximum(precision, f.FLOOR), f.FLOOR) * sizes * root_weight
    rounding = np.einsum("gi,gij->gj", errors, magnitudes)
    squares = np.diagonal(among[:, :, 0], axis1=1, axis2=2)
    varies = squares > np.maximum(rounding, f.NOISE * reach) ** 2
    new_means *= (varies | (np.abs(new_means[:, 0]) * root_weight > rounding))[:, None]
    between *= varies[:, None, None, :]
    among *= varies[:, None, None, :] & varies[:, :, None, None]

    uncentred = np.hypot(np.sqrt(squares * varies), new_means[:, 0] * root_weight)
    totals = uncentred.sum(axis=0)
    inherited = (rounding * (uncentred > 0)).sum(axis=0) / np.where(totals > 0, totals, 1)
    if slack is not None:
        bounds = np.hstack([np.eye(sums.width), magnitudes[0, :-1]])
        slack = bounds.T @ slack @ bounds
    return Widened(
        _assembled(sums, exponents, new_means, between, among), np.append(precision, inherited), slack
    )


def _exponent(values: np.ndarray) -> np.ndarray:
    return np.where(values == 0, _NO_SIZE, np.frexp(values)[1])


def _in_scaled_units(weights: np.ndarray, sums: Sums, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights between scaled columns, and each new column's exponent."""
    old = np.pad(sums.exponents(), [(0, 0), (0, 1)])
    weights = weights * (sizes > 0)[:, :, None, None]
    largest = (_exponent(weights[:, :, 0]) + (old + _exponent(sizes))[:, :, None]).max(axis=1)
    new = np.where((np.abs(largest) <= _ORDINARY) | (largest < _NO_SIZE // 2), 0, largest)
    return np.ldexp(weights, old[:, :, None, None] - new[:, None, None, :]), new


def _mixed(
    figures: np.ndarray, row_sizes: np.ndarray, weights: np.ndarray, column_sizes: np.ndarray | None = None
) -> np.ndarray:
    """figuresᵀ × weights. The product's error follows whole columns' norms, so each is first brought near 1."""
    rows = np.frexp(row_sizes)[1][:, :, None, None]
    columns = np.zeros((len(figures), 1), int) if column_sizes is None else np.frexp(column_sizes)[1]
    weights = np.ldexp(weights * (row_sizes > 0)[:, :, None, None], rows)
    outputs = np.frexp(np.abs(weights[:, :, 0]).max(axis=1, initial=0))[1][:, None, None, :]
    found = product(np.ldexp(figures, -rows - columns[:, None, None, :]), np.ldexp(weights, -outputs))
    return np.asarray(np.ldexp(found, outputs + columns[:, :, None, None]))


def _assembled(
    sums: Sums, exponents: np.ndarray, means: np.ndarray, between: np.ndarray, among: np.ndarray
) -> Sums:
    groups, k, _, m = between.shape
    wide = Sums.empty(groups, k + m)._replace(tally=sums.tally.copy())
    wide.centre[:, :k] = sums.centre
    wide.centre[:, k:, f.EXPONENT] = exponents
    wide.centre[:, k:, f.ORIGIN : f.MEAN + 1] = means.transpose(0, 2, 1)
    wide.cross[:, :k, :k] = sums.cross
    wide.cross[:, :k, k:] = between.transpose(0, 1, 3, 2)
    wide.cross[:, k:, :k] = between.transpose(0, 3, 1, 2)
    lower = np.tri(m, dtype=bool)[:, :, None]  # mirrored, so that the matrix is symmetric to the last bit
    wide.cross[:, k:, k:] = np.where(lower, among.transpose(0, 1, 3, 2), among.transpose(0, 3, 1, 2))
    return wide
