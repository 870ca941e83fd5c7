"""The convex preference perceptron: projected gradient steps on the preference perceptron's update.

y is the shown ranking and ȳ the user's. φ sums the top k's features x, discounted as in DCG.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.difference import add_difference
from regretlab.simulator.bound import Bound, LinearRun
from regretlab.simulator.features import dot, linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Ints, Request
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, copy_state


class ConvexPerceptron(Config):
    """A preference perceptron whose steps grow shorter, and whose weights stay within a ball.

    It scores w·x. The t-th answer adds Δ/√t to w, where Δ = φ(ȳ) − φ(y), and then w is scaled back
    to the length `radius` if it is longer. Shivaswamy and Joachims, Coactive Learning, 2015.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = ConvexPerceptron(radius=1).start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST).round(3)
    array([-0.707,  0.707])
    """

    radius: Annotated[float, LogRange(0.1, 100)] = Field(
        10.0, ge=1e-12, le=1e12, description="The greatest length of w."
    )

    def start(self, world: Description, rng: np.random.Generator) -> "ConvexState":
        weights, difference = np.zeros((2, world.n_features))
        answers, scores = np.zeros(1, np.int64), np.empty(world.max_candidates)
        return ConvexState(weights, self.radius, answers, difference, scores)

    def regret_bound(self, run: LinearRun) -> Bound:
        """(2B + 4R²/B)‖w*‖/(α√T) for the radius B.

        Gradient ascent earns within (2B² + 4R²)√T of any v in the ball (Zinkevich 2003). It earns
        w·Δ ≤ 0 at each step, and v = B·w*/‖w*‖ earns B/‖w*‖ times the user's gain.
        """
        by_gain = self.radius + 2 * run.radius**2 / self.radius
        return Bound(by_gain * math.hypot(*run.true_weights))


@compiled
class ConvexState(NamedTuple):
    weights: Floats
    radius: float
    answers: Ints  # one entry: t
    difference: Floats  # zero between calls
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        weights, difference = self.weights, self.difference
        add_difference(request, feedback.improved, feedback.shown, difference)
        self.answers[0] += 1
        rate = 1 / math.sqrt(self.answers[0])
        for feature in range(len(weights)):
            weights[feature] += rate * difference[feature]
            difference[feature] = 0.0
        shrinking = self.radius / max(self.radius, math.sqrt(dot(weights, weights)))
        for feature in range(len(weights)):
            weights[feature] *= shrinking

    def get_state(self) -> State:
        return {"weights": self.weights, "answers": self.answers}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
