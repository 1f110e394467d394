"""The record of how a source was understood. Summaries save its JSON form, so no key may change its meaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from typing import Any


class Kind(Enum):
    """What a column holds."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    TIME = "time"  # a date, timestamp or duration
    CATEGORY = "category"  # declared as one by the source
    TEXT = "text"
    OTHER = "other"

    @property
    def is_numeric(self) -> bool:
        """Whether the column enters a model as one number for each row."""
        return self in _NUMERIC


_NUMERIC = Kind.NUMBER, Kind.BOOLEAN, Kind.TIME


@dataclass(frozen=True)
class ColumnReading:
    """How one column was understood. What is None or empty did not arise."""

    kind: Kind
    storage: str | None = None
    """Where numbers were stored with less precision than a double has: "float32" or "float16"."""
    levels: tuple[str | int | float | bool, ...] = ()
    """The categories that the source declares, in its order."""
    missing: tuple[str, ...] = ()
    """The codes that the source itself declares to mean missing. The user's are among the options."""
    unit: str | None = None
    """The currency or percent sign in its cells."""
    decimal: str | None = None
    """The decimal mark that its cells proved: "." or ","."""
    date_order: str | None = None
    """The order of day, month and year that its cells proved: "dmy", "mdy" or "ymd"."""

    def stated(self) -> dict[str, Any]:
        """The fields that are not empty."""
        return {item.name: value for item in fields(self) if (value := getattr(self, item.name))}

    def to_json(self) -> dict[str, Any]:
        return _with_lists(self.stated()) | {"kind": self.kind.value}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "ColumnReading":
        known = {item.name: saved[item.name] for item in fields(cls) if item.name in saved}
        return cls(Kind(known.pop("kind")), **_with_tuples(known))


@dataclass(frozen=True)
class Reading:
    """How a source was understood: once for all its files."""

    paths: tuple[str, ...] = ()
    """The files that it read."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options of `cm.file` that the user gave. Each is a string, an integer, True or a tuple of strings."""
    columns: Mapping[str, ColumnReading] = field(default_factory=dict)
    """The columns in use."""

    def followed_by(self, later: "Reading") -> "Reading":
        """The reading of these rows and some more.

        Lists, such as the codes for missing, grow. Any other option of the later rows is not kept, so that one
        odd file does not change how the next is read.
        """
        options = dict(self.options)
        for name, values in later.options.items():
            if isinstance(values, tuple):
                options[name] = tuple(dict.fromkeys([*options.get(name, ()), *values]))
        columns = dict(later.columns)
        for name, column in self.columns.items():
            columns[name] = replace(columns.get(name, column), **column.stated())
        return Reading(tuple(dict.fromkeys(self.paths + later.paths)), options, columns)

    def to_json(self) -> dict[str, Any]:
        """Plain dicts and lists, without the parts that are empty."""
        columns = {name: column.to_json() for name, column in self.columns.items()}
        parts = {"paths": list(self.paths), "options": _with_lists(self.options), "columns": columns}
        return {key: part for key, part in parts.items() if part}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Reading":
        """The inverse of `to_json`. Keys that a later release adds are passed over."""
        columns = {name: ColumnReading.from_json(column) for name, column in saved.get("columns", {}).items()}
        return cls(tuple(saved.get("paths", ())), _with_tuples(saved.get("options", {})), columns)


def _with_lists(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def _with_tuples(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}
