"""`Moments`: the count, means and co-moments of some columns, for one set of rows or for each group."""

import dataclasses
import numbers
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._errors import ComomentError, counted, listed
from comoment._language import joined, phrase
from comoment._moments.keys import key_part, places_in, spelled
from comoment._moments.layout import Layout, Term
from comoment._moments.ledger import Entry
from comoment._moments.weights import UNWEIGHTED, Weights
from comoment._numerics.sums import Sums
from comoment._reading import Reading
from comoment._report.document import Document
from comoment._result import Provenance, Result, frozen, labelled_frame, plain

if TYPE_CHECKING:
    from comoment._report.plots.request import Kinds, Request


class Stated(NamedTuple):
    """What stated figures left out, and how far their rounding may have moved each co-moment."""

    has_n: bool
    has_means: bool
    has_spreads: bool
    slack: np.ndarray
    has_divisor: bool = True
    """False for sums of squares without n, which give slopes but no variances."""


@dataclass(frozen=True, eq=False, repr=False)
class Moments(Result):
    """A summary of rows. Add summaries with `+`. If kept by group, its figures have a leading group axis."""

    layout: Layout
    sums: Sums
    precision: np.ndarray
    """The relative error of each column's values as given: 0 for whole numbers."""
    missing: Mapping[str, int] = dataclasses.field(default_factory=dict)
    """The dropped rows that lack each variable. A row may lack several."""
    weights: Weights = UNWEIGHTED
    by: tuple[str, ...] = ()
    keys: Sequence[Any] = ()
    """The groups, sorted: values, or tuples of them if `by` names several columns."""
    keyless: int = 0
    """Rows dropped for being in no group."""
    stated: Stated | None = None
    notes: tuple[str, ...] = ()
    inputs: tuple[Entry, ...] = ()
    """What `cm.summarize` made it from. Summaries that share an input cannot be added."""
    where: str | None = None
    """The condition that its rows met."""
    reading: Reading | None = None
    """How its rows were read, so that more can be read in the same way."""
    keyless_by_group: Mapping[tuple[str, ...], int] = dataclasses.field(default_factory=dict)
    """The `keyless` rows that lack only a cluster, a level or a stratum, by their group's key as text."""

    _exported = ("n", "n_dropped", "missing", "names", "mean", "sd", "notes")

    @property
    def names(self) -> list[str]:
        return list(self.layout.names)

    @cached_property
    def counts(self) -> np.ndarray:
        """Each group's n, as floats."""
        counts = self.total_weights if self.weights.are_counts else self.complete_rows
        return frozen(counts * np.nan if self.stated and not self.stated.has_n else counts)

    @property
    def complete_rows(self) -> np.ndarray:
        """In each group, counting each row once."""
        return self.sums.kept_rows

    @property
    def total_weights(self) -> np.ndarray:
        return self.sums.total_weight

    @property
    def has_means(self) -> bool:
        """False, like `has_spreads`, only for stated figures that left them out."""
        return self.stated is None or self.stated.has_means

    @property
    def has_spreads(self) -> bool:
        return self.stated is None or self.stated.has_spreads

    @property
    def slack(self) -> np.ndarray | None:
        return None if self.stated is None else self.stated.slack

    @property
    def n(self) -> Any:
        """The number of complete rows, or the sum of their counts. NaN if it was not stated."""
        if self.by:
            return self.counts.astype(np.int64)
        n = float(self.counts[0])
        return int(n) if n == n else n

    @property
    def n_dropped(self) -> int:
        return int(self.sums.dropped_rows.sum()) + self.keyless

    @property
    def rows_read(self) -> int:
        """Kept or dropped."""
        return self.sums.rows_met + self.keyless

    def why_dropped(self) -> str:
        """A sentence on the dropped rows, or nothing if there are none."""
        causes = [
            phrase("{name} {count:,}", name=name, count=count)
            for name, count in sorted(self.missing.items(), key=lambda item: -item[1])
        ]
        if not self.n_dropped:
            return ""
        rows = counted(self.n_dropped, "row")
        if not causes:
            return phrase("Dropped for missing values: {rows}.", rows=rows)
        if len(causes) > 6:
            causes[6:] = ["..."]
        return phrase(
            "Dropped for missing values: {rows} ({causes}).", rows=rows, causes=joined(", ", causes)
        )

    @property
    def mean(self) -> np.ndarray:
        known = (self.complete_rows[:, None] > 0) & self.has_means
        return self._shaped(np.where(known, self.sums.means(), np.nan))

    @property
    def sd(self) -> np.ndarray:
        """With divisor n − 1."""
        scaled = np.sqrt(self.sums.squares() / self.divisors()[:, None])
        return self._shaped(np.ldexp(scaled, self.sums.exponents()))

    def cov(self, ddof: int = 1) -> np.ndarray:
        """The covariance matrix, with divisor n − ddof. Analytic weights are scaled to mean 1."""
        if isinstance(ddof, bool) or not isinstance(ddof, numbers.Real):
            raise ComomentError(
                phrase("ddof is {ddof}. Give 1 for the divisor n − 1, or 0 for n.", ddof=repr(ddof))
            )
        exponents = self.sums.exponents()
        scaled = self.sums.comoments() / self.divisors(ddof)[:, None, None]
        with np.errstate(over="ignore"):
            return self._shaped(np.ldexp(scaled, exponents[:, :, None] + exponents[:, None, :]))

    def corr(self) -> np.ndarray:
        """The correlation matrix, with NaN for a column that does not vary."""
        return self._shaped(self.sums.correlations())

    def partial_corr(self, given: str | Sequence[str]) -> np.ndarray:
        """The correlation matrix of the other columns, in their order, once the `given` ones are removed from each.

        `cm.partial_corr` adds their names, tests and intervals.
        """
        from comoment._moments.correlations import named_terms, partial_correlations

        return self._shaped(partial_correlations(self, named_terms(self, given)).r)

    def cov_frame(self, ddof: int = 1, *, library: str = "pandas") -> Any:
        """`cov` as a data frame, labelled by group and name."""
        return self._frame_of(self.cov(ddof), library)

    def corr_frame(self, *, library: str = "pandas") -> Any:
        """`corr`, likewise."""
        return self._frame_of(self.corr(), library)

    def _frame_of(self, matrices: np.ndarray, library: str) -> Any:
        names = self.names
        labels = beside(self.key_columns(len(names)), {"name": names * len(self.counts)})
        return labelled_frame(labels, names, matrices.reshape(-1, len(names)), library)

    def divisors(self, ddof: int = 1) -> np.ndarray:
        """What turns each group's co-moments into covariances; NaN where nothing does."""
        if self.stated and not (self.stated.has_n and self.stated.has_spreads):
            return np.array(
                [1.0 if self.stated.has_spreads and self.stated.has_divisor and ddof == 1 else np.nan]
            )
        n = self.counts
        return np.where(n > ddof, (n - ddof) * (self.total_weights / np.maximum(n, 1)), np.nan)

    def _shaped(self, figures: np.ndarray) -> np.ndarray:
        return figures if self.by else figures[0]

    def __add__(self, other: "Moments") -> "Moments":
        from comoment._moments.merging import merged

        if isinstance(other, int) and other == 0:  # the start of sum()
            return self
        return merged([self, other]) if isinstance(other, Moments) else NotImplemented

    __radd__ = __add__

    def only(self, terms: Sequence[Term]) -> "Moments":
        """The summary of some of its terms, on the same rows."""
        return self.arranged(self.layout.only(terms))

    def arranged(self, layout: Layout) -> "Moments":
        """The same rows in another layout, with zeros for levels that they do not have."""
        if layout == self.layout:
            return self
        places = layout.places_in(self.layout)
        stated = self.stated and self.stated._replace(slack=self.stated.slack[np.ix_(places, places)])
        precision = np.append(self.precision, 0.0)[places]
        sums = self.sums.of_columns(places)
        return dataclasses.replace(self, layout=layout, sums=sums, precision=precision, stated=stated)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return dict(zip(self.keys, range(len(self.keys))))

    def place_of(self, key: Any) -> int:
        from comoment._moments.labels import as_level

        wanted = tuple(map(as_level, key)) if isinstance(key, tuple) else as_level(key)
        if wanted not in self._places:
            raise _NoSuchGroup(f"There is no group {key!r}. The groups are {listed(self.keys) or 'none'}.")
        return self._places[wanted]

    def places_of(self, keys: Sequence[Any]) -> np.ndarray:
        """Where each key is, or −1. The keys must be in the form that the summary holds."""
        return places_in(self._places, keys)

    def key_part(self, name: str) -> Sequence[Any]:
        """Each group's value of one of the `by` columns."""
        return key_part(self.by, self.keys, name)

    def group(self, key: Any) -> "Moments":
        """One group's summary."""
        return self.of_group(self.place_of(key))

    def of_group(self, place: int) -> "Moments":
        keyless = self.keyless_by_group.get(spelled(self.keys[place]), 0) if self.keyless_by_group else 0
        return dataclasses.replace(self.of_groups(slice(place, place + 1)), by=(), keys=(), keyless=keyless)

    def of_groups(self, places: slice | np.ndarray) -> "Moments":
        keys = (
            self.keys[places] if isinstance(places, slice) else tuple(self.keys[at] for at in places.tolist())
        )
        sums = self.sums.of_groups(places)
        return dataclasses.replace(
            self, sums=sums, keys=keys, keyless=0, keyless_by_group={}, missing={}, inputs=()
        )

    __getitem__ = group
    __iter__ = None

    def pooled(self, between: bool = True) -> "Moments":
        """The summary of all the groups together; without `between`, of what varies within them."""
        return self.combined((), (), np.zeros(len(self.keys), np.int64), between) if self.by else self

    def combined(
        self, by: Sequence[str], keys: Sequence[Any], targets: np.ndarray, between: bool = True
    ) -> "Moments":
        """The summary of coarser groups, into which `targets` sends each of these."""
        sums = self.sums.combined(len(keys) if by else 1, targets, between)
        if by:
            return dataclasses.replace(self, sums=sums, by=tuple(by), keys=tuple(keys))
        sums.add_dropped(self.keyless)
        return dataclasses.replace(self, sums=sums, by=(), keys=(), keyless=0)

    def weighted(self) -> "Moments":
        """The same summary with analytic weights, which are all 1 if it had none."""
        return self if self.weights else dataclasses.replace(self, weights=Weights.analytic("weights"))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the summary to a file, atomically and to the last bit. `cm.load` reads it.

        Only `overwrite` replaces a file that is not a summary, or a summary with inputs that this one lacks.
        """
        from comoment._moments.storage import save

        save(self, path, overwrite=overwrite)

    def to_dict(self) -> dict[str, Any]:
        groups = {"by": self.by, "keys": self.keys} if self.by else {}
        return super().to_dict() | dict(plain({"cov": self.cov(), "corr": self.corr(), **groups}))

    def key_columns(self, repeats: int) -> dict[str, Any]:
        """The groups as columns of a table that has `repeats` rows for each."""
        return {name: np.repeat(np.array(self.key_part(name)), repeats) for name in self.by}

    def _document(self) -> Document:
        from comoment._moments.report import document

        return document(self)

    def _apa_document(self) -> Document:
        from comoment._moments.report import apa_document

        return apa_document(self)

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._moments.plots import kinds

        return kinds(self, request)

    def _provenance(self) -> Provenance:
        return Provenance.of(self.reading)

    def _columns(self) -> dict[str, Any]:
        k, groups = len(self.layout.names), len(self.counts)
        figures = {"n": np.repeat(self.counts, k), "mean": self.mean.ravel(), "sd": self.sd.ravel()}
        return beside(self.key_columns(k), {"name": self.names * groups, **figures})


def beside(keys: dict[str, Any], figures: dict[str, Any]) -> dict[str, Any]:
    """Key columns, then figures. A key that shares a figure's name gets a prefix."""
    return {f"by_{name}" if name in figures else name: column for name, column in keys.items()} | figures


class _NoSuchGroup(ComomentError, KeyError):
    __str__ = ComomentError.__str__
