"""The hybrid's first stage: a linear model that scores every item ("name").

Its inputs are the world's features, votes (neighbourhood features), trends, a latent-factor score
and the user's leaning. That is the fading sum of her latest gradients: the direction in which her
choices have differed from the model's, such as towards rare names, or towards repeats.
"""

from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import Float32s, clear
from regretlab.learners.common.factors import Factors
from regretlab.learners.common.tiles import score_buffer
from regretlab.learners.hybrid.memory import Memory, Situation
from regretlab.learners.hybrid.newton import Newton, untrained_newton
from regretlab.learners.hybrid.trends import N_TRENDS, add_trend_scores
from regretlab.learners.hybrid.votes import N_COLUMNS, Votes
from regretlab.simulator.features import add_row, add_scaled, dot, linear_scores, n_so_far
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.name_features import COUNT, COUNT_AFTER_LAST, PRIOR
from regretlab.simulator.protocols import Description, Floats, Ints, Request
from regretlab.simulator.state import State, by_user

# A row holds the world's features, the votes, the trends, the leaning's score and the factors'.
N_OWN_INPUTS = N_COLUMNS + N_TRENDS + 2
_TRENDS, _LEANING, _FACTOR_SCORE = -2 - N_TRENDS, -2, -1
# There are weights for a user who goes on with a run, for one who begins a run, and for one without
# a history. Some logs have only one of the first two, so each copies the other while it is young.
GOING_ON, BEGINNING, NEW, N_SETS = range(4)
_YOUNG = 100  # steps
_KEPT = 256  # size of the cache of rows in `describe`

_FACTOR_PACE = 3.0  # BPR-FM's step sizes are made for ten pairs, which pull harder than one choice
_LEANING_PACE, _LEANING_DECAY = 0.01, 0.98


@compiled
class Linear(NamedTuple):
    """The linear model. Call `gather`, and fill `votes`, before scoring or learning a request."""

    newton: Newton
    votes: Votes
    memory: Memory
    factors: Factors
    leanings: Float32s  # by user and input
    # Buffers:
    which: Ints  # one entry: the request's set of weights
    leaning: Float32s  # that of the request's user, as it stood when she was ranked for
    work: Floats  # by input
    scores: Floats
    factor_scores: Float32s
    # A cache of rows, in slot name % `_KEPT`, since learning reads the shortlist's again:
    kept: Floats
    kept_names: Ints

    def gather(self, request: Request, situation: Situation) -> None:
        self.which[0] = (
            (GOING_ON if situation.depth else BEGINNING) if len(request.history) else NEW
        )
        self.factors.context.gather(request.user, request.history)
        for entry in range(len(self.leaning)):
            self.leaning[entry] = self.leanings[request.user, entry]
        for slot in range(_KEPT):
            self.kept_names[slot] = -1

    def score(self, request: Request) -> Floats:
        shared, weights = self.newton.weights[self.which[0]], self.work
        for entry in range(len(self.leaning)):
            weights[entry] = shared[entry] + shared[_LEANING] * self.leaning[entry]
        n_features = len(weights) - N_OWN_INPUTS
        scores = linear_scores(request, weights[:n_features], self.scores)
        clear(self.factor_scores)
        self.factors.add_scores(self.factor_scores, request.id)
        add_scaled(self.factor_scores, shared[_FACTOR_SCORE], scores)
        joined = scores[: n_so_far(request)]
        add_trend_scores(self.memory.peaks, self.memory.told[0], weights[_TRENDS:], joined)
        self.votes.add_scores(weights[n_features:], scores)
        return scores

    def describe(
        self, request: Request, moment: int, names: Ints, rows: Floats, scores: Floats
    ) -> None:
        """Write each name's model inputs to `rows`, and its score to `scores`."""
        weights, leaning = self.newton.weights[self.which[0]], self.work[:_LEANING]
        for entry in range(len(leaning)):
            leaning[entry] = self.leaning[entry]
        for i, name in enumerate(names):
            row, kept = rows[i], self.kept[name % _KEPT]
            if self.kept_names[name % _KEPT] != name:
                self.kept_names[name % _KEPT] = name
                clear(kept)
                add_row(request, name, 1.0, kept[:-N_OWN_INPUTS])
                self.votes.add_row(name, kept[-N_OWN_INPUTS:])
                self.memory.trends_of(name, moment, kept[_TRENDS:])
            for entry in range(len(row)):
                row[entry] = kept[entry]
            row[_LEANING], row[_FACTOR_SCORE] = dot(leaning, row), self.factors.score_one(name)
            scores[i] = dot(row, weights)

    def step(self, request: Request, names: Ints, rows: Floats, gradients: Floats) -> None:
        """Take one step, in which the factors learn what the rest leaves unexplained."""
        gradient, leaning = self.work, self.leanings[request.user]
        clear(gradient)
        for i in range(len(gradients)):
            add_scaled(rows[i], gradients[i], gradient)
            gradients[i] *= _FACTOR_PACE
        which, weights = self.which[0], self.newton.weights
        self.newton.step(which, gradient)
        other = GOING_ON + BEGINNING - which
        if which != NEW and self.newton.steps[other] < _YOUNG:
            for entry in range(len(gradient)):
                weights[other, entry] = weights[which, entry]
        for entry in range(len(leaning)):
            leaning[entry] = _LEANING_DECAY * leaning[entry] + _LEANING_PACE * gradient[entry]
        self.factors.step(request.user, request.history, names, gradients)
        self.factors.sync_tiles(names)

    def get_state(self) -> State:
        return {"leanings": by_user(self.leanings), **self.newton.get_state()}

    def set_state(self, state: State) -> None:
        self.leanings[:] = state["leanings"]
        self.newton.set_state(state)


def untrained_linear(world: Description, votes: Votes, memory: Memory, factors: Factors) -> Linear:
    """A model whose first weights rank much as the `markov` baseline does."""
    width = world.n_features + N_OWN_INPUTS
    weights = np.zeros((N_SETS, width))
    weights[:, [PRIOR, COUNT, COUNT_AFTER_LAST, _FACTOR_SCORE]] = 0.5, 0.5, 1.0, 0.3
    return Linear(
        untrained_newton(weights),
        votes,
        memory,
        factors,
        leanings=np.zeros((world.n_users, width + _LEANING), np.float32),
        which=np.zeros(1, np.int64),
        leaning=np.zeros(width + _LEANING, np.float32),
        work=np.empty(width),
        scores=np.empty(world.n_items),
        factor_scores=score_buffer(world.n_items),
        kept=np.empty((_KEPT, width)),
        kept_names=np.full(_KEPT, -1),
    )
