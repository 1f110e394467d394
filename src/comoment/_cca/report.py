"""The reports of canonical correlation analyses."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from comoment._cca.by_group import GroupFits
from comoment._cca.fit import CanonicalFit
from comoment._cca.notes import cca_notes, grouped_notes
from comoment._cca.sets import TwoSets
from comoment._cca.sides import Side
from comoment._hypothesis import HypothesisTest
from comoment._inference.exchanging import Removal
from comoment._moments.report import MOST_GROUPS, group_labels, more_groups, row_facts
from comoment._report.document import (
    BLANK,
    Block,
    Document,
    Table,
    count,
    fixed,
    number,
    p_value,
    series,
    share,
    table,
)
from comoment._stats.report import rounding_blocks

_MOST_PAIRS = 3  # whose weights and loadings are printed
_MOST_VARIABLES, _MOST_PENALIZED_PAIRS = 60, 10

Columns = dict[str, Iterable[str]]


def document(fit: CanonicalFit) -> Document:
    blocks: list[Block] = [] if fit.ridge else [_pairs(fit)]
    blocks += _evidence(fit)
    if fit.has_classical_tests:
        blocks.append(_tests(fit))
    for name, side in fit.sides.items():
        blocks.append(_set(name, side))
        if fit.intervals:
            limits = fit.intervals.x_loadings if side is fit.x else fit.intervals.y_loadings
            blocks.append(_loading_intervals(name, side, limits, fit.intervals.level))
    if len(fit.correlations) > _MOST_PAIRS or max(len(fit.x.names), len(fit.y.names)) > _MOST_VARIABLES:
        blocks.append(
            "The other weights and loadings are in x_weights, x_loadings and the like, and in --json."
        )
    return Document(title(fit.sets), facts(fit), [*blocks, *rounding_blocks(fit.rounding)], cca_notes(fit))


def title(sets: TwoSets) -> str:
    return f"Canonical correlation of {series(sets.names(sets.x), 4)} with {series(sets.names(sets.y), 4)}"


def facts(fit: CanonicalFit) -> list[str]:
    lines = _sample_facts(fit.sets)
    if fit.ridge:
        x, y = fit.ridge
        how = ", chosen by cross-validation" if fit.method.tuned else ""
        lines.append(f"Ridge penalty {x:g} on x and {y:g} on y{how}.")
    return lines


def _sample_facts(sets: TwoSets) -> list[str]:
    removed = [f"Removed from both sets: {series(sets.names(sets.z))}."] if sets.z else []
    return row_facts(sets.summary) + removed


def _f_columns(tests: list[HypothesisTest]) -> Columns:
    return {
        "F": [number(test.f) for test in tests],
        "df1": [count(test.df1) for test in tests],
        "df2": [count(test.df2) for test in tests],
        "p": [p_value(test.p) for test in tests],
    }


def _pairs(fit: CanonicalFit) -> Table:
    figures: Columns = {
        "Correlation": map(share, fit.correlations),
        "Squared": map(share, fit.correlations**2),
        "Adjusted": map(share, fit.adjusted_correlations),
        "Std. error": map(fixed(4), fit.correlation_se),
        "Wilks": [number(test.statistic) for test in fit.sequential],
    }
    if fit.has_classical_tests:
        figures |= _f_columns(fit.sequential)
    caption = "Canonical correlations; each test is of that pair and all later ones"
    return table(caption, {"Pair": range(1, len(fit.correlations) + 1)}, figures)


def _evidence(fit: CanonicalFit) -> list[Block]:
    """What folds and resampling found, and how. For a penalized fit this is the main table."""
    pairs = len(fit.correlations)
    shown = min(pairs, _MOST_PENALIZED_PAIRS) if fit.ridge else pairs
    figures: Columns = {"Correlation": map(share, fit.correlations[:shown])}
    methods = []
    if intervals := fit.intervals:
        figures[f"{100 * intervals.level:g}% interval"] = map(_interval, *intervals.correlations[:shown].T)
        methods.append(f"{intervals.resamples:,} bootstrap resamples")
    if fit.held_out:
        folds = fit.held_out.by_fold[:, :shown]
        figures["Held out"] = map(share, fit.held_out.correlations[:shown])
        figures["Range in folds"] = map(_interval, np.fmin.reduce(folds), np.fmax.reduce(folds))
        tuning = ", each tuned without its own rows" if fit.method.tuned else ""
        methods.append(f"{len(folds)} folds{tuning}")
    if fit.permuted:
        figures["Permutation p"] = map(p_value, fit.permuted.p[:shown])
        methods.append(f"{fit.permuted.permutations:,} permutations{within_strata(fit)}, step-down")
    if not (methods or fit.ridge):
        return []
    caption = "Penalized canonical correlations" if fit.ridge else "Validation"
    if shown < pairs:
        caption += f": the first {shown} of {pairs:,}"
    return [table(caption, {"Pair": range(1, shown + 1)}, figures), *_how(fit.sets, methods, fit.method.seed)]


def within_strata(fit: CanonicalFit) -> str:
    permuted = fit.permuted
    if permuted and permuted.strata and permuted.removal is not Removal.WITHOUT_STRATA:
        return f" within {series(permuted.strata)}"
    return ""


def _how(sets: TwoSets, methods: list[str], seed: int) -> list[str]:
    if not methods:
        return []
    sentence = f"From {'; '.join(methods)} (seed {seed})."
    if clusters := sets.study.spec.clusters:
        sentence += f" Rows with the same {', '.join(clusters)} stay together."
    return [sentence]


def _interval(low: float, high: float) -> str:
    return BLANK if math.isnan(low) else f"{low:z.3f} to {high: z.3f}"


def _tests(fit: CanonicalFit) -> Table:
    tests = list(fit.tests.values())
    bases = ["p is a lower bound" if test.kind == "upper bound" else f"{test.kind} F" for test in tests]
    figures = {"Statistic": [number(test.statistic) for test in tests], **_f_columns(tests), "Basis": bases}
    return table("Tests that the sets are unrelated", {"Test": [test.name for test in tests]}, figures)


def _listed(side: Side) -> tuple[np.ndarray, list[str], str]:
    """The variables to print: all, or those that load most on the first pair. Then a clause that says so."""
    if len(side.names) <= _MOST_VARIABLES:
        return np.arange(len(side.names)), side.names, ""
    on_first_pair = np.nan_to_num(np.abs(side.loadings[:, 0]))
    rows = np.argsort(-on_first_pair, kind="stable")[: _MOST_VARIABLES // 3]
    clause = f" (the {len(rows)} of {len(side.names):,} that load most on pair 1)"
    return rows, [side.names[row] for row in rows], clause


def _set(name: str, side: Side) -> Table:
    rows, names, clause = _listed(side)
    figures: Columns = {}
    for pair, redundancy in enumerate(side.redundancy[:_MOST_PAIRS]):
        figures[f"Weight {pair + 1}"] = [*map(number, side.weights[rows, pair]), ""]
        figures[f"Std. {pair + 1}"] = [*map(fixed(4 if clause else 3), side.std_weights[rows, pair]), ""]
        figures[f"Loading {pair + 1}"] = map(fixed(3), [*side.loadings[rows, pair], redundancy])
    caption = f"Set {name}: raw weights, standardized weights and loadings{clause}"
    return table(caption, {"Variable": [*names, "(redundancy)"]}, figures)


def _loading_intervals(name: str, side: Side, limits: np.ndarray, level: float) -> Table:
    rows, names, clause = _listed(side)
    by_pair = limits[rows, :_MOST_PAIRS].swapaxes(0, 1)
    figures: Columns = {f"Loading {pair}": map(_interval, *own.T) for pair, own in enumerate(by_pair, 1)}
    return table(
        f"Set {name}: {100 * level:g}% intervals of the loadings{clause}", {"Variable": names}, figures
    )


def grouped(fits: GroupFits) -> Document:
    summary, method, shown = fits.sets.summary, fits.method, slice(MOST_GROUPS)
    labels = group_labels(summary)
    most = _MOST_PAIRS if method.penalized else None
    figures: Columns = {"n": map(count, summary.n[shown])}
    figures |= {
        f"Pair {pair}": map(share, own) for pair, own in enumerate(fits.correlations[shown, :most].T, 1)
    }
    if fits.ridge is not None:
        figures["Penalty on x"], figures["Penalty on y"] = (map(number, own) for own in fits.ridge[shown].T)
    figures["Status"] = fits.status[shown]
    blocks: list[Block] = [table("", labels, figures)]
    methods = []
    if fits.held_out_correlations is not None:
        blocks.append(_by_group("Held-out correlations", fits, share, fits.held_out_correlations))
        methods.append("folds, each tuned without its own rows" if method.tuned else "folds")
    if fits.permutation_p is not None:
        blocks.append(_by_group("Permutation p", fits, p_value, fits.permutation_p))
        methods.append(f"{method.permutations:,} permutations, step-down")
    if fits.correlation_ci is not None:
        caption = f"{100 * method.level:g}% intervals"
        blocks.append(_by_group(caption, fits, lambda limits: _interval(*limits), fits.correlation_ci))
        methods.append(f"{method.bootstrap:,} bootstrap resamples")
    blocks += [*_how(fits.sets, methods, method.seed), *more_groups(summary)]
    return Document(title(fits.sets), _sample_facts(fits.sets), blocks, grouped_notes(fits))


def _by_group(caption: str, fits: GroupFits, shown: Callable[[Any], str], figures: np.ndarray) -> Table:
    by_pair = figures[:MOST_GROUPS, :_MOST_PAIRS].swapaxes(0, 1)
    columns: Columns = {f"Pair {pair}": map(shown, own) for pair, own in enumerate(by_pair, 1)}
    return table(caption, group_labels(fits.sets.summary), columns)
