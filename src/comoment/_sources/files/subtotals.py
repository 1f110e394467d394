"""Find the rows that summarize others by their figures alone, whatever they are called.

Such rows cut a table into blocks, each of which starts or ends with its own sum or mean. One block that adds up
is a seed. The chain of blocks that adjoin it adds to its evidence, and a chain with enough is proved.
With its rows taken out, the totals of the next level are found in the same way.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from comoment._numerics.adding_up import signs_of_totals
from comoment._sources.files.running import Agreement, Blocks, RunningSums

_PROVING_DIGITS = 4.0
_TELLING_DIGITS = 2.0
_SEED_DIGITS = 2.5
_PASSING_DIGITS = 0.6  # what it costs to try a block at a few more places
_LEVELS = 4  # so many totals may stand together, as a grand total, a region and a district do
_TRIED_SEEDS = 3
_TRIED_SIGNS, _SIGN_ODDS = 6, 100.0
_SHORT_REACH = 48  # rows
_LONG_CHAIN = 8  # blocks
_EDGES_AT_ONCE = 256


class SummedBlock(NamedTuple):
    """A block whose row agrees with the rest of it."""

    start: int
    stop: int
    opens: bool
    is_mean: bool
    columns: np.ndarray
    digits: float
    is_unanimous: bool

    @property
    def row(self) -> int:
        return self.start if self.opens else self.stop - 1

    @property
    def length(self) -> int:
        return self.stop - self.start

    @property
    def net_digits(self) -> float:
        """Less those that are no surprise, since blocks of every shorter length were tried too."""
        return self.digits - math.log10(self.length)


class BlockRun(NamedTuple):
    """Blocks that adjoin, and any just beyond its ends that have too little evidence of their own."""

    blocks: list[SummedBlock]
    doubtful: list[SummedBlock]


class Summaries(NamedTuple):
    """Rows of a table, each with whether it is a mean and not a sum."""

    proved: dict[int, bool]
    suspected: dict[int, bool]


def summaries(sums: RunningSums, unlabelled: np.ndarray, sign: int = -1) -> Summaries:
    """The rows that summarize others. The `unlabelled` ones need less evidence, if they are few.

    `sign` is a further row from which to start.
    """
    found = Summaries({}, {})
    beside_chains: dict[int, bool] = {}
    while len(sums) > 3:
        found.suspected.clear()
        is_unlabelled = np.isin(sums.rows, unlabelled) if len(unlabelled) else np.zeros(len(sums), bool)
        places: list[int] = []
        gaps = [(0, len(sums))]
        while gaps:
            low, high = gaps.pop()
            for chain, doubtful in _chains(sums, low, high, is_unlabelled, sign):
                # A chain may pass through a row without figures, but nothing shows that row to be a total.
                summed = max(chain, key=lambda block: block.digits).columns
                shown = [block for block in chain if (block.columns & summed).any()]
                rows = {int(sums.rows[block.row]): block.is_mean for block in shown}
                # The totals of a higher level stand next to those of a lower one.
                is_expected = bool(places) or any({row - 1, row + 1} & found.proved.keys() for row in rows)
                digits = _evidence(sums, chain, is_unlabelled, has_others=is_expected)
                if digits >= _PROVING_DIGITS and len(chain) == 1 and _is_divided_twice(sums, chain[0]):
                    found.suspected.update(rows)
                elif digits >= _PROVING_DIGITS:
                    found.proved.update(rows)
                    beside_chains |= {int(sums.rows[block.row]): block.is_mean for block in doubtful}
                    places += [block.row for block in shown]
                    gaps += [
                        gap for gap in [(low, chain[0].start), (chain[-1].stop, high)] if gap[1] - gap[0] > 2
                    ]
                    break
                elif digits >= _TELLING_DIGITS and all(block.is_unanimous for block in chain):
                    found.suspected.update(rows)
        if not places:
            break
        sums = sums.without(np.array(places))
    place, digits = total_sorted_among_parts(sums)
    if digits >= _TELLING_DIGITS:
        (found.proved if digits >= _PROVING_DIGITS else found.suspected)[int(sums.rows[place])] = False
    found.suspected.update(
        (row, is_mean) for row, is_mean in beside_chains.items() if row not in found.proved
    )
    return found


def total_sorted_among_parts(sums: RunningSums) -> tuple[int, float]:
    """The place of an inner row that is the sum of all the others, as in an alphabetical list, and its digits."""
    whole = Blocks(np.array([0]), np.array([len(sums)]), np.array([False]))
    for place in sorted(_halves(sums) - {0, len(sums) - 1}):
        found = sums.with_last(place).agreement(whole, is_mean=False)
        # Among doses that double, each is about the sum of the smaller ones.
        if len(found.digits) and not _halves(sums.without(np.array([place]))):
            return place, float(found.digits[0]) - _PASSING_DIGITS
    return 0, 0.0


def _halves(sums: RunningSums) -> set[int]:
    """The places of the figures that are about half of their column's sum, and more than any other."""
    if len(sums) <= 3:
        return set()
    figures = np.fmax(sums.figures, 0)
    return set(figures.argmax(axis=1)[is_half(figures.max(axis=1), sums.tallies[0, :, -1])].tolist())


def is_half(part: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Roughly, since the figures may be rounded."""
    return np.asarray(abs(total - 2 * part) < 0.01 * part)


def has_chain(figures: np.ndarray, unlabelled: Sequence[int], sign: int, *, is_whole: bool) -> bool:
    """Whether the rows around a sign show enough to make a search of their table worth while."""
    sums = RunningSums.of(figures)
    is_unlabelled = np.isin(sums.rows, unlabelled)
    return len(sums) > 3 and any(
        _evidence(sums, chain, is_unlabelled, has_others=False) >= _TELLING_DIGITS
        or (not is_whole and sum(block.net_digits for block in chain) >= _PROVING_DIGITS + 1)
        for chain, _ in _chains(sums, 0, len(sums), is_unlabelled, sign)
    )


def _chains(
    sums: RunningSums, low: int, high: int, is_unlabelled: np.ndarray, sign: int
) -> Iterator[BlockRun]:
    """The chains between two places: those of which there are signs, and then any that start at a likely row."""
    unlabelled = np.flatnonzero(is_unlabelled[low:high]).tolist()
    signs = signs_of_totals(
        sums.figures[:, low:high], [0, high - low], _SIGN_ODDS, unlabelled, is_thorough=True
    )
    for _, row, start, stop in signs[:_TRIED_SIGNS]:
        trials = _beside(
            np.array([low + row]), low + max(start - _SHORT_REACH, 0), min(low + stop + _SHORT_REACH, high)
        )
        yield from _grown(sums, trials, low, high, is_unlabelled)
    peaks = np.fmax(abs(sums.figures[[0, -1], low:high]), 0).argmax(axis=1).tolist()
    rows = {*range(_LEVELS), high - low - 1, *unlabelled[:_LEVELS], int(sums.rows.searchsorted(sign)) - low}
    rows |= {*peaks, peaks[0] - 1, peaks[0] + 1}  # A grand total stands next to a subtotal.
    places = low + np.array([row for row in sorted(rows) if 0 <= row < high - low])
    trials = _joined(_beside(places, low, high), _onward(np.array([low, low + 1]), high, opens=False))
    yield from _grown(sums, trials, low, high, is_unlabelled)


def _grown(
    sums: RunningSums, trials: Blocks, low: int, high: int, is_unlabelled: np.ndarray
) -> Iterator[BlockRun]:
    """The chains between two places that grow from the best of these blocks."""
    seeds: list[tuple[float, SummedBlock]] = []
    for is_mean in (False, True):
        found = sums.agreement(trials, is_mean=is_mean)
        if len(found.digits):
            start, stop, opens = found.blocks
            # One more row hardly moves a long block's mean, so the block that ends at a border is preferred.
            beyond = np.where(opens, stop, start - 1)
            ends_well = (beyond < low) | (beyond == high) | is_unlabelled[beyond % len(sums)]
            digits = _seed_digits(found) + is_unlabelled[found.blocks.row]
            ranks = np.where(digits >= _SEED_DIGITS, digits + ends_well, 0)
            best = np.argsort(-ranks, kind="stable")[: 10 * _TRIED_SEEDS]
            seeds += [(ranks[at], _block(found, at, is_mean)) for at in best if ranks[at]]
    best_of_row: dict[int, SummedBlock] = {}
    for _, seed in sorted(seeds, key=lambda pair: -pair[0]):
        best_of_row.setdefault(seed.row, seed)
    for seed in list(best_of_row.values())[:_TRIED_SEEDS]:
        if not _is_recurrence(sums, seed):
            seed = _Walk(sums, seed, high if seed.opens else low).settled_seed()
            above, below = _Walk(sums, seed, low).chain(), _Walk(sums, seed, high).chain()
            yield BlockRun([*above.blocks[::-1], seed, *below.blocks], above.doubtful + below.doubtful)


def _seed_digits(found: Agreement) -> np.ndarray:
    in_all_columns = found.is_unanimous & (found.columns.sum(axis=0) > 1)
    cost = np.log10(found.blocks.stop - found.blocks.start)
    return np.asarray(found.digits - cost + 1.5 * in_all_columns)


def _is_recurrence(sums: RunningSums, seed: SummedBlock) -> bool:
    """Whether the next row follows the same rule, as in a Fibonacci series or one that doubles."""
    start = seed.start + np.array([-1, 1, -1, 1, 0, 0])
    stop = seed.stop + np.array([-1, 1, 0, 0, -1, 1])
    blocks = Blocks(start, stop, np.full(len(start), seed.opens))
    blocks = blocks.take((start >= 0) & (stop <= len(sums)) & (blocks.row != seed.row))
    found = sums.agreement(blocks, is_mean=seed.is_mean)
    in_same_columns = found.columns[seed.columns].all(axis=0) & (found.digits > 0)
    return bool((in_same_columns | (found.digits > seed.digits / 2)).any())


def _is_divided_twice(sums: RunningSums, block: SummedBlock) -> bool:
    """Whether the rows below a block add up to its total again, as states do below a nation and its regions.

    Its parts are then totals too. Which of the two divisions is wanted is for the user to say.
    """
    columns = block.columns & (sums.figures[:, block.row] != 0)  # A nation's code of 0 is no sum.
    total, running = sums.figures[columns, block.row, None], sums.tallies[0, columns, block.stop :]
    is_equal = abs(running - running[:, :1] - total) <= 1e-6 * abs(total)
    return not block.is_mean and bool(is_equal.all(axis=0).any())


class _Walk:
    """Finds the blocks like a seed that follow one another from it towards a limit, above or below."""

    def __init__(self, sums: RunningSums, seed: SummedBlock, limit: int) -> None:
        self._sums, self._seed, self._limit = sums, seed, limit
        self._direction = 1 if limit >= seed.stop else -1
        self._chain: list[SummedBlock] = []
        self._ahead: dict[int, slice] = {}
        """For some edges, where their short blocks are in `_weighed`."""

    def settled_seed(self) -> SummedBlock:
        """The seed, with the length that best fits the blocks beyond its parts."""
        seed, edge = self._seed, self._seed.start if self._seed.opens else self._seed.stop
        return (seed.is_mean and self._best(edge, 4 * seed.length + _SHORT_REACH, seed.length)) or seed

    def chain(self) -> BlockRun:
        chain, last, worth = self._chain, self._seed, []
        while block := self._next(edge := last.stop if self._direction > 0 else last.start, last.length):
            digits = block.digits if block.length == last.length else block.net_digits
            worth.append(digits - _PASSING_DIGITS * (edge not in (block.start, block.stop)))
            chain.append(last := block)
        # Where a chain ends in mid-table, its last blocks may be chance, unless they are about as good as the others.
        usual = np.median([self._seed.net_digits, *worth])
        needed = np.clip(usual - (2 if self._seed.is_mean else 4), _TELLING_DIGITS, _PROVING_DIGITS)
        doubtful = []
        while chain and abs(self._limit - edge) >= _LEVELS and worth[len(chain) - 1] < needed:
            last = chain.pop()
            doubtful = [last] if needed > _TELLING_DIGITS and last.is_unanimous else []
        return BlockRun(chain, doubtful)

    def _next(self, edge: int, last_length: int) -> SummedBlock | None:
        """The best block at an edge, or a few rows past it, where totals of higher levels may stand."""
        room, near_reach = abs(self._limit - edge), max(_SHORT_REACH, 2 * last_length)
        weak = None  # A block of one row, or of zeros, has no evidence of its own.
        for reach in [near_reach, 100 * near_reach] if room > near_reach else [near_reach]:
            for passed in range(min(_LEVELS, room - 1)):
                block = self._best(edge + self._direction * passed, reach, last_length)
                if block and block.net_digits > 0:
                    return weak if weak and (passed >= weak.length or weak.length == last_length) else block
                if not passed:
                    weak = block
            if weak:
                break
        return weak

    def _best(self, edge: int, reach: int, last_length: int) -> SummedBlock | None:
        found, columns = self._blocks_at(edge, reach), self._seed.columns
        figures = self._sums.figures[:, found.blocks.row][columns]
        fits = np.flatnonzero(2 * (found.columns[columns] | np.isnan(figures)).sum(axis=0) > len(figures))
        if len(fits) > 1:
            lengths = found.blocks.stop - found.blocks.start
            ranks = found.digits + (found.digits > 0) * (lengths == abs(self._limit - edge))
            if self._seed.is_mean:
                ranks += (found.digits > 0) * (lengths == last_length)
                ranks[fits] += self._continuations(
                    edge + self._direction * lengths[fits], lengths[fits].max()
                )
            # A block of zeros would pass for the start of the next, but for having the usual length.
            ranks[~(abs(figures) > 0).any(axis=0) & (lengths == last_length)] = np.inf
            fits = fits[np.lexsort((abs(lengths[fits] - last_length), -ranks[fits]))]
        return _block(found, fits[0], self._seed.is_mean) if len(fits) else None

    def _continuations(self, edges: np.ndarray, length: int) -> np.ndarray:
        """The digits of the best block at each edge. A few rows hardly move a mean, so these settle a block's end."""
        digits = np.where(edges == self._limit, _PROVING_DIGITS, 0)
        if len(edges) <= _EDGES_AT_ONCE:
            found = self._agreement(edges, min(5 * length + _SHORT_REACH, 2**20 // len(edges)))
            start, stop, _ = found.blocks
            is_own = edges[:, None] == (start if self._direction > 0 else stop)
            digits = np.maximum(
                digits, (is_own * (found.digits - np.log10(stop - start))).max(axis=1, initial=0)
            )
        return np.where(digits >= _TELLING_DIGITS, digits, 0)

    def _blocks_at(self, edge: int, reach: int) -> Agreement:
        """A long chain weighs the short blocks of many edges at once, which is far quicker."""
        if reach > _SHORT_REACH or len(self._chain) < _LONG_CHAIN:
            return self._agreement(np.array([edge]), reach)
        if edge not in self._ahead:
            edges = np.sort(edge + self._direction * np.arange(_EDGES_AT_ONCE))
            self._weighed = self._agreement(edges, reach)
            own_edges = self._weighed.blocks.start if self._direction > 0 else self._weighed.blocks.stop
            cuts = np.searchsorted(own_edges, [*edges, edges[-1] + 1]).tolist()
            self._ahead = dict(zip(edges.tolist(), map(slice, cuts, cuts[1:])))
        return self._weighed.take(self._ahead[edge])

    def _agreement(self, edges: np.ndarray, reach: int) -> Agreement:
        lengths, owners = _lengths(np.minimum((self._limit - edges) * self._direction, reach), shortest=2)
        near, far = edges[owners], edges[owners] + self._direction * lengths
        trials = Blocks(np.minimum(near, far), np.maximum(near, far), np.full(len(far), self._seed.opens))
        return self._sums.agreement(trials, is_mean=self._seed.is_mean)


def _evidence(
    sums: RunningSums, chain: list[SummedBlock], is_unlabelled: np.ndarray, *, has_others: bool
) -> float:
    """A chain's digits, less those that the search for it explains."""
    # A design that repeats its doses repeats their coincidences too.
    by_figures = {sums.figures[block.columns, block.row].tobytes(): block.net_digits for block in chain}
    digits = sum(by_figures.values())
    digits -= _PASSING_DIGITS * sum(upper.stop != lower.start for upper, lower in pairwise(chain))
    rarity = np.log10(len(sums) / max(is_unlabelled.sum(), 1))
    digits += min(rarity, 2) * sum(is_unlabelled[block.row] for block in chain)
    rows_outside = len(sums) - (chain[-1].stop - chain[0].start)
    if len(chain) == 1 and chain[0].length < 4 and not has_others:
        digits = min(digits, _PROVING_DIGITS - 1)  # Two rows add up to a third for many reasons.
    if not rows_outside:  # The table's end left the last block no choice of length.
        digits += chain[-1].digits - chain[-1].net_digits
        if all(
            is_unlabelled[block.row] and block.is_unanimous and block.columns.sum() > 1 for block in chain
        ):
            digits += _TELLING_DIGITS
    elif rows_outside >= _LEVELS or len(chain) == 1:  # It might have stood anywhere.
        digits -= np.log10(len(sums)) + 2
    return float(digits + 2 * has_others)


def _block(found: Agreement, at: int, is_mean: bool) -> SummedBlock:
    start, stop, opens = (part[at].item() for part in found.blocks)
    digits, is_unanimous = float(found.digits[at]), bool(found.is_unanimous[at])
    return SummedBlock(start, stop, opens, is_mean, found.columns[:, at], digits, is_unanimous)


def _beside(rows: np.ndarray, low: int, high: int) -> Blocks:
    """Every block that one of these rows opens or closes."""
    lengths, owners = _lengths(rows + 1 - low)
    closed = Blocks(rows[owners] + 1 - lengths, rows[owners] + 1, np.zeros(len(owners), bool))
    return _joined(closed, _onward(rows, high, opens=True))


def _onward(starts: np.ndarray, high: int, *, opens: bool) -> Blocks:
    """Every block that starts at one of these places."""
    lengths, owners = _lengths(high - starts)
    return Blocks(starts[owners], starts[owners] + lengths, np.full(len(owners), opens))


def _lengths(longest: np.ndarray, shortest: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """The lengths up to each of these, and to which each belongs."""
    counts = np.maximum(longest - shortest + 1, 0)
    owners = np.repeat(np.arange(len(counts)), counts)
    return shortest + np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners], owners


def _joined(*parts: Blocks) -> Blocks:
    return Blocks(*map(np.concatenate, zip(*parts)))
