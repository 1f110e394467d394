"""The two kinds of root: a summary's factor, and rows held in memory."""

from typing import NamedTuple

import numpy as np

from comoment._cca.axes import Columns
from comoment._cca.pairs import Sets
from comoment._design.later import later_pass
from comoment._design.projecting import Projected, Projection
from comoment._errors import ComomentError
from comoment._numerics import fields as f
from comoment._numerics.factor import factor
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold

MOST_CELLS = 1 << 27


class Sample(NamedTuple):
    """The complete rows of the confounds and both sets, centred, in the summary's scaled units."""

    values: np.ndarray
    weights: np.ndarray | None
    places: np.ndarray
    """Each row's place in the source."""

    def root(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        values = self.values[rows]
        if self.weights is None:
            return values - values.mean(axis=0)  # type: ignore[no-any-return]
        weights = self.weights[rows]
        return (values - weights @ values / weights.sum()) * np.sqrt(weights)[:, None]  # type: ignore[no-any-return]

    def repeated(self) -> "Sample":
        """With its weights taken as counts."""
        assert self.weights is not None
        rows = np.repeat(np.arange(len(self.values)), self.weights.astype(np.int64))
        return Sample(self.values[rows], None, self.places[rows])


def check_cells(rows: float, width: int, purpose: str) -> None:
    if rows * width > MOST_CELLS:
        raise ComomentError(
            f"{purpose} holds the rows in memory, and {rows:,.0f} rows of {width:,} columns are past the limit of "
            f"{MOST_CELLS:,} values. Use fewer columns, or a sample of the rows."
        )


def read_sample(sets: Sets, purpose: str) -> Sample:
    projection = Projection(sets.columns, Twofold.of(np.eye(len(sets.columns))))

    def copied(rows: Projected) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        return rows.values.T, None if rows.weights is None else rows.weights.copy(), rows.places

    values, weights, places = zip(*later_pass(sets.study, projection, copied, purpose))
    joined = None if weights[0] is None else np.concatenate(weights)
    return Sample(np.concatenate(values), joined, np.concatenate(places))


def summary_root(sets: Sets, sums: Sums) -> np.ndarray:
    """Of all the study's rows or of some, in the units of the whole."""
    summary, chosen = sets.study.summary, np.array(sets.columns)
    if summary.stated:  # rounding may have left a table indefinite, which Cholesky's method would magnify
        cross = sums.cross[0, :, :, 0][np.ix_(chosen, chosen)]
        norms = np.sqrt(cross.diagonal())
        units = np.where(norms > 0, norms, 1)
        squares, vectors = np.linalg.eigh(cross / np.outer(units, units))
        real = squares > len(cross) * 2.0**-50 * squares[-1]
        return (vectors[:, real] * np.sqrt(squares[real])).T * norms  # type: ignore[no-any-return]
    found = factor(sums, chosen, len(chosen), summary.precision)
    shifts = (sums.exponents() - summary.sums.exponents())[0, chosen]
    return np.ldexp(found.lower[0, :, 0, : len(chosen)].T[found.kept[0]], shifts)  # type: ignore[no-any-return]


def columns_of(sets: Sets, root: np.ndarray) -> Columns:
    """The same allowance for rounding as decides the rank of a summary."""
    summary, chosen = sets.study.summary, sets.columns
    norms, centre = np.sqrt(np.einsum("ij,ij->j", root, root)), summary.sums.centre[0, chosen]
    offsets = (centre[:, f.ORIGIN] + centre[:, f.MEAN]) * np.sqrt(summary.sums.tally[0, f.WEIGHT])
    floor = np.maximum(summary.precision[chosen] * np.hypot(norms, offsets), f.NOISE * norms)
    if summary.stated:
        relative = summary.stated.slack[np.ix_(chosen, chosen)] / np.where(norms > 0, norms, np.inf)
        floor = np.maximum(floor, np.sqrt(relative.max(axis=1) * norms))
    return Columns(len(sets.z), len(sets.x), floor)
