"""What was asked for beyond a plain analysis, checked before any row is read."""

import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from comoment._errors import ComomentError

PENALTIES = tuple(10.0**power for power in range(-4, 6))  # what "cv" chooses from, for each set
MOST_FOLDS, MOST_TUNING_FOLDS, MOST_RESAMPLES = 100, 20, 1_000_000

Candidates = tuple[tuple[float, ...], ...]  # the penalties to consider for x, and for y


class Options(NamedTuple):
    """A count is 0 if it was not asked for."""

    ridge: Candidates
    folds: int
    permutations: int
    bootstrap: int
    level: float
    seed: int

    @property
    def penalized(self) -> bool:
        return any(map(any, self.ridge))

    @property
    def tuned(self) -> bool:
        return PENALTIES in self.ridge


def read_options(ridge: Any, folds: Any, permutations: Any, bootstrap: Any, level: Any, seed: Any) -> Options:
    candidates = _candidates(ridge)
    # Tuning holds out a second fold inside each training set.
    limits = (3, MOST_TUNING_FOLDS) if PENALTIES in candidates else (2, MOST_FOLDS)
    if not (isinstance(level, float) and 0 < level < 1):
        raise ComomentError(f"level is {level}. Give a number between 0 and 1, such as 0.95.")
    return Options(
        candidates,
        _whole("folds", folds, *limits),
        _whole("permutations", permutations, 1, MOST_RESAMPLES),
        _whole("bootstrap", bootstrap, math.ceil(2 / (1 - level) - 1e-9), MOST_RESAMPLES),
        level,
        _whole("seed", seed, 1, 2**64 - 1, "0"),
    )


def _whole(name: str, given: Any, least: int, most: int, shown: str = "") -> int:
    if given is None:
        return 0
    if (
        isinstance(given, bool)
        or not isinstance(given, Integral)
        or not (given == 0 or least <= int(given) <= most)
    ):
        raise ComomentError(f"{name} is {given!r}. Give a whole number from {shown or least} to {most:,}.")
    return int(given)


def _candidates(ridge: Any) -> Candidates:
    def of_set(given: Any) -> tuple[float, ...]:
        if isinstance(given, str) and given.strip().lower() == "cv":
            return PENALTIES
        penalty = 0.0 if given is None else float(given)
        if isinstance(given, bool) or not 0 <= penalty <= 1e50:
            raise ValueError
        return (penalty,)

    try:
        parts = ridge.split(",") if isinstance(ridge, str) else np.ravel(np.array(ridge, object)).tolist()
        x, y = map(of_set, parts * 2 if len(parts) == 1 else parts)
    except (TypeError, ValueError):
        raise ComomentError(
            f'ridge is {ridge!r}. Give a penalty from 0 to 1e50, or "cv", or one of those for x and one for y.'
        ) from None
    return x, y
