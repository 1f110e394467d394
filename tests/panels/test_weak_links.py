"""Weakly linked effects are solved rightly, in steps that do not grow with them. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import comoment as cm
from comoment._numerics import crossed
from comoment._numerics.cells import CellTable, Entries
from comoment._numerics.laplacian import link_factor


def careers(design, firms, seed=0):
    """Three workers start at each firm, and have six months. Some move once: anywhere, or to a firm nearby."""
    rng = np.random.default_rng(seed)
    worker = np.repeat(np.arange(3 * firms), 6)
    share, reach = {"anywhere": (0.4, firms), "nearby": (0.9, 4), "chain": (1, 2)}[design]
    step = rng.integers(1, reach, 3 * firms) * (rng.random(3 * firms) < share)
    firm = (worker // 3 + step[worker] * (np.arange(len(worker)) % 6 > 2)) % firms
    frame = pd.DataFrame({"worker": worker, "firm": firm, "month": rng.integers(0, 5, len(worker))})
    frame["x"] = rng.normal(size=len(frame)) + np.cos(firm)
    frame["y"] = frame.x + firm / 50 + np.sin(worker) + frame.month + rng.normal(size=len(frame))
    return frame.assign(w=10 ** rng.uniform(-3, 3, len(frame)), half=firm * 2 // firms)


@pytest.mark.parametrize("effects", [["firm", "worker"], ["month", "worker", "firm"]], ids="+".join)
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"by": "half"}], ids=str)
@pytest.mark.parametrize("design", ["anywhere", "nearby", "chain"])
def test_the_iterations_give_what_the_direct_solve_does(design, options, effects, monkeypatch):
    frame = careers(design, 300)
    expected = cm.regress(frame, "y ~ x", absorb=effects, **options)
    monkeypatch.setattr(crossed, "MOST_DIRECT", 0)
    found = cm.regress(frame, "y ~ x", absorb=effects, **options)
    np.testing.assert_allclose([found.coef, found.se], [expected.coef, expected.se], rtol=1e-12)
    np.testing.assert_allclose(found.residuals, expected.residuals, atol=1e-10)
    np.testing.assert_allclose(found.fixed_effects.estimate, expected.fixed_effects.estimate, atol=1e-8)


@pytest.mark.parametrize("effects", [["firm", "worker"], ["month", "worker", "firm"]], ids="+".join)
@pytest.mark.parametrize("design", ["anywhere", "nearby", "chain"])
def test_thousands_of_firms_take_few_steps(design, effects, monkeypatch):
    monkeypatch.setattr(crossed, "MOST_STEPS", 80)
    fit = cm.regress(frame := careers(design, 5000), "y ~ x", absorb=effects)
    for name in effects:  # the normal equations
        assert np.abs(np.bincount(frame[name], fit.residuals)).max() < 1e-9


def test_effects_that_overlap_are_solved_too(monkeypatch):
    frame = careers("nearby", 120)
    frame["industry"], frame["twin"] = frame.firm // 5, (frame.firm + frame.month % 2) // 2
    for overlapping in (["industry"], ["industry:month"], ["industry", "twin"]):
        options = {"absorb": ["worker", "firm", *overlapping], "weights": "w"}
        expected = cm.regress(frame, "y ~ x", **options)
        with monkeypatch.context() as patch:
            patch.setattr(crossed, "MOST_DIRECT", 0)
            np.testing.assert_allclose(cm.regress(frame, "y ~ x", **options).se, expected.se, rtol=1e-11)


def test_an_effect_that_contains_the_firms_adds_few_steps(monkeypatch):
    monkeypatch.setattr(crossed, "MOST_STEPS", 60)
    frame = careers("anywhere", 5000).assign(industry=lambda rows: rows.firm % 20)
    fit = cm.regress(frame, "y ~ x", absorb=["worker", "firm", "industry:month"])
    assert np.abs(np.bincount(frame.firm, fit.residuals)).max() < 1e-9


def test_the_effect_with_the_most_levels_may_differ_between_groups():
    swapped = careers("chain", 200).rename(columns={"worker": "firm", "firm": "worker"})
    frame = pd.concat([careers("chain", 600).assign(part=0), swapped.assign(part=1)])
    own = cm.regress(frame, "y ~ x", absorb=["worker", "firm", "month"], by="part")[1]
    full = cm.regress(swapped, "y ~ C(worker) + C(firm) + C(month) + x")
    np.testing.assert_allclose(own.predict(swapped), full.fitted, atol=1e-9)


def graph(workers, firms, weights):
    return CellTable.of(
        [Entries.of([workers, firms], weights[:, None])], [workers.max() + 1, firms.max() + 1]
    )


def test_the_factor_of_a_tree_is_exact():
    rng, firms = np.random.default_rng(0), 200
    ends = np.array([np.arange(firms), rng.integers(0, np.arange(firms).clip(min=1))])
    weights, effects = rng.uniform(0.1, 10, (2, firms)), rng.normal(size=firms)
    flows = (effects[ends[0]] - effects[ends[1]]) / (1 / weights).sum(axis=0)
    totals = np.bincount(ends[0], flows, firms) - np.bincount(ends[1], flows, firms)
    cells = graph(np.tile(np.arange(firms), 2), ends.ravel(), weights.ravel())
    found = link_factor(cells, np.zeros(firms)).solve(totals[:, None])[:, 0]
    np.testing.assert_allclose(found - found[0], effects - effects[0], atol=1e-9)


def test_the_factor_of_a_dense_graph_is_near_the_inverse_and_gets_the_room_that_it_needs():
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.1, 1, (900, 800)) * (rng.random((900, 800)) < 0.03)
    factor = link_factor(graph(*weights.nonzero(), weights[weights > 0]), np.zeros(800))
    products = np.diag(weights.sum(axis=0)) - weights.T @ (weights / weights.sum(axis=1)[:, None])
    values = np.sort(np.linalg.eigvals(factor.solve(products)).real)
    assert factor.starts[-1] > 2 * np.count_nonzero(weights)
    assert 0.2 < values[1] < values[-1] < 5
