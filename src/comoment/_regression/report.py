"""The reports of regressions."""

import math
import re

from comoment._design.groups import OK
from comoment._design.model import levels_present
from comoment._moments.report import MOST_GROUPS, group_labels, more_groups, row_facts
from comoment._regression.compare import Comparison
from comoment._regression.diagnostics import Diagnostics
from comoment._regression.grouped import GroupedRegression
from comoment._regression.records import Partials
from comoment._regression.result import Regression
from comoment._regression.several import MultiRegression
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
from comoment._stats.report import rounding_blocks

_MOST_ABREAST = 4  # terms that a group's row can hold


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
    return table(caption, {"Term": fit.terms}, figures)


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


def _anova(fit: Regression) -> list[Table]:
    """Only where its mean squares make the F test that is reported."""
    rows = [fit.anova.model, fit.anova.residual, fit.anova.total]
    if fit._robust or not math.isfinite(fit.f + rows[2].ss):
        return []
    figures = {
        "df": [count(row.df) for row in rows],
        "Sum of squares": [number(row.ss, 5) for row in rows],
        "Mean square": [number(rows[0].ms, 5), number(rows[1].ms, 5), ""],
        "F": [number(fit.f), "", ""],
        "p": [p_value(fit.f_p), "", ""],
    }
    total = "Total within" if fit._fixed else "Total" if fit._model.intercept else "Total, uncentred"
    return [table("Analysis of variance", {"Source": ["Model", "Residual", total]}, figures)]


def _baselines(fit: Regression) -> list[str]:
    """The level of each category that the others are measured from."""
    summary, terms = fit._model.study.summary, set(fit.terms)
    if summary.layout.is_plain:
        return []
    present = levels_present(summary)
    firsts = [
        f"{name}[{present[name][0]}]" for name, *rest in fit._model.terms if present.get(name) and not rest
    ]
    omitted = [first for first in firsts if first not in terms]
    return [f"Baseline: {series(omitted)}."] * bool(omitted)


def title(fit: Regression) -> str:
    # The degrees of a polynomial are one term to the reader.
    names = [re.sub(r"(?<=\))\[\d+\]", "", ":".join(term)) for term in fit._model.terms]
    predictors = series(list(dict.fromkeys(names))) or "a constant"
    return f"{'Ridge' if fit._penalty else 'Linear'} regression of {fit.response} on {predictors}"


def model_facts(fit: Regression) -> list[str]:
    """How the model was specified and estimated, where that is not the default."""
    model, facts = fit._model, _baselines(fit)
    if fit._fixed:
        facts.append(f"Fixed effect: {fit._fixed.name}, {model.absorbed:,} levels.")
    if fit._robust:
        clusters = f", {fit.clusters:,} clusters" if fit.clusters else ""
        facts.append(f"Standard errors: {fit.se_type}{clusters}.")
    if fit._penalty:
        facts.append(
            f"Ridge penalty: {number(fit.ridge, 3)}{', chosen by cross-validation' if fit.ridge_cv else ''}."
        )
    return facts


def regression(fit: Regression) -> Document:
    blocks = [
        coefficients(fit),
        *filter(None, [fit_lines(fit)]),
        *_anova(fit),
        *rounding_blocks(fit.rounding),
    ]
    return Document(title(fit), row_facts(fit._model.study.summary) + model_facts(fit), blocks, fit.notes)


def grouped(fits: GroupedRegression) -> Document:
    summary, shown, size = fits._summary, slice(MOST_GROUPS), len(fits.terms)
    whole = {"n": list(map(count, fits.n[shown])), "R²": list(map(share, fits.r2[shown]))}
    whole["Status"] = fits.status[shown] if set(fits.status[shown]) != {OK} else []
    coef, se = fits.coef[shown], fits.se[shown]
    if size <= _MOST_ABREAST:
        figures = {"n": whole.pop("n")}
        for place, term in enumerate(fits.terms):
            figures[f"{term} "] = list(map(estimate, coef[:, place], se[:, place]))
            figures["SE" + " " * (place + 2)] = list(map(number, se[:, place]))
        tables = [table("", group_labels(summary), figures | whole)]
    else:
        by_term = {
            "Estimate": map(estimate, coef.ravel(), se.ravel()),
            "Std. error": map(number, se.ravel()),
            "t": map(fixed(2), fits.t[shown].ravel()),
            "p": map(p_value, fits.p[shown].ravel()),
        }
        labels = group_labels(summary, size) | {"Term": fits.terms * len(coef)}
        tables = [table("", group_labels(summary), whole), table("Coefficients", labels, by_term)]
    blocks = [*tables, *more_groups(summary)]
    return Document(f"Linear regressions of {fits.response}", row_facts(fits._summary), blocks, fits.notes)


def comparison(steps: Comparison) -> Document:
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
    blocks = [table("", labels, figures), *tables, *rounding_blocks(last.rounding)]
    return Document(
        f"Hierarchical regression of {steps.response}",
        row_facts(last._model.study.summary) + model_facts(last),
        blocks,
        steps.notes,
    )


def diagnostics(found: Diagnostics) -> Document:
    test, rows = found.breusch_pagan, found.influential
    figures = {
        "Residual": [number(row["residuals"]) for row in rows],
        "Standardized": [fixed(2)(row["standardized"]) for row in rows],
        "Leverage": [number(row["leverage"], 3) for row in rows],
        "Cook's distance": [number(row["cooks_distance"], 3) for row in rows],
    }
    line = f"Breusch–Pagan test of constant variance: χ²({count(test.df1)}) = {number(test.chi2)}, {p_clause(test.p)}"
    influential = table("The most influential rows", {"Row": [count(row["row"]) for row in rows]}, figures)
    return Document("Diagnostics", [], [line, influential] if rows else [line], found.notes)


def partials(found: Partials) -> Document:
    figures = {"Partial": map(share, found.partial), "Semipartial": map(share, found.semipartial)}
    return Document(f"Correlations with {found.response}", [], [table("", {"Term": found.terms}, figures)])


def several(fits: MultiRegression) -> Document:
    reports = [fit._document() for fit in fits.fits]
    blocks = [block for report in reports for block in [report.title, *report.blocks]]
    return Document(f"Linear regressions of {series(fits.responses)}", reports[0].facts, blocks, fits.notes)
