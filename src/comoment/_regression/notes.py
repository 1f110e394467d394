"""What the reader of a regression must be told."""

import numpy as np

from comoment._design.groups import Status, status_notes
from comoment._design.notes import aliased_note, data_notes, digit_notes, rank_notes
from comoment._design.spec import Roles
from comoment._language import phrase, sentences
from comoment._regression.fit import Fit
from comoment._regression.panel_notes import cluster_notes, condition_with_effects, effect_notes
from comoment._report.document import number, series

_LARGE_VIF = 1000  # a slope's error is then 32 times what it would be without the other predictors


def regression_notes(fit: Fit, shows_intercept: bool = True) -> list[str]:
    model = fit.model
    if model.summary.by:
        first = [*status_notes(fit.status.ravel().tolist()), *_own_baselines(fit)]
        last = []
    elif model.study.is_wide or fit.is_lasso:
        constants = [
            _as_constant(fit, name) for name, kept in zip(model.predictor_names, fit.kept) if not kept
        ]
        first, last = [*aliased_note(constants), *_exact_fits(fit)], _products(fit)
    else:
        first = rank_notes(model.study, model.factor, model.predictor_names, slice(None), model.intercept)
        first += _exact_fits(fit)
        last = [*_collinearity(fit), *_products(fit), *digit_notes(condition_with_effects(fit))]
    rows = data_notes(model.study, model.terms_to_predict + model.responses)
    return [
        *first,
        *_unsupported_errors(fit),
        *_no_overall_test(fit),
        *cluster_notes(fit),
        *_method(fit),
        *_not_stated(fit, shows_intercept),
        *last,
        *rows,
    ]


def notes_on_estimates(fit: Fit) -> list[str]:
    """For a table that shows neither standardized slopes nor the overall F."""
    unshown = {*_products(fit), *_no_overall_test(fit)}
    return [note for note in regression_notes(fit) if note not in unshown]


def _as_constant(fit: Fit, name: str) -> str:
    if effect := fit.model.study.effect:
        return phrase("{name} (constant within each {effect})", name=name, effect=effect.name)
    return (
        phrase("{name} (constant)", name=name)
        if fit.model.intercept
        else phrase("{name} (zero or constant)", name=name)
    )


def lacking_tests(fit: Fit) -> list[str]:
    """Why a single fit can test nothing at all, if that is so."""
    return _exact_fits(fit) or (_not_stated(fit) if np.isnan(fit.n) or fit.lacks_variance else [])


def _own_baselines(fit: Fit) -> list[str]:
    if fit.model.used is None or not (fit.status == Status.ALIASED.value).any():
        return []
    return [
        phrase("In a group that lacks a category's first level, the first level that it has is the baseline.")
    ]


def _exact_fits(fit: Fit) -> list[str]:
    def responses(wanted: np.ndarray) -> str:
        names = fit.model.response_names
        return series([names[place] for place in np.flatnonzero(wanted).tolist()])

    if np.any(fit.is_undetermined):
        return [
            phrase(
                "The residual variance cannot be determined from the table: within its rounding, {responses} "
                "may be fitted exactly. Standard errors need more decimals, or the rows.",
                responses=responses(fit.is_undetermined),
            )
        ]
    if np.all(fit.df_resid == 0):
        return [
            phrase("There are as many coefficients as rows, so the fit is exact and has no standard errors.")
        ]
    notes, effect = [], fit.model.study.effect
    if np.any(fit.is_constant) and effect and effect.crossing:
        notes.append(
            phrase(
                "The effects of {effect} determine {responses}, so there is nothing left to explain: no "
                "within R², t or p.",
                effect=effect.name,
                responses=responses(fit.is_constant),
            )
        )
    elif count := np.count_nonzero(fit.is_constant):
        names = responses(fit.is_constant)
        if effect:
            notes.append(
                phrase(
                    "{names} {count:is|are} constant within each {effect}, so there is nothing to explain: "
                    "no R², t or p.",
                    names=names,
                    count=count,
                    effect=effect.name,
                )
            )
        else:
            notes.append(
                phrase(
                    "{names} {count:is|are} constant, so there is nothing to explain: no R², t or p.",
                    names=names,
                    count=count,
                )
            )
    if np.any(is_perfect := fit.is_perfect & ~fit.is_constant):
        if len(fit.model.y) > 1:
            notes.append(
                phrase(
                    "The fit of {responses} is perfect: no residual is left but the input's rounding, so "
                    "there is no t or p.",
                    responses=responses(is_perfect),
                )
            )
        else:
            notes.append(
                phrase(
                    "The fit is perfect: no residual is left but the input's rounding, so there is no t or p."
                )
            )
    return notes


def _unsupported_errors(fit: Fit) -> list[str]:
    if fit.sandwich is None:
        return []

    def terms(wanted: np.ndarray) -> str:
        somewhere = np.any(wanted.reshape(-1, wanted.shape[-1]), axis=0)
        names = series([name for name, is_wanted in zip(fit.model.shown_labels, somewhere) if is_wanted])
        return phrase("{names} in some groups", names=names) if fit.model.summary.by else names

    notes = []
    unit, units = (
        (phrase("row"), phrase("rows")) if fit.clusters is None else (phrase("cluster"), phrase("clusters"))
    )
    lacks_error = ~np.isnan(fit.scaled_coef) & np.isnan(fit.scaled_se) & _has_residuals(fit)[..., None]
    rests_on_one = lacks_error & fit.rests_on_one(fit.basis)
    if rests_on_one.any():
        notes.append(
            phrase(
                "There is no standard error for {terms}: the estimate rests on a single {unit}, and one "
                "{unit} cannot show how much it would vary.",
                terms=terms(rests_on_one),
                unit=unit,
            )
        )
    is_negative = lacks_error & ~rests_on_one & fit.has_negative_variance(fit.basis)
    if is_negative.any():
        notes.append(
            phrase(
                "There is no standard error for {terms}: its two-way variance came out negative.",
                terms=terms(is_negative),
            )
        )
    if (is_zero := lacks_error & ~rests_on_one & ~is_negative).any():
        notes.append(
            phrase(
                "There is no standard error for {terms}: the {units} behind the estimate show no variation, "
                "which would make the error 0.",
                terms=terms(is_zero),
                units=units,
            )
        )
    return notes


def _has_residuals(fit: Fit) -> np.ndarray:
    return ~fit.is_perfect & (fit.df_resid > 0) & (fit.df_tests > 0)  # type: ignore[no-any-return]


def _no_overall_test(fit: Fit) -> list[str]:
    if fit.sandwich is None or fit.model.summary.by:
        return []
    if not np.any(np.isnan(fit.f) & _has_residuals(fit) & (fit.df_model > 0)):
        return []
    if fit.clusters is not None and fit.clusters <= fit.df_model:
        return [phrase("There are no more clusters than slopes, so the overall F test cannot be made.")]
    return [
        phrase(
            "There is no overall F test: the {units} do not show the variance of every slope together.",
            units=phrase("rows") if fit.clusters is None else phrase("clusters"),
        )
    ]


def _method(fit: Fit) -> list[str]:
    notes, model, effect = [], fit.model, fit.model.study.effect
    if not model.intercept:
        notes.append(
            phrase("The model has no intercept, so R², F and VIF are uncentred: they measure from zero.")
        )
    if fit.sandwich:
        notes += [note for note in fit.sandwich.notes if note not in model.summary.notes]
    if effect:
        notes += effect_notes(effect)
    if fit.held_out_squares is not None and np.any(np.isnan(fit.held_out_rmse) & ~fit.has_too_few_rows):
        lack = (
            phrase("There is no held-out error in some groups")
            if model.summary.by
            else phrase("There is no held-out error")
        )
        notes.append(
            phrase(
                "{lack}: without some fold, the other rows cannot estimate every coefficient, as when a "
                "level is in that fold alone. Merge or drop rare levels.",
                lack=lack,
            )
        )
        if model.summary.by and model.study.spec.effects_cross_folds:
            notes.append(
                phrase("Or a group's folds lose too much to their own fixed effects. Use fewer folds.")
            )
    if effect and fit.is_validated:
        notes.append(within_levels_note(model.study.spec))
    if fit.penalty:
        from comoment._regression.lasso.shown import penalty_notes

        notes += penalty_notes(fit)
    return notes


def within_levels_note(roles: Roles) -> str:
    if roles.effects_cross_folds:
        dealing = (
            phrase("Each fold holds whole levels of {cluster}.", cluster=roles.clusters[0])
            if roles.clusters
            else phrase(
                "Each fold holds whole levels of {effect}, the first effect named.", effect=roles.effects[0]
            )
        )
        scoring = phrase(
            "Its slopes come from the other folds, each with fixed effects of its own. Like the within R², held-out "
            "error and R² are of the variation that the effects leave in all the rows."
        )
        return sentences(dealing, scoring)
    return phrase(
        "Each fold holds whole levels of {effect}, so held-out error and R² are of the variation within them.",
        effect=roles.effects[0],
    )


def _not_stated(fit: Fit, shows_intercept: bool = True) -> list[str]:
    if (stated := fit.model.summary.stated) is None:
        return []
    needs = [
        (
            not fit.lacks_variance,
            phrase(
                "R², standard errors and tests need the variance of the response: supply it, or its sum of squares."
            ),
        ),
        (stated.has_n, phrase("Standard errors and tests need the sample size: supply n= (--n).")),
        (
            stated.has_spreads,
            phrase("Without SDs only the standardized slopes are determined: supply sds= (--sds)."),
        ),
        (
            stated.has_means or not shows_intercept,
            phrase("The intercept needs the means: supply means= (--means)."),
        ),
    ]
    return [note for is_stated, note in needs if not is_stated]


def _collinearity(fit: Fit) -> list[str]:
    vifs = np.nan_to_num(np.atleast_2d(fit.vif)[0])  # every response has the same
    if not (vifs >= _LARGE_VIF).any():
        return []
    names = [name for name, vif in zip(fit.model.labels, vifs) if vif >= _LARGE_VIF]
    return [
        phrase(
            "The other predictors nearly determine {names} (VIF up to {vif}), so those slopes are poorly "
            "told apart. Leave one out or, for powers and products, centre the variables first.",
            names=series(names),
            vif=number(vifs.max(), 3),
        )
    ]


def _products(fit: Fit) -> list[str]:
    if all(len(term) == 1 for term in fit.model.terms):
        return []
    return [
        phrase(
            "Standardized slopes scale each product as a column of its own, so beside an interaction they "
            "cannot be compared in size. For that, standardize the variables with scale(), and read the "
            "estimates instead."
        )
    ]
