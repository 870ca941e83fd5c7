"""Executes tasks (runs with their data) on this machine: in this process, or in workers.

Each task counts its progress in its own column of the array `counters`.
"""

import os
from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np

from regretlab.experiments.execution.compiling_ahead import (
    compiling_ahead,
    first_of_each_kind,
    stop_helpers,
)
from regretlab.experiments.execution.more_cores import Pace, WorkersWouldPay
from regretlab.experiments.execution.packing import packed, unpacked
from regretlab.experiments.execution.parent_watch import exit_with_parent, parent_pipe
from regretlab.experiments.execution.progress import counting
from regretlab.experiments.execution.tasks import Advance, Outcome, Task
from regretlab.experiments.execution.tracebacks import Failure
from regretlab.experiments.storage.store import Store
from regretlab.simulator.jit.compiling import while_compiling

_COUNTERS = "done.npy"


def in_this_process(tasks: list[Task], store: Store, counters: np.ndarray) -> Generator[Outcome]:
    with compiling_ahead(tasks, store):
        for number, task in enumerate(tasks):
            yield _attempt(number, task, store, counters)


def here_or_in_parallel(
    tasks: list[Task], store: Store, counters: np.ndarray
) -> Generator[Outcome]:
    """Start in this process, and hand the remaining tasks to workers once that is faster."""
    pace, left = Pace([task.size for task in tasks]), dict(enumerate(tasks))
    try:
        with compiling_ahead(tasks, store), while_compiling(pace.forget):
            for number, task in enumerate(tasks):
                yield _attempt(number, task, store, counters, pace.advance)
                pace.finish(left.pop(number).size)
    except WorkersWouldPay as decision:
        jobs = decision.jobs
    else:
        return
    yield from in_parallel(left, store, jobs)


def shared_counters(counters: np.ndarray, store: Store) -> np.ndarray:
    """Move the counters into a memory-mapped file, which the workers of `in_parallel` update."""
    np.save(store.scratch / _COUNTERS, counters)
    return _counters(store)


def in_parallel(tasks: dict[int, Task], store: Store, jobs: int) -> Generator[Outcome]:
    """Yield the tasks' outcomes from worker processes. A crash fails only the task at fault."""
    import joblib
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    stop_helpers()
    # Never fewer than two: joblib would run one in this process, which a crash would then end.
    jobs = max(2, min(len(tasks), joblib.effective_n_jobs(jobs)))
    waiting = dict(zip(tasks, packed(list(tasks.values()), store)))
    # Workers that begin with different learners do not all compile the same one.
    waiting = {number: waiting[number] for number in first_of_each_kind(tasks)} | waiting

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
            # The pool cannot say which task crashed, so retry singly those that may have begun.
            for suspect in list(waiting)[: 2 * jobs]:
                try:
                    yield from attempt_all([suspect])
                except TerminatedWorkerError:
                    del waiting[suspect]
                    yield Outcome(
                        suspect, Failure("its worker died: it crashed or ran out of memory")
                    )


def _attempt(
    number: int,
    task: Task,
    store: Store,
    counters: np.ndarray,
    watch: Advance = lambda work: None,
) -> Outcome:
    def advance(work: float, *regrets: float) -> None:
        count(work, *regrets)
        watch(work)

    try:
        with store.adding(task.run.id) as draft, counting(counters, number) as count:
            task.play(task.run, task.environment, draft, advance)
    except (Exception, SystemExit) as error:
        return Outcome(number, Failure.of(error))
    return Outcome(number)


def _attempt_packed(number: int, packed_task: bytes, store: Store, folder: Path) -> Outcome:
    os.chdir(folder)  # the worker may be left from an experiment that ran elsewhere
    return _attempt(number, unpacked(packed_task), store, _counters(store))


def _counters(store: Store) -> np.ndarray:
    return np.load(store.scratch / _COUNTERS, mmap_mode="r+")
