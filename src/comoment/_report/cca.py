"""The reports of canonical correlation analyses."""

import math

from comoment._cca.grouped import GroupedCCA
from comoment._cca.result import CCA
from comoment._report.document import Document, Table, count, fixed, number, p_value, series, share, table
from comoment._report.layouts import (
    MOST_GROUPS,
    document,
    group_labels,
    more_groups,
    rounding_blocks,
    row_facts,
)

_MOST_PAIRS = 3  # whose weights and loadings are printed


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


def _set(cc: CCA, side: str) -> Table:
    figures = {}
    for pair in range(min(len(cc.correlations), _MOST_PAIRS)):
        redundancy = fixed(3)(getattr(cc, f"{side}_redundancy")[pair])
        figures[f"Weight {pair + 1}"] = [*map(number, getattr(cc, f"{side}_weights")[:, pair]), ""]
        figures[f"Std. {pair + 1}"] = [*map(fixed(3), getattr(cc, f"{side}_std_weights")[:, pair]), ""]
        figures[f"Loading {pair + 1}"] = [
            *map(fixed(3), getattr(cc, f"{side}_loadings")[:, pair]),
            redundancy,
        ]
    names = [*getattr(cc, f"{side}_names"), "(redundancy)"]
    return table(
        f"Set {side}: raw weights, standardized weights and loadings", {"Variable": names}, dict(figures)
    )


def _title(result: CCA | GroupedCCA) -> str:
    return f"Canonical correlation of {series(result.x_names, 4)} with {series(result.y_names, 4)}"


@document.register
def _cca(cc: CCA) -> Document:
    blocks: list[Table | str] = [
        _pairs(cc),
        *[_tests(cc)] * (not math.isnan(cc.n)),
        _set(cc, "x"),
        _set(cc, "y"),
    ]
    if len(cc.correlations) > _MOST_PAIRS:
        blocks.append(
            "The later pairs' weights and loadings are in x_weights, x_loadings and the like, and in --json."
        )
    return Document(
        _title(cc), row_facts(cc._sets.study.summary), blocks + rounding_blocks(cc.rounding), cc.notes
    )


@document.register
def _grouped(fits: GroupedCCA) -> Document:
    shown = slice(MOST_GROUPS)
    figures = {"n": list(map(count, fits.n[shown]))}
    figures |= {
        f"Pair {pair}": list(map(share, column)) for pair, column in enumerate(fits.correlations[shown].T, 1)
    }
    figures["Status"] = fits.status[shown]
    blocks = [table("", group_labels(fits._summary), dict(figures)), *more_groups(fits._summary)]
    return Document(_title(fits), row_facts(fits._summary), blocks, fits.notes)
