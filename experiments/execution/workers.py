"""Plays tasks on this machine: in this process, or in several.

Each task counts its progress in its own place of the array `done`.
"""

import functools
import os
import uuid
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from regretlab.environments.plugin.environment import PlainEnvironment
from regretlab.experiments.execution.parent_watch import exit_with_parent, parent_pipe
from regretlab.experiments.execution.progress import count
from regretlab.experiments.execution.tasks import Outcome, Task, plug_ins_by_value
from regretlab.experiments.execution.tracebacks import Failure
from regretlab.experiments.storage.store import Store

_COUNTERS = "done.npy"


def in_this_process(tasks: list[Task], store: Store, done: np.ndarray) -> Generator[Outcome]:
    for number, task in enumerate(tasks):
        yield _attempt(number, task, store, done)


def shared_counters(store: Store, size: int) -> np.ndarray:
    """The `done` that `in_parallel` counts in: a file that all processes map."""
    np.save(store.scratch / _COUNTERS, np.zeros(size))
    return _counters(store)


def in_parallel(tasks: list[Task], store: Store, jobs: int) -> Generator[Outcome]:
    import joblib
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    # Never fewer than two: joblib would run one in this process, which a crash would then end.
    jobs = max(2, min(len(tasks), joblib.effective_n_jobs(jobs)))
    files = {}  # workers map the arrays in these, so that all share one copy
    with plug_ins_by_value(tasks):
        for environment in {id(task.environment): task.environment for task in tasks}.values():
            files[id(environment)] = store.scratch / f"{uuid.uuid4().hex}.source"
            is_plug_in = isinstance(environment, PlainEnvironment)
            joblib.dump(
                cloudpickle.dumps(environment) if is_plug_in else environment,
                files[id(environment)],
            )
        waiting = {
            number: cloudpickle.dumps(task._replace(environment=files[id(task.environment)]))
            for number, task in enumerate(tasks)
        }

    def attempt_all(numbers: list[int]) -> Iterator[Outcome]:
        here = Path.cwd()
        calls = [joblib.delayed(_attempt_packed)(one, waiting[one], store, here) for one in numbers]
        parallel = joblib.Parallel(
            jobs,
            backend="loky",
            return_as="generator_unordered",
            batch_size=1,
            initializer=exit_with_parent,
            initargs=parent_pipe()[:1],
        )
        for outcome in parallel(calls):
            del waiting[outcome.number]
            yield outcome

    while waiting:
        try:
            yield from attempt_all(list(waiting))
        except TerminatedWorkerError:
            # The pool cannot say whose run it was, so those that may have begun go one by one.
            for suspect in list(waiting)[: 2 * jobs]:
                try:
                    yield from attempt_all([suspect])
                except TerminatedWorkerError:
                    del waiting[suspect]
                    yield Outcome(
                        suspect, Failure("its worker died: it crashed or ran out of memory")
                    )


def _attempt(number: int, task: Task, store: Store, done: np.ndarray) -> Outcome:
    done[number] = 0  # a worker that died may have begun it
    try:
        with store.adding(task.run.id) as draft:
            task.play(task.run, task.environment, draft, functools.partial(count, done, number))
    except (Exception, SystemExit) as error:
        return Outcome(number, Failure.of(error))
    return Outcome(number)


def _attempt_packed(number: int, packed_task: bytes, store: Store, folder: Path) -> Outcome:
    os.chdir(folder)  # the worker may be left from a sweep that ran elsewhere
    task = cloudpickle.loads(packed_task)
    task = task._replace(environment=_mapped_environment(task.environment))
    return _attempt(number, task, store, _counters(store))


def _counters(store: Store) -> np.ndarray:
    return np.load(store.scratch / _COUNTERS, mmap_mode="r+")


@functools.lru_cache(maxsize=4)
def _mapped_environment(file: Path) -> Any:
    import joblib

    environment = joblib.load(file, mmap_mode="c")  # writable, as the compiled code's types expect
    return cloudpickle.loads(environment) if isinstance(environment, bytes) else environment
