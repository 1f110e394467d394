"""One or more files as a source of rows."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Literal

from comoment._errors import ComomentError, counted, listed
from comoment._names import expand, folded
from comoment._reading import ColumnReading, Reading
from comoment._sources.base import Kind, Source
from comoment._sources.files.options import WHITESPACE, Options, missing_markers
from comoment._sources.files.paths import Input, PathLike, expand_paths, is_pipe, label_of

if TYPE_CHECKING:
    import polars as pl

    from comoment._sources.files.table import Table
    from comoment._sources.files.values import Style

_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": WHITESPACE, " ": WHITESPACE}
_FORMATS = {
    "tsv": "csv",
    "text": "csv",
    "json": "jsonl",
    "ndjson": "jsonl",
    "feather": "arrow",
    "xls": "xlsx",
}
_MOST_NOTES = 6
_WITNESSES = 60  # files that are asked about an ambiguous column: two months of daily ones


def file(
    path: PathLike | Iterable[PathLike],
    *,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header: int | str | None = None,
    na: str | float | Iterable[str | float] | None = None,
    sheet: str | int | None = None,
    text: str | Iterable[str] | None = None,
    date_order: str | None = None,
    fill: bool = False,
    keep_totals: bool = False,
) -> "FileSource":
    """Files to use as data, with options for reading them. Whatever is not given is inferred.

    Args:
        path: A path, a glob, a list of those, or "-" for standard input.
        format: csv, parquet, arrow, jsonl, xlsx, sav, dta or sas7bdat.
        encoding: The text's encoding, such as "utf-8" or "cp932".
        delimiter: One character, "tab" or "whitespace".
        decimal: The decimal mark, "." or ",".
        thousands: The mark between thousands: ",", ".", " " or "'".
        header: The line of the column names, counted from 1, or "none".
        na: More values that stand for missing, such as -200 or "n.d.".
        sheet: A sheet's name, or its number counted from 1.
        text: Columns to read as labels, exactly as written.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
        fill: Whether a row that ends early has missing values, and is not refused.
        keep_totals: Whether a last row of totals counts as data.
    """
    line: int | Literal["none"] | None = "none" if header is False else header  # type: ignore[assignment]
    if isinstance(header, str):
        line = int(header) if header.isdecimal() else header.lower()  # type: ignore[assignment]
    options = Options(
        format=format and _FORMATS.get(format.lower(), format.lower()),
        encoding=encoding,
        delimiter=delimiter and _DELIMITERS.get(delimiter, delimiter),
        decimal=decimal,
        thousands=" " if thousands == "space" else thousands,
        header=line,
        na=missing_markers(_texts(na)),
        sheet=sheet,
        text=_texts(text),
        date_order=date_order and date_order.lower(),
        fill=fill,
        keep_totals=keep_totals,
    )
    return FileSource(expand_paths(path), options)


def _texts(given: object) -> tuple[str, ...]:
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(str(one).strip() for one in several if one is not None)


def _open(path: str, options: Options) -> "Table":
    """Open a file with the reader of its format. Only that reader's library is loaded."""
    file = Input(path)
    format = options.format or file.format()
    table: Table
    if format == "csv":
        from comoment._sources.files.delimited import Delimited

        table = Delimited(file, options)
    elif format == "jsonl":
        from comoment._sources.files.jsonl import JsonLines

        table = JsonLines(file, options)
    elif format == "xlsx":
        from comoment._sources.files.excel import Sheet

        table = Sheet(file, options)
    elif format in ("parquet", "arrow"):
        from comoment._sources.files.columnar import ColumnarFile
        from comoment._sources.files.table import TypedTable

        table = TypedTable(file, options, ColumnarFile(file, options, format))
    else:
        from comoment._sources.files.statistical import StatisticalFile
        from comoment._sources.files.table import TypedTable

        table = TypedTable(file, options, StatisticalFile(file, options, format))
    table.details = {
        "format": format + (f" ({file.compression})" if file.compression else ""),
        **table.details,
    }
    return table


class FileSource(Source):
    """The rows of some files, one file after another. The first file that has columns names them."""

    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self.paths, self.options = list(paths), options
        self.rereadable = not any(map(is_pipe, paths))
        self._kept: dict[str, tuple[object, Table]] = {}
        self._spent = False
        self._notes: dict[str, None] = {}
        self._read: dict[str, Style] = {}
        self._first = next((table for table in self._tables() if table.names), None) or self._refuse_empty()
        self.verbatim = expand(options.text, self._first.names, self._first.label)
        others = f" and {counted(len(paths) - 1, 'other file')}" if len(paths) > 1 else ""
        self.label = self._first.label + others
        self.schema = _Schema(self)
        self.index_columns = self._first.typed.index_columns if self._first.typed else ()

    def stated_kind(self, name: str) -> Kind:
        return self._first.typed.stated_kind(name) if self._first.typed else self.schema[name]

    def __repr__(self) -> str:
        return f"comoment.file({self.paths[0] if len(self.paths) == 1 else self.paths!r})"

    def tables(
        self, names: Sequence[str], labels: Collection[str] = ()
    ) -> Iterator["pl.DataFrame | dict[str, object]"]:
        from comoment._sources.files.remarks import remarks
        from comoment._sources.files.values import as_labels

        if self._spent:
            raise ComomentError(f"{self.label} can be read only once. Save it to a file first.")
        self._spent = not self.rereadable
        self._notes.clear()
        models: dict[str, Style] = {}
        for table in self._tables():
            if not table.names:
                self._notes[f"{table.label} is empty."] = None
                continue
            own = self._own_names(table, names)
            if table.typed:
                for batch in table.typed.tables(list(own.values()), [own[n] for n in own if n in labels]):
                    yield {name: batch[own[name]] for name in names}
                self._notes |= dict.fromkeys(table.typed.notes())
                continue
            models = models or {n: as_labels(self.style(n)) if n in labels else self.style(n) for n in names}
            styles = {own[name]: _adapted(model, table, own[name]) for name, model in models.items()}
            for frame in table.read(styles, partial(self._witnesses, table)):
                frame.columns = list(models)
                yield frame
            self._notes |= dict.fromkeys([*table.notes.values(), *remarks(table, styles)])
            self._read = {name: styles[own[name]] for name in models} | self._read

    def style(self, name: str) -> "Style":
        """How a column is written in the first file that has values in it."""
        from comoment._sources.files.values import VERBATIM, Style

        if name in self.verbatim:
            return VERBATIM
        has_rows = False
        for table in self._tables():
            if name in table.names:
                if (style := table.style(name)).kind:
                    return style
                has_rows = has_rows or table.expected_rows() != 0
        # As text, a column with nothing in it stays out of "every numeric column", whose rows it would empty.
        # The end of a pipe is yet to be seen, and numbers there must not become labels.
        seen = self.rereadable or self._first.complete
        return VERBATIM if has_rows and seen else Style(Kind.NUMBER)

    def reading(self, names: Sequence[str]) -> Reading:
        if self._first.typed:
            return Reading(
                tuple(self.paths), self._stated_options(), self._first.typed.reading(names).columns
            )
        columns = {}
        for name in names:
            style = self._read.get(name) or self.style(name)
            columns[name] = ColumnReading(
                self.schema[name],
                unit=style.unit,
                decimal=style.form if style.kind is Kind.NUMBER else None,
                date_order=style.form if style.kind is Kind.TIME else None,
            )
        return Reading(tuple(self.paths), self._stated_options(), columns)

    def following(self, earlier: Reading) -> "FileSource":
        options = Options(**{**earlier.options, **self._stated_options()})
        return self if options == self.options else FileSource(self.paths, options)

    def _stated_options(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self.options).items() if value}

    def details(self) -> dict[str, str]:
        from comoment._sources.files.remarks import conventions

        files = {"files": f"{len(self.paths):,}"} if len(self.paths) > 1 else {}
        return files | self._first.details | conventions(self._read, self.options)

    def notes(self) -> list[str]:
        notes = list(dict.fromkeys([*self._first.notes.values(), *self._notes]))
        if len(notes) > _MOST_NOTES + 1:
            notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES:,} more such notes about the files."]
        return notes

    def expected_rows(self) -> int | None:
        rows = self._first.expected_rows()
        if rows is None or len(self.paths) == 1 or not self.rereadable:
            return rows
        return rows * sum(map(os.path.getsize, self.paths)) // os.path.getsize(self._first.file.path)

    def _tables(self) -> Iterator["Table"]:
        """Each file, opened when it is reached. The first few stay open until they change."""
        for path in self.paths:
            stamp = None if is_pipe(path) else ((stat := os.stat(path)).st_mtime_ns, stat.st_size)
            if path in self._kept and self._kept[path][0] == stamp:
                yield self._kept[path][1]
                continue
            table = _open(path, self.options)
            if stamp is None or path in self._kept or len(self._kept) < 2:
                self._kept[path] = stamp, table
            yield table

    def _witnesses(self, asking: "Table") -> Iterator["Table"]:
        return (table for table in islice(self._tables(), _WITNESSES) if table.file.path != asking.file.path)

    def _own_names(self, table: "Table", names: Collection[str]) -> dict[str, str]:
        """What a file calls these columns, allowing for case and spacing."""
        present = set(table.names)
        spellings = {} if present >= set(names) else {folded(name): name for name in table.names}
        own = {name: name if name in present else spellings.get(folded(name)) for name in names}
        if absent := [name for name in names if own[name] is None]:
            raise ComomentError(
                f"{table.label} has no column {listed(absent)}, which {self._first.label} has. "
                f"It has {listed(table.names, 20)}. Leave out the file or the column."
            )
        return {name: str(own[name]) for name in names}

    def _refuse_empty(self) -> "Table":
        raise ComomentError(f"{label_of(self.paths[0])} is empty. Check the step that wrote it.")


def _adapted(model: "Style", table: "Table", name: str) -> "Style":
    """A file's own way of writing a column, where the result has the same meaning as in the other files."""
    if model.kind in (Kind.TEXT, Kind.CATEGORY, Kind.OTHER):
        return model
    style = table.style(name, model.kind)
    return replace(style, kind=model.kind, unit=model.unit or style.unit)


class _Schema(Mapping[str, Kind]):
    """Finds a column's kind when it is asked for, so that a wide file costs only the columns in use."""

    def __init__(self, source: FileSource) -> None:
        self._source = source
        self._kinds: dict[str, Kind | None] = dict.fromkeys(source._first.names)

    def __getitem__(self, name: str) -> Kind:
        kind = self._kinds[name] = self._kinds[name] or self._source.style(name).kind or Kind.OTHER
        return kind

    def __contains__(self, name: object) -> bool:
        return name in self._kinds

    def __iter__(self) -> Iterator[str]:
        return iter(self._kinds)

    def __len__(self) -> int:
        return len(self._kinds)
