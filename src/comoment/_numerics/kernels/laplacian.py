"""An approximate Cholesky factor of a graph's Laplacian, by the sampled elimination of Kyng and Sachdeva.

Eliminating a node would link all its neighbours. A random tree with the same expected weights stands in for those
links, so the graph never grows. Nodes of up to three neighbours, as in leaves and chains, go first and are exact.

Link i has two ends, 2i and 2i + 1. Each is in the list of the node that it is at, and `nodes` says which that is.
"""

from comoment._numerics.kernels.draws import draw
from comoment._numerics.kernels.lanes import Array, inlined, jit
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Integers1, Integers2, kernel


@kernel
def eliminate(
    levels: int,
    nodes: Integers1,
    weights: Doubles1,
    pivots: Doubles1,
    order: Integers1,
    starts: Integers1,
    neighbours: Integers1,
    shares: Doubles1,
    following: Integers1,
    by_node: Integers2,
    tails: Doubles1,
) -> None:
    """Step s eliminates order[s], whose `neighbours` and their `shares` run from starts[s] to starts[s + 1].

    `pivots` arrives with what the diagonal has beyond the links. The last of each linked set gets 0, and must be
    one of the first `levels` nodes, so the others go first.
    If `neighbours` has too little room, the last of the `starts` is −1.
    """
    firsts, degrees, places, ends = by_node[0], by_node[1], by_node[2], by_node[3]
    graph = (nodes, weights, following, firsts, degrees)
    for node in range(len(order)):
        order[node], firsts[node], degrees[node], places[node] = len(order) - 1 - node, -1, 0, -1
    for end in range(len(nodes)):
        _attach(graph, end, nodes[end])

    done, most = 0, 2
    while done < len(order):
        before = done
        for waiting in range(before, len(order)):
            node = order[waiting]
            if degrees[node] > most and node < levels:
                continue
            if starts[done] + degrees[node] > len(neighbours):
                starts[-1] = -1
                return
            count = _gather(graph, node, places, ends)
            tails[count] = 0.0
            for at in range(count - 1, -1, -1):
                tails[at] = tails[at + 1] + weights[ends[at] // 2]
            pivot = tails[0] + pivots[node]
            for at in range(count):
                neighbour, share = nodes[ends[at] ^ 1], weights[ends[at] // 2] / pivot
                neighbours[starts[done] + at], shares[starts[done] + at] = neighbour, share
                pivots[neighbour] += share * pivots[node]
            _relink(graph, ends, tails, count, pivot, starts[done])
            pivots[node] = pivot if count else 0.0
            order[waiting], order[done], starts[done + 1] = order[done], node, starts[done] + count
            done += 1
        if 8 * (done - before) < len(order) - before:  # so that the sweeps together take linear time
            most += 1 + most // 4


@inlined
def _attach(graph: Array, end: int, node: int) -> None:
    nodes, _, following, firsts, degrees = graph
    nodes[end], following[end], firsts[node] = node, firsts[node], end
    degrees[node] += 1


@inlined
def _cut(graph: Array, end: int) -> None:
    """The link stays in the list of the node at its other end, with no weight."""
    nodes, weights, _, _, degrees = graph
    weights[end // 2] = 0.0
    degrees[nodes[end ^ 1]] -= 1


@jit
def _gather(graph: Array, node: int, places: Array, ends: Array) -> int:
    """Merge a node's links to one for each neighbour, and put their ends in `ends`, lightest first."""
    nodes, weights, following, firsts, _ = graph
    count, end = 0, firsts[node]
    while end >= 0:
        neighbour = nodes[end ^ 1]
        if weights[end // 2] > 0 and places[neighbour] < 0:
            places[neighbour], ends[count] = count, end
            count += 1
        elif weights[end // 2] > 0:
            weights[ends[places[neighbour]] // 2] += weights[end // 2]
            _cut(graph, end)
        end = following[end]
    for at in range(count):
        places[nodes[ends[at] ^ 1]] = -1

    gap = count
    while gap > 1:  # Shell's sort
        gap = gap // 3 + 1 if gap > 2 else 1
        for at in range(gap, count):
            end, place = ends[at], at
            while place >= gap and weights[ends[place - gap] // 2] > weights[end // 2]:
                ends[place] = ends[place - gap]
                place -= gap
            ends[place] = end
    return count


@jit
def _relink(graph: Array, ends: Array, tails: Array, count: int, pivot: float, draws: int) -> None:
    """Move each link's end to a later neighbour, chosen in proportion to its weight. `tails` sums those weights."""
    nodes, weights, _, _, _ = graph
    if count == 3:  # A triangle takes no more links than it replaces, so it needs no draw.
        a, b, c = weights[ends[0] // 2], weights[ends[1] // 2], weights[ends[2] // 2]
        for at, other in enumerate((b, c, a)):
            weights[ends[at] // 2] *= other / pivot
            _attach(graph, ends[at], nodes[ends[(at + 1) % 3] ^ 1])
        return
    for at in range(count - 1):
        drawn = draw(draws + at) * tails[at + 1]
        low, high = at + 1, count - 1
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if tails[middle] > drawn else (low, middle - 1)
        weights[ends[at] // 2] *= tails[at + 1] / pivot
        _attach(graph, ends[at], nodes[ends[low] ^ 1])
    if count:
        _cut(graph, ends[count - 1])


@kernel
def solve(
    pivots: Doubles1,
    order: Integers1,
    starts: Integers1,
    neighbours: Integers1,
    shares: Doubles1,
    x: Doubles2,
) -> None:
    """In place, for nodes × columns. The last node of each linked set is held at 0."""
    for step in range(len(order)):
        node = order[step]
        for at in range(starts[step], starts[step + 1]):
            for c in range(x.shape[1]):
                x[neighbours[at], c] += shares[at] * x[node, c]
    for step in range(len(order) - 1, -1, -1):
        node = order[step]
        for c in range(x.shape[1]):
            x[node, c] = x[node, c] / pivots[node] if pivots[node] > 0 else 0.0
        for at in range(starts[step], starts[step + 1]):
            for c in range(x.shape[1]):
                x[node, c] += shares[at] * x[neighbours[at], c]
