"""What the counting baselines share: they rank by how often items were chosen."""

import collections
from typing import NamedTuple

import numpy as np

from regretlab.simulator.features import linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Description, Feedback, Floats, Request


@compiled
class FixedWeights(NamedTuple):
    """For a world that has the counts among its features."""

    weights: Floats
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        pass  # the world counts a search when its feedback is delivered


class ClickCounts:
    """For any other world with items. It counts what was clicked."""

    def __init__(self, n_items: int, by_count: float, by_transition: float) -> None:
        self.counts, self._weights = np.zeros(n_items), (by_count, by_transition)
        self.transitions = collections.defaultdict[int, collections.Counter](collections.Counter)

    def score(self, request: Request) -> Floats:
        by_count, by_transition = self._weights
        scores = by_count * np.log1p(self.counts[request.candidates])
        if by_transition and len(request.history):
            following = self.transitions[request.history[-1]]
            scores += by_transition * np.log1p([following[n] for n in request.candidates.tolist()])
        return scores

    def learn(self, request: Request, feedback: Feedback) -> None:
        items = request.candidates[feedback.clicked]
        self.counts[items] += 1
        if len(request.history):
            self.transitions[request.history[-1]].update(items.tolist())


Counting = FixedWeights | ClickCounts


def rank_by_counts(world: Description, count: float, count_after_last: float = 0.0) -> Counting:
    """Scores by these weights on the logarithms of the two counts."""
    world.require("items", *(["histories"] if count_after_last else []))
    weights = {"count": count, "count_after_last": count_after_last}
    if not weights.keys() <= set(world.feature_names):
        return ClickCounts(world.n_items, count, count_after_last)
    by_feature = np.array([weights.get(name, 0.0) for name in world.feature_names])
    return FixedWeights(by_feature, np.empty(world.max_candidates))
