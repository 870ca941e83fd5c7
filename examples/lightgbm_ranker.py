"""LightGBM's ranker, trained anew at a fixed interval. It needs `pip install lightgbm`.

regretlab simulate --steps 1000 --learner examples/lightgbm_ranker.py:Boosted,every=200
"""

from collections import deque

import lightgbm
import numpy as np


class Boosted:
    def __init__(self, every=86_400, trees=50, memory=20_000):
        self.every, self.trees, self.memory = every, trees, memory

    def start(self, world, rng):
        self.pages, self.model = deque(maxlen=self.memory), None
        self.seed = int(rng.integers(2**31))

    def score(self, request):
        if self.model is None:
            return np.zeros(len(request.candidates))
        return self.model.predict(request.features, num_threads=1)

    def learn(self, request, feedback):
        if len(feedback.clicked):  # a page without a click holds no preference
            seen = np.union1d(feedback.shown, feedback.clicked)
            self.pages.append((request.features[seen], np.isin(seen, feedback.clicked)))

    def process(self, env):
        settings = {"objective": "lambdarank", "num_threads": 1, "verbose": -1, "seed": self.seed}
        settings |= {"deterministic": True, "force_row_wise": True}
        while True:
            yield env.timeout(self.every)
            if self.pages:
                rows, clicks = zip(*self.pages)
                sizes = list(map(len, rows))
                data = lightgbm.Dataset(np.vstack(rows), np.concatenate(clicks), group=sizes)
                self.model = lightgbm.train(settings, data, self.trees)
