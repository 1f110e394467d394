"""Exact order statistics in bounded memory, by radix selection.

A pass counts the values by their leading bits, keeping as many bits as its room allows. The next pass looks
only at the buckets that hold a wanted rank. Two passes are usually enough, and one if few values are distinct.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

_SIGN = np.uint64(1 << 63)


@dataclass(frozen=True)
class Histogram:
    """How many values have each run of leading bits. Those of separate batches add up."""

    buckets: np.ndarray
    counts: np.ndarray
    dropped_bits: int
    room: int

    def __add__(self, other: "Histogram") -> "Histogram":
        bits = max(self.dropped_bits, other.dropped_bits)
        buckets = np.concatenate([side.buckets >> (bits - side.dropped_bits) for side in (self, other)])
        order = np.argsort(buckets, kind="stable")  # which merges two sorted runs in linear time
        return _counted(buckets[order], np.concatenate([self.counts, other.counts])[order], bits, self.room)


def _counted(keys: np.ndarray, counts: np.ndarray | None, dropped_bits: int, room: int) -> Histogram:
    """Of sorted keys, dropping the fewest further bits that make them fit."""
    differences = keys[1:] ^ keys[:-1]
    # Neighbours stay apart only if they differ in a bit that is kept.
    if np.count_nonzero(differences) >= room:
        more = int(np.partition(differences, -room)[-room]).bit_length()
        keys, differences, dropped_bits = keys >> more, differences >> more, dropped_bits + more
    starts = np.flatnonzero(np.concatenate([[True], differences != 0]))[: len(keys)]
    totals = np.diff(starts, append=len(keys)) if counts is None else np.add.reduceat(counts, starts)
    return Histogram(keys[starts], totals, dropped_bits, room)


def _sort_keys(values: np.ndarray) -> np.ndarray:
    """Unsigned integers that are in the same order as the doubles."""
    bits = (values + 0.0).view(np.uint64)  # adding 0 turns −0 into 0
    return np.asarray(np.where(bits >= _SIGN, ~bits, bits | _SIGN))


def _value_of(key: np.uint64) -> float:
    return float((key ^ _SIGN if key >= _SIGN else ~key).view(np.float64))


@dataclass(frozen=True)
class QuantileSearch:
    """What is known so far of some quantiles, which are those of R's default definition (type 7)."""

    probabilities: tuple[float, ...]
    room: int
    total: int | None = None
    """The number of values, once a pass has counted them."""
    buckets: tuple[np.uint64, ...] = ()
    """For the values just below and above each quantile in turn: the bucket that holds it..."""
    ranks: tuple[int, ...] = ()
    """...and how many values of that bucket come before it."""
    dropped_bits: int = 64

    @property
    def is_done(self) -> bool:
        return self.dropped_bits == 0 or self.total == 0

    def histogram(self, values: np.ndarray, counts: np.ndarray | None) -> Histogram:
        """One batch's part of the next pass."""
        if len(values) and set(self.probabilities) <= {0, 1}:  # nothing between the ends matters
            values, counts = np.array([values.min(), values.max()]), None
        keys = _sort_keys(values)
        if self.buckets:
            wanted = np.isin(keys >> self.dropped_bits, np.unique(self.buckets), kind="sort")
            keys, counts = keys[wanted], None if counts is None else counts[wanted]
        if counts is None:
            return _counted(np.sort(keys), None, 0, self.room)
        order = np.argsort(keys)
        return _counted(keys[order], counts[order].astype(np.int64), 0, self.room)

    def narrowed(self, found: Histogram) -> "QuantileSearch":
        """After a pass."""
        before = np.concatenate([[0], np.cumsum(found.counts)])
        total = int(before[-1]) if self.total is None else self.total
        if not total:
            return replace(self, total=0)
        if self.buckets:
            firsts = np.searchsorted(
                found.buckets >> (self.dropped_bits - found.dropped_bits), np.array(self.buckets)
            )
            ranks = before[firsts] + self.ranks
        else:
            ranks = np.array(
                [rounded(p) for p in self._positions(total) for rounded in (math.floor, math.ceil)]
            )
            ranks = np.minimum(ranks, total) - 1
        places = np.searchsorted(before, ranks, "right") - 1
        if places.max() >= len(found.buckets):
            raise LookupError("the values changed between passes")
        within = tuple((ranks - before[places]).tolist())
        return replace(
            self,
            total=total,
            buckets=tuple(found.buckets[places]),
            ranks=within,
            dropped_bits=found.dropped_bits,
        )

    def quantiles(self) -> list[float]:
        if not self.total:
            return [math.nan] * len(self.probabilities)
        values = list(map(_value_of, self.buckets))
        return list(map(_interpolated, self._positions(self.total), values[::2], values[1::2]))

    def _positions(self, total: int) -> Iterable[float]:
        return (1 + (total - 1) * probability for probability in self.probabilities)


def _interpolated(position: float, below: float, above: float) -> float:
    share = position % 1
    return below if below == above else (1 - share) * below + share * above


def start_search(probabilities: Sequence[float], searches: int = 1) -> QuantileSearch:
    """One of several that share 16 MB. Each pass must have room to split every wanted bucket."""
    return QuantileSearch(
        tuple(probabilities), max(min(1 << 17, (1 << 20) // searches), 64 * len(probabilities))
    )
