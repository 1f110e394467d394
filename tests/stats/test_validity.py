from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from comoment import ComomentError
from comoment._stats.summary import Rounding, SummaryStats
from comoment._stats.validity import checked


def stated(rows, is_correlation=True, half=None):
    matrix = tuple(tuple(Fraction(str(cell)) for cell in row) for row in rows)
    size = range(len(matrix))
    halves = half and tuple(
        tuple(Fraction(half) * (i != j or not is_correlation) for j in size) for i in size
    )
    names = tuple("abcdefghijkl"[: len(matrix)])
    return SummaryStats(names, matrix, is_correlation, rounding=halves and Rounding(halves))


def fork(r):
    """a correlates r with b and with d, which are uncorrelated: possible up to r = √½. c is a bystander."""
    return [[1, r, 0, r], [r, 1, 0.1, 0], [0, 0.1, 1, -0.1], [r, 0, -0.1, 1]]


def test_an_impossible_matrix_names_only_the_variables_involved():
    with pytest.raises(ComomentError, match='of "a", "b" and "d" are impossible.*Rounding cannot'):
        checked(stated(fork(0.72), half=".005"))


def test_a_printed_table_that_rounding_explains_is_kept_with_a_note():
    assert '"a", "b" and "d"' in checked(stated(fork(0.71), half=".005")).notes[0]
    assert not checked(stated(fork(0.69), half=".005")).notes


def test_exact_figures_that_rounding_would_explain_are_refused_saying_so():
    with pytest.raises(ComomentError, match="Rounding to 2 decimals could explain it"):
        checked(stated(fork(0.71)))


@pytest.mark.parametrize("seed", range(20))
def test_singular_data_are_accepted_exactly_or_rounded(seed):
    random = np.random.default_rng(seed)
    data = random.normal(size=(40, 4)) @ random.normal(size=(4, 9))
    exact = stated(np.cov((data * 10.0 ** random.integers(-8, 8, 9)).T), is_correlation=False)
    assert checked(exact) is exact
    assert "rounding could explain" in checked(stated(np.corrcoef(data.T).round(2), half=".005")).notes[0]


@pytest.mark.parametrize(
    ("stats", "message"),
    [
        (stated([[1, 1.2], [1.2, 1]]), '"a" and "b" is 1.2'),
        (stated([[1, 0.2], [0.2, 0.9]]), '"b" with itself is 0.9'),
        (stated([[4, 1], [1, -2]], False), 'variance of "b" is negative'),
        (stated([[4, 7], [7, 9]], False), 'covariances of "a" and "b" are impossible'),
        (stated([[0, "1e-9"], ["1e-9", 9]], False), 'covariances of "a" and "b" are impossible'),
        (stated([["1e400", 1], [1, 9]], False), "larger units"),
        (replace(stated(fork(0.5)), n=1), "n is 1"),
        (replace(stated(fork(0.5)), n=20.5), "n is 20.5"),
        (replace(stated(fork(0.5)), names=tuple("abca")), 'called "a"'),
    ],
)
def test_impossible_figures_are_refused(stats, message):
    with pytest.raises(ComomentError, match=message):
        checked(stats)
