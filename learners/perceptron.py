"""The preference perceptron, a linear ranker that learns from the user's improved ranking.

y is the shown ranking and ȳ the user's. φ sums the top k's features x, discounted as in DCG.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.difference import add_difference
from regretlab.simulator.bound import Bound, LinearRun
from regretlab.simulator.features import linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Ints, Request
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, copy_state


class Perceptron(Config):
    """The preference perceptron: moves its weights towards the ranking that the user preferred.

    It starts from w = 0, scores w·x, and adds Δ = φ(ȳ) − φ(y) after each answer, or the sum of
    the Δ after every `batch` answers. Shivaswamy and Joachims, Online Learning with Preference
    Feedback, 2011.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = Perceptron().start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST)
    array([-1.,  1.])
    """

    batch: Annotated[int, LogRange(1, 300)] = Field(1, ge=1, le=10**12)

    def start(self, world: Description, rng: np.random.Generator) -> "PerceptronState":
        weights, gathered = np.zeros((2, world.n_features))
        answers, scores = np.zeros(1, np.int64), np.empty(world.max_candidates)
        return PerceptronState(weights, self.batch, gathered, answers, scores)

    def regret_bound(self, run: LinearRun) -> Bound | None:
        """2R‖w*‖/(α√T), since ‖w‖ grows by at most 2R√T while w*·w adds up the gains."""
        return Bound(run.radius * math.hypot(*run.true_weights)) if self.batch == 1 else None


@compiled
class PerceptronState(NamedTuple):
    weights: Floats
    batch: int
    gathered: Floats  # the sum of the Δ of the current batch
    answers: Ints  # one entry: the number of answers in the current batch
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        add_difference(request, feedback.improved, feedback.shown, self.gathered)
        self.answers[0] += 1
        if self.answers[0] == self.batch:
            self.answers[0] = 0
            for feature in range(len(self.weights)):
                self.weights[feature] += self.gathered[feature]
                self.gathered[feature] = 0.0

    def get_state(self) -> State:
        return {"weights": self.weights, "batch_sum": self.gathered, "batch_size": self.answers}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
