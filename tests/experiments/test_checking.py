import random
from typing import ClassVar, NamedTuple

import numpy as np
import pytest

from environments import Query
from experiments import check
from experiments.checking import learners as checks
from experiments.checking.verdicts import verdicts_on
from learners import LEARNERS
from simulator import Feedback, InputError, compiled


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


def failures(plug_in, role="learner", world=None):
    verdicts = verdicts_on(plug_in, role, world)
    return (verdict for verdict in verdicts if verdict.outcome == "failed")


def test_every_check_has_a_broken_learner():
    assert set(BROKEN.values()) == {*checks.WATCHED, *checks.SCENARIOS}


@pytest.mark.parametrize("learner", BROKEN)
def test_a_broken_learner_fails_the_right_check(learner, monkeypatch):
    monkeypatch.setattr(checks, "SECONDS_FOR_A_CALL", 0.2)
    assert next(failures(learner)).check == BROKEN[learner]


@pytest.mark.parametrize("learner", [LooksTheUserUp, Squeezes, KeepsTheLatestFeatures])
def test_it_fails_on_names_too(learner):
    assert [verdict.check for verdict in failures(learner, world="names")] == [BROKEN[learner]]


@pytest.mark.parametrize(
    "learner", [Duels, DrawsEverywhere, AvoidsItsLastPage, KeepsFeaturesByRequest]
)
def test_a_correct_learner_is_not_accused(learner):
    assert {verdict.outcome for verdict in check(learner)} == {"passed"}


def test_an_answer_without_a_click_is_tried():
    assert ("queries with clicks", "no exception") in [one[:2] for one in failures(NeedsAClick)]


@pytest.mark.parametrize("name", LEARNERS)
def test_every_built_in_passes(name):
    passed = {verdict.check for verdict in check(name) if verdict.outcome == "passed"}
    assert passed == set(BROKEN.values())


def test_a_compiled_learner_that_edits_its_input_is_caught():
    @compiled
    class State(NamedTuple):
        scores: np.ndarray

        def score(self, request):
            request.features[0, 0] += 1.0
            return self.scores[: len(request.candidates)]

        def learn(self, request, feedback):
            pass

    class Edits:
        def start(self, world, rng):
            return State(np.zeros(world.max_candidates))

    assert next(failures(Edits)).reason.endswith("`score` changed request.features")


def test_the_function_fails_a_test_with_the_step_and_the_line():
    with pytest.raises(
        AssertionError, match=r"FAILED +no exception: at step 1 .*checking.py, line"
    ):
        check(Misspells)


def test_a_refused_world_is_skipped_with_the_reason(regretlab):
    status, out, _ = regretlab("check", "markov")
    assert status == 0
    assert "skipped  all checks: it refuses this world: it counts searches" in out
    with pytest.raises(InputError, match="nothing was checked"):
        check("markov", world="queries")


def test_the_command_fails_with_status_1(regretlab):
    status, out, _ = regretlab("check", f"{__file__}:ScoresAColumn", "--world", "queries")
    assert status == 1
    assert "FAILED   shape" in out


class Contented:
    def start(self, world, rng):
        self.k = world.k

    def answer(self, request, ranking, truth):
        return Feedback(ranking, ranking[: self.k], ranking[:0])


class Terse(Contented):
    def answer(self, request, ranking, truth):
        return Feedback(ranking, ranking[:1], ranking[:0])


class Unseeded:
    def start(self, rng):
        pass

    def query(self, time, user, rng):
        features = np.random.default_rng().random((6, 3))
        return Query(features, features[:, 0], features[:, 0].round())


def test_users_and_worlds_are_checked():
    assert len(check(Contented, role="user", world="queries")) == 2
    assert next(failures(Terse, "user")).check == "valid answers"
    assert [verdict.check for verdict in failures(Unseeded, "world")] == ["same seed, same result"]
