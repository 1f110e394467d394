"""One regression for each group, all solved at once."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._design.groups import OK, TOO_FEW, Grouped, group_slices
from comoment._design.model import data_notes
from comoment._moments.summary import beside
from comoment._numerics import fields as f
from comoment._numerics import tails
from comoment._numerics.threads import in_order
from comoment._regression.estimates import Model, estimate, specify
from comoment._regression.fit import fit
from comoment._regression.result import Regression
from comoment._report.document import Document
from comoment._result import frozen

if TYPE_CHECKING:
    from comoment._report.plots.request import Kinds, Request

_STATUSES = np.array([OK, "aliased", "perfect fit", "constant response", "no residual df", TOO_FEW], object)


@dataclass(frozen=True, eq=False, repr=False)
class GroupedRegression(Grouped[Regression]):
    """`coef`, `se`, `t` and `p` are groups × terms. `fits[key]` is one group's whole `Regression`."""

    response: str
    terms: list[str]
    coef: np.ndarray
    se: np.ndarray
    df_resid: np.ndarray
    r2: np.ndarray
    sigma: np.ndarray
    _perfect: np.ndarray

    _exported = (*Grouped._exported, "response", "terms", "coef", "se", "t", "p", "df_resid", "r2", "sigma")

    @cached_property
    def t(self) -> np.ndarray:
        return frozen(self.coef / np.where(self._perfect[:, None], np.nan, self.se))

    @cached_property
    def p(self) -> np.ndarray:
        return frozen(tails.t_p(self.t, self.df_resid[:, None]))

    def _document(self) -> Document:
        from comoment._regression.report import grouped

        return grouped(self)

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._regression.plots.panels import grouped

        return grouped(self, request)

    def _columns(self) -> dict[str, Any]:
        size = len(self.terms)
        by_term = {name: getattr(self, name).ravel() for name in ("coef", "se", "t", "p")}
        by_group = {name: np.repeat(np.array(getattr(self, name)), size) for name in ("n", "r2", "status")}
        return beside(
            self._summary.key_columns(size), {"term": self.terms * len(self), **by_term, **by_group}
        )


def fit_groups(model: Model, response: int = 0) -> GroupedRegression:
    summary = model.study.summary
    jobs = [
        functools.partial(_solve, model, response, groups)
        for groups in group_slices(summary, len(model.chosen))
    ]
    coef, se, df_resid, r2, sigma, perfect, codes = map(np.concatenate, zip(*in_order(jobs)))
    one: Callable[[Any], Regression] = functools.partial(_fit_one, model, response)
    terms, notes = model.labels, data_notes(summary, [*model.terms, *model.responses])

    if not summary.layout.is_plain:
        # A group that lacks some levels needs fewer rows, and may have a baseline of its own.
        places = dict(zip(terms, range(len(terms))))
        for g in np.flatnonzero(np.isnan(coef).any(axis=1) & (summary.counts > 0)).tolist():
            own = _own_model(model, summary.keys[g])
            solved = _solve(own, response, slice(None))
            coef[g] = se[g] = np.nan
            at = [places[term] for term in own.labels]
            coef[g, at], se[g, at], df_resid[g], r2[g], sigma[g], perfect[g], codes[g] = (
                part[0] for part in solved
            )
            codes[g] = codes[g] or 1
        if (codes == 1).any():
            notes.append(
                "In a group that lacks a category's first level, the first level that it has is the baseline."
            )
    figures = map(frozen, (coef, se, df_resid, r2, sigma, perfect))
    status = _STATUSES[codes].tolist()
    return GroupedRegression(
        model.study, one, status, notes, model.names[model.p + response], terms, *figures
    )


def _own_model(model: Model, key: Any) -> Model:
    return specify(model.study.of_group(key), model.terms, model.responses, model.intercept)


def _fit_one(model: Model, response: int, key: Any) -> Regression:
    return fit(_own_model(model, key))[response]


def _solve(model: Model, response: int, groups: slice) -> tuple[np.ndarray, ...]:
    summary, place = model.study.summary, model.p + response
    found = model.factor(groups)
    estimates, report = estimate(model, found, response, groups), found.report[:, place]
    explained = np.einsum("gi,gi->g", *[found.lower[:, place, 0, : model.p]] * 2)
    perfect, total = report[:, f.KEPT] == 0, explained + estimates.rss
    constant = perfect & (np.sqrt(total) <= report[:, f.ROUNDING])
    too_few = summary.counts[groups] < max(model.p + model.intercept, 1)
    faults = [too_few, estimates.df_resid == 0, estimates.rank < model.p, constant, perfect]
    sigma = np.ldexp(estimates.sigma, summary.sums.of_groups(groups).exponents()[:, model.chosen[place]])
    figures = [
        estimates.coef,
        estimates.unit_se * estimates.sigma[:, None],
        estimates.df_resid,
        explained / np.where(constant, np.nan, total),
        sigma,
    ]
    for figure in figures:
        figure[too_few] = np.nan
    return (*figures, perfect, np.select(faults, [5, 4, 1, 3, 2]))
