"""The tables of a canonical correlation analysis for a paper, in the APA's style."""

from collections.abc import Iterable

from comoment._cca.report import document
from comoment._cca.result import CCA
from comoment._report.apa import bounded, noted, paper, probability, sample_facts
from comoment._report.document import BLANK, Document, count, fixed, table

_MOST_PAIRS = 4


def apa_document(cc: CCA) -> Document:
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
    facts = sample_facts(report.facts)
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
        noted(pairs, [*facts, "r = canonical correlation", *tested, *method]),
        noted(variables, ["A loading is a variable's correlation with its own set's variate"]),
    ]
    return paper(report.title, tables, cc.notes)
