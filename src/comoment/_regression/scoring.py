"""Stream predictions to a file, beside some of the data's own columns."""

import contextlib
import datetime
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._names import expand
from comoment._regression.predicting import Predicting
from comoment._regression.responses import ResponseFits
from comoment._report.document import Document, series
from comoment._report.streaming import MOST_DIGITS, TablePart, table_writer
from comoment._result import Result
from comoment._sources import forks
from comoment._sources.base import Batch, original_of
from comoment._sources.series import Coded, Dual, is_polars, python_values

_TOO_LARGE: int = 10**MOST_DIGITS


@dataclass(frozen=True, eq=False, repr=False)
class Scoring(Result):
    """What `write_predictions` wrote: `n` rows, of which `n_missing` have no prediction."""

    path: str
    columns: list[str]
    n: int
    n_missing: int
    notes: list[str]

    _exported = ("path", "columns", "n", "n_missing", "notes")

    def _columns(self) -> dict[str, Any]:
        return {"path": [self.path], "n": [self.n], "n_missing": [self.n_missing]}

    def _document(self) -> Document:
        facts = [phrase("Rows: {n:,}. Columns: {columns}.", n=self.n, columns=series(self.columns, 12))]
        return Document(phrase("Predictions written to {path}", path=self.path), facts, [], self.notes)


def write_predictions(
    fits: ResponseFits,
    request: Predicting,
    data: Any,
    path: str | os.PathLike[str],
    keep: Any,
    overwrite: bool,
) -> Scoring:
    writer, predictor = table_writer(path), fits.predictor(request)
    forks.check_polars_works("the rows to write")
    rows = fits.rows_to_predict(predictor, data)
    kept = [] if keep is None else expand(keep, rows.source.schema, rows.source.label)
    added = _added_columns(fits, request, kept)

    def work(batch: Batch, figures: np.ndarray) -> tuple[TablePart, int, int]:
        by_response = figures.swapaxes(0, 1) if request.interval else figures[:, None]
        columns = [_as_polars(name, batch[original_of(name)]) for name in kept]
        each = (column for response in by_response for column in response)
        is_nan = np.isnan(by_response)
        has_nan = bool(is_nan.any())
        columns += [pl.Series(name, column, nan_to_null=has_nan) for name, column in zip(added, each)]
        unpredicted = int(is_nan[:, 0].any(axis=0).sum()) if has_nan else 0
        return writer.part(pl.DataFrame(columns)), figures.shape[-1], unpredicted

    total = n_missing = 0
    with_formulas: dict[str, None] = {}

    def parts(batches: Iterable[tuple[TablePart, int, int]]) -> Iterator[TablePart]:
        nonlocal total, n_missing
        for part, count, unpredicted in batches:
            total, n_missing = total + count, n_missing + unpredicted
            with_formulas.update(dict.fromkeys(part.with_formulas))
            yield part

    # If the disk fills, the traceback must not keep a query open.
    with contextlib.closing(predictor.each_batch(rows, work, kept)) as batches:
        writer.write(parts(batches), overwrite=overwrite, inputs=rows.source.paths)
    notes = [*_notes(request, n_missing, with_formulas), *rows.source.notes()]
    return Scoring(os.fspath(path), [*kept, *added], total, n_missing, notes)


def _added_columns(fits: ResponseFits, request: Predicting, kept: Sequence[str]) -> list[str]:
    figures = ("predicted", "lower", "upper") if request.interval else ("predicted",)
    responses = map(fits.fit.model.observed_name, fits.names)
    added = [f"{response}_{figure}" for response in responses for figure in figures]
    if clashes := set(kept).intersection(added):
        raise ComomentError(
            f"The predictions are written as {listed(sorted(clashes))}, and so would a column of the data be. "
            "Leave it out of keep= (--keep), or rename it."
        )
    return added


def _notes(request: Predicting, n_missing: int, with_formulas: Iterable[str]) -> list[str]:
    notes = []
    if n_missing and request.refuses_unseen:
        notes.append(
            phrase(
                "Rows without a prediction ({n_missing:,}) lack a value, or lie where the fitted rows "
                "determine none.",
                n_missing=n_missing,
            )
        )
    elif n_missing:
        notes.append(
            phrase(
                "Rows without a prediction ({n_missing:,}) lack a value, have a level that the model was not "
                "fitted on, or lie where the fitted rows determine none.",
                n_missing=n_missing,
            )
        )
    if with_formulas:
        notes.append(
            phrase(
                "Some cells of {with_formulas} would run as formulas in a spreadsheet, so they have an apostrophe "
                "before them. To carry them over unchanged, write .parquet.",
                with_formulas=listed(with_formulas),
            )
        )
    return notes


def _as_polars(name: str, values: Any) -> pl.Series:
    if type(values) is Dual:
        return _as_polars(name, values.labels)
    if is_polars(values) and values.dtype != pl.Object:
        return values.alias(name)  # type: ignore[no-any-return]
    if type(values) is Coded:
        return pl.Series(name, [*values.levels, None], strict=False).gather(values.codes)
    if type(values) is np.ndarray and values.dtype.kind in "fiub":
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))
    import pyarrow as pa

    try:
        if is_polars(values) or (isinstance(values, np.ndarray) and values.dtype.kind in "OUT"):
            return _of_objects(name, python_values(values))
        if _has_no_type_in_polars(values.dtype):
            return _as_text(name, python_values(values))
        return pl.Series(name, pa.array(values, from_pandas=True))
    except (pa.ArrowException, pl.exceptions.PolarsError, TypeError, ValueError):
        raise ComomentError(
            f'Column "{name}" has a type that cannot be carried over. Convert it, or leave it out of keep= (--keep).'
        ) from None


def _has_no_type_in_polars(dtype: Any) -> bool:
    """Of pandas' own: periods, intervals, and times at a fixed offset such as +05:30."""
    zone = getattr(dtype, "tz", None)
    has_odd_offset = isinstance(zone, datetime.timezone) and zone.utcoffset(None).seconds % 3600 != 0
    return has_odd_offset or dtype.name.startswith(("period", "interval"))


def _of_objects(name: str, cells: list[Any]) -> pl.Series:
    """As text if they are UUIDs, or if one type would change some, as it would a long number beside a fraction."""
    types = set(map(type, cells)) - {type(None)}
    may_be_long = any(issubclass(own, int | Decimal | list | tuple | dict) for own in types)
    if uuid.UUID in types or (may_be_long and any(map(_has_too_many_digits, cells))):
        return _as_text(name, cells)
    column = pl.Series(name, cells, strict=False)
    if column.dtype == pl.Object:
        raise TypeError(name)
    # Polars makes a value missing if it does not fit the type that the others suggest.
    may_change = len(types) > 1 or column.dtype.is_decimal()
    return _as_text(name, cells) if may_change and column.to_list() != cells else column


def _has_too_many_digits(cell: Any) -> bool:
    """Polars would make such a number missing, or panic."""
    if isinstance(cell, int):
        return abs(cell) >= _TOO_LARGE
    if isinstance(cell, Decimal):
        exponent = cell.as_tuple().exponent  # a letter unless it is finite
        return isinstance(exponent, str) or max(-exponent, cell.adjusted() + 1) > MOST_DIGITS
    if isinstance(cell, list | tuple | dict):
        return any(map(_has_too_many_digits, cell.values() if isinstance(cell, dict) else cell))
    return False


def _as_text(name: str, cells: list[Any]) -> pl.Series:
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)
