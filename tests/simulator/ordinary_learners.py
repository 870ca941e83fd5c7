"""Learners as a newcomer writes them, with no thought for numba."""

import math
from collections import defaultdict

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


class AdamNet:
    def __init__(self, hidden=8, lr=0.01):
        self.hidden, self.lr = hidden, lr

    def start(self, world, rng):
        self.W1 = rng.normal(0, 0.1, (world.n_features, self.hidden))
        self.b1 = np.zeros(self.hidden)
        self.w2 = rng.normal(0, 0.1, self.hidden)
        self.m = [np.zeros_like(p) for p in (self.W1, self.b1, self.w2)]
        self.v = [np.zeros_like(p) for p in (self.W1, self.b1, self.w2)]
        self.t = 0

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
        self.t += 1
        grads = [X.T @ back, back.sum(axis=0), H.T @ g]
        for p, grad, m, v in zip([self.W1, self.b1, self.w2], grads, self.m, self.v):
            m += 0.1 * (grad - m)
            v += 0.001 * (grad**2 - v)
            p += self.lr * m / (1 - 0.9**self.t) / (np.sqrt(v / (1 - 0.999**self.t)) + 1e-8)


class LinearThompson:
    def start(self, world, rng):
        self.precision = np.eye(world.n_features)
        self.b = np.zeros(world.n_features)
        self.mean = np.zeros(world.n_features)
        self.rng, self.page_size = rng, world.page_size

    def score(self, request):
        return request.features @ self.mean

    def present(self, request, scores):
        theta = self.rng.multivariate_normal(self.mean, 0.1 * np.linalg.inv(self.precision))
        return np.argsort(-(request.features @ theta))[: self.page_size], None

    def learn(self, request, feedback):
        X = request.features[feedback.shown]
        self.precision += X.T @ X
        self.b += X.T @ np.isin(feedback.shown, feedback.clicked)
        self.mean = np.linalg.solve(self.precision, self.b)


class Mgd(Linear):
    """Multileave gradient descent, with a team draft."""

    def present(self, request, scores):
        directions = self.rng.normal(size=(4, len(self.w)))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        directions[0] = 0
        rankings = np.argsort(-(self.w + directions) @ request.features.T, axis=1)
        page, teams = [], []
        while len(page) < min(10, len(scores)):
            for team in self.rng.permutation(4):
                left = [doc for doc in rankings[team] if doc not in page]
                if left and len(page) < 10:
                    page.append(left[0])
                    teams.append(team)
        return page, (directions, np.array(teams))

    def learn(self, request, feedback):
        directions, teams = feedback.memo
        credit = np.zeros(4)
        for place, doc in enumerate(feedback.shown[: len(teams)]):
            if doc in feedback.clicked:
                credit[teams[place]] += 1
        winners = np.flatnonzero(credit == credit.max())
        if 0 not in winners:
            self.w += 0.1 * directions[winners].mean(axis=0)


class PairRank(Linear):
    def start(self, world, rng):
        super().start(world, rng)
        self.inverse = np.eye(world.n_features)

    def present(self, request, scores):
        order = list(np.argsort(-scores)[: self.world.page_size])
        for i in range(len(order) - 1):
            d = request.features[order[i]] - request.features[order[i + 1]]
            chance = 1 / (1 + math.exp(-d @ self.w))
            if chance - 0.1 * math.sqrt(d @ self.inverse @ d) < 0.5 and self.rng.random() < 0.5:
                order[i], order[i + 1] = order[i + 1], order[i]
        return order, None

    def learn(self, request, feedback):
        for good in feedback.clicked:
            for bad in feedback.shown:
                if bad not in feedback.clicked:
                    d = request.features[good] - request.features[bad]
                    step = self.inverse @ d
                    self.inverse -= np.outer(step, step) / (1 + d @ step)
                    self.w += (self.inverse @ d) / (1 + np.exp(d @ self.w))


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
