"""Builds tasks. A `Task` is a run with its loaded data and the function that executes it."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from regretlab.environments.protocols import Environment, EnvironmentConfig
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.grid import Run
from regretlab.experiments.execution.compatibility import check_compatibility
from regretlab.experiments.execution.memory import feedback_memory
from regretlab.experiments.execution.progress import OnProgress
from regretlab.experiments.execution.run_context import run_context
from regretlab.experiments.execution.running import env_config_of, execute, start
from regretlab.experiments.execution.saving import by_value
from regretlab.experiments.execution.tracebacks import Failure
from regretlab.experiments.plugins.compiling import with_python_fallback
from regretlab.experiments.plugins.failures import explain
from regretlab.experiments.storage.kinds import LEARNER
from regretlab.experiments.storage.store import Store
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError, RunError

Advance = Callable[[float], None]  # a progress callback, given the work done since its last call
# Plays a run in its environment, and writes its files into an empty folder. The folder's `Kind`
# says where each suffix then goes.
Play = Callable[[Run, Any, Path, OnProgress], None]


class Task(NamedTuple):
    play: Play
    run: Run
    environment: Any
    size: float  # the total work that `play` reports as its progress
    load_code: Callable[[Run, Any], None] | None = None  # compiles ahead what `play` needs
    memory: float = 0.0  # bytes that the run will come to need for its late feedback


class Outcome(NamedTuple):
    number: int  # of the task
    failure: Failure | None = None


def play_steps(
    store: Store | None, run: Run, environment: Environment, draft: Path, advance: OnProgress
) -> None:
    learner_file = (
        draft / f"learner{LEARNER}" if run.configuration.execution.save_learners else None
    )
    told = 0.0

    def count(steps: float, *regrets: float) -> None:
        nonlocal told
        told += steps
        advance(steps, *regrets)

    def play() -> None:
        count(-told)
        with (draft / "steps.parquet").open("wb") as sink:
            execute(run, environment, sink, count, store, learner_file)

    with_python_fallback(play, run.configuration.compiles)


def online_tasks(runs: list[Run], store: Store | None) -> list[Task]:
    """Make a task of each run, loading each data source once and refusing what cannot run.

    `store` is for checkpoints.
    """
    environments: dict[int, Environment] = {}
    described: dict[tuple[int, EnvironmentConfig], Any] = {}
    requests: dict[str, int] = {}
    memory: dict[str, float] = {}
    for run in runs:
        configuration, data_source = run.configuration, id(run.configuration.data_source)
        if configuration.id in requests:
            continue
        if data_source not in environments:
            environments[data_source] = configuration.data_source.load()
        key = data_source, env_config_of(run)
        if key not in described:
            with run_context(configuration):
                episode = _first_episode(
                    environments[data_source], key[1], configuration.data_source.world
                )
            described[key] = episode.spec, episode.n_requests
        spec, requests[configuration.id] = described[key]
        if configuration.settings.warm_up >= requests[configuration.id]:
            raise InputError(f"the warm-up leaves none of the {requests[configuration.id]} steps")
        check_compatibility(configuration, spec)
        memory[configuration.id] = feedback_memory(
            run, environments[data_source], spec, requests[configuration.id]
        )
        if configuration.compiles:
            # This fills the cache for all workers.
            with contextlib.suppress(RunError):  # a fault is for the runs to report
                load_code(run, environments[data_source])
    return [
        Task(
            functools.partial(play_steps, store),
            run,
            environments[id(run.configuration.data_source)],
            requests[run.configuration.id],
            None if any(one.code for one in run.configuration.components.values()) else load_code,
            memory[run.configuration.id],
        )
        for run in runs
    ]


def load_code(run: Run, environment: Environment) -> None:
    """Compile the run's code, or load it from the cache, without playing a step."""

    def load() -> None:
        with run_context(run.configuration):
            start(run, environment.new_episode(env_config_of(run))).load_code()

    with_python_fallback(load, run.configuration.compiles)


def _first_episode(
    environment: Environment, env_config: EnvironmentConfig, world: Component
) -> Episode:
    try:
        return environment.new_episode(env_config)
    except Exception as error:
        if not world.code or isinstance(error, InputError):
            raise
        raise InputError(f"{world.label} gives no query: {explain(error)}") from error


def plug_ins_by_value(tasks: list[Task]) -> contextlib.AbstractContextManager[None]:
    """Have cloudpickle include the plug-ins' code, since a worker cannot import it."""
    codes = {one.code for task in tasks for one in task.run.configuration.components.values()}
    return by_value(name for code in codes if code for name in code.own_modules)
