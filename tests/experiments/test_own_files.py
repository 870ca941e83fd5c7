"""A command removes or replaces only what regretlab wrote and the user has not changed."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import regretlab as lab
from tests.experiments.plug_in import SMALL, SMALL_FLAGS

STORED = Path(__file__).parents[1] / "compatibility"
LOG, PAGES = STORED / "b287c29" / "log.tsv", STORED / "32864c7" / "pages.csv"
SIMULATE = ("simulate", "--learner", "perceptron", *SMALL_FLAGS)
# Each command, and the flags that make it give other results.
COMMANDS = {
    "simulate": (SIMULATE, ("--noise", 1)),
    "tune": (("tune", *SIMULATE[1:], "--vary", "batch=1,9"), ("--noise", 1)),
    "replay": (("replay", LOG, "--learner", "popularity", "--no-utility"), ("--head", 50)),
    "challenge": (("challenge", LOG, "--learner", "popularity"), ("--learner", "markov")),
    "fit": (("fit", PAGES), ("--prior", "1,1")),
    "estimate": (("estimate", PAGES, "--ranker", "uniform"), ("--prior", "1,1")),
    "plan": (
        ("plan", "--ranker", "perceptron", "--ranker", "uniform", "--pages", 200, "--warm-up", 9),
        ("--seed", 1),
    ),
}


@pytest.fixture(autouse=True)
def no_figures(regretlab, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.reporting.report.charts_of", lambda study: [])


def put(*names, folder="out"):
    """Writes files of the user's, and gives their contents by path."""
    files = {Path(folder, name): f"her {name}".encode() for name in names}
    for file, content in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return files


def contents(folder="out"):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", COMMANDS)
def test_her_files_stay_where_they_are(regretlab, name):
    command, change = COMMANDS[name]
    command = (*command, "--out", "out", "--no-report")
    hers = put(".scratch/notes.txt", ".lock", "checkpoints/epoch-1.state")
    assert regretlab(*command).status == 0
    hers |= put("held_out.csv", "report.html", "trial.csv", "model.npz", "figures/speed.png")
    hers |= put(*(f"{folder}/mine.parquet" for folder in ("steps", "tables", "rankings")))
    finished = regretlab(*command, *change)
    assert finished.status == 0 and "Report:" not in finished.out
    assert hers.items() <= contents().items()
    assert not Path("out/kept").exists()


def test_a_file_that_she_changed_moves_aside_when_its_place_is_needed(regretlab):
    regretlab(*SIMULATE, "--out", "out")
    for version in ("first", "second"):
        for name in ("summary.csv", "report.html"):
            Path("out", name).write_text(f"{version} {name}")
        assert str(Path("out/kept")) in regretlab("report", "out").err
    assert {file.name: text for file, text in contents("out/kept").items()} == {
        "summary.csv": b"first summary.csv",
        "summary-2.csv": b"second summary.csv",
        "report.html": b"first report.html",
        "report-2.html": b"second report.html",
    }
    assert pd.read_csv("out/summary.csv")["learner"].tolist() == ["perceptron"]


def test_a_link_in_the_way_is_not_written_through(regretlab):
    regretlab(*SIMULATE, "--out", "out", "--no-report")
    [(elsewhere, content)] = put("thesis.html", folder="home").items()
    Path("out/report.html").symlink_to(elsewhere.absolute())
    regretlab("report", "out")
    assert elsewhere.read_bytes() == content


def test_a_saved_learner_that_she_changed_is_kept(regretlab):
    regretlab(*(command := (*SIMULATE, "--out", "out", "--no-report", "--save-learners")))
    min(Path("out/learners").iterdir()).write_bytes(b"trained further")
    Path("out/manifest.json").write_text(edited := Path("out/manifest.json").read_text() + " ")
    assert regretlab(*command).status == 0
    assert {b"trained further", edited.encode()} <= set(contents().values())


def test_every_earlier_estimate_stays_and_opens():
    made = [
        lab.estimate(PAGES, {label: "uniform"}, out="out", report=False).estimates
        for label in ("first", "second", "third")
    ]
    for estimates, folder in zip(made, ["superseded/estimate", "superseded/estimate-2", "."]):
        pd.testing.assert_frame_equal(lab.EstimateResults(Path("out", folder)).estimates, estimates)


@pytest.mark.parametrize(
    "folder, name",
    [("b287c29/queries", "simulate"), ("32864c7/replay", "replay"), ("32864c7/fit", "fit")],
)
def test_nothing_in_the_folder_of_an_earlier_release_is_lost(regretlab, folder, name):
    shutil.copytree(STORED / folder, "out")
    put("held_out.csv", "report.html", "figures/mine.png", "figures/speed.png")
    Path("out/figures/.written").write_text("speed.png\n")
    before = contents()
    assert regretlab(*COMMANDS[name][0], "--out", "out", "--no-report").status == 0
    assert set(before.values()) <= set(contents().values())
    assert not Path("out/report.html").exists()  # which may show the old numbers
    assert list(contents("out/figures")) == [Path("out/figures/mine.png")]


@pytest.mark.parametrize("survived", range(9))
def test_a_command_that_died_at_any_write_costs_her_nothing(monkeypatch, survived):
    settings = SMALL | {"learner": "perceptron", "out": "out"}
    lab.simulate(**settings)
    hers, replace, left = put("held_out.csv", "summary.md"), Path.replace, iter(range(survived))

    def dying(file, target):
        if Path(target).parts[0] == "out" and next(left, None) is None:
            raise KeyboardInterrupt
        return replace(file, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        lab.simulate(**settings, noise=1)
    lab.simulate(**settings, noise=1)
    assert set(hers.values()) <= set(contents().values())
    assert pd.read_csv("out/summary.csv")[["noise", "seeds"]].to_numpy().tolist() == [[1, 2]]


def test_a_failed_generate_leaves_the_file_that_it_was_to_replace(regretlab, monkeypatch):
    def failing(*arguments, **keywords):
        raise OSError(28, "No space left on device")

    hers = put("shop.csv")
    monkeypatch.setattr(pd.DataFrame, "to_csv", failing)
    assert regretlab("generate", "out/shop.csv", "--world", "shop", "--rows", 99, "--force").status
    assert contents() == hers


def test_generate_writes_no_table_over_another(regretlab):
    finished = regretlab("generate", "a.csv", "--world", "shop", "--rows", 99, "--items", "a.csv")
    assert finished.status == 2 and "a file of its own" in finished.err
