"""A wrapper for rule-based baselines: a rule gives items points, and popularity breaks ties."""

from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import clear
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Description, Feedback, Floats, Request
from regretlab.simulator.state import State, by_item

_TIE_BREAK = 1e-11  # points for each time that an item was chosen


@compiled
class ByPoints(NamedTuple):
    rule: Any  # has `add_points(request, points)`, `add(request, item)` and a state
    counts: Floats  # by item
    points: Floats  # by item; all zero between calls
    scores: Floats

    def score(self, request: Request) -> Floats:
        self.rule.add_points(request, self.points)
        scores = self.scores[: len(request.candidates)]
        for position in range(len(scores)):
            item = np.uint64(request.candidates[position])
            scores[position] = self.points[item] + _TIE_BREAK * self.counts[item]
        clear(self.points)
        return scores

    def learn(self, request: Request, feedback: Feedback) -> None:
        for position in feedback.clicked:
            self.counts[request.candidates[position]] += 1
            self.rule.add(request, request.candidates[position])

    def get_state(self) -> State:
        return {"counts": by_item(self.counts), **self.rule.get_state()}

    def set_state(self, state: State) -> None:
        self.counts[:] = state["counts"]
        self.rule.set_state(state)


def rank_by_points(world: Description, rule: Any) -> ByPoints:
    counts, points = np.zeros((2, world.n_items))
    return ByPoints(rule, counts, points, np.empty(world.max_candidates))
