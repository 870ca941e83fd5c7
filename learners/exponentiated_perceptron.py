"""The exponentiated preference perceptron, which multiplies its weights where the perceptron adds.

y is the shown ranking and ȳ the user's. φ sums the top k's features x, discounted as in DCG.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.difference import add_difference
from regretlab.simulator.bound import Bound, LinearRun
from regretlab.simulator.features import add_row, linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Request
from regretlab.simulator.regret import DISCOUNTS
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, copy_state

_HORIZON_ON_A_LOG = 10_000


class ExponentiatedPerceptron(Config):
    """A preference perceptron with multiplicative updates, for a utility of few features.

    On the features (x, −x), w starts uniform, is multiplied by exp(η·Δ) with Δ = φ(ȳ) − φ(y), and
    is scaled to sum to 1. η = 1/(2S√T) for a run of T steps, where no entry of φ exceeds S: it is
    the sum of the discounts times the largest feature learned from so far, rounded up to a power
    of two. Shivaswamy and Joachims, Coactive Learning, 2015.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = ExponentiatedPerceptron(horizon=1).start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST).round(3)
    array([-0.231,  0.231])
    """

    horizon: Annotated[int | None, LogRange(1, 10**6)] = Field(
        None, ge=1, le=10**12, description="T; by default the run's steps, or 10,000 on a log."
    )

    def start(self, world: Description, rng: np.random.Generator) -> "ExponentiatedState":
        weights, total, row = np.zeros((3, world.n_features))
        horizon = np.full(1, float(self.horizon or world.horizon or _HORIZON_ON_A_LOG))
        discounts, scores = float(DISCOUNTS[: world.k].sum()), np.empty(world.max_candidates)
        return ExponentiatedState(weights, total, horizon, np.zeros(1), discounts, row, scores)

    def regret_bound(self, run: LinearRun) -> Bound:
        """S‖w*‖₁(2·ln(2d) + 1)/(α√T) for d features, and 4S‖w*‖₁/(αT) for the doublings of S.

        By Hoeffding's lemma, exponential weights earn within ln(2d)/η + 2ηS²t of any mixture v
        after t steps. They earn w·Δ ≤ 0, and v = w*/‖w*‖₁ earns the user's gain over ‖w*‖₁.
        """
        state, horizon = run.learner, run.learner.horizon[0]
        size = state.discounts * state.largest[0] * np.abs(run.true_weights).sum()
        offset = 2 * math.log(2 * len(state.weights)) * math.sqrt(horizon) + 4
        return Bound(size * math.sqrt(run.steps / horizon) / 2, size * offset)


@compiled
class ExponentiatedState(NamedTuple):
    weights: Floats  # that of x less that of −x
    total: Floats  # ΣΔ
    horizon: Floats  # one entry
    largest: Floats  # one entry: the power of two
    discounts: float  # their sum
    row: Floats  # zero between calls
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        has_moved = False
        for place in range(len(feedback.improved)):
            if feedback.improved[place] != feedback.shown[place]:
                self.note_size(request, feedback.improved[place])
                self.note_size(request, feedback.shown[place])
                has_moved = True
        if has_moved and self.largest[0] > 0:
            add_difference(request, feedback.improved, feedback.shown, self.total)
            self.reweigh(1 / (2 * self.discounts * self.largest[0] * math.sqrt(self.horizon[0])))

    def note_size(self, request: Request, candidate: int) -> None:
        add_row(request, candidate, 1.0, self.row)
        for feature in range(len(self.row)):
            size, self.row[feature] = abs(self.row[feature]), 0.0
            if size > self.largest[0]:
                self.largest[0] = 2.0 ** np.ceil(math.log2(size))

    def reweigh(self, rate: float) -> None:
        peak, mass = 0.0, 0.0
        for entry in self.total:
            peak = max(peak, abs(entry))
        for feature in range(len(self.total)):
            up = math.exp(rate * (self.total[feature] - peak))
            down = math.exp(rate * (-self.total[feature] - peak))
            self.weights[feature], mass = up - down, mass + up + down
        for feature in range(len(self.total)):
            self.weights[feature] /= mass

    def get_state(self) -> State:
        return {name: getattr(self, name) for name in ("weights", "total", "horizon", "largest")}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
