"""Synthetic tables whose columns depend on each other in the ways that real ones do. The response comes last."""

import numpy as np

STRUCTURES = {}


def structure(make):
    STRUCTURES[make.__name__] = make
    return make


def table_with(name, rows, columns, seed=0):
    """Rows × columns, with unequal means and scales."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((columns, rows))
    STRUCTURES[name](rng, values)
    values += rng.uniform(-30, 30, (columns, 1))
    values *= 10 ** rng.uniform(-2, 2, (columns, 1))
    return values.T


def _explain(rng, values, noise):
    predictors = values[:-1]
    values[-1] = (
        noise * values[-1] + rng.standard_normal(len(predictors)) @ predictors / len(predictors) ** 0.5
    )


def _share(rng, values, factors, noise):
    loadings = rng.standard_normal((len(values), factors))
    values[:] = noise * values + loadings @ rng.standard_normal((factors, values.shape[1]))


@structure
def independent(rng, values):
    _explain(rng, values, 0.7)


@structure
def barely_passing_fit(rng, values):
    _explain(rng, values, 0.22)


@structure
def good_fit(rng, values):
    _explain(rng, values, 1e-2)


@structure
def near_perfect_fit(rng, values):
    _explain(rng, values, 1e-6)


@structure
def one_factor(rng, values):
    _share(rng, values, 1, 1e-6)


@structure
def three_factors_and_a_good_fit(rng, values):
    _share(rng, values[:-1], 3, 0.01)
    _explain(rng, values, 1e-4)


@structure
def factors_with_unequal_noise(rng, values):
    _share(rng, values, 2, 10 ** rng.uniform(-3, 0, (len(values), 1)))


@structure
def a_factor_for_each_half(rng, values):
    for half in np.array_split(values[:-1], 2):
        _share(rng, half, 1, 0.01)


@structure
def total_and_near_copy(rng, values):
    middle = len(values) // 2
    values[middle] = values[:middle].sum(axis=0) + 1e-5 * values[middle]
    values[-2] = values[0] + 1e-6 * values[-2]


@structure
def near_copies_of_the_response(rng, values):
    _explain(rng, values[:-1], 1e-3)
    values[-1] = values[-2] + 1e-6 * values[-1]


@structure
def shares_that_nearly_sum_to_one(rng, values):
    values[:-1] -= (1 - 1e-4) * values[:-1].mean(axis=0)


@structure
def random_walk_across_columns(rng, values):
    values[:] = values.cumsum(axis=0)


@structure
def two_values_in_each_column(rng, values):
    values[:] = values + 2 * values[0] > 0
    values[-1] = values[0] + 0.3 * values[-1]


@structure
def sorted_by_a_trend(rng, values):
    values[0] = np.linspace(0, 1e3, values.shape[1]) + values[0]
    values[-1] += values[0]


@structure
def fit_that_holds_only_in_the_first_half(rng, values):
    _explain(rng, values[:, : values.shape[1] // 2], 1e-6)


@structure
def outlier_that_no_sample_sees(rng, values):
    """One row makes two columns nearly collinear."""
    values[[0, -2], 100] = 1e7


@structure
def random_walks(rng, values):
    values[:] = values.cumsum(axis=1)


@structure
def random_walks_with_a_market_and_a_good_fit(rng, values):
    _share(rng, values[:-1], 1, 0.1)
    values[:-1] = values[:-1].cumsum(axis=1)
    _explain(rng, values, 1e-2)


@structure
def levels_that_jump_now_and_then(rng, values):
    """Few distinct values, each repeated for several rows."""
    values[:] = (values * (rng.random(values.shape) < 0.1)).cumsum(axis=1)


@structure
def one_trend_far_above_the_noise(rng, values):
    values += rng.standard_normal((len(values), 1)) * np.linspace(0, 1e2, values.shape[1])
