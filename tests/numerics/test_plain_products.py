"""Plain products keep the promise, and tell the same story of the rows as the exact kernel does."""

import decimal
import itertools
import math

import numpy as np
import pytest
from exact import digits, least_squares
from exact_wide import ExactProducts
from hard_cases import CASES, promised_digits, table_of
from structures import STRUCTURES, table_with

import comoment as cm
from comoment._numerics import costs, preconditioned, summing, threads
from comoment._numerics import fields as f
from comoment._numerics.columns import Column, ColumnTable, Gated
from comoment._numerics.plain_products import CentredRows
from comoment._numerics.preconditioned import preconditioned_sums
from comoment._numerics.sums import Sums, accumulate
from comoment._numerics.threads import SHARED_FROM

COST_OF_CHOOSING_STEPS = costs._CHOOSING_STEPS


@pytest.fixture
def always_plain(monkeypatch, ways):
    """Try plain products on any batch of 512 rows, so that exact arithmetic can keep up."""
    monkeypatch.setattr(summing, "_COST_OF_TRYING", -np.inf)
    monkeypatch.setattr(costs, "_ALLOWANCE", np.inf)
    monkeypatch.setattr(summing, "_FEWEST_PLAIN_ROWS", 512)
    monkeypatch.setattr(preconditioned, "_WORTH_A_SAMPLE", 0)
    return ways


def eighths(rows, seed=1):
    return np.random.default_rng(seed).integers(0, 40, rows) / 8


def assert_promise(data, exact, x, y, intercept=True, **options):
    expected, promise = exact.least_squares(x, y, intercept)
    fit = cm.regress(data, y=f"x{y}", x=[f"x{place}" for place in x], intercept=intercept, **options)
    assert fit.aliased == []
    assert digits(fit, expected) >= promise


@pytest.mark.parametrize(("rows", "columns"), [(5001, 11), (3000, 26), (2500, 52)])
@pytest.mark.parametrize("name", STRUCTURES)
def test_each_structure_keeps_the_promise_in_plain_doubles(always_plain, name, rows, columns):
    values = table_with(name, rows, columns)
    summary, exact = cm.moments(values), ExactProducts(values)
    assert set(always_plain) == {"plain"}
    assert_promise(summary, exact, range(columns - 1), columns - 1)
    assert_promise(summary, exact, range(columns - 1), columns - 1, intercept=False)
    assert_promise(summary, exact, range(columns - 1, 0, -1), 0)


@pytest.mark.parametrize(
    "name", ["near_perfect_fit", "one_factor", "total_and_near_copy", "barely_passing_fit"]
)
def test_every_model_of_a_saved_summary_of_merged_parts_keeps_the_promise(always_plain, name, tmp_path):
    values = table_with(name, 6000, 5)
    sum(cm.moments(part) for part in np.split(values, [600, 601, 3500])).save(tmp_path / "parts.moments")
    summary, exact = cm.load(tmp_path / "parts.moments"), ExactProducts(values)
    assert set(always_plain) == {"plain"}
    for y in range(5):
        others = [place for place in range(5) if place != y]
        for size in range(1, 5):
            for x in itertools.combinations(others, size):
                assert_promise(summary, exact, x, y)


def test_parts_with_different_structures_merge_without_loss(always_plain):
    parts = [table_with(name, 2000, 9) for name in ("near_perfect_fit", "one_factor", "independent")]
    summary = sum(map(cm.moments, parts))
    assert always_plain == ["plain"] * 3
    assert_promise(summary, ExactProducts(np.concatenate(parts)), range(8), 8)


@pytest.mark.parametrize("name", ["independent", "near_perfect_fit", "three_factors_and_a_good_fit"])
@pytest.mark.parametrize("columns", [6, 26, SHARED_FROM + 2])
def test_weights_and_missing_rows_keep_the_promise(always_plain, name, columns):
    values, weights = table_with(name, 7000, columns), eighths(7000)
    values[np.random.default_rng(2).random(values.shape) < 0.01] = np.nan
    complete = ~np.isnan(values).any(axis=1)
    summary = cm.moments(values, weights=weights)
    assert set(always_plain) == {"plain"}
    assert_promise(
        summary, ExactProducts(values[complete], weights[complete]), range(columns - 1), columns - 1
    )


@pytest.mark.parametrize("seed", [15, 22, 34, 36])
@pytest.mark.parametrize("count", [16, 1000])
def test_counts_of_repeated_drifting_rows_leave_zero_slopes_right(always_plain, seed, count):
    """Repeated rows repeat their rounding errors. With its mirror image, each leaves every slope exactly 0."""
    half = np.repeat(np.random.default_rng(seed).standard_normal((80, 12)).cumsum(axis=0), 100, axis=0)
    x, y = np.concatenate([half[:, 1:], -half[:, 1:]]), np.tile(half[:, 0], 2)
    fit = cm.regress(x=x, y=y, counts=np.full(len(y), count))
    assert (abs(fit.coef) <= 1e-12 * fit.se)[1:].all()


@pytest.mark.parametrize(
    ("columns", "count", "way"),
    [
        (7, 16, "plain"),
        (19, 17, "not plain"),
        (20, 1000, "plain"),
        (20, 1100, "not plain"),
        (7, 10**10, "not plain"),
    ],
)
def test_large_counts_leave_zero_slopes_right_beside_their_tiny_errors(always_plain, columns, count, way):
    """Each row has a mirror image with the same y, so every slope is exactly 0."""
    half = np.random.default_rng(8).standard_normal((1500, columns))
    x, y = np.concatenate([half[:, 1:], -half[:, 1:]]), np.tile(half[:, 0], 2)
    fit = cm.regress(x=x, y=y, counts=np.full(3000, count))
    assert (abs(fit.coef) <= 1e-12 * fit.se)[1:].all()
    assert always_plain == [way]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_hard_inputs_keep_the_promise_or_go_to_the_exact_kernel(always_plain, name, intercept):
    table = table_of(name)
    x, weights = [name for name in table if name not in "wy"], "w" if "w" in table else None
    fit = cm.regress(table, y="y", x=x, weights=weights, intercept=intercept)
    assert always_plain
    assert fit.aliased == []
    exact = least_squares([table[name] for name in x], table["y"], table.get("w"), intercept)
    assert digits(fit, exact) >= promised_digits(table, intercept)


@pytest.mark.parametrize("holds_in", ["the sample only", "all but the sample"])
def test_a_structure_that_the_sample_gets_wrong_is_repaired(always_plain, holds_in):
    rows, sampled = 8000, np.zeros(8000, bool)
    for start in np.arange(6) * (rows - 64) // 5:
        sampled[start : start + 64] = True
    values = np.random.default_rng(3).standard_normal((rows, 8))
    if holds_in == "the sample only":
        values[sampled, 7] = values[sampled, :7].sum(axis=1) + 1e-7 * values[sampled, 7]
    else:
        values[sampled] *= 1e-7
        values[~sampled, 7] = values[~sampled, :7].sum(axis=1) + 1e-7 * values[~sampled, 7]
    assert_promise(values, ExactProducts(values), range(7), 7)
    assert always_plain == ["plain"]


@pytest.mark.parametrize(
    "name", ["a_factor_for_each_half", "near_copies_of_the_response", "total_and_near_copy"]
)
@pytest.mark.large
def test_columns_that_a_sample_is_too_short_to_test_are_repaired(ways, monkeypatch, name):
    monkeypatch.setattr(costs, "_ALLOWANCE", np.inf)
    values = table_with(name, 3000, 150)
    summary, exact = cm.moments(values), ExactProducts(values)
    assert ways == ["plain"]
    assert_promise(summary, exact, [*range(70, 100), *range(140, 149)], 149)
    assert_promise(summary, exact, [*range(76), 148], 149)


@pytest.fixture
def readings(monkeypatch):
    """Each reading of a whole batch, as its rows in a stretch and the terms of its steps."""
    read, found = CentredRows.all_products, []

    def watched(source, rows, steps, *others):
        found.append((source.stretch, steps.terms))
        return read(source, rows, steps, *others)

    monkeypatch.setattr(CentredRows, "all_products", watched)
    return found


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


@pytest.mark.parametrize("name", STRUCTURES)
def test_a_short_narrow_batch_keeps_the_promise_without_a_sample(always_plain, readings, monkeypatch, name):
    monkeypatch.setattr(preconditioned, "_WORTH_A_SAMPLE", 3001 * 9)
    values = table_with(name, 3001, 8)
    assert_promise(values, ExactProducts(values), range(7), 7)
    assert (always_plain, readings[0]) == (["plain"], (0, 0))


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("rows", "shares"), [(2**17 - 1, 1), (2**17, 2), (2**17 + 100, 2)])
def test_shares_of_a_narrow_batch_keep_the_promise_and_the_weight(monkeypatch, rows, shares, exact):
    monkeypatch.setattr(threads, "_CORES", 2)
    monkeypatch.setattr(summing, "_FEWEST_PLAIN_ROWS", np.inf if exact else 0)
    values, weights = table_with("near_perfect_fit", rows, 8), eighths(rows)
    assert len(threads.row_shares(rows, 8)) == shares
    assert_promise(cm.moments(values, weights=weights), ExactProducts(values, weights), range(7), 7)
    sums, _ = summing.sum_rows(
        ColumnTable(list(map(Column, values.T)), Column(weights / 3)), f.ANALYTIC, rows
    )
    assert sums.total_weight[0] == math.fsum(weights / 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["random_walk_across_columns", "one_factor"])
def test_constant_columns_in_later_bands_bring_no_warning_from_any_thread(ways, name):
    values = table_with(name, 4000, 700)
    values[:, 100::150] = 2.5
    assert not cm.moments(values).sums.squares()[0, 100::150].any()
    assert ways == ["plain"]


@pytest.mark.parametrize(("rows", "columns"), [(200_000, 9), (60_000, 20), (5000, 48)])
def test_steps_that_cost_more_than_exact_products_are_not_read(ways, readings, monkeypatch, rows, columns):
    monkeypatch.setattr(costs, "_CHOOSING_STEPS", COST_OF_CHOOSING_STEPS)
    random = np.random.default_rng(0)
    factors = random.standard_normal((rows, 4)) @ random.standard_normal((4, columns))
    cm.moments(factors + 1e-3 * random.standard_normal((rows, columns)))
    assert (ways, readings) == (["not plain"], [])


@pytest.mark.parametrize(("rows", "way"), [(50_000, "not plain"), (500_000, "plain")])
def test_only_a_long_narrow_batch_repays_a_step(ways, readings, monkeypatch, rows, way):
    monkeypatch.setattr(costs, "_CHOOSING_STEPS", COST_OF_CHOOSING_STEPS)
    cm.moments(table_with("near_perfect_fit", rows, 10))
    assert (ways, len(readings)) == ([way], 1)


def test_smooth_spectra_are_given_up_before_they_are_read(ways, readings):
    random, places = np.random.default_rng(0), np.linspace(0, 1, 300)
    peaks = np.exp(-((places - np.linspace(0, 1, 60)[:, None]) ** 2) / 0.005)
    cm.moments(random.standard_normal((8000, 60)) @ peaks + 1e-3 * random.standard_normal((8000, 300)))
    assert (ways, readings) == (["not plain"], [])


@pytest.mark.parametrize(
    ("name", "offset"),
    [("random_walks", 0), ("random_walks", 1e12), ("random_walks_with_a_market_and_a_good_fit", 1e5)],
)
def test_stretches_keep_the_promise_with_weights_and_long_gaps(always_plain, readings, name, offset):
    values, weights = table_with(name, 7001, 30), eighths(7001)
    values[:, 3] += offset
    values[np.random.default_rng(2).random(values.shape) < 0.005] = np.nan
    values[1000:2100, 5], weights[3000:3700] = np.nan, 0
    complete = ~np.isnan(values).any(axis=1)
    summary = cm.moments(values, weights=weights)
    assert always_plain == ["plain"]
    assert readings[0][0] > 0
    assert_promise(summary, ExactProducts(values[complete], weights[complete]), range(29), 29)


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("weighting", [f.UNWEIGHTED, f.COUNTS])
def test_stretches_of_every_kind_of_column_give_the_exact_kernels_sums(readings, weighting, by_rows):
    rng, rows = np.random.default_rng(6), 4161
    walks = rng.standard_normal((24, rows)).cumsum(axis=1)
    columns = [*map(Column, walks), *awkward_columns(rng, rows, by_rows)]
    table = ColumnTable(columns, Column(rng.integers(0, 5, rows) * 1.0) if weighting else None)
    (plain, plain_findings), (exact, findings) = both_ways(table, weighting, rows)
    assert readings[0][0] > 0
    np.testing.assert_array_equal(plain_findings, findings)
    sds = np.sqrt(exact.squares() / exact.total_weight)
    assert (abs(plain.means() - exact.means()) <= 4e-16 * (abs(exact.means()) + sds)).all()
    np.testing.assert_allclose(plain.correlations(), exact.correlations(), atol=1e-15)


def test_stretches_too_small_to_square_are_not_taken_for_zeros(always_plain):
    values = table_with("random_walks", 4096, 30)
    values[:, 7] = 0
    values[1024:1536, 7] = 2.0**-700
    assert preconditioned_sums(ColumnTable(list(map(Column, values.T))), f.UNWEIGHTED, 4096) is None


@pytest.mark.parametrize("seed", range(8))
def test_heavy_tails_keep_the_promise_though_their_errors_do_not_average_out(seed):
    values = np.random.default_rng(seed).standard_t(1.5, (8, 60_000)).cumsum(axis=0).T
    summary, exact = cm.moments(values), ExactProducts(values)
    for y in range(8):
        assert_promise(summary, exact, [place for place in range(8) if place != y], y)


@pytest.mark.large
def test_factors_shared_by_thousands_of_columns_need_no_exact_products(ways):
    rng = np.random.default_rng(5)
    values = 10 * rng.standard_normal((2000, 3)) @ rng.standard_normal((3, 7000))
    values += rng.standard_normal(values.shape)
    cm.moments(values.T)
    assert ways == ["plain"]


@pytest.mark.large
def test_two_rows_with_nearly_all_the_variance_among_millions_cost_no_digits():
    rng, repeats = np.random.default_rng(11), 500
    usual, far = (
        rng.standard_normal((2**12, 4)),
        1e6 * np.array([[1.0, 0.9, 0.7, 1.0], [0.3, -1.0, 0.2, 0.3]]),
    )
    usual[:, 3] += usual[:, 0]
    exact = ExactProducts(usual)
    with decimal.localcontext(prec=80):
        exact.products = exact.products * repeats + ExactProducts(far).products
    exact.rows = repeats * len(usual) + 2
    values = np.insert(np.tile(usual, (repeats, 1)), 100, far, axis=0)
    assert_promise(cm.moments(values), exact, range(3), 3)


def test_repeated_rounding_errors_do_not_pile_up_in_a_long_table(ways):
    """Two inexact values in each column, and a coefficient near zero among strong ones."""
    rng = np.random.default_rng(4)
    flips = rng.random((2**14, 8)) < 0.04
    values = np.where(flips ^ (rng.random((2**14, 1)) < 0.5), 0.7, 0.1)
    values[:, 7] = values[:, 0] + 0.3 * flips[:, 7]
    repeats = 256
    exact, _ = ExactProducts(values).least_squares(range(7), 7)
    fit = cm.regress(np.asfortranarray(np.tile(values, (repeats, 1))), y="x7")
    assert set(ways) == {"plain"}
    assert (abs(fit.coef - exact.coef) <= 1e-12 * np.maximum(abs(exact.coef), fit.se)).all()


@pytest.mark.parametrize("columns", [8, pytest.param(140, marks=pytest.mark.large)])
def test_aliased_and_constant_columns_are_found_as_the_exact_kernel_finds_them(always_plain, columns):
    rng = np.random.default_rng(5)
    values = rng.integers(-1000, 1000, (5000, columns)).astype(float)
    values[:, 1] = 0.1
    values[:, 2] = 0
    values[:, 4] = rng.standard_normal(5000)
    values[:, -3] = values[:, 0] - 3 * values[:, 3] + 7
    values[:, -2] = values[:, 0] / 3 + values[:, 4]
    fit = cm.regress(values, y=f"x{columns - 1}")
    assert "plain" in always_plain
    assert fit.aliased == ["x1", "x2", f"x{columns - 3}", f"x{columns - 2}"]
    kept = [place for place in range(columns - 1) if f"x{place}" not in fit.aliased]
    expected, _ = ExactProducts(values).least_squares(kept, columns - 1)
    np.testing.assert_allclose(fit.coef[~np.isnan(fit.coef)], expected.coef, rtol=1e-10)
    assert cm.regress(values, y=f"x{columns - 3}", x=["x0", "x3"]).sigma == 0


def awkward_columns(rng, rows, by_rows):
    """Every type and layout, with values missing in every way."""
    block = rng.standard_normal((rows, 7)) if by_rows else rng.standard_normal((7, rows)).T
    block[rng.random(block.shape) < 0.01] = np.nan
    block[:, 2] = np.round(100 * block[:, 2])
    block[5, [0, 2]] = np.nan, 0.5  # only a row that is kept makes a column inexact
    hidden = rng.random(rows) < 0.02
    return [
        *map(Column, block.T),
        Column(np.where(hidden, rng.choice([np.inf, np.nan, 3.5], rows), rng.integers(0, 9, rows)), hidden),
        Column(rng.standard_normal(rows).astype(np.float32)),
        Column(rng.integers(0, 99, rows, dtype=np.int32)[::-1]),
        Column(rng.integers(0, 10**15, rows) + 17 * 10**17, rng.random(rows) < 0.01, divisor=10**9),
        Gated(None, rng.integers(-1, 30, rows).astype(np.int32) // 10, range(4)),
    ]


def both_ways(table, weighting, rows):
    exact = Sums.empty(1, table.width)
    findings = accumulate(table, weighting, np.array([0, rows]), exact)
    return preconditioned_sums(table, weighting, rows), (exact, findings)


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("weighting", [f.UNWEIGHTED, f.ANALYTIC, f.COUNTS])
@pytest.mark.parametrize(("rows", "more_columns"), [(2047, 0), (2048, 12), (4161, SHARED_FROM)])
def test_the_rows_are_counted_as_the_exact_kernel_counts_them(rows, more_columns, weighting, by_rows):
    rng = np.random.default_rng(6)
    columns = [*awkward_columns(rng, rows, by_rows), *map(Column, rng.standard_normal((more_columns, rows)))]
    weights = rng.integers(0, 5, rows) * (1.0 if weighting == f.COUNTS else 0.37)
    weights[rng.random(rows) < 0.01] = np.nan
    table = ColumnTable(columns, None if weighting == f.UNWEIGHTED else Column(weights))
    (plain, plain_findings), (exact, findings) = both_ways(table, weighting, rows)
    np.testing.assert_array_equal(plain_findings, findings)
    np.testing.assert_array_equal(plain.tally[0, [f.ROWS, f.DROPPED]], exact.tally[0, [f.ROWS, f.DROPPED]])
    np.testing.assert_allclose(plain.tally[0, f.LOG_WEIGHT], exact.tally[0, f.LOG_WEIGHT], rtol=1e-12)
    assert plain.tally[0, f.WEIGHT] == exact.tally[0, f.WEIGHT]
    sds = np.sqrt(exact.squares() / exact.total_weight)
    assert (abs(plain.means() - exact.means()) <= 4e-16 * (abs(exact.means()) + sds)).all()
    np.testing.assert_allclose(plain.correlations(), exact.correlations(), atol=1e-15)


@pytest.mark.parametrize("name", ["good_fit", "one_factor"])
@pytest.mark.parametrize("columns", [95, 96, 97, 99, 102, 191, 192, 193])
def test_every_product_is_formed_on_both_sides_of_a_bands_edge(always_plain, name, columns):
    table = ColumnTable([Column(column) for column in table_with(name, 2100, columns).T], None)
    (plain, _), (exact, _) = both_ways(table, f.UNWEIGHTED, 2100)
    np.testing.assert_allclose(plain.correlations(), exact.correlations(), rtol=0, atol=2e-15)


@pytest.mark.parametrize("step", [2, 3, -2])
@pytest.mark.parametrize("columns", [3, 4, 6, 7, 9])
def test_columns_that_lie_apart_in_each_row_keep_the_promise(always_plain, columns, step):
    values = table_with("near_perfect_fit", 3001, columns)
    spread = np.full((3001, abs(step) * columns), np.nan)[:, ::step]
    spread[:] = values
    assert_promise(spread, ExactProducts(values), range(columns - 1), columns - 1)
    assert always_plain == ["plain"]


@pytest.mark.parametrize(
    ("value", "weight"), [(np.inf, 1), (-np.inf, 1), (1e200, 1), (1, -1), (1, np.inf), (1, 1e-200), (1, 0.5)]
)
def test_one_odd_row_sends_the_batch_to_the_exact_kernel(value, weight):
    values, counts = np.random.default_rng(7).standard_normal((3, 3000)), np.ones(3000)
    values[1, 100], counts[100] = value, weight
    assert preconditioned_sums(ColumnTable(list(map(Column, values)), Column(counts)), f.COUNTS, 3000) is None


@pytest.mark.parametrize("edge", [2**51 - 1, 2**51, -(2**51), -(2**51) - 1, 2**63 - 1, -(2**63)])
def test_integers_are_read_exactly_on_both_sides_of_the_quick_conversion(edge):
    values = edge - np.sign(edge) * (np.arange(700) % 7)
    summary = cm.moments({"x": values})
    assert summary.mean[0] == float(edge - 3 * (1 if edge > 0 else -1))
    assert summary.sums.squares()[0, 0] == pytest.approx(700 * 4, rel=1e-14)


def test_values_too_small_to_square_are_not_taken_for_zeros():
    values = np.random.default_rng(8).standard_normal((3, 3000))
    values[1] = 0
    values[1, [100, 104]] = 1e-200, -1e-200
    assert preconditioned_sums(ColumnTable(list(map(Column, values))), f.UNWEIGHTED, 3000) is None


@pytest.mark.parametrize("columns", [12, 20, SHARED_FROM - 1, SHARED_FROM])
def test_the_promise_holds_on_both_sides_of_the_size_that_starts_plain_products(ways, columns):
    values = table_with("near_perfect_fit", 2**15, columns)
    rows = 1000
    while not ways and rows <= len(values):
        assert_promise(values[:rows], ExactProducts(values[:rows]), range(columns - 1), columns - 1)
        rows *= 2
    assert rows > 2000
    assert ways


@pytest.mark.parametrize("noise", [1.0, 0.1, 1e-7])
@pytest.mark.parametrize("offset", [0, 1e5])
def test_a_simple_regression_keeps_the_promise_when_one_block_is_unlike_the_last(always_plain, noise, offset):
    rng = np.random.default_rng(9)
    spreads = np.repeat([1, 1, 1.3, 1, 30, 1e-3, 0, 0, 1, 1, 1, 1], 512)[:-7]
    x = offset + spreads * rng.standard_normal(len(spreads))
    y = 0.3 * x + noise * rng.standard_normal(len(x))
    x[-700] = np.nan
    assert digits(cm.regress(x=x, y=y), least_squares([np.delete(x, -700)], np.delete(y, -700))) >= 12
    assert always_plain == ["plain"]


@pytest.mark.parametrize("columns", [1, 2, 3, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_long_narrow_tables_take_plain_products(ways, columns, weighted):
    values = np.random.default_rng(10).random((columns + 1, 600_000))
    weights = values[-1] if weighted else None
    summary = cm.moments(values[:-1].T, weights=weights)
    assert set(ways) == {"plain"}
    np.testing.assert_allclose(summary.mean, np.average(values[:-1], axis=1, weights=weights), rtol=1e-14)


def test_a_caller_can_ask_for_exact_products(ways):
    values = table_with("independent", 20_000, 30)
    table, exact = ColumnTable(list(map(Column, values.T))), ExactProducts(values).products
    sums, _ = summing.sum_rows(table, f.UNWEIGHTED, len(values), exact=True)
    high, low = map(type(exact[0, 0]), sums.cross[0, 0, 0])
    assert not ways
    assert abs((high + low) / (exact[1, 1] - exact[0, 1] ** 2 / exact[0, 0]) - 1) < 1e-22


@pytest.mark.parametrize(("rows", "columns"), [(300_000, 9), (3000, 850)])
@pytest.mark.large
def test_the_thread_count_changes_no_bit(ways, monkeypatch, rows, columns):
    monkeypatch.setattr(costs, "_ALLOWANCE", np.inf)
    values, results = table_with("three_factors_and_a_good_fit", rows, columns), []
    for count in ("1", "2", "5"):
        monkeypatch.setenv("COMOMENT_THREADS", count)
        fit = cm.regress(x=values[:, :-1], y=values[:, -1])
        results.append(fit.coef.tobytes() + fit.se.tobytes())
    assert set(ways) <= {"plain", "large"}
    assert "plain" in ways
    assert len(set(results)) == 1


@pytest.mark.parametrize(("dtype", "batches"), [(np.float32, 1), (np.float16, 2)])
def test_a_wide_table_is_one_batch_unless_it_must_be_converted(ways, dtype, batches):
    columns = SHARED_FROM + 2
    rows = (1 << 24) // columns + 1000
    series = np.random.default_rng(0).standard_normal(rows + columns).astype(dtype)
    cm.moments({f"x{lag}": series[lag : lag + rows] for lag in range(columns)})
    assert ways == ["plain"] * batches
