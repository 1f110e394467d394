"""The first steps: from the figures as stated to means and covariances."""

import sympy

from comoment._worked import exact
from comoment._worked.exact import Value
from comoment._worked.sample import MOST_VARIABLES, Sample
from comoment._worked.steps import Cell, Math, Sentence, Sheet, Table
from comoment._worked.terms import Term, known


def symbols(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}_{i + 1}" for i in range(count)]


def introduce(sheet: Sheet, sample: Sample, letter: str) -> None:
    """Say which symbol is which variable, list the rows, and state the divisor."""
    sheet.heading("given")
    sheet.notes += sample.notes
    shown = symbols("X", sample.p) + symbols(letter, len(sample.y))
    legend = tuple((Math(symbol), name) for symbol, name in zip(shown, sample.names))
    sheet.blocks.append(Table((Sentence("symbol"), Sentence("variable")), legend))
    if sample.rows is not None:
        _list_rows(sheet, sample.rows, [symbol.lower() for symbol in shown], letter == "Z")
    if sample.n:
        sheet.given("n", "n", "n", sample.n)
    if not sample.has_units:
        sheet.say(f"unitless_{sample.form}")
    elif sample.n:
        sheet.say("divisor", divisor=Math(f"{divisor(sample).formula} = {sample.n - sample.ddof}"))
    else:
        sheet.say("divisor_unknown", divisor=Math("n − 1" if sample.ddof else "n"))


def divisor(sample: Sample) -> Term:
    n = known("n", sample.n)
    return n - 1 if sample.ddof else n


def _list_rows(sheet: Sheet, rows: Value, letters: list[str], with_products: bool) -> None:
    columns = {letter: rows[:, j] for j, letter in enumerate(letters)}
    if with_products and len(letters) == 2:
        x, z = columns.values()
        pairs = {"x^2": (x, x), "z^2": (z, z), "xz": (x, z)}
        columns |= {symbol: left.multiply_elementwise(right) for symbol, (left, right) in pairs.items()}
    order = list(columns)
    for start in range(0, len(order), MOST_VARIABLES + 1):
        part = order[start : start + MOST_VARIABLES + 1]
        body: list[tuple[Cell, ...]] = [
            (str(i + 1), *(Math(exact.working_form(columns[s][i]), s not in letters) for s in part))
            for i in range(rows.rows)
        ]
        body.append((Sentence("total"), *(Math(exact.working_form(sum(columns[s])), True) for s in part)))
        sheet.blocks.append(Table((Math("i"), *map(Math, part)), tuple(body), has_total=True))


def _raw(sheet: Sheet, sample: Sample, name: str | None, symbol: str, value: Value) -> Term:
    """A raw sum: stated by the exercise, or to be added up from its rows."""
    if sample.form == "sums":
        return sheet.given(name, "total", symbol, value)
    return sheet.step(name, "total", symbol, known(symbol, value))


def _products(sample: Sample, rows: list[int], columns: list[int]) -> Value:
    means = sympy.Matrix(sample.means)
    return divisor(sample).value * sample.cov(rows, columns) + sample.n * means[rows, :] * means[columns, :].T


def means(sheet: Sheet, sample: Sample, letter: str) -> list[Term]:
    """E[X] and its twin, as numbers or vectors; empty if the figures do not give them."""
    if not sample.means:
        return []
    found = []
    for side, symbol in (sample.x, "X"), (sample.y, letter):
        value, lower = sympy.Matrix([sample.means[i] for i in side]), symbol.lower()
        if sample.form in ("rows", "sums"):
            total = _raw(sheet, sample, f"sum_{lower}", f"∑{lower}", sample.n * value)
            found.append(sheet.step(f"mean_{lower}", "mean", f"E[{symbol}]", total / known("n", sample.n)))
        else:
            found.append(sheet.given(f"mean_{lower}", "mean", f"E[{symbol}]", value))
    return found


def covariances(sheet: Sheet, sample: Sample, letter: str, *, as_blocks: bool) -> tuple[Term, Term, Term]:
    """The xx, xy and yy parts: V[X], Cov[X, Z] and V[Z], or blocks of Σ."""
    y = letter.lower()
    sides = {"x": sample.x, y: sample.y}
    parts = {
        "xx": ("var_x", "variance", "V[X]"),
        y + y: (f"var_{y}", "variance", f"V[{letter}]"),
        "x" + y: ("cov", "covariance", f"Cov[X, {letter}]"),
    }
    if as_blocks:
        parts = {pair: (f"cov_{pair}", f"block_{pair}".replace("z", "y"), f"Σ_{{{pair}}}") for pair in parts}
    if sample.form == "correlations" and sample.has_units:
        sheet.say("from_correlations" if as_blocks else "from_correlation")
    elif sample.form in ("rows", "sums"):
        sheet.say("from_sums")
        if len(sample.names) > 2:
            sheet.say("as_vectors")
    found = []
    for pair, (name, label, symbol) in parts.items():
        left, right = (sides[each] for each in pair)
        value = sample.cov(left, right)
        if pair == y + y and not sample.has_y_spread:
            found.append(known(symbol, value))
        elif sample.form == "squares" and not sample.has_units:
            found.append(sheet.given(f"s{pair}", "squares", f"S_{{{pair}}}", value))
        elif sample.form in ("rows", "sums", "squares"):
            found.append(
                sheet.step(name, label, symbol, _squares(sheet, sample, pair, left, right) / divisor(sample))
            )
        elif sample.form == "correlations" and sample.has_units and as_blocks:
            before, after = (known(f"D_{each}", sample.scales(sides[each])) for each in pair)
            correlations = sheet.given(None, None, f"R_{{{pair}}}", sample.core[left, right])
            if left == right:
                sheet.given(None, None, before.formula, before.value)
            found.append(sheet.step(name, label, symbol, before * correlations * after))
        elif sample.form == "correlations" and left != right and not as_blocks:
            r = sheet.given("r", "r", "R", sample.core[0, 1])
            found.append(sheet.step(name, label, symbol, r * found[0].root() * found[1].root()))
        else:
            found.append(sheet.given(name, label, symbol, value))
    return found[0], found[2], found[1]


def _squares(sheet: Sheet, sample: Sample, pair: str, left: list[int], right: list[int]) -> Term:
    """The sums of squares or products about the means."""
    name, symbol = f"s{pair}", f"S_{{{pair}}}"
    label = "squares" if left == right else "products"
    if sample.form == "squares":
        return sheet.given(name, label, symbol, divisor(sample).value * sample.cov(left, right))
    n = known("n", sample.n)
    totals = n.value * sympy.Matrix(sample.means)
    first, second = (known(f"(∑{each})", totals[side, :]) for each, side in zip(pair, (left, right)))
    if len(right) > 1:
        raw, correction = f"∑{pair}^⊤", 1 / n * first * second.transposed()
    elif left == right:
        raw, correction = f"∑{pair[0]}^2", known(f"∑{pair[0]}", first.value).squared() / n
    else:
        raw, correction = f"∑{pair}", first * second / n
    products = _raw(sheet, sample, f"sum_{pair}", raw, _products(sample, left, right))
    return sheet.step(name, label, symbol, products - correction)
