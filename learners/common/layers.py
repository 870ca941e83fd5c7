"""Neural PDGD's scorer: one hidden layer of sigmoids on features x, s = Σ_j v_j·σ(w_j·x + b_j)."""

import math
from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import clear
from regretlab.simulator.features import add_row, add_scaled, dot, linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Description, Floats, Request

_BIAS, _OUTPUT = -2, -1


@compiled
class Layers(NamedTuple):
    weights: Floats  # a row for each unit: w, then b and v
    gradient: Floats  # zero between steps
    row: Floats

    def outputs(self, request: Request, out: Floats, buffer: Floats) -> Floats:
        scores = out[: len(request.candidates)]
        clear(scores)
        for unit in self.weights:
            sums = linear_scores(request, unit[:_BIAS], buffer)
            for candidate in range(len(scores)):
                scores[candidate] += unit[_OUTPUT] / (1 + math.exp(-sums[candidate] - unit[_BIAS]))
        return scores

    def add_gradient(self, request: Request, candidate: int, scale: float) -> None:
        """Add `scale` times the gradient of one candidate's score to `gradient`."""
        clear(self.row)
        add_row(request, candidate, 1.0, self.row)
        for j in range(len(self.weights)):
            unit, gradient = self.weights[j], self.gradient[j]
            value = 1 / (1 + math.exp(-dot(self.row, unit) - unit[_BIAS]))
            by_sum = scale * unit[_OUTPUT] * value * (1 - value)
            add_scaled(self.row, by_sum, gradient[:_BIAS])
            gradient[_BIAS] += by_sum
            gradient[_OUTPUT] += scale * value

    def step(self, rate: float) -> None:
        for j in range(len(self.weights)):
            add_scaled(self.gradient[j], rate, self.weights[j])
            clear(self.gradient[j])


def untrained_layers(world: Description, units: int, rng: np.random.Generator) -> Layers:
    """A network with Glorot and Bengio's normal initialisation."""
    inputs, weights = world.n_features, np.zeros((units, world.n_features + 2))
    weights[:, :_BIAS] = rng.normal(0, math.sqrt(2 / (inputs + units)), (units, inputs))
    weights[:, _OUTPUT] = rng.normal(0, math.sqrt(2 / (units + 1)), units)
    return Layers(weights, np.zeros_like(weights), np.empty(inputs))
