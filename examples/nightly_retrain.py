"""A model that is trained anew every night. Training takes time, in which the old model serves.

regretlab simulate --learner examples/nightly_retrain.py:Nightly,day=1000,training=100
"""

import numpy as np


class Nightly:
    def __init__(self, day=86_400, training=3600, ridge=1.0):
        self.day, self.training, self.ridge = day, training, ridge

    def start(self, world, rng):
        self.weights = np.zeros(world.n_features)
        self.differences = []  # a preferred item's features, less those of the one it displaced

    def score(self, request):
        return request.features @ self.weights

    def learn(self, request, feedback):
        for preferred, shown in zip(feedback.improved, feedback.shown):
            if preferred != shown and preferred in feedback.clicked:
                self.differences.append(request.features[preferred] - request.features[shown])

    def process(self, env):
        while True:
            yield env.timeout(self.day - env.now % self.day)  # until midnight
            weights = self.fit()  # on the feedback that has arrived by now
            yield env.timeout(self.training)
            self.weights = weights

    def fit(self):
        """Ridge regression that puts each preferred item one point ahead."""
        rows = np.reshape(self.differences, (-1, len(self.weights)))
        return np.linalg.solve(rows.T @ rows + self.ridge * np.eye(rows.shape[1]), rows.sum(axis=0))
