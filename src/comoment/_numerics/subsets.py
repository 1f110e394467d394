"""Searches among subsets of terms, on a root of their co-moments."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from comoment._numerics.native import Kernel

_echelon, _search, _extend = Kernel("subsets.echelon"), Kernel("subsets.search"), Kernel("subsets.extend")
_MOST_CONDITION = 1e9  # beyond it, the slopes are too inexact to give bounds
_LEAST_PART = 1e-6  # that a column may have in a dependency, and still count as outside it
_EPS = 2.0**-52
_DEPTH, _LARGEST, _WORK = range(3)  # of the kernel's state
_BUDGET = 20_000_000  # operations between two chances for Ctrl-C
# Work is in operations. A count, unlike a clock, refuses the same data on every machine.
MOST_WORK = 60_000_000_000  # that may be foretold
_MOST_OVERRUN = 3  # times that, for a search that was foretold to be shorter
_WORK_UNFORETOLD, _WORK_ON_SWAPS = 100_000_000, 1_000_000_000
# The size of each forecast's sample, and by how many times it must pass the limit for a refusal. The first ones are
# rough: on real data they were up to twice the last.
_FORECASTS = ((2, 30), (4, 6), (16, 1))


class SearchTooLong(Exception):
    """The bounds cut too few branches for the search to end within `MOST_WORK`."""


class Echelon(NamedTuple):
    """A matrix whose first columns have been rotated to a triangle, with no row for one that adds nothing."""

    matrix: np.ndarray
    ranks: np.ndarray
    """Before each of those columns, and after them all."""

    @property
    def rank(self) -> int:
        return int(self.ranks[-1])

    @property
    def pivots(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.ranks))

    @property
    def rest(self) -> np.ndarray:
        """What those columns leave of the others."""
        return self.matrix[self.rank :, len(self.ranks) - 1 :]

    def least_pivots(self) -> np.ndarray:
        """The least that any column so far has left, at each rank from 0."""
        return np.minimum.accumulate(np.abs([np.inf, *self.matrix[np.arange(self.rank), self.pivots]]))

    def residual_squares(self) -> np.ndarray:
        """Of the last column, at each rank from 0."""
        return np.cumsum(np.append(self.matrix[:, -1], 0)[::-1] ** 2)[::-1]


def echelon(matrix: np.ndarray, columns: Sequence[int] | np.ndarray, tolerances: np.ndarray) -> Echelon:
    """Of some columns. Each of the first has a tolerance: the residual norm up to which it adds nothing."""
    own, ranks = np.ascontiguousarray(matrix.take(columns, axis=1)), np.zeros(len(tolerances) + 1, np.int64)
    _echelon(own, np.ascontiguousarray(tolerances, float), ranks)
    return Echelon(own, ranks)


class _Recoded(NamedTuple):
    root: np.ndarray
    tolerances: np.ndarray
    shares: np.ndarray
    """For each term: 1 / the largest eigenvalue of the inverse, or 0 if its slopes tell nothing of its worth."""
    slack: float


def _evenly_determined(root: np.ndarray, starts: np.ndarray, tolerances: np.ndarray) -> _Recoded:
    """With each term that no others can stand in for recoded, so that its block of the inverse is the identity.

    That changes no subset's fit, and brings the eigenvalue near 1 unless many terms nearly determine each other.
    """
    whole, shares = echelon(root, range(len(tolerances) + 1), tolerances), np.zeros(len(starts) - 1)
    rows, pivots = whole.matrix[: whole.rank], whole.pivots
    if not whole.rank or (condition := np.linalg.cond(rows[:, pivots])) > _MOST_CONDITION:
        return _Recoded(root, tolerances, shares, 0.0)
    duals = np.zeros((len(tolerances), whole.rank))
    duals[pivots] = np.linalg.inv(rows[:, pivots])
    is_aliased = np.diff(whole.ranks) == 0
    parts = np.abs(duals @ rows[:, :-1][:, is_aliased])
    is_involved = is_aliased | (parts > np.minimum(tolerances[is_aliased], _LEAST_PART)).any(axis=1)

    root, tolerances, bases = whole.matrix, tolerances.copy(), [np.zeros((whole.rank, 1))]
    for term, own in enumerate(map(slice, starts[:-1], starts[1:])):
        if not is_involved[own].any():
            basis, recoding = np.linalg.qr(duals[own].T)
            root[:, own], tolerances[own], shares[term] = root[:, own] @ recoding.T, 0, 1
            bases.append(basis)
    eigenvalue = max(np.linalg.norm(np.hstack(bases), 2) ** 2, 1) * (1 + 1e-4)
    slack = condition * len(tolerances) * _EPS * np.linalg.norm(root[:, -1])
    return _Recoded(root, tolerances, shares / eigenvalue, float(slack))


def _near_the_best(members: np.ndarray, needs: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of each subset in `members`, whole and less each term, until those stop changing.

    Extending them swaps one term for another. The search reaches good subsets of middle size late, and without them
    to cut branches, a forecast can be 300 times too high.
    """
    tried = {bytes(len(needs))}
    while waiting := [own for own in members if own.tobytes() not in tried]:
        for own in waiting:
            tried.add(own.tobytes())
            is_member = own.astype(bool)
            yield is_member
            for term in np.flatnonzero(is_member & ~needs[is_member].any(axis=0)):
                yield is_member & (np.arange(len(needs)) != term)


def best_subsets(
    root: np.ndarray,
    starts: np.ndarray,
    tolerances: np.ndarray,
    needs: np.ndarray,
    growth: np.ndarray,
    floor: float,
    largest: int,
) -> list[list[int]]:
    """The terms of least score for each size from 1, up to `largest` or to the first that leaves only `floor`.

    The root's last column is the response. `kernels.subsets.search` explains the other arguments.
    """
    terms, columns = len(starts) - 1, len(tolerances)
    root, tolerances, shares, slack = _evenly_determined(root, starts, tolerances)
    whole = echelon(root, range(columns + 1), tolerances)
    places = terms + 2
    triangles, rests = np.empty((places, whole.rank, columns + 1)), np.zeros(places)
    orders, edges, ranks = np.zeros((3, places, terms + 1), np.int64)
    nodes, (fixed, picks) = np.zeros((places, 6), np.int64), np.zeros((2, terms), np.int64)

    # Aliasing takes no more from any subset than from all the terms, and only a margin may add nothing.
    least_df = np.cumsum([0, *np.sort(np.diff(starts))]) - (columns - whole.rank)
    least_df = np.maximum(least_df, np.maximum(np.arange(terms + 1) - needs.any(axis=0).sum(), 0))
    problem = starts, tolerances, np.ascontiguousarray(needs, np.uint8), growth
    bounds = np.zeros((3, places, terms + 1))
    solved = np.zeros(columns), np.zeros((2, max(columns, terms))), np.zeros(columns, np.int64)
    tree = triangles, rests, orders, edges, ranks
    scores, members = np.full(terms + 1, np.inf), np.zeros((terms + 1, terms), np.uint8)
    state = np.array([0, largest, 0], np.int64)

    progress = nodes, fixed, picks, state, scores, members

    def start_again() -> None:
        """With the best subsets so far."""
        triangles[-1], rests[-1] = whole.matrix[: whole.rank], (whole.rest**2).sum()
        orders[-1], edges[-1], ranks[-1] = np.arange(terms + 1), starts, whole.ranks[starts]
        nodes[:], nodes[-1, 0], state[[_DEPTH, _WORK]] = 0, terms, 0

    def search(most_work: int, sampled: int = 0) -> float:
        """Gives the whole search's work, or infinity once past the most."""
        start_again()
        arguments = *problem, least_df, floor, shares, slack, *tree, *bounds, *solved, *progress
        stands_for, reached = np.ones(places), np.zeros(terms + 2)
        while state[_DEPTH] >= 0:
            if state[_WORK] > most_work:
                return np.inf
            until = int(state[_WORK]) + _BUDGET
            _search(*arguments, sampled, stands_for, reached, until)
        return float(reached[-1])

    if np.isinf(search(_WORK_UNFORETOLD)):
        start_again()
        for is_kept in _near_the_best(members[1:], needs):
            if state[_WORK] > _WORK_ON_SWAPS:
                break
            picks[:] = np.argsort(~is_kept, kind="stable")
            _extend(*problem, floor, *tree, *progress, int(is_kept.sum()))
        for sampled, margin in _FORECASTS:
            if search(MOST_WORK, sampled) > margin * MOST_WORK:
                raise SearchTooLong
        if np.isinf(search(_MOST_OVERRUN * MOST_WORK)):
            raise SearchTooLong
    return [np.flatnonzero(own).tolist() for own in members[1 : state[_LARGEST] + 1] if own.any()]
