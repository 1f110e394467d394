"""Run kernels on ordinary threads, since Numba's own are unsafe under fork and concurrent callers."""

import functools
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Result = TypeVar("Result")


def thread_count() -> int:
    setting = os.environ.get("COMOMENT_THREADS", "")
    if setting.isdecimal() and int(setting) > 0:
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(threads: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, thread_name_prefix="comoment")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def in_order(jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Yield each job's result in turn, with a bounded number running ahead. Jobs must not call this."""
    jobs = iter(jobs)
    first = list(itertools.islice(jobs, 2))
    if len(first) < 2 or (threads := thread_count()) == 1:
        yield from (job() for job in itertools.chain(first, jobs))
        return
    running: deque[Future[Result]] = deque(_pool(threads).submit(job) for job in first)
    del first  # a job holds its batch
    try:
        for job in jobs:
            running.append(_pool(threads).submit(job))
            while running and (len(running) > 2 * threads or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
