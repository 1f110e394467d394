"""Step-down permutation tests (Winkler, Renaud, Smith and Nichols 2020).

Pair k is tested on what is left of both sets without the pairs before it, and no p-value may be smaller than
an earlier one.
"""

from collections.abc import Sequence

import numpy as np

from comoment._cca.axes import Decomposed, RootColumns, decompose, solve
from comoment._cca.fit import CanonicalFit, Permuted
from comoment._cca.regularizers import PENALTIES, PLS_PENALTY, UNRESTRAINED, Candidates, Regularizer
from comoment._cca.sets import TwoSets
from comoment._design.held import HeldRows
from comoment._inference.exchanging import Exchange, Exchangeable, Removal, patterns_of
from comoment._result import frozen

_HOPELESS = 0.5  # regularized steps are costly, so those after such a p-value are not taken


def permutation_test(fit: CanonicalFit, rows: HeldRows, count: int, rng: np.random.Generator) -> Permuted:
    sets, pairs = fit.sets, len(fit.correlations)
    names, strata = _strata(sets, rows)
    if fit.dependence:
        rows = fit.dependence.clustered(rows)
    exchange = Exchange(len(rows.values), rows.clusters, strata, required=bool(sets.study.spec.strata))
    candidates = fit.regularization.candidates if fit.regularization else [[own] for own in UNRESTRAINED]
    lightest = [own[0] for own in candidates]
    root, columns = rows.of_columns(sets.columns).root(), RootColumns.of(sets)
    if fit.dependence and (lacking := fit.dependence.lacking.shape[1]):
        root = np.hstack([fit.dependence.lacking, root])
        columns = RootColumns(lacking + columns.z, columns.p, np.r_[np.zeros(lacking), columns.floor])
    found = decompose(root, columns, lightest)
    if any(own.penalty for own in lightest) or fit.method.tuned:
        variates = solve(found, fit.regularizers, pairs).variates
        steps, removal = _regularized_steps(
            found.reduced(lightest), variates, candidates, exchange, count, rng
        )
    else:  # each set's components owe nothing to the order of the other's rows
        steps, removal = _classical_steps(found.reduced(lightest), exchange, count, rng)
    p = np.full(pairs, np.nan)  # plain doubles may resolve fewer axes than the summary did
    p[: len(steps)] = steps[:pairs]
    is_immovable = bool(np.isnan(steps[:pairs]).any())
    return Permuted(frozen(np.maximum.accumulate(p)), count, names, removal, is_immovable)


def _strata(sets: TwoSets, rows: HeldRows) -> tuple[tuple[str, ...], np.ndarray | None]:
    """Those that were asked for; by default, the combinations of the categorical confounds' levels."""
    if sets.study.spec.strata:
        return sets.study.spec.strata, rows.strata
    names, spans = tuple(sets.categorical_confounds), sets.summary.layout.spans
    levels = [rows.values[:, spans[name,]].argmax(axis=1) for name in names]  # of the row's own indicator
    return names, patterns_of(levels) if names else None


def _classical_steps(
    found: Decomposed, exchange: Exchange, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, Removal]:
    """By Wilks' Λ of each pair and those after it."""
    x, y = found.unpenalized_variates()
    rest = exchange.without(found.confounds.scores, x, y, least=x.shape[1] + y.shape[1])
    if rest is None:
        raise exchange.refusal(has_confounds=len(found.confounds.spreads) > 0)
    # A step whose variates are the same in all the units that change places would only tie with every permutation.
    testable = min(np.flatnonzero(changes).max(initial=-1) + 1 for changes in rest.changing_columns())
    x, y = rest.x, rest.y
    if rest.removal.mixes_units or rest.dimensions < len(found.confounds.scores) - 1 - len(
        found.confounds.spreads
    ):
        # Orthonormal again, from the last variate back, so that each step keeps its span.
        x, y = (np.linalg.qr(own[:, ::-1]).Q[:, ::-1] for own in (x, y))
    rest = rest._replace(x=x, y=y) if x.shape[1] >= y.shape[1] else rest._replace(x=y, y=x)
    observed = _wilks((rest.x.T @ rest.y)[None]) * (1 + 1e-9)
    as_small = rest.of_crosses(lambda crosses: _wilks(crosses) <= observed, count, rng).sum(axis=0)
    p = np.add(as_small, 1) / (count + 1)
    p[testable:] = np.nan
    return p, rest.removal


def _wilks(cross: np.ndarray) -> np.ndarray:
    """Permutations × steps: the geometric mean of 1 − ρ², since Λ itself can underflow."""
    pairs = cross.shape[2]
    residual = np.eye(pairs) - cross.mT @ cross
    logs = np.empty((len(cross), pairs))
    for k in range(pairs):
        with np.errstate(divide="ignore"):
            logs[:, k] = np.linalg.slogdet(residual).logabsdet / (pairs - k)
        row = cross[:, k, k + 1 :]
        residual = residual[:, 1:, 1:] + row[:, :, None] * row[:, None, :]
    return np.exp(logs)


def _regularized_steps(
    found: Decomposed,
    variates: list[np.ndarray],
    candidates: Candidates,
    exchange: Exchange,
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Removal]:
    x, y = (
        axes.scores * axes.spreads if own[0].penalty or len(own) > 1 else axes.scores
        for axes, own in zip(found.sets, candidates)
    )
    steps: list[float] = []
    removal = Removal.WITHIN_STRATA
    for k in range(variates[0].shape[1]):
        # Regularized variates are correlated across pairs, so the earlier ones of both sets count as confounds.
        removed = np.hstack([found.confounds.scores, *[own[:, :k] for own in variates]])
        rest = exchange.without(removed, x, y, least=2)
        if rest is None and not steps:
            raise exchange.refusal(has_confounds=len(found.confounds.spreads) > 0)
        if rest is None:
            break
        if not steps and not all(changes.any() for changes in rest.changing_columns()):
            return np.array([np.nan]), rest.removal
        steps.append(_regularized_p(rest, candidates, count, rng))
        removal = max(removal, rest.removal, key=list(Removal).index)
        if steps[-1] > _HOPELESS:
            break
    return np.array(steps), removal


def _regularized_p(rest: Exchangeable, candidates: Candidates, count: int, rng: np.random.Generator) -> float:
    """By the sum of the pairs' squared criteria, at whichever penalties or counts make it most extreme.

    Every permutation gets the same choice, so the test holds however the fit's own were picked.
    """
    if candidates[0][0].penalty == PLS_PENALTY:
        observed = ((rest.x.T @ rest.y) ** 2).sum() * (1 - 1e-9)
        return float((1 + np.count_nonzero(rest.squared_crosses(count, rng) >= observed)) / (count + 1))
    (x, x_shares), (y, y_shares) = (
        _shrinkages(values, own, rest.dimensions) for values, own in zip((rest.x, rest.y), candidates)
    )
    if not (x.size and y.size):
        return 1.0

    def trace_for_each_choice(crosses: np.ndarray) -> np.ndarray:
        return (x_shares.T @ crosses**2 @ y_shares).reshape(len(crosses), -1)  # type: ignore[no-any-return]

    permuted = rest._replace(x=x, y=y).of_crosses(trace_for_each_choice, count, rng)
    traces = np.vstack([trace_for_each_choice((x.T @ y)[None]), permuted])
    observed, spread = traces[0], traces.std(axis=0)
    scores = (traces - traces.mean(axis=0)) / np.where(spread > 1e-12 * np.abs(observed), spread, np.inf)
    extremes = scores.max(axis=1)
    return float((extremes >= extremes[0] - 1e-9).mean())


def _shrinkages(
    values: np.ndarray, candidates: Sequence[Regularizer], room: int
) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis, and axes × choices: the share of each axis that a choice leaves, up to a factor."""
    scores, spreads, _ = np.linalg.svd(values, full_matrices=False)
    real = spreads > 1e-10
    scores, spreads = scores[:, real], spreads[real]
    penalty, components = candidates[0]
    if components != candidates[-1].components:
        return scores, np.column_stack([(spreads * own.whitening(spreads)) ** 2 for own in candidates])
    squares = spreads[:, None] ** 2
    # If the axes fill all the `room` dimensions, taking the least share off them all moves every permutation's
    # statistic alike, and keeps the digits that tell shares near 1 apart.
    least = squares[-1] if len(squares) >= room else 0
    return scores, (squares - least) / (squares + np.array(PENALTIES if penalty else [0]))
