"""Comparisons that are exact for every type of column, and R's logic of true, false and missing."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from comoment._design.formula.tokens import shortened
from comoment._design.formula.values import (
    BadValues,
    Categories,
    Quantities,
    Value,
    as_dates,
    as_quantities,
    constant,
    either,
    except_where,
    instants,
    is_empty,
    on_wall_clock,
    parsed_date,
    parsed_period,
)
from comoment._errors import listed
from comoment._moments.labels import as_level
from comoment._moments.layout import Level
from comoment._sources.series import DAYS, SECONDS

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TRUTHS = {"true": 1, "false": 0}


def compare(sign: str, left: Value, right: Value) -> Quantities:
    if _is_constant(left) and not _is_constant(right):
        return compare(_MIRRORED.get(sign, sign), right, left)
    is_equality = sign in ("==", "!=")
    if is_empty(left) or is_empty(right):
        truth = np.zeros(np.broadcast_shapes(_shape(left), _shape(right)), bool)
    elif isinstance(left, Categories) and isinstance(right, Categories) and is_equality:
        truth = _same_labels(left, right) == (sign == "==")
    elif isinstance(left, Categories) and _is_constant(right) and is_equality:
        truth = _has_label(left, [right]) == (sign == "==")
    elif is_equality and _is_foreign_label(left, right):
        truth = np.full(_shape(left), sign == "!=")
    else:
        truth = _compare_numbers(sign, *_on_one_scale(left, right))
    missing, undefined = either([left.missing, right.missing]), either([left.undefined, right.undefined])
    return Quantities(np.asarray(truth), missing, undefined, is_logical=True)


def is_among(value: Value, *choices: Value) -> Quantities:
    """R's %in%, which is never missing: a missing value is among the choices only if NA is."""
    known = [choice for choice in choices if not is_empty(choice)]
    if is_empty(value):
        truth = np.zeros(_shape(value), bool)
    elif isinstance(value, Categories):
        truth = _has_label(value, known)
    else:
        truth = _has_number(value, [choice for choice in known if not _is_foreign_label(value, choice)])
    if value.missing is not None:
        truth = np.where(value.missing, len(known) < len(choices), truth)
    return Quantities(truth, undefined=except_where(value.undefined, value.missing), is_logical=True)


def is_missing(value: Value) -> Quantities:
    unknown = either([value.missing, value.undefined])
    return Quantities(np.zeros(_shape(value), bool) if unknown is None else unknown, is_logical=True)


def truth_of(value: Value) -> Quantities:
    """A number is true unless it is 0."""
    numbers = as_quantities(value)
    return Quantities(numbers.values.astype(bool), numbers.missing, numbers.undefined, is_logical=True)


def negated(value: Value) -> Quantities:
    truth = truth_of(value)
    return Quantities(np.asarray(~truth.values), truth.missing, truth.undefined, is_logical=True)


def both(left: Value, right: Value) -> Quantities:
    """False if either side is known to be, whatever the other is."""
    sides = truth_of(left), truth_of(right)
    missing, undefined = either(side.missing for side in sides), either(side.undefined for side in sides)
    if missing is not None or undefined is not None:
        settled = either(except_where(~side.values, side.unknown) for side in sides)
        missing, undefined = except_where(missing, settled), except_where(undefined, settled)
    return Quantities(np.asarray(sides[0].values & sides[1].values), missing, undefined, is_logical=True)


def at_least_one(left: Value, right: Value) -> Quantities:
    return negated(both(negated(left), negated(right)))


def check_units(left: Quantities, right: Quantities) -> None:
    if left.unit and right.unit and (left.unit == SECONDS) != (right.unit == SECONDS):
        raise BadValues("dates count in days and durations in seconds. Divide the duration by 86400")


def _shape(value: Value) -> tuple[int, ...]:
    return value.codes.shape if isinstance(value, Categories) else value.values.shape


def _is_constant(value: Value) -> bool:
    return not _shape(value)


def _number_in(level: Level) -> int | float | None:
    """The number that a label spells, if it does."""
    if not isinstance(level, str):
        return level
    if re.fullmatch(r"\s*[+-]?[0-9]{1,19}\s*", level):
        return int(level)
    if re.fullmatch(r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*", level):
        return float(level)
    return _TRUTHS.get(level.lower())


def _is_foreign_label(numbers: Value, label: Value) -> bool:
    """A column of codes may hold only numbers in one batch, and "7b" in the next."""
    if not (isinstance(numbers, Quantities) and isinstance(label, Categories) and _is_constant(label)):
        return False
    return not (numbers.unit or numbers.is_logical) and _number_in(label.levels[0]) is None


def _same_labels(left: Categories, right: Categories) -> np.ndarray:
    if _is_constant(right):
        return _has_label(left, [right])
    places = {str(level): place for place, level in enumerate(left.levels)}
    return np.asarray(left.codes == right.spread([places.get(str(level), -2) for level in right.levels], -2))


def unmatched_labels(column: Categories, choices: Sequence[Value]) -> dict[str, bool]:
    """For each quoted text among the choices, whether none of these rows has it."""
    present = set(map(str, column.levels))
    texts = [
        str(choice.levels[0]) for choice in choices if isinstance(choice, Categories) and _is_constant(choice)
    ]
    return {text: text not in present for text in texts}


def _has_label(value: Categories, choices: Sequence[Value]) -> np.ndarray:
    texts = {str(choice.levels[0]) for choice in choices if isinstance(choice, Categories)}
    quantities = [choice for choice in choices if isinstance(choice, Quantities)]
    if any(choice.unit == DAYS for choice in quantities):
        return _has_number(as_dates(value), choices)
    numbers = {as_level(choice.values[()]) for choice in quantities}
    if value.is_closed:
        possible = {*map(str, value.declared), *map(_number_in, value.declared)}
        if impossible := sorted(map(str, (texts | numbers) - possible)):
            raise BadValues(
                f'"{shortened(impossible[0], 30)}" is never one of the levels. Use {listed(value.declared)}'
            )
    matches = [
        str(level) in texts or (bool(numbers) and _number_in(level) in numbers) for level in value.levels
    ]
    return value.spread(matches, False)


def _has_number(value: Quantities, choices: Sequence[Value]) -> np.ndarray:
    pairs = [_on_one_scale(value, choice) for choice in choices]
    if value.unit:  # each choice may call for the column on another clock
        truth = np.zeros(value.values.shape, bool)
        for pair in pairs:
            truth |= _compare_numbers("==", *pair)
        return truth
    if value.values.dtype.kind == "f":
        wanted = np.array([choice.floats() for _, choice in pairs]).astype(value.values.dtype)
        return np.isin(value.values, wanted)
    whole = _whole(value)
    exact = [_exactly(choice) for _, choice in pairs if np.isfinite(choice.values)]
    limits = np.iinfo(whole.dtype)
    possible = [
        int(number) for number in exact if number.denominator == 1 and limits.min <= number <= limits.max
    ]
    return np.isin(whole, np.array(possible, whole.dtype))


def _on_one_scale(left: Value, right: Value) -> tuple[Quantities, Quantities]:
    """Both sides as numbers, with text read as the other side's kind of value."""
    if isinstance(left, Quantities) and isinstance(right, Quantities):
        check_units(left, right)
        is_calendar_date = _is_constant(right) and right.unit == DAYS and right.divisor == 1
        return on_wall_clock(left) if is_calendar_date else left, right
    if isinstance(left, Categories):
        if isinstance(right, Categories) and parsed_date(str(right.levels[0])) is None:
            raise BadValues('categories and text have no order. List the levels, as in g %in% c("a", "b")')
        if isinstance(right, Categories) or right.unit == DAYS:
            return as_dates(left), as_dates(right)
        return as_quantities(left), right
    assert isinstance(right, Categories)
    text = str(right.levels[0])
    if left.unit == DAYS and _is_constant(right) and (period := parsed_period(text)):
        length, number = period  # every day of March equals "2024-03"
        months = instants(on_wall_clock(left)).astype("M8[M]").astype(np.int64)
        return Quantities(np.asarray(months // length), left.missing, left.undefined), Quantities(
            np.array(number)
        )
    if left.unit == DAYS:
        moment = parsed_date(text)
        return left if moment and moment.tzinfo else on_wall_clock(left), as_dates(right)
    if not _is_constant(right):
        return left, as_quantities(right)
    if left.unit == SECONDS and (clock := re.fullmatch(r"(\d{1,9}):([0-5]\d)(?::([0-5]\d))?", text)):
        hours, minutes, seconds = map(int, clock.groups("0"))
        return left, Quantities(np.array(3600 * hours + 60 * minutes + seconds))
    if (spelled := _number_in(text)) is None:
        kind = "TRUE and FALSE" if left.is_logical else "numbers"
        raise BadValues(f'it compares {kind} with the text "{shortened(text, 30)}". Compare like with like')
    return left, as_quantities(constant(spelled))


def _whole(numbers: Quantities) -> np.ndarray:
    return numbers.values.astype(np.int64) if numbers.values.dtype == bool else numbers.values


def _exactly(number: Quantities) -> Fraction:
    """A constant as it was typed: 0.1 is one tenth."""
    value = number.values.item()
    is_whole = value == int(value)
    return (Fraction(int(value)) if is_whole else Fraction(repr(value))) / number.divisor


def _compare_numbers(sign: str, left: Quantities, right: Quantities) -> np.ndarray:
    holds = COMPARISONS[sign]
    left_is_whole, right_is_whole = (side.values.dtype.kind != "f" for side in (left, right))
    if left_is_whole and _is_constant(right) and np.isfinite(right.values):
        bound = _exactly(right) * left.divisor
        if bound.denominator == 1:
            return np.asarray(holds(_whole(left), int(bound)))
        # No whole number equals the bound, so each is simply above or below it.
        return np.asarray(holds(_whole(left) > math.floor(bound), 0.5))
    if left_is_whole and right_is_whole:
        if left.divisor < right.divisor:
            return _compare_numbers(_MIRRORED.get(sign, sign), right, left)
        if left.divisor == right.divisor:
            return np.asarray(holds(left.values, right.values))
        coarse, rest = np.divmod(left.values, left.divisor // right.divisor)
        return np.asarray(np.where(coarse == right.values, holds(rest, 0), holds(coarse, right.values)))
    # A float32 column's 0.1 is not the double 0.1, so compare at the coarser precision.
    stored = [side.values.dtype for side in (left, right) if side.values.dtype.kind == "f"]
    coarsest = min(stored, key=lambda dtype: dtype.itemsize)
    a, b = (
        side.values if side.values.dtype == coarsest else side.floats().astype(coarsest)
        for side in (left, right)
    )
    return np.asarray(holds(a, b))
