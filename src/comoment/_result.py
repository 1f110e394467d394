"""What all results share: how they display, and how they become plain data."""

import math
import os
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from comoment._errors import ComomentError


def plain(value: Any) -> Any:
    """A value as JSON holds it: null for NaN, and infinities as strings."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


class Record:
    """A dataclass whose fields can also be read as `record["name"]`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def keys(self) -> Iterator[str]:
        return iter(self.__dataclass_fields__)

    __iter__ = keys

    def __getitem__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise KeyError(name)
        return getattr(self, name)

    def to_dict(self) -> dict[str, Any]:
        return {name: plain(self[name]) for name in self}


class Result:
    """Prints as a report, displays in notebooks, and converts to a dict or a data frame."""

    _exported: ClassVar[tuple[str, ...]]

    def _columns(self) -> dict[str, Any]:
        """The main table, by column."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data: what `--json` prints."""
        return {name: plain(getattr(self, name)) for name in self._exported}

    def to_frame(self, library: str = "pandas") -> Any:
        """The main table, as a "pandas" or a "polars" data frame."""
        if library not in ("pandas", "polars"):
            raise ComomentError(f'library is "{library}". Choose "pandas" or "polars".')
        import importlib

        return importlib.import_module(library).DataFrame(self._columns())

    def write(self, path: str | os.PathLike[str], *, style: str = "full") -> None:
        """Write the report in the format that the file's extension names."""
        from comoment._report import formats

        formats.write(self, path, style)

    def __repr__(self) -> str:
        from comoment._report import formats

        return formats.text(self)

    def _repr_html_(self) -> str:
        from comoment._report import formats

        return formats.notebook(self)
