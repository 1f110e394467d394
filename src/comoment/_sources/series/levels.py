"""A series as labels."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from comoment._errors import ComomentError
from comoment._moments.labels import as_levels
from comoment._moments.layout import Level
from comoment._numerics.short_texts import VIEW, numbered_texts
from comoment._sources import forks
from comoment._sources.series.forms import Coded, Dual, is_missing, is_polars
from comoment._sources.series.numeric import chunk_table, in_plain_unit, infinity_of, is_128_bit, stored

# In rows. Python's own dict is quickest for the fewest, and sorting is quicker than importing pandas to hash.
_FEW_NUMBERS, _FEW_TO_SORT = 100, 20_000
_SAMPLE = 4096


class Labels(NamedTuple):
    """Each row's place in `levels`, or −1 if it has none. The levels are those present, sorted."""

    codes: np.ndarray
    levels: Sequence[Level]
    declared: tuple[Level, ...] = ()


def labels(series: Any) -> Labels:
    """Any column as labels."""
    if type(series) is Dual:
        return labels(series.labels)
    if len(series) == 0:
        return Labels(np.empty(0, np.int32), ())
    if type(series) is Coded:
        found = _in_order(*dense(series.codes, series.levels)[:2])
        return Labels(found.codes, found.levels, tuple(series.declared))
    if isinstance(series, np.ndarray):
        letter = series.dtype.kind
        if letter in "Mm" or (letter in "fiub" and len(series) > _FEW_NUMBERS):
            return _of_numbers(*stored(series))
        return _of_objects(series.tolist())
    if is_polars(series):
        return _of_polars(series)
    if series.dtype.kind in "fiub":
        return _of_numbers(*stored(series))
    codes, distinct = series.factorize()
    return _in_order(codes, as_levels(distinct.tolist()))


def dense(codes: np.ndarray, values: Sequence[Any]) -> Labels:
    """Drop the values that no row has."""
    present = np.zeros(len(values) + 1, bool)
    present[codes] = True
    used = np.flatnonzero(present[:-1])
    if len(used) == len(values):
        return Labels(codes, values)
    places = np.full(len(present), -1, np.int32)
    places[used] = np.arange(len(used))
    if isinstance(values, range):
        return Labels(places[codes], (used + values.start).tolist())
    return Labels(places[codes], [values[at] for at in used.tolist()])


def _ranked(levels: Sequence[Level]) -> tuple[list[Level], list[int]]:
    """The distinct levels in order, and each one's place among them. Beside text, numbers become text."""
    classes = set(map(type, levels))
    if len(classes) > 1 and str in classes:
        levels = list(map(str, levels))
    distinct = sorted(set(levels))
    places = dict(zip(distinct, itertools.count()))
    return distinct, list(map(places.__getitem__, levels))


def _in_order(codes: np.ndarray, levels: Sequence[Level]) -> Labels:
    distinct, places = _ranked(levels)
    if places == list(range(len(places))):
        return Labels(codes, distinct)
    return Labels(np.array([*places, -1], np.int32).take(codes), distinct)


def _of_objects(cells: list[Any]) -> Labels:
    try:
        distinct = set(cells)
    except TypeError as error:
        raise ComomentError(
            f"A column's cells cannot be labels ({error}). Give one value in each cell."
        ) from None
    present = [cell for cell in distinct if type(cell) in (str, int) or not is_missing(cell)]
    levels, places = _ranked(as_levels(present))
    codes = map(dict(zip(present, places)).get, cells, itertools.repeat(-1))
    return Labels(np.fromiter(codes, np.int32, len(cells)), levels)


def _of_numbers(values: np.ndarray, missing: np.ndarray | None, zone: str | None = None) -> Labels:
    """Numbers, booleans or times. Times are labelled as the clocks of `zone` show them."""
    if values.dtype.kind in "fMm":
        missing = np.isnan(values) if missing is None else missing | np.isnan(values)
    if missing is not None and missing.any():
        codes = np.full(len(values), -1, np.int32)
        if missing.all():
            return Labels(codes, ())
        codes[~missing], levels, _ = _of_numbers(values[~missing], None, zone)
        return Labels(codes, levels)
    if values.dtype.kind == "b":
        return dense(values.view(np.uint8), (False, True))
    if values.dtype.kind in "Mm":
        times = in_plain_unit(values)
        codes, ticks = _factorized(times.view(np.int64))
        return _in_order(codes, _time_levels(np.array(ticks).view(times.dtype), zone))
    codes, distinct = _factorized(values)
    return Labels(codes, as_levels(distinct) if values.dtype.kind == "f" else distinct)


def _factorized(values: np.ndarray) -> tuple[np.ndarray, Sequence[Any]]:
    """Each value's place among the distinct ones, and those in order."""
    if values.dtype.kind != "f":
        low, high = int(values.min()), int(values.max())
        # Integers in a narrow range index a table directly, which is quicker than hashing them.
        if high - low <= 4 * len(values) + 1024 and high < 2**63:
            offsets = values if low == 0 else np.subtract(values, low, dtype=np.int64)
            return dense(offsets, range(low, high + 1))[:2]
    if len(values) <= _FEW_TO_SORT or not values.dtype.isnative or values.dtype.char in "eg":
        distinct, codes = np.unique(values, return_inverse=True)
    else:
        import pandas as pd

        codes, distinct = pd.factorize(values, sort=True)
    return codes, distinct.tolist()


def _time_levels(times: np.ndarray, zone: str | None) -> Sequence[Level]:
    """The levels of distinct times, which are in order."""
    ticks, infinity = times.view(np.int64), infinity_of(times)
    finite: Any = times[np.abs(ticks) < infinity]
    if zone:
        import pandas as pd

        finite = pd.DatetimeIndex(finite, tz="UTC").tz_convert(zone)
    earlier = ["-infinity" for _ in ticks[ticks <= -infinity]]
    later = ["infinity" for _ in ticks[ticks >= infinity]]
    return [*earlier, *as_levels(list(finite)), *later]


def _of_polars(series: Any) -> Labels:
    import polars as pl

    dtype = series.dtype
    if isinstance(dtype, pl.Enum):
        codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        levels = dtype.categories.to_list()
        return labels(Coded(codes, levels, levels))
    if isinstance(dtype, pl.String) and (found := short_texts(series)):
        return _in_order(*found)
    if isinstance(dtype, pl.String | pl.Categorical) and forks.polars_works():
        return _of_polars_text(series) if dtype == pl.String else _of_polars_categories(series)
    if (dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean) and not (
        is_128_bit(dtype) or dtype == pl.Time
    ):
        return _of_numbers(*stored(series), getattr(dtype, "time_zone", None))
    return _of_objects(series.to_list())


def short_texts(series: Any) -> tuple[np.ndarray, list[str]] | None:
    """Each row's place among the distinct texts of a Polars series, and those, if they are few and short."""
    chunks, owners = chunk_table(series, VIEW.size)
    is_views = owners and owners[0].schema.format == "vu"
    return numbered_texts(chunks, len(series)) if is_views else None


def _of_polars_categories(series: Any) -> Labels:
    """Its codes are shared with other series, in no order, so each is named by some row that has it."""
    codes, present, _ = _of_numbers(*stored(series.to_physical()))
    rows = np.empty(len(present) + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return _in_order(codes, series.gather(rows[:-1]).to_list())


def _of_polars_text(series: Any) -> Labels:
    import polars as pl

    # The first rows usually have every level, which saves hashing all the rows twice.
    for sample in (series.head(_SAMPLE), series):
        distinct = sample.unique()
        levels = (distinct.drop_nulls() if distinct.null_count() else distinct).sort()
        if sample is series or len(levels) < _SAMPLE // 20:
            codes = series.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int32)
            if codes.null_count() == series.null_count():
                break
    return Labels((codes.fill_null(-1) if codes.null_count() else codes).to_numpy(), levels.to_list())
