"""Shows how far the work has come."""

from collections.abc import Iterable

import numpy as np
from rich.console import Console, RenderableType
from rich.progress import Progress, TimeElapsedColumn


def status_console(shown: bool) -> Console:
    return Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)


class Bar(Progress):
    """Reads the counters in `done` whenever it is drawn, so that any process can move it."""

    def __init__(self, console: Console, title: str, done: np.ndarray, total: float) -> None:
        self._done = done
        columns = *Progress.get_default_columns(), TimeElapsedColumn()
        super().__init__(*columns, console=console, disable=console.quiet)
        self._task = self.add_task(title, total=total)

    def retitle(self, title: str) -> None:
        self.update(self._task, description=title)

    def get_renderables(self) -> Iterable[RenderableType]:
        for task in self.task_ids:
            self.update(task, completed=float(self._done.sum()))
        return super().get_renderables()


def count(done: np.ndarray, number: int, amount: float) -> None:
    done[number] += amount
