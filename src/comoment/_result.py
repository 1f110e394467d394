"""What all results share: how they display, and how they become plain data."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from comoment._errors import ComomentError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
    array.setflags(write=False)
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

    def to_html(self, *, style: str = "full") -> str:
        """The report as one page that needs no other file. The "apa" style has only a paper's tables."""
        return self._rendered(".html", style)

    def to_markdown(self, *, style: str = "full") -> str:
        """The report's tables and notes, in the "full" or the "apa" style."""
        return self._rendered(".md", style)

    def to_latex(self, *, style: str = "full") -> str:
        """The report's tables and notes as a whole LaTeX document, in the "full" or the "apa" style."""
        return self._rendered(".tex", style)

    def write(self, path: str | os.PathLike[str], *, style: str = "full") -> None:
        """Write the report as .html, .md, .tex, .txt, .csv or .json, as the file's extension says."""
        from comoment._report import formats

        formats.write(self, path, style)

    def plot(self, kind: str | Sequence[str] | None = None, **options: Any) -> "Figure":
        """A Matplotlib figure of the result. Save it with `.savefig(path)`, or open it with `.show()`.

        `kind` chooses panels: "data", "coefficients", "residuals" and "qq" for a regression; "correlations",
        "loadings" and "variates" for a CCA. Points are at most `sample=2000` rows, chosen by `seed=0`.
        The other options are `level`, `terms`, `standardized`, `pairs` and `figsize`.
        """
        from comoment._report import plots

        return plots.plot(self, kind, **options)

    def _rendered(self, extension: str, style: str) -> str:
        from comoment._report import formats

        return formats.render(self, extension, style)

    def __repr__(self) -> str:
        return self._rendered(".txt", "full").removesuffix("\n")

    def _repr_html_(self) -> str:
        from comoment._report import formats

        return formats.notebook(self)
