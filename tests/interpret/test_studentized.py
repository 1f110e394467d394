import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from comoment._numerics.studentized import tukey_critical, tukey_p


@pytest.mark.parametrize("df", [1, 4, 30, 5000])
@pytest.mark.parametrize("k", [3, 12, 300])
def test_the_tail_agrees_with_scipy(k, df):
    t = np.array([0.5, 2.5, 4.0])
    assert_allclose(
        tukey_p(t, k, df), stats.studentized_range.sf(t * math.sqrt(2), k, df), rtol=1e-9, atol=1e-10
    )
    assert_allclose(tukey_p(np.array([tukey_critical(0.95, k, df), 0]), k, df), [0.05, 1], rtol=1e-11)


def test_a_far_tail_reaches_bonferronis_bound():
    t = np.array([20.0, 30.0])
    assert_allclose(tukey_p(t, 5, 1e9), 10 * 2 * stats.t.sf(t, 1e9), rtol=1e-9)
