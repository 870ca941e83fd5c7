"""A linear ranker that is retrained on past clicks, each weighted by its inverse propensity.

It takes rank r to be examined with the chance r^−eta, so a click there counts r^eta times, up to
`clip`. That cancels position bias (Joachims, Swaminathan and Schnabel 2017). The loss is that of a
softmax over the page. With eta=0 it takes clicks at face value.

regretlab simulate --clicks position --steps 500 --learner examples/counterfactual_ranker.py:Ips
"""

from collections import deque

import numpy as np
from scipy.optimize import minimize


class Ips:
    def __init__(self, every=100, eta=1.0, clip=100.0, ridge=10.0, memory=20_000):
        self.every, self.eta, self.clip, self.ridge, self.memory = every, eta, clip, ridge, memory

    def start(self, world, rng):
        self.weights, self.answers = np.zeros(world.n_features), 0
        self.pages = deque(maxlen=self.memory)

    def score(self, request):
        return request.features @ self.weights

    def learn(self, request, feedback):
        propensities = np.arange(1.0, len(feedback.shown) + 1) ** -self.eta
        clicks = np.isin(feedback.shown, feedback.clicked) / np.maximum(propensities, 1 / self.clip)
        if clicks.any():
            self.pages.append((request.features[feedback.shown], clicks))
        self.answers += 1
        if self.pages and self.answers % self.every == 0:
            self.weights = self.fit()

    def fit(self):
        rows, clicks = map(np.concatenate, zip(*self.pages))
        sizes = np.array([len(page) for page, _ in self.pages])
        starts = sizes.cumsum() - sizes
        totals = np.add.reduceat(clicks, starts).repeat(sizes)

        def loss_and_gradient(weights):
            scores = rows @ weights
            log_chances = scores - np.logaddexp.reduceat(scores, starts).repeat(sizes)
            loss = self.ridge * (weights @ weights) / 2 - clicks @ log_chances
            return loss, self.ridge * weights + (totals * np.exp(log_chances) - clicks) @ rows

        return minimize(loss_and_gradient, self.weights, jac=True, method="L-BFGS-B").x
