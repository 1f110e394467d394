import itertools
import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats as distributions

import comoment as cm
from comoment._cca.rounding import cca_rounding
from comoment._regression.rounding import regression_rounding
from comoment._stats.printed.read import read_stats


def printed(data, digits=2):
    """The table that a paper would print for `data`."""
    table = pd.DataFrame({"M": data.mean(), "SD": data.std()}).join(data.corr())
    return read_stats(text=table.to_csv(float_format=f"%.{digits}f"), n=len(data))


def least_squares(data, x, y, intercept=True):
    """Every figure that has a range, from the rows."""
    design = data.assign(Intercept=1.0)[["Intercept"] * intercept + x]
    coef = np.linalg.lstsq(design, data[y])[0]
    residual, df = np.sum((data[y] - design @ coef) ** 2), len(data) - len(coef)
    t = coef / np.sqrt(np.linalg.inv(design.T @ design).diagonal() * residual / df)
    r2 = 1 - residual / np.sum((data[y] - intercept * data[y].mean()) ** 2)
    figures = {
        ("r2", "Model"): r2,
        ("f_p", "Model"): distributions.f.sf(r2 / len(x) / (1 - r2) * df, len(x), df),
    }
    for term, b, p in zip(design, coef, 2 * distributions.t.sf(abs(t), df)):
        figures |= {("coef", term): b, ("p", term): p}
    return figures


def canonical(data, x, y):
    left, right = (np.linalg.qr(data[block] - data[block].mean())[0] for block in (x, y))
    return {("correlation", f"Pair {k}"): rho for k, rho in enumerate(np.linalg.svdvals(left.T @ right), 1)}


def synthetic(size=5, rows=60, seed=0):
    random = np.random.default_rng(seed)
    values = (random.normal(size=(rows, size)) + random.normal(size=(rows, 1))) * 2 + 5
    return pd.DataFrame(values).add_prefix("v")


def coverage(cases):
    """The shares of full-precision figures inside the typical and the widest ranges."""
    inside = [
        [low <= truth <= high for low, high in (effect[key].typical, effect[key].widest)]
        for effect, figures in cases
        for key, truth in figures.items()
    ]
    return np.mean(inside, axis=0)


def test_typical_ranges_hold_the_answer_from_real_data_as_often_as_claimed(reference):
    random, cases = np.random.default_rng(0), []
    for name in ("rohwer", "mmreg", "sales", "linnerud") * 30:
        data = pd.read_csv(reference / f"cca/{name}.csv").select_dtypes("number")
        data = data.sample(5, axis=1, random_state=random).sample(frac=0.8, random_state=random)
        table, (y, *x) = printed(data), data.columns
        cases.append((regression_rounding(table, x, y, True), least_squares(data, x, y)))
        cases.append((cca_rounding(table, x[:2], [*x[2:], y]), canonical(data, x[:2], [*x[2:], y])))
    typical, widest = coverage(cases)
    assert 0.92 < typical < 0.98
    assert widest == 1


def test_ranges_are_calibrated_for_terms_derived_from_the_table():
    cases, x, y = [], ["I(v2 + 2 * v3 - 5)", "v1"], "v0 - v4"
    for seed in range(60):
        data = synthetic(seed=seed)
        effect = cm.regress(printed(data), f"{y} ~ {' + '.join(x)}").rounding
        data[x[0]], data[y] = data.v2 + 2 * data.v3 - 5, data.v0 - data.v4
        cases.append((effect, least_squares(data, x, y)))
    typical, widest = coverage(cases)
    assert 0.9 < typical < 0.99
    assert widest == 1


def test_ranges_stay_calibrated_when_a_predictor_is_almost_a_total():
    cases, x = [], ["v1", "v2", "v3", "v4"]
    for seed in range(100):
        data = synthetic(seed=seed).eval("v4 = v1 + v2 + v3 + 0.2 * v4")
        cases.append((regression_rounding(printed(data), x, "v0", True), least_squares(data, x, "v0")))
    typical, widest = coverage(cases)
    assert 0.88 < typical < 0.99
    assert widest > 0.99
    assert any("combination of the others" in note for effect, _ in cases for note in effect.notes)


@pytest.mark.parametrize("intercept", [True, False])
def test_with_many_digits_every_range_closes_on_least_squares(intercept):
    data, x = synthetic(), ["v3", "v1", "v2"]
    effect = regression_rounding(printed(data, 10), x, "v0", intercept)
    expected = least_squares(data, x, "v0", intercept)
    assert {(row.figure, row.term) for row in effect.rows} == set(expected)
    for key, truth in expected.items():
        assert [effect[key].value, *effect[key].widest] == pytest.approx([truth] * 3, rel=1e-6)


def rows_with(corr, sds, means, n):
    """Data that have exactly these statistics."""
    basis = np.linalg.qr(np.c_[np.ones(n), np.random.default_rng(0).normal(size=(n, len(sds)))])[0][:, 1:]
    return pd.DataFrame(
        basis @ np.linalg.cholesky(corr).T * np.sqrt(n - 1) * sds + means, columns=list("abc")
    )


@pytest.mark.parametrize("intercept", [True, False])
def test_the_widest_range_is_that_of_all_corners(intercept):
    table = read_stats(text="M SD a b\na 2.1 1.3\nb -0.7 0.9 .45\nc 4.2 2.4 .52 .41", n=20)
    effect, corners = regression_rounding(table, ["a", "b"], "c", intercept), []
    for signs in itertools.product((-1, 1), repeat=9):
        ab, ac, bc = np.array([0.45, 0.52, 0.41]) + 0.005 * np.array(signs[:3])
        sds, means = np.array([[1.3, 0.9, 2.4], [2.1, -0.7, 4.2]]) + 0.05 * np.reshape(signs[3:], (2, 3))
        data = rows_with([[1, ab, ac], [ab, 1, bc], [ac, bc, 1]], sds, means, 20)
        corners.append(least_squares(data, ["a", "b"], "c", intercept))
    for key, values in pd.DataFrame(corners).items():
        assert effect[key].widest == pytest.approx((values.min(), values.max()), rel=1e-6), key


def test_the_widest_canonical_correlations_are_those_of_all_corners():
    table = read_stats(text="1\n.40 1\n.50 .20 1\n.30 .45 .25 1", n=40)
    effect, corners = cca_rounding(table, ["x0", "x1"], ["x2", "x3"]), []
    for signs in itertools.product((-0.005, 0.005), repeat=6):
        shift = np.zeros((4, 4))
        shift[np.tril_indices(4, -1)] = signs
        r = np.array(table.matrix, float) + shift + shift.T
        product = np.linalg.solve(r[:2, :2], r[:2, 2:]) @ np.linalg.solve(r[2:, 2:], r[2:, :2])
        squares = np.sort(np.linalg.eigvals(product).real)[::-1]
        # With two variables in a set, this F is exact.
        p = distributions.f.sf((np.prod(1 - squares) ** -0.5 - 1) * 72 / 4, 4, 72)
        corners.append([*np.sqrt(squares), p])
    keys = ("correlation", "Pair 1"), ("correlation", "Pair 2"), ("p", "Pair 1")
    for key, values in zip(keys, np.transpose(corners)):
        assert effect[key].widest == pytest.approx((values.min(), values.max()))


def test_the_slope_from_the_raw_attitude_data_is_within_reach_of_its_table(reference):
    table = read_stats(reference / "tables/apa_attitude.txt", n=30)
    advance = regression_rounding(table, table.names[1:], "rating", True)["coef", "advance"]
    assert advance.value == pytest.approx(-0.188103673334)
    assert advance.widest[0] < -0.21706 < advance.typical[1] < advance.widest[1]


def test_a_conclusion_flips_where_the_critical_value_prints_the_same():
    # At n = 30 the critical r is .3610, which leaves 40% of [.355, .365] significant.
    def flips(r):
        return regression_rounding(read_stats(text=f"1\n{r} 1", n=30), ["x0"], "x1", True).flips

    slope, model = flips(".36")
    assert (slope.term, slope.significant, model.term) == ("x0", False, "Model")
    assert slope.share == pytest.approx(0.4, abs=0.03)
    assert flips(".35") == flips(".37") == ()


def test_only_what_the_table_determines_has_a_range():
    def figures(text, n=None):
        return [
            (r.figure, r.term)
            for r in regression_rounding(read_stats(text=text, n=n), ["x0"], "x1", True).rows
        ]

    assert figures("1\n.36 1") == [("std_coef", "x0"), ("r2", "Model")]
    assert figures("2.5\n.36 1.5", n=9) == [("coef", "x0"), ("p", "x0"), ("r2", "Model"), ("f_p", "Model")]


def test_a_constant_variable_gives_a_note_and_no_ranges():
    effect = regression_rounding(read_stats(text="1\n.36 1\nSD 0.00 1.50"), ["x0"], "x1", True)
    assert not effect.rows
    assert "cannot be measured" in effect.notes[0]


def test_a_table_that_is_impossible_as_printed_has_ranges_over_valid_tables():
    table = read_stats(text="1\n.00 1\n.71 .71 1", n=50)
    effect = regression_rounding(table, ["x0", "x1"], "x2", True)
    low, high = effect["r2", "Model"].widest
    assert effect["r2", "Model"].value == 1
    assert np.isnan(effect["p", "x0"].value)
    assert low == pytest.approx(float(2 * Fraction(".705") ** 2 / Fraction("1.005")))
    assert 0.999 < high <= 1


def test_ranges_are_seeded_and_fit_in_json():
    table = printed(synthetic(15))
    first, second = (cca_rounding(table, table.names[:7], table.names[7:]) for _ in range(2))
    assert first == second
    assert json.loads(json.dumps(first.to_dict(), allow_nan=False))["rows"][0]["typical"] == [
        *first.rows[0].typical
    ]
