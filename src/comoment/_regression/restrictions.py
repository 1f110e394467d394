"""Wald tests of linear restrictions on the coefficients."""

import math
import re
from typing import Any

import numpy as np

from comoment._errors import ComomentError, listed
from comoment._hypothesis import HypothesisTest, f_test
from comoment._regression.result import Regression


def wald(fit: Regression, combinations: np.ndarray, distances: np.ndarray) -> float:
    """F for combinations of the coefficients of the fit's basis, which lie `distances` from their null values."""
    sizes, root = np.hypot.reduce(combinations, axis=1, initial=0), fit._covariance_root
    if not (np.isfinite(distances).all() and np.isfinite(root).all()):
        return math.nan
    orthonormal, triangle = np.linalg.qr(combinations.T / sizes)
    directions, spreads, _ = np.linalg.svd(orthonormal.T @ root, full_matrices=False)
    if spreads[-1] <= fit._least_error:
        return math.nan
    return float(((directions.T @ np.linalg.solve(triangle.T, distances / sizes) / spreads) ** 2).mean())


def restriction_test(fit: Regression, hypothesis: Any, value: Any) -> HypothesisTest:
    fit._needs_classical("tests")
    parts = list(hypothesis) if np.iterable(hypothesis) and not isinstance(hypothesis, str) else [hypothesis]
    if parts and all(isinstance(part, str) for part in parts):
        matrix, values = map(np.concatenate, zip(*(_parsed(fit, part) for part in parts)))
        values = values + _as_matrix(matrix, value, len(fit.terms))[1]
    else:
        matrix, values = _as_matrix(hypothesis, value, len(fit.terms))
    used = np.flatnonzero(matrix.any(axis=0))
    _check_testable(fit, matrix, values, used.tolist())
    distances = matrix[:, used] @ fit._estimates.coef[0, used] - values
    statistic = math.nan if fit._is_perfect else wald(fit, matrix @ fit._basis, distances)
    null = "; ".join(_equation(fit.terms, row, value) for row, value in zip(matrix, values))
    kind: Any = "approximate" if fit._robust else "exact"
    return f_test(
        "Wald test", null, statistic, statistic, len(matrix), fit._df, kind, statistic * len(matrix)
    )


def _check_testable(fit: Regression, matrix: np.ndarray, values: np.ndarray, used: list[int]) -> None:
    # That a slope is zero does not depend on units, so it can be tested without SDs.
    unitless = not values.any() and (np.count_nonzero(matrix, axis=1) <= 1).all()
    terms, known = fit.terms, ~np.isnan(fit.coef) | (unitless & ~np.isnan(fit.std_coef))
    if unknown := [terms[place] for place in used if not known[place]]:
        raise ComomentError(f"{listed(unknown)} has no coefficient to test; the fit's notes say why.")
    if fit.clusters and len(matrix) >= fit.clusters:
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


def _parsed(fit: Regression, text: str) -> tuple[np.ndarray, np.ndarray]:
    """Formulaic reads the equations, once each coefficient's name is swapped for a plain one."""
    from formulaic.errors import FormulaicError
    from formulaic.utils.constraints import LinearConstraints

    model, terms = fit._model, fit.terms
    spans = model.study.summary.layout.spans
    names = {term: [place] for place, term in enumerate(terms)}
    for term in model.terms:  # a category's name stands for each of its coefficients
        own = [
            at for at, column in enumerate(model.chosen[: model.p]) if column in spans[term] and fit._kept[at]
        ]
        names.setdefault(":".join(term), [at + model.has_constant_term for at in own])
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    coded = re.sub(
        rf"`?(?<![\w.])({known})(?![\w\[])`?", lambda name: "|".join(f"b_{at}" for at in names[name[1]]), text
    )
    coded = re.sub(
        r"(?<![\w.])[\d.]+[eE][+-]?\d+", lambda number: np.format_float_positional(float(number[0])), coded
    )

    equations = []
    for part in re.split("[,;]", coded):
        sides = re.split("=+", part)
        for left, right in zip(sides, sides[1:] or ["0"]):
            equations += [
                f"({one}) - ({right})"
                for one in (left.split("|") if re.fullmatch(r"[\s\w|]+", left) else [left])
            ]
    try:
        read = LinearConstraints.from_spec(", ".join(equations), [f"b_{at}" for at in range(len(terms))])
    except (FormulaicError, KeyError, RuntimeError, ValueError, SyntaxError, ZeroDivisionError, TypeError):
        raise ComomentError(
            f'"{text}" is not a linear restriction on the terms {listed(terms, 20)}. '
            'Write it as "a = b" or "2*a + b = 1".'
        ) from None
    return _as_matrix(read.constraint_matrix, read.constraint_values, len(terms))


def _equation(terms: list[str], row: np.ndarray, value: float) -> str:
    parts = [
        f"{'−' if c < 0 else '+'} {'' if abs(c) == 1 else f'{abs(c):g}×'}{term}"
        for term, c in zip(terms, row)
        if c
    ]
    return f"{' '.join(parts).removeprefix('+ ')} = {value:zg}"
