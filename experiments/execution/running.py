"""Executes one run (a configuration with a seed): simulates it, and records its results.

The same code serves in the main process, in a worker and on a cluster.
"""

import contextlib
import dataclasses
import functools
import math
import numbers
import time
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.dynamics.population import Population
from regretlab.environments.protocols import Environment, EnvironmentConfig
from regretlab.experiments.config.grid import Run
from regretlab.experiments.config.measures import step_measures
from regretlab.experiments.config.settings import MAX_STEPS, Settings
from regretlab.experiments.execution.bounds import bound_facts, measures_for_bound
from regretlab.experiments.execution.checkpoints import Checkpoints
from regretlab.experiments.execution.progress import REGRETS, OnProgress
from regretlab.experiments.execution.run_context import run_context
from regretlab.experiments.execution.saving import file_content, past_of, saved_learner
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.plugins.opened_files import unwatched
from regretlab.experiments.storage.recording import TRACE_FIELD, Recorder
from regretlab.experiments.storage.store import Store
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.adapters.attempt import current_attempt
from regretlab.simulator.components import goes_by, started
from regretlab.simulator.conditions import Conditions
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.rng import generator
from regretlab.simulator.run_measures import RUN_MEASURES, FinishedRun
from regretlab.simulator.simulation import Simulation
from regretlab.simulator.snapshot import Snapshots
from regretlab.simulator.timeline import Delivery
from regretlab.simulator.trace import Trace


def env_config_of(run: Run) -> EnvironmentConfig:
    given = run.configuration.settings
    env_config = EnvironmentConfig(
        seed=run.seed,
        steps=given.steps or MAX_STEPS,
        k=given.k,
        gain=given.gain,
        population=Population(given.people, given.visit, given.think) if given.people else None,
        follows_log=getattr(run.configuration.user.maker, "follows_log", False),
        past=past_of(run.configuration.learner.maker),
    )
    if not given.drift:
        return env_config
    if given.drift_at is None and callable(
        getattr(run.configuration.data_source.world.maker, "arrivals", None)
    ):
        raise InputError("a world with its own `arrivals` has no known halfway; give `drift_at`")
    begins = env_config.halfway if given.drift_at is None else given.drift_at
    return dataclasses.replace(env_config, drift=Drift(given.drift, begins, given.drift_over))


def delivery_of(given: Settings) -> Delivery:
    return Delivery(**_by_name(Delivery, given))


def _by_name(cls: Any, given: Settings) -> dict[str, Any]:
    """The settings that are named like fields of this dataclass."""
    names = (field.name for field in dataclasses.fields(cls))
    return {name: getattr(given, name) for name in names if hasattr(given, name)}


def start(
    run: Run, episode: Episode, trace: Trace | None = None, kind: type[Simulation] = Simulation
) -> Simulation:
    configuration, given = run.configuration, run.configuration.settings
    conditions = Conditions(run.seed, delivery_of(given), **_by_name(Conditions, given))
    measures = {one.label: one.make() for one in step_measures(configuration.measures)}
    measures |= {TRACE_FIELD: trace} if trace else {}
    measures |= measures_for_bound(configuration, episode)
    user, learner = configuration.make_user(), configuration.learner.make()
    return kind(episode, user, learner, conditions, measures)


def execute(
    run: Run,
    environment: Environment,
    sink: BinaryIO,
    advance: OnProgress = lambda *progress: None,
    store: Store | None = None,
    learner_file: Path | None = None,
) -> None:
    """Simulate the run and write its results to `sink`, reporting progress to `advance`.

    Its checkpoints go to `store` and its learner to `learner_file`, if these are given.
    """
    trace = Trace() if run.configuration.execution.trace else None
    env_config = env_config_of(run)
    with run_context(run.configuration) as context, contextlib.ExitStack() as held:
        context.opened.update(getattr(environment, "inputs", {}))
        with one_thread():
            episode = environment.new_episode(env_config)
            simulation = start(run, episode, trace)
        held.enter_context(one_thread())  # once more, for the libraries that `start` has imported
        recorder = held.enter_context(
            contextlib.closing(Recorder(run, episode, sink, trace, store))
        )

        @functools.cache
        def snapshots() -> Snapshots:
            has_data = is_compiled(episode.world)
            other_world = environment.new_episode(env_config).world if has_data else None
            return simulation.snapshots(run.configuration.plug_in_definitions, other_world)

        checkpoints = Checkpoints(store, run, simulation, recorder, context, snapshots)
        checkpoints.resume()
        told = 0

        def record(steps: np.ndarray) -> None:
            nonlocal told
            recorder.record(steps)
            checkpoints.after_batch(simulation.timeline.issued / episode.n_requests)
            advance(simulation.timeline.issued - told, *map(recorder.so_far.mean, REGRETS))
            told = simulation.timeline.issued

        try:
            simulation.run(record)
        except KeyboardInterrupt:
            recorder.so_far.write()
            raise
        began = time.perf_counter()
        recorder.flush()
        if not recorder.recorded:
            raise RunError("no step was recorded: none came after the warm-up, or none was sampled")
        facts: dict[str, Any] = _facts(run, environment, episode, env_config.drift, recorder) | {
            "requests": simulation.timeline.issued,
            "seconds": simulation.seconds + time.perf_counter() - began,
            "test_curve": list(simulation.test_ndcg.items()),
        }
        facts |= bound_facts(run.configuration, episode, simulation, recorder)
        columns = run.configuration.columns
        finished = FinishedRun.of(simulation, columns, recorder.recorded, dict(facts["means"]))
        facts["of_run"] = _measure_whole(run, episode, simulation, finished)
        if hasattr(environment, "fit_errors"):
            facts["fit_errors"] = environment.fit_errors(episode, simulation.user)
        if run.configuration.settings.sample < 1 and simulation.ranks_all:
            label = run.configuration.learner.label
            facts["notes"].append(
                f"{label} or its user needs every ranking, so `sample` spared it little."
            )
        if learner_file:
            try:
                with unwatched():
                    learner_file.write_bytes(file_content(saved_learner(run, episode, simulation)))
            except InputError as error:  # its steps are worth keeping all the same
                facts["cannot_be_saved"] = True
                facts["notes"].append(str(error))
        recorder.finish(facts | context.facts(simulation.is_random))


def _measure_whole(
    run: Run, episode: Episode, simulation: Simulation, finished: FinishedRun
) -> dict[str, float]:
    """The value of each measure of a whole run that applies to this one."""
    measures = dict(RUN_MEASURES)
    for one in run.configuration.measures:
        if hasattr(one.maker, "of_run") and one.label in simulation.measures:
            measures[one.label] = simulation.measures[one.label]
        elif hasattr(one.maker, "of_run"):
            rng = generator(run.seed, f"measure {one.label}")
            measures[one.label] = started(one.make(), episode.spec, rng)
    values = {name: m.of_run(finished) for name, m in measures.items() if hasattr(m, "of_run")}
    for name, value in values.items():
        if not (value is None or (isinstance(value, numbers.Real) and math.isfinite(value))):
            raise RunError(f"the measure {name} returned {value!r}, which is no finite number")
    return {name: float(value) for name, value in values.items() if value is not None}


def _facts(
    run: Run, environment: Environment, episode: Episode, drift: Drift | None, recorder: Recorder
) -> dict[str, Any]:
    """The metadata that is stored with the run's steps: means, sizes and notes for the user."""
    user = run.configuration.make_user()
    notes = [*environment.notes, *(user.notes(episode.spec) if hasattr(user, "notes") else ())]
    if isinstance(learner := run.configuration.learner.maker, SavedLearner):
        notes += learner.notes(episode.spec)
    if run.configuration.settings.test_steps and not episode.held_out:
        notes.append("`test_at` and `test_every` have no effect without held-out queries.")
    if drift and drift.at > recorder.last_time:
        notes.append(f"A run ended before tastes began to drift, at second {drift.at:g}.")
    return {
        "configuration": run.configuration.id,
        "means": {name: total / recorder.recorded for name, total in recorder.sums.items()},
        "offers": sorted(episode.spec.offers),
        "goes_by": goes_by(user),
        "sizes": {"items": episode.spec.n_items}
        if "catalogue" in episode.spec.offers
        else getattr(environment, "sizes", {}),
        "log_rows": episode.rows,
        "steps": recorder.recorded,
        "drift_seconds": drift and [drift.at, drift.at + drift.over],
        "notes": notes,
        "plain": current_attempt().notes,
    }
