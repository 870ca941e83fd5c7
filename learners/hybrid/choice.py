"""One training example for a sampled softmax: the chosen item ("name") and its rivals.

The rivals are a given list, plus a weighted sample that stands for the rest of the catalogue.
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.learners.hybrid.votes import Votes
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import below

_DRAWS = 8  # samples from the names with votes, and as many from all names


@compiled
class Choice(NamedTuple):
    names: Ints  # the chosen one first
    log_weights: Floats  # ln of how many names each stands for
    rows: Floats
    scores: Floats

    def among(self, chosen: int, rivals: Ints) -> int:
        """Start `names` with the chosen name and its rivals, and return how many there are."""
        self.names[0], self.log_weights[0], size = chosen, 0.0, 1
        for rival in rivals:
            self.names[size], self.log_weights[size] = rival, 0.0
            size += rival != chosen
        return size

    def add_sample(self, listed: int, votes: Votes, everybody: int, key: int) -> int:
        """Append sampled ids below `everybody` that are not among the `listed`. Return the size."""
        size, voted = listed, votes.size[0]
        for draw in range(2 * _DRAWS if voted else _DRAWS):
            is_free = draw < _DRAWS
            name = below(key, draw, everybody) if is_free else votes.names[below(key, draw, voted)]
            expected = _DRAWS / everybody + (_DRAWS / voted if votes.rows[name] >= 0 else 0.0)
            self.names[size], self.log_weights[size] = name, -math.log(expected)
            is_new = True
            for i in range(listed):
                is_new &= self.names[i] != name
            size += is_new
        return size


def choice_buffers(rivals: int, width: int) -> Choice:
    size = 1 + rivals + 2 * _DRAWS
    return Choice(np.empty(size, np.int64), np.empty(size), np.empty((size, width)), np.empty(size))
