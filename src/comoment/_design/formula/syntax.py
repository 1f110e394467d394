"""One grammar for formulas, conditions and hypotheses: R's, with Python's spellings beside it.

The parser only builds a tree. What `+` or `:` means is for the module that reads the tree.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from comoment._design.formula.tokens import BadSyntax, Lexeme, Recognizer, lexemes, number_of, shortened

MOST_NESTING = 60


class Binding(IntEnum):
    """How tightly an operator holds its operands, loosest first."""

    LIST = 1
    TILDE = 2
    OR = 3
    AND = 4
    NOT = 5
    COMPARISON = 6
    SUM = 7
    PRODUCT = 8
    SPECIAL = 9
    COLON = 10
    SIGN = 11
    POWER = 12


_INFIX = {
    operator: binding
    for binding, operators in {
        Binding.LIST: [",", ";"],
        Binding.TILDE: ["~"],
        Binding.OR: ["|", "or"],
        Binding.AND: ["&", "and"],
        Binding.COMPARISON: ["==", "=", "!=", "<", "<=", ">", ">=", "in", "not in"],
        Binding.SUM: ["+", "-"],
        Binding.PRODUCT: ["*", "/", "//", "%"],
        Binding.SPECIAL: ["%in%", "%%", "%/%"],
        Binding.COLON: [":"],
        Binding.POWER: ["^", "**"],
    }.items()
    for operator in operators
}
# Python's ~ binds as tightly as a minus sign, and R's ! as loosely as "not".
_PREFIX = {"!": Binding.NOT, "not": Binding.NOT, "-": Binding.SIGN, "+": Binding.SIGN, "~": Binding.SIGN}
_CLOSING = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Name:
    text: str
    backticked: bool = False


@dataclass(frozen=True)
class Written:
    """A number, or quoted text."""

    value: int | float | str


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Tree", ...]
    keywords: tuple[tuple[str, "Tree"], ...] = ()


@dataclass(frozen=True)
class Listing:
    """[a, b] or (a, b)."""

    items: tuple["Tree", ...]
    opening: str


@dataclass(frozen=True)
class Bracketed:
    """(a) or {a}."""

    inner: "Tree"
    opening: str


@dataclass(frozen=True)
class Prefixed:
    operator: str
    operand: "Tree"


@dataclass(frozen=True)
class Chain:
    """a + b - c. Operands are kept side by side, so that a sum of thousands needs no recursion."""

    operators: tuple[str, ...]
    operands: tuple["Tree", ...]

    @property
    def binding(self) -> Binding:
        return _INFIX[self.operators[0]]


Tree = Name | Written | Call | Listing | Bracketed | Prefixed | Chain


def parse(text: str, loosest: Binding = Binding.OR, recognize: Recognizer | None = None) -> Tree:
    """The tree of a whole text, in which no operator is looser than `loosest`."""
    return _Parser(lexemes(text, recognize=recognize)).whole(loosest)


@functools.lru_cache(maxsize=64)
def parse_formula(text: str) -> tuple[Tree | None, Tree]:
    """The two sides of a formula. There may be no left side."""
    return _Parser(lexemes(text)).sides()


def parse_operand(text: str, start: int) -> tuple[Tree, int]:
    """The name or call at `start`, and where it ends. Nothing after it is read."""
    found, depth = [], 0
    for lexeme in lexemes(text, start):
        found.append(lexeme)
        if lexeme.kind == "sign" and lexeme.text in "()":
            depth += 1 if lexeme.text == "(" else -1
        if depth == 0 and not (len(found) == 1 and text.startswith("(", lexeme.end)):
            break
    end = found[-1].end
    return _Parser(iter([*found, Lexeme("end", "", end, end)])).whole(Binding.POWER), end


def unbracketed(tree: Tree) -> Tree:
    while isinstance(tree, Bracketed):
        tree = tree.inner
    return tree


class _Parser:
    """Precedence climbing."""

    def __init__(self, found: Iterator[Lexeme]) -> None:
        self._lexemes, self._place, self._depth = list(found), 0, 0

    def whole(self, loosest: Binding) -> Tree:
        tree = self._expression(loosest)
        if self._peek().kind != "end":
            raise self._unexpected()
        return tree

    def sides(self) -> tuple[Tree | None, Tree]:
        if self._accept("~"):
            return None, self.whole(Binding.OR)
        first = self._expression(Binding.OR)
        if self._accept("~"):
            return first, self.whole(Binding.OR)
        if self._peek().kind != "end":
            raise self._unexpected()
        return None, first

    def _peek(self, ahead: int = 0) -> Lexeme:
        return self._lexemes[min(self._place + ahead, len(self._lexemes) - 1)]

    def _is_sign(self, sign: str, ahead: int = 0) -> bool:
        return self._peek(ahead)[:2] == ("sign", sign)

    def _accept(self, sign: str) -> bool:
        found = self._is_sign(sign)
        self._place += found
        return found

    def _infix(self) -> str | None:
        """The operator that comes next. A word is one only here, so a column may be called "in" or "or"."""
        lexeme = self._peek()
        if lexeme.kind not in ("sign", "name"):
            return None
        operator = lexeme.text.lower()
        if operator == "not" and self._peek(1).kind == "name":
            operator += " " + self._peek(1).text.lower()
        return operator if operator in _INFIX else None

    def _expression(self, loosest: int) -> Tree:
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise BadSyntax(f"it is nested more than {MOST_NESTING} deep")
        tree = self._operand()
        while (operator := self._infix()) and (binding := _INFIX[operator]) >= loosest:
            operators, operands = [], [tree]
            while (operator := self._infix()) and _INFIX[operator] == binding:
                self._place += len(operator.split())
                operators.append(operator)
                # a^b^c is a^(b^c); all else goes from left to right.
                operands.append(self._expression(binding if binding is Binding.POWER else binding + 1))
            tree = Chain(tuple(operators), tuple(operands))
        self._depth -= 1
        return tree

    def _operand(self) -> Tree:
        lexeme = self._peek()
        if self._starts_with_prefix():
            self._place += 1
            return Prefixed(lexeme.text.lower(), self._expression(_PREFIX[lexeme.text.lower()]))
        if lexeme.kind == "end" or (lexeme.kind == "sign" and lexeme.text not in _CLOSING):
            raise self._unexpected()
        self._place += 1
        if lexeme.kind == "sign":
            return self._enclosed(lexeme.text)
        if lexeme.kind == "number":
            return Written(number_of(lexeme.text))
        if lexeme.kind == "text":
            return Written(lexeme.text)
        if lexeme.kind == "name" and self._accept("("):
            return self._call(lexeme.text)
        return Name(lexeme.text, lexeme.kind == "backticked")

    def _starts_with_prefix(self) -> bool:
        lexeme, following = self._peek(), self._peek(1)
        if lexeme.kind == "name" and lexeme.text.lower() == "not":
            return following.kind not in ("sign", "end") or self._is_sign("(", 1)
        return lexeme.kind == "sign" and lexeme.text in _PREFIX

    def _enclosed(self, opening: str) -> Tree:
        items, has_comma = [], False
        while not self._accept(_CLOSING[opening]):
            items.append(self._expression(Binding.OR))
            has_comma |= self._separator(_CLOSING[opening])
        if opening == "[" or has_comma or not items:
            return Listing(tuple(items), opening)
        return Bracketed(items[0], opening)

    def _call(self, function: str) -> Call:
        arguments, keywords = [], []
        while not self._accept(")"):
            if self._peek().kind == "name" and self._is_sign("=", 1):
                keyword = self._peek().text
                self._place += 2
                keywords.append((keyword, self._expression(Binding.OR)))
            else:
                arguments.append(self._expression(Binding.OR))
            self._separator(")")
        return Call(function, tuple(arguments), tuple(keywords))

    def _separator(self, closing: str) -> bool:
        """Pass over a comma, and say whether there was one. Otherwise the bracket must close."""
        if self._accept(","):
            return True
        if self._peek().kind == "end":
            raise BadSyntax(f'a "{closing}" is missing')
        if not self._is_sign(closing):
            raise self._unexpected()
        return False

    def _unexpected(self) -> BadSyntax:
        lexeme = self._peek()
        if lexeme.kind == "end":
            return BadSyntax("it ends too soon")
        return BadSyntax(f'"{shortened(lexeme.text, 20)}" at character {lexeme.start + 1} is out of place')


def spelled(tree: Tree) -> str:
    """A tree as text, which names its term. Saved summaries hold these names, so the spelling is fixed."""
    match tree:
        case Name(text, backticked):
            return f"`{text}`" if backticked else text
        case Written(value):
            return repr(value)
        case Bracketed(inner):
            return spelled(inner)
        case Call(function, arguments, keywords):
            parts = [*map(spelled, arguments), *(f"{word}={spelled(value)}" for word, value in keywords)]
            return f"{function}({', '.join(parts)})"
        case Listing(items, opening):
            comma = "," if opening == "(" and len(items) == 1 else ""
            return f"{opening}{', '.join(map(spelled, items))}{comma}{_CLOSING[opening]}"
        case Prefixed(operator, operand):
            return ("not " if operator == "not" else operator) + _spelled_within(operand, _PREFIX[operator])
        case Chain(operators, operands):
            # (a + b) + c needs no brackets, but a + (b + c) and (a < b) < c are other expressions.
            groups_left = tree.binding in (Binding.SUM, Binding.PRODUCT)
            parts = [_spelled_within(operands[0], tree.binding - 1 if groups_left else tree.binding)]
            for operator, operand in zip(operators, operands[1:]):
                is_signed_power = operator == "**" and isinstance(operand, Prefixed)
                parts += [
                    operator,
                    _spelled_within(Bracketed(operand, "(") if is_signed_power else operand, tree.binding),
                ]
            return ("" if tree.binding is Binding.COLON else " ").join(parts)


def _spelled_within(tree: Tree, binding: int) -> str:
    """An operand, without brackets that neither R nor Python needs."""
    inner = unbracketed(tree)
    if isinstance(inner, Chain):
        differs_in_python = inner.binding <= Binding.COMPARISON or (
            "^" in inner.operators and binding >= Binding.COMPARISON
        )
        is_needed = inner.binding <= binding or differs_in_python
    else:
        is_needed = isinstance(inner, Prefixed) and _PREFIX[inner.operator] < max(binding, Binding.SIGN)
    return f"({spelled(inner)})" if is_needed and inner is not tree else spelled(inner)
