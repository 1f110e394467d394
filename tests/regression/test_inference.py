import numpy as np
import pytest
from exact import digits, least_squares, uneven_pieces

import comoment as cm

rng = np.random.default_rng(0)
N = 400
A, B, E = rng.standard_normal((3, N))
FIRM = rng.integers(0, 40, N)
TABLE = {"a": A, "b": B, "firm": FIRM, "y": 1 + A + E * np.exp(B), "z": B + E}
MODEL = {"y": "y", "x": ["a", "b"]}


@pytest.mark.parametrize("choice", [{"se": "HC3"}, {"cluster": "firm"}])
def test_robust_errors_survive_offsets_scales_and_collinearity(choice):
    a, b = (A * 2**10).round(), (B * 2**10).round()
    plain = cm.regress(TABLE | {"a": a, "b": b}, **MODEL, **choice)
    hard = TABLE | {"a": (a + 2.0**25) * 2.0**600, "b": a * 2**24 + b}
    for data in (hard, *[cm.moments(hard, by="firm")] * ("cluster" in choice)):
        fit = cm.regress(data, **MODEL, **choice)
        np.testing.assert_allclose([fit.se[2], fit.f], [plain.se[2], plain.f], rtol=1e-11)


def test_rows_without_a_cluster_are_dropped_from_the_fit():
    labels = [None if row % 9 == 0 else f"f{firm}" for row, firm in enumerate(FIRM)]
    kept = {name: values[np.arange(N) % 9 > 0] for name, values in TABLE.items()}
    fit = cm.regress(TABLE | {"firm": labels}, **MODEL, cluster="firm")
    assert fit.n_dropped == 45
    np.testing.assert_allclose(fit.vcov, cm.regress(kept, **MODEL, cluster="firm").vcov, rtol=1e-12)


def test_an_absorbed_effect_is_exact_however_large_the_levels():
    y = TABLE["y"] + 1e9 * FIRM
    exact = least_squares([A, B, *[FIRM == firm for firm in range(1, 40)]], y)
    fit = cm.regress(x={"a": A, "b": B}, y=y, absorb=FIRM)
    assert digits(fit, type(exact)(exact.coef[1:3], exact.se[1:3], exact.sigma)) >= 12


def test_what_the_absorbed_effect_determines_is_aliased():
    level = 1e7 * np.sin(FIRM)
    fit = cm.regress(x={"a": A, "size": level, "total": A + level - level.mean()}, y=E, absorb=FIRM)
    assert fit.aliased == ["size", "total"]


@pytest.mark.parametrize("choice", [{}, {"se": "HC1"}, {"cluster": "firm"}])
def test_levels_with_one_row_change_no_error(choice):
    lone = {name: np.append(values, [100, 101]) for name, values in TABLE.items()}
    fits = [cm.regress(data, **MODEL, absorb="firm", **choice) for data in (TABLE, lone)]
    np.testing.assert_allclose(fits[1].p, fits[0].p, rtol=1e-11)


def test_several_responses_share_one_pass():
    fits = cm.regress(iter([TABLE]), "cbind(y, z) ~ a + b")
    assert (fits.responses, fits.coef.shape) == (["y", "z"], (2, 3))
    for name in fits:
        assert digits(fits[name], least_squares([A, B], TABLE[name])) >= 12
    assert fits.to_frame().response.tolist() == ["y"] * 3 + ["z"] * 3


def test_restrictions_as_text_or_a_matrix():
    fit = cm.regress({"a b": A, "a": B, "y": TABLE["y"]}, y="y")
    restricted = least_squares([A + B], TABLE["y"] - 0.001 * A)
    expected = (restricted.sigma**2 * (N - 2) - fit.anova.residual.ss) / fit.sigma**2
    for test in (fit.test("a b = a + 1e-3"), fit.test("`a b` - a", 0.001), fit.test([0, 1, -1], 0.001)):
        assert (test.f, test.null) == (pytest.approx(expected), "a b − a = 0.001")
    for bad in ("a * a = 1", "q = 0", "a = 0, a = 1", [1, 2], "a = __import__('os')", ""):
        with pytest.raises(cm.ComomentError):
            fit.test(bad)


def test_cross_validation_matches_refitting_each_fold_from_its_rows():
    X, folds = rng.standard_normal((60, 25)) * np.logspace(-2, 4, 25) + 50, np.arange(60) % 5
    y = X[:, 12] / 10 + 2 * rng.standard_normal(60)
    fit = cm.regress(cm.moments(np.column_stack([X, y]), by=folds), y="x25", ridge="cv", folds=5)
    expected = np.zeros(len(fit.ridge_cv["ridge"]))
    for train in folds != np.arange(5)[:, None]:
        Z = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
        for at, size in enumerate(fit.ridge_cv["ridge"]):
            slopes = np.linalg.solve(Z[train].T @ Z[train] + 48 * size * np.eye(25), Z[train].T @ y[train])
            expected[at] += ((y - y[train].mean() - Z @ slopes)[~train] ** 2).sum() / 60
    np.testing.assert_allclose(fit.ridge_cv["mse"], expected, rtol=1e-9)
    assert fit.ridge == fit.ridge_cv["ridge"][expected.argmin()]


def test_cross_validation_takes_one_pass_and_ignores_the_batches():
    whole, streamed = (cm.regress(data, **MODEL, ridge="cv") for data in (TABLE, iter(uneven_pieces(TABLE))))
    np.testing.assert_allclose(streamed.ridge_cv["mse"], whole.ridge_cv["mse"], rtol=1e-12)


def test_ridge_fits_more_predictors_than_rows():
    X = rng.standard_normal((10, 30))
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = Z.T @ np.linalg.solve(Z @ Z.T + 5 * np.eye(10), E[:10] - E[:10].mean()) / X.std(axis=0)
    np.testing.assert_allclose(cm.regress(x=X, y=E[:10], ridge=0.5).coef[1:], expected, rtol=1e-10)


def unread():
    yield TABLE
    raise AssertionError("The refusal should have come before the pass.")


@pytest.mark.parametrize(
    ("data", "choice", "message"),
    [
        (unread, {"se": "HC1"}, "only once"),
        (unread, {"se": "HC9"}, "HC0"),
        (unread, {"ridge": -1}, "0 or more"),
        (unread, {"ridge": 1, "se": "HC1"}, "penalized"),
        (lambda: cm.moments(TABLE), {"se": "HC1"}, "needs the rows"),
        (lambda: cm.moments(TABLE), {"cluster": "firm"}, "kept by that column"),
        (lambda: cm.moments(TABLE), {"weights": "b"}, "applies to rows"),
        (lambda: TABLE, {"cluster": np.zeros(N)}, "two clusters"),
    ],
)
def test_what_the_source_cannot_give_is_refused(data, choice, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.regress(data(), **MODEL, **choice)


def test_a_second_pass_notices_that_the_rows_have_changed():
    pieces = uneven_pieces(TABLE)
    fit = cm.regress(pieces, **MODEL)
    pieces.pop()
    with pytest.raises(cm.ComomentError, match="Fit it again"):
        fit.diagnostics()


def test_a_quiet_groups_robust_error_survives_beside_a_noisy_group():
    loud = A > 0
    y = np.where(loud, 1e7, 1) * E
    fit, quiet = cm.regress(x=loud, y=y, se="HC0"), y[~loud]
    assert fit.se[0] == pytest.approx(quiet.std() / len(quiet) ** 0.5, rel=1e-9)
