"""What was asked for beyond a plain analysis, checked before any row is read."""

import math
from typing import NamedTuple

import numpy as np

from comoment._design.spec import Folding
from comoment._design.study import check_rereadable
from comoment._errors import ComomentError
from comoment._inference.options import (
    CROSS_VALIDATED,
    MOST_RESAMPLES,
    read_count,
    read_penalty,
)
from comoment._moments.weights import Weights
from comoment._options import read_level, read_seed
from comoment._sources.base import Distributed, Source

PENALTIES = tuple(10.0**power for power in range(-4, 6))  # what "cv" chooses from, for each set
_DEFAULT_FOLDS, _MOST_FOLDS, _MOST_TUNING_FOLDS = 5, 100, 20

Candidates = tuple[tuple[float, ...], ...]  # the penalties to consider for x, and for y


class CcaMethod(NamedTuple):
    """A count is 0 if it was not asked for."""

    ridge: Candidates = ((0.0,), (0.0,))
    folds: int = 0
    permutations: int = 0
    bootstrap: int = 0
    level: float = 0.95
    seed: int = 0
    rows_are_related: bool = False
    """Whether groups= was given."""

    @property
    def penalized(self) -> bool:
        return any(map(any, self.ridge))

    @property
    def tuned(self) -> bool:
        return PENALTIES in self.ridge

    @property
    def needs_folds(self) -> bool:
        return bool(self.folds) or self.tuned

    @property
    def resampling(self) -> str | None:
        """The first option that resamples the rows, if any does."""
        if self.permutations:
            return "permutations="
        return "bootstrap=" if self.bootstrap else None

    @property
    def is_plain(self) -> bool:
        return not (self.penalized or self.folds or self.resampling or self.rows_are_related)

    @property
    def folding(self) -> Folding:
        return Folding(self.folds or _DEFAULT_FOLDS, self.seed)


def read_method(
    ridge: object,
    folds: object,
    permutations: object,
    bootstrap: object,
    level: object,
    seed: object,
    rows_are_related: bool,
) -> CcaMethod:
    candidates, level = _candidates(ridge), read_level(level)
    # Tuning holds out a second fold inside each training set.
    fold_limits = (3, _MOST_TUNING_FOLDS) if PENALTIES in candidates else (2, _MOST_FOLDS)
    one_in_each_tail = math.ceil(2 / (1 - level) - 1e-9)
    return CcaMethod(
        candidates,
        read_count("folds", folds, *fold_limits),
        read_count("permutations", permutations, 1, MOST_RESAMPLES),
        read_count("bootstrap", bootstrap, one_in_each_tail, MOST_RESAMPLES),
        level,
        read_seed(seed),
        rows_are_related,
    )


def _candidates(ridge: object) -> Candidates:
    if ridge is None:
        return CcaMethod().ridge
    parts = ridge.split(",") if isinstance(ridge, str) else np.ravel(np.array(ridge, object)).tolist()
    if len(parts) not in (1, 2):
        raise ComomentError(
            f'ridge is {ridge!r}. Give a penalty or "cv", or one of those for x and one for y.'
        )
    penalties = [read_penalty("ridge", part) for part in (parts[0], parts[-1])]
    return tuple(PENALTIES if penalty == CROSS_VALIDATED else (float(penalty),) for penalty in penalties)


def splits_counts(weights: Weights, clusters: tuple[str, ...]) -> bool:
    """Whether the repeats of a row go to different folds, as they would if they were written out."""
    return weights.are_counts and not clusters


def folding_of_pass(
    method: CcaMethod, source: Source | None, weights: Weights, clusters: tuple[str, ...]
) -> Folding | None:
    """How the first pass deals the rows into folds, if it does. Refuses what the source cannot give."""
    if method.resampling:
        check_rereadable(source, method.resampling)
    if method.permutations and weights.are_analytic:
        raise ComomentError(
            "permutations= needs exchangeable rows, and rows with weights are not. Leave out weights=, pass "
            "frequencies as counts= (--counts), or use bootstrap= (--bootstrap)."
        )
    if clusters:
        return method.folding if method.needs_folds or method.penalized or not method.resampling else None
    rows_are_here = source is not None and not isinstance(source, Distributed)
    if method.needs_folds and not rows_are_here:
        raise ComomentError(
            'folds= and ridge="cv" need the rows here, or groups to deal into folds. Pass the rows, a summary '
            "that was kept by a column (by=, --by), or groups= (--groups) with a Dask or Spark frame."
        )
    if splits_counts(weights, clusters):
        if method.needs_folds:
            check_rereadable(source, "folds= with counts=")
        return None
    # A penalized fit's own correlations flatter it, so held-out ones come unasked where they cost no pass.
    return method.folding if method.needs_folds or (method.penalized and rows_are_here) else None
