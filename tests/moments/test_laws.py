"""Laws that every summary obeys, on small tables of exactly representable values."""

import numpy as np
import pytest
from exact import dot, fractions
from hypothesis import given
from hypothesis import strategies as st

import comoment as cm

seeds, sizes = st.integers(0, 2**32), st.sampled_from([6, 7, 8, 9, 63, 511, 512, 513, 1025, 1600])


def table(seed, rows, width=3):
    values = np.random.default_rng(seed).integers(-(2**20), 2**20, (rows, width)) / 2**10
    return values + np.arange(width) ** 4 * 1000


def same(a, b):
    assert (a.n, a.names) == (b.n, b.names)
    np.testing.assert_allclose(a.mean, b.mean, rtol=1e-15, atol=1e-25)
    np.testing.assert_allclose(a.cov(), b.cov(), rtol=1e-15, atol=1e-20)


@given(seeds, sizes, st.integers(1, 13))
def test_means_and_covariances_are_the_exact_ones_rounded(seed, rows, width):
    values = table(seed, rows, width)
    columns = [fractions(column) for column in values.T]
    means = [sum(column) / rows for column in columns]
    last = [
        (dot(column, columns[-1]) - rows * mean * means[-1]) / rows for column, mean in zip(columns, means)
    ]
    summary = cm.moments(values)
    np.testing.assert_allclose(summary.mean, np.array(means, float), rtol=3e-16)
    np.testing.assert_allclose(summary.cov(ddof=0)[-1], np.array(last, float), rtol=5e-16)
    np.testing.assert_allclose(summary.corr(), np.atleast_2d(np.corrcoef(values.T)), atol=1e-13)


@given(seeds, sizes, st.lists(st.floats(0, 1), max_size=5), st.booleans())
def test_merging_any_split_in_any_order_equals_one_pass(seed, rows, shares, weighted):
    values = table(seed, rows)
    values[:, 0] = abs(values[:, 0]) + 1
    weights = "x0" if weighted else None
    parts = [
        cm.moments(part, weights=weights) for part in np.split(values, sorted(int(s * rows) for s in shares))
    ]
    before = parts[0].cov().copy()
    same(sum(parts), cm.moments(values, weights=weights))
    same(sum(reversed(parts)), cm.moments(values, weights=weights))
    np.testing.assert_array_equal(parts[0].cov(), before)


@given(seeds, sizes)
def test_row_order_and_memory_layout_do_not_matter(seed, rows):
    values = table(seed, rows)
    spaced = np.zeros((2 * rows, 7))
    spaced[::2, 1::2] = values
    shuffled = np.random.default_rng(seed).permutation(values)
    for other in (shuffled, values[::-1], np.asfortranarray(values), spaced[::2, 1::2], values.astype(">f8")):
        same(cm.moments(other), cm.moments(values))


@given(seeds, sizes, st.integers(-600, 600), st.integers(-(2**40), 2**40))
def test_units_and_offsets_change_only_what_they_should(seed, rows, power, offset):
    a, b, y = table(seed, rows).T
    before = cm.regress(x={"a": a, "b": b}, y=y)
    after = cm.regress(x={"a": (a + offset) * 2.0**power, "b": b}, y=y)
    np.testing.assert_allclose(after.coef[1:], before.coef[1:] / [2.0**power, 1], rtol=1e-14)
    np.testing.assert_allclose(
        [*after.t[1:], after.r2, after.aic], [*before.t[1:], before.r2, before.aic], rtol=1e-14
    )


@given(seeds, sizes)
def test_counts_equal_repeated_rows(seed, rows):
    values, counts = table(seed, rows), np.random.default_rng(seed).integers(0, 4, rows)
    counts[:2] = 1
    same(cm.moments(values, counts=counts), cm.moments(values.repeat(counts, axis=0)))


@given(seeds, sizes, st.floats(0, 0.6))
def test_incomplete_rows_are_dropped_whole_and_counted_by_column(seed, rows, share):
    values = table(seed, rows)
    holes = np.random.default_rng(seed).random(values.shape) < share
    holes[:2] = False
    for data in (np.where(holes, np.nan, values), np.ma.array(values, mask=holes)):
        summary = cm.moments(data)
        same(summary, cm.moments(values[~holes.any(axis=1)]))
        assert summary.n_dropped == holes.any(axis=1).sum()
        assert [summary.missing.get(name, 0) for name in summary.names] == holes.sum(axis=0).tolist()


def test_weights_are_scaled_to_mean_one_and_zero_weights_count_nowhere():
    values, weights = table(0, 50), np.arange(50.0)
    values[0] = np.nan, np.inf, 1
    summary = cm.moments(values, weights=weights)
    assert (summary.n, summary.n_dropped) == (49, 0)
    np.testing.assert_allclose(
        summary.cov(), np.cov(values[1:].T, aweights=weights[1:], ddof=0) * 49 / 48, rtol=1e-12
    )


def test_addition_aligns_columns_by_name():
    a, b = table(1, 40, 2).T
    total = cm.moments({"a": a[:9], "b": b[:9]}) + cm.moments({"b": b[9:], "a": a[9:]})
    same(total, cm.moments({"a": a, "b": b}))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"data": {"a": [1, 2], "c": [3, 4]}}, 'only one of them has "b" and "c"'),
        ({"weights": [1, 2]}, "same kind of weight"),
        ({"by": [1, 2]}, "without groups"),
        ({"data": {"a": [1, 2], "b": ["u", "v"]}, "columns": ["a", "b"]}, "same type"),
    ],
)
def test_unlike_summaries_are_not_added(other, message):
    data = {"a": [1, 2], "b": [3, 4]}
    with pytest.raises(cm.ComomentError, match=message):
        cm.moments(data) + cm.moments(**{"data": data} | other)


def test_a_note_says_when_a_column_outside_the_model_cost_rows():
    values = table(2, 30)
    values[4, 2] = np.nan
    assert cm.regress(values, y="x1", x="x0").n == 30
    fit = cm.regress(cm.moments(values), y="x1", x="x0")
    assert fit.n == 29
    assert "x2 (1)" in fit.notes[0]


def test_stated_figures_give_what_they_determine():
    a, b, y = table(3, 60).T
    full = cm.regress(x={"a": a, "b": b}, y=y)
    figures = {"corr": np.corrcoef([a, b, y]), "names": ["a", "b", "y"]}
    sds, means = np.std([a, b, y], axis=1, ddof=1), np.mean([a, b, y], axis=1)
    whole = cm.regress(cm.from_stats(**figures, sds=sds, means=means, n=60), y="y")
    np.testing.assert_allclose(
        [*whole.coef, *whole.se, whole.aic], [*full.coef, *full.se, full.aic], rtol=1e-10
    )

    bare = cm.regress(cm.from_stats(**figures, n=60), y="y")
    np.testing.assert_allclose(
        [*bare.t[1:], *bare.std_coef[1:]], [*full.t[1:], *full.std_coef[1:]], rtol=1e-10
    )
    assert np.isnan([*bare.coef, *bare.se, bare.t[0], bare.sigma]).all()
    no_n = cm.regress(cm.from_stats(**figures, sds=sds), y="y")
    np.testing.assert_allclose([*no_n.coef[1:], no_n.r2], [*full.coef[1:], full.r2], rtol=1e-10)
    assert np.isnan([no_n.coef[0], *no_n.se, no_n.f, no_n.n, no_n.bic]).all()
    assert all(option in " ".join(no_n.notes) for option in ("n=", "means="))


def test_a_pivot_within_a_tables_rounding_is_called_undetermined():
    stats = cm.from_stats(corr="1; .71 1; .70 .00 1; .30 .20 .22 1", names="a,b,c,y", n=99, decimals=2)
    fit = cm.regress(stats, y="y")
    assert fit.aliased == ["c"]
    assert "cannot be determined from the table" in fit.notes[0]


def test_sums_of_squares_without_n_give_a_slope_but_no_spread():
    squares = cm.from_stats(sxx=10, sxy=6, syy=6)
    assert cm.regress(squares, y="y")["x"].coef == 0.6
    assert np.isnan([*cm.moments(squares).sd, cm.cca(squares, x="x", y="y").x_weights[0, 0]]).all()
