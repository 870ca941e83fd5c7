"""PDGD in plain NumPy, straight from its definition."""

import numpy as np


class NaivePdgd:
    def __init__(self, rate=0.1):
        self.rate = rate

    def start(self, world, rng):
        self.weights, self.page_size, self.rng = np.zeros(world.n_features), world.page_size, rng

    def score(self, request):
        return request.features @ self.weights

    def present(self, request, scores):
        noisy = scores + self.rng.gumbel(size=len(scores))
        return np.argsort(-noisy)[: self.page_size], scores

    def learn(self, request, feedback):
        if len(feedback.clicked) == 0:
            return
        scores, shown = feedback.memo, feedback.shown
        clicked = np.isin(shown, feedback.clicked)
        wins = np.flatnonzero(clicked)
        losses = np.flatnonzero(~clicked[: wins[-1] + 2])
        ranking = np.concatenate([shown, np.delete(np.arange(len(scores)), shown)])
        as_shown = log_probability(scores[ranking], len(shown))
        for win in wins:
            for loss in losses:
                i, j = shown[win], shown[loss]
                swapped = ranking.copy()
                swapped[win], swapped[loss] = j, i
                rho = sigmoid(log_probability(scores[swapped], len(shown)) - as_shown)
                gradient = sigmoid(scores[i] - scores[j]) * sigmoid(scores[j] - scores[i])
                pair = request.features[i] - request.features[j]
                self.weights += self.rate * rho * gradient * pair


def log_probability(ranked_scores, depth):
    """ln of the Plackett–Luce probability of a ranking's first `depth` places."""
    left = np.logaddexp.accumulate(ranked_scores[::-1])[::-1]
    return (ranked_scores - left)[:depth].sum()


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))
