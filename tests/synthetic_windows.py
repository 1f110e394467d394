"""A synthetic series, and a check of rolling fits against a fit of each window's own rows."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import comoment as cm

MODEL = "y ~ a + b"


def series(rows, seed=0):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows))
    weights = {"w": random.uniform(0.1, 3, rows), "k": random.integers(1, 4, rows)}
    return pd.DataFrame({"a": a, "b": b + a / 2, "y": 1 + a - b + noise * (1 + abs(a)), **weights})


def check_against_slices(fits, slices, formula=MODEL, **options):
    """`slices` has each window's rows, by the row that it ends at."""
    for row, rows in slices.items():
        alone = cm.regress(rows, formula, **options)
        found = [fits.coef[row], fits.se[row], fits.p[row], *fits.conf_int(0.9)[row].T]
        assert_allclose(found, [alone.coef, alone.se, alone.p, *alone.conf_int(0.9).T], rtol=1e-9)
        assert_allclose([fits.r2[row], fits.sigma[row]], [alone.r2, alone.sigma], rtol=1e-11)
        assert fits.n[row] == alone.n


def last(table, rows, ends):
    return {end: table[max(end + 1 - rows, 0) : end + 1] for end in ends}
