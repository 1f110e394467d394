"""Rows as canonical variates."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._cca.fit import CanonicalFit
from comoment._cca.sets import TwoSets
from comoment._design.new_rows import project_new, project_own
from comoment._design.projecting import Projected, Projection
from comoment._errors import ComomentError, counted
from comoment._moments.layout import Term
from comoment._numerics.twofold import Twofold


class Transformer:
    """Applies each group's fit to that group's rows. Where there is no fit, or no such pair, it gives NaN."""

    def __init__(self, sets: TwoSets, fits: Sequence[CanonicalFit | None], pairs: int) -> None:
        self._sets, self._fits, self._pairs = sets, fits, pairs

    def __call__(self, data: Any, x: Any = None, y: Any = None, partial: Any = None) -> Any:
        sets = self._sets
        if not (sets.summary.has_means and sets.summary.has_spreads):
            raise ComomentError("Variates need the means and SDs. Supply means= and sds=.")
        if partial is not None and not sets.z_terms:
            raise ComomentError("This analysis removed no confounds. Leave partial= out.")
        if partial is not None and sets.summary.by:
            raise ComomentError(
                "Each row needs its group, so pass the confounds in the same table, not as partial=."
            )
        if x is None and y is None:  # in one pass, since the data may be a stream
            return tuple(np.hsplit(self._variates("xy", sets.x_terms + sets.y_terms, data, partial), 2))
        if data is not None:
            raise ComomentError("Give either data that holds both sets, or x= and y=.")
        u = None if x is None else self._variates("x", sets.x_terms, x, partial)
        v = None if y is None else self._variates("y", sets.y_terms, y, partial)
        if u is None or v is None:
            return v if u is None else u
        return u, v

    def _variates(self, names: str, terms: tuple[Term, ...], data: Any, partial: Any) -> np.ndarray:
        """Rows × the pairs of each of the sets that are named."""
        confounds = self._sets.z_terms
        project = functools.partial(self._projected, self._projection(names), len(names))
        if partial is None:
            if confounds and isinstance(data, np.ndarray) and data.shape[1:] in ((len(terms),), ()):
                raise ComomentError(
                    "The variates depend on the confounds too. Pass their values as partial=."
                )
            return project(confounds + terms, data)
        own, removed = project(terms, data), project(confounds, partial)
        if own.shape != removed.shape:
            raise ComomentError(
                f"partial has {counted(len(removed), 'row')}, and the data has {len(own):,}. "
                "Give the confounds of each row."
            )
        return own + removed  # type: ignore[no-any-return]

    def _projection(self, names: str) -> Projection:
        """The variates; then, among groups, a count of the row's levels that its own group never had."""
        summary, width = self._sets.summary, len(self._sets.summary.layout.names)
        by_group = []
        for fit in self._fits:
            parts = []
            for name in names:
                weights = Twofold.of(np.zeros((width, 0)))
                if fit:
                    own = fit.sides[name].projection
                    weights = own.weights.placed(own.columns, width)
                parts += [weights, Twofold.of(np.zeros((width, self._pairs - weights.shape[2])))]
            by_group.append(Twofold.side_by_side(parts))
        weights = Twofold.of_all_groups(by_group)
        if summary.by:
            unseen = summary.layout.indicators() & ~summary.sums.has_values()
            weights = Twofold.side_by_side([weights, Twofold.of(unseen[..., None].astype(float))])
        return Projection(range(width), weights)

    def _projected(
        self, projection: Projection, sides: int, terms: tuple[Term, ...], data: Any
    ) -> np.ndarray:
        study = self._sets.study
        found = np.array([len(fit.correlations) if fit else 0 for fit in self._fits])
        # From a sum of squares of 1 to a variance of 1.
        scales = np.where(np.arange(self._pairs)[:, None] < found, np.sqrt(study.summary.divisors()), np.nan)
        scales = np.tile(scales, (sides, 1))

        def finish(rows: Projected) -> np.ndarray:
            variates = rows.values[: len(scales)] * rows.runs.each_row(scales)
            return np.where(rows.values[-1] == 0, variates, np.nan) if study.summary.by else variates

        if data is None:
            return project_own(study, projection, terms, "Transforming without new data", finish).T
        return project_new(study, projection, terms, data, finish).T
