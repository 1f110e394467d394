"""Look for rows that are the sum or the mean of the rows next to them. Figures are columns × rows.

Following a row's blocks of every length takes too long to do for each row. So a table is taken a stretch at a time,
and only these rows are followed: those that a `sifting` of all rows picks, those that stand out by their size, their
decimals or their label, and the table's first and last. A reach is the most parts that are tried for a block.
"""

import numpy as np

from comoment._numerics.kernels.lanes import (
    LANES,
    Array,
    bit_count,
    bits_of,
    inlined,
    jit,
    load,
    magnitude,
    not_below,
    splat,
    total,
    zero_lanes,
)
from comoment._numerics.kernels.sifting import LARGEST, LONGEST, Shorts2, best_sifted, clear, sift
from comoment._numerics.kernels.signature import Doubles2, Integers1, kernel

STRETCH = 1024  # rows
_OUTER_ROWS, _OUTER_REACH, _TOP_REACH, _ODD_REACH = 4, 256, 2**15, 2**13
_LARGE_REACH, _SPARE_REACH, _FEW_ROWS = 12, 32, 16
_FOLLOWED_BLOCKS = 8  # on each side of the first
_UNANIMITY = 32.0  # Agreement in all of several columns counts for so many times more.
_TELLING_ODDS = 3.0  # of a block that adds to a chain
_FEW_VALUES = 6  # steps in a standard deviation; such columns agree everywhere
_PAST_THE_PARTS = -1
TOTAL, COUNT, STEP = range(3)

# The figures, the table's first row, the row past its last, and room for a running tally of each column.
Table = tuple[Array, int, int, Array]
# The mean size of some figures, their standard deviation, and whether they have both signs.
Sizes = tuple[float, float, bool]
# The odds against chance of a chain of blocks, the row of its surest block, and its start and stop.
Sign = tuple[float, int, int, int]


@kernel
def adding_up(
    figures: Doubles2,
    edges: Integers1,
    unlabelled: Integers1,
    rows_above: int,
    probed_rows: int,
    towering_reach: float,
    work: Doubles2,
    shorts: Shorts2,
    signs: Doubles2,
) -> None:
    """The best sign in each stretch of each table, which has rows edges[t] to edges[t + 1].

    Its odds allow for the places that were tried, and so for the table's `rows_above`. They are infinite for a row
    that may total more than `towering_reach` rows. `probed_rows` is as for `sift`.
    """
    at = 0
    for number in range(len(edges) - 1):
        low, high, odd_rows, outliers = edges[number], edges[number + 1], 0, 0
        table, places = (figures, low, high, work), rows_above + high - low
        for top in range(low, high, STRETCH):
            start, stop = max(min(top, high - STRETCH), low), min(top + STRETCH, high)
            best, voters, odd_row = (0.0, low, low, low), 0, -1
            clear(shorts, stop - start)
            for column in range(len(figures)):
                part = figures[column, start:stop]
                step, peak = _usual_step(part), _peak(part)
                sizes, finer = _usual_sizes(part, peak), _finer_row(part, step)
                spread, has_both_signs, whole = sizes[1], sizes[2], figures[column, low:high]
                odd_row = start + finer if finer >= 0 else odd_row
                if spread > _FEW_VALUES * step or len(part) < _FEW_ROWS:
                    sift(whole, start - low, stop - low, step, spread, probed_rows, shorts)
                    voters += 1
                # A grand total stands next to a subtotal.
                for row in range(max(start + peak - 2, low), min(start + peak + 3, high)):
                    reach = _parts_of(figures[column, row], sizes)
                    if reach > towering_reach and _towers(table, row, column, start, stop):
                        best = np.inf, row, row, row + 1
                    if has_both_signs and reach > STRETCH:  # Heavy tails have such a row in most stretches.
                        outliers += 1
                        reach = min(reach, STRETCH + 2 * _TOP_REACH / outliers**2)
                    is_far_out = reach > (LONGEST if has_both_signs else _LARGE_REACH)
                    if is_far_out or (row == start + peak and places < STRETCH):
                        sign = _as_a_sum(table, row, column, step, int(min(reach, high)) + _SPARE_REACH)
                        best = _better(best, sign, 1 + places // STRETCH)
            for direction in (-1, 1):
                row, parts = best_sifted(shorts, stop - start, direction, voters)
                if parts:
                    best = _better(best, _chain(table, start + row, direction, parts + 4), places)
            for row in unlabelled:
                odd_row = row if start <= row < stop else odd_row
            if odd_row >= 0:
                odd_rows += 1
                for direction in (-1, 1):
                    sign = _chain(table, odd_row, direction, _ODD_REACH // odd_rows + _SPARE_REACH)
                    best = _better(best, sign, odd_rows / 10)
            if start == low and not rows_above:
                best = _better(best, _from_the_top(table), 1)
            if stop == high:
                best = _better(best, _chain(table, high - 1, -1, _OUTER_REACH), 1)
            signs[at, 0], signs[at, 1], signs[at, 2], signs[at, 3] = best
            at += 1


@inlined
def _better(best: Sign, other: Sign, tries: float) -> Sign:
    odds, row, start, stop = other
    return (odds / tries, row, start, stop) if odds / tries > best[0] else best


@jit
def _usual_step(part: Array) -> float:
    """The last decimal that most figures have. A few end in zero, and a mean may have more."""
    step = 1.0
    for row in range(1, len(part), len(part) // 5 + 1):
        step = min(step, max(_last_decimal(part[row - 1]), _last_decimal(part[row])))
    return step


@jit
def _last_decimal(figure: float) -> float:
    scale = 1e9 if _has_fraction(figure * 1e8) else 1.0
    while scale < 1e9 and _has_fraction(figure * scale):
        scale *= 10
    return 1 / scale


@inlined
def _has_fraction(figure: float) -> bool:
    return bool(abs(figure - np.rint(figure)) > 1e-15 * abs(figure))


@jit
def _peak(part: Array) -> int:
    """The row of the largest figure. A row's number takes the place of its last bits, so that vectors can compare."""
    greatest = 0
    for row in range(len(part)):
        size = abs(part[row]) if abs(part[row]) < LARGEST else 0.0
        greatest = max(greatest, bits_of(size) & -STRETCH | row)
    return greatest % STRETCH


@jit
def _finer_row(part: Array, step: float) -> int:
    """The last of the rows with more decimals, if they are few, or else -1."""
    scale, count = np.rint(1 / step), 0
    for row in range(len(part)):
        count += _has_fraction(part[row] * scale)
    for row in range(len(part) - 1 if 16 * count < len(part) and count else -1, -1, -1):
        if _has_fraction(part[row] * scale):
            return row
    return -1


@jit
def _usual_sizes(part: Array, peak: int) -> Sizes:
    """Of the figures that are smaller than the peak, or of most of them."""
    limit = splat(min(abs(part[peak]), LARGEST))
    count, sums, sizes, squares = 0, splat(0.0), splat(0.0), splat(0.0)
    for row in range(0, len(part) - LANES + 1, LANES):
        figures = load(part, row)
        left_out = not_below(magnitude(figures), limit)
        figures, count = zero_lanes(left_out, figures), count + LANES - bit_count(left_out)
        sums, sizes, squares = sums + figures, sizes + magnitude(figures), squares + figures * figures
    if not count:
        return 0.0, 0.0, False
    spread = np.sqrt(max(total(squares) / count - (total(sums) / count) ** 2, 0.0))
    return total(sizes) / count, spread, abs(total(sums)) < 0.9 * total(sizes)


@inlined
def _parts_of(figure: float, sizes: Sizes) -> float:
    """At most how many rows a figure may be the sum of. With both signs, a sum grows only as their number's root."""
    size, spread, has_both_signs = sizes
    if not (size > 0 and abs(figure) < LARGEST):
        return 0.0
    return 4 * (figure / max(spread, size)) ** 2 if has_both_signs else 4 * abs(figure) / size


@jit
def _towers(table: Table, row: int, column: int, start: int, stop: int) -> bool:
    """Whether a figure that is very far out may be a total. A code recurs, and any figure is far from mostly zeros.

    Heavy tails on both sides are common, so a sum of both signs must stand out in every column, or come first.
    """
    figures, low, _, _ = table
    equals, filled = 0, 0
    for figure in figures[column, start:stop]:
        equals, filled = equals + (figure == figures[column, row]), filled + (abs(figure) > 0)
    if equals > 1 or 8 * filled < stop - start:
        return False
    has_both_signs, is_usual = False, False
    for other in range(len(figures)):
        part = figures[other, start:stop]
        sizes = _usual_sizes(part, _peak(part))
        has_both_signs |= other == column and sizes[2]
        is_usual |= 0 < _parts_of(figures[other, row], sizes) < LONGEST
    return row < low + _OUTER_ROWS or not (has_both_signs and is_usual)


@jit
def _from_the_top(table: Table) -> Sign:
    """The first rows may open blocks, and the first may start one that its total closes."""
    _, low, high, _ = table
    best = 0.0, low, low, low
    for row in range(low, low + (_OUTER_ROWS if high - low > 2 * LONGEST else 1)):
        reach = _TOP_REACH if row == low else _OUTER_REACH
        best = _better(best, _chain(table, row, 1, reach), 1)
    odds, parts = _best_block(table, _PAST_THE_PARTS, low, 1, _TOP_REACH)
    return _better(best, _chain(table, low + parts, -1, parts), 1) if odds > 1 else best


@jit
def _as_a_sum(table: Table, row: int, column: int, step: float, reach: int) -> Sign:
    """The chain of a large figure, if some rows on one side add up to it. One column tells that quickly."""
    figures, low, high, _ = table
    best, figure = (0.0, row, row, row), figures[column, row]
    slack = min(_last_decimal(figure), 0.01 * abs(figure)) + step * np.sqrt(reach) + 1e-5 * abs(figure)
    for direction in (-1, 1):
        running, longest = 0.0, 0
        for parts in range(1, min(reach, high - 1 - row if direction > 0 else row - low) + 1):
            part = figures[column, np.uint64(row + direction * parts)]
            running += part if abs(part) < LARGEST else 0.0
            longest = parts if abs(running - figure) <= slack else longest
        if longest:
            best = _better(best, _chain(table, row, direction, longest), 1)
    return best


@jit
def _chain(table: Table, row: int, direction: int, reach: int) -> Sign:
    """The best block on one side of a row, with the blocks of the same form that follow it both ways."""
    odds, parts = _best_block(table, row, row + direction, direction, reach)
    near, far, reach, surest = row, row + direction * parts, 3 * parts + 16, (odds, row)
    for _ in range(_FOLLOWED_BLOCKS if odds > 1 else 0):
        more, parts = _best_block(table, far + direction, far + 2 * direction, direction, reach)
        if more < _TELLING_ODDS:
            break
        surest = (more, far + direction) if more > surest[0] else surest
        odds, far = odds * more, far + direction * (parts + 1)
    for _ in range(_FOLLOWED_BLOCKS if odds > 1 else 0):
        more, parts = _best_block(table, _PAST_THE_PARTS, near - direction, -direction, reach)
        if more < _TELLING_ODDS:
            break
        odds, near = odds * more, near - direction * (parts + 1)
        surest = (more, near) if more > surest[0] else surest
    if odds > 1 and len(table[0]) > 1:
        odds *= _UNANIMITY
    return min(odds, 1e300), surest[1], min(near, far), max(near, far) + 1


@jit
def _best_block(table: Table, row: int, first: int, direction: int, reach: int) -> tuple[float, int]:
    """The odds that a row, or the row just past them, is the sum or the mean of some rows from `first` on; and
    how many they are.
    """
    figures, low, high, work = table
    room = (high - first if direction > 0 else first + 1 - low) - (row == _PAST_THE_PARTS)
    if room < 2:
        return 0.0, 0
    for column in range(len(figures)):
        if row == _PAST_THE_PARTS:
            step = min(
                _last_decimal(figures[column, first]), _last_decimal(figures[column, first + direction])
            )
        else:
            step = _last_decimal(figures[column, row])
        work[TOTAL, column], work[COUNT, column], work[STEP, column] = 0.0, 0.0, step
    best = 0.0, 0
    for parts in range(1, min(reach, room) + 1):
        last = first + direction * (parts - 1)
        own, sums, means = last + direction if row == _PAST_THE_PARTS else row, 0, 0
        for column in range(len(figures)):
            part, figure = figures[column, np.uint64(last)], figures[column, np.uint64(own)]
            running = work[TOTAL, column] + (part if abs(part) < LARGEST else 0.0)
            count = work[COUNT, column] + (abs(part) < LARGEST)
            work[TOTAL, column], work[COUNT, column] = running, count
            sums += abs(running - figure) <= 3 * work[STEP, column] + 0.01 * abs(figure)
            means += not abs(running - count * figure) > count * (
                0.7 * work[STEP, column] + 1e-5 * abs(figure)
            )
        if parts > 1 and (sums or 2 * means > len(figures)):
            odds = _odds(figures, work, own, first, last) / (parts + 1)
            best = (odds, parts) if odds > best[0] else best
    return best


@jit
def _odds(figures: Array, work: Array, row: int, first: int, last: int) -> float:
    """At most the odds against chance that a row agrees so well with the tallies of the rows from `first` to `last`."""
    sum_odds, mean_odds, sums, means, voters = 1.0, 1.0, 0, 0, 0
    for column in range(len(figures)):
        figure, running, count = figures[column, row], work[TOTAL, column], work[COUNT, column]
        size, step = abs(figure), work[STEP, column]
        gap = np.fmax(abs(figures[column, first] - figure), abs(figures[column, last] - figure))
        voters += size > 0 and gap != 0
        error = abs(running - figure)
        if (
            error
            <= min(step * (count + 1) / 2, 0.01 * size) + min(step, 0.1) * np.sqrt(count + 1) + 1e-5 * size
        ):
            sums += 1
            sum_odds *= max(size / max(step, 2 * error), 1.0)
        error = abs(running - count * figure)
        if error < count * (step + 1e-5 * size):
            means += 1
            mean_odds *= np.fmax(gap / max(step, 2 * error / count), 1.0)
    if len(figures) > 1:  # The chain is given the bonus for unanimity, so a block without it pays it back.
        sum_odds /= 1.0 if sums >= max(voters, 2) else _UNANIMITY
        mean_odds /= 1.0 if means >= max(voters, 2) else _UNANIMITY
    return max(sum_odds if 3 * sums >= voters else 0.0, mean_odds if 2 * means > voters else 0.0)
