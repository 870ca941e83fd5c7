"""One request's feature matrix X, with a row per item ("name"), computed from the past only.

X is not stored: callers ask for the scores X·w under weights w, or for one row. An *owner* keys
a set of counts: an earlier name at some lag, or a group of values in a --features column.
"""

from typing import NamedTuple

import numpy as np

from regretlab.environments.names.attributes import Attributes
from regretlab.environments.names.catalogue import Catalogue
from regretlab.environments.names.index import Pairs
from regretlab.environments.names.tally import LATELY, Popularity, Tally
from regretlab.simulator.features import dot
from regretlab.simulator.jit.cache_lines import prefetch_row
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

# A count for each column of --features follows the usual features, and then those of `Attributes`.
_CONTEXTS = len(NAME_FEATURES)


class Records(NamedTuple):
    """All that features are computed from."""

    catalogue: Catalogue
    popularity: Popularity
    transitions: Pairs
    transition_tally: Tally
    seen: Pairs
    first_seen: Ints
    attributes: Attributes


@compiled
class NameFeatures(NamedTuple):
    records: Records
    moment: int  # counts are read as they stood after this many deliveries
    user: int
    history: Ints
    time: float
    contexts: Ints  # this step's owner for each column of --features
    n_joined: int  # the catalogue's size; names with higher ids have not joined it yet
    excludes_seen: bool

    def shape(self) -> tuple[int, int]:
        width = _CONTEXTS + len(self.contexts) + self.records.attributes.n_features
        return len(self.records.catalogue.prior), width

    def n_so_far(self) -> int:
        return self.n_joined

    def has_rules(self) -> bool:
        return self.excludes_seen or self.n_joined < len(self.records.catalogue.prior)

    def rule_out(self, scores: Floats) -> int:
        for name in range(self.n_joined, len(scores)):
            scores[name] = -np.inf
        left, seen = self.n_joined, self.records.seen
        if self.excludes_seen:
            for slot in range(seen.starts[self.user], seen.starts[self.user + 1]):
                if self.records.first_seen[slot] < len(self.history):
                    scores[seen.names[slot]] = -np.inf
                    left -= 1
        return left

    def project(self, weights: Floats, scores: Floats) -> None:
        _project_popularity(self, weights, scores)
        self.add_history_terms(weights, scores)

    def add_history_terms(self, weights: Floats, scores: Floats) -> None:
        """Add the terms of `X·w` that depend on more than a name's popularity."""
        for lag in range(min(LAGS, len(self.history))):
            earlier, first = self.history[-1 - lag], lag * PREFIX_LENGTHS
            _add_prefixes(self.records.catalogue, earlier, weights[first:], scores)
            if weights[COUNT_AFTER_LAST + lag] != 0:
                _add_transitions(self, self.owner(lag), weights[COUNT_AFTER_LAST + lag], scores)
        if weights[SEEN] != 0:
            _add_seen(self, weights[SEEN], scores)
        for column in range(len(self.contexts)):
            _add_transitions(self, self.contexts[column], weights[_CONTEXTS + column], scores)
        if self.records.attributes.n_features:
            own = weights[_CONTEXTS + len(self.contexts) :]
            self.records.attributes.add_scores(self.history, self.time, own, scores)

    def add_row(self, name: int, scale: float, total: Floats) -> None:
        """Add `scale` times the name's features to `total`, which may end after the prefix ones."""
        ranges = self.records.catalogue.prefix_ranges
        for lag in range(min(LAGS, len(self.history))):
            earlier = self.history[-1 - lag]
            for m in range(PREFIX_LENGTHS):
                if not 0 < ranges[name, m, 1] == ranges[earlier, m, 1]:
                    break  # nor do they share a longer prefix
                total[lag * PREFIX_LENGTHS + m] += scale
        if len(total) > N_PREFIX_FEATURES:
            self.add_counts(name, scale, total)
            if self.records.attributes.n_features:
                own = total[_CONTEXTS + len(self.contexts) :]
                self.records.attributes.add_row(self.history, self.time, name, scale, own)

    def starts_with_zeros(self, name: int, width: int) -> bool:
        """Whether the first `width` features are surely zero: most names share no first letter."""
        ranges, are_zero = self.records.catalogue.prefix_ranges, width <= N_PREFIX_FEATURES
        for lag in range(min(LAGS, len(self.history))):
            are_zero &= ranges[name, 0, 1] != ranges[self.history[-1 - lag], 0, 1]
        return are_zero

    def prefetch(self, name: int) -> None:
        prefetch_row(self.records.catalogue.prefix_ranges[name, 0], 1)

    def add_counts(self, name: int, scale: float, total: Floats) -> None:
        records = self.records
        count, count_lately = records.popularity.logs_at(name, self.moment)
        total[PRIOR] += scale * records.catalogue.prior[name]
        total[COUNT] += scale * count
        total[COUNT_LATELY] += scale * count_lately
        for lag in range(min(LAGS, len(self.history))):
            total[COUNT_AFTER_LAST + lag] += scale * _log_count(self, self.owner(lag), name)
        for column in range(len(self.contexts)):
            total[_CONTEXTS + column] += scale * _log_count(self, self.contexts[column], name)
        slot = records.seen.slot_of(self.user, name)
        if slot >= 0 and records.first_seen[slot] < len(self.history):
            total[SEEN] += scale

    def owner(self, lag: int) -> int:
        """The owner of the counts of what followed the name `lag` + 1 rows back in the history."""
        return lag * len(self.records.catalogue.prior) + self.history[-1 - lag]

    def matrix(self) -> Floats:
        height, width = self.shape()
        columns, unit = np.empty((width, height)), np.zeros(width)
        for feature in range(width):
            unit[feature] = 1.0
            self.project(unit, columns[feature])
            unit[feature] = 0.0
        return columns.T


@kernel
def mean_row(features: NameFeatures, probabilities: Floats, mean: Floats) -> None:
    """Add `probabilities @ X` to `mean`, for a request whose counts are the present ones."""
    records, history = features.records, features.history
    catalogue, seen = records.catalogue, records.seen
    mean[PRIOR] += dot(probabilities, catalogue.prior)
    mean[COUNT] += dot(probabilities, records.popularity.overall.log_counts)
    mean[COUNT_LATELY] += dot(probabilities, records.popularity.log_recent)
    for lag in range(min(LAGS, len(history))):
        ranges = catalogue.prefix_ranges[history[-1 - lag]]
        for m in range(PREFIX_LENGTHS):
            sharing, feature = slice(ranges[m, 0], ranges[m, 1]), lag * PREFIX_LENGTHS + m
            if len(catalogue.sorted_ids):
                for name in catalogue.sorted_ids[sharing]:
                    mean[feature] += probabilities[name] * catalogue.lettered[name]
            else:
                mean[feature] += dot(probabilities[sharing], catalogue.lettered[sharing])
        _add_mean_count(records, features.owner(lag), probabilities, mean[COUNT_AFTER_LAST + lag :])
    for slot in range(seen.starts[features.user], seen.starts[features.user + 1]):
        mean[SEEN] += probabilities[seen.names[slot]] * (records.first_seen[slot] < len(history))
    for column, owner in enumerate(features.contexts):
        _add_mean_count(records, owner, probabilities, mean[_CONTEXTS + column :])
    if records.attributes.n_features:
        own = mean[_CONTEXTS + len(features.contexts) :]
        records.attributes.add_mean_row(history, features.time, probabilities, own)


@kernel
def _add_mean_count(records: Records, owner: int, probabilities: Floats, mean: Floats) -> None:
    pairs = records.transitions
    for slot in range(pairs.starts[owner], pairs.starts[owner + 1]):
        mean[0] += probabilities[pairs.names[slot]] * records.transition_tally.log_counts[slot]


@kernel
def _log_count(features: NameFeatures, owner: int, name: int) -> float:
    slot = features.records.transitions.slot_of(owner, name)
    if slot < 0:
        return 0.0
    return features.records.transition_tally.log_count_at(slot, features.moment)


@kernel
def _project_popularity(features: NameFeatures, weights: Floats, scores: Floats) -> None:
    popularity, prior = features.records.popularity, features.records.catalogue.prior
    by_prior, by_count, by_lately = weights[PRIOR], weights[COUNT], weights[COUNT_LATELY]
    if by_prior == 0 and by_count == 0 and by_lately == 0:
        for name in range(len(scores)):
            scores[name] = 0.0
        return
    then, now = features.moment, popularity.clock[0]
    if 2 * (now - then) > len(scores):
        for name in range(len(scores)):
            scores[name] = popularity_terms(features.records, weights, name, then)
        return
    counts, lately = popularity.overall.log_counts, popularity.log_recent
    for name in range(len(scores)):
        scores[name] = by_prior * prior[name] + by_count * counts[name] + by_lately * lately[name]
    # Each delivery since then has changed the counts of its name, and of one that left the window.
    for moment in range(then, now):
        for name in (popularity.latest[moment], popularity.latest[max(0, moment - LATELY)]):
            scores[name] = popularity_terms(features.records, weights, name, then)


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
            if len(catalogue.sorted_ids):
                for name in catalogue.sorted_ids[start:end]:
                    scores[name] += weight * catalogue.lettered[name]
            else:
                sharing, lettered = scores[start:end], catalogue.lettered[start:end]
                for i in range(len(sharing)):
                    sharing[i] += weight * lettered[i]


@kernel
def _add_transitions(features: NameFeatures, owner: int, weight: float, scores: Floats) -> None:
    pairs, tally = features.records.transitions, features.records.transition_tally
    if features.moment == features.records.popularity.clock[0]:
        for slot in range(pairs.starts[owner], pairs.starts[owner + 1]):
            scores[pairs.names[slot]] += weight * tally.log_counts[slot]
    else:
        for slot in range(pairs.starts[owner], pairs.starts[owner + 1]):
            scores[pairs.names[slot]] += weight * tally.log_count_at(slot, features.moment)


@kernel
def _add_seen(features: NameFeatures, weight: float, scores: Floats) -> None:
    seen, first_seen = features.records.seen, features.records.first_seen
    for slot in range(seen.starts[features.user], seen.starts[features.user + 1]):
        if first_seen[slot] < len(features.history):
            scores[seen.names[slot]] += weight
