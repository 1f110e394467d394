"""The arithmetic inside a formula's terms, such as log(x) or I(x**2).

Expressions are interpreted, never run as Python. Each operation works row by row, so batches cannot change
a result; what depends on all the rows, as scale() does, is learned first and then held fixed.
"""

import ast
import functools
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment._design.encoding import category, labels_of, numeric
from comoment._design.spec import Values
from comoment._errors import ComomentError, listed
from comoment._moments.labels import as_level
from comoment._moments.layout import Level, Variable
from comoment._names import resolve
from comoment._numerics.columns import Column
from comoment._sources import series
from comoment._sources.batches import length
from comoment._sources.memory import Batch

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power,
    ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.USub: np.negative, ast.UAdd: np.positive,
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal, ast.Eq: np.equal,
    ast.NotEq: np.not_equal, ast.BitAnd: np.logical_and, ast.BitOr: np.logical_or, ast.Invert: np.logical_not,
    ast.And: np.logical_and, ast.Or: np.logical_or, ast.Not: np.logical_not,
}  # fmt: skip
_UNARY = "log log2 log10 log1p exp expm1 sqrt cbrt square abs sign floor ceil round "
_UNARY += "sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh"
FUNCTIONS: dict[str, tuple[Any, int]] = {name: (getattr(np, name), 1) for name in _UNARY.split()}
FUNCTIONS |= {
    "I": (np.positive, 1),
    "power": (np.power, 2),
    "minimum": (np.minimum, 2),
    "maximum": (np.maximum, 2),
}
FUNCTIONS |= {"where": (np.where, 3), "clip": (np.clip, 3)}
LEARNED = ("center", "scale", "standardize", "poly")


@dataclass(frozen=True)
class Read:
    column: str


@dataclass(frozen=True)
class Match:
    """1 where a column has a label, as in region == "east"."""

    column: str
    label: str


@dataclass(frozen=True)
class Apply:
    function: Callable[..., Any]
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Learn:
    """A transform that must see all the rows first. `_design.learning` replaces it by an `Apply`."""

    name: str
    argument: "Node"
    options: tuple[float, ...]
    """For poly, the degree wanted and the highest; for the others, whether to centre and to scale, and ddof."""


Node = Read | Match | Apply | Learn | float


def walk(node: Node) -> Iterator[Node]:
    """Each node, after those inside it."""
    for inner in (
        node.arguments if isinstance(node, Apply) else [node.argument] if isinstance(node, Learn) else []
    ):
        yield from walk(inner)
    yield node


@dataclass(frozen=True)
class Expression:
    """A variable that is computed from columns: numbers, or with `levels` a category."""

    name: str
    node: Node
    levels: tuple[Level, ...] | None = None
    """The order that the formula declares, which may be partial or empty."""
    learned: tuple[float, ...] = ()
    baseline: tuple[Level, ...] = ()
    """The level that contr.treatment names, if it does."""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(node.column for node in walk(self.node) if isinstance(node, Read | Match))

    @property
    def labels(self) -> tuple[str, ...]:
        if self.levels is not None and isinstance(self.node, Read):
            return (self.node.column,)
        return tuple(node.column for node in walk(self.node) if isinstance(node, Match))

    def __call__(self, batch: Batch) -> Values:
        if self.levels is not None and isinstance(self.node, Read):
            found = labels_of(batch, self.node.column)
        else:
            column, unit = self._numbers(batch)
            if self.levels is None:
                return Variable(unit=unit and f"terms of {unit}", learned=self.learned), column
            found = series.labels(column.floats())
        spelled = {str(level): level for level in found.levels}
        declared = [spelled.get(str(level), level) for level in self.levels] + list(found.declared)
        return category(self.name, found._replace(declared=tuple(dict.fromkeys(declared))))

    def _numbers(self, batch: Batch) -> tuple[Column, str | None]:
        inputs: dict[Node, np.ndarray] = {}
        eps, unit = 0.0, None
        for node in walk(self.node):
            if isinstance(node, Match):
                codes, levels, _ = labels_of(batch, node.column)
                inputs[node] = np.array([*(str(level) == node.label for level in levels), np.nan])[codes]
            elif isinstance(node, Read):
                variable, column = numeric(batch, node.column)
                inputs[node], eps, unit = column.floats(), max(eps, column.precision()), unit or variable.unit
        with np.errstate(all="ignore"):
            values = np.broadcast_to(_evaluate(self.node, inputs), length(batch))
        # A missing input drops the row. log(−1) is not missing but wrong, so it is marked to be refused.
        missing = functools.reduce(np.logical_or, map(np.isnan, inputs.values()))
        if (undefined := np.isnan(values)).any():
            values = np.where(undefined, np.inf, values)
        return Column(values, missing if missing.any() else None, eps=eps), unit


def _evaluate(node: Node, inputs: dict[Node, np.ndarray]) -> Any:
    if not isinstance(node, Apply):
        return node if isinstance(node, float) else inputs[node]
    arguments = [_evaluate(argument, inputs) for argument in node.arguments]
    values = np.asarray(node.function(*arguments))
    if values.dtype == bool:  # a comparison must not hide an undefined operand
        return np.where(functools.reduce(np.logical_or, map(np.isnan, arguments)), np.nan, values)
    return values


class Reader:
    """Turns one factor of a formula, such as `poly(x, 2)`, into the variables that it stands for."""

    def __init__(self, text: str, columns: Collection[str] | None, where: str) -> None:
        self.text, self._columns, self._where = text, columns, where

    def expressions(self) -> list[Expression]:
        def prepared(match: re.Match[str]) -> str:
            # R writes a power as ^, which in Python would be "exclusive or" and bind more loosely.
            return f"Q({match[1]!r})" if match[1] is not None else "**" if match[0] == "^" else match[0]

        try:
            tree = ast.parse(
                re.sub(r"""`([^`]*)`|'[^']*'|"[^"]*"|\^""", prepared, self.text), mode="eval"
            ).body
        except SyntaxError:
            raise self._refusal("is not an expression") from None
        name = _called(tree)
        if isinstance(tree, ast.Call) and name in ("C", "factor", "as.factor") and tree.args:
            found = [self._category(tree)]
        elif isinstance(tree, ast.Call) and name == "poly" and tree.args:
            found = self._polynomial(tree)
        else:
            found = [Expression(self.text, self._node(tree))]
        if not found[0].columns:
            raise self._refusal("uses no column")
        return found

    def _node(self, tree: ast.AST) -> Node:
        match tree:
            case ast.Constant(value=int() | float() as value):
                return float(value) if value < 2**1023 else np.inf
            case ast.Name() | ast.Attribute() if ast.unparse(tree) in ("np.pi", "pi") and "pi" not in (
                self._columns or ()
            ):
                return np.pi
            case ast.Name() | ast.Attribute():
                return self._read(ast.unparse(tree))
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str() as column)]):
                return self._read(column)
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as sign], [ast.Constant(value=str() as label)]):
                if isinstance(read := self._node(left), Read):
                    return Apply(_OPERATORS[type(sign)], (Match(read.column, label), 1.0))
            case (
                ast.BinOp(left, operator, right)
                | ast.Compare(left, [operator], [right])
                | ast.BoolOp(operator, [left, right])
            ) if type(operator) in _OPERATORS:
                return Apply(_OPERATORS[type(operator)], (self._node(left), self._node(right)))
            case ast.UnaryOp(operator, operand):
                return Apply(_OPERATORS[type(operator)], (self._node(operand),))
            case ast.Call(args=[first, *_]) if _called(tree) in LEARNED[:3]:
                given = self._options(
                    tree, center=True, scale=_called(tree) != "center", ddof=_called(tree) != "standardize"
                )
                if not all(isinstance(given[flag], bool) for flag in ("center", "scale")):
                    raise self._refusal("takes True or False; for fixed constants write I((x - 50) / 10)")
                if given["ddof"] not in range(100):
                    raise self._refusal("takes a small whole number as ddof")
                return Learn("scale", self._node(first), tuple(map(float, given.values())))
            case ast.Call(args=arguments, keywords=[]) if FUNCTIONS.get(_called(tree), (0, -1))[1] == len(
                arguments
            ):
                return Apply(FUNCTIONS[_called(tree)][0], tuple(map(self._node, arguments)))
        raise self._refusal(
            f"uses {ast.unparse(tree)}, which is not known to work row by row. Formulas take arithmetic, comparisons, "
            f"C(), {', '.join(f'{name}()' for name in [*LEARNED, *FUNCTIONS])}"
        )

    def _read(self, name: str) -> Read:
        return Read(name if self._columns is None else resolve(name, self._columns, self._where))

    def _options(self, call: ast.Call, **defaults: Any) -> dict[str, Any]:
        given = dict(zip(defaults, call.args[1:])) | {str(word.arg): word.value for word in call.keywords}
        if given.keys() - defaults.keys() or len(given) < len(call.args) - 1 + len(call.keywords):
            raise self._refusal(f"takes one variable, and then only {listed(defaults)}")
        return defaults | {name: self._literal(value) for name, value in given.items()}

    def _literal(self, tree: ast.AST) -> Any:
        if _called(tree) in ("contr.treatment", "Treatment") or ast.unparse(tree) in (
            "contr.treatment",
            "Treatment",
        ):
            values = [*getattr(tree, "args", []), *[word.value for word in getattr(tree, "keywords", [])]]
            return [self._literal(value) for value in values[:1]]
        try:
            return ast.literal_eval(re.sub("^(TRUE|FALSE)$", lambda word: word[0].title(), ast.unparse(tree)))
        except (ValueError, TypeError):
            raise self._refusal(
                f"has {ast.unparse(tree)} where a plain value, or contr.treatment, is needed"
            ) from None

    def _category(self, call: ast.Call) -> Expression:
        given = self._options(call, contrasts=[], levels=[])
        if not all(isinstance(value, list | tuple) for value in given.values()):
            raise self._refusal("takes contr.treatment(baseline), or levels=[...]")
        baseline, rest = (tuple(map(as_level, value)) for value in given.values())
        levels = tuple(dict.fromkeys(baseline + rest))
        return Expression(self.text, self._node(call.args[0]), levels, baseline=baseline)

    def _polynomial(self, call: ast.Call) -> list[Expression]:
        given, inner = self._options(call, degree=1, raw=False), self._node(call.args[0])
        if given["degree"] not in range(1, 21):
            raise self._refusal("needs a degree from 1 to 20")
        highest = int(given["degree"])
        return [
            Expression(
                f"{self.text}[{degree}]",
                Apply(np.power, (inner, float(degree)))
                if given["raw"]
                else Learn("poly", inner, (degree, highest)),
            )
            for degree in range(1, highest + 1)
        ]

    def _refusal(self, problem: str) -> ComomentError:
        return ComomentError(
            f'The term "{self.text}" {problem}. Rewrite it, or compute it as a column beforehand.'
        )


def _called(tree: ast.AST) -> str:
    return (
        ast.unparse(tree.func).removeprefix("np.").removeprefix("numpy.")
        if isinstance(tree, ast.Call)
        else ""
    )
