"""How much more memory this process may take."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def spare_bytes() -> float:
    """Under the least of the machine's memory, its container's and its `ulimit`. Infinite if none is known."""
    return min(_spare_under_each_cap(), default=float("inf"))


def _spare_under_each_cap() -> Iterator[int]:
    if not hasattr(os, "sysconf"):
        return
    import resource

    page, mapped, resident, data = os.sysconf("SC_PAGE_SIZE"), 0, 0, 0
    with contextlib.suppress(OSError):
        mapped, resident, _, _, _, data, _ = (
            page * int(n) for n in Path("/proc/self/statm").read_text().split()
        )
    yield page * os.sysconf("SC_PHYS_PAGES") - resident
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # it is absent, or says "max"
            yield int(Path(path).read_text()) - resident
    for kind, used in (resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data):
        if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield cap - used
