"""With `compile`, a plain plug-in must do what it does in Python."""

from pathlib import Path

import numpy as np
import pytest

from regretlab import Feedback, InputError, Query, RunError, check, load_learner, replay, simulate
from tests.simulator import ordinary_learners as ordinary

SMALL = {"steps": 150, "seeds": 1, "progress": False}
FILE = Path(ordinary.__file__)


def both(command=simulate, **settings):
    return [command(compile=way, **SMALL | settings) for way in (False, True)]


def assert_alike(plain, compiled, column="utility_regret"):
    assert plain.steps[column].any()
    assert compiled.steps[column].to_numpy() == pytest.approx(plain.steps[column].to_numpy())


@pytest.mark.parametrize(
    "name",
    ["PassiveAggressive", "AdamRankNet", "EpsilonGreedy", "ClickCounts", "MiniBatch", "Duel"],
)
def test_an_ordinary_learner_gives_the_same_steps_also_under_late_feedback(name):
    assert_alike(*both(learner=f"{FILE}:{name}", noise=0.5, delay=[0, 5]))


def test_on_names_it_gives_the_same_ranks():
    settings = {"world": "names,names=100", "utility": False}
    assert_alike(*both(replay, learner=f"{FILE}:PassiveAggressive", **settings), "rank")


def test_attributes_are_back_on_the_object_and_are_saved():
    plain, compiled = both(learner=f"{FILE}:PassiveAggressive", save_learners=True)
    expected = plain.trained()
    for learner in compiled.trained(), load_learner(compiled.runs["learner_file"][0]):
        assert learner.w == pytest.approx(expected.w)
        assert learner.total_loss == pytest.approx(expected.total_loss) and learner.total_loss


class Halving(ordinary.PassiveAggressive):
    def process(self, env):
        while True:
            yield env.timeout(20)
            self.w = self.w / 2


def test_a_process_sees_and_changes_the_attributes():
    plain, compiled = both(learner=Halving)
    assert_alike(plain, compiled)


class Hasty:
    def start(self, world, rng):
        self.k = world.k

    def answer(self, request, ranking, truth):
        shown = ranking[: self.k]
        improved = shown[np.argsort(-truth.utilities[shown])]
        return Feedback(shown=shown, improved=improved, clicked=improved[:1])


class Streak:
    def start(self, world, rng):
        self.length = 0

    def measure(self, step):
        self.length = self.length + 1 if step.truth.labels[step.page[0]] > 0 else 0
        return self.length


class Drawn:
    def start(self, rng):
        self.taste = rng.normal(size=3)

    def query(self, time, user, rng):
        features = rng.normal(size=(8, 3))
        utilities = features @ self.taste
        return Query(features, utilities, (utilities > 0) * 1.0)


def test_a_user_and_a_measure_compile():
    plain, compiled = both(learner="perceptron", user=Hasty, measure=Streak)
    assert_alike(plain, compiled)
    assert_alike(plain, compiled, "streak")


def test_a_world_compiles():
    assert_alike(*both(learner="perceptron", world=Drawn))


def test_what_cannot_be_compiled_is_refused_with_its_line_before_anything_runs(tmp_path):
    with pytest.raises(InputError, match=r"write a list .*line \d+: rest = sorted") as refusal:
        simulate(learner=f"{FILE}:PlackettLuce", compile=True, out=tmp_path / "out", **SMALL)
    assert "\n" not in str(refusal.value) and not (tmp_path / "out").exists()


class Overreaching(ordinary.Linear):
    def learn(self, request, feedback):
        self.w[request.id] += 1


def test_an_index_past_the_end_is_caught():
    with pytest.raises(RunError, match=r"step 31: .*IndexError"):
        simulate(learner=Overreaching, compile=True, **SMALL)


def test_check_compares_the_two_ways():
    results = check(f"{FILE}:PassiveAggressive", world="queries", compile=True)
    assert any("same when compiled" in result for result in results)


def test_a_long_plain_run_says_once_that_it_could_be_compiled(regretlab, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.execution.progress.SECONDS_UNTIL_ADVICE", 0)
    for learner, count in ((f"{FILE}:AdamRankNet", 1), ("perceptron", 0)):
        finished = regretlab("simulate", "--learner", learner, "--seeds", 2, "--no-report")
        assert finished.err.count("--compile") == count
