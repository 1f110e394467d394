"""Several responses on the same predictors and rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from comoment._names import resolve
from comoment._report.document import Document
from comoment._result import Provenance, Result, frozen

if TYPE_CHECKING:
    from comoment._report.plots.request import Kinds, Request


def _stacked(name: str) -> Any:
    return property(lambda self: frozen(np.array([getattr(fit, name) for fit in self.fits])))


@dataclass(frozen=True, eq=False, repr=False)
class MultiRegression(Result):
    """Arrays have a leading axis of responses. `fits["y1"]` is one response's whole result."""

    fits: list[Any]

    _exported = (
        "responses",
        "terms",
        "coef",
        "se",
        "t",
        "p",
        "r2",
        "sigma",
        "n",
        "n_dropped",
        "fits",
        "notes",
    )

    coef, se, t, p, r2, sigma = map(_stacked, ("coef", "se", "t", "p", "r2", "sigma"))
    terms = property(lambda self: self.fits[0].terms)
    n = property(lambda self: self.fits[0].n)
    n_dropped = property(lambda self: self.fits[0].n_dropped)

    @property
    def responses(self) -> list[str]:
        return [fit.response for fit in self.fits]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for fit in self.fits for note in fit.notes))

    def __getitem__(self, response: str) -> Any:
        return self.fits[self.responses.index(resolve(response, self.responses, "the responses"))]

    def __iter__(self) -> Iterator[str]:
        return iter(self.responses)

    def __len__(self) -> int:
        return len(self.fits)

    def _document(self) -> Document:
        from comoment._regression.report import several

        return several(self)

    def _plots(self, request: "Request") -> "Kinds":
        from comoment._regression.plots.panels import several

        return several(self, request)

    def _provenance(self) -> Provenance:
        first: Result = self.fits[0]
        return first._provenance()

    def _columns(self) -> dict[str, Any]:
        tables = [fit._columns() for fit in self.fits]
        stacked = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return {"response": np.repeat(self.responses, len(tables[0]["term"]))} | {
            "by_response" if name == "response" else name: column for name, column in stacked.items()
        }
