"""The result of a ridge fit."""

import math

import numpy as np

from comoment._cca.axes import Decomposed, Solution, solve
from comoment._cca.fit import check_variation, largest_positive
from comoment._cca.pairs import Sets
from comoment._cca.result import CCA, Side
from comoment._design.notes import data_notes
from comoment._design.projecting import Projection
from comoment._errors import ComomentError, counted, listed
from comoment._numerics.twofold import Twofold
from comoment._result import frozen

_MOST_WEIGHTS, _FEWEST_PAIRS = 1 << 21, 10


def _pairs_kept(sets: Sets) -> int:
    """Late pairs of very wide sets are noise, and their weights would outweigh the data."""
    return max(_MOST_WEIGHTS // len(sets.x + sets.y), _FEWEST_PAIRS)


def _check_room(sets: Sets, found: Decomposed, penalties: tuple[float, ...]) -> None:
    summary, ranks = sets.study.summary, [len(axes.spreads) for axes in found.sets]
    confounds = len(found.confounds.spreads)
    if (room := summary.n - 1 - confounds) < 2:
        removed = f" after {counted(confounds, 'confound')}" if confounds else ""
        raise ComomentError(
            f"{counted(summary.n, 'complete row')} cannot give a correlation{removed}. Use more rows. "
            f"{summary.why_dropped()}".strip()
        )
    check_variation(confounds, *ranks)
    for side, rank, penalty in zip("xy", ranks, penalties):
        if rank >= room and not penalty:
            raise ComomentError(
                f"Set {side} has no penalty, and enough variables to match anything in {summary.n:,} rows: the "
                "correlations would be 1 by construction. Give it a penalty too, with ridge= (--ridge)."
            )


def fit_penalized(sets: Sets, found: Decomposed, penalties: tuple[float, ...]) -> CCA:
    _check_room(sets, found, penalties)
    solution = solve(found, penalties, _pairs_kept(sets))
    signs = largest_positive(found.sets[0].loadings(solution.variates[0]))
    for matrix in solution.coefficients + solution.variates:
        matrix *= signs
    x, y = (_side(sets, found, solution, side) for side in (0, 1))
    rho, notes = solution.correlations, data_notes(sets.study, sum(sets.terms, ()))
    if len(rho) < (possible := min(x.rank, y.rank)):
        notes.insert(
            0, f"With so many variables, only the first {len(rho):,} of {possible:,} pairs are kept."
        )
    if constant := x.aliased + y.aliased:
        beyond = " beyond what the confounds explain" if sets.z else ""
        notes.insert(0, f"Left out, for want of any variation{beyond}: {listed(constant)}.")
    return CCA(frozen(rho), 1 - rho**2, (x, y), sets, len(found.confounds.spreads), notes, penalties)


def _side(sets: Sets, found: Decomposed, solution: Solution, side: int) -> Side:
    summary, axes, columns = sets.study.summary, found.sets[side], (sets.x, sets.y)[side]
    varies, scale = axes.scales > 0, math.sqrt(summary.divisors()[0])
    standard = axes.directions @ solution.coefficients[side]
    unit = standard * axes.scales[:, None]
    weights = np.ldexp(unit * scale, -summary.sums.exponents()[0, columns, None])
    weights[~varies] = standard[~varies] = np.nan
    loadings, cross = axes.loadings(solution.variates[side]), axes.loadings(solution.variates[1 - side])
    figures = map(frozen, (weights, standard, loadings, cross, np.nanmean(cross**2, axis=0)))
    names = [summary.layout.names[column] for column in columns]
    constant = [name for name, used in zip(names, varies) if not used]
    projection = Projection(sets.z + columns, Twofold.of(np.vstack([-axes.slopes @ unit, unit])))
    return Side._make([names, *figures, len(axes.spreads), constant, projection])
