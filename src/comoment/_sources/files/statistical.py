"""SPSS, Stata and SAS files, which pyreadstat reads."""

import io
from collections.abc import Iterator
from typing import Any

import polars as pl

from comoment._errors import import_extra
from comoment._sources.base import Kind
from comoment._sources.files.options import Options, option
from comoment._sources.files.paths import Input, damaged
from comoment._sources.files.table import Cells, Styles, Table
from comoment._sources.files.values import Style

_BATCH_CELLS = 2_000_000
_SAMPLE_ROWS = 1_000


class Statistical(Table):
    """A statistics package's file. Coded columns are numbers, and have their value labels as labels."""

    declared = True

    def __init__(self, file: Input, options: Options, format: str) -> None:
        super().__init__(file, options)
        self._library = import_extra("pyreadstat", "stat-files", f"Reading a .{format} file")
        self._format, self._source = format, file.whole()
        self._head, meta = self._read(row_limit=_SAMPLE_ROWS)
        self.names = self._head.columns
        # A read with a limit reports that limit as the number of rows.
        self._rows = self._read(metadataonly=True)[1].number_rows
        self._labels: dict[str, dict[Any, str]] = meta.variable_value_labels
        self._numeric = {name for name, type in meta.readstat_variable_types.items() if type != "string"}

    def sample(self, name: str) -> pl.Series:
        return self._typed(self._head[name])

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        size, start = max(1, _BATCH_CELLS // len(styles)), 0
        while self._rows is None or start < self._rows:
            frame = self._read(usecols=list(styles), row_offset=start, row_limit=size)[0]
            columns = [self._values(frame[name], style) for name, style in styles.items()]
            yield Cells(pl.DataFrame(columns), (start + 1).__add__)
            if frame.height < size:
                return
            start += size

    def expected_rows(self) -> int | None:
        return self._rows  # type: ignore[no-any-return]

    def _typed(self, column: pl.Series) -> pl.Series:
        if column.dtype == pl.Null:
            return column.cast(pl.Float64 if column.name in self._numeric else pl.String)
        return column.replace("", None) if column.dtype == pl.String else column

    def _values(self, column: pl.Series, style: Style | None) -> pl.Series:
        column, labels = self._typed(column), self._labels.get(column.name, {})
        if style and style.kind is Kind.NUMBER and len(labels) > 2:
            self.notes[column.name] = (
                f'"{column.name}" has value labels, and its codes are used as numbers. '
                f"To use it as categories, give {option('text', column.name)}."
            )
        distinct = len(set(labels.values())) == len(labels)  # two codes with one label must stay apart
        if not (style and style.kind is Kind.TEXT and labels and distinct):
            return column
        codes = [*labels, *(code for code in column.drop_nulls().unique() if code not in labels)]
        named = [labels.get(code, str(code).removesuffix(".0")) for code in codes]
        keys = pl.Series(codes, strict=False).cast(column.dtype, strict=False)
        known = keys.is_not_null()
        return column.replace_strict(
            keys.filter(known),
            pl.Series(named).filter(known),
            default=None,
            return_dtype=pl.Enum(list(dict.fromkeys(named))),
        )

    def _read(self, **how: Any) -> tuple[pl.DataFrame, Any]:
        source = io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source
        read = getattr(self._library, f"read_{self._format}")
        try:
            return read(source, output_format="polars", encoding=self.options.encoding, **how)  # type: ignore[no-any-return]
        except (self._library.ReadstatError, self._library.PyreadstatError, UnicodeError) as error:
            raise damaged(self.label, f".{self._format}", error) from None
