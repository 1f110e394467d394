"""Linear regression and canonical correlation analysis from means, variances and covariances."""

import importlib
from typing import TYPE_CHECKING, Any

from comoment._errors import ComomentError

if TYPE_CHECKING:
    from comoment import worked as worked
    from comoment._api.cca import cca as cca
    from comoment._api.moments import describe as describe
    from comoment._api.moments import moments as moments
    from comoment._api.regress import compare as compare
    from comoment._api.regress import regress as regress
    from comoment._api.summaries import load as load
    from comoment._api.summarize import summarize as summarize
    from comoment._cca.grouped import GroupedCCA as GroupedCCA
    from comoment._cca.result import CCA as CCA
    from comoment._design.description import Description as Description
    from comoment._hypothesis import HypothesisTest as HypothesisTest
    from comoment._moments.summary import Moments as Moments
    from comoment._regression.compare import Comparison as Comparison
    from comoment._regression.diagnostics import Diagnostics as Diagnostics
    from comoment._regression.grouped import GroupedRegression as GroupedRegression
    from comoment._regression.result import Regression as Regression
    from comoment._regression.several import MultiRegression as MultiRegression
    from comoment._sources.files import file as file
    from comoment._sources.sql import sql as sql
    from comoment._stats.printed.read import read_stats as read_stats
    from comoment._stats.stated import from_stats as from_stats
    from comoment._stats.summary import SummaryStats as SummaryStats

# Each name loads its module on first use, so that importing comoment costs nothing.
_HOMES = {
    "CCA": "_cca.result",
    "Comparison": "_regression.compare",
    "Description": "_design.description",
    "Diagnostics": "_regression.diagnostics",
    "GroupedCCA": "_cca.grouped",
    "GroupedRegression": "_regression.grouped",
    "HypothesisTest": "_hypothesis",
    "Moments": "_moments.summary",
    "MultiRegression": "_regression.several",
    "Regression": "_regression.result",
    "SummaryStats": "_stats.summary",
    "cca": "_api.cca",
    "compare": "_api.regress",
    "describe": "_api.moments",
    "file": "_sources.files",
    "from_stats": "_stats.stated",
    "load": "_api.summaries",
    "moments": "_api.moments",
    "read_stats": "_stats.printed.read",
    "regress": "_api.regress",
    "sql": "_sources.sql",
    "summarize": "_api.summarize",
}
__all__ = ["ComomentError", "worked"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("sklearn", "worked"):
        return importlib.import_module(f"{__name__}.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
