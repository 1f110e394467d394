"""Fitted values and their intervals."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from comoment._cached import cached_property
from comoment._design.batching import BatchSize, batch_size
from comoment._design.encoding import UnseenLevelsError, weights_of
from comoment._design.new_rows import RowsToProject, batch_figures, new_rows, spec_to_project
from comoment._design.projecting import Projected, Projection, Projector
from comoment._design.spec import Spec
from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._moments.weights import Weights
from comoment._numerics import tails
from comoment._numerics.matrices import row_norms
from comoment._numerics.twofold import Twofold
from comoment._regression.fit import Fit
from comoment._regression.model import Model
from comoment._regression.predicting import Predicting, bad_weights
from comoment._regression.residuals import basis_weights, fitted_values, in_response_units, with_constant
from comoment._regression.unrotated import PLAIN_CANCELLATION, Lengths, Unrotated
from comoment._regression.variation import ratio
from comoment._regression.wald import LEAST_SHARE
from comoment._sources.base import Batch

Part = TypeVar("Part")
_TYPED_DIGITS = 1e-7  # new rows may have been rounded more than the fitted ones, to single precision at worst
_LEAST_SQUARE = 1e-280  # below this, a sum of squares may have lost some of them to underflow
_MOST_FIGURES = 1 << 21  # rows × responses in a batch


class _Dependencies(NamedTuple):
    """The combinations of the predictors that were zero in every row that was fitted."""

    weights: Twofold
    tolerances: np.ndarray
    """Groups × combinations: how far from zero rounding could leave an ordinary row."""
    aliased: np.ndarray
    """The place of the predictor that each one leaves out."""


class _Breaches:
    """Finds the rows that break a collinearity of the fitted rows."""

    def __init__(self, model: Model, spec: Spec, dependencies: _Dependencies) -> None:
        self._model, self._spec, self._tolerances = model, spec, dependencies.tolerances.T
        self.count = len(dependencies.aliased)

    @cached_property
    def _to_basis(self) -> Projector:
        model = self._model
        return Projector(model.study, Projection(model.x, basis_weights(model), model.intercept), self._spec)

    def __call__(self, gaps: np.ndarray, rows: Projected) -> np.ndarray:
        """From each combination's value in each row.

        Rounding grows with a row's length in the basis. That is dear to find, and matters only where the
        tolerance of an ordinary row is passed.
        """
        is_breach: np.ndarray = (np.abs(gaps) > rows.runs.each_row(self._tolerances)).any(axis=0)
        (suspects,) = is_breach.nonzero()
        if len(suspects):
            again = self._to_basis(rows.selection.taking(suspects))
            lengths = row_norms(with_constant(self._model, again.values, again).T)
            distances = 1 + lengths * np.sqrt(again.runs.each_row(self._model.summary.total_weights))
            tolerances = again.runs.each_row(self._tolerances) * distances
            is_breach[suspects] = (np.abs(gaps[:, suspects]) > tolerances).any(axis=0)
        return is_breach


class Predictor(NamedTuple):
    """Predicts for one batch of rows at a time."""

    request: Predicting
    spec: Spec
    """What a batch must hold."""
    responses: int
    figures: Callable[[Batch, int], np.ndarray]
    """Responses × rows. For an interval, three of those: the fit, its margin, and that of a new row of weight 1."""

    def predictions(self, rows: RowsToProject) -> np.ndarray:
        """Rows × responses, if there are several, × (fit, lower, upper), if there is an interval."""
        figures = np.concatenate(list(self.each_batch(rows, lambda _, figures: figures)), axis=-1)
        if self.request.interval:
            figures = np.moveaxis(figures, 0, -1)
        return figures.swapaxes(0, 1) if self.responses > 1 else figures[0]

    def each_batch(
        self, rows: RowsToProject, work: Callable[[Batch, np.ndarray], Part], originals: Sequence[str] = ()
    ) -> Generator[Part, None, None]:
        """`work` on each batch and its predictions, which for an interval are the fit and its two bounds."""
        spec, weights = self.spec, self.request.weights
        if isinstance(weights, str):
            spec = dataclasses.replace(spec, weights=Weights.analytic(weights))

        def job(batch: Batch, start: int) -> tuple[int, Part]:
            figures = self.figures(batch, start)
            if self.request.interval:
                self._to_bounds(figures, weights_of(spec, batch), start)
            return figures.shape[-1], work(batch, figures)

        size, most = batch_size(rows.source, spec), max(_MOST_FIGURES // self.responses, 16)
        if not self.request.interval:  # A row is then little work, and a stream's tables are best left whole.
            size = size._replace(least=min(2 * size.least, size.most // 2))
        if self.responses > 1:
            size = BatchSize(min(size.least, most // 2), min(size.most, most))
        total = 0
        try:
            with contextlib.closing(rows.each_batch(spec, job, size, originals)) as parts:
                for count, part in parts:
                    total += count
                    yield part
        except UnseenLevelsError as refusal:
            raise ComomentError(f'{refusal} To get NaN for them, give unseen="nan" (--unseen nan).') from None
        if np.ndim(weights) and len(weights) != total:
            raise bad_weights()

    def _to_bounds(self, figures: np.ndarray, weight_column: np.ndarray | None, start: int) -> None:
        """The bounds take the margins' places, which spares copies of every row."""
        fitted, margin, new_row_margin = figures
        if self.request.interval == "prediction":
            new_row_margin /= np.sqrt(self.request.weights_of_rows(weight_column, start, fitted.shape[1]))
            margin = row_norms(np.moveaxis(figures[1:], 0, -1))
        np.add(fitted, margin, out=figures[2])
        np.subtract(fitted, margin, out=figures[1])


def predictor_of(fit: Fit, request: Predicting, any_row: bool = False) -> Predictor:
    """Unless `any_row`, a row that breaks a collinearity of the fitted rows gets NaN.

    Its value would depend on which column was left out.
    """
    model, study, interval = fit.model, fit.model.study, request.interval
    _check(fit, interval)
    dependencies = None if any_row or fit.penalty else dependencies_of(fit)
    # Classical errors need only each row's length in the basis, which is far quicker to find than the row itself.
    needs_only_lengths = interval and not fit.sandwich
    columns = Unrotated.of(model, in_plain_doubles=True) if needs_only_lengths else None
    parts = [dependencies.weights] if dependencies else []
    if interval and not columns:
        parts.append(basis_weights(model))
    weights = Twofold.side_by_side([*parts, fit.estimates.slopes])
    projection = Projection(model.x, weights, model.intercept, responses=model.y)
    critical = np.reshape(tails.t_critical(request.level, fit.df_tests), -1) if interval else None
    spec = spec_to_project(study.spec, model.terms_to_predict, request.is_own)
    project = Projector(study, projection, spec, new=not request.is_own, strict=request.refuses_unseen)
    lengths_of = functools.partial(_unrotated_lengths, columns, columns.lengths()) if columns else None
    breaches_of = _Breaches(model, spec, dependencies) if dependencies else None
    finish = functools.partial(_figures, fit, breaches_of, critical, lengths_of)
    return Predictor(request, spec, len(model.y), batch_figures(spec, project, finish))


def predict(
    fit: Fit, data: Any, interval: str | None = None, level: float = 0.95, any_row: bool = False
) -> np.ndarray:
    """For new rows, with arguments that are known to be valid."""
    predictor = predictor_of(fit, Predicting(interval, level), any_row)
    return predictor.predictions(new_rows(fit.model.study, predictor.spec, data))


def _check(fit: Fit, interval: str | None) -> None:
    summary, effect = fit.model.summary, fit.model.study.effect
    if not (summary.has_means and summary.has_spreads):
        raise ComomentError(phrase("Predictions need the means and SDs. Supply means= and sds=."))
    if interval:
        fit.check_unpenalized("intervals")
    if interval and effect:
        raise ComomentError(
            f"Intervals need each level's own coefficient. Instead of absorbing {effect.name}, write each such "
            "column in the formula as a category, with C()."
        )


def dependencies_of(fit: Fit) -> _Dependencies | None:
    model = fit.model
    if fit.estimates.kept.all():
        return None
    # A group's own baseline is left out of its model, but it is not zero in its rows.
    factor = (
        model.factor if model.used is None else model.study.factor(model.x, len(model.x), model.intercept)
    )
    aliased = np.flatnonzero(~factor.kept[:, : len(model.x)].all(axis=0))
    norms = (4 * factor.tolerances + _TYPED_DIGITS * factor.spreads)[:, aliased]
    tolerances = ratio(norms, np.sqrt(model.summary.total_weights)[:, None])
    return _Dependencies(factor.dependencies().of_columns(aliased), tolerances, aliased)


def _unrotated_lengths(columns: Unrotated, squared_lengths: Lengths, rows: Projected) -> np.ndarray:
    """In plain doubles, except for a row in which too much cancels, or whose square is out of range."""
    table = columns.table(rows)
    with np.errstate(over="ignore", invalid="ignore"):
        squares, sizes = squared_lengths(table, rows.values.shape[1])
        squares += columns.constant**2
        is_plain = (sizes < PLAIN_CANCELLATION * squares) & (squares > _LEAST_SQUARE)
        lengths: np.ndarray = np.sqrt(squares, out=squares)
    if not is_plain.all():
        doubtful = np.flatnonzero(~is_plain & ~np.isnan(rows.values[0]))
        for some in np.array_split(doubtful, len(doubtful) * table.width // _MOST_FIGURES + 1):
            lengths[some] = row_norms(columns.basis(table, some).T)
    return lengths


def _figures(
    fit: Fit,
    breaches_of: _Breaches | None,
    critical: np.ndarray | None,
    lengths_of: Callable[[Projected], np.ndarray] | None,
    rows: Projected,
) -> np.ndarray:
    model, each_row = fit.model, rows.runs.each_row
    combinations = breaches_of.count if breaches_of else 0
    gaps, basis, scaled = np.split(rows.values, [combinations, -len(model.y)])
    fitted = fitted_values(fit, scaled, rows)
    if breaches_of:
        fitted = np.where(breaches_of(gaps, rows), np.nan, fitted)
    if critical is None:
        return fitted
    lengths = lengths_of(rows) if lengths_of else row_norms(with_constant(model, basis, rows).T)
    sds = each_row(np.reshape(fit.residual_sd, (len(model.y), -1)))
    errors = _robust_errors(fit, basis, lengths, rows) if fit.sandwich else sds * lengths
    margins = [each_row(critical) * in_response_units(model, own, rows) for own in (errors, sds)]
    return np.stack(np.broadcast_arrays(fitted, *margins))


def _robust_errors(fit: Fit, basis: np.ndarray, lengths: np.ndarray, rows: Projected) -> np.ndarray:
    """Responses × rows."""
    assert fit.sandwich is not None

    def norms_along(directions: np.ndarray) -> np.ndarray:
        return row_norms(rows.runs.times(directions.mT, basis).T)

    errors = np.array([norms_along(root) for root in fit.sandwich.root.swapaxes(0, 1)])
    least = rows.runs.each_row(np.reshape(fit.least_error, (len(fit.model.y), -1)))
    is_unsupported = (ratio(errors, lengths) <= least) | (
        norms_along(fit.sandwich.blind) > LEAST_SHARE * lengths
    )
    if fit.sandwich.unrepaired is not None:
        variances = [
            (rows.runs.times(own, basis) * basis).sum(axis=0)
            for own in fit.sandwich.unrepaired.swapaxes(0, 1)
        ]
        is_unsupported |= np.less(variances, 0)
    return np.where(is_unsupported, np.nan, errors)
