"""`CCA`: the canonical pairs of two sets of variables."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from comoment._cca import significance
from comoment._cca.pairs import Sets
from comoment._design.rows import Projection, project_new
from comoment._errors import ComomentError
from comoment._hypothesis import HypothesisTest
from comoment._result import Result, frozen, plain

if TYPE_CHECKING:
    from comoment._stats.nearby import RoundingEffect

_PER_SET = ("names", "weights", "std_weights", "loadings", "cross_loadings", "redundancy")


class Side(NamedTuple):
    """One set's part of the result. The matrices are variables × pairs."""

    names: list[str]
    weights: np.ndarray
    std_weights: np.ndarray
    loadings: np.ndarray
    cross_loadings: np.ndarray
    redundancy: np.ndarray
    rank: int
    aliased: list[str]
    projection: Projection
    """From the confounds and the set's columns to its variates."""


def _of(side: int, field: str) -> Any:
    return property(lambda self: getattr(self._sides[side], field))


@dataclass(frozen=True, eq=False, repr=False)
class CCA(Result):
    """A canonical correlation analysis. Matrices are variables × pairs; variates have variance 1."""

    correlations: np.ndarray
    _complements: np.ndarray
    _sides: tuple[Side, Side]
    _sets: Sets
    _confounds: int
    """Their rank."""
    _notes: list[str]

    _exported = (
        "correlations", "n", "n_dropped", *[f"{side}_{name}" for side in "xy" for name in _PER_SET],
        "adjusted_correlations", "correlation_se", "sequential", "tests", "aliased", "notes",
    )  # fmt: skip

    x_names, y_names = _of(0, "names"), _of(1, "names")
    x_weights, y_weights = _of(0, "weights"), _of(1, "weights")
    x_std_weights, y_std_weights = _of(0, "std_weights"), _of(1, "std_weights")
    x_loadings, y_loadings = _of(0, "loadings"), _of(1, "loadings")
    x_cross_loadings, y_cross_loadings = _of(0, "cross_loadings"), _of(1, "cross_loadings")
    x_redundancy, y_redundancy = _of(0, "redundancy"), _of(1, "redundancy")

    @property
    def n(self) -> Any:
        return self._sets.study.summary.n

    @property
    def n_dropped(self) -> int:
        return self._sets.study.summary.n_dropped

    @property
    def aliased(self) -> list[str]:
        """Variables that the ones before them in their set determine. Their weights are NaN."""
        return self._sides[0].aliased + self._sides[1].aliased

    @cached_property
    def adjusted_correlations(self) -> np.ndarray:
        return frozen(significance.adjusted(*self._evidence))

    @cached_property
    def correlation_se(self) -> np.ndarray:
        return frozen(self._complements / math.sqrt(self.n - self._confounds - 1))

    @cached_property
    def sequential(self) -> list[HypothesisTest]:
        """For each pair, the test that it and all later ones are zero."""
        return significance.sequential(*self._evidence)

    @cached_property
    def tests(self) -> dict[str, HypothesisTest]:
        """ "wilks", "pillai", "hotelling_lawley" and "roy"."""
        return significance.overall(*self._evidence)

    @cached_property
    def rounding(self) -> "RoundingEffect | None":
        """For a printed table, how far its rounding could move each figure."""
        stats = self._sets.study.stats
        if stats is None or stats.rounding is None or self._sets.z:
            return None
        from comoment._cca.rounding import cca_rounding

        return cca_rounding(
            stats, *[[n for n in side.names if n not in side.aliased] for side in self._sides]
        )

    @cached_property
    def notes(self) -> list[str]:
        notes, stated = [], self._sets.study.summary.stated
        angles = np.arctan2(np.sqrt(self._complements), self.correlations)
        ranks = [side.rank for side in self._sides]
        if (np.diff(angles) < 1e-9).any() or (self.correlations[-1] < 1e-9 and ranks[0] != ranks[1]):
            notes.append(
                "Some correlations are tied, or zero, so their weights are not unique: others would do as well."
            )
        if self._complements[0] == 0:
            notes.append("A combination of x determines a combination of y exactly, so a correlation is 1.")
        if stated and not stated.has_n:
            notes.append("Tests and standard errors need the sample size: supply n= (--n).")
        elif math.isnan(self.tests["hotelling_lawley"].f):
            notes.append("There are too few rows for an F approximation to the Hotelling–Lawley trace.")
        if stated and not stated.has_spreads:
            notes.append("Without SDs only the standardized weights are determined: supply sds= (--sds).")
        return notes + self._notes

    def transform(self, data: Any = None, *, x: Any = None, y: Any = None) -> Any:
        """The variates, rows × pairs, as (x, y), for `data` or for the data that was fitted.

        Given only `x` or only `y`, that set's variates alone. A row with a missing value gives NaN.
        """
        study = self._sets.study
        stated = study.summary.stated
        if stated and not (stated.has_means and stated.has_spreads):
            raise ComomentError("Variates need the means and SDs. Supply means= and sds=.")
        if x is None and y is None:
            data = study.rows("Transforming without new data") if data is None else data
            return self._variates_of_both(data)
        if data is not None:
            raise ComomentError("Give either data that holds both sets, or x= and y=.")
        confounds, *terms = self._sets.terms
        scores = [
            project_new(study, side.projection, confounds + own, given).T
            for side, own, given in zip(self._sides, terms, (x, y))
            if given is not None
        ]
        return tuple(scores) if len(scores) > 1 else scores[0]

    def _variates_of_both(self, data: Any) -> tuple[np.ndarray, np.ndarray]:
        """In one pass, since the data may be a stream."""
        sets, pairs = self._sets, len(self.correlations)
        z, p = len(sets.z), len(sets.x)
        weights = np.zeros((z + p + len(sets.y), 2, 2 * pairs))
        weights[: z + p, :, :pairs] = self._sides[0].projection.weights
        weights[np.r_[:z, z + p : len(weights)], :, pairs:] = self._sides[1].projection.weights
        both = self._sides[0].projection._replace(columns=sets.z + sets.x + sets.y, weights=weights)
        scores = project_new(sets.study, both, sum(sets.terms, ()), data)
        return scores[:pairs].T, scores[pairs:].T

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | ({"rounding": plain(self.rounding)} if self.rounding else {})

    def _columns(self) -> dict[str, Any]:
        columns = {"pair": np.arange(len(self.correlations)) + 1, "correlation": self.correlations}
        columns |= {"adjusted": self.adjusted_correlations, "se": self.correlation_se}
        tests = {
            name: [test[name] for test in self.sequential] for name in ("statistic", "f", "df1", "df2", "p")
        }
        redundancy = {"x_redundancy": self.x_redundancy, "y_redundancy": self.y_redundancy}
        return columns | {"wilks": tests.pop("statistic")} | tests | redundancy

    @property
    def _evidence(self) -> tuple[np.ndarray, np.ndarray, float, int, int]:
        return (
            self.correlations,
            self._complements,
            self.n - self._confounds,
            self._sides[0].rank,
            self._sides[1].rank,
        )
