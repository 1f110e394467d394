"""One or more files as a source of rows, understood once for all of them."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from comoment._cells.styles import VERBATIM, Style, as_labels, infer
from comoment._errors import ComomentError, counted, listed
from comoment._language import phrase
from comoment._names import expand, folded
from comoment._reading import ColumnReading, Kind, Reading
from comoment._sources import forks
from comoment._sources.base import Batch, Schema, Source, original_of
from comoment._sources.batches import length
from comoment._sources.files.formats import Opened, opened
from comoment._sources.files.options import ReadOptions, option
from comoment._sources.files.partitions import partitions_of
from comoment._sources.files.paths import Input, is_pipe
from comoment._sources.files.remarks import FigureWatch, about_styles, conventions
from comoment._sources.files.rereading import KeptReading
from comoment._sources.files.table import TextTable
from comoment._sources.files.typed import TypedFile, without_codes

_MOST_NOTES = 6
_WITNESSES = 60  # files that are asked about an ambiguous column: two months of daily ones
_WATCHED_CELLS = 2**16


class FileSource(Source):
    """The rows of some files, one file after another. The first file that has columns names them."""

    def __init__(
        self,
        paths: Sequence[str],
        options: ReadOptions,
        earlier: Reading | None = None,
        pipes: Mapping[str, Input] | None = None,
    ) -> None:
        """`earlier` is how a previous run read such files. `pipes` are those of the paths that are open already."""
        forks.check_polars_works("a file")
        self.paths, self.options = list(paths), options
        self._earlier = earlier.columns if earlier else {}
        self._pipes = dict(pipes) if pipes else {path: Input(path) for path in paths if is_pipe(path)}
        self.rereadable = not self._pipes
        self._was_read = False
        self._kept_reading: KeptReading | None = None
        self._kept: dict[str, tuple[object, Opened]] = {}
        self._formats: dict[str, str] = {}
        self._notes: dict[str, None] = {}
        self._styles: dict[str, Style] = {}
        """What the files have shown of the columns in use."""
        self._witnessed: dict[str, str | None] = {}
        self._declared = _codes_of_all(self._earlier)
        self._first_path, self._first = self._first_with_columns()
        if isinstance(self._first, TextTable):
            self._declared += self._first.declared_missing
        self._partitions = partitions_of(self.paths, self._first.names)
        names = dict.fromkeys([*self._first.names, *self._partitions])
        self.verbatim = expand(options.text, names, self._first.label) if options.text else ()
        self._numbers = expand(options.numbers, names, self._first.label) if options.numbers else ()
        self.label = self._first.label
        if len(paths) > 1:
            self.label = phrase(
                "{first} and {other_files}",
                first=self.label,
                other_files=counted(len(paths) - 1, "other file"),
            )
        self.schema = Schema(names, lambda name: self._style(name).kind or Kind.OTHER)
        constant = [name for name, partition in self._partitions.items() if not partition.varies]
        row_labels = list(self._first.names)[:1] if options.row_labels else []
        self.index_columns = list(dict.fromkeys([*row_labels, *self._first.index_columns, *constant]))
        if typed := [name for name in self._numbers if self.schema[name] is not Kind.NUMBER]:
            raise ComomentError(
                f"{option('numbers')} cannot change {listed(typed)}, whose type {self.label} "
                "or another option states. Leave the column out of the option."
            )

    def __repr__(self) -> str:
        return f"comoment.file({self.paths[0] if len(self.paths) == 1 else self.paths!r})"

    def stated_kind(self, name: str) -> Kind:
        if name in self._partitions:
            return Kind.TEXT if name in self.verbatim else self._partitions[name].stated_kind
        if not isinstance(self._first, TextTable):
            return self._stated_by_typed_files(self._first, name)
        # Like labels, periods such as 2020Q1 are analysed only by name.
        style = self._style(name)
        is_period = style.respelled and not style.whole
        return Kind.TEXT if is_period else self.schema[name]

    def tables(self, names: Sequence[str], labels: Collection[str] = ()) -> Iterator[Batch]:
        if kept := self._kept_reading:
            return kept.tables(names, labels)
        return self.tables_with_originals(names, labels, ())

    @contextlib.contextmanager
    def read_twice(self) -> Iterator[None]:
        if self.rereadable and isinstance(self._first, TextTable):
            read = partial(self.tables_with_originals, originals=())
            self._kept_reading = KeptReading(read, self.expected_rows())
        try:
            yield
        finally:
            self._kept_reading = None

    def tables_with_originals(
        self, names: Sequence[str], labels: Collection[str], originals: Sequence[str]
    ) -> Iterator[Batch]:
        forks.check_polars_works(self.label)
        if self._was_read and not self.rereadable:
            raise ComomentError(f"{self.label} can be read only once. Save it to a file first.")
        self._was_read = True
        self._notes.clear()
        watches: dict[str, FigureWatch] = defaultdict(FigureWatch)
        figures = [name for name in names if name not in labels and self.stated_kind(name) is Kind.NUMBER]
        # A typed file is read as fast as it could be searched, so only the start of each batch is.
        is_typed = not isinstance(self._first, TextTable)
        most_watched = _WATCHED_CELLS // max(len(figures), 1) + 1 if is_typed else None
        is_partitioned = not self._partitions.keys().isdisjoint([*names, *originals])
        for batch in (self._partitioned_batches if is_partitioned else self._batches)(
            names, labels, originals
        ):
            for name in figures:
                watches[name].watch(batch[name], most_watched)
            yield batch
        for name, watch in watches.items():
            notes = [watch.about_codes(name), None if name in self._numbers else watch.about_days(name)]
            self._notes |= dict.fromkeys(filter(None, notes))

    def reading(self, names: Sequence[str]) -> Reading:
        if isinstance(self._first, TextTable):
            columns: Mapping[str, ColumnReading] = {name: self._column_reading(name) for name in names}
        else:
            in_files = self._first.reading([name for name in names if name not in self._partitions]).columns
            columns = {name: in_files.get(name) or ColumnReading(self.schema[name]) for name in names}
        return Reading(tuple(self.paths), self.options.stated(), columns)

    def following(self, earlier: Reading) -> "FileSource":
        inherited = {name: value for name, value in earlier.options.items() if hasattr(self.options, name)}
        if self.options.decimal_mark:  # The two marks are stated together.
            inherited |= {"decimal": None, "thousands": None}
        columns = {folded(name): name for name in self.schema}
        for key in ("text", "numbers"):
            inherited[key] = tuple(
                name for name in inherited.get(key, ()) if folded(name) in columns or set(name) & set(",*?")
            )
        na = tuple(dict.fromkeys([*inherited.get("na", ()), *self.options.na]))
        options = ReadOptions(**{**inherited, **self.options.stated(), "na": na})
        # PRICE stands for price, and so it has that column's unit and marks.
        respelled = {columns.get(folded(name), name): own for name, own in earlier.columns.items()}
        earlier = Reading(earlier.paths, earlier.options, respelled | dict(earlier.columns))
        return FileSource(self.paths, options, earlier, self._pipes)

    def details(self) -> dict[str, str]:
        details = {phrase("files"): f"{len(self.paths):,}"} if len(self.paths) > 1 else {}
        details[phrase("format")] = self._formats[self._first_path]
        if not isinstance(self._first, TextTable):
            return details | self._first.details() | conventions({}, self.options)
        if "sheet" not in self._first.details:
            details[phrase("encoding")] = self._first.encoding.name if self._first.encoding else "ascii"
        return details | self._first.details | conventions(self._styles, self._first.options)

    def notes(self) -> list[str]:
        notes = list(dict.fromkeys([*_notes_of(self._first), *self._notes]))
        if len(notes) > _MOST_NOTES + 1:
            # What is said of a column matters more than one more file's footnote.
            notes.sort(key=lambda note: ": skipped " in note and not note.startswith(self._first.label))
            notes[_MOST_NOTES:] = [
                phrase("There are {count:,} more such notes about the files.", count=len(notes) - _MOST_NOTES)
            ]
        return notes

    def expected_rows(self) -> int | None:
        rows = self._first.expected_rows()
        if rows is None or len(self.paths) == 1 or not self.rereadable:
            return rows
        return rows * sum(map(os.path.getsize, self.paths)) // os.path.getsize(self._first_path)

    def _batches(
        self, names: Sequence[str], labels: Collection[str], originals: Sequence[str]
    ) -> Iterator[Batch]:
        for at, path in enumerate(self.paths):
            table = self._opened(path)
            yield from self._batches_of(table, names, labels, originals)
            has_several_more = self.rereadable and len(self.paths) - at > 2
            if has_several_more and isinstance(table, TextTable) and table.can_be_joined():
                yield from self._batches_like(table, self.paths[at + 1 :], names, labels, originals)
                return
            if has_several_more and isinstance(table, TypedFile) and table.names:
                own = self._own_names(table, [*names, *originals])
                for part in table.with_files_like_it(self.paths[at + 1 :], set(own.values())):
                    later = self._opened(part) if isinstance(part, str) else part
                    yield from self._batches_of(later, names, labels, originals)
                return

    def _batches_like(
        self,
        model: TextTable,
        paths: Sequence[str],
        names: Sequence[str],
        labels: Collection[str],
        originals: Sequence[str],
    ) -> Iterator[Batch]:
        """The rows of the remaining files, of which those that start like the model are read together."""
        from comoment._sources.files.joining import joined

        own = self._own_names(model, [*names, *originals])
        styles = {own[name]: self._style_in(model, name, own[name], name in labels) for name in names}
        for part in joined(model, styles, [own[name] for name in originals], paths):  # type: ignore[arg-type]
            if not isinstance(part, str):
                yield _renamed(part, own, names, originals)
                continue
            yield from self._batches_of(self._opened(part), names, labels, originals)
            for name in names:  # The model may have had only whole numbers.
                if styles[own[name]].form is None and name not in labels and self._style(name).form == ".":
                    styles[own[name]] = replace(styles[own[name]], form=".", whole=False)
        self._notes |= dict.fromkeys(_notes_of(model))

    def _partitioned_batches(
        self, names: Sequence[str], labels: Collection[str], originals: Sequence[str]
    ) -> Iterator[Batch]:
        # One of the files' own columns must be read, to count the rows.
        in_files = [name for name in names if name not in self._partitions] or list(self.schema)[:1]
        originals_in_files = [name for name in originals if name not in self._partitions]
        for path in self.paths:
            for batch in self._batches_of(self._opened(path), in_files, labels, originals_in_files):
                rows = length(batch)
                for name in self._partitions.keys() & names:
                    column = without_codes(self._partitions[name].series(path, rows), self.options.na)
                    batch[name] = column.labels if name in self.verbatim else column
                for name in self._partitions.keys() & originals:
                    batch[original_of(name)] = self._partitions[name].series(path, rows)
                yield {name: batch[name] for name in [*names, *map(original_of, originals)]}

    def _stated_by_typed_files(self, first: TypedFile, name: str) -> Kind:
        """A file in which a column is empty may give it no type, which is taken for text."""
        kind = first.stated_kind(name)
        if kind is Kind.TEXT and len(self.paths) > 1 and first.is_empty(name):
            for table in map(self._opened, self.paths):
                if name in table.names and not isinstance(table, TextTable) and not table.is_empty(name):
                    return table.stated_kind(name)
        return kind

    def _batches_of(
        self, table: Opened, names: Sequence[str], labels: Collection[str], originals: Sequence[str] = ()
    ) -> Iterator[Batch]:
        if not table.names:
            self._notes[phrase("{table} is empty.", table=table.label)] = None
            return
        own = self._own_names(table, [*names, *originals])
        if isinstance(table, TextTable):
            styles = {own[name]: self._style_in(table, name, own[name], name in labels) for name in names}
            witness = partial(self._witness, {own[name]: name for name in names})
            batches = table.read(styles, witness, [own[name] for name in originals])
        else:
            batches = table.tables(list(own.values()), [own[name] for name in names if name in labels])
        for batch in batches:
            yield _renamed(batch, own, names, originals)
        self._notes |= dict.fromkeys(_notes_of(table))
        if isinstance(table, TextTable):
            self._notes |= dict.fromkeys(about_styles({name: styles[own[name]] for name in names}))
            for name in set(names).difference(labels):
                known, found = self._style(name), styles[own[name]]
                form = None if own[name] in table.presumed else found.form
                self._styles[name] = replace(known, form=known.form or form, unit=known.unit or found.unit)

    def _style(self, name: str) -> Style:
        """How a column is written in the first file that has values in it."""
        if name not in self._styles:
            style = VERBATIM if name in self.verbatim else self._first_style(name)
            earlier = self._earlier.get(name)
            if earlier and earlier.kind is style.kind is Kind.NUMBER and (earlier.unit or style.unit == "%"):
                style = replace(style, unit=earlier.unit, bare=False)
            elif earlier and earlier.kind is Kind.TIME and style.may_be_dates:
                style = Style(Kind.TIME, respelled=True, whole=style.whole)
            self._styles[name] = style
        return self._styles[name]

    def _first_style(self, name: str) -> Style:
        if name in self._partitions:
            return Style(self._partitions[name].kind)
        has_rows = False
        for table in map(self._opened, self.paths):
            if name in table.names:
                if isinstance(table, TextTable):
                    style = self._own_style(table, name, name, Kind.NUMBER if name in self._numbers else None)
                else:
                    style = Style(None if table.is_empty(name) else table.schema[name])
                if style.kind:
                    return self._dates_across_files(name, style) if style.may_be_dates else style
                has_rows = has_rows or table.expected_rows() != 0
        # As text, a column with nothing in it stays out of "every numeric column", whose rows it would empty.
        # The end of a long pipe is yet to be seen, and numbers there must not become labels.
        all_seen = all(pipe.can_peek_to_end() for pipe in self._pipes.values())
        return VERBATIM if has_rows and all_seen else Style(Kind.NUMBER)

    def _dates_across_files(self, name: str, first: Style) -> Style:
        """The file of one day cannot show that 20230113 is a date, but those of several months can."""
        tables = self._text_tables(name, self.paths[:: len(self.paths) // _WITNESSES + 1])
        pooled = infer(
            [cell for table in tables for cell in set(table.evidence(name))], self.options, name=name
        )
        return pooled if pooled.respelled else first

    def _text_tables(self, name: str, paths: Sequence[str]) -> Iterator[TextTable]:
        tables = map(self._opened, paths)
        return (table for table in tables if isinstance(table, TextTable) and name in table.names)

    def _own_style(self, table: TextTable, name: str, own: str, kind: Kind | None) -> Style:
        style = table.style(own, kind)
        return replace(style, may_be_dates=False) if name in self._numbers else style

    def _style_in(self, table: TextTable, name: str, own: str, is_label: bool) -> Style:
        """A file's own way of writing a column, where the result has the same meaning as in the other files."""
        model = self._style(name)
        if model.kind not in (Kind.NUMBER, Kind.TIME, Kind.BOOLEAN):
            return model if model.kind is Kind.TEXT else VERBATIM
        style = self._own_style(table, name, own, model.kind)
        # A currency may be left out, but 16% cannot join 10 and 12.
        unit = model.unit or (None if style.unit == "%" else style.unit)
        if (style.kind, style.unit) != (model.kind, unit):
            style = replace(style, kind=model.kind, unit=unit)
        return as_labels(style) if is_label else style

    def _witness(self, names: Mapping[str, str], own: str) -> str | None:
        """The form that the other files prove for a column, or that it had in the earlier run."""
        name = names[own]
        if name not in self._witnessed:
            kind, earlier = self._style(name).kind, self._earlier.get(name, ColumnReading(Kind.OTHER))
            styles = (table.style(name) for table in self._text_tables(name, self.paths[:_WITNESSES]))
            proved = next((style.form for style in styles if style.kind is kind and style.form), None)
            self._witnessed[name] = proved or earlier.decimal or earlier.date_order
        return self._style(name).form or self._witnessed[name]

    def _column_reading(self, name: str) -> ColumnReading:
        style, earlier = self._style(name), self._earlier.get(name, ColumnReading(Kind.OTHER))
        if style.kind is Kind.NUMBER:
            missing = tuple(dict.fromkeys(self._declared))
            return ColumnReading(
                style.kind, missing=missing, unit=style.unit, decimal=style.form or earlier.decimal
            )
        order = style.form if style.kind is Kind.TIME and not style.is_clock else None
        return ColumnReading(self.schema[name], date_order=order or earlier.date_order)

    def _first_with_columns(self) -> tuple[str, Opened]:
        for path in self.paths:
            if (table := self._opened(path)).names:
                return path, table
        raise ComomentError(f"{self._input(self.paths[0]).label} is empty. Check the step that wrote it.")

    def _input(self, path: str) -> Input:
        return self._pipes.get(path) or Input(path)

    def _opened(self, path: str) -> Opened:
        """A file's table. The first few stay open until they change."""
        stamp = None if path in self._pipes else _stamp(path)
        if path in self._kept and self._kept[path][0] == stamp:
            return self._kept[path][1]
        options = self.options
        if self._declared:
            options = replace(options, na=(*options.na, *self._declared))
        file = self._input(path)
        table = opened(file, options)
        packed = f" ({file.compression})" if file.compression else ""
        self._formats[path] = (options.format or file.format()) + packed
        if stamp is None or path in self._kept or len(self._kept) < 2:
            self._kept[path] = stamp, table
        return table

    def _own_names(self, table: Opened, names: Collection[str]) -> dict[str, str]:
        """What a file calls these columns, allowing for case and spacing."""
        present = set(table.names)
        if _is_headerless(table) and _is_headerless(self._first) and present != set(self._first.names):
            raise ComomentError(
                f"{table.label} has {counted(len(present), 'column')}, but {self._first.label} has "
                f"{len(self._first.names)}, and without names they cannot be matched. Leave out the file."
            )
        spellings = {} if present.issuperset(names) else {folded(name): name for name in table.names}
        if absent := [name for name in names if name not in present and folded(name) not in spellings]:
            raise ComomentError(
                f"{table.label} has no column {listed(absent)}, which {self._first.label} has. "
                f"It has {listed(table.names, 20)}. Leave out the file or the column."
            )
        return {name: name if name in present else spellings[folded(name)] for name in names}


def _renamed(batch: Batch, own: Mapping[str, str], names: Sequence[str], originals: Sequence[str]) -> Batch:
    """From a file's `own` spellings to those of the first file."""
    carried = {original_of(name): batch[original_of(own[name])] for name in originals}
    return {name: batch[own[name]] for name in names} | carried


def _codes_of_all(columns: Mapping[str, ColumnReading]) -> tuple[str, ...]:
    """The codes for missing that every column of numbers had, as when a line above the table states them."""
    codes = [set(column.missing) for column in columns.values() if column.kind is Kind.NUMBER]
    return tuple(sorted(set.intersection(*codes))) if codes else ()


def _is_headerless(table: Opened) -> bool:
    return isinstance(table, TextTable) and table.details.get("header") == "none"


def _notes_of(table: Opened) -> Collection[str]:
    if isinstance(table, TextTable):
        return [*table.notes.values(), *table.column_notes.values()]
    return table.notes()


def _stamp(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError as error:
        raise ComomentError(f"{path} cannot be read: {error.strerror}. Check the file.") from None
    return status.st_mtime_ns, status.st_size
