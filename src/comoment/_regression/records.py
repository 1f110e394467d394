"""The small records that a regression is made with, or gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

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
    """A sandwich estimate, as the covariance of the coefficients of an orthonormal basis of the model."""

    name: str
    covariance: np.ndarray
    df: float
    clusters: int | None = None
    notes: tuple[str, ...] = ()

    def root(self, sigma: float) -> np.ndarray:
        """S, where S Sᵀ is the covariance. A variance that is only rounding is zero, so that no test rests on it."""
        if not np.isfinite(self.covariance).all():
            return np.asarray(self.covariance * np.nan)
        errors = np.sqrt(self.covariance.diagonal())
        scales = np.where(errors > 1e-12 * sigma, errors, np.inf)  # sigma is each one's classical error
        variances, directions = np.linalg.eigh(self.covariance / np.outer(scales, scales))
        variances[variances < 2.0**-50 * len(errors)] = 0
        return np.asarray((errors * np.isfinite(scales))[:, None] * directions * np.sqrt(variances))


@dataclass(frozen=True, eq=False, repr=False)
class Partials(Result):
    response: str
    terms: list[str]
    partial: np.ndarray
    semipartial: np.ndarray

    _exported = ("response", "terms", "partial", "semipartial")

    def _columns(self) -> dict[str, Any]:
        return {"term": self.terms, "partial": self.partial, "semipartial": self.semipartial}
