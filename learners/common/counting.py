"""What the counting baselines share: they rank by how often items were chosen."""

import collections
from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator.features import linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Description, Feedback, Floats, Request
from regretlab.simulator.state import ABSENT, State, by_item, item_ids


@compiled
class FixedWeights(NamedTuple):
    """A linear ranker that never learns, for worlds whose features include the counts."""

    weights: Floats
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        pass  # the world counts a search when its feedback is delivered

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        pass


class ClickCounts:
    """Counts clicks and item-to-item transitions: where the world does not, or once saved."""

    # Transitions loaded from a saved state. Rows: item (sorted), next item, count.
    _earlier = np.empty((3, 0), np.int64)

    def __init__(self, n_items: int, by_count: float, by_transition: float) -> None:
        self.counts, self._weights = np.zeros(n_items), (by_count, by_transition)
        self.transitions = collections.defaultdict[int, collections.Counter](collections.Counter)

    def score(self, request: Request) -> Floats:
        by_count, by_transition = self._weights
        scores = by_count * np.log1p(self.counts[request.candidates])
        if by_transition and len(request.history):
            last, following = int(request.history[-1]), np.zeros(len(self.counts))
            _, items, counts = self._earlier[
                :, slice(*self._earlier[0].searchsorted([last, last + 1]))
            ]
            np.add.at(following, items, counts)
            since = self.transitions.get(last) or collections.Counter()
            following[list(since)] += list(since.values())
            scores += by_transition * np.log1p(following[request.candidates])
        return scores

    def learn(self, request: Request, feedback: Feedback) -> None:
        items = request.candidates[feedback.clicked]
        self.counts[items] += 1
        if len(request.history) and self._weights[1]:
            self.transitions[int(request.history[-1])].update(items.tolist())

    def get_state(self) -> State:
        """A pair of items may come several times, and its counts then add up."""
        since = [(a, b, n) for a, counts in self.transitions.items() for b, n in counts.items()]
        before, after, times = np.hstack(
            [self._earlier, np.array(since, np.int64).reshape(-1, 3).T]
        )
        counts = by_item(self.counts)
        return {
            "counts": counts,
            "before": item_ids(before),
            "after": item_ids(after),
            "times": times,
        }

    def set_state(self, state: State) -> None:
        self.counts[:] = state["counts"]
        self.transitions.clear()
        rows = np.array([state["before"], state["after"], state["times"]], np.int64)
        kept = np.flatnonzero((rows[0] != ABSENT) & (rows[1] != ABSENT) & bool(self._weights[1]))
        self._earlier = rows.take(kept[np.argsort(rows[0, kept], kind="stable")], axis=1)


Counting = FixedWeights | ClickCounts


def rank_by_counts(world: Description, count: float, count_after_last: float = 0.0) -> Counting:
    """A ranker by the weighted logs of an item's count, overall and after the user's last item."""
    world.require("items", *(["histories"] if count_after_last else []))
    weights = {"count": count, "count_after_last": count_after_last}
    if not weights.keys() <= set(world.feature_names):
        return ClickCounts(world.n_items, count, count_after_last)
    by_feature = np.array([weights.get(name, 0.0) for name in world.feature_names])
    return FixedWeights(by_feature, np.empty(world.max_candidates))


def with_own_counts(learner: Any, world: Description) -> Any:
    """Swap a learner that reads the world's counts for an empty `ClickCounts`, which has state."""
    if not (isinstance(learner, FixedWeights) and learner.weights.any()):
        return learner
    weights = dict(zip(world.feature_names, learner.weights.tolist()))
    return ClickCounts(world.n_items, weights["count"], weights["count_after_last"])
