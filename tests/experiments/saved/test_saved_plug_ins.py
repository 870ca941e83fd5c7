"""A plug-in is saved with its code, and never reads another world's ids as its own."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab import InputError, Model, load_learner, replay, simulate, train
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.learners import LEARNERS
from regretlab.learners.saved.pickling import pickled, unpickled
from regretlab.simulator.components import describe
from regretlab.simulator.state import flattened
from tests.experiments.saved.test_built_ins import (
    LOG,
    NAMES,
    ON_LOGS,
    SMALL,
    file_of,
    in_an_empty_folder,  # noqa: F401
    log_of,
)
from tests.harness import searchers
from tests.learners.cases import started

SOURCE = """
import threading
from typing import NamedTuple

import numpy as np
import regretlab
import steps


class Wrapper:
    answers = np.zeros(1)

    def start(self, world, rng):
        self.inner, self.k = regretlab.start_learner("perceptron", world, rng), world.k

    def score(self, request):
        return self.inner.score(request)

    def learn(self, request, feedback):
        assert len(feedback.improved) == self.k
        self.answers[0] += steps.ONE
        self.inner.learn(request, feedback)

    def process(self, env):
        self.env, self.wakes = env, getattr(self, "wakes", 0) + 1
        yield env.timeout(1e9)


class Fast:
    def start(self, world, rng):
        return State(np.zeros(world.n_features), np.empty(world.max_candidates))


@regretlab.compiled
class State(NamedTuple):
    w: np.ndarray
    out: np.ndarray

    def score(self, request):
        return regretlab.linear_scores(request, self.w, self.out)

    def learn(self, request, feedback):
        self.w[0] += 1


class Habits:
    def start(self, world, rng):
        self.names, self.counts = world.names, np.zeros((world.n_users, world.n_items))
        self.markov = regretlab.start_learner("markov", world, rng)

    def score(self, request):
        return self.counts[request.user]

    def learn(self, request, feedback):
        self.counts[request.user, feedback.clicked] += 1
        self.markov.learn(request, feedback)


class Flat(Habits):
    def start(self, world, rng):
        self.flat = np.zeros(world.n_users * world.n_items)
        super().start(world, rng)
        self.counts = self.flat.reshape(world.n_users, -1)


class Locked(Wrapper):
    def start(self, world, rng):
        super().start(world, rng)
        self.lock = threading.Lock()
"""
LATER = log_of(["aa", *NAMES[3:], "zz"], ["u7", "new", "u1"], 80, seed=1)


@pytest.fixture(autouse=True)
def plug_in_files(in_an_empty_folder):  # noqa: F811
    Path("mine.py").write_text(SOURCE)
    Path("steps.py").write_text("ONE = 1")


def test_from_a_worker_to_a_new_process_without_the_source():
    results = simulate(learner="mine.py:Wrapper", save_learners=True, jobs=2, **SMALL)
    expected = results.trained().inner.state.weights.tolist()
    for name in ("mine.py", "steps.py"):
        Path(name).unlink()
    code = f"import regretlab; x = regretlab.load_learner({file_of(results)!r});"
    code += "print([x.answers[0].item(), x.inner.state.weights.tolist()])"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == f"{[60.0, expected]}\n"


def test_runs_from_one_file_share_nothing_with_each_other_or_the_original():
    first = simulate(learner="mine.py:Wrapper", save_learners=True, **SMALL)
    learners = {
        "warm": file_of(first),
        "frozen": f"{file_of(first)},frozen=true",
        "new": "mine.py:Wrapper",
    }
    tables = [{"name": name, "label": label} for label, name in learners.items()]
    later = simulate(learner=tables, k=2, save_learners=True, **SMALL | {"seeds": 2})
    expected = {"warm": (120, 2), "frozen": (60, 1), "new": (60, 1)}
    for label, file in later.runs[["learner", "learner_file"]].to_numpy():
        learner = load_learner(file)
        assert (learner.answers[0], learner.wakes) == expected[label]


def test_a_saved_learner_is_a_part():
    first = simulate(learner="perceptron", save_learners=True, **SMALL)
    wrapper = Path(__file__).parents[3] / "examples" / "wrapper.py"
    spec = f"{wrapper}:EpsilonGreedy,epsilon=0,inner={file_of(first)}"
    inside, alone = (simulate(learner=one, **SMALL).steps for one in (spec, file_of(first)))
    assert inside["utility_regret"].equals(alone["utility_regret"])


def test_a_compiled_one_gets_room_for_more_candidates():
    first = simulate(learner="mine.py:Fast", save_learners=True, **SMALL)
    later = simulate(learner=file_of(first), world="queries,documents=300", **SMALL).trained()
    assert (later.w[0], len(later.out)) == (120, 300)


def test_what_it_keeps_by_id_follows_the_names():
    train(LOG, learner="mine.py:Habits", progress=False).save("habits.npz")
    results = replay(LATER, learner="habits.npz", save_learners=True, **ON_LOGS)
    counts = pd.concat([LOG, LATER]).query("user == 'u7'")["item"].value_counts()
    recommended = Model.load(file_of(results)).recommend(top=99, user="u7").set_index("name")
    assert set(recommended.index) == set(LATER["item"])
    assert recommended["score"].tolist() == counts.reindex(recommended.index).fillna(0).tolist()
    learner = load_learner(file_of(results))
    by_name = dict(zip(learner.names, learner.markov.state.counts))
    assert by_name == pd.concat([LOG, LATER])["item"].value_counts().to_dict()


def test_a_catalogue_that_has_shrunk_below_k():
    train(LOG, learner="mine.py:Habits", progress=False).save("habits.npz")
    later = replay(log_of(NAMES[:3], ["u1"], 20), learner="habits.npz", **ON_LOGS)
    assert later.trained().counts.sum() == len(LOG) + len(later.steps)


def test_ids_that_cannot_be_followed_are_refused():
    results = replay(LOG, learner="mine.py:Flat", save_learners=True, **ON_LOGS)
    assert replay(LOG, learner=file_of(results), **ON_LOGS).trained().flat.sum() == 2 * len(LOG)
    with pytest.raises(InputError, match=r"`self.flat` has the shape \(300,\)"):
        replay(LATER, learner=file_of(results), **ON_LOGS)


def test_a_class_from_a_notebook_draws_from_the_new_runs_generator():
    class Noisy:
        def start(self, world, rng):
            self.draw = lambda size: rng.normal(size=size)

        def score(self, request):
            return self.draw(len(request.candidates))

        def learn(self, request, feedback):
            pass

    first = simulate(learner=Noisy, save_learners=True, **SMALL)
    assert np.array_equal(load_learner(file_of(first)).draw(3), first.trained().draw(3))
    again, new = (
        simulate(learner=one, **SMALL | {"seeds": [5]}) for one in (file_of(first), Noisy)
    )
    assert again.steps["utility_regret"].equals(new.steps["utility_regret"])


def test_a_learner_that_cannot_be_saved_keeps_its_steps(regretlab):
    command = "simulate", "--learner", "mine.py:Locked", "--steps", 9, "--seeds", 1, "--no-report"
    first, second = (regretlab(*command, "--save-learners") for _ in range(2))
    assert first.status == 0 and "cannot be saved" in first.out + first.err
    assert "done already" in second.err


def test_a_pickled_click_learner_with_two_place_weights_gets_all_six():
    rng = np.random.default_rng(0)
    old = started(LEARNERS["choice-newton"](), feedback="ranking")  # whose model has two
    old.model.parameters[:] = [1, 2, 3, 4, 5, 6]
    state = started(LEARNERS["choice-newton"](), feedback="clicks")
    again = unpickled(pickled(state._replace(model=old.model, watch=old.watch), rng, None), rng)
    assert again.model.parameters.tolist() == [1, 2, 3, 4] + [0] * 6
    assert again.watch.challenger.places.shape[1] == 6


@pytest.mark.parametrize("name", ["session-knn", "sequential-rules", "choice-newton", "hybrid"])
def test_todays_state_of_a_built_in_is_not_taken_for_an_older_one_in_a_pickle(name):
    world = searchers().new_episode(EnvironmentConfig(steps=10)).spec
    rng = np.random.default_rng(0)
    state = LEARNERS[name]().start(describe(world, None), rng)
    again = unpickled(pickled(state, rng, None), rng)
    assert flattened(again.get_state()).keys() == flattened(state.get_state()).keys()
    assert type(again) is type(state)
