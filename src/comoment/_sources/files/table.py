"""One opened file whose cells are text: the style of each column, and its values."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._cells import marks, numbers
from comoment._cells.styles import Style, Trouble, Unreadable, infer, plain_lines
from comoment._errors import ComomentError
from comoment._language import joined, phrase
from comoment._reading import Kind
from comoment._sources.base import Batch, original_of
from comoment._sources.files.options import ReadOptions, option
from comoment._sources.files.paths import Input
from comoment._sources.files.refusals import explained, shown
from comoment._sources.files.remarks import about_cells
from comoment._sources.series import Dual, short_texts
from comoment._text import NEXT_STEP, Encoding

if TYPE_CHECKING:
    import polars as pl

Styles = Mapping[str, Style | None]
"""The columns to read. A style allows a reader to parse the column itself; None asks for its cells."""

Witness = Callable[[str], str | None]
"""The form that a column has in the other files, or had in an earlier run."""

_ENOUGH_CELLS = 1000  # distinct ones, past which more would settle nothing
_WITNESSES = 50  # how many other columns are asked about an ambiguous one


class Cells(NamedTuple):
    """Some rows, and the line of each. A column is a list of strings or a Polars series."""

    columns: Mapping[str, Any]
    height: int
    line: Callable[[int], int]

    @staticmethod
    def joined(parts: Sequence["Cells"]) -> "Cells":
        """Rows of text, one part below the other."""
        import polars as pl

        starts, lines = [0, *accumulate(part.height for part in parts)], [part.line for part in parts]

        def line(row: int) -> int:
            at = bisect_right(starts, row) - 1
            return lines[at](row - starts[at])

        columns = {name: pl.concat([part.series(name) for part in parts]) for name in parts[0].columns}
        return Cells(columns, starts[-1], line)

    def series(self, name: str) -> "pl.Series":
        """A column as a Polars series, null where a cell is empty."""
        import polars as pl

        column = self.columns[name]
        return (
            pl.Series([cell or None for cell in column], dtype=pl.String) if type(column) is list else column
        )


class TextTable(ABC):
    """One opened file. A format supplies `sample` and `cells`; reading the cells is the same for all."""

    names: Sequence[str]
    index_columns: Collection[str] = ()
    complete = False
    """Whether `sample` is the whole column."""
    delimiter: str | None = None
    presumes_point = True
    """Whether 1.234 is a decimal unless something says otherwise."""
    declared_missing: tuple[str, ...] = ()
    """The codes for missing that the file itself states. They have been added to `options`."""

    def __init__(self, file: Input, options: ReadOptions) -> None:
        self.file, self.label, self.options = file, file.label, options
        self.details: dict[str, str] = {}
        self.notes: dict[str, str] = {}
        """By subject, so that a second reading adds nothing."""
        self.column_notes: dict[str, str] = {}
        """Likewise, on the columns of the latest reading."""
        self.presumed: set[str] = set()
        """The columns whose decimal point nothing proved."""
        self._styles: dict[str, Style] = {}
        self._tidy_labels: dict[tuple[str, Style], set[str]] = {}
        """Those that an earlier batch of this reading showed to need no change."""

    @abstractmethod
    def sample(self, name: str) -> list[str]:
        """The first cells of a column."""

    @abstractmethod
    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        """All rows of these columns. To `peek` leaves a pipe unread, so it may not reach the end."""

    @abstractmethod
    def expected_rows(self) -> int | None:
        """About how many rows there are."""

    @property
    def encoding(self) -> Encoding | None:
        """That of the text seen so far, if there was any outside ASCII."""
        return None

    def where(self, line: int) -> str:
        """A line, as the user would look for it."""
        return phrase("line {line}", line=line)

    def can_be_joined(self) -> bool:
        """Whether files that start with the same bytes can be read as more of this one's rows."""
        return False

    def style(self, name: str, kind: Kind | None = None) -> Style:
        """How a column is written, given its `kind` if another file has shown that."""
        if name not in self._styles:
            self._styles[name] = self.inferred(name)
        if kind is None or kind is self._styles[name].kind:
            return self._styles[name]
        return infer(self.evidence(name), self.options, kind)

    def inferred(self, name: str) -> Style:
        """The style of a column's first values."""
        style = infer(self.sample(name), self.options, name=name)
        return infer(self.evidence(name), self.options, name=name) if style.is_provisional else style

    def evidence(self, name: str) -> list[str]:
        """A column's first cells and, where those are empty or all of one day, as many more as it takes."""
        return self._further_cells[name] if self._needs_more(name, self.sample(name)) else self.sample(name)

    def read(
        self, styles: dict[str, Style], witness: Witness, originals: Collection[str] = ()
    ) -> Iterator[Batch]:
        """The values of these columns, and the cells of the `originals`. What is proved on the way joins `styles`."""
        self.column_notes.clear()
        self._tidy_labels.clear()

        def values_of(cells: Cells) -> Batch:
            values = {name: self._values(cells, name, styles, witness) for name in styles}
            return values | {original_of(name): self.as_typed(cells, name) for name in originals}

        return self.observations(styles, originals, values_of)

    def observations(
        self, styles: Styles, originals: Collection[str], values_of: Callable[[Cells], Batch]
    ) -> Iterator[Batch]:
        """The values of the rows that are to be analysed."""
        return (
            values_of(cells) for cells in self.cells({**styles, **dict.fromkeys(originals)}) if cells.height
        )

    def as_typed(self, cells: Cells, name: str) -> "pl.Series":
        column = cells.series(name).cast(str)
        self._check_encoding(name, column, cells)
        return column

    def converted(self, cells: Cells, name: str, style: Style) -> Any:
        """A column's values, if the style can read them all."""
        column = cells.columns[name]
        if style.kind is Kind.NUMBER and type(column) is list:
            if (plain := _plain_numbers(column, style, self.options)) is not None:
                return plain
        elif style.kind is Kind.NUMBER and not self.options.na and column.dtype.is_float():
            return column.to_numpy()
        from comoment._cells.columns import convert

        column = cells.series(name)
        labels = _few_labels(column, style)
        if labels and labels <= self._tidy_labels.get((name, style), set()):
            return column
        self._check_encoding(name, column, cells)
        values = convert(column, style, self.options)
        if labels and values is column:
            self._tidy_labels[name, style] = labels
        self.column_notes |= about_cells(name, column, style, self.options)
        if style.of_values and values.dtype.to_python() is str:
            # 01 to 12 may be both clusters and a predictor.
            return Dual(
                values, style.of_values.kind or Kind.NUMBER, partial(self._as_values, name, style.of_values)
            )
        # The sums want each column in one piece, and so does the search for codes.
        return values.to_numpy() if values.dtype.is_float() else values

    def _as_values(self, name: str, style: Style, labels: "pl.Series") -> Any:
        cells = Cells({name: labels}, len(labels), int)
        try:
            return self._values(cells, name, {name: style}, lambda _: None)
        except ComomentError:
            for _ in self.read({name: style}, lambda _: None):  # to find the line
                continue
            raise

    def _values(self, cells: Cells, name: str, styles: dict[str, Style], witness: Witness) -> Any:
        while True:
            style = styles[name]
            try:
                return self.converted(cells, name, style)
            except Unreadable as error:
                cell = cells.series(name)[error.row]
                if error.trouble is Trouble.UNIT:
                    styles[name] = replace(style, unit=numbers.unit_of(cell))
                elif error.trouble is Trouble.FORM and (form := self._settle(name, cells, style, witness)):
                    styles[name] = replace(style, form=form)
                    if name not in self.presumed and self.style(name).kind is style.kind:
                        self._styles[name] = replace(self._styles[name], form=form)
                else:
                    reason = explained(name, cell, style, error.trouble)
                    raise ComomentError(joined(" ", [self._place(cells, error.row, name), reason])) from None

    def _place(self, cells: Cells, row: int, name: str) -> str:
        return phrase(
            '{label}, {where}: column "{name}"',
            label=self.label,
            where=self.where(cells.line(row)),
            name=name,
        )

    def _check_encoding(self, name: str, column: "pl.Series", cells: Cells) -> None:
        encoding = self.encoding
        if not (encoding and encoding.rivals and column.dtype.to_python() is str):
            return
        for cell in column.filter(column.str.contains(r"[^\x00-\x7f]")).unique(maintain_order=True):
            if other := encoding.other_reading(cell):
                place = self._place(cells, column.index_of(cell) or 0, name)
                raise ComomentError(f'{place} may hold "{shown(cell)}" or "{shown(other)}". {NEXT_STEP}')

    def _settle(self, name: str, cells: Cells, style: Style, witness: Witness) -> str | None:
        """The form of an ambiguous column, from all of it, the other columns or the other files."""
        if style.kind is not Kind.TIME:
            return self._decimal_mark(name, cells, witness)
        from comoment._cells import times

        parts = (times.stripped(part) for part in self._whole_column(name, cells))
        if style.is_clock:
            return times.clock_form({sign for part in parts for sign in times.clock_signs(part)})
        orders = (times.proved_order(part, times.time_type(part)) for part in parts)
        order = next(filter(None, orders), None) or self.form_beside(Kind.TIME)
        if order := order or witness(name):
            return order
        if order := times.monthly_order(map(times.stripped, self._whole_column(name, cells))):
            self.notes[f"months {name}"] = phrase(
                'The dates in "{name}" are read as the firsts of months, since those are evenly spaced. If '
                "they are days in January, use {option}.",
                name=name,
                option=option("date_order"),
            )
        return order

    def _decimal_mark(self, name: str, cells: Cells, witness: Witness) -> str | None:
        has_commas = cells.series(name).str.contains("[,，]").any()
        beside = self.form_beside(Kind.NUMBER)
        # Points all round are so common that they are not worth a pass. A cell that disagrees will be refused.
        is_usual = beside == "." and not has_commas
        either: set[str] = set()
        own = self._proved_mark([cells.series(name)] if is_usual else self._whole_column(name, cells), either)
        if own or is_usual:
            return own or "."
        # Between commas, "1,2" is as likely a list as a sign that 1.234 is a thousand.
        accepted = (".", ",") if has_commas or self.delimiter != "," else (".",)
        if beside is None and "," in accepted:
            beside = self._mark_further_down
        for mark in (beside, witness(name)):
            if mark in accepted:
                return mark
        if has_commas:
            if not marks.groups_thousands(either) or any("." in cell for cell in either):
                return None
            self.notes[f"thousands {name}"] = phrase(
                'The commas in "{name}" are read as parting thousands. If they are decimal, use {option}.',
                name=name,
                option=option("decimal", ","),
            )
            return "."
        if not self.presumes_point or marks.may_group_thousands(either):
            return None
        self.presumed.add(name)
        return "."

    def _proved_mark(self, parts: Iterable["pl.Series"], either: set[str]) -> str | None:
        """The decimal mark of the first part that proves one. `either` collects cells that prove none."""
        from comoment._cells.columns import telling_cells

        for part in parts:
            telling, more = telling_cells(part, self.options)
            if mark := marks.proved_mark(telling, self.options.thousands):
                return mark
            either.update(more if len(either) < 10_000 else ())
        return None

    @cached_property
    def _mark_further_down(self) -> str | None:
        """The decimal mark of a column whose first rows show none."""
        styles = self._first_styles
        names = [name for name, style in styles.items() if style.kind is Kind.NUMBER and not style.form]
        batches = self.cells(dict.fromkeys(names), peek=True) if names and not self.complete else ()
        return self._proved_mark((cells.series(name) for cells in batches for name in names), set())

    def _whole_column(self, name: str, at_hand: Cells) -> Iterator["pl.Series"]:
        yield at_hand.series(name)
        yield from (cells.series(name) for cells in self.cells({name: None}, peek=True))

    def form_beside(self, kind: Kind) -> str | None:
        """The one form that the file's columns of this kind have."""
        forms = {style.form for style in self._first_styles.values() if style.kind is kind and style.form}
        return forms.pop() if len(forms) == 1 else None

    @cached_property
    def _first_styles(self) -> dict[str, Style]:
        """What the first cells of the first columns show by themselves."""
        return {name: infer(self.sample(name), self.options) for name in self.names[:_WITNESSES]}

    def _needs_more(self, name: str, cells: list[str]) -> bool:
        if self.complete or len(set(cells)) >= _ENOUGH_CELLS:
            return False
        return infer(cells, self.options, name=name).is_provisional

    @cached_property
    def _further_cells(self) -> dict[str, list[str]]:
        """One pass serves all the columns that need more, and ends as soon as it has settled them."""
        found = {name: self.sample(name) for name in self.names}
        names = [name for name in found if self._needs_more(name, found[name])]
        for cells in self.cells(dict.fromkeys(names), peek=True):
            for name in names:
                more = cells.series(name).drop_nulls().unique(maintain_order=True).head(_ENOUGH_CELLS)
                found[name] = list(dict.fromkeys([*found[name], *more]))
            names = [name for name in names if self._needs_more(name, found[name])]
            if not names:
                break
        return found


def _few_labels(column: "pl.Series", style: Style) -> set[str] | None:
    """The distinct labels of a long column of plain text, where they are quick to find."""
    is_plain_text = style.kind is Kind.TEXT and not (style.of_values or style.only_label)
    found = short_texts(column) if is_plain_text and len(column) > _ENOUGH_CELLS else None
    return found and set(found[1])


def _plain_numbers(cells: list[str], style: Style, options: ReadOptions) -> np.ndarray | None:
    """A few numbers as programs write them, without the time that Polars takes to load and to start."""
    if style.missing:
        cells = ["" if cell in style.missing else cell for cell in cells]
    lines = plain_lines(cells)
    if lines is None or style.unit == "%" or (style.form != "." and "." in lines):
        return None
    values = np.array([cell or "nan" for cell in cells] if "" in cells else cells, float)
    if "." not in lines and re.search("[0-9]{16}", lines):
        return None  # a double may not keep every digit
    for code in filter(numbers.is_plain, options.na):
        values[values == float(code)] = np.nan
    return values
