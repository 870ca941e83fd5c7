"""Vowpal Wabbit, with a logistic loss on clicks. It needs `pip install vowpalwabbit`.

regretlab simulate --steps 300 --learner examples/vowpal_wabbit.py:Wabbit
"""

import numpy as np
from vowpalwabbit import Workspace


class Wabbit:
    def __init__(self, rate=0.5):
        self.rate = rate

    def start(self, world, rng):
        self.model = Workspace(loss_function="logistic", learning_rate=self.rate, quiet=True)

    def score(self, request):
        return [self.model.predict(as_text(row)) for row in request.features]

    def learn(self, request, feedback):
        for position in np.union1d(feedback.shown, feedback.clicked):
            label = 1 if position in feedback.clicked else -1
            self.model.learn(f"{label} {as_text(request.features[position])}")


def as_text(row):
    return "| " + " ".join(f"f{at}:{value:.6g}" for at, value in enumerate(row) if value)
