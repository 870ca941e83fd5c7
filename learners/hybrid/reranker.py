"""The hybrid's second stage: a network corrects the scores of the best few items ("names").

Besides a name's first-stage inputs (its "row"), it sees the depth in the session ("run"), the
history's length and the amount of evidence, so it can learn when to trust which input.
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import Float32s
from regretlab.learners.hybrid.network import UNITS, Network, output, untrained_network
from regretlab.learners.hybrid.softmax import to_gradients, to_probabilities
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Request

# The inputs that follow a name's row. All are scaled to be about 1 in size.
_ONE, _OPENS_RUN, _DEPTH, _SUPPORT, _HISTORY, _PROBABILITY, _LOG_PROBABILITY = range(-7, 0)


@compiled
class Reranker(NamedTuple):
    network: Network
    # Buffers for each name:
    inputs: Float32s
    hidden: Float32s
    work: Floats

    def situate(self, request: Request, depth: int, support: float) -> None:
        """Set the inputs that all names share."""
        shared = self.inputs[0]
        shared[_ONE], shared[_OPENS_RUN], shared[_DEPTH] = 1.0, depth == 0, math.log1p(depth)
        shared[_SUPPORT] = math.log1p(support) / 2
        shared[_HISTORY] = math.log1p(len(request.history)) / 3

    def read(self, rows: Floats, scores: Floats) -> None:
        """Set each name's own inputs, from the first stage's rows and scores."""
        probabilities, inputs = self.work[: len(scores)], self.inputs
        for i in range(len(scores)):
            probabilities[i] = scores[i]
        to_probabilities(probabilities)
        for i in range(len(scores)):
            for entry in range(rows.shape[1]):
                inputs[i, entry] = rows[i, entry] / 2
            for entry in range(_ONE, _PROBABILITY):
                inputs[i, entry] = inputs[0, entry]
            inputs[i, _PROBABILITY] = 2 * probabilities[i]
            inputs[i, _LOG_PROBABILITY] = math.log(probabilities[i] + 1e-6) / 3 + 1

    def correct(self, rows: Floats, scores: Floats) -> None:
        self.read(rows, scores)
        for i in range(len(scores)):
            scores[i] += output(self.network.averaged, self.inputs[i], self.hidden[i])

    def step(self, rows: Floats, scores: Floats) -> None:
        """Learn that the first of these names was chosen."""
        self.read(rows, scores)
        gradients = self.work[: len(scores)]
        for i in range(len(scores)):
            gradients[i] = scores[i] + output(self.network.weights, self.inputs[i], self.hidden[i])
        to_gradients(gradients)
        for i in range(len(scores)):
            self.network.add_gradient(self.inputs[i], self.hidden[i], gradients[i])
        self.network.step()


def untrained_reranker(names: int, width: int, rng: np.random.Generator) -> Reranker:
    """A reranker for up to `names` names, whose first-stage rows have `width` entries."""
    inputs, hidden = (np.empty((names, n), np.float32) for n in (width - _ONE, UNITS))
    return Reranker(untrained_network(width - _ONE, rng), inputs, hidden, np.empty(names))
