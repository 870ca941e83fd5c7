"""Computes features from item attributes, and from an item's similarity to a user's latest items.

An item is a sparse vector of *terms*: its category, its words, the range that its price lies in.
*Likeness* is the cosine of two items in one attribute. X is the items-by-features matrix.
"""

from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled, kernel, writing_kernel
from regretlab.simulator.protocols import Floats, Ints

LATEST = 20  # items of the history with which a candidate is compared
_WEEK = 7 * 86_400.0

# Each table ends with a row that only closes the last range of entries.
ITEM = np.dtype([("start", np.int64), ("available", np.float64)])
# `likeness` is the index of the term's `like_last` feature, or −1. `like_history` is the next one.
TERM = np.dtype([("start", np.int64), ("likeness", np.int64), ("buffer", np.float64)])
ENTRY = np.dtype([("index", np.int64), ("value", np.float64)])


@compiled
class Attributes(NamedTuple):
    """Item-to-term and term-to-item indexes. Term i is also feature i when i < `n_direct`."""

    items: Any  # of `ITEM`
    item_entries: Any  # each item's terms, in rising order
    terms: Any  # of `TERM`, whose buffers are zero between calls
    term_entries: Any  # each term's items
    n_direct: int  # terms that are features
    newness: int  # the index of the feature 1/(1 + weeks since the item became available), or −1
    n_features: int

    def add_scores(self, history: Ints, time: float, weights: Floats, scores: Floats) -> None:
        _add_terms(self, history[-LATEST:], weights, scores)
        if self.newness >= 0 and weights[self.newness] != 0:
            for item in range(len(scores)):
                scores[item] += weights[self.newness] * _newness(self, item, time)

    def add_row(self, history: Ints, time: float, item: int, scale: float, total: Floats) -> None:
        own, latest = _terms_of(self, item), history[-LATEST:]
        for entry in own:
            if entry.index < self.n_direct:
                total[entry.index] += scale * entry.value
        for place in range(len(latest)):
            at = 0
            for other in _terms_of(self, latest[place]):
                while at < len(own) and own[at].index < other.index:
                    at += 1
                if at < len(own) and own[at].index == other.index:
                    _add_likeness(self, other, scale * own[at].value, len(latest), place, total)
        if self.newness >= 0:
            total[self.newness] += scale * _newness(self, item, time)

    def add_mean_row(self, history: Ints, time: float, chances: Floats, mean: Floats) -> None:
        """Add `chances @ X`, the expected feature vector, to `mean`."""
        latest = history[-LATEST:]
        for term in range(self.n_direct):
            mean[term] += _mean_value(self, term, chances)
        for place in range(len(latest)):
            for entry in _terms_of(self, latest[place]):
                term = self.terms[entry.index]
                if term.buffer == 0 and term.likeness >= 0:
                    term.buffer = _mean_value(self, entry.index, chances)
                _add_likeness(self, entry, term.buffer, len(latest), place, mean)
        for item in latest:
            for entry in _terms_of(self, item):
                self.terms[entry.index].buffer = 0.0
        for item in range(len(chances) if self.newness >= 0 else 0):
            mean[self.newness] += chances[item] * _newness(self, item, time)


@kernel
def _terms_of(attributes: Attributes, item: int) -> Any:
    return attributes.item_entries[attributes.items[item].start : attributes.items[item + 1].start]


@kernel
def _items_of(attributes: Attributes, term: int) -> Any:
    return attributes.term_entries[attributes.terms[term].start : attributes.terms[term + 1].start]


@kernel
def _newness(attributes: Attributes, item: int, time: float) -> float:
    age = time - attributes.items[item].available
    return _WEEK / (_WEEK + age) if age >= 0 else 0.0


@kernel
def _add_likeness(
    attributes: Attributes, entry: Any, value: float, length: int, place: int, total: Floats
) -> None:
    """Add one shared term's part of the two likeness features to `total`. `entry` is the term in
    the history item at `place` of `length`, and `value` is the candidate's value for it."""
    feature = attributes.terms[entry.index].likeness
    if feature >= 0:
        total[feature] += value * entry.value * (place == length - 1)
        total[feature + 1] += value * entry.value / length


@kernel
def _mean_value(attributes: Attributes, term: int, chances: Floats) -> float:
    mean = 0.0
    for entry in _items_of(attributes, term):
        mean += chances[entry.index] * entry.value
    return mean


@writing_kernel
def _add_terms(attributes: Attributes, latest: Ints, weights: Floats, scores: Floats) -> None:
    """Add X·weights, but for newness, to `scores`. Weights are summed by term first, so that each
    term's items are visited once."""
    terms = attributes.terms
    for term in range(attributes.n_direct):
        terms[term].buffer = weights[term]
    for place in range(len(latest)):
        for entry in _terms_of(attributes, latest[place]):
            feature = terms[entry.index].likeness
            if feature >= 0:
                as_last = weights[feature] * (place == len(latest) - 1)
                weight = as_last + weights[feature + 1] / len(latest)
                terms[entry.index].buffer += weight * entry.value
    for term in range(attributes.n_direct):
        _spread(attributes, term, scores)
    for item in latest:
        for entry in _terms_of(attributes, item):
            _spread(attributes, entry.index, scores)


@kernel
def _spread(attributes: Attributes, term: int, scores: Floats) -> None:
    weight, attributes.terms[term].buffer = attributes.terms[term].buffer, 0.0
    if weight != 0:
        for entry in _items_of(attributes, term):
            scores[np.uint64(entry.index)] += weight * entry.value
