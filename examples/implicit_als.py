"""implicit's ALS on a log, trained anew at a fixed interval. It needs `pip install implicit`.

regretlab replay --steps 1000 --learner examples/implicit_als.py:Als,every=200
"""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix


class Als:
    def __init__(self, every=86_400, factors=32, confidence=10.0):
        self.every, self.factors, self.confidence = every, factors, confidence

    def start(self, world, rng):
        world.require("items", "histories")
        self.shape, self.rng = (world.n_users, world.n_items), rng
        self.users, self.items, self.counts = [], [], np.zeros(world.n_items)
        self.model = None

    def score(self, request):
        popularity = self.counts[request.candidates] / (1 + len(self.items))
        if self.model is None or not len(request.history):
            return popularity
        # Her vector is solved from her history, so that it serves new users too.
        row = self.matrix(np.zeros_like(request.history), request.history, 1)
        taste = self.model.recalculate_user(0, row)
        return (self.model.item_factors @ taste)[request.candidates] + 1e-3 * popularity

    def learn(self, request, feedback):
        for item in request.candidates[feedback.clicked]:
            self.users.append(request.user)
            self.items.append(item)
            self.counts[item] += 1

    def process(self, env):
        while True:
            yield env.timeout(self.every)
            if self.items:
                self.model = AlternatingLeastSquares(
                    self.factors, alpha=self.confidence, num_threads=1, random_state=self.rng
                )
                self.model.fit(self.matrix(self.users, self.items, self.shape[0]), False)

    def matrix(self, users, items, height):
        ones = np.ones(len(items), np.float32)
        return csr_matrix((ones, (users, items)), (height, self.shape[1]))
