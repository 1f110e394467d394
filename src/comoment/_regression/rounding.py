"""How far the rounding of a printed table can move a regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from comoment._numerics.tails import f_p
from comoment._stats.nearby import UNDETERMINED, Indices, RoundingEffect, box_of, survey
from comoment._stats.summary import SummaryStats
from comoment._stats.validity import Floats


def regression_rounding(stats: SummaryStats, x: Sequence[str], y: str, intercept: bool) -> RoundingEffect:
    """The ranges of each coefficient, p-value and R² over the valid tables that print the same digits."""
    has_units = not stats.is_correlation or stats.variances is not None
    located = has_units and stats.means is not None
    if not intercept and not (located and stats.n):
        return RoundingEffect(notes=("A model without an intercept needs the table's means, SDs and n.",))
    if not {*x, y} <= set(stats.names):
        note = "The effect of the table's rounding is not measured for terms derived from its variables."
        return RoundingEffect(notes=(note,))
    box = box_of(stats, [*x, y])
    found = survey(box, _Regression(intercept, 1 - stats.ddof / stats.n if stats.n else 1))
    if found is None:
        return UNDETERMINED
    terms = ["Intercept", *x]
    shown = range(0 if intercept and located else 1, len(terms))
    units = box.units[-1] / np.r_[1, box.units[:-1]]
    figure = "coef" if has_units else "std_coef"
    rows = [found.row(figure, terms[j], j, partial(np.multiply, units[j])) for j in shown]
    df = (stats.n or 0) - len(x) - intercept

    def p(partial_r: Floats) -> Floats:
        return model_p(partial_r**2, 1)

    def model_p(r2: Floats, df_model: int = len(x)) -> Floats:
        r2 = np.where(r2 < 1, np.maximum(r2, 0), np.nan)  # a table that is invalid as printed has no test
        return np.asarray(f_p(r2 / df_model / ((1 - r2) / df), df_model, df))

    if df > 0:
        rows += [found.row("p", terms[j], len(terms) + j, p, peak=0) for j in shown]
    if x:
        rows.append(found.row("r2", "Model", -1, lambda r2: np.clip(r2, 0, 1)))
    if df > 0 and x:
        rows.append(found.row("f_p", "Model", -1, model_p))
    return found.effect(rows)


@dataclass(frozen=True)
class _Regression:
    """Coefficients, their partial correlations with y (which order the t values), then R².

    All are entries of P, the inverse of the second moments of (1, x, y): a coefficient is −Pⱼᵧ/Pᵧᵧ.
    """

    intercept: bool
    shrink: float
    """From the table's divisor to n."""

    def values(self, cov: Floats, means: Floats) -> Floats:
        inverse, total = self._inverse(cov, means)
        own, cross, last = np.einsum("bjj->bj", inverse)[:, :-1], inverse[:, :-1, -1], inverse[:, -1:, -1]
        return np.hstack([-cross / last, -cross / np.sqrt(own * last), 1 - 1 / (last * total[:, None])])

    def gradients(self, cov: Floats, means: Floats, which: Indices) -> tuple[Floats, Floats]:
        # dP = −P dM P, so each figure's differential is a sum of two terms uᵀ dM w.
        inverse, total = self._inverse(cov, means)
        each, size = np.arange(len(cov)), cov.shape[1]
        kind, j = np.divmod(which, size)
        pj, py = inverse[each, j], inverse[:, -1]
        own, cross, last = pj[each, j, None], pj[:, -1:], py[:, -1:]
        y = np.zeros_like(py)
        y[:, 0], y[:, -1] = -means[:, -1] * self.intercept, 1
        cases = [
            (pj - cross / last * py, py, 0 * pj, pj),
            (pj - cross / (2 * last) * py, py, -cross / (2 * own) * pj, pj),
            (-py / last, py, y / total[:, None], y),
        ]
        factors = np.array(cases)[kind, :, each]
        u, w = factors[:, ::2], factors[:, 1::2]
        # M is the covariance matrix plus (1, means)(1, means)ᵀ.
        at_u, at_w = (v[..., :1] + v[..., 1:] @ means[..., None] for v in (u, w))
        return u[..., 1:].mT @ w[..., 1:], (at_u * w[..., 1:] + at_w * u[..., 1:]).sum(1)

    def _inverse(self, cov: Floats, means: Floats) -> tuple[Floats, Floats]:
        """P, built from the centred inverse so that large means cancel nothing, and R²'s denominator."""
        centred = np.linalg.inv(cov * self.shrink)
        lever = centred @ means[..., None]
        corner = 1 + means[:, None] @ lever
        total = cov[:, -1, -1] * self.shrink
        if not self.intercept:
            centred, total = centred - lever @ lever.mT / corner, total + means[:, -1] ** 2
            lever = 0 * lever
        return np.block([[corner, -lever.mT], [-lever, centred]]), total
