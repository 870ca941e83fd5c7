"""Prepares a plug-in world (a user-written class) for a run. Its sizes and capabilities are
inferred from what it declares and from its first queries."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretlab.environments.plugin.reading import MAX_CANDIDATES
from regretlab.environments.plugin.world import PlainWorld
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.simulator.clock import Scheduler, process_of
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Arrival, EnvironmentSpec
from regretlab.simulator.truth import Truth

_SAMPLE = 200  # requests sampled for the utility's standard deviation and the possible labels


@dataclass(frozen=True)
class PlainEnvironment:
    world: Any
    inputs: dict[str, str | None] = field(default_factory=dict)  # files read in creating the world
    notes: tuple[str, ...] = ()

    def new_episode(self, env_config: EnvironmentConfig) -> Episode:
        sampled, world = PlainWorld(self.world, env_config), PlainWorld(self.world, env_config)
        info, truths, drift = world.info, _first_truths(sampled), env_config.drift
        world.n_features, world.traits = sampled.n_features, sampled.traits
        _check_settings(world, env_config)
        if len(info.feature_names) not in (0, world.n_features):
            raise ValueError(f"{len(info.feature_names)} names for {world.n_features} features")
        has_utility = len(truths[0].utilities) > 0
        deviations = [one.utilities - one.utilities.mean() for one in truths if has_utility]
        labels = info.grades if len(info.grades) else np.concatenate([t.labels for t in truths])
        offers = {
            "utility": has_utility,
            "page_utility": world.traits["page_utility"],
            "items": info.n_items > 0,
            "histories": info.n_items > 0,
            "catalogue": world.is_catalogue,
            "users": world.n_users > 1,
            "drift": world.has("drift"),
        }
        spec = EnvironmentSpec(
            k=env_config.k,
            n_features=world.n_features,
            n_users=world.n_users,
            horizon=env_config.steps,
            n_items=info.n_items or MAX_CANDIDATES,
            max_candidates=min(info.n_items or MAX_CANDIDATES, MAX_CANDIDATES),
            names=tuple(map(str, info.names)),
            feature_names=tuple(map(str, info.feature_names)),
            offers=frozenset({name for name, has in offers.items() if has} | env_config.offers),
            utility_spread=math.sqrt(np.mean(np.concatenate(deviations or [[math.nan]]) ** 2)),
            grades=tuple(np.unique(np.asarray(labels, np.float64)).tolist()),
            true_weights=np.asarray([] if info.true_weights is None else info.true_weights, float),
        )
        return Episode(
            spec=spec,
            world=world,
            arrivals=world.arrivals(),
            n_requests=env_config.steps,
            columns=world.columns,
            process=process_of(world.own),
            drift=drift.process(lambda angle: world.own.drift(angle)) if drift else None,
            is_linear=spec.true_weights.shape == (spec.n_features,)
            and has_utility
            and not (drift or offers["page_utility"]),
            has_live_arrivals=world.has("arrivals"),
        )


def _first_truths(world: PlainWorld) -> list[Truth]:
    """The truths of a spare copy's first requests. It gets no answers; its process only starts."""
    Scheduler(0.0).start({"world": process_of(world.own)})
    moments = [(float(i), i % (world.info.n_users or 1)) for i in range(_SAMPLE)]
    if world.has("arrivals"):
        own = itertools.islice(world.arrivals(), _SAMPLE)
        moments = [(float(time[0]), int(user[0])) for time, user in own]
    if not moments:
        raise ValueError("`arrivals` yields nothing")
    return [world.truth(world.request(Arrival(i, *one, i))) for i, one in enumerate(moments)]


def _check_settings(world: PlainWorld, env_config: EnvironmentConfig) -> None:
    people = env_config.population and env_config.population.people
    if env_config.drift and not world.has("drift"):
        raise InputError("the setting `drift` does not apply to a world without a `drift` method")
    if people and world.has("arrivals"):
        raise InputError("the setting `people` does not apply to a world with its own `arrivals`")
    if people and people > world.n_users:
        raise InputError(f"people = {people}: the world has only {world.n_users} users")
