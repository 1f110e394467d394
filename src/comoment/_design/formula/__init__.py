"""A formula as terms. Formulaic expands its operators; `expressions` reads what is inside each factor."""

import functools
import itertools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from comoment._design.expressions import Expression, Read, Reader
from comoment._errors import ComomentError
from comoment._moments.layout import Term
from comoment._names import resolve

Factors = tuple[tuple[str, str], ...]  # each factor's text, and formulaic's word for what it is


class Formula(NamedTuple):
    responses: list[Term]
    terms: list[Term]
    intercept: bool
    recipes: dict[str, Expression]


def read_formula(
    text: str, columns: Collection[str], others: Sequence[str], where: str, summarized: bool = False
) -> Formula:
    """`others` are the columns that a dot stands for. A summary holds log(x) without holding x."""
    if not isinstance(text, str):
        raise ComomentError(
            'The second argument is a formula, such as "y ~ a + b". Pass arrays as x= and y=.'
        )
    recipes: dict[str, Expression] = {}

    def variables(factor: str, method: str) -> list[str]:
        if method == "literal":
            raise ComomentError(f"The formula multiplies a term by {factor}. Write it as I({factor} * x).")
        if method == "lookup":
            return [resolve(factor, columns, where)]
        found = Reader(factor, None if summarized else columns, where).expressions()
        if found[0].levels is None and isinstance(found[0].node, Read):
            return [found[0].node.column]
        recipes.update({expression.name: expression for expression in found})
        return [expression.name for expression in found]

    def terms(side: Sequence[Factors]) -> list[Term]:
        products = [itertools.product(*itertools.starmap(variables, term)) for term in side if term != _ONE]
        return list(dict.fromkeys(itertools.chain.from_iterable(products)))

    left, right = _parsed(text, tuple(others))
    return Formula(terms(left), terms(right), _ONE in right, recipes)


_ONE = (("1", "literal"),)


@functools.lru_cache(maxsize=64)
def _parsed(text: str, others: tuple[str, ...]) -> tuple[list[Factors], list[Factors]]:
    from formulaic import Formula as Parsed
    from formulaic import SimpleFormula
    from formulaic.errors import FormulaicError

    def side(terms: Any) -> list[Factors]:
        return [tuple((factor.expr, factor.eval_method.value) for factor in term.factors) for term in terms]

    try:
        parsed = Parsed(text, _context={"__formulaic_variables_available__": list(others)})
    except (FormulaicError, SyntaxError, RecursionError) as error:
        raise ComomentError(
            f'The formula "{text}" cannot be read: {str(error).splitlines()[0]} '
            "Write it as y ~ a + b, with `backticks` around a name that has spaces or signs."
        ) from None
    left, right = getattr(parsed, "lhs", []), getattr(parsed, "rhs", parsed)
    if any(not isinstance(part, list | SimpleFormula) for part in (left, right)):
        raise ComomentError(f'The formula "{text}" has a "|". For a fixed effect, use absorb= (--absorb).')
    return side(left), side(right)
