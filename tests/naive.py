"""One step of an experiment in plain NumPy, straight from the definitions."""

import numpy as np


def discounts(k):
    return 1 / np.log2(np.arange(2, k + 2))


def alpha_answer(ranking, felt, alpha, g):
    """The best k of the fewest top documents that close a share α of the gap."""
    k = len(g)
    given = g @ felt[ranking[:k]]
    enough = given + alpha * (g @ np.sort(felt)[::-1][:k] - given) - 1e-12
    for seen in range(k, len(ranking) + 1):
        looked_at = ranking[:seen]
        improved = looked_at[np.argsort(-felt[looked_at], kind="stable")[:k]]
        if g @ felt[improved] >= enough:
            break
    return improved


class NaivePerceptron:
    def start(self, world, rng):
        self.weights, self.discounts = np.zeros(world.n_features), discounts(world.k)

    def score(self, request):
        return request.features @ self.weights

    def learn(self, request, feedback):
        x, k = request.features, len(feedback.improved)
        self.weights += self.discounts[:k] @ (x[feedback.improved] - x[feedback.shown[:k]])


class Spy:
    """A learner that keeps what it is shown, and scores by a given function."""

    def __init__(self, scoring=lambda request: np.zeros(len(request.candidates))):
        self.scoring = scoring

    def start(self, world, rng):
        self.world, self.events, self.features, self.learned = world, [], {}, {}

    def score(self, request):
        self.events.append(("score", request.id))
        self.features[request.id] = request.features.copy()
        return self.scoring(request)

    def learn(self, request, feedback):
        self.events.append(("learn", request.id))
        self.learned[request.id] = request.features.copy(), feedback
