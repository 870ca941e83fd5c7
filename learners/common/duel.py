"""Compares two fixed rankers by showing their team-draft interleaving and counting the clicks."""

from typing import NamedTuple

import numpy as np

from regretlab.learners.common.interleaving import clicks_of, team_draft
from regretlab.learners.common.pages import holds
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Description, Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import select_top
from regretlab.simulator.rng import fold_in, new_key

_TIES, _COINS = range(2)


class Duel:
    """Each ranker is a table of scores by item id. Two equal rankers show their own ranking."""

    def __init__(self, first: Floats, second: Floats, pages: int) -> None:
        self._tables = np.array([first, second], np.float64)
        self.clicks, self.leads = np.zeros((2, pages))

    def start(self, world: Description, rng: np.random.Generator) -> "DuelState":
        return DuelState(
            self._tables,
            self.clicks,
            self.leads,
            new_key(rng),
            np.empty((2, world.max_candidates)),
            np.empty((2, world.page_size), np.int64),
            np.empty(world.page_size, np.int64),
            np.empty(world.page_size),
        )


@compiled
class DuelState(NamedTuple):
    tables: Floats
    clicks: Floats  # by request
    leads: Floats  # by request: the second ranker's clicks minus the first's
    key: int
    scores: Floats
    rankings: Ints
    page: Ints
    teams: Floats

    def score(self, request: Request) -> Floats:
        for team in range(2):
            for position, item in enumerate(request.candidates):
                self.scores[team, position] = self.tables[team, item]
        return self.scores[0][: len(request.candidates)]

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        key, size = fold_in(self.key, request.id), min(len(self.page), len(scores))
        for team in range(2):
            own = self.scores[team][: len(scores)]
            select_top(own, fold_in(key, _TIES), self.rankings[team][:size])
        page, teams = self.page[:size], self.teams[:size]
        team_draft(self.rankings, fold_in(key, _COINS), page, teams)
        return page, teams

    def learn(self, request: Request, feedback: Feedback) -> None:
        for candidate in feedback.shown[: len(feedback.memo)]:
            self.clicks[request.id] += holds(feedback.clicked, candidate)
        self.leads[request.id] = clicks_of(1, feedback) - clicks_of(0, feedback)
