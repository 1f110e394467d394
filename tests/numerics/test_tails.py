"""Tails against mpmath, which sums their power series in as many digits as each needs."""

import itertools
import math

import mpmath
import numpy as np
import pytest
import scipy.special

from comoment import ComomentError
from comoment._numerics import tails

DFS = [0.1, 0.5, 1, 2, 2.7, 5, 23.5, 24.5, 100, 1234.5, 1e5, 3e7, 1e10, 1e15]


def beta_tail(a, b, z):
    """Iₓ(a, b) at x = a / (a + z), from a series of positive terms."""

    def series(a, b, x):
        front = a * mpmath.log(x) + b * mpmath.log1p(-x) - mpmath.log(a * mpmath.beta(a, b))
        term = total = mpmath.mpf(1)
        for n in itertools.count():
            term *= (a + b + n) / (a + 1 + n) * x
            total += term
            if term < total * mpmath.eps:
                return mpmath.exp(front) * total

    x = a / (a + z)
    return series(a, b, x) if (x < 0.9 and z > b) or x < 0.1 else 1 - series(b, a, z / (a + z))


def exact(f, df1, df2, about):
    """`about` is only the size of the answer: a small one found as 1 − a large one needs more digits."""
    with mpmath.workdps(60 - int(math.log10(about))):
        a, b = mpmath.mpf(df2) / 2, mpmath.mpf(df1) / 2
        return beta_tail(a, b, b * f())


def assert_precise(found, expected):
    """A tail is e^−w, so a few roundings of w cost w times as many in the result."""
    assert abs(found / expected - 1) < 2e-14 + 8e-16 * -math.log(expected), (found, float(expected))


@pytest.mark.parametrize("df", DFS)
def test_t_keeps_its_precision_into_the_far_tail(df):
    values = [1e-9, 0.3, 0.99, 1.7, 1.75, 2.5, 6, 15, 37, 1e3, 1e9, 1e40, 1e99, 1e101, 1e170, 1e290]
    for t, p in zip(values, tails.t_p(values, df)):
        if df / 2 * float(mpmath.log1p(mpmath.mpf(t) ** 2 / df)) > 760:
            assert p == 0
        elif p > 1e-300:
            assert_precise(p, exact(lambda t=t: mpmath.mpf(t) ** 2, 1, df, p))
            assert tails.t_p(-t, df) == p


@pytest.mark.parametrize("df1", [0.5, 1, 2, 3.3, 10, 199, 5000])
def test_f_keeps_its_precision_into_the_far_tail(df1):
    random = np.random.default_rng(int(df1))
    for df2 in DFS:
        spread = math.sqrt(2 / df1 + 2 / df2)
        values = [1, *np.exp(np.minimum(spread * random.uniform([-5, -1, 0, 2, 5], [-1, 0, 2, 5, 30]), 700))]
        for f, p in zip(values, tails.f_p(values, df1, df2)):
            if p > 1e-300:
                assert_precise(p, exact(lambda f=f: mpmath.mpf(f), df1, df2, p))
            else:
                assert scipy.special.fdtrc(df1, df2, f) < 1e-290


@pytest.mark.parametrize(("df1", "df2"), [(1e6, 1e6), (2e5, 1e12), (1e12, 3), (1e7, 4e4)])
def test_f_with_many_degrees_of_freedom_on_top(df1, df2):
    for deviations in (-3, 0, 0.1, 2, 12):
        f = math.exp(deviations * math.sqrt(2 / df1 + 2 / df2))
        p = tails.f_p(f, df1, df2)
        assert_precise(p, exact(lambda f=f: mpmath.mpf(f), df1, df2, p))


@pytest.mark.parametrize("df", [0.5, 1, 2, 7.25, 60, 3000, 1e6])
def test_chi2_keeps_its_precision_into_the_far_tail(df):
    for chi2 in [df / 100, *(df + np.array([-0.4, 0, 1, 4, 12, 30]) * math.sqrt(2 * df)), df + 1300]:
        with mpmath.workdps(40):
            expected = mpmath.gammainc(df / 2, chi2 / 2, regularized=True)
        assert_precise(tails.chi2_p(chi2, df), expected)


@pytest.mark.parametrize("df", DFS)
def test_a_critical_value_is_within_rounding_of_the_true_one(df):
    for level in (1e-20, 1e-3, 0.5, 0.51, 0.9, 0.95, 0.999, 1 - 1e-9, 1 - 2**-53):
        t, margin = tails.t_critical(level, df), 1e-14 / min(df, 1)
        low, high = (
            exact(lambda side=side, t=t: (mpmath.mpf(t) * (1 + side)) ** 2, 1, df, 1e-20)
            for side in (margin, -margin)
        )
        with mpmath.workdps(80):
            assert low < 1 - mpmath.mpf(level) < high, level


@pytest.mark.parametrize("df", [1, 2.7, 30, 1e5, 1e15])
def test_a_critical_value_far_into_the_tail_has_that_tail(df):
    for p in (0.7, 0.05, 1e-12, 1e-40, 1e-290):
        t = tails.t_beyond(p, df)
        assert_precise(p, exact(lambda t=t: mpmath.mpf(t) ** 2, 1, df, p))


def test_infinite_degrees_of_freedom_give_the_normal_distribution():
    for t in (0.5, 2, 30):
        assert_precise(tails.t_p(t, np.inf), mpmath.erfc(t / mpmath.sqrt(2)))
    assert tails.t_critical(0.95, np.inf) == pytest.approx(1.959963984540054, rel=1e-15)
    assert tails.t_critical(1e-300, np.inf) == pytest.approx(
        math.sqrt(math.pi / 2) * 1e-300, rel=1e-13, abs=0
    )


def test_the_ends_of_the_range():
    ends, expected = [0, np.inf, np.nan], [1, 0, np.nan]
    for df in (0.5, 3, 1e20, np.inf):
        np.testing.assert_array_equal(tails.t_p(ends, df), expected)
        np.testing.assert_array_equal(tails.f_p(ends, 4, df), expected)
    np.testing.assert_array_equal(tails.chi2_p(ends, 4), expected)
    assert tails.f_p(1e300, 7, 2) == pytest.approx(1e-300, rel=1e-12, abs=0)
    assert tails.t_critical(0.999999, 0.001) == np.inf


def test_degrees_of_freedom_that_are_not_positive_give_nan():
    bad = [0, -1, np.nan]
    found = [tails.t_p(1, bad), tails.f_p(1, bad, 3), tails.f_p(1, 3, bad), tails.chi2_p(1, bad)]
    assert np.isnan([*found, tails.t_critical(0.9, bad), tails.t_critical(0.1, bad)]).all()


@pytest.mark.parametrize("groups", [0, 1, 99, 100, 6666, 6667, 20_000])
def test_arrays_broadcast_whatever_their_size_and_order(groups):
    random = np.random.default_rng(0)
    t, df = 3 * random.standard_normal((3, groups)).T, random.integers(1, 40, (groups, 1))
    np.testing.assert_allclose(
        tails.t_p(t, df), 2 * scipy.special.stdtr(df, -abs(t)), rtol=1e-11, strict=True
    )
    np.testing.assert_allclose(tails.f_p(t**2, 2, df), scipy.special.fdtrc(2, df, t**2), rtol=1e-11)
    np.testing.assert_allclose(
        tails.t_critical(0.9, df), scipy.special.stdtrit(df, 0.95), rtol=1e-11, strict=True
    )


def test_numbers_give_a_number():
    assert isinstance(tails.t_p(1, 1), float)
    assert tails.t_p(1, 1) == pytest.approx(0.5, rel=1e-15)


@pytest.mark.parametrize("level", [0, 1, 95, np.nan, "0.9"])
def test_a_level_outside_zero_to_one_is_refused(level):
    with pytest.raises(ComomentError, match="between 0 and 1"):
        tails.t_critical(level, 5)
