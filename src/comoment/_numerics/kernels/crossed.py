"""The normal equations of several fixed effects, on their cells, with the major effect eliminated.

Level f of the major effect has cells starts[f] to starts[f + 1]. The levels of the others are the unknowns, and
effect e's start at offsets[e]. A cell's weight is its first figure, with a low word beside it if it has more.
A twofold array is levels × words × columns, of which the first k are used and the rest fill a vector.
"""

from comoment._numerics import fields as f
from comoment._numerics.kernels.cells import Codes2
from comoment._numerics.kernels.double import (
    Pair,
    add,
    divide,
    multiply,
    power_of_two,
    scaled,
    subtract,
    two_sum,
)
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    Real,
    address_of,
    fma,
    inlined,
    load,
    prefetch,
    splat,
    store,
)
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Doubles3, Doubles4, Integers1, kernel

_LEVELS_AHEAD = 4  # how early the unknowns of a major level's first cell are fetched


@kernel
def sweep(
    codes: Codes2,
    weights: Doubles2,
    major: int,
    offsets: Integers1,
    starts: Integers1,
    k: int,
    has_others: int,
    totals: Doubles3,
    others: Doubles3,
    own: Doubles3,
    explained: Doubles3,
) -> None:
    """In double-double: fit each major level to its `totals`, given the `others`, and put that in `own`.

    Then add each cell's weight times its fitted value to `explained`, at each of its other levels.
    Without `has_others`, they are all zero.
    """
    zero = splat(0.0), splat(0.0)
    for level in range(len(starts) - 1):
        _fetch_ahead(codes, major, offsets, starts, level, others)
        _fetch_ahead(codes, major, offsets, starts, level, explained)
        for c in range(0, k if starts[level + 1] > starts[level] else 0, LANES):
            total, level_weight = zero, (0.0, 0.0)
            for cell in range(starts[level], starts[level + 1]):
                weight = _weight(weights, cell)
                level_weight = add(level_weight, weight)
                for e in range(len(offsets) if has_others else 0):
                    if e != major:
                        other = _words(others, offsets[e] + codes[cell, e], c)
                        total = add(total, multiply(other, _splat(weight)))
            mean = divide(subtract(_words(totals, level, c), total), _splat(level_weight))
            _set_words(own, level, c, mean)
            for cell in range(starts[level], starts[level + 1]):
                fitted = mean
                for e in range(len(offsets) if has_others else 0):
                    if e != major:
                        fitted = _added(fitted, _words(others, offsets[e] + codes[cell, e], c))
                fitted = multiply(fitted, _splat(_weight(weights, cell)))
                for e in range(len(offsets)):
                    if e != major:
                        at = offsets[e] + codes[cell, e]
                        _set_words(explained, at, c, add(_words(explained, at, c), fitted))


@kernel
def apply(
    codes: Codes2,
    weights: Doubles2,
    major: int,
    offsets: Integers1,
    starts: Integers1,
    k: int,
    x: Doubles2,
    out: Doubles2,
    values: Doubles1,
) -> None:
    """Add S x to `out` in plain doubles: each cell's value less its major level's mean, summed by level.

    `values` has room for a vector for each cell of a level.
    """
    for level in range(len(starts) - 1):
        first, end = starts[level], starts[level + 1]
        _fetch_ahead(codes, major, offsets, starts, level, x)
        _fetch_ahead(codes, major, offsets, starts, level, out)
        for c in range(0, k if end - first > 1 else 0, LANES):
            total, level_weight = splat(0.0), 0.0
            for cell in range(first, end):
                value = splat(0.0)
                for e in range(len(offsets)):
                    if e != major:
                        value = value + load(x[offsets[e] + codes[cell, e]], c)
                store(values, (cell - first) * LANES, value)
                total = fma(value, splat(weights[cell, 0]), total)
                level_weight += weights[cell, 0]
            mean = total / splat(level_weight)
            for cell in range(first, end):
                gap = (load(values, (cell - first) * LANES) - mean) * splat(weights[cell, 0])
                for e in range(len(offsets)):
                    if e != major:
                        row = out[offsets[e] + codes[cell, e]]
                        store(row, c, load(row, c) + gap)


@kernel
def diagonal(
    codes: Codes2, weights: Doubles2, major: int, offsets: Integers1, starts: Integers1, out: Doubles2
) -> None:
    """For each unknown: the diagonal of S, which is exactly 0 if its major levels lie within it, and its weight.

    The third column of `out` is scratch.
    """
    for level in range(len(starts) - 1):
        level_weight = 0.0
        for cell in range(starts[level], starts[level + 1]):
            level_weight += weights[cell, 0]
            for e in range(len(offsets)):
                if e != major:
                    out[offsets[e] + codes[cell, e], 2] += weights[cell, 0]
        for cell in range(starts[level], starts[level + 1]):
            for e in range(len(offsets)):
                if e != major:
                    row = out[offsets[e] + codes[cell, e]]
                    row[0] += row[2] * ((level_weight - row[2]) / level_weight)
                    row[1] += row[2]
                    row[2] = 0.0


@kernel
def fill_matrix(
    codes: Codes2,
    weights: Doubles2,
    major: int,
    offsets: Integers1,
    starts: Integers1,
    groups: Integers1,
    places: Integers1,
    out: Doubles3,
    shared: Doubles1,
    touched: Integers1,
) -> None:
    """Add to each group's matrix, so that it plus its transpose is S off the diagonal.

    An unknown has its place in its group's matrix. `shared` arrives as zeros, one for each place.
    """
    for level in range(len(starts) - 1):
        matrix, count, level_weight = out[groups[level]], 0, 0.0
        for cell in range(starts[level], starts[level + 1]):
            weight = weights[cell, 0]
            level_weight += weight
            for e in range(len(offsets)):
                if e != major:
                    place = places[offsets[e] + codes[cell, e]]
                    touched[count] = place
                    count += shared[place] == 0
                    shared[place] += weight
                    for earlier in range(e):
                        if earlier != major:
                            matrix[place, places[offsets[earlier] + codes[cell, earlier]]] += weight
        for i in range(count):
            row, share = matrix[touched[i]], shared[touched[i]] / level_weight
            shared[touched[i]] = 0.0
            for j in range(i + 1, count):
                row[touched[j]] -= share * shared[touched[j]]


@kernel
def leverages(
    codes: Codes2,
    weights: Doubles2,
    major: int,
    offsets: Integers1,
    starts: Integers1,
    groups: Integers1,
    places: Integers1,
    inverses: Doubles3,
    out: Doubles1,
    shared: Doubles1,
    touched: Integers1,
    images: Doubles1,
) -> None:
    """Of a row of weight 1 in each cell: 1/W + (d − a)ᵀ S⁺ (d − a), for its indicators d and their level's means a."""
    for level in range(len(starts) - 1):
        inverse, count, level_weight = inverses[groups[level]], 0, 0.0
        for cell in range(starts[level], starts[level + 1]):
            level_weight += weights[cell, 0]
            for e in range(len(offsets)):
                if e != major:
                    place = places[offsets[e] + codes[cell, e]]
                    touched[count] = place
                    count += shared[place] == 0
                    shared[place] += weights[cell, 0]
        of_means = 0.0
        for i in range(count):
            image = 0.0
            for j in range(count):
                image += inverse[touched[i], touched[j]] * (shared[touched[j]] / level_weight)
            images[touched[i]] = image
            of_means += image * (shared[touched[i]] / level_weight)
        for i in range(count):
            shared[touched[i]] = 0.0
        for cell in range(starts[level], starts[level + 1]):
            square = of_means
            for e in range(len(offsets)):
                if e != major:
                    place = places[offsets[e] + codes[cell, e]]
                    square -= 2 * images[place]
                    for other in range(len(offsets)):
                        if other != major:
                            square += inverse[place, places[offsets[other] + codes[cell, other]]]
            out[cell] = 1 / level_weight + max(square, 0.0)


@kernel
def add_by_level(codes: Codes2, effect: int, values: Doubles2, totals: Doubles3) -> None:
    """Add each cell's values to its level of one effect, in double-double."""
    for cell in range(len(codes)):
        total = totals[codes[cell, effect]]
        for c in range(values.shape[1]):
            total[0, c], total[1, c] = add((total[0, c], total[1, c]), (values[cell, c], 0.0))


@kernel
def add_twofold(total: Doubles3, part: Doubles3, sign: float) -> None:
    for level in range(len(total)):
        for c in range(0, total.shape[2], LANES):
            _set_words(
                total, level, c, add(_words(total, level, c), scaled(_words(part, level, c), splat(sign)))
            )


@kernel
def subtract_products(left: Doubles3, right: Doubles3, groups: Integers1, out: Doubles4) -> None:
    """Subtract leftᵀ right over each group's levels. `out` is groups × k × words × columns."""
    k = out.shape[1]
    for level in range(len(left)):
        matrix = out[groups[level]]
        for i in range(k):
            factor = _splat((-left[level, 0, i], -left[level, 1, i]))
            for c in range(0, k, LANES):
                _set_words(matrix, i, c, add(_words(matrix, i, c), multiply(factor, _words(right, level, c))))


@kernel
def totals_about_means(records: Doubles3, centres: Doubles3, groups: Integers1, out: Doubles3) -> None:
    """Each level's weight times its means' distances from its group's, in that group's scaled units."""
    for level in range(len(records)):
        record, weight = records[level], (records[level, 1, -1], records[level, 2, -1])
        for c in range(centres.shape[1] if weight[0] > 0 else 0):
            out[level, 0, c], out[level, 1, c] = multiply(_gap(record, centres[groups[level], c], c), weight)


@kernel
def gaps_from_means(
    records: Doubles3, centres: Doubles3, groups: Integers1, columns: Integers1, out: Doubles3
) -> None:
    """Those distances alone, for some columns. `out` is columns × words × levels."""
    for level in range(len(records)):
        for place in range(len(columns)):
            c = columns[place]
            out[place, 0, level], out[place, 1, level] = _gap(records[level], centres[groups[level], c], c)


@inlined
def _gap(record: Array, centre: Array, c: int) -> Pair:
    scale = power_of_two(1 - centre[f.EXPONENT])
    far = two_sum(record[0, c] * scale, -centre[f.ORIGIN])
    near = two_sum(record[1, c] * scale, -centre[f.MEAN])
    return add(add(far, near), (record[2, c] * scale - centre[f.MEAN + 1], 0.0))


@kernel
def set_means(records: Doubles3, centres: Doubles3, groups: Integers1, gaps: Doubles3) -> None:
    """Put each level's means at these distances from its group's."""
    for level in range(len(records)):
        record = records[level]
        for c in range(centres.shape[1]):
            centre = centres[groups[level], c]
            mean, mean_lost = two_sum(centre[f.ORIGIN], centre[f.MEAN])
            moved, lost = two_sum(mean, gaps[level, 0, c])
            rest = add(two_sum(mean_lost, lost), two_sum(centre[f.MEAN + 1], gaps[level, 1, c]))
            first, lost = two_sum(moved, rest[0])
            scale = power_of_two(centre[f.EXPONENT] - 1)
            record[0, c] = first * scale
            record[1, c], record[2, c] = scaled(two_sum(lost, rest[1]), scale)


@inlined
def _fetch_ahead(
    codes: Array, major: int, offsets: Array, starts: Array, level: int, unknowns: Array
) -> None:
    """A worker's cells mostly share a firm, so only the first waits for memory, once the firms outgrow the cache."""
    cell = starts[min(level + _LEVELS_AHEAD, len(starts) - 1)]
    for e in range(len(offsets) if cell < len(codes) else 0):
        if e != major:
            start = address_of(unknowns) + unknowns.strides[0] * (offsets[e] + codes[cell, e])
            prefetch(start)
            prefetch(start + unknowns.strides[0] - 8)


@inlined
def _added(a: Pair, b: Pair) -> Pair:
    """`add` without its last step. The low word may then grow with each term, which a short sum can afford."""
    high, lost = two_sum(a[0], b[0])
    return high, a[1] + (lost + b[1])


@inlined
def _weight(weights: Array, cell: int) -> Pair:
    return weights[cell, 0], weights[cell, 1] if weights.shape[1] > 1 else 0.0


@inlined
def _splat(value: Pair) -> tuple[Real, Real]:
    return splat(value[0]), splat(value[1])


@inlined
def _words(array: Array, level: int, c: int) -> Pair:
    return load(array[level, 0], c), load(array[level, 1], c)


@inlined
def _set_words(array: Array, level: int, c: int, value: Pair) -> None:
    store(array[level, 0], c, value[0])
    store(array[level, 1], c, value[1])
