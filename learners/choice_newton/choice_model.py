"""A softmax model of which option a user picks, fitted by online Newton steps.

An option's logit is linear in its features and in features of its place (position bias).
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import clear
from regretlab.learners.common.curvature import draw_around, inverse_root, rank_one_update
from regretlab.simulator.arithmetic import log
from regretlab.simulator.features import add_row, add_scaled, linear_scores
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Floats, Ints, Request
from regretlab.simulator.rng import fold_in, uniform
from regretlab.simulator.state import State, copy_state

# Among more options than this, the mean of the features is taken over a sample this large.
EXACT_OPTIONS = 128


def place_features(n_places: int) -> Floats:
    """For each place among the options: whether it is the first, and −ln(rank)."""
    ranks = np.arange(1.0, n_places + 1)
    return np.column_stack([ranks == 1, -log(ranks)])


def start_model(
    n_features: int, places: Floats, ridge: float, rate: float, key: int
) -> "ChoiceModel":
    size = n_features + places.shape[1]
    parameters, gradient, step, buffer = np.zeros((4, size))
    scores, probabilities = np.empty((2, len(places)))
    root = inverse_root(size, ridge)
    return ChoiceModel(
        parameters, root, places, ridge, rate, key, gradient, step, buffer, scores, probabilities
    )


@compiled
class ChoiceModel(NamedTuple):
    parameters: Floats  # the weights of a candidate's features, then those of its place
    root: Floats  # square root of A⁻¹, where A is ridge·I plus the curvature of past answers
    places: Floats  # the features of each place
    ridge: float
    rate: float
    key: int
    gradient: Floats
    step: Floats
    buffer: Floats
    scores: Floats
    probabilities: Floats  # by option

    def weights(self) -> Floats:
        return self.parameters[: len(self.parameters) - self.places.shape[1]]

    def draw_deviations(self, request: Request, spread: float, key: int) -> Floats:
        """How the scores change if the weights get a random error with covariance spread²·A⁻¹."""
        drawn = self.step[: len(self.weights())]
        clear(drawn)
        draw_around(drawn, self.root, spread, key, drawn, self.buffer)
        return linear_scores(request, drawn, self.scores)

    def learn(self, request: Request, options: Ints, pick: int, trust: float) -> float:
        """Step on `trust` times the loss, −ln P(she picks this option), and return the loss."""
        probabilities, loss = _probabilities(self, request, options), 0.0
        for place in range(len(options)):
            if options[place] == pick:
                loss = -math.log(probabilities[place])
        if len(options) > EXACT_OPTIONS:
            _thin(probabilities, uniform(fold_in(self.key, request.id), pick))
        gradient, n_features = self.gradient, len(self.weights())
        for entry in range(len(gradient)):
            gradient[entry] = 0.0
        by_feature, by_place = gradient[:n_features], gradient[n_features:]
        for place in range(len(options)):
            surprise = trust * ((options[place] == pick) - probabilities[place])
            if surprise != 0:
                add_row(request, options[place], surprise, by_feature)
                for entry in range(len(by_place)):
                    by_place[entry] += surprise * self.places[place, entry]
        rank_one_update(self.root, gradient, self.step, self.buffer)
        add_scaled(self.step, self.rate, self.parameters)
        return loss

    def reset(self) -> None:
        for row in range(len(self.root)):
            clear(self.root[row])
            self.parameters[row], self.root[row, row] = 0.0, 1 / math.sqrt(self.ridge)

    def copy_from(self, other: "ChoiceModel") -> None:
        for row in range(len(self.root)):
            self.parameters[row] = other.parameters[row]
            for column in range(len(self.root)):
                self.root[row, column] = other.root[row, column]

    def get_state(self) -> State:
        return {"parameters": self.parameters, "root": self.root}

    def set_state(self, state: State) -> None:
        if len(state["parameters"]) == len(self.parameters):
            return copy_state(state, self.get_state())
        # The two models describe places differently, so only the features' weights carry over.
        n = len(self.weights())
        self.parameters[:n] = state["parameters"][:n]
        self.root[:n, :n] = np.linalg.qr(state["root"][:n].T).R.T  # a root of that corner of S·Sᵀ


@kernel
def _probabilities(model: ChoiceModel, request: Request, options: Ints) -> Floats:
    weights, probabilities = model.weights(), model.probabilities[: len(options)]
    scores, habits = linear_scores(request, weights, model.scores), model.parameters[len(weights) :]
    peak, mass = -np.inf, 0.0
    for place in range(len(options)):
        appeal = scores[options[place]]
        for entry in range(len(habits)):
            appeal += habits[entry] * model.places[place, entry]
        probabilities[place], peak = appeal, max(peak, appeal)
    for place in range(len(options)):
        probabilities[place] = math.exp(probabilities[place] - peak)
        mass += probabilities[place]
    for place in range(len(options)):
        probabilities[place] /= mass
    return probabilities


@kernel
def _thin(probabilities: Floats, draw: float) -> None:
    """Round probabilities to multiples of 1/EXACT_OPTIONS, without bias (systematic sampling)."""
    reach, taken = draw, 0
    for place in range(len(probabilities)):
        reach += probabilities[place] * EXACT_OPTIONS
        copies = int(reach) - taken
        probabilities[place], taken = copies / EXACT_OPTIONS, taken + copies
