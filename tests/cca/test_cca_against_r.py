"""Confounds, ridge and nested cross-validation against r/expected.R, on synthetic data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import comoment as cm

FOLDER = Path(__file__).parent / "r"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
SETS = {"x": "x*", "y": "y*", "partial": ["age", "site"]}


def close(expected):
    return pytest.approx(np.array(expected), rel=1e-8, abs=1e-11)


def signed(ours, theirs):
    return ours * np.sign((ours * theirs).sum(axis=0))


def in_order(folds):
    """Which group becomes which fold is arbitrary."""
    return sorted(np.asarray(folds).tolist())


def test_confounds_are_removed_with_the_right_degrees_of_freedom():
    cc, expected = cm.cca(FOLDER / "synthetic.csv", **SETS), EXPECTED["partial"]
    assert cc.correlations == close(expected["correlations"])
    assert signed(cc.x_weights, expected["x_weights"]) == close(expected["x_weights"])
    for name, figures in expected["tests"].items():
        assert np.array([cc.tests[name][field] for field in ("statistic", "f", "df1", "df2", "p")]) == close(
            figures
        )


@pytest.fixture(params=["unweighted", "weighted"])
def run(request):
    return EXPECTED[request.param], "w" if request.param == "weighted" else None


@pytest.fixture(params=["file", "stream", "summary"])
def analyse(request, run):
    """Each way in which groups become folds."""

    def analysis(**options):
        frame, weights = pd.read_csv(FOLDER / "synthetic.csv"), run[1]
        if request.param == "summary":
            columns = [name for name in frame if name not in ("w", "fold")]
            return cm.cca(cm.moments(frame, columns, weights=weights, by="fold"), **SETS, folds=4, **options)
        data = FOLDER / "synthetic.csv" if request.param == "file" else iter([frame[:10], frame[10:]])
        return cm.cca(data, **SETS, weights=weights, groups="fold", **options)

    return analysis


def test_ridge_solves_the_penalized_eigenproblem(analyse, run):
    cc, expected = analyse(ridge=(0.5, 2)), run[0]
    weights = np.vstack([expected["weights"]["x"], expected["weights"]["y"]])
    assert cc.correlations == close(expected["correlations"])
    assert signed(np.vstack([cc.x_weights, cc.y_weights]), weights) == close(weights)


@pytest.mark.parametrize(("ridge", "name"), [(None, "plain"), ("0.5, 2", "ridge"), ("cv", "nested")])
def test_each_fold_is_scored_by_a_fit_that_never_saw_it(analyse, run, ridge, name):
    cc, expected = analyse(ridge=ridge), run[0][f"{name}_folds"]
    assert np.array(in_order(cc.fold_correlations)) == close(in_order(expected))
    assert cc.held_out_correlations == close(np.mean(expected, axis=0))
    assert ridge != "cv" or cc.ridge == close(run[0]["tuned"])
