"""Wald tests of linear restrictions on the coefficients."""

import itertools
import math
from typing import Any

import numpy as np

from comoment._design.coding import levels_present
from comoment._design.formula.hypotheses import INTERCEPT, read_hypothesis
from comoment._errors import ComomentError, listed
from comoment._hypothesis import Basis, HypothesisTest, f_test
from comoment._regression.fit import Fit
from comoment._regression.wald import wald_f


def restriction_test(fit: Fit, hypothesis: Any, value: Any) -> HypothesisTest:
    fit.check_unpenalized("tests")
    terms = fit.model.labels
    matrix, values = read_restrictions(fit, hypothesis, value)
    _check_testable(fit, matrix, values)
    f = _wald_f(fit, matrix, values)
    null = "; ".join(f"{spelled_combination(terms, row)} = {value:zg}" for row, value in zip(matrix, values))
    kind: Basis = "approximate" if fit.sandwich else "exact"
    return f_test("Wald test", null, f, f, len(matrix), float(fit.df_tests), kind, f * len(matrix))


def read_restrictions(fit: Fit, hypothesis: Any, value: Any = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """R and r, in R b = r: from text, a list of texts, or R itself."""
    size = len(fit.model.labels)
    parts = list(hypothesis) if np.iterable(hypothesis) and not isinstance(hypothesis, str) else [hypothesis]
    if parts and all(isinstance(part, str) for part in parts):
        matrix, values = map(np.concatenate, zip(*(_parsed(fit, part) for part in parts)))
        return matrix, values + _as_matrix(matrix, value, size)[1]
    return _as_matrix(hypothesis, value, size)


def _wald_f(fit: Fit, matrix: np.ndarray, values: np.ndarray) -> float:
    used = matrix.any(axis=0)
    matrix = np.ldexp(matrix, fit.unit_exponents)[:, used]
    distances, combinations = matrix @ fit.scaled_coef[used] - values, matrix @ fit.basis[used]
    # Restrictions may be nearly alike, or in very different units, so take an orthonormal set with their span.
    sizes = np.hypot.reduce(combinations, axis=1, initial=0)
    orthonormal, triangle = np.linalg.qr(combinations.T / sizes)
    if not np.isfinite(distances).all() or fit.rests_on_one(orthonormal.T).any():
        return math.nan
    root = orthonormal.T @ fit.covariance_root
    return float(wald_f(root, np.linalg.solve(triangle.T, distances / sizes), fit.least_error))


def _check_testable(fit: Fit, matrix: np.ndarray, values: np.ndarray) -> None:
    # That a slope is zero does not depend on units, so it can be tested without SDs.
    is_unitless = not values.any() and (np.count_nonzero(matrix, axis=1) <= 1).all()
    is_known = ~np.isnan(fit.coef) | (is_unitless & ~np.isnan(fit.std_coef))
    if unknown := [fit.model.labels[place] for place in np.flatnonzero(matrix.any(axis=0) & ~is_known)]:
        raise ComomentError(f"{listed(unknown)} has no coefficient to test; the fit's notes say why.")
    if fit.clusters is not None and len(matrix) >= fit.clusters:
        raise ComomentError(
            f"{len(matrix)} restrictions cannot be tested jointly with {fit.clusters} clusters. Test fewer at once."
        )
    sizes = np.abs(matrix).max(axis=1, keepdims=True)
    if not len(matrix) or not sizes.all() or np.linalg.matrix_rank(matrix / sizes) < len(matrix):
        raise ComomentError(
            "Some restrictions repeat or contradict the others, or name no term. Leave those out."
        )


def _as_matrix(hypothesis: Any, value: Any, size: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        matrix = np.atleast_2d(np.asarray(hypothesis, float))
        values = np.broadcast_to(np.asarray(value, float), len(matrix))
    except (TypeError, ValueError):
        matrix = values = np.empty(0)
    if matrix.shape[1:] != (size,) or not (np.isfinite(matrix).all() and np.isfinite(values).all()):
        raise ComomentError(
            f"Give restrictions as text, or as rows of {size} numbers with a value for each row."
        )
    return matrix, values


def _parsed(fit: Fit, text: str) -> tuple[np.ndarray, np.ndarray]:
    model, summary = fit.model, fit.model.summary
    cells = [summary.layout.cells[column] for column in model.x]
    cells = [INTERCEPT, *cells] if model.has_constant_term else cells
    baselines = {name: levels[0] for name, levels in levels_present(summary).items() if levels}
    weights, values, whole_terms = read_hypothesis(text, cells, baselines, ~np.isnan(fit.scaled_coef))
    for named, term in itertools.product(whole_terms, model.terms):
        if named < set(term) and frozenset(term) not in whole_terms:
            name = ":".join(part for part in term if part in named)
            raise ComomentError(
                f'"{name}" is also in "{":".join(term)}", so its coefficients are its effect only where the rest of '
                f"that term is 0 or at its baseline. For its main effect use term_tests, or compare nested models "
                f'with cm.compare. To test every effect of it at once, test "{name}, {":".join(term)}".'
            )
    return weights, values


def spelled_combination(terms: list[str], row: np.ndarray) -> str:
    parts = [
        f"{'−' if c < 0 else '+'} {'' if abs(c) == 1 else f'{abs(c):g}×'}{term}"
        for term, c in zip(terms, row)
        if c
    ]
    return " ".join(parts).removeprefix("+ ")
