"""The reports of regressions."""

import math

from comoment._regression.compare import Comparison
from comoment._regression.grouped import GroupedRegression
from comoment._regression.result import Regression
from comoment._report.document import (
    Document,
    Table,
    count,
    estimate,
    fixed,
    number,
    p_clause,
    p_value,
    series,
    share,
    table,
)
from comoment._report.layouts import (
    MOST_GROUPS,
    document,
    group_labels,
    more_groups,
    rounding_blocks,
    row_facts,
)


def coefficients(fit: Regression, caption: str = "") -> Table:
    lower, upper = fit.conf_int().T
    figures = {
        "Estimate": map(estimate, fit.coef, fit.se),
        "Std. error": map(number, fit.se),
        "t": map(fixed(2), fit.t),
        "p": map(p_value, fit.p),
        "95% lower": map(estimate, lower, fit.se),
        "95% upper": map(estimate, upper, fit.se),
        "Std. coef": map(fixed(3), fit.std_coef),
        "VIF": map(fixed(2), fit.vif) if fit.df_model > 1 else [],
    }
    return table(caption, {"Term": fit.terms}, dict(figures))


def fit_lines(fit: Regression) -> str:
    """The model as a whole, leaving out what the input cannot give."""
    r2 = "R²" if fit._model.intercept else "Uncentred R²"
    test = f"{'Wald ' if fit._robust else ''}F({count(fit.df_model)}, {count(fit._df)})"
    lines = [
        [
            (fit.r2, f"{r2} = {share(fit.r2)}"),
            (fit.adj_r2, f"adjusted {share(fit.adj_r2)}"),
            (fit.r2_within if fit._fixed else math.nan, f"within {share(fit.r2_within)}"),
        ],
        [(fit.sigma, f"Residual SD = {number(fit.sigma)} on {count(fit.df_resid)} df")],
        [(fit.f, f"{test} = {number(fit.f)}, {p_clause(fit.f_p)}")],
        [(fit.aic, f"AIC = {fit.aic:.2f}, BIC = {fit.bic:.2f}")],
    ]
    return "\n".join(
        filter(None, [", ".join(text for value, text in line if value == value) for line in lines])
    )


@document.register
def _regression(fit: Regression) -> Document:
    model = fit._model
    predictors = series([":".join(term) for term in model.terms]) or "a constant"
    facts = row_facts(model.study.summary)
    if fit._fixed:
        facts.append(f"Fixed effect: {fit._fixed.name}, {model.absorbed:,} levels.")
    if fit._robust:
        clusters = f", {fit.clusters:,} clusters" if fit.clusters else ""
        facts.append(f"Standard errors: {fit.se_type}{clusters}.")
    if fit._penalty:
        facts.append(
            f"Ridge penalty: {number(fit.ridge, 3)}{', chosen by cross-validation' if fit.ridge_cv else ''}."
        )
    blocks = [coefficients(fit), *filter(None, [fit_lines(fit)]), *rounding_blocks(fit.rounding)]
    return Document(f"Linear regression of {fit.response} on {predictors}", facts, blocks, fit.notes)


@document.register
def _grouped(fits: GroupedRegression) -> Document:
    shown = slice(MOST_GROUPS)
    figures = {"n": list(map(count, fits.n[shown]))}
    for place, term in enumerate(fits.terms):
        figures[f"{term} "] = list(map(estimate, fits.coef[shown, place], fits.se[shown, place]))
        figures["SE" + " " * (place + 2)] = list(map(number, fits.se[shown, place]))
    figures |= {"R²": list(map(share, fits.r2[shown])), "Status": fits.status[shown]}
    blocks = [table("", group_labels(fits._summary), dict(figures)), *more_groups(fits._summary)]
    return Document(f"Linear regressions of {fits.response}", row_facts(fits._summary), blocks, fits.notes)


@document.register
def _comparison(steps: Comparison) -> Document:
    labels = {"Step": range(1, len(steps) + 1), "Adds": [series(names, 4) for names in steps.added]}
    figures = {
        "R²": map(share, steps.r2),
        "Adj. R²": map(share, steps.adj_r2),
        "ΔR²": map(share, steps.delta_r2),
        "F change": map(number, steps.f_change),
        "df1": map(count, steps.df1),
        "df2": map(count, steps.df2),
        "p": map(p_value, steps.p_change),
        "AIC": map(fixed(2), steps.aic),
    }
    tables = [coefficients(fit, f"Step {step}") for step, fit in enumerate(steps.fits, 1)]
    last = steps.fits[-1]
    blocks = [table("", dict(labels), dict(figures)), *tables, *rounding_blocks(last.rounding)]
    return Document(
        f"Hierarchical regression of {steps.response}",
        row_facts(last._model.study.summary),
        blocks,
        steps.notes,
    )
