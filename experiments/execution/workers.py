"""Runs what is missing of a sweep on this machine: in this process, or in several."""

import contextlib
import functools
import os
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import cloudpickle

from regretlab.environments.plugin.world import PlainEnvironment
from regretlab.environments.protocols import Environment
from regretlab.experiments.config.grid import Run
from regretlab.experiments.execution.parent_watch import exit_with_parent, parent_pipe
from regretlab.experiments.execution.running import execute
from regretlab.experiments.plugins.failures import explain
from regretlab.experiments.storage.store import Store

# What plays a run from its source, writes it to a file and tells of its progress, like `execute`.
Play = Callable[[Run, Any, BinaryIO, Callable[[float], None]], None]


class Task(NamedTuple):
    run: Run
    environment: Any


class Outcome(NamedTuple):
    run_id: str
    failure: str | None = None


def in_this_process(
    tasks: list[Task], store: Store, advance: Callable[[float], None], play: Play = execute
) -> Iterator[Outcome]:
    for run, environment in tasks:
        yield _attempt(run, environment, store, play, advance)


def in_parallel(
    tasks: list[Task], store: Store, jobs: int, play: Play = execute
) -> Iterator[Outcome]:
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
            run.id: (cloudpickle.dumps(run), files[id(environment)]) for run, environment in tasks
        }

    def attempt_all(run_ids: list[str]) -> Iterator[Outcome]:
        here = Path.cwd()
        calls = [
            joblib.delayed(_attempt_packed)(*waiting[one], store, play, here) for one in run_ids
        ]
        parallel = joblib.Parallel(
            jobs,
            backend="loky",
            return_as="generator_unordered",
            batch_size=1,
            initializer=exit_with_parent,
            initargs=parent_pipe()[:1],
        )
        for outcome in parallel(calls):
            del waiting[outcome.run_id]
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
                    yield Outcome(suspect, "its worker died: it crashed or ran out of memory")


@contextlib.contextmanager
def plug_ins_by_value(tasks: list[Task]) -> Iterator[None]:
    """Have cloudpickle carry the plug-ins' code along, since a worker cannot import it."""
    codes = {one.code for run, _ in tasks for one in run.configuration.components.values()}
    names = {name for code in codes if code for name in code.own_modules}
    names -= cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as registrations:
        for module in (sys.modules[name] for name in names if name in sys.modules):
            cloudpickle.register_pickle_by_value(module)
            registrations.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _attempt(
    run: Run,
    environment: Environment,
    store: Store,
    play: Play,
    advance: Callable[[float], None] = lambda steps: None,
) -> Outcome:
    try:
        with store.writing(store.run_file(run.id)) as sink:
            play(run, environment, sink, advance)
    except (Exception, SystemExit) as error:
        return Outcome(run.id, explain(error))
    return Outcome(run.id)


def _attempt_packed(
    packed_run: bytes, environment_file: Path, store: Store, play: Play, folder: Path
) -> Outcome:
    os.chdir(folder)  # the worker may be left from a sweep that ran elsewhere
    return _attempt(
        cloudpickle.loads(packed_run), _mapped_environment(environment_file), store, play
    )


@functools.lru_cache(maxsize=4)
def _mapped_environment(file: Path) -> Environment:
    import joblib

    environment = joblib.load(file, mmap_mode="c")  # writable, as the compiled code's types expect
    return cloudpickle.loads(environment) if isinstance(environment, bytes) else environment
