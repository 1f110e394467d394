"""Hive partitions: columns that are written in the names of folders, as in sales/year=2024/part-0.parquet."""

import functools
import os
import re
from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np

from comoment._cells.numbers import is_plain
from comoment._cells.styles import BOOLEANS
from comoment._reading import Kind
from comoment._sources import dates
from comoment._sources.series import Coded, Dual

_NO_VALUE = ("", "__HIVE_DEFAULT_PARTITION__")


class Partition:
    """One such column, which has a single value for each file."""

    def __init__(self, cells: dict[str, str]) -> None:
        """`cells` is its text, by the file's path."""
        self._cells, distinct = cells, set(cells.values())
        self.varies = len(distinct) > 1
        self.kind = _kind_of(distinct.difference(_NO_VALUE))

    @property
    def stated_kind(self) -> Kind:
        return Kind.TEXT if self.kind is Kind.TIME else self.kind

    def series(self, path: str, rows: int) -> Dual:
        cell = self._cells[path]
        if cell in _NO_VALUE:
            return Dual(Coded(np.full(rows, -1, np.int8), ()), self.kind, functools.partial(_repeated, 0.0))
        value = self._value(cell)
        # As a label, 7 is the number, and 007 stays as it is written.
        is_as_written = self.kind is Kind.TIME or str(value).lower() != cell.lower()
        labels = Coded(np.zeros(rows, np.int8), [cell if is_as_written else value])
        return Dual(labels, self.kind, functools.partial(_repeated, value))

    def _value(self, cell: str) -> Any:
        if self.kind is Kind.NUMBER:
            return int(cell) if re.fullmatch("-?[0-9]{1,18}", cell) else float(cell)
        if self.kind is Kind.TIME:
            return dates.parsed(np.array([cell], object))[0].to_numpy()[0]
        return BOOLEANS[cell.lower()] if self.kind is Kind.BOOLEAN else cell


def _repeated(value: Any, labels: Coded) -> np.ndarray:
    values, missing = np.full(len(labels), value), labels.codes < 0
    return np.ma.array(values, mask=missing) if missing.any() else values


def _kind_of(cells: Collection[str]) -> Kind:
    if all(map(is_plain, cells)):
        return Kind.NUMBER
    if all(cell.lower() in BOOLEANS for cell in cells):
        return Kind.BOOLEAN
    is_time = dates.are_dates(cells) and dates.parsed(np.array(list(cells), object))[1] is None
    return Kind.TIME if is_time else Kind.TEXT


def partitions_of(paths: Sequence[str], own_columns: Collection[str]) -> dict[str, Partition]:
    """The columns that every path gives a value, except any that the files hold themselves."""
    if "=" not in paths[0]:
        return {}
    cells = {path: cells_in(path) for path in paths}
    names = [name for name in cells[paths[0]] if all(name in found for found in cells.values())]
    return {
        name: Partition({path: found[name] for path, found in cells.items()})
        for name in names
        if name not in own_columns
    }


def cells_in(path: str) -> dict[str, str]:
    """The names and values in the folders of a path."""
    pairs = (folder.partition("=") for folder in os.path.normpath(os.path.dirname(path)).split(os.sep))
    return {unquote(name): unquote(cell) for name, sign, cell in pairs if name and sign}
