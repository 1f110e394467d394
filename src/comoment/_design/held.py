"""A study's rows in memory, for what moments cannot give: resampling, and fits of more columns than rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.encoding import group_codes
from comoment._design.spec import Spec
from comoment._moments.keys import spelled
from comoment._moments.limits import check_memory
from comoment._sources.memory import Batch

_BOOKKEEPING = 6  # columns' worth for each row: its weight, fold, cluster and stratum, and orders of them

TextCodes = tuple[
    np.ndarray, list[tuple[str, ...]]
]  # each row's place among some keys, and those keys as text


class HeldRows(NamedTuple):
    """One group's kept rows, in their own order."""

    values: np.ndarray
    """Rows × the summary's columns: centred, and in its scaled units."""
    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None
    """Numbered from 0, in the order of their labels as text. So are the strata."""
    strata: np.ndarray | None = None
    folds: np.ndarray | None = None
    fold_count: int = 0
    """Including any fold whose rows were all dropped."""
    independent: "HeldRows | None" = None
    """What cross-validation takes in their place, if they depend on one another."""

    def of_columns(self, columns: Sequence[int]) -> "HeldRows":
        independent = self.independent and self.independent.of_columns(columns)
        return self._replace(values=self.values[:, as_slice(columns)], independent=independent)

    def to_validate(self) -> "HeldRows":
        return self.independent or self

    def repeated(self) -> "HeldRows":
        """With its weights taken as counts, and written out."""
        assert self.weights is not None
        rows = np.repeat(np.arange(len(self.values)), self.weights.astype(np.int64))
        labels = [None if own is None else own[rows] for own in (self.clusters, self.strata, self.folds)]
        return HeldRows(self.values[rows], None, labels[0], labels[1], labels[2], self.fold_count)

    def root(self, chosen: np.ndarray | None = None) -> np.ndarray:
        """A matrix whose columns' inner products are the co-moments of all the rows, or of those a mask chooses."""
        if chosen is None:
            return self.values if self.weights is None else self.values * np.sqrt(self.weights)[:, None]
        return self.about(self.means(chosen), chosen)

    def means(self, chosen: np.ndarray) -> np.ndarray:
        weights = chosen * (1.0 if self.weights is None else self.weights)
        return weights / weights.sum() @ self.values  # type: ignore[no-any-return]

    def about(self, origins: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Some rows, less the origins, and times the roots of their weights."""
        values: np.ndarray = self.values[chosen]
        values -= origins
        if self.weights is not None:
            values *= np.sqrt(self.weights[chosen])[:, None]
        return values


def as_slice(columns: Sequence[int] | np.ndarray) -> slice | np.ndarray:
    """Columns that lie side by side are a slice, which NumPy takes without a copy."""
    places = np.asarray(columns, np.int64)
    return slice(places[0], places[-1] + 1) if len(places) and (np.diff(places) == 1).all() else places


class Workspace(NamedTuple):
    """What a method holds at its peak, as measured."""

    copies: int
    """Of the rows."""
    squares: int
    """Matrices whose side is the lesser of the rows and the columns."""


ONE_SET, TWO_SETS = Workspace(6, 8), Workspace(9, 16)


def check_held(rows: float, most_in_group: float, width: int, purpose: str, needs: Workspace) -> None:
    peak = 8 * (needs.copies * rows * (width + _BOOKKEEPING) + needs.squares * min(most_in_group, width) ** 2)
    check_memory(
        peak,
        f"{purpose} holds {rows:,.0f} rows of {width:,} columns in memory",
        "Use fewer columns, or a sample of the rows",
    )


def labels_in(spec: Spec, batch: Batch, rows: np.ndarray | slice) -> dict[str, TextCodes]:
    """The clusters and the strata of some of a batch's rows, if the spec has them."""
    found = {}
    for role, names in (("clusters", spec.clusters), ("strata", spec.strata)):
        if names:
            _, codes, keys = group_codes(batch, names)
            found[role] = codes[rows], list(map(spelled, keys))
    return found


def joined_labels(parts: Sequence[Mapping[str, TextCodes]]) -> dict[str, np.ndarray]:
    """Those of several batches, as numbers that they share."""
    joined = {}
    for role in parts[0]:
        own = [part[role] for part in parts]
        keys = sorted({key for _, keys in own for key in keys})
        numbers = dict(zip(keys, range(len(keys))))
        joined[role] = np.concatenate(
            [np.array([numbers[key] for key in keys], np.int32)[codes] for codes, keys in own]
        )
    return joined


def rows_of_each(groups: np.ndarray, count: int) -> Sequence[np.ndarray | slice]:
    """The positions of each group's rows, in order."""
    if count == 1:
        return [slice(None)]
    ends = np.cumsum(np.bincount(groups, minlength=count))
    return np.split(np.argsort(groups, kind="stable"), ends)[:count]


def held_rows(
    values: np.ndarray, weights: np.ndarray | None, labels: Mapping[str, np.ndarray], rows: np.ndarray | slice
) -> HeldRows:
    """`values` and `weights` are one group's. `labels` are of all the groups, among which it has `rows`."""
    own = {role: np.unique(codes[rows], return_inverse=True)[1] for role, codes in labels.items()}
    return HeldRows(values, weights, own.get("clusters"), own.get("strata"))
