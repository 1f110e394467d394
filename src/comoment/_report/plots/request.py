"""What was asked of a plot, and what its caption must say."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from comoment._errors import ComomentError, listed
from comoment._language import sentences
from comoment._options import read_flag, read_level, read_seed, whole_number
from comoment._report.document import percent
from comoment._report.plots.figure import Panel

T = TypeVar("T")
Kinds = dict[str, Callable[[], list[Panel]]]
"""For each kind of plot that a result offers, the function that makes its panels."""
_MOST_POINTS, _MOST_PAIRS, _MOST_INCHES = 1_000_000, 8, 200


@dataclass(frozen=True)
class WhenNamed:
    """A kind of plot that the default figure leaves out."""

    panels: Callable[[], list[Panel]]

    def __call__(self) -> list[Panel]:
        return self.panels()


def by_default(kinds: Kinds) -> list[str]:
    return [name for name, panels in kinds.items() if not isinstance(panels, WhenNamed)]


_FOR_SOME_PLOTS = ("terms", "standardized", "pairs", "at", "time")


@dataclass
class Request:
    """The options of `Result.plot`. It sees which of them the panels read, so that none is ignored."""

    sample: int = 2000
    seed: int = 0
    level: float = 0.95
    terms: str | Sequence[str] | None = None
    standardized: bool | None = None
    pairs: int = 3
    at: Mapping[str, Any] | None = None
    time: str | None = None
    figsize: tuple[float, float] | None = None
    _sentences: dict[str, None] = field(default_factory=dict)
    _shared: dict[int, tuple[object, object]] = field(default_factory=dict)
    _unread: set[str] = field(default_factory=set)

    def __getattribute__(self, name: str) -> Any:
        if name in _FOR_SOME_PLOTS:
            self._unread.discard(name)
        return super().__getattribute__(name)

    @classmethod
    def checked(cls, options: dict[str, Any]) -> "Request":
        known = [item.name for item in dataclasses.fields(cls) if not item.name.startswith("_")]
        if unknown := [name for name in options if name not in known]:
            raise ComomentError(
                f"A plot has no option {listed(unknown)}. It takes {listed(['kind', *known])}."
            )
        request = cls(**options)
        request.sample = whole_number("sample", request.sample, 0, _MOST_POINTS)
        request.pairs = whole_number("pairs", request.pairs, 1, _MOST_PAIRS)
        request.seed, request.level = read_seed(request.seed), read_level(request.level)
        if request.standardized is not None:
            request.standardized = read_flag("standardized", request.standardized)
        request.figsize = None if request.figsize is None else _read_size(request.figsize)
        request._unread = {name for name in _FOR_SOME_PLOTS if _asks_for_something(options.get(name))}
        return request

    def check_all_read(self, kinds: Sequence[str]) -> None:
        if self._unread:
            raise ComomentError(
                f"{min(self._unread)}= changes nothing in {listed(kinds)} of this result. Leave it out, or choose "
                "another kind of plot."
            )

    @property
    def percent(self) -> str:
        return percent(self.level)

    def say(self, sentence: str) -> None:
        self._sentences[sentence] = None

    def caption(self) -> str:
        return sentences(*self._sentences)

    def once(self, owner: object, compute: Callable[[], T]) -> T:
        """What several panels of one object share, computed for the first of them."""
        if id(owner) not in self._shared:
            self._shared[id(owner)] = owner, compute()  # Once freed, it would pass its id to another.
        return cast(T, self._shared[id(owner)][1])


def _asks_for_something(argument: object) -> bool:
    return argument is not None and argument is not False


def _read_size(argument: Any) -> tuple[float, float]:
    with contextlib.suppress(TypeError, ValueError):
        width, height = map(float, argument)
        if not isinstance(argument, str) and 0 < width <= _MOST_INCHES and 0 < height <= _MOST_INCHES:
            return width, height
    raise ComomentError(
        f"figsize is {argument!r}. Give a width and a height of up to {_MOST_INCHES} inches, such as (8, 5)."
    )
