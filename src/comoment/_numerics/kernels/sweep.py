"""Cover the lower triangle of a block's products with tiles."""

from comoment._numerics.fields import ADDRESS, BLOCK, FLOAT64, KIND, ONE, STRIDE
from comoment._numerics.kernels import tiles
from comoment._numerics.kernels.lanes import LANES, Array, address_of, inlined, jit

_BAND = 128  # columns of a block that stay in the second-level cache while the others pass by


@inlined
def early_eighths(k: int) -> int:
    """How much of a later block to fetch during staging. With many columns the tiles have time for most."""
    return 3 if k <= 4 else 1


@jit
def plan_prefetch(columns: Array, k: int, weighted: bool, plan: Array) -> None:
    """Share the reading of a later block among the first tiles. A row is (address, stride, step), twice."""
    pairs, early = (k + 1) // 2, early_eighths(k) * BLOCK
    share = min((pairs + 1) // 2, len(plan) // pairs)
    for tile in range(pairs * share):
        for side in range(2):
            c = 2 * (tile // share) + side
            if c < k and columns[c, KIND] != ONE:
                stride = columns[c, STRIDE]
                length, start = BLOCK * stride, columns[c, ADDRESS]
                if stride == 8 and columns[c, KIND] == FLOAT64 and not weighted:
                    start, length = start + early, length - early
                if stride > 8:  # a table stored by rows: each column fetches its own slice of them
                    length //= k
                    start += c * length
                plan[tile, 3 * side] = start + tile % share * length // share
                plan[tile, 3 * side + 1] = stride
                plan[tile, 3 * side + 2] = -(-length // (share * BLOCK // LANES))


@inlined
def _ahead(plan: Array, tile: int, row: int, idle: int) -> tuple[int, int, int, int]:
    if tile >= len(plan) or plan[tile, 2] == 0:
        return idle, 0, idle, 0
    step = plan[tile]
    return step[0] + row * step[1], step[2], step[3] + row * step[4] if step[5] else idle, step[5]


@jit
def sweep(
    block: Array,
    bounds: Array,
    sums: Array,
    family: Array,
    rows: int,
    two_words: bool,
    plan: Array,
    next_row: int,
) -> None:
    """Add the block's sums and products to `sums`.

    `family` has an entry for each four columns. Those of one family belong to different levels of one
    category, so their products are zero.
    """
    k, tile, idle = len(sums) - 1, 0, address_of(bounds)
    for band in range(0, k, _BAND):
        for top in range(band, k, 4):
            for left in range(band, min(band + _BAND, top + 1), 4):
                if left < top and family[top // 4] >= 0 and family[top // 4] == family[left // 4]:
                    continue
                for i in range(top, min(top + 4, k), 2):
                    for j in range(left, min(left + 4, i + 1), 2):
                        job = (block, bounds, sums, i, j, rows, _ahead(plan, tile, next_row, idle))
                        tile += 1
                        if j < i and i + 1 < k:
                            tiles.square2(*job) if two_words else tiles.square(*job)
                        elif j < i:
                            tiles.edge2(*job) if two_words else tiles.edge(*job)
                        elif i + 1 < k:
                            tiles.diagonal2(*job) if two_words else tiles.diagonal(*job)
                        else:
                            tiles.corner2(*job) if two_words else tiles.corner(*job)
