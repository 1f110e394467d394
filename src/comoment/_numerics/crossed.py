"""Regress columns on the indicators of several fixed effects, from each level's totals and the table of cells.

Given the other effects' coefficients γ, those of the major effect are means. That leaves S γ = b, where S and b are
the products of the other indicators with themselves and with the columns, within the major effect's levels. Each
round finds b − S γ in double-double, and corrects γ by a solve in plain doubles.
"""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from comoment._cached import cached_property
from comoment._errors import ComomentError
from comoment._numerics import fields as f
from comoment._numerics.cells import CellTable, Entries
from comoment._numerics.laplacian import link_factor
from comoment._numerics.native import Kernel
from comoment._numerics.sums import Sums
from comoment._numerics.threads import in_order, one_blas_thread

_sweep, _apply, _diagonal = Kernel("crossed.sweep"), Kernel("crossed.apply"), Kernel("crossed.diagonal")
_fill_matrix, _leverages = Kernel("crossed.fill_matrix"), Kernel("crossed.leverages")
_add_by_level, _add_twofold = Kernel("crossed.add_by_level"), Kernel("crossed.add_twofold")
_subtract_products = Kernel("crossed.subtract_products")

MOST_DIRECT = 400  # unknowns in a group
_MOST_DIRECT_ENTRIES = 1 << 22  # of all the groups' matrices
_PAIRS_FOR_EACH_CELL, _FEW_PAIRS = 64, 1 << 24  # past both, filling the matrix costs more than iterating
_CELLS_TO_SHARE = 1 << 17

# S is singular, since a constant can move between effects. This share of each level's weight is added to it.
_DAMPING = 2.0**-44
_NULL = 1e-10  # an eigenvalue of S, scaled by the levels' weights, below which it is only rounding
# Errors are norms over the rows, as shares of a column's own norm.
_WANTED = 1e-13  # times the least share that the effects leave of any combination of the columns
_FINEST = 1e-21  # about what the levels' totals allow
_ACCEPTED = 1e-18  # from rounds that have stopped gaining
_MOST_ROUNDS = 30
MOST_STEPS = 100_000  # of conjugate gradients, in a round
# The diagonal preconditions well while each step leaves less than this of the squared error, after a few to begin.
_SLOW_GAIN, _FREE_STEPS = 0.25, 3
# Solves for each effect apart fail where two nearly stand in for each other. The diagonal then takes over again.
_MOST_STEPS_APART = 60
_MANY_LINKS = 100  # for each level. With more, as months have, the diagonal is enough for that effect.
# The least share of the squared error that a round tries to leave. Those solves magnify rounding along weak links.
_LEAST_LEFT, _LEAST_LEFT_APART = 1e-22, 1e-15

_RoughSolve = Callable[[np.ndarray], np.ndarray]


class LevelCoefficients(NamedTuple):
    coefficients: list[np.ndarray]
    """For each effect: levels × words × columns, as `level_array` makes them."""
    comoments: np.ndarray | None
    """Groups × columns × columns × words: what the effects leave."""


def level_array(levels: int, width: int) -> np.ndarray:
    """Zeros in two words, with the columns padded to whole vectors."""
    return np.zeros((levels, 2, -(-width // f.ALIGN) * f.ALIGN))


class CrossedSystem:
    """A cell's weight is its first figure, with a low word beside it if it has more. No cell links two groups."""

    def __init__(self, cells: CellTable, group_of_level: Sequence[np.ndarray], groups: int) -> None:
        self._cells, self._groups = cells, groups
        self._others = [effect for effect in range(len(cells.sizes)) if effect != cells.major]
        sizes = [0 if effect == cells.major else size for effect, size in enumerate(cells.sizes)]
        self._offsets = np.cumsum([0, *sizes[:-1]])
        self._table = cells.codes, cells.values, cells.major, self._offsets
        self._group_of_major = group_of_level[cells.major]
        self._group_of = np.concatenate([np.zeros(0, np.int64), *(group_of_level[e] for e in self._others)])
        self.most_unknowns = int(np.bincount(self._group_of).max(initial=0))
        """In any one group."""
        self._blocks: list[tuple[slice, _RoughSolve]] | None = None
        """The unknowns of each effect that has a better preconditioner; None until the diagonal has proved slow."""

    def fit_cells(self, values: np.ndarray, norms: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """From each cell's weighted sums, cells × columns: each effect's coefficients, and its levels' totals."""
        width = values.shape[1]
        totals = [level_array(size, width) for size in self._cells.sizes]
        for effect, own in enumerate(totals):
            _add_by_level(self._cells.codes, effect, np.ascontiguousarray(values), own)
        coefficients = self.solve(totals, norms).coefficients
        return [own[:, 0, :width] for own in coefficients], [own[:, 0, :width] for own in totals]

    def absorb(self, totals: Sequence[np.ndarray], whole: Sums) -> tuple[list[np.ndarray], Sums]:
        """Each effect's coefficients, and what they all leave of the `whole` sums."""
        coefficients, comoments = self.solve(totals, np.sqrt(whole.squares()), whole.cross)
        assert comoments is not None
        return coefficients, whole._replace(cross=comoments)

    def solve(
        self, totals: Sequence[np.ndarray], norms: np.ndarray, comoments: np.ndarray | None = None
    ) -> LevelCoefficients:
        """`totals` has each effect's weighted sums, and `norms` is groups × columns.

        With the columns' `comoments`, it also finds what the effects leave of those.
        """
        width, major = norms.shape[1], self._cells.major
        norms = np.where(norms > 0, norms, 1.0)
        scales = norms[self._group_of]
        other_totals = np.concatenate([level_array(0, width), *(totals[effect] for effect in self._others)])
        others, own = np.zeros_like(other_totals), np.zeros_like(totals[major])
        wanted, adjusted, error = np.full((self._groups, 1), _WANTED), None, np.inf

        with one_blas_thread():
            for round_number in range(_MOST_ROUNDS):
                residuals = self._residuals(width, totals[major], other_totals, others, own)
                if round_number == 0:
                    right_side = residuals
                    if comoments is not None:
                        # `own` has the major levels' means, so this leaves W, which is within those levels.
                        comoments = self._less_products(comoments, own, totals[major], self._group_of_major)
                elif comoments is not None:
                    # W − γᵀb − (b − Sγ)ᵀγ is the residuals' products for any γ, so its error is the square of γ's.
                    adjusted = self._less_products(comoments, others, right_side, self._group_of)
                    adjusted = _mirrored(self._less_products(adjusted, residuals, others, self._group_of))
                    wanted = _wanted_errors(adjusted, norms)
                scaled = residuals[:, 0, :width] / scales
                step = self._direct(scaled) if self._is_direct else self._iterated(scaled, wanted)
                errors = np.sqrt(np.abs(self._by_group(step * scaled)))
                has_stalled, error = errors.max(initial=0) > error / 2, errors.max(initial=0)
                if round_number and ((errors <= wanted).all() or (has_stalled and error <= _ACCEPTED)):
                    by_effect = np.split(others, self._offsets[1:])
                    by_effect[major] = own
                    return LevelCoefficients(by_effect, adjusted)
                correction = np.zeros_like(others)
                correction[:, 0, :width] = step * scales
                _add_twofold(others, correction, 1.0)
        raise _not_converged()

    def _residuals(
        self, width: int, totals: np.ndarray, other_totals: np.ndarray, others: np.ndarray, own: np.ndarray
    ) -> np.ndarray:
        """b − S γ. The major effect's coefficients go into `own`."""
        has_others = int(others.any())

        def work(levels: slice, starts: np.ndarray) -> np.ndarray:
            explained = np.zeros_like(others)
            _sweep(*self._table, starts, width, has_others, totals[levels], others, own[levels], explained)
            return explained

        residuals = other_totals.copy()
        for explained in self._in_shares(work):
            _add_twofold(residuals, explained, -1.0)
        return residuals

    def _less_products(
        self, comoments: np.ndarray, left: np.ndarray, right: np.ndarray, groups: np.ndarray
    ) -> np.ndarray:
        """The co-moments less leftᵀ right, over each group's levels."""
        width = comoments.shape[1]
        padded = np.zeros((self._groups, width, *left.shape[1:]))
        padded[..., :width] = comoments.mT
        _subtract_products(left, right, groups, padded)
        return padded[..., :width].mT

    def _in_shares(self, work: Callable[[slice, np.ndarray], np.ndarray]) -> list[np.ndarray]:
        starts = self._cells.starts
        jobs = (functools.partial(work, slice(a, b), starts[a : b + 1]) for a, b in self._shares)
        return list(in_order(jobs))

    @cached_property
    def _shares(self) -> list[tuple[int, int]]:
        """Runs of major levels for the threads. They depend on the machine, never on the threads in use."""
        starts = self._cells.starts
        count = min(os.cpu_count() or 1, 8, starts[-1] // max(_CELLS_TO_SHARE, 4 * len(self._group_of)))
        edges = np.searchsorted(starts, np.arange(1, count) * starts[-1] // max(count, 1)).tolist()
        return list(itertools.pairwise([0, *edges, len(starts) - 1]))

    def _by_group(self, figures: np.ndarray) -> np.ndarray:
        if self._groups == 1:
            return np.einsum("ij->j", figures)[None]  # type: ignore[no-any-return]
        return np.stack([np.bincount(self._group_of, own, self._groups) for own in figures.T], axis=1)

    def _each_level(self, figures: np.ndarray) -> np.ndarray:
        return figures if self._groups == 1 else figures[self._group_of]

    @cached_property
    def _diagonal_and_weights(self) -> np.ndarray:
        def work(_: slice, starts: np.ndarray) -> np.ndarray:
            found = np.zeros((len(self._group_of), 3))
            _diagonal(*self._table, starts, found)
            return found

        return np.sum(self._in_shares(work), axis=0).T[:2]  # type: ignore[no-any-return]

    # The direct solve

    @cached_property
    def _is_direct(self) -> bool:
        size = self.most_unknowns
        if size > MOST_DIRECT or self._groups * size**2 > _MOST_DIRECT_ENTRIES:
            return False
        touched = np.minimum(np.diff(self._cells.starts) * len(self._others), size)
        return bool(touched @ touched <= max(_PAIRS_FOR_EACH_CELL * len(self._cells.codes), _FEW_PAIRS))

    @cached_property
    def _places(self) -> np.ndarray:
        """Of each unknown, in its group's matrix."""
        order = np.argsort(self._group_of, kind="stable")
        places, groups = np.empty(len(order), np.int64), self._group_of[order]
        places[order] = np.arange(len(order)) - np.searchsorted(groups, groups)
        return places

    def _scratch(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(self.most_unknowns), np.empty(self.most_unknowns + 1, np.int64)

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """For each group, λ and V with Vᵀ S V = diag(λ). Each λ lies between 0 and the number of effects."""
        size, at = self.most_unknowns, (self._group_of, self._places)

        def work(levels: slice, starts: np.ndarray) -> np.ndarray:
            half, groups = np.zeros((self._groups, size, size)), self._group_of_major[levels]
            _fill_matrix(*self._table, starts, groups, self._places, half, *self._scratch())
            return half

        half = functools.reduce(np.add, self._in_shares(work))
        matrices, (diagonal, weights) = half + half.mT, self._diagonal_and_weights
        matrices[*at, self._places] = diagonal
        scales = np.zeros((self._groups, size, 1))
        scales[*at, 0] = (diagonal > 0) / np.sqrt(np.where(weights > 0, weights, 1))
        values, vectors = np.linalg.eigh(matrices * scales * scales.mT)
        return values, vectors * scales

    def _direct(self, residuals: np.ndarray) -> np.ndarray:
        (values, vectors), at = self._spectrum, (self._group_of, self._places)
        padded = np.zeros((*values.shape, residuals.shape[1]))
        padded[at] = residuals
        along = (vectors.mT @ padded) / np.maximum(np.abs(values), _DAMPING)[..., None]
        return (vectors @ along)[at]  # type: ignore[no-any-return]

    def leverages(self) -> np.ndarray:
        """What the effects give a row of weight 1 in each cell. It takes the whole inverse of each group's S."""
        values, vectors = self._spectrum
        inverses = (vectors / np.where(values > _NULL, values, np.inf)[:, None]) @ vectors.mT
        found, scratch = np.empty(len(self._cells.codes)), (*self._scratch(), np.empty(self.most_unknowns))
        starts, groups = self._cells.starts, self._group_of_major
        _leverages(*self._table, starts, groups, self._places, inverses, found, *scratch)
        return found

    # Conjugate gradients

    def _times(self, x: np.ndarray) -> np.ndarray:
        width = x.shape[1]
        padded = np.zeros((len(x), -(-width // f.ALIGN) * f.ALIGN))
        padded[:, :width] = x

        def work(_: slice, starts: np.ndarray) -> np.ndarray:
            product = np.zeros_like(padded)
            _apply(*self._table, starts, width, padded, product, np.empty(f.ALIGN * self._most_cells))
            return product[:, :width]

        return functools.reduce(np.add, self._in_shares(work))

    @cached_property
    def _most_cells(self) -> int:
        return int(np.diff(self._cells.starts).max(initial=0))

    def _rough_solves(self, damping: np.ndarray) -> list[tuple[slice, _RoughSolve]]:
        """For each effect beside the major one alone. Those two have few cells if they are weakly linked."""
        cells = self._cells
        if len(self._others) == 1:
            return [(slice(None), link_factor(cells, damping).solve)]
        blocks: list[tuple[slice, _RoughSolve]] = []
        for effect in self._others:
            own = slice(self._offsets[effect], self._offsets[effect] + cells.sizes[effect])
            entries = Entries.of([cells.codes[:, cells.major], cells.codes[:, effect]], cells.values[:, :1])
            pairs = CellTable.of([entries], [cells.sizes[cells.major], cells.sizes[effect]], major=0)
            links = len(pairs.codes) - np.count_nonzero(np.diff(pairs.starts))
            if links < cells.sizes[effect] * min(cells.sizes[effect], _MANY_LINKS):
                system = CrossedSystem(pairs, [self._group_of_major, self._group_of[own]], self._groups)
                system._blocks = system._rough_solves(damping[own])
                blocks.append((own, functools.partial(system._iterated, wanted=np.inf)))
        return blocks

    def _iterated(self, residuals: np.ndarray, wanted: np.ndarray | float) -> np.ndarray:
        """Each group and column takes steps of its own length."""
        diagonal, weights = self._diagonal_and_weights[..., None]
        damping = _DAMPING * weights
        inverse = (diagonal > 0) / np.where(diagonal > 0, diagonal + damping, 1)

        def preconditioned(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """A rough solution, and its estimate of the squared error."""
            rough = inverse * residuals
            for own, solve in self._blocks or ():
                rough[own] = solve(residuals[own])
            return rough, self._by_group(rough * residuals)

        solution, at_start, residuals = np.zeros_like(residuals), residuals, residuals.copy()
        direction, size = preconditioned(residuals)
        # A weak link shows little in the residuals, so even ones that look small enough must shrink a hundredfold.
        goal = np.minimum(1e-4 * wanted**2, 1e-4 * size).clip(min=(1e-6 * _FINEST) ** 2)
        first_size, expected = size, size / _SLOW_GAIN**_FREE_STEPS
        for step in range(MOST_STEPS):
            is_apart = bool(self._blocks) and len(self._others) > 1
            is_active = size > np.maximum(goal, first_size * (_LEAST_LEFT_APART if is_apart else _LEAST_LEFT))
            if not is_active.any():
                return solution
            if is_apart and step > _MOST_STEPS_APART:
                self._blocks = []
                return self._iterated(at_start, wanted)
            if self._blocks is None and (size > expected)[is_active].any():
                self._blocks = self._rough_solves(damping[:, 0])
                direction, size = preconditioned(residuals)
            product = self._times(direction) + damping * direction
            curvature = self._by_group(direction * product)
            length = self._each_level(_ratio(size, curvature, is_active))
            solution += length * direction
            residuals -= length * product
            (rough, size), expected = preconditioned(residuals), expected * _SLOW_GAIN
            # Conjugate to the last direction, even where the rough solve is itself an iteration.
            overlap = _ratio(self._by_group(rough * product), curvature, is_active)
            direction = rough - self._each_level(overlap) * direction
        raise _not_converged()


def _not_converged() -> ComomentError:
    return ComomentError(
        "The solve for the fixed effects did not converge, so no result is given: their levels are too weakly linked, "
        "by very long chains of rows or by rows of tiny weight. Absorb fewer columns, or merge rare levels."
    )


def _mirrored(comoments: np.ndarray) -> np.ndarray:
    is_lower = np.tri(comoments.shape[1], dtype=bool)[..., None]
    return np.ascontiguousarray(np.where(is_lower, comoments, comoments.swapaxes(1, 2)))


def _ratio(top: np.ndarray, bottom: np.ndarray, is_active: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=is_active & (bottom > 0))  # type: ignore[no-any-return]


def _wanted_errors(comoments: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Groups × 1. A later pass's residuals have the solve's own error, so it must be small beside the least of them."""
    least = np.linalg.eigvalsh(comoments[..., 0] / norms[:, :, None] / norms[:, None, :])[:, :1]
    return np.maximum(_WANTED * np.sqrt(np.maximum(least, 0)), _FINEST)
