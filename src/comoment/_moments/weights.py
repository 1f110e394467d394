"""How rows are weighted."""

from typing import NamedTuple

from comoment._numerics.sums import Weighting

# Looking a member up in its enum takes longer than all else here.
_NONE, _ANALYTIC, _COUNTS = Weighting.NONE, Weighting.ANALYTIC, Weighting.COUNTS


class Weights(NamedTuple):
    """Analytic weights say how precise each row is; counts repeat rows."""

    kind: Weighting = Weighting.NONE
    column: str | None = None

    @staticmethod
    def analytic(column: str) -> "Weights":
        return Weights(Weighting.ANALYTIC, column)

    @staticmethod
    def counts(column: str) -> "Weights":
        return Weights(Weighting.COUNTS, column)

    def __bool__(self) -> bool:
        return self.kind != _NONE

    @property
    def are_analytic(self) -> bool:
        return self.kind == _ANALYTIC

    @property
    def are_counts(self) -> bool:
        return self.kind == _COUNTS

    @property
    def option(self) -> str:
        """The argument that asks for them."""
        return "counts" if self.are_counts else "weights"

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)


UNWEIGHTED = Weights()
