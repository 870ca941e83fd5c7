"""Dueling bandit gradient descent (DBGD): tries random changes of a linear ranker on the user.

The state serves any number of such challengers, so multileave gradient descent uses it too.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.interleaving import clicks_of, team_draft
from regretlab.simulator.features import add_scaled, dot, linear_scores
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import select_top
from regretlab.simulator.rng import fold_in, new_key, normal
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, copy_state

# Separate random streams, derived from each request's key.
_TIES, _DIRECTION, _COINS = range(3)


class Dbgd(Config):
    """Dueling bandit gradient descent: tries a random step, and takes part of it if it wins.

    It draws v uniformly from the unit sphere, and shows the team-draft interleaving of the
    rankings by w and by w + radius·v. If the second team gets strictly more clicks,
    w += rate·v. Clicks on the top that both rankings share, or off the page, count for neither.
    Yue and Joachims, Interactively Optimizing Information Retrieval Systems as a Dueling Bandits
    Problem, 2009.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = Dbgd().start(WORLD, np.random.default_rng(0))
    >>> page, teams = learner.present(REQUEST, learner.score(REQUEST))
    >>> challengers = page[teams == 1]
    >>> learner.learn(REQUEST, Feedback(page, challengers, challengers, teams))
    >>> print(np.linalg.norm(learner.weights).round(6))
    0.01
    """

    # Only rate / radius changes a ranking, so one of them is tuned.
    rate: Annotated[float, LogRange(0.001, 3)] = Field(
        0.01, gt=0, description="The length of the step after a won duel."
    )
    radius: float = Field(1.0, gt=0, description="How far from w the challenger lies.")

    def start(self, world: Description, rng: np.random.Generator) -> "DbgdState":
        return start_duels(world, rng, self.rate, self.radius, 1)


def start_duels(
    world: Description, rng: np.random.Generator, rate: float, radius: float, n_challengers: int
) -> "DbgdState":
    weights, direction = np.zeros((2, world.n_features))
    scores, challenger_scores = np.empty((2, world.max_candidates))
    return DbgdState(
        weights=weights,
        rate=rate,
        radius=radius,
        key=new_key(rng),
        direction=direction,
        scores=scores,
        challenger_scores=challenger_scores,
        rankings=np.empty((1 + n_challengers, world.page_size), np.int64),
        page=np.empty(world.page_size, np.int64),
        teams=np.empty(world.page_size),
    )


@compiled
class DbgdState(NamedTuple):
    weights: Floats
    rate: float
    radius: float
    key: int
    direction: Floats
    scores: Floats
    challenger_scores: Floats
    rankings: Ints  # a row per team; team 0 ranks by w
    page: Ints
    teams: Floats  # which team picked each place; comes back to `learn` as `feedback.memo`

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        key, size = fold_in(self.key, request.id), min(len(self.page), len(scores))
        select_top(scores, fold_in(key, _TIES), self.rankings[0][:size])
        for team in range(1, len(self.rankings)):
            _draw_direction(key, team, self.radius, self.direction)
            challenger_scores = linear_scores(request, self.direction, self.challenger_scores)
            add_scaled(scores, 1.0, challenger_scores)
            select_top(challenger_scores, fold_in(key, _TIES), self.rankings[team][:size])
        page, teams = self.page[:size], self.teams[:size]
        team_draft(self.rankings, fold_in(key, _COINS), page, teams)
        return page, teams

    def learn(self, request: Request, feedback: Feedback) -> None:
        key, to_beat, n_winners = fold_in(self.key, request.id), clicks_of(0, feedback), 0
        for team in range(1, len(self.rankings)):
            n_winners += clicks_of(team, feedback) > to_beat
        for team in range(1, len(self.rankings)):
            if clicks_of(team, feedback) > to_beat:
                # The request's key redraws the direction that was tried, however late the feedback.
                _draw_direction(key, team, self.rate / n_winners, self.direction)
                add_scaled(self.direction, 1.0, self.weights)

    def get_state(self) -> State:
        return {"weights": self.weights}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())


@kernel
def _draw_direction(request_key: int, team: int, length: float, direction: Floats) -> None:
    key = fold_in(request_key, _DIRECTION)
    for feature in range(len(direction)):
        direction[feature] = normal(key, (team - 1) * len(direction) + feature)
    scale = length / math.sqrt(dot(direction, direction))
    for feature in range(len(direction)):
        direction[feature] *= scale
