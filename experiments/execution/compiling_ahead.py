"""Has idle cores compile for later runs, while this process compiles for the present one.

The code reaches this process through the cache on disk, so a helper that fails costs only time.
"""

import contextlib
from collections.abc import Iterator

from regretlab.experiments.execution.packing import packed, unpacked
from regretlab.experiments.execution.parent_watch import exit_with_parent, parent_pipe
from regretlab.experiments.execution.tasks import Task
from regretlab.experiments.plugins.opened_files import unwatched
from regretlab.experiments.storage.store import Store
from regretlab.simulator.jit.compiling import while_compiling

_MOST_HELPERS = 3  # each starts a whole run, and needs its memory


def first_of_each_kind(tasks: list[Task]) -> list[int]:
    """The numbers of the tasks that are the first with their world, user and learner."""
    first: dict[tuple[object, ...], int] = {}
    for number, task in enumerate(tasks):
        components = task.run.configuration.components.values()
        first.setdefault((type(task.environment), *(id(one.maker) for one in components)), number)
    return list(first.values())


@contextlib.contextmanager
def compiling_ahead(tasks: list[Task], store: Store) -> Iterator[None]:
    """Helpers start only once something has to be compiled, and work from the last task back."""
    later = [tasks[number] for number in first_of_each_kind(tasks)[:0:-1]]
    later = [task for task in later if task.load_code]

    def start_helpers(is_compiling: bool) -> None:
        if not later:
            return
        from joblib import cpu_count
        from joblib.externals.loky import ProcessPoolExecutor

        if size := min(len(later), cpu_count() - 1, _MOST_HELPERS):
            with unwatched():
                helpers = ProcessPoolExecutor(
                    size, initializer=exit_with_parent, initargs=parent_pipe()[:1]
                )
                held.callback(helpers.shutdown, kill_workers=True)
                for task in packed(later, store):
                    helpers.submit(_load_code, task)
        later.clear()

    with contextlib.ExitStack() as held, while_compiling(start_helpers):
        yield


def _load_code(packed_task: bytes) -> None:
    task = unpacked(packed_task)
    assert task.load_code
    task.load_code(task.run, task.environment)
