"""Least-squares coefficients from a factor, for one set of rows or for every group at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.model import Study, check_numeric, model_columns
from comoment._errors import ComomentError, listed
from comoment._moments.layout import Term
from comoment._numerics.factor import Estimates, Factor, solution


class Model(NamedTuple):
    """Which of a study's columns explain which. A factor of it has the predictors first, then the responses."""

    study: Study
    terms: tuple[Term, ...]
    responses: tuple[Term, ...]
    intercept: bool
    chosen: list[int]
    absorbed: int = 0
    """The levels of a fixed effect, which take the intercept's place."""

    @property
    def p(self) -> int:
        return len(self.chosen) - len(self.responses)

    @property
    def names(self) -> list[str]:
        names = self.study.summary.layout.names
        return [names[column] for column in self.chosen]

    @property
    def has_constant_term(self) -> bool:
        return self.intercept and not self.absorbed

    @property
    def labels(self) -> list[str]:
        """The name of each coefficient."""
        return ["Intercept"] * self.has_constant_term + self.names[: self.p]

    def factor(self, groups: slice = slice(None)) -> Factor:
        return self.study.factor(self.chosen, self.p, self.intercept, groups)


def specify(study: Study, terms: Sequence[Term], responses: Sequence[Term], intercept: bool) -> Model:
    summary = study.summary
    if both := [":".join(term) for term in responses if term in terms]:
        raise ComomentError(f"{listed(both)} is both the response and a predictor. Take it out of x.")
    if not terms and not intercept:
        raise ComomentError("The model has no predictors and no intercept. Give it at least one.")
    if not intercept and summary.stated and not all(summary.stated[:3]):
        raise ComomentError("A model without an intercept needs n, the means and the SDs. Supply them.")
    check_numeric(summary.layout, responses, "The response")
    for name in study.plan.recipes.keys() & summary.layout.variables.keys() if study.plan.recipes else ():
        levels = summary.layout.variables[name].levels
        for baseline in getattr(study.plan.recipes[name], "baseline", ()):
            if levels and str(baseline) not in map(str, levels):
                raise ComomentError(
                    f"The baseline of {name} is not in the data. Choose from {listed(levels)}."
                )
    chosen = model_columns(summary, [*terms, *responses], intercept)
    return Model(study, tuple(terms), tuple(responses), intercept, chosen)


def estimate(model: Model, found: Factor, response: int = 0, groups: slice = slice(None)) -> Estimates:
    summary, p = model.study.summary, model.p
    sums, counts = (
        (summary.sums.of_groups(groups), summary.counts[groups])
        if summary.by
        else (summary.sums, summary.counts)
    )
    chosen, spent = np.array(model.chosen, np.int64), int(model.absorbed or model.intercept)
    return solution(sums, chosen, found, counts, spent, p, p + response, model.has_constant_term)
