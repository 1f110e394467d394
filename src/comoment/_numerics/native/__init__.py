"""Call the kernels, which Numba compiled to machine code when the package was built.

`compiler` and `linker` turn a module of `kernels` into an `image` for each of the `targets`. A wheel holds
those images. Where there are none, as in a checkout, `building` makes the one that is wanted.
"""

import ctypes
import functools
import itertools
import os
import pkgutil
import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from comoment._numerics.native.image import Image
from comoment._numerics.native.targets import running_target

_HEADER = object.__basicsize__  # the bytes before an object's own fields, which vary with Python's build
_Entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)
_is_array = np.ndarray.__instancecheck__

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A child must not inherit the lock from a thread that it does not have.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Kernel:
    """A `@kernel` function, named as "module.function", or once if both have that name. It runs without the GIL.

    The compiled code checks the type, rank and order of each array, far quicker than Python could.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._entry: Callable[[bytes], int] | None = None

    def __call__(self, *arguments: Any) -> None:
        entry = self._entry or self._load()
        if not all(map(_is_array, itertools.compress(arguments, self._takes_array))):
            raise TypeError(f"The kernel {self.name} was given something else in place of an array.")
        words = list(map(id, arguments))
        for place in self._number_places:
            words[place] = arguments[place]
        if not entry(self._pack(_HEADER, *words)):
            raise TypeError(f"The kernel {self.name} was given an array of the wrong type, rank or order.")

    def _load(self) -> Callable[[bytes], int]:
        module, _, function = self.name.partition(".")
        with _lock:
            image, start = _loaded(module)
        offset, formats = image.kernels[function or module]
        self._takes_array = [letter == "P" for letter in formats]
        self._number_places = [place for place, letter in enumerate(formats) if letter != "P"]
        self._pack = struct.Struct(f"q{formats}").pack
        entry = self._entry = _Entry(start + offset)
        return entry


def address(array: np.ndarray) -> int:
    """`array.ctypes.data`, in a fifth of the time: NumPy's stable ABI puts it just after the object header."""
    return ctypes.c_size_t.from_address(id(array) + _HEADER).value


@functools.cache
def _loaded(module: str) -> tuple[Image, int]:
    """A module's image, and the address at which it can be run."""
    target = running_target()
    try:
        image = Image.from_bytes(pkgutil.get_data(__name__, f"images/{target.file_name(module)}") or b"")
    except OSError:
        from comoment._numerics.native.building import cached_image

        image = cached_image(module, target)
    return image, image.load()
