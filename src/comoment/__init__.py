"""Linear regression and canonical correlation analysis from means, variances and covariances."""

import pkgutil
import re

import lazy_loader

# Imported now, since it must see every fork, even one that comes before the first call.
from comoment._sources import forks as _forks  # noqa: F401


def _homes() -> dict[str, list[str]]:
    """The names of each module in __init__.pyi. `lazy_loader.attach_stub` could not read it in a zip file."""
    stub = pkgutil.get_data(__name__, "__init__.pyi") or b""
    homes: dict[str, list[str]] = {}
    for module, name in re.findall(r"^from \.(\S*) import \(?\s*(\w+)", stub.decode(), re.MULTILINE):
        homes.setdefault(module, []).append(name)
    return homes


# Each name loads its module on first use, so that importing comoment costs nothing.
_members = _homes()
_load, _, _names = lazy_loader.attach(__name__, _members.pop(""), _members)

# `from comoment import *` must work without scikit-learn, which is optional.
__all__ = [name for name in _names if name != "sklearn"]


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib import metadata

        return metadata.version(__name__)
    return globals().setdefault(name, _load(name))


def __dir__() -> list[str]:
    return sorted(__all__)
