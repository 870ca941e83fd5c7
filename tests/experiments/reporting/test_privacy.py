"""A report holds no user's id, and neither it nor a manifest names a folder of this machine."""

import base64
import html
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regretlab as lab

PLUG_IN = """
class Mine:
    def __init__(self, name="", label="", favourite="", table="", fails=False):
        self.name, self.label, self.fails = name, label, fails
    def start(self, world, rng):
        self.world = world
        return self
    def score(self, request):
        if self.fails:
            raise KeyError(self.world.user_ids[request.user])
        return request.features[:, 0] * len(self.name + self.label)
    def learn(self, request, feedback): pass
"""
QUICK = {"learner": "popularity", "utility": False, "progress": False, "out": "out"}
IDS = {
    "addresses": [f"zq{n}@example.org" for n in range(12)],
    "words": [f"zq{letter}" for letter in "abcdefghijkl"],
    "numbers": [str(987654300 + n) for n in range(12)],
}
SECRET = r"zq[\w@]|9876543\d\d\b"


@pytest.fixture(autouse=True)
def home(regretlab, tmp_path, monkeypatch):
    """A folder with a plug-in. Of an experiment's figures, only those by segment are drawn."""
    from regretlab.experiments.reporting import figures

    monkeypatch.setattr(figures, "_KINDS", [figures.segment_charts])
    monkeypatch.setattr("regretlab.experiments.reporting.segment_charts._MOST_VALUES", 2)
    (home := tmp_path / "private place").mkdir()
    (home / "mine.py").write_text(PLUG_IN)
    return home


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("regretlab.experiments.reporting.report.charts_of", lambda study: [])


def write_log(file, ids=IDS["words"], user="user", **more):
    rng = np.random.default_rng(0)
    users = rng.choice(ids, 240)
    columns = {user: users, "item": rng.choice(list("abcdefgh"), 240), "time": range(240)}
    columns |= {"shop": rng.choice(["north", "south"], 240)}
    pd.DataFrame(columns | {name: of(users) for name, of in more.items()}).to_csv(file, index=False)
    return file


def write_pages(file, ids):
    rng, requests = np.random.default_rng(0), np.repeat(np.arange(240), 2)
    items = np.concatenate([rng.permutation(["x", "y"]) for _ in range(240)])
    pages = {"request": requests, "user": np.array(ids)[requests % 4], "item": items}
    pages |= {"position": [1, 2] * 240, "click": rng.integers(2, size=480)}
    pd.DataFrame(pages).to_csv(file, index=False)
    return file


def mailed(folder="out"):
    """The page's text with that of its downloads, without its pictures and its chart library."""
    page = re.sub('<script id="library".*?</script>', "", Path(folder, "report.html").read_text())

    def decoded(found):
        return "" if re.search("png|pdf", found[1]) else base64.b64decode(found[2]).decode()

    return html.unescape(re.sub(r'data:([\w/-]+);base64,([^"]*)', decoded, page))


def command_in(text):
    return shlex.split(re.search('<pre id="command">(.*?)</pre>', text)[1])[1:]


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.usefixtures("no_figures")
def test_conditions_and_their_notes_name_no_user(home, kind):
    ids = IDS[kind]
    where = [f"user!={ids[0]},{ids[1]}0", "shop=north,south"]
    lab.replay(
        write_log(home / "log.csv", ids), where=where, steps_where=f"User != {ids[2]}", **QUICK
    )
    texts = mailed() + Path("out/summary.md").read_text() + Path("out/summary.tex").read_text()
    assert not re.search(SECRET, texts)
    assert "shop=north,south" in mailed() and "rows for which user!=(withheld" in mailed()


@pytest.mark.parametrize("columns", ["user=who", "user=1"])
@pytest.mark.usefixtures("no_figures")
def test_the_users_column_may_have_any_heading(home, columns):
    log = write_log(home / "log.csv", IDS["numbers"], "who")
    lab.replay(log, columns=columns, where=f"who!={IDS['numbers'][0]}", segment="who", **QUICK)
    assert not re.search(SECRET, mailed())


@pytest.mark.usefixtures("no_figures")
def test_what_names_no_user_is_shown_and_runs_again(regretlab):
    more = {"is_member": lambda users: 1, "sessions": lambda users: 4}
    log, where = write_log("log.csv", list("12345"), **more), ["is_member=1", "sessions=4"]
    Path("counts.py").write_text(PLUG_IN.replace("fails=False", "fails=False, max_users=0"))
    lab.replay(log, where=where, **QUICK | {"learner": "counts.py:Mine,max_users=3"})
    assert "(withheld" not in mailed()
    shutil.copy("out/report.html", ".")
    assert regretlab(*command_in(mailed())).status == 0


@pytest.mark.usefixtures("no_figures")
def test_an_earlier_releases_folder_gets_a_clean_report(regretlab):
    shutil.copytree(Path(__file__).parents[2] / "compatibility" / "32864c7" / "replay", "out")
    manifest = json.loads(Path("out/manifest.json").read_text())
    manifest["experiment"]["parts"][0] |= {"log": "/private/log.tsv", "where": ["user!=zqa"]}
    manifest["parts"][0]["notes"] = ["log.tsv: the user 'zqb' holds 9 rows (40%)."]
    Path("out/manifest.json").write_text(json.dumps(manifest))
    Path("out/figures").mkdir()
    for name in (".written", "by-user.png"):
        Path("out/figures", name).write_text("by-user.png\n")
    assert regretlab("report", "out").status == 0
    assert not re.search(f"{SECRET}|private", mailed()) and "holds 9 rows" in mailed()
    assert not list(Path("out/figures").iterdir())


def test_segments_that_name_users_stay_in_the_csv_file(home):
    more = {"friend": lambda users: np.roll(users, 1)}
    more["card"] = lambda users: [IDS["numbers"][IDS["words"].index(one)] for one in users]
    lab.replay(write_log(home / "log.csv", **more), segment="user,friend,card,shop", **QUICK)
    assert not re.search(SECRET, mailed())
    assert "north" in mailed() and "The results by card are only in segments.csv" in mailed()
    assert {file.stem for file in Path("out/figures").glob("*.png")} == {
        f"by-{name}" for name in ("shop", "users", "items")
    }
    assert set(IDS["words"]) < set(pd.read_csv("out/segments.csv")["value"])


@pytest.mark.usefixtures("no_figures")
def test_labels_and_failures_name_no_user(home):
    learners = [
        f"{home}/mine.py:Mine,{one}" for one in ("favourite=zqa", "favourite=zqb", "fails=1")
    ]
    with pytest.raises(lab.RunError, match="KeyError: 'zq"):
        lab.replay(write_log(home / "log.csv"), seeds=1, **QUICK | {"learner": learners})
    assert not re.search(f"{SECRET}|private", mailed())
    assert len(set(re.findall(r'data-names="[^"]*">(mine.py:Mine,favourite=.*?)<', mailed()))) == 2
    assert "the learner raised KeyError (mine.py, line 10)" in mailed()
    assert not re.search(r'[" (]/\w', Path("out/manifest.json").read_text())


@pytest.mark.parametrize("command", ["fit", "estimate", "plan", "challenge"])
def test_no_other_kind_of_report_names_a_user_or_a_folder(regretlab, home, command):
    ids, scores = IDS["numbers"], home / "scores.csv"
    scores.write_text("item,score\nx,1\ny,2\n")
    rankers = ("--ranker", scores, "--ranker", "uniform")
    pages = (write_pages(home / "pages.csv", ids), "--segment", "user")
    arguments = {
        "fit": pages,
        "estimate": (*pages, *rankers),
        "plan": ("--log", *pages, *rankers, "--pages", 200),
        "challenge": (write_log(home / "log.csv", ids), "--learner", f"{home}/mine.py:Mine"),
    }[command]
    assert regretlab(command, *arguments, "--where", f"user!={ids[0]}", "--out", "out").status == 0
    assert not re.search(f"{SECRET}|private", mailed())
    assert str(home) not in Path("out/manifest.json").read_text()
    assert "withholds a value of `where`" in regretlab(*command_in(mailed())).err


@pytest.mark.usefixtures("no_figures")
def test_a_report_runs_again_only_with_what_it_withholds(regretlab):
    first = lab.replay(write_log("log.csv"), where="user!=zqa", **QUICK)
    shutil.copy("out/report.html", ".")
    command = command_in(mailed())
    assert regretlab(*command).status == 2
    assert regretlab(*command, "--where", "user!=zqa").status == 0
    assert lab.Results(command[-1]).summary["mrr"].equals(first.summary["mrr"])


def simulate_in(home, out):
    (home / "q.txt").write_text("2 qid:1 1:1\n0 qid:1 1:3\n1 qid:2 1:2\n0 qid:2 1:0\n")
    learner = f"{home}/mine.py:Mine,table={home}/q.txt"
    settings = {"steps": 20, "seeds": 2, "report": False, "progress": False}
    lab.simulate(data=home / "q.txt", learner=learner, out=out, **settings)
    return learner


def test_a_manifest_has_no_absolute_path_and_its_folder_resumes_anywhere(regretlab, home):
    learner = simulate_in(home, "out")
    assert not re.search(r'[" =]/\w', Path("out/manifest.json").read_text())
    Path("far").mkdir()
    moved = Path("out").rename("far/away")
    assert lab.Results(moved).summary["learner"].tolist() == [learner]
    assert "2 of 2 runs are done" in regretlab("run", moved, "--no-report").err
    assert lab.Results(moved).trained().name == ""


def test_a_folder_that_moves_with_its_data_runs_again(regretlab, home):
    simulate_in(home, home / "out")
    before = lab.Results(home / "out").summary["dcg_regret"]
    moved = home.rename(home.with_name("elsewhere")) / "out"
    assert regretlab("run", moved, "--no-report").status == 0
    assert lab.Results(moved).summary["dcg_regret"].equals(before)


def test_a_path_is_not_spelt_out_as_a_way_through_the_root(home):
    from regretlab.experiments.config.paths import with_absolute_paths, without_absolute_paths

    manifest, far = {"fit": {"log": str(write_log(home / "log.csv"))}}, Path("/another root/out")
    stored = without_absolute_paths(manifest, far)
    assert "private" not in json.dumps(stored)
    assert with_absolute_paths(stored, far) == manifest


def test_parameters_called_name_and_label_survive_in_the_manifest(home):
    settings = {"steps": 20, "seeds": 1, "report": False, "progress": False}
    lab.simulate(learner=f"{home}/mine.py:Mine,name=ada,label=x", out="out", **settings)
    [[learner]] = (one["learner"] for one in lab.Results("out").manifest["experiment"]["parts"])
    assert "mine.py:Mine" in json.dumps(learner["name"])
    again = lab.run("out", out="again", report=False, progress=False).trained()
    assert (again.name, again.label) == ("ada", "x")
