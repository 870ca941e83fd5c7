"""The reranker's network: one hidden ReLU layer, trained by AdaGrad, with averaged weights.

For inputs x its output is a·x + Σ_j b_j·max(0, w_j·x). Ranking uses the weights' moving average.
"""

from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import Float32s, clear
from regretlab.simulator.features import add_scaled, dot
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.state import State, copy_state

# The weights are one matrix: a row w_j for each hidden unit, then the rows a and b.
UNITS = 32
_DIRECT, _OUTPUT = UNITS, UNITS + 1

_RATE, _DAMPING = np.float32(0.1), 0.1
_SHARE_IN_AVERAGE = np.float32(1 / 500)  # the newest weights' share in the moving average


@kernel
def output(weights: Float32s, inputs: Float32s, hidden: Float32s) -> float:
    """The network's output for `inputs`. The hidden activations are left in `hidden`."""
    for unit in range(UNITS):
        hidden[unit] = max(np.float32(0), dot(inputs, weights[unit]))
    return dot(inputs, weights[_DIRECT]) + dot(hidden, weights[_OUTPUT])


@compiled
class Network(NamedTuple):
    weights: Float32s
    averaged: Float32s
    squares: Float32s
    gradient: Float32s  # zero between steps

    def add_gradient(self, inputs: Float32s, hidden: Float32s, output_gradient: float) -> None:
        """Backpropagate `output_gradient` for one input, and add the result to `gradient`."""
        slope = np.float32(output_gradient)
        add_scaled(inputs, slope, self.gradient[_DIRECT])
        add_scaled(hidden, slope, self.gradient[_OUTPUT][:UNITS])
        for unit in range(UNITS):
            if hidden[unit] > 0:
                add_scaled(inputs, slope * self.weights[_OUTPUT, unit], self.gradient[unit])

    def step(self) -> None:
        for row in range(len(self.weights)):
            weights, averaged = self.weights[row], self.averaged[row]
            squares, gradient = self.squares[row], self.gradient[row]
            for i in range(len(weights)):
                squares[i] += gradient[i] * gradient[i]
                weights[i] += _RATE * gradient[i] / np.sqrt(squares[i])
                averaged[i] += (weights[i] - averaged[i]) * _SHARE_IN_AVERAGE
            clear(gradient)

    def get_state(self) -> State:
        return {"weights": self.weights, "averaged": self.averaged, "squares": self.squares}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())


def untrained_network(inputs: int, rng: np.random.Generator) -> Network:
    """A randomly initialised network. `inputs` must be at least `UNITS`."""
    weights = rng.normal(0, 0.2, (UNITS + 2, inputs)).astype(np.float32)
    weights[_DIRECT], weights[_OUTPUT] = 0.0, rng.normal(0, 0.05, inputs)
    squares = np.full_like(weights, _DAMPING)
    return Network(weights, weights.copy(), squares, np.zeros_like(weights))
