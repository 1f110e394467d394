"""A large factor in plain doubles is the one that the double-double kernel finds."""

import numpy as np
import pytest
from exact import digits
from exact_wide import ExactProducts
from structures import STRUCTURES, table_with

import comoment as cm
from comoment._numerics import factor as factoring
from comoment._numerics import large_factor
from comoment._numerics.cholesky import PlainCholesky, square_matrix


@pytest.fixture
def always_large(monkeypatch, ways):
    monkeypatch.setattr(factoring, "PLAIN_FROM", 0)
    monkeypatch.setattr(large_factor, "_WORTH_CURING_MOST", 0)
    return ways


@pytest.mark.parametrize("size", [1, 5, 63, 64, 65, 131, pytest.param(838, marks=pytest.mark.large)])
def test_the_plain_factor_and_its_inverse_are_lapacks(size):
    values = np.random.default_rng(size).standard_normal((size, 3 * size))
    products = values @ values.T
    matrix, inverse = square_matrix(size, 2), square_matrix(size, 1)
    matrix[:, 0, :size] = np.tril(products)
    cholesky = PlainCholesky(matrix)
    cholesky.factor(products.diagonal(), np.zeros(size))
    cholesky.invert(inverse)
    lower = np.linalg.cholesky(products)
    np.testing.assert_allclose(cholesky.lower[:, 0, :size], lower, atol=1e-12)
    np.testing.assert_allclose(inverse[:, 0, :size], np.linalg.inv(lower).T, atol=1e-14)


@pytest.mark.parametrize(
    ("name", "intercept"),
    [*[(name, True) for name in STRUCTURES], ("good_fit", False), ("one_factor", False)],
)
def test_each_structure_keeps_the_promise(always_large, name, intercept):
    values = table_with(name, 400, 67)
    expected, promise = ExactProducts(values).least_squares(range(66), 66, intercept)
    fit = cm.regress(values, y="x66", intercept=intercept)
    assert digits(fit, expected) >= promise
    # Walks may need too many steps, and without an intercept one factor has a column too far from zero.
    if "walk" not in name and "jump" not in name and (name, intercept) != ("one_factor", False):
        assert always_large == ["large"]


@pytest.mark.parametrize("columns", [factoring.PLAIN_FROM - 1, factoring.PLAIN_FROM])
@pytest.mark.large
def test_the_promise_holds_on_both_sides_of_the_size_that_starts_it(ways, monkeypatch, columns):
    monkeypatch.setattr(large_factor, "_WORTH_CURING_MOST", 0)
    values = table_with("three_factors_and_a_good_fit", 600, columns)
    expected, promise = ExactProducts(values).least_squares(range(columns - 1), columns - 1)
    assert digits(cm.regress(values, y=f"x{columns - 1}"), expected) >= promise
    assert ways == (["large"] if columns == factoring.PLAIN_FROM else [])


@pytest.mark.parametrize(("threshold", "way"), [(67, "large"), (68, "not large")])
def test_the_promise_holds_on_both_sides_of_the_size_worth_curing(always_large, monkeypatch, threshold, way):
    monkeypatch.setattr(large_factor, "_WORTH_CURING_MOST", threshold)
    values = table_with("one_factor", 400, 67)
    expected, promise = ExactProducts(values).least_squares(range(66), 66)
    assert digits(cm.regress(values, y="x66"), expected) >= promise
    assert always_large == [way]


@pytest.mark.large
@pytest.mark.parametrize("changed", [0, 70, 130, 390, 449, 451, 699])
def test_a_shared_factorization_resumes_from_any_row_with_the_same_bits(changed):
    values = np.random.default_rng(1).standard_normal((700, 2100))
    matrix, least = square_matrix(700, 2), np.zeros(700)
    matrix[:, 0, :700] = np.tril(values @ values.T)
    resumed, fresh = PlainCholesky(matrix), PlainCholesky(matrix)
    resumed.factor(matrix[:, 0].diagonal(), least)
    matrix[changed, 0, :changed] /= 2
    resumed.changed_from(changed)
    for cholesky in (resumed, fresh):
        cholesky.factor(matrix[:, 0].diagonal(), least)
    np.testing.assert_array_equal(resumed.lower, fresh.lower)


def test_a_small_coefficient_keeps_its_digits_however_many_the_rows(always_large):
    values = table_with("random_walk_across_columns", 300, 12)
    values[:, -1] += 30 * values[:, 0]
    # As counts, the same rows stand for so many that a standard error is a millionth of what it was.
    fit = cm.regress(values, y="x11", counts=np.full(300, 10**12))
    expected, _ = ExactProducts(values).least_squares(range(11), 11)
    assert always_large == ["large"]
    np.testing.assert_allclose(fit.coef, expected.coef, rtol=1e-13)


@pytest.mark.parametrize("name", ["independent", "one_factor", "total_and_near_copy"])
def test_ranks_notes_and_canonical_correlations_are_those_of_the_double_double_kernel(
    ways, monkeypatch, name
):
    monkeypatch.setattr(large_factor, "_WORTH_CURING_MOST", 0)
    values = table_with(name, 900, 90)
    values[:, 20] = 3.5
    values[:, 50] = values[:, 1] + values[:, 30]
    columns = {f"x{place}": column for place, column in enumerate(values.T)}
    columns["x70"] = (values[:, 60] - values[:, 61]).astype(np.float32)
    summary, names, results = cm.moments(columns), list(columns), []
    for plain_from in (10**6, 0):
        monkeypatch.setattr(factoring, "PLAIN_FROM", plain_from)
        results.append((cm.regress(summary, y="x89"), cm.cca(summary, x=names[:75], y=names[75:])))
    (exact_fit, exact_cca), (fit, cca) = results
    assert "large" in ways
    assert fit.aliased == exact_fit.aliased
    assert {"x20", "x50"} <= set(fit.aliased)
    assert fit.notes == exact_fit.notes
    np.testing.assert_allclose(fit.t, exact_fit.t, rtol=1e-11, atol=1e-11)
    np.testing.assert_allclose(cca.correlations, exact_cca.correlations, atol=1e-13)
