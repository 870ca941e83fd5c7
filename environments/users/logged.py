"""The user who repeats a log: she picks the logged item, whatever the learner ranked."""

from typing import ClassVar, NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, EnvironmentSpec, Feedback, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth


class Logged(Config):
    """Moves the logged name to the top, wherever it stood.

    A query has no logged item, so one of its best-labelled documents stands in, if any is relevant.
    """

    feedback: ClassVar = "search"
    goes_by: ClassVar = "labels"
    needs_ranking: ClassVar = False
    follows_log: ClassVar = True

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "LoggedState":
        return LoggedState(world.page_size, np.empty(world.k, np.int64))


@compiled
class LoggedState(NamedTuple):
    page_size: int
    improved: Ints

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        page = ranking.top(self.page_size)
        improved = self.improved[: len(page)]
        improved[0] = truth.wanted
        searched = filled = 1 if truth.wanted >= 0 else 0
        for candidate in page:
            if filled < len(improved) and candidate != truth.wanted:
                improved[filled] = candidate
                filled += 1
        return Feedback(page, improved, improved[:searched], None)
