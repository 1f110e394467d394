"""Tables for a paper, after the Publication Manual of the American Psychological Association (7th edition)."""

import functools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from comoment._cca.result import CCA
from comoment._moments.summary import Moments
from comoment._regression.compare import Comparison
from comoment._regression.result import Regression
from comoment._report.document import BLANK, Document, Table, count, fixed, number, table
from comoment._report.layouts import document, row_facts
from comoment._report.regression import model_facts, title

_MOST_PAIRS = 4


def bounded(value: float, places: int = 2) -> str:
    """A figure that cannot exceed 1 has no zero before its point."""
    return re.sub(r"^(-?)0\.", r"\1.", fixed(places)(value))


def probability(value: float) -> str:
    return "< .001" if value < 0.001 else "> .999" if value > 0.999 else bounded(value, 3)


def measured(value: float, error: float) -> str:
    """Two decimals, or as many as it takes to show two digits of the error."""
    size = error if 0 < error < math.inf else abs(value) / 10
    places = max(1 - math.floor(math.log10(size)), 2) if 0 < size < math.inf else 2
    return f"{value:z.{places}f}" if places <= 8 and abs(value) < 1e12 else number(value)


def _test(f: float, df1: float, df2: float, p: float) -> str:
    clause = re.sub("= (?=[<>])", "", f"p = {probability(p)}")
    return f"F({count(df1)}, {count(df2)}) = {fixed(2)(f)}, {clause}" if math.isfinite(f) else ""


def _paper(name: str, tables: Sequence[Table | str], notes: Sequence[str]) -> Document:
    return Document(name, [], list(tables), notes, apa=True)


def _noted(body: Table, sentences: Iterable[str]) -> Table:
    return body._replace(note=" ".join(f"{text.removesuffix('.')}." for text in sentences if text))


def _rows(summary: Moments) -> list[str]:
    return [re.sub("^n ", "N ", fact) for fact in row_facts(summary)]


@functools.singledispatch
def apa(result: Any) -> Document:
    """A result without tables of its own for a paper keeps its usual ones, in the manual's layout."""
    report = document(result)
    tables = [block for block in report.blocks if isinstance(block, Table)]
    if not tables:
        return report
    sentences = [line for block in report.blocks if isinstance(block, str) for line in block.split("\n")]
    tables[0] = _noted(tables[0], [*report.facts, *sentences])
    return _paper(report.title, [t._replace(caption=t.caption or report.title) for t in tables], report.notes)


def _coefficients(fit: Regression) -> dict[str, Iterable[str]]:
    intervals = [
        f"[{measured(lower, se)}, {measured(upper, se)}]" if se == se else BLANK
        for (lower, upper), se in zip(fit.conf_int(), fit.se)
    ]
    return {
        "B": list(map(measured, fit.coef, fit.se)),
        "SE": list(map(measured, fit.se, fit.se)),
        "95% CI": intervals,
        "β": [fixed(2)(beta).replace(BLANK, "") for beta in fit.std_coef],
        "t": list(map(fixed(2), fit.t)),
        "p": list(map(probability, fit.p)),
    }


def _key(body: Table) -> str:
    meanings = {
        "B": "unstandardized coefficient",
        "β": "standardized coefficient",
        "95% CI": "confidence interval",
    }
    return "; ".join(f"{name.split()[-1]} = {text}" for name, text in meanings.items() if name in body.header)


@apa.register
def _regression(fit: Regression) -> Document:
    shares = {
        "R²" if fit._model.intercept else "Uncentred R²": fit.r2,
        "adjusted R²": fit.adj_r2,
        "within R²": fit.r2_within if fit._fixed else math.nan,
    }
    whole = [f"{name} = {bounded(value)}" for name, value in shares.items() if value == value]
    whole += filter(None, [_test(fit.f, fit.df_model, fit._df, fit.f_p)])
    body = table(title(fit), {"Predictor": fit.terms}, _coefficients(fit))
    sentences = [*_rows(fit._model.study.summary), ", ".join(whole), *model_facts(fit), _key(body)]
    return _paper(title(fit), [_noted(body, sentences)], fit.notes)


@apa.register
def _comparison(steps: Comparison) -> Document:
    name, last = f"Hierarchical regression of {steps.response}", steps.fits[-1]
    parts = list(map(_coefficients, steps.fits))
    labels: dict[str, list[Any]] = {
        "Step": [
            step if not at else "" for step, fit in enumerate(steps.fits, 1) for at in range(len(fit.terms))
        ],
        "Predictor": [term for fit in steps.fits for term in fit.terms],
    }
    body = table(name, labels, {key: [cell for part in parts for cell in part[key]] for key in parts[0]})
    changes = {
        "R²": map(bounded, steps.r2),
        "ΔR²": map(bounded, steps.delta_r2),
        "F change": map(fixed(2), steps.f_change),
        "df1": map(count, steps.df1),
        "df2": map(count, steps.df2),
        "p": map(probability, steps.p_change),
    }
    tables = [
        _noted(body, [*_rows(last._model.study.summary), *model_facts(last), _key(body)]),
        table("Variance explained at each step", {"Step": range(1, len(steps) + 1)}, changes),
    ]
    return _paper(name, tables, steps.notes)


@apa.register
def _cca(cc: CCA) -> Document:
    report, tests, method = document(cc), cc.sequential, []
    figures: dict[str, Iterable[str]] = {
        "r": map(bounded, cc.correlations),
        "r²": map(bounded, cc.correlations**2),
        "Wilks's Λ": [bounded(test.statistic) for test in tests],
        "F": [fixed(2)(test.f) for test in tests],
        "df1": [count(test.df1) if test.f == test.f else BLANK for test in tests],
        "df2": [count(test.df2) for test in tests],
        "p": [probability(test.p) for test in tests],
    }
    if cc.bootstrap:
        limits = [f"[{bounded(lower)}, {bounded(upper)}]" for lower, upper in cc.correlation_ci]
        figures = {"r": figures["r"], f"{100 * cc.level:g}% CI": limits} | figures
        method.append(f"Intervals are from {cc.bootstrap:,} bootstrap resamples")
    if cc.held_out_correlations is not None:
        figures["Held-out r"] = map(bounded, cc.held_out_correlations)
        method.append(f"Held-out correlations are from {len(cc.fold_correlations)} folds")
    if cc.permutations:
        figures["Permutation p"] = map(probability, cc.permutation_p)
        method.append(f"Permutation tests are step-down, with {cc.permutations:,} permutations")
    pairs = table(report.title, {"Pair": range(1, len(cc.correlations) + 1)}, figures)
    facts = [re.sub("^n ", "N ", fact) for fact in report.facts]
    tested = ["Each test is of that pair and all later ones"] * ("p" in pairs.header)
    columns: dict[str, Iterable[str]] = {}
    for pair in range(min(len(cc.correlations), _MOST_PAIRS)):
        columns[f"Weight {pair + 1}"] = map(
            fixed(2), [*cc.x_std_weights[:, pair], *cc.y_std_weights[:, pair]]
        )
        columns[f"Loading {pair + 1}"] = map(bounded, [*cc.x_loadings[:, pair], *cc.y_loadings[:, pair]])
    sets = [side if not at else "" for side in "xy" for at in range(len(getattr(cc, f"{side}_names")))]
    labels = {"Set": sets, "Variable": [*cc.x_names, *cc.y_names]}
    variables = table("Standardized canonical weights and loadings", labels, columns)
    tables = [
        _noted(pairs, [*facts, "r = canonical correlation", *tested, *method]),
        _noted(variables, ["A loading is a variable's correlation with its own set's variate"]),
    ]
    return _paper(report.title, tables, cc.notes)


@apa.register
def _moments(summary: Moments) -> Document:
    if summary.by:
        return apa.dispatch(object)(summary)
    name, correlations = "Means, standard deviations and correlations", summary.corr()
    figures: dict[str, Iterable[str]] = {
        "M": map(measured, summary.mean, summary.sd),
        "SD": map(measured, summary.sd, summary.sd),
    }
    for j in range(len(correlations) - 1):
        figures[str(j + 1)] = [
            bounded(r) if i > j else "—" * (i == j) for i, r in enumerate(correlations[:, j])
        ]
    labels = [f"{place}. {column}" for place, column in enumerate(summary.names, 1)]
    return _paper(name, [_noted(table(name, {"Variable": labels}, figures), _rows(summary))], summary.notes)
