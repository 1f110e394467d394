"""An expression such as log(x) > 2, as a tree that is interpreted for each batch. Nothing is run as Python."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from comoment._design.encoding import group_codes
from comoment._design.formula import values
from comoment._design.formula.functions import FUNCTIONS, in_doubles
from comoment._design.formula.tokens import shortened
from comoment._design.formula.transforms import Binning, Constants, Transform
from comoment._design.formula.values import BadValues, Scalar, Value
from comoment._errors import ComomentError
from comoment._moments.keys import spelled
from comoment._sources.memory import Batch


@dataclass(frozen=True)
class Read:
    column: str
    as_labels: bool = field(default=False, compare=False)
    """Whether text among the column's numbers is no error."""


@dataclass(frozen=True)
class Constant:
    value: Scalar


@dataclass(frozen=True)
class Apply:
    function: str
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Fold:
    """a + b - c: each function in turn, on the result so far and the next argument."""

    functions: tuple[str, ...]
    arguments: tuple["Node", ...]


@dataclass(frozen=True, eq=False)
class GroupConstants:
    """What a transform learned from each group's own rows."""

    by: tuple[str, ...]
    by_key: Mapping[Hashable, Constants]
    """By each key as `spelled` gives it."""


@dataclass(frozen=True)
class Learn:
    transform: Transform
    argument: "Node"
    constants: Constants | GroupConstants | None = None
    """None until the rows have been seen."""


Node = Read | Constant | Apply | Fold | Learn


def walk(node: Node) -> Iterator[Node]:
    """Each node, after those inside it."""
    if isinstance(node, Learn):
        yield from walk(node.argument)
    elif isinstance(node, Apply | Fold):
        for argument in node.arguments:
            yield from walk(argument)
    yield node


def rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    """A tree with `change` made to each node, after those inside it."""
    if isinstance(node, Learn):
        node = replace(node, argument=rewritten(node.argument, change))
    elif isinstance(node, Apply | Fold):
        node = replace(node, arguments=tuple(rewritten(argument, change) for argument in node.arguments))
    return change(node)


def columns_in(node: Node, labels_only: bool = False) -> tuple[str, ...]:
    names: list[str] = []
    for part in walk(node):
        if isinstance(part, Read) and (part.as_labels or not labels_only):
            names.append(part.column)
        elif isinstance(part, Learn) and isinstance(part.constants, GroupConstants):
            names += part.constants.by
    return tuple(dict.fromkeys(names))


def gives_truths(node: Node) -> bool:
    """Whether its values are TRUE and FALSE, whatever the columns hold."""
    if isinstance(node, Apply) and node.function == "ifelse":
        return all(map(gives_truths, node.arguments[1:]))
    if isinstance(node, Apply | Fold):
        return FUNCTIONS[node.function if isinstance(node, Apply) else node.functions[-1]].is_logical
    return isinstance(node, Constant) and isinstance(node.value, bool | None)


def gives_labels(node: Node) -> bool:
    """Whether its values are categories, whatever the columns hold."""
    if isinstance(node, Apply) and node.function == "ifelse":
        return any(map(gives_labels, node.arguments[1:]))
    if isinstance(node, Apply):
        return node.function == "weekday"
    if isinstance(node, Learn):
        return isinstance(node.transform, Binning)
    return isinstance(node, Constant) and isinstance(node.value, str)


@contextlib.contextmanager
def computing(kind: str, text: str) -> Iterator[None]:
    """Name the term or condition in any refusal. Overflow and the like show in the values, not in warnings."""
    try:
        with np.errstate(all="ignore"):
            yield
    except BadValues as problem:
        raise ComomentError(f"In the {kind} {shortened(text)}, {problem}.") from None


def evaluate(node: Node, batch: Batch, check: Callable[[str, list[Value]], None] | None = None) -> Value:
    """`check` sees each function and its arguments first."""

    def call(function: str, arguments: list[Value]) -> Value:
        if check:
            check(function, arguments)
        return FUNCTIONS[function].compute(*arguments)

    match node:
        case Read(column, as_labels):
            return values.read(batch, column, as_labels)
        case Constant(value):
            return values.constant(value)
        case Apply(function, arguments):
            return call(function, [evaluate(argument, batch, check) for argument in arguments])
        case Fold(functions, arguments):
            result = evaluate(arguments[0], batch, check)
            for function, argument in zip(functions, arguments[1:]):
                result = call(function, [result, evaluate(argument, batch, check)])
            return result
        case Learn(transform, argument, constants):
            assert constants is not None
            x = values.as_quantities(evaluate(argument, batch, check))
            if isinstance(constants, GroupConstants):
                return _by_group(transform, constants, x, batch)
            if isinstance(transform, Binning):
                return transform.categories(constants, x)
            return in_doubles(lambda floats: transform.apply(constants, floats), x)


def rows_by_group(batch: Batch, by: tuple[str, ...]) -> Iterator[tuple[Hashable, np.ndarray]]:
    """Each group's key, as `spelled` gives it, and the positions of its rows."""
    groups = group_codes(batch, by)
    order = np.argsort(groups.codes, kind="stable")
    edges = np.searchsorted(groups.codes[order], np.arange(len(groups.keys) + 1)).tolist()
    for key, start, end in zip(groups.keys, edges, edges[1:]):
        yield spelled(key), order[start:end]


def _by_group(transform: Transform, learned: GroupConstants, x: values.Quantities, batch: Batch) -> Value:
    """A group that could not teach the transform gets zeros, so that it is aliased there and stops no other."""
    assert not isinstance(transform, Binning)

    def apply(floats: np.ndarray) -> np.ndarray:
        result = np.zeros(len(floats))
        for key, rows in rows_by_group(batch, learned.by):
            constants = learned.by_key.get(key)
            if constants is not None:
                result[rows] = transform.apply(constants, floats[rows])
        return result

    return in_doubles(apply, x)
