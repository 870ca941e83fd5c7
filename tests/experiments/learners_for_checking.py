"""Correct learners, and broken ones with the check that each must fail."""

import random
from typing import ClassVar

import numpy as np


class Correct:
    def start(self, world, rng):
        self.w, self.rng = np.zeros(world.n_features), rng

    def score(self, request):
        return request.features @ self.w

    def learn(self, request, feedback):
        self.update(request.features, feedback)

    def update(self, features, feedback):
        k = len(feedback.improved)
        self.w += features[feedback.improved].sum(0) - features[feedback.shown[:k]].sum(0)


class Duels(Correct):
    def present(self, request, scores):
        direction = self.rng.normal(size=len(self.w))
        return np.argsort(-scores - request.features @ direction)[:10], direction

    def learn(self, request, feedback):
        self.w += 0.1 * feedback.memo * (feedback.improved[0] == feedback.shown[0] or -0.1)


class DrawsEverywhere(Duels):
    """With a generator of its own, and a rate that falls with the pages shown."""

    def start(self, world, rng):
        super().start(world, np.random.default_rng(rng.integers(2**32)))
        self.pages = 0

    def score(self, request):
        return super().score(request) + self.rng.normal(size=len(request.candidates))

    def present(self, request, scores):
        self.pages += 1
        return super().present(request, scores)

    def learn(self, request, feedback):
        self.w += feedback.memo * self.rng.random() / self.pages


class AvoidsItsLastPage(Correct):
    last_page = ()

    def score(self, request):
        return super().score(request) - np.isin(request.candidates, self.last_page)

    def present(self, request, scores):
        page = np.argsort(-scores)[:10]
        self.last_page = request.candidates[page]
        return page, None


class KeepsFeaturesByRequest(Correct):
    def start(self, world, rng):
        super().start(world, rng)
        self.kept = {}

    def score(self, request):
        self.kept[request.id] = request.features
        return list(super().score(request))

    def learn(self, request, feedback):
        self.update(self.kept.pop(request.id), feedback)


class Misspells(Correct):
    def score(self, request):
        return request.feature @ self.w


class NeedsAClick(Correct):
    def learn(self, request, feedback):
        self.w += request.features[feedback.clicked[0]]


class ScoresAColumn(Correct):
    def score(self, request):
        return request.features @ self.w[:, None]


class NormalisesZero(Correct):
    def score(self, request):
        with np.errstate(all="ignore"):
            return request.features @ (self.w / np.linalg.norm(self.w))


class PresentsIds(Correct):
    def present(self, request, scores):
        return request.candidates[np.argsort(-scores)[:10]], None


class ForgetsTheMemo(Correct):
    def present(self, request, scores):
        return np.argsort(-scores)[:10]


class CentresInPlace(Correct):
    def score(self, request):
        features = request.features
        features -= features.mean(0)
        return features @ self.w


class ReplacesTheFeatures(Correct):
    def score(self, request):
        request.features = request.features * 2
        return super().score(request)


class SortsTheFeedback(Correct):
    def learn(self, request, feedback):
        feedback.shown.sort()


class LooksTheUserUp(Correct):
    def start(self, world, rng):
        self.tastes = {}

    def score(self, request):
        return request.features @ self.tastes[request.user]

    def learn(self, request, feedback):
        self.tastes[request.user] = request.features[feedback.improved[0]]


class TakesTheLastName(Correct):
    def score(self, request):
        return super().score(request) + (request.candidates == request.history[-1])


class HasRoomForFewUsers(Correct):
    def score(self, request):
        return super().score(request) + np.zeros(20)[request.user]


class Squeezes(Correct):
    def score(self, request):
        return (request.features @ self.w[:, None]).squeeze()


class SeeksANegative(Correct):
    def learn(self, request, feedback):
        other = feedback.improved[0]
        while other == feedback.improved[0]:
            other = self.rng.integers(len(request.candidates))


class DrawsGlobally(Correct):
    def start(self, world, rng):
        self.w = np.random.normal(size=world.n_features)  # noqa: NPY002


class DrawsUnseeded(Correct):
    def present(self, request, scores):
        return random.sample(range(len(scores)), len(scores)), None


class CountsInTheClass(Correct):
    counts: ClassVar = {}

    def score(self, request):
        return [self.counts.get(item, 0) for item in request.candidates]

    def learn(self, request, feedback):
        item = request.candidates[feedback.improved[0]]
        self.counts[item] = self.counts.get(item, 0) + 1


class DecaysWhenScoring(Correct):
    def score(self, request):
        self.w *= 0.99
        return super().score(request)


class KeepsTheLatestScores(Correct):
    def score(self, request):
        self.latest = super().score(request)
        return self.latest

    def learn(self, request, feedback):
        self.w += request.features[feedback.improved[0]] / (1 + abs(self.latest.mean()))


class KeepsTheLatestFeatures(Correct):
    def score(self, request):
        self.latest = request.features
        return super().score(request)

    def learn(self, request, feedback):
        self.update(self.latest, feedback)


class KeepsTheLatestDirection(Duels):
    def present(self, request, scores):
        page, self.direction = super().present(request, scores)
        return page, None

    def learn(self, request, feedback):
        super().learn(request, feedback._replace(memo=self.direction))


BROKEN = {
    Misspells: "no exception",
    ScoresAColumn: "shape",
    NormalisesZero: "finiteness",
    PresentsIds: "valid page",
    ForgetsTheMemo: "valid page",
    CentresInPlace: "inputs left unchanged",
    ReplacesTheFeatures: "inputs left unchanged",
    SortsTheFeedback: "inputs left unchanged",
    LooksTheUserUp: "unknown user",
    TakesTheLastName: "unknown user",
    HasRoomForFewUsers: "unknown user",
    Squeezes: "one candidate",
    SeeksANegative: "one candidate",
    DrawsGlobally: "same seed, same result",
    DrawsUnseeded: "same seed, same result",
    CountsInTheClass: "same seed, same result",
    DecaysWhenScoring: "score changes nothing",
    KeepsTheLatestScores: "late feedback",
    KeepsTheLatestFeatures: "late feedback",
    KeepsTheLatestDirection: "late feedback",
}
