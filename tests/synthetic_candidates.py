"""Synthetic tables of candidates to select from."""

import numpy as np
import pandas as pd

METHODS = ["best", "forward", "backward"]


def sample(rows, columns, seed=0, shared=1.0, noise=2.0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns)) + shared * rng.standard_normal((rows, 1))
    frame = pd.DataFrame(X).add_prefix("x")
    return frame.assign(y=X[:, :4] @ [1, -1, 0.5, 0.3] + noise * rng.standard_normal(rows))


def mixed(seed):
    rng = np.random.default_rng(seed)
    frame = sample(70, 5, seed)
    for name, levels in {"a": "pqr", "b": "st", "c": "uvwxy"}.items():
        frame[name] = rng.choice(list(levels), 70)
    frame["flag"] = rng.random(70) < 0.5
    frame["total"], frame["copy"], frame["one"] = frame.x0 + frame.x1, -2.54 * frame.x2, 1.0
    frame["y"] += (frame.a == "q") * (1 + frame.x0) + (frame.c == "w") * rng.uniform(0, 3)
    return frame


def equal_slopes(rows, columns, seed=0):
    X = np.random.default_rng(seed).standard_normal((rows, columns + 1))
    return X[:, :-1], X.sum(axis=1)
