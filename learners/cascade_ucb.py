"""CascadeUCB1, a bandit for clicks that needs no features."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.pages import holds
from regretlab.simulator.features import n_so_far
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Request
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, by_item, copy_state

_UNTRIED = 1e6  # above any upper confidence bound


class CascadeUcb(Config):
    """Ranks items by an upper confidence bound on the chance of a click, and uses no features.

    An item that was examined n times and clicked c times scores c/n + √(exploration·ln t / n).
    t counts the answered requests in which it was a candidate, so each query has its own clock.
    Items that were never examined come first. The user is taken to examine the page down to her
    last click, or all of it if she clicks nothing. It learns nothing about held-out queries, and
    in a world without item ids it takes each position among the candidates for an item.
    Kveton, Szepesvári, Wen and Ashkan, Cascading Bandits, 2015.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = CascadeUcb().start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST)
    array([0., 1.])
    """

    exploration: Annotated[float, LogRange(0.0001, 10)] = Field(
        1.5, ge=0, le=1000, description="Widens the confidence bounds."
    )

    def start(self, world: Description, rng: np.random.Generator) -> "CascadeUcbState":
        counts, scores = np.zeros((world.n_items, 3)), np.empty(world.max_candidates)
        return CascadeUcbState(counts, self.exploration, scores)


_OFFERED, _EXAMINED, _CLICKED = range(3)


@compiled
class CascadeUcbState(NamedTuple):
    counts: Floats  # per item: times offered, examined and clicked
    exploration: float
    scores: Floats

    def score(self, request: Request) -> Floats:
        scores, offered, width = self.scores[: len(request.candidates)], 1.0, 0.0
        for position in range(len(scores)):
            counts = self.counts[request.candidates[position]]
            if counts[_EXAMINED] == 0:
                scores[position] = _UNTRIED
                continue
            if counts[_OFFERED] != offered:  # usually equal, so the logarithm is reused
                offered, width = counts[_OFFERED], self.exploration * math.log(counts[_OFFERED])
            examined = counts[_EXAMINED]
            scores[position] = counts[_CLICKED] / examined + math.sqrt(width / examined)
        return scores

    def learn(self, request: Request, feedback: Feedback) -> None:
        items, shown, clicked = request.candidates, feedback.shown, feedback.clicked
        n_candidates = n_so_far(request)
        for item in items[:n_candidates]:
            self.counts[item, _OFFERED] += 1
        clicks_above = 0
        for position in shown:
            if holds(clicked, position):
                clicks_above += 1
            elif clicks_above < max(1, len(clicked)):
                self.counts[items[position], _EXAMINED] += 1
        for position in clicked:
            self.counts[items[position], _OFFERED] += position >= n_candidates
            self.counts[items[position], _EXAMINED] += 1
            self.counts[items[position], _CLICKED] += 1

    def get_state(self) -> State:
        return {"counts": by_item(self.counts)}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
