"""A synthetic table with a column of each kind, and the check that another source agrees with it."""

import numpy as np
import pandas as pd

import comoment as cm

MODELS = [
    {"y": "y", "x": ["x", "big", "day", "flag"]},
    {"y": "y", "x": ["x", "shop"], "weights": "w"},
    {"formula": "y ~ x * shop + log(w) + C(store)"},
    {"formula": "y ~ poly(x, 2) + scale(w)"},
    {"y": "y", "x": ["x"], "by": ["shop", "store"], "counts": "store"},
]


def sales(rows=600, seed=0):
    """The shops come in falling order, so the baseline is the last to appear."""
    rng = np.random.default_rng(seed)
    x, big = rng.normal(size=rows), 2**60 + rng.integers(0, 100, rows)
    frame = pd.DataFrame(
        {
            "x": x,
            "y": 2 * x + rng.normal(size=rows),
            "w": rng.uniform(0.5, 2, rows),
            "big": pd.array(big, "Int64"),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D"),
            "flag": rng.random(rows) < 0.4,
            "shop": np.array(["web", "mall", "kiosk"])[np.arange(rows) * 3 // rows],
            "store": rng.integers(8, 12, rows),
        }
    )
    frame.loc[::17, "big"] = None
    frame.loc[5::41, "x"] = None
    return frame


def assert_same_fit(data, frame, model):
    found, expected = cm.regress(data, **model), cm.regress(frame, **model)
    assert list(found.terms) == list(expected.terms)
    assert (np.all(found.n == expected.n), found.n_dropped) == (True, expected.n_dropped)
    assert getattr(found, "keys", None) == getattr(expected, "keys", None)
    scale = np.maximum(np.abs(expected.coef), expected.se)
    assert (np.abs(found.coef - expected.coef) <= 1e-12 * scale).all()
    np.testing.assert_allclose(found.se, expected.se, rtol=1e-12)
