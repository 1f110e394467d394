"""Run kernels on ordinary threads, since Numba's own are unsafe under fork and concurrent callers."""

import contextlib
import functools
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Result = TypeVar("Result")
THREADED_BLAS_FROM = 1500  # columns; with fewer its threads gain little, and on a busy machine cost tenfold
SHARED_FROM = 48  # columns; from here threads share one long batch, since a batch costs much besides its rows
_CELLS_IN_A_SHARE = 1 << 19  # of a narrower batch; fewer take less time than waking a thread
_CORES = os.cpu_count() or 1
_BYTES_AHEAD, _BATCH_BYTES = 384 << 20, 16 << 20


def thread_count() -> int:
    setting = os.environ.get("COMOMENT_THREADS", "")
    if setting.isdecimal() and int(setting) > 0:
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def row_shares(rows: int, width: int) -> list[tuple[int, int]]:
    """The ranges in which threads share a batch. They depend on the machine, never on the threads in use."""
    if width >= SHARED_FROM:
        count = min(_CORES, rows // max(width, 1024))
    else:
        # A long narrow batch has several for each thread, so that a thread that is held up does fewer.
        most = rows * width // _CELLS_IN_A_SHARE
        count = min(most, _CORES * min(max(most // (2 * _CORES), 1), 4))
    if count < 2:
        return [(0, rows)]
    starts = [rows * share // count // 64 * 64 for share in range(count)]
    return list(itertools.pairwise([*starts, rows]))


@functools.cache
def _pool(threads: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, thread_name_prefix="comoment")


@functools.cache
def keep_freed_memory() -> None:
    """Have each batch reuse the last one's memory, since fetching fresh pages can take longer than the work.

    glibc gives freed memory back to the system once it passes twice the largest block that was ever freed
    (see M_MMAP_THRESHOLD in mallopt(3)). So free a block as large as a batch. Untouched, it costs nothing.
    """
    np.empty(_BATCH_BYTES, np.uint8)


class _OneBlasThread:
    """Holds BLAS to one thread, whose idle threads would otherwise spin on the cores that ours need.

    The setting is the whole process's, so the last caller to leave restores it.
    """

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            self._limit = self._limit or _blas().limit(limits=1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers = max(self._callers - 1, 0)
            if self._limit and not self._callers:
                self._limit = self._limit.restore_original_limits()

    def after_fork(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self.__exit__()


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_one_blas_thread = _OneBlasThread()
if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_one_blas_thread.after_fork)


def one_blas_thread(wanted: bool = True) -> contextlib.AbstractContextManager[None]:
    return _one_blas_thread if wanted else contextlib.nullcontext()


def in_order(jobs: Iterable[Callable[[], Result]], bytes_each: int = 0) -> Iterator[Result]:
    """Yield each job's result in turn, with a bounded number running ahead: fewer, if each takes much memory.

    The caller is one of the threads: instead of waiting, it takes a job that no helper has started.
    """
    jobs = iter(jobs)
    first = list(itertools.islice(jobs, 2))
    if len(first) == 2:
        keep_freed_memory()
    room = _BYTES_AHEAD // max(bytes_each, 1)
    if len(first) < 2 or room < 2 or (threads := thread_count()) == 1:
        yield from (job() for job in itertools.chain(first, jobs))
        return
    pool, jobs = _pool(threads - 1), itertools.chain(iter(first), jobs)
    del first  # a job holds its batch
    queue: deque[tuple[Future[Result], Callable[[], Result]]] = deque()
    try:
        for job in jobs:
            queue.append((pool.submit(job), job))
            while queue and (len(queue) > min(2 * threads, room - 1) or queue[0][0].done()):
                yield from _advance(queue)
        while queue:
            yield from _advance(queue)
    finally:
        for future, _ in queue:
            future.cancel()


def run_all(jobs: Iterable[Callable[[], None]]) -> None:
    for _ in in_order(jobs):
        pass


def _advance(queue: "deque[tuple[Future[Result], Callable[[], Result]]]") -> Iterator[Result]:
    """Yield the first result if it is ready or there is nothing else to do; otherwise do one job."""
    if not queue[0][0].done():
        for place, (future, job) in enumerate(queue):
            if future.cancel():
                queue[place] = own, _ = type(future)(), job
                try:
                    own.set_result(job())
                except Exception as error:  # raised in its turn, so that the earliest fault is the one named
                    own.set_exception(error)
                return
    yield queue.popleft()[0].result()
