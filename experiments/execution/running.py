"""Plays one run, wherever that happens: here, in a worker process or on a cluster."""

import contextlib
import time
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.dynamics.population import Population
from regretlab.environments.protocols import Environment, EnvironmentConfig
from regretlab.environments.users.alpha import Alpha
from regretlab.experiments.config.grid import Configuration, Run
from regretlab.experiments.config.settings import MAX_STEPS
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.storage.recording import Recorder
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.protocols import EnvironmentSpec
from regretlab.simulator.rng import generator
from regretlab.simulator.simulation import Conditions, Simulation, describe, start_learner
from regretlab.simulator.timeline import Delivery

_METHODS = {"user": ("answer",), "learner": ("score", "learn")}


def env_config_of(run: Run) -> EnvironmentConfig:
    given = run.configuration.settings
    steps = given.steps or MAX_STEPS
    begins = steps / 2 if given.drift_at is None else given.drift_at
    return EnvironmentConfig(
        seed=run.seed,
        steps=steps,
        k=given.k,
        gain=given.gain,
        population=Population(given.people, given.visit, given.think) if given.people else None,
        drift=Drift(given.drift, begins, given.drift_over) if given.drift else None,
    )


def start(run: Run, episode: Episode) -> Simulation:
    configuration, given = run.configuration, run.configuration.settings
    delivery = Delivery(given.delay, given.delay_shape, given.loss, given.refresh)
    conditions = Conditions(run.seed, delivery, given.patience, given.expects)
    return Simulation(episode, configuration.make_user(), configuration.learner.make(), conditions)


def check_pairing(configuration: Configuration, spec: EnvironmentSpec) -> None:
    """Let the user and the learner refuse a world before anything runs."""
    user = configuration.make_user()
    starts: dict[str, Callable[[], Any]] = {
        "user": lambda: user.start(spec, generator(0, "user")) or user,
        "learner": lambda: start_learner(configuration.learner.make(), describe(spec, user), 0),
    }
    for role, attempt in starts.items():
        label = configuration.components[role].label
        try:
            started = attempt()
        except InputError as error:
            raise InputError(f"{label} cannot run here: {error}") from error
        except Exception:  # any other fault is for its own runs to report
            continue
        for method in _METHODS[role]:
            if not hasattr(started, method):
                raise InputError(f"{label} is no {role}: it has no `{method}` method")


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
    with one_thread():
        episode = environment.new_episode(env_config_of(run))
        simulation = start(run, episode)
    # Once more, for the libraries that `start` has imported.
    with one_thread(), contextlib.closing(Recorder(run, episode, sink)) as recorder:

        def record(steps: np.ndarray) -> None:
            recorder.record(steps)
            advance(len(steps))

        simulation.run(record)
        began = time.perf_counter()
        recorder.flush()
        if not recorder.recorded:
            raise RunError("every user gave up during the warm-up")
        user, drift = run.configuration.make_user(), env_config_of(run).drift
        notes = [*environment.notes, *(user.notes(episode.spec) if hasattr(user, "notes") else ())]
        if drift and drift.at > recorder.last_time:
            notes.append(f"A run ended before tastes began to drift, at second {drift.at:g}.")
        recorder.finish(
            {name: total / recorder.recorded for name, total in recorder.sums.items()}
            | {
                "configuration": run.configuration.id,
                "requests": episode.n_requests,
                "steps": recorder.recorded,
                "seconds": simulation.seconds + time.perf_counter() - began,
                "test_curve": list(simulation.test_ndcg.items()),
                "bound_scale": episode.bound_scale if _is_bounded(run.configuration) else None,
                "drift_seconds": drift and [drift.at, drift.at + drift.over],
                "notes": notes,
            }
        )
