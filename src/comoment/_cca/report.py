"""The reports of canonical correlation analyses."""

import math
from typing import Any

import numpy as np

from comoment._cca.grouped import GroupedCCA
from comoment._cca.result import CCA
from comoment._moments.report import MOST_GROUPS, group_labels, more_groups, row_facts
from comoment._report.document import (
    BLANK,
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
_OF_VARIABLES = {
    "weight": "weights", "std_weight": "std_weights", "loading": "loadings", "cross_loading": "cross_loadings",
}  # fmt: skip


def _pairs(cc: CCA) -> Table:
    tests = cc.sequential
    figures = {
        "Correlation": map(share, cc.correlations),
        "Squared": map(share, cc.correlations**2),
        "Adjusted": map(share, cc.adjusted_correlations),
        "Std. error": map(fixed(4), cc.correlation_se),
        "Wilks": [number(test.statistic) for test in tests],
    }
    if not math.isnan(cc.n):
        figures |= {"F": [number(test.f) for test in tests], "df1": [count(test.df1) for test in tests]}
        figures |= {"df2": [count(test.df2) for test in tests], "p": [p_value(test.p) for test in tests]}
    caption = "Canonical correlations; each test is of that pair and all later ones"
    return table(caption, {"Pair": range(1, len(tests) + 1)}, dict(figures))


def _evidence(cc: CCA) -> list[Table | str]:
    """What folds and resampling found, and how. For a penalized fit this is the main table."""
    shown, methods = slice(_MOST_PENALIZED_PAIRS if cc.ridge else None), []
    figures = {"Correlation": list(map(share, cc.correlations[shown]))}
    if cc.correlation_ci is not None:
        figures[f"{100 * cc.level:g}% interval"] = [_interval(*limits) for limits in cc.correlation_ci[shown]]
        methods.append(f"{cc.bootstrap:,} bootstrap resamples")
    if cc._held_out and cc.held_out_correlations is not None:
        folds = cc.fold_correlations[:, shown]
        figures["Held out"] = list(map(share, cc.held_out_correlations[shown]))
        figures["Range in folds"] = list(map(_interval, np.fmin.reduce(folds), np.fmax.reduce(folds)))
        methods.append(f"{len(folds)} folds" + ", each tuned without its own rows" * cc._held_out.tuned)
    if cc.permutation_p is not None:
        figures["Permutation p"] = list(map(p_value, cc.permutation_p[shown]))
        methods.append(f"{cc.permutations:,} permutations, step-down")
    if not (methods or cc.ridge):
        return []
    listed = len(figures["Correlation"])
    caption = "Penalized canonical correlations" if cc.ridge else "Validation"
    caption += f": the first {listed} of {len(cc.correlations):,}" * (listed < len(cc.correlations))
    whole = f" Rows with the same {', '.join(cc._groups)} stay together." * bool(cc._groups)
    how = f"From {'; '.join(methods)} (seed {cc._seed}).{whole}"
    return [table(caption, {"Pair": range(1, listed + 1)}, dict(figures)), *[how] * bool(methods)]


def _interval(low: float, high: float) -> str:
    return BLANK if math.isnan(low) else f"{low:z.3f} to {high: z.3f}"


def _tests(cc: CCA) -> Table:
    tests = cc.tests.values()
    figures = {
        "Statistic": [number(test.statistic) for test in tests],
        "F": [number(test.f) for test in tests],
        "df1": [count(test.df1) for test in tests],
        "df2": [count(test.df2) for test in tests],
        "p": [p_value(test.p) for test in tests],
        "Basis": ["p is a lower bound" if test.kind == "upper bound" else f"{test.kind} F" for test in tests],
    }
    return table("Tests that the sets are unrelated", {"Test": [test.name for test in tests]}, dict(figures))


def _listed(cc: CCA, side: str) -> tuple[np.ndarray, list[str], str]:
    """The variables to print: all, or those that load most on the first pair. Then a clause that says so."""
    names, sizes = getattr(cc, f"{side}_names"), np.nan_to_num(np.abs(getattr(cc, f"{side}_loadings")[:, 0]))
    if len(names) <= _MOST_VARIABLES:
        return np.arange(len(names)), names, ""
    rows = np.argsort(-sizes, kind="stable")[: _MOST_VARIABLES // 3]
    return (
        rows,
        [names[row] for row in rows],
        f" (the {len(rows)} of {len(names):,} that load most on pair 1)",
    )


def _set(cc: CCA, side: str) -> Table:
    figures, (rows, names, clause) = {}, _listed(cc, side)
    weights, standard, loadings = (
        getattr(cc, f"{side}_{name}")[rows] for name in ("weights", "std_weights", "loadings")
    )
    for pair, redundancy in enumerate(getattr(cc, f"{side}_redundancy")[:_MOST_PAIRS]):
        figures[f"Weight {pair + 1}"] = [*map(number, weights[:, pair]), ""]
        figures[f"Std. {pair + 1}"] = [*map(fixed(4 if clause else 3), standard[:, pair]), ""]
        figures[f"Loading {pair + 1}"] = list(map(fixed(3), [*loadings[:, pair], redundancy]))
    caption = f"Set {side}: raw weights, standardized weights and loadings{clause}"
    return table(caption, {"Variable": [*names, "(redundancy)"]}, dict(figures))


def _loading_intervals(cc: CCA, side: str) -> Table:
    rows, names, clause = _listed(cc, side)
    limits = getattr(cc, f"{side}_loadings_ci")[rows, :_MOST_PAIRS].swapaxes(0, 1)
    figures = {f"Loading {pair}": [_interval(*ends) for ends in own] for pair, own in enumerate(limits, 1)}
    caption = f"Set {side}: {100 * cc.level:g}% intervals of the loadings{clause}"
    return table(caption, {"Variable": names}, dict(figures))


def _facts(cc: CCA) -> list[str]:
    facts = row_facts(cc._sets.study.summary)
    if cc.partial_names:
        facts.append(f"Removed from both sets: {series(cc.partial_names)}.")
    if cc.ridge:
        how = ", chosen by cross-validation" if cc._held_out and cc._held_out.tuned else ""
        facts.append(f"Ridge penalty {cc.ridge[0]:g} on x and {cc.ridge[1]:g} on y{how}.")
    return facts


def _title(result: CCA | GroupedCCA) -> str:
    return f"Canonical correlation of {series(result.x_names, 4)} with {series(result.y_names, 4)}"


def document(cc: CCA) -> Document:
    blocks: list[Table | str] = [] if cc.ridge else [_pairs(cc)]
    blocks += _evidence(cc)
    if not (cc.ridge or math.isnan(cc.n)):
        blocks.append(_tests(cc))
    for side in "xy":
        blocks += [_set(cc, side), _loading_intervals(cc, side)] if cc.bootstrap else [_set(cc, side)]
    if len(cc.correlations) > _MOST_PAIRS or max(len(cc.x_names), len(cc.y_names)) > _MOST_VARIABLES:
        blocks.append(
            "The other weights and loadings are in x_weights, x_loadings and the like, and in --json."
        )
    return Document(_title(cc), _facts(cc), blocks + rounding_blocks(cc.rounding), cc.notes)


def grouped(fits: GroupedCCA) -> Document:
    shown = slice(MOST_GROUPS)
    figures = {"n": list(map(count, fits.n[shown]))}
    figures |= {
        f"Pair {pair}": list(map(share, column)) for pair, column in enumerate(fits.correlations[shown].T, 1)
    }
    figures["Status"] = fits.status[shown]
    blocks = [table("", group_labels(fits._summary), dict(figures)), *more_groups(fits._summary)]
    return Document(_title(fits), row_facts(fits._summary), blocks, fits.notes)


def by_variable(cc: CCA) -> dict[str, Any]:
    """A row for each variable in each pair, so that one table holds the weights as well as the tests."""
    names, pairs = [*cc.x_names, *cc.y_names], len(cc.correlations)
    of_pairs = {name: np.repeat(np.array(column), len(names)) for name, column in cc._columns().items()}
    sets = ["x"] * len(cc.x_names) + ["y"] * len(cc.y_names)
    figures = {
        name: np.vstack([getattr(cc, f"{side}_{field}") for side in "xy"]).T.ravel()
        for name, field in _OF_VARIABLES.items()
    }
    return {"pair": of_pairs.pop("pair"), "set": sets * pairs, "variable": names * pairs} | figures | of_pairs
