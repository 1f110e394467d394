"""From a model and its options to a fit."""

import dataclasses
from typing import Literal, NamedTuple

import numpy as np

from comoment._design.groups import check_has_groups
from comoment._design.spec import Folding
from comoment._errors import ComomentError, counted
from comoment._inference.options import CROSS_VALIDATED, read_count, read_penalty
from comoment._language import phrase, sentences
from comoment._moments.summary import Moments
from comoment._options import read_seed
from comoment._regression.fit import Fit
from comoment._regression.least_squares import estimate
from comoment._regression.model import Model

_HC_TYPES = ("HC0", "HC1", "HC2", "HC3")
_UNCLUSTERED_TYPES, _CLUSTERED_TYPES = ("classical", *_HC_TYPES, "HAC"), ("CR1", "CR3")
_DEFAULT_FOLDS, _MOST_FOLDS = 10, 1000


class Method(NamedTuple):
    """How to estimate a model."""

    se: str = "classical"
    ridge: float | Literal["cv"] = 0.0
    folding: Folding | None = None
    lags: int | None = None
    """Of HAC errors; None for the default."""
    lasso: float | Literal["cv"] = 0.0

    @property
    def is_penalized(self) -> bool:
        return bool(self.ridge or self.lasso)

    @property
    def is_heteroskedastic(self) -> bool:
        return self.se in _HC_TYPES


def read_method(
    se: object,
    ridge: object,
    folds: object,
    seed: object,
    clustered: bool,
    lasso: object = None,
) -> Method:
    """Refuse what cannot be done before any row is read."""
    errors = _read_errors(se, clustered)
    if ridge is None and lasso is None and folds is None and type(seed) is int and seed == 0:
        return Method(errors)
    ridge, lasso = read_penalty("ridge", ridge), read_penalty("lasso", lasso)
    folding = read_folding(folds, seed, CROSS_VALIDATED in (ridge, lasso))
    if (ridge or lasso) and folding and se is None:  # Any clusters are only for the folds.
        errors = "classical"
    if (ridge or lasso) and errors != "classical":
        raise ComomentError(
            "A penalized fit has no standard errors. Leave out the penalty, or se and cluster."
        )
    return Method(errors, ridge, folding, lasso=lasso)


def _read_errors(se: object, clustered: bool) -> str:
    offered = _CLUSTERED_TYPES if clustered else _UNCLUSTERED_TYPES
    if se is None:
        return offered[0]
    if errors := {name.lower(): name for name in offered}.get(str(se).lower()):
        return errors
    if str(se).upper() in _CLUSTERED_TYPES:
        raise ComomentError(f'se="{se}" needs clusters. Name their column with cluster= (--cluster).')
    choices = (
        '"CR1", the default, or "CR3", with cluster='
        if clustered
        else '"HC0" to "HC3" or "HAC", or give cluster='
    )
    raise ComomentError(f"se is {se!r}. Choose {choices}.")


def read_folding(folds: object, seed: object, is_needed: bool) -> Folding | None:
    seed, count = read_seed(seed), read_count("folds", folds, 2, _MOST_FOLDS)
    if not (count or is_needed):
        if seed:
            raise ComomentError(
                "seed= (--seed) decides how rows are dealt into folds, and this call has none. "
                "Leave it out, or give folds= (--folds)."
            )
        return None
    return Folding(count or _DEFAULT_FOLDS, seed)


def analyse(model: Model, method: Method = Method()) -> Fit:  # noqa: B008  (it is immutable)
    _check_rows(model, penalized=method.is_penalized)
    if method.folding:
        from comoment._regression.independent_folds import with_independent_folds

        model = dataclasses.replace(model, study=with_independent_folds(model.study, model.x, model.y))
    if method.lasso:
        from comoment._regression.lasso.fitting import fit_lasso

        return fit_lasso(model, method.lasso, method.ridge)
    if method.folding is None or method.ridge == CROSS_VALIDATED:
        return _estimated(model, method)
    if model.study.is_wide:
        raise ComomentError('With more columns than rows, folds= (--folds) needs ridge="cv".')
    from comoment._regression.held_out import held_out_squares

    fit = _estimated(model, method)
    squares = held_out_squares(dataclasses.replace(fit.model, study=model.study), fit.estimates.kept)
    model = dataclasses.replace(fit.model, study=model.study.for_result())
    return dataclasses.replace(fit, model=model, held_out_squares=squares)


def _estimated(model: Model, method: Method) -> Fit:
    if model.study.is_wide:
        from comoment._regression.row_space import fit_wide

        return fit_wide(model, method.ridge)
    if method.ridge:
        from comoment._regression.ridge import fit_ridge, fit_tuned

        if method.ridge == CROSS_VALIDATED:
            return fit_tuned(model)
        return fit_ridge(model, np.full((len(model.summary.counts), len(model.y)), method.ridge))

    fit = Fit(model, estimate(model))
    if method.se in _CLUSTERED_TYPES:
        from comoment._regression.clustered import clustered

        return dataclasses.replace(fit, sandwich=clustered(fit, method.se))
    if method.se == "HAC":
        from comoment._regression.autocorrelated import autocorrelated

        return dataclasses.replace(fit, sandwich=autocorrelated(fit, method.lags))
    if method.is_heteroskedastic:
        from comoment._regression.heteroskedastic import heteroskedastic

        return dataclasses.replace(fit, sandwich=heteroskedastic(fit, method.se))
    return fit


def fit_of_response(fit: Fit, place: int) -> Fit:
    model, penalty = fit.model.of_response(place), fit.penalty
    if penalty:
        penalty = penalty.part(slice(None), slice(place, place + 1))
        model = dataclasses.replace(model, ridge=np.nan_to_num(penalty.size[:, 0], nan=1.0))
    squares = None if fit.held_out_squares is None else fit.held_out_squares[:, [place]]
    sandwich = fit.sandwich and fit.sandwich.of_response(place)
    return Fit(model, fit.estimates.of_responses([place]), penalty, sandwich, squares)


def fit_of_group(fit: Fit, place: int) -> Fit:
    """As if the group's rows were all the data: it has its own levels and baselines, and may be refused."""
    if fit.sandwich:  # whose notes are of all the groups' clusters
        fit = dataclasses.replace(fit, sandwich=fit.sandwich._replace(notes=()))
    return fit_of_part(fit, fit.model.of_group(place), slice(place, place + 1))


def fit_of_part(fit: Fit, model: Model, groups: slice) -> Fit:
    """Of a model of some of the fit's groups, without another pass over the rows."""
    own = _estimated_part(fit, model, groups)
    if fit.held_out_squares is None:
        return own
    return dataclasses.replace(own, held_out_squares=fit.held_out_squares[groups])


def _estimated_part(fit: Fit, model: Model, groups: slice) -> Fit:
    sandwich, is_single = fit.sandwich, not model.summary.by
    _check_rows(model, penalized=fit.penalty is not None)
    if fit.penalty:
        from comoment._regression.ridge import check_validated, fit_ridge

        penalty = fit.penalty.part(groups, slice(None))
        if is_single:
            check_validated(~np.isnan(penalty.size))
        if model.study.is_wide:  # whose rows are gone
            return Fit(model, fit.estimates.of_group(groups.start, np.isin(fit.model.x, model.x)), penalty)
        if fit.is_lasso:
            from comoment._regression.lasso.fitting import refit_lasso

            return refit_lasso(model, penalty)
        return fit_ridge(model, penalty.size, penalty.held_out_errors)
    if sandwich:
        places = {label: at for at, label in enumerate(fit.model.labels)}
        sandwich = sandwich.of_groups(groups, np.array([places[label] for label in model.labels], np.int64))
    own = Fit(model, estimate(model), sandwich=sandwich)
    if is_single and own.clusters is not None:
        from comoment._regression.clustered import check_clusters

        check_clusters(model, int(own.clusters))
    return own


def _check_rows(model: Model, penalized: bool) -> None:
    """A group with too few rows gets a status instead, and stops no other."""
    summary = model.summary
    if summary.by:
        check_has_groups(summary)
        return
    means = int(model.study.effect.parameters.sum()) if model.study.effect else int(model.intercept)
    coefficients = 2 if penalized else len(model.x) + means
    if (n := summary.n) < max(coefficients, 1):
        needed, rows = counted(coefficients, "coefficient"), counted(n, "complete row")
        problem = phrase("The model has {needed} and the data has only {rows}.", needed=needed, rows=rows)
        if summary.where:
            problem = phrase(
                "The model has {needed} and the data has only {rows} where {where}.",
                needed=needed,
                rows=rows,
                where=summary.where,
            )
        # The notes on the input tell of rows that were skipped, and how to keep them.
        raise ComomentError(sentences(problem, summary.why_dropped(), _remedy(summary), *summary.notes))


def _remedy(summary: Moments) -> str:
    if summary.n:
        return phrase(
            "Add rows, use fewer predictors, or penalize the fit with ridge= (--ridge) or lasso= (--lasso)."
        )
    return phrase("Rows with a weight of zero do not count.") if summary.weights else ""
