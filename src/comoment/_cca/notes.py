"""What the reader of a canonical correlation analysis must be told."""

import math

import numpy as np

from comoment._cca.by_group import GroupFits
from comoment._cca.fit import CanonicalFit
from comoment._design.groups import status_notes
from comoment._design.notes import data_notes
from comoment._inference.exchanging import Removal
from comoment._report.document import series

_SIZE_WORTH_A_NOTE = 0.075  # of a test at the 5% level
_NORMAL_95 = 1.6448536269514722


def cca_notes(fit: CanonicalFit) -> list[str]:
    notes = (
        _penalty(fit) if fit.ridge else [*_degenerate(fit), *_classical_tests(fit), *_unequal_spreads(fit)]
    )
    notes += [*_exchanges(fit), *_untested(fit), *_within_strata(fit)]
    if not fit.sets.summary.has_spreads:
        notes.append("Without SDs only the standardized weights are determined: supply sds= (--sds).")
    return notes + fit.remarks + data_notes(fit.sets.study, fit.sets.terms)


def grouped_notes(fits: GroupFits) -> list[str]:
    notes = status_notes(fits.status)
    if fits.method.penalized:
        notes.append("A penalized fit's own correlations flatter it: judge it by held-out ones.")
    if fits.method.permutations:
        exchanges = {note: None for fit in fits.fits if fit for note in _exchanges(fit) + _untested(fit)}
        notes += [f"In some groups: {note}" for note in exchanges]
        notes.append("Each group's p-values stand alone: they are not adjusted for the number of groups.")
    return notes + data_notes(fits.sets.study, fits.sets.terms)


def _penalty(fit: CanonicalFit) -> list[str]:
    remedy = "the held-out ones" if fit.held_out else "held-out ones, from folds= (--folds)"
    test = "" if fit.permuted else "; permutations= (--permutations) gives a test"
    return [
        f"A penalized fit's own correlations flatter it: judge it by {remedy}. "
        f"Classical tests and standard errors do not apply{test}."
    ]


def _degenerate(fit: CanonicalFit) -> list[str]:
    notes, angles = [], np.arctan2(np.sqrt(fit.complements), fit.correlations)
    if (np.diff(angles) < 1e-9).any() or (fit.correlations[-1] < 1e-9 and fit.x.rank != fit.y.rank):
        notes.append(
            "Some correlations are tied, or zero, so their weights are not unique: others would do as well."
        )
    if not fit.complements.all():
        notes.append("A combination of x determines a combination of y exactly, so a correlation is 1.")
    return notes


def _classical_tests(fit: CanonicalFit) -> list[str]:
    clusters = series(fit.sets.study.spec.clusters)
    if fit.method.rows_are_related:
        test = "the permutation test" if fit.permuted else "permutations= (--permutations)"
        intervals = "the bootstrap intervals" if fit.intervals else "bootstrap= (--bootstrap)"
        return [
            f"Rows with the same {clusters} are not independent, so there are no classical tests, standard errors "
            f"or adjusted correlations. Use {test} and {intervals}, which keep those rows together."
        ]
    if not fit.has_classical_tests:
        return ["Tests and standard errors need the sample size: supply n= (--n)."]
    notes = []
    if math.isnan(fit.tests["hotelling_lawley"].f):
        notes.append("There are too few rows for an F approximation to the Hotelling–Lawley trace.")
    if clusters:
        notes.append(
            f"The F tests and standard errors take the rows as independent. If those with the same {clusters} are "
            "related, say so with groups= (--groups)."
        )
    return notes


def _unequal_spreads(fit: CanonicalFit) -> list[str]:
    if fit.inflation is None or not fit.has_classical_tests:
        return []
    name, inflation = fit.inflation
    size = _real_size(inflation, fit.x.rank * fit.y.rank)
    if not size > _SIZE_WORTH_A_NOTE:
        return []
    remedy = "Rely on the permutation test" if fit.permuted else "Use permutations= (--permutations)"
    return [
        f"Both sets vary more in some levels of {name} than in others, so the classical tests would reject about "
        f"{size:.0%} of true nulls at the 5% level, and the standard errors are too small. {remedy}, which "
        "exchanges rows within each level."
    ]


def _real_size(inflation: float, df: int) -> float:
    """Of a χ² test at 5% whose statistic is inflated, by Wilson and Hilferty's cube root."""
    mean, sd = 1 - 2 / (9 * df), math.sqrt(2 / (9 * df))
    critical = (mean + _NORMAL_95 * sd) / math.cbrt(inflation)
    return math.erfc((critical - mean) / (sd * math.sqrt(2))) / 2


def _exchanges(fit: CanonicalFit) -> list[str]:
    if fit.permuted is None or fit.permuted.removal is Removal.WITHIN_STRATA:
        return []
    strata = series(fit.permuted.strata)
    if fit.permuted.removal is Removal.ACROSS_STRATA:
        return [
            f"The levels of {strata} are too small to have the confounds removed from each apart, so the "
            "permutation test is only approximate if their spreads differ widely."
        ]
    return [
        f"The levels of {strata} are too small to exchange rows within them, so the permutation test exchanges "
        "rows across them, and takes their spreads to be equal."
    ]


def _untested(fit: CanonicalFit) -> list[str]:
    if fit.permuted is None or not np.isnan(fit.permuted.p).any():
        return []
    first, clusters = int(np.isnan(fit.permuted.p).argmax()), series(fit.sets.study.spec.clusters)
    lead = (
        f"There is no permutation test from pair {first + 1} on" if first else "There is no permutation test"
    )
    which = "what is left of one set" if first else "one set"
    if clusters:
        return [
            f"{lead}: {which} is the same in every {clusters} that may change places, so exchanging them changes "
            f"nothing. To test a relation within each {clusters}, name it in partial= and strata= instead of groups=."
        ]
    return [
        f"{lead}: {which} is constant within each level of {series(fit.permuted.strata)}, so exchanging rows there "
        "changes nothing. To test a relation between the levels, name the column in groups= instead."
    ]


def _within_strata(fit: CanonicalFit) -> list[str]:
    spec = fit.sets.study.spec
    removed = spec.with_terms(*fit.sets.z_terms).inputs
    if fit.permuted is None or not (kept := [name for name in spec.strata if name not in removed]):
        return []
    return [
        f"The correlations include the differences between the levels of {series(kept)}, while the permutation test "
        "asks only whether the rows within them add to those. For the relation within the levels, name them in "
        "partial= (--partial) too."
    ]
