"""Bootstrap intervals for the correlations and the loadings. One that would cover too seldom is withheld."""

import dataclasses
from typing import NamedTuple

import numpy as np

from comoment._cca.axes import Decomposed, RootColumns, decompose, solve
from comoment._cca.fit import CanonicalFit, Intervals
from comoment._cca.limits import Noise, corrected_z, z_limits
from comoment._cca.stability import stabilities
from comoment._design.held import HeldRows
from comoment._inference.resampling import Resampler, quantiles
from comoment._moments.limits import check_memory
from comoment._result import frozen

_COPIES = 9  # of the resamples' loadings, at the peak
# A pair's `turn` is how far resamples turn it in the one direction in which they turn it most, in radians.
# Past the first, it cannot be told from another pair or from noise. Its intervals grow without bound at the second.
_MOST_TURN, _UNBOUNDED_TURN = 0.18, 0.2
_CORRELATION_POWER = 0.4  # of the stretch for ties: a turn moves a correlation far less than a loading
_SDS_OF_NOISE = 3.7  # up to which one that is shown may yet be noise
_TURN_OF_A_TIE, _TIE_POWER = 0.15, 4  # see `_tie_angles`
_LEAST_SDS = 3  # by which a correlation must exceed 0 for its pair to have loadings of known sign


class _Draws(NamedTuple):
    """The first axis is the resamples and the last is the pairs, in the order of their size."""

    correlations: np.ndarray
    criteria: np.ndarray
    """What puts the pairs in order."""
    loadings: np.ndarray
    """Of the variables of x, then of y."""
    coordinates: list[np.ndarray]
    """For x and for y: each pair, in a basis in which the fit's own pair k is the k-th unit vector."""


def has_rows_for_intervals(fit: CanonicalFit) -> bool:
    """With fewer, a sample's pairs are too far from its population's for resamples to show the way back."""
    return bool(fit.sets.summary.n >= 2 * len(fit.sets.columns))


def bootstrapped(fit: CanonicalFit, rows: HeldRows, rng: np.random.Generator) -> CanonicalFit:
    method, pairs, p, q = fit.method, len(fit.correlations), len(fit.sets.x), len(fit.sets.y)
    if has_rows_for_intervals(fit):
        figures = _intervals(fit, rows, rng)
    else:
        x_stability, y_stability = stabilities(fit, rows, rng)
        fit = dataclasses.replace(fit, x_stability=x_stability, y_stability=y_stability)
        figures = np.full((pairs, 2), np.nan), np.full((p + q, pairs, 2), np.nan), np.full(pairs, np.nan)
    correlations, loadings, corrected = map(frozen, figures)
    intervals = Intervals(correlations, loadings[:p], loadings[p:], corrected, method.bootstrap, method.level)
    return dataclasses.replace(fit, intervals=intervals)


def _intervals(
    fit: CanonicalFit, rows: HeldRows, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those of the correlations, those of the loadings, and the corrected correlations."""
    count, level, width = fit.method.bootstrap, fit.method.level, len(fit.sets.columns)
    check_memory(
        8 * _COPIES * count * width * len(fit.correlations),
        f"bootstrap= keeps a fit of {width:,} variables for each of {count:,} resamples",
        "Ask for fewer, or use fewer variables",
    )
    resampler, columns = Resampler(rows), RootColumns.of(fit.sets)
    found = decompose(resampler.root, columns, fit.regularizers)
    solved = solve(found, fit.regularizers, len(fit.correlations))
    pairs = len(solved.correlations)  # plain doubles may resolve fewer than the summary did
    observed = _fisher(fit.correlations[:pairs], fit.complements[:pairs])
    u, v = solved.variates
    stretches = resampler.stretches(u, v, found.confounds.scores, level)
    if fit.regularization:
        draws, own_variates = _refitted(fit, found, solved.coefficients, resampler, rng), solved.variates
        turns, angles = _turns(draws), _tie_angles(draws, stretches)
        for_ties = _tie_stretches(turns) ** _CORRELATION_POWER
        corrected, limits = _reflected(observed, draws, stretches * for_ties, level)
        limits = _towards_ties(limits, observed, angles, _noise_angles(draws, stretches))
    else:
        own_variates = found.unpenalized_variates()
        noise, draws = _classical(found, own_variates, observed, resampler, count, rng)
        turns, angles = _turns(draws), _tie_angles(draws, stretches)
        corrected = corrected_z(noise, observed)
        limits = z_limits(noise, observed, corrected, stretches, level)

    loadings = np.vstack([fit.x.loadings, fit.y.loadings])[:, :pairs]
    signs = np.sign(np.nansum(loadings * found.loadings([own[:, :pairs] for own in own_variates]), axis=0))
    signs = signs * np.where(_own_cosines(draws) < 0, -1, 1)
    loading_limits = _loading_limits(
        loadings, draws.loadings * signs[:, None], stretches * _tie_stretches(turns), level
    )
    loading_limits = _with_ties(loading_limits, loadings, angles)
    # In a pair that may be noise, the sign of one set against the other is arbitrary.
    either_sign = np.abs(loading_limits).max(axis=-1, keepdims=True) * [-1, 1]
    may_be_noise = _noise_angles(draws, stretches)[:, None] == np.pi / 2
    loading_limits = np.where(may_be_noise, either_sign, loading_limits)
    unresolved = (0, len(fit.correlations) - pairs)
    return (
        np.pad(np.tanh(limits), (unresolved, (0, 0)), constant_values=np.nan),
        np.pad(loading_limits, ((0, 0), unresolved, (0, 0)), constant_values=np.nan),
        np.pad(np.tanh(corrected), unresolved, constant_values=np.nan),
    )


def _fisher(correlations: np.ndarray, complements: np.ndarray) -> np.ndarray:
    return np.arcsinh(correlations / np.sqrt(np.maximum(complements, 1e-20)))  # type: ignore[no-any-return]


def _classical(
    found: Decomposed,
    variates: list[np.ndarray],
    observed: np.ndarray,
    resampler: Resampler,
    count: int,
    rng: np.random.Generator,
) -> tuple[Noise, _Draws]:
    """From the resamples' co-moments in a basis of the confounds, x's variates and the rest of y's."""
    (u, v), z, pairs = variates, len(found.confounds.spreads), len(observed)
    basis, triangle = np.linalg.qr(np.hstack([found.confounds.scores, u, v]))
    basis *= np.where(triangle.diagonal() < 0, -1, 1)
    p, v_in_basis = u.shape[1], basis[:, z:].T @ v
    structures = [axes.correlations(own).T for axes, own in zip(found.sets, variates)]

    def of_batch(comoments: np.ndarray) -> list[np.ndarray]:
        factors = np.linalg.cholesky(comoments, upper=True)[:, z:, z:]
        y_basis, y_root = np.linalg.qr(factors @ v_in_basis)
        left, correlations, right = np.linalg.svd(y_basis[:, :p], full_matrices=False)
        loadings, coordinates = [], []
        for structure, root, rotation in zip(structures, (factors[:, :p, :p], y_root), (left, right.mT)):
            variables = root @ structure
            variables /= np.linalg.norm(variables, axis=1, keepdims=True)
            loadings.append(variables.mT @ rotation[..., :pairs])
            coordinates.append(np.linalg.solve(root, rotation[..., :pairs]))
        return [correlations, np.concatenate(loadings, axis=1), *coordinates, *Noise.of(factors, p)]

    batches = map(of_batch, resampler.reweighted_comoments(basis, count, rng))
    correlations, loadings, for_x, for_y, *noise = map(np.concatenate, zip(*batches))
    return Noise(*noise), _Draws(
        correlations, _fisher(correlations, 1 - correlations**2), loadings, [for_x, for_y]
    )


def _refitted(
    fit: CanonicalFit,
    found: Decomposed,
    coefficients: list[np.ndarray],
    resampler: Resampler,
    rng: np.random.Generator,
) -> _Draws:
    """Confounds, scales and components are fitted again each time. Penalties and counts stay as they were chosen."""
    count, pairs, columns = fit.method.bootstrap, coefficients[0].shape[1], RootColumns.of(fit.sets)
    # A share of the variance may keep fewer components in a resample, and so give fewer pairs.
    correlations, criteria = np.zeros((2, count, pairs))
    loadings = np.zeros((count, len(columns.floor) - columns.z, pairs))
    weights = np.zeros_like(loadings)
    for draw, root in enumerate(resampler.reweighted_roots(count, rng)):
        again = decompose(root, columns, fit.regularizers)
        solved = solve(again, fit.regularizers, pairs)
        present = slice(len(solved.correlations))
        correlations[draw, present], criteria[draw, present] = solved.correlations, solved.criteria
        loadings[draw, :, present] = np.nan_to_num(again.loadings(solved.variates))
        weights[draw, :, present] = np.vstack(
            [axes.to_variables(own) for axes, own in zip(again.sets, solved.coefficients)]
        )

    coordinates = []
    for axes, regularizer, own, drawn in zip(
        found.sets, fit.regularizers, coefficients, np.split(weights, [columns.p], axis=1)
    ):
        lengths = 1 / regularizer._replace(components=None).whitening(axes.spreads)[:, None]
        basis, triangle = np.linalg.qr(
            own * lengths, mode="complete"
        )  # the pairs are orthogonal in this metric
        basis[:, :pairs] *= np.sign(triangle.diagonal())
        coordinates.append(basis.T @ (axes.along(drawn.mT).mT * lengths))
    return _Draws(correlations, criteria, loadings, coordinates)


def _directions(coordinates: np.ndarray) -> np.ndarray:
    return coordinates / np.maximum(np.linalg.norm(coordinates, axis=1, keepdims=True), 1e-300)  # type: ignore[no-any-return]


def _own_cosines(draws: _Draws) -> np.ndarray:
    """Resamples × pairs: with the fit's own pair, on average over the sets."""
    x, y = (_directions(own).diagonal(axis1=1, axis2=2) for own in draws.coordinates)
    return (x + y) / 2  # type: ignore[no-any-return]


def _turns(draws: _Draws) -> np.ndarray:
    pairs = draws.correlations.shape[1]
    turns = np.zeros(pairs)
    for coordinates in draws.coordinates:
        astray = _directions(coordinates) * (1 - np.eye(coordinates.shape[1], pairs))
        largest = np.linalg.matrix_norm(astray.transpose(2, 0, 1), ord=2)
        turns = np.maximum(turns, largest / np.sqrt(len(coordinates)))
    # A pair that has nowhere to turn may still be noise. The sign of its y variate, against x's, is then arbitrary.
    return np.where(_sds_from_zero(draws) > _LEAST_SDS, turns, np.inf)


def _sds_from_zero(draws: _Draws) -> np.ndarray:
    x, y = (_directions(own).diagonal(axis1=1, axis2=2) for own in draws.coordinates)
    signed = draws.correlations * np.sign(x * y)
    return np.asarray(signed.mean(axis=0) / np.maximum(signed.std(axis=0), 1e-100))


def _tie_stretches(turns: np.ndarray) -> np.ndarray:
    """A sample's pairs are further apart than its population's, so resamples turn too little. NaN withholds.

    A pair that only just escapes is often a tie that chance has parted, so the stretch rises steeply towards the
    limit. Its shape is from simulation.
    """
    return 1 / (1 - np.where(turns <= _MOST_TURN, turns / _UNBOUNDED_TURN, np.nan) ** 2)  # type: ignore[no-any-return]


def _tie_angles(draws: _Draws, stretches: np.ndarray) -> np.ndarray:
    """Other pairs × pairs: how far the population's pair may lie towards each other one, in radians.

    Chance sometimes parts a tie by enough for its pairs to be shown, wherever the limit is put, and their angle is
    then anything. So near the limit it is a right angle, and it falls off quickly, in a way found by simulation.
    """
    pairs = draws.criteria.shape[1]
    x, y = (_directions(own)[:, :pairs] for own in draws.coordinates)
    turns = np.sqrt((((x + y) / 2) ** 2).mean(axis=0))  # Both sets turn alike in a tie.
    # Half a gap's relative error estimates the same turn, and is the larger where the noise favours some angles.
    covariances, means = np.atleast_2d(np.cov(draws.criteria.T)), draws.criteria.mean(axis=0)
    variances = covariances.diagonal()
    errors = np.sqrt((variances + variances[:, None] - 2 * covariances).clip(0))
    turns = np.maximum(turns, errors / np.maximum(2 * np.abs(means - means[:, None]), 1e-100))
    return _angles(turns * stretches) * (1 - np.eye(pairs))  # type: ignore[no-any-return]


def _noise_angles(draws: _Draws, stretches: np.ndarray) -> np.ndarray:
    """The same for each pair's tie with 0."""
    return _angles(stretches * _TURN_OF_A_TIE * _SDS_OF_NOISE / np.maximum(_sds_from_zero(draws), 1))


def _angles(turns: np.ndarray) -> np.ndarray:
    return np.asarray(np.pi / 2 * (turns / _TURN_OF_A_TIE).clip(max=1) ** _TIE_POWER)


def _with_ties(limits: np.ndarray, loadings: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Widened to all that a loading becomes as its pair turns that far: a cos θ + b sin θ, where b is the others'."""
    widest = angles.max(axis=0)
    others = np.sqrt(loadings**2 @ np.sin(angles) ** 2) / np.maximum(np.sin(widest), 1e-300)
    sizes, phases = np.hypot(loadings, others).clip(max=1), np.arctan2(loadings, others)
    low, high = (sizes * np.sin((phases + side * widest).clip(-np.pi / 2, np.pi / 2)) for side in (-1, 1))
    return np.stack([np.minimum(limits[..., 0], low), np.maximum(limits[..., 1], high)], axis=-1)


def _loading_limits(
    loadings: np.ndarray, resampled: np.ndarray, stretches: np.ndarray, level: float
) -> np.ndarray:
    """Symmetric, since noise pulls loadings towards 0, and a resample's further: percentiles would miss outwards.

    A loading is a cosine. Near ±1 it hardly moves as its pair turns a little, so the limits allow for the error in
    the angle as well as for that in the loading.
    """

    def symmetric(estimates: np.ndarray, draws: np.ndarray) -> np.ndarray:
        errors = quantiles(np.abs(draws - estimates), level) * stretches
        return np.array([estimates - errors, estimates + errors])

    plain = symmetric(loadings, resampled).clip(-1, 1)
    angles = symmetric(np.arcsin(loadings.clip(-1, 1)), np.arcsin(resampled.clip(-1, 1)))
    by_angle = np.sin(angles.clip(-np.pi / 2, np.pi / 2))
    return np.stack([np.minimum(plain[0], by_angle[0]), np.maximum(plain[1], by_angle[1])], axis=-1)


def _reflected(
    observed: np.ndarray, draws: _Draws, stretches: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The corrected estimates and their limits, on Fisher's scale.

    A sample's correlation is too large, and a resample's is larger again by about as much. Half that bias is allowed
    for the error in estimating it.
    """
    resampled = _fisher(draws.correlations, 1 - draws.correlations**2)
    middle = np.median(resampled, axis=0)
    bias = middle - observed
    errors = quantiles(np.abs(resampled - middle), level) * stretches + np.abs(bias) / 2
    corrected = np.where(np.isnan(errors), np.nan, observed - bias)
    return corrected.clip(0), (corrected[:, None] + errors[:, None] * [-1, 1]).clip(0)


def _towards_ties(
    limits: np.ndarray, observed: np.ndarray, angles: np.ndarray, noise_angles: np.ndarray
) -> np.ndarray:
    """Such limits are shown only where the sample parts its pairs, which may have moved them from a tie, or from 0."""
    most = np.ptp(limits, axis=1) / 4  # Chance moves a pair by only so many standard errors.
    shifts = np.sin(angles) ** 2 * ((observed[:, None] - observed) / 2).clip(-most, most)
    down = np.minimum(shifts.min(axis=0), -(np.sin(noise_angles) ** 2) * observed)
    return np.asarray((limits + np.column_stack([down, shifts.max(axis=0)])).clip(0))
