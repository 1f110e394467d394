"""Options that mean the same in every analysis, checked before any row is read."""

import contextlib
from numbers import Integral, Real
from typing import Literal

from comoment._errors import ComomentError

CROSS_VALIDATED: Literal["cv"] = "cv"
MOST_RESAMPLES = 1_000_000
_MOST_PENALTY = 1e50


def whole_number(name: str, given: object, least: int, most: int) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or not least <= int(given) <= most:
        raise ComomentError(f"{name} is {given!r}. Give a whole number from {least} to {most:,}.")
    return int(given)


def read_seed(given: object) -> int:
    return 0 if given is None else whole_number("seed", given, 0, 2**64 - 1)


def read_penalty(name: str, given: object) -> float | Literal["cv"]:
    """A size, which the command gives as text, or "cv" to choose one. None is no penalty."""
    if given is None:
        return 0.0
    if isinstance(given, str) and given.strip().lower() == CROSS_VALIDATED:
        return CROSS_VALIDATED
    if isinstance(given, str | Real) and not isinstance(given, bool):
        with contextlib.suppress(ValueError, OverflowError):
            if 0 <= float(given) <= _MOST_PENALTY:
                return float(given)
    raise ComomentError(f'{name} is {given!r}. Give a number that is 0 or more, up to 1e50, or "cv".')


def read_count(name: str, given: object, least: int, most: int) -> int:
    """How many folds or resamples. None and 0 both mean that there are none."""
    if given is None or (isinstance(given, Integral) and not isinstance(given, bool) and given == 0):
        return 0
    return whole_number(name, given, least, most)


def read_level(given: object) -> float:
    if not (isinstance(given, float) and 0 < given < 1):
        raise ComomentError(f"level is {given}. Give a number between 0 and 1, such as 0.95.")
    return given
