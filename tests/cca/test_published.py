"""Every figure that SAS, Stata and R printed for five public data sets, to its last digit."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import comoment as cm

MATRICES = {
    "raw_weights": "weights",
    "standardized_weights": "std_weights",
    "loadings": "loadings",
    "cross_loadings": "cross_loadings",
}
REMARKS = {"software", "source", "note", "case_weight_column", "hotelling_lawley_approximation"}


def agrees(value, printed):
    return abs(value - float(printed)) <= 0.5000001 * 10.0 ** Decimal(printed).as_tuple().exponent


def figures(cc, run):
    """Each printed figure with ours, under a label."""
    squares = cc.correlations**2
    odds = squares / (1 - squares)
    lists = {
        "correlations": cc.correlations,
        "squared_correlations": squares,
        "adjusted_correlations": cc.adjusted_correlations,
        "standard_errors": cc.correlation_se,
        "eigenvalues": odds,
        "eigenvalue_proportions": odds / odds.sum(),
        "redundancy_x_given_y": cc.x_redundancy,
        "redundancy_y_given_x": cc.y_redundancy,
    }
    signs = None
    for key, printed in run.items():
        kind, _, side = key.rpartition("_")
        if key in lists:
            yield from ((key, *both) for both in zip(lists[key], printed, strict=True))
        elif key.startswith("total_"):
            yield key, lists[key.removeprefix("total_")].sum(), printed
        elif kind in MATRICES:
            ours = getattr(cc, f"{side}_{MATRICES[kind]}")
            theirs = np.array([printed[name] for name in getattr(cc, f"{side}_names")])
            # A pair's sign is a convention, but it is the same in all its tables.
            signs = np.sign((ours * theirs.astype(float)).sum(axis=0)) if signs is None else signs
            yield from ((key, *both) for both in zip((ours * signs).ravel(), theirs.ravel().tolist()))
        elif key in ("tests", "sequential"):
            for name, test in printed.items() if key == "tests" else enumerate(printed):
                yield from figures_of_test(getattr(cc, key)[name], name, test, run)
        else:
            assert key in REMARKS | {"roy_is_squared_correlation"}


def figures_of_test(ours, name, printed, run):
    for field, text in printed.items():
        value = ours["statistic" if field in ("value", "wilks") else field]
        if (
            name == "hotelling_lawley"
            and field != "value"
            and run["hotelling_lawley_approximation"] != "McKeon"
        ):
            continue
        if name == "roy" and field == "value" and run.get("roy_is_squared_correlation"):
            value /= 1 + value
        if field == "p" and "prints 0.0001" in run.get("note", ""):
            value = max(value, 1e-4)
        yield f"{name} {field}", value, text


@pytest.mark.parametrize("name", ["frets", "linnerud", "mmreg", "rohwer", "sales"])
def test_published_figures_are_matched_to_their_last_digit(reference, name):
    expected = json.loads((reference / "cca" / f"{name}.expected.json").read_text())
    path = reference / "cca" / expected["data"]
    for run in expected["results"]:
        weights = pd.read_csv(path)[column] if (column := run.get("case_weight_column")) else None
        cc = cm.cca(path, x=expected["x"], y=expected["y"], weights=weights)
        compared = list(figures(cc, run))
        assert cc.n == expected["n"]
        assert len(compared) > 15
        assert [row for row in compared if not agrees(*row[1:])] == []


def test_the_textbook_covariances_give_one_pair():
    table = cm.from_stats(cov=[[4, 2, 2], [2, 4, 3], [2, 3, 9]], names=["x1", "x2", "y"])
    cc = cm.cca(table, x=["x1", "x2"], y="y")
    assert cc.correlations == pytest.approx([21**0.5 / 9], rel=1e-15)
    assert cc.x_weights[:, 0] == pytest.approx(np.array([1, 4]) / 84**0.5, rel=1e-15)
    assert cc.y_weights[:, 0] == pytest.approx([1 / 3], rel=1e-15)
    assert np.isnan(cc.tests["wilks"].p)
    assert any("n=" in note for note in cc.notes)
