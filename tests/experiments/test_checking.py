import inspect
from typing import NamedTuple

import numpy as np
import pytest

from regretlab.environments import Query
from regretlab.experiments import check
from regretlab.experiments.conformance import learners as checks
from regretlab.experiments.conformance import synthetic_worlds
from regretlab.experiments.conformance.checks import run_checks
from regretlab.learners import LEARNERS
from regretlab.simulator import Feedback, InputError, compiled
from tests.experiments.learners_for_checking import (
    BROKEN,
    AvoidsItsLastPage,
    DrawsEverywhere,
    Duels,
    KeepsFeaturesByRequest,
    KeepsTheLatestFeatures,
    LooksTheUserUp,
    Misspells,
    NeedsAClick,
    ScoresAColumn,
    Squeezes,
)


def failures(plug_in, role="learner", world=None):
    results = run_checks(plug_in, role, world)
    return (result for result in results if result.outcome == "failed")


def test_every_check_has_a_broken_learner():
    assert set(BROKEN.values()) == {*checks.WATCHED, *checks.SCENARIOS}


@pytest.mark.parametrize("learner", BROKEN)
def test_a_broken_learner_fails_the_right_check(learner, monkeypatch):
    monkeypatch.setattr(checks, "SECONDS_FOR_A_CALL", 0.2)
    assert next(failures(learner)).check == BROKEN[learner]


@pytest.mark.parametrize("learner", [LooksTheUserUp, Squeezes, KeepsTheLatestFeatures])
def test_it_fails_on_names_too(learner):
    assert [result.check for result in failures(learner, world="names")] == [BROKEN[learner]]


@pytest.mark.parametrize(
    "learner", [Duels, DrawsEverywhere, AvoidsItsLastPage, KeepsFeaturesByRequest]
)
def test_a_correct_learner_is_not_accused(learner):
    assert {result.outcome for result in check(learner)} == {"passed"}


def test_an_answer_without_a_click_is_tried():
    assert ("queries with clicks", "no exception") in [one[:2] for one in failures(NeedsAClick)]


@pytest.mark.parametrize("name", LEARNERS)
def test_every_built_in_passes(name, monkeypatch):
    monkeypatch.setattr(synthetic_worlds, "STEPS", checks.FEWEST_STEPS)
    passed = {result.check for result in check(name) if result.outcome == "passed"}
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

    assert "it writes to a read-only array" in next(failures(Edits)).reason


def test_the_function_fails_a_test_with_the_step_and_the_line():
    with pytest.raises(
        AssertionError, match=r"FAILED +no exception: at step 1 .*checking.py, line"
    ):
        check(Misspells)


def test_a_refused_world_is_skipped_with_the_reason(regretlab):
    status, out, _ = regretlab("check", "markov")
    assert status == 0
    assert "skipped  all checks: it refuses this world: the world does not offer `items`" in out
    with pytest.raises(InputError, match="nothing was checked"):
        check("markov", world="queries")


def test_the_command_fails_with_status_1(regretlab):
    file = inspect.getfile(ScoresAColumn)
    status, out, _ = regretlab("check", f"{file}:ScoresAColumn", "--world", "queries")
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
    assert [result.check for result in failures(Unseeded, "world")] == ["same seed, same result"]
