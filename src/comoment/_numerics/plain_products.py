"""The products of a table's centred and stepped columns in plain doubles, and the size of their rounding.

Column 0 is the constant throughout, and column c + 1 is the table's column c.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.cholesky import in_bands, square_matrix
from comoment._numerics.columns import ColumnTable, block_scratch
from comoment._numerics.native import Kernel
from comoment._numerics.steps import Steps
from comoment._numerics.sums import Sums, add_findings
from comoment._numerics.threads import in_order, row_shares

_add_products = Kernel("plain_pass.add_products")
_appraise = Kernel("plain_sums.appraise")
_add_stretches, _add_triangles = Kernel("plain_sums.add_stretches"), Kernel("plain_sums.add_triangles")
_find_means, _centre_products = Kernel("plain_sums.find_means"), Kernel("plain_sums.centre_products")

MILD = 2.0**10  # a step that cancels less than this, in squares, loses little to plain doubles
NARROW = 20  # columns, with the constant
# Rounding errors average out over the rows, but standard errors shrink with the sum of their counts.
# The promise allows a narrow table one digit less of error.
_LARGEST_MEAN_COUNT, _LARGEST_MEAN_COUNT_IF_NARROW = 1024, 16
_NO_MEANS = np.empty((0, 0, 0))


class Appraisal(NamedTuple):
    """What the eigenvalue test needs to know of each column, as the kernel `appraise` describes it."""

    diagonal: np.ndarray
    rounded: np.ndarray
    lumpiness: np.ndarray


def caution(size: int) -> float:
    """A narrow table's steps cost little, so its test is stricter, and leaves the promise some digits to spare."""
    return 2.5 if size <= NARROW else 1.0


class PlainProducts(NamedTuple):
    matrix: np.ndarray
    """ZᵀZ as (row, word, column), in the lower triangle."""
    sizes: np.ndarray
    """Some sums of squares for each column, in the rows that `fields` names."""
    tally: np.ndarray
    findings: np.ndarray

    def squares(self) -> np.ndarray:
        return self.matrix[:, 0].diagonal()

    def squares_before_steps(self) -> np.ndarray:
        unstepped = self.sizes[f.UNSTEPPED]
        return np.where(unstepped > 0, unstepped, self.squares())

    def cancelling(self, steps: Steps, most: float, left: np.ndarray | None = None) -> np.ndarray:
        """The columns whose steps cancel more than a factor of `most` in their sums of squares.

        For steps that are not yet taken, `left` is the squares that they will leave.
        """
        if not steps.terms:
            return steps.has_step()
        left = self.squares() if left is None else left
        cancels = steps.spread_squares(self.squares_before_steps()) > most * left
        return cancels & steps.has_step()  # type: ignore[no-any-return]

    def centred(self, origins: np.ndarray) -> Sums:
        """The means and co-moments, once any steps have been undone."""
        k = len(origins) - 1
        centre, cross, totals = np.empty((1, k, 4)), np.empty((1, k, k, 2)), np.empty((k, 2))
        _find_means(self.matrix, origins, centre[0], totals)
        in_bands(functools.partial(_centre_products, self.matrix, totals, cross[0]), k)
        return Sums(self.tally[None], centre, cross)

    def has_large_counts(self, weighting: int) -> bool:
        """Too large for plain products of these columns to keep the promise."""
        most = _LARGEST_MEAN_COUNT_IF_NARROW if len(self.matrix) <= NARROW else _LARGEST_MEAN_COUNT
        return weighting == f.COUNTS and bool(self.tally[f.WEIGHT] > most * self.tally[f.ROWS])

    def appraised(self, blocks: float) -> Appraisal | None:
        """None for a value that is infinite or needs the exact kernel's scaling."""
        weight = self.tally[f.WEIGHT]
        if self.findings[-1, f.FAULT] or weight == 0:
            return None
        found = np.empty((3, len(self.matrix)))
        _appraise(self.matrix, self.sizes, weight, blocks, found)
        return None if math.isnan(found[0, 0]) else Appraisal(found[0], found[1], found[2])

    def add(self, later: "PlainProducts") -> None:
        in_bands(functools.partial(_add_triangles, self.matrix, later.matrix), len(self.matrix))
        np.add(self.sizes, later.sizes, out=self.sizes)
        add_findings(self.findings, later.findings)
        # The weight has two words, which must be added as one figure.
        words = [*self.tally[f.WEIGHT :].tolist(), *later.tally[f.WEIGHT :].tolist()]
        np.add(self.tally, later.tally, out=self.tally)
        self.tally[f.WEIGHT :] = math.fsum(words), math.fsum([*words, -math.fsum(words)])


class CentredRows(NamedTuple):
    table: ColumnTable
    weighting: int
    origins: np.ndarray
    stretch: int = 0
    """If not 0, each so many rows are centred on their own means, and every step must be sharp."""

    def of_columns(self, columns: np.ndarray) -> "CentredRows":
        """The constant must be the first of them."""
        return self._replace(table=self.table.of_columns(columns[1:] - 1), origins=self.origins[columns])

    def products(
        self, ranges: np.ndarray, steps: Steps, sharp: np.ndarray, wanted: np.ndarray
    ) -> PlainProducts:
        """Of the `wanted` columns with all others, in some ranges of rows. `sharp` steps are taken in two words."""
        found, means = self.products_within(ranges, steps, sharp, wanted)
        if self.stretch:
            squares = np.einsum("ij,ij->i", means[:, 0], means[:, 0])
            room = np.empty((means.shape[2] + 1, 2, f.PANEL))
            found.sizes[:, 0] = 0  # all the constant's products lie between the stretches
            found.sizes[f.BETWEEN] = squares
            _add_stretches(means, np.sqrt(np.append(squares, np.zeros(f.PANEL))), found.matrix, room)
            if means[found.squares() == 0].any():  # too small to square
                found.findings[-1, f.FAULT] = 1
        return found

    def products_within(
        self, ranges: np.ndarray, steps: Steps, sharp: np.ndarray, wanted: np.ndarray
    ) -> tuple[PlainProducts, np.ndarray]:
        """The same about the means of any stretches, and the rows that stand for those means."""
        size, means = len(self.origins), _NO_MEANS
        if self.stretch:
            padded_rows = -(-np.diff(ranges) // 64) * 64
            means = np.zeros((size, 2, int((-(-padded_rows // self.stretch)).sum())))
        found = PlainProducts(
            square_matrix(size, 2),
            np.zeros((f.BETWEEN + 1, size)),
            np.zeros(5),
            np.zeros((size, 3), np.int64),
        )
        wanted_before = np.zeros(size + f.ALIGN, np.int64)
        wanted_before[1 : size + 1] = wanted
        reading = self.table.description, self.weighting, ranges, self.origins
        stepping = *steps, sharp.astype(np.int64), wanted_before.cumsum(), self.stretch, means
        staged = np.empty((size + f.ALIGN, f.BLOCK + 2 * f.ALIGN))
        work = block_scratch(size - 1, f.BLOCK), staged, np.zeros((12, size + f.BLOCK // 8), np.int64)
        _add_products(*reading, *stepping, *found, *work)
        return found, means

    def all_products(self, rows: int, steps: Steps, sharp: np.ndarray, wanted: np.ndarray) -> PlainProducts:
        shares = np.array(row_shares(rows, self.table.width))
        if len(shares) == 1:
            return self.products(shares, steps, sharp, wanted)
        parts = in_order(
            functools.partial(self.products, bounds[None], steps, sharp, wanted) for bounds in shares
        )
        total = next(parts)
        for part in parts:
            total.add(part)
        return total

    def can_undo(self, steps: Steps, squares_before_steps: np.ndarray, centred_squares: np.ndarray) -> bool:
        """Whether double-double has the digits to take the steps on the values as given, and to undo them."""
        offsets = self.origins**2 * squares_before_steps[0]
        return bool(
            (steps.spread_squares(squares_before_steps) <= 2.0**15 * centred_squares).all()
            and (steps.spread_squares(offsets) <= 2.0**50 * centred_squares)[steps.has_step()].all()
        )
