import numpy as np
import pytest

from regretlab.environments import Query
from regretlab.experiments import simulate
from regretlab.simulator import Feedback, InputError
from tests.experiments.plug_in import SMALL, SOURCE


class Line:
    """Candidates whose one feature is their utility."""

    def __init__(self, size=3):
        self.size = size

    def start(self, rng):
        pass

    def query(self, time, user, rng):
        utilities = rng.permutation(self.size)
        return Query(utilities[:, None], utilities, utilities == self.size - 1)


class Best:
    def start(self, world, rng):
        self.k = world.k

    def answer(self, request, ranking, truth):
        best = np.argsort(-truth.utilities)[: self.k]
        return Feedback(ranking, best, best[:1])


class Backwards:
    def start(self, world, rng):
        pass

    def score(self, request):
        return -request.features[:, 0]

    def learn(self, request, feedback):
        pass


def test_a_plug_in_world_and_user_give_the_regret_worked_by_hand():
    settings = SMALL | {"world": {"name": Line, "size": 4}, "k": 2}
    steps = simulate(learner=Backwards, user=Best, **settings).steps
    # Utilities 3 and 2 were to be had, and 0 and 1 were shown.
    assert np.allclose(steps[["utility_regret", "feedback_gain"]], 3 + 1 / np.log2(3))
    assert (steps["dcg_regret"] == 1).all()


def test_the_perceptron_learns_a_plug_in_world_from_a_built_in_user():
    steps = simulate(learner="perceptron", **SMALL | {"world": Line}).steps
    assert steps.query("step > 10")["utility_regret"].max() == 0


def test_a_world_that_fails_at_once_gets_a_message():
    class Ragged(Line):
        def query(self, time, user, rng):
            return Query([[1.0], [2.0]], [1.0], [1.0])

    with pytest.raises(InputError, match=r"Ragged.*a row of features"):
        simulate(learner="perceptron", **SMALL | {"world": Ragged})


def test_an_installed_learner_is_found_by_its_entry_point(tmp_path, monkeypatch, regretlab):
    site = tmp_path / "site-packages"
    (site / "lab-1.dist-info").mkdir(parents=True)
    (site / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1")
    (site / "lab-1.dist-info/entry_points.txt").write_text("[regretlab.learners]\nmine = lab:Mine")
    (site / "lab.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(site)
    summary = simulate(learner=["mine,rate=2", f"{site}/lab.py:Mine,rate=2"], **SMALL).summary
    assert summary["utility_regret"].nunique() == 1
    assert "Installed: lab:Mine" in regretlab("list").out


COMPILED = """
from typing import NamedTuple
import numpy as np
from regretlab.simulator import add_row, compiled, linear_scores

class Fast:
    def start(self, world, rng):
        return State(rng.normal(size=world.n_features), np.empty(world.max_candidates))

@compiled
class State(NamedTuple):
    w: np.ndarray
    space: np.ndarray

    def score(self, request):
        return linear_scores(request, self.w, self.space)

    def learn(self, request, feedback):
        for place in range(len(feedback.improved)):
            add_row(request, feedback.improved[place], 1.0, self.w)
            add_row(request, feedback.shown[place], -1.0, self.w)
"""


def test_a_compiled_plug_in_equals_its_plain_twin(tmp_path):
    file = tmp_path / "learners.py"
    file.write_text(SOURCE + COMPILED)
    steps = simulate(learner=[f"{file}:Mine", f"{file}:Fast"], delay=3, **SMALL).steps
    plain, fast = (run["utility_regret"].to_numpy() for _, run in steps.groupby("learner"))
    assert plain.sum() > 0
    np.testing.assert_allclose(fast, plain, atol=1e-12)
