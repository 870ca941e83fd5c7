import numpy as np
import pandas as pd
import pytest

from regretlab.experiments.statistics.breakdowns import EDGES, breakdowns
from regretlab.experiments.statistics.curves import curves_of
from regretlab.experiments.statistics.studies import read_studies
from tests.folders import A_LOG, made_up


def first_entry(results):
    return read_studies(results.folder, results.manifest)[0].entries[0]


def test_curves_equal_those_of_the_whole_table(tmp_path):
    regrets = np.random.default_rng(0).random((3, 1000))
    results = made_up(tmp_path, lambda run: {"dcg_regret": regrets[run["seed"]]}, seeds=3)
    curves = curves_of(first_entry(results))
    running, sums = curves.running("dcg_regret"), regrets.cumsum(axis=1)[:, curves.marks - 1]
    assert running.mean == pytest.approx(sums.mean(axis=0) / running.x)
    assert running.margin[-1] == pytest.approx(
        results.summary["dcg_regret_high"][0] - regrets.mean()
    )
    assert curves.cumulative("dcg_regret").mean == pytest.approx(sums.mean(axis=0))
    windows = regrets.reshape(3, 40, 25).mean(axis=(0, 2))
    assert curves.windowed("dcg_regret").mean == pytest.approx(windows)
    assert curves.last_quarter("dcg_regret").mean == pytest.approx(regrets[:, 750:].mean())


def test_curves_end_with_the_shortest_run_and_count_the_warm_up(tmp_path):
    def steps(run):
        return {"dcg_regret": np.ones(50 + 100 * run["seed"])}

    curves = curves_of(first_entry(made_up(tmp_path, steps, seeds=2, warm_up=7)))
    assert curves.steps[[0, -1]].tolist() == [8, 57]


@pytest.mark.parametrize("rate", [0, 0.5, 1])
def test_a_power_law_gives_its_rate(tmp_path, rate):
    regrets = np.diff(np.arange(1, 5001.0) ** (1 - rate), prepend=0)
    decay = made_up(tmp_path, lambda run: {"utility_regret": regrets}, seeds=1).decay
    assert decay["utility_regret_rate"][0] == pytest.approx(rate, abs=0.001)
    assert np.isnan(decay["dcg_regret_rate"][0])  # it is zero throughout


def test_the_rate_is_fitted_within_the_chosen_window(tmp_path):
    sums = np.sqrt(np.minimum(np.arange(1, 5001.0), 500))  # no regret is added after step 500
    steps = {"utility_regret": np.diff(sums, prepend=0)}
    for window, rate in (("10,400", 0.5), ([600, 10**6], 1)):
        results = made_up(tmp_path / str(rate), lambda run: steps, seeds=1, fit_window=window)
        assert results.decay["utility_regret_rate"][0] == pytest.approx(rate, abs=0.002)


def test_the_bound_by_hand(tmp_path):
    steps = {"utility_regret": [4.0, 2, 2, 0], "feedback_gain": [3.0, 0, -1, 0]}
    results = made_up(tmp_path, lambda run: steps, {"bound_scale": 3}, seeds=1, alpha=0.5)
    # ξ = 0, 1, 2, 0; so 3/(0.5·4) + 2·3/(0.5·√4)
    assert curves_of(first_entry(results)).bound()[0, -1] == 1.5 + 6


def test_the_bands_of_a_log_come_from_its_users(tmp_path):
    rng = np.random.default_rng(0)
    users = rng.integers(400, size=4000)
    steps = {"dcg_regret": rng.random(400)[users], "query": users.astype(str)}
    results = made_up(tmp_path, lambda run: steps, log=A_LOG)
    curves, row = curves_of(first_entry(results)), results.summary.iloc[0]
    margin = row["dcg_regret_high"] - row["dcg_regret"]
    assert curves.running("dcg_regret").margin[-1] == pytest.approx(margin, rel=0.07)
    # A window's 100 steps are mostly of different users, with a deviation of √(1/12).
    windows = curves.windowed("dcg_regret").margin
    assert windows.mean() == pytest.approx(2 * np.sqrt(1.25 / 12 / 100), rel=0.1)


def test_the_breakdown_equals_a_group_by(tmp_path):
    rng = np.random.default_rng(0)
    steps = pd.DataFrame(
        {"dcg_regret": rng.random(500), "history_length": rng.integers(0, 40, 500)}
    )
    steps["query"] = rng.integers(60, size=500).astype(str)
    results = made_up(tmp_path, lambda run: steps.to_dict("list"), log=A_LOG)
    band = breakdowns(first_entry(results))["history_length", "dcg_regret"]
    groups = pd.cut(steps["history_length"], [0, 1, 3, 10, 30, 100], right=False)
    assert EDGES[band.x].tolist() == [0, 1, 3, 10, 30]
    assert band.mean == pytest.approx(
        steps.groupby(groups, observed=True)["dcg_regret"].mean().values
    )
