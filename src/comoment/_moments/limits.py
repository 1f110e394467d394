"""Refuse a job that would not fit in memory, before the memory is taken.

Each formula is of the whole job's peak, with its results, for k columns. Batches in flight take a fixed amount more.
"""

import math
import os
from collections.abc import Sequence

from comoment._errors import ComomentError, listed

_GB = 1 << 30
MOST_GROUPED_BYTES = 8 * _GB  # unless COMOMENT_MEMORY is set
_BATCHES = 400 << 20  # bytes to leave for them
_NEVER_REFUSED = 32 << 20  # bytes, for which it is not worth asking the system
_FEWER = "Use fewer {} or columns, or filter the rows and work in parts"


def summary_bytes(k: int) -> int:
    return 16 * k * k + 32 * k + 40


def group_bytes(k: int) -> int:
    return 16 * k * k + 160 * k + 400


def level_bytes(k: int) -> int:
    return 32 * k + 600


def response_bytes(k: int) -> int:
    return 160 * k + 600


def revisited_bytes(k: int) -> int:
    """Of a group whose rows are gone through again. Its factor and its projection are held, in padded rows."""
    return 160 * k * k + 600 * k + 800


def cluster_bytes(scores: int) -> int:
    return 40 * scores + 400


def check_groups(groups: int, width: int, by: Sequence[str], already: int = 0) -> None:
    """`already` is how many of them the job has made room for."""
    if shortfall := _shortfall(groups * group_bytes(width), already * summary_bytes(width)):
        noun = "folds" if by and by[-1].rstrip("_") == "fold" else "groups"
        raise _refusal(f"{_named(by)} makes {groups:,} groups or more, of {width:,} columns", shortfall, noun)


def check_folds(folds: int, width: int) -> None:
    """Each fold has a summary, and a root of half its size. The fit works on about twelve summaries more."""
    if shortfall := _shortfall((24 * folds + 192) * width * width):
        raise ComomentError(
            f"Each of the {folds:,} folds keeps a summary of {width:,} columns. {shortfall}. "
            "Use fewer folds, with folds= (--folds), or fewer columns."
        )


def check_levels_fit(levels: int, width: int, by: Sequence[str], already: int) -> None:
    if shortfall := _shortfall(levels * level_bytes(width), already * 24 * width):
        raise _refusal(
            f"{_named(by)} makes {levels:,} levels or more, of {width:,} columns", shortfall, "levels"
        )


def check_responses(responses: int, apart: int, groups: int, width: int) -> None:
    """Those that are `apart` have rows of their own, and so a whole summary."""
    need = groups * (responses * response_bytes(width) + apart * summary_bytes(width))
    if shortfall := _shortfall(need):
        job = f"There are {responses:,} responses on {width - 1:,} columns"
        job += f", in {groups:,} groups or folds" if groups > 1 else ""
        job += f", and {apart:,} or more have missing values" if apart else ""
        raise _refusal(job, shortfall, "responses")


def check_revisited(fits: int, width: int) -> None:
    if shortfall := _shortfall(fits * revisited_bytes(width)):
        job = f"Robust errors, intervals and diagnostics are for {fits:,} fits here, of {width:,} columns"
        raise _refusal(job, shortfall, "groups, responses")


def check_clusters_fit(clusters: int, scores: int, already: int) -> None:
    """Each has a score for every coefficient of every response."""
    if shortfall := _shortfall(clusters * cluster_bytes(scores), already * 8 * scores):
        job = f"There are {clusters:,} clusters or more over all the fits, with {scores:,} sums each"
        raise _refusal(job, shortfall, "clusters")


def check_memory(need: float, job: str, remedy: str) -> None:
    """For a job that reckons its own bytes."""
    if shortfall := _shortfall(int(need)):
        raise ComomentError(f"{job}. {shortfall}. {remedy}.")


def may_be_refused(need: int) -> bool:
    return _shortfall(need) is not None


def _shortfall(need: int, already: int = 0) -> str | None:
    """What stands in the way of a job, if anything does."""
    if need <= _NEVER_REFUSED:
        return None
    from comoment._moments.room import spare_bytes

    takes, limit = f"That takes {need / _GB:,.2f} GB", _limit_in_gb()
    if need > limit * _GB:
        return f"{takes}, past the limit of {limit:g} GB, which the variable COMOMENT_MEMORY sets"
    if need > (spare := spare_bytes() + already - min(_BATCHES, need)):
        return f"{takes}, and this process has only {max(spare, 0) / _GB:,.2f} GB to spare"
    return None


def _limit_in_gb() -> float:
    if not (setting := os.environ.get("COMOMENT_MEMORY")):
        return MOST_GROUPED_BYTES / _GB
    try:
        limit = float(setting.upper().removesuffix("B").removesuffix("G"))
    except ValueError:
        limit = math.nan
    if not limit > 0:
        raise ComomentError(f'COMOMENT_MEMORY is "{setting}". Give a number of gigabytes, such as 16.')
    return limit


def _named(by: Sequence[str]) -> str:
    return listed([name.rstrip("\u2060") for name in by])


def _refusal(job: str, shortfall: str, noun: str) -> ComomentError:
    return ComomentError(f"{job}. {shortfall}. {_FEWER.format(noun)}.")
