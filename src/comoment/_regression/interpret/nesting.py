"""Categories that lie within others, as classes do within schools. The cells that they lack are not empty ones."""

import itertools
from typing import NamedTuple

import numpy as np

from comoment._moments.layout import Level
from comoment._regression.model import Model

_ROUNDING = 1e-11  # of the share of the rows that have two levels, against the greatest it could be


class Nest(NamedTuple):
    inner: str
    outer: str
    cells: set[tuple[Level | None, Level | None]]
    """The inner and outer levels that have rows together."""

    @property
    def has_own_labels(self) -> bool:
        """Whether an inner level tells its outer one, as "class 1" of every school does not."""
        return len({inner for inner, _ in self.cells}) == len(self.cells)


def nests(model: Model, categories: dict[str, list[Level]]) -> list[Nest]:
    """As in emmeans, the rows can show a nest, or the formula can state it, as a / b does."""
    if model.factor.kept[0, : len(model.x)].all():  # no cell is lacking
        return []
    found: dict[str, Nest] = {}
    # An outer category with more levels comes later, and replaces the one that it lies within itself.
    for outer, inner in itertools.permutations(sorted(categories, key=lambda name: len(categories[name])), 2):
        is_stated = _is_stated(model, inner, outer)
        if is_stated or len(categories[inner]) > len(categories[outer]) > 1:
            nest = Nest(inner, outer, _cells(model, inner, outer))
            if nest.cells and (is_stated or nest.has_own_labels):
                found[inner] = nest
    return list(found.values())


def _is_stated(model: Model, inner: str, outer: str) -> bool:
    with_inner = [term for term in model.written_terms if inner in term]
    return (outer,) in model.written_terms and all(outer in term for term in with_inner)


def _cells(model: Model, inner: str, outer: str) -> set[tuple[Level | None, Level | None]]:
    """From the columns of their product, or else from how their own columns vary together."""
    summary = model.study.effect.total if model.study.effect else model.summary
    layout = summary.layout
    for term in ((inner, outer), (outer, inner)):
        if term in layout.spans:
            has_rows = summary.sums.has_values()[0]
            cells = [dict(layout.cells[column]) for column in layout.spans[term] if has_rows[column]]
            return {(cell[inner], cell[outer]) for cell in cells}
    if not ((inner,) in layout.spans and (outer,) in layout.spans):
        return set()
    first, second = list(layout.spans[(inner,)]), list(layout.spans[(outer,)])
    sums, count = summary.sums.of_columns(np.array(first + second)), len(first)
    shares = sums.means()[0]
    sds = np.sqrt(np.maximum(shares * (1 - shares), 0))
    covariances = np.nan_to_num(sums.correlations()[0]) * np.outer(sds, sds)
    together = (covariances + np.outer(shares, shares))[:count, count:]
    has_rows = together > _ROUNDING * np.outer(np.sqrt(shares[:count]), np.sqrt(shares[count:]))
    return {
        (layout.cells[first[a]][0][1], layout.cells[second[b]][0][1])
        for a, b in np.argwhere(has_rows).tolist()
    }
