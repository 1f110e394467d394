"""Cover the lower triangle of a block's exact products with tiles."""

from typing import Any

from comoment._numerics.kernels import tiles
from comoment._numerics.kernels.fetch import advanced, two_streams
from comoment._numerics.kernels.lanes import WIDE, Array, inlined, jit

_BAND = 128  # columns of a block that stay in the second-level cache while the others pass by


@inlined
def early_eighths(k: int) -> int:
    """How much of a later block to fetch during staging. With many columns the tiles have time for most."""
    return 3 if k <= 4 else 1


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
    """Add the block's sums and products to `sums`. The first tiles share the fetching of a later block.

    `family` has an entry for each four columns. Those of one family belong to different levels of one
    category, so their products are zero.
    """
    k = len(sums) - 1
    early = 0 if two_words else 8 * early_eighths(k)
    turn, tiles_per_pair = (0, early), (k + 3) // 4
    for band in range(0, k, _BAND):
        for top in range(band, k, 4):
            for left in range(band, min(band + _BAND, top + 1), 4):
                if left < top and family[top // 4] >= 0 and family[top // 4] == family[left // 4]:
                    continue
                if WIDE and left < top and top + 4 <= k and not two_words:
                    for j in range(left, left + 4, 2):
                        following = advanced(turn, early, (tiles_per_pair + 1) // 2)
                        tiles.tall(
                            block, bounds, sums, top, j, rows, two_streams(plan, next_row, turn, following)
                        )
                        turn = following
                    continue
                for i in range(top, min(top + 4, k), 2):
                    for j in range(left, min(left + 4, i + 1), 2):
                        following = advanced(turn, early, tiles_per_pair)
                        job = (block, bounds, sums, i, j, rows, two_streams(plan, next_row, turn, following))
                        if two_words:
                            _tile_in_two_words(job, j < i, i + 1 < k)
                        else:
                            _tile(job, j < i, i + 1 < k)
                        turn = following


@inlined
def _tile(job: Any, is_below_diagonal: bool, has_two_rows: bool) -> None:
    if is_below_diagonal and has_two_rows:
        tiles.square(*job)
    elif is_below_diagonal:
        tiles.edge(*job)
    elif has_two_rows:
        tiles.diagonal(*job)
    else:
        tiles.corner(*job)


@inlined
def _tile_in_two_words(job: Any, is_below_diagonal: bool, has_two_rows: bool) -> None:
    if is_below_diagonal and has_two_rows:
        tiles.square2(*job)
    elif is_below_diagonal:
        tiles.edge2(*job)
    elif has_two_rows:
        tiles.diagonal2(*job)
    else:
        tiles.corner2(*job)
