"""A synthetic world in which the preference perceptron's regret comes close to its bound.

The bound supposes that every update is as long as it can be, and at a right angle to the weights
w. This world follows w, which is the sum of the updates so far, and builds each query to make it
so. Only the first of its three features has utility. The other two only distract the learner.
"""

import math
from typing import Any

import numpy as np
from pydantic import Field

from regretlab.environments.plugin.declarations import Query, WorldInfo
from regretlab.environments.plugin.environment import PlainEnvironment
from regretlab.simulator.protocols import Config, Feedback
from regretlab.simulator.regret import DISCOUNTS

_REACH = 0.5  # how far documents lie from the centre, in utility and in the distracting direction
_LEAD = 1e-6  # the share by which the distraction outweighs the utility


class Adversary(Config):
    """Synthetic queries that are built against the perceptron, for k = 1 and the `stingy` user.

    That user makes good a share α of the regret, and as little more as she can. The documents are
    a ladder of equal steps in utility, so she can meet α within 1/(documents − 1).

    The worse a document is, the further it lies along w in the two useless features, so that the
    worst just wins. It also lies far to one side of w and all others far to the other, so that each
    update adds more weight on the useless features.
    """

    documents: int = Field(101, ge=2, le=10_001, description="The documents of each query.")

    def draw(self) -> PlainEnvironment:
        return PlainEnvironment(_Ladders(self.documents))


class _Ladders:
    def __init__(self, documents: int) -> None:
        self._rungs = np.linspace(-1, 1, documents)
        self._sides = np.where(self._rungs == -1, -1.0, 1.0)

    def start(self, rng: np.random.Generator) -> WorldInfo:
        self._weights = np.zeros(3)
        return WorldInfo(true_weights=np.array([1.0, 0, 0]))

    def query(self, time: float, user: int, rng: np.random.Generator) -> Query:
        useful, first, second = self._weights.tolist()
        distraction = math.hypot(first, second)
        cos, sin = (first / distraction, second / distraction) if distraction else (1.0, 0.0)
        # The ladder is as high as the distraction can outweigh.
        share = distraction / (useful * (1 + _LEAD)) if useful > 0 and distraction else 1.0
        utilities = _REACH * min(1, share) * self._rungs
        along = -_REACH * min(1, 1 / share) * self._rungs
        plane = along * cos - self._sides * sin, along * sin + self._sides * cos
        return Query(np.column_stack([utilities, *plane]), utilities, self._rungs == 1)

    def delivered(self, request: Any, feedback: Feedback) -> None:
        for discount, improved, shown in zip(DISCOUNTS, feedback.improved, feedback.shown):
            self._weights += discount * (request.features[improved] - request.features[shown])
