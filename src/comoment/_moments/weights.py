"""How rows are weighted."""

from typing import NamedTuple

from comoment._numerics import fields


class Weights(NamedTuple):
    """Analytic weights say how precise each row is; counts repeat rows."""

    kind: int = fields.UNWEIGHTED
    column: str | None = None

    @staticmethod
    def analytic(column: str) -> "Weights":
        return Weights(fields.ANALYTIC, column)

    @staticmethod
    def counts(column: str) -> "Weights":
        return Weights(fields.COUNTS, column)

    def __bool__(self) -> bool:
        return self.kind != fields.UNWEIGHTED

    @property
    def are_analytic(self) -> bool:
        return self.kind == fields.ANALYTIC

    @property
    def are_counts(self) -> bool:
        return self.kind == fields.COUNTS

    @property
    def option(self) -> str:
        """The argument that asks for them."""
        return "counts" if self.are_counts else "weights"

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)


UNWEIGHTED = Weights()
