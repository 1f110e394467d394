"""`Model`: which of a study's columns explain which."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment._cached import cached_property
from comoment._design.coding import Reductions, coded, model_columns, used_by_group
from comoment._design.study import Study
from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._moments.layout import Term
from comoment._moments.limits import check_revisited
from comoment._moments.summary import Moments
from comoment._numerics.derived import ridged, zeroed
from comoment._numerics.factor import Factor
from comoment._numerics.sums import Sums
from comoment._regression.baselines import with_baselines_last


@dataclass(frozen=True, eq=False)
class Model:
    """One regression for each group and each response. A single fit has one of each."""

    study: Study
    written_terms: tuple[Term, ...]
    terms: tuple[Term, ...]
    """As they are coded: a boolean that needs both its levels has a term for each, and so on."""
    reductions: Reductions
    responses: tuple[Term, ...]
    intercept: bool
    """Whether columns are measured from their means: their group's, or their level's of a fixed effect."""
    x: list[int]
    """The summary's columns that code the terms."""
    y: list[int]
    ridge: np.ndarray | None = None
    """Each group's penalty."""
    level: float | None = None
    """The coverage of its intervals, if one was asked for."""

    @cached_property
    def summary(self) -> Moments:
        return self.study.summary

    @property
    def coverage(self) -> float:
        return self.level or 0.95

    @property
    def predictor_names(self) -> list[str]:
        names = self.summary.layout.names
        return [names[column] for column in self.x]

    @property
    def response_names(self) -> list[str]:
        names = self.summary.layout.names
        return [names[column] for column in self.y]

    @property
    def offset(self) -> str | None:
        """The variable that has been subtracted from the responses, and that fitted values include."""
        return getattr(self.study.spec.recipes.get(self.responses[0][0]), "offset", None)

    def observed_name(self, response: str) -> str:
        """A response's name, before the offset was subtracted."""
        return response.removesuffix(f" - {self.offset}") if self.offset else response

    @property
    def terms_to_predict(self) -> tuple[Term, ...]:
        """What a row needs for a fitted value. The written terms are among them, to check its levels."""
        offsets = [(self.offset,)] if self.offset else []
        return tuple(dict.fromkeys([*self.terms, *self.written_terms, *offsets]))

    @property
    def has_constant_term(self) -> bool:
        """The levels of a fixed effect take the intercept's place."""
        return self.intercept and self.study.effect is None

    @property
    def slopes(self) -> slice:
        """Where the slopes are among the coefficients."""
        return slice(int(self.has_constant_term), None)

    @property
    def labels(self) -> list[str]:
        """The name of each coefficient."""
        return ["Intercept", *self.predictor_names] if self.has_constant_term else self.predictor_names

    @property
    def shown_labels(self) -> list[str]:
        return self.shown(self.labels)

    def shown(self, labels: Iterable[str]) -> list[str]:
        """Labels for a report or a plot. The intercept's is translated, but never a column of that name."""
        if not self.has_constant_term or "Intercept" in self.predictor_names:
            return list(labels)
        return [phrase("Intercept") if label == "Intercept" else label for label in labels]

    @property
    def means_fitted(self) -> np.ndarray | int:
        """The degrees of freedom that each group spends on its intercept, or on its levels."""
        return self.study.effect.parameters if self.study.effect else int(self.intercept)

    @cached_property
    def used(self) -> np.ndarray | None:
        """Groups × predictors: those that each group's rows alone would give. None if that is all of them."""
        if not self.summary.by or self.summary.layout.is_plain:
            return None
        used = used_by_group(self.summary, self.terms, self.reductions, self.x)
        return None if used.all() else used

    @cached_property
    def factor(self) -> Factor:
        """The predictors are its pivots, and the responses follow."""
        if self.summary.by:
            check_revisited(len(self.summary.counts), len(self.x + self.y))
        return self.factor_of(slice(None))

    def factor_of(self, groups: slice | np.ndarray) -> Factor:
        sums = self.prepared(self.study.sums_of(groups), groups)
        return self.study.factor(self.x + self.y, len(self.x), self.intercept, sums)

    def prepared(self, sums: Sums, groups: slice | np.ndarray) -> Sums:
        """Some groups' sums, with only the predictors that each has, and with its penalty."""
        if self.used is not None:
            sums = zeroed(sums, self.x, self.used[groups])
        return sums if self.ridge is None else ridged(sums, self.x, self.ridge[groups])

    def of_response(self, place: int) -> "Model":
        return dataclasses.replace(self, responses=(self.responses[place],), y=[self.y[place]])

    def of_group(self, place: int) -> "Model":
        study = self.study.of_group(place)
        x = self.x
        if self.used is not None:
            own = set(model_columns(study.summary, self.terms, self.reductions))
            x = [column for column in x if column in own]
        ridge = None if self.ridge is None else self.ridge[[place]]
        return dataclasses.replace(self, study=study, x=x, ridge=ridge)

    def by_group(self, figures: np.ndarray) -> Any:
        """Figures with a leading axis of groups, without it if the model is not grouped."""
        return figures if self.summary.by else figures[0]

    def by_fit(self, figures: np.ndarray) -> Any:
        """Figures with leading axes of groups and responses, as results show them: responses, then groups.

        An axis that the model lacks is left out, so these broadcast against `by_group` figures.
        """
        if len(self.y) > 1:
            return figures.swapaxes(0, 1) if self.summary.by else figures[0]
        return figures[:, 0] if self.summary.by else figures[0, 0]


def check_distinct(terms: Sequence[Term], responses: Sequence[Term]) -> None:
    if both := [":".join(term) for term in set(terms).intersection(responses)]:
        raise ComomentError(
            phrase(
                "{both} is both the response and a predictor. Take it out of x.", both=listed(sorted(both))
            )
        )


def specify(study: Study, terms: Sequence[Term], responses: Sequence[Term], intercept: bool) -> Model:
    stated = study.summary.stated
    check_distinct(terms, responses)
    intercept = intercept or study.effect is not None
    if not terms and not intercept:
        raise ComomentError(phrase("The model has no predictors and no intercept. Give it at least one."))
    if not intercept and stated and not (stated.has_n and stated.has_means and stated.has_spreads):
        raise ComomentError(
            phrase("A model without an intercept needs n, the means and the SDs. Supply them.")
        )
    columns = coded(study, terms, responses, intercept)
    model = Model(
        columns.study,
        tuple(terms),
        columns.terms,
        columns.reductions,
        tuple(responses),
        intercept,
        columns.x,
        columns.y,
    )
    if study.effect and study.summary.complete_rows.any() and not study.spec.penalized:
        return with_baselines_last(model)
    return model
