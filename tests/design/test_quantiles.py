import functools
import operator

import numpy as np
import pytest

import comoment as cm
from comoment._design.formula.quantiles import QuantileSearch

rng = np.random.default_rng(0)
PROBABILITIES = (0.0, 0.2, 0.5, 0.75, 1.0)
VALUES = {
    "normal": rng.normal(size=5001),
    "tied": rng.integers(-3, 4, 5000) * 1.0,
    "every size": rng.choice([-1, 1], 5000) * 10 ** rng.uniform(-300, 300, 5000),
    "clustered": np.r_[
        1 + rng.integers(0, 3000, 5000) * 2.0**-52, 10 ** rng.uniform(-300, 300, 500), -0.0, 0.0
    ],
    "one": np.array([7.0]),
}


@pytest.mark.parametrize("name", VALUES)
@pytest.mark.parametrize("room", [64, 10_000])
@pytest.mark.parametrize("has_counts", [False, True])
def test_quantiles_are_exact_in_any_room(name, room, has_counts):
    values = VALUES[name]
    counts = np.random.default_rng(1).integers(1, 5, len(values)) if has_counts else None
    search, batches = QuantileSearch(PROBABILITIES, room), np.array_split(np.arange(len(values)), 7)
    while not search.is_done:
        parts = [search.histogram(values[rows], counts[rows] if has_counts else None) for rows in batches]
        total = functools.reduce(operator.add, parts)
        assert len(total.buckets) <= room
        search = search.narrowed(total)
    expected = np.quantile(np.repeat(values, counts if has_counts else 1), PROBABILITIES)
    np.testing.assert_allclose(search.quantiles(), expected, rtol=1e-12)


def test_knots_lie_at_the_quantiles_of_more_values_than_fit_in_the_room():
    x = rng.normal(size=200_001)
    data = {"x": x, "y": np.sin(x)}
    knots = np.quantile(x, [0.25, 0.5, 0.75]).tolist()
    found, expected = cm.regress(data, "y ~ ns(x, df=4)"), cm.regress(data, f"y ~ ns(x, knots={knots})")
    assert found.coef.tolist() == expected.coef.tolist()
