"""The check that a plain plug-in compiles, and then gives the numbers that it gives in Python."""

import dataclasses
import functools

import numpy as np

from regretlab.experiments.config.components import Component
from regretlab.experiments.conformance.learners import alike
from regretlab.experiments.conformance.synthetic_worlds import SyntheticWorld
from regretlab.experiments.plugins.compiling import with_python_fallback
from regretlab.experiments.plugins.failures import explain
from regretlab.simulator.adapters.attempt import current_attempt
from regretlab.simulator.conditions import Conditions
from regretlab.simulator.errors import RunError
from regretlab.simulator.measures import Step
from regretlab.simulator.simulation import Simulation

_CHECK = "same when compiled"
_STEPS = 60  # few enough that differences in rounding stay small


class _Observer:
    """A measure that keeps each step's scores and ground truth (`causes`), and its feedback."""

    def __init__(self) -> None:
        self.causes: list[np.ndarray] = []
        self.answers: list[np.ndarray] = []

    def measure(self, step: Step) -> float:
        self.causes.append(np.concatenate([step.scores, *step.truth[:2]]))
        self.answers.append(np.concatenate(step.feedback[:3]))
        return 0.0


def same_when_compiled(
    role: str, component: Component, learner: Component, synthetic: SyntheticWorld
) -> tuple[str, ...]:
    """Run in Python and compiled, and compare. Returns the check's name, outcome and any reason."""
    play = functools.partial(_played, role, component, learner, synthetic)
    try:
        (plain, _), (compiled, notes) = (with_python_fallback(play, way) for way in (False, True))
    except RunError as error:
        return _CHECK, "failed", explain(error)
    if notes:
        return _CHECK, "failed", " ".join(notes)
    for step, ((cause, effect), (own_cause, own_effect)) in enumerate(zip(plain, compiled), 1):
        if not (alike(cause, own_cause) and alike(effect, own_effect)):
            if alike(cause, own_cause) and not np.array_equal(cause, own_cause):
                break  # rounding has broken a tie another way, and the runs diverge
            return _CHECK, "failed", f"with --compile, step {step} differs by more than rounding"
    return _CHECK, "passed"


def _played(
    role: str, component: Component, learner: Component, synthetic: SyntheticWorld
) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[str]]:
    """Each step's scores and truth, and feedback and measure; and notes on uncompiled code."""
    steps = min(_STEPS, synthetic.env_config.steps)
    env_config = dataclasses.replace(synthetic.env_config, steps=steps)
    observer, rows = _Observer(), list[np.ndarray]()
    Simulation(
        synthetic.environment.new_episode(env_config),
        component.make() if role == "user" else synthetic.user,
        (component if role == "learner" else learner).make(),
        Conditions(),
        {"seen": observer, "own": component.make() if role == "measure" else _Observer()},
    ).run(rows.append)
    effects = map(np.append, observer.answers, np.concatenate(rows)["own"])
    return list(zip(observer.causes, effects)), current_attempt().notes
