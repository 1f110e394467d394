"""Cover the lower triangle of a staged block's products with tiles, in an order that suits the caches."""

from comoment._numerics import fields as f
from comoment._numerics.kernels import plain_tiles
from comoment._numerics.kernels.fetch import advanced, two_streams
from comoment._numerics.kernels.lanes import LANES, Array, Real, address_of, inlined, jit
from comoment._numerics.kernels.plain_tiles import TALL, WIDTH

ROW = f.BLOCK + f.ALIGN  # a cache line longer than a block, so that columns do not share cache sets
EARLY = 32  # 64ths of a later block that staging fetches; the tiles fetch the rest
_BAND = 96  # columns that stay in the second-level cache while the others pass by
Tile = tuple[int, int, int]  # its first row and first column in the products, and its height
Streams = tuple[int, int, int, int]  # two to prefetch, each an address and a step


@jit
def sweep(
    staged: Array, length: int, undo: Real, wanted_before: Array, products: Array, plan: Array, next_row: int
) -> None:
    """Take a band of columns at a time: its own triangle, and then the rows below it.

    The first tiles share the fetching of a later block, two columns at a time.
    """
    size = len(products)
    tall, turn, (tiles_per_pair, _) = _tallest(size), (0, EARLY), share_of_tiles(size)
    for left in range(0, size, _BAND):
        right = min(left + _BAND, size)
        for j in range(left, right, WIDTH):
            i, group_is_wanted = j, _any_wanted(wanted_before, j, WIDTH)
            while i < right:
                height = _height(right - i, i == j, tall)
                if group_is_wanted or i == j or _any_wanted(wanted_before, i, height):
                    following = advanced(turn, EARLY, tiles_per_pair)
                    ahead, turn = two_streams(plan, next_row, turn, following), following
                    _add_tile(staged, (i, j, height), length, undo, ahead, products)
                i += height

        # A strip stays in the first-level cache as it crosses the band, and its products lie side by side.
        i, band_is_wanted = right, _any_wanted(wanted_before, left, right - left)
        while i < size:
            height = _height(size - i, False, tall)
            strip_is_wanted = _any_wanted(wanted_before, i, height)
            if strip_is_wanted or band_is_wanted:
                for j in range(left, right, WIDTH):
                    if not (strip_is_wanted or _any_wanted(wanted_before, j, WIDTH)):
                        continue
                    if turn[0] < len(plan):
                        following = advanced(turn, EARLY, tiles_per_pair)
                        ahead, turn = two_streams(plan, next_row, turn, following), following
                    else:
                        ahead = _share_of_strip(staged, i + height, (j - left) // WIDTH)
                    _add_tile(staged, (i, j, height), length, undo, ahead, products)
            i += height


@inlined
def _any_wanted(wanted_before: Array, first: int, count: int) -> bool:
    return bool(wanted_before[first + count] > wanted_before[first])


@inlined
def _share_of_strip(staged: Array, first: int, place: int) -> Streams:
    """What the tile at a place in its band fetches of the strip that starts at column `first`."""
    share = TALL * 8 * ROW // (_BAND // WIDTH)
    address = address_of(staged) + 8 * ROW * first + share * place
    return address, share // (f.BLOCK // LANES), address, 0


@inlined
def _add_tile(staged: Array, tile: Tile, length: int, undo: Real, ahead: Streams, products: Array) -> None:
    (i, j, height), stride = tile, products.strides[0]
    left = (address_of(staged) + 8 * ROW * i, 8 * ROW)
    right = (address_of(staged) + 8 * ROW * j, 8 * ROW)
    job = (left, right, (address_of(products) + stride * i + 8 * j, stride), length, undo, ahead)
    if height == TALL:
        plain_tiles.sum_tall(*job)
    elif height == WIDTH:
        plain_tiles.sum_diagonal(*job)
    elif height == 3:
        plain_tiles.sum_three(*job)
    elif height == 2:
        plain_tiles.sum_two(*job)
    else:
        plain_tiles.sum_one(*job)


@inlined
def _tallest(size: int) -> int:
    return TALL if size > 48 else 3


@inlined
def share_of_tiles(size: int) -> tuple[int, int]:
    """How many tiles fetch each two columns, so that all have a share, and how many columns they get through."""
    tiles, pairs = 0, size // 2
    for j in range(0, size, WIDTH):
        tiles += 1 + (max(size - j - WIDTH, 0) + _tallest(size) - 1) // _tallest(size)
    tiles_per_pair = max((tiles + pairs // 2) // pairs, 1)
    return tiles_per_pair, 2 * (tiles // tiles_per_pair)


@inlined
def _height(remaining: int, on_diagonal: bool, tall: int) -> int:
    """Of the next tile. A tile of one row waits for its own sums, so four rows go as two and two."""
    if on_diagonal:
        return min(remaining, WIDTH)
    if remaining >= tall and remaining != tall + 1:
        return tall
    return 2 if remaining == 4 else min(remaining, 3)
