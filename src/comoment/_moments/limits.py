"""Refuse a job that would not fit in memory, before the memory is taken."""

from collections.abc import Sequence

from comoment._errors import ComomentError, listed

MOST_GROUPED_BYTES = 8 << 30


def check_groups(groups: int, width: int, by: Sequence[str]) -> None:
    _check(groups, 16 * width * width + 32 * width + 40, "groups", width, by)


def check_folds(folds: int, width: int) -> None:
    """Each fold has a summary, and a root of half its size. The fit works on about twelve summaries more."""
    most = max(int((MOST_GROUPED_BYTES / (16 * width * width) - 12) / 1.5), 0)
    if folds > most:
        raise ComomentError(
            f"Each of the {folds:,} folds keeps a summary of {width:,} columns, and only {most:,} fit in the limit of "
            f"{MOST_GROUPED_BYTES >> 30} GB. Ask for fewer with folds= (--folds), or use fewer columns."
        )


def check_levels(levels: int, width: int, by: Sequence[str]) -> None:
    _check(levels, 24 * width + 24, "levels", width, by)


def _check(count: int, bytes_each: int, noun: str, width: int, by: Sequence[str]) -> None:
    most = MOST_GROUPED_BYTES // bytes_each
    if count > most:
        raise ComomentError(
            f"{listed(by)} makes {count:,} {noun} or more, and with {width:,} columns the limit is {most:,} "
            f"({MOST_GROUPED_BYTES >> 30} GB). Use fewer {noun} or columns, or filter the rows and work in parts."
        )


def check_responses(responses: int, apart: int, groups: int, width: int) -> None:
    pass
