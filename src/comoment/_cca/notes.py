"""What the reader of a canonical correlation analysis must be told."""

import math

import numpy as np

from comoment._cca.by_group import GroupFits
from comoment._cca.fit import CanonicalFit
from comoment._design.groups import status_notes
from comoment._design.notes import data_notes
from comoment._errors import counted
from comoment._inference.exchanging import Removal
from comoment._language import phrase, sentences
from comoment._report.document import series

_SIZE_WORTH_A_NOTE = 0.075  # of a test at the 5% level
_FEWEST_ROWS_IN_A_FOLD = 6  # With 5, a correlation of .5 averages .45; with 3, .41.
_NORMAL_95 = 1.6448536269514722
_IDLE_SEED = phrase("seed= (--seed) changed nothing: this analysis has no folds, permutations or resamples.")


def cca_notes(fit: CanonicalFit) -> list[str]:
    notes = _dependent_rows(fit)
    if fit.regularization:
        notes += [*_flattery(fit), *_crossings(fit), *_edges(fit), *_short_of_components(fit)]
    if fit.method.allows_classical_tests or not fit.regularization:
        notes += [*_degenerate(fit), *_classical_tests(fit), *_unequal_spreads(fit)]
    notes += [*_small_folds(fit), *_exchanges(fit), *_untested(fit), *_within_strata(fit), *_withheld(fit)]
    if fit.method.seed and not (fit.held_out or fit.permuted or fit.intervals):
        notes.append(_IDLE_SEED)
    if not (fit.sets.summary.has_spreads or fit.method.is_pls):
        notes.append(phrase("Without SDs only the standardized weights are determined: supply sds= (--sds)."))
    return notes + fit.remarks + data_notes(fit.sets.study, fit.sets.terms)


def grouped_notes(fits: GroupFits) -> list[str]:
    notes = status_notes(fits.status)
    if fits.method.regularized:
        notes.append(phrase("In-sample correlations flatter such a fit: judge it by held-out ones."))
    if not fits.method.is_plain:
        topics = (
            _crossings,
            _edges,
            _short_of_components,
            _dependent_rows,
            _small_folds,
            _exchanges,
            _untested,
            _withheld,
        )
        of_groups = {note: None for fit in fits.fits if fit for topic in topics for note in topic(fit)}
        notes += [phrase("In some groups: {note}", note=note) for note in of_groups]
    if fits.method.seed and fits.held_out_correlations is None and not fits.method.resampling:
        notes.append(_IDLE_SEED)
    if fits.method.permutations:
        notes.append(
            phrase("Each group's p-values stand alone: they are not adjusted for the number of groups.")
        )
    return notes + data_notes(fits.sets.study, fits.sets.terms)


def _flattery(fit: CanonicalFit) -> list[str]:
    if fit.held_out:
        lines = [phrase("In-sample correlations flatter such a fit: judge it by the held-out ones.")]
    else:
        lines = [
            phrase(
                "In-sample correlations flatter such a fit: judge it by held-out ones, from folds= (--folds)."
            )
        ]
    if fit.method.allows_classical_tests and not fit.has_too_few_independent_rows:
        lines.append(phrase("The classical tests and standard errors take the components as the variables."))
    elif fit.permuted:
        lines.append(phrase("Classical tests and standard errors do not apply."))
    else:
        lines.append(
            phrase(
                "Classical tests and standard errors do not apply; permutations= (--permutations) gives a test."
            )
        )
    return [sentences(*lines)]


def _dependent_rows(fit: CanonicalFit) -> list[str]:
    return fit.dependence.notes("groups") if fit.dependence else []


def _small_folds(fit: CanonicalFit) -> list[str]:
    rows = fit.sets.summary.n - (fit.dependence.rows_lost if fit.dependence else 0)
    if not fit.held_out or rows >= _FEWEST_ROWS_IN_A_FOLD * len(fit.held_out.by_fold):
        return []
    return [
        phrase(
            "The folds average under {rows} rows. Correlations of so few are noisy and lean towards 0, so the "
            "held-out figures tend to be too low. Fewer folds (folds=, --folds) would hold more.",
            rows=_FEWEST_ROWS_IN_A_FOLD,
        )
    ]


def _crossings(fit: CanonicalFit) -> list[str]:
    places = fit.held_out.crossings if fit.held_out else ()
    if not (neighbours := [f"{place + 1}–{place + 2}" for place in places if place < fit.pairs_shown]):
        return []
    return [
        phrase(
            "Pairs {neighbours} change places in some folds, which mixes their held-out correlations: judge "
            "them together.",
            neighbours=series(neighbours),
        )
    ]


def _edges(fit: CanonicalFit) -> list[str]:
    """Where "cv" chose an end of what it tried, something beyond it might have done better."""
    how, notes = fit.regularization, []
    if how is None:
        return []
    for name, chosen, tried, rank in zip("xy", how.chosen, how.candidates, how.ranks):
        lightest, heaviest = tried[0], tried[-1]
        if lightest.penalty < chosen.penalty == heaviest.penalty:
            notes.append(
                phrase(
                    'The penalty on {name}, {penalty:g}, is the largest that "cv" tries. Larger ones only '
                    "bring that set's weights nearer to those of partial least squares (cm.pls, comoment "
                    "pls).",
                    name=name,
                    penalty=chosen.penalty,
                )
            )
        elif lightest.penalty == chosen.penalty < heaviest.penalty:
            notes.append(
                phrase(
                    'The penalty on {name}, {penalty:g}, is the smallest that "cv" tries, so that set may '
                    "need none. To try a smaller one, give it as a number.",
                    name=name,
                    penalty=chosen.penalty,
                )
            )
        elif chosen == lightest != heaviest and (chosen.components or rank) < rank:
            notes.append(
                phrase(
                    'The {components} components of {name} are the most that "cv" tries with these rows. '
                    'More might do better: give their number, or use ridge="cv", which keeps them all.',
                    components=chosen.components,
                    name=name,
                )
            )
    return notes


def _short_of_components(fit: CanonicalFit) -> list[str]:
    return [
        phrase(
            "Set {name} has {components}, not the {other_components:,} asked for, so it is not reduced.",
            name=name,
            components=counted(kept, "component"),
            other_components=asked.components,
        )
        for name, asked, kept in zip("xy", fit.method.sets, fit.components or ())
        if isinstance(asked.components, int) and asked.components > kept
    ]


def _withheld(fit: CanonicalFit) -> list[str]:
    if fit.intervals is None:
        return []
    if fit.x_stability:
        return [
            phrase(
                "With fewer than twice as many rows as variables, bootstrap intervals would cover too "
                "seldom, so there are none. The stability of the loadings stands in for them: it is 1 if two "
                "halves of the rows agree exactly, and understates that of a fit to all the rows."
            )
        ]
    notes, is_withheld = [], np.isnan(fit.intervals.x_loadings[:, : fit.pairs_shown]).all(axis=(0, 2))
    pairs = series([str(pair) for pair in np.flatnonzero(is_withheld) + 1])
    if pairs and fit.regularization:
        notes.append(
            phrase(
                "Resamples cannot tell some pairs from their neighbours or from noise, so intervals for "
                "their correlations and loadings would cover too seldom. They are withheld for: {pairs}.",
                pairs=pairs,
            )
        )
    elif pairs:
        notes.append(
            phrase(
                "Resamples cannot tell some pairs from their neighbours or from noise, so intervals for "
                "their loadings would cover too seldom. They are withheld for: {pairs}.",
                pairs=pairs,
            )
        )
    if not fit.regularization and (is_late := np.isnan(fit.intervals.correlations[:, 0])).any():
        notes.append(phrase("Only the first {count} correlations have intervals.", count=is_late.argmax()))
    return notes


def _degenerate(fit: CanonicalFit) -> list[str]:
    notes, angles = [], np.arctan2(np.sqrt(fit.complements), fit.correlations)
    if (np.diff(angles) < 1e-9).any() or (fit.correlations[-1] < 1e-9 and fit.x.rank != fit.y.rank):
        notes.append(
            phrase(
                "Some correlations are tied, or zero, so their weights are not unique: others would do as well."
            )
        )
    if not fit.complements.all():
        notes.append(
            phrase("A combination of x determines a combination of y exactly, so a correlation is 1.")
        )
    return notes


def _classical_tests(fit: CanonicalFit) -> list[str]:
    clusters = series(fit.sets.study.spec.clusters)
    if fit.method.rows_are_related:
        test = phrase("the permutation test") if fit.permuted else "permutations= (--permutations)"
        intervals = phrase("the bootstrap intervals") if fit.intervals else "bootstrap= (--bootstrap)"
        return [
            phrase(
                "Rows with the same {clusters} are not independent, so there are no classical tests, "
                "standard errors or adjusted correlations. Use {test} and {intervals}, which keep those rows "
                "together.",
                clusters=clusters,
                test=test,
                intervals=intervals,
            )
        ]
    if fit.has_too_few_independent_rows:
        return [phrase("The classical tests and standard errors need independent rows, so there are none.")]
    if not fit.has_classical_tests:
        return [phrase("Tests and standard errors need the sample size: supply n= (--n).")]
    notes = []
    if math.isnan(fit.tests["hotelling_lawley"].f):
        notes.append(phrase("There are too few rows for an F approximation to the Hotelling–Lawley trace."))
    if clusters:
        notes.append(
            phrase(
                "The F tests and standard errors take the rows as independent. If those with the same "
                "{clusters} are related, say so with groups= (--groups).",
                clusters=clusters,
            )
        )
    return notes


def _unequal_spreads(fit: CanonicalFit) -> list[str]:
    if fit.sets.study.is_wide and (names := fit.sets.spread_categories):
        return [
            phrase(
                "The classical tests reject too often if both sets vary more in some levels of {names} than "
                "in others, and that is not checked for so many variables. Permutation tests allow for it.",
                names=series(names),
            )
        ]
    if fit.inflation is None or not fit.has_classical_tests:
        return []
    name, inflation = fit.inflation
    size = _real_size(inflation, fit.x.rank * fit.y.rank)
    if not size > _SIZE_WORTH_A_NOTE:
        return []
    remedy = (
        phrase("Rely on the permutation test")
        if fit.permuted
        else phrase("Use permutations= (--permutations)")
    )
    return [
        phrase(
            "Both sets vary more in some levels of {name} than in others, so the classical tests would "
            "reject about {size:.0%} of true nulls at the 5% level, and the standard errors are too small. "
            "{remedy}, which exchanges rows within each level.",
            name=name,
            size=size,
            remedy=remedy,
        )
    ]


def _real_size(inflation: float, df: int) -> float:
    """Of a χ² test at 5% whose statistic is inflated, by Wilson and Hilferty's cube root."""
    mean, sd = 1 - 2 / (9 * df), math.sqrt(2 / (9 * df))
    critical = (mean + _NORMAL_95 * sd) / math.cbrt(inflation)
    return math.erfc((critical - mean) / (sd * math.sqrt(2))) / 2


def _clusters(fit: CanonicalFit) -> str:
    return series(fit.sets.study.spec.clusters) or phrase("replicates")


def _exchanges(fit: CanonicalFit) -> list[str]:
    if fit.permuted is None:
        return []
    notes, removal, strata = [], fit.permuted.removal, series(fit.permuted.strata)
    if removal.mixes_clusters:
        notes.append(
            phrase(
                "There are too few groups of {clusters} to remove the confounds from each position in a "
                "group apart. They are removed from all the rows together, after allowing for the likeness "
                "of related rows, so the permutation test is approximate.",
                clusters=_clusters(fit),
            )
        )
    if removal is Removal.ACROSS_STRATA:
        notes.append(
            phrase(
                "The levels of {strata} are too small to have the confounds removed from each apart, so the "
                "permutation test is only approximate if their spreads differ widely.",
                strata=strata,
            )
        )
    if not removal.keeps_strata:
        notes.append(
            phrase(
                "The levels of {strata} are too small to exchange rows within them, so the permutation test "
                "exchanges rows across them, and takes their spreads to be equal.",
                strata=strata,
            )
        )
    return notes


def _untested(fit: CanonicalFit) -> list[str]:
    if fit.permuted is None or not fit.permuted.is_immovable:
        return []
    first, clusters = fit.permuted.tested, series(fit.sets.study.spec.clusters)
    lead = (
        phrase("There is no permutation test from pair {first} on", first=first + 1)
        if first
        else phrase("There is no permutation test")
    )
    which = phrase("what is left of one set") if first else phrase("one set")
    if clusters:
        return [
            phrase(
                "{lead}: {which} is the same in every {clusters} that may change places, so exchanging them "
                "changes nothing. To test a relation within each {clusters}, name it in partial= and strata= "
                "instead of groups=.",
                lead=lead,
                which=which,
                clusters=clusters,
            )
        ]
    return [
        phrase(
            "{lead}: {which} is constant within each level of {strata}, so exchanging rows there changes "
            "nothing. To test a relation between the levels, name the column in groups= instead.",
            lead=lead,
            which=which,
            strata=series(fit.permuted.strata),
        )
    ]


def _within_strata(fit: CanonicalFit) -> list[str]:
    spec = fit.sets.study.spec
    removed = spec.with_terms(*fit.sets.z_terms).inputs
    if fit.permuted is None or not (kept := [name for name in spec.strata if name not in removed]):
        return []
    return [
        phrase(
            "The correlations include the differences between the levels of {kept}, while the permutation "
            "test asks only whether the rows within them add to those. For the relation within the levels, "
            "name them in partial= (--partial) too.",
            kept=series(kept),
        )
    ]
