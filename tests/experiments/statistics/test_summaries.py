import numpy as np
import pandas as pd
import pytest

from tests.folders import A_LOG, labelled, made_up


def test_the_summary_by_hand(tmp_path):
    def steps(run):
        return {"utility_regret": [run["seed"], run["seed"] + 2.0], "dcg_regret": run["alpha"]}

    summary = made_up(tmp_path, steps, alpha=[0.2, 1], delay=[0, 9], seeds=3).summary
    assert " ".join(summary) == (
        "learner alpha noise delay seeds steps utility_regret utility_regret_low"
        " utility_regret_high dcg_regret dcg_regret_low dcg_regret_high seconds"
        " realised_alpha realised_alpha_low realised_alpha_high"
    )
    assert len(summary) == 8
    assert summary.iloc[0].tolist() == pytest.approx(
        ["a", 0.2, 0, 0, 3, 2, 2, -0.4841, 4.4841, 0.2, 0.2, 0.2, 2, 0, 0, 0], abs=1e-4
    )


def test_hit_rate_and_mrr_by_hand(tmp_path):
    steps = {"rank": [1, 2, 3, 10], "query": list("uvuw")}
    row = made_up(tmp_path, lambda run: steps, log=A_LOG, k=2).summary.iloc[0]
    assert row["hit_rate"] == 0.5
    assert row["mrr"] == pytest.approx((1 + 1 / 2 + 1 / 3 + 1 / 10) / 4)


def test_a_step_without_a_rank_is_a_miss(tmp_path):
    row = made_up(tmp_path, lambda run: {"rank": [1, None, None, 2]}, log=A_LOG).summary.iloc[0]
    assert (row["hit_rate"], row["mrr"]) == (0.5, 0.375)


def test_held_out_ndcg_is_the_last_and_the_share_served_is_of_all_requests(tmp_path):
    def facts(run):
        return {"test_curve": [[1, 0.1], [2, 0.5 + run["seed"] / 10]]}

    def steps(run):
        return {"dcg_regret": np.ones(2 + 2 * run["seed"])}

    row = made_up(tmp_path, steps, facts, seeds=2, steps=10, people=5, patience=1).summary.iloc[0]
    assert (row["test_ndcg"], row["served"], row["steps"]) == pytest.approx((0.55, 0.3, 3))


def test_the_bootstrap_covers_the_truth_95_times_in_100_with_one_seed(tmp_path):
    """Users differ in their regret and in their steps, so that steps are not independent."""
    rng = np.random.default_rng(0)

    def steps(run):
        users = np.repeat(np.arange(150), rng.geometric(0.15, 150))
        rng.shuffle(users)
        regrets = rng.random(len(users)) < rng.beta(2, 2, 150)[users]
        return {"dcg_regret": regrets.astype(float), "query": users.astype(str)}

    settings = {"log": A_LOG, "learner": labelled("a"), "delay": list(range(300))}
    summary = made_up(tmp_path, steps, **settings).summary
    covered = (summary["dcg_regret_low"] < 0.5) & (summary["dcg_regret_high"] > 0.5)
    assert 0.92 < covered.mean() < 0.98


def test_users_are_paired_so_that_a_small_steady_lead_shows(tmp_path):
    rng = np.random.default_rng(0)
    users = rng.integers(100, size=1000)
    shared, jitter = rng.random(100)[users], rng.normal(0, 0.01, 1000)

    def steps(run):
        # In another order for each learner, as under shuffled ties.
        order = rng.permutation(1000)
        regrets = shared + (jitter + 0.005) * (run["learner"] == "a")
        return {"dcg_regret": regrets[order], "query": users[order].astype(str)}

    results = made_up(tmp_path, steps, log=A_LOG)
    assert results.summary["dcg_regret_high"][1] > results.summary["dcg_regret"][0]
    row = results.comparisons.iloc[0]
    assert (row["measure"], row["different"]) == ("dcg_regret", True)
    assert 0.003 < row["difference_low"] < 0.005 < row["difference_high"] < 0.007


def test_a_log_of_one_user_has_no_interval(tmp_path):
    summary = made_up(tmp_path, lambda run: {"dcg_regret": [0.0, 1.0]}, log=A_LOG).summary
    assert summary["dcg_regret_low"].isna().all()


def test_equal_learners_are_rarely_called_different_however_many_there_are(tmp_path):
    """Of 28 pairs on two measures, most parts would have one that passes an uncorrected test."""
    rng, parts = np.random.default_rng(0), [{"name": str(part)} for part in range(20)]

    def steps(run):
        return {"utility_regret": [rng.normal(5)], "dcg_regret": [rng.normal(5)]}

    results = made_up(tmp_path, steps, learner=labelled(*"abcdefgh"), seeds=3, parts=parts)
    by_part = results.comparisons.groupby("part")["different"]
    assert set(by_part.size()) == {56}
    assert by_part.any().sum() <= 3


def test_conditions_are_never_pooled(tmp_path):
    def steps(run):
        ahead = (run["learner"] == "a") == (run["noise"] == 0)
        return {"utility_regret": [(1 if ahead else 2) + run["seed"] / 100]}

    table = made_up(tmp_path, steps, noise=[0, 1], seeds=3).comparisons
    utility = table[table["measure"] == "utility_regret"]
    assert utility["difference"].tolist() == pytest.approx([-1, 1])
    assert utility["noise"].tolist() == [0, 1]


def test_swept_files_of_one_name_are_kept_apart(tmp_path):
    logs = [tmp_path / year / "log.csv" for year in ("2023", "2024")]
    for place, log in enumerate(logs):
        log.parent.mkdir()
        pd.concat([A_LOG] * (place + 1)).to_csv(log)
    summary = made_up(tmp_path / "out", lambda run: {"rank": [1]}, log=logs).summary
    assert set(summary["log"]) == {"2023/log.csv", "2024/log.csv"}
