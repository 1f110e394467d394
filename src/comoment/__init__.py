"""Linear regression and canonical correlation analysis from means, variances and covariances."""

import lazy_loader

# Each name in __init__.pyi loads its module on first use, so that importing comoment costs nothing.
_load, _, _names = lazy_loader.attach_stub(__name__, __file__)

# `from comoment import *` must work without scikit-learn, which is optional.
__all__ = [name for name in _names if name != "sklearn"]


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib import metadata

        return metadata.version(__name__)
    return globals().setdefault(name, _load(name))


def __dir__() -> list[str]:
    return sorted(__all__)
