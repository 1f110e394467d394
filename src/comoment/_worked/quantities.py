"""Arithmetic that writes itself down, so the formula shown is the one that gave the value.

Formulas are held as the markup that `_report.mathematics` parses.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import sympy

from comoment._worked import exact
from comoment._worked.exact import Value


@dataclass(frozen=True)
class Quantity:
    """An expression in symbols, the same with numbers put in, and its value."""

    formula: str
    numbers: str
    value: Value
    rounded: bool = False
    """Whether `numbers` shows a rounded decimal. `value` is not affected."""

    def __add__(self, other: "Quantity | int") -> "Quantity":
        other = _term(other)
        return self._with(other, lambda a, b: f"{a} + {_factor(b)}", self.value + other.value)

    def __sub__(self, other: "Quantity | int") -> "Quantity":
        other = _term(other)
        return self._with(other, lambda a, b: f"{a} − {_factor(b)}", self.value - other.value)

    def __rsub__(self, other: int) -> "Quantity":
        return _term(other) - self

    def __mul__(self, other: "Quantity") -> "Quantity":
        sign = "~" if exact.is_matrix(other.value) or other.numbers.startswith(r"\matrix") else " × "
        return Quantity(
            f"{_factor(self.formula)}~{_factor(other.formula)}",
            f"{_factor(self.numbers)}{sign}{_factor(other.numbers)}",
            _scalar(exact.tidy(self.value * other.value)),
            self.rounded or other.rounded,
        )

    def __truediv__(self, other: "Quantity | int") -> "Quantity":
        other = _term(other)
        if r"\matrix" in self.numbers:
            return (1 / other) * self
        return self._with(other, lambda a, b: rf"\frac{{{a}}}{{{b}}}", self.value / other.value)

    def __rtruediv__(self, other: int) -> "Quantity":
        return _term(other) / self

    def squared(self) -> "Quantity":
        def write(base: str) -> str:
            return f"{base}^2" if re.fullmatch(r"[\w.\[\], ]+", base) else f"({base})^2"

        return Quantity(write(self.formula), write(self.numbers), exact.tidy(self.value**2), self.rounded)

    def root(self) -> "Quantity":
        formula, numbers = (rf"\sqrt{{{text}}}" for text in (self.formula, self.numbers))
        return Quantity(formula, numbers, exact.root(self.value), self.rounded)

    def transposed(self, symbol: str = "") -> "Quantity":
        return known(
            symbol or f"{self.formula}^⊤", self.value.T if exact.is_matrix(self.value) else self.value
        )

    def _with(self, other: "Quantity", write: Callable[[str, str], str], value: Value) -> "Quantity":
        formula, numbers = write(self.formula, other.formula), write(self.numbers, other.numbers)
        return Quantity(formula, numbers, exact.tidy(value), self.rounded or other.rounded)


def known(symbol: str, value: Value) -> Quantity:
    """A quantity whose value is at hand. A 1 × 1 matrix is a number."""
    value = sympy.Integer(value) if isinstance(value, int) else _scalar(value)
    return Quantity(
        symbol, exact.working_form(value), value, not (exact.is_short(value) or exact.is_decimal(value))
    )


def _term(value: Quantity | int) -> Quantity:
    return value if isinstance(value, Quantity) else known(str(value), value)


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
