"""What the pass proved of a summary's eigenvalues, so that a large solve need not test them again.

The pass shows that the stepped columns' products, less a diagonal of *floors*, are positive definite. Centring
takes a Schur complement and a model takes a principal submatrix, and each leaves that true.
"""

from typing import NamedTuple

import numpy as np

from comoment._numerics.steps import LEAST_EIGENVALUE, Steps
from comoment._numerics.sums import Sums


class Proof(NamedTuple):
    """After the steps, any combination Σ v × column has a centred sum of squares of at least Σ v² × floor."""

    steps: Steps
    floors: np.ndarray
    lower: np.ndarray
    """The Cholesky factor of the first columns' co-moments, as far as a repair needed it and they have no steps."""
    drifts: bool
    """Whether most columns passed only for what was rounded being a small part of them. Steps seldom cure those."""

    @staticmethod
    def of_test(
        steps: Steps, squares: np.ndarray, diagonal: np.ndarray, rounded: np.ndarray, lower: np.ndarray
    ) -> "Proof":
        """From products, with the constant first, that passed with `diagonal` in place of their `squares`.

        The test took a share of what was `rounded` off that diagonal. `lower` factors the first of them.
        """
        floors = LEAST_EIGENVALUE * rounded - (diagonal - squares)
        unstepped = min(int(np.append(steps.has_step(), True).argmax()), len(lower))
        # A plain factor rounds the whole diagonal, so a test that took a share of less does not vouch for it.
        is_useful = unstepped > len(floors) / 2 and np.array_equal(rounded, diagonal)
        # Eliminating the constant centres the others. An empty view would keep the whole matrix alive.
        centred = lower[1:unstepped, 1:unstepped] if is_useful else np.empty((0, 0))
        drifts = bool(np.mean(rounded < diagonal / 16) > 1 / 2)
        return Proof(steps.among(np.arange(1, len(floors))), floors[1:], centred, drifts)

    def of_columns(self, columns: np.ndarray) -> "Proof | None":
        """None if one of them is repeated, or has a step that needs a column that is not before it."""
        steps = self.steps.among(columns)
        if steps.terms < np.diff(self.steps.edges)[columns].sum() or np.bincount(columns).max(initial=0) > 1:
            return None
        in_place = int(np.append(columns == np.arange(len(columns)), False).argmin())
        return Proof(steps, self.floors[columns], self.lower[:in_place, :in_place], self.drifts)


class ProvenSums(Sums):
    """The sums of one pass. Whatever is derived from them, or saved, has no proof."""

    proof: Proof | None = None
    seal: bytes = b""


def with_proof(sums: Sums, proof: Proof) -> Sums:
    proven = ProvenSums(*sums)
    proven.proof, proven.seal = proof, _seal(sums)
    return proven


def without_proof(sums: Sums) -> Sums:
    return Sums(*sums) if isinstance(sums, ProvenSums) else sums


def proof_of(sums: Sums, columns: np.ndarray) -> Proof | None:
    """For some of the columns, if the sums are still as their pass left them."""
    if isinstance(sums, ProvenSums) and sums.proof is not None and sums.seal == _seal(sums):
        return sums.proof.of_columns(columns)
    return None


def _seal(sums: Sums) -> bytes:
    """Sums can be changed in place. A merge then changes the count of rows, and a new order the columns' figures."""
    return sums.kept_rows.tobytes() + sums.centre.tobytes() + sums.squares().tobytes()
