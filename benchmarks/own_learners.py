"""The two plain learners of the README and the manual."""

from typing import Any

import numpy as np


class Mine:
    def start(self, world: Any, rng: np.random.Generator) -> None:
        self.w = np.zeros(world.n_features)

    def score(self, request: Any) -> Any:
        return request.features @ self.w

    def learn(self, request: Any, feedback: Any) -> None:
        self.w += request.features[feedback.improved[0]] - request.features[feedback.shown[0]]


class Averaged:
    def __init__(self, rate: float = 1.0) -> None:
        self.rate = rate

    def start(self, world: Any, rng: np.random.Generator) -> None:
        self.w = np.zeros(world.n_features)
        self.average, self.answers = np.zeros(world.n_features), 0

    def score(self, request: Any) -> Any:
        return request.features @ self.average

    def learn(self, request: Any, feedback: Any) -> None:
        x, k = request.features, len(feedback.improved)
        discounts = 1 / np.log2(np.arange(k) + 2)
        self.w += self.rate * discounts @ (x[feedback.improved] - x[feedback.shown[:k]])
        self.answers += 1
        self.average += (self.w - self.average) / self.answers
