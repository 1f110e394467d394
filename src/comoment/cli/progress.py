"""A progress bar for long reads, when standard error is a terminal."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

_PATIENCE = 0.5  # seconds of reading before a bar is worth drawing, and importing Rich for


@contextlib.contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from comoment._report.escape import terminal
    from comoment._sources.batches import watching

    bar: Any = None
    began = 0.0

    def update(source: Any, rows: int | None) -> None:
        nonlocal bar, began
        if rows is None:  # the pass is over, and the terminal is needed for the result
            if bar is not None:
                bar.stop()
            bar, began = None, 0.0
            return
        began = began or time.monotonic()
        if bar is None and time.monotonic() - began > _PATIENCE:
            bar = _start(terminal(source.label), source.expected_rows())
        if bar is not None:
            bar.update(bar.task_ids[0], completed=rows)

    try:
        with watching(update):
            yield
    finally:
        update(None, None)


def _start(label: str, total: int | None) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    name, rows = TextColumn("{task.description}", markup=False), TextColumn("{task.completed:,} rows")
    bar = Progress(
        name,
        BarColumn(),
        rows,
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(label, total=total)
    bar.start()
    return bar
