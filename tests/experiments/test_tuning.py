from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab.experiments import Results, replay, tune
from regretlab.simulator import InputError, RunError
from tests.experiments.plug_in import SMALL, SMALL_FLAGS, SOURCE, stamps, steps_in


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SOURCE)


class Favours:
    def __init__(self, name="anna"):
        self.name = name

    def start(self, world, rng):
        self.scores = np.array([name == self.name for name in world.names], float)

    def score(self, request):
        return self.scores

    def learn(self, request, feedback):
        pass


def log_of(names, times=None):
    times = np.arange(len(names)) if times is None else times
    return pd.DataFrame({"user": np.arange(len(names)) // 4, "item": names, "time": times})


FIRST = ["anna", "bert", "anna", "carl"] * 3
NAMES = {"learner": Favours, "vary": {"name": ["bert", "anna"]}, "k": 1, "report": False}


def test_a_simulation_chooses_on_other_seeds_and_resumes(regretlab):
    command = ["tune", "--learner", "mine.py:Mine", "--learner", "perceptron", *SMALL_FLAGS]
    command += ["--vary", "rate=-1,1,0", "--alpha", "0.5,1", "--out", "out"]
    status, out, _ = regretlab(*command)
    assert status == 0
    assert "Chose mine.py:Mine,rate=1 out of 3 by utility_regret on 3 separate seeds." in out
    reported, tried = Results("out").runs, Results("out/tuning").runs
    assert set(reported["learner"]) == {"mine.py:Mine,rate=1", "perceptron"}
    assert set(reported["seed"]) == {0, 1}
    assert not {0, 1} & set(tried["seed"])
    before = stamps("out"), stamps("out/tuning")
    assert regretlab(*command, "--seeds", 3).status == 0
    assert before[0].items() < stamps("out").items()
    assert before[1] == stamps("out/tuning")


def test_a_log_chooses_on_its_first_part_and_reports_on_the_rest():
    results = tune(log_of(FIRST + ["bert"] * 28), **NAMES)
    assert results.steps["step"].tolist() == list(range(13, 41))
    # Bert is best overall, but nobody could know.
    assert results.summary[["learner", "dcg_regret"]].values.tolist() == [["Favours,name=anna", 1]]


def test_the_later_part_leaves_no_trace_in_the_trials():
    """Neither through the fitted utility, nor through the catalogue."""

    def trials(later, out):
        settings = {"by": "utility_regret", "user": "alpha", "k": 2, "report": False}
        tune(log_of(FIRST + later), learner=Favours, vary=NAMES["vary"], out=out, **settings)
        steps = steps_in(f"{out}/tuning").drop(columns="run")
        return steps.sort_values(["learner", "step"], ignore_index=True)

    first = trials(["bert"] * 28, "a")
    assert first["utility_regret"].sum() > 0
    pd.testing.assert_frame_equal(first, trials(["abel", "dora"] * 14, "b"), check_exact=True)


def test_the_chosen_learner_has_learnt_from_the_first_part():
    log, settings = log_of(FIRST * 4), {"learner": "perceptron", "utility": False}
    tuned = tune(log, vary={"batch": [1, 100]}, warm_up=20, k=1, **settings).steps
    assert tuned["rank"].tolist() == replay(log, k=1, **settings).steps["rank"][20:].tolist()


def test_shuffled_ties_do_not_cross_the_cut():
    log = log_of(FIRST * 2, np.arange(24) // 5)
    assert (
        tune(log, ties="shuffle", repeats="keep", utility=False, **NAMES).steps["step"].min() == 11
    )


def test_a_file_lists_its_candidates():
    Path("e.toml").write_text('learner = {name = "perceptron", batch = [1000, 1]}')
    assert tune("e.toml", **SMALL).summary["learner"].tolist() == ["perceptron,batch=1"]


def test_a_failing_candidate_is_named_and_not_chosen():
    with pytest.raises(RunError, match=r"in tuning, mine.py:Mine,fault=blank .* step 7") as failure:
        tune(learner="mine.py:Mine", vary={"fault": ["blank", "none"]}, **SMALL)
    assert set(failure.value.results.runs["learner"]) == {"mine.py:Mine,fault=none"}


@pytest.mark.parametrize(
    "settings, message",
    [
        ({}, "nothing to choose from"),
        ({"vary": {"bach": [1, 2]}}, "none of the learners has a parameter 'bach'"),
        ({"vary": {"batch": [1, 0]}}, "batch = 0"),
        ({"vary": {"batch": [1, 2]}, "by": "dcg"}, "unknown measure 'dcg'"),
        ({"vary": {"batch": [1, 2]}, "share": 1}, "share = 1"),
        ({"vary": {"batch": [1, 2]}, "share": 0.5}, "`share` does not apply"),
        ({"vary": {"batch": [1, 2]}, "learner": "perceptron,batch=3"}, "both varied and given"),
        (
            {"vary": {"batch": [1, 2]}, "test": "missing.txt", "data": "q.txt", "world": None},
            "miss",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_runs(settings, message):
    Path("q.txt").write_text("1 qid:1 1:1\n0 qid:1 1:0\n")
    with pytest.raises(InputError, match=message):
        tune(**SMALL | {"learner": "perceptron", "out": "out"} | settings)
    assert not Path("out").exists()
