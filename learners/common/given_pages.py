"""A stand-in learner that shows rankings fixed beforehand, and records the clicks on them."""

from typing import NamedTuple

import numpy as np

from regretlab.learners.common.pages import holds
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Description, Feedback, Floats, Ints, Request


class GivenPages:
    """`pages` has a row of item ids per request, padded with −1. A query's ids are consecutive."""

    def __init__(self, pages: Ints) -> None:
        self._pages, self.clicks = pages, np.zeros(pages.shape, np.int64)

    def start(self, world: Description, rng: np.random.Generator) -> "GivenPagesState":
        return GivenPagesState(self._pages, self.clicks, np.empty(world.max_candidates))


@compiled
class GivenPagesState(NamedTuple):
    pages: Ints
    clicks: Ints
    scores: Floats

    def score(self, request: Request) -> Floats:
        scores = self.scores[: len(request.candidates)]
        scores[:] = 0.0
        for place, item in enumerate(self.pages[request.id]):
            if item >= 0:
                scores[item - request.candidates[0]] = 1 / (place + 1)
        return scores

    def learn(self, request: Request, feedback: Feedback) -> None:
        for place, item in enumerate(self.pages[request.id]):
            self.clicks[request.id, place] = holds(feedback.clicked, item - request.candidates[0])
