"""A synthetic table, and the options and figures that the laws of regression range over."""

import numpy as np
import pandas as pd


def stores(rows=420, seed=0):
    """Region "north" lacks the baseline channel, and "tiny" has too few rows for anything."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.standard_normal((3, rows))
    region = rng.choice(["east", "north", "west"], rows)
    channel = np.where(region == "north", rng.choice(list("qrs"), rows), rng.choice(list("pqrs"), rows))
    frame = pd.DataFrame({"a": a + 1e6 * (region == "west"), "b": b, "channel": channel, "region": region})
    frame["firm"], frame["year"] = rng.integers(0, 30, rows), rng.integers(2000, 2012, rows)
    frame["state"] = frame.firm // 2
    frame["w"], frame["k"] = rng.uniform(0.2, 3, rows), rng.integers(0, 4, rows)
    frame["y"] = 2 * a + noise * np.exp(b / 2) + frame.firm / 10
    frame["z"] = 1e-120 * (b - a + rng.standard_normal(rows))
    frame.loc[::23, "b"] = np.nan
    frame.loc[7::50, "region"] = None
    frame.loc[2, ["region", "k"]] = "tiny", 1
    return frame


ESTIMATORS = [
    {},
    {"intercept": False},
    *({"se": name} for name in ("HC0", "HC1", "HC2", "HC3")),
    {"cluster": "firm"},
    {"absorb": "firm"},
    {"absorb": "firm", "se": "HC3"},
    {"absorb": "firm", "cluster": "firm"},
    {"absorb": "firm", "cluster": "state"},
    {"absorb": "firm", "cluster": "year"},
    {"absorb": "firm", "ridge": 0.2},
    {"ridge": 0.2},
    {"ridge": "cv", "folds": 4, "seed": 3},
]
WEIGHTINGS = [{}, {"weights": "w"}, {"counts": "k"}]
FIGURES = (
    "coef",
    "se",
    "t",
    "p",
    "std_coef",
    "vif",
    "vcov",
    "n",
    "df_resid",
    "r2",
    "sigma",
    "f",
    "aic",
    "ridge",
)


def named(options):
    return ",".join(f"{name}={value}" for name, value in options.items()) or "plain"


def close(found, expected):
    scale = np.nanmax(np.abs(np.append(expected, 0)))
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-13 * scale)
