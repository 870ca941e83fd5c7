"""Holds today's code to each release. `pin_release.py` wrote the folders beside this file."""

import importlib
import inspect
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import typer

import experiments
from regretlab.experiments.cli import app
from regretlab.experiments.config.components import BUILT_IN

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/pinned.json"))
EXPERIMENTS = ("queries", "dynamics", "replay", "searchers")
# The manual gives the parameters that restore each of these learners, and its own tests pin them.
NEW_DEFAULTS = {"hybrid": {"factors": 8}}
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture
def pinned(release):
    return json.loads((release / "pinned.json").read_text("utf-8"))


@pytest.fixture
def stored(release, tmp_path):
    return Path(shutil.copytree(release, tmp_path / "stored"))


def assert_holds(new, old, by, **tolerance):
    """The new table may have more columns and more rows than the old one."""
    assert len(old)
    old = old.set_index(by).sort_index()
    new = new.set_index(by).loc[old.index, old.columns]
    pd.testing.assert_frame_equal(new, old, check_dtype=False, **tolerance)


def keys_of(table, first_value):
    """The columns that tell its rows apart."""
    return list(table.dropna(axis="columns").loc[:, :first_value])[:-1]


def test_exported_names_are_there(pinned):
    for package, names in pinned["exports"].items():
        module = importlib.import_module(package)
        assert set(names) <= set(module.__all__)
        assert all(callable(getattr(module, name)) for name in names)
    for cls, members in pinned["members"].items():
        assert set(members) <= set(dir(getattr(experiments, cls)))


def test_flags_are_there(pinned):
    commands = typer.main.get_command(app).commands
    for name, flags in pinned["flags"].items():
        assert set(flags) <= {flag for option in commands[name].params for flag in option.opts}


@pytest.mark.parametrize("command", ["simulate", "replay", "run", "tune", "challenge", "train"])
def test_each_flag_is_a_keyword(pinned, command):
    flags = {flag.removeprefix("--").removeprefix("no-") for flag in pinned["flags"][command]}
    keywords = {flag.replace("-", "_"): None for flag in flags - {"force"}}
    inspect.signature(getattr(experiments, command)).bind_partial(**keywords)


def test_specs_keep_their_parameters_and_defaults(pinned):
    for role, specs in pinned["specs"].items():
        for name, defaults in specs.items():
            expected = defaults | NEW_DEFAULTS.get(name, {})
            assert expected.items() <= BUILT_IN[role][name]().model_dump(mode="json").items()


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_result_folder_opens_whole(stored, name, regretlab):
    folder = stored / name
    summary = pd.read_csv(folder / "summary.csv")
    comparisons = pd.read_csv(folder / "comparisons.csv")
    results = experiments.Results(folder)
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
    old = experiments.Results(stored / name).steps
    monkeypatch.chdir(stored)
    command += ["--ties", "file"]  # the changelog's step to the earlier numbers
    assert regretlab(*command).status == 0  # into the old folder, as a user would
    new = experiments.Results(stored / name).steps
    assert len(new) == len(old)
    by = ["learner", "noise", "delay", "seed", "step"]
    old, new = (steps.fillna({"noise": 0}) for steps in (old.drop(columns="run"), new))
    if name == "replay":  # these have another definition on a log now
        old = old.drop(columns=["utility_regret", "feedback_gain"])
    assert_holds(new, old, by, rtol=1e-9, atol=1e-9)


def test_a_challenge_folder_opens_whole(stored):
    folder = stored / "challenge"
    summary = pd.read_csv(folder / "summary.csv")
    results = experiments.ChallengeResults(folder)
    results.write()
    assert_holds(pd.read_csv(folder / "summary.csv"), summary, "learner")
    assert (folder / "report.html").is_file()


@pytest.mark.parametrize("file", ["model.npz", "challenge"])
def test_a_model_recommends_the_same(pinned, stored, file):
    model = experiments.Model.load(stored / file)
    recommended = model.recommend(model.names[:2], top=5, user="1")
    assert_holds(recommended, pd.DataFrame(pinned["recommendations"][file]), "name", rtol=1e-5)
