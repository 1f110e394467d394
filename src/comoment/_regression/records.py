"""The small records that a regression is made with, or gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from comoment._report.document import Document
from comoment._result import Record, Result


@dataclass(frozen=True)
class TermRow(Record):
    term: str
    coef: float
    se: float
    t: float
    p: float
    std_coef: float
    vif: float


@dataclass(frozen=True)
class AnovaRow(Record):
    df: float
    ss: float
    ms: float


@dataclass(frozen=True)
class Anova(Record):
    model: AnovaRow
    residual: AnovaRow
    total: AnovaRow


class Robust(NamedTuple):
    """A sandwich estimate, for the coefficients of an orthonormal basis of the model."""

    name: str
    root: np.ndarray
    """S, where S Sᵀ is their covariance."""
    df: float
    clusters: int | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Partials(Result):
    response: str
    terms: list[str]
    partial: np.ndarray
    semipartial: np.ndarray

    _exported = ("response", "terms", "partial", "semipartial")

    def _document(self) -> Document:
        from comoment._regression.report import partials

        return partials(self)

    def _columns(self) -> dict[str, Any]:
        return {"term": self.terms, "partial": self.partial, "semipartial": self.semipartial}
