"""A river model that predicts clicks, one item at a time. It needs `pip install river`.

regretlab simulate --steps 300 --learner examples/river_model.py:ClickRate
"""

import numpy as np
from river import linear_model, optim


class ClickRate:
    def __init__(self, rate=0.1):
        self.rate = rate

    def start(self, world, rng):
        self.model = linear_model.LogisticRegression(optim.SGD(self.rate))

    def score(self, request):
        rows = request.features.tolist()
        return [self.model.predict_proba_one(dict(enumerate(row)))[True] for row in rows]

    def learn(self, request, feedback):
        for position in np.union1d(feedback.shown, feedback.clicked):
            row = request.features[position].tolist()
            self.model.learn_one(dict(enumerate(row)), position in feedback.clicked)
