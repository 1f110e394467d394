"""The one exception that comoment raises for input it refuses."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class ComomentError(ValueError):
    """A refusal. The message names the cause, the place and the next step."""

    __module__ = "comoment"


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, as in `"a", "b" and 3 more`."""
    quoted = [f'"{name}"' for name in names]
    if len(quoted) > most:
        quoted[most - 1 :] = [f"{len(quoted) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def counted(number: float, noun: str) -> str:
    """A count with its noun, as in `1 row` and `1,200 rows`."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ComomentError(
            f"{purpose} needs {module.partition('.')[0]}, which is not installed. "
            f'In the comoment folder, run: pip install ".[{extra}]"'
        ) from error
