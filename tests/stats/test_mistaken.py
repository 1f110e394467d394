import numpy as np
import pandas as pd
import polars as pl
import pytest

from comoment._stats.printed.mistaken import looks_like_matrix


def columns(frame):
    return {str(name): [None if pd.isna(cell) else cell for cell in cells] for name, cells in frame.items()}


@pytest.mark.parametrize("size", [2, 3, 4, 9])
@pytest.mark.parametrize("method", ["corr", "cov"])
@pytest.mark.parametrize("side", [None, np.tril, np.triu])
@pytest.mark.parametrize("margins", [None, "rows", "columns"])
@pytest.mark.parametrize("labels", [True, False])
def test_a_matrix_is_recognized(size, method, side, margins, labels):
    data = pd.DataFrame(np.random.default_rng(size + 10).normal(5, 3, size=(30, size))).add_prefix("v")
    table = getattr(data, method)().round(2)
    table = table.where(side(np.ones((size, size), bool))) if side else table
    extra = pd.DataFrame({"M": data.mean(), "SD": data.std()})
    if margins:
        table = pd.concat([table, extra.T]) if margins == "rows" else extra.join(table)
    # Unlabelled, a few cells in a corner could be anything.
    too_little = size == 2 and not labels and (margins or (side and method == "cov"))
    assert looks_like_matrix(columns(table.reset_index(drop=not labels))) == (not too_little)


@pytest.mark.parametrize(
    "table",
    [
        {
            "Variable": ["1. age", "2. stress", "3. sleep", "4. mood"],
            "M": [41.25, 3.1, 6.85, 52.4],
            "SD": [9.8, 0.75, 1.2, 11.05],
            "1": ["—", ".31**", "−.20*", ".12"],
            "2": [None, "(.88)", "−.45**", "−.52**"],
            "3": [None, None, "—", ".38**"],
        },
        {
            "Variable": ["1. a", "2. b", "3. c"],
            "M": [4.2, 3.1, 6.8],
            "1": [None, 0.3, 0.2],
            "2": [None, None, 0.4],
        },
        {"": ["b", "c", "d"], "a": [0.3, 0.2, 0.1], "b": [None, 0.4, 0.5], "c": [None, None, 0.6]},
        {"ROWTYPE_": ["MEAN", "N", "CORR", "CORR"], "a": [1, 9, 1, 0.3], "b": [2, 9, 0.3, 1]},
        {"x1": [4, 2, 2], "x2": [2, 4, 3], "y": [2, 3, 9]},
        {
            "": ["a", None, "b", None],
            "_": ["Pearson Correlation", "N"] * 2,
            "a": [1, 9, 0.3, 9],
            "b": [0.3, 9, 1, 9],
        },
    ],
)
def test_printed_tables_are_recognized(table):
    assert looks_like_matrix(table)


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"x": [], "y": []},
        {"x": [1, 2], "y": [2, 1]},
        {"x": [1, 2, 3], "y": [2, 4, 5], "z": [3, 5, 7]},
        {"x": [1, 0.5, 2], "y": [0.5, 1, 3]},
        {"a": [1, 0, 0], "b": [0, 1, 0], "c": [0, 0, 1], "y": [2.5, 3.5, 1.5]},
        {"city": ["a", "b", "c"], "a": [0, 1.5, 2.5], "b": [1.5, 0, 3.5], "c": [2.5, 3.5, 0]},
        {"year": [2020, 2021, 2022], "a": [9.5, 8.5, 9.25], "b": [8.25, 7.5, None], "c": [7.5, None, None]},
        {"a": [0.5] * 4, "b": [0.5] * 4, "c": [0.5] * 4},
        {"x": [float("inf"), 1.5], "y": [10**400, True]},
    ],
)
def test_small_data_sets_are_left_alone(table):
    assert not looks_like_matrix(table)


def test_random_small_data_sets_are_left_alone():
    random = np.random.default_rng(0)
    for _ in range(1500):
        shape = random.integers(3, 12), random.integers(2, 7)
        kinds = [random.integers(0, 2, shape), random.integers(1, 6, shape), random.random(shape).round(1)]
        data = np.where(random.random(shape) < random.choice([0, 0.2]), np.nan, kinds[random.integers(3)])
        assert not looks_like_matrix(columns(pd.DataFrame(data))), data


def test_the_first_rows_of_real_data_are_left_alone(reference):
    for path in [*(reference / "cca").glob("*.csv"), *(reference / "nist").glob("*.csv")]:
        data = pl.read_csv(path, infer_schema_length=None)
        for height in range(2, 25):
            assert not looks_like_matrix(data.head(height).to_dict(as_series=False)), path
