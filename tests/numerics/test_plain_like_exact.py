"""Plain products tell the same story of the rows as the exact kernel does."""

import numpy as np
import pytest
from exact_wide import ExactProducts
from structures import table_with

import comoment as cm
from comoment._numerics import costs
from comoment._numerics import fields as f
from comoment._numerics.columns import Column, ColumnTable, Gated
from comoment._numerics.preconditioned import preconditioned_sums
from comoment._numerics.sums import Sums, accumulate
from comoment._numerics.threads import SHARED_FROM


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


@pytest.mark.parametrize("name", ["good_fit", "one_factor"])
@pytest.mark.parametrize("columns", [95, 96, 97, 99, 102, 191, 192, 193])
def test_every_product_is_formed_on_both_sides_of_a_bands_edge(always_plain, name, columns):
    table = ColumnTable([Column(column) for column in table_with(name, 2100, columns).T], None)
    (plain, _), (exact, _) = both_ways(table, f.UNWEIGHTED, 2100)
    np.testing.assert_allclose(plain.correlations(), exact.correlations(), rtol=0, atol=2e-15)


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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["random_walk_across_columns", "one_factor"])
def test_constant_columns_in_later_bands_bring_no_warning_from_any_thread(ways, name):
    values = table_with(name, 4000, 700)
    values[:, 100::150] = 2.5
    assert not cm.moments(values).sums.squares()[0, 100::150].any()
    assert ways == ["plain"]


@pytest.mark.parametrize("edge", [2**51 - 1, 2**51, -(2**51), -(2**51) - 1, 2**63 - 1, -(2**63)])
def test_integers_are_read_exactly_on_both_sides_of_the_quick_conversion(edge):
    values = edge - np.sign(edge) * (np.arange(700) % 7)
    summary = cm.moments({"x": values})
    assert summary.mean[0] == float(edge - 3 * (1 if edge > 0 else -1))
    assert summary.sums.squares()[0, 0] == pytest.approx(700 * 4, rel=1e-14)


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
