"""Time comoment against its peers in one run, and check that each peer's answer is right."""

import gc
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from comoment._numerics.threads import thread_count

Call = Callable[[], Any]
_BUDGET = 0.6  # seconds of repeats for each contender
_ENOUGH_DIGITS = 6


class Race(NamedTuple):
    """Each call returns the figures to compare, unless ours returns None. `floor` only reads the data."""

    ours: Call
    peers: dict[str, Call]
    floor: Call | None = None
    target: float = 2.0


CASES: dict[str, Callable[[], Race]] = {}


def case(name: str, make: Callable[..., Race], *arguments: Any, **options: Any) -> None:
    CASES[name] = lambda: make(*arguments, **options)


def best_time(call: Call) -> tuple[float, Any]:
    """The least of at least two calls after a first; one that takes over five seconds is timed once."""
    gc.collect()
    time.sleep(0.2)  # lets the last contender's threads stop spinning
    times, result = [], None
    while not times or (times[0] < 5 and (len(times) < 3 or sum(times[1:]) < _BUDGET)):
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return min(times), result


def plain_read(*arrays: np.ndarray) -> Call:
    """One vectorized read of the memory, on as many threads as comoment uses."""
    pool = ThreadPoolExecutor(thread_count())
    shares = list(zip(*[np.array_split(array.ravel("K"), thread_count()) for array in arrays]))
    return lambda: list(pool.map(lambda parts: [part.max() for part in parts], shares))


def digits(found: Any, expected: Any) -> float:
    found, expected = np.ravel(np.asarray(found, float)), np.ravel(np.asarray(expected, float))
    error = np.max(np.abs(found - expected)) / np.max(np.abs(expected))
    return float(-np.log10(np.nan_to_num(max(error, 1e-17), nan=1.0)))


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


HEADING = """\
| Job | comoment | Fastest right peer | Ratio | Target | × a read | Other peers |
|---|--:|---|--:|--:|--:|---|"""


def row(name: str) -> str:
    race = CASES[name]()
    race.ours()  # may compile
    ours, expected = best_time(race.ours)
    right, wrong = {}, []
    for peer, call in race.peers.items():
        seconds, found = best_time(call)
        if expected is None or digits(found, expected) >= _ENOUGH_DIGITS:
            right[peer] = seconds
        else:
            wrong.append(f"{peer} {shown(seconds)} (wrong: {max(digits(found, expected), 0):.0f} digits)")
    fastest, *others = sorted(right, key=right.__getitem__)
    ratio = right[fastest] / ours
    floor = f"{ours / best_time(race.floor)[0]:.2f}" if race.floor else ""
    target = f"{race.target:g}×" + (" missed" if ratio < race.target else "")
    rest = ", ".join([f"{peer} {shown(right[peer])}" for peer in others] + wrong)
    cells = [name, shown(ours), f"{fastest} {shown(right[fastest])}", f"{ratio:.1f}×", target, floor, rest]
    return f"| {' | '.join(cells)} |"
