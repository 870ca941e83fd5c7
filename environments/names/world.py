"""Replays a log: each step ranks the whole catalogue, and the logged name is the relevant one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regretlab.environments.names.catalogue import Catalogue
from regretlab.environments.names.features import NameFeatures, Records, popularity_terms
from regretlab.environments.names.index import LogIndex, index_log
from regretlab.environments.names.tally import empty_popularity, empty_tally
from regretlab.environments.names.tastes import Tastes
from regretlab.environments.readers.datasets import Log
from regretlab.simulator.clock import Process
from regretlab.simulator.episode import Episode
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.name_features import LAGS, NAME_FEATURES, PRIOR
from regretlab.simulator.protocols import Arrival, EnvironmentSpec, Floats, Ints, Request
from regretlab.simulator.regret import best_sum
from regretlab.simulator.timeline import Arrivals
from regretlab.simulator.truth import Truth

_SPREAD_SAMPLE = 200  # requests from which σ is taken
_OFFERS = ("items", "catalogue", "users", "histories", "logged_choices")


class Utility(NamedTuple):
    """u = weights·x + tastes."""

    weights: Floats  # empty in a world without utility
    tastes: Tastes


@compiled
class NameWorld(NamedTuple):
    records: Records
    history_names: Ints
    user_starts: Ints
    step_rows: Ints
    utility: Utility
    everything: Ints
    popular: Floats  # each name's present `popularity_terms`, which spare a step three arrays
    # Buffers for the latest truth:
    utilities: Floats
    labels: Floats
    labelled: Ints  # its one entry is the name with label 1
    best: Ints

    def request(self, arrival: Arrival) -> Request:
        history = self.history_names[self.user_starts[arrival.user] : self.step_rows[arrival.id]]
        features = NameFeatures(self.records, arrival.delivered, arrival.user, history)
        return Request(arrival.id, arrival.time, arrival.user, self.everything, history, features)

    def truth(self, request: Request) -> Truth:
        name, best_utility = self.logged(request), np.nan
        self.labels[self.labelled[0]] = 0.0
        self.labels[name], self.labelled[0] = 1.0, name
        if len(self.utilities):
            self.project_utility(request.features)
            self.utility.tastes.add_to(request.user, self.utilities)
            best_utility = best_sum(self.utilities, self.best)
        return Truth(self.utilities, self.labels, self.labels, best_utility, 1.0, name)

    def settle(self, request: Request) -> None:
        records, name = self.records, self.logged(request)
        for lag in range(min(LAGS, len(request.history))):
            slot = records.transitions.slot_of(request.features.owner(lag), name)
            records.transition_tally.add(slot, records.popularity.clock[0])
        faded = records.popularity.add(name)
        if len(self.popular):
            weights, now = self.utility.weights, records.popularity.clock[0]
            for changed in (name, faded):
                self.popular[changed] = popularity_terms(records, weights, changed, now)

    def project_utility(self, features: NameFeatures) -> None:
        """Set `utilities` to `X·w`."""
        if features.moment == self.records.popularity.clock[0]:
            for name in range(len(self.popular)):
                self.utilities[name] = self.popular[name]
            features.add_history_terms(self.utility.weights, self.utilities)
        else:
            features.project(self.utility.weights, self.utilities)

    def logged(self, request: Request) -> int:
        return self.history_names[self.step_rows[request.id]]


@dataclass(frozen=True)
class Replay:
    """A log and its index, from which any number of worlds can be opened."""

    log: Log
    catalogue: Catalogue
    index: LogIndex
    steps: Arrivals

    @classmethod
    def of(cls, log: Log, catalogue: Catalogue) -> "Replay":
        steps = Arrivals(log.times[log.is_step], log.users[log.is_step].astype(np.int64))
        return cls(log, catalogue, index_log(log), steps)

    def open(self, utility: Utility, k: int) -> NameWorld:
        """The world before its first step."""
        index, histories, n_names = self.index, self.index.histories, len(self.log.names)
        records = Records(
            self.catalogue,
            empty_popularity(index.name_totals),
            index.transitions,
            empty_tally(index.transition_totals),
            histories.seen,
            histories.first_seen,
        )
        weights = utility.weights
        popular = weights[PRIOR] * self.catalogue.prior if len(weights) else np.empty(0)
        return NameWorld(
            records,
            histories.names,
            histories.user_starts,
            histories.step_rows,
            utility,
            everything=np.arange(n_names),
            popular=popular,
            utilities=np.empty_like(popular),
            labels=np.zeros(n_names),
            labelled=np.zeros(1, np.int64),
            best=np.empty(k, np.int64),
        )

    def evenly_spaced(self, size: int) -> Ints:
        """At most `size` of the steps."""
        n_steps = len(self.steps.time)
        return np.linspace(0, n_steps - 1, min(size, n_steps)).round().astype(np.int64)

    def utility_spread(self, utility: Utility) -> float:
        if len(utility.weights) == 0:
            return math.nan
        world, sample = self.open(utility, 1), self.evenly_spaced(_SPREAD_SAMPLE)
        return math.sqrt(_mean_variance(world, self.steps, sample))

    def episode(
        self,
        world: NameWorld,
        spread: float,
        steps: int,
        offers: Iterable[str],
        drift: Process | None = None,
    ) -> Episode:
        """`offers` come on top of those of any log."""
        weights = world.utility.weights
        offers = {*_OFFERS, *offers, *(["utility"] if len(weights) else [])}
        played = Arrivals(self.steps.time[:steps], self.steps.user[:steps])
        spec = EnvironmentSpec(
            k=len(world.best),
            n_features=len(NAME_FEATURES),
            n_users=len(self.log.user_ids),
            n_items=len(self.log.names),
            max_candidates=len(self.log.names),
            names=tuple(self.log.names),
            feature_names=NAME_FEATURES,
            utility_spread=spread,
            grades=(0.0, 1.0),
            true_weights=weights,
            offers=frozenset(offers),
        )
        return Episode(
            spec=spec,
            world=world,
            arrivals=played.chunks(),
            n_requests=len(played.time),
            columns=self._columns,
            start_time=float(played.time[0])
            if len(played.time) and "fixed_requests" in offers
            else 0.0,
            drift=drift,
        )

    def _columns(self, request_ids: Ints) -> dict[str, Any]:
        histories, users = self.index.histories, self.steps.user[request_ids]
        rows = histories.step_rows[request_ids]
        present, codes = np.unique(users, return_inverse=True)
        user_ids = [self.log.user_ids[user] for user in present.tolist()]
        return {
            "query": pa.DictionaryArray.from_arrays(codes.astype(np.int32), user_ids),
            "history_length": rows - histories.user_starts[users],
            "name_count": self.index.name_totals[histories.names[rows]],
        }


@kernel
def skip_to(world: NameWorld, steps: Arrivals, target: int) -> Request:
    """A later step's request, as it stands when all feedback comes at once."""
    for step in range(world.records.popularity.clock[0], target):
        world.settle(world.request(Arrival(step, steps.time[step], steps.user[step], step)))
    return world.request(Arrival(target, steps.time[target], steps.user[target], target))


@kernel
def _mean_variance(world: NameWorld, steps: Arrivals, sample: Ints) -> float:
    total = 0.0
    for step in sample:
        total += world.truth(skip_to(world, steps, step)).utilities.var()
    return total / len(sample)
