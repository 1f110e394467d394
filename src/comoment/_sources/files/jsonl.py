"""JSON Lines, and a JSON list of records."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from comoment._errors import ComomentError
from comoment._sources.files.blocks import Text, parsed
from comoment._sources.files.options import Options, option
from comoment._sources.files.paths import Input
from comoment._sources.files.table import Cells, Styles, Table, shown

Records = tuple[list[dict[str, str | None]], list[int]]

# Numbers stay as written, to be read like those of any other text.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_BETWEEN = re.compile(r"(?:[\s,\[\]\ufeff\x1e]|(?:#|//|```).*)*")


class JsonLines(Table):
    """Objects, one for each row. A nested object gives columns such as `size.width`."""

    def __init__(self, file: Input, options: Options) -> None:
        super().__init__(file, options)
        self._text = Text(file, options.encoding, quotes=False)
        data, self.complete = self._text.head
        if not self.complete and not re.search(rb"\A\s*\{.*\}\s*\n", data):
            # A list, or objects that span lines, cannot be cut at line ends.
            data, self.complete = b"".join([data, *(block.data for block in self._text.rest())]), True
        self._nested: set[str] = set()
        self._head, self._head_lines = self._records(data, 1), data.count(b"\n")
        self.names = self._keys()
        self.details["encoding"] = self._text.encoding or "ascii"

    def sample(self, name: str) -> pl.Series:
        return _series(self._head, name)

    def expected_rows(self) -> int | None:
        return len(self._head[0]) if self.complete else self._text.expected_rows()

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        yield _cells(self._head, styles)
        if self.complete:
            return
        line = 1 + self._head_lines
        for block, quick in parsed(self._text.rest(peek=peek), partial(self._parse, styles)):
            if quick is None:
                yield _cells(self._records(block.data, line), styles)
            else:
                yield Cells(quick, partial(self._line_of, block.data, line))
            line += block.data.count(b"\n")

    def _keys(self) -> list[str]:
        """The keys of all the records, since a writer may leave out those without a value."""
        keys = dict.fromkeys(name for record in self._head[0] for name in record)
        line = 1 + self._head_lines
        for block, found in parsed(self._text.rest(peek=True), _keys_in) if not self.complete else ():
            if found is None or not keys.keys() >= found:
                keys |= dict.fromkeys(
                    name for record in self._records(block.data, line)[0] for name in record
                )
            line += block.data.count(b"\n")
        return list(keys)

    def _parse(self, styles: Styles, data: bytes) -> pl.DataFrame | None:
        if self._nested.intersection(styles):
            return None
        try:
            return pl.read_ndjson(data, schema=dict.fromkeys(styles, pl.String))
        except pl.exceptions.PolarsError:
            return None

    def _line_of(self, data: bytes, line: int, row: int) -> int:
        return self._records(data, line)[1][row]

    def _records(self, data: bytes, line: int) -> Records:
        text, at, counted = self._text.decode(data, line), 0, 0
        records, lines = [], []
        while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", counted, at)
            counted = at
            try:
                value, at = _DECODER.raw_decode(text, at)
                record = dict(self._flat(value)) if isinstance(value, dict) else None
            except (ValueError, RecursionError):
                record = None
            if record is None:
                start = shown(text[counted : counted + 200].partition("\n")[0])
                raise ComomentError(
                    f'{self.label}, line {line}: "{start}" is not a whole JSON object such as {{"x": 1}}. '
                    f"Correct the line, or name another format with {option('format')}."
                )
            records.append(record)
            lines.append(line)
        return records, lines

    def _flat(self, record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
        for key, value in record.items():
            if isinstance(value, dict):
                yield from self._flat(value, f"{prefix}{key}.")
                continue
            if prefix:
                self._nested.add(prefix + key)
            yield prefix + key, value if value is None or isinstance(value, str) else json.dumps(value)


def _keys_in(data: bytes) -> set[str] | None:
    try:
        return set(_leaves(pl.scan_ndjson(data, infer_schema_length=None).collect_schema()))
    except pl.exceptions.PolarsError:
        return None


def _leaves(schema: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, dtype in schema.items():
        if isinstance(dtype, pl.Struct):
            yield from _leaves(dtype.to_schema(), f"{prefix}{name}.")
        else:
            yield prefix + name


def _series(records: Records, name: str) -> pl.Series:
    return pl.Series(name, [record.get(name) for record in records[0]], pl.String)


def _cells(records: Records, styles: Styles) -> Cells:
    return Cells(pl.DataFrame([_series(records, name) for name in styles]), records[1].__getitem__)
