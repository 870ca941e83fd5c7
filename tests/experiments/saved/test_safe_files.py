"""A saved file runs no code unasked, holds nothing but the learner, and is replaced whole."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from regretlab import InputError, Model, load_learner, replay, simulate, train
from tests.experiments.saved.test_built_ins import (
    LOG,
    ON_LOGS,
    SMALL,
    in_an_empty_folder,  # noqa: F401
)
from tests.experiments.saved.test_updating import PLUG_INS, QUIETLY, cut, shop

COUNTERS = """
from pathlib import Path

import numpy as np
import regretlab


class Pickled:
    def __init__(self, step=1):
        self.step = step

    def start(self, world, rng):
        self.counts = np.zeros(world.n_items)

    def score(self, request):
        Path("ran").touch()
        return self.counts

    def learn(self, request, feedback):
        self.counts[feedback.clicked] += self.step


class Unmarked(Pickled):
    def get_state(self):
        return {"counts": self.counts}

    def set_state(self, state):
        self.counts = state["counts"]


class Numbers(Unmarked):
    def get_state(self):
        return {"counts": regretlab.by_item(self.counts)}
"""


@pytest.fixture
def mail(tmp_path, monkeypatch):
    """Makes the files so far somebody else's."""
    Path("mine.py").write_text(COUNTERS)

    def become_another_user():
        Path("ran").unlink()
        monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / "her data")

    return become_another_user


@pytest.mark.parametrize("plug_in", ["Pickled", "Numbers"])
def test_foreign_code_needs_trust(plug_in, mail, regretlab):
    model = train(LOG, learner=f"mine.py:{plug_in}", **QUIETLY)
    model.save("plug.npz")
    own = regretlab("recommend", "plug.npz", "ba")
    assert own.status == 0
    mail()
    LOG.to_csv("log.csv", index=False)
    commands = [
        ("recommend", "plug.npz", "ba"),
        ("replay", "log.csv", "--learner", "plug.npz", "--no-report", "--no-utility"),
    ]
    for command in [
        *commands,
        ("check", "plug.npz"),
        ("train", "log.csv", "b.npz", "--learner", "plug.npz"),
    ]:
        refused = regretlab(*command)
        assert refused.status == 2 and "--trust" in refused.err
    for load in (Model.load, load_learner):
        with pytest.raises(InputError, match="trust=True"):
            load("plug.npz")
    assert not Path("ran").exists()
    assert regretlab(*commands[0], "--trust").out == own.out
    assert regretlab(*commands[1], "--trust").status == 0
    assert '"trust"' not in Path("results/replay/manifest.json").read_text()


def test_a_changed_file_is_not_her_own_any_more(mail):
    train(LOG, learner="mine.py:Pickled", **QUIETLY).save("plug.npz")
    signature = Path("plug.npz").read_bytes()[-64:]
    np.savez("changed.npz", **dict(np.load("plug.npz")), more=np.zeros(1))
    Path("changed.npz").write_bytes(Path("changed.npz").read_bytes() + signature)
    with pytest.raises(InputError, match="--trust"):
        Model.load("changed.npz")


def test_a_plug_in_with_a_state_is_saved_as_numbers(mail, tmp_path, monkeypatch):
    train(LOG, learner="mine.py:Numbers,step=2", **QUIETLY).save("elsewhere/plug.npz")
    arrays = dict(np.load("elsewhere/plug.npz"))
    assert not arrays.keys() & {"recipe", "state", "world"}
    assert arrays["learned.counts"].sum() == 2 * len(LOG)
    assert str(tmp_path).encode() not in arrays["header"].tobytes()
    with monkeypatch.context() as moved:
        moved.chdir("elsewhere")
        assert load_learner("plug.npz").step == 2
    mail()
    # She names the code herself, so nothing in the file needs to be trusted.
    learner = load_learner("elsewhere/plug.npz", code="mine.py:Numbers")
    assert (learner.step, learner.counts.sum()) == (1, 2 * len(LOG))
    with pytest.raises(InputError, match="needs the plug-in mine"):
        load_learner("elsewhere/plug.npz", trust=True)
    shutil.copy("mine.py", "elsewhere")
    assert load_learner("elsewhere/plug.npz", trust=True).step == 2


def test_an_unmarked_array_by_item_is_refused_when_items_are_added(mail):
    monday, tuesday = cut(shop(200), 0.5)
    model = train(monday, learner="mine.py:Unmarked", **QUIETLY)
    with pytest.raises(InputError, match=r"`counts` has \d+ entries.*regretlab.by_item"):
        model.update(tuesday, **QUIETLY)


def test_the_same_run_gives_the_same_bytes():
    Path("mine.py").write_text(PLUG_INS)
    shop(200).to_csv("log.csv", index=False)
    code = """if True:
        import sys, numpy as np, regretlab
        used = [np.full(size, float(sys.argv[1])) for size in range(1, 2000)]
        del used
        learners = ["hybrid", "markov", "mine.py:Pickled", "mine.py:Numbers"]
        regretlab.replay("log.csv", learner=learners, steps=120, loss=0.2, seeds=1, utility=False,
            save_learners=True, out=sys.argv[1], report=False, progress=False)
    """
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", code, seed], env=environment, check=True)
    files = sorted(Path("1/learners").iterdir())
    different = [one for one in files if one.read_bytes() != Path("2", *one.parts[1:]).read_bytes()]
    assert (len(files), different) == (4, [])


def test_a_failed_save_leaves_the_old_file(monkeypatch):
    model = replay(LOG, learner="markov", **ON_LOGS).model()
    model.save("kept/model.npz")
    before = Path("kept/model.npz").read_bytes()

    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="No space left"):
        train(LOG, learner="trending", **QUIETLY).save("kept/model.npz")
    assert [file.read_bytes() for file in Path("kept").iterdir()] == [before]


def test_a_private_model_stays_private_when_it_is_saved_again():
    Path("model.npz").touch(0o600)
    train(LOG, learner="markov", **QUIETLY).save("model.npz")
    assert Path("model.npz").stat().st_mode & 0o777 == 0o600


def test_a_built_in_needs_no_trust(mail):
    results = simulate(learner="perceptron", save_learners=True, **SMALL)
    Path("ran").touch()
    mail()
    assert load_learner(results.runs["learner_file"][0]).weights.any()
