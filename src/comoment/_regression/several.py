"""The result of several responses on the same predictors."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from comoment._hypothesis import HypothesisTest
from comoment._names import resolve
from comoment._regression.analysis import fit_of_response
from comoment._regression.fit import Fit
from comoment._regression.grouped import GroupedRegression
from comoment._regression.result import Fitted, FromFit, Regression
from comoment._result import frozen

if TYPE_CHECKING:
    from comoment._regression.diagnostics import Diagnostics

One = TypeVar("One", Regression, GroupedRegression)


@dataclass(frozen=True, eq=False, repr=False)
class MultiRegression(Fitted, Generic[One]):
    """Arrays have a leading axis of responses. `fits["y1"]` is one response's whole result."""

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

    r2 = FromFit(frozen)
    sigma = FromFit(frozen)
    ridge = FromFit(frozen)

    @property
    def responses(self) -> list[str]:
        return self._fit.model.response_names

    @property
    def n(self) -> Any:
        return self._fit.model.summary.n

    @cached_property
    def fits(self) -> list[One]:
        return [self._of_response(place) for place in range(len(self))]

    def diagnostics(self) -> "Diagnostics[dict[Hashable, HypothesisTest]]":
        """Residuals and influence as rows × responses, and a Breusch–Pagan test for each response."""
        from comoment._regression.diagnostics import diagnose

        return diagnose(self._fit)

    def __getitem__(self, response: str) -> One:
        return self._of_response(self._places[resolve(response, self._places, "the responses")])

    def __iter__(self) -> Iterator[str]:
        return iter(self.responses)

    def __len__(self) -> int:
        return len(self._fit.model.y)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.responses)}

    def _of_response(self, place: int) -> One:
        return result_of(fit_of_response(self._fit, place))  # type: ignore[no-any-return]


def result_of(fit: Fit) -> Any:
    """The kind of result that has the fit's axes."""
    if len(fit.model.y) > 1:
        return MultiRegression(fit)
    return GroupedRegression(fit) if fit.model.summary.by else Regression(fit)
