"""Learners that are equal by construction, but whose own draws make each run better or worse."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab import Results
from regretlab.experiments.statistics.comparisons import PairedTest
from regretlab.experiments.statistics.estimates import Sample
from tests.folders import A_LOG, labelled, made_up

USERS = 200
DRAWS_ONCE = """
class DrawsOnce:
    'It draws its scores once.'

    def __init__(self, skip=0):
        self.skip = skip

    def start(self, world, rng):
        self.scores = rng.random((self.skip + 1, len(world.names)))[-1]

    def score(self, request):
        return self.scores

    def learn(self, request, feedback):
        pass
"""


def winners(seeds, luck, gap=0.0, replays=1000):
    """Their share. `luck` draws what a run gains by chance, in units of the users' error."""
    rng, wins = np.random.default_rng(seeds), 0
    resamples = rng.normal(size=USERS)
    resamples /= resamples.std(ddof=1)
    for _ in range(replays):
        differences = gap + rng.normal() + luck(rng, seeds) - luck(rng, seeds)
        sample = Sample(dict(enumerate(differences)), dict.fromkeys(range(seeds), resamples), USERS)
        row = PairedTest.of(sample.estimate(), sample.means, 1, ["a", "b"]).columns()
        wins += row["different"]
    return wins / replays


def normal(spread):
    return lambda rng, seeds: rng.normal(0, spread, seeds)


def coin(rng, seeds):
    return 20.0 * rng.integers(2, size=seeds)


@pytest.mark.parametrize(
    ("seeds", "luck"), [(1, normal(10)), (2, coin), (3, normal(0.3)), (3, normal(10)), (3, coin)]
)
def test_equal_learners_have_a_winner_at_most_5_times_in_100(seeds, luck):
    assert winners(seeds, luck) <= 0.05 + 0.014  # two standard errors of the share


def test_a_real_difference_is_found_with_three_seeds():
    assert winners(3, normal(1), gap=8, replays=200) > 0.9


def replayed(folder, random, seeds, jitter=0.0):
    rng = np.random.default_rng(0)
    steps = {"query": rng.integers(50, size=300).astype(str), "utility_regret": np.nan}
    regrets = {"a": rng.random(300), "b": 1 + rng.random(300)}
    return made_up(
        folder,
        lambda run: steps | {"dcg_regret": regrets[run["learner"]] + rng.normal(0, jitter)},
        lambda run: {"is_random": run["learner"] in random},
        log=A_LOG,
        seeds=seeds,
    )


@pytest.mark.parametrize(
    ("random", "seeds", "jitter", "warning"),
    [
        ("", 1, 0, ""),
        ("", 2, 0, ""),
        ("b", 1, 0, "Since b draws random numbers, one seed may be luck"),
        ("ab", 2, 0, "Since a and b draw random numbers, 2 seeds that agree exactly may be luck"),
        ("ab", 3, 0.01, ""),
        ("ab", 6, 0, ""),
    ],
)
def test_there_is_no_test_until_the_seeds_show_the_learners_randomness(
    tmp_path, random, seeds, jitter, warning
):
    [row] = replayed(tmp_path, random, seeds, jitter).comparisons.itertuples()
    assert row.different == (not warning) and row.warning.partition(":")[0] == warning


def test_a_single_shared_seed_is_one_seed(tmp_path):
    def steps(run):
        return None if (run["learner"], run["seed"]) == ("a", 0) else {"dcg_regret": [1.0]}

    table = made_up(tmp_path, steps, {"is_random": True}, seeds=2).comparisons
    assert table["warning"].str.contains("one seed").all()


def test_equal_differences_name_no_winner(tmp_path, capsys):
    def steps(run):
        return {"utility_regret": [run["seed"] / 10 + (run["learner"] == "b")]}

    results = made_up(tmp_path, steps, learner=labelled("a", "b"), seeds=2)
    row = results.comparisons.iloc[0]
    assert not row["different"] and "all equal" in row["warning"]
    assert row[["p_value", "difference_low", "difference_high"]].isna().all()
    results.show()
    assert "no spread to test it against" in capsys.readouterr().out


def test_a_constant_does_not_differ_by_its_rounding_errors(tmp_path):
    rng = np.random.default_rng(0)

    def steps(run):
        return {"dcg_regret": 0.1, "query": rng.integers(9, size=500).astype(str)}

    row = made_up(tmp_path, steps, {"is_random": True}, log=A_LOG, seeds=3).comparisons.iloc[0]
    assert row["difference":].tolist() == [0, 0, 0, 1, False, ""]


def test_one_seed_of_a_learner_that_draws_names_no_winner_anywhere(regretlab, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.reporting.report.charts_of", lambda study: [])
    Path("once.py").write_text(DRAWS_ONCE)
    items = np.random.default_rng(0).zipf(1.5, 400) % 20
    log = pd.DataFrame({"user": np.arange(400) % 80, "item": items, "time": np.arange(400)})
    log.to_csv("log.csv", index=False)
    twins = ["--learner", "once.py:DrawsOnce", "--learner", "once.py:DrawsOnce,skip=1"]
    command = "replay", "log.csv", *twins, "--no-utility", "--head", 300, "--out", "runs"
    out = regretlab(*command, "--seeds", 1).out
    assert "No winner" in out and "has the least" not in out
    texts = {file.name: file.read_text("utf-8") for file in Path("runs").glob("[rsc]*.*")}
    for name in ("report.html", "summary.md", "comparisons.csv"):
        assert "one seed may be luck" in texts[name] and "has the least" not in texts[name]
    assert texts["summary.tex"].count("downarrow") == 1  # in the key alone
    page = texts["report.html"].partition('<script id="library"')[0]
    assert "The first 300 of 400 rows" in page and "It draws its scores once." in page
    assert " DIR" not in page + texts["comparisons.csv"]
    out = regretlab(*command).out
    assert "No clear winner" in out and "3 seeds" in out


@pytest.mark.parametrize(("name", "is_random"), [("markov", False), ("bpr-fm", True)])
def test_in_a_folder_of_the_first_release_a_learner_is_known_by_its_name(name, is_random):
    folder = Path(__file__).parents[2] / "compatibility" / "b287c29" / "searchers"
    results = Results(folder)
    results.manifest["experiment"]["parts"][0]["learner"][0]["name"] = name
    by_learner = results.runs.groupby("learner")["is_random"].all()
    assert by_learner.to_dict() == {"popularity": is_random, "markov": False}
