"""Compiles, in helper processes on idle cores, code that this run and later ones will need.

The code reaches this process through the cache on disk, so a helper that fails costs only time.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cloudpickle

from regretlab.environments.readers.in_memory import InMemory
from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.data_sources import DataSource
from regretlab.experiments.config.grid import Run
from regretlab.experiments.execution.helper import serve
from regretlab.experiments.execution.packing import packed, unpacked
from regretlab.experiments.execution.parent_watch import parent_pipe
from regretlab.experiments.execution.tasks import Task, load_code
from regretlab.experiments.plugins.opened_files import unwatched
from regretlab.experiments.storage.store import Store
from regretlab.simulator.jit.compiling import while_compiling
from regretlab.simulator.jit.side_by_side import Part, ask_for_help, start_compiler
from regretlab.simulator.rehearsal import compile_loop_for_matrices

_MOST_HELPERS = 3  # each may start a whole run, and needs its memory


class _Helpers:
    """The helper processes. They start at the first compilation, to be ready for later work.

    This is not a loky pool, which prints a traceback if it is killed with calls still waiting.
    """

    def __init__(self) -> None:
        self._processes: list[Any] = []
        self._has_started = False
        self.first_call: Callable[[], None] = start_compiler

    def start(self, is_compiling: bool = True) -> None:
        if self._has_started:
            return
        from joblib import cpu_count
        from joblib.externals.loky.backend import get_context

        self._has_started, context = True, get_context("loky")
        with unwatched(), contextlib.suppress(Exception):  # as where there are no semaphores
            if size := min(cpu_count() - 1, _MOST_HELPERS):
                self._calls = context.Queue()
                self._calls.cancel_join_thread()
            for _ in range(size):
                process = context.Process(target=serve, args=(self._calls, parent_pipe()[0]))
                process.start()
                self._processes.append(process)
        self.submit(lambda: [self.first_call] * len(self._processes))

    def submit(self, calls: Callable[[], list[Any]]) -> None:
        """Queue the functions that `calls` returns. Without helpers, `calls` is not called."""
        self.start()
        with unwatched(), contextlib.suppress(Exception):
            for call in calls() if self._processes else ():
                self._calls.put(cloudpickle.dumps(call))

    def compile(self, parts: list[Part]) -> None:
        self.submit(lambda: [part.compile for part in parts])

    def stop(self) -> None:
        for process in self._processes:
            process.terminate()
            process.join()
        if self._processes and (feeder := self._calls._thread):
            # If this thread outlived the queue, Python might warn of leaked semaphores at its exit.
            self._calls.close()
            feeder.join(timeout=1)
        self._processes, self._has_started = [], True


_helpers = contextvars.ContextVar[_Helpers]("helpers")


@contextlib.contextmanager
def with_helpers() -> Iterator[None]:
    helpers = _Helpers()
    with contextlib.ExitStack() as held, while_compiling(helpers.start):
        held.callback(helpers.stop)
        held.callback(_helpers.reset, _helpers.set(helpers))
        held.callback(ask_for_help.reset, ask_for_help.set(helpers.compile))
        yield


def rehearse(runs: list[Run]) -> None:
    """Have the helpers compile for the first run while this process reads and prepares its data."""
    for run in runs[:1]:
        kind = run.configuration.data_source.kind
        if kind in ("query file", "synthetic queries"):
            _helpers.get().first_call = compile_loop_for_matrices
        elif kind == "log" and not run.configuration.plug_in_definitions:
            _helpers.get().first_call = partial(_compile_for_log, run)


def _compile_for_log(run: Run) -> None:
    """Compile the run's code on a tiny log, whose types are the same as the real one's."""
    import pandas as pd

    log = pd.DataFrame({"user": list("aabb"), "item": list("xyyx"), "time": range(4)})
    source = DataSource(run.configuration.data_source.world, Data(utility=False, log=InMemory(log)))
    load_code(run, source.load())


def stop_helpers() -> None:
    """Stop the helpers, since workers need the cores and share the compiling themselves."""
    _helpers.get().stop()


def first_of_each_kind(tasks: dict[int, Task]) -> list[int]:
    """The numbers of the tasks that are the first with their world, user and learner."""
    first: dict[tuple[object, ...], int] = {}
    for number, task in tasks.items():
        components = task.run.configuration.components.values()
        first.setdefault((type(task.environment), *(id(one.maker) for one in components)), number)
    return list(first.values())


def compiling_ahead(tasks: list[Task], store: Store) -> contextlib.AbstractContextManager[Any]:
    """At the first compilation, have the helpers compile later tasks' code, last task first."""
    later = [tasks[number] for number in first_of_each_kind(dict(enumerate(tasks)))[:0:-1]]
    later, helpers = [task for task in later if task.load_code], _helpers.get()

    def hand_over(is_compiling: bool) -> None:
        if later:
            helpers.submit(lambda: [partial(_load_packed, task) for task in packed(later, store)])
            later.clear()

    return while_compiling(hand_over)


def _load_packed(packed_task: bytes) -> None:
    task = unpacked(packed_task)
    assert task.load_code
    task.load_code(task.run, task.environment)
