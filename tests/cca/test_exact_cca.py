"""Inputs that break ordinary code, against exact co-moments and a 120-digit solution."""

import math

import mpmath as mp
import numpy as np
import pytest
from exact import dot, fractions, uneven_pieces
from hard_cases import CASES, promised_digits, table_of

import comoment as cm


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(120):
        yield


def exact_cca(table, x, y, z=()):
    """The correlations, and the standardized weights of x and of y."""
    columns = [fractions(table[name]) for name in (*z, *x, *y)]
    ones = fractions(np.ones(len(columns[0])))
    weights = fractions(table["w"]) if "w" in table else None
    sums, total = [dot(column, ones, weights) for column in columns], dot(ones, ones, weights)
    cells = [
        [dot(a, b, weights) - s * t / total for b, t in zip(columns, sums)] for a, s in zip(columns, sums)
    ]
    r, k, p = (
        unit_diagonal(mp.matrix([[mp.mpf(c.numerator) / c.denominator for c in row] for row in cells])),
        len(z),
        len(x),
    )
    if z:
        r = unit_diagonal(r[k:, k:] - r[k:, :k] * r[:k, :k] ** -1 * r[:k, k:])
    for_x, for_y = mp.cholesky(r[:p, :p]) ** -1, mp.cholesky(r[p:, p:]) ** -1
    left, rho, right = mp.svd_r(for_x * r[:p, p:] * for_y.T)
    return list(rho), *(np.array(m.tolist(), float) for m in (for_x.T * left, for_y.T * right.T))


def unit_diagonal(matrix):
    scales = mp.diag([matrix[i, i] ** -0.5 for i in range(matrix.rows)])
    return scales * matrix * scales


def whole_and_merged(table):
    weights = "w" if "w" in table else None
    merged = sum(cm.moments(piece, weights=weights) for piece in uneven_pieces(table))
    return [(table, weights), (merged, None)]


@pytest.mark.parametrize("name", CASES)
def test_hard_inputs_keep_the_promised_digits(name):
    table = table_of(name)
    tolerance, x = 10 ** -promised_digits(table), [column for column in table if column not in ("y", "w")]
    table["v"], table["r"] = np.random.default_rng(1).standard_normal((2, len(table["y"])))
    for sets in [(x, ["y", "v"], []), (["v", "y"], [*x, "r"], []), (["y", "r"], ["v"], x)]:
        expected = np.array(exact_cca(table, *sets)[0], float)
        for data, weights in whole_and_merged(table):
            cc = cm.cca(data, x=sets[0], y=sets[1], partial=sets[2], weights=weights)
            assert cc.aliased == []
            assert cc.correlations == pytest.approx(expected, abs=tolerance, rel=0)


@pytest.mark.parametrize("name", CASES)
def test_variates_of_hard_inputs_have_variance_one_and_the_fitted_correlations(name):
    table = table_of(name)
    x, w = [column for column in table if column not in ("y", "w")], table.get("w")
    cc = cm.cca(table, x=x, y="y", weights="w" if "w" in table else None)
    cov = np.cov(np.hstack(cc.transform()).T, aweights=w, ddof=0) * cc.n / (cc.n - 1)
    rho = cc.correlations[0]
    assert cov == pytest.approx(np.array([[1, rho], [rho, 1]]), abs=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_a_vanishing_penalty_gives_the_exact_correlations_of_hard_inputs(name):
    table = table_of(name)
    x = [column for column in table if column not in ("y", "w")]
    cc = cm.cca(table, x=x, y="y", weights="w" if "w" in table else None, ridge=1e-40)
    assert cc.correlations == pytest.approx(np.array(exact_cca(table, x, ["y"])[0], float), abs=1e-5)


def test_correlations_within_1e_10_of_one_keep_their_tests_and_weights():
    a, b, c, d, e, g = np.random.default_rng(0).standard_normal((6, 500))
    table = {"a": a, "b": a + b, "c": c - b, "d": a + 2e-10**0.5 * d, "e": a + b + 1e-4 * e, "g": c + g}
    rho, x_weights, y_weights = exact_cca(table, "abc", "deg")
    rest = [1 - r**2 for r in rho]
    assert 1e-11 < 1 - rho[0] < 2e-10
    for data, _ in whole_and_merged(table):
        cc = cm.cca(data, x=list("abc"), y=list("deg"))
        signs = np.sign((cc.x_std_weights * x_weights).sum(axis=0))
        assert cc.x_std_weights * signs == pytest.approx(x_weights, abs=1e-10)
        assert cc.y_std_weights * signs == pytest.approx(y_weights, abs=1e-10)
        wilks = [float(mp.fprod(rest[k:])) for k in range(3)]
        assert [test.statistic for test in cc.sequential] == pytest.approx(wilks, rel=1e-11, abs=0)
        assert cc.tests["roy"].statistic == pytest.approx(float(1 / rest[0] - 1), rel=1e-11)
        assert cc.tests["hotelling_lawley"].statistic == pytest.approx(
            float(sum(1 / r - 1 for r in rest)), rel=1e-11
        )
        assert cc.correlation_se == pytest.approx(np.array(rest, float) / 499**0.5, rel=1e-11, abs=0)


def test_tiny_p_values_are_not_zero():
    a, e = np.random.default_rng(0).standard_normal((2, 600))
    table = {"a": a, "y": a + 0.5 * e}
    expected = float(mp.betainc(299, 0.5, 0, 1 - exact_cca(table, "a", "y")[0][0] ** 2, regularized=True))
    assert 0 < expected < 1e-190
    for test in cm.cca(table, x="a", y="y").tests.values():
        assert (test.p, test.kind) == (pytest.approx(expected, rel=1e-9, abs=0), "exact")


@pytest.mark.large
def test_wide_sets_keep_eleven_digits():
    rng = np.random.default_rng(0)
    values = rng.integers(-1000, 1000, (4200, 32)) + rng.integers(-300, 300, (4200, 1)) + 10**6
    table = {f"c{at}": column * 0.1 for at, column in enumerate(values.T)}
    x, y = list(table)[:29], list(table)[29:]
    expected = np.array(exact_cca(table, x, y)[0], float)
    assert cm.cca(table, x=x, y=y).correlations == pytest.approx(expected, abs=1e-11, rel=0)


EXTRAS = {
    "constant": lambda t: np.full(len(t["a"]), 0.1),
    "duplicate": lambda t: t["a"].copy(),
    "total": lambda t: t["a"] + t["b"],
    "float32 total": lambda t: t["a"].astype(np.float32) + t["b"].astype(np.float32),
    "last dummy": lambda t: 1 - t["dummy"],
}


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("kind", EXTRAS)
def test_an_aliased_column_is_named_and_changes_nothing(kind, swapped):
    a, b, *others = np.random.default_rng(0).standard_normal((6, 200))
    table = {"a": a + 3, "b": b, "dummy": 1 * (others[0] > 0)} | dict(zip("defg", a + others))
    table["extra"], own, other = EXTRAS[kind](table), ["a", "b", "dummy"], list("defg")
    expected = np.array(exact_cca(table, own, other)[0], float)
    for data, _ in whole_and_merged(table):
        sets = dict(zip("yx" if swapped else "xy", ([*own, "extra"], other)))
        cc = cm.cca(data, **sets)
        assert cc.aliased == ["extra"]
        assert cc.correlations == pytest.approx(expected, abs=1e-12)
        assert np.isnan((cc.y_weights if swapped else cc.x_weights)[-1]).all()
        assert cc.tests["wilks"].df1 == 12
        assert any("extra" in note for note in cc.notes)
    assert cm.cca(table, **sets, permutations=99, folds=4).permutation_p.shape == (3,)
    held = [cm.cca(table, x=x, y=other, folds=4).held_out_correlations for x in (own, [*own, "extra"])]
    assert held[1] == pytest.approx(held[0], abs=1e-5)


def test_a_variable_that_both_sets_determine_gives_a_correlation_of_exactly_one():
    a, b, c = np.random.default_rng(0).standard_normal((3, 50))
    cc = cm.cca({"a": a, "b": b, "c": c, "total": a + b}, x=["a", "b"], y=["c", "total"])
    assert (cc.correlations[0], cc.sequential[0].p, cc.aliased) == (1, 0, [])
    assert 0 < cc.sequential[1].p < 1
    assert any("correlation is 1" in note for note in cc.notes)


@pytest.mark.parametrize(("rows", "confounds"), [(7, 0), (3, 0), (1, 0), (0, 0), (9, 2)])
def test_too_few_rows_are_refused_with_the_remedy(rows, confounds):
    values = np.random.default_rng(0).standard_normal((rows, 7 + confounds))
    with pytest.raises(cm.ComomentError, match="ridge=" if rows else "no complete rows"):
        cm.cca(x=values[:, :4], y=values[:, 4:7], partial=values[:, 7:] if confounds else None)


def test_one_more_row_than_variables_is_enough():
    table = dict(zip("abcdefg", np.random.default_rng(0).standard_normal((7, 8))))
    cc = cm.cca(table, x=list("abcd"), y=list("efg"))
    assert cc.correlations == pytest.approx(np.array(exact_cca(table, "abcd", "efg")[0], float), abs=1e-12)
    assert math.isnan(cc.tests["hotelling_lawley"].p)
    assert any("Hotelling" in note for note in cc.notes)


def contrasts():
    """Columns of ±1 that are exactly uncorrelated."""
    return np.array([[(-1) ** (row & column).bit_count() for column in range(1, 7)] for row in range(32)])


def test_uncorrelated_sets_give_zeros_and_p_of_one():
    cc = cm.cca(x=contrasts()[:, :2], y=contrasts()[:, 2:], permutations=99)
    assert cc.correlations.tolist() == [0, 0]
    assert {test.p for test in [*cc.sequential, *cc.tests.values()]} | set(cc.permutation_p) == {1}
    assert np.cov(np.hstack(cc.transform()).T) == pytest.approx(np.eye(4), abs=1e-14)
    assert any("not unique" in note for note in cc.notes)


@pytest.mark.parametrize(("noise", "rho"), [(4, 0.6), (0.875, 0.96)])
def test_tied_correlations_get_valid_weights_and_a_note(noise, rho):
    x = contrasts()[:, :3]
    cc = cm.cca(x=x @ np.triu(np.ones((3, 3))), y=3 * x + noise * contrasts()[:, 3:])
    assert cc.correlations == pytest.approx([rho] * 3, abs=1e-15)
    expected = np.kron([[1, rho], [rho, 1]], np.eye(3))
    assert np.cov(np.hstack(cc.transform()).T) == pytest.approx(expected, abs=1e-14)
    assert any("not unique" in note for note in cc.notes)
