"""An analysis with a penalty, folds or resampling: choose how to read the data, fit, and add the evidence."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._cca import folding, roots, wide
from comoment._cca.axes import Columns, decompose
from comoment._cca.fit import fit
from comoment._cca.holdout import Folds, validate
from comoment._cca.options import Options
from comoment._cca.pairs import Sets, specify
from comoment._cca.penalized import fit_penalized
from comoment._cca.result import CCA, Permuted
from comoment._cca.roots import Sample
from comoment._design.folds import Folded, row_folds
from comoment._design.study import Study, check_rereadable
from comoment._errors import ComomentError
from comoment._moments.layout import MOST_COLUMNS, Term
from comoment._numerics import fields as f
from comoment._result import frozen
from comoment._sources.arrays import Extended
from comoment._sources.base import Distributed, Kind, Source

_ROW_SPACE_FROM = 200  # columns; below this a summary is quick whatever the number of rows


class Request(NamedTuple):
    summarize: Callable[[Sequence[Term], Sequence[str], Source | None], Study]
    """The study of some terms, kept by some columns, from the source or from one that wraps it."""
    source: Source | None
    roles: tuple[Sequence[Term], Sequence[Term], Sequence[Term]]
    """The confounds, x and y."""
    weighting: int
    groups: Sequence[str]
    options: Options

    @property
    def terms(self) -> list[Term]:
        return [term for role in self.roles for term in role]

    @property
    def resampling(self) -> str:
        return "permutations=" if self.options.permutations else "bootstrap=" * bool(self.options.bootstrap)

    @property
    def splits_counts(self) -> bool:
        """The repeats of a row go to different folds, as they would if they were written out."""
        return self.weighting == f.COUNTS and not self.groups

    @property
    def wants_folds(self) -> bool:
        options = self.options
        if options.folds or options.tuned:
            return True
        if self.groups:
            return options.penalized or not self.resampling
        # A penalized fit's own correlations flatter it, so held-out ones come unasked where they cost no pass.
        at_hand = self.source is not None and not isinstance(self.source, Distributed)
        return options.penalized and at_hand and not self.splits_counts


def analyse(request: Request) -> CCA:
    options, source, groups = request.options, request.source, None
    _check_source(request)
    if request.groups and source and source.rereadable:
        groups = folding.read_groups(source, request.groups[0])
    sets, sample, folds = _read(request, groups)
    root = sample.root() if sample else roots.summary_root(sets, sets.study.summary.sums)
    columns = roots.columns_of(sets, root)
    # Scaling a lone variable changes no correlation, so there is nothing to tune.
    candidates = tuple(c[:1] if len(own) == 1 else c for c, own in zip(options.ridge, (sets.x, sets.y)))
    least = tuple(map(min, candidates))
    found = decompose(root, columns, least) if options.penalized else None
    del root  # as large as the data
    cc = fit_penalized(sets, found, least) if found else fit(sets)

    unfolded = request.wants_folds and not folds
    if purpose := request.resampling or "folds=" * unfolded:
        roots.check_cells(cc.n, len(sets.columns), purpose)
        sample = sample or roots.read_sample(sets, purpose)
        sample = sample.repeated() if request.weighting == f.COUNTS else sample
        folds = _sample_folds(request, sample, groups) if unfolded else folds
    if folds and folding.are_enough(folds, options):
        best, held_out = validate(folds, columns, candidates, len(cc.correlations))
        cc = fit_penalized(sets, found, best) if found and best != least else cc
        cc = dataclasses.replace(cc, _held_out=held_out._replace(tuned=options.tuned))
    if sample and request.resampling:
        groups = None if groups is None else np.unique(groups[sample.places], return_inverse=True)[1]
        cc = _resampled(cc, sample, columns, groups, options)
    return dataclasses.replace(cc, _groups=tuple(request.groups), _seed=options.seed)


def _resampled(cc: CCA, sample: Sample, columns: Columns, groups: np.ndarray | None, options: Options) -> CCA:
    """Each method has a stream of random numbers to itself, so asking for one does not change the other."""
    for_bootstrap, for_permutations = np.random.default_rng(options.seed).spawn(2)
    if options.bootstrap:
        from comoment._cca.bootstrap import intervals

        cc = dataclasses.replace(
            cc, _intervals=intervals(cc, sample, columns, groups, options, for_bootstrap)
        )
    if options.permutations:
        from comoment._cca.permutation import penalized_p, plain_p

        found = decompose(sample.root(), columns, cc.ridge or (0, 0))
        pairs, how = len(cc.correlations), (groups, options.permutations, for_permutations)
        p = penalized_p(found, cc.ridge, pairs, *how) if cc.ridge else plain_p(found, *how)
        p = np.r_[p, np.ones(pairs)][:pairs]  # plain doubles may resolve fewer axes than the summary did
        cc = dataclasses.replace(cc, _permuted=Permuted(frozen(p), options.permutations))
    return cc


def _check_source(request: Request) -> None:
    source, options = request.source, request.options
    if request.resampling:
        check_rereadable(source, request.resampling)
    if options.permutations and request.weighting == f.ANALYTIC:
        raise ComomentError(
            "permutations= needs exchangeable rows, and rows with weights are not. Leave out weights=, pass "
            "frequencies as counts= (--counts), or use bootstrap= (--bootstrap)."
        )
    if request.wants_folds and not request.groups:
        if source is None or isinstance(source, Distributed):
            raise ComomentError(
                'folds= and ridge="cv" need the rows here, or groups to deal into folds. Pass the rows, a summary '
                "that was kept by a column (by=, --by), or groups= (--groups) with a Dask or Spark frame."
            )
        if request.splits_counts:
            check_rereadable(source, "folds= with counts=")


def _read(request: Request, groups: np.ndarray | None) -> tuple[Sets, Sample | None, Folds | None]:
    """The rows themselves if they are wide; otherwise a summary, with one for each fold from the same pass."""
    source, terms, options = request.source, request.terms, request.options
    z, x, y = request.roles
    if source and options.penalized and len(terms) >= _ROW_SPACE_FROM:
        if len(terms) > MOST_COLUMNS:
            check_rereadable(source, wide.PURPOSE)
        if source.rereadable:
            coded = [term for term in terms if source.schema[term[0]] not in (Kind.NUMBER, Kind.BOOLEAN)]
            narrow = request.summarize(coded or terms[:1], (), source)
            if len(terms) > min(narrow.summary.n, MOST_COLUMNS):
                return *wide.read_wide(narrow, request.roles), None
    if not request.wants_folds or request.splits_counts:
        return specify(request.summarize(terms, (), source), x, y, z), None, None

    by, folded = request.groups, source
    if source and (groups is not None or not by):
        folded = Folded(source, options.folds or folding.DEFAULT_FOLDS, options.seed)
        by = [folded.column]
        folded = folded if groups is None else Extended(source, {by[0]: folding.dealt(groups, options)})
    study = request.summarize(terms, by, folded)
    grouped = study.summary
    whole = Study(grouped.pooled(), dataclasses.replace(study.spec, groups=()), source, study.stats)
    sets = specify(whole, x, y, z)
    if folded is not source:
        return sets, None, folding.summary_folds(sets, grouped, np.array(grouped.keys, np.int64))
    folding.check_labelled(grouped.keyless if source else 0, by[0])
    return sets, None, folding.group_folds(sets, grouped, options)


def _sample_folds(request: Request, sample: Sample, groups: np.ndarray | None) -> Folds:
    options = request.options
    if groups is not None:
        return folding.sample_folds(sample, folding.dealt(groups, options)[sample.places])
    places = np.arange(len(sample.places)) if request.splits_counts else sample.places
    folds = row_folds(0, int(places[-1]) + 1, options.folds or folding.DEFAULT_FOLDS, options.seed)
    return folding.sample_folds(sample, folds[places])
