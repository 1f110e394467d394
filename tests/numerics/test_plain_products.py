"""Plain products keep the accuracy promise."""

import decimal
import itertools
import math

import numpy as np
import pytest
from exact import digits, least_squares
from exact_wide import ExactProducts
from hard_cases import CASES, promised_digits, table_of
from promise import assert_promise
from structures import STRUCTURES, table_with

import comoment as cm
from comoment._numerics import costs, preconditioned, summing, threads
from comoment._numerics import fields as f
from comoment._numerics.columns import Column, ColumnTable
from comoment._numerics.threads import SHARED_FROM


def eighths(rows, seed=1):
    return np.random.default_rng(seed).integers(0, 40, rows) / 8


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


@pytest.mark.parametrize("seed", range(8))
def test_heavy_tails_keep_the_promise_though_their_errors_do_not_average_out(seed):
    values = np.random.default_rng(seed).standard_t(1.5, (8, 60_000)).cumsum(axis=0).T
    summary, exact = cm.moments(values), ExactProducts(values)
    for y in range(8):
        assert_promise(summary, exact, [place for place in range(8) if place != y], y)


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


@pytest.mark.parametrize("step", [2, 3, -2])
@pytest.mark.parametrize("columns", [3, 4, 6, 7, 9])
def test_columns_that_lie_apart_in_each_row_keep_the_promise(always_plain, columns, step):
    values = table_with("near_perfect_fit", 3001, columns)
    spread = np.full((3001, abs(step) * columns), np.nan)[:, ::step]
    spread[:] = values
    assert_promise(spread, ExactProducts(values), range(columns - 1), columns - 1)
    assert always_plain == ["plain"]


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
