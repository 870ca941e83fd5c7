"""What b287c29 stored opens whole. Its `pinned.json` has the commands that wrote the folder."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from regretlab import ChallengeResults, Model, Results

RELEASE = Path(__file__).parent / "b287c29"
EXPERIMENTS = ("queries", "dynamics", "replay", "searchers")


@pytest.fixture
def pinned():
    return json.loads((RELEASE / "pinned.json").read_text("utf-8"))


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(RELEASE, tmp_path / "stored"))


def assert_holds(new, old, by, **tolerance):
    """The new table may have more columns and more rows than the old one."""
    assert len(old)
    old = old.set_index(by).sort_index()
    new = new.set_index(by).loc[old.index, old.columns]
    pd.testing.assert_frame_equal(new, old, check_dtype=False, **tolerance)


def keys_of(table, first_value):
    """The columns that tell its rows apart."""
    return list(table.dropna(axis="columns").loc[:, :first_value])[:-1]


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_result_folder_opens_whole(stored, name, regretlab):
    folder = stored / name
    summary = pd.read_csv(folder / "summary.csv")
    comparisons = pd.read_csv(folder / "comparisons.csv")
    results = Results(folder)
    assert len(results.steps) == results.runs["steps"].sum() > 0
    assert len(results.runs) == len(list((folder / "steps").iterdir()))
    results.write(report=name == "dynamics")
    assert_holds(pd.read_csv(folder / "summary.csv"), summary, keys_of(summary, "seeds"))
    if len(comparisons):
        keys = keys_of(comparisons, "difference")
        compared = pd.read_csv(folder / "comparisons.csv")
        assert_holds(compared, comparisons[[*keys, "difference"]], keys)
    assert results.plot().axes


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_same_command_gives_the_same_steps(pinned, stored, name, regretlab, monkeypatch):
    [command] = [one.split() for one in pinned["commands"] if f"--out {name} " in one]
    old = Results(stored / name).steps
    monkeypatch.chdir(stored)
    command += ["--ties", "file"]  # the changelog's step to the earlier numbers
    assert regretlab(*command).status == 0  # into the old folder, as a user would
    new = Results(stored / name).steps
    assert len(new) == len(old)
    by = ["learner", "noise", "delay", "seed", "step"]
    old, new = (steps.fillna({"noise": 0}) for steps in (old.drop(columns="run"), new))
    if name == "replay":  # these have another definition on a log now
        old = old.drop(columns=["utility_regret", "feedback_gain"])
    assert_holds(new, old, by, rtol=1e-9, atol=1e-9)


def test_a_challenge_folder_opens_whole(stored):
    folder = stored / "challenge"
    summary = pd.read_csv(folder / "summary.csv")
    results = ChallengeResults(folder)
    results.write()
    assert_holds(pd.read_csv(folder / "summary.csv"), summary, "learner")
    assert (folder / "report.html").is_file()


@pytest.mark.parametrize("file", ["model.npz", "challenge"])
def test_a_model_recommends_the_same(pinned, stored, file):
    model = Model.load(stored / file)
    recommended = model.recommend(model.names[:2], top=5, user="1")
    assert_holds(recommended, pd.DataFrame(pinned["recommendations"][file]), "name", rtol=1e-5)
