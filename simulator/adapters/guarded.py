"""Compiled wrappers around compiled plug-ins, which check what a plug-in returns.

They also copy it into arrays of their own. The loop and the other components then meet the same
types whatever the plug-in returns, and need not be compiled again.
"""

from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator.buffer import Appender
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.loop import present
from regretlab.simulator.measures import Step
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth


@compiled
class GuardedLearner(NamedTuple):
    plug_in: Any
    scores: Floats
    page: Ints
    memo: Appender

    def score(self, request: Request) -> Floats:
        scores = self.plug_in.score(request)
        if scores.ndim != 1 or len(scores) != len(request.candidates):
            raise ValueError("`score` must return one score per candidate")
        return _copied(scores, self.scores)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        page, memo = present(self.plug_in, request, scores, (self.page[:0], scores[:0]))
        if len(page) > len(scores):
            raise ValueError("the page holds more positions than there are candidates")
        return _copied(page, self.page), _copied(memo, self.memo.resized(len(memo)))

    def learn(self, request: Request, feedback: Feedback) -> None:
        self.plug_in.learn(request, feedback)


@compiled
class GuardedUser(NamedTuple):
    plug_in: Any
    k: int
    lists: Ints  # a row each for what was shown, improved and clicked

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        answer, size = self.plug_in.answer(request, ranking, truth), len(request.candidates)
        shown = _positions(answer.shown, size, self.lists[0])
        improved = _positions(answer.improved, size, self.lists[1])
        k, top = min(self.k, ranking.size()), ranking.top(len(shown))
        is_top = k <= len(shown) == len(top)
        for place in range(len(top)):
            is_top &= shown[place] == top[place]
        if not is_top:
            raise ValueError("`shown` must be the top of the ranking, at least k long")
        if len(improved) != k:
            raise ValueError("`improved` must hold k positions")
        return Feedback(shown, improved, _positions(answer.clicked, size, self.lists[2]), None)


@compiled
class GuardedMeasure(NamedTuple):
    """Adds the learner to each step, since the loop leaves it out."""

    plug_in: Any
    learner: Any

    def measure(self, step: Step) -> float:
        request, scores, page, feedback, truth, _, rank = step
        seen = Step(request, scores, page, feedback, truth, self.learner, rank)
        return np.float64(self.plug_in.measure(seen))


@kernel
def _copied(values: np.ndarray, out: np.ndarray) -> np.ndarray:
    for i in range(len(values)):
        out[i] = values[i]
    return out[: len(values)]


@kernel
def _positions(given: Ints, n_candidates: int, out: Ints) -> Ints:
    are_valid = len(given) <= n_candidates
    for i in range(len(given)):
        are_valid &= 0 <= given[i] < n_candidates
    if not are_valid:
        raise ValueError("the answer holds a position that is no candidate's")
    return _copied(given, out)
