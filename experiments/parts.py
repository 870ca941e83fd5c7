"""Lets a plug-in start another learner or user inside itself, to wrap or combine them.

The inner one is named as on the command line, such as "bpr-fm,factors=8".
"""

from dataclasses import replace
from typing import Any

import numpy as np

from regretlab.experiments.config.components import Component
from regretlab.experiments.config.finding import built_in_name, find_one
from regretlab.learners.saved.format_1 import present_parameters
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.components import started
from regretlab.simulator.errors import InputError
from regretlab.simulator.parts import LearnerPart, UserPart
from regretlab.simulator.protocols import Description, EnvironmentSpec


def start_learner(spec: Any, world: Description, rng: np.random.Generator) -> LearnerPart:
    """Start a learner inside your own. It has `score`, `present` and `learn`, as yours does.

    Parameters
    ----------
    spec
        Anything that `learner` takes, such as "bpr-fm,factors=8".
    world, rng
        What your own `start` was given.

    Examples
    --------
    >>> import regretlab
    >>> class Contrary:
    ...     def start(self, world, rng):
    ...         self.inner = regretlab.start_learner("perceptron", world, rng)
    ...     def score(self, request):
    ...         return -self.inner.score(request)
    ...     def learn(self, request, feedback):
    ...         self.inner.learn(request, feedback)
    >>> summary = regretlab.simulate(learner=[Contrary, "perceptron"], steps=50, seeds=1).summary
    >>> summary.sort_values("utility_regret")["learner"].tolist()
    ['perceptron', 'Contrary']
    """
    component, rng_state = find_one("learner", spec), rng.bit_generator.state
    parameters = present_parameters(component.name, component.parameters)
    config = replace(component, parameters=parameters).make()
    part = LearnerPart(_started(component, config, world, rng), component.label, world)
    if isinstance(config, SavedLearner) and config.header.is_built_in:
        config = config.config(rng)
    if name := built_in_name(config):
        part.built_in = name, config.model_dump(mode="json"), rng, rng_state
    return part


def start_user(spec: Any, world: EnvironmentSpec, rng: np.random.Generator) -> UserPart:
    """Start a user inside your own. It has `answer` and `feedback`, as yours does.

    Parameters
    ----------
    spec
        Anything that `user` takes, such as "clicks,clicks=perfect".
    world, rng
        What your own `start` was given.

    Examples
    --------
    >>> import regretlab
    >>> class Eager:
    ...     def start(self, world, rng):
    ...         self.inner = regretlab.start_user("alpha,alpha=1", world, rng)
    ...     def answer(self, request, ranking, truth):
    ...         return self.inner.answer(request, ranking, truth)
    >>> steps = regretlab.simulate(learner="perceptron", user=Eager, steps=50, seeds=1).steps
    >>> steps["feedback_gain"].equals(steps["utility_regret"])
    True
    """
    component = find_one("user", spec)
    config = component.make()
    state = _started(component, config, world, rng)
    return UserPart(state, getattr(config, "feedback", "ranking"))


def _started(
    component: Component, config: Any, world: Description, rng: np.random.Generator
) -> Any:
    try:
        return started(config, world, rng)
    except InputError as error:
        raise InputError(f"its part {component.label} refuses: {error}") from error
