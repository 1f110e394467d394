"""Read "a = b" or "2*a + g[web] = 1" as rows of weights on a fit's coefficients."""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from comoment._design.formula.syntax import (
    Binding,
    Call,
    Chain,
    Name,
    Prefixed,
    Tree,
    Written,
    parse,
    parse_operand,
    spelled,
    unbracketed,
)
from comoment._design.formula.tokens import (
    NAME_CHARACTER,
    BadSyntax,
    Lexeme,
    lexeme_at,
    shortened,
    skip_spaces,
)
from comoment._errors import ComomentError, listed
from comoment._moments.layout import Cell, Level
from comoment._names import folded

INTERCEPT: Cell = (("Intercept", None),)
_Parts = dict[str, str | None]  # each variable of a product, and its level if one is named
_NAME_CHARACTER = re.compile(NAME_CHARACTER)
_ONE_OF_SEVERAL = re.compile(r"(.*\)|.*(?=\[(?:True|False)\]))\[(.*)\]", re.DOTALL)
_CATEGORY_MAKERS = ("C", "factor", "as.factor", "relevel")


class Restrictions(NamedTuple):
    """The hypothesis that `weights @ coef == values`."""

    weights: np.ndarray
    values: np.ndarray
    whole: tuple[frozenset[str], ...]
    """The variables of each term with a category that was named without a level, as in "g" or "x:g".

    A boolean counts as one where it stands alone, and not in an equation.
    """


def read_hypothesis(
    text: str,
    cells: Sequence[Cell],
    baselines: Mapping[str, Level],
    estimated: Sequence[bool] | np.ndarray | None = None,
    booleans: Collection[str] = (),
) -> Restrictions:
    """`cells` says what each coefficient multiplies, with `INTERCEPT` for the constant.

    A term named whole stands for each of its `estimated` coefficients. A category's baseline is 0.
    An expression without "=" equals 0.
    """
    names = _CoefficientNames(cells, baselines, [True] * len(cells) if estimated is None else list(estimated))
    try:
        tree = parse(text, Binding.LIST, names.recognize)
        equations = tree.operands if isinstance(tree, Chain) and tree.binding is Binding.LIST else (tree,)
        with np.errstate(all="ignore"):
            rows = np.concatenate([_equation_rows(equation, names) for equation in equations])
        if not np.isfinite(rows).all():
            raise BadSyntax("it divides by zero, or has a number that is too large")
    except BadSyntax as problem:
        known = [shortened(_cell_name(cell), 30) for cell in cells]
        raise ComomentError(
            f'"{shortened(text)}" is not a linear restriction on the terms {listed(known)}: {problem}. '
            'Write it as "a = b" or "2*a + b = 1".'
        ) from None
    for equation in map(unbracketed, equations):
        if isinstance(equation, Name) and not (term := names.without_levels(equation.text)).isdisjoint(
            booleans
        ):
            names.whole.append(term)
    return Restrictions(rows[:, :-1], 0.0 - rows[:, -1], tuple(dict.fromkeys(names.whole)))


def _cell_name(cell: Cell) -> str:
    return ":".join(name if level is None else f"{name}[{level}]" for name, level in cell)


def _equation_rows(tree: Tree, names: "_CoefficientNames") -> np.ndarray:
    """Left less right, for each "=". A row has a weight for each coefficient, and then a constant."""
    tree = unbracketed(tree)
    if not (isinstance(tree, Chain) and set(tree.operators) <= {"=", "=="}):
        return _side(tree, names)
    sides = [_side(side, names) for side in tree.operands]
    if sum(len(side) > 1 for side in sides) > 1:
        raise BadSyntax("both sides stand for several coefficients, so name their levels")
    return np.concatenate([left - right for left, right in itertools.pairwise(sides)])


def _side(tree: Tree, names: "_CoefficientNames") -> np.ndarray:
    match unbracketed(tree):
        case Written(int() | float() as value):
            return np.append(np.zeros(names.count), float(value))[None]
        case Name(text):
            return names.rows(text)
        case Prefixed("-" | "+" as sign, operand):
            return -_side(operand, names) if sign == "-" else _side(operand, names)
        case Chain(operators, operands) if set(operators) <= {"+", "-", "*", "/"}:
            total = _side(operands[0], names)
            for operator, operand in zip(operators, operands[1:]):
                total = _combined(total, operator, _side(operand, names))
            return total
    raise BadSyntax("only coefficients, numbers and + - * / = may be used")


def _combined(left: np.ndarray, operator: str, right: np.ndarray) -> np.ndarray:
    if len(left) > 1 or len(right) > 1:
        raise BadSyntax("a term with several coefficients must stand alone, so name one of its levels")
    if operator in "+-":
        return np.asarray(left + right if operator == "+" else left - right)
    if not right[0, :-1].any():
        return np.asarray(left * right[0, -1] if operator == "*" else left / right[0, -1])
    if operator == "*" and not left[0, :-1].any():
        return np.asarray(right * left[0, -1])
    raise BadSyntax("it multiplies or divides by a coefficient (an interaction is written a:b)")


class _CoefficientNames:
    """Finds coefficients in text. Their names may hold any sign, so they are recognized before parsing."""

    def __init__(self, cells: Sequence[Cell], baselines: Mapping[str, Level], estimated: list[bool]) -> None:
        self.count, self._estimated = len(cells), estimated
        self.whole: list[frozenset[str]] = []
        self._cells = cells
        self._baselines = {name: str(level) for name, level in baselines.items()}
        self._parts = [dict(_split(name, level) for name, level in cell) for cell in cells]
        self._places: dict[frozenset[str], list[int]] = defaultdict(list)
        self._levels: dict[str, set[str]] = defaultdict(set)
        for place, parts in enumerate(self._parts):
            self._places[frozenset(parts)].append(place)
            for name, level in parts.items():
                self._levels[name] |= {level, self._baselines.get(name)} - {None}  # type: ignore[arg-type]
        self._longest_first = sorted(filter(None, self._levels), key=len, reverse=True)
        self._loose: dict[str, set[str]] = defaultdict(set)
        for name in self._levels:
            for spelling in _other_spellings(name):
                self._loose[spelling].add(name)
        self._recognized: dict[str, _Parts] = {}

    def recognize(self, text: str, start: int) -> Lexeme | None:
        """A product such as `x:g[web]`, if one starts here."""
        found = self._product_at(text, start)
        if found is None:
            return None
        parts, end = found
        self._recognized[text[start:end]] = parts
        return Lexeme("backticked", text[start:end], start, end)

    def without_levels(self, spelling: str) -> frozenset[str]:
        """The variables of a recognized product, or none if it names any level, as "t[True]" does."""
        parts = self._recognized.get(spelling, {})
        has_level = "[True]" in spelling or any(level is not None for level in parts.values())
        return frozenset(() if has_level else parts)

    def rows(self, spelling: str) -> np.ndarray:
        """A row for each coefficient that a recognized product stands for."""
        wanted = self._recognized.get(spelling, {})
        term = self._places.get(frozenset(wanted), [])
        levels = {name: level for name, level in wanted.items() if level is not None}
        places = [place for place in term if levels.items() <= self._parts[place].items()]
        if not places:
            if term and levels.items() & self._baselines.items():
                return np.zeros((1, self.count + 1))
            raise BadSyntax(f'there is no coefficient "{shortened(spelling, 30)}"')
        if any(level is not None and name not in levels for name, level in self._parts[places[0]].items()):
            places = [place for place in places if self._estimated[place]] or places
            if not levels:
                self.whole += [frozenset(name for name, _ in self._cells[place]) for place in places]
        rows = np.zeros((len(places), self.count + 1))
        rows[np.arange(len(places)), places] = 1
        return rows

    def _product_at(self, text: str, start: int) -> tuple[_Parts, int] | None:
        parts: _Parts = {}
        while True:
            found = self._variable_at(text, start)
            if found is None:
                return None
            more, end = found
            if parts.keys() & more.keys():
                raise BadSyntax("a product names one variable twice")
            parts |= more
            if text.startswith("[", end):
                name = next(reversed(more))
                parts[name], end = self._level_at(text, end, name)
            colon = skip_spaces(text, end)
            if not text.startswith(":", colon):
                return parts, end
            start = skip_spaces(text, colon + 1)

    def _variable_at(self, text: str, start: int) -> tuple[_Parts, int] | None:
        if start == len(text):
            return None
        for name in self._longest_first:
            end = start + len(name)
            if text.startswith(name, start) and not _continues(text, end) and not _is_number(name):
                return {name: None}, end
        lexeme = lexeme_at(text, start)
        if lexeme.kind == "backticked":
            if lexeme.text in self._levels:
                return {lexeme.text: None}, lexeme.end
            inside = self._product_at(lexeme.text, 0)
            if inside and inside[1] == len(lexeme.text):
                return inside[0], lexeme.end
        elif lexeme.kind != "name":
            return None
        tree, end = parse_operand(text, start)
        matches = self._loose.get(_loosely(tree), set())
        if len(matches) > 1:
            raise BadSyntax(f'"{shortened(spelled(tree), 30)}" could mean {listed(sorted(matches), 3)}')
        if not matches:
            raise BadSyntax(f'there is no term "{shortened(spelled(tree), 30)}"')
        return {next(iter(matches)): None}, end

    def _level_at(self, text: str, start: int, name: str) -> tuple[str | None, int]:
        levels = sorted(self._levels[name], key=len, reverse=True)
        if not levels and text.startswith("[True]", start):  # a boolean's one coefficient has no level
            return None, start + len("[True]")
        # "T." and "S." are how statsmodels marks a level.
        for form in ("[{}]", '["{}"]', "['{}']", "[T.{}]", "[S.{}]"):
            for level in levels:
                if text.startswith(spelling := form.format(level), start):
                    return level, start + len(spelling)
        typed = shortened(text[start + 1 :].partition("]")[0], 30)
        raise BadSyntax(f'"{shortened(name, 30)}" has no coefficient for the level "{typed}"')


def _split(name: str, level: Level | None) -> tuple[str, str | None]:
    """poly(x, 2)[1] is one column of poly(x, 2), as g[web] is one of g."""
    if level is not None:
        return name, str(level)
    match = _ONE_OF_SEVERAL.fullmatch(name)
    return (match[1], match[2]) if match else (name, None)


def _continues(text: str, end: int) -> bool:
    return bool(_NAME_CHARACTER.match(text, end)) or text.startswith("(", end)


def _is_number(name: str) -> bool:
    """A column called 2020 needs backticks, or "a = 2020" would have two readings."""
    return name.replace(".", "", 1).isdigit()


def _loosely(tree: Tree) -> str:
    """A spelling that ignores case, spaces, and the choice between R's signs and Python's."""
    if isinstance(tree, Name):
        return folded(tree.text)
    return folded(spelled(tree)).replace("**", "^").replace("np.", "").replace("`", "")


def _other_spellings(name: str) -> list[str]:
    spellings = [folded(name)]
    if "(" in name:
        with contextlib.suppress(BadSyntax):
            tree = parse(name)
            spellings.append(_loosely(tree))
            if isinstance(tree, Call) and tree.function in _CATEGORY_MAKERS and tree.arguments:
                inner = tree.arguments[0]
                spellings += [_loosely(inner), *(_loosely(Call(f, (inner,))) for f in _CATEGORY_MAKERS)]
    return spellings
