"""The tables of a canonical correlation analysis for a paper, in the APA's style."""

import math

from comoment._cca.fit import CanonicalFit
from comoment._cca.notes import cca_notes
from comoment._cca.report import Columns, facts, title, within_strata
from comoment._report.apa import bounded, noted, paper, probability, sample_facts
from comoment._report.document import BLANK, Document, Table, count, fixed, table

_MOST_PAIRS = 4


def apa_document(fit: CanonicalFit) -> Document:
    return paper(title(fit.sets), [_pairs(fit), _variables(fit)], cca_notes(fit))


def _pairs(fit: CanonicalFit) -> Table:
    tests, notes = fit.sequential, [*sample_facts(facts(fit)), "r = canonical correlation"]
    if fit.has_classical_tests:
        notes.append("Each test is of that pair and all later ones")
    figures: Columns = {"r": map(bounded, fit.correlations)}
    if intervals := fit.intervals:
        limits = [f"[{bounded(lower)}, {bounded(upper)}]" for lower, upper in intervals.correlations]
        figures[f"{100 * intervals.level:g}% CI"] = limits
        notes.append(f"Intervals are from {intervals.resamples:,} bootstrap resamples")
    figures |= {
        "r²": map(bounded, fit.correlations**2),
        "Wilks's Λ": [bounded(test.statistic) for test in tests],
        "F": [fixed(2)(test.f) for test in tests],
        "df1": [BLANK if math.isnan(test.f) else count(test.df1) for test in tests],
        "df2": [count(test.df2) for test in tests],
        "p": [probability(test.p) for test in tests],
    }
    if fit.held_out:
        figures["Held-out r"] = map(bounded, fit.held_out.correlations)
        notes.append(f"Held-out correlations are from {len(fit.held_out.by_fold)} folds")
    if permuted := fit.permuted:
        figures["Permutation p"] = map(probability, permuted.p)
        notes.append(
            f"Permutation tests are step-down, with {permuted.permutations:,} permutations{within_strata(fit)}"
        )
    return noted(table(title(fit.sets), {"Pair": range(1, len(tests) + 1)}, figures), notes)


def _variables(fit: CanonicalFit) -> Table:
    x, y = fit.x, fit.y
    figures: Columns = {}
    for pair in range(min(len(fit.correlations), _MOST_PAIRS)):
        figures[f"Weight {pair + 1}"] = map(fixed(2), [*x.std_weights[:, pair], *y.std_weights[:, pair]])
        figures[f"Loading {pair + 1}"] = map(bounded, [*x.loadings[:, pair], *y.loadings[:, pair]])
    sets = ["" if place else name for name, side in fit.sides.items() for place in range(len(side.names))]
    variables = table(
        "Standardized canonical weights and loadings", {"Set": sets, "Variable": x.names + y.names}, figures
    )
    return noted(variables, ["A loading is a variable's correlation with its own set's variate"])
