"""The lasso of more predictors than rows, from the rows themselves.

Few predictors have a slope, so the lasso is solved on the co-moments of a *working set*: those that have one, and
those that are nearest to getting one. A product with the residuals then shows whether any other should have had one.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from comoment._design.held import HeldRows
from comoment._errors import ComomentError
from comoment._inference.axes import rounding_floor
from comoment._moments.layout import MOST_COLUMNS
from comoment._numerics.columns import Column, ColumnTable
from comoment._numerics.gram import Gram
from comoment._numerics.sums import Weighting, exact_sums
from comoment._numerics.threads import in_order, one_blas_thread
from comoment._numerics.twofold import Twofold
from comoment._regression.lasso.paths import (
    LassoSolution,
    is_past_end,
    most_slopes_tried,
    solution_of,
    solved,
)
from comoment._regression.model import Model

_PENALTIES_AT_ONCE = 6
_FEWEST_ADDED, _MOST_ADDED = 150, 1000  # predictors, to a working set
_GRADIENT_ERROR = 2.0**-44  # of the size of what cancels in it


class _PathPart(NamedTuple):
    """The solutions for a few penalties."""

    members: np.ndarray
    """The working set's places among the predictors."""
    gram: Gram
    standardized: Twofold
    slopes: np.ndarray
    """Penalties × members, in the summary's scaled units."""


class _TrainingRows:
    """Some of a group's rows. The columns are the predictors, and then the response."""

    def __init__(
        self, rows: HeldRows, chosen: np.ndarray, means: np.ndarray, floors: np.ndarray, intercept: bool
    ) -> None:
        self._rows, self._chosen, self._floors, self._intercept = rows, chosen, floors, intercept
        self.origins = rows.means(chosen)
        self._root = rows.about(self.origins, chosen)
        self._norms = norms = np.sqrt(np.einsum("ij,ij->j", self._root, self._root))
        self.is_used = varies = norms > floors
        self._constant = np.empty(0, np.int64)
        if not intercept:
            self.origins = -means
            self._root = rows.about(self.origins, chosen)
            self._norms = np.sqrt(np.einsum("ij,ij->j", self._root, self._root))
            self.is_used = (self._norms > 0) & np.isfinite(floors)
            self._constant = np.flatnonzero((self.is_used & ~varies)[:-1])[:1]
        response = norms[-1] if varies[-1] else self._norms[-1]
        self._thresholds = np.where(varies[:-1] & self.is_used[-1], norms[:-1] * response, np.inf)

    def top(self) -> float:
        members = np.union1d(self._constant, _largest(self._pulls(self._constant, self._null_slopes())[0], 1))
        return float(self._gram(members).least_null_penalty()[0])

    def _null_slopes(self) -> np.ndarray:
        constant, response = self._root[:, self._constant], self._root[:, -1]
        return np.asarray(response @ constant / self._norms[self._constant] ** 2)[None]

    def stretches(self, penalties: np.ndarray, ridge: float) -> Iterator[_PathPart]:
        nonzero, start = self._constant, np.zeros(len(self._thresholds))
        (pulls,) = self._pulls(nonzero, self._null_slopes())
        for first in range(0, len(penalties), _PENALTIES_AT_ONCE):
            own, members = penalties[first : first + _PENALTIES_AT_ONCE], nonzero
            wanted = int(np.clip(len(nonzero) // 2, _FEWEST_ADDED, _MOST_ADDED))
            pulls[nonzero] = 0
            joining = _largest(pulls, wanted)
            while True:
                members = np.union1d(members, joining)
                stretch = self._solved(members, own, ridge, start)
                all_pulls = self._pulls(members, stretch.slopes)
                excess = (all_pulls / own[:, None]).max(axis=0)
                excess[members] = 0
                joining = _largest(np.where(excess >= 1, excess, 0), max(wanted, len(members) // 2))
                if not len(joining):
                    break
                if len(members) > MOST_COLUMNS:
                    return
            yield stretch
            start[:], pulls = 0, all_pulls[-1]
            start[members] = stretch.standardized.single[-1]
            nonzero = np.union1d(self._constant, np.flatnonzero(start))

    def _solved(
        self, members: np.ndarray, penalties: np.ndarray, ridge: float, start: np.ndarray
    ) -> _PathPart:
        gram = self._gram(members)
        standardized = solved(gram, penalties[None], np.array([ridge]), Twofold.of(start[None, members]))
        (exponents,) = gram.sums.exponents()
        slopes = np.ldexp(gram.in_units(standardized).single, exponents[-1] - exponents[:-1])
        return _PathPart(members, gram, standardized, slopes)

    def _pulls(self, members: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Sets × predictors: at least the penalty below which each would get a slope, given these residuals."""
        residuals = self._root[:, -1] - slopes @ self._root[:, members].T
        spreads = self._norms[-1] + np.abs(slopes) @ self._norms[members]
        bounds = np.abs(residuals @ self._root) + _GRADIENT_ERROR * np.outer(spreads, self._norms)
        return np.asarray(bounds[:, :-1] / self._thresholds)

    def _gram(self, members: np.ndarray) -> Gram:
        rows, columns = self._rows, np.append(members, len(self._thresholds))
        values = np.ascontiguousarray(rows.values[:, columns][self._chosen].T)
        if not self._intercept:
            values -= self.origins[columns, None]
        weights = None if rows.weights is None else Column(rows.weights[self._chosen])
        weighting = Weighting.NONE if weights is None else Weighting.ANALYTIC
        sums, _ = exact_sums(ColumnTable(list(map(Column, values)), weights), weighting, values.shape[1])
        return Gram.of(sums, np.ldexp(self._floors[columns], -sums.exponents()), self._intercept)


def _largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """The places of up to so many, among those above 0. Any that tie with the last come too, as copies do."""
    least = np.partition(sizes, -count)[-count] * (1 - 1e-9) if count < len(sizes) else 0
    return np.flatnonzero((sizes >= least) & (sizes > 0))


class RowPaths:
    """As `MomentPaths`, for one response in one group of a wide study."""

    def __init__(self, model: Model, group: int, response: int) -> None:
        assert model.study.held is not None
        summary, columns = model.summary.of_group(group), [*model.x, model.y[response]]
        self.groups, whole = np.array([group]), model.study.held[group].of_columns(columns)
        self._rows = whole.to_validate()
        floors = rounding_floor(summary, slice(None))[columns]
        if model.used is not None:
            floors[:-1][~model.used[group]] = np.inf
        means = summary.sums.scaled_means()[0, columns]
        self._training = functools.partial(
            _TrainingRows, means=means, floors=floors, intercept=model.intercept
        )
        self._predictors, rows = len(model.x), len(whole.values)
        self._most_slopes = float(most_slopes_tried(np.array(rows)))
        self._whole = self._training(whole, np.ones(rows, bool)) if rows else None

    def tops(self) -> np.ndarray:
        return np.array([self._whole.top() if self._whole else 0.0])

    def solution(self, descent: np.ndarray, ridges: np.ndarray) -> LassoSolution:
        if self._whole is None:
            kept = np.zeros((1, self._predictors), bool)
            return LassoSolution(
                Twofold.zeros(1, 1, self._predictors), np.zeros(1), np.zeros(1), np.zeros(1), kept
            )
        last = _to_the_end(self._whole, np.unique(descent[0])[::-1], ridges[0])
        own = solution_of(last.gram, last.standardized.of_rows(slice(-1, None)), ridges)
        exponents = last.gram.sums.exponents()
        slopes = own.slopes.T.rescaled(exponents[:, -1:] - exponents[:, :-1])
        rss, explained = np.ldexp([own.rss, own.explained], 2 * exponents[:, -1])
        slopes = slopes.placed(last.members, self._predictors).T
        return LassoSolution(slopes, rss, explained, own.df, self._whole.is_used[None, :-1])

    def slopes(self, penalties: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        assert self._whole is not None
        parts = []
        for stretch in self._path(self._whole, penalties[0], ridges[0]):
            parts.append(np.zeros((len(stretch.slopes), self._predictors)))
            parts[-1][:, stretch.members] = stretch.slopes
        return np.concatenate(parts)[None]

    def held_out_squares(self, penalties: np.ndarray, ridges: np.ndarray, to_the_end: bool) -> np.ndarray:
        assert self._rows.folds is not None
        folds = np.unique(self._rows.folds)
        if len(folds) < 2:
            return np.full((1, len(ridges), penalties.shape[1]), np.nan)
        jobs = [functools.partial(self._of_fold, fold, penalties[0], ridges, to_the_end) for fold in folds]
        with one_blas_thread():
            return np.asarray(sum(in_order(jobs, bytes_each=self._rows.values.nbytes)))[None]

    def _of_fold(self, fold: int, penalties: np.ndarray, ridges: np.ndarray, to_the_end: bool) -> np.ndarray:
        is_held_out = np.asarray(self._rows.folds == fold)
        training = self._training(self._rows, ~is_held_out)
        held_out = self._rows.about(training.origins, is_held_out)

        def squares_of(stretch: _PathPart) -> np.ndarray:
            errors = held_out[:, -1] - stretch.slopes @ held_out[:, stretch.members].T
            return np.asarray((errors**2).sum(axis=1))

        squares = np.full((len(ridges), len(penalties)), np.nan)
        for own, ridge in zip(squares, ridges):
            if to_the_end:
                own[-1] = squares_of(_to_the_end(training, np.unique(penalties)[::-1], ridge))[-1]
                continue
            found = [
                np.where(is_past_end(stretch.slopes, self._most_slopes), np.nan, squares_of(stretch))
                for stretch in self._path(training, penalties, ridge)
            ]
            own[: sum(map(len, found))] = np.concatenate([[], *found])
        return squares

    def _path(self, training: _TrainingRows, penalties: np.ndarray, ridge: float) -> Iterator[_PathPart]:
        for stretch in training.stretches(penalties, ridge):
            yield stretch
            if is_past_end(stretch.slopes, self._most_slopes)[-1]:
                return


def _to_the_end(training: _TrainingRows, penalties: np.ndarray, ridge: float) -> _PathPart:
    reached = 0
    for stretch in training.stretches(penalties, ridge):
        reached += len(stretch.slopes)
        if reached == len(penalties):
            return stretch
    raise ComomentError(
        f"This fit would have more than about {MOST_COLUMNS:,} nonzero slopes, which is the limit. "
        "Give a larger lasso= (--lasso), or ridge= (--ridge) alone."
    )
