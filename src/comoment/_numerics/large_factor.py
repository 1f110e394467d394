"""A large factor in plain doubles, after the same steps that make plain products safe.

Here the steps are taken on the co-moments, in double-double, and undone on the factor and its inverse.
"""

import functools
import itertools
from typing import TYPE_CHECKING

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.cholesky import in_bands
from comoment._numerics.native import Kernel
from comoment._numerics.proof import Proof, proof_of
from comoment._numerics.steps import LEAST_EIGENVALUE, Conditioning, Steps
from comoment._numerics.sums import Sums

if TYPE_CHECKING:
    from comoment._numerics.factor import Factor

_choose_columns, _weigh_inverse = Kernel("plain_sums.choose_columns"), Kernel("plain_sums.weigh_inverse")
_PROVEN_EIGENVALUE = 0.99 * LEAST_EIGENVALUE  # a floor is a little lower if its step cancelled much
_ROUNDS = 10
# A round that touches most columns costs a seventh of the double-double kernel at 1,000, and over half at 300.
_WORTH_CURING_MOST, _ROUNDS_TO_CURE_HALF = 400, 2
_LARGEST_OFFSET = 100  # in SDs; without an intercept, sums about zero would lose too many digits past this


def column_sizes(sums: Sums, chosen: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Three rows: each column's norm about its mean, its norm about zero, and the norm of its input's rounding."""
    norms, uncentred = np.sqrt([sums.squares()[0, chosen], sums.uncentred_squares()[0, chosen]])
    return np.stack([norms, uncentred, uncentred * np.maximum(precision[chosen], f.FLOOR)])


def report_columns(result: "Factor", sizes: np.ndarray, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Give the first columns of a factor their constant terms and their report, and return which are kept."""
    count, (inverse,) = len(squares), result.inverse
    weighed = np.zeros((2, inverse.shape[2]))
    inverse[-1] = 0
    in_bands(functools.partial(_weigh_inverse, inverse, sizes[[0, 2]], means, weighed), len(means))
    spread, rounding = weighed[:, :count] / inverse[:count, 0].diagonal()
    kept: np.ndarray = squares > np.maximum(rounding, f.NOISE * spread) ** 2
    report = result.report[0, :count].T
    report[f.KEPT], report[f.NORM], report[f.UNCENTRED] = kept, sizes[0], sizes[1]
    report[f.SQUARE], report[f.SPREAD], report[f.ROUNDING], report[f.SLACK] = squares, spread, rounding, 0
    return kept


def fill_if_safe(
    result: "Factor", sums: Sums, chosen: np.ndarray, precision: np.ndarray, centred: bool
) -> bool:
    """Fill one group's `result` as the double-double kernel would, or leave its factors zero and return False."""
    m, pivots, (lower,), (inverse,) = len(chosen), result.pivots, result.lower, result.inverse
    proof = proof_of(sums, chosen[:pivots]) if centred else None
    if proof is not None and proof.drifts:
        return False
    norms, uncentred, roundings = sizes = column_sizes(sums, chosen, precision)
    if not centred and ((uncentred > _LARGEST_OFFSET * norms) & (norms > 0)).any():
        return False

    # The matrix is done with before the inverse is begun, and fresh memory is slow to touch.
    matrix, means = inverse[:m], np.empty((m, 2))
    tally, centre, cross = (part[0] for part in sums)
    in_bands(functools.partial(_choose_columns, tally, centre, cross, chosen, int(centred), matrix, means), m)
    test = Conditioning(matrix, lower)
    # Whatever its coefficients, a column is aliased if its residual is within its own share of the tolerance.
    aliased_up_to = np.maximum(f.NOISE * norms, roundings) ** 2
    taken = _take_steps(test, matrix, pivots, aliased_up_to, proof)
    if taken is not None:
        test.cholesky.invert(inverse)
        for steps in reversed(taken):
            steps.undo_in_factor(lower, inverse)
        eliminated = test.cholesky.reciprocals > 0
        kept = report_columns(result, sizes, means, test.cholesky.squares)
        if (kept == eliminated)[:pivots].all() and all(eliminated[steps.sources].all() for steps in taken):
            return True
    lower[:] = inverse[:] = 0
    return False


def _serves(proof: Proof, aliased_up_to: np.ndarray, most_terms: int) -> bool:
    """Whether its steps are few enough, and rest on no column that will be left out as aliased."""
    sources = proof.steps.sources
    return len(sources) <= max(most_terms, 0) and bool((proof.floors[sources] > aliased_up_to[sources]).all())


def _take_steps(
    test: Conditioning, matrix: np.ndarray, pivots: int, aliased_up_to: np.ndarray, proof: Proof | None
) -> list[Steps] | None:
    """Transform the matrix until it passes the test, and factor it. None if a few steps are not enough."""
    m = len(matrix)
    diagonal, is_pivot = matrix[:, 0].diagonal(), np.arange(m) < pivots
    taken: list[Steps] = []

    def take(steps: Steps) -> None:
        steps.apply(matrix)
        test.changed(steps.has_step())
        taken.append(steps)

    def terms_left() -> int:
        """With more, the double-double kernel is quicker."""
        return m * m // 12 + m - sum(steps.terms for steps in taken)

    floors = np.zeros(m)
    if proof is not None and _serves(proof, aliased_up_to, terms_left() - pivots * (m - pivots)):
        floors[:pivots] = proof.floors
        if proof.steps.terms:
            take(proof.steps.widened(m))
    for rounds in itertools.count():
        usable = is_pivot & (diagonal > aliased_up_to)
        if rounds == 0 and (floors >= _PROVEN_EIGENVALUE * diagonal)[usable].all():
            test.accept(usable)
            if proof is not None and len(proof.lower) and usable[: len(proof.lower)].all():
                test.cholesky.adopt(proof.lower, diagonal)
            break
        weak = test.weak(diagonal, usable) & usable
        if not weak.any():
            break
        if np.count_nonzero(weak) > m / 2 and (m < _WORTH_CURING_MOST or rounds >= _ROUNDS_TO_CURE_HALF):
            return None
        steps = test.cure(Steps.none(m), weak, diagonal, terms_left())
        if steps is None or not steps.terms or rounds == _ROUNDS:
            return None
        take(steps)
    if pivots < m:
        # A response always gets a step, which refines its coefficients: a small one is then as good as a large.
        steps = test.residuals_of(~is_pivot, diagonal, terms_left())
        if steps is None:
            return None
        take(steps)
    test.factor(diagonal)
    return taken
