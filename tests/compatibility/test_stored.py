"""What 32864c7 stored opens whole. `pin_stored.py` wrote the folder beside this file."""

import io
import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import regretlab
from regretlab.simulator.adapters.plain import PlainRequest
from regretlab.simulator.snapshot import Unpickler
from tests.compatibility.pin_stored import behaviour

RELEASE = Path(__file__).parent / "32864c7"
LEARNERS = json.loads((RELEASE / "learners.json").read_text("utf-8"))
TABLES = {
    "fit": (regretlab.FitResults, ["models", "positions", "attractions"]),
    "estimate": (regretlab.EstimateResults, ["estimates", "comparisons"]),
    "plan": (regretlab.PlanResults, ["tests", "rankers"]),
    "replay": (regretlab.Results, ["summary", "segments"]),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_saved_learner_behaves_the_same(name, monkeypatch):
    if "plug-in" in name and sys.version_info[:2] != (3, 11):
        pytest.skip("the plug-in was saved by Python 3.11")
    monkeypatch.chdir(RELEASE)
    found = behaviour(RELEASE / "learners" / name, trust="plug-in" in name)
    assert found == pytest.approx(LEARNERS[name], rel=1e-6, abs=1e-7)


@pytest.mark.parametrize(
    "name", ["hybrid", "markov", "session-knn", "plug-in", "plug-in-with-parts"]
)
def test_a_saved_learner_is_saved_again_and_learns_on(name, tmp_path):
    if "plug-in" in name and sys.version_info[:2] != (3, 11):
        pytest.skip("the plug-in was saved by Python 3.11")
    model = regretlab.Model.load(RELEASE / "learners" / f"names-{name}.npz", trust=True)
    model.save(again := tmp_path / "names.npz")
    assert behaviour(again) == pytest.approx(LEARNERS[f"names-{name}.npz"], rel=1e-6, abs=1e-7)
    searches = model.searches("anna")
    later = pd.DataFrame(
        {"user": "1", "name": ["anna", "zoe"] * 20, "time": range(2**32, 2**32 + 40)}
    )
    model.update(later, progress=False).save(again)
    model = regretlab.Model.load(again)
    assert (model.searches("anna"), model.searches("zoe")) == (searches + 20, 20)
    assert {*model.recommend(top=99, user="1", exclude_seen=True)["name"]} == {*model.names} - {
        "anna",
        "zoe",
    }


@pytest.mark.parametrize("name", TABLES)
def test_a_folder_keeps_its_numbers(name, tmp_path):
    kind, tables = TABLES[name]
    results = kind(shutil.copytree(RELEASE / name, tmp_path / name))
    results.write(report=name != "replay")
    for table in tables:
        old, new = (pd.read_csv(one / name / f"{table}.csv") for one in (RELEASE, tmp_path))
        assert len(getattr(results, table)) == len(old) > 0
        pd.testing.assert_frame_equal(new[old.columns], old)


def test_a_request_that_a_saved_plug_in_has_kept_is_found_under_its_old_name():
    stored = b"cregretlab.simulator.plain\nPlainRequest\n."
    assert Unpickler(io.BytesIO(stored), []).load() is PlainRequest
