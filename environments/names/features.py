"""The features of all names for one request, from the past only, without a matrix."""

import math
from typing import NamedTuple

import numpy as np

from regretlab.environments.names.catalogue import Catalogue
from regretlab.environments.names.index import Pairs
from regretlab.environments.names.tally import Popularity, Tally
from regretlab.simulator.features import dot
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.name_features import (
    COUNT,
    COUNT_AFTER_LAST,
    COUNT_LATELY,
    LAGS,
    N_PREFIX_FEATURES,
    NAME_FEATURES,
    PREFIX_LENGTHS,
    PRIOR,
    SEEN,
)
from regretlab.simulator.protocols import Floats, Ints

_N_FEATURES = len(NAME_FEATURES)


class Records(NamedTuple):
    """All that features are computed from."""

    catalogue: Catalogue
    popularity: Popularity
    transitions: Pairs
    transition_tally: Tally
    seen: Pairs
    first_seen: Ints


@compiled
class NameFeatures(NamedTuple):
    records: Records
    moment: int  # counts are read as they stood after this many deliveries
    user: int
    history: Ints

    def shape(self) -> tuple[int, int]:
        return len(self.records.catalogue.prior), _N_FEATURES

    def project(self, weights: Floats, scores: Floats) -> None:
        _project_popularity(self, weights, scores)
        self.add_history_terms(weights, scores)

    def add_history_terms(self, weights: Floats, scores: Floats) -> None:
        """Add the terms of `X·w` that depend on her history."""
        for lag in range(min(LAGS, len(self.history))):
            earlier, first = self.history[-1 - lag], lag * PREFIX_LENGTHS
            _add_prefixes(self.records.catalogue, earlier, weights[first:], scores)
            if weights[COUNT_AFTER_LAST + lag] != 0:
                _add_transitions(self, lag, weights[COUNT_AFTER_LAST + lag], scores)
        if weights[SEEN] != 0:
            _add_seen(self, weights[SEEN], scores)

    def add_row(self, name: int, scale: float, total: Floats) -> None:
        """A `total` with room for the prefixes only spares the search for the counts."""
        catalogue = self.records.catalogue
        ranges, lettered = catalogue.prefix_ranges, catalogue.lettered[name]
        for lag in range(min(LAGS, len(self.history))):
            earlier = self.history[-1 - lag]
            for m in range(PREFIX_LENGTHS):
                if ranges[earlier, m, 0] <= name < ranges[earlier, m, 1]:
                    total[lag * PREFIX_LENGTHS + m] += scale * lettered
        if len(total) > N_PREFIX_FEATURES:
            self.add_counts(name, scale, total)

    def add_counts(self, name: int, scale: float, total: Floats) -> None:
        records = self.records
        count, count_lately = records.popularity.logs_at(name, self.moment)
        total[PRIOR] += scale * records.catalogue.prior[name]
        total[COUNT] += scale * count
        total[COUNT_LATELY] += scale * count_lately
        for lag in range(min(LAGS, len(self.history))):
            slot = records.transitions.slot_of(self.owner(lag), name)
            if slot >= 0:
                count = math.log1p(records.transition_tally.count_at(slot, self.moment))
                total[COUNT_AFTER_LAST + lag] += scale * count
        slot = records.seen.slot_of(self.user, name)
        if slot >= 0 and records.first_seen[slot] < len(self.history):
            total[SEEN] += scale

    def owner(self, lag: int) -> int:
        """Whose transitions count for the name `lag` + 1 rows back."""
        return lag * len(self.records.catalogue.prior) + self.history[-1 - lag]

    def matrix(self) -> Floats:
        columns = np.empty((_N_FEATURES, len(self.records.catalogue.prior)))
        unit = np.zeros(_N_FEATURES)
        for feature in range(_N_FEATURES):
            unit[feature] = 1.0
            self.project(unit, columns[feature])
            unit[feature] = 0.0
        return columns.T


@kernel
def mean_row(features: NameFeatures, probabilities: Floats, mean: Floats) -> None:
    """Add `probabilities @ X` to `mean`, for a request whose counts are the present ones."""
    records, history = features.records, features.history
    catalogue, transitions, seen = records.catalogue, records.transitions, records.seen
    mean[PRIOR] += dot(probabilities, catalogue.prior)
    mean[COUNT] += dot(probabilities, records.popularity.overall.log_counts)
    mean[COUNT_LATELY] += dot(probabilities, records.popularity.log_recent)
    for lag in range(min(LAGS, len(history))):
        ranges, owner = catalogue.prefix_ranges[history[-1 - lag]], features.owner(lag)
        for m in range(PREFIX_LENGTHS):
            sharing = slice(ranges[m, 0], ranges[m, 1])
            mean[lag * PREFIX_LENGTHS + m] += dot(
                probabilities[sharing], catalogue.lettered[sharing]
            )
        for slot in range(transitions.starts[owner], transitions.starts[owner + 1]):
            count = records.transition_tally.log_counts[slot]
            mean[COUNT_AFTER_LAST + lag] += probabilities[transitions.names[slot]] * count
    for slot in range(seen.starts[features.user], seen.starts[features.user + 1]):
        mean[SEEN] += probabilities[seen.names[slot]] * (records.first_seen[slot] < len(history))


@kernel
def _project_popularity(features: NameFeatures, weights: Floats, scores: Floats) -> None:
    popularity, prior = features.records.popularity, features.records.catalogue.prior
    by_prior, by_count, by_lately = weights[PRIOR], weights[COUNT], weights[COUNT_LATELY]
    if by_prior == 0 and by_count == 0 and by_lately == 0:
        for name in range(len(scores)):
            scores[name] = 0.0
    elif features.moment == popularity.clock[0]:
        counts, lately = popularity.overall.log_counts, popularity.log_recent
        for name in range(len(scores)):
            scores[name] = (
                by_prior * prior[name] + by_count * counts[name] + by_lately * lately[name]
            )
    else:
        for name in range(len(scores)):
            scores[name] = popularity_terms(features.records, weights, name, features.moment)


@kernel
def popularity_terms(records: Records, weights: Floats, name: int, moment: int) -> float:
    """The part of a name's `x·w` that is the same for everybody."""
    count, lately = records.popularity.logs_at(name, moment)
    prior = records.catalogue.prior[name]
    return weights[PRIOR] * prior + weights[COUNT] * count + weights[COUNT_LATELY] * lately


@kernel
def _add_prefixes(catalogue: Catalogue, earlier: int, weights: Floats, scores: Floats) -> None:
    for m in range(PREFIX_LENGTHS):
        weight = weights[m]
        if weight != 0:
            start, end = (
                catalogue.prefix_ranges[earlier, m, 0],
                catalogue.prefix_ranges[earlier, m, 1],
            )
            sharing, lettered = scores[start:end], catalogue.lettered[start:end]
            for i in range(len(sharing)):
                sharing[i] += weight * lettered[i]


@kernel
def _add_transitions(features: NameFeatures, lag: int, weight: float, scores: Floats) -> None:
    pairs, tally = features.records.transitions, features.records.transition_tally
    owner = features.owner(lag)
    if features.moment == features.records.popularity.clock[0]:
        for slot in range(pairs.starts[owner], pairs.starts[owner + 1]):
            scores[pairs.names[slot]] += weight * tally.log_counts[slot]
    else:
        for slot in range(pairs.starts[owner], pairs.starts[owner + 1]):
            scores[pairs.names[slot]] += weight * math.log1p(tally.count_at(slot, features.moment))


@kernel
def _add_seen(features: NameFeatures, weight: float, scores: Floats) -> None:
    seen, first_seen = features.records.seen, features.records.first_seen
    for slot in range(seen.starts[features.user], seen.starts[features.user + 1]):
        if first_seen[slot] < len(features.history):
            scores[seen.names[slot]] += weight
