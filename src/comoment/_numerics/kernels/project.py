"""Figures for each row, from its centred columns: predictions, residuals, variates, leverage and scores.

A *family* is the columns of one gate, of which a row fills at most one. `members` has one column of each family,
and `places` has the family's column for each code, or −1. Families cost nothing for their empty columns.
"""

import math

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import Pair, add, multiply, pair, power_of_two, two_sum
from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    address_of,
    fma,
    head,
    inlined,
    jit,
    load,
    prefetch,
    splat,
    store,
    view,
)
from comoment._numerics.kernels.read import aligned, copy_column, read_column
from comoment._numerics.kernels.signature import (
    Doubles1,
    Doubles2,
    Doubles3,
    Doubles4,
    Integers1,
    Integers2,
    kernel,
)
from comoment._numerics.kernels.stage import shifter


@kernel
def project(
    columns: Integers2,
    members: Integers1,
    places: Integers2,
    edges: Integers1,
    centres: Doubles3,
    weights: Doubles4,
    constants: Doubles4,
    rough: int,
    scratch: Doubles3,
    offsets: Doubles2,
    out: Doubles2,
) -> None:
    """Write out[j, row] = Σ weights[i, j] × (column i − its mean), rounded once; NaN if any value is missing.

    Group g has rows edges[g] to edges[g + 1], with its own centres, and its own weights in two words.
    The first `rough` combinations are summed in plain doubles. The last ones start from a row of `constants`.
    """
    # The block has a running sum for each combination, then the column in hand, then its family's places.
    block, count = view(np.float64, *aligned(scratch)), len(out)
    high, low, targets = (
        block[0, count],
        block[1, count],
        view(np.int64, address_of(block[1, count + 1]), (f.BLOCK,)),
    )
    for g in range(len(edges) - 1):
        first_with_constant = count - constants.shape[3]
        for word in range(2):
            for j in range(count):
                offsets[word, j] = (
                    constants[g, 0, word, j - first_with_constant] if j >= first_with_constant else 0.0
                )
        _add_offsets_of_families(columns, centres[g], weights[g], offsets)
        for start in range(edges[g], edges[g + 1], f.BLOCK):
            rows = min(f.BLOCK, edges[g + 1] - start)
            for j in range(count):
                for r in range(0, rows, LANES):
                    store(block[0, j], r, splat(offsets[0, j]))
                    store(block[1, j], r, splat(offsets[1, j]))
            for i in range(centres.shape[1]):
                if columns[i, f.GATE] < 0:
                    _centre(columns[i], centres[g, i], start, rows, high, low)
                    _add_column(weights[g, i], rough, rows, high, low, block)
            for family in range(len(members)):
                _read_family(
                    columns, members[family], places[family], centres[g], start, rows, high, low, targets
                )
                _add_family(weights[g], rows, high, low, targets, block)
            for j in range(count):
                results = out[j, start:]
                for r in range(rows):
                    results[r] = block[0, j, r] + block[1, j, r] + 0.0 * block[0, 0, r]


@inlined
def _mean(centre: Array) -> Pair:
    return add((centre[f.ORIGIN], 0.0), pair(centre, f.MEAN))


@inlined
def _add_offsets_of_families(columns: Array, centre: Array, weights: Array, offsets: Array) -> None:
    """A family's columns are not centred, so each sum starts at what their means would take from it."""
    for i in range(len(centre)):
        if columns[i, f.GATE] >= 0:
            mean_high, mean_low = _mean(centre[i])
            for j in range(offsets.shape[1]):
                term = multiply((-mean_high, -mean_low), (weights[i, 0, j], weights[i, 1, j]))
                offsets[0, j], offsets[1, j] = add((offsets[0, j], offsets[1, j]), term)


@jit
def _centre(column: Array, centre: Array, start: int, rows: int, high: Array, low: Array) -> None:
    """Write a column less its mean, in scaled units. The low word holds what one double of the mean cannot."""
    (scale, shift), mean = shifter(centre), splat(centre[f.MEAN])
    address, has_low = column[f.ADDRESS] + 8 * start, False
    if column[f.KIND] != f.FLOAT64 or column[f.STRIDE] != 8 or column[f.MASK] or rows % LANES:
        address, has_low = address_of(high), copy_column(column, start, head(high, rows), head(low, rows))
    values = view(np.float64, address, (rows,))
    for r in range(0, rows, LANES):
        prefetch(address + 8 * (r + f.BLOCK))
        value, lost = two_sum(load(values, r) * scale, shift)
        rest = fma(load(low, r), scale, -mean) if has_low else -mean
        store(high, r, value)
        store(low, r, lost + rest)


@jit
def _add_column(weights: Array, rough: int, rows: int, high: Array, low: Array, block: Array) -> None:
    for j in range(weights.shape[1]):
        weight, highs, lows = (splat(weights[0, j]), splat(weights[1, j])), block[0, j], block[1, j]
        if j < rough:
            for r in range(0, rows, LANES):
                store(highs, r, fma(load(high, r) + load(low, r), weight[0], load(highs, r)))
        elif weights[0, j] != 0 or j == 0:  # the first sum is NaN if any value is
            for r in range(0, rows, LANES):
                term = multiply((load(high, r), load(low, r)), weight)
                total, lost = two_sum(load(highs, r), term[0])
                store(highs, r, total)
                store(lows, r, load(lows, r) + (lost + term[1]))


@jit
def _read_family(
    columns: Array,
    member: int,
    places: Array,
    centre: Array,
    start: int,
    rows: int,
    high: Array,
    low: Array,
    targets: Array,
) -> None:
    """Write the column that each row fills, and its value there in scaled units: 0 if none, NaN if missing."""
    codes, has_low = view(np.float64, address_of(targets), (rows,)), False
    copy_column(columns[columns[member, f.GATE]], start, codes, codes)
    is_indicator = columns[member, f.KIND] == f.ONE
    if not is_indicator:
        has_low = copy_column(columns[member], start, head(high, rows), head(low, rows))
    for r in range(rows):
        code = int(codes[r])
        place, scale = -1, math.nan
        if code >= 0:
            place = places[min(code, len(places) - 1)]
            scale = power_of_two(-centre[place, f.EXPONENT]) if place >= 0 else 0.0
        high[r] = scale if is_indicator else high[r] * scale
        low[r] = low[r] * scale if has_low else 0.0
        targets[r] = place if place >= 0 else member


@jit
def _add_family(weights: Array, rows: int, high: Array, low: Array, targets: Array, block: Array) -> None:
    for j in range(weights.shape[2]):
        highs, lows = block[0, j], block[1, j]
        for r in range(rows):
            term = multiply((high[r], low[r]), (weights[targets[r], 0, j], weights[targets[r], 1, j]))
            highs[r], lost = two_sum(highs[r], term[0])
            lows[r] += lost + term[1]


@kernel
def squared_lengths(
    columns: Integers2,
    first: int,
    end: int,
    centre: Doubles2,
    packed: Doubles3,
    scratch: Doubles3,
    out: Doubles1,
) -> None:
    """Write ‖Wᵀ (x − mean)‖² for rows `first` to `end`, in plain doubles, for an upper triangular W.

    `packed` is W as (four columns, row, column among the four). The scratch sets how many rows go at a time.
    """
    block, k = view(np.float64, *aligned(scratch)), len(centre)
    length, lengths = block.shape[2] // (2 * LANES) * 2 * LANES, block[0, k]
    for part in range(-(-(end - first) // length)):
        start = first + part * length
        rows = min(length, end - start)
        for i in range(k):
            has_low = read_column(columns, i, start, rows, block)
            (scale, shift), mean, values = shifter(centre[i]), splat(centre[i, f.MEAN]), block[0, i]
            for r in range(0, rows, LANES):
                prefetch(columns[i, f.ADDRESS] + columns[i, f.STRIDE] * (start + r + length))
                rest = fma(load(block[1, i], r), scale, -mean) if has_low else -mean
                store(values, r, fma(load(values, r), scale, shift) + rest)
        for r in range(0, length, LANES):
            store(lengths, r, splat(0.0))
        for four in range(len(packed)):
            _add_four_squares(packed[four], min(4 * four + 4, k), rows, block[0], lengths)
        results = out[start:]
        for r in range(rows):
            results[r] = lengths[r]


@inlined
def _add_four_squares(weights: Array, depth: int, rows: int, values: Array, lengths: Array) -> None:
    for r in range(0, rows, 2 * LANES):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0.0)
        for i in range(depth):
            x0, x1 = load(values[i], r), load(values[i], r + LANES)
            a, b, c, d = (
                splat(weights[i, 0]),
                splat(weights[i, 1]),
                splat(weights[i, 2]),
                splat(weights[i, 3]),
            )
            a0, a1, b0, b1 = fma(x0, a, a0), fma(x1, a, a1), fma(x0, b, b0), fma(x1, b, b1)
            c0, c1, d0, d1 = fma(x0, c, c0), fma(x1, c, c1), fma(x0, d, d0), fma(x1, d, d1)
        store(lengths, r, load(lengths, r) + (fma(a0, a0, b0 * b0) + fma(c0, c0, d0 * d0)))
        store(lengths, r + LANES, load(lengths, r + LANES) + (fma(a1, a1, b1 * b1) + fma(c1, c1, d1 * d1)))


@kernel
def sum_by_code(
    columns: Integers2,
    members: Integers1,
    places: Integers2,
    centre: Doubles2,
    codes: Integers1,
    factors: Doubles1,
    scratch: Doubles3,
    out: Doubles2,
) -> None:
    """Add factor × (column i − its mean) to out[i, code] for each row whose factor is not zero.

    A family's columns are not centred. The last row of `out` gets the factors themselves, to correct them with.
    """
    block = view(np.float64, *aligned(scratch))
    high, low, targets = block[0, 0], block[1, 0], view(np.int64, address_of(block[1, 1]), (f.BLOCK,))
    for start in range(0, len(codes), f.BLOCK):
        rows, own_codes, own_factors = min(f.BLOCK, len(codes) - start), codes[start:], factors[start:]
        for i in range(len(centre) + 1):
            if i == len(centre):
                for r in range(rows):
                    high[r], low[r] = 1.0, 0.0
            elif columns[i, f.GATE] < 0:
                _centre(columns[i], centre[i], start, rows, high, low)
            else:
                continue
            totals = out[i]
            for r in range(rows):
                if own_factors[r] != 0:
                    totals[np.uint64(own_codes[r])] += own_factors[r] * (high[r] + low[r])
        for family in range(len(members)):
            _read_family(columns, members[family], places[family], centre, start, rows, high, low, targets)
            for r in range(rows):
                if own_factors[r] != 0:
                    out[targets[r], own_codes[r]] += own_factors[r] * high[r]
