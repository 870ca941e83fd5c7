"""Runs a world that is written as a plain class."""

import copy
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from regretlab.environments.protocols import EnvironmentConfig
from regretlab.simulator.episode import Episode
from regretlab.simulator.protocols import Arrival, EnvironmentSpec, Request, Truth
from regretlab.simulator.regret import best_sum, gains_of
from regretlab.simulator.rng import generator, key_for

MAX_CANDIDATES = 100_000
_SAMPLE = 200  # requests from which σ and the grades are taken


class Query(NamedTuple):
    """What a plug-in world's `query` returns: a row or an entry for each candidate."""

    features: ArrayLike
    utilities: ArrayLike
    labels: ArrayLike


class PlainWorld:
    def __init__(self, world: Any, env_config: EnvironmentConfig, n_features: int = 0) -> None:
        self._world, self._env_config = copy.deepcopy(world), env_config
        self._world.start(generator(env_config.seed, "world"))
        self._key = key_for(env_config.seed, "queries")
        self._unsettled: dict[int, tuple[Request, Truth]] = {}
        self._n_features = n_features

    def request(self, arrival: Arrival) -> Request:
        if arrival.id not in self._unsettled:
            self._unsettled[arrival.id] = self.draw(arrival)
        return self._unsettled[arrival.id][0]

    def truth(self, request: Request) -> Truth:
        return self._unsettled[request.id][1]

    def settle(self, request: Request) -> None:
        del self._unsettled[request.id]

    def draw(self, arrival: Arrival) -> tuple[Request, Truth]:
        rng = np.random.default_rng([self._key, arrival.id])
        query = self._world.query(arrival.time, arrival.user, rng)
        features, utilities, labels = (np.array(part, np.float64, order="C") for part in query)
        self._check(features, utilities, labels)
        candidates, gains = np.arange(len(labels)), gains_of(labels, self._env_config.gain)
        buffer = np.empty(self._env_config.k, np.int64)
        target = int(rng.choice(np.flatnonzero(labels == labels.max()))) if labels.any() else -1
        return (
            Request(arrival.id, arrival.time, arrival.user, candidates, candidates[:0], features),
            Truth(
                utilities,
                labels,
                gains,
                best_sum(utilities, buffer),
                best_sum(gains, buffer),
                target,
            ),
        )

    def _check(self, features: np.ndarray, utilities: np.ndarray, labels: np.ndarray) -> None:
        if features.ndim != 2 or not features.shape[:1] == utilities.shape == labels.shape:
            raise ValueError("a query needs a row of features, a utility and a label per candidate")
        if not 1 <= len(labels) <= MAX_CANDIDATES:
            raise ValueError(f"a query needs from 1 to {MAX_CANDIDATES:,} candidates")
        if not all(np.isfinite(part).all() for part in (features, utilities, labels)):
            raise ValueError("a query holds a value that is not finite")
        if labels.min() < 0:
            raise ValueError("a query holds a negative label")
        self._n_features = self._n_features or features.shape[1]
        if features.shape[1] != self._n_features:
            raise ValueError(f"every query needs the first one's {self._n_features} features")


@dataclass(frozen=True)
class PlainEnvironment:
    world: Any
    notes: tuple[str, ...] = ()

    def new_episode(self, env_config: EnvironmentConfig) -> Episode:
        rehearsal = PlainWorld(self.world, env_config)
        sample = [rehearsal.draw(Arrival(i, float(i), 0, i)) for i in range(_SAMPLE)]
        deviations = np.concatenate(
            [truth.utilities - truth.utilities.mean() for _, truth in sample]
        )
        spec = EnvironmentSpec(
            k=env_config.k,
            n_features=sample[0][0].features.shape[1],
            n_users=env_config.n_users,
            n_items=MAX_CANDIDATES,
            max_candidates=MAX_CANDIDATES,
            utility_spread=math.sqrt(np.mean(deviations**2)),
            grades=tuple(sorted({label for _, truth in sample for label in truth.labels.tolist()})),
        )
        return Episode(
            spec=spec,
            world=PlainWorld(self.world, env_config, spec.n_features),
            arrivals=env_config.arrivals(),
            n_requests=env_config.steps,
            columns=lambda ids: {"query": pa.array(ids).cast(pa.string()).dictionary_encode()},
        )
