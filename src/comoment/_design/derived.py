"""A summary of new columns that are sums of multiples of another summary's columns, such as a − b."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from comoment._errors import ComomentError
from comoment._moments.layout import Cell, Layout, Level, Variable
from comoment._moments.merging import coarser_keys
from comoment._moments.summary import Moments
from comoment._numerics.combinations import with_combinations
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold

# A product of variables, each with its level in brackets or with nothing. The empty product is 1.
Monomial = tuple[tuple[str, str], ...]
# Each coefficient is exact: an integer or a Fraction, or an array of them with one for each group.
Polynomial = dict[Monomial, Any]
# For each new variable, its one polynomial under None, or that of each level's indicator.
Definitions = Mapping[str, Mapping[Level | None, Polynomial]]

_CELLS_AT_ONCE, _FEW_GROUPS = 1 << 20, 32
_MOST_CELLS_KEPT, _MOST_CELLS_WORKED = 1 << 26, 1 << 30


class NotInSummary(ComomentError):
    """A product that the summary does not hold. The message is its name."""


def stored(name: str, level: Level | None = None) -> Polynomial:
    """One of the summary's variables, or the indicator of one of its levels."""
    return {_monomial(((name, level),)): 1}


def itself(name: str, variable: Variable) -> dict[Level | None, Polynomial]:
    levels = (None,) if variable.levels is None else variable.levels
    return {level: stored(name, level) for level in levels}


def fixed(coefficient: Any) -> Polynomial:
    return {(): coefficient}


def total(parts: Iterable[Polynomial]) -> Polynomial:
    result: Polynomial = {}
    for part in parts:
        for monomial, coefficient in part.items():
            result[monomial] = result[monomial] + coefficient if monomial in result else coefficient
    return {monomial: c for monomial, c in result.items() if (c.any() if isinstance(c, np.ndarray) else c)}


def difference(left: Polynomial, right: Polynomial) -> Polynomial:
    return total([left, times(right, fixed(-1))])


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    products = []
    for (a, a_coefficient), (b, b_coefficient) in itertools.product(left.items(), right.items()):
        indicators = {part for part in a + b if part[1]}  # an indicator is its own square
        if len({name for name, _ in indicators}) == len(indicators):  # and no row has two levels
            numbers = [part for part in a + b if not part[1]]
            products.append({tuple(sorted([*indicators, *numbers])): a_coefficient * b_coefficient})
    return total(products)


def exactly(values: Any) -> Any:
    """Doubles as coefficients."""
    return np.frompyfunc(lambda value: int(value) if value % 1 == 0 else Fraction(value), 1, 1)(values)


def derived_summary(summary: Moments, layout: Layout, definitions: Definitions, by: Sequence[str]) -> Moments:
    """The same rows in a new layout, pooled over the keys that are not in `by`."""
    known = _StoredColumns(summary.layout)
    polynomials = [
        reduce(times, (definitions[name][level] for name, level in cell)) for cell in layout.checked().cells
    ]
    used, mixtures, chosen = _planned(list(map(known.weights, polynomials)), known.constant)
    if mixtures and not summary.has_spreads:
        raise ComomentError(
            "Correlations alone cannot give a sum or a multiple of variables. Give their SDs too, or SDs of 1 for "
            "standardized variables."
        )
    keys, targets = coarser_keys(summary, by) if summary.by else ((), np.zeros(1, np.int64))
    count, cells = len(keys) if by else 1, max(len(used) + len(mixtures), 1) ** 2
    # The indicators of a key are nearly all zero in a few groups, so those cost little until they are pooled.
    everywhere = sum(not all(map(_is_by_group, mixture.values())) for mixture in mixtures)
    few_groups = min(_CELLS_AT_ONCE // max(len(used) + everywhere, 1) ** 2, _FEW_GROUPS)
    step = max(_CELLS_AT_ONCE // cells, few_groups, 1)
    if mixtures and (count * cells > _MOST_CELLS_KEPT or len(targets) // step * cells > _MOST_CELLS_WORKED):
        raise ComomentError(
            f"Deriving {len(mixtures):,} columns for each of {len(targets):,} groups is too much work. "
            "Take a key of many levels as a fixed effect with absorb= (--absorb), or pass the rows."
        )

    sums, precision = Sums.empty(count, len(chosen)), np.zeros(len(chosen))
    slack = None if summary.slack is None else summary.slack[np.ix_(used, used)]
    for start in range(0, len(targets), step):
        groups = slice(start, start + step)
        part, errors = summary.sums.of_groups(groups).of_columns(used), summary.precision[used]
        active = [place for place, mixture in enumerate(mixtures) if _is_active(mixture, groups)]
        if active:
            weights = _as_weights(
                [mixtures[place] for place in active], len(used), groups, len(part.kept_rows)
            )
            part, errors, slack = with_combinations(part, weights, errors, slack)
        places = np.full(len(used) + len(mixtures) + 1, -1)
        places[[*range(len(used)), *(len(used) + place for place in active)]] = np.arange(part.width)
        own_targets, within = np.unique(targets[groups], return_inverse=True)
        sums.add(part.combined(len(own_targets), within).of_columns(places[chosen]), own_targets)
        precision = np.maximum(precision, np.append(errors, 0.0)[places[chosen]])

    result = replace(
        summary, layout=layout, sums=sums, precision=precision, by=tuple(by), keys=tuple(keys) if by else ()
    )
    if summary.stated and slack is not None:
        slack = np.pad(slack, (0, 1))[np.ix_(chosen, chosen)]
        return replace(result, stated=summary.stated._replace(slack=slack))
    if by:
        return result
    sums.add_dropped(summary.keyless)
    return replace(result, keyless=0)


def _planned(
    wanted: list[dict[int, Any]], constant: int
) -> tuple[np.ndarray, list[dict[int, Any]], np.ndarray]:
    """The stored columns to use, the mixtures of those to append, and where each wanted column then is.

    Most columns are stored as they are, and need no arithmetic. −1 stands for a column of zeros.
    """
    used = sorted({place for weights in wanted for place in weights} - {constant})
    renumbered = {place: number for number, place in enumerate([*used, constant])}
    mixtures: list[dict[int, Any]] = []
    chosen = []
    for weights in wanted:
        place, weight = next(iter(weights.items()), (constant, 0))
        if not weights:
            chosen.append(-1)
        elif len(weights) == 1 and place != constant and np.all(weight == 1):
            chosen.append(renumbered[place])
        else:
            chosen.append(len(used) + len(mixtures))
            mixtures.append({renumbered[place]: weight for place, weight in weights.items()})
    return np.array(used, np.int64), mixtures, np.array(chosen, np.int64)


def _monomial(cell: Cell) -> Monomial:
    return tuple(sorted((name, "" if level is None else f"[{level}]") for name, level in cell))


class _StoredColumns:
    def __init__(self, layout: Layout) -> None:
        self._layout, self.constant = layout, len(layout.cells)
        self._monomials = list(map(_monomial, layout.cells))
        self._places = {monomial: [place] for place, monomial in enumerate(self._monomials)}
        self._places[()] = [self.constant]

    def weights(self, polynomial: Polynomial) -> dict[int, Any]:
        """By column of the summary."""
        weights: dict[int, Any] = {}
        for monomial, coefficient in polynomial.items():
            for place in self._places.get(monomial) or self._margin(monomial):
                weights[place] = weights.get(place, 0) + coefficient
        return weights

    def _margin(self, monomial: Monomial) -> list[int]:
        """x is the sum of the columns of x:g."""
        names = [name for name, _ in monomial]
        for term, span in self._layout.spans.items() if len(set(names)) == len(names) else []:
            others = [self._layout.variables[name] for name in term if name not in names]
            if set(names) <= set(term) and all(variable.levels is not None for variable in others):
                return [place for place in span if set(monomial) <= set(self._monomials[place])]
        raise NotInSummary(":".join(names))


def _is_by_group(weight: Any) -> bool:
    return isinstance(weight, np.ndarray)


def _is_active(mixture: dict[int, Any], groups: slice) -> bool:
    return any(not _is_by_group(weight) or weight[groups].any() for weight in mixture.values())


def _as_weights(mixtures: list[dict[int, Any]], width: int, groups: slice, count: int) -> Twofold:
    words = np.zeros((count, width + 1, len(mixtures), 2))
    for column, mixture in enumerate(mixtures):
        for place, weight in mixture.items():
            own = weight[groups].tolist() if _is_by_group(weight) else [weight]
            words[:, place, column] = list(map(_two_words, own))
    return Twofold.of_words(words[..., 0], words[..., 1])


def _two_words(number: int | Fraction) -> tuple[float, float]:
    if not -1e300 < number < 1e300:
        raise ComomentError("A term multiplies a column by more than 1e300. Rescale it.")
    high = float(number)
    return high, 0.0 if high == number else float(number - Fraction(high))
