"""Progress bars on standard error, drawn only on a terminal and only once work proves long."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import TypeVar

Step = TypeVar("Step")

PATIENCE_SECONDS = 0.4
_FRAME_SECONDS = 0.2


@dataclass(eq=False)
class Task:
    description: str
    total: int | None
    done: int = 0
    started: float = field(default_factory=time.monotonic)


_under_way: list[Task] = []


@contextmanager
def working(description: str, total: int | None = None) -> Iterator[Task]:
    """Show a bar for this work, beneath those of the work that it is part of.

    A thread draws them, so that they appear even while one long step runs.
    """
    task, finished, drawing = Task(description, total), Event(), None
    if not _under_way and sys.stderr and sys.stderr.isatty():
        drawing = Thread(target=_draw, args=(finished,), daemon=True)
        drawing.start()
    _under_way.append(task)
    try:
        yield task
    finally:
        with suppress(ValueError):
            _under_way.remove(task)
        if drawing:
            _under_way.clear()  # A traceback may keep an unfinished `track` alive.
            finished.set()
            drawing.join()


def track(steps: Iterable[Step], description: str, total: int | None = None) -> Iterator[Step]:
    """Yield the steps, showing how many are done."""
    with working(description, len(steps) if isinstance(steps, Sized) else total) as task:
        for step in steps:
            yield step
            task.done += 1


def _draw(finished: Event) -> None:
    if finished.wait(PATIENCE_SECONDS):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    console = Console(stderr=True)
    with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:
        while not finished.is_set():
            bars = Table.grid(padding=(0, 1))
            for task in tuple(_under_way):
                if (seconds := time.monotonic() - task.started) >= PATIENCE_SECONDS:
                    bar = ProgressBar(task.total, task.done, width=30)
                    bars.add_row(task.description, bar, f"{seconds:.0f} s")
            live.update(bars, refresh=True)
            finished.wait(_FRAME_SECONDS)
