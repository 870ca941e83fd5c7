import numpy as np
import pytest

from regretlab.experiments.reporting.caveats import caveats
from regretlab.experiments.reporting.effects import effects
from regretlab.experiments.reporting.findings import rankings
from regretlab.experiments.reporting.sweeps import trends
from regretlab.experiments.statistics.layout import read_studies
from tests.folders import A_LOG, labelled, made_up


@pytest.fixture
def study(tmp_path):
    def make(regret, facts=None, **settings):
        def steps(run):
            return None if regret(run) is None else {"utility_regret": np.ravel(regret(run))}

        results = made_up(tmp_path, steps, facts, **{"seeds": 3} | settings)
        return read_studies(results.folder, results.manifest)[0]

    return make


def test_a_clear_winner(study):
    means = {"a": [2, 3, 4.01], "b": [1, 2, 3], "c": [8, 9, 10.01]}
    made = study(lambda run: means[run["learner"]][run["seed"]], learner=labelled(*means))
    assert next(rankings(made)) == (
        "b has the least utility regret, 2.00 ± 2.48."
        " It leads the runner-up, a, by 1.00 ± 0.04 (33%; corrected p < 0.001)."
    )


def test_a_winner_must_beat_every_rival_not_only_the_runner_up(study):
    means = {"a": [2, 3, 4.01], "b": [1, 2, 3], "c": [0, 20, 4]}
    made = study(lambda run: means[run["learner"]][run["seed"]], learner=labelled(*means))
    assert next(rankings(made)).startswith("No clear winner")
    assert next(rankings(made)).endswith("cannot be told apart from c.")


def test_a_lead_that_comes_from_a_missing_seed_is_no_win(study):
    means = {"a": [2, 3, 4.01, None], "b": [1, 2, 3, 100]}
    made = study(lambda run: means[run["learner"]][run["seed"]], seeds=4)
    assert next(rankings(made)).startswith("No clear winner")


def test_one_seed_proves_nothing(study):
    assert "may be chance" in next(rankings(study(lambda run: ord(run["learner"]), seeds=1)))


def test_each_condition_has_its_own_winner(study):
    def regret(run):
        jitter = (run["seed"] - 1) / 1024
        return {0: 1, 1: 4, 2: 2}[run["noise"]] + jitter if run["learner"] == "a" else 2.0

    assert next(rankings(study(regret, noise=[0, 1, 2]))) == (
        "a clearly has the least utility regret at noise = 0, by 50%; b does at noise = 1, by 50%;"
        " a and b cannot be told apart at noise = 2."
    )


def test_a_lone_learner_has_a_finding_under_any_sweep(study):
    made = study(lambda run: len(run["gain"]), learner=labelled("a"), gain="linear,exponential")
    assert next(rankings(made)) == (
        "The mean utility regret ranges from 6.00 ± 0.00 (a, gain = linear)"
        " to 11.0 ± 0.0 (a, gain = exponential)."
    )


def test_a_trend_holds_the_other_settings_fixed(study):
    def regret(run):
        return run["delay"] * (1 + (run["seed"] - 1) / 500) + 1 / run["alpha"]

    made = study(regret, delay=[5, 0], alpha=[1, 0.5])
    assert next(trends(made)) == (
        "As delay goes from 0 to 5 (α = 1),"
        " a's utility regret rises from 1.00 ± 0.00 to 6.00 ± 0.02."
    )


def test_a_drift_is_told_as_before_worst_and_after(study):
    regrets = np.r_[np.full(500, 1.0), np.full(100, 9.0), np.full(400, 2.0)]
    made = study(lambda run: regrets, {"drift_seconds": [500.5, 500.5]}, drift=1)
    assert next(effects(made)) == (
        "a's recent utility regret is 1.00 before the drift, 9.00 at its worst after it,"
        " and 2.00 at the end."
    )


def test_a_broken_bound_would_be_reported(tmp_path):
    steps = {"utility_regret": np.ones(100), "feedback_gain": 1.0}
    results = made_up(tmp_path, lambda run: steps, {"bound_scale": 1}, seeds=1)
    [study] = read_studies(results.folder, results.manifest)
    assert list(effects(study)) == ["The perceptron exceeds its bound in 2 of 2 runs."]


def test_a_log_leads_with_dcg_regret_and_has_its_caveats(study):
    made = study(lambda run: 1.0, log=A_LOG, seeds=1)
    assert "DCG regret" in next(rankings(made))
    said = " ".join(caveats(made))
    assert all(words in said for words in ("hindsight", "never saw", "path fixed", "look-ahead"))
    assert "synthetic" not in said


def test_an_exact_tie_has_no_winner(study):
    made = study(lambda run: 1.0, learner=labelled("a", "b"), seeds=1)
    assert next(rankings(made)).startswith("No clear winner: a and b tie for the least")
