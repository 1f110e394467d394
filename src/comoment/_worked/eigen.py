"""Roots and vectors of a rational matrix that is similar to a symmetric one."""

from dataclasses import dataclass

import mpmath
import sympy

from comoment._worked import exact
from comoment._worked.exact import Value

LAMBDA = sympy.Symbol("λ")
PRECISION = 300  # digits: enough to tell apart roots of figures within the size limit
_NEGLIGIBLE = sympy.Rational(1, 10**40)


@dataclass(frozen=True)
class Root:
    value: Value
    """Exact when `factor` is linear or quadratic."""
    precise: Value
    factor: Value
    """The irreducible polynomial of which it is a root."""
    multiplicity: int


def characteristic(matrix: Value) -> Value:
    return sympy.Poly(matrix.to_DM().to_field().charpoly(), LAMBDA, domain="QQ")


def roots(polynomial: Value) -> list[Root]:
    """The distinct roots, largest first. All are real, and none is negative."""
    found = []
    for factor, multiplicity in polynomial.factor_list()[1]:
        factor = factor.to_field().monic()
        coefficients = factor.all_coeffs()
        precise = [-coefficients[1]] if factor.degree() == 1 else _newton(coefficients)
        values = [value if value.is_Rational else value.evalf(exact.DIGITS) for value in precise]
        if factor.degree() == 2:
            middle = -coefficients[1] / 2
            spread = exact.root(middle**2 - coefficients[2])
            if not spread.is_Float:
                values = [middle - spread, middle + spread]
        found += [Root(*pair, factor, multiplicity) for pair in zip(values, precise)]
    return sorted(found, key=lambda root: -root.precise)


def _newton(coefficients: list[Value]) -> list[Value]:
    """With real roots only, Newton's method climbs from 0 to the smallest and never overshoots."""
    found = []
    with mpmath.workdps(PRECISION):
        remaining = [mpmath.mpf(c.p) / c.q for c in coefficients]
        while len(remaining) > 1:
            x = mpmath.mpf(0)
            for _ in range(10 * PRECISION):
                step = -mpmath.fdiv(*mpmath.polyval(remaining, x, derivative=True))
                if step <= x * mpmath.eps:
                    break
                x += step
            found.append(sympy.Float(x, PRECISION))
            for i in range(1, len(remaining)):
                remaining[i] += remaining[i - 1] * x
            remaining.pop()
    return found


def vectors(matrix: Value, metric: Value, polynomial: Value, root: Root) -> list[Value]:
    """A basis of the root's eigenvectors, orthogonal under `metric`. It is exact if the root is short."""
    value = root.value if root.value.is_Rational or exact.is_short(root.value) else root.precise
    # The product of (A − μI) over the other distinct roots μ leaves only this root's eigenvectors.
    identity = sympy.eye(matrix.rows)
    projector, coefficient = 0 * identity, sympy.S.Zero
    for term in polynomial.sqf_part().all_coeffs()[:-1]:
        coefficient = exact.tidy(coefficient * value + term)
        projector = exact.tidy(projector * matrix + coefficient * identity)
    columns, basis = [projector[:, j] for j in range(matrix.cols)], []

    def product(u: Value, v: Value) -> Value:
        return exact.tidy(exact.tidy(u.T * metric) * v)[0]

    for _ in range(root.multiplicity):
        longest = max(columns, key=lambda column: exact.as_decimal(product(column, column)))
        basis.append(longest)
        unit = exact.tidy(longest * exact.reciprocal(product(longest, longest)))
        columns = [exact.tidy(column - unit * product(longest, column)) for column in columns]
    return basis


def oriented(vector: Value, metric: Value) -> Value:
    """With the sign that makes the largest loading positive (the first, on a tie)."""
    covariances = exact.tidy(metric * vector)
    loadings = [exact.as_decimal(cell / exact.root(metric[i, i]), 20) for i, cell in enumerate(covariances)]
    return vector if max(loadings, key=abs) > 0 else -vector


def ratio(vector: Value, metric: Value, scale: list[Value]) -> Value:
    """A vector of the core in the variables' units: small whole numbers, or else with a leading ±1."""
    sizes = [abs(cell.evalf(exact.DIGITS)) * metric[i, i].evalf() ** 0.5 for i, cell in enumerate(vector)]
    kept = [size > max(sizes) * _NEGLIGIBLE or not cell.is_Float for size, cell in zip(sizes, vector)]
    cells = [cell if keep and cell else sympy.S.Zero for keep, cell in zip(kept, vector)]
    first = next(i for i, cell in enumerate(cells) if cell)
    sign = sympy.Integer(1 if cells[first].evalf() > 0 else -1)
    unit = sign * exact.reciprocal(cells[first])
    cells = [exact.tidy(exact.tidy(cell * unit) * scale[first] / each) for cell, each in zip(cells, scale)]
    cells[first] = sign
    result = sympy.ImmutableMatrix([cell.evalf(exact.DIGITS) if cell.is_Float else cell for cell in cells])
    if all(cell.is_Rational for cell in cells):
        whole = result * sympy.ilcm(1, *(cell.q for cell in cells))
        if max(map(abs, whole)) < 10**4:
            return whole
    return result
