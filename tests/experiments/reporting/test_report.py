import html
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from regretlab import experiments
from tests.folders import labelled, made_up

EXPERIMENT = """
description = "<script>alert(1)</script>"
steps = 200
seeds = 3
learners = [{name = "perceptron", label = "<b>x"}, {name = "perceptron", label = "=1+1"}]
[[parts]]
name = "../<i>"
"""


def test_a_report_from_end_to_end(regretlab, tmp_path):
    (tmp_path / "twins.toml").write_text(EXPERIMENT)
    folder = tmp_path / "out"
    finished = regretlab("run", "twins.toml", "--out", "out", "--no-report")
    assert finished.status == 0
    assert "No clear winner" in finished.out and "summary.csv" in finished.out
    assert not (folder / "report.html").exists()

    summary, steps = pd.read_csv(folder / "summary.csv"), pd.read_parquet(folder / "steps")
    assert summary["learner"].tolist() == ["<b>x", "'=1+1"]
    assert set(steps["learner"]) == {"<b>x", "=1+1"}
    assert summary["dcg_regret"].tolist() == pytest.approx([steps["dcg_regret"].mean()] * 2)
    comparisons = pd.read_csv(folder / "comparisons.csv")
    assert comparisons["versus"].tolist() == ["'=1+1"] * 3
    assert not comparisons["different"].any()

    assert regretlab("report", "out").status == 0
    page = (folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;x" in page and not re.search("<b>|<i>|<script>alert", page)
    assert page.index("No clear winner") < page.index("<table") < page.index("<img")
    assert "synthetic" in page and "stays under its bound in" in page
    assert all(one.startswith(("data:", "#")) for one in re.findall('(?:src|href)="([^"]*)', page))
    stems = experiments.Results(folder).figures()
    files = {file.name for file in (folder / "figures").glob("[!.]*")}
    assert files == {f"{stem}.{kind}" for stem in stems for kind in ("png", "pdf")}
    assert page.count("<img") == len(stems)
    assert b"/Type3" not in (folder / "figures" / "i-log-log.pdf").read_bytes()


def test_only_a_perceptron_that_updates_at_once_has_a_bound():
    learners = ["perceptron", "perceptron,batch=2"]
    swept = {"delay": [0, 1], "loss": [0, 0.5], "refresh": [0, 5], "warm_up": [0, 5]}
    runs = experiments.simulate(learner=learners, steps=20, seeds=1, progress=False, **swept).runs
    bounded = runs.loc[runs["bound_scale"].notna(), ["learner", *swept]]
    assert bounded.to_numpy().tolist() == [["perceptron", 0, 0, 0, 0]]


def test_missing_runs_are_named(tmp_path, capsys):
    def steps(run):
        return None if (run["learner"], run["seed"]) == ("b", 0) else {"dcg_regret": [1.0]}

    results = made_up(tmp_path, steps, {"notes": ["3 rows [skipped]"]}, seeds=3)
    results.show()
    out = capsys.readouterr().out
    assert results.summary["seeds"].tolist() == [3, 2]
    assert "1 of 6 runs failed or are missing" in out
    assert out.count("Note: 3 rows [skipped]") == 1


def test_an_experiment_without_a_finished_run_is_reported_as_such(tmp_path):
    results = made_up(tmp_path, lambda run: None, learner=labelled("a"), seeds=2)
    results.manifest["failures"] = {"run": "a (seed 0): failed at step 3"}
    results.write()
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "No run has finished, of 2" in page and "failed at step 3" in page
    assert pd.read_csv(tmp_path / "summary.csv").empty and results.steps.empty


def test_a_folder_that_is_older_than_a_setting_is_still_read(tmp_path, capsys):
    results = made_up(tmp_path, lambda run: {"dcg_regret": [1.0]}, seeds=2)
    for settings in results.manifest["configurations"].values():
        del settings["gain"]
    results.show()
    assert "Synthetic queries" in capsys.readouterr().out


def test_a_folder_without_results_is_refused(regretlab):
    finished = regretlab("report", ".")
    assert finished.status == 2 and "no result folder" in finished.err


def test_tables_need_no_matplotlib(tmp_path):
    made_up(tmp_path, lambda run: {"dcg_regret": [1.0]}, seeds=2)
    code = (
        "import sys, experiments; results = experiments.Results(sys.argv[1]);"
        "results.write(report=False); results.show(); sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True, capture_output=True)


PLUG_IN = """
class Mine:
    def start(self, world, rng): return self
    def score(self, request): return request.features[:, 0]
    def learn(self, request, feedback): pass
"""


def command_in(page):
    text = page.read_text("utf-8")
    return shlex.split(html.unescape(re.search('<pre id="command">(.*?)</pre>', text)[1]))[1:]


def test_a_mailed_page_runs_again_beside_the_data_and_names_no_folder(
    regretlab, tmp_path, monkeypatch
):
    monkeypatch.setattr("regretlab.experiments.reporting.report.charts_of", lambda study: [])
    home = tmp_path / "private"
    home.mkdir()
    (home / "mine.py").write_text(PLUG_IN)
    (home / "a & b.txt").write_text("2 qid:1 1:1\n0 qid:1 1:3\n1 qid:2 1:2\n0 qid:2 1:0\n")
    learners = ["perceptron", f"{home}/mine.py:Mine"]
    first = experiments.simulate(
        data=home / "a & b.txt", learner=learners, steps=30, seeds=2, out=home / "out"
    )
    assert "private" not in (home / "out" / "report.html").read_text("utf-8")
    for file in ("mine.py", "a & b.txt", "out/report.html"):
        (home / file).rename(tmp_path / Path(file).name)
    command = command_in(tmp_path / "report.html")
    assert regretlab(*command).status == 0
    again = experiments.Results(command[-1])
    assert again.summary["dcg_regret"].tolist() == first.summary["dcg_regret"].tolist()


def test_the_command_of_an_estimate_gives_its_numbers_again(regretlab, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.offpolicy.charts.estimate_charts", lambda *_: [])
    rows = [f"{at // 2},{'abba'[at % 4]},{at % 2 + 1},{int(at % 3 == 0)}" for at in range(24)]
    Path("my log.csv").write_text("\n".join(["request,item,position,click", *rows]))
    Path("b.csv").write_text("item,score\na,0\nb,1\n")
    first = experiments.estimate(
        "my log.csv", ["b.csv", "uniform"], examination=[1, 0.3], out="a", report=True
    )
    command = command_in(first.folder / "report.html")
    assert regretlab(*command, "--no-report").status == 0
    for table in ("estimates.csv", "decisions.csv"):
        assert Path(command[-1], table).read_text() == Path("a", table).read_text()


def test_a_challenges_page_opens_with_a_verdict_and_runs_again(regretlab, tmp_path):
    release = Path(__file__).parents[2] / "compatibility" / "b287c29"
    shutil.copy(release / "log.tsv", tmp_path)
    learners = ["--learner", "markov", "--learner", "popularity"]
    out = regretlab(
        "challenge", tmp_path / "log.tsv", *learners, "--seeds", "3,3", "--out", "a"
    ).out
    page = (tmp_path / "a" / "report.html").read_text("utf-8")
    assert "the highest MAP@1000" in out and str(tmp_path) not in page
    assert page.index("the highest MAP@1000") < page.index("Contents")
    command = command_in(tmp_path / "a" / "report.html")
    assert regretlab(*command).status == 0
    assert Path(command[-1], "heldout.csv").read_text() == Path("a/heldout.csv").read_text()
    assert Path(command[-1], "comparisons.csv").read_text() == Path("a/comparisons.csv").read_text()
