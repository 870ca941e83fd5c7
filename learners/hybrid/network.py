"""A network with one hidden layer, which learns in AdaGrad steps and answers with their average.

Its output is a·x + Σ_j b_j·max(0, w_j·x).
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import clear
from regretlab.simulator.features import add_scaled, dot
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Floats

# The weights are one matrix: a row w_j for each hidden unit, then the rows a and b.
UNITS = 32
_DIRECT, _OUTPUT = UNITS, UNITS + 1

_RATE, _DAMPING = 0.1, 0.1
_AVERAGED_OVER = 500  # steps


@kernel
def output(weights: Floats, inputs: Floats, hidden: Floats) -> float:
    """Leaves the values of the hidden units in `hidden`."""
    for unit in range(UNITS):
        hidden[unit] = max(0.0, dot(inputs, weights[unit]))
    return dot(inputs, weights[_DIRECT]) + dot(hidden, weights[_OUTPUT])


@compiled
class Network(NamedTuple):
    weights: Floats
    averaged: Floats
    squares: Floats
    gradient: Floats  # zero between steps

    def add_gradient(self, inputs: Floats, hidden: Floats, output_gradient: float) -> None:
        """Add that of one output, given the likelihood's gradient in it."""
        add_scaled(inputs, output_gradient, self.gradient[_DIRECT])
        for unit in range(UNITS):
            if hidden[unit] > 0:
                self.gradient[_OUTPUT, unit] += output_gradient * hidden[unit]
                add_scaled(
                    inputs, output_gradient * self.weights[_OUTPUT, unit], self.gradient[unit]
                )

    def step(self) -> None:
        for row in range(len(self.weights)):
            weights, averaged = self.weights[row], self.averaged[row]
            squares, gradient = self.squares[row], self.gradient[row]
            for i in range(len(weights)):
                squares[i] += gradient[i] * gradient[i]
                weights[i] += _RATE * gradient[i] / math.sqrt(squares[i])
                averaged[i] += (weights[i] - averaged[i]) * (1 / _AVERAGED_OVER)
            clear(gradient)


def untrained_network(inputs: int, rng: np.random.Generator) -> Network:
    """`inputs` is at least `UNITS`."""
    weights = rng.normal(0, 0.2, (UNITS + 2, inputs))
    weights[_DIRECT], weights[_OUTPUT] = 0.0, rng.normal(0, 0.05, inputs)
    squares = np.full_like(weights, _DAMPING)
    return Network(weights, weights.copy(), squares, np.zeros_like(weights))
