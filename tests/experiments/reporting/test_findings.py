import re

import numpy as np
import pytest

from regretlab.experiments.reporting.background import about, terms
from regretlab.experiments.reporting.caveats import caveats
from regretlab.experiments.reporting.effects import effects
from regretlab.experiments.reporting.findings import who_wins
from regretlab.experiments.reporting.new_users import new_users
from regretlab.experiments.reporting.sweeps import changes_of_winner, trends
from regretlab.experiments.statistics.studies import read_studies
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
    assert list(who_wins(made))[:2] == [
        "b has the least utility regret, 2.00 ± 2.48.",
        "It leads the runner-up, a, by 1.00 ± 0.04 (33%; corrected p < 0.001).",
    ]


def test_a_winner_must_beat_every_rival_not_only_the_runner_up(study):
    means = {"a": [2, 3, 4.01], "b": [1, 2, 3], "c": [0, 20, 4]}
    made = study(lambda run: means[run["learner"]][run["seed"]], learner=labelled(*means))
    assert next(who_wins(made)).startswith("No clear winner")
    assert next(who_wins(made)).endswith("cannot be told apart from c.")


def test_a_lead_that_comes_from_a_missing_seed_is_no_win(study):
    means = {"a": [2, 3, 4.01, None], "b": [1, 2, 3, 100]}
    made = study(lambda run: means[run["learner"]][run["seed"]], seeds=4)
    assert next(who_wins(made)).startswith("No clear winner")


def test_one_seed_proves_nothing(study):
    assert "may be chance" in next(who_wins(study(lambda run: ord(run["learner"]), seeds=1)))


def test_each_condition_has_its_own_winner(study):
    def regret(run):
        jitter = (run["seed"] - 1) / 1024
        return {0: 1, 1: 4, 2: 2}[run["noise"]] + jitter if run["learner"] == "a" else 2.0

    assert next(who_wins(study(regret, noise=[0, 1, 2]))) == (
        "a clearly has the least utility regret at noise = 0, by 50%; b does at noise = 1, by 50%;"
        " a and b cannot be told apart at noise = 2."
    )


def test_a_lone_learner_has_a_finding_under_any_sweep(study):
    made = study(lambda run: len(run["gain"]), learner=labelled("a"), gain="linear,exponential")
    assert next(who_wins(made)) == (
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
    assert list(effects(study)) == [f"{name} exceeds its bound in 1 of 1 run." for name in "ab"]


def test_the_realised_alpha_explains_more_regret_at_a_higher_alpha(tmp_path):
    def steps(run):
        regret = (3 * run["alpha"] if run["noise"] else 1 / run["alpha"]) * (1 + run["seed"] / 1e3)
        return {"utility_regret": [regret], "feedback_gain": 0.06 if run["noise"] else 1.0}

    given = {"learner": labelled("a"), "alpha": [0.1, 1], "noise": [0, 1], "seeds": 3}
    results = made_up(tmp_path, steps, **given)
    falling, rising = effects(*read_studies(results.folder, results.manifest))
    assert falling.startswith("For a (noise = 0), utility regret goes as α to the power -1.00")
    assert rising.startswith("a (noise = 1) has more utility regret at α = 1 than at α = 0.1.")
    assert re.search(
        r"is 0.(200|199)\d* ± \S+ at α = 0.1 and 0.0(200|199)\d* ± \S+ at α = 1.$", rising
    )


def test_a_log_leads_with_dcg_regret_and_has_its_caveats(study):
    made = study(lambda run: 1.0, log=A_LOG, seeds=1)
    assert "DCG regret" in next(who_wins(made))
    said = " ".join(caveats(made))
    assert all(words in said for words in ("fitted to the log", "never saw", "path fixed"))
    assert "synthetic" not in said and "equal time" not in said


def test_an_exact_tie_has_no_winner(study):
    made = study(lambda run: 1.0, learner=labelled("a", "b"), seeds=1)
    assert next(who_wins(made)).startswith("No clear winner: a and b tie for the least")


def jittered(table):
    """Each learner's regret by noise, which the seeds move a little, and each learner otherwise."""
    return lambda run: (
        table[run["learner"]][int(run["noise"])]
        + (run["seed"] - 1) * (ord(run["learner"]) + run["noise"] / 10) / 1e5
    )


def test_a_winner_that_changes_between_the_ends_of_a_sweep_is_told(study):
    made = study(jittered({"a": [1, 3, 2, 1], "b": [2, 2, 2, 2]}), noise=[0, 1, 2, 3])
    assert list(changes_of_winner(made)) == [
        "The winner in utility regret changes with noise: a leads at 0; b leads at 1;"
        " a and b cannot be told apart at 2; a leads at 3."
    ]
    assert next(trends(made)) == (
        "The direction changes along noise: a's utility regret rises from 1.000 ± 0.002 at 0"
        " to 3.000 ± 0.002 at 1, and then falls to 1.000 ± 0.002 at 3."
    )


def test_a_lead_that_only_fades_is_no_change_of_winner(study):
    made = study(jittered({"a": [1, 1.5, 2], "b": [2, 2, 2]}), noise=[0, 1, 2])
    assert not list(changes_of_winner(made)) and "direction" not in " ".join(trends(made))


def test_a_trend_that_another_setting_turns_round_is_told(study):
    def regret(run):
        return 3 + run["alpha"] * (2 * run["noise"] - 1) * (1 + (run["seed"] - 1) / 100)

    said = next(trends(study(regret, learner=labelled("a"), alpha=[0.5, 1], noise=[0, 1])))
    assert said.endswith(
        "falls from 2.50 ± 0.01 to 2.00 ± 0.02."
        " But at noise = 1 it rises from 3.50 ± 0.01 to 4.00 ± 0.02."
    )


@pytest.mark.parametrize(
    ("user", "lead"), [("alpha", "utility"), ("labels", "DCG"), ("clicks", "DCG")]
)
def test_the_verdict_leads_with_what_the_user_goes_by(study, user, lead):
    assert f"least {lead} regret" in next(who_wins(study(lambda run: 1.0, user=user)))


def test_a_replay_gives_its_size_and_the_lead_as_a_ratio(tmp_path):
    def steps(run):
        hits = np.arange(400) // 40 < {"a": 2, "b": 1}[run["learner"]]
        return {
            "dcg_regret": 1.0 - hits,
            "rank": np.where(hits, 1, 99),
            "query": (np.arange(400) % 50).astype(str),
            "history_length": np.arange(400) // 50,
        }

    results = made_up(tmp_path, steps, {"sizes": {"items": 1234}}, log=A_LOG)
    [made] = read_studies(results.folder, results.manifest)
    assert list(who_wins(made))[1].endswith("with 2.00 times the DCG: 0.200 against 0.100.")
    assert about(made)[0].endswith(": 400 steps by 50 users, who choose among 1,234 items.")
    assert {"DCG", "logged user", "hit rate"} <= terms(made).keys() and "noise" not in terms(made)


@pytest.mark.parametrize(
    ("gap", "said"),
    [
        (0.0, "For them, a and b cannot be told apart in DCG regret."),
        (-0.3, "For them, a has the least DCG regret (corrected p < 0.001)."),
        (0.3, "a, which leads overall, is clearly worse there: it is number 2 of 2, and behind b"),
    ],
)
def test_who_is_best_for_new_users_is_tested(tmp_path, gap, said):
    rng, lengths = np.random.default_rng(0), np.arange(800) // 100

    def steps(run):
        shift = np.where(lengths == 0, gap, -0.3) * (run["learner"] == "a")
        regrets = rng.uniform(0.3, 0.7, 800) + shift
        users = (np.arange(800) % 100).astype(str)
        return {"dcg_regret": regrets, "query": users, "history_length": lengths}

    results = made_up(tmp_path, steps, log=A_LOG)
    [finding] = new_users(*read_studies(results.folder, results.manifest))
    assert finding.startswith("New users make 12.5% of the steps.") and said in finding
    assert ("worse" in finding) == (gap > 0)


@pytest.mark.parametrize(("ndcg", "is_beaten"), [(0.4, True), (0.8, False)])
def test_the_verdict_says_when_held_out_queries_disagree(study, ndcg, is_beaten):
    def facts(run):
        own = ndcg if run["learner"] == "a" else 0.6 + run["seed"] / 1000
        return {"test_curve": [[1, own]]}

    made = study(lambda run: {"a": 1, "b": 2 + run["seed"] / 100}[run["learner"]], facts)
    headline = next(who_wins(made))
    assert headline.startswith("a has the least utility regret")
    assert headline.endswith("But in held-out NDCG@10, a is clearly behind b.") == is_beaten
