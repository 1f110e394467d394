"""Learn what scale(), center() and poly() need from all the rows, before the pass that uses them."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from comoment._design.expressions import Apply, Expression, Learn, Node, walk
from comoment._design.scan import first_pass
from comoment._design.spec import Spec
from comoment._design.study import check_rereadable
from comoment._errors import ComomentError
from comoment._moments.layout import Layout
from comoment._moments.summary import Moments
from comoment._numerics.factor import factor
from comoment._sources.base import Source

Constants = tuple[float, ...]


def learned(recipes: Mapping[str, Expression], source: Source) -> dict[str, Expression]:
    """As in R, a transform learns from every row that has its own argument, unweighted."""
    known: dict[tuple[Node, int], Constants] = {}

    def measured(recipe: Expression, node: Learn) -> Constants:
        check_rereadable(source, recipe.name, rows_needed=False)
        if (key := (node.argument, _degree(node))) not in known:
            known[key] = _measure(source, recipe.name, *key)
        return known[key]

    return {name: _settled(recipe, measured) for name, recipe in recipes.items()}


def recalled(recipes: Mapping[str, Expression], layout: Layout) -> dict[str, Expression]:
    """The recipes with the constants that a summary was made with."""

    def stored(recipe: Expression, node: Learn) -> Constants:
        rest, count = layout.variables[recipe.name].learned[len(recipe.learned) :], 3 + 2 * _degree(node)
        if len(rest) < count:
            raise ComomentError(f'The summary lacks the constants of "{recipe.name}". Name it in x= instead.')
        return rest[:count]

    return {name: _settled(recipe, stored) for name, recipe in recipes.items()}


def _degree(node: Learn) -> int:
    return int(node.options[1]) if node.name == "poly" else 0


def _settled(recipe: Expression, constants: Callable[[Expression, Learn], Constants]) -> Expression:
    """Innermost first, since an outer transform learns from the inner one's values."""
    while pending := [node for node in walk(recipe.node) if isinstance(node, Learn)]:
        recipe = _with_constants(recipe, pending[0], constants(recipe, pending[0]))
    return recipe


def _with_constants(recipe: Expression, target: Learn, constants: Constants) -> Expression:
    n, mean, sd, *recurrence = constants
    if target.name == "poly":
        function = functools.partial(_orthogonal, n, mean, sd, recurrence, int(target.options[0]))
    else:
        centre, scale, ddof = target.options
        share = 1 / (n - ddof) if n > ddof else math.nan
        spread = math.hypot(sd * math.sqrt((n - 1) * share), 0 if centre else mean * math.sqrt(n * share))
        divisor = 1.0 if not scale else sd if centre and ddof == 1 else spread
        if not divisor > 0:
            raise ComomentError(
                f'"{recipe.name}" divides by an SD of zero: its argument does not vary. Leave it out.'
            )
        function = functools.partial(_standardized, mean * centre, divisor)

    def replaced(node: Node) -> Node:
        if node == target:
            return Apply(function, (target.argument,))
        if isinstance(node, Learn):
            return dataclasses.replace(node, argument=replaced(node.argument))
        return Apply(node.function, tuple(map(replaced, node.arguments))) if isinstance(node, Apply) else node

    return dataclasses.replace(recipe, node=replaced(recipe.node), learned=recipe.learned + constants)


def _standardized(mean: float, sd: float, values: np.ndarray) -> np.ndarray:
    return np.asarray((values - mean) / sd)


def _orthogonal(
    n: float, mean: float, sd: float, recurrence: list[float], degree: int, values: np.ndarray
) -> np.ndarray:
    """The three-term recurrence of the polynomials that are orthonormal over the rows, as in R's poly()."""
    z, before, current, step = _standardized(mean, sd, values), 0.0, n**-0.5, 0.0
    for alpha, beta in zip(recurrence[: 2 * degree : 2], recurrence[1::2]):
        before, current, step = current, ((z - alpha) * current - step * before) / beta, beta
    return np.asarray(current)


def _summary(source: Source, name: str, nodes: list[Node]) -> Moments:
    recipes = {name + " " * place: Expression(name, node) for place, node in enumerate(nodes)}
    return first_pass(source, Spec(tuple((key,) for key in recipes), recipes))


def _measure(source: Source, name: str, argument: Node, degree: int) -> Constants:
    """n, the mean and the SD; then, for poly, the recurrence's two coefficients at each degree."""
    plain = _summary(source, name, [argument])
    n, mean, sd = float(plain.n), float(plain.mean[0]), float(plain.sd[0])
    if not degree:
        return n, mean, sd
    too_few = ComomentError(f'"{name}" needs more distinct values than its degree. Lower the degree.')
    if not sd > 0:
        raise too_few
    z = Apply(functools.partial(_standardized, mean, sd), (argument,))
    powers = _summary(source, name, [Apply(np.power, (z, float(power))) for power in range(1, degree + 1)])
    found = factor(powers.sums, np.arange(degree), degree, powers.precision)
    if not found.kept.all():
        raise too_few
    # Golub and Welsch (1969): the recurrence follows from the Cholesky factor of the powers' moments.
    (lower,) = found.coordinates().rounded
    diagonal, below = (
        np.r_[np.sqrt(n), lower.diagonal()],
        np.r_[np.sqrt(n) * powers.mean[0], lower.diagonal(-1)],
    )
    alphas, betas = np.diff(below / diagonal[:-1], prepend=0), diagonal[1:] / diagonal[:-1]
    return n, mean, sd, *np.column_stack([alphas, betas]).ravel().tolist()
