import numpy as np
import pandas as pd
import pytest
from exact import least_squares
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from comoment.sklearn import CCA, LinearRegression

rng = np.random.default_rng(0)
X, WEIGHTS = rng.standard_normal((200, 3)), rng.uniform(0.5, 2, 200)
Y = X[:, :2] + rng.standard_normal((200, 2))


@parametrize_with_checks([LinearRegression(), LinearRegression(fit_intercept=False), CCA()])
def test_scikit_learns_own_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it, one check skips itself
    check(estimator)


def test_partial_fit_is_exact_even_from_single_rows_and_mixed_weights():
    scaled, weights = X * [1e-9, 1, 1e9], np.r_[1, 1, WEIGHTS[2:]]
    model = LinearRegression().partial_fit(scaled[:1], Y[:1, 0]).partial_fit(scaled[1:2], Y[1:2, 0])
    model.partial_fit(scaled[2:], Y[2:, 0], sample_weight=weights[2:])
    exact = least_squares(scaled.T, Y[:, 0], weights)
    np.testing.assert_allclose([model.intercept_, *model.coef_], exact.coef, rtol=1e-13)
    np.testing.assert_allclose(model.result_.se, exact.se, rtol=1e-13)


def test_feature_names_reach_the_result():
    frame = pd.DataFrame(X, columns=["age", "y", "pay"])
    assert LinearRegression().fit(frame, Y[:, 0]).result_.terms == ["Intercept", "age", "y", "pay"]
    variates = CCA(1).set_output(transform="pandas").fit(frame, Y).transform(frame)
    assert variates.columns.tolist() == ["cca0"]


def test_a_grid_search_finds_the_degree():
    pipeline = make_pipeline(PolynomialFeatures(), LinearRegression())
    search = GridSearchCV(pipeline, {"polynomialfeatures__degree": [1, 2]}).fit(
        X, X[:, 0] ** 2 + 0.1 * Y[:, 1]
    )
    assert search.best_params_ == {"polynomialfeatures__degree": 2}


def test_the_cca_score_is_the_held_out_correlation():
    model = CCA(1)
    for rows in (slice(2), slice(2, 120)):
        model.partial_fit(X[rows], Y[rows])
    whitened = [np.linalg.qr(side[:120] - side[:120].mean(axis=0)) for side in (X, Y)]
    u, correlations, vt = np.linalg.svd(whitened[0].Q.T @ whitened[1].Q)
    variates = [
        side[120:] @ np.linalg.solve(r, turn)
        for side, (_, r), turn in zip((X, Y), whitened, (u[:, 0], vt[0]))
    ]
    assert model.correlations_ == pytest.approx(correlations[:1])
    assert model.score(X[120:], Y[120:]) == pytest.approx(np.corrcoef(variates)[0, 1])


def test_a_grid_search_prefers_a_penalty_when_noise_abounds():
    wide = np.hstack([X[:60, :1].repeat(35, axis=1) + 2 * rng.standard_normal((60, 35))])
    search = GridSearchCV(make_pipeline(StandardScaler(), CCA(1)), {"cca__ridge": [0.0, 10.0]}).fit(
        wide, Y[:60]
    )
    assert search.best_params_ == {"cca__ridge": 10.0}


def test_the_cca_can_feed_a_later_step():
    pipeline = make_pipeline(CCA(), LinearRegression()).fit(X, Y)
    np.testing.assert_allclose(pipeline.predict(X), LinearRegression().fit(X, Y).predict(X))
