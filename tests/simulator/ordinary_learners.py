"""Learners as a newcomer writes them, with no thought for numba."""

from collections import defaultdict, deque

import numpy as np


def softmax(z):
    e = np.exp(z - z.max())
    return e / e.sum()


class Linear:
    def start(self, world, rng):
        self.w = np.zeros(world.n_features)
        self.rng = rng
        self.world = world

    def score(self, request):
        return request.features @ self.w


class PassiveAggressive(Linear):
    def __init__(self, C=1):
        self.C = C
        self.total_loss = 0

    def learn(self, request, feedback):
        best, first = feedback.improved[0], feedback.shown[0]
        if best == first:
            return
        diff = request.features[best] - request.features[first]
        loss = max(0, 1 - np.dot(self.w, diff))
        self.total_loss += loss
        tau = min(self.C, loss / (np.linalg.norm(diff) ** 2 + 1e-12))
        self.w = self.w + tau * diff


class AdamRankNet(Linear):
    beta1, beta2 = 0.9, 0.999

    def start(self, world, rng):
        super().start(world, rng)
        self.m = None
        self.v = None
        self.t = 0

    @staticmethod
    def sigmoid(z):
        return 1 / (1 + np.exp(-np.clip(z, -30, 30)))

    def learn(self, request, feedback):
        X = request.features
        skipped = [i for i in feedback.shown if i not in feedback.clicked]
        grad = np.zeros_like(self.w)
        for good in feedback.clicked:
            for bad in skipped:
                d = X[good] - X[bad]
                grad += self.sigmoid(-d.dot(self.w)) * d
        if self.m is None:
            self.m, self.v = np.zeros(len(grad)), np.zeros(len(grad))
        self.t += 1
        self.m = self.beta1 * self.m + (1 - self.beta1) * grad
        self.v = self.beta2 * self.v + (1 - self.beta2) * grad**2
        m_hat = self.m / (1 - self.beta1**self.t)
        self.w += 0.01 * m_hat / (np.sqrt(self.v / (1 - self.beta2**self.t)) + 1e-8)


class LinUcb:
    def __init__(self, alpha=0.5):
        self.alpha = alpha

    def start(self, world, rng):
        self.A = np.eye(world.n_features)
        self.b = np.zeros(world.n_features)

    def score(self, request):
        X = request.features
        A_inv = np.linalg.inv(self.A)
        return X @ (A_inv @ self.b) + self.alpha * np.sqrt(np.sum((X @ A_inv) * X, axis=1))

    def learn(self, request, feedback):
        for position in feedback.shown[:5]:
            x = request.features[position]
            self.A += np.outer(x, x)
            self.b += (1.0 if position in feedback.clicked else 0.0) * x


class EpsilonGreedy(Linear):
    def present(self, request, scores):
        page = np.argsort(-scores, kind="stable")[: self.world.page_size]
        if self.rng.random() < 0.2:
            return self.rng.choice(len(scores), size=len(page), replace=False), True
        return page, False

    def learn(self, request, feedback):
        rate = 1.0 if feedback.memo else 0.3
        k = len(feedback.improved)
        better = request.features[feedback.improved].mean(axis=0)
        self.w += rate * (better - request.features[feedback.shown[:k]].mean(axis=0))


class ClickCounts:
    def start(self, world, rng):
        self.clicks = {}
        self.views = defaultdict(int)

    def score(self, request):
        return np.array(
            [(self.clicks.get(c, 0) + 1) / (self.views[c] + 2) for c in request.candidates]
        )

    def learn(self, request, feedback):
        for position in feedback.shown:
            self.views[request.candidates[position]] += 1
        for position in feedback.clicked:
            item = int(request.candidates[position])
            self.clicks[item] = self.clicks.get(item, 0) + 1


class MiniBatch(Linear):
    def __init__(self, size=8):
        self.size = size
        self.batch = []
        self.norms = deque(maxlen=20)

    def learn(self, request, feedback):
        x = request.features
        self.batch.append(x[feedback.improved[0]] - x[feedback.shown[0]])
        if len(self.batch) >= self.size:
            step = np.mean(self.batch, axis=0)
            self.norms.append(np.linalg.norm(step))
            self.w += step / (np.mean(self.norms) + 1e-6)
            self.batch = []


class Duel(Linear):
    def present(self, request, scores):
        u = self.rng.normal(size=self.w.shape)
        u /= np.linalg.norm(u)
        other = request.features @ (self.w + u)
        page = []
        for a, b in zip(np.argsort(-other), np.argsort(scores)[::-1]):
            for candidate in (a, b):
                if candidate not in page and len(page) < 10:
                    page.append(candidate)
        return page, {"direction": u, "theirs": page[0]}

    def learn(self, request, feedback):
        if feedback.memo["theirs"] in feedback.clicked:
            self.w += 0.1 * feedback.memo["direction"]


class TinyNet:
    def __init__(self, hidden=8, lr=0.05):
        self.hidden, self.lr = hidden, lr

    def start(self, world, rng):
        self.W1 = rng.normal(0, 0.1, (world.n_features, self.hidden))
        self.b1 = np.zeros(self.hidden)
        self.w2 = rng.normal(0, 0.1, self.hidden)

    def _forward(self, X):
        H = np.maximum(0, X @ self.W1 + self.b1)
        return H, H @ self.w2

    def score(self, request):
        return self._forward(request.features)[1]

    def learn(self, request, feedback):
        if not len(feedback.clicked):
            return
        rows = np.union1d(feedback.shown, feedback.clicked)
        X = request.features[rows]
        H, s = self._forward(X)
        target = np.isin(rows, feedback.clicked).astype(float)
        g = target / target.sum() - softmax(s)
        back = g[:, None] * self.w2[None, :] * (H > 0)
        self.w2 += self.lr * H.T @ g
        self.W1 += self.lr * X.T @ back
        self.b1 += self.lr * back.sum(axis=0)
        self.lr *= 0.999


class PlackettLuce(Linear):
    def start(self, world, rng):
        super().start(world, rng)
        self.personal = {}

    def weights_of(self, user):
        if user not in self.personal:
            self.personal[user] = np.zeros_like(self.w)
        return self.personal[user]

    def score(self, request):
        return request.features.dot(self.w + self.weights_of(request.user))

    def present(self, request, scores):
        p = softmax(scores)
        first = self.rng.choice(len(p), p=p)
        rest = sorted((i for i in range(len(p)) if i != first), key=lambda i: -scores[i])
        return [first] + rest[:9], (first, p @ request.features)

    def learn(self, request, feedback):
        first, expected = feedback.memo
        reward = float(any(c == first for c in feedback.clicked))
        if not hasattr(self, "baseline"):
            self.baseline = reward
        self.baseline += 0.05 * (reward - self.baseline)
        step = 0.05 * (reward - self.baseline) * (request.features[first] - expected)
        self.w += step
        self.personal[request.user] += 0.1 * step


class Momentum(Linear):
    """Keeps its history, and slows down when it stops improving."""

    def __init__(self, rate=0.1, decay=0.9):
        self.rate, self.decay = rate, decay
        self.mistakes = []

    def start(self, world, rng):
        super().start(world, rng)
        self.velocity = np.zeros_like(self.w)

    def learn(self, request, feedback):
        X = request.features
        is_wrong = feedback.improved[0] != feedback.shown[0]
        self.mistakes.append(int(is_wrong))
        if len(self.mistakes) % 50 == 0 and sum(self.mistakes[-50:]) > 10:
            self.rate /= 2
        pairs = zip(feedback.improved, feedback.shown)
        gradient = sum((X[a] - X[b]) / (place + 1) for place, (a, b) in enumerate(pairs))
        self.velocity = self.decay * self.velocity + gradient
        self.w += self.rate * self.velocity
