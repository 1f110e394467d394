"""Expand the right side of a formula into terms, by Wilkinson and Rogers' rules as R applies them."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from comoment._design.formula.arguments import BadTerm, function_of
from comoment._design.formula.syntax import (
    Binding,
    Bracketed,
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
from comoment._moments.layout import MOST_COLUMNS

Product = tuple[str, ...]  # factors, in the order that they were written
_Products = dict[frozenset[str], Product]  # a:b and b:a are one term
_MOST_STEPS = 3_000_000  # factors handled in all: about a second's work
_DOT = Name(".")


class Expansion(NamedTuple):
    products: list[Product]
    """Main effects first, then pairs, and so on."""
    intercept: bool
    offsets: list[Call]


def expand(tree: Tree, factor: Callable[[Tree], str], others: Callable[[], Sequence[str]]) -> Expansion:
    """`factor` reads and names what is not an operator of formulas. `others` gives what a dot stands for."""
    expander = _Expander(factor, others)
    products = expander.sum(tree, is_outermost=True)
    return Expansion(sorted(products.values(), key=len), expander.intercept, expander.offsets)


class _Expander:
    def __init__(self, factor: Callable[[Tree], str], others: Callable[[], Sequence[str]]) -> None:
        self._factor, self._others = factor, others
        self.intercept = True
        self.offsets: list[Call] = []
        self._steps, self._saw_dot = 0, False

    def sum(self, tree: Tree, is_outermost: bool = False) -> _Products:
        """Only the outermost sum may speak of the intercept and of offsets."""
        total: _Products = {}
        for adds, part in _signed_parts(tree):
            if is_outermost and unbracketed(part) in (Written(0), Written(1)):
                self.intercept = adds == (unbracketed(part) == Written(1))
            elif is_outermost and adds and isinstance(part, Call) and function_of(part) == "offset":
                if part not in self.offsets:
                    self.offsets.append(part)
            elif adds and isinstance(part, Bracketed) and part.opening == "(" and _is_sum(part.inner):
                self._add(total, self.sum(part.inner, is_outermost).values())
            elif adds:
                self._add(total, self._terms(part).values())
            else:
                self._remove(total, part)
        return total

    def _terms(self, tree: Tree) -> _Products:
        if tree == _DOT:
            self._saw_dot = True
            return self._collected((name,) for name in self._others())
        match tree:
            case Written(int() | float() as number):
                raise BadTerm(
                    f"adds the number {number:g}, or multiplies a term by it. Put arithmetic in I(), as in I(2 * x)"
                )
            case Chain() if tree.binding is Binding.OR:
                raise BadTerm(
                    'has a "|". For a fixed effect, use absorb= (--absorb); for "or", write I(a | b)'
                )
            case Bracketed(inner, "(") if not _is_condition(inner):
                return self.sum(inner)
            case Chain() | Prefixed() if _is_condition(tree) and not _is_simple_negation(tree):
                raise BadTerm("has a comparison outside brackets. Write it as I(x > 5)")
            case Prefixed("-" | "+"):
                raise BadTerm(f"has a sign inside a product. Write I({shortened(spelled(tree), 30)})")
            case Chain(operators, operands) if tree.binding is Binding.POWER:
                return self._power(tree, *operands)
            case Chain(operators, operands) if set(operators) <= {
                "*",
                "/",
                ":",
                "%in%",
            } and not _is_membership(tree):
                total = self._terms(operands[0])
                for operator, operand in zip(operators, operands[1:]):
                    total = self._combined(total, operator, self._terms(operand))
                return total
            case Chain() if tree.binding is Binding.PRODUCT and len(tree.operators) > 1:
                raise BadTerm(
                    "mixes arithmetic with the operators of formulas. Write the arithmetic inside I()"
                )
        return self._collected([(self._factor(tree),)])

    def _combined(self, left: _Products, operator: str, right: _Products) -> _Products:
        if len(left) == 1 and left.keys() == right.keys():
            name = shortened(":".join(*left.values()), 30)
            raise BadTerm(
                f"crosses {name} with itself, which adds nothing. For its square, write I({name}^2)"
            )
        self._steps += sum(map(len, left.values()))
        if operator == ":":
            return self._crossed(left.values(), right.values())
        if operator == "%in%":  # each term on the left, within everything on the right
            return self._crossed(left.values(), [_all_factors(right)])
        if operator == "/":
            return self._add(left, self._crossed([_all_factors(left)], right.values()).values())
        crossed = self._crossed(left.values(), right.values())
        return self._add(self._add(left, right.values()), crossed.values())

    def _power(self, tree: Chain, base: Tree, exponent: Tree) -> _Products:
        terms, order = self._terms(base), _order(exponent)
        if order is None or (len(terms) == 1 and not _has_dot(base)):
            text = shortened(spelled(tree), 30)
            raise BadTerm(
                f"has {text}, and outside I() a power only crosses different terms. Write I({text})"
            )
        total, newest = dict(terms), list(terms.values())
        for _ in range(min(order, len(terms)) - 1):
            count = len(total)
            self._add(total, self._crossed(newest, terms.values()).values())
            newest = list(total.values())[count:]
        return total

    def _remove(self, total: _Products, part: Tree) -> None:
        unwanted = self._terms(part)
        # A dot passes over the response, the weights and the groups, so taking them out again is no mistake.
        is_redundant = self._saw_dot and isinstance(part, Name)
        if not (unwanted.keys() & total.keys() or is_redundant):
            text = shortened(spelled(part), 30)
            raise BadTerm(
                f"takes out {text}, which is not among the terms before it. To subtract, write I(a - {text})"
            )
        for key in unwanted:
            total.pop(key, None)

    def _crossed(self, left: Iterable[Product], right: Iterable[Product]) -> _Products:
        return self._collected(tuple(dict.fromkeys(a + b)) for a, b in itertools.product(left, right))

    def _collected(self, products: Iterable[Product]) -> _Products:
        return self._add({}, products)

    def _add(self, total: _Products, products: Iterable[Product]) -> _Products:
        """Stop as soon as a limit is passed, since the full expansion may be astronomical."""
        interactions = 0
        for product in products:
            self._steps += len(product)
            if (key := frozenset(product)) not in total:
                total[key] = product
                interactions += len(product) > 1
            if (interactions and len(total) > 2 * MOST_COLUMNS) or self._steps > _MOST_STEPS:
                raise BadTerm(
                    f"expands to more than {MOST_COLUMNS:,} terms. Cross fewer columns, or lower the power"
                )
        return total


def _order(exponent: Tree) -> int | None:
    match unbracketed(exponent):
        case Written(int() | float() as order) if order >= 1 and order % 1 == 0:
            return int(order)
    return None


def _has_dot(tree: Tree) -> bool:
    return any(part == _DOT for _, part in _signed_parts(unbracketed(tree)))


def _is_sum(tree: Tree) -> bool:
    return (isinstance(tree, Chain) and tree.binding is Binding.SUM) or _is_signed(tree)


def _is_signed(tree: Tree) -> bool:
    return isinstance(tree, Prefixed) and tree.operator in ("+", "-")


def _signed_parts(tree: Tree) -> Iterable[tuple[bool, Tree]]:
    """Each part of a sum, and whether it is added."""
    parts = [("+", tree)]
    if isinstance(tree, Chain) and tree.binding is Binding.SUM:
        parts = list(zip(("+", *tree.operators), tree.operands))
    for sign, part in parts:
        adds = sign == "+"
        while isinstance(part, Prefixed) and _is_signed(part):
            adds, part = adds == (part.operator == "+"), part.operand
        yield adds, part


def _is_condition(tree: Tree) -> bool:
    if isinstance(tree, Chain):
        return tree.binding in (Binding.AND, Binding.COMPARISON)
    return isinstance(tree, Prefixed) and not _is_signed(tree)


def _is_simple_negation(tree: Tree) -> bool:
    """!t, but not !t + x, which R reads as !(t + x)."""
    return isinstance(tree, Prefixed) and tree.operator != "~" and not isinstance(tree.operand, Chain)


def _is_membership(tree: Chain) -> bool:
    """g %in% c("a", "b") is a boolean, where g %in% h is a nesting."""
    last = tree.operands[-1]
    return tree.operators[-1] == "%in%" and (isinstance(last, Listing) or function_of(last) == "c")


def _all_factors(products: _Products) -> Product:
    return tuple(dict.fromkeys(itertools.chain.from_iterable(products.values())))
