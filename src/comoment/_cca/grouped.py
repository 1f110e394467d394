"""One canonical correlation analysis for each group."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._cca.fit import fit
from comoment._cca.pairs import Sets, specify
from comoment._cca.result import CCA
from comoment._design.groups import Grouped, Status, first_status, group_slices, status_notes
from comoment._design.notes import data_notes
from comoment._moments.summary import Moments, beside
from comoment._numerics.threads import in_order
from comoment._report.document import Document
from comoment._result import Provenance, frozen

if TYPE_CHECKING:
    from comoment._report.plots.request import Kinds, Request


@dataclass(frozen=True, eq=False, repr=False)
class GroupedCCA(Grouped[CCA]):
    """`correlations` is groups × pairs, with NaN past a group's rank. `fits[key]` is one group's whole `CCA`."""

    _sets: Sets
    status: list[str]
    notes: list[str]
    x_names: list[str]
    y_names: list[str]
    correlations: np.ndarray

    _exported = ("by", "keys", "status", "n", "n_dropped", "notes", "x_names", "y_names", "correlations")

    def _document(self) -> Document:
        from comoment._cca.report import grouped

        return grouped(self)

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._cca.plots import grouped

        return grouped(self, request)

    @property
    def _summary(self) -> Moments:
        return self._sets.study.summary

    def _of_group(self, place: int) -> CCA:
        z, x, y = self._sets.terms
        return fit(specify(self._sets.study.of_group(place), x, y, z))

    def _provenance(self) -> Provenance:
        from comoment._design.report import provenance

        return provenance(self._sets.study)

    def _columns(self) -> dict[str, Any]:
        size = self.correlations.shape[1]
        pairs = {"pair": np.tile(np.arange(size) + 1, len(self)), "correlation": self.correlations.ravel()}
        by_group = {name: np.repeat(np.array(getattr(self, name)), size) for name in ("n", "status")}
        return beside(self._summary.key_columns(size), pairs | by_group)


def fit_groups(sets: Sets) -> GroupedCCA:
    summary = sets.study.summary
    slices = group_slices(len(summary.counts), len(sets.columns))
    correlations, statuses = map(
        np.concatenate, zip(*in_order(functools.partial(_solve, sets, at) for at in slices))
    )
    x, y = ([summary.layout.names[column] for column in columns] for columns in (sets.x, sets.y))
    notes = status_notes(statuses.tolist()) + data_notes(sets.study, sum(sets.terms, ()))
    return GroupedCCA(sets, statuses.tolist(), notes, x, y, frozen(correlations))


def _solve(sets: Sets, groups: slice) -> tuple[np.ndarray, np.ndarray]:
    z, p, q = len(sets.z), len(sets.x), len(sets.y)
    joint, own = sets.factors(groups)
    x_rank, y_rank = joint.kept[:, z : z + p].sum(axis=1), own.kept[:, z:].sum(axis=1)
    n = sets.study.summary.counts[groups]
    too_few = (n < 2) | (x_rank + y_rank + joint.kept[:, :z].sum(axis=1) >= n)
    pairs = np.where(too_few, 0, np.minimum(x_rank, y_rank))
    correlations = np.linalg.svd(sets.whitened(joint, own)[:, :, :p], compute_uv=False).clip(max=1)
    correlations[np.arange(min(p, q)) >= pairs[:, None]] = np.nan
    return correlations, first_status(
        {
            Status.TOO_FEW_ROWS: too_few,
            Status.CONSTANT_SET: pairs == 0,
            Status.ALIASED: x_rank + y_rank < p + q,
        }
    )
