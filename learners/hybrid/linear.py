"""The hybrid's first stage: a linear model that scores every item ("name").

Its inputs are the world's features, votes (neighbourhood features) and a latent-factor score.
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import Float32s, clear
from regretlab.learners.common.curvature import inverse_root, rank_one_update
from regretlab.learners.common.factors import Factors
from regretlab.learners.common.tiles import score_buffer
from regretlab.learners.hybrid.votes import Votes
from regretlab.simulator.features import add_row, add_scaled, dot, linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.name_features import COUNT, COUNT_AFTER_LAST, PRIOR
from regretlab.simulator.protocols import Floats, Ints, Request
from regretlab.simulator.state import State, copy_state

# A row holds the world's features, then the votes, then the factor score.
_FACTOR_SCORE = -1
_KEPT = 256  # size of the cache of feature rows in `describe`

_RIDGE, _NEWTON_LENGTHS = 10.0, 2.0
_HORIZON = 20_000  # steps for which curvature is kept, since counts mean more as they grow
_FACTOR_PACE = 3.0  # BPR-FM's step sizes are made for ten pairs, which pull harder than one choice


@compiled
class Newton(NamedTuple):
    """Weights that take online Newton steps (Hazan, Agarwal and Kale 2007), and slowly forget."""

    weights: Floats
    root: Floats  # square root of the inverse curvature
    steps: Ints  # one entry: the number of steps taken
    gradient: Floats
    solved: Floats
    buffer: Floats

    def step(self, rows: Floats, gradients: Floats) -> None:
        clear(self.gradient)
        for i in range(len(gradients)):
            add_scaled(rows[i], gradients[i], self.gradient)
        rank_one_update(self.root, self.gradient, self.solved, self.buffer)
        add_scaled(self.solved, _NEWTON_LENGTHS, self.weights)
        self.forget()

    def forget(self) -> None:
        """Decay the curvature, and restore the ridge that this loses, one weight per step."""
        width = len(self.weights)
        for row in range(width):
            for entry in range(width):
                self.root[row, entry] *= 1 / math.sqrt(1 - 1 / _HORIZON)
        clear(self.gradient)
        self.gradient[self.steps[0] % width] = math.sqrt(_RIDGE * width / _HORIZON)
        rank_one_update(self.root, self.gradient, self.solved, self.buffer)
        self.steps[0] += 1

    def get_state(self) -> State:
        return {"weights": self.weights, "root": self.root, "steps": self.steps}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())


@compiled
class Linear(NamedTuple):
    """The linear model. Call `gather`, and fill `votes`, before scoring or learning a request."""

    newton: Newton
    votes: Votes
    factors: Factors
    scores: Floats
    factor_scores: Float32s
    # A cache of features, in slot name % `_KEPT`, since learning reads the shortlist's again:
    kept: Floats
    kept_names: Ints

    def gather(self, request: Request) -> None:
        self.factors.context.gather(request.user, request.history)
        for slot in range(_KEPT):
            self.kept_names[slot] = -1

    def score(self, request: Request) -> Floats:
        weights, n_features = self.newton.weights, self.kept.shape[1]
        scores = linear_scores(request, weights[:n_features], self.scores)
        clear(self.factor_scores)
        self.factors.add_scores(self.factor_scores, request.id)
        add_scaled(self.factor_scores, weights[_FACTOR_SCORE], scores)
        self.votes.add_scores(weights[n_features:], scores)
        return scores

    def describe(self, request: Request, names: Ints, rows: Floats, scores: Floats) -> None:
        """Write each name's model inputs to `rows`, and its score to `scores`."""
        for i, name in enumerate(names):
            row, features = rows[i], self.kept[name % _KEPT]
            if self.kept_names[name % _KEPT] != name:
                self.kept_names[name % _KEPT] = name
                clear(features)
                add_row(request, name, 1.0, features)
            clear(row)
            add_scaled(features, 1.0, row[: len(features)])
            self.votes.add_row(name, row[len(features) :])
            row[_FACTOR_SCORE] = self.factors.score_one(name)
            scores[i] = dot(row, self.newton.weights)

    def step(self, request: Request, names: Ints, rows: Floats, gradients: Floats) -> None:
        """Take one step, in which the factors learn what the rest leaves unexplained."""
        self.newton.step(rows, gradients)
        for i in range(len(gradients)):
            gradients[i] *= _FACTOR_PACE
        self.factors.step(request.user, request.history, names, gradients)
        self.factors.sync_tiles(names)


def untrained_linear(votes: Votes, factors: Factors, n_features: int) -> Linear:
    """A model whose first weights rank much as the `markov` baseline does."""
    width = n_features + len(votes.columns) + 1
    weights = np.zeros(width)
    weights[[PRIOR, COUNT, COUNT_AFTER_LAST, _FACTOR_SCORE]] = 0.5, 0.5, 1.0, 0.3
    root, steps = inverse_root(width, _RIDGE), np.zeros(1, np.int64)
    newton = Newton(weights, root, steps, *np.empty((3, width)))
    names = len(votes.rows)
    kept = np.empty((_KEPT, n_features)), np.full(_KEPT, -1)
    return Linear(newton, votes, factors, np.empty(names), score_buffer(names), *kept)
