"""JSON Lines, and a JSON list of records."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from comoment._cells.styles import Style
from comoment._errors import ComomentError
from comoment._reading import Kind
from comoment._sources.files.blocks import Block, TextFile, parsed
from comoment._sources.files.options import ReadOptions, option
from comoment._sources.files.paths import Input
from comoment._sources.files.refusals import shown
from comoment._sources.files.table import Cells, Styles, TextTable
from comoment._text import Encoding


class _Number(str):
    """One of JSON's own numbers, as opposed to a figure in quotes."""


def _as_polars_spells(number: str) -> _Number:
    """A JSON number is its value, however it was written: 0.50 is 0.5, and 1.00 is 1."""
    shortest = repr(float(number))
    return _Number((f"{Decimal(shortest):f}" if "e" in shortest else shortest).removesuffix(".0"))


_DECODER = json.JSONDecoder(
    parse_float=_as_polars_spells, parse_int=_Number, parse_constant=str, strict=False
)
_BETWEEN = re.compile(r"(?:[\s,\[\]\ufeff\x1e]|(?:#|//|```).*)*+")
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class _Records(NamedTuple):
    values: list[dict[str, str]]
    lines: list[int]

    def column(self, name: str) -> list[str]:
        return [record.get(name, "") for record in self.values]

    def cells(self, styles: Styles) -> Cells:
        return Cells({name: self.column(name) for name in styles}, len(self.lines), self.lines.__getitem__)


class JsonLines(TextTable):
    """Objects, one for each row. A nested object gives columns such as `size.width`."""

    def __init__(self, file: Input, options: ReadOptions) -> None:
        super().__init__(file, options)
        self._text = TextFile(file, options.encoding, quotes=False)
        data, self.complete = self._text.head, self._text.complete
        if not self.complete and not re.search(rb"(?m)^\{.*\}\r?\n\{.*\}\r?$", data):
            # A list, or objects that span lines, cannot be cut at line ends.
            data, self.complete = b"".join(block.data for block in self._text.blocks()), True
        self._nested: set[str] = set()
        self._head = self._records(data, 1)
        self.names = self._keys()

    @property
    def encoding(self) -> Encoding | None:
        return self._text.encoding

    def sample(self, name: str) -> list[str]:
        return self._head.column(name)

    def inferred(self, name: str) -> Style:
        style = super().inferred(name)
        if style.kind is Kind.NUMBER and style.bare and _Number in map(type, self.sample(name)):
            return replace(style, form=".")  # JSON's own numbers have no other mark
        return style

    def expected_rows(self) -> int | None:
        return len(self._head.lines) if self.complete else self._text.expected_rows()

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        if self.complete:
            yield self._head.cells(styles)
            return
        line = 1
        for block, frame in parsed(self._text.blocks(peek=peek), partial(self._parse, styles)):
            if frame is None:
                yield self._records(block.data, line).cells(styles)
            else:
                yield Cells(frame.to_dict(), frame.height, partial(self._line_of, block.data, line))
            line += block.count(b"\n")

    def _keys(self) -> list[str]:
        """The keys of all the records, since a writer may leave out those without a value."""
        keys = dict.fromkeys(name for record in self._head.values for name in record)
        line = 1
        for block, found in () if self.complete else parsed(self._text.blocks(peek=True), _keys_in):
            if found is None or not keys.keys() >= found:
                keys |= dict.fromkeys(
                    name for record in self._records(block.data, line).values for name in record
                )
            line += block.count(b"\n")
        return list(keys)

    def _parse(self, styles: Styles, block: Block) -> pl.DataFrame | None:
        if self._nested.intersection(styles):
            return None
        try:
            return pl.read_ndjson(block.data, schema=dict.fromkeys(styles, pl.String))
        except _FAILURES:
            return None

    def _line_of(self, data: bytes, line: int, row: int) -> int:
        return self._records(data, line).lines[row]

    def _records(self, data: bytes, line: int) -> _Records:
        text, at, start = self._text.decode(data, line), 0, 0
        records = _Records([], [])
        while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", start, at)
            start = at
            try:
                value, at = _DECODER.raw_decode(text, at)
                is_all = self.complete and not records.lines and not text[at:].strip()
                objects = (is_all and _wrapped_list(value)) or [value]
                found = [dict(self._flat(record)) for record in objects if isinstance(record, dict)]
                if text.find("\\u", start, at) >= 0:
                    json.dumps(found, ensure_ascii=False).encode()  # half of a surrogate pair is no text
            except (ValueError, RecursionError):
                found = []
            if not found:
                opening = shown(text[start : start + 200].partition("\n")[0])
                raise ComomentError(
                    f'{self.label}, line {line}: "{opening}" is not a whole JSON object such as {{"x": 1}}. '
                    f"Correct the line, or name another format with {option('format')}."
                )
            records.values.extend(found)
            records.lines.extend([line] * len(found))
        return records

    def _flat(self, record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
        for key, value in record.items():
            if isinstance(value, dict):
                yield from self._flat(value, f"{prefix}{key}.")
                continue
            if prefix:
                self._nested.add(prefix + key)
            if isinstance(value, str):
                yield prefix + key, value
            else:
                yield prefix + key, "" if value is None else json.dumps(value)


def _wrapped_list(document: Any) -> list[Any] | None:
    """The one list of objects in a document such as {"count": 2, "observations": [...]}."""
    members = document.values() if isinstance(document, dict) else ()
    lists = [items for items in members if type(items) is list and {type(item) for item in items} == {dict}]
    return lists[0] if len(lists) == 1 else None


def _keys_in(block: Block) -> set[str] | None:
    try:
        return set(_leaves(pl.scan_ndjson(block.data, infer_schema_length=None).collect_schema()))
    except _FAILURES:
        return None


def _leaves(schema: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, dtype in schema.items():
        if isinstance(dtype, pl.Struct):
            yield from _leaves(dtype.to_schema(), f"{prefix}{name}.")
        else:
            yield prefix + name
