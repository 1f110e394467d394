"""Which rows a permutation may exchange, and how to rid them of confounds so that they stay exchangeable.

A *unit* is a row, or a whole cluster. It changes places only with units of its own *pattern*: those that have as
many rows, in the same strata. Residuals on confounds are not exchangeable, so the units are first turned into an
orthonormal basis of the space that the confounds leave (Huh and Jhun 2001).
"""

import functools
import math
from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from comoment._design.groups import CannotAnalyse, Status
from comoment._inference.relatives import decorrelated
from comoment._language import phrase, sentences
from comoment._numerics.threads import in_order, one_blas_thread

_BATCH_CELLS = 1 << 17
_THREADED_FROM_PRODUCTS = 10_000_000  # in one permutation
_PRODUCTS_PER_LOOKUP, _CACHED_ROWS = 40, 32
_FEWEST_ORDERS = 100
_FEWEST_CLUSTERS_TO_MIX = 20
_LEAST_MOVEMENT = 1e-8  # in a column whose length was about 1: less than this is only rounding
_LEAST_VARIANCE = 1e-4  # of the average: a stratum with less is not magnified further


class Removal(Enum):
    """How the confounds were removed, from the most exact way to the least."""

    WITHIN_STRATA = "in each stratum apart, or there are no strata"
    ACROSS_STRATA = "from all the strata together"
    ACROSS_CLUSTERS = "from all the clusters together, once the rows of each are made uncorrelated"
    WITHOUT_STRATA = "with the strata given up"
    ACROSS_CLUSTERS_WITHOUT_STRATA = "both"

    @property
    def mixes_units(self) -> bool:
        """If it does, the rows were scaled first, and the test is approximate."""
        return self is Removal.ACROSS_STRATA or self.mixes_clusters

    @property
    def mixes_clusters(self) -> bool:
        return self in (Removal.ACROSS_CLUSTERS, Removal.ACROSS_CLUSTERS_WITHOUT_STRATA)

    @property
    def keeps_strata(self) -> bool:
        return self not in (Removal.WITHOUT_STRATA, Removal.ACROSS_CLUSTERS_WITHOUT_STRATA)


class _Units(NamedTuple):
    """Those of one size."""

    rows: np.ndarray
    """Units × the positions of their rows."""
    patterns: np.ndarray

    def by_pattern(self) -> list["_Units"]:
        order = np.argsort(self.patterns, kind="stable")
        runs = np.split(order, np.flatnonzero(np.diff(self.patterns[order])) + 1)
        return [_Units(self.rows[run], self.patterns[run]) for run in runs if len(run)]


class Exchangeable(NamedTuple):
    """Two matrices that have the same rows, and the blocks of units that may change places."""

    x: np.ndarray
    y: np.ndarray
    blocks: list[np.ndarray]
    """Each is units × the positions of their rows."""
    removal: Removal
    is_centred: bool
    """Whether these are the original rows, which have one dimension fewer than their number."""

    @property
    def dimensions(self) -> int:
        return len(self.x) - self.is_centred

    @property
    def movable_rows(self) -> int:
        return sum(block.size for block in self.blocks if len(block) > 1)

    def serves(self, dimensions: int, movable_rows: float = 0) -> bool:
        """Whether it has at least these, and enough orders for a test."""
        has_orders = sum(math.lgamma(len(block) + 1) for block in self.blocks) >= math.log(_FEWEST_ORDERS)
        return has_orders and self.dimensions >= dimensions and self.movable_rows >= movable_rows

    def changing_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """For x and for y, whether each column differs between any units that may change places."""

        def changes(values: np.ndarray) -> np.ndarray:
            differences = np.zeros(values.shape[1])
            for block in self.blocks:
                own = values[block]
                differences = np.maximum(differences, np.abs(own - own[0]).max(axis=(0, 1)))
            return differences > _LEAST_MOVEMENT

        return changes(self.x), changes(self.y)

    def of_crosses(
        self, statistic: Callable[[np.ndarray], np.ndarray], count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """A statistic of xᵀ y for each permutation of y's units within their blocks. It is given batches of them."""
        x, y = self._by_block()
        x = np.ascontiguousarray(x.T)
        step = max(_BATCH_CELLS // max(y.size, len(x) * y.shape[1]), 1)
        return self._each(lambda orders: statistic(x @ y.take(orders, axis=0)), count, step, rng)

    def squared_crosses(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The sum of the squares of xᵀ y, for the same permutations."""
        if self.x.shape[1] * self.y.shape[1] < _PRODUCTS_PER_LOOKUP * len(self.x):
            return self.of_crosses(lambda crosses: (crosses**2).sum(axis=(1, 2)), count, rng)
        # It is also the inner product of x xᵀ with y yᵀ, whose rows and columns need only be put in order.
        x, y = (own @ own.T for own in self._by_block())

        def total(order: np.ndarray) -> float:
            runs = (slice(start, start + _CACHED_ROWS) for start in range(0, len(x), _CACHED_ROWS))
            return sum(float(np.vdot(x[run], y[order[run]].take(order, axis=1, mode="wrap"))) for run in runs)

        step = max(_BATCH_CELLS // x.size, 1)
        return self._each(lambda orders: np.array(list(map(total, orders))), count, step, rng)

    def _by_block(self) -> tuple[np.ndarray, np.ndarray]:
        in_blocks = np.concatenate([block.ravel() for block in self.blocks])
        return self.x[in_blocks], np.ascontiguousarray(self.y[in_blocks])

    def _each(
        self, work: Callable[[np.ndarray], np.ndarray], count: int, step: int, rng: np.random.Generator
    ) -> np.ndarray:
        batches = (self._orders(min(step, count - start), rng) for start in range(0, count, step))
        if self.x.size * self.y.shape[1] < _THREADED_FROM_PRODUCTS:
            return np.concatenate(list(map(work, batches)))
        with one_blas_thread():  # whole permutations share the cores better than BLAS shares each product
            jobs = (functools.partial(work, orders) for orders in batches)
            return np.concatenate(list(in_order(jobs, bytes_each=24 * max(self.x.size, self.y.size))))

    def _orders(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Permutations × positions among the rows of one block after another."""
        parts, first = [], 0
        for block in self.blocks:
            units, size = block.shape
            orders = np.tile(np.arange(first, first + block.size, size), (count, 1))
            rng.permuted(orders, axis=1, out=orders)
            parts.append(orders if size == 1 else (orders[..., None] + np.arange(size)).reshape(count, -1))
            first += units * size
        return parts[0] if len(parts) == 1 else np.hstack(parts)


class Exchange:
    """The rule for one sample. Strata that are not `required` are given up if they leave too little to exchange."""

    def __init__(
        self, rows: int, clusters: np.ndarray | None, strata: np.ndarray | None, required: bool
    ) -> None:
        self._has_clusters, self._has_strata = clusters is not None, strata is not None
        self._clusters, self._strata, self._required = clusters, strata, required
        self._units = _units_by_size(rows, clusters, strata)

    def without(self, removed: np.ndarray, x: np.ndarray, y: np.ndarray, least: int) -> Exchangeable | None:
        """x and y, in at least `least` dimensions that owe nothing to `removed`. None if too little is left."""
        exact, enough_rows = self._unit_by_unit(removed, x, y, least), (len(x) - removed.shape[1]) / 4
        if self._clusters is None or not removed.shape[1] or (exact and exact.movable_rows >= enough_rows):
            return exact
        # A confound costs a cluster for each of its rows that way, and only one row this way.
        attempts = [(self._strata, Removal.ACROSS_CLUSTERS)]
        if self._has_strata and not self._required:
            attempts.append((None, Removal.ACROSS_CLUSTERS_WITHOUT_STRATA))
        for strata, removal in attempts:
            found = _across_clusters(removed, x, y, self._clusters, strata, removal)
            if found and found.serves(least, enough_rows):
                return found
        return exact

    def _unit_by_unit(
        self, removed: np.ndarray, x: np.ndarray, y: np.ndarray, least: int
    ) -> Exchangeable | None:
        removal = Removal.WITHIN_STRATA
        if self._has_strata:
            apart = [own for units in self._units for own in units.by_pattern()]
            found = _each_apart(apart, removed, x, y, removal)
            # Each stratum pays for every confound, which small strata cannot afford.
            if removed.shape[1] and not found.serves(least, len(x) / 2):
                pooled = _together(apart, removed, x, y)
                if not found.serves(least, pooled.movable_rows / 4):
                    found = pooled
            if found.serves(least, 0 if self._required else (len(x) - 1 - removed.shape[1]) / 8):
                return found
            if self._required:
                return None
            removal = Removal.WITHOUT_STRATA
        unstratified = [units._replace(patterns=np.zeros_like(units.patterns)) for units in self._units]
        found = _each_apart(unstratified, removed, x, y, removal)
        is_usable = found.serves(least) if self._has_clusters else found.dimensions >= least
        return found if is_usable else None

    def refusal(self, has_confounds: bool) -> CannotAnalyse:
        if self._has_strata and self._required:
            cause = (
                phrase(
                    "permutations= exchanges groups of the same size within each of the strata, and too few are "
                    "left to exchange."
                )
                if self._has_clusters
                else phrase(
                    "permutations= exchanges rows within each of the strata, and too few are left to exchange."
                )
            )
            remedy = (
                phrase("Give strata= (--strata) a column with fewer levels, or use fewer confounds.")
                if has_confounds
                else phrase("Give strata= (--strata) a column with fewer levels.")
            )
            return CannotAnalyse(sentences(cause, remedy))
        if has_confounds:
            cause = phrase(
                "permutations= exchanges whole groups of the same size, and too few are left to exchange once"
                " the confounds have used some up. Use fewer confounds or more groups."
            )
        else:
            cause = phrase(
                "permutations= exchanges whole groups of the same size, and too few groups share a size. Use "
                "bootstrap= (--bootstrap), which takes groups of any size."
            )
        remedy = phrase(
            "If the groups are sites rather than families, remove them with partial= (--partial) instead "
            "of groups=."
        )
        return CannotAnalyse(sentences(cause, remedy), Status.TOO_FEW_CLUSTERS)


def patterns_of(codes: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """A number for each combination of some codes, in their order."""
    patterns = np.zeros(len(codes[0]), np.int64)
    for own in codes:
        patterns = np.unique(patterns * (int(own.max(initial=0)) + 1) + own, return_inverse=True)[1]
    return patterns


def _units_by_size(rows: int, clusters: np.ndarray | None, strata: np.ndarray | None) -> list[_Units]:
    return [
        _Units(
            members, np.zeros(len(members), np.int64) if strata is None else patterns_of(strata[members].T)
        )
        for members in ([np.arange(rows)[:, None]] if clusters is None else _clusters_by_size(clusters))
    ]


def _clusters_by_size(clusters: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)[clusters[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]


def _each_apart(
    parts: Sequence[_Units], removed: np.ndarray, x: np.ndarray, y: np.ndarray, removal: Removal
) -> Exchangeable:
    """Each part has its own means and its own slopes on the confounds, which is exact whatever its spread."""
    if not removed.shape[1]:
        return Exchangeable(x, y, [part.rows for part in parts], removal, is_centred=True)
    return _reduced(parts, np.column_stack([np.full(len(x), len(x) ** -0.5), removed]), x, y, removal)


def _together(parts: Sequence[_Units], removed: np.ndarray, x: np.ndarray, y: np.ndarray) -> Exchangeable:
    """Each part has its own means, and all share their slopes.

    Some of each part's noise then reaches the others, so all are first brought to the same size.
    """
    centred = _reduced(parts, np.ones((len(x), 1)), np.hstack([removed, x]), y, Removal.ACROSS_STRATA)
    if not centred.blocks:
        return centred._replace(x=x[:0])
    by_size = []
    for size in sorted({block.shape[1] for block in centred.blocks}):
        blocks = [block for block in centred.blocks if block.shape[1] == size]
        by_size.append(_Units(np.vstack(blocks), np.repeat(np.arange(len(blocks)), list(map(len, blocks)))))
    removed, x = np.hsplit(centred.x, [removed.shape[1]])
    squares = sum((own**2).sum(axis=1) / max((own**2).sum(), 1e-300) for own in (x, centred.y))
    scales = np.ones((len(x), 1))
    for block in centred.blocks:
        scales[block] = max(np.mean(np.take(squares, block)) * len(x) / 2, _LEAST_VARIANCE) ** -0.5
    return _reduced(by_size, removed * scales, x * scales, centred.y * scales, Removal.ACROSS_STRATA)


def _across_clusters(
    removed: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    clusters: np.ndarray,
    strata: np.ndarray | None,
    removal: Removal,
) -> Exchangeable | None:
    """All the rows share their slopes. A cluster that has a row used up changes places with others like it."""
    if clusters.max() + 1 < _FEWEST_CLUSTERS_TO_MIX:
        return None
    with_constant = np.column_stack([np.full(len(x), len(x) ** -0.5), removed])
    if (matrices := decorrelated(with_constant, x, y, clusters, strata)) is None:
        return None
    values, kept = complement(matrices[0], np.hstack(matrices[1:]))
    sizes = np.bincount(clusters)[clusters]
    kinds = sizes if strata is None else patterns_of([sizes, strata])
    units = _units_by_size(len(kept), clusters[kept], kinds[kept])
    blocks = [own.rows for of_size in units for own in of_size.by_pattern()]
    x, y = np.hsplit(values, [x.shape[1]])
    return Exchangeable(x, y, blocks, removal, is_centred=False)


def _reduced(
    parts: Sequence[_Units], removed: np.ndarray, x: np.ndarray, y: np.ndarray, removal: Removal
) -> Exchangeable:
    """Remove the confounds from each part apart.

    Mixing the rows of different clusters would give both sets the same false pattern of dependence. So each unit
    is laid out as one long row, and loses the confounds of all its members.
    """
    values, remainders, blocks, first = np.hstack([x, y]), [], [], 0
    for rows, patterns in parts:
        units, size = rows.shape
        remainder, kept = complement(removed[rows].reshape(units, -1), values[rows].reshape(units, -1))
        remainders.append(remainder.reshape(-1, values.shape[1]))
        renumbered = first + np.arange(len(kept) * size).reshape(-1, size)
        blocks += [own.rows for own in _Units(renumbered, patterns[kept]).by_pattern()]
        first += renumbered.size
    x, y = np.hsplit(np.vstack(remainders), [x.shape[1]])
    return Exchangeable(x, y, blocks, removal, is_centred=False)


def complement(removed: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`values` in an orthonormal basis of what is orthogonal to `removed`; and the rows that are kept.

    Householder reflections give it without an n × n matrix. They use up one row for each dimension.
    """
    from scipy.linalg import lapack, qr

    rows = len(removed)
    basis, spreads, _ = np.linalg.svd(removed, full_matrices=False)
    basis = basis[:, spreads > 1e-10]
    size = basis.shape[1]
    if size in (0, rows):
        return values[size:], np.arange(size, rows)
    # Of all such bases, take one that moves the other rows little and that rounding has no part in choosing.
    used_up = qr(basis.T * np.linspace(1, 1 - 1e-6, rows), mode="r", pivoting=True)[1][:size]
    kept = np.delete(np.arange(rows), used_up)
    order, (left, _, right) = np.r_[used_up, kept], np.linalg.svd(basis[used_up])
    reflectors, factors = lapack.dgeqrf(basis[order] @ (left @ right).T)[:2]
    turned = lapack.dormqr("L", "T", reflectors, factors, values[order], 64 * values.shape[1])[0]
    return turned[size:], kept
