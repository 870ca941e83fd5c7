"""Ways in which a plug-in could give wrong numbers without a word."""

import contextvars
import gc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab import InputError, RunError, replay, simulate
from regretlab.experiments import launch
from regretlab.experiments.config import identity
from regretlab.experiments.plugins.opened_files import OpenedFiles
from tests.experiments.plug_in import SMALL, stamps

LEARNER = """
import functools, glob, pathlib
import numpy as np, pyarrow.parquet as pq
{top}

class Mine:
    {body}

    def __init__(self, {parameters}):
        self.given = locals()

    def start(self, world, rng{defaults}):
        global W
        {start}

    def score(self, request):
        return request.features @ {w}

    def learn(self, request, feedback):
        w = {w}
        w += request.features[feedback.improved[0]] - request.features[feedback.shown[0]]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_learner(**pieces):
    blank = {
        "top": "",
        "body": "",
        "parameters": "",
        "defaults": "",
        "start": "pass",
        "w": "self.w",
    }
    text = LEARNER.format(**blank | pieces)
    Path("mine.py").write_text(text.replace("locals()", "dict(locals(), self=None)"))


def regrets(learner="mine.py:Mine", **settings):
    return simulate(learner=learner, **SMALL | settings).runs["utility_regret"].tolist()


def save_weights(seed):
    Path("model").mkdir(exist_ok=True)
    weights = 100 * np.random.default_rng(seed).normal(size=30)
    np.save("model/w.npy", weights)
    pd.DataFrame({"w": weights}).to_parquet("model/w.parquet")


UNSEEN = "self.w = np.array(pq.read_table({})['w']) + 0"  # which Python does not see being opened


@pytest.mark.parametrize(
    "pieces",
    [
        {"parameters": "path='model/w.npy'", "start": "self.w = np.load(self.given['path'])"},
        {"start": "self.w = np.load('/'.join(['model', 'w.npy']))"},
        {"top": "W = np.load('model/w.npy')", "start": "self.w = W.copy()"},
        {
            "top": "load = functools.cache(lambda: np.load('model/w.npy'))",
            "start": "self.w = load() + 0",
        },
        {"parameters": "at='model'", "start": UNSEEN.format("self.given['at'] + '/w.parquet'")},
        {"parameters": "at=['model/w.parquet']", "start": UNSEEN.format("self.given['at'][0]")},
    ],
)
def test_a_run_is_played_again_when_a_file_that_it_read_changes(pieces):
    write_learner(**pieces)
    save_weights(0)
    first, before = regrets(out="out"), stamps("out")
    assert regrets(out="out") == first and stamps("out") == before
    save_weights(1)
    assert regrets(out="out") == regrets(out="fresh") != first
    assert len(stamps("out", "superseded")) == 2


def test_a_new_file_in_a_folder_that_it_lists_counts_and_its_own_log_does_not():
    start = "self.w = sum(map(np.load, glob.glob('model/*.npy')))"
    start += "; open(self.given['log'], 'a').write('.')"
    write_learner(parameters="log='log.txt'", start=start)
    save_weights(0)
    first, before = regrets(out="out"), stamps("out")
    assert regrets(out="out") == first and stamps("out") == before
    np.save("model/more.npy", np.arange(30) * 100.0)
    assert regrets(out="out") != first


@pytest.mark.parametrize(
    "pieces",
    [
        {"body": "w = np.zeros(30)"},
        {"body": "all = {}", "w": "self.all.setdefault('w', np.zeros(30))"},
        {"top": "W = np.zeros(30)", "w": "W"},
        {"top": "W = None", "start": "W = np.zeros(30) if W is None else W", "w": "W"},
        {"top": "W = []", "start": "W.append(np.zeros(30))", "w": "W[0]"},
        {"defaults": ", w=np.zeros(30)", "start": "self.w = w"},
        {"parameters": "w=np.zeros(30)", "w": "self.given['w']"},
        {"start": "type(self).w = getattr(self, 'w', np.zeros(30))"},
        {"top": "import shared", "w": "shared.W"},
    ],
)
def test_state_outside_the_object_does_not_reach_the_next_run(pieces):
    write_learner(start="self.w = np.zeros(30)")
    expected = regrets(seeds=3)
    Path("shared.py").write_text("import numpy\nW = numpy.zeros(30)")
    write_learner(**pieces)
    assert regrets(seeds=3) == expected == regrets(seeds=3)


def test_a_trained_learner_keeps_the_state_that_it_had_in_its_class():
    write_learner(body="w = np.zeros(30)")
    learner = simulate(learner="mine.py:Mine", **SMALL).trained()
    assert learner.w.any() and not type(learner).w.any()


class Labelled:
    def __init__(self, index):
        self.index = index

    def start(self, world, rng):
        self.names = np.array(world.names)

    def score(self, request):
        scores = np.sin(request.candidates * 1.0)
        if not self.index:
            return scores
        return pd.Series(scores, self.index(self, request)).sort_values()

    def learn(self, request, feedback):
        pass


def test_a_sorted_series_is_read_by_its_index():
    for index in (lambda self, request: None, lambda self, request: request.candidates):
        assert regrets(Labelled(index)) == regrets(Labelled(None))
    by_name, plain = (
        replay(learner=Labelled(index), world="names,names=50", steps=30).steps["rank"]
        for index in (lambda self, request: self.names, None)
    )
    assert by_name.equals(plain)
    with pytest.raises(RunError, match="index does not tell whose each score is"):
        regrets(Labelled(lambda self, request: request.candidates + 0.5))


def test_a_learner_with_a_generator_of_its_own_is_known_to_be_random():
    write_learner(start="self.w = np.random.default_rng().normal(size=world.n_features)")
    results = replay(learner=["mine.py:Mine", "popularity"], world="names,names=50", steps=100)
    assert results.runs.groupby("learner")["is_random"].sum().tolist() == [3, 0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"seeds": range(10**9)}, "the limit is 100,000"),
        ({"delay": range(10**30)}, "the limit is 100,000"),
        ({"delay": 1e10, "steps": 10**10}, "answers would be on their way at once"),
    ],
)
def test_what_cannot_fit_into_memory_is_refused_at_once(settings, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**settings)


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("experiments/reporting/wording.py", '"""', 'X = 1\n"""', False),
        ("learners/dbgd.py", '"""', 'X = 1\n"""', False),
        ("learners/perceptron.py", "preference perceptron", "Reworded.", False),
        ("simulator/loop.py", "one score per candidate", "a score each", False),
        ("learners/perceptron.py", "+= 1", "+= 2", True),
        ("learners/common/difference.py", '"""', 'X = 1\n"""', True),
        ("environments/users/reordering.py", "<=", "<", True),
        ("simulator/regret.py", "math.log2", "math.log", True),
    ],
)
def test_only_code_that_can_change_a_runs_numbers_is_in_its_identity(
    file, old, new, counts, tmp_path, monkeypatch
):
    modules = frozenset({"regretlab.learners.perceptron", "regretlab.environments.users.alpha"})
    before = identity._digest(modules, ())
    read, text = identity._read, (identity._ROOT / file).read_text("utf-8")
    assert old in text
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(text.replace(old, new, 1), "utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(identity, "_ROOT", tmp_path)
        edited = read.__wrapped__(file)
    monkeypatch.setattr(identity, "_read", lambda one: edited if one == file else read(one))
    assert (identity._digest(modules, ()) != before) == counts


def test_safe_mode_plays_finished_runs_again_to_the_same_steps():
    # This world's loop runs in Python, which spares compiling it. `make same-numbers` has others.
    given = SMALL | {"learner": "perceptron", "world": "adversary", "user": "labels", "out": "out"}
    fast, before = simulate(**given).steps, stamps("out")
    assert simulate(**given, safe=True).steps.equals(fast)
    assert not stamps("out").items() & before.items()


def test_results_that_are_collected_during_a_run_are_no_input_of_it():
    earlier = [simulate(learner="perceptron", steps=5, seeds=1, progress=False)]
    with OpenedFiles().watching() as opened:
        earlier.clear()
        gc.collect()
    assert opened.digests == {}


def test_a_folder_that_is_removed_by_the_collector_sets_no_context_variable(tmp_path, monkeypatch):
    """The collector may interrupt the setting of another, which Python 3.11 does not survive."""
    during = []
    monkeypatch.setattr("shutil.rmtree", lambda *_, **__: during.append(contextvars.copy_context()))
    contextvars.Context().run(launch._remove, tmp_path)
    assert [len(context) for context in during] == [0]
