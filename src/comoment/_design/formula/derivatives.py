"""The slope of an expression in one column, by the chain rule. A step, such as a comparison, has slope 0."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from comoment._design.formula.nodes import (
    Apply,
    Constant,
    Fold,
    Learn,
    Node,
    Read,
    columns_in,
    evaluate,
    gives_truths,
)
from comoment._design.formula.transforms import Binning
from comoment._design.formula.values import as_quantities
from comoment._sources.base import Batch

_STEPS = (
    "sign", "floor", "ceil", "trunc", "round", "as.integer", "%/%",
    "as.Date", "year", "quarter", "month", "day", "hour", "weekday",
)  # fmt: skip
# For each function, from its arguments' values, its slope in each of them.
_PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "+": lambda a, b: (1, 1),
    "-": lambda a, b: (1, -1),
    "*": lambda a, b: (b, a),
    "/": lambda a, b: (1 / b, -a / b**2),
    "%%": lambda a, b: (1, -(a // b)),
    "power": lambda a, b: (b * a ** (b - 1), a**b * np.log(a)),
    "negative": lambda x: (-1,),
    "as.numeric": lambda x: (1,),
    "log": lambda x, base=math.e: (1 / (x * np.log(base)), -np.log(x) / (base * np.log(base) ** 2)),
    "log2": lambda x: (1 / (x * math.log(2)),),
    "log10": lambda x: (1 / (x * math.log(10)),),
    "log1p": lambda x: (1 / (1 + x),),
    "exp": lambda x: (np.exp(x),),
    "expm1": lambda x: (np.exp(x),),
    "sqrt": lambda x: (0.5 / np.sqrt(x),),
    "cbrt": lambda x: (1 / (3 * np.cbrt(x) ** 2),),
    "square": lambda x: (2 * x,),
    "sin": lambda x: (np.cos(x),),
    "cos": lambda x: (-np.sin(x),),
    "tan": lambda x: (1 / np.cos(x) ** 2,),
    "arcsin": lambda x: (1 / np.sqrt((1 - x) * (1 + x)),),
    "arccos": lambda x: (-1 / np.sqrt((1 - x) * (1 + x)),),
    "arctan": lambda x: (1 / (1 + x**2),),
    "sinh": lambda x: (np.cosh(x),),
    "cosh": lambda x: (np.sinh(x),),
    "tanh": lambda x: (1 / np.cosh(x) ** 2,),
    "arcsinh": lambda x: (1 / np.hypot(1, x),),
    "arccosh": lambda x: (1 / np.sqrt((x - 1) * (x + 1)),),
    "arctanh": lambda x: (1 / ((1 - x) * (1 + x)),),
}


def slope(node: Node, batch: Batch, column: str) -> Any:
    """For each row. At a corner, such as that of pmax(x - 5, 0), it is the slope as the column rises."""

    def value(of: Node) -> Any:
        return as_quantities(evaluate(of, batch)).floats()

    def inner(of: Node) -> Any:
        return slope(of, batch, column)

    if column not in columns_in(node) or gives_truths(node):
        return 0.0
    match node:
        case Read():
            return 1.0
        case Learn(transform, argument, tuple(constants)) if not isinstance(transform, Binning):
            return transform.slope(constants, value(argument)) * inner(argument)
        case Fold(functions, (*earlier, last)):
            left = earlier[0] if len(earlier) == 1 else Fold(functions[:-1], tuple(earlier))
            return _of_call(functions[-1], (left, last), value, inner)
        case Apply(function, arguments):
            return _of_call(function, arguments, value, inner)
    return 0.0


def _of_call(
    function: str, arguments: tuple[Node, ...], value: Callable[[Node], Any], inner: Callable[[Node], Any]
) -> Any:
    if function == "ifelse":
        return np.where(value(arguments[0]), inner(arguments[1]), inner(arguments[2]))
    if function == "abs":
        x, own = value(arguments[0]), inner(arguments[0])
        return np.where(x == 0, np.abs(own), np.sign(x) * own)
    if function == "clip":
        x, least, most = arguments
        return _of_extreme(-1, (Apply("pmax", (Constant(False), x, least)), most), value, inner)
    if function in ("pmin", "pmax"):  # whose first argument is na.rm
        return _of_extreme(1 if function == "pmax" else -1, arguments[1:], value, inner)
    if function in _STEPS:
        return 0.0
    partials = _PARTIALS[function](*map(value, arguments))
    # An argument that does not move adds nothing, even where its partial is undefined, as an exponent's may be.
    return sum(np.where(own == 0, 0, partial * own) for partial, own in zip(partials, map(inner, arguments)))


def _of_extreme(
    sign: int, arguments: tuple[Node, ...], value: Callable[[Node], Any], inner: Callable[[Node], Any]
) -> Any:
    best, rate = -np.inf, 0.0
    for argument in arguments:
        own, own_rate = sign * value(argument), sign * inner(argument)
        leads = (own > best) | ((own == best) & (own_rate > rate))
        best, rate = np.where(leads, own, best), np.where(leads, own_rate, rate)  # type: ignore[assignment]
    return sign * rate
