"""What the results of analyses by group share."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from comoment._design.model import Study
from comoment._moments.summary import Moments
from comoment._result import Provenance, Result

OK, TOO_FEW = "ok", "too few rows"
One = TypeVar("One")


class Keys(list[Hashable]):
    """A list that can also be called, since `fits.keys()` is how a mapping would be asked."""

    def __call__(self) -> "Keys":
        return self


@dataclass(frozen=True, eq=False, repr=False)
class Grouped(Result, Generic[One]):
    """An analysis of each group. A group that cannot be analysed has a `status` that says why, and NaNs."""

    _study: Study
    _one: Callable[[Any], One]
    status: list[str]
    _notes: list[str]

    _exported: ClassVar[tuple[str, ...]] = ("by", "keys", "status", "n", "n_dropped", "notes")

    @property
    def _summary(self) -> Moments:
        return self._study.summary

    @property
    def by(self) -> list[str]:
        return list(self._summary.by)

    @property
    def keys(self) -> Keys:
        return Keys(self._summary.keys)

    @property
    def n(self) -> np.ndarray:
        return self._summary.n  # type: ignore[no-any-return]

    @property
    def n_dropped(self) -> int:
        return self._summary.n_dropped

    @property
    def notes(self) -> list[str]:
        faults = [f"{status} ({count:,})" for status, count in Counter(self.status).items() if status != OK]
        return [f"Some groups have a status to check: {', '.join(faults)}."] * bool(faults) + self._notes

    def _provenance(self) -> Provenance:
        from comoment._design.report import provenance

        return provenance(self._study)

    def __getitem__(self, key: Any) -> One:
        return self._one(key)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._summary.keys)

    def __len__(self) -> int:
        return len(self._summary.keys)


def group_slices(summary: Moments, columns: int) -> list[slice]:
    """Runs of groups whose factors fit the cache."""
    size = max((1 << 17) // (columns + 4) ** 2, 1)
    return [slice(start, start + size) for start in range(0, max(len(summary.counts), 1), size)]
