"""Tails of the t, F and χ² distributions, which are all one incomplete beta function.

With a = df₂/2, b = df₁/2 and z = b F, the upper tail is Iₓ(a, b) at x = a / (a + z). t² is F with df₁ = 1,
and χ² is 2z with df₂ infinite. The method is DiDonato and Morris's (ACM TOMS 18, 1992): a continued fraction
written in the distance from the mean, so that nothing cancels however many the degrees of freedom.
"""

import math

from comoment._numerics.kernels.lanes import Array, fma, inlined, jit
from comoment._numerics.kernels.signature import Doubles1, kernel

_INFINITE_DF = 1e40  # past this, no tail changes in any digit
_FAR = 1e100  # past this, a tail of t is a power of t; and a tail of F, past its square
_NEGLIGIBLE = 2.0**-54
_MOST_TERMS = 10_000_000  # enough until both degrees of freedom pass 1e18

Shape = tuple[float, float, float]  # a, b, and x^a (1 − x)^b / B(a, b) at the mean
Tails = tuple[float, float, float]  # the upper, the lower, and the rate at which they change with log z


@jit
def _stirling_error(a: float) -> float:
    """log Γ(a) − [(a − ½) log a − a + ½ log 2π]."""
    error = 0.0
    while a < 12:
        error += (a + 0.5) * math.log1p(1 / a) - 1
        a += 1
    s = 1 / (a * a)
    series = 1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s * (1 / 1188 - s * 691 / 360360))))
    return error + series / a


@jit
def _shape(df1: float, df2: float, last: Shape) -> Shape:
    """Neighbours in an array mostly share their degrees of freedom, and so the `last` shape."""
    if not (df1 > 0 and df2 > 0):
        return math.nan, math.nan, math.nan
    a, b = min(df2, _INFINITE_DF) / 2, min(df1, _INFINITE_DF) / 2
    if a == last[0] and b == last[1]:
        return last
    correction = _stirling_error(a + b) - _stirling_error(a) - _stirling_error(b)
    return a, b, math.sqrt(a / (a + b) * b / (2 * math.pi)) * math.exp(correction)


@inlined
def _deviance(ratio: float, excess: float) -> float:
    """ratio − 1 − log(ratio), given ratio − 1 as well. Near 1, log(ratio) = 2 atanh(v) avoids the cancellation."""
    v = excess / (2 + excess)
    if abs(v) > 0.4:
        return excess - math.log(ratio)
    deviance, power, odd = excess * v, 2 * v, 1.0
    while abs(power) > _NEGLIGIBLE * deviance:
        power, odd = power * (v * v), odd + 2
        deviance -= power / odd
    return deviance


@jit
def _fraction(a: float, b: float, x: float, distance: float) -> float:
    """x^a (1 − x)^b / B(a, b) / Iₓ(a, b), by Steed's sum. `distance` is a − (a + b) x."""
    value = a * (distance + 1) / (a + 1)
    step, ratio, below = 1.0, -1.0, 1 / (a + 1)
    for m in range(1, _MOST_TERMS):
        above = 1 / (a + (2 * m + 1))
        shared = m * (b - m) * x * below
        numerator = shared * ((a + (m - 1)) * below) * ((a + b + (m - 1)) * x)
        denominator = m + shared + (a + m) * above * (distance + 1 + m * (2 - x))
        carried = numerator * ratio
        ratio = 1 / (denominator + carried) if m > 1 else 1 / denominator
        step *= -carried * ratio
        value += step
        if not abs(step) > _NEGLIGIBLE * value:
            return value
        below = above
    return math.nan


@jit
def _tails(shape: Shape, z: float, gap: float) -> Tails:
    """`gap` is z − b, which the caller can form without losing digits."""
    a, b, peak = shape
    if not (z >= 0 and peak > 0):
        return math.nan, math.nan, math.nan
    x, y = a / (a + z), z / (a + z)
    distance, scale = x * gap, (a + b) / (a + z)
    rate = peak * math.exp(-a * _deviance(scale, -distance / a) - b * _deviance(scale * z / b, distance / b))
    # The fraction converges quickly on the side of the smaller tail.
    if distance + 1 > 2 * x:
        upper = rate / _fraction(a, b, x, distance)
        return upper, 1 - upper, rate
    lower = rate / _fraction(b, a, y, -distance)
    return 1 - lower, lower, rate


@inlined
def _t_tails(shape: Shape, t: float) -> Tails:
    near = _FAR if t > _FAR else t
    upper, lower, rate = _tails(shape, near * near / 2, fma(near, near, -1.0) / 2)
    if t > _FAR:
        fall = math.pow(_FAR / t, 2 * shape[0])
        return upper * fall, 1 - upper * fall, rate * fall
    return upper, lower, rate


@inlined
def _at(values: Array, place: int) -> float:
    """An argument of one value serves every place."""
    value: float = values[min(place, len(values) - 1)]
    return value


@kernel
def t_p(out: Doubles1, t: Doubles1, df: Doubles1) -> None:
    shape = 0.0, 0.0, 0.0
    for i in range(len(out)):
        shape = _shape(1.0, _at(df, i), shape)
        out[i] = _t_tails(shape, abs(_at(t, i)))[0]


@kernel
def f_p(out: Doubles1, f: Doubles1, df1: Doubles1, df2: Doubles1) -> None:
    shape = 0.0, 0.0, 0.0
    for i in range(len(out)):
        shape, value = _shape(_at(df1, i), _at(df2, i), shape), _at(f, i)
        near = _FAR * _FAR if value > _FAR * _FAR else value
        out[i] = _tails(shape, shape[1] * near, shape[1] * (near - 1))[0]
        if near < value:
            out[i] *= math.pow(near / value, shape[0])


@kernel
def chi2_p(out: Doubles1, chi2: Doubles1, df: Doubles1) -> None:
    shape = 0.0, 0.0, 0.0
    for i in range(len(out)):
        shape, value = _shape(_at(df, i), math.inf, shape), _at(chi2, i)
        z = _FAR if value > _FAR else value / 2
        out[i] = _tails(shape, z, z - shape[1])[0]


@kernel
def t_critical(out: Doubles1, inside: Doubles1, outside: Doubles1, df: Doubles1) -> None:
    """The t with these probabilities inside and outside ±t. Only the smaller need be exact."""
    shape = 0.0, 0.0, 0.0
    for i in range(len(out)):
        shape, level = _shape(1.0, _at(df, i), shape), _at(inside, i)
        solved = max(level, 1 / _FAR)  # below that t² would underflow, and t is in step with the level
        out[i] = _t_quantile(shape, solved, _at(outside, i)) * (level / solved)


@inlined
def _t_quantile(shape: Shape, inside: float, outside: float) -> float:
    """Newton's method on the log of the smaller tail, against log t.

    That curve is concave, so the steps never overshoot from a start that is too far into the tail. These are
    such starts, since P(|T| < t) ≤ t and P(|T| > t) ≤ (1 + t² / df)^(−df / 2).
    """
    t, a = inside, shape[0]
    if outside < inside:
        t = min(math.sqrt(2 * a * math.expm1(-math.log(outside) / a)), _FAR)
    for _ in range(100):
        upper, lower, rate = _t_tails(shape, t)
        if outside < inside:
            step = math.log(upper / outside) * upper / (2 * rate)
        else:
            step = math.log(inside / lower) * lower / (2 * rate)
        t *= math.exp(step)
        if not abs(step) > 1e-9 or t == math.inf:  # the next step would be this one's square
            break
    return t
