"""Replays an impression log as feedback, to train learners offline. Each answer is the logged
page with its logged clicks, whatever the learner ranked."""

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
        self.k = int(np.median(np.diff(log.starts)))
        self.has_single_slots = self.k == 1
        self._slots = (
            _with_rivals(log) if self.has_single_slots else (log.starts, log.pairs, log.clicks)
        )
        self.k += self.has_single_slots
        self._longest = log.page_length + 1

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "LoggedPagesState":
        page, clicked = np.empty((2, max(self._longest, world.k)), np.int64)
        return LoggedPagesState(*self._slots, page, clicked, np.empty(world.k, np.int64))


def _with_rivals(log: Impressions) -> tuple[Ints, Ints, Flags]:
    """The log's starts, pairs and clicks, with an unclicked rival above each one-item page's item.

    Learners need two items to compare. The rival is the query's previous top item, if that differs.
    """
    order, firsts = np.argsort(log.queries, kind="stable"), log.pairs[log.starts[:-1]]
    rivals = firsts.copy()
    follows = np.diff(log.queries[order]) == 0
    rivals[order[1:][follows]] = firsts[order[:-1][follows]]
    is_lone = (np.diff(log.starts) == 1) & (rivals != firsts)
    at = log.starts[:-1][is_lone]
    starts = log.starts + np.append(0, is_lone.cumsum())
    return starts, np.insert(log.pairs, at, rivals[is_lone]), np.insert(log.clicks, at, False)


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
        # Learners expect k items, so a short page is padded from the learner's own ranking.
        own = ranking.top(len(self.improved))
        for candidate in own:
            if size < len(own) and candidate not in self.page[:size]:
                self.page[size] = candidate
                size += 1
        clicked, improved = self.clicked[:n_clicks], self.improved[: len(own)]
        move_to_top(clicked, self.page[:size], improved)
        return Feedback(self.page[:size], improved, clicked, None)
