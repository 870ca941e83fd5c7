"""A run that is cut off goes on from its last checkpoint, to the same steps."""

from pathlib import Path

import pandas as pd
import pytest

from regretlab import RunError, replay, simulate
from regretlab.experiments.execution.checkpoints import Checkpoints
from regretlab.simulator.simulation import Simulation
from tests.experiments.plug_in import steps_in

EVERY_BATCH = {"checkpoint": 1e-9, "seeds": 1, "steps": 400, "progress": False, "report": False}
SOURCE = """
import os, signal, threading
import numpy as np
import regretlab

CALLS = 0


class Intricate:
    seen = np.zeros(1)

    def start(self, world, rng):
        self.w, self.rng, self.kept = np.zeros(world.n_features), rng, []
        self.head, self.inner = self.w[:2], regretlab.start_learner("perceptron", world, rng)
        self.noise = lambda size: rng.normal(size=size)
        np.random.seed(1)

    def score(self, request):
        global CALLS
        CALLS += 1
        self.seen[0] += np.random.random()
        noise = self.noise(len(request.candidates)) * self.seen[0] / CALLS
        return request.features @ self.w + self.inner.score(request) + noise

    def present(self, request, scores):
        return [], {"step": self.rng.random()}

    def learn(self, request, feedback):
        self.kept = [*self.kept[-2:], request]
        self.w += feedback.memo["step"] * self.kept[0].features[0]
        self.head *= 0.5
        self.inner.learn(request, feedback)


class Killed(Intricate):
    def score(self, request):
        with open("scored", "a") as log:
            print(request.id, file=log)
        if request.id == 300 and os.path.exists("fuse"):
            os.remove("fuse")
            os.kill(os.getpid(), signal.SIGKILL)
        return super().score(request)


class Locked:
    def start(self, world, rng):
        self.lock, self.inner = threading.Lock(), [regretlab.start_learner("hybrid", world, rng)]

    def score(self, request):
        return self.inner[0].score(request)

    def learn(self, request, feedback):
        self.inner[0].learn(request, feedback)

    def get_state(self):
        return {"inner": self.inner[0].get_state()}

    def set_state(self, state):
        self.inner[0].set_state(state["inner"])


class Awake(Intricate):
    def process(self, env):
        yield env.timeout(1e9)


class Fading:
    def start(self, rng):
        self.worth, self.rng = rng.random(9), rng
        return regretlab.WorldInfo(n_items=9, n_users=3, true_weights=self.worth)

    def query(self, time, user, rng):
        return regretlab.Query(np.eye(9), self.worth, self.worth > 0.5)

    def delivered(self, request, feedback):
        self.worth[feedback.clicked] *= 0.99

    def drift(self, angle):
        self.worth += angle * self.rng.random(9) / 100


class Running:
    def start(self, world, rng):
        self.true_weights, self.total = world.true_weights, 0.0

    def measure(self, step):
        self.total += step.truth.labels[step.page[0]] + self.true_weights[0]
        return self.total + getattr(step.learner, "w", self.true_weights)[0]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("regretlab.experiments.storage.recording._ROW_GROUP", 32)
    monkeypatch.setattr("regretlab.simulator.simulation._FASTEST_GROWTH", 1)
    Path("mine.py").write_text(SOURCE)


def cut_off(command, monkeypatch, **settings):
    after_batch = Checkpoints.after_batch

    def failing(self, share):
        if share > 0.7:
            raise OSError("cut off")
        after_batch(self, share)

    with monkeypatch.context() as patch, pytest.raises(RunError, match="cut off"):
        patch.setattr(Checkpoints, "after_batch", failing)
        command(out="cut", **EVERY_BATCH | settings)


def finish(command, monkeypatch, **settings):
    """The step that it went on from. The results are those of a run in one go."""
    run, first = Simulation.run, []
    monkeypatch.setattr(
        Simulation, "run", lambda s, record: first.append(s.served) or run(s, record)
    )
    resumed = command(out="cut", **EVERY_BATCH | settings)
    whole = command(out="whole", **EVERY_BATCH | settings | {"checkpoint": 0})
    pd.testing.assert_frame_equal(steps_in("cut"), steps_in("whole"), check_exact=True)
    summaries = (one.summary.drop(columns="seconds") for one in (resumed, whole))
    pd.testing.assert_frame_equal(*summaries, check_exact=True)
    assert not Path("cut/checkpoints").exists()
    return first[0]


LATE = {"delay": 20, "loss": 0.1, "drift": 1, "drift_at": 100, "drift_over": 300}
PLUG_INS = {"learner": "mine.py:Intricate", "measure": "mine.py:Running", "trace": True}


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        (simulate, {"learner": "perceptron", "people": 20, "patience": 3, "warm_up": 50}),
        (replay, {"learner": "bpr-fm", "world": "names,names=200"}),
        (replay, {"learner": "hybrid,memory=150", "world": "names,names=200"}),
        (replay, {"learner": "mine.py:Locked", "world": "names,names=200"}),
        (simulate, PLUG_INS),
        (replay, PLUG_INS | {"world": "names,names=200"}),
        (simulate, PLUG_INS | {"world": "mine.py:Fading"}),
    ],
)
def test_a_run_goes_on_to_identical_steps(command, settings, monkeypatch):
    cut_off(command, monkeypatch, **LATE | settings)
    assert finish(command, monkeypatch, **LATE | settings) > 200


@pytest.mark.parametrize("suffix", [".state", ".steps"])
def test_a_damaged_checkpoint_is_not_used(suffix, monkeypatch):
    cut_off(simulate, monkeypatch, learner="perceptron")
    with next(Path("cut/checkpoints").glob(f"*{suffix}")).open("r+b") as file:
        file.seek(600)
        file.write(b"?" * 20)
    assert finish(simulate, monkeypatch, learner="perceptron") == 0


def test_another_users_checkpoint_is_not_used(monkeypatch, tmp_path):
    cut_off(simulate, monkeypatch, learner="perceptron")
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / "her data")
    assert finish(simulate, monkeypatch, learner="perceptron") == 0


def test_a_killed_worker_costs_only_the_steps_since_its_checkpoint():
    Path("fuse").touch()
    settings = EVERY_BATCH | {"learner": "mine.py:Killed", "delay": 20}
    resumed = simulate(jobs=2, **settings).steps
    scored = Path("scored").read_text().split()
    assert scored.count("0") == 1 and scored.count("300") == 2
    pd.testing.assert_frame_equal(resumed, simulate(**settings).steps, check_exact=True)


def test_a_state_that_cannot_be_saved_is_said_once(capsys):
    assert len(simulate(**EVERY_BATCH | {"learner": "mine.py:Awake", "seeds": 2}).steps) == 800
    assert capsys.readouterr().err.count("the learner's process is a running generator") == 1
