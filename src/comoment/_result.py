"""What all results share: how they display, and how they become plain data."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from comoment._errors import ComomentError
from comoment._language import Phrase, speaking
from comoment._options import read_language
from comoment._reading import Reading
from comoment._report.document import Document, in_language

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from comoment._report.plots.request import Kinds, Request


def plain(value: Any) -> Any:
    """A value as JSON holds it: null for NaN, and infinities as strings."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        if math.isnan(value):
            return None
        return "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, Phrase):
        return str(value)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def frozen(array: np.ndarray) -> np.ndarray:
    array.setflags(write=False)
    return array


def _imported(library: str) -> Any:
    if library not in ("pandas", "polars"):
        raise ComomentError(f'library is "{library}". Choose "pandas" or "polars".')
    import importlib

    return importlib.import_module(library)


def _without_phrases(cells: Any) -> Any:
    """A frame holds only Python's own strings, so that it can be pickled for someone who lacks comoment."""
    if isinstance(cells, list | tuple) and Phrase in set(map(type, cells)):
        return [str(cell) if isinstance(cell, Phrase) else cell for cell in cells]
    return cells


def labelled_frame(
    labels: Mapping[str, Any], headings: Sequence[str], matrix: np.ndarray, library: str
) -> Any:
    """A matrix whose rows have `labels`: as the index in pandas, and as the first columns in Polars."""
    frames = _imported(library)
    if library == "pandas":
        index = frames.DataFrame(dict(labels)).set_index(list(labels)).index
        return frames.DataFrame(matrix, index, list(headings), copy=True)
    columns = {f"row_{name}" if name in headings else name: own for name, own in labels.items()}
    return frames.DataFrame(columns | dict(zip(headings, matrix.T)))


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


class Provenance(NamedTuple):
    """What a result was computed from."""

    details: Mapping[str, str] = {}
    """What a page lists under "What was read"."""
    paths: Sequence[str] = ()
    columns: Collection[str] = ()

    @classmethod
    def of(cls, reading: Reading | None, details: Mapping[str, str] = {}) -> "Provenance":
        return cls(details, reading.paths, reading.columns) if reading else cls(details)


class Result:
    """Prints as a report, displays in notebooks, and converts to a dict or a data frame.

    A subclass says what to show through the hooks below. It imports its report and its plots inside them,
    so that a fit that is never shown does not load them.
    """

    _exported: ClassVar[tuple[str, ...]]
    """The attributes that `to_dict` gives."""

    def _document(self) -> Document:
        """The report."""
        raise NotImplementedError

    def _apa_document(self) -> Document:
        """The tables for a paper."""
        from comoment._report.apa import restyled

        return restyled(self._document())

    def _columns(self) -> dict[str, Any]:
        """The main table, by column."""
        raise NotImplementedError

    def _csv_parts(self) -> Iterable[Mapping[str, Any]]:
        """The table of a CSV file, as runs of rows. A long one can be yielded a batch at a time."""
        return [self._columns()]

    def _plots(self, request: "Request") -> "Kinds":
        return {}

    def _provenance(self) -> Provenance:
        return Provenance()

    @property
    def _level(self) -> float:
        """The coverage of the intervals in its plots."""
        return 0.95

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data: what `--json` prints."""
        return {name: plain(getattr(self, name)) for name in self._exported}

    def to_frame(self, library: str = "pandas") -> Any:
        """The main table, as a "pandas" or a "polars" data frame."""
        columns = {str(name): _without_phrases(cells) for name, cells in self._columns().items()}
        return _imported(library).DataFrame(columns)

    def to_text(self, *, style: str = "full", lang: str | None = None) -> str:
        """The report as it prints, in the "full" or the "apa" style.

        `lang` is "en" or "ja", here and in every other rendering. By default COMOMENT_LANG decides, or else English.
        """
        return self._rendered(".txt", style, lang)

    def to_html(self, *, style: str = "full", lang: str | None = None) -> str:
        """The report as one page that needs no other file. The "apa" style has only a paper's tables."""
        return self._rendered(".html", style, lang)

    def to_markdown(self, *, style: str = "full", lang: str | None = None) -> str:
        """The report's tables and notes, in the "full" or the "apa" style."""
        return self._rendered(".md", style, lang)

    def to_latex(self, *, style: str = "full", lang: str | None = None) -> str:
        """The report's tables and notes as a whole LaTeX document, in the "full" or the "apa" style."""
        return self._rendered(".tex", style, lang)

    def write(
        self,
        path: str | os.PathLike[str],
        *,
        style: str = "full",
        lang: str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write the report as .html, .md, .tex, .txt, .csv or .json, as the file's extension says.

        A file that comoment did not write, or that has been edited since, is replaced only with `overwrite`.
        A .csv or .json file is for programs, and is the same in every language.
        """
        from comoment._files import writing
        from comoment._report import export, formats

        with speaking(read_language(lang)):
            extension = formats.extension_of(path)
            formats.checked_style(style, extension)
        _, paths, columns = self._provenance()
        with writing(path, overwrite=overwrite, inputs=paths, input_columns=() if paths else columns) as file:
            if extension == ".csv":
                export.write_csv(self._csv_parts(), file)
            elif extension == ".json":
                file.write(export.as_json(self.to_dict()).encode())
            else:
                file.write(self._rendered(extension, style, lang).encode())

    def plot(
        self, kind: str | Sequence[str] | None = None, *, lang: str | None = None, **options: Any
    ) -> "Figure":
        """A Matplotlib figure of the result. Save it with `.savefig(path)`, or open it with `.show()`.

        `kind` chooses panels: "data", "coefficients", "residuals" and "qq" for a regression, which draws
        "means", "effects", "leverage" and "order" only when they are named; "correlations", "loadings" and
        "variates" for a CCA. Points are at most `sample=2000` rows, chosen by `seed=0`.
        The other options are `level`, `terms`, `at`, `time`, `standardized`, `pairs` and `figsize`.
        """
        from comoment._report import plots

        with speaking(read_language(lang)):
            return plots.plot(self._plots, type(self).__name__, kind, {"level": self._level} | options)

    def _rendered(self, extension: str, style: str, lang: str | None) -> str:
        """What a file with that extension would hold."""
        from comoment._report import formats

        lang = read_language(lang)
        with speaking(lang):
            is_apa = formats.checked_style(style, extension) == "apa"
            document = in_language(self._apa_document() if is_apa else self._document(), lang)
            if extension != ".html" or is_apa:
                return formats.render(document, extension)
            from comoment._report import html, plots

            return html.render(document, plots.picture(self._plots, self._level), self._provenance().details)

    def __repr__(self) -> str:
        return self.to_text().removesuffix("\n")

    def _repr_html_(self) -> str:
        from comoment._report import html

        return html.notebook(in_language(self._document(), read_language(None)))


@dataclass(frozen=True, repr=False)
class WithExtras(Result):
    """A result followed by others in one report, as when a command is asked for tests or diagnostics too."""

    first: Result
    extras: Mapping[str, Result]

    def to_dict(self) -> dict[str, Any]:
        return self.first.to_dict() | {name: extra.to_dict() for name, extra in self.extras.items()}

    def _document(self) -> Document:
        return self._extended(self.first._document())

    def _apa_document(self) -> Document:
        return self._extended(self.first._apa_document())

    def _extended(self, report: Document) -> Document:
        blocks, notes = list(report.blocks), list(report.notes)
        for extra in self.extras.values():
            more = extra._document()
            blocks += [more.title, *more.facts, *more.blocks]
            notes += more.notes
        return report._replace(blocks=blocks, notes=notes)

    def _csv_parts(self) -> Iterable[Mapping[str, Any]]:
        return self.first._csv_parts()

    def _plots(self, request: "Request") -> "Kinds":
        return self.first._plots(request)

    def _provenance(self) -> Provenance:
        return self.first._provenance()

    @property
    def _level(self) -> float:
        return self.first._level
