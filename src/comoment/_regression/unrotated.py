"""Scores summed in the predictors' own columns, and turned to the orthonormal basis once, at the end.

Turning each row would cost a product in double-double, and would fill a category's empty columns. The sums
themselves are safe in any columns, but turning them loses digits to collinearity, so it is limited here.
"""

import numpy as np

from comoment._design.projecting import Projected
from comoment._numerics.columns import ColumnTable
from comoment._numerics.factor import factor
from comoment._numerics.leverage import DenseLengths, SparseLengths
from comoment._numerics.matrices import product_of_sparse_blocks
from comoment._numerics.project import about_zero, project
from comoment._numerics.summing import sum_rows
from comoment._numerics.sums import Sums, Weighting
from comoment._numerics.twofold import Twofold
from comoment._regression.model import Model

_WORTH_IT = 300_000  # rows × dimensions²
_DEARER_IF_EXACT = 8  # how many times as many it takes to repay a second factor, turned in double-double
PLAIN_CANCELLATION = 2.0**10  # up to which a product in plain doubles keeps 12 digits
_MOST_CANCELLATION = 2.0**20  # up to which double-double has digits left for a quiet group's variance
_SPARSE_FROM = 40  # columns of categories
Lengths = DenseLengths | SparseLengths


class Unrotated:
    """The kept predictors of one ungrouped model, and the way from them to its basis."""

    def __init__(self, model: Model) -> None:
        sums, found = model.summary.sums, model.factor
        (is_kept,), (norms,) = found.kept, found.norms if model.intercept else found.uncentred_norms
        self._model, self._kept = model, np.flatnonzero(is_kept[: len(model.x)])
        self.columns = np.array(model.x, np.int64)[self._kept]
        self._sums = sums.means_only(self.columns)
        centres = sums.centres(self.columns)
        self.centres = centres if model.intercept else about_zero(centres)
        whitening = found.whitening()
        if len(self._kept) < len(model.x):
            whitening = whitening.of_rows(self._kept).of_columns(self._kept).contiguous()
        self._whitening = whitening
        weights, norms = whitening.single, norms[self._kept]
        # A vector of the basis has norm 1, so this is how much cancels in it.
        terms_squared = np.einsum("ij,ij,i->j", weights, weights, norms**2)
        self._cancellation = float(np.sqrt(terms_squared.max(initial=1)))

    @staticmethod
    def of(model: Model, in_plain_doubles: bool = False) -> "Unrotated | None":
        """None if the model is too small for it to pay, or too collinear for it to be safe."""
        summary = model.summary
        worth_it = _WORTH_IT if in_plain_doubles else _WORTH_IT * _DEARER_IF_EXACT
        if summary.by or model.study.effect or summary.sums.kept_rows[0] * len(model.x) ** 2 < worth_it:
            return None
        found = Unrotated(model)
        most = PLAIN_CANCELLATION if in_plain_doubles else _MOST_CANCELLATION
        return found if len(found.columns) and found._cancellation <= most else None

    def table(self, rows: Projected) -> ColumnTable:
        """The kept predictors, in all the rows of the batch's selection."""
        return rows.encoded.table_of(self.columns)

    def weighted_sums(self, rows: Projected, weights: np.ndarray) -> Sums:
        """Of the kept predictors, with these weights in place of the rows' own."""
        weights = rows.in_selection(weights)
        return sum_rows(self.table(rows).with_weights(weights), Weighting.ANALYTIC, len(weights))[0]

    def lengths(self) -> Lengths:
        """What gives a table's rows their squared lengths in the basis, apart from its constant."""
        layout, (weights,) = self._model.summary.layout, self._whitening.rounded
        families = np.full(len(layout.names), -1)
        for term, span in layout.spans.items():
            if any(layout.variables[name].levels is not None for name in term):
                families[span] = families.max() + 1
        families = families[self.columns]
        if np.count_nonzero(families >= 0) < _SPARSE_FROM:
            return DenseLengths(weights, self.centres[0], self._cancellation)
        return SparseLengths(weights, self.centres[0], families)

    @property
    def constant(self) -> float:
        """The first dimension of the basis, if the model has a constant term."""
        return float(self._model.summary.total_weights[0] ** -0.5) if self._model.intercept else 0.0

    def basis(self, table: ColumnTable, rows: np.ndarray) -> np.ndarray:
        """Dimensions × some of a table's rows, in double-double and rounded once."""
        if not len(rows):
            return np.zeros((len(self._model.labels), 0))
        self._whitening = self._whitening.contiguous()  # once, and only if some row needs it
        values = project(table.of_rows(rows), np.array([0, len(rows)]), self.centres, self._whitening)
        return self._dimensions(np.full(len(rows), self.constant), values)

    def _dimensions(self, constant: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """With the constant's row first if there is one, and rows of zeros for the aliased predictors."""
        first = int(self._model.intercept)
        whole = np.zeros((first + len(self._model.x), kept.shape[1]))
        whole[:first], whole[first + self._kept] = constant, kept
        return whole

    def turned(self, totals: np.ndarray) -> np.ndarray:
        """In the basis, from rows for the centred predictors and then for a column of ones."""
        (weights,) = self._whitening.rounded
        return self._dimensions(self.constant * totals[-1], product_of_sparse_blocks(weights.T, totals[:-1]))

    def root(self, sums: Sums) -> np.ndarray:
        """A lower triangle S, where S Sᵀ is the weighted sums of products that the basis has in the same rows."""
        model, size = self._model, len(self.columns)
        lower = factor(sums, np.arange(size), size, np.zeros(size), centred=model.intercept).coordinates()
        if sums.is_scaled or self._sums.is_scaled:
            lower = lower.rescaled(sums.exponents() - self._sums.exponents())
        root = np.zeros((len(model.labels), len(model.labels)))
        places = self._kept + int(model.intercept)
        if size == len(model.x):  # a slice is ten times as quick
            root[places[0] :, places[0] :] = self._whitened(lower)
        else:
            root[np.ix_(places, places)] = self._whitened(lower)
        if model.intercept:
            gaps = self._whitened(sums.mean_gaps(range(size), self._sums))
            root[:, :1] = np.sqrt(sums.total_weight[0]) * self._dimensions(np.array(self.constant), gaps)
        return root

    def _whitened(self, matrix: Twofold) -> np.ndarray:
        if self._cancellation <= PLAIN_CANCELLATION and len(self.columns) > 64:
            if (low_rank := self._model.factor.low_rank) and len(self.columns) == len(self._model.x):
                return low_rank.transposed_times(self._whitening.single, matrix.single)
            return product_of_sparse_blocks(self._whitening.single.T, matrix.single)
        return (self._whitening.T @ matrix).single
