"""Wraps any learner, and now and then gives a place on its page to a random candidate.

regretlab simulate --learner examples/wrapper.py:EpsilonGreedy,inner=bpr-fm --learner bpr-fm
"""

import numpy as np

import regretlab


class EpsilonGreedy:
    def __init__(self, inner="perceptron", epsilon=0.1):
        self.spec, self.epsilon = inner, epsilon

    def start(self, world, rng):
        self.inner = regretlab.start_learner(self.spec, world, rng)
        self.k, self.rng = world.k, rng

    def score(self, request):
        return self.inner.score(request)

    def present(self, request, scores):
        page, _ = self.inner.present(request, scores)
        if len(page) == 0 and self.rng.random() < self.epsilon:  # it does not explore itself
            page = np.lexsort((self.rng.random(len(scores)), -scores))
            ours, theirs = self.rng.integers(min(self.k, len(page))), self.rng.integers(len(page))
            page[[ours, theirs]] = page[[theirs, ours]]
            page = page[: self.k]
        return page, None

    def learn(self, request, feedback):
        self.inner.learn(request, feedback)
