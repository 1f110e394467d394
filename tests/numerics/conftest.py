import pytest

from comoment._numerics import category_factor, costs, large_factor, preconditioned, sparse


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
