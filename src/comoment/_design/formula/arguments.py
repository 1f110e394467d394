"""Match a call's arguments to its parameters, and read those that must be plain values."""

import math
from collections.abc import Mapping, Sequence

from comoment._design.formula.functions import SYNONYMS
from comoment._design.formula.syntax import (
    Call,
    Chain,
    Listing,
    Name,
    Prefixed,
    Tree,
    Written,
    spelled,
    unbracketed,
)
from comoment._design.formula.tokens import shortened
from comoment._design.formula.values import Scalar
from comoment._errors import ComomentError, listed

NAMED_CONSTANTS: dict[str, Scalar] = {
    "TRUE": True, "True": True, "true": True, "T": True, "FALSE": False, "False": False, "false": False, "F": False,
    "NA": None, "np.nan": None, "pi": math.pi, "np.pi": math.pi, "np.e": math.e, "Inf": math.inf, "inf": math.inf,
    "np.inf": math.inf,
}  # fmt: skip
_LIBRARIES = ("np.", "numpy.", "math.")
_PYTHON_KEYWORDS = {
    "decimals": "digits", "include_intercept": "intercept", "include_lowest": "include.lowest", "bins": "breaks",
    "reference": "ref", "contr": "contrasts",
}  # fmt: skip
_LONGEST_SEQUENCE = 10_000


class BadTerm(ComomentError):
    """The rest of a sentence whose subject is a term or a condition."""


def function_of(tree: Tree) -> str:
    """The function that a tree calls, by its one name here, or nothing if it is not a call."""
    if not isinstance(tree, Call):
        return ""
    name = tree.function.rpartition("::")[2]
    for library in _LIBRARIES:
        name = name.removeprefix(library)
    return SYNONYMS.get(name, name) if name not in ("and", "or", "in") else name


def bound(call: Call, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Tree]:
    """The arguments that were given, by parameter. As in R, those without a name fill the places left."""
    parameters = [*required, *optional]
    named = {_PYTHON_KEYWORDS.get(word, word): value for word, value in call.keywords}
    free = [parameter for parameter in parameters if parameter not in named]
    found = dict(zip(free, call.arguments)) | named
    if len(found) < len(call.arguments) + len(call.keywords) or not {*required} <= found.keys() <= {
        *parameters
    }:
        takes = listed(required) or "nothing"
        if optional:
            takes = f"{takes}, and then only {listed(optional)}" if required else f"only {listed(optional)}"
        raise BadTerm(f"has the wrong arguments: {call.function}() takes {takes}")
    return found


def scalar(tree: Tree) -> Scalar:
    match unbracketed(tree):
        case Written(value):
            return value
        case Name(text, False) if text in NAMED_CONSTANTS:
            return NAMED_CONSTANTS[text]
        case Prefixed("-" | "+" as sign, operand) if isinstance(size := scalar(operand), int | float):
            return -size if sign == "-" else size
    raise BadTerm(f"takes a plain number or quoted text where it has {shortened(spelled(tree), 30)}")


def items(tree: Tree) -> list[Tree]:
    """Those of c(a, b), [a, b], 1:3 or seq(0, 100, 10). Anything else is a list of one."""
    tree = unbracketed(tree)
    if isinstance(tree, Listing):
        return [item for part in tree.items for item in items(part)]
    if isinstance(tree, Call) and tree.function == "c" and not tree.keywords:
        return [item for part in tree.arguments for item in items(part)]
    if isinstance(tree, Chain) and tree.operators == (":",):
        return _sequence(number(tree.operands[0]), number(tree.operands[1]), None)
    if isinstance(tree, Call) and tree.function == "seq":
        limits = bound(tree, ["from", "to"], ["by"])
        step = number(limits["by"]) if "by" in limits else None
        return _sequence(number(limits["from"]), number(limits["to"]), step)
    return [tree]


def _sequence(first: float, last: float, step: float | None) -> list[Tree]:
    if step is None:
        step = 1 if last >= first else -1
    steps = (last - first) / step if step else math.nan
    if not 0 <= steps < _LONGEST_SEQUENCE:
        raise BadTerm(f"has a sequence that does not reach its end within {_LONGEST_SEQUENCE:,} steps")
    return [Written(first + place * step) for place in range(int(steps + 1e-10) + 1)]


def number(tree: Tree) -> float:
    value = scalar(tree)
    if isinstance(value, str | bool | None):
        raise BadTerm(f"takes a number where it has {shortened(spelled(tree), 30)}")
    return value


def whole_number(by_name: Mapping[str, Tree], parameter: str, default: int, allowed: range) -> int:
    value = scalar(by_name[parameter]) if parameter in by_name else default
    if not isinstance(value, int | float) or value not in allowed:
        raise BadTerm(f"takes a whole number from {allowed[0]} to {allowed[-1]} as {parameter}")
    return int(value)


def flag(by_name: Mapping[str, Tree], parameter: str, default: bool, remedy: str = "") -> bool:
    value = scalar(by_name[parameter]) if parameter in by_name else default
    if not isinstance(value, bool):
        raise BadTerm(f"takes True or False as {parameter}{remedy}")
    return value
