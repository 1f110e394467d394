"""What a report says of its penalties, and the plots of a lasso's path."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from comoment._language import phrase
from comoment._regression.fit import Fit
from comoment._report.document import number, span

if TYPE_CHECKING:
    from comoment._report.plots.figure import Panel
    from comoment._report.plots.request import Request


def span_of(sizes: np.ndarray) -> str:
    """The one penalty, or the least and the greatest."""
    known = np.unique(sizes[np.isfinite(sizes)])
    return span([number(size, 3) for size in (*known[:1], *known[-1:])])


def penalty_facts(fit: Fit) -> list[str]:
    lines = []
    if fit.is_lasso and fit.lasso_cv:
        lines.append(phrase("Lasso penalty: {size}, chosen by cross-validation.", size=span_of(fit.lasso)))
    elif fit.is_lasso:
        lines.append(phrase("Lasso penalty: {size}.", size=span_of(fit.lasso)))
    if fit.ridge_cv:
        lines.append(phrase("Ridge penalty: {size}, chosen by cross-validation.", size=span_of(fit.ridge)))
    elif np.any(fit.ridge > 0):
        lines.append(phrase("Ridge penalty: {size}.", size=span_of(fit.ridge)))
    if fit.is_lasso and np.ndim(fit.lasso) == 0:
        nonzero = np.count_nonzero(fit.estimates.slopes.rounded)
        lines.append(
            phrase(
                "Slopes that are not 0: {nonzero:,} of {count:,}.", nonzero=nonzero, count=len(fit.model.x)
            )
        )
    return lines


def penalty_notes(fit: Fit) -> list[str]:
    notes = [
        phrase("The slopes are shrunk on purpose, so classical standard errors and p-values do not apply.")
    ]
    notes += _ridge_edge_notes(fit)
    if not fit.is_lasso:
        return notes
    is_fitted, is_single = ~fit.has_too_few_rows & ~fit.is_constant, np.ndim(fit.lasso) == 0
    is_null = is_fitted & fit.kept.any(axis=-1) & (fit.df_model == 0)
    if (curve := fit.lasso_cv) is None:
        if is_single and is_null:
            notes.append(
                phrase(
                    "The penalty leaves every slope at 0. It is on the scale of a correlation, since the "
                    'response is standardized too. Give a smaller one, or "cv".'
                )
            )
        return notes
    if is_single and is_null:
        notes.append(
            phrase("Cross-validation chose the largest penalty: no predictor lowered the held-out error.")
        )
    elif np.any(is_null):
        notes.append(
            phrase(
                "In some fits ({count:,}), cross-validation chose the largest penalty: no predictor lowered "
                "the held-out error.",
                count=np.count_nonzero(is_null),
            )
        )
    least_tried = np.where(np.isnan(curve["mse"]), np.inf, curve["lasso"]).min(axis=-1)
    is_least = is_fitted & (fit.lasso <= least_tried)
    if is_single and is_least:
        notes.append(
            phrase(
                "Cross-validation chose the least lasso penalty that it tried, so a fit without one may "
                "predict as well."
            )
        )
    elif np.any(is_least):
        notes.append(
            phrase(
                "In some fits ({count:,}), cross-validation chose the least lasso penalty that it tried, so "
                "a fit without one may predict as well.",
                count=np.count_nonzero(is_least),
            )
        )
    return notes


def _ridge_edge_notes(fit: Fit) -> list[str]:
    if (curve := fit.ridge_cv) is None:
        return []
    notes, is_single = [], np.ndim(fit.ridge) == 0
    is_fitted = ~fit.is_constant & fit.kept.any(axis=-1) & (fit.df_model > 0)
    least, largest = (np.count_nonzero(is_fitted & (fit.ridge == edge)) for edge in curve["ridge"][[0, -1]])
    if least and is_single:
        notes.append(
            phrase(
                "Cross-validation chose the least ridge that it tried, so a fit without one may predict as well."
            )
        )
    elif least:
        notes.append(
            phrase(
                "In some fits ({least:,}), cross-validation chose the least ridge that it tried, so a fit "
                "without one may predict as well.",
                least=least,
            )
        )
    if largest and is_single:
        notes.append(
            phrase("Cross-validation chose the largest ridge that it tried: the predictors hardly help.")
        )
    elif largest:
        notes.append(
            phrase(
                "In some fits ({largest:,}), cross-validation chose the largest ridge that it tried: the "
                "predictors hardly help.",
                largest=largest,
            )
        )
    return notes


def _decades_shown(fit: Fit, tried: np.ndarray) -> np.ndarray:
    """The penalties down to a thousandth of the largest, or to a tenth of the fit's own."""
    return np.asarray(tried >= min(tried[0] / 1000, fit.lasso / 10) * 0.999)


def tuning_panels(fit: Fit) -> list["Panel"]:
    from comoment._report.plots.chart import Chart, Line
    from comoment._report.plots.marks import scatter

    curve = fit.lasso_cv
    assert curve is not None
    shown = _decades_shown(fit, curve["lasso"])
    tried, errors = curve["lasso"][shown], curve["mse"][shown]
    x, chosen = np.log10(tried), tried == fit.lasso
    labels = phrase("Choice of penalty"), phrase("log₁₀ lasso"), phrase("Held-out mean squared error")
    return [scatter(Chart(*labels, [Line(x, errors)], (x[chosen], errors[chosen])))]


def path_panels(fit: Fit, request: "Request", named: list[int] | None) -> list["Panel"]:
    """Each standardized slope against the penalty. `named` has the places of the predictors to label."""
    from comoment._report.plots.marks import COLOURS
    from comoment._report.plots.traces import traces

    tried, slopes = standardized_path(fit)
    has_slope = slopes != 0
    if not has_slope.any():
        request.say(phrase("No penalty gives any predictor a slope, so there is no path to draw."))
        return []
    if named is None:
        entries = np.where(has_slope.any(axis=0), has_slope.argmax(axis=0), len(tried))
        by_size = np.lexsort((entries, -np.abs(slopes[np.abs(tried - fit.lasso).argmin()])))
        named = by_size[: min(len(COLOURS), np.count_nonzero(has_slope.any(axis=0)))].tolist()
        if len(named) < np.count_nonzero(has_slope.any(axis=0)):
            request.say(
                phrase(
                    "The path names {count} predictors, from the largest in this fit; terms= chooses others.",
                    count=len(named),
                )
            )
    request.say(phrase("The dashed line marks the fit's own penalty."))
    names, others = fit.model.predictor_names, np.setdiff1d(np.flatnonzero(has_slope.any(axis=0)), named)
    lines = {names[place]: slopes[:, place] for place in named}
    labels = phrase("Lasso path"), phrase("log₁₀ lasso"), phrase("Standardized estimate")
    return [traces(*labels, np.log10(tried), lines, slopes[:, others], float(np.log10(fit.lasso)))]


def standardized_path(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Of a single fit: some penalties, and penalties × predictors. A wide fit's rows are read again."""
    from comoment._design.study import study_rows
    from comoment._regression.lasso.fitting import each_paths, penalties_tried
    from comoment._regression.model import specify

    model = fit.model
    if model.study.is_wide:
        spec = dataclasses.replace(model.study.spec, groups=())
        study = study_rows(model.study.rows("The path of a fit with more columns than rows"), spec)
        model = specify(study, model.written_terms, model.responses, model.intercept)
    ((paths, _),) = each_paths(model)
    (tried,) = penalties_tried(paths)
    tried = np.union1d(tried[_decades_shown(fit, tried)], [fit.lasso])[::-1]
    (slopes,) = paths.slopes(tried[None], np.array([fit.ridge]))
    x_norms, y_norm = fit.norms
    return tried[: len(slopes)], slopes * x_norms / (y_norm or 1.0)
