"""The passes behind a regression's robust errors, fixed effect and penalty."""

import dataclasses
import math
from typing import Any, NamedTuple

from comoment._api.data import Rows, Summary, only_one
from comoment._design.model import Study, check_rereadable
from comoment._errors import ComomentError
from comoment._moments.layout import Term
from comoment._moments.merging import regrouped
from comoment._moments.summary import Moments
from comoment._numerics.sums import Sums
from comoment._regression import fixed, ridge, robust
from comoment._regression.estimates import specify
from comoment._regression.fit import fit
from comoment._regression.result import Regression
from comoment._sources.folds import Folded, row_folds
from comoment._stats.figures import whole

Weighting = tuple[int, str | None]


class Options(NamedTuple):
    """Each is empty or zero unless it was asked for."""

    se: str
    cluster: str
    absorb: str
    penalty: float
    tuning: tuple[int, int] | None
    """The folds and the seed, for ridge="cv"."""

    @staticmethod
    def checked(
        opened: Rows | Summary,
        by: list[str],
        se: Any,
        cluster: Any,
        absorb: Any,
        penalty: Any,
        folds: Any,
        seed: Any,
    ) -> "Options":
        """Refuse what cannot be done before any row is read."""
        cluster, absorb = (
            "" if given is None else only_one(opened.columns(given, role), role)
            for given, role in ((cluster, "cluster"), (absorb, "absorb"))
        )
        kind = str(se or "").upper().replace("CLASSICAL", "")
        if kind not in (("", "CR1") if cluster else ("", *robust.HC_TYPES)):
            choices = '"CR1", the default, with cluster=' if cluster else '"HC0" to "HC3", or give cluster='
            raise ComomentError(f"se is {se!r}. Choose {choices}.")
        tuned = isinstance(penalty, str) and penalty.lower() == "cv"
        tuning = (whole(folds, "folds", 2, 1000), whole(seed, "seed", 0, 2**64)) if tuned else None
        options = Options("" if cluster else kind, cluster, absorb, 0.0 if tuned else _size(penalty), tuning)
        if by and any(options):
            raise ComomentError(
                "by= does not combine with se, cluster, absorb or ridge. Fit each group's rows on their own."
            )
        if (options.penalty or tuned) and (kind or cluster):
            raise ComomentError("A penalized fit has no standard errors. Leave out ridge, or se and cluster.")
        if tuned and absorb:
            raise ComomentError('ridge="cv" does not combine with absorb. Give ridge a number.')
        if options.se:
            check_rereadable(opened.source, f'se="{kind}"', rows_needed=False)
        return options

    def fit(
        self,
        opened: Rows | Summary,
        terms: list[Term],
        responses: list[Term],
        intercept: bool,
        weighting: Weighting,
    ) -> list[Regression]:
        if self.tuning:
            study, folds = _folded(opened, terms + responses, weighting, *self.tuning)
            model = specify(study, terms, responses, intercept)
            return [ridge.fit_tuned(model, at, folds) for at in range(len(responses))]
        study, cells = self._study(opened, terms + responses, weighting)
        study, effect = fixed.absorb(study) if self.absorb else (study, None)
        model = specify(study, terms, responses, intercept or bool(effect))
        model = model._replace(absorbed=effect.count if effect else 0)
        fits = (
            [ridge.fit_ridge(model, at, self.penalty) for at in range(len(responses))]
            if self.penalty
            else fit(model)
        )
        return [self._with_errors(dataclasses.replace(one, _fixed=effect), cells) for one in fits]

    def _study(
        self, opened: Rows | Summary, terms: list[Term], weighting: Weighting
    ) -> tuple[Study, Moments | None]:
        """A second pass for clusters takes less memory than a summary of each, but not every source allows one."""
        by = [self.absorb] * bool(self.absorb)
        if not self.cluster:
            return opened.study(terms, weighting, by), None
        if isinstance(opened, Rows) and opened.source.rereadable and self.cluster != self.absorb:
            return opened.study(terms, weighting, by, labelled=[self.cluster]), None
        study = opened.study(terms, weighting, list(dict.fromkeys([*by, self.cluster])))
        return dataclasses.replace(study, summary=regrouped(study.summary, by)), study.summary

    def _with_errors(self, one: Regression, cells: Moments | None) -> Regression:
        if cells:
            return dataclasses.replace(one, _robust=robust.clustered_from_summary(one, cells, self.cluster))
        if self.cluster:
            return dataclasses.replace(one, _robust=robust.clustered_from_rows(one, self.cluster))
        return dataclasses.replace(one, _robust=robust.heteroskedastic(one, self.se)) if self.se else one


def _size(penalty: Any) -> float:
    try:
        size = float(penalty or 0)
    except (TypeError, ValueError):
        size = math.nan
    if not 0 <= size <= 1e50:
        raise ComomentError(f'ridge is {penalty!r}. Give a number that is 0 or more, or "cv".')
    return size


def _folded(
    opened: Rows | Summary, terms: list[Term], weighting: Weighting, count: int, seed: int
) -> tuple[Study, Sums]:
    """The study of all the rows, and the sums of each fold. A summary's groups are dealt into folds whole."""
    if isinstance(opened, Rows):
        source = Folded(opened.source, count, seed)
        study = opened.study(terms, weighting, [source.column], source)
        plan = dataclasses.replace(study.plan, by=())
        return Study(study.summary.pooled(), plan, opened.source), study.summary.sums
    if not opened.by:
        check_rereadable(None, 'ridge="cv"')
    study = opened.study(terms, weighting, opened.by)
    groups = study.summary.sums
    folds = groups.combined(count, row_folds(0, len(groups.tally), count, seed))
    return dataclasses.replace(study, summary=study.summary.pooled()), folds
