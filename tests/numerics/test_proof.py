"""A large solve trusts the pass's eigenvalue test wherever that is a proof, and nowhere else."""

import pickle

import numpy as np
import pytest
from exact import digits
from exact_wide import ExactProducts
from structures import STRUCTURES, table_with

import comoment as cm
from comoment._numerics import costs, factor, preconditioned, running, summing
from comoment._numerics.proof import proof_of
from comoment._numerics.steps import Conditioning

COLUMNS = 40
ALL = np.arange(COLUMNS)


@pytest.fixture(autouse=True)
def spared(monkeypatch):
    """Treat a small table as a large one, and list the solves that were spared their test."""
    monkeypatch.setattr(summing, "_COST_OF_TRYING", -np.inf)
    monkeypatch.setattr(costs, "_ALLOWANCE", np.inf)
    for module in (factor, preconditioned):
        monkeypatch.setattr(module, "PLAIN_FROM", 0)
    solves, accept = [], Conditioning.accept

    def watched(test, proven):
        solves.append(proven)
        accept(test, proven)

    monkeypatch.setattr(Conditioning, "accept", watched)
    return solves


def fitted(data, x, y, **options):
    return cm.regress(data, y=f"x{y}", x=[f"x{place}" for place in x], **options)


@pytest.mark.parametrize("name", ["independent", "good_fit", "one_factor", "three_factors_and_a_good_fit"])
def test_a_whole_fit_is_tested_once_and_keeps_the_promise(spared, name):
    values = table_with(name, 2500, 101)  # more than one band of tiles
    expected, promise = ExactProducts(values).least_squares(range(100), 100)
    assert digits(fitted(values, range(100), 100), expected) >= promise
    assert len(spared) == 1


@pytest.mark.parametrize("name", STRUCTURES)
def test_every_model_of_a_fresh_summary_keeps_the_promise(name):
    values, random = table_with(name, 2500, COLUMNS), np.random.default_rng(3)
    summary, exact = cm.moments(values), ExactProducts(values)
    for *x, y in [ALL[:25], ALL[3:], ALL[::-1], ALL[::2], random.permutation(COLUMNS)]:
        for intercept in (True, False):
            expected, promise = exact.least_squares(x, y, intercept)
            assert digits(fitted(summary, x, y, intercept=intercept), expected) >= promise


@pytest.mark.parametrize("name", ["independent", "good_fit", "one_factor", "total_and_near_copy"])
def test_the_floors_hold_for_the_exact_comoments(name):
    values = table_with(name, 2500, COLUMNS)
    steps, floors, *_ = proof_of(cm.moments(values).sums, ALL)
    stepped = np.eye(COLUMNS)
    stepped[steps.targets(), steps.sources] = -steps.slopes
    comoments = ExactProducts(values).comoments_of(stepped)
    assert (floors > 0.009 * comoments.diagonal()).all()
    assert np.linalg.eigvalsh(comoments / np.sqrt(np.outer(floors, floors))).min() >= 1


def test_the_floors_of_drifting_columns_hold_but_spare_no_test(spared, ways):
    values = table_with("random_walks", 16_000, COLUMNS)
    summary, exact = cm.moments(values), ExactProducts(values)
    _, floors, _, drifts = proof_of(summary.sums, ALL)
    assert (
        np.linalg.eigvalsh(exact.comoments_of(np.eye(COLUMNS)) / np.sqrt(np.outer(floors, floors))).min() >= 1
    )
    expected, promise = exact.least_squares(ALL[:-1], COLUMNS - 1)
    assert digits(fitted(summary, ALL[:-1], COLUMNS - 1), expected) >= promise
    assert (drifts, spared) == (True, [])


@pytest.mark.parametrize("name", ["good_fit", "near_perfect_fit", "total_and_near_copy"])
def test_the_factor_that_a_repair_needed_serves_the_models_that_start_with_its_columns(name):
    values = table_with(name, 2500, 140)
    summary, exact = cm.moments(values), ExactProducts(values)
    for x, known in [
        (range(139), 139),
        (range(68), 68),
        ([*range(66), *range(100, 110)], 66),
        (range(1, 30), 0),
    ]:
        if name != "total_and_near_copy":
            assert len(proof_of(summary.sums, np.array(x)).lower) == known
        expected, promise = exact.least_squares(x, 139)
        assert digits(fitted(summary, x, 139), expected) >= promise


def test_no_factor_is_carried_from_a_test_of_stretches(ways):
    values = table_with("random_walks", 16_000, COLUMNS)
    values[:, -1] = values[:, :-1].sum(axis=1) + np.random.default_rng(0).normal(0, 1e-3, 16_000)
    assert not len(proof_of(cm.moments(values).sums, ALL).lower)
    assert ways == ["plain"]


def test_a_model_without_the_sources_of_its_steps_has_no_proof():
    sums = cm.moments(table_with("one_factor", 2500, COLUMNS)).sums
    assert proof_of(sums, ALL[:20])
    for columns in (ALL[1:], ALL[::-1], np.array([0, 1, 1])):
        assert proof_of(sums, columns) is None


def test_a_fit_without_an_intercept_is_tested_again(spared):
    fitted(table_with("independent", 2500, COLUMNS), ALL[:-1], COLUMNS - 1, intercept=False)
    assert spared == []


def test_derived_or_changed_sums_have_no_proof():
    def fresh():
        return cm.moments(table_with("independent", 2500, COLUMNS)).sums

    merged, through_a_view, reordered = fresh(), fresh(), fresh()
    assert proof_of(pickle.loads(pickle.dumps(merged)), ALL)
    derived = [merged.of_columns(ALL), merged.pooled(), merged._replace(cross=merged.cross / 2)]
    merged.add(fresh(), np.zeros(1))
    through_a_view.of_groups(slice(None)).add(fresh(), np.zeros(1))
    running.with_columns(reordered, ALL[::-1])
    for sums in (*derived, merged, through_a_view, reordered):
        assert proof_of(sums, ALL) is None


def test_a_merge_that_brings_a_small_eigenvalue_keeps_the_promise(spared):
    first = table_with("independent", 2500, COLUMNS)
    second = first[::-1] + 1e6 * first.std(axis=0)
    expected, promise = ExactProducts(np.vstack([first, second])).least_squares(ALL[:-1], COLUMNS - 1)
    merged = cm.moments(first) + cm.moments(second)
    assert digits(fitted(merged, ALL[:-1], COLUMNS - 1), expected) >= promise
    assert spared == []


def test_columns_that_passed_only_for_being_aliased_are_still_found():
    values = table_with("one_factor", 2500, COLUMNS)
    values[:, 5], values[:, 20] = 3.5, values[:, 1] + values[:, 9]
    others = np.delete(ALL[:-1], [5, 20])
    expected, _ = ExactProducts(values).least_squares(others, COLUMNS - 1)
    fit = fitted(values, ALL[:-1], COLUMNS - 1)
    assert fit.aliased == ["x5", "x20"]
    np.testing.assert_allclose(fit.se[~np.isnan(fit.se)], expected.se, rtol=1e-12)


def test_a_summary_and_a_fit_are_saved_without_the_proof(tmp_path):
    values = table_with("one_factor", 2500, COLUMNS)
    summary = cm.moments(values)
    fit = fitted(summary, ALL[:-1], COLUMNS - 1)
    summary.save(tmp_path / "wide.moments")
    fit.save(tmp_path / "wide.model")
    expected, promise = ExactProducts(values).least_squares(ALL[:-1], COLUMNS - 1)
    opened = cm.load(tmp_path / "wide.moments")
    assert proof_of(opened.sums, ALL) is None
    assert digits(fitted(opened, ALL[:-1], COLUMNS - 1), expected) >= promise
    assert digits(cm.load(tmp_path / "wide.model"), expected) >= promise
