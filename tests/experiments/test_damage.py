"""Damaged files in a result folder are named, and never give wrong numbers."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from regretlab import ChallengeResults, InputError, Results, challenge, simulate
from tests.experiments.plug_in import SMALL, SMALL_FLAGS, stamps, steps_in

RELEASED = Path(__file__).parents[1] / "compatibility" / "b287c29"
COMMAND = ("simulate", "--learner", "perceptron", *SMALL_FLAGS, "--out", "out")


def zero(file, start, length):
    """As a failing disk does it: the file keeps its size and its date."""
    before = file.stat()
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(bytes(length))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_run_with_zeroed_bytes_is_refused_and_then_played_again(regretlab):
    regretlab(*COMMAND, "--steps", 1000)
    whole, before = steps_in("out"), stamps("out")
    file = min(Path("out/steps").iterdir())
    zero(file, file.stat().st_size // 2, 2000)
    for table in ("steps", "summary", "runs"):
        with pytest.raises(InputError, match=f"{file.name} is damaged"):
            getattr(Results("out"), table)
    assert f"{file} is damaged" in regretlab(*COMMAND, "--steps", 1000).err
    pd.testing.assert_frame_equal(steps_in("out"), whole, check_exact=True)
    assert [name for name, _ in before.items() - stamps("out").items()] == [file.name]


def test_a_folder_without_its_checksums_keeps_its_runs(regretlab):
    regretlab(*COMMAND)
    before = stamps("out")
    first, second = Path("out/.regretlab/checksums").glob("*.parquet")
    first.unlink()
    second.write_bytes(b"")
    assert "2 of 2 runs are done" in regretlab(*COMMAND).err
    assert stamps("out") == before


@pytest.mark.parametrize(
    "column", ["step", "time", "utility_regret", "dcg_regret", "rank", "query"]
)
def test_damage_is_found_in_a_released_file_that_has_no_checksum(tmp_path, column):
    folder = shutil.copytree(RELEASED / "replay", tmp_path / "replay")
    file = min((folder / "steps").iterdir())
    metadata = pq.read_metadata(file)
    chunk = metadata.row_group(0).column(metadata.schema.names.index(column))
    start, size = (
        chunk.dictionary_page_offset or chunk.data_page_offset,
        chunk.total_compressed_size,
    )
    zero(file, start + size // 3, size // 3)
    with pytest.raises(InputError, match=f"{file.name} is damaged"):
        Results(folder).summary  # noqa: B018
    file.unlink()
    assert len(Results(folder).runs) == 5


def test_a_damaged_model_of_a_challenge_is_trained_again(tmp_path):
    settings = {
        "learner": "bpr-fm,factors=2,epochs=2",
        "seeds": 1,
        "out": tmp_path,
        "report": False,
    }
    challenge(RELEASED / "log.tsv", **settings)
    [file] = (tmp_path / "models").iterdir()
    whole = file.read_bytes()
    zero(file, len(whole) // 2, 2000)
    with pytest.raises(InputError, match="damaged"):
        ChallengeResults(tmp_path).model()
    challenge(RELEASED / "log.tsv", **settings)
    assert file.read_bytes() == (tmp_path / "model.npz").read_bytes() == whole


def without(key):
    return lambda text: json.dumps({k: v for k, v in json.loads(text).items() if k != key})


DAMAGE = {
    "cut off": lambda text: text[: len(text) // 2],
    "zeroed": lambda text: text[:200] + "\0" * 200 + text[400:],
    "a list": lambda text: "[]",
    "no parts": without("parts"),
    "no experiment": without("experiment"),
    "no configurations": lambda text: json.dumps(json.loads(text) | {"configurations": {}}),
    "gone": None,
}


@pytest.mark.parametrize("way", DAMAGE)
def test_a_damaged_manifest_is_named_and_costs_no_run(regretlab, way):
    regretlab(*COMMAND)
    file, before = Path("out/manifest.json"), stamps("out")
    whole = file.read_text()
    file.write_text(DAMAGE[way](whole)) if DAMAGE[way] else file.unlink()
    for command in ("report", "run"):
        status, _, err = regretlab(command, "out")
        assert status == 2
        assert f"{file} is {'missing' if way == 'gone' else 'damaged'}. No finished run is" in err
    assert "is written again" in regretlab(*COMMAND).err
    assert (stamps("out"), file.read_text()) == (before, whole)


def test_a_challenge_with_a_damaged_manifest_is_not_taken_for_an_experiment(tmp_path, regretlab):
    folder = shutil.copytree(RELEASED / "challenge", tmp_path / "challenge")
    (folder / "manifest.json").write_text("{")
    assert "manifest.json is damaged" in regretlab("report", folder).err
    with pytest.raises(InputError, match="choose another"):
        simulate(learner="perceptron", out=folder, **SMALL)
