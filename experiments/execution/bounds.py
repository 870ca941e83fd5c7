"""Decides whether a theoretical regret bound applies to a run, and computes it after the run."""

import math
from typing import Any

from regretlab.experiments.config.grid import Configuration
from regretlab.experiments.storage.recording import Recorder
from regretlab.simulator.bound import Bound, LinearRun, RadiusMeter
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import RunError
from regretlab.simulator.simulation import Simulation

_RADIUS = "feature radius"  # the name of its measure, which no result column can have


def _can_be_bounded(configuration: Configuration, episode: Episode) -> bool:
    """A bound needs a linear utility, an update straight after each step, and all steps counted."""
    given = configuration.settings
    is_late = given.delay or given.loss or given.refresh or episode.baskets is not None
    return (
        episode.is_linear
        and hasattr(configuration.learner.maker, "regret_bound")
        and not (is_late or given.warm_up or given.sample < 1)
    )


def measures_for_bound(configuration: Configuration, episode: Episode) -> dict[str, Any]:
    is_needed = _can_be_bounded(configuration, episode) and not episode.radius
    return {_RADIUS: RadiusMeter()} if is_needed else {}


def bound_facts(
    configuration: Configuration, episode: Episode, simulation: Simulation, recorder: Recorder
) -> dict[str, float | None]:
    """The constants of the run's bound, and its value after the last step; None without one."""
    values: tuple[float | None, ...] = (None, None, None)
    if _can_be_bounded(configuration, episode):
        radius = episode.radius() if episode.radius else simulation.measures[_RADIUS].radius[0]
        run = LinearRun(simulation.learner, recorder.recorded, episode.spec.true_weights, radius)
        if radius < math.inf and (bound := _stated(configuration, run)):
            values = *bound, float(bound.on_mean_regret(recorder.slack, recorder.alpha, run.steps))
    return dict(zip(("bound_scale", "bound_offset", "bound"), values))


def _stated(configuration: Configuration, run: LinearRun) -> Bound | None:
    owner = run.learner if hasattr(run.learner, "regret_bound") else configuration.learner.make()
    if (bound := owner.regret_bound(run)) is None:
        return None
    if not (isinstance(bound, Bound) and all(0 <= one < math.inf for one in bound)):
        raise RunError(f"`regret_bound` must return None or a finite `Bound`, not {bound!r}")
    return Bound(*map(float, bound))
