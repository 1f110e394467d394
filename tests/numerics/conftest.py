import numpy as np
import pytest

from comoment._numerics import category_factor, costs, large_factor, preconditioned, sparse, summing
from comoment._numerics.plain_products import CentredRows


@pytest.fixture(autouse=True)
def as_if_long(monkeypatch):
    """These tables are short, so that exact arithmetic can keep up, but they must take a long batch's steps."""
    monkeypatch.setattr(costs, "_CHOOSING_STEPS", 0)


@pytest.fixture
def ways(monkeypatch):
    """The quick ways that gave an answer, so that a test can tell that it is not checking the exact kernel."""
    used = []

    def watch(module, name, way):
        function = getattr(module, name)

        def watched(*arguments):
            found = function(*arguments)
            if found or way != "category":  # every large factor looks for one
                used.append(way if found else f"not {way}")
            return found

        monkeypatch.setattr(module, name, watched)

    watch(preconditioned, "preconditioned_sums", "plain")
    watch(sparse, "sparse_sums", "sparse")
    watch(large_factor, "fill_if_safe", "large")
    watch(category_factor, "fill_around_category", "category")
    return used


@pytest.fixture
def always_plain(monkeypatch, ways):
    """Try plain products on any batch of 512 rows, so that exact arithmetic can keep up."""
    monkeypatch.setattr(summing, "_COST_OF_TRYING", -np.inf)
    monkeypatch.setattr(costs, "_ALLOWANCE", np.inf)
    monkeypatch.setattr(summing, "_FEWEST_PLAIN_ROWS", 512)
    monkeypatch.setattr(preconditioned, "_WORTH_A_SAMPLE", 0)
    return ways


@pytest.fixture
def readings(monkeypatch):
    """Each reading of a whole batch, as its rows in a stretch and the terms of its steps."""
    read, found = CentredRows.all_products, []

    def watched(source, rows, steps, *others):
        found.append((source.stretch, steps.terms))
        return read(source, rows, steps, *others)

    monkeypatch.setattr(CentredRows, "all_products", watched)
    return found
