"""The functions and operators of expressions. Each works row by row, so batches cannot change a result."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from comoment._design.formula import comparisons
from comoment._design.formula.values import (
    BadValues,
    Categories,
    Mask,
    Quantities,
    Scalar,
    Value,
    as_categories,
    as_dates,
    as_quantities,
    either,
    except_where,
    instants,
    is_empty,
    marked,
    on_wall_clock,
)
from comoment._sources.series import DAYS

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SPAN_OF_DAYS = "days"
_EXACT_IN_DOUBLES = 2**53


class RowFunction(NamedTuple):
    compute: Callable[..., Value]
    required: tuple[str, ...] = ("x",)
    """The parameters' names, as in R."""
    defaults: Mapping[str, Scalar] = {}
    is_logical: bool = False


def in_doubles(function: Callable[..., Any], *arguments: Value) -> Quantities:
    """A NumPy function of some numbers. It is missing where any of them is."""
    inputs = [as_quantities(argument) for argument in arguments]
    values = np.asarray(function(*[numbers.floats() for numbers in inputs]))
    result = _from_inputs(values, inputs)
    not_a_number = except_where(marked(np.isnan(values)), result.missing)
    return replace(result, undefined=either([result.undefined, not_a_number]))


def _from_inputs(values: np.ndarray, inputs: list[Quantities]) -> Quantities:
    return Quantities(
        np.asarray(values),
        missing=either(numbers.missing for numbers in inputs),
        undefined=either(numbers.undefined for numbers in inputs),
        derived_from=next((numbers.derived_from for numbers in inputs if numbers.derived_from), None),
        eps=max(numbers.eps for numbers in inputs),
    )


def _arithmetic(function: np.ufunc, *arguments: Value) -> Quantities:
    """In doubles, unless that would round 64-bit integers, such as identifiers or nanoseconds."""
    inputs = [as_quantities(argument) for argument in arguments]
    result = in_doubles(function, *inputs)
    is_sum = function in (np.add, np.subtract)
    if is_sum:
        comparisons.check_units(*inputs)
        units = [numbers.unit for numbers in inputs]
        is_span = units == [DAYS, DAYS]
        result = replace(
            result, unit=_SPAN_OF_DAYS if is_span else DAYS if DAYS in units else units[0] or units[1]
        )
    divisors = {numbers.divisor for numbers in inputs}
    if not (divisors == {1} or (is_sum and len(divisors) == 1)) or not _would_be_rounded(inputs):
        return result
    (divisor,) = divisors
    whole = [numbers.values for numbers in inputs]
    # Python's integers cannot overflow, but are slow.
    overflows = any(values.dtype == np.uint64 for values in whole) or _largest(result) * divisor >= 2.0**62
    if not overflows:
        return replace(
            result, values=np.asarray(function(*[v.astype(np.int64) for v in whole])), divisor=divisor
        )
    if result.undefined is None and result.missing is None and np.isfinite(result.values).all():
        exact = np.asarray(function(*[values.astype(object) for values in whole]), object)
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= exact.min() and exact.max() <= np.iinfo(dtype).max:
                return replace(result, values=exact.astype(dtype), divisor=divisor)
    return result


def _would_be_rounded(inputs: list[Quantities]) -> bool:
    if any(numbers.values.dtype.kind == "f" or not numbers.values.size for numbers in inputs):
        return False
    sizes = [max(int(numbers.values.max()), -int(numbers.values.min())) for numbers in inputs]
    return max(sizes) > _EXACT_IN_DOUBLES or inputs[0].divisor > 1


def _largest(numbers: Quantities) -> float:
    known = True if numbers.unknown is None else ~numbers.unknown
    return float(np.abs(numbers.values).max(initial=0, where=known))


def _power(x: np.ndarray, exponent: np.ndarray) -> Any:
    if exponent.ndim or exponent % 1 != 0:
        return np.power(x, exponent)
    if exponent in (1, 2):
        return x if exponent == 1 else np.square(x)
    sizes = np.power(np.abs(x), exponent)  # NumPy is ten times as slow on a negative base
    return np.copysign(sizes, x) if exponent % 2 else sizes


def _logarithm(x: np.ndarray, base: np.ndarray) -> Any:
    if base.ndim == 0 and (exact := {2.0: np.log2, 10.0: np.log10, np.e: np.log}.get(float(base))):
        return exact(x)
    return np.log(x) / np.log(base)


def _rounded(x: np.ndarray, digits: np.ndarray) -> Any:
    """As R: to the nearer of the two candidates as doubles, and to the even one in a tie."""
    if digits.ndim or digits != np.round(digits) or abs(digits) > 300:
        raise BadValues("round() takes a whole number of digits")
    if digits == 0:
        return np.round(x)
    # A negative power of ten is no double, so it would turn 100000 into 100000.00000000001.
    power = float(10 ** abs(int(digits)))
    to_steps, from_steps = (np.multiply, np.divide) if digits > 0 else (np.divide, np.multiply)
    steps = to_steps(x, power)
    below = np.floor(steps)
    down, up = from_steps(below, power), from_steps(np.ceil(steps), power)
    nearest = np.where((x - down < up - x) | ((x - down == up - x) & (below % 2 == 0)), down, up)
    return np.where(np.abs(steps) < 1e15, nearest, x)


def _choose(test: Value, yes: Value, no: Value) -> Value:
    """ifelse(). The branch that is not taken may be missing or undefined."""
    truth = comparisons.truth_of(test)

    def taken(if_yes: Mask, if_no: Mask) -> Mask:
        if if_yes is None and if_no is None:
            return None
        masks = [False if mask is None else mask for mask in (if_yes, if_no)]
        return except_where(np.where(truth.values, *masks), truth.unknown)

    missing = either([truth.missing, taken(yes.missing, no.missing)])
    undefined = except_where(either([truth.undefined, taken(yes.undefined, no.undefined)]), missing)
    if isinstance(yes, Categories) or isinstance(no, Categories):
        branches = as_categories(yes), as_categories(no)
        levels = sorted({str(level) for branch in branches for level in branch.levels})
        places = {level: place for place, level in enumerate(levels)}
        codes = [branch.spread([places[str(level)] for level in branch.levels], -1) for branch in branches]
        chosen = np.where(truth.values, *codes)
        return Categories(
            chosen if missing is None else np.where(missing, -1, chosen), levels, undefined=undefined
        )
    is_exact = yes.divisor == no.divisor and yes.values.dtype == no.values.dtype
    values = np.where(truth.values, *[side.values if is_exact else side.floats() for side in (yes, no)])
    return replace(
        _from_inputs(values, [truth, yes, no]),
        missing=missing,
        undefined=undefined,
        divisor=yes.divisor if is_exact else 1,
        unit=yes.unit or no.unit,
        is_logical=yes.is_logical and no.is_logical,
    )


def _extreme(function: np.ufunc, skip_missing: Value, *arguments: Value) -> Quantities:
    """pmin() and pmax()."""
    inputs = [as_quantities(argument) for argument in arguments]
    if any(numbers.unit == DAYS for numbers in inputs):
        unit: str | None = DAYS
    else:
        unit = inputs[0].unit
    if not comparisons.truth_of(skip_missing).values.all():
        return replace(in_doubles(lambda *values: functools.reduce(function, values), *inputs), unit=unit)
    skipping = np.fmin if function is np.minimum else np.fmax
    known = [np.where(False if x.unknown is None else x.unknown, np.nan, x.floats()) for x in inputs]
    values = np.asarray(functools.reduce(skipping, known))
    return replace(_from_inputs(values, inputs), missing=marked(np.isnan(values)), unit=unit)


def _as_number(value: Value) -> Quantities:
    if isinstance(value, Categories) and not is_empty(value):
        raise BadValues(
            "as.numeric() of a category would give arbitrary codes. Score its levels with ifelse()"
        )
    return replace(as_quantities(value), unit=None, is_logical=False, column=None)


def _calendar(part: Callable[[np.ndarray], Any], value: Value) -> Quantities:
    dates = on_wall_clock(as_dates(value))
    return Quantities(np.asarray(part(instants(dates))), dates.missing, dates.undefined)


def _counted_within(inner: str, outer: str, first: int, moments: np.ndarray) -> Any:
    """Such as the days since the month began."""
    return (moments.astype(f"M8[{inner}]") - moments.astype(f"M8[{outer}]")).astype(np.int64) + first


def _date(value: Value) -> Quantities:
    return replace(_calendar(lambda moments: moments.astype("M8[D]").astype(np.int64), value), unit=DAYS)


def _weekday(value: Value) -> Categories:
    """Names, since R, pandas and Polars each number the days differently."""
    days = _date(value)
    codes = (days.values + WEEKDAYS.index("Thursday")) % 7  # 1970-01-01
    codes = codes if days.missing is None else np.where(days.missing, -1, codes)
    return Categories(np.asarray(codes), WEEKDAYS, WEEKDAYS, is_closed=True, undefined=days.undefined)


def _between(value: Value, low: Value, high: Value) -> Quantities:
    return comparisons.both(comparisons.compare(">=", value, low), comparisons.compare("<=", value, high))


def _numpy(function: Callable[..., Any], *required: str, **defaults: Scalar) -> RowFunction:
    return RowFunction(functools.partial(in_doubles, function), required or ("x",), defaults)


def _of_dates(part: Callable[[np.ndarray], Any]) -> RowFunction:
    return RowFunction(functools.partial(_calendar, part))


_month = functools.partial(_counted_within, "M", "Y", 1)
_SAME_IN_NUMPY = """log2 log10 log1p exp expm1 sqrt cbrt square abs sign floor ceil trunc
    sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh"""

FUNCTIONS: dict[str, RowFunction] = {
    **{name: _numpy(getattr(np, name)) for name in _SAME_IN_NUMPY.split()},
    "log": _numpy(_logarithm, base=np.e),
    "round": _numpy(_rounded, digits=0),
    "clip": _numpy(np.clip, "x", "a_min", "a_max"),
    "as.integer": RowFunction(lambda x: in_doubles(np.trunc, _as_number(x))),
    "as.numeric": RowFunction(_as_number),
    "ifelse": RowFunction(_choose, ("test", "yes", "no")),
    "pmin": RowFunction(functools.partial(_extreme, np.minimum)),
    "pmax": RowFunction(functools.partial(_extreme, np.maximum)),
    "as.Date": RowFunction(_date),
    "year": _of_dates(lambda moments: moments.astype("M8[Y]").astype(np.int64) + 1970),
    "quarter": _of_dates(lambda moments: (_month(moments) + 2) // 3),
    "month": _of_dates(_month),
    "day": _of_dates(functools.partial(_counted_within, "D", "M", 1)),
    "hour": _of_dates(functools.partial(_counted_within, "h", "D", 0)),
    "weekday": RowFunction(_weekday),
    "is.na": RowFunction(comparisons.is_missing, is_logical=True),
    "between": RowFunction(_between, ("x", "left", "right"), is_logical=True),
    "negative": RowFunction(functools.partial(_arithmetic, np.negative)),
    "power": _numpy(_power, "x", "y"),
    # Operators. Their names cannot be typed as calls.
    "+": RowFunction(functools.partial(_arithmetic, np.add)),
    "-": RowFunction(functools.partial(_arithmetic, np.subtract)),
    "*": RowFunction(functools.partial(_arithmetic, np.multiply)),
    "%%": RowFunction(functools.partial(_arithmetic, np.mod)),
    "%/%": RowFunction(functools.partial(_arithmetic, np.floor_divide)),
    "/": _numpy(np.divide),
    "!": RowFunction(comparisons.negated, is_logical=True),
    "&": RowFunction(comparisons.both, is_logical=True),
    "|": RowFunction(comparisons.at_least_one, is_logical=True),
    "%in%": RowFunction(comparisons.is_among, is_logical=True),
    **{
        sign: RowFunction(functools.partial(comparisons.compare, sign), is_logical=True)
        for sign in comparisons.COMPARISONS
    },
}

SYNONYMS = {
    "^": "power", "**": "power", "%": "%%", "//": "%/%", "and": "&", "or": "|", "=": "==", "in": "%in%",
    "where": "ifelse", "if_else": "ifelse", "minimum": "pmin", "maximum": "pmax", "ceiling": "ceil",
    "absolute": "abs", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "asinh": "arcsinh",
    "acosh": "arccosh", "atanh": "arctanh", "as.double": "as.numeric", "weekdays": "weekday", "isnan": "is.na",
    "as.factor": "factor", "pow": "power",
}  # fmt: skip
