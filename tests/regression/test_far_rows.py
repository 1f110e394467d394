"""A row that lies far out has a leverage near 1, but not 1: its robust errors and influence are the exact ones."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from exact import dot, fractions, inverse, root

import comoment as cm
from comoment._regression import unrotated

X = ["a", "b", "c"]
POWERS = {"HC2": 1, "HC3": 2}


def table_with_code(code, columns=("a",), rows=40):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.round(64 * rng.standard_normal((rows, 4))) / 64, columns=[*X, "y"])
    table["y"] += table[X].sum(axis=1)
    table["w"], table["level"] = rng.integers(1, 4, rows), np.arange(rows) % 4
    table.loc[5, ["w", *columns]] = [1, *[code] * len(columns)]
    return table


def exact_rows(table, constants, weights=None):
    """For each row: its effect on each coefficient, its weighted squared residual, and 1 − leverage."""
    columns = [fractions(column) for column in [*constants, *table[X].to_numpy().T]]
    y, w = fractions(table["y"]), fractions(np.ones(len(table)) if weights is None else 1.0 * table[weights])
    unscaled = inverse([[dot(a, b, w) for b in columns] for a in columns])
    moments = [dot(column, y, w) for column in columns]
    coef = [dot(row, moments) for row in unscaled]
    for row, response, weight in zip(zip(*columns), y, w):
        residual, pull = response - dot(row, coef), [dot(line, row) for line in unscaled]
        yield [weight * residual * own for own in pull], weight * residual**2, 1 - weight * dot(pull, row)


def exact_errors(table, se, constants=None, weights=None):
    rows = exact_rows(table, [np.ones(len(table))] if constants is None else constants, weights)
    terms = [[float(own**2 / spare ** POWERS[se]) for own in effects] for effects, _, spare in rows]
    return np.array([root(sum(map(Fraction, column))) for column in zip(*terms)])


@pytest.mark.parametrize("turned_at_the_end", [False, True])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("se", POWERS)
@pytest.mark.parametrize(
    ("code", "columns"),
    [(10**digits - 1, "a") for digits in (2, 3, 5, 7)] + [(10**digits - 1, X) for digits in (6, 9, 10, 12)],
)
def test_robust_errors_are_exact(monkeypatch, code, columns, se, weights, turned_at_the_end):
    monkeypatch.setattr(unrotated, "_WORTH_IT", 0 if turned_at_the_end else np.inf)
    table = table_with_code(code, columns)
    fit = cm.regress(table, y="y", x=X, se=se, weights=weights)
    np.testing.assert_allclose(fit.se, exact_errors(table, se, weights=weights), rtol=1e-12 + 1e-16 * code)


def test_hc0_is_withheld_for_the_slope_that_a_far_row_decides():
    fit = cm.regress(table_with_code(9999999), y="y", x=X, se="HC0")
    assert np.isnan(fit.se).tolist() == [False, True, False, False]


def test_counts_a_fixed_effect_and_no_intercept():
    table = table_with_code(9999999)
    counted = cm.regress(table, y="y", x=X, se="HC3", counts="w")
    repeated = table.loc[table.index.repeat(table["w"])]
    np.testing.assert_allclose(counted.se, exact_errors(repeated, "HC3"), rtol=1e-9)

    absorbed = cm.regress(table, y="y", x=X, se="HC3", absorb="level", weights="w")
    indicators = pd.get_dummies(table["level"], dtype=float).to_numpy().T
    np.testing.assert_allclose(absorbed.se, exact_errors(table, "HC3", indicators, "w")[4:], rtol=1e-9)

    through_zero = cm.regress(table, y="y", x=X, se="HC3", intercept=False)
    np.testing.assert_allclose(through_zero.se, exact_errors(table, "HC3", []), rtol=1e-9)


def test_each_group_and_response_has_its_own_far_rows():
    parts = [table_with_code(1), table_with_code(9999999), table_with_code(-99999999, "b")]
    parts[2].loc[9, "c"] = 999999999
    table = pd.concat([part.assign(g=group) for group, part in enumerate(parts)], ignore_index=True)
    grouped = cm.regress(table.sample(frac=1, random_state=0), y="y", x=X, se="HC3", by="g")
    np.testing.assert_allclose(grouped.se, [exact_errors(part, "HC3") for part in parts], rtol=1e-7)

    table = parts[1].assign(z=parts[1]["y"] ** 2)
    for missing in ([], [0]):  # a response with rows of its own is fitted as a group
        table.loc[missing, "z"] = np.nan
        expected = [exact_errors(table, "HC3"), exact_errors(table.assign(y=table["z"]).dropna(), "HC3")]
        both = cm.regress(table, y=["y", "z"], x=X, se="HC3")
        np.testing.assert_allclose(both.se, expected, rtol=1e-9)
        assert both.diagnostics().influential[0]["row"] == 6


def test_a_row_with_a_coefficient_to_itself_is_still_told_apart():
    table = table_with_code(9999999)
    fit = cm.regress(table.assign(own=table.index == 0), y="y", x=[*X, "own"], se="HC3")
    np.testing.assert_allclose(fit.se[:-1], exact_errors(table[1:], "HC3"), rtol=1e-9)
    assert np.isnan(fit.se[-1])
    distances = fit.diagnostics().cooks_distance
    assert np.flatnonzero(np.isnan(distances)).tolist() == [0]


@pytest.mark.parametrize("gap", [1e-6, 1e-9, 1e-11])
def test_a_row_with_a_coefficient_to_itself_is_told_apart_among_collinear_columns(gap):
    table = table_with_code(1)
    table["c"] = table["a"] + table["b"] + gap * table["c"]
    fit = cm.regress(table.assign(own=table.index == 0), y="y", x=["own", *X], se="HC3")
    assert np.isnan(fit.se[1])
    np.testing.assert_allclose(
        np.delete(fit.se, 1), exact_errors(table[1:], "HC3"), rtol=1e-27 / gap**2 + 1e-12
    )


@pytest.mark.parametrize(
    ("code", "columns", "rtol"), [(9999999, "a", 1e-9), (999999999, "a", 1e-9), (9999999999, X, 1e-6)]
)
def test_a_far_row_is_the_most_influential(code, columns, rtol):
    table = table_with_code(code, columns)
    _, squares, spares = zip(*exact_rows(table, [np.ones(len(table))]))
    variance = sum(squares) / (len(table) - 4)
    expected = [float(own * (1 - spare) / spare**2 / variance / 4) for own, spare in zip(squares, spares)]
    found = cm.regress(table, y="y", x=X).diagnostics()
    np.testing.assert_allclose(found.cooks_distance, expected, rtol=rtol)
    assert found.influential[0]["row"] == 6
