"""One opened file: its cells, and the style of each of its columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from comoment._errors import ComomentError
from comoment._sources.base import Kind, Source
from comoment._sources.files.options import Options, option
from comoment._sources.files.paths import Input
from comoment._sources.files.values import Style, Unreadable, convert, infer

Styles = Mapping[str, Style | None]
"""The columns to read. A style allows a reader to parse the column itself; None asks for its cells."""

_WITNESSES = 50  # how many other columns or files are asked about an ambiguous column


class Cells(NamedTuple):
    """Some rows as they are written, and the line of each."""

    frame: pl.DataFrame
    line: Callable[[int], int]


class Table(ABC):
    """One opened file. A format supplies `sample` and `cells`; reading the cells is the same for all."""

    names: Sequence[str]
    declared = False
    """Whether the file states its types, so that its text is only ever text."""
    typed: Source | None = None
    """The file as a source of its own, if it states its types."""
    complete = False
    """Whether `sample` is the whole column."""
    presumes_point = True
    """Whether 1.234 is a decimal unless something says otherwise."""

    def __init__(self, file: Input, options: Options) -> None:
        self.file, self.label, self.options = file, file.label, options
        self.details: dict[str, str] = {}
        self.notes: dict[str, str] = {}
        """By subject, so that a second reading adds nothing."""
        self._styles: dict[str, Style] = {}
        self._later: dict[str, pl.Series] | None = None

    @abstractmethod
    def sample(self, name: str) -> pl.Series:
        """The first cells of a column."""

    @abstractmethod
    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        """All rows of these columns. To `peek` leaves a pipe unread, so it may not reach the end."""

    @abstractmethod
    def expected_rows(self) -> int | None:
        """About how many rows there are."""

    def where(self, line: int) -> str:
        """A line, as the user would look for it."""
        return f"{'row' if self.declared else 'line'} {line}"

    def style(self, name: str, kind: Kind | None = None) -> Style:
        """How a column is written, given its `kind` if another file has shown that."""
        if name not in self._styles:
            cells = self.sample(name)
            style = infer(cells, self.options, Kind.TEXT if self.declared else None)
            if style.kind is None and not (self.complete or self.declared):
                style = infer(self._first_values().get(name, cells), self.options)
            self._styles[name] = replace(style, missing=(), lone=None, bare=True) if self.declared else style
        style = self._styles[name]
        if kind is None or kind is style.kind:
            return style
        if self.sample(name).dtype not in (pl.String, pl.Null):
            raise ComomentError(
                f'{self.label}: column "{name}" has the type {style.dtype}, but it is a {kind.value} column '
                "in an earlier file. Give it one type, or read the files separately."
            )
        return infer(self.sample(name).cast(pl.String), self.options, kind)

    def read(
        self, styles: dict[str, Style], others: Callable[[], Iterable["Table"]]
    ) -> Iterator[pl.DataFrame]:
        """The values of these columns. `others` gives the files read with this one."""
        for cells in self.cells(styles):
            if cells.frame.height:
                yield pl.DataFrame([self._column(cells, name, styles, others) for name in styles])

    def _column(
        self, cells: Cells, name: str, styles: dict[str, Style], others: Callable[[], Iterable["Table"]]
    ) -> pl.Series:
        column = cells.frame[name]
        while True:
            try:
                return convert(column, styles[name], self.options).alias(name)
            except Unreadable as trouble:
                form = self._settle(name, column, styles[name], others) if trouble.ambiguous else None
                if form is None:
                    place = f'{self.label}, {self.where(cells.line(trouble.row))}: column "{name}"'
                    explain = _ambiguity if trouble.ambiguous else _misfit
                    raise ComomentError(
                        f"{place} {explain(name, column[trouble.row], styles[name])}"
                    ) from None
                styles[name] = replace(styles[name], form=form)
                if name in self._styles and self._styles[name].kind is styles[name].kind:
                    self._styles[name] = replace(self._styles[name], form=form)

    def _settle(
        self, name: str, cells: pl.Series, style: Style, others: Callable[[], Iterable["Table"]]
    ) -> str | None:
        """The form of an ambiguous column, from the rest of it, the other columns or the other files."""
        kind = style.kind or Kind.NUMBER
        if form := infer(cells, self.options, kind).form:
            return form
        for later in () if self.complete else self.cells({name: None}, peek=True):
            if form := infer(later.frame[name], self.options, kind).form:
                return form
        beside = (infer(self.sample(other), self.options) for other in self.names[:_WITNESSES])
        forms = {other.form for other in beside if other.kind is kind and other.form}
        commas = cells.str.contains("[,，]").any()
        if kind is Kind.NUMBER and self.presumes_point and not commas and forms != {","}:
            return "."
        # Between commas, a lone column such as "1,2" is as likely a list as a sign that 1.234 is a thousand.
        if len(forms) == 1 and (commas or kind is Kind.TIME or self.details.get("delimiter") != "comma"):
            return forms.pop()
        for table in others():
            if name in table.names and (other := table.style(name)).kind is kind and other.form:
                return other.form
        return None

    def _first_values(self) -> dict[str, pl.Series]:
        """The first cells that hold something, for all the columns whose samples hold nothing."""
        if self._later is None:
            self._later = {}
            empty = [name for name in self.names if infer(self.sample(name), self.options).kind is None]
            for cells in self.cells(dict.fromkeys(empty), peek=True):
                for name in set(empty) - set(self._later):
                    if infer(values := cells.frame[name].drop_nulls(), self.options).kind:
                        self._later[name] = values
                if len(self._later) == len(empty):
                    break
        return self._later


class TypedTable(Table):
    """A file that reads itself, among the files of a glob."""

    declared = complete = True
    typed: Source

    def __init__(self, file: Input, options: Options, typed: Source) -> None:
        super().__init__(file, options)
        self.typed, self.names, self.details = typed, list(typed.schema), typed.details()

    def style(self, name: str, kind: Kind | None = None) -> Style:
        return Style(self.typed.schema[name])

    def sample(self, name: str) -> pl.Series:
        return pl.Series(name, [])

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        return iter(())

    def expected_rows(self) -> int | None:
        return self.typed.expected_rows()


def shown(cell: str, most: int = 60) -> str:
    """A cell or a line, short and printable enough for a message."""
    text = "".join(char if char.isprintable() else " " for char in cell[: 4 * most]).strip()
    return text if len(text) <= most else text[: most - 3] + "..."


def _ambiguity(name: str, cell: str, style: Style) -> str:
    if style.kind is Kind.TIME:
        return (
            f'holds "{shown(cell)}", and nothing shows whether the day, the month or the year comes first. '
            f"Say which with {option('date_order', 'dmy')}, mdy or ymd."
        )
    mark = "," if "," in cell else "."
    return (
        f'holds "{shown(cell)}", and nothing shows whether "{mark}" separates thousands or decimals. '
        f"Say which with {option('thousands', mark)} or {option('decimal', mark)}."
    )


def _misfit(name: str, cell: str, style: Style) -> str:
    if style.lone:
        return (
            f'holds the number {shown(cell)}, below rows that hold only "{shown(style.lone)}". If that means '
            f"missing, use {option('na', shown(style.lone))}. If all are labels, use {option('text', name)}."
        )
    if style.kind is Kind.BOOLEAN:
        wanted = "true or false"
    elif style.kind is Kind.TIME:
        wanted = "a date or time like the others"
    elif style.unit:
        wanted = f"a number in {style.unit} like the others"
    else:
        wanted = "a number"
        if ("," if style.form == "." else ".") in cell and not any(map(str.isalpha, cell)):
            wanted += f' with the decimal mark "{style.form or "."}" (see {option("decimal")})'
    return (
        f'holds "{shown(cell)}", which is not {wanted}. Correct the cell, or treat it as missing with '
        f"{option('na', shown(cell))}. If the column holds labels, say so with {option('text', name)}."
    )
