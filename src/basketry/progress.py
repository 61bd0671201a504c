"""A progress bar that appears only once the work has proved long."""

import sys
import time
from typing import Any, Self

from basketry.options import flag

_PATIENCE_SECONDS = 1.0


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """One bar for the stages of a call. `enabled=None` shows it on a terminal or in a notebook only."""

    def __init__(self, enabled: bool | None = None) -> None:
        self._enabled = _someone_is_watching() if enabled is None else flag(enabled, "progress")
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def update(self, stage: str, done: float | None = None) -> None:
        """`done` is the finished fraction of the stage, if that is known."""
        if not self._enabled or time.monotonic() - self._started < _PATIENCE_SECONDS:
            return
        if self._bar is None:
            self._bar = _start_bar()
        task = self._bar.tasks[0]
        task.total = None if done is None else 1.0
        self._bar.update(task.id, description=stage, completed=min(done or 0.0, 0.999))


def _start_bar() -> Any:
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    bar.start()
    return bar
