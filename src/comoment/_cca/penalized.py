"""The fit with a ridge penalty, from each set's principal axes."""

import numpy as np

from comoment._cca.axes import Decomposed, solve
from comoment._cca.fit import CanonicalFit
from comoment._cca.sets import TwoSets
from comoment._cca.sides import SolvedSet, check_variation, sides
from comoment._design.groups import CannotAnalyse
from comoment._errors import counted, listed
from comoment._inference.axes import Axes
from comoment._numerics.twofold import Twofold
from comoment._result import frozen

_MOST_WEIGHTS, _FEWEST_PAIRS = 1 << 21, 10


def pairs_kept(sets: TwoSets, found: Decomposed) -> int:
    """Late pairs of very wide sets are noise, and their weights would outweigh the data."""
    return min(*found.cosines.shape, max(_MOST_WEIGHTS // (len(sets.x) + len(sets.y)), _FEWEST_PAIRS))


def check_rows(sets: TwoSets, confounds: int = 0) -> None:
    summary = sets.summary
    if summary.n - 1 - confounds < 2:
        removed = f" after {counted(confounds, 'confound')}" if confounds else ""
        raise CannotAnalyse(
            f"{counted(summary.n, 'complete row')} cannot give a correlation{removed}. Use more rows, or leave out "
            f"the variables with the most missing values. {summary.why_dropped()}".strip()
        )


def check_room(sets: TwoSets, found: Decomposed, penalties: tuple[float, ...]) -> None:
    n, confounds, ranks = sets.summary.n, len(found.confounds.spreads), found.cosines.shape
    check_rows(sets, confounds)
    check_variation(confounds, *ranks)
    for name, rank, penalty in zip("xy", ranks, penalties):
        if rank >= n - 1 - confounds and not penalty:
            raise CannotAnalyse(
                f"Set {name} has no penalty, and enough variables to match anything in {n:,} rows: the "
                "correlations would be 1 by construction. Give it a penalty too, with ridge= (--ridge)."
            )


def fit_penalized(sets: TwoSets, found: Decomposed, penalties: tuple[float, ...]) -> CanonicalFit:
    correlations, coefficients, variates = solve(found, penalties, pairs_kept(sets, found))
    x, y = sides(sets, *map(_solved, found.sets, found.slopes, coefficients, variates, variates[::-1]))
    remarks = []
    if constant := x.aliased + y.aliased:
        beyond = " beyond what the confounds explain" if sets.z else ""
        remarks.append(f"Left out, for want of any variation{beyond}: {listed(constant)}.")
    if len(correlations) < (possible := min(x.rank, y.rank)):
        remarks.append(
            f"With so many variables, only the first {len(correlations):,} of {possible:,} pairs are kept."
        )
    confounds = len(found.confounds.spreads)
    return CanonicalFit(sets, frozen(correlations), 1 - correlations**2, x, y, confounds, remarks, penalties)


def _solved(
    axes: Axes, slopes: np.ndarray, coefficients: np.ndarray, variates: np.ndarray, partners: np.ndarray
) -> SolvedSet:
    varies = axes.scales > 0
    weights = axes.to_variables(coefficients) * axes.scales[:, None]
    norms = 1 / np.where(varies, axes.scales, np.inf)
    with_confounds = Twofold.of(np.vstack([-slopes @ weights, weights]))
    return SolvedSet(with_confounds, norms, varies, len(axes.spreads), variates, partners, axes.correlations)
