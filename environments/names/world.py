"""The compiled world that replays a log of users' choices, one step per logged choice.

Each step ranks the whole catalogue of items ("names"), and only the logged one is relevant.
X is a request's feature matrix. The *fixed ranker* is the baseline that ranks by X·w, with w
the utility's weights.
"""

from typing import NamedTuple

import numpy as np

from regretlab.environments.names.features import NameFeatures, Records, popularity_terms
from regretlab.environments.names.tastes import Tastes
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.name_features import LAGS
from regretlab.simulator.protocols import Arrival, Floats, Ints, Request
from regretlab.simulator.ranking import count_ahead
from regretlab.simulator.regret import DISCOUNTS, best_sum
from regretlab.simulator.rng import fold_in
from regretlab.simulator.timeline import Arrivals
from regretlab.simulator.truth import Truth


class Utility(NamedTuple):
    """A name's hidden utility: `weights` times its features, plus the user's `tastes`."""

    weights: Floats  # empty in a world without utility
    tastes: Tastes


@compiled
class NameWorld(NamedTuple):
    records: Records
    # The first request's id, and the delivery count at the start. Above 0 only in a continued log.
    first_request: int
    first_moment: int
    history_names: Ints
    user_starts: Ints
    # By step, as in `Histories` and `LogIndex`:
    step_rows: Ints
    history_ends: Ints
    earlier_steps: Ints
    baskets: Ints
    contexts: Ints  # by step, as in `NameFeatures`
    n_joined: Ints  # the catalogue's size at each step; empty if it is whole from the start
    excludes_seen: bool
    utility: Utility
    # Whether a page's utility is the DCG of the logged name. `utility` then only sets the baseline.
    is_earned: bool
    everything: Ints  # all item ids: the candidates of every request
    popular: Floats  # each name's current `popularity_terms`, cached to save three array reads
    # Buffers for the latest truth:
    utilities: Floats
    open_utilities: Floats  # −∞ for what may not be shown
    labels: Floats
    labelled: Ints  # its one entry is the name with label 1
    best: Ints
    scored: Ints  # its one entry is the basket whose scores by the fixed ranker are in `utilities`

    def request(self, arrival: Arrival) -> Request:
        start, end = self.user_starts[arrival.user], self.history_ends[arrival.id]
        return self.request_after(arrival, self.history_names[start:end])

    def request_after(self, arrival: Arrival, history: Ints) -> Request:
        """Build a request with this history. The arrival must be a step of the log only if there
        are --features or a growing catalogue."""
        features = NameFeatures(
            self.records,
            self.first_moment + arrival.delivered,
            arrival.user,
            history,
            arrival.time,
            self.contexts[min(arrival.id, len(self.contexts) - 1)],
            self.n_joined[arrival.id] if len(self.n_joined) else len(self.everything),
            self.excludes_seen,
        )
        id_ = self.first_request + arrival.id
        return Request(id_, arrival.time, arrival.user, self.everything, history, features)

    def truth(self, request: Request) -> Truth:
        name, best_utility = self.logged(request), np.nan
        self.labels[self.labelled[0]] = 0.0
        self.labels[name], self.labelled[0] = 1.0, name
        if self.is_earned:
            earned = self.earned_by_fixed_ranker(request, name)
            return Truth(self.labels, self.labels, self.labels, earned, 1.0, name)
        if len(self.utilities):
            self.project_utility(request.features)
            self.utility.tastes.add_to(request.user, self.utilities)
            best_utility = self.best_utility(request.features)
        return Truth(self.utilities, self.labels, self.labels, best_utility, 1.0, name)

    def on_delivery(self, request: Request) -> None:
        """Add the logged name to the counts, now that the request's feedback is delivered."""
        records, name = self.records, self.logged(request)
        for lag in range(min(LAGS, len(request.history))):
            slot = records.transitions.slot_of(request.features.owner(lag), name)
            records.transition_tally.add(slot, records.popularity.clock[0])
        for owner in request.features.contexts:
            slot = records.transitions.slot_of(owner, name)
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

    def earned_by_fixed_ranker(self, request: Request, name: int) -> float:
        """The DCG of `name` on the fixed ranker's page. Ties ignore the seed, so all runs agree."""
        basket = self.baskets[request.id]
        if basket != self.scored[0]:
            self.project_utility(request.features)
            request.features.rule_out(self.utilities)
            self.scored[0] = basket
        if self.utilities[name] == -np.inf:
            return 0.0
        place = count_ahead(self.utilities, fold_in(0, basket), name)
        return DISCOUNTS[place] if place < len(self.best) else 0.0

    def best_utility(self, features: NameFeatures) -> float:
        utilities, size = self.utilities, len(self.best)
        if features.has_rules():
            utilities = self.open_utilities
            for name in range(len(utilities)):
                utilities[name] = self.utilities[name]
            size = min(size, features.rule_out(utilities))
        return best_sum(utilities, self.best[:size])

    def logged(self, request: Request) -> int:
        return self.history_names[self.step_rows[request.id - self.first_request]]


@kernel
def skip_to(world: NameWorld, steps: Arrivals, target: int) -> Request:
    """Advance the world to step `target`, with no feedback delayed, and return that request."""
    known = world.earlier_steps[target]
    for step in range(world.records.popularity.clock[0], known):
        world.on_delivery(world.request(Arrival(step, steps.time[step], steps.user[step], step)))
    return world.request(Arrival(target, steps.time[target], steps.user[target], known))


@kernel
def mean_variance(world: NameWorld, steps: Arrivals, sample: Ints) -> float:
    total = 0.0
    for step in sample:
        total += world.truth(skip_to(world, steps, step)).utilities.var()
    return total / len(sample)
