"""Levels and group keys in one form, whatever type the source gave them."""

import datetime
import numbers
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from comoment._moments.layout import Level


def as_level(value: Any) -> Level:
    """4.0 is 4, and a date or time is its ISO text, which also sorts in order."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = _time(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, numbers.Real | Decimal):
        return _number(value)
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else str(value)


def as_levels(values: Sequence[Any]) -> list[Level]:
    return [value if type(value) in (str, int) else as_level(value) for value in values]


def _number(value: Any) -> int | float:
    is_whole = abs(value) < 1e38 and value == int(value)
    return int(value) if is_whole else float(value)


def _time(value: np.datetime64 | np.timedelta64) -> Any:
    """Python's times stop at microseconds, and would merge labels that differ by less."""
    if (coarse := value.astype(f"{value.dtype.char}8[us]")) == value or np.isnat(value):
        return coarse
    import pandas as pd

    return pd.Timestamp(value) if isinstance(value, np.datetime64) else pd.Timedelta(value)
