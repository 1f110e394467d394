"""The rows, weight and means of each level of a fixed effect. Their co-moments are pooled, and kept apart."""

from collections.abc import Sequence

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics import in_place
from comoment._numerics.columns import Chunks, Column, ColumnTable, Gated, block_scratch
from comoment._numerics.native import Kernel
from comoment._numerics.project import project, project_twofold
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold
from comoment._numerics.twofold_arithmetic import difference

_totals_about_means, _set_means = Kernel("crossed.totals_about_means"), Kernel("crossed.set_means")
_gaps_from_means = Kernel("crossed.gaps_from_means")
_total_rows, _divide_totals = Kernel("levels.total_rows"), Kernel("levels.divide_totals")
_add_rows, _add_levels = Kernel("levels.add_rows"), Kernel("levels.add_levels")
# NumPy puts a new array in huge pages, which make random access quicker but must be copied to grow.
_MOST_IN_HUGE_PAGES = 1 << 21  # means
_EXPONENT = 1  # the kernels hold means halved


class LevelSums:
    """It can be most of a fit's memory, so it grows and is rearranged in place."""

    def __init__(self, records: np.ndarray, width: int) -> None:
        self._records = records  # level, word, column; as the kernels describe them
        self.width = width

    @staticmethod
    def empty(levels: int, width: int) -> "LevelSums":
        return LevelSums(np.zeros((levels, 3, _padded(width))), width)

    @staticmethod
    def of(sums: Sums) -> "LevelSums":
        """The groups of `sums` as levels."""
        levels = LevelSums.empty(len(sums.tally), sums.width)
        records, exponents = levels._records, sums.exponents()[:, None] - _EXPONENT
        np.ldexp(sums.centre[..., f.ORIGIN :].mT, exponents, out=records[..., : sums.width])
        records[:, 0, -1], records[:, 1:, -1] = sums.kept_rows, sums.tally[:, f.WEIGHT :]
        return levels

    def __len__(self) -> int:
        return len(self._records)

    @property
    def kept_rows(self) -> np.ndarray:
        return self._records[:, 0, -1]

    @property
    def total_weight(self) -> np.ndarray:
        return self._records[:, 1, -1]

    def of_levels(self, levels: slice | np.ndarray) -> "LevelSums":
        return LevelSums(self._records[levels], self.width)

    def of_columns(self, columns: Sequence[int]) -> "LevelSums":
        return LevelSums(in_place.chosen(self._records, self._places(columns), 2), len(columns))

    def _places(self, columns: Sequence[int] | np.ndarray) -> np.ndarray:
        """Where each column of the records of some columns comes from."""
        places = np.full(_padded(len(columns)), -1)
        places[: len(columns)], places[-1] = columns, self._records.shape[2] - 1
        return places

    def as_sums(self) -> Sums:
        """The levels as groups, with their means and no co-moments."""
        levels, width = len(self), self.width
        sums = Sums(np.zeros((levels, 5)), np.empty((levels, width, 4)), np.empty((levels, 0, 0, 2)))
        sums.tally[:, f.ROWS], sums.tally[:, f.WEIGHT :] = self.kept_rows, self._records[:, 1:, -1]
        means = self._records[..., :width]
        exponents = np.frexp(means.sum(axis=1))[1].clip(-1000, 1000)
        sums.centre[..., f.EXPONENT] = exponents + _EXPONENT
        np.ldexp(means, -exponents[:, None], out=sums.centre[..., f.ORIGIN :].mT)
        return sums

    def combined(self, weights: np.ndarray) -> "LevelSums":
        """With other columns. `weights` has each one's part of these, and in a last row its constant."""
        is_copy = (np.count_nonzero(weights, axis=0) == 1) & (weights[:-1] == 1).any(axis=0)
        levels = self.of_columns(np.where(is_copy, weights.argmax(axis=0), -1).tolist())
        mixed = np.flatnonzero(~is_copy)
        first = Twofold.of(weights[:, mixed])
        rest = Twofold.stacked([first, Twofold.of(-np.eye(len(mixed)))])
        for run in in_place.runs(len(self) if len(mixed) else 0, 8 * self.width):
            records, edges = self._records[run], np.array([0, run.stop - run.start])
            words = np.zeros((1, self.width + 1, 2, len(records)))
            words[0, :-1, 0] = records[:, 0, : self.width].T
            words[0, :-1, 1] = records[:, 1:, : self.width].sum(axis=1).T
            words[0, -1, 0] = 2.0**-_EXPONENT
            high = project_twofold(Twofold(words), edges, first)
            low = project_twofold(Twofold.stacked([Twofold(words), Twofold.of(high)]), edges, rest)
            levels._records[run, 0, mixed], levels._records[run, 1, mixed] = high.T, low.T
        return levels

    def gaps(self, about: Sums, groups: np.ndarray, columns: Sequence[int]) -> Twofold:
        """One matrix of columns × levels: each level's means less its group's, in that group's scaled units."""
        words, records = np.empty((1, len(columns), 2, len(self))), np.ascontiguousarray(self._records)
        _gaps_from_means(
            records, np.ascontiguousarray(about.centre), groups, np.array(columns, np.int64), words[0]
        )
        return Twofold(words)

    def put_totals(self, about: Sums, groups: np.ndarray, out: np.ndarray) -> None:
        """Each level's weighted sums about its group's means, in that group's scaled units, in two words."""
        _totals_about_means(
            np.ascontiguousarray(self._records), np.ascontiguousarray(about.centre), groups, out
        )

    def set_means(self, about: Sums, groups: np.ndarray, gaps: np.ndarray) -> None:
        """To its group's means plus its `gaps`, which are in the same form as those totals."""
        _set_means(self._records, np.ascontiguousarray(about.centre), groups, gaps)

    def moved(self, levels: np.ndarray, about: Sums, groups: np.ndarray, gaps: np.ndarray) -> "LevelSums":
        """A copy, in which some levels' means are their groups' plus `gaps`, which is levels × columns."""
        part, records = self.of_levels(levels), self._records.copy()
        words = np.zeros((len(levels), 2, self.width))
        words[:, 0] = gaps
        part.set_means(about, groups, words)
        records[levels] = part._records
        return LevelSums(records, self.width)

    def set_totals(self, about: Sums, groups: np.ndarray, totals: np.ndarray) -> None:
        """From what the kernel `total_rows` found, which is used up."""
        _divide_totals(totals, self.width, self._records)
        self.set_means(about, groups, totals)

    def grow(self, levels: int) -> None:
        if not len(self) and levels * self._records.shape[2] <= _MOST_IN_HUGE_PAGES:
            self._records = np.zeros((levels, *self._records.shape[1:]))
        self._records = in_place.owned(self._records)  # a pickle may have left a view
        in_place.resize(self._records, levels)

    def rearrange(self, columns: np.ndarray) -> None:
        """Keep the chosen columns, in order. −1 stands for a column of zeros."""
        places, self.width = self._places(columns), len(columns)
        self._records = in_place.owned(self._records)
        in_place.transform(self._records, lambda records: in_place.chosen(records, places, 2))

    def reorder(self, levels: np.ndarray) -> None:
        in_place.reorder(self._records, levels)

    def add_rows(
        self, table: ColumnTable, is_weighted: bool, targets: np.ndarray, edges: np.ndarray, into: Sums
    ) -> None:
        """Add each complete row to its level, and what it adds within that level to its group of `into`.

        Group g has rows edges[g] to edges[g + 1].
        """
        work = self._scratch(len(targets))
        _add_rows(table.description, int(is_weighted), targets, edges, self._records, *into, *work)

    def add_levels(self, part: "LevelSums", targets: np.ndarray, groups: np.ndarray, into: Sums) -> None:
        """The same for other rows of the levels. What varies within the part is not added."""
        order = np.argsort(groups, kind="stable")
        edges = np.searchsorted(groups[order], np.arange(len(into.tally) + 1))
        work = self._scratch(len(targets))
        _add_levels(np.ascontiguousarray(part._records), order, targets, edges, self._records, *into, *work)

    def _scratch(self, rows: int) -> tuple[np.ndarray, ...]:
        width, padded = self.width, _padded(self.width)
        block, lanes = np.zeros_like(block_scratch(padded, rows)), np.zeros((3, padded))
        lanes[0, :width] = 1
        return block, np.zeros((width, width, 2)), np.zeros((5, width, 4)), lanes


def levels_of_rows(
    table: ColumnTable,
    is_weighted: bool,
    codes: np.ndarray,
    sizes: Sequence[int],
    edges: np.ndarray,
    total: Sums,
) -> list[LevelSums]:
    """Of several effects at once, from the rows' `total`. `codes` is rows × effects, and `sizes` counts the levels."""
    width, offsets = total.width, np.cumsum([0, *sizes])
    about = total._replace(centre=total.centre.copy())
    about.centre[..., f.MEAN + 1] = 0
    totals, groups = np.zeros((offsets[-1], 2, _padded(width + 1))), np.zeros(offsets[-1], np.int64)
    block = np.zeros_like(block_scratch(totals.shape[2], len(codes)))
    _total_rows(
        table.description, int(is_weighted), codes, offsets[:-1], edges, about.centre, totals, groups, block
    )
    found = [LevelSums.empty(size, width) for size in sizes]
    for levels, start, stop in zip(found, offsets, offsets[1:]):
        levels.set_totals(about, groups[start:stop], totals[start:stop])
    return found


def _padded(width: int) -> int:
    return (width // f.ALIGN + 1) * f.ALIGN


def single_rows(rows: np.ndarray) -> Sums:
    """Each row as a group."""
    sums = Sums.empty(*rows.shape)
    sums.tally[:, [f.ROWS, f.WEIGHT]], sums.centre[..., f.ORIGIN] = 1, rows
    return sums


def of_products(products: np.ndarray) -> Sums:
    """Groups that have means of zero, and these sums of products."""
    sums = single_rows(np.zeros(products.shape[:2]))
    sums.cross[..., 0] = products
    return sums


def means_only(sums: Sums) -> Sums:
    """For taking many copies of a group, where only its means are wanted."""
    return sums._replace(cross=sums.cross[:, :0, :0])


def without_spread(sums: Sums) -> Sums:
    """Room to pool co-moments in, for the same groups. Its means stay zero, so merging adds nothing between."""
    return Sums.empty(len(sums.tally), sums.width)._replace(tally=sums.tally.copy())


def with_noise_of_subtraction(total: Sums, precision: np.ndarray) -> Sums:
    """With means so large that a column's rounding covers the error of subtracting several effects from it.

    That error follows the whole column's norm, as it would in a factor that had the effects' indicators.
    """
    centre, weights = total.centre.copy(), np.where(total.kept_rows > 0, total.total_weight, 1)
    least = f.NOISE * np.sqrt(total.squares() / weights[:, None]) / np.maximum(precision, f.FLOOR)
    centre[..., f.ORIGIN], centre[..., f.MEAN :] = np.maximum(np.abs(total.scaled_means()), least), 0
    return total._replace(centre=centre)


def project_less(
    columns: Sequence[Column | Chunks | Gated],
    edges: np.ndarray,
    centres: np.ndarray,
    weights: Twofold,
    constants: Twofold,
    less: Twofold,
    weights_of_less: Twofold,
) -> np.ndarray:
    """`project`, with combinations of a matrix of columns × rows taken off before anything is rounded."""
    words = [Column(np.ascontiguousarray(word)) for column in less.words[0] for word in column]
    centres = np.concatenate([centres, np.zeros((len(centres), len(words), 4))], axis=1)
    weights = Twofold.stacked([weights, -Twofold(np.repeat(weights_of_less.words, 2, axis=1))])
    return project(ColumnTable([*columns, *words]), edges, centres, weights, constants=constants)


def subtract_from_columns(matrix: Twofold, columns: slice, less: Twofold) -> None:
    matrix.words[..., columns] = difference(matrix.of_columns(columns), less).words


def weights_in_two_words(sums: Sums) -> np.ndarray:
    return sums.tally[:, f.WEIGHT :]


def with_comoments(sums: Sums, pooled: Sums) -> Sums:
    """The counts, means and units of `sums`, with the co-moments of `pooled`."""
    shifts = pooled.exponents() - sums.exponents()
    return sums._replace(cross=np.ldexp(pooled.cross, (shifts[:, :, None] + shifts[:, None, :])[..., None]))
