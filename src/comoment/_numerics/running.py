"""Sums that are a running total, and so are widened, lengthened and sorted where they lie.

A function that returns sums uses up those that it is given.
"""

import numpy as np

from comoment._numerics import in_place
from comoment._numerics.in_place import chosen
from comoment._numerics.sums import Sums


def started_from(first: Sums) -> Sums:
    """A total that shares no memory with its first part."""
    return Sums(*[array.copy() for array in first])


def with_columns(total: Sums, places: np.ndarray) -> Sums:
    """The chosen columns, in order. −1 stands for a column of zeros."""
    total = _owned(total)
    in_place.transform(total.centre, lambda own: chosen(own, places, 1))
    in_place.transform(total.cross, lambda own: chosen(chosen(own, places, 1), places, 2))
    return total


def with_room_for(total: Sums, groups: int) -> Sums:
    total = _owned(total)
    for array in total:
        in_place.resize(array, groups)
    return total


def reorder_groups(total: Sums, order: np.ndarray) -> None:
    for array in total:
        in_place.reorder(array, order)


def _owned(total: Sums) -> Sums:
    return Sums(*map(in_place.owned, total))
