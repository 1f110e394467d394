import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from exact import digits, least_squares, uneven_pieces

import comoment as cm

rng = np.random.default_rng(0)
N = 1400
LEVELS = [f"L{number:02}" for number in range(14)]
CODES = np.sort(rng.integers(0, 14, N))[::-1]  # so that the baseline appears last
A = 1e6 + rng.standard_normal(N)
TABLE = {"g": np.array(LEVELS)[CODES], "a": A, "y": A + CODES + 1e-5 * rng.standard_normal(N)}
DUMMIES = [CODES == code for code in range(1, 14)]


@pytest.mark.parametrize("wrap", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_levels_may_first_appear_late_or_in_another_summary(wrap):
    exact, pieces = least_squares([*DUMMIES, A], TABLE["y"]), [wrap(piece) for piece in uneven_pieces(TABLE)]
    for data in (wrap(TABLE), pieces, [cm.moments(piece, ["g", "a", "y"]) for piece in pieces]):
        fit = cm.regress(data, y="y", x=["g", "a"])
        assert fit.terms[1:-1] == [f"g[{level}]" for level in LEVELS[1:]]
        assert digits(fit, exact) >= 12


def test_weighted_shuffled_interactions_are_exact():
    order, weights = rng.permutation(N), 10 ** rng.uniform(-3, 3, N)
    shuffled = {name: values[order] for name, values in TABLE.items()}
    exact = least_squares([*DUMMIES, A, *[dummy * A for dummy in DUMMIES]], TABLE["y"], weights)
    assert digits(cm.regress(shuffled, "y ~ g * a", weights=weights[order]), exact) >= 7  # κ is 1e11


def test_the_first_declared_level_that_has_rows_is_the_baseline():
    order, labels, y = (
        ["none", "low", "mid", "high"],
        ["mid", "high", "low", "low", None, "none"],
        [2, 5, 1, 1, 9, None],
    )
    ordered = pd.Categorical(labels, order, ordered=True)
    for g in (pd.Categorical(labels, order), pl.Series(labels, dtype=pl.Enum(order)), pa.array(ordered)):
        fit = cm.regress({"g": g, "y": y}, y="y")
        assert dict(zip(fit.terms, fit.coef)) == {"Intercept": 1, "g[mid]": 1, "g[high]": 4}
        assert fit.n_dropped == 2
    with pytest.raises(cm.ComomentError, match='"none", which the model was not fitted on'):
        fit.predict({"g": ["low", "none"]})


def test_a_formula_can_choose_the_baseline():
    data = {"k": [4, 4, 6.0, 10], "y": [1, 1, 2, 5]}
    assert cm.regress(data, "y ~ C(k, contr.treatment(6))").coef.tolist() == [2, -1, 3]
    assert cm.regress(data, "y ~ C(k, levels=[10, 6, 4])").coef.tolist() == [5, -3, -4]


def test_an_identifier_is_refused_as_a_category():
    with pytest.raises(cm.ComomentError, match="more than 2,000 levels"):
        cm.regress({"id": [f"u{number}" for number in range(3000)], "y": range(3000)}, y="y", x="id")


def test_integer_powers_do_not_wrap_and_a_caret_is_a_power():
    x = np.arange(40_000, 40_100, dtype=np.int32)
    exact = least_squares([x.astype(float) ** 3 + 1], A[:100])
    for term in ("I(x**3 + 1)", "I(x^3 + 1)", "{np.power(x, 3) + 1}"):
        assert digits(cm.regress({"x": x, "y": A[:100]}, f"y ~ {term}"), exact) >= 12


def test_dots_backticks_and_label_comparisons():
    data = {"unit price": A, "Sepal.Length": A**2, "g": TABLE["g"], "y": TABLE["y"]}
    assert cm.regress(data, "y ~ . - g").terms[1:] == ["unit price", "Sepal.Length"]
    fit = cm.regress(
        data, "y ~ log(`unit price`) + I(g == 'L03') + sqrt(Sepal.Length):as.numeric(g != 'L03')"
    )
    exact = least_squares([np.log(A), CODES == 3, np.sqrt(A**2) * (CODES != 3)], TABLE["y"])
    assert digits(fit, exact) >= 12


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ I(a - a.mean())", "row by row"),
        ("y ~ np.cumsum(a)", "row by row"),
        ("y ~ I(__import__('os'))", "row by row"),
        ("y ~ I(__import__('os').getcwd())", "cannot be read"),
        ("y ~ log(a - 1e6)", "undefined"),
        ("y ~ log(g)", "holds text"),
        ("y ~ a | g", "absorb"),
        ("y ~ a +", "cannot be read"),
        ("y ~ (a", "cannot be read"),
        ("y ~ C(g, contr.helmert)", "contr.treatment"),
        ("y ~ poly(I(a > 0), 2)", "distinct values"),
        ("y ~ 2:a", "multiplies"),
        ("y ~ y + a", "both the response and a predictor"),
        ("a + g", "no response"),
        ("y ~ aa", 'nearest: "a"'),
    ],
)
def test_what_batches_could_change_or_cannot_be_read_is_refused(formula, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.regress(TABLE, formula)


def test_learned_transforms_need_all_the_rows():
    with pytest.raises(cm.ComomentError, match="only once"):
        cm.regress(iter([TABLE]), "y ~ scale(a)")
    with pytest.raises(cm.ComomentError, match="different rows"):
        sum(cm.moments(piece, formula="y ~ scale(a)") for piece in uneven_pieces(TABLE)[-2:])


def test_a_summary_gives_only_the_terms_that_it_holds():
    summary = cm.moments(TABLE, ["g", "a", "y"])
    assert cm.regress(summary, "y ~ C(g) + a").terms == cm.regress(summary, y="y", x=summary.names[:-1]).terms
    with pytest.raises(cm.ComomentError, match="formula="):
        cm.regress(summary, "y ~ log(a)")


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ g:a", "y ~ C(g) + a"])
def test_a_batch_whose_category_is_all_missing_is_dropped(formula):
    blank = pd.DataFrame({"g": [None, None], "a": [1, 2], "y": [1e9, -1e9]})
    fit = cm.regress([pd.DataFrame(TABLE), blank], formula)
    assert (fit.n, fit.n_dropped) == (N, 2)


def test_an_arrow_dictionary_of_numbers_is_a_category():
    table = pa.table({"k": pa.array([10, 4, 4, 6]).dictionary_encode(), "y": [5, 1, 1, 2]})
    for data in (table, table.to_reader()):
        fit = cm.regress(data, y="y")
        assert dict(zip(fit.terms, fit.coef)) == {"Intercept": 1, "k[6]": 1, "k[10]": 4}
