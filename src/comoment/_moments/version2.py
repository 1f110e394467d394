"""A version 2 file is a version 1 file whose header also says how the rows were read and chosen."""

import dataclasses
from typing import Any

import numpy as np

from comoment._moments import version1
from comoment._moments.forms import LEVEL, NULL, TEXT, WHOLE, fits, require
from comoment._moments.summary import Moments
from comoment._reading import Reading

_OPTION = (TEXT | WHOLE | {bool}, [TEXT])
_COLUMN = {"levels": [LEVEL], "missing": [TEXT]} | dict.fromkeys(
    ("kind", "storage", "unit", "decimal", "date_order"), TEXT
)


def encode(moments: Moments) -> tuple[dict[str, Any], np.ndarray]:
    header, doubles = version1.encode(moments)
    # The ledger names the files already.
    reading = moments.reading and dataclasses.replace(moments.reading, paths=()).to_json()
    return header | {"reading": reading, "where": moments.where}, doubles


def decode(header: Any, doubles: memoryview) -> Moments:
    moments = version1.decode(header, doubles)
    require("where" in header and fits(header["where"], TEXT | NULL), "where")
    require("reading" in header, "reading")
    reading = None if header["reading"] is None else _reading(header["reading"])
    return dataclasses.replace(moments, reading=reading, where=header["where"])


def _reading(saved: Any) -> Reading:
    require(type(saved) is dict, "reading")
    options, columns = saved.get("options", {}), saved.get("columns", {})
    require(type(options) is dict and all(fits(value, _OPTION) for value in options.values()), "reading")
    require(type(columns) is dict and all(map(_is_column, columns.values())), "reading")
    return Reading.from_json({"options": options, "columns": columns})


def _is_column(saved: Any) -> bool:
    if type(saved) is not dict or "kind" not in saved:
        return False
    return all(fits(saved[field], form) for field, form in _COLUMN.items() if field in saved)
