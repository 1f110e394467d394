"""From two sets and a method to a fit with its evidence: for all the rows, or for each group."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from comoment._cca.axes import RootColumns, decompose
from comoment._cca.classical import fit_classical
from comoment._cca.crossings import crossings
from comoment._cca.fit import CanonicalFit
from comoment._cca.holdout import FEWEST_ROWS, are_enough, candidates_for, validate
from comoment._cca.options import CcaMethod, splits_counts
from comoment._cca.regularized import MOST_WEIGHTS, check_room, check_rows, fit_regularized, pairs_kept
from comoment._cca.regularizers import COUNTS, UNRESTRAINED
from comoment._cca.sets import TwoSets
from comoment._design.folds import folds_at
from comoment._design.groups import CannotAnalyse
from comoment._design.held import TWO_SETS, HeldRows, check_held
from comoment._design.spec import Folding
from comoment._design.wide import PURPOSE
from comoment._inference.axes import summary_root
from comoment._inference.dependence import Dependence, find_dependence, groups_to_examine
from comoment._inference.folds import FoldRoots, fold_sums
from comoment._language import sentences
from comoment._result import frozen

_FEWEST_PLOTTED, _MOST_PLOTTED = 3, 8  # pairs, for which each fold's weights are kept


class Analyses:
    """Whatever passes the method needs are made once, here, for all the groups together."""

    def __init__(self, sets: TwoSets, method: CcaMethod) -> None:
        study, self._sets, self._method = sets.study, sets, method
        self._splits_counts = method.needs_folds and splits_counts(study.spec.weights, study.spec.clusters)
        self._fold_sums = fold_sums(study) if study.spec.folding and not study.is_wide else None
        self._rows: Sequence[HeldRows] | None = study.held
        if study.is_wide:
            rows = study.summary.complete_rows
            check_held(rows.sum(), rows.max(), len(sets.columns), PURPOSE, TWO_SETS)
        self._is_examined = np.zeros(len(study.summary.counts), bool)
        if study.spec.folding or method.resampling or self._splits_counts:
            self._is_examined = groups_to_examine(study, len(sets.x + sets.y), bool(method.resampling))
        needs_all_rows = method.resampling or self._splits_counts
        if needs_all_rows or self._is_examined.any():
            from comoment._inference.resampling import rows_in_memory

            purpose = method.resampling or ("folds= with counts=" if self._splits_counts else "folds=")
            self._rows = rows_in_memory(study, purpose, None if needs_all_rows else self._is_examined)
        self._inflations: Sequence[tuple[str, float] | None] | None = None
        if sets.spread_categories and method.allows_classical_tests and not study.is_wide:
            from comoment._cca.spreads import spread_inflations

            self._inflations = spread_inflations(sets)

    def fit(self, place: int = 0) -> CanonicalFit:
        """Of one group, exactly as if its rows were all the data."""
        sets = self._sets.of_group(place) if self._sets.summary.by else self._sets
        sets, method = sets.for_result(), self._method
        inflation = self._inflations[place] if self._inflations else None
        if method.is_plain:
            fit = fit_classical(sets)
            return (
                dataclasses.replace(fit, method=method, inflation=inflation)
                if inflation or method.seed
                else fit
            )

        rows = self._rows[place] if self._rows else None
        if rows and sets.summary.weights.are_counts and (method.resampling or self._splits_counts):
            rows = rows.repeated()
        own = rows and rows.of_columns(sets.columns)
        folds = self._folds(sets, place, own)
        if rows and own and self._is_examined[place] and (dependence := _dependence(sets, own)):
            fit = self._of_dependent_rows(sets, rows, dependence, has_folds=folds is not None)
        else:
            fit = self._validated(sets, own, folds)
            if rows and own and method.resampling:
                fit = _resampled(fit, rows, own)
        return dataclasses.replace(fit, inflation=inflation)

    def _of_dependent_rows(
        self, sets: TwoSets, rows: HeldRows, dependence: Dependence, has_folds: bool
    ) -> CanonicalFit:
        """A fold is as large as its independent rows, so there may be fewer folds."""
        method, own = self._method, rows.of_columns(sets.columns)
        most_folds = max((len(own.values) - dependence.rows_lost) // FEWEST_ROWS, 2)
        independent = dependence.independent(own, Folding(min(method.folding.folds, most_folds), method.seed))
        folds = FoldRoots.of_rows(independent, are_counts=False) if has_folds else None
        if folds and dependence.samples is not None:
            assert independent.folds is not None
            assert independent.clusters is not None
            firsts = np.unique(independent.clusters, return_index=True)[1]
            folds = folds._replace(sizes=np.bincount(independent.folds[firsts]))
        try:
            fit = dataclasses.replace(self._validated(sets, own, folds), dependence=dependence)
            return _resampled(fit, rows, independent) if method.resampling else fit
        except CannotAnalyse as refusal:
            message = sentences(*dependence.notes("groups"), refusal.message)
            raise CannotAnalyse(message, refusal.status) from None

    def _validated(self, sets: TwoSets, rows: HeldRows | None, folds: FoldRoots | None) -> CanonicalFit:
        """With held-out correlations, if there are folds."""
        method = self._method
        if method.regularized:
            return _regularized(sets, method, rows, folds)
        fit, held_out = fit_classical(sets), None
        if folds and are_enough(folds, method, sets):
            candidates = [[own] for own in UNRESTRAINED]
            _, held_out = validate(folds, RootColumns.of(sets), candidates, len(fit.correlations))
        return dataclasses.replace(fit, method=method, held_out=held_out)

    def _folds(self, sets: TwoSets, place: int, rows: HeldRows | None) -> FoldRoots | None:
        are_counts = sets.summary.weights.are_counts
        if self._fold_sums:
            root_of = functools.partial(summary_root, sets.summary, sets.columns)
            return FoldRoots.of_sums(self._fold_sums.of_groups(slice(place, place + 1)), are_counts, root_of)
        if rows and self._splits_counts:
            rows = rows._replace(folds=folds_at(np.arange(len(rows.values)), self._method.folding))
        return FoldRoots.of_rows(rows, are_counts) if rows and rows.folds is not None else None


def _dependence(sets: TwoSets, rows: HeldRows) -> Dependence | None:
    columns = RootColumns.of(sets)
    z, x, y = np.split(np.arange(len(sets.columns)), [columns.z, columns.z + columns.p])
    return find_dependence(rows, z, (x, y), columns.floor)


def _regularized(
    sets: TwoSets, method: CcaMethod, rows: HeldRows | None, folds: FoldRoots | None
) -> CanonicalFit:
    check_rows(sets)
    is_wide, columns = sets.study.is_wide, RootColumns.of(sets)
    root = rows.root() if rows and is_wide else summary_root(sets.summary, sets.columns, sets.summary.sums)
    found = decompose(root, columns, [own.candidates(COUNTS[-1])[0] for own in method.sets])
    candidates = candidates_for(method, found, folds)
    lightest = tuple(own[0] for own in candidates)
    check_room(sets, found, lightest)
    if not (folds and are_enough(folds, method, sets)):
        return fit_regularized(sets, found, method, lightest, candidates)

    plotted = np.clip(MOST_WEIGHTS // (len(folds.sizes) * len(sets.columns)), _FEWEST_PLOTTED, _MOST_PLOTTED)
    most_pairs = pairs_kept(sets, found.reduced(lightest))
    best, held_out = validate(folds, columns, candidates, most_pairs, int(plotted))
    fit = fit_regularized(sets, found, method, best, candidates)
    pairs = len(fit.correlations)
    held_out = held_out._replace(
        by_fold=frozen(held_out.by_fold[:, :pairs]), correlations=frozen(held_out.correlations[:pairs])
    )
    held_out = held_out._replace(crossings=crossings(fit, held_out, root, columns))
    return dataclasses.replace(fit, held_out=held_out)


def _resampled(fit: CanonicalFit, rows: HeldRows, independent: HeldRows) -> CanonicalFit:
    """`rows` has all the summary's columns, and `independent` those of the fit."""
    from comoment._inference.resampling import Generators

    method = fit.method
    generators = Generators.of(method.seed)
    if method.bootstrap:
        from comoment._cca.bootstrap import bootstrapped

        fit = bootstrapped(fit, independent, generators.bootstrap)
    if method.permutations:
        from comoment._cca.permutation import permutation_test

        permuted = permutation_test(fit, rows, method.permutations, generators.permutations)
        fit = dataclasses.replace(fit, permuted=permuted)
    return fit
