"""Arithmetic that writes itself down, so the formula shown is the one that gave the value.

Mathematics is held as markup: Unicode signs with TeX's `\\frac`, `\\sqrt`, `\\hat`, `^` and `_`, `~` for a thin
space, and `\\matrix{a & b ; c & d}`. It never holds a user's text.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import sympy

from comoment._worked import exact
from comoment._worked.exact import Value


@dataclass(frozen=True)
class Term:
    """An expression in symbols, the same with numbers put in, and its value."""

    formula: str
    numbers: str
    value: Value
    rounded: bool = False
    """Whether `numbers` shows a rounded decimal. `value` is not affected."""

    def __add__(self, other: "Term | int") -> "Term":
        other = _term(other)
        return self._with(other, lambda a, b: f"{a} + {_factor(b)}", self.value + other.value)

    def __sub__(self, other: "Term | int") -> "Term":
        other = _term(other)
        return self._with(other, lambda a, b: f"{a} − {_factor(b)}", self.value - other.value)

    def __rsub__(self, other: int) -> "Term":
        return _term(other) - self

    def __mul__(self, other: "Term") -> "Term":
        sign = "~" if exact.is_matrix(other.value) or other.numbers.startswith(r"\matrix") else " × "
        return Term(
            f"{_factor(self.formula)}~{_factor(other.formula)}",
            f"{_factor(self.numbers)}{sign}{_factor(other.numbers)}",
            _scalar(exact.tidy(self.value * other.value)),
            self.rounded or other.rounded,
        )

    def __truediv__(self, other: "Term | int") -> "Term":
        other = _term(other)
        if r"\matrix" in self.numbers:
            return (1 / other) * self
        return self._with(other, lambda a, b: rf"\frac{{{a}}}{{{b}}}", self.value / other.value)

    def __rtruediv__(self, other: int) -> "Term":
        return _term(other) / self

    def squared(self) -> "Term":
        def write(base: str) -> str:
            return f"{base}^2" if re.fullmatch(r"[\w.\[\], ]+", base) else f"({base})^2"

        return Term(write(self.formula), write(self.numbers), exact.tidy(self.value**2), self.rounded)

    def root(self) -> "Term":
        formula, numbers = (rf"\sqrt{{{text}}}" for text in (self.formula, self.numbers))
        return Term(formula, numbers, exact.root(self.value), self.rounded)

    def transposed(self, symbol: str = "") -> "Term":
        return known(
            symbol or f"{self.formula}^⊤", self.value.T if exact.is_matrix(self.value) else self.value
        )

    def _with(self, other: "Term", write: Callable[[str, str], str], value: Value) -> "Term":
        formula, numbers = write(self.formula, other.formula), write(self.numbers, other.numbers)
        return Term(formula, numbers, exact.tidy(value), self.rounded or other.rounded)


def known(symbol: str, value: Value) -> Term:
    """A quantity whose value is at hand. A 1 × 1 matrix is a number."""
    value = sympy.Integer(value) if isinstance(value, int) else _scalar(value)
    return Term(
        symbol, exact.working_form(value), value, not (exact.is_short(value) or exact.is_decimal(value))
    )


def _term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else known(str(value), value)


def _scalar(value: Value) -> Value:
    if not exact.is_matrix(value):
        return value
    return value[0] if len(value) == 1 else sympy.ImmutableMatrix(value)


def _factor(markup: str) -> str:
    """In brackets if it is a sum or is negative."""
    outer, found = markup, 1
    while found:
        outer, found = re.subn(r"\{[^{}]*\}|\([^(){}]*\)", "", outer)
    return f"({markup})" if re.search("[+−]", outer) else markup
