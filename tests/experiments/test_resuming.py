"""Nothing lost, nothing stale."""

import errno
import json
import os
from pathlib import Path

import filelock
import numpy as np
import pandas as pd
import pytest

from regretlab.experiments import Results, run, simulate
from regretlab.simulator import InputError, RunError
from tests.experiments.plug_in import SMALL, SMALL_FLAGS, SOURCE, stamps, steps_in


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SOURCE)


def regret(learner, **settings):
    results = simulate(learner=learner, **SMALL | {"out": "out"} | settings)
    assert set(steps_in(results.folder)["run"]) == set(results.runs["run"])
    return results.summary["utility_regret"].tolist()


def test_more_seeds_and_learners_run_only_what_is_missing():
    regret("perceptron")
    before = stamps("out")
    regret(["mine.py:Mine", "perceptron"], seeds=3)
    assert len(stamps("out")) == 6
    assert before.items() < stamps("out").items()
    regret(["perceptron", "mine.py:Mine"], seeds=3, out="at once")
    pd.testing.assert_frame_equal(steps_in("out"), steps_in("at once"))


def test_replaced_runs_are_kept_aside_and_come_back():
    first, before = regret("perceptron"), stamps("out")
    assert regret("perceptron,batch=9") != first
    assert stamps("out", "superseded") == before
    assert pd.read_csv("out/summary.csv")["learner"].tolist() == ["perceptron,batch=9"]
    assert regret("perceptron") == first
    assert stamps("out") == before


def test_a_parameter_behind_the_same_label_counts():
    first = regret({"name": "mine.py:Mine", "label": "mine", "rate": 1})
    assert regret({"name": "mine.py:Mine", "label": "mine", "rate": 0}) != first


def test_a_data_file_counts_by_its_content(regretlab):
    def generate(seed):
        regretlab("generate", "q.txt", "--world", "queries,queries=9", "--seed", seed, "--force")

    generate(1)
    first, before = regret("perceptron", data="q.txt", world=None), stamps("out")
    generate(1)
    assert regret("perceptron", data="q.txt", world=None) == first
    assert stamps("out") == before
    generate(2)
    assert regret("perceptron", data="q.txt", world=None) != first
    assert stamps("out", "superseded") == before


def test_an_edited_plug_in_runs_again():
    first, before = regret("mine.py:Mine"), stamps("out")
    Path("mine.py").write_text(SOURCE.replace("self.w +=", "self.w -="))
    assert regret("mine.py:Mine") > first
    assert stamps("out", "superseded") == before


USES_NEIGHBOUR = {
    "module": SOURCE.replace("self.rate *", "tools.RATE *") + "\nimport tools",
    "name": SOURCE.replace("self.rate *", "RATE *") + "\nfrom tools import RATE",
    "late": SOURCE.replace("self.w += self.rate", "import tools; self.w += tools.RATE"),
    "by its name": SOURCE.replace("self.rate *", "importlib.import_module('tools').RATE *")
    + "\nimport importlib",
}


@pytest.mark.parametrize("way", USES_NEIGHBOUR)
def test_an_edited_neighbour_runs_again(way):
    Path("uses.py").write_text(USES_NEIGHBOUR[way])
    for rate in (1, 0):
        Path("tools.py").write_text(f"RATE = {rate}")
        assert regret("uses.py:Mine") == regret(f"mine.py:Mine,rate={rate}", out=None)


@pytest.mark.parametrize(
    "use", ["from kit import tools; self.w += tools.RATE", "import kit; self.w += kit.rate()"]
)
def test_an_edited_module_of_a_neighbouring_package_runs_again(use):
    Path("kit").mkdir()
    lazy = "def rate():\n    from . import tools\n    return tools.RATE"
    Path("kit/__init__.py").write_text(lazy if "rate()" in use else "")
    Path("uses.py").write_text(SOURCE.replace("self.w += self.rate", use))
    for rate in (1, 0):
        Path("kit/tools.py").write_text(f"RATE = {rate}")
        assert regret("uses.py:Mine") == regret(f"mine.py:Mine,rate={rate}", out=None)


def test_a_file_that_a_parameter_names_counts_by_its_content():
    reads = SOURCE.replace("self.rate *", "float(Path(self.rate).read_text()) *")
    Path("reads.py").write_text(f"{reads}\nfrom pathlib import Path")
    for rate in (1, 0):
        Path("rate.txt").write_text(str(rate))
        assert regret("reads.py:Mine,rate=rate.txt") == regret(
            f"mine.py:Mine,rate={rate}", out=None
        )


def test_two_plug_ins_keep_their_own_neighbours():
    for rate, name in enumerate("ab"):
        Path(name).mkdir()
        Path(name, "mine.py").write_text(USES_NEIGHBOUR["late"])
        Path(name, "tools.py").write_text(f"RATE = {rate}")
    assert regret(["a/mine.py:Mine", "b/mine.py:Mine"]) == regret(
        {"name": "mine.py:Mine", "rate": [0, 1]}
    )


def test_a_notebook_class_counts_by_its_code_and_by_what_that_uses():
    def cell(source, rate):
        notebook = {"__name__": "__main__", "__file__": "", "RATE": rate}
        exec(source.replace("self.rate *", "RATE *"), notebook)
        return notebook["Mine"]

    first, before = regret(cell(SOURCE, 1)), stamps("out")
    regret(cell(SOURCE, 1))
    assert stamps("out") == before
    assert regret(cell(SOURCE, 0)) != first
    assert regret(cell(SOURCE.replace("self.w +=", "self.w -="), 1)) != first


@pytest.mark.parametrize("fault, cause", [("raise", "as asked"), ("blank", "not finite")])
def test_a_failed_run_is_named_and_the_others_stand(regretlab, fault, cause):
    learners = ["--learner", f"mine.py:Mine,fault={fault}", "--learner", "perceptron"]
    status, out, err = regretlab("simulate", *learners, *SMALL_FLAGS, "--out", "out")
    assert status == 1
    assert f"mine.py:Mine,fault={fault} (seed 1): failed at step 7" in err
    assert cause in err and "Traceback" not in err
    assert f"tracebacks are in {Path('out/failures')}" in err
    assert "perceptron" in out
    assert steps_in("out").groupby("learner").size().to_dict() == {"perceptron": 60}


def test_a_full_disk_loses_only_what_was_being_written(monkeypatch):
    regret("perceptron", seeds=4, out="roomy")
    room = iter([True] * 3)  # for the manifest and two runs

    def fsync(descriptor):
        if not next(room, False):
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(RunError, match=r"(?s)seed 2.*No space left.*seed 3"):
            regret("perceptron", seeds=4)
    before = stamps("out")
    assert len(before) == len(Results("out").runs) == 2
    regret("perceptron", seeds=4)
    assert before.items() < stamps("out").items()
    pd.testing.assert_frame_equal(steps_in("out"), steps_in("roomy"))


def test_a_damaged_run_is_played_again():
    first = regret("perceptron")
    file = next(Path("out/steps").iterdir())
    file.write_bytes(file.read_bytes()[:-50])
    assert regret("perceptron") == first


def test_a_folder_runs_again_from_anywhere(monkeypatch):
    regret(["perceptron", {"name": "mine.py:Mine", "rate": [1, 2]}], alpha=[0.2, 1], delay=3)
    monkeypatch.chdir("out")
    again = run(".", out="../again", report=False)
    pd.testing.assert_frame_equal(steps_in(again.folder), steps_in("."))


def test_run_takes_a_folder_up_where_it_stands(regretlab):
    regret("perceptron")
    before = stamps("out")
    assert regretlab("run", "out", "--seeds", 3, "--no-report").status == 0
    assert len(stamps("out")) == 3
    assert before.items() < stamps("out").items()


def test_a_folder_in_use_or_of_other_files_is_left_alone():
    regret("perceptron")
    with filelock.FileLock("out/.regretlab/lock"), pytest.raises(InputError, match="in use"):
        regret("perceptron", seeds=3)
    Path("manifest.json").write_text(json.dumps({"mine": 1}))
    with pytest.raises(InputError, match="no result folder"):
        regret("perceptron", out=".")


def test_the_trained_learner_comes_back():
    results = simulate(learner={"name": "mine.py:Mine", "rate": [0, 1]}, out="out", **SMALL)
    idle, trained = (results.trained(learner=f"mine.py:Mine,rate={r}", seed=1).w for r in (0, 1))
    assert not np.allclose(idle, trained)
    assert (Results("out").trained(learner="mine.py:Mine,rate=1", seed=1).w == trained).all()
    with pytest.raises(InputError, match="2 runs match"):
        results.trained()
    Path("mine.py").write_text(SOURCE + "\n# edited")
    with pytest.raises(InputError, match="have changed"):
        Results("out").trained(learner="mine.py:Mine,rate=1")


def test_a_report_stays_while_it_is_true_and_the_users_own_figures_for_good():
    settings = SMALL | {"learner": "perceptron", "out": "out"}
    simulate(**settings | {"report": True})
    Path("out/figures/mine.pdf").write_text("mine")
    simulate(**settings | {"report": False})
    assert Path("out/report.html").exists() and Path("out/figures/mean-regret.pdf").exists()
    simulate(**settings | {"report": False, "noise": 1})
    assert not Path("out/report.html").exists()
    assert [file.name for file in Path("out/figures").iterdir()] == ["mine.pdf"]
