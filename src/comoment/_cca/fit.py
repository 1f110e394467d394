"""`CanonicalFit`: every figure of one analysis. What the input cannot support is NaN."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._cca.options import CcaMethod
from comoment._cca.regularizers import UNRESTRAINED, Candidates, Regularizer
from comoment._cca.sets import TwoSets
from comoment._cca.sides import Side
from comoment._hypothesis import HypothesisTest
from comoment._inference.dependence import Dependence
from comoment._inference.multivariate import Association, multivariate_tests, wilks
from comoment._language import phrase
from comoment._result import frozen

if TYPE_CHECKING:
    from comoment._inference.exchanging import Removal
    from comoment._stats.nearby import RoundingEffect

MOST_REGULARIZED_PAIRS = 10
_MOST_ROWS_LOST = 0.02
_UNRELATED = phrase("every canonical correlation is zero")


class Regularization(NamedTuple):
    """The tuples are for x and for y."""

    chosen: tuple[Regularizer, ...]
    candidates: Candidates
    counts: tuple[int, ...]
    """Of the principal components that are kept."""
    ranks: tuple[int, ...]
    """How many there are in all."""
    variance_shares: tuple[float, ...]
    """How much of the standardized set those that are kept hold."""
    criteria: np.ndarray
    """What each pair maximizes: its penalized correlation, or its covariance in PLS."""
    squared_cross: float
    """The sum of the squared correlations between the variables of x and those of y."""


class HeldOut(NamedTuple):
    by_fold: np.ndarray
    """Folds × pairs."""
    correlations: np.ndarray
    """Their mean, weighted by the folds' sizes."""
    weights: dict[int, list[np.ndarray]]
    """To plot: for each fold, the first pairs' weights on x and on y that were fitted without it."""
    crossings: tuple[int, ...] = ()
    """The place of each of those pairs that some fold exchanges with the next."""


class Permuted(NamedTuple):
    p: np.ndarray
    """NaN from the first pair that was not tested."""
    permutations: int
    strata: tuple[str, ...]
    """The columns within whose levels the rows were to be exchanged."""
    removal: "Removal"
    is_immovable: bool
    """Whether testing stopped because no exchange could change a set."""

    @property
    def tested(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.p)))


class Intervals(NamedTuple):
    """The last axis of each array holds the lower and upper limits. They are NaN where they are withheld."""

    correlations: np.ndarray
    x_loadings: np.ndarray
    y_loadings: np.ndarray
    corrected: np.ndarray
    """Each correlation, less its bias. It has no such axis."""
    resamples: int
    level: float


class Stability(NamedTuple):
    """How far the loadings of one set agree between fits to two halves of the rows."""

    congruence: np.ndarray
    """For each pair, the median cosine between the halves' loadings."""
    sign_agreement: np.ndarray
    """Variables × pairs: the share of the splits in which both halves gave the fit's own sign."""


@dataclass(frozen=True, eq=False)
class CanonicalFit:
    sets: TwoSets
    correlations: np.ndarray
    complements: np.ndarray
    """1 − ρ², to its own relative precision."""
    x: Side
    y: Side
    confounds: int
    """Their rank."""
    remarks: list[str]
    """What the fitting found that a reader must know."""
    regularization: Regularization | None = None
    method: CcaMethod = CcaMethod()  # noqa: RUF009  (it is immutable)
    held_out: HeldOut | None = None
    permuted: Permuted | None = None
    intervals: Intervals | None = None
    x_stability: Stability | None = None
    y_stability: Stability | None = None
    inflation: tuple[str, float] | None = None
    """The category whose unequal spreads inflate the classical test statistics most, and by what factor."""
    dependence: Dependence | None = None

    @property
    def sides(self) -> dict[str, Side]:
        return {"x": self.x, "y": self.y}

    @property
    def regularizers(self) -> tuple[Regularizer, ...]:
        return self.regularization.chosen if self.regularization else UNRESTRAINED

    @property
    def ridge(self) -> tuple[float, ...] | None:
        return tuple(own.penalty for own in self.regularizers) if self.method.has_ridge else None

    @property
    def components(self) -> tuple[int, ...] | None:
        return self.regularization.counts if self.regularization and self.method.has_components else None

    @property
    def penalized_correlations(self) -> np.ndarray | None:
        return self.regularization.criteria if self.regularization and self.method.has_ridge else None

    @property
    def covariances(self) -> np.ndarray | None:
        return self.regularization.criteria if self.regularization and self.method.is_pls else None

    @property
    def covariance_shares(self) -> np.ndarray | None:
        how = self.regularization
        return frozen(how.criteria**2 / (how.squared_cross or np.nan)) if how and self.method.is_pls else None

    @property
    def pairs_shown(self) -> int:
        """A regularized fit's late pairs are noise, however high their correlations, so reports leave them out."""
        if not self.regularization:
            return len(self.correlations)
        if self.permuted and self.permuted.tested:
            return self.permuted.tested
        return min(len(self.correlations), MOST_REGULARIZED_PAIRS)

    @property
    def partial_names(self) -> list[str]:
        return self.sets.names(self.sets.z)

    @property
    def aliased(self) -> list[str]:
        return self.x.aliased + self.y.aliased

    @cached_property
    def association(self) -> Association:
        """What the classical formulas take. None holds under a penalty, and related rows are not n rows."""
        ranks = self.x.rank, self.y.rank
        if self.method.has_ridge or self.method.is_pls:
            unknown = np.full(len(self.correlations), np.nan)
            return Association(unknown, unknown, math.nan, *ranks)
        is_sample = self.method.allows_classical_tests and not self.has_too_few_independent_rows
        n = self.sets.summary.n - self.confounds if is_sample else math.nan
        return Association(self.correlations, self.complements, n, *ranks)

    @property
    def has_too_few_independent_rows(self) -> bool:
        """For the classical tests."""
        return bool(self.dependence and self.dependence.rows_lost > _MOST_ROWS_LOST * self.sets.summary.n)

    @property
    def has_classical_tests(self) -> bool:
        return not math.isnan(self.association.n)

    @cached_property
    def sequential(self) -> list[HypothesisTest]:
        later = [
            phrase("the canonical correlations from pair {k} on are zero", k=k)
            for k in range(2, len(self.correlations) + 1)
        ]
        return [wilks(self.association, null, skipped) for skipped, null in enumerate([_UNRELATED, *later])]

    @cached_property
    def tests(self) -> dict[str, HypothesisTest]:
        return multivariate_tests(self.association, _UNRELATED)

    @cached_property
    def correlation_se(self) -> np.ndarray:
        return frozen(self.association.complements / math.sqrt(self.association.n - 1))

    @cached_property
    def adjusted_correlations(self) -> np.ndarray:
        """Lawley's (1959) correction for bias. NaN where it breaks down: at ties and zeros, or out of order."""
        correlations, complements, n, p, q = self.association
        squares = correlations**2
        with np.errstate(divide="ignore", invalid="ignore"):
            pulls = squares / (complements - complements[:, None])
            np.fill_diagonal(pulls, 0)
            excess = p + q - 2 - squares + 2 * complements * pulls.sum(axis=1)
            adjusted = correlations - complements / (2 * (n - 1) * correlations) * excess
        adjusted = np.where(np.abs(adjusted) <= 1, adjusted, np.nan)
        least_before = np.fmin.accumulate(np.r_[np.inf, adjusted[:-1]])
        return frozen(np.where(adjusted > least_before, np.nan, adjusted))

    @cached_property
    def rounding(self) -> "RoundingEffect | None":
        stats = self.sets.study.stats
        if stats is None or stats.rounding is None or self.sets.z or self.regularization:
            return None
        from comoment._cca.rounding import cca_rounding

        x, y = ([name for name in side.names if name not in side.aliased] for side in (self.x, self.y))
        return cca_rounding(stats, x, y)
