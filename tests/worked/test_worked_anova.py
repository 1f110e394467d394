import contextlib
import itertools
from fractions import Fraction

import pytest
import sympy

import comoment as cm
from comoment import ComomentError

UNKNOWNS = K, DF, MODEL, RESID = sympy.symbols("k df model resid")
FORMULAS = {
    "n": K + DF + 1, "df_model": K, "df_resid": DF, "ss_model": MODEL, "ss_resid": RESID, "ss_total": MODEL + RESID,
    "ms_model": MODEL / K, "ms_resid": RESID / DF, "f": MODEL * DF / (K * RESID), "r2": MODEL / (MODEL + RESID),
}  # fmt: skip
POINT = {K: 3, DF: 16, MODEL: sympy.Rational(641, 7), RESID: sympy.Rational(310, 7)}
TRUTH = {name: formula.subs(POINT) for name, formula in FORMULAS.items()}


def test_any_four_independent_entries_complete_the_table_and_no_others_give_a_wrong_one():
    slopes = sympy.Matrix(list(FORMULAS.values())).jacobian(UNKNOWNS).subs(POINT)
    for places in itertools.combinations(range(len(TRUTH)), 4):
        entries = {name: Fraction(str(TRUTH[name])) for name in (list(TRUTH)[i] for i in places)}
        is_independent = slopes[list(places), :].to_DM().det() != 0
        with contextlib.nullcontext() if is_independent else contextlib.suppress(ComomentError):
            values = cm.worked.anova(**entries).values
            assert all(values[name] == TRUTH[name] for name in TRUTH if is_independent or name in values)


def test_short_decimals_that_divide_exactly_give_the_degrees_of_freedom():
    assert cm.worked.anova(ss_resid=45, ms_resid=1.5, ss_model=9, df_model=2).check(df_resid=30, n=33, f=3).ok


def test_a_programs_rounded_output_is_consistent():
    # R: anova(lm(dist ~ speed, cars))
    solution = cm.worked.anova(ss_model=21185, ms_model=21185.5, ss_resid=11354, ms_resid=236.5, f=89.567)
    assert solution.check(df_resid=48, n=50, r2=0.651, sigma=15.38, f_p="1.49e-12").ok


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (
            {"ss_model": 120, "ss_resid": 30, "ss_total": 151, "n": 12, "df_model": 1},
            "inconsistent.*ss_total",
        ),
        ({"ss_model": 120, "ss_total": 100, "n": 12, "df_model": 1}, "inconsistent.*ss_resid is -20"),
        ({"ss_model": 90, "ms_model": 40, "n": 12, "ss_resid": 3}, "inconsistent.*whole number"),
        ({"n": 12, "df_model": 2, "df_resid": 10}, "inconsistent"),
        ({"ss_model": 120, "ss_resid": 30, "n": 12}, "not enough.*df_model"),
        ({"ss_model": 120, "df_model": 2, "n": 12}, "not enough.*ss_resid"),
        ({}, "not enough"),
        ({"n": 2}, "inconsistent.*df_total ≥ 2"),
        ({"r2": 0.5, "adj_r2": 0.7}, 'inconsistent.*adj_r2 ≤ r2.*"r2" and "adj_r2"'),
        ({"r2": 0.5, "adj_r2": 0.5}, "not enough"),
        ({"ms_model": 200, "ss_total": 100}, "inconsistent.*ms_model ≤ ss_total"),
        ({"sigma": 12, "ss_total": 100, "df_model": 2}, 'inconsistent.*ms_resid ≤ ss_total.*"sigma"'),
        ({"ms_resid": 50, "ss_total": 100}, "not enough"),
        ({"f": 2, "adj_r2": -0.5}, "inconsistent.*f > 1"),
        ({"f": 0, "r2": 0.5}, "inconsistent.*f = 0"),
        ({"f": "0.00", "r2": 0.5}, "not enough"),
        ({"r2": 1, "ms_resid": 3}, "inconsistent.*r2 = 1"),
        ({"r2": "1.000", "ms_resid": 3}, "not enough"),
    ],
)
def test_a_refusal_says_which_entries(entries, message):
    with pytest.raises(ComomentError, match=message):
        cm.worked.anova(**entries)


@pytest.mark.parametrize("third", [{"ss_total": 160}, {"f": 30}, {"r2": "3/4"}, {"adj_r2": "29/40"}])
def test_the_residual_standard_error_may_be_one_of_the_entries(third):
    solution = cm.worked.anova(sigma=2, n=12, df_model=1, **third)
    assert [solution.values[name] for name in ("ms_resid", "ss_resid", "ss_model")] == [4, 40, 120]
    assert "MS_E = s² = 2² = 4" in str(solution)


def test_a_huge_entry_is_refused_by_its_length():
    with pytest.raises(ComomentError, match="60 digits"):
        cm.worked.anova(ss_model="1e400", ss_total=3, n=12, df_model=1)


@pytest.mark.parametrize(
    "zero", [{"ss_model": 0}, {"ms_model": 0.0}, {"f": 0}, {"r2": 0}, {"ss_resid": 28}, {"adj_r2": "-0.143"}]
)
def test_a_regression_may_explain_nothing(zero):
    values = cm.worked.anova(n=9, df_model=1, ss_total=28, **zero).values
    assert [values[name] for name in ("ss_model", "ms_resid", "f", "r2")] == [0, 4, 0, 0]
    assert float(values["f_p"]) == 1


@pytest.mark.parametrize("lang", ["en", "ja"])
@pytest.mark.parametrize(
    "perfect",
    [{"ss_resid": 0}, {"ms_resid": 0.0}, {"sigma": 0}, {"r2": 1}, {"adj_r2": 1.0}, {"ss_model": 28}],
)
def test_a_perfect_fit_has_its_table_and_no_test(perfect, lang):
    solution = cm.worked.anova(n=9, df_model=2, ss_total=28, lang=lang, **perfect)
    assert solution.check(ss_resid=0, ms_model=14, r2=1, adj_r2=1, sigma=0).ok
    assert not solution.check(ss_resid=3, ms_model=7, r2=0.5).ok
    assert not {"f", "f_p"} & set(solution.values)
    assert {"en": "The fit is perfect", "ja": "完全に当てはまって"}[lang] in str(solution)


def test_an_r2_that_only_rounds_to_one_keeps_its_test():
    values = cm.worked.anova(n=12, df_model=1, ss_total=50, r2="1.000", f=500000).values
    assert values["ms_resid"] == sympy.Rational(50, 500000)
    assert 0 < values["f_p"] < 1e-20


@pytest.mark.parametrize(
    "entries",
    [
        {"ss_model": 0, "ss_resid": 0},
        {"r2": 1, "f": 30},
        {"r2": 0, "f": 30},
        {"ss_resid": 0, "ss_model": 5, "f": 30},
        {"r2": 1, "ss_model": 5, "ss_resid": 1},
        {"r2": "1.001"},
        {"r2": "-0.001"},
    ],
)
def test_entries_that_contradict_a_zero_are_refused(entries):
    with pytest.raises(ComomentError, match="inconsistent"):
        cm.worked.anova(n=12, df_model=1, **entries)
