"""Best subsets by branch and bound, on the tree of dropped columns.

A node has some terms fixed in, and a list of free ones. Its triangle, the R of a QR of the free terms and the
response, gives the residual of every leading part of that list. Child j fixes the first j terms and drops the next,
so the tree reaches each subset once. `subset_bounds` tells which branches can be cut.

Rotations work on roots and not on co-moments, so doubles keep the residual norm to about 1e-16 of what cancels in it.
A column that those before it determine gets no row, so a triangle's rows are its rank.
"""

import math

from comoment._numerics.kernels.draws import draw
from comoment._numerics.kernels.lanes import Array, inlined, jit
from comoment._numerics.kernels.signature import (
    Bytes2,
    Doubles1,
    Doubles2,
    Doubles3,
    Integers1,
    Integers2,
    kernel,
)
from comoment._numerics.kernels.subset_bounds import (
    COUNT,
    DEPTH,
    DF,
    FEWEST,
    FIXED,
    LARGEST,
    MOST,
    NEXT,
    SAME_NORM,
    STEP,
    SURELY,
    WORK,
    narrow,
    narrow_by_gains,
    solve,
    weigh,
)

_SORTED_FROM = 12  # free terms. Dropping the strongest first gives the largest branches the highest bounds.
_SORTED_FOR = 3  # terms still to choose; to try every pair costs no more than to sort


@inlined
def _eliminate(matrix: Array, column: int, rank: int, height: int, width: int, tolerance: float) -> int:
    """Rotate a column's entries from row `rank` to `height` into the first of them. Gives the new rank."""
    for row in range(height - 1, rank, -1):
        x, z = matrix[row - 1, column], matrix[row, column]
        if z != 0:
            reciprocal = 1 / math.sqrt(x * x + z * z + 1e-300)
            cos, sin = (x * reciprocal, z * reciprocal) if reciprocal < 1e140 else (1.0, 0.0)
            top, bottom = matrix[row - 1, column:width], matrix[row, column:width]
            for at in range(len(top)):
                top[at], bottom[at] = cos * top[at] + sin * bottom[at], cos * bottom[at] - sin * top[at]
            bottom[0] = 0.0
    if rank >= height:
        return rank
    if abs(matrix[rank, column]) > tolerance:
        return rank + 1
    matrix[rank, column] = 0.0
    return rank


@kernel
def echelon(matrix: Doubles2, tolerances: Doubles1, ranks: Integers1) -> None:
    """Eliminate the first columns, one for each tolerance. `ranks` gets the rank before each, and after all."""
    rows, width = matrix.shape
    for column in range(len(tolerances)):
        ranks[column + 1] = _eliminate(matrix, column, ranks[column], rows, width, tolerances[column])


@kernel
def search(
    starts: Integers1,
    tolerances: Doubles1,
    needs: Bytes2,
    growth: Doubles1,
    least_df: Integers1,
    floor: float,
    shares: Doubles1,
    slack: float,
    triangles: Doubles3,
    rests: Doubles1,
    orders: Integers2,
    edges: Integers2,
    ranks: Integers2,
    bounds: Doubles2,
    losses: Doubles2,
    least_losses: Doubles2,
    slopes: Doubles1,
    spare_rows: Doubles2,
    pivots: Integers1,
    nodes: Integers2,
    fixed: Integers1,
    picks: Integers1,
    state: Integers1,
    scores: Doubles1,
    members: Bytes2,
    sampled: int,
    stands_for: Doubles1,
    reached: Doubles1,
    until: int,
) -> None:
    """Go on until the work so far, in operations, reaches `until`. The depth is −1 once the search is over.

    Term t has columns starts[t] to starts[t + 1], and comes only with each u where needs[t, u]. A subset's score is its
    residual norm, or `floor` if that is more, times the `growth` of its rank; `least_df` bounds the rank of so
    many terms. The root is in the last place of the nodes' arrays, which then serves as scratch.
    A term's share is 1 over that eigenvalue, or 0 if others can stand in for it. `slack` is the slopes' error.
    Unless `sampled` is 0, it enters only a sample of the nodes: see `_is_drawn`. The last figure of `reached` is then
    an estimate of the whole search's work.
    """
    terms, tree = (starts, tolerances, needs), (triangles, rests, orders, edges, ranks, nodes)
    best, spare = (scores, members, growth, floor), len(nodes) - 1
    solving = (shares, slack, slopes, pivots)
    goal = (scores, growth, least_df, floor, state)
    if not state[WORK]:
        state[WORK] = 1
        nodes[0, FEWEST], nodes[0, MOST] = 1, state[LARGEST]
        solve(tree, spare, solving)
        _sort(terms, tree, solving, spare, 0, bounds[0], picks)
        weigh(tree, 0, solving, losses[0], least_losses[0])
        _visit(tree, 0, needs, best, fixed, state)
    node, counted = max(state[DEPTH], 0), state[WORK]
    while True:
        reached[-1] += (state[WORK] - counted) * stands_for[node]
        if state[DEPTH] < 0 or state[WORK] >= until:
            return
        node, counted = state[DEPTH], state[WORK]
        child, j = node + 1, nodes[node, NEXT]
        if j < 0:
            state[DEPTH] -= 1
            continue
        nodes[node, NEXT] -= 1
        size, df = nodes[node, FIXED] + j, nodes[node, DF] + ranks[node, j]
        count, without = nodes[node, COUNT] - j - 1, rests[node] + losses[node, j]
        state[WORK] += STEP + count
        nodes[child, FEWEST], nodes[child, MOST] = nodes[node, FEWEST], nodes[node, MOST]
        if not narrow(goal, nodes[child], size, df, count, without, least_losses[node], bounds[node, j]):
            continue
        count = _pick_after(j, orders[node], nodes[node, COUNT], needs, picks)
        is_sorted = count >= _SORTED_FROM and nodes[child, MOST] - size >= _SORTED_FOR
        built = spare if is_sorted else child
        state[WORK] += _rebuild(terms, tree, node, j, picks, count, built)
        weigh(tree, built, solving, losses[child], least_losses[child])
        if not narrow(goal, nodes[child], size, df, count, rests[built], least_losses[child], 0.0):
            continue
        if not narrow_by_gains(goal, nodes[child], tree, built, solving, spare_rows):
            continue
        for at in range(j):
            fixed[nodes[node, FIXED] + at] = orders[node, at]
        if nodes[child, MOST] == size + 1 and edges[built, count] == count:
            _try_each(terms, tree, built, best, fixed, state)
            continue
        if is_sorted:
            state[WORK] += _sort(terms, tree, solving, spare, child, bounds[child], picks)
            weigh(tree, child, solving, losses[child], least_losses[child])
        else:
            for at in range(count):
                bounds[child, at] = rests[child]
        _visit(tree, child, needs, best, fixed, state)
        if not sampled or _is_drawn(sampled, stands_for, reached, child, count, state[WORK]):
            state[DEPTH] = child


@kernel
def extend(
    starts: Integers1,
    tolerances: Doubles1,
    needs: Bytes2,
    growth: Doubles1,
    floor: float,
    triangles: Doubles3,
    rests: Doubles1,
    orders: Integers2,
    edges: Integers2,
    ranks: Integers2,
    nodes: Integers2,
    fixed: Integers1,
    picks: Integers1,
    state: Integers1,
    scores: Doubles1,
    members: Bytes2,
    size: int,
) -> None:
    """Score the first `size` of the terms in `picks`, alone and with each other term. The rest is as in `search`."""
    terms, tree = (starts, tolerances, needs), (triangles, rests, orders, edges, ranks, nodes)
    best, count, order = (scores, members, growth, floor), len(picks), orders[0]
    state[WORK] += _rebuild(terms, tree, len(nodes) - 1, 0, picks, count, 0)
    _visit(tree, 0, needs, best, fixed, state)
    for at in range(size):
        fixed[at] = order[at]
        if ranks[0, at + 1] == ranks[0, at] and not _is_needed(order[at], needs):
            return
    for at in range(size, count):
        lacks_margin, picks[0] = False, at
        for other in range(size, count):
            lacks_margin |= needs[order[at], order[other]] != 0
        if not lacks_margin:
            state[WORK] += _rebuild(terms, tree, 0, size, picks, 1, 1)
            _visit(tree, 1, needs, best, fixed, state)


@inlined
def _is_drawn(sampled: int, stands_for: Array, reached: Array, node: int, count: int, work: int) -> bool:
    """Whether to enter a node, which then stands for others with as many free terms, in inverse to its chance.

    `reached` estimates how many of those the whole search would have met so far. No node stands for more than one part
    in `sampled` of them, so the sample grows with the logarithm of the search.
    """
    reached[count] += stands_for[node - 1]
    stands_for[node] = max(stands_for[node - 1], reached[count] / sampled)
    return bool(draw(work) * stands_for[node] < stands_for[node - 1])


@inlined
def _pick_after(dropped: int, order: Array, count: int, needs: Array, picks: Array) -> int:
    """The places of the terms after one, less those that need it."""
    picked = 0
    for at in range(dropped + 1, count):
        if not needs[order[at], order[dropped]]:
            picks[picked] = at
            picked += 1
    return picked


@jit
def _rebuild(terms: Array, tree: Array, node: int, first: int, picks: Array, count: int, child: int) -> int:
    """The node that fixes the `first` terms of another, and has the picked ones free. Gives the work done."""
    starts, tolerances, _ = terms
    triangles, rests, orders, edges, ranks, nodes = tree
    source, out, free = triangles[node], triangles[child], nodes[node, COUNT]
    top = ranks[node, first]
    rows, width = ranks[node, free] - top, 0
    for at in range(count):
        orders[child, at], edges[child, at] = orders[node, picks[at]], width
        for column in range(edges[node, picks[at]], edges[node, picks[at] + 1]):
            for row in range(rows):
                out[row, width] = source[top + row, column]
            width += 1
    edges[child, count] = width
    for row in range(rows):
        out[row, width] = source[top + row, edges[node, free]]

    rank = height = 0
    work = (rows + STEP) * (width + STEP)
    for at in range(count):
        ranks[child, at], height = rank, max(height, ranks[node, picks[at] + 1] - top)
        shift = starts[orders[child, at]] - edges[child, at]
        for column in range(edges[child, at], edges[child, at + 1]):
            work += max(height - rank - 1, 0) * (STEP + (width - column) // 2)
            rank = _eliminate(out, column, rank, height, width + 1, tolerances[column + shift])
    ranks[child, count], rest = rank, rests[node]
    for row in range(rank, rows):
        rest += out[row, width] ** 2
    rests[child], nodes[child, COUNT] = rest, count
    nodes[child, FIXED], nodes[child, DF] = nodes[node, FIXED] + first, nodes[node, DF] + top
    return int(work)


@jit
def _invert(triangle: Array, rank: int, pivots: Array, inverse: Array) -> None:
    for row in range(rank - 1, -1, -1):
        own = inverse[row, :rank]
        for at in range(rank):
            own[at] = 0.0
        own[row] = 1.0
        for later in range(row + 1, rank):
            times, other = triangle[row, pivots[later]], inverse[later, :rank]
            for at in range(rank):
                own[at] -= times * other[at]
        reciprocal = 1 / triangle[row, pivots[row]]
        for at in range(rank):
            own[at] *= reciprocal


@jit
def _sort(terms: Array, tree: Array, solving: Array, node: int, out: int, bounds: Array, picks: Array) -> int:
    """A solved node again, with the terms that it would miss most first. Gives the work done.

    `bounds` gets its residual without each.
    """
    needs = terms[2]
    triangles, rests, orders, _, ranks, nodes = tree
    shares, slack, slopes, pivots = solving
    order, count, inverse = orders[node], nodes[node, COUNT], triangles[out]
    _invert(triangles[node], ranks[node, count], pivots, inverse)
    work = ranks[node, count] ** 2 * (STEP + ranks[node, count]) // 8
    for at in range(count):
        row, bounds[at] = ranks[node, at], -1.0
        if shares[order[at]] > 0 and ranks[node, at + 1] == row + 1:
            variance = 0.0
            for later in range(row, ranks[node, count]):
                variance += inverse[row, later] ** 2
            bounds[at] = rests[node] + SURELY * max(abs(slopes[row]) - slack, 0.0) ** 2 / variance
    for at in range(count - 1, -1, -1):
        if bounds[at] < 0:  # Any other term must be dropped to be judged.
            work += _rebuild(terms, tree, node, at, picks, _pick_after(at, order, count, needs, picks), out)
            bounds[at] = rests[out]
        for later in range(at + 1, count):
            if needs[order[later], order[at]]:  # which must stay after it, whatever the rounding
                bounds[at] = max(bounds[at], bounds[later])
    for at in range(count):
        bound, place = bounds[at], at
        while place > 0 and bounds[place - 1] < bound:
            bounds[place], picks[place] = bounds[place - 1], picks[place - 1]
            place -= 1
        bounds[place], picks[place] = bound, at
    return int(work + _rebuild(terms, tree, node, 0, picks, count, out))


@jit
def _visit(tree: Array, node: int, needs: Array, best: Array, fixed: Array, state: Array) -> None:
    """Score each leading part of the free terms, up to any term that adds nothing and that no other needs."""
    triangles, rests, orders, edges, ranks, nodes = tree
    order, rank, count, size = orders[node], ranks[node], nodes[node, COUNT], nodes[node, FIXED]
    useful = 0
    while useful < count and (rank[useful + 1] > rank[useful] or _is_needed(order[useful], needs)):
        useful += 1
    nodes[node, NEXT] = min(useful, count - 2, nodes[node, MOST] - size - 1)

    squares, row = rests[node], rank[count]
    for length in range(min(useful, state[LARGEST] - size), 0, -1):
        while row > rank[length]:
            row -= 1
            squares += triangles[node, row, edges[node, count]] ** 2
        _offer(best, state, fixed[:size], order[:length], nodes[node, DF] + row, squares)


@jit
def _try_each(terms: Array, tree: Array, node: int, best: Array, fixed: Array, state: Array) -> None:
    """Score each free term alone, where each is one column. A chain of children would take a triangle for each."""
    starts, tolerances, needs = terms
    triangles, rests, orders, _, ranks, nodes = tree
    triangle, order, count = triangles[node], orders[node], nodes[node, COUNT]
    state[WORK] += 2 * count * (ranks[node, count] + count)
    for at in range(count):
        lacks_margin, norm, product = False, 0.0, 0.0
        for earlier in range(at):
            lacks_margin |= needs[order[at], order[earlier]] != 0
        for row in range(ranks[node, at + 1]):
            norm += triangle[row, at] ** 2
            product += triangle[row, at] * triangle[row, count]
        adds_rank = math.sqrt(norm) > tolerances[starts[order[at]]]
        if lacks_margin or not (adds_rank or _is_needed(order[at], needs)):
            continue
        slope, squares = product / norm if adds_rank else 0.0, rests[node]
        for row in range(ranks[node, count]):
            squares += (triangle[row, count] - slope * triangle[row, at]) ** 2
        _offer(
            best, state, fixed[: nodes[node, FIXED]], order[at : at + 1], nodes[node, DF] + adds_rank, squares
        )


@inlined
def _offer(best: Array, state: Array, fixed: Array, added: Array, rank: int, squares: float) -> None:
    """Keep a subset if it is the best of its size so far."""
    scores, members, growth, floor = best
    norm, size = max(math.sqrt(squares), floor), len(fixed) + len(added)
    score, offered = norm * growth[rank], members[0]
    if score <= scores[size] + SAME_NORM:
        for term in range(len(offered)):
            offered[term] = 0
        for at in range(size):
            offered[fixed[at] if at < len(fixed) else added[at - len(fixed)]] = 1
        if score < scores[size] - SAME_NORM or _is_earlier(offered, members[size]):
            scores[size] = score
            for term in range(len(offered)):
                members[size, term] = offered[term]
            if norm <= floor:  # more terms could add nothing
                state[LARGEST] = size


@inlined
def _is_needed(term: int, needs: Array) -> bool:
    found = False
    for other in range(len(needs)):
        found |= needs[other, term] != 0
    return found


@inlined
def _is_earlier(subset: Array, other: Array) -> bool:
    """Of two subsets that fit alike, the one that lacks the last term in which they differ."""
    for term in range(len(subset) - 1, -1, -1):
        if subset[term] != other[term]:
            return bool(other[term])
    return False
