"""Lengthen, sort and widen a large array where it lies, since a copy would double the memory that a job takes.

The array must own its memory, and have no views: resizing it may move it.
"""

import math
from collections.abc import Callable

import numpy as np

_CELLS = 1 << 19  # that are copied at a time
_CACHE_LINE = 8  # doubles


def runs(count: int, cells_each: int) -> list[slice]:
    """Items a few at a time, so that work on them needs little memory."""
    size = max(_CELLS // max(cells_each, 1), 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def owned(array: np.ndarray) -> np.ndarray:
    """Itself, or a copy if it is a view."""
    return np.require(array, requirements=["C", "O", "W"])


def resize(array: np.ndarray, length: int) -> None:
    """New items are zeros. The system moves a large array's pages, and does not copy them."""
    if length != len(array):
        array.resize((length, *array.shape[1:]), refcheck=False)


def reorder(array: np.ndarray, order: np.ndarray) -> None:
    flat = array.reshape(len(array), math.prod(array.shape[1:]))
    width = max(_CELLS // max(len(array), 1), flat.shape[1] // 16, _CACHE_LINE)
    for start in range(0, flat.shape[1], width):
        flat[:, start : start + width] = flat[order, start : start + width]


def transform(array: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> None:
    """Replace the items by what `change` makes of them, which may have another shape."""
    old_shape, new_shape = array.shape, (len(array), *change(array[:0]).shape[1:])
    old_size, new_size = math.prod(old_shape), math.prod(new_shape)
    array.resize(max(old_size, new_size), refcheck=False)
    old, new = array[:old_size].reshape(old_shape), array[:new_size].reshape(new_shape)
    parts = runs(len(old), len(array) // max(len(old), 1))
    for run in reversed(parts) if new_size > old_size else parts:  # so that none is overwritten unread
        new[run] = change(old[run])
    del old, new
    array.resize(new_shape, refcheck=False)


def chosen(items: np.ndarray, places: np.ndarray, axis: int) -> np.ndarray:
    """`items.take`, in which −1 stands for zeros."""
    if not items.shape[axis]:
        return np.zeros((*items.shape[:axis], len(places), *items.shape[axis + 1 :]))
    taken = items.take(places, axis)
    taken.swapaxes(0, axis)[places < 0] = 0
    return taken
