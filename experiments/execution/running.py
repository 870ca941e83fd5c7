"""Plays one run, wherever that happens: here, in a worker process or on a cluster."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.dynamics.population import Population
from regretlab.environments.protocols import Environment, EnvironmentConfig
from regretlab.environments.users.alpha import Alpha
from regretlab.experiments.config.grid import Configuration, Run
from regretlab.experiments.config.settings import MAX_STEPS
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.storage.recording import TRACE_FIELD, Recorder, schema_of
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.components import describe, started
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.protocols import EnvironmentSpec
from regretlab.simulator.rng import generator
from regretlab.simulator.simulation import Conditions, Simulation
from regretlab.simulator.timeline import Delivery
from regretlab.simulator.trace import Trace

_METHODS = {"user": ("answer",), "learner": ("score", "learn"), "measure": ("measure",)}


def env_config_of(run: Run) -> EnvironmentConfig:
    given = run.configuration.settings
    env_config = EnvironmentConfig(
        seed=run.seed,
        steps=given.steps or MAX_STEPS,
        k=given.k,
        gain=given.gain,
        population=Population(given.people, given.visit, given.think) if given.people else None,
    )
    if not given.drift:
        return env_config
    if given.drift_at is None and callable(
        getattr(run.configuration.data_source.world.maker, "arrivals", None)
    ):
        raise InputError("a world with its own `arrivals` has no known halfway; give `drift_at`")
    begins = env_config.halfway if given.drift_at is None else given.drift_at
    return dataclasses.replace(env_config, drift=Drift(given.drift, begins, given.drift_over))


def start(run: Run, episode: Episode, trace: Trace | None = None) -> Simulation:
    configuration, given = run.configuration, run.configuration.settings
    delivery = Delivery(given.delay, given.delay_shape, given.loss, given.refresh)
    conditions = Conditions(run.seed, delivery, given.patience, given.expects)
    measures = {one.label: one.make() for one in configuration.measures}
    measures |= {TRACE_FIELD: trace} if trace else {}
    user, learner = configuration.make_user(), configuration.learner.make()
    return Simulation(episode, user, learner, conditions, measures)


def check_pairing(configuration: Configuration, spec: EnvironmentSpec) -> None:
    """Let the settings and the components refuse a world before anything runs."""
    schema_of(configuration)
    for name in ("patience", "alpha_spread", "noise_spread"):
        if getattr(configuration.settings, name) and "users" not in spec.offers:
            raise InputError(f"the setting `{name}` needs a population: give `people` too")
    user = configuration.make_user()
    for title, component in configuration.components.items():
        role = title.split()[0]
        if role == "world":
            continue
        config = user if role == "user" else component.make()
        try:
            state = started(
                config, describe(spec, user) if role == "learner" else spec, generator(0, title)
            )
        except InputError as error:
            raise InputError(f"{component.label} cannot run here: {error}") from error
        except Exception:  # any other fault is for its own runs to report
            continue
        for method in _METHODS[role]:
            if not hasattr(state, method):
                raise InputError(f"{component.label} is no {role}: it has no `{method}` method")


def _is_bounded(configuration: Configuration) -> bool:
    """The perceptron's bound needs one α, an update after each step, and all steps recorded."""
    given, learner = configuration.settings, configuration.learner
    return (
        configuration.user.maker is Alpha
        and learner.maker is Perceptron
        and learner.make().batch == 1
        and not any((given.alpha_spread, given.delay, given.loss, given.refresh, given.warm_up))
    )


def execute(
    run: Run,
    environment: Environment,
    sink: BinaryIO,
    advance: Callable[[int], None] = lambda steps: None,
) -> None:
    """Write the run to `sink`, telling `advance` of the steps as they are played."""
    trace = Trace() if run.configuration.trace else None
    with one_thread():
        episode = environment.new_episode(env_config_of(run))
        simulation = start(run, episode, trace)
    # Once more, for the libraries that `start` has imported.
    with one_thread(), contextlib.closing(Recorder(run, episode, sink, trace)) as recorder:

        def record(steps: np.ndarray) -> None:
            recorder.record(steps)
            advance(len(steps))

        simulation.run(record)
        began = time.perf_counter()
        recorder.flush()
        if not recorder.recorded:
            raise RunError("every user gave up, or the arrivals ended, during the warm-up")
        user, drift = run.configuration.make_user(), env_config_of(run).drift
        notes = [*environment.notes, *(user.notes(episode.spec) if hasattr(user, "notes") else ())]
        if drift and drift.at > recorder.last_time:
            notes.append(f"A run ended before tastes began to drift, at second {drift.at:g}.")
        recorder.finish(
            {
                "means": {name: total / recorder.recorded for name, total in recorder.sums.items()},
                "offers": sorted(episode.spec.offers),
                "is_random": simulation.is_random,
                "configuration": run.configuration.id,
                "requests": simulation.timeline.issued,
                "steps": recorder.recorded,
                "seconds": simulation.seconds + time.perf_counter() - began,
                "test_curve": list(simulation.test_ndcg.items()),
                "bound_scale": episode.bound_scale if _is_bounded(run.configuration) else None,
                "drift_seconds": drift and [drift.at, drift.at + drift.over],
                "notes": notes,
            }
        )
