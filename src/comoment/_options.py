"""Options that mean the same wherever they are passed: to an analysis, an interval or a plot."""

from numbers import Integral, Real

from comoment._errors import ComomentError, listed
from comoment._language import LANGUAGES, VARIABLE, phrase, requested_language


def whole_number(name: str, argument: object, least: int, most: int) -> int:
    if (
        isinstance(argument, bool)
        or not isinstance(argument, (int, Integral))
        or not least <= int(argument) <= most
    ):
        raise ComomentError(
            phrase(
                "{name} is {argument}. Give a whole number from {least} to {most:,}.",
                name=name,
                argument=repr(argument),
                least=least,
                most=most,
            )
        )
    return int(argument)


def read_flag(name: str, argument: object) -> bool:
    if type(argument) is bool:
        return argument
    import numpy as np  # here, so that --help does not wait for it

    if not isinstance(argument, int | np.bool_) or argument not in (0, 1):
        raise ComomentError(f"{name} is {argument!r}. Give True or False.")
    return bool(argument)


def read_seed(argument: object) -> int:
    return 0 if argument is None else whole_number("seed", argument, 0, 2**64 - 1)


def read_level(argument: object) -> float:
    if not (isinstance(argument, float | Real) and 0 < float(argument) < 1):
        raise ComomentError(
            phrase(
                "level is {argument}. Give a number between 0 and 1, such as 0.95.", argument=repr(argument)
            )
        )
    return float(argument)


def read_language(argument: str | None) -> str:
    """`lang=`, or without it the command's --lang, then COMOMENT_LANG, then English."""
    lang = requested_language() if argument is None else argument
    if lang not in LANGUAGES:
        source = VARIABLE if argument is None else "lang"
        raise ComomentError(
            phrase(
                "There is no wording for {source}={lang}. Choose from {languages}.",
                source=source,
                lang=repr(lang),
                languages=listed(LANGUAGES),
            )
        )
    return lang
