"""Starts a run's components (user, learner, measures), and wraps them for the step loop."""

import dataclasses
from typing import Any

import numpy as np

from regretlab.simulator.adapters.guarded import GuardedMeasure
from regretlab.simulator.adapters.plain import (
    InterpretedMeasure,
    PlainLearner,
    PlainMeasure,
    PlainUser,
    read_only,
)
from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.jit.linking import linked
from regretlab.simulator.jit.modes import is_compiling
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.loop import Components
from regretlab.simulator.protocols import Description, EnvironmentSpec


def started(config: Any, world: Description, rng: np.random.Generator) -> Any:
    """Call `config.start`, if it exists. Returns its result or, if there is none, `config`."""
    if isinstance(world, EnvironmentSpec):
        world = dataclasses.replace(world, true_weights=read_only(world.true_weights))
    state = config.start(world, rng) if hasattr(config, "start") else None
    return config if state is None else state


def describe(spec: EnvironmentSpec, user: Any) -> Description:
    """The part of a spec that a learner may know, and the kind of feedback that it will get."""
    known = {field.name: getattr(spec, field.name) for field in dataclasses.fields(Description)}
    known["feedback"] = getattr(user, "feedback", "ranking")
    return Description(**known)


def goes_by(user: object) -> str:
    """What the user judges a ranking by: "labels", "utility" or "clicks"."""
    return getattr(user, "goes_by", "utility")


def needs_ranking(state: Any, config: Any) -> bool:
    """Whether a learner or a user must have every request ranked. The default is True."""
    return getattr(state, "needs_ranking", getattr(config, "needs_ranking", True))


def wrap_learner(learner: Any, world: Description) -> Any:
    return linked(learner) if is_compiled(learner) else PlainLearner(learner, world.names)


def wrap_components(components: Components, measured: Any, k: int) -> tuple[Components, bool]:
    """The components wrapped for the loop, and whether the loop can be compiled with them.

    The learner is wrapped already, and `measured` is the learner that measures see.
    """
    world, user, learner, measures = components
    can_compile = is_compiled(world) and (is_compiled(learner) or type(learner) is PlainLearner)
    can_compile &= is_compiling()

    def fit_measure(measure: Any) -> Any:
        if not is_compiled(measure):
            return PlainMeasure(measure, measured)
        if isinstance(measure, GuardedMeasure):  # it has its learner already
            return pin(measure)
        stays_compiled = can_compile and (is_built_in(type(measure)) or is_compiled(measured))
        return measure if stays_compiled else InterpretedMeasure(measure, measured)

    user = linked(user) if is_compiled(user) else PlainUser(user, k)
    return Components(world, user, learner, tuple(map(fit_measure, measures))), can_compile
