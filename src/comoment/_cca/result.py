"""`CCA`: the canonical pairs of two sets of variables."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from comoment._cca import significance
from comoment._cca.pairs import Sets
from comoment._design.new_rows import project_new, project_own
from comoment._design.projecting import Projection
from comoment._errors import ComomentError, counted
from comoment._hypothesis import HypothesisTest
from comoment._moments.layout import Term
from comoment._numerics.twofold import Twofold
from comoment._report.document import Document
from comoment._result import Provenance, Result, frozen, plain

if TYPE_CHECKING:
    from comoment._report.plots.request import Kinds, Request
    from comoment._stats.nearby import RoundingEffect

_ON_REQUEST = (
    "held_out_correlations", "fold_correlations", "permutation_p", "permutations",
    "correlation_ci", "x_loadings_ci", "y_loadings_ci", "bootstrap", "level",
)  # fmt: skip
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


class HeldOut(NamedTuple):
    correlations: np.ndarray
    """Folds × pairs."""
    sizes: np.ndarray
    tuned: bool = False


class Permuted(NamedTuple):
    p: np.ndarray
    permutations: int


class Intervals(NamedTuple):
    """The last axis of each array holds the lower and upper limits."""

    correlations: np.ndarray
    x_loadings: np.ndarray
    y_loadings: np.ndarray
    resamples: int
    level: float


def _if_asked(part: str, field: str) -> Any:
    return property(lambda self: getattr(getattr(self, part), field, None))


def _of(side: int, field: str) -> Any:
    return property(lambda self: getattr(self._sides[side], field))


@dataclass(frozen=True, eq=False, repr=False)
class CCA(Result):
    """A canonical correlation analysis. Matrices are variables × pairs; variates have variance 1.

    Held-out correlations, permutation p-values and intervals are None unless they were asked for.
    """

    correlations: np.ndarray
    _complements: np.ndarray
    _sides: tuple[Side, Side]
    _sets: Sets
    _confounds: int
    """Their rank."""
    _notes: list[str]
    ridge: tuple[float, ...] | None = None
    """The penalties on x and on y."""
    _held_out: HeldOut | None = None
    _permuted: Permuted | None = None
    _intervals: Intervals | None = None
    _groups: tuple[str, ...] = ()
    _seed: int = 0

    _exported = (
        "correlations", "n", "n_dropped", *[f"{side}_{name}" for side in "xy" for name in _PER_SET],
        "adjusted_correlations", "correlation_se", "sequential", "tests", "aliased", "partial_names", "ridge", "notes",
    )  # fmt: skip

    x_names, y_names = _of(0, "names"), _of(1, "names")
    x_weights, y_weights = _of(0, "weights"), _of(1, "weights")
    x_std_weights, y_std_weights = _of(0, "std_weights"), _of(1, "std_weights")
    x_loadings, y_loadings = _of(0, "loadings"), _of(1, "loadings")
    x_cross_loadings, y_cross_loadings = _of(0, "cross_loadings"), _of(1, "cross_loadings")
    x_redundancy, y_redundancy = _of(0, "redundancy"), _of(1, "redundancy")
    fold_correlations = _if_asked("_held_out", "correlations")
    permutation_p, permutations = _if_asked("_permuted", "p"), _if_asked("_permuted", "permutations")
    correlation_ci = _if_asked("_intervals", "correlations")
    x_loadings_ci, y_loadings_ci = (
        _if_asked("_intervals", "x_loadings"),
        _if_asked("_intervals", "y_loadings"),
    )
    bootstrap, level = _if_asked("_intervals", "resamples"), _if_asked("_intervals", "level")

    @property
    def partial_names(self) -> list[str]:
        """The confounds that were removed from both sets."""
        return [self._sets.study.summary.layout.names[column] for column in self._sets.z]

    @cached_property
    def held_out_correlations(self) -> np.ndarray | None:
        """The mean of `fold_correlations`, weighted by the folds' sizes."""
        if self._held_out is None:
            return None
        values, sizes, _ = self._held_out
        totals = sizes @ ~np.isnan(values)
        return frozen(sizes @ np.nan_to_num(values) / np.where(totals > 0, totals, np.nan))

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
        return frozen(self._evidence[1] / math.sqrt(self.n - self._confounds - 1))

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
        if stats is None or stats.rounding is None or self._sets.z or self.ridge:
            return None
        from comoment._cca.rounding import cca_rounding

        return cca_rounding(
            stats, *[[n for n in side.names if n not in side.aliased] for side in self._sides]
        )

    @cached_property
    def notes(self) -> list[str]:
        notes = self._penalty_notes() if self.ridge else self._classical_notes()
        if (stated := self._sets.study.summary.stated) and not stated.has_spreads:
            notes.append("Without SDs only the standardized weights are determined: supply sds= (--sds).")
        return notes + self._notes

    def _penalty_notes(self) -> list[str]:
        remedy = "the held-out ones" if self._held_out else "held-out ones, from folds= (--folds)"
        test = "" if self._permuted else "; permutations= (--permutations) gives a test"
        return [
            f"A penalized fit's own correlations flatter it: judge it by {remedy}. "
            f"Classical tests and standard errors do not apply{test}."
        ]

    def _classical_notes(self) -> list[str]:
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
        if self._groups:
            notes.append(
                "The F tests and standard errors take the rows as independent, whatever their groups."
            )
        return notes

    def transform(self, data: Any = None, *, x: Any = None, y: Any = None, partial: Any = None) -> Any:
        """The variates, rows × pairs, as (x, y), for `data` or for the data that was fitted.

        Given only `x` or only `y`, that set's variates alone. A row with a missing value gives NaN.
        Confounds are removed with the fitted slopes; pass them as `partial` if the data does not hold them.
        """
        study = self._sets.study
        stated = study.summary.stated
        if stated and not (stated.has_means and stated.has_spreads):
            raise ComomentError("Variates need the means and SDs. Supply means= and sds=.")
        if partial is not None and not self._sets.terms[0]:
            raise ComomentError("This analysis removed no confounds. Leave partial= out.")
        _, x_terms, y_terms = self._sets.terms
        if x is None and y is None:  # in one pass, since the data may be a stream
            return tuple(np.hsplit(self._variates(self._both, x_terms + y_terms, data, partial), 2))
        if data is not None:
            raise ComomentError("Give either data that holds both sets, or x= and y=.")
        scores = [
            self._variates(side.projection, terms, given, partial)
            for side, terms, given in zip(self._sides, (x_terms, y_terms), (x, y))
            if given is not None
        ]
        return tuple(scores) if len(scores) > 1 else scores[0]

    def _variates(
        self, projection: Projection, terms: tuple[Term, ...], data: Any, partial: Any
    ) -> np.ndarray:
        study, confounds = self._sets.study, self._sets.terms[0]
        scale = math.sqrt(study.summary.divisors()[0])

        def project(terms: tuple[Term, ...], data: Any) -> np.ndarray:
            if data is None:
                return np.asarray(
                    scale * project_own(study, projection, terms, "Transforming without new data")
                )
            return np.asarray(scale * project_new(study, projection, terms, data))

        if partial is None:
            if confounds and isinstance(data, np.ndarray) and data.shape[1:] in ((len(terms),), ()):
                raise ComomentError(
                    "The variates depend on the confounds too. Pass their values as partial=."
                )
            return project(confounds + terms, data).T
        own, removed = project(terms, data), project(confounds, partial)
        if own.shape != removed.shape:
            raise ComomentError(
                f"partial has {counted(removed.shape[1], 'row')}, and the data has {own.shape[1]:,}. "
                "Give the confounds of each row."
            )
        return (own + removed).T  # type: ignore[no-any-return]

    @property
    def _both(self) -> Projection:
        """The variates of x, then those of y."""
        sets, pairs = self._sets, len(self.correlations)
        z, p = len(sets.z), len(sets.x)
        weights = np.zeros((z + p + len(sets.y), 2, 2 * pairs))
        weights[: z + p, :, :pairs] = self._sides[0].projection.weights.words[0]
        weights[np.r_[:z, z + p : len(weights)], :, pairs:] = self._sides[1].projection.weights.words[0]
        return self._sides[0].projection._replace(columns=sets.columns, weights=Twofold(weights[None]))

    def to_dict(self) -> dict[str, Any]:
        extras = {name: getattr(self, name) for name in (*_ON_REQUEST, "rounding")}
        if self._held_out or self._permuted or self._intervals:
            extras["seed"] = self._seed
        return super().to_dict() | {name: plain(value) for name, value in extras.items() if value is not None}

    def _document(self) -> Document:
        from comoment._cca.report import document

        return document(self)

    def _apa_document(self) -> Document:
        from comoment._cca.apa import apa_document

        return apa_document(self)

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._cca.plots import kinds

        return kinds(self, request)

    def _provenance(self) -> Provenance:
        from comoment._design.report import provenance

        return provenance(self._sets.study)

    def _csv_parts(self) -> list[dict[str, Any]]:
        from comoment._cca.report import by_variable

        return [by_variable(self)]

    def _columns(self) -> dict[str, Any]:
        columns = {"pair": np.arange(len(self.correlations)) + 1, "correlation": self.correlations}
        columns |= {"adjusted": self.adjusted_correlations, "se": self.correlation_se}
        tests = {
            name: [test[name] for test in self.sequential] for name in ("statistic", "f", "df1", "df2", "p")
        }
        redundancy = {"x_redundancy": self.x_redundancy, "y_redundancy": self.y_redundancy}
        extras = {"held_out": self.held_out_correlations, "permutation_p": self.permutation_p}
        if self._intervals:
            extras["ci_low"], extras["ci_high"] = self.correlation_ci.T
        asked = {name: column for name, column in extras.items() if column is not None}
        return columns | {"wilks": tests.pop("statistic")} | tests | redundancy | asked

    @property
    def _evidence(self) -> tuple[np.ndarray, np.ndarray, float, int, int]:
        """What the classical formulas take. None of them holds under a penalty, which makes it all NaN."""
        valid, (x, y) = math.nan if self.ridge else 1, self._sides
        return (
            self.correlations * valid,
            self._complements * valid,
            (self.n - self._confounds) * valid,
            x.rank,
            y.rank,
        )
