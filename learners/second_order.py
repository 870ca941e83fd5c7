"""The second-order preference perceptron.

y is the shown ranking and ȳ the user's. φ sums the top k's features x, discounted as in DCG.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.curvature import check_width, inverse_root, rank_one_update
from regretlab.learners.common.difference import add_difference
from regretlab.simulator.features import add_scaled, dot, linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Request
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, copy_state


class SecondOrder(Config):
    """A preference perceptron that takes smaller steps in directions it has often been sent in.

    It scores w·x with w = (λI + ΣΔΔᵀ)⁻¹ ΣΔ, where Δ = φ(ȳ) − φ(y) and λ is `ridge`. An answer
    costs features² operations. This is CoRectron, by Sakaue et al.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = SecondOrder().start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST).round(3)
    array([-0.333,  0.333])
    """

    ridge: Annotated[float, LogRange(0.001, 1000)] = Field(
        1.0, ge=1e-12, description="λ. The larger it is, the more this is the perceptron."
    )

    def start(self, world: Description, rng: np.random.Generator) -> "SecondOrderState":
        check_width(world.n_features)
        weights, difference, step, buffer = np.zeros((4, world.n_features))
        root, scores = inverse_root(world.n_features, self.ridge), np.empty(world.max_candidates)
        return SecondOrderState(weights, root, difference, step, buffer, scores)


@compiled
class SecondOrderState(NamedTuple):
    weights: Floats
    root: Floats  # a matrix square root of (λI + ΣΔΔᵀ)⁻¹
    difference: Floats
    step: Floats
    buffer: Floats
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        difference = self.difference
        for feature in range(len(difference)):
            difference[feature] = 0.0
        add_difference(request, feedback.improved, feedback.shown, difference)
        if dot(difference, difference) > 0:
            # w solves the least-squares problem w·Δ ≈ 1, so this is recursive least squares.
            rank_one_update(self.root, difference, self.step, self.buffer)
            add_scaled(self.step, 1 - dot(self.weights, difference), self.weights)

    def get_state(self) -> State:
        return {"weights": self.weights, "root": self.root}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
