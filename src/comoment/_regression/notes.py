"""What the reader of a regression must be told."""

import math

from comoment._design.model import data_notes, digit_notes, rank_notes
from comoment._regression.result import Regression


def regression_notes(fit: Regression) -> list[str]:
    model = fit._model
    summary = model.study.summary
    notes = rank_notes(model.study, fit._factor, model.names, slice(model.p), model.intercept)
    if fit._is_undetermined:
        notes.append(
            f"The residual variance cannot be determined from the table: within its rounding, {fit.response} may "
            "be fitted exactly. Standard errors need more decimals, or the rows."
        )
    elif fit.df_resid == 0:
        notes.append(
            "There are as many coefficients as rows, so the fit is exact and has no standard errors."
        )
    elif fit._is_constant:
        within = f" within each {fit._fixed.name}" if fit._fixed else ""
        notes.append(f"{fit.response} is constant{within}, so there is nothing to explain: no R², t or p.")
    elif fit._is_perfect:
        notes.append(
            "The fit is perfect: no residual is left but the input's rounding, so there is no t or p."
        )
    elif fit._robust and math.isnan(fit.f) and 0 < fit.df_model < (fit.clusters or math.inf):
        notes.append(
            f"A combination of the slopes rests on a single {'cluster' if fit.clusters else 'row'}, which cannot "
            "show its variance. There is no overall F test, and some standard errors are too small."
        )
    if not model.intercept:
        notes.append("The model has no intercept, so R², F and VIF are uncentred: they measure from zero.")
    if stated := summary.stated:
        if not stated.has_n:
            notes.append("Standard errors and tests need the sample size: supply n= (--n).")
        if not stated.has_spreads:
            notes.append("Without SDs only the standardized slopes are determined: supply sds= (--sds).")
        if not stated.has_means:
            notes.append("The intercept needs the means: supply means= (--means).")
    for part in (fit._robust, fit._fixed, fit._penalty):
        notes += part.notes if part else ()
    return notes + digit_notes(fit._factor) + data_notes(summary, [*model.terms, *model.responses])
