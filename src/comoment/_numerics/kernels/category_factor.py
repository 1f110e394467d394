"""The part of a factor that belongs to a category, in double-double, at a cost of a few operations an entry.

No row fills two of the category's columns, so their products about zero are a diagonal D. What the mean and the
columns before them leave is then D − U Uᵀ, where row j of U is column j's place in those few dimensions. With

    M = (I − Σ uᵢ uᵢᵀ / Dᵢ)⁻¹ over the levels before j,   pivot = Dⱼ − uⱼᵀ M uⱼ,   vⱼ = M uⱼ / √pivot,

the factor has L[i, j] = −uᵢ · vⱼ below its diagonal, and L⁻ᵀ[i, j] = uᵢ · vⱼ / Dᵢ above it.
"""

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import (
    Pair,
    add,
    divide,
    multiply,
    pair,
    put,
    square_root,
    subtract,
    two_sum,
)
from comoment._numerics.kernels.factor import get, place
from comoment._numerics.kernels.lanes import LANES, Array, inlined, jit, load, splat, store
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Doubles3, Integers1, kernel

_ZERO, _ONE = (0.0, 0.0), (1.0, 0.0)
# A product about zero that is below this share of its columns' norms is only the arithmetic's error.
_EXCLUSIVE = 2.0**-92
_SURELY_ALIASED = 2.0**-60  # a pivot, as a share of D


@kernel
def find_category(
    tally: Doubles1, centre: Doubles2, cross: Doubles3, chosen: Integers1, means: Doubles2, found: Integers1
) -> None:
    """Write the longest run of columns of which no row fills two. `means` gets each mean, then its sum of squares."""
    start = 0
    for i in range(len(chosen)):
        column, row = centre[chosen[i]], cross[chosen[i]]
        put(means[i], 0, add(pair(column, f.MEAN), (column[f.ORIGIN], 0.0)))
        total, square = multiply(pair(means[i], 0), pair(tally, f.WEIGHT)), row[chosen[i], 0]
        for j in range(i - 1, start - 1, -1):
            about_zero = add(pair(row[chosen[j]], 0), multiply(total, pair(means[j], 0)))
            if not about_zero[0] ** 2 <= _EXCLUSIVE**2 * square * means[j, 2]:
                start = j + 1
                break
        means[i, 2] = square
        if i + 1 - start > found[1] - found[0]:
            found[0], found[1] = start, i + 1


@kernel
def factor_category(
    tally: Doubles1,
    cross: Doubles3,
    chosen: Integers1,
    means: Doubles2,
    first: int,
    last: int,
    lower: Doubles3,
    inverse: Doubles3,
    pivots: Doubles1,
    u: Doubles3,
    v: Doubles3,
    work: Doubles3,
) -> None:
    """Fill rows `first` to `last` of the factor, and those columns of its inverse but for their constant terms.

    The columns before them are done, and `last` ends a vector. The last dimension is the mean's.
    `u` is (column, word, dimension), followed by D and 1 / √pivot. `v` is (dimension, word, column), for the kept
    levels and then again for the aliased. `work` has M, and a spare row.
    """
    size, root_weight = first + 1, square_root(pair(tally, f.WEIGHT))
    m, spare = work, work[size]
    for t in range(size):
        m[t, 0, t] = 1.0
    for j in range(first, last):
        _locate(cross[chosen[j]], chosen, first, lower, inverse, lower[j])
        for t in range(first):
            place(u[j], t, get(lower[j], t))
        place(u[j], first, multiply(pair(means[j], 0), root_weight))
        diagonal = add(pair(cross[chosen[j], chosen[j]], 0), multiply(get(u[j], first), get(u[j], first)))
        place(u[j], size, diagonal)
        pivot = diagonal
        for t in range(size):
            place(spare, t, _dot(m[t], u[j], size))
            pivot = subtract(pivot, multiply(get(u[j], t), get(spare, t)))
        pivots[j], scale = pivot[0], _ONE
        is_kept = pivot[0] > _SURELY_ALIASED * diagonal[0]
        if is_kept:
            scale = divide(_ONE, square_root(pivot))

        # Row j of L needs only the v before it, with zeros for aliased levels, and those are all that `v` has.
        _add_combination(lower[j], u[j], (-1.0, 0.0), v, size, first, j)
        place(lower[j], j, square_root(pivot) if is_kept else _ZERO)
        place(u[j], size + 1, scale)
        for t in range(size):
            place(spare, t, multiply(get(spare, t), scale))
            place(v[t if is_kept else size + t], j, get(spare, t))
        if is_kept:
            for t in range(size):
                for s in range(size):
                    place(m[t], s, add(get(m[t], s), multiply(get(spare, t), get(spare, s))))

    for t in range(size):  # an aliased level still has a column of the inverse: (−b, 1)
        for j in range(first, last):
            place(v[t], j, add(get(v[t], j), get(v[size + t], j)))
    for i in range(first):
        for t in range(first):
            place(spare, t, get(inverse[i], t))
        _add_combination(inverse[i], spare, (-1.0, 0.0), v, first, first, last)
    for i in range(first, last):
        if lower[i, 0, i] != 0:
            _add_combination(inverse[i], u[i], divide(_ONE, get(u[i], size)), v, size, i + 1, last)
            for j in range((i + 1) // LANES * LANES, i):
                place(inverse[i], j, _ZERO)
        place(inverse[i], i, get(u[i], size + 1))


@inlined
def _locate(products: Array, chosen: Array, count: int, lower: Array, inverse: Array, out: Array) -> None:
    """A column's place in the basis of the first `count` columns, from its co-moments with them."""
    for t in range(count):
        total = _ZERO
        if lower[t, 0, t] != 0:
            for c in range(t + 1):
                total = add(total, multiply(get(inverse[c], t), pair(products[chosen[c]], 0)))
        place(out, t, total)


@inlined
def _dot(a: Array, b: Array, count: int) -> Pair:
    total = _ZERO
    for t in range(count):
        total = add(total, multiply(get(a, t), get(b, t)))
    return total


@jit
def _add_combination(
    row: Array, weights: Array, factor: Pair, vectors: Array, count: int, start: int, stop: int
) -> None:
    """Add factor × Σ weights[t] × vectors[t] to a row. The range is widened to whole vectors."""
    for t in range(count):
        weight = multiply(get(weights, t), factor)
        weights_high, weights_low = splat(weight[0]), splat(weight[1])
        for at in range(start - start % LANES, stop, LANES):
            term = multiply((load(vectors[t, 0], at), load(vectors[t, 1], at)), (weights_high, weights_low))
            high, lost = two_sum(load(row[0], at), term[0])
            low = load(row[1], at) + (lost + term[1])
            if t == count - 1:
                high, low = two_sum(high, low)
            store(row[0], at, high)
            store(row[1], at, low)
