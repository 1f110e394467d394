"""Correlations with their tests and intervals, after any other columns have been removed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._moments.layout import Term
from comoment._moments.summary import Moments
from comoment._names import expand
from comoment._numerics import tails
from comoment._numerics.factor import factor
from comoment._numerics.residual_products import residual_correlations
from comoment._report.apa import bounded, bounded_interval, probability
from comoment._report.document import Table, table

_STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
_APA_KEY = phrase(
    "Under each correlation are its 95% confidence interval and its two-sided p-value. * p < .05. ** p < "
    ".01. *** p < .001."
)


class TestedCorrelations(NamedTuple):
    """The arrays may have a leading axis of groups."""

    names: list[str]
    r: np.ndarray
    df: np.ndarray
    """n − 2, less the rank of what was removed."""

    def of_group(self, place: int) -> "TestedCorrelations":
        return TestedCorrelations(self.names, self.r[place], self.df[place])

    @property
    def _testable(self) -> np.ndarray:
        """A correlation of 1, as on the diagonal, leaves no residual to test it against."""
        return np.where(np.abs(self.r) < 1 - 1e-15, self.r, np.nan)

    @property
    def apa_key(self) -> str:
        """What the note of one group's `apa_table` must explain."""
        return _APA_KEY if self.df > 0 and len(self.names) > 1 else ""

    def p(self) -> np.ndarray:
        r, df = self._testable, np.where(self.df > 0, self.df, np.nan)[..., None, None]
        return np.asarray(tails.t_p(r * np.sqrt(df / ((1 - r) * (1 + r))), df))

    def conf_int(self, level: float) -> np.ndarray:
        """From Fisher's z = atanh r, whose variance is 1 / (df − 1). The last axis is (lower, upper)."""
        error = 1 / np.sqrt(np.where(self.df > 1, self.df - 1, np.nan))[..., None, None]
        z, margin = np.arctanh(self._testable), tails.t_critical(level, np.inf) * error
        return np.asarray(np.tanh(np.stack([z - margin, z + margin], axis=-1)))


def named_terms(summary: Moments, names: object) -> list[Term]:
    """The terms that `given=` names."""
    if names is None:
        return []
    terms = {":".join(term): term for term in summary.layout.terms}
    return [terms[name] for name in expand(names, terms, phrase("the summary"))]


def partial_correlations(summary: Moments, removed: Sequence[Term]) -> TestedCorrelations:
    """Of the summary's other columns, in each group. A category is removed whole."""
    pivots = [column for term in removed for column in summary.layout.spans[term]]
    others = sorted(set(range(len(summary.names))).difference(pivots))
    names = [summary.layout.names[column] for column in others]
    if not removed:
        return TestedCorrelations(names, summary.sums.correlations(), summary.counts - 2)
    if len(others) < 2:
        raise ComomentError(
            f"A partial correlation needs two columns besides {listed(map(':'.join, removed))}, and has "
            f"{len(names)}. Add columns, or name fewer in given= (--given)."
        )
    chosen = np.array(pivots + others, np.int64)
    found = factor(summary.sums, chosen, len(pivots), summary.precision, summary.slack)
    rank = found.kept[:, : len(pivots)].sum(axis=1)
    return TestedCorrelations(
        names, residual_correlations(summary.sums, chosen, found), summary.counts - 2 - rank
    )


def apa_table(title: str, found: TestedCorrelations, margins: dict[str, Iterable[str]]) -> Table:
    """One group's lower triangle. Each variable has a line of correlations, one of intervals and one of p-values."""
    size, p, limits = len(found.names), found.p(), found.conf_int(0.95)

    def cell(i: int, j: int) -> tuple[str, str, str]:
        if j >= i:
            return "—" if j == i else "", "", ""
        stars = next((mark for level, mark in _STARS.items() if p[i, j] < level), "")
        lower, upper = limits[i, j]
        interval = "" if np.isnan(lower) else bounded_interval(lower, upper)
        return bounded(found.r[i, j]) + stars, interval, "" if np.isnan(p[i, j]) else _p_clause(p[i, j])

    def on_first_lines(cells: Iterable[str]) -> list[str]:
        return [line for text in cells for line in (text, "", "")]

    labels = on_first_lines(f"{place}. {name}" for place, name in enumerate(found.names, 1))
    figures = {name: on_first_lines(cells) for name, cells in margins.items()}
    for j in range(size - 1):
        figures[str(j + 1)] = [line for i in range(size) for line in cell(i, j)]
    whole = table(title, {phrase("Variable"): labels}, figures)
    return whole._replace(rows=[row for row in whole.rows if any(row)])


def _p_clause(p: float) -> str:
    shown = probability(p)
    return f"(p {shown})" if shown[0] in "<>" else f"(p = {shown})"
