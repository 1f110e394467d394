"""A lasso for every group and response: choose its penalties, solve, and gather the estimates."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from comoment._design.groups import group_slices
from comoment._errors import ComomentError
from comoment._inference.folds import FoldSums, fold_sums
from comoment._inference.options import CROSS_VALIDATED
from comoment._numerics.marginals import rounding_norms
from comoment._numerics.twofold import Twofold
from comoment._numerics.twofold_arithmetic import centres_of
from comoment._regression.fit import Fit
from comoment._regression.lasso.paths import SHARES_TRIED, LassoSolution, MomentPaths, descent_to
from comoment._regression.least_squares import Estimates
from comoment._regression.model import Model
from comoment._regression.records import RIDGES_TRIED_WITH_LASSO, Penalty
from comoment._regression.variation import ratio

if TYPE_CHECKING:
    from comoment._regression.lasso.wide import RowPaths

Size = float | Literal["cv"]


class _Choice(NamedTuple):
    """For some groups of one response."""

    lasso: np.ndarray
    ridge: np.ndarray
    squares: np.ndarray
    """Held out, in scaled units, as are the next two."""
    by_lasso: np.ndarray
    by_ridge: np.ndarray
    tried: np.ndarray


def fit_lasso(model: Model, lasso: Size, ridge: Size) -> Fit:
    """With held-out error, if the study has folds."""
    shape = len(model.summary.counts), len(model.y)
    if model.study.spec.folding is None:
        return refit_lasso(model, _penalty_of(np.full(shape, lasso), np.full(shape, ridge)))

    folds = None if model.study.is_wide else fold_sums(model.study)
    can_validate = (folds.filled() if folds else _held_folds_filled(model)) >= 2
    if not (model.summary.by or can_validate.all()):
        raise ComomentError(
            "Cross-validation needs rows in at least two folds. Give each penalty a number, and leave folds= out."
        )
    collected = _Collected(shape)
    for paths, response in each_paths(model, folds):
        choice = _choose(paths, lasso, ridge)
        collected.put(paths.groups, response, choice)
        collected.solve(paths, response, choice.lasso, choice.ridge)
    found = _Choice(*collected.figures(_Choice._fields))

    def if_validated(figures: np.ndarray) -> np.ndarray:
        return np.where(can_validate[:, None], figures, np.nan)

    def mean_squares(squares: np.ndarray) -> np.ndarray:
        means = ratio(squares, np.where(can_validate, model.summary.total_weights, 0)[:, None, None])
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(means, 2 * model.summary.sums.exponents()[:, model.y, None]))

    penalty = _penalty_of(found.lasso, found.ridge)
    if CROSS_VALIDATED in (lasso, ridge):
        penalty = penalty._replace(size=if_validated(found.ridge), lasso=if_validated(found.lasso))
    if lasso == CROSS_VALIDATED:
        penalty = penalty._replace(lasso_tried=found.tried, lasso_errors=mean_squares(found.by_lasso))
    if ridge == CROSS_VALIDATED:
        penalty = penalty._replace(held_out_errors=mean_squares(found.by_ridge))
    return dataclasses.replace(collected.fit(model, penalty), held_out_squares=if_validated(found.squares))


def _penalty_of(lassos: np.ndarray, ridges: np.ndarray) -> Penalty:
    """Before the solve gives its degrees of freedom."""
    return Penalty(ridges, df=np.zeros(ridges.shape), cost=np.zeros(ridges.shape), lasso=lassos)


def refit_lasso(model: Model, penalty: Penalty) -> Fit:
    """With penalties that are known. A group that could not choose its own has NaN."""
    assert penalty.lasso is not None
    lassos, ridges = np.nan_to_num(penalty.lasso, nan=1.0), np.nan_to_num(penalty.size)
    collected = _Collected(lassos.shape)
    for paths, response in each_paths(model):
        collected.solve(paths, response, lassos[paths.groups, response], ridges[paths.groups, response])
    return collected.fit(model, penalty)


def each_paths(model: Model, folds: FoldSums | None = None) -> Iterator[tuple["MomentPaths | RowPaths", int]]:
    """Each response, in a few groups at a time."""
    count, responses = len(model.summary.counts), range(len(model.y))
    if model.study.is_wide:
        from comoment._regression.lasso.wide import RowPaths

        yield from ((RowPaths(model, group, at), at) for group in range(count) for at in responses)
        return
    for groups in group_slices(count, model.summary.sums.width + 16):  # a path is larger than few co-moments
        own = folds and folds.of_groups(groups)
        yield from ((MomentPaths(model, groups, at, own), at) for at in responses)


def _held_folds_filled(model: Model) -> np.ndarray:
    assert model.study.held is not None
    return np.array([len(np.unique(np.asarray(rows.to_validate().folds))) for rows in model.study.held])


def penalties_tried(paths: "MomentPaths | RowPaths") -> np.ndarray:
    tops = paths.tops()
    return np.outer(np.where(tops > 0, tops, 1), SHARES_TRIED)


def _choose(paths: "MomentPaths | RowPaths", lasso: Size, ridge: Size) -> _Choice:
    ridges = RIDGES_TRIED_WITH_LASSO if ridge == CROSS_VALIDATED else np.array([ridge])
    if lasso == CROSS_VALIDATED:
        tried = penalties_tried(paths)
        squares = paths.held_out_squares(tried, ridges, to_the_end=False)
    else:
        descent = descent_to(np.full(len(paths.groups), lasso), paths.tops())
        tried, squares = descent[:, -1:], paths.held_out_squares(descent, ridges, to_the_end=True)[..., -1:]
    groups, known = np.arange(len(tried)), np.nan_to_num(squares, nan=np.inf)
    best_ridge = known.min(axis=2).argmin(axis=1)
    best_lasso = known[groups, best_ridge].argmin(axis=1)
    return _Choice(
        tried[groups, best_lasso],
        ridges[best_ridge],
        squares[groups, best_ridge, best_lasso],
        by_lasso=squares[groups, best_ridge],
        by_ridge=np.fmin.reduce(squares, axis=2),
        tried=tried,
    )


class _Collected:
    """Figures of groups × responses, as their parts come in."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._figures: dict[str, np.ndarray] = {}

    def put(self, groups: np.ndarray, response: int, part: _Choice | LassoSolution) -> None:
        for name, own in part._asdict().items():
            values = own.words[:, 0] if isinstance(own, Twofold) else own
            if name not in self._figures:
                self._figures[name] = np.zeros(self._shape + values.shape[1:], values.dtype)
            self._figures[name][groups, response] = values

    def figures(self, names: tuple[str, ...]) -> list[np.ndarray]:
        return [self._figures[name] for name in names]

    def solve(
        self, paths: "MomentPaths | RowPaths", response: int, lassos: np.ndarray, ridges: np.ndarray
    ) -> None:
        self.put(paths.groups, response, paths.solution(descent_to(lassos, paths.tops()), ridges))

    def fit(self, model: Model, penalty: Penalty) -> Fit:
        words, rss, explained, df, kept = self.figures(LassoSolution._fields)
        estimates = _estimates(model, Twofold(words).T.contiguous(), rss, explained, kept[:, 0])
        model = dataclasses.replace(model, study=model.study.for_result())
        return Fit(model, estimates, penalty._replace(df=df))


def _estimates(
    model: Model, slopes: Twofold, rss: np.ndarray, explained: np.ndarray, kept: np.ndarray
) -> Estimates:
    """Their sums of squares are those of the residuals alone, so the penalty has no cost to take from them."""
    study, columns = model.study, model.x + model.y
    groups, p, responses = slopes.shape
    weights = Twofold.stacked([-slopes, Twofold.identity(groups, responses)])
    intercepts = np.zeros((groups, responses))
    if model.has_constant_term:
        intercepts = (centres_of(study.summary.sums).of_columns(columns) @ weights).rounded[:, 0]
    whole = study.effect.total.sums if study.effect else study.summary.sums

    def along_residuals(norms: np.ndarray) -> np.ndarray:
        return np.asarray(np.einsum("gi,gir->gr", norms[:, columns], np.abs(weights.rounded)))

    rounding = along_residuals(rounding_norms(whole, study.summary.precision))
    return Estimates(
        slopes,
        intercepts,
        coordinates=np.sqrt(explained)[..., None],
        rss=rss,
        has_residual=rss > rounding**2,
        rounding=rounding,
        spreads=along_residuals(np.sqrt(study.summary.sums.squares())),
        kept=kept,
        unit_variances=np.full((groups, p + 1), np.nan),
    )
