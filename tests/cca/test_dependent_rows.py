"""Replicates and batch-centred rows must not make noise look like a relation. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

import comoment as cm

TRIPLES = np.arange(60) // 3


def centred(values, batches):
    return values - pd.DataFrame(values).groupby(batches).transform("mean").to_numpy()


def noise(kind, width, seed):
    rng = np.random.default_rng(seed)
    values, mixed = rng.standard_normal((60, width)), rng.permutation(TRIPLES)
    covariates = np.column_stack([np.ones(60), rng.standard_normal((60, 15))])
    return {
        "copies": values[mixed],
        "replicates": values[mixed] + 0.4 * rng.standard_normal(values.shape),
        "copies in batches": centred(values[np.arange(60) // 2], np.arange(60) // 6),
        "adjacent batches": centred(values, TRIPLES),
        "rounded batches": centred(values, mixed).round(1),
        "residuals": values - covariates @ np.linalg.lstsq(covariates, values)[0],
    }[kind]


def is_noted(fit):
    return any("repeat one another" in note or "worked out from" in note for note in fit.notes)


NARROW = [(kind, 25) for kind in ("copies", "replicates", "adjacent batches")]
WIDE = [
    (kind, p)
    for kind in ("copies", "replicates", "rounded batches", "residuals", "copies in batches")
    for p in (100, 300)
]


@pytest.mark.parametrize(("kind", "p"), NARROW + WIDE)
@pytest.mark.parametrize(("analysis", "options"), [(cm.cca, {"ridge": 0.1}), (cm.pls, {})])
def test_noise_gets_no_held_out_correlation_and_no_small_p(kind, p, analysis, options):
    fits = []
    for seed in range(8):
        x, y = np.hsplit(noise(kind, p + 15, seed), [p])
        fits.append(analysis(x=x, y=y, permutations=39, **options))
    assert all(map(is_noted, fits))
    assert abs(np.mean([fit.held_out_correlations[0] for fit in fits])) < 0.3
    assert np.mean([fit.permutation_p[0] for fit in fits]) > 0.2


@pytest.mark.parametrize(("kind", "p"), NARROW + WIDE)
@pytest.mark.parametrize("penalty", [{"ridge": "cv"}, {"lasso": "cv"}])
def test_a_regression_of_noise_predicts_nothing(kind, p, penalty):
    shares = []
    for seed in range(6):
        values = noise(kind, p + 1, seed)
        fit = cm.regress(x=values[:, 1:], y=values[:, 0], **penalty)
        assert is_noted(fit)
        shares.append(fit.held_out_r2)
    assert np.mean(shares) < 0.15


def test_selection_and_least_squares_keep_copies_in_one_fold():
    values = noise("copies", 13, 0)
    assert cm.regress(x=values[:, 1:], y=values[:, 0], folds=5).held_out_r2 < 0
    assert is_noted(cm.select(x=values[:, 1:], y=values[:, 0], criterion="cv").fit)


@pytest.mark.parametrize("p", [20, 300])
@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"weights": np.arange(60) % 4 + 1.0}])
def test_found_samples_give_the_errors_of_named_ones_and_the_fit_is_that_of_all_the_rows(p, options):
    rng = np.random.default_rng(1)
    values = 3 + rng.standard_normal((20, p + 1))[TRIPLES] + 0.05 * rng.standard_normal((60, p + 1))
    x, y = values[:, 1:], values[:, :4].sum(axis=1)
    found, named = (
        cm.regress(x=x, y=y, ridge="cv", folds=20, cluster=own, **options) for own in (None, TRIPLES)
    )
    assert (is_noted(found), is_noted(named)) == (True, False)
    assert found.held_out_rmse == pytest.approx(named.held_out_rmse, rel=1e-9)
    assert_allclose(found.coef, cm.regress(x=x, y=y, ridge=found.ridge, **options).coef, rtol=1e-9)


@pytest.mark.parametrize("kind", ["replicates", "rounded batches"])
def test_a_real_relation_survives_and_the_fit_is_unchanged(kind):
    trait, values = np.hsplit(noise(kind, 321, 0), [1])
    x, y = np.hsplit(values + 0.7 * trait, [300])
    fit = cm.pls(x=x, y=y, permutations=99, bootstrap=40)
    assert is_noted(fit)
    assert fit.held_out_correlations[0] > 0.7
    assert fit.permutation_p[0] == 0.01
    assert fit.x_stability[0] > 0.5
    assert fit.covariances[0] == pytest.approx(np.linalg.norm(np.corrcoef(x.T, y.T)[:300, 300:], 2))
    assert fit.plot().axes


def test_a_design_that_was_named_is_left_alone():
    values = np.random.default_rng(0).standard_normal((60, 320))
    for rows, options in [
        (values[TRIPLES], {"groups": TRIPLES}),
        (centred(values, TRIPLES), {"groups": TRIPLES}),
        (centred(values, TRIPLES), {"partial": np.char.add("batch ", TRIPLES.astype(str))}),
        (values[TRIPLES], {"groups": np.arange(60)}),
        (centred(values, TRIPLES), {"groups": np.arange(60)}),
    ]:
        assert not is_noted(cm.pls(x=rows[:, :300], y=rows[:, 300:], **options))


def test_batches_that_cut_across_families_are_still_removed():
    x, y = np.hsplit(noise("rounded batches", 320, 0), [300])
    fit = cm.cca(x=x, y=y, ridge=0.1, groups=np.arange(60) // 2)
    assert is_noted(fit)
    assert abs(fit.held_out_correlations[0]) < 0.4


def test_copies_are_found_although_a_confound_differs_between_them():
    for seed in range(5):
        x, y = np.hsplit(noise("copies", 115, seed), [100])
        fit = cm.pls(x=x, y=y, partial=np.random.default_rng(99).standard_normal(60))
        assert "taken as 20 samples" in " ".join(fit.notes)


def test_every_exact_copy_is_found_among_smooth_curves():
    curves = np.random.default_rng(0).standard_normal((200, 3)) @ np.cos(np.outer([1, 2, 3], np.arange(40)))
    rows = np.vstack([curves, curves[:50]])
    assert "taken as 200 samples" in " ".join(cm.pls(x=rows[:, 2:], y=rows[:, :2]).notes)


@pytest.mark.parametrize("other_rows", [60, 5001])
def test_each_group_is_examined_alone(other_rows):
    values = np.vstack([noise("copies", 40, 0), np.random.default_rng(1).standard_normal((other_rows, 40))])
    rows = pd.DataFrame(values).add_prefix("v").assign(site=np.repeat(["a", "b"], [60, other_rows]))
    x = [f"v{place}" for place in range(5, 40)]
    pairs = cm.pls(rows, x=x, y="v0,v1", by="site")
    slopes = cm.regress(rows, x=x, y="v0", ridge="cv", by="site")
    for site, own in rows.groupby("site"):
        assert_allclose(pairs[site].fold_correlations, cm.pls(own, x=x, y="v0,v1").fold_correlations)
        assert slopes[site].held_out_rmse == pytest.approx(
            cm.regress(own, x=x, y="v0", ridge="cv").held_out_rmse
        )


def test_classical_tests_of_components_are_withheld_from_replicates():
    x, y = np.hsplit(noise("replicates", 60, 0), [40])
    fit = cm.cca(x=x, y=y, components=4)
    assert np.isnan(fit.tests["wilks"].p)
    assert "need independent rows" in " ".join(fit.notes)


def test_too_few_samples_give_no_figure_or_a_refusal_that_names_them():
    x, y = np.hsplit(np.random.default_rng(0).standard_normal((5, 60)).repeat(6, axis=0), [40])
    assert cm.pls(x=x, y=y).held_out_correlations is None
    with pytest.raises(cm.ComomentError, match="30 rows are taken as 5 samples"):
        cm.cca(x=x, y=y, ridge="cv")


def test_counts_of_measured_rows_are_replicates_too():
    x, y = np.hsplit(np.random.default_rng(0).standard_normal((20, 60)), [40])
    counted = cm.pls(x=x, y=y, counts=np.full(20, 3), folds=5, permutations=99)
    written = cm.pls(x=x[TRIPLES], y=y[TRIPLES], folds=5, permutations=99)
    assert is_noted(counted)
    assert_allclose(counted.fold_correlations, written.fold_correlations, atol=1e-8)
    assert counted.permutation_p[0] == written.permutation_p[0] > 0.05


def independent_rows(kind, rng):
    values, factors = rng.standard_normal((80, 120)), rng.standard_normal((80, 2))
    return {
        "normal": values,
        "lognormal": np.exp(2 * values),
        "unequal spreads": values * np.exp(rng.standard_normal((80, 1))),
        "two factors": factors @ rng.standard_normal((2, 120)) + 0.01 * values,
        "one heavy factor": np.exp(factors[:, :1]) + 0.3 * values,
        "spectra": values.cumsum(axis=1).cumsum(axis=1),
        "four classes": 3 * values[np.arange(80) % 4] + values,
        "short scales": (factors[:, :1] + 0.5 * values[:, :14] > 0) * 1.0,
        "rare events": (values > 1.9) * 1.0,
        "only x centred": np.hstack([values[:, :5], centred(values[:, 5:], np.arange(80) // 4)]),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("normal", "lognormal", "unequal spreads", "two factors", "one heavy factor", "spectra"),
        *("four classes", "short scales", "rare events", "only x centred"),
    ],
)
def test_independent_rows_are_taken_as_they_are(kind):
    for seed in range(10):
        y, x = np.hsplit(independent_rows(kind, np.random.default_rng(seed)), [5])
        assert not is_noted(cm.pls(x=x, y=y))


def test_small_classes_that_y_tells_apart_are_not_replicates():
    rng = np.random.default_rng(0)
    person = np.arange(60) // 5
    x = rng.standard_normal((12, 100))[person] + 0.5 * rng.standard_normal((60, 100))
    fit = cm.cca(
        pd.DataFrame(x).add_prefix("v").assign(who=[f"person {own}" for own in person]),
        x="v*",
        y="who",
        ridge=1,
    )
    assert not is_noted(fit)
    assert fit.held_out_correlations[0] > 0.9


def test_the_runs_of_a_replicated_experiment_are_independent():
    rng = np.random.default_rng(0)
    factors = hadamard(16)[:, 1:].repeat(3, axis=0) * 1.0
    fit = cm.pls(
        x=factors, y=factors @ rng.standard_normal((15, 3)) + rng.standard_normal((48, 3)), permutations=99
    )
    assert not is_noted(fit)
    assert fit.permutation_p[0] == 0.01


@pytest.mark.parametrize(
    ("response", "are_replicates"),
    [(np.arange(20.0), False), (np.sqrt(np.arange(20.0)), True), (np.arange(20) % 2, True)],
    ids=["numbered classes", "one measurement of each sample", "cases and controls"],
)
def test_a_response_that_is_constant_in_clusters_is_a_design_only_if_its_levels_pick_them_out(
    response, are_replicates
):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((20, 100))[TRIPLES] + 0.3 * rng.standard_normal((60, 100))
    fit = cm.regress(x=x, y=response[TRIPLES], ridge="cv")
    assert is_noted(fit) == are_replicates
    assert (fit.held_out_r2 < 0.3) == are_replicates


@pytest.mark.parametrize("formula", ["y ~ poly(town, 10)", "y ~ " + " + ".join("abcdefghij")])
@pytest.mark.parametrize("cut", [0, 1.5])
def test_answers_that_agree_by_chance_within_a_town_are_not_copies(formula, cut):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        town = rng.integers(0, 25, 600)
        rows = pd.DataFrame(rng.standard_normal((25, 10))[town], columns=list("abcdefghij")).assign(town=town)
        rows["y"] = 1.0 * (town / 12 - 1 + rows.a / 2 + rng.standard_normal(600) > cut)
        fit = cm.regress(rows, formula, folds=10)
        assert not is_noted(fit)
        assert fit.held_out_r2 > fit.r2 - 0.08  # 11 coefficients cost about 2 × 11 / 600


def test_copies_are_found_although_one_of_them_is_mislabelled():
    x, y = np.random.default_rng(0).standard_normal((20, 30))[TRIPLES], TRIPLES % 2
    y[0] = 1
    assert is_noted(cm.regress(x=x, y=y, ridge="cv"))


def test_two_way_folds_are_left_as_they_were_dealt():
    rng = np.random.default_rng(0)
    values = centred(rng.standard_normal((120, 12)), np.arange(120) // 6)
    rows = pd.DataFrame(values).add_prefix("v").assign(a=rng.integers(0, 12, 120), b=rng.integers(0, 12, 120))
    options = {"y": "v0", "x": list(rows)[1:12], "cluster": ["a", "b"], "folds": 3}
    unsearched = cm.regress(iter([rows]), **options)
    assert cm.regress(rows, **options).held_out_r2 == pytest.approx(unsearched.held_out_r2)


@pytest.mark.parametrize("design", ["low rank", "linked markers", "fold-over", "centre points"])
def test_a_close_relation_is_not_taken_for_centring(design):
    for seed in range(5):
        rng, runs = np.random.default_rng(seed), hadamard(32)[:, 1:21] * 1.0
        x = {
            "low rank": rng.standard_normal((60, 40)) @ rng.standard_normal((40, 200)),
            "linked markers": rng.binomial(2, 0.3, (80, 50)).repeat(6, axis=1) * 1.0,
            "fold-over": np.stack([runs, -runs], axis=1).reshape(64, 20),
            "centre points": np.vstack([runs, np.zeros((5, 20))]),
        }[design]
        signal = x @ rng.standard_normal(x.shape[1])
        y = signal / signal.std() + 0.2 * rng.standard_normal(len(x))
        assert not is_noted(cm.regress(x=x, y=y, ridge="cv"))


def test_rare_events_in_centred_batches_leave_the_held_out_error_near_the_variance():
    for seed in range(8):
        values = np.random.default_rng(seed).standard_normal((60, 121))
        values = centred(np.column_stack([values[:, 0], values[:, 1:] > 1.9]), np.arange(60) // 30)
        fit = cm.regress(x=values[:, 1:], y=values[:, 0], ridge="cv")
        assert is_noted(fit)
        assert abs(fit.held_out_r2) < 0.3


@pytest.mark.parametrize(
    ("rows", "columns", "options", "is_examined"),
    [
        (60, 10, {}, True),
        (60, 9, {}, False),
        (1000, 10, {}, True),
        (1002, 10, {}, False),
        (1002, 10, {"permutations": 9}, True),
        (5002, 10, {"permutations": 9}, False),
    ],
)
def test_the_limits_of_the_search(rows, columns, options, is_examined):
    values = np.random.default_rng(0).standard_normal((rows // 2, columns)).repeat(2, axis=0)
    assert is_noted(cm.cca(x=values[:, :5], y=values[:, 5:], folds=5, **options)) == is_examined
