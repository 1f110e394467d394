"""What was asked of a plot, and what its caption must say."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from comoment._design import sample as sampling
from comoment._design.model import Study
from comoment._design.sample import Sample
from comoment._errors import ComomentError, listed
from comoment._report.plots.figure import Panel

Kinds = dict[str, Callable[[], list[Panel]]]
_MOST_POINTS = 1_000_000


@dataclass
class Request:
    sample: int = 2000
    seed: int = 0
    level: float = 0.95
    terms: str | Sequence[str] | None = None
    standardized: bool | None = None
    pairs: int = 3
    figsize: tuple[float, float] | None = None
    _said: dict[str, None] = field(default_factory=dict)
    _drawn: dict[int, Sample | None] = field(default_factory=dict)

    @classmethod
    def checked(cls, options: dict[str, Any]) -> "Request":
        known = [item.name for item in dataclasses.fields(cls) if not item.name.startswith("_")]
        if unknown := [name for name in options if name not in known]:
            raise ComomentError(
                f"A plot has no option {listed(unknown)}. It takes {listed(['kind', *known])}."
            )
        request = cls(**options)
        for name, least, most in (("sample", 0, _MOST_POINTS), ("seed", 0, 2**64 - 1), ("pairs", 1, 8)):
            if not isinstance(value := getattr(request, name), Integral) or not least <= int(value) <= most:
                raise ComomentError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")
        if not 0 < request.level < 1:
            raise ComomentError(f"level is {request.level}. Give a number between 0 and 1, such as 0.95.")
        return request

    @property
    def percent(self) -> str:
        return f"{100 * self.level:g}%"

    def say(self, sentence: str) -> None:
        self._said[sentence] = None

    def caption(self) -> str:
        return " ".join(self._said)

    def rows(self, study: Study) -> Sample | None:
        """The study's sample, read once however many panels use it; None, with the reason, if there is none."""
        if id(study) not in self._drawn:
            self._drawn[id(study)] = self._read(study)
        return self._drawn[id(study)]

    def _read(self, study: Study) -> Sample | None:
        if not self.sample or not sampling.has_rows(study):
            unread = (
                f", since {study.source.label} cannot be read again here"
                if study.source and self.sample
                else ""
            )
            self.say(
                f"Drawn from means and covariances alone{unread}: there are no rows, so no points or residuals."
            )
            return None
        try:
            drawn = sampling.sample(study, int(self.sample), int(self.seed))
        except (ComomentError, OSError) as error:  # the fit still stands when its file has moved or changed
            self.say(f"Drawn from means and covariances alone. {error}")
            return None
        if drawn.size < drawn.total:
            self.say(
                f"The points are a random sample of {drawn.size:,} of the {drawn.total:,} rows (seed {self.seed}); "
                "the estimates use them all."
            )
        if drawn.weights is not None:
            self.say("A larger point has more weight.")
        return drawn


@functools.singledispatch
def kinds(result: Any, request: Request) -> Kinds:
    """What can be drawn of a result. The modules that know the analyses register theirs."""
    return {}
