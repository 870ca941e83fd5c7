"""Runs the checks of a learner, user or world, and says how each came out."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from regretlab.environments.plugin.world import PlainEnvironment
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.experiments.config.components import BUILT_IN, Component, find
from regretlab.experiments.config.specs import read_specs
from regretlab.experiments.conformance import learners
from regretlab.experiments.conformance.synthetic_worlds import (
    STEPS,
    SyntheticWorld,
    synthetic_worlds,
)
from regretlab.experiments.conformance.watching import Fault, calling
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.messages import unknown
from regretlab.experiments.plugins.failures import explain
from regretlab.simulator.errors import InputError
from regretlab.simulator.simulation import Conditions, Simulation


class CheckResult(NamedTuple):
    world: str
    check: str
    outcome: Literal["passed", "failed", "skipped"]
    reason: str = ""


@safe_interrupts()
def check(plug_in: Any, *, role: str = "learner", world: str | None = None) -> list[CheckResult]:
    """Run the conformance checks on a SPEC, a class or an object, as `regretlab check` does.

    Raises `AssertionError` if one fails, so that the call is a whole test for pytest. `role` is
    "learner", "user" or "world", and `world` keeps the checks to "queries" or to "names".
    """
    results = list(run_checks(plug_in, role, world))
    if any(result.outcome == "failed" for result in results):
        raise AssertionError("\n".join(lines(results)))
    return results


def run_checks(plug_in: Any, role: str, world: str | None) -> Iterator[CheckResult]:
    if role not in BUILT_IN:
        raise unknown("role", role, BUILT_IN)
    if world not in (None, *BUILT_IN["world"]):
        raise unknown("world", str(world), BUILT_IN["world"])
    specs = read_specs(plug_in)
    if len(specs) != 1:
        raise InputError(f"check one {role} at a time, not {len(specs)}")
    component = find(role, specs[0])
    component.make()
    if role == "world" and not component.code:
        raise InputError(f"{component.label} is built in; only a plug-in world can be checked")
    places = synthetic_worlds("queries" if role == "world" else world)
    if role != "learner":
        places.pop("queries with clicks", None)
    refusals = []
    with one_thread():
        for title, synthetic in places.items():
            try:
                found = list(_CHECKS[role](component, synthetic))
            except InputError as refusal:
                refusals.append(refusal)
                found = [("all checks", "skipped", f"it refuses this world: {refusal}")]
            yield from (
                CheckResult("its own queries" if role == "world" else title, *f) for f in found
            )
    if len(refusals) == len(places):
        raise InputError(f"nothing was checked: {component.label} refuses every world")


def lines(results: list[CheckResult]) -> Iterator[str]:
    for world, group in itertools.groupby(results, lambda result: result.world):
        yield f"On {world}"
        for _, name, outcome, reason in group:
            shown = outcome.upper() if outcome == "failed" else outcome
            yield f"  {shown:8} {name}{': ' if reason else ''}{reason}"


def _of_learner(learner: Component, synthetic: SyntheticWorld) -> Iterator[Any]:
    try:
        learners.ordinary_run(learner, synthetic)
    except Fault as fault:
        yield fault.check, "failed", str(fault)
        yield "the other checks", "skipped", "they need a run that gets through"
        return
    yield from ((name, "passed") for name in learners.WATCHED)
    for name, scenario in learners.SCENARIOS.items():
        try:
            scenario(learner, synthetic)
            yield name, "passed"
        except InputError as refusal:
            yield name, "skipped", f"it refuses this world: {refusal}"
        except Fault as fault:
            yield name, "failed", str(fault)
            if name == learners.SAME_SEED:
                yield "the other checks", "skipped", "they compare two runs"
                return


def _of_user(user: Component, synthetic: SyntheticWorld) -> Iterator[Any]:
    with contextlib.suppress(Fault), calling("start"):  # lets only a refusal through
        user.make().start(
            synthetic.environment.new_episode(synthetic.env_config).spec, np.random.default_rng(0)
        )
    yield from _played_twice("valid answers", lambda: synthetic._replace(user=user.make()))


def _of_world(world: Component, synthetic: SyntheticWorld) -> Iterator[Any]:
    own = synthetic._replace(
        environment=PlainEnvironment(world.make()), env_config=EnvironmentConfig(steps=STEPS)
    )
    yield from _played_twice("valid queries", lambda: own)


def _played_twice(name: str, fresh: Callable[[], SyntheticWorld]) -> Iterator[Any]:
    """The loop itself watches users and worlds, so they play the perceptron in it."""
    steps: list[np.ndarray] = []
    try:
        for synthetic in (fresh(), fresh()):
            episode, learner = (
                synthetic.environment.new_episode(synthetic.env_config),
                BUILT_IN["learner"]["perceptron"](),
            )
            Simulation(episode, synthetic.user, learner, Conditions()).run(steps.append)
    except Exception as error:
        yield name, "failed", explain(error)
        return
    yield name, "passed"
    first, second = np.split(np.concatenate(steps), 2)
    if first.tobytes() == second.tobytes():
        yield learners.SAME_SEED, "passed"
    else:
        yield learners.SAME_SEED, "failed", "two runs of one seed differ. Draw only from the `rng`"


_CHECKS = {"learner": _of_learner, "user": _of_user, "world": _of_world}
