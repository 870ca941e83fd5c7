from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import pytest

from regretlab.experiments import Results, replay, run, tune
from regretlab.experiments.config.definition import read_definition
from regretlab.experiments.config.finding import find_one
from regretlab.experiments.config.spaces import declared_space
from regretlab.experiments.config.specs import read_specs
from regretlab.experiments.config.tuning import Tuning
from regretlab.experiments.tuning.candidates import contenders_of
from regretlab.learners import LEARNERS
from regretlab.simulator import Choice, InputError, LogRange, Range, RunError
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
        ({"vary": {"pdgd.batch": [1, 2]}}, "unknown learner 'pdgd'"),
        ({"vary": {"batch": "9..2"}}, "from a lower number to a higher"),
        ({"vary": {"batch": "0..2"}}, "batch = 0"),
        ({"vary": {"batch": "1.2..1.8"}}, "whole number"),
        ({"trials": 3, "learner": "random"}, "nothing to choose from"),
        ({"trials": 3, "versus": "pdgd"}, "must be one learner of the experiment"),
        ({"trials": 3, "validation": "q.txt"}, "`validation` does not apply"),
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


class Guess(Favours):
    """Ranks anna first above a `level` of 10, and diverges above 100."""

    def __init__(
        self,
        level: Annotated[float, LogRange(0.1, 1000)] = 1.0,
        depth: "Annotated[int, Range(1, 3)]" = 2,
        kind: Annotated[str, Choice("x", "y")] = "x",
    ):
        self.level, self.name = level, "anna" if level > 10 else "bert"

    def score(self, request):
        return self.scores * (np.nan if self.level > 100 else 1)


def tried(learner, **tuning):
    """The parameters of each learner's candidates."""
    specs = read_specs(learner)
    contenders, _ = contenders_of(specs, [find_one("learner", s) for s in specs], Tuning(**tuning))
    return [[spec.parameters for spec in one.candidates] for one in contenders]


def test_trials_start_at_the_defaults_and_fill_the_space_evenly():
    [(first, *points)], [more] = tried(Guess, trials=17), tried(Guess, trials=30)
    assert first == {}
    assert more[1:17] == points
    points = pd.DataFrame(points)
    assert np.histogram(np.log10(points["level"]), range(-1, 4))[0].tolist() == [4, 4, 4, 4]
    assert set(points["depth"]) == {1, 2, 3}
    assert points["kind"].value_counts().tolist() == [8, 8]


def test_what_is_fixed_stays_and_a_small_space_runs_out():
    [points] = tried({"name": Guess, "level": 5}, trials=20)
    assert len(points) == 3 * 2
    assert {one["level"] for one in points} == {5}


def test_a_range_reaches_only_the_learner_that_it_names():
    linear, neural, other = tried(["pdgd", "pdgd,hidden=8", "dbgd"], vary={"pdgd.rate": "200..300"})
    assert len(linear) == len(neural) == len(other) == 20
    assert all(200 <= one["rate"] <= 300 for one in linear)
    assert all(one.get("rate", 0) < 200 for one in neural + other)


def test_learners_with_different_labels_do_not_compete():
    tables = [{"name": "pdgd", "label": "PDGD"}, {"name": "pdgd", "label": "neural", "hidden": 8}]
    assert list(map(len, tried(tables, vary={"rate": [1, 2]}))) == [2, 2]
    assert list(map(len, tried(["pdgd", "pdgd,hidden=8"], vary={"rate": [1, 2]}))) == [4]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_built_in_accepts_its_whole_space_which_holds_its_defaults(name):
    learner = find_one("learner", name)
    space = declared_space(learner)
    assert space or not learner.defaults
    for key, one in space.items():
        default = learner.defaults[key]
        if isinstance(one, Choice):
            assert default in one.values
        else:
            assert default is None or one.low <= default <= one.high
        for value in one.values if isinstance(one, Choice) else (one.low, one.high):
            learner.make(**{key: value})


def test_the_leaderboard_gives_every_learner_20_trials():
    assert {part["trials"] for part in read_definition("leaderboard").parts.values()} == {20}


ON_A_LOG = {"k": 1, "utility": False, "progress": False, "report": False}


def test_a_trial_that_diverges_loses_and_more_trials_reuse_the_earlier_ones():
    settings = ON_A_LOG | {"learner": [Guess, Favours], "out": "out"}
    tune(log_of(FIRST * 4), trials=3, **settings)
    before = stamps("out/tuning")
    table = tune(log_of(FIRST * 4), trials=5, **settings).tuning
    assert before.items() < stamps("out/tuning").items()
    assert table[["trials", "failed"]].values.tolist() == [[5, 1], [1, 0]]
    assert 10 < read_specs(table["chosen"][0])[0].parameters["level"] <= 100


FITS = """
import numpy as np

class Fits:
    "Learns only if its `size` is the world's k."

    def __init__(self, size=2):
        self.size = size

    def start(self, world, rng):
        self.w, self.rate = np.zeros(world.n_features), float(self.size == world.k)

    def score(self, request):
        return request.features @ self.w

    def learn(self, request, feedback):
        x, k = request.features, len(feedback.improved)
        self.w += self.rate * (x[feedback.improved] - x[feedback.shown[:k]]).sum(0)
"""


def test_each_condition_chooses_for_itself_and_the_folder_remembers():
    Path("fits.py").write_text(FITS)
    settings = SMALL | {"learner": ["fits.py:Fits", "perceptron"], "k": [2, 3], "tuning_seeds": 1}
    settings |= {"vary": {"Fits": {"size": [1, 2, 3]}}, "versus": "Fits", "out": "out"}
    tune(**settings)
    for results in (Results("out"), run("out", progress=False)):
        assert results.tuning.drop(columns="failed").values.tolist()[:2] == [
            ["fits.py:Fits (tuned)", 2, "fits.py:Fits,size=2", 3, ""],
            ["fits.py:Fits (tuned)", 3, "fits.py:Fits,size=3", 3, "highest size"],
        ]
        assert results.summary["trials"].tolist() == [3, 3, 1, 1]
        assert set(results.comparisons["versus"]) == {"fits.py:Fits (tuned)"}
    with pytest.raises(InputError, match="not tuned for"):
        run("out", k=4)
    assert tune(pooled=True, **settings).tuning["chosen"].nunique() == 2  # one for each learner


def test_a_value_that_cannot_go_further_is_at_no_edge():
    tuned = tune(learner="perceptron", vary={"batch": [1, 100, 1000]}, tuning_seeds=1, **SMALL)
    assert tuned.tuning[["chosen", "at_edge"]].values.tolist() == [["perceptron,batch=1", ""]]


def test_a_file_tunes_on_each_log_and_ranks_over_them():
    log_of(FIRST * 2).to_csv("short.csv", index=False)
    log_of(["bert", "anna", "bert", "carl"] * 10).to_csv("long.csv", index=False)
    Path("e.toml").write_text('log = ["short.csv", "long.csv"]\nvary.Favours.name = "anna,bert"')
    carl = {"name": Favours("carl"), "label": "carl"}
    results = run("e.toml", learner=[Favours, carl], **ON_A_LOG)
    assert results.summary["steps"].tolist() == [17, 17, 28, 28]
    assert results.tuning["chosen"][::2].tolist() == ["Favours,name=anna", "Favours,name=bert"]
    assert results.ranks["mean_rank"].tolist() == [1, 2]
    assert results.ranks["ratio_to_best_rival"][0] == pytest.approx((8 / 5 * 14 / 7) ** 0.5)
