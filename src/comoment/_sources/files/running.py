"""A table's running sums, and the evidence that a row is the sum or the mean of a run of other rows.

Evidence is counted in digits: an agreement in d digits comes about by chance once in 10^d tries.
Arrays of figures are columns by rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comoment._cached import cached_property

NOISE = 1e-9  # what running sums in doubles may lose
_SIX_FIGURES = 1e-5  # what printing with %g loses
_MOST_ROUNDING = 0.01  # as a share of the figure
_LARGEST = 1e15  # a larger figure is a code or an identifier, and would swamp the sums below it
_SAMPLE_ROWS, _NEARBY_ROWS = 128, 32
_END_PARTS = np.arange(8)[:, None]  # from each end of a block, which are searched for a copy of its row
_ALIKE = 0.999  # a correlation
_LOG_FACTORIALS = np.cumsum(np.log10(np.maximum(np.arange(64), 1)))
_UNITS = np.array([0, *10.0 ** np.arange(-9, 10)])
_CACHED_FIGURES = 512


class Blocks(NamedTuple):
    """Rows from `start` up to `stop`, of which the first, if it `opens`, or else the last may summarize the rest."""

    start: np.ndarray
    stop: np.ndarray
    opens: np.ndarray

    @property
    def row(self) -> np.ndarray:
        return np.where(self.opens, self.start, self.stop - 1)

    def take(self, places: np.ndarray | slice) -> "Blocks":
        return Blocks(self.start[places], self.stop[places], self.opens[places])


class Agreement(NamedTuple):
    """Those of some blocks whose row agrees with the rest of the block, and how well."""

    blocks: Blocks
    columns: np.ndarray
    """Which columns agree."""
    digits: np.ndarray
    is_unanimous: np.ndarray
    """Whether every column that has a say agrees."""

    def take(self, places: slice) -> "Agreement":
        columns, digits = self.columns[:, places], self.digits[places]
        return Agreement(self.blocks.take(places), columns, digits, self.is_unanimous[places])


@dataclass
class RunningSums:
    """Some rows of a table, with the tallies of all the rows above each of them and above the table's end."""

    rows: np.ndarray
    figures: np.ndarray
    tallies: np.ndarray
    """The sums, the counts of figures, and the sums of squares."""

    @classmethod
    def of(cls, figures: np.ndarray) -> "RunningSums":
        """Of all these rows."""
        figures = np.where(abs(figures) < _LARGEST, figures, np.nan)
        return cls(np.arange(figures.shape[1]), figures, _tallies(figures))

    @classmethod
    def joined(cls, parts: Sequence[tuple[int, "RunningSums"]]) -> "RunningSums":
        """Of some tables one below the other, each given with its first row."""
        tallies = [np.zeros_like(parts[0][1].tallies[..., :1])]
        for _, part in parts:
            tallies.append(tallies[-1][..., -1:] + part.tallies[..., 1:])
        rows = np.concatenate([start + part.rows for start, part in parts])
        return cls(rows, np.hstack([part.figures for _, part in parts]), np.concatenate(tallies, axis=2))

    def __len__(self) -> int:
        return len(self.rows)

    def largest(self, count: int) -> np.ndarray:
        """The places of so many of the largest figures in each column."""
        return np.argsort(np.fmax(abs(self.figures), 0))[:, -count:].ravel()

    def only(self, places: np.ndarray) -> "RunningSums":
        """These rows and the outer ones, and the rows at which their blocks may start. The rest stay in the tallies."""
        outer = np.arange(-4, 4) % len(self)
        kept = np.unique(np.concatenate([outer, places, np.minimum(places + 1, len(self) - 1)]))
        return RunningSums(self.rows[kept], self.figures[:, kept], self.tallies[..., [*kept, len(self)]])

    def without(self, places: np.ndarray) -> "RunningSums":
        """As if the table did not have these rows."""
        is_kept = np.ones(len(self) + 1, bool)
        is_kept[places] = False
        tallies = self.tallies - _tallies(np.where(is_kept[:-1], np.nan, self.figures))
        return RunningSums(self.rows[is_kept[:-1]], self.figures[:, is_kept[:-1]], tallies[..., is_kept])

    def with_last(self, place: int) -> "RunningSums":
        """As if this row stood at the table's end."""
        row = RunningSums.of(self.figures[:, [place]])
        return RunningSums.joined([(0, self.without(np.array([place]))), (int(self.rows[place]), row)])

    def agreement(self, blocks: Blocks, *, is_mean: bool) -> Agreement:
        """The blocks that add up in a third of their columns, since years and rates do not; or average in most."""
        first, last = blocks.start + blocks.opens, blocks.stop - ~blocks.opens
        figures = self.figures.take(blocks.row, 1)
        sums, counts = self.tallies[:2].take(last, 2) - self.tallies[:2].take(first, 2)
        error, size = abs((sums / np.maximum(counts, 1) if is_mean else sums) - figures), abs(figures)
        # Rounded parts may have left this much. It spares nearly all blocks a look at their row's own digits.
        slack = self._rounding * (0.5 + 0.9 / np.sqrt(counts + 1) if is_mean else np.sqrt(counts + 1)) + NOISE
        places = np.flatnonzero((error <= slack + _MOST_ROUNDING * size).any(axis=0))
        error, size, counts = error[:, places], size[:, places], counts[:, places]
        step = last_digits(size)
        own_slack = np.minimum(step, 1) / 2 if is_mean else sum_rounding(step, size, counts)
        agrees = (
            error <= slack[:, places] + np.minimum(own_slack, _MOST_ROUNDING * size) + _SIX_FIGURES * size
        )
        kept = agrees.any(axis=0)
        blocks = blocks.take(places[kept])
        if not len(blocks.start):
            return Agreement(blocks, agrees[:, kept], np.zeros(0), np.zeros(0, bool))
        precision = np.maximum(np.maximum(step, 2 * error), NOISE * size)
        return self._weighed(blocks, agrees[:, kept], precision[:, kept], is_mean)

    def _weighed(self, blocks: Blocks, agrees: np.ndarray, precision: np.ndarray, is_mean: bool) -> Agreement:
        """How surprising it is that these columns agree so closely."""
        first, last = blocks.start + blocks.opens, blocks.stop - ~blocks.opens
        figures, top, bottom = (self.figures[:, places] for places in (blocks.row, first, last - 1))
        size = abs(figures)
        _, counts, squares = self.tallies[..., last] - self.tallies[..., first]
        if is_mean:
            # A smooth series passes through its own mean, so it is the steps between rows that count.
            scale = np.fmin(self._usual_step, np.fmax(abs(top - figures), abs(bottom - figures)))
            # The mean of many ratings is no rating, unless by chance. A few rows cannot show much variety.
            is_new = [
                np.searchsorted(known, new, "right") - np.searchsorted(known, new) < 2
                for known, new in zip(self._sample, size)
            ]
            variety = np.where(is_new, np.sqrt(counts + 2), 2) * self._variety
            variety = np.minimum(variety, 100 * len(self) ** 2)
            # The centre point of a designed experiment is the mean of the other runs by design.
            variety = np.where(abs(figures - self._midrange) <= NOISE * size, 1, variety)
        else:
            # A row that repeats one large part, beside zeros or small ones, shows only what those add.
            scale = np.minimum(size, 2 * abs(size - np.sqrt(abs(squares))))
            variety = np.clip(size / self._usual_size, 1, counts + 1) * self._variety
            # A row and its copy agree across any rows that cancel, as centred ones do, or an entry and its reversal.
            places = np.clip(np.vstack([first + _END_PARTS, last - 1 - _END_PARTS]), first, last - 1)
            variety = np.where((self.figures[:, places] == figures[:, None]).any(axis=1), 1, variety)
        with np.errstate(all="ignore"):
            odds = np.minimum(scale / precision, variety)
            odds = np.where(agrees & (counts > 1) & (odds > 1), odds, 1)
            if is_mean:
                odds, is_alike = self._less_for_ties(blocks.row, odds), self._move_together(blocks.row)
            else:
                shares = np.log(abs(top / figures)) + np.log(abs(bottom / figures)) / 3
                shares = np.nan_to_num(shares, posinf=0, neginf=0)
                is_alike = abs(shares[:, None] - shares) < 2e-3
        digits = np.log10(odds)
        has_say = (size > 0) & ((figures != top) | (figures != bottom))  # a year that all rows share has none
        voters, votes = has_say.sum(axis=0), (agrees & has_say).sum(axis=0)
        enough = (2 * votes > voters if is_mean else 3 * votes >= voters) | (voters == 0)
        # Any other columns might have been those that agree.
        choices = _LOG_FACTORIALS[voters] - _LOG_FACTORIALS[votes] - _LOG_FACTORIALS[voters - votes]
        return Agreement(
            blocks.take(enough),
            agrees[:, enough],
            _independent_sum(digits[:, enough], is_alike[..., enough]) - choices[enough],
            (votes == voters)[enough],
        )

    def _around(self, rows: np.ndarray, reach: int) -> np.ndarray:
        """For each row, the places of about so many on each side, with its own."""
        width = min(2 * reach + 1, len(self))
        return np.asarray(np.clip(rows - reach, 0, len(self) - width)[:, None] + np.arange(width))

    def _less_for_ties(self, rows: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """A figure that recurs near its row is one of few there, however varied the whole column is."""
        columns, at = np.nonzero(odds > 2)
        nearby = self.figures[columns[:, None], self._around(rows[at], _NEARBY_ROWS)]
        ties = np.count_nonzero(nearby == self.figures[columns, rows[at], None], axis=1) - 1
        odds[columns, at] = np.minimum(odds[columns, at], 2 * nearby.shape[1] / ties)
        return odds

    def _move_together(self, rows: np.ndarray) -> np.ndarray:
        """Columns × columns × rows: whether one is the other in other units there, as Fahrenheit is Celsius."""
        gaps = np.nan_to_num(self.figures[:, self._around(rows, 4)] - self.figures[:, rows, None])
        gaps /= np.linalg.norm(gaps, axis=2, keepdims=True)
        return np.asarray(abs(np.einsum("irk,jrk->ijr", gaps, gaps)) > _ALIKE)

    @cached_property
    def _sample(self) -> np.ndarray:
        """The sizes of some figures, sorted. Neighbours share values more often, so it has some of them too."""
        spread = self.figures[:, _SAMPLE_ROWS :: len(self) // _SAMPLE_ROWS + 1]
        return np.sort(abs(np.hstack([self.figures[:, :_SAMPLE_ROWS], spread])))

    @cached_property
    def _midrange(self) -> np.ndarray:
        least, greatest = np.fmin.reduce(self.figures, axis=1), np.fmax.reduce(self.figures, axis=1)
        return np.asarray((least + greatest)[:, None] / 2)

    @cached_property
    def _usual_size(self) -> np.ndarray:
        return _middle(self._sample)

    @cached_property
    def _usual_step(self) -> np.ndarray:
        return _middle(np.sort(abs(np.diff(self.figures[:, : 2 * _SAMPLE_ROWS]))))

    @cached_property
    def _rounding(self) -> np.ndarray:
        """The last decimal of each column. Whole numbers may be exact, so they get none."""
        steps = last_digits(self.figures[:, :: len(self) // 12 + 1]).min(axis=1, keepdims=True)
        return np.where(steps < 1, steps, 0)

    @cached_property
    def _variety(self) -> np.ndarray:
        """One over the chance that two of a column's figures are equal.

        Standardized ratings and logarithms of counts have many digits, but few values, so they agree easily.
        """
        sample = np.where(self._sample == 0, np.nan, self._sample)
        places = np.arange(sample.shape[1])
        first_equal = np.maximum.accumulate(np.where(np.diff(sample, prepend=np.nan) == 0, 0, places), axis=1)
        ties, count = (places - first_equal).sum(axis=1), np.isfinite(sample).sum(axis=1)
        return np.where(ties, count * (count - 1) / 2 / np.maximum(ties, 1), 1 / NOISE)[:, None]


def last_digits(figures: np.ndarray) -> np.ndarray:
    """The size of each figure's last digit that is not zero: 0.01 for 4.06, and 100 for 1,200."""
    size = abs(figures).ravel()
    places = np.zeros(len(size), np.uint8)
    for start in range(0, len(size), _CACHED_FIGURES):
        steps = size[start : start + _CACHED_FIGURES] / _UNITS[1:, None]
        is_broken = abs(steps - np.rint(steps)) > 1e-15 * steps
        places[start : start + _CACHED_FIGURES] = np.add.reduce(~is_broken, dtype=np.uint8)
    return _UNITS[places].reshape(figures.shape)


def sum_rounding(step: np.ndarray, size: np.ndarray, count: np.ndarray) -> np.ndarray:
    """How far a total may be from the sum of `count` rounded parts: half a digit for each."""
    return np.asarray(np.minimum(np.minimum(step, 1) * (count + 1) / 2, _MOST_ROUNDING * size))


def _middle(sizes: np.ndarray) -> np.ndarray:
    """The median of each column's sorted sizes, leaving out zeros and NaN."""
    places = (sizes == 0).sum(axis=1) + (sizes > 0).sum(axis=1) // 2
    medians = sizes[np.arange(len(sizes)), np.minimum(places, sizes.shape[1] - 1)]
    return np.asarray(np.fmax(medians, NOISE)[:, None])


def _tallies(figures: np.ndarray) -> np.ndarray:
    tallies = np.zeros((3, len(figures), figures.shape[1] + 1))
    is_present = figures == figures
    np.copyto(tallies[0, :, 1:], figures, where=is_present)
    tallies[1, :, 1:], tallies[2] = is_present, tallies[0] ** 2
    return np.cumsum(tallies, axis=2, out=tallies)


def _independent_sum(digits: np.ndarray, is_alike: np.ndarray) -> np.ndarray:
    """The digits of all columns. Those that are alike, as a price and its tax are, agree together and count once."""
    return np.asarray((digits / np.maximum((is_alike & (digits > 0)).sum(axis=1), 1)).sum(axis=0))
