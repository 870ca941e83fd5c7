"""In-place softmax and its log-likelihood gradient, for scores whose first is the chosen item's."""

import math

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats


@kernel
def to_probabilities(scores: Floats) -> None:
    highest, total = scores[0], 0.0
    for i in range(len(scores)):
        highest = max(highest, scores[i])
    for i in range(len(scores)):
        scores[i] = math.exp(scores[i] - highest)
        total += scores[i]
    for i in range(len(scores)):
        scores[i] /= total


@kernel
def to_gradients(scores: Floats) -> None:
    """Replace each score with the derivative by it of ln P(the first is chosen)."""
    to_probabilities(scores)
    for i in range(len(scores)):
        scores[i] = (i == 0) - scores[i]
