"""A fixed effect keeps each level's means and one matrix, and loses no digit by it. The data is synthetic."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from exact import Exact, digits, fractions, least_squares, uneven_pieces
from hard_cases import CASES, promised_digits, table_of

import comoment as cm


def within_levels(table, x, firms):
    """The exact fit of what each firm's means leave."""
    weights = fractions(table.get("w", np.ones(len(firms), int)))
    members = [np.flatnonzero(firms == firm).tolist() for firm in np.unique(firms)]

    def demeaned(values):
        values, result = fractions(values), [Fraction(0)] * len(firms)
        for rows in members:
            mean = sum(weights[at] * values[at] for at in rows) / sum(weights[at] for at in rows)
            for at in rows:
                result[at] = values[at] - mean
        return result

    fit = least_squares([demeaned(table[name]) for name in x], demeaned(table["y"]), weights, intercept=False)
    more = np.sqrt((len(firms) - len(x)) / (len(firms) - len(x) - len(members)))
    return Exact(fit.coef, fit.se * more, fit.sigma * more)


@pytest.mark.parametrize("name", CASES)
def test_hard_inputs_keep_the_promised_digits_whole_in_pieces_and_from_a_summary(name):
    table = table_of(name)
    x, weights = [name for name in table if name not in "wy"], "w" if "w" in table else None
    promise, firms = promised_digits(table), np.arange(len(table["y"])) % 3
    exact = within_levels(table, x, firms)
    table["firm"] = firms
    for data in (table, iter(uneven_pieces(table)), cm.moments(table, [*x, "y"], weights=weights, by="firm")):
        fit = cm.regress(data, y="y", x=x, weights=weights, absorb="firm")
        assert fit.aliased == []
        assert digits(fit, exact) >= promise


@pytest.mark.parametrize("apart", [1e6, 1e13])
def test_levels_that_lie_far_apart_cost_no_digits(apart):
    rng = np.random.default_rng(0)
    firms, (a, b, e) = rng.integers(0, 12, 600), rng.standard_normal((3, 600))
    offsets = apart * rng.standard_normal(12)[firms]
    table = {"a": a + offsets, "b": b, "size": offsets, "y": a + b + e - 3 * offsets, "firm": firms}
    for data in (table, uneven_pieces(table)):
        assert digits(cm.regress(data, "y ~ a + b", absorb="firm"), within_levels(table, "ab", firms)) >= 14
        assert cm.regress(data, "y ~ a + size + b", absorb="firm").aliased == ["size"]


def test_values_of_both_signs_near_the_largest_double_do_not_overflow():
    rng = np.random.default_rng(1)
    firms, (a, e) = np.arange(60) % 4, rng.uniform(-1, 1, (2, 60))
    table = {"a": 1.7e308 * a, "y": 8e307 * (a + e), "firm": firms}
    assert digits(cm.regress(table, "y ~ a", absorb="firm"), within_levels(table, "a", firms)) >= 12


def panel(rows, firms):
    """The months come in falling order, so each piece brings new columns. Some firms have no complete row."""
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"firm": rng.integers(0, firms, rows), "x": rng.standard_normal(rows)})
    frame["month"] = [f"m{5 - 6 * at // rows}" for at in range(rows)]
    frame["region"], frame["k"] = rng.choice(["east", "west"], rows), rng.integers(0, 3, rows)
    frame["y"] = frame.x + frame.firm % 7 + rng.standard_normal(rows)
    frame.loc[(frame.firm % 11 == 3) | (frame.index % 29 == 0), "x"] = np.nan
    frame.loc[:40, "month"] = None
    return frame


@pytest.mark.parametrize("options", [{}, {"counts": "k"}, {"by": "region", "weights": "k"}])
@pytest.mark.parametrize(("rows", "firms"), [(3000, 40), (3000, 2000), (70_000, 500), (70_000, 30_000)])
def test_pieces_with_new_levels_and_columns_equal_a_summary_of_each_level(rows, firms, options):
    frame = panel(rows, firms)
    cuts = [0, 0, 30, rows // 4, rows // 2, rows // 2 + 7, rows]
    pieces = [frame[start:stop] for start, stop in itertools.pairwise(cuts)]
    kept = options | {"by": [*filter(None, [options.get("by")]), "firm"]}
    expected = cm.regress(cm.moments(frame, ["x", "month", "y"], **kept), y="y", absorb="firm", **options)
    for data in (frame, iter(pieces)):
        fit = cm.regress(data, y="y", x=["x", "month"], absorb="firm", **options)
        assert (fit.terms, fit.n_dropped, fit.notes) == (expected.terms, expected.n_dropped, expected.notes)
        for name in ("coef", "se", "n", "df_resid", "r2"):
            np.testing.assert_allclose(getattr(fit, name), getattr(expected, name), rtol=1e-12)
        new = frame.dropna()[:50]
        np.testing.assert_allclose(fit.predict(new), expected.predict(new), rtol=1e-11)


@pytest.mark.parametrize("by", [None, "region"])
def test_derived_columns_give_the_same_residuals_and_robust_errors(by):
    frame = panel(3000, 200).assign(x=lambda own: own.x + 1e9)
    plain, summed = (
        cm.regress(frame, f"y ~ x + {month}", absorb="firm", by=by, se="HC3")
        for month in ("month", "C(month, contr.sum)")
    )
    np.testing.assert_allclose(summed.se[..., 0], plain.se[..., 0], rtol=1e-12)
    np.testing.assert_allclose(summed.diagnostics().residuals, plain.diagnostics().residuals, atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"by": "region", "se": "HC1"}, {"cluster": "firm"}])
def test_partitions_equal_one_table(options):
    import dask.dataframe as dd

    frame, model = panel(3000, 200), {"formula": "y ~ x + month", "absorb": "firm", **options}
    partitions = dd.from_pandas(frame, npartitions=20).astype({"month": "category"})
    found, expected = cm.regress(partitions, **model), cm.regress(frame, **model)
    assert found.terms == expected.terms
    np.testing.assert_allclose([found.coef, found.se], [expected.coef, expected.se], rtol=1e-11)
