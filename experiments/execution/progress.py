"""Progress bars and status lines. A bar reads an array of counters that the tasks update."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np
from rich.console import Console, RenderableType
from rich.progress import Progress, TimeElapsedColumn
from rich.text import Text

from regretlab.simulator.jit.compiling import while_compiling

SECONDS_UNTIL_ADVICE = 5.0


def status_console(shown: bool) -> Console:
    return Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)


# The rows of the counters, which have a column for each task.
DONE, _COMPILING, _FIRST_REGRET = range(3)
REGRETS = {"utility_regret": "utility regret", "dcg_regret": "DCG regret"}  # the further rows
_MOST_LINES = 8


class OnProgress(Protocol):
    def __call__(self, work: float, /, *regrets: float) -> None:
        """Report the work done since the last call and, in a run of steps, its `REGRETS` so far."""


def new_counters(n_tasks: int) -> np.ndarray:
    return np.vstack([np.zeros((_FIRST_REGRET, n_tasks)), np.full((len(REGRETS), n_tasks), np.nan)])


@contextlib.contextmanager
def status(console: Console, title: str) -> Iterator[None]:
    with console.status(title) as shown, while_compiling(lambda on: shown.update(_of(title, on))):
        yield


class Bar(Progress):
    """A progress bar that reads the counters at each redraw, so any process can move it."""

    def __init__(self, console: Console, title: str, counters: np.ndarray, total: float) -> None:
        self._counters, self.title = counters, title
        self.names: Sequence[str] = ()  # of the tasks, to show the regrets of those under way
        columns = *Progress.get_default_columns(), TimeElapsedColumn()
        super().__init__(*columns, console=console, disable=console.quiet)
        self.add_task(title, total=total)

    def get_renderables(self) -> Iterable[RenderableType]:
        done, compiling = self._counters[:_FIRST_REGRET].sum(axis=1)
        for task in self.task_ids:
            self.update(task, completed=float(done), description=_of(self.title, compiling))
        yield from super().get_renderables()
        regrets = np.array(self._counters[_FIRST_REGRET:, : len(self.names)])
        for number in np.flatnonzero(np.isfinite(regrets).any(axis=0))[:_MOST_LINES]:
            known = zip(REGRETS.values(), regrets[:, number])
            means = ", ".join(f"{title} {mean:.3g}" for title, mean in known if np.isfinite(mean))
            yield Text(f"{self.names[number]} so far: {means}")


@contextlib.contextmanager
def counting(counters: np.ndarray, number: int) -> Iterator[OnProgress]:
    """Yield the function by which task `number` reports progress, and flag when it compiles."""

    def advance(work: float, *regrets: float) -> None:
        counters[DONE, number] += work
        counters[_FIRST_REGRET : _FIRST_REGRET + len(regrets), number] = regrets

    set_done(counters, number, 0)  # a worker that died may have begun it
    with while_compiling(functools.partial(counters[_COMPILING].put, number)):
        yield advance


def set_done(counters: np.ndarray, number: int, work: float) -> None:
    """Say how far a task has come that is not under way."""
    counters[:, number] = work, False, *[np.nan] * len(REGRETS)


@contextlib.contextmanager
def training_bar(shown: bool) -> Iterator[tuple[Callable[[str], None], OnProgress]]:
    """Gives a function that prints a note, and one that adds a share of the work to the bar."""
    console, counters = status_console(shown), new_counters(1)
    with Bar(console, "Training", counters, 1), counting(counters, 0) as advance:
        yield lambda text: console.print(f"Note: {text}", soft_wrap=True), advance


@contextlib.contextmanager
def advising(console: Console, advice: str, done: np.ndarray) -> Iterator[None]:
    """Give the advice, if there is any, once the work has been under way for some seconds."""
    is_over = threading.Event()

    def advise() -> None:
        while not (done.any() or is_over.wait(0.1)):  # until then, code is being compiled
            pass
        if not is_over.wait(SECONDS_UNTIL_ADVICE):
            console.print(advice, soft_wrap=True)

    adviser = threading.Thread(target=advise if advice else None, daemon=True)
    adviser.start()
    try:
        yield
    finally:
        is_over.set()
        adviser.join()


def _of(title: str, is_compiling: bool) -> str:
    return f"{title} (compiling)" if is_compiling else title
