"""The quick look that spares ordinary data the search for a correlation matrix."""

import numpy as np
import pandas as pd
import pytest

import comoment as cm
from comoment._design.sanity import check_not_a_matrix
from comoment._sources.memory import as_table
from comoment._stats.printed import mistaken


def random_table(rng):
    """A matrix or a triangle, perhaps with labels, margins or a stray cell; or just counts."""
    size = rng.integers(2, 7)
    values = (np.corrcoef if rng.random() < 0.5 else np.cov)(rng.normal(size=(size, 30))).round(2)
    match rng.integers(6):
        case 0:
            values[np.triu_indices(size, rng.integers(2))] = np.nan
        case 1:
            values[rng.integers(size), rng.integers(size)] = 7
        case 2:
            values = rng.integers(0, 3, (size, size)).astype(float)
    values = np.vstack([values, rng.normal(size=(rng.choice([0, 0, 2, size + 1]), size))])
    values = np.hstack([rng.normal(size=(len(values), rng.integers(3))), values])
    table = {f"v{place}": column.tolist() for place, column in enumerate(values.T)}
    if rng.random() < 0.4:
        prefix = rng.choice(["V", "other ", ""])
        table["label"] = [f"{prefix}{place}" for place in range(len(values))]
    return table


def test_the_quick_look_passes_no_matrix_that_the_search_would_find():
    rng, matrices = np.random.default_rng(0), 0
    for _ in range(600):
        table = random_table(rng)
        if mistaken.looks_like_matrix(table):
            matrices += 1
            with pytest.raises(cm.ComomentError, match="matrix"):
                check_not_a_matrix(as_table(table), len(table["v0"]))
    assert matrices > 100


@pytest.mark.parametrize("width", [3, 15])
def test_ordinary_rows_are_not_searched(width, monkeypatch):
    monkeypatch.setattr(mistaken, "looks_like_matrix", None)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, width))).add_prefix("x")
    assert cm.regress(frame.assign(shop=["web", "mall"] * 10, day="2024-01-31"), y="x0").n == 20
