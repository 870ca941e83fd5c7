"""Checks that a learner, user, world or measure keeps to its interface, by playing short runs."""

import itertools
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from regretlab.experiments.config.components import Component
from regretlab.experiments.config.finding import BUILT_IN, find_one
from regretlab.experiments.config.keywords import with_keywords
from regretlab.experiments.config.measures import direction_of, step_measures
from regretlab.experiments.config.settings import CHECKED_LOG
from regretlab.experiments.conformance import learners
from regretlab.experiments.conformance.compiling import same_when_compiled
from regretlab.experiments.conformance.own_logs import own_log
from regretlab.experiments.conformance.synthetic_worlds import (
    SyntheticWorld,
    synthetic_worlds,
)
from regretlab.experiments.conformance.watching import Fault
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.messages import unknown
from regretlab.experiments.plugins.failures import explain
from regretlab.experiments.plugins.trust import taking_trust
from regretlab.simulator.conditions import Conditions
from regretlab.simulator.errors import InputError
from regretlab.simulator.simulation import Simulation

_VALID = {"user": "valid answers", "world": "valid queries", "measure": "valid values"}


class CheckResult(NamedTuple):
    world: str
    check: str
    outcome: Literal["passed", "failed", "skipped"]
    reason: str = ""


@safe_interrupts()
@taking_trust
@with_keywords(only=[*CHECKED_LOG, "compile", "trust"])
def check(
    plug_in: Any,
    *,
    role: str = "learner",
    world: Any = None,
    learner: Any = "perceptron",
    log: Any = None,
    **settings: Any,
) -> list[CheckResult]:
    """Run the conformance checks, as `regretlab check` does.

    It raises `AssertionError` if one fails, so that the call is a whole test for pytest.

    Parameters
    ----------
    plug_in
        A class, an object, or a SPEC: a name with parameters, such as "mine.py:Mine,rate=0.1".
    role
        "learner", "user", "world" or "measure".
    world
        The one world to check in: "queries", "names" or a plug-in. By default, both built-in ones.
    learner
        The learner that a user, a world or a measure is tried with.
    log
        A log to check on, in place of synthetic data: a file or a DataFrame, as for `replay`.

    Examples
    --------
    >>> import regretlab
    >>> {result.outcome for result in regretlab.check("perceptron", world="queries")}
    {'passed'}
    """
    results = list(run_checks(plug_in, role, world, learner, log=log, **settings))
    if any(result.outcome == "failed" for result in results):
        raise AssertionError("\n".join(lines(results)))
    return results


def run_checks(
    plug_in: Any, role: str, world: Any, learner: Any = "perceptron", **settings: Any
) -> Iterator[CheckResult]:
    """Yield the result of each check in each world. Skip a world that the plug-in refuses."""
    if role not in BUILT_IN:
        raise unknown("role", role, BUILT_IN)
    component, partner = find_one(role, plug_in), find_one("learner", learner)
    component.make()
    if role == "world" and not component.code:
        raise InputError(f"{component.label} is built in; only a plug-in world can be checked")
    if role == "measure" and component.code:
        direction_of(component)
        if not step_measures([component]):
            raise InputError(f"{component.label} has only `of_run`; try it with --measure instead")
    compiles = settings.pop("compile", False) and component.code
    if settings := {name: value for name, value in settings.items() if value is not None}:
        if world or role == "world":
            raise InputError("a log takes the place of a world, so give only one of them")
        places = {"your log": own_log(settings, with_utility=role != "learner")}
    else:
        places = synthetic_worlds(
            component if role == "world" else world and find_one("world", world)
        )
    if role == "user":
        places.pop("queries with clicks", None)
    refusals = []
    with one_thread():
        for title, synthetic in places.items():
            try:
                if role == "learner":
                    found = list(_of_learner(component, synthetic))
                else:
                    found = list(_played_twice(role, component, partner, synthetic))
                if compiles and not any(outcome == "failed" for _, outcome, *_ in found):
                    found.append(same_when_compiled(role, component, partner, synthetic))
            except InputError as refusal:
                refusals.append(refusal)
                found = [("all checks", "skipped", f"it refuses this world: {refusal}")]
            yield from (
                CheckResult("its own queries" if role == "world" else title, *f) for f in found
            )
    if len(refusals) == len(places):
        raise InputError(
            f"nothing was checked: {component.label} refuses every world ({refusals[-1]})"
        )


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
    if synthetic.env_config.steps < learners.FEWEST_STEPS:
        yield "the other checks", "skipped", f"they need {learners.FEWEST_STEPS} steps"
        return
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


def _played_twice(
    role: str, component: Component, learner: Component, synthetic: SyntheticWorld
) -> Iterator[Any]:
    """Check a user, world or measure: the loop validates it, and two runs must be identical."""
    runs: list[list[np.ndarray]] = [[], []]
    try:
        for steps in runs:
            user = component.make() if role == "user" else synthetic.user
            measures = {component.label: component.make()} if role == "measure" else {}
            episode = synthetic.environment.new_episode(synthetic.env_config)
            Simulation(episode, user, learner.make(), Conditions(), measures).run(steps.append)
    except Exception as error:
        if isinstance(error.__cause__, InputError) and not runs[0]:
            raise error.__cause__ from None
        yield _VALID[role], "failed", explain(error)
        return
    yield _VALID[role], "passed"
    if np.concatenate(runs[0]).tobytes() == np.concatenate(runs[1]).tobytes():
        yield learners.SAME_SEED, "passed"
    else:
        yield learners.SAME_SEED, "failed", "two runs of one seed differ. Draw only from the `rng`"
