"""The searches against leaps and against fitting every subset. The data is synthetic, apart from mtcars."""

import itertools

import numpy as np
import pandas as pd
import pytest
from exact import digits, least_squares
from laws import close
from synthetic_candidates import METHODS, equal_slopes, mixed, sample

import comoment as cm


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", ["cars", "synthetic", "weighted", "forced"])
def test_leaps_finds_the_same_subsets(from_r, cars, synthetic, case, method):
    options = {
        "cars": {"data": cars, "y": "mpg"},
        "synthetic": {"data": synthetic, "y": "y", "x": "x*"},
        "weighted": {"data": synthetic, "y": "y", "weights": "w"},
        "forced": {"data": synthetic, "y": "y", "x": "x*", "keep": "x1,x2"},
    }[case]
    found, expected = cm.select(method=method, **options), from_r["leaps"][case][method]
    assert found.subsets == expected["subsets"]
    assert found.chosen == expected["subsets"][np.argmin(expected["bic"])]
    np.testing.assert_allclose(np.diff(found.bic), np.diff(expected["bic"]), atol=1e-9)
    if case != "forced":  # where leaps measures R² from the forced terms
        np.testing.assert_allclose(found.r2, expected["r2"], rtol=1e-12)
    assert found.bic.min() == pytest.approx(found.fit.bic, rel=1e-12)


def parts(term):
    return set(term.split(":"))


def respects_margins(subset, terms):
    return all(other in subset for term in subset for other in terms if parts(other) < parts(term))


FORMULAS = {
    "categories": ("1", ["x0", "x1", "x2", "a", "b", "c", "poly(x3, 2)"]),
    "collinear": ("1", ["total", "x0", "one", "x1", "x2", "copy", "a"]),
    "interactions": ("1", ["x0", "x1", "a", "b", "x0:x1", "x0:a", "a:b"]),
    "shared margin": ("1", ["x1", "x2", "x0:a", "x0:b", "x0:flag"]),
    "no intercept": ("0", ["flag", "x0", "a", "C(c, contr.sum)", "x1"]),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("criterion", ["bic", "aic"])
@pytest.mark.parametrize("case", FORMULAS)
def test_each_search_agrees_with_fitting_every_subset(case, criterion, seed):
    frame, (constant, terms) = mixed(seed), FORMULAS[case]

    def formula(subset):
        return " + ".join([f"y ~ {constant}", *subset])

    subsets = [own for size in range(len(terms) + 1) for own in itertools.combinations(terms, size)]
    fits = {
        frozenset(own): cm.regress(frame, formula(own))
        for own in subsets
        if respects_margins(own, terms) and (own or constant == "1")
    }
    scores = {own: getattr(fit, criterion) for own, fit in fits.items()}
    ranks = {own: fit.df_model for own, fit in fits.items()}
    # A subset with a term that adds nothing is only a smaller one under another name.
    useful = [own for own in fits if all(ranks.get(own - {term}, -1) < ranks[own] for term in own)]
    for method in METHODS:
        found = cm.select(frame, formula(terms), method=method, criterion=criterion)
        path = list(map(frozenset, found.subsets))
        close(getattr(found, criterion), [scores[own] for own in path])
        close(found.r2, [fits[own].r2 for own in path])
        close(found.adj_r2, [fits[own].adj_r2 for own in path])
        close(found.fit.coef, fits[frozenset(found.chosen)].coef)
        for size, own in enumerate(path, 1):
            rivals = [other for other in useful if len(other) == size]
            if method == "forward" and size > 1:
                rivals = [other for other in rivals if other > path[size - 2]]
            if method == "backward":
                rivals = [other for other in rivals if other < path[size]] if size < len(path) else [own]
            assert scores[own] == pytest.approx(min(scores[other] for other in rivals), rel=1e-11)
        if method == "best":
            assert getattr(found.fit, criterion) == pytest.approx(min(scores.values()), rel=1e-11)
            assert len(path) == max(map(len, useful))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("columns", [11, 14])
def test_bounds_lose_no_best_subset_on_either_side_of_sorting(columns, seed):
    frame = sample(25, columns, seed, shared=3 * (seed % 2), noise=10)
    if seed > 1:
        frame["x5"], frame["x9"] = frame.x1 - frame.x7, frame.x0 + frame.x2 + frame.x10
    values = (frame - frame.mean()).to_numpy()
    found = cm.select(frame, y="y")
    assert len(found.subsets) == np.linalg.matrix_rank(values[:, :-1])
    for size, r2 in enumerate(found.r2, 1):
        designs = values.T[list(itertools.combinations(range(columns), size))].mT
        u, spreads, _ = np.linalg.svd(designs, full_matrices=False)
        explained = (((values[:, -1] @ u) * (spreads > 1e-9)) ** 2).sum(axis=1)
        assert r2 == pytest.approx(explained.max() / (values[:, -1] ** 2).sum(), rel=1e-10)
    assert cm.select(frame, y="y", max_size=3).subsets == found.subsets[:3]


@pytest.mark.parametrize("seed", range(2))
def test_bounds_lose_no_best_subset_among_many_categories_and_interactions(seed):
    frame = mixed(seed)
    terms = ["x0", "x1", "x2", "x3", "x4", "total", "a", "b", "c", "flag", "x0:x1", "x0:a", "x2:b", "a:b"]
    columns = {name: pd.get_dummies(frame[[name]], drop_first=True).to_numpy(float) for name in terms[:10]}
    for term in terms[10:]:
        first, second = (columns[name] for name in term.split(":"))
        columns[term] = (first[:, :, None] * second[:, None]).reshape(70, -1)
    found = cm.select(frame, "y ~ " + " + ".join(terms), criterion="aic")
    for size, aic in enumerate(found.aic, 1):
        scores = []
        for subset in itertools.combinations(terms, size):
            if respects_margins(subset, terms):
                design = np.column_stack([np.ones(70), *(columns[term] for term in subset)])
                _, rss, rank, _ = np.linalg.lstsq(design, frame.y.to_numpy())
                if rank == design.shape[1]:
                    scores.append(70 * (np.log(2 * np.pi * rss[0] / 70) + 1) + 2 * (rank + 1))
        assert aic <= min(scores) + 1e-9
    assert len(found.aic) == 13


@pytest.mark.parametrize("method", METHODS)
def test_the_chosen_fit_of_nearly_collinear_powers_keeps_its_digits(method):
    years, rng = np.arange(1950.0, 2021), np.random.default_rng(0)
    X = np.column_stack([years[:, None] ** np.arange(1, 4), rng.standard_normal((71, 3))])
    y = ((years - 1985) / 20) ** 3 + 1e-3 * rng.standard_normal(71)
    found = cm.select(x=X, y=y, method=method)
    assert found.chosen[:3] == ["x0", "x1", "x2"]
    assert digits(found.fit, least_squares(X.T[[int(name[1]) for name in found.chosen]], y)) > 11


@pytest.mark.parametrize("method", METHODS)
def test_a_perfect_fit_chooses_the_fewest_terms(method):
    frame = sample(50, 20).assign(y=lambda rows: 0.3 * rows.x3 - 0.7 * rows.x11)
    for criterion in ("bic", "cv"):
        found = cm.select(frame, y="y", method=method, criterion=criterion)
        assert (found.chosen, len(found.subsets)) == (["x3", "x11"], 20)
        assert "The fit is perfect" in found.to_text()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("method", METHODS)
def test_a_copy_does_not_hide_what_sets_two_near_copies_apart(method, seed):
    a, b, gap, noise = np.random.default_rng(seed).standard_normal((4, 30))
    frame = pd.DataFrame(
        {"a": a, "near": a + 1e-9 * gap, "b": b, "copy": 7 - 2.54 * b, "y": b + gap + noise / 9}
    )
    assert cm.select(frame, y="y", method=method).chosen == ["a", "near", "b"]


@pytest.mark.parametrize("method", METHODS)
def test_at_the_edge_of_aliasing_each_size_has_the_figures_of_its_own_fit(method):
    for seed, gap in itertools.product(range(2), np.geomspace(1e-10, 1e-8, 11)):
        a, b, c, e, f, y = np.random.default_rng(seed).standard_normal((6, 30))
        a += 1e6
        frame = pd.DataFrame({"p": a + gap * e, "q": a + b + gap * (e + f / 2), "a": a, "b": b, "c": c})
        frame = frame.assign(r=2 * a + c + gap * f, y=y + e + f)
        found = cm.select(frame, y="y", method=method)
        fits = [cm.regress(frame, y="y", x=subset) for subset in found.subsets]
        assert found.df_model.tolist() == [fit.df_model for fit in fits]
        np.testing.assert_allclose(found.r2, [fit.r2 for fit in fits], atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_of_copies_the_first_is_chosen(method):
    frame = sample(200, 25, noise=0.5)
    copied = pd.concat([frame, (frame.drop(columns="y") * 1.8 + 32).add_prefix("again_")], axis=1)
    assert cm.select(copied, y="y", method=method).subsets == cm.select(frame, y="y", method=method).subsets


@pytest.mark.parametrize(("rows", "seed"), [(60, 0), (300, 1), (5000, 2), (100_000, 3)])
def test_bounds_lose_no_best_subset_among_equal_slopes(rows, seed):
    X, y = equal_slopes(rows, 15, seed)
    products = np.corrcoef(X.T, y)
    found = cm.select(x=X, y=y)
    for size, r2 in enumerate(found.r2, 1):
        every = np.array(list(itertools.combinations(range(15), size)))
        with_y = products[every, -1][..., None]
        explained = with_y.mT @ np.linalg.solve(products[every[:, :, None], every[:, None]], with_y)
        assert r2 == pytest.approx(explained.max(), rel=1e-11)
        assert cm.select(x=X, y=y, max_size=size).subsets == found.subsets[:size]
