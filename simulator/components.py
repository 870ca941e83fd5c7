"""Starts the components of a run, and fits them to the loop."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.loop import Components
from regretlab.simulator.plain import (
    InterpretedMeasure,
    PlainLearner,
    PlainMeasure,
    PlainUser,
    read_only,
)
from regretlab.simulator.protocols import Description, EnvironmentSpec, World


def started(config: Any, world: Description, rng: np.random.Generator) -> Any:
    """What `start` returns or, if it returns nothing, its owner. A measure need not have one."""
    if isinstance(world, EnvironmentSpec):
        world = dataclasses.replace(world, true_weights=read_only(world.true_weights))
    state = config.start(world, rng) if hasattr(config, "start") else None
    return config if state is None else state


def describe(spec: EnvironmentSpec, user: Any) -> Description:
    """The part of a spec that a learner may know, and the kind of feedback that it will get."""
    known = {field.name: getattr(spec, field.name) for field in dataclasses.fields(Description)}
    known["feedback"] = getattr(user, "feedback", "ranking")
    return Description(**known)


def fit_learner(learner: Any, world: Description) -> Any:
    return learner if is_compiled(learner) else PlainLearner(learner, world.names)


def fitted(
    world: World, user: Any, learner: Any, measures: Sequence[Any], measured: Any, k: int
) -> tuple[Components, bool]:
    """The components as the loop calls them, and whether it can be compiled around them."""
    can_compile = all(map(is_compiled, (world, user, learner, *measures)))
    if all(is_built_in(type(measure)) for measure in measures):
        measured = None
    if not can_compile:
        measures = [(InterpretedMeasure if is_compiled(m) else PlainMeasure)(m) for m in measures]
        measured = read_only(measured)
    user = user if is_compiled(user) else PlainUser(user, k)
    return Components(world, user, learner, tuple(measures), measured), can_compile
