"""Which batches take plain products, in how many readings, and which go to the exact kernel."""

import numpy as np
import pytest
from exact import digits
from exact_wide import ExactProducts
from promise import assert_promise
from structures import table_with

import comoment as cm
from comoment._numerics import costs, summing
from comoment._numerics import fields as f
from comoment._numerics.columns import Column, ColumnTable
from comoment._numerics.preconditioned import preconditioned_sums
from comoment._numerics.threads import SHARED_FROM

COST_OF_CHOOSING_STEPS = costs._CHOOSING_STEPS


@pytest.mark.parametrize("columns", [1, 2, 3, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_long_narrow_tables_take_plain_products(ways, columns, weighted):
    values = np.random.default_rng(10).random((columns + 1, 600_000))
    weights = values[-1] if weighted else None
    summary = cm.moments(values[:-1].T, weights=weights)
    assert set(ways) == {"plain"}
    np.testing.assert_allclose(summary.mean, np.average(values[:-1], axis=1, weights=weights), rtol=1e-14)


@pytest.mark.parametrize("columns", [12, 20, SHARED_FROM - 1, SHARED_FROM])
def test_the_promise_holds_on_both_sides_of_the_size_that_starts_plain_products(ways, columns):
    values = table_with("near_perfect_fit", 2**15, columns)
    rows = 1000
    while not ways and rows <= len(values):
        assert_promise(values[:rows], ExactProducts(values[:rows]), range(columns - 1), columns - 1)
        rows *= 2
    assert rows > 2000
    assert ways


def test_a_caller_can_ask_for_exact_products(ways):
    values = table_with("independent", 20_000, 30)
    table, exact = ColumnTable(list(map(Column, values.T))), ExactProducts(values).products
    sums, _ = summing.sum_rows(table, f.UNWEIGHTED, len(values), exact=True)
    high, low = map(type(exact[0, 0]), sums.cross[0, 0, 0])
    assert not ways
    assert abs((high + low) / (exact[1, 1] - exact[0, 1] ** 2 / exact[0, 0]) - 1) < 1e-22


@pytest.mark.parametrize(("rows", "way"), [(50_000, "not plain"), (500_000, "plain")])
def test_only_a_long_narrow_batch_repays_a_step(ways, readings, monkeypatch, rows, way):
    monkeypatch.setattr(costs, "_CHOOSING_STEPS", COST_OF_CHOOSING_STEPS)
    cm.moments(table_with("near_perfect_fit", rows, 10))
    assert (ways, len(readings)) == ([way], 1)


@pytest.mark.parametrize(("rows", "columns"), [(200_000, 9), (60_000, 20), (5000, 48)])
def test_steps_that_cost_more_than_exact_products_are_not_read(ways, readings, monkeypatch, rows, columns):
    monkeypatch.setattr(costs, "_CHOOSING_STEPS", COST_OF_CHOOSING_STEPS)
    random = np.random.default_rng(0)
    factors = random.standard_normal((rows, 4)) @ random.standard_normal((4, columns))
    cm.moments(factors + 1e-3 * random.standard_normal((rows, columns)))
    assert (ways, readings) == (["not plain"], [])


def test_smooth_spectra_are_given_up_before_they_are_read(ways, readings):
    random, places = np.random.default_rng(0), np.linspace(0, 1, 300)
    peaks = np.exp(-((places - np.linspace(0, 1, 60)[:, None]) ** 2) / 0.005)
    cm.moments(random.standard_normal((8000, 60)) @ peaks + 1e-3 * random.standard_normal((8000, 300)))
    assert (ways, readings) == (["not plain"], [])


@pytest.mark.large
def test_factors_shared_by_thousands_of_columns_need_no_exact_products(ways):
    rng = np.random.default_rng(5)
    values = 10 * rng.standard_normal((2000, 3)) @ rng.standard_normal((3, 7000))
    values += rng.standard_normal(values.shape)
    cm.moments(values.T)
    assert ways == ["plain"]


@pytest.mark.parametrize(
    ("rows", "columns", "stretch"),
    [(30_000, 31, 512), (4000, 130, 128), (2500, 140, 64), (2100, 300, 32), (2100, 400, 16)],
)
def test_random_walks_are_read_once_in_stretches(ways, readings, rows, columns, stretch):
    values = table_with("random_walks", rows, columns)
    summary, chosen = cm.moments(values), np.arange(columns)[:: -1 - columns // 140]
    assert (ways, readings) == (["plain"], [(stretch, 0)])
    expected, promise = ExactProducts(values[:, chosen]).least_squares(range(1, len(chosen)), 0)
    assert (
        digits(cm.regress(summary, y=f"x{chosen[0]}", x=[f"x{at}" for at in chosen[1:]]), expected) >= promise
    )


@pytest.mark.parametrize("columns", [20, 127, 128, 260])
def test_running_totals_across_columns_are_read_once_with_a_term_for_each(ways, readings, columns):
    values = table_with("random_walk_across_columns", 9000, columns)
    summary, chosen = cm.moments(values), np.arange(columns)[-80:]
    ((stretch, terms),) = readings
    assert (ways, stretch) == (["plain"], 0)
    assert terms < 1.5 * columns
    expected, promise = ExactProducts(values[:, chosen]).least_squares(range(1, len(chosen)), 0)
    assert (
        digits(cm.regress(summary, y=f"x{chosen[0]}", x=[f"x{at}" for at in chosen[1:]]), expected) >= promise
    )


@pytest.mark.parametrize(("dtype", "batches"), [(np.float32, 1), (np.float16, 2)])
def test_a_wide_table_is_one_batch_unless_it_must_be_converted(ways, dtype, batches):
    columns = SHARED_FROM + 2
    rows = (1 << 24) // columns + 1000
    series = np.random.default_rng(0).standard_normal(rows + columns).astype(dtype)
    cm.moments({f"x{lag}": series[lag : lag + rows] for lag in range(columns)})
    assert ways == ["plain"] * batches


@pytest.mark.parametrize(
    ("value", "weight"), [(np.inf, 1), (-np.inf, 1), (1e200, 1), (1, -1), (1, np.inf), (1, 1e-200), (1, 0.5)]
)
def test_one_odd_row_sends_the_batch_to_the_exact_kernel(value, weight):
    values, counts = np.random.default_rng(7).standard_normal((3, 3000)), np.ones(3000)
    values[1, 100], counts[100] = value, weight
    assert preconditioned_sums(ColumnTable(list(map(Column, values)), Column(counts)), f.COUNTS, 3000) is None


def test_values_too_small_to_square_are_not_taken_for_zeros():
    values = np.random.default_rng(8).standard_normal((3, 3000))
    values[1] = 0
    values[1, [100, 104]] = 1e-200, -1e-200
    assert preconditioned_sums(ColumnTable(list(map(Column, values))), f.UNWEIGHTED, 3000) is None


def test_stretches_too_small_to_square_are_not_taken_for_zeros(always_plain):
    values = table_with("random_walks", 4096, 30)
    values[:, 7] = 0
    values[1024:1536, 7] = 2.0**-700
    assert preconditioned_sums(ColumnTable(list(map(Column, values.T))), f.UNWEIGHTED, 4096) is None
