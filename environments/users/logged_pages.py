"""The user of an impression log, who answers with the page that she saw, whatever was ranked."""

from typing import NamedTuple

import numpy as np

from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.environments.users.clicks import move_to_top
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import EnvironmentSpec, Feedback, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth


class LoggedPages:
    feedback = "clicks"

    def __init__(self, log: Impressions) -> None:
        self._log = log

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "LoggedPagesState":
        log = self._log
        page, clicked = np.empty((2, max(log.page_length, world.k)), np.int64)
        improved = np.empty(world.k, np.int64)
        return LoggedPagesState(log.starts, log.pairs, log.clicks, page, clicked, improved)


@compiled
class LoggedPagesState(NamedTuple):
    starts: Ints
    pairs: Ints
    clicks: Flags
    page: Ints
    clicked: Ints
    improved: Ints

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        size, n_clicks = 0, 0
        for slot in range(self.starts[request.id], self.starts[request.id + 1]):
            candidate = self.pairs[slot] - request.candidates[0]
            if candidate not in self.page[:size]:
                self.page[size] = candidate
                size += 1
                if self.clicks[slot]:
                    self.clicked[n_clicks] = candidate
                    n_clicks += 1
        # Learners expect k items, so their own ranking fills a short page up.
        own = ranking.top(len(self.improved))
        for candidate in own:
            if size < len(own) and candidate not in self.page[:size]:
                self.page[size] = candidate
                size += 1
        clicked, improved = self.clicked[:n_clicks], self.improved[: len(own)]
        move_to_top(clicked, self.page[:size], improved)
        return Feedback(self.page[:size], improved, clicked, None)
