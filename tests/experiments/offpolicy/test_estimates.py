import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab import EstimateResults, InputError, estimate, generate_impressions, run, simulate
from regretlab.environments.impressions.plackett_luce import position_chances

WORLD = "queries,queries=10,documents=12,features=5"
# Four pages of two. The logger shows a, b three times in four.
LOG = pd.DataFrame(
    {
        "request": [1, 1, 2, 2, 3, 3, 4, 4],
        "item": list("abababba"),
        "position": [1, 2] * 4,
        "click": [1, 0, 0, 1, 0, 0, 1, 0],
    }
)
B_FIRST = pd.DataFrame({"item": ["a", "b"], "score": [0, 1]})


def by_estimator(results, column="value"):
    return results.estimates.set_index("estimator")[column]


def test_three_estimators_by_hand():
    values = by_estimator(estimate(LOG, B_FIRST, examination=[1, 0.5]))
    # Only the last click matches, with the weight 4; two of eight slots have that weight.
    assert values["item-position"] == pytest.approx(4 / 4)
    assert values["self-normalised"] == pytest.approx(1 / (8 / 8))
    # ρ(a) = 0.875 and ρ(b) = 0.625.
    assert values["policy-aware"] == pytest.approx((0.5 / 0.875 + 2 / 0.625) / 4)


def test_the_published_values_on_the_open_bandit_sample(real_data):
    results = estimate(real_data / "obd-men/bts.csv.gz", "uniform")
    assert by_estimator(results)[:2].tolist() == pytest.approx([0.003009, 0.003189], abs=1e-6)
    assert by_estimator(results, "ess").iloc[0] == pytest.approx(655.7, abs=0.05)
    assert "small effective sample" in by_estimator(results, "warning").iloc[0]


def test_true_propensities_match_a_sum_over_all_rankings():
    scores, expected = np.array([2.0, 0.3, 0.3, -1, -4]), np.zeros((5, 3))
    for order in map(list, itertools.permutations(range(5))):
        weights = np.exp(scores[order])
        expected[order[:3], range(3)] += np.prod(weights / weights[::-1].cumsum()[::-1])
    assert position_chances(scores, 3) == pytest.approx(expected, abs=1e-9)


def test_logged_propensities_are_the_shares_of_a_generated_log(logs):
    log = logs["position"]
    cells = log.groupby(["query", "item", "position"])["propensity"].agg(["size", "mean"])
    asked = log.groupby("query")["request"].nunique()
    shares = cells["size"].div(asked, level="query")
    assert (shares - cells["mean"]).abs().mean() < 0.01


@pytest.fixture
def rough(monkeypatch):
    sizes = {"trial_logs._PAGES_FOR_TRUTH": 50_000, "trial_logs._PAGES_FOR_GAP": 4000}
    for name, size in (sizes | {"trial_logs._HALVINGS": 6, "fitted_gap._PAGES": 1000}).items():
        monkeypatch.setattr(f"regretlab.experiments.offpolicy.{name}", size)


def test_a_small_trial_names_no_wrong_ranker(rough):
    results = run("estimators", world=WORLD, steps=5000, warm_up=100, seeds=1)
    trial = results.trial.set_index(["logger", "user", "command"]).sort_index()
    assert len(trial) == 5 * 2 * 2 and not trial["wrong"].any()
    assert trial.loc["exploring", "position"]["decides"].all()
    assert not trial.loc["deterministic"]["decides"].any()
    assert (trial["covered"] * trial["unwarned"]).sum() >= 0.9 * trial["unwarned"].sum() > 20


def test_a_trial_at_given_temperatures(rough, tmp_path):
    settings = {"world": WORLD, "steps": 5000, "warm_up": 100, "seeds": 1, "clicks": "position"}
    table = run("estimators", temperature=[1], out=tmp_path, **settings).estimates
    explored = table[(table["temperature"] == 1) & (table["estimator"] == "doubly-robust")]
    assert explored["value"].tolist() == pytest.approx(explored["truth"].tolist(), rel=0.06)
    assert "Estimates against the truth" in (tmp_path / "report.html").read_text("utf-8")


def test_no_clicks_give_no_interval_of_zero_width():
    table = estimate(LOG.assign(click=0), B_FIRST).estimates
    assert (table["value_high"] > table["value"]).all()
    assert table["warning"].str.contains("no matched clicks").all()


def test_a_cascade_user_gets_a_warning_and_a_position_based_one_none(logs):
    warnings = {
        kind: set(by_estimator(estimate(log, "uniform"), "warning")) for kind, log in logs.items()
    }
    assert warnings == {"position": {""}, "navigational": {"user not position-based"}}


def test_an_item_that_was_never_shown_gets_a_warning():
    ranker = pd.DataFrame({"item": ["a", "b", "new"], "score": [0, 1, 2]})
    assert by_estimator(estimate(LOG, ranker), "warning").str.contains("items never shown").all()


def test_intervals_go_by_user(logs):
    log = logs["position"].head(20_000)
    twice = pd.concat([log, log.assign(request=log["request"] + 10**6)])
    widths = [
        by_estimator(one, "value_high")["policy-aware"] - by_estimator(one)["policy-aware"]
        for one in (
            estimate(x, "uniform") for x in (log, twice.assign(user=twice["request"] % 10**6))
        )
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.05)


class Memoriser:
    """Puts first what was clicked in this very request, if it has learned from that."""

    def start(self, world, rng):
        self.clicked = {}

    def score(self, request):
        return np.isin(request.candidates, list(self.clicked.get(request.user, ()))) * 1.0

    def learn(self, request, feedback):
        self.clicked.setdefault(request.user, set()).update(request.candidates[feedback.clicked])


def test_a_learner_is_never_judged_on_rows_that_it_learned_from(logs):
    log = logs["position"].head(5000)
    # With a query of its own for each request, nothing that was learned can help on another.
    log = log.assign(query=log["request"])
    values = estimate(log, [Memoriser, "uniform"]).estimates.groupby("ranker")["value"].agg(list)
    assert values["Memoriser"] == pytest.approx(values["uniform"])


def test_a_learner_gains_from_the_log(logs):
    gains = estimate(logs["position"], ["popularity", "uniform"]).comparisons
    gains = gains[gains["versus"] == "uniform"]
    assert gains["different"].all() and (gains["difference"] > 0).all()


def test_a_learner_that_was_trained_on_the_logs_fitted_user_is_refused(logs):
    log = logs["position"].head(5000)
    trained = simulate(
        log=log, user="fitted", learner="popularity", steps=50, seeds=1, save_learners=True
    )
    with pytest.raises(InputError, match="fitted to this very log"):
        estimate(log, trained.runs["learner_file"][0])


@pytest.mark.parametrize(
    "text",
    [
        "item,score\na,0\nb,1.5\n",
        "Our ranker\n\nScore;Item ID\n0;a\n1,5;b\n",
        "item\trank\nb\t1\n",
        "7 Q0 b 1 -0.5 bm25\r\n7\tQ0\ta  2 -1e1 bm25\r\n",
    ],
)
def test_a_rankers_table_as_people_save_it(tmp_path, text):
    (tmp_path / "ranker.csv").write_text(text, "utf-8")
    expected = by_estimator(estimate(LOG, B_FIRST))
    assert by_estimator(estimate(LOG, tmp_path / "ranker.csv")).equals(expected)


def test_a_trec_run_may_have_any_name(tmp_path):
    (tmp_path / "run.bm25").write_text("7 Q0 b 1 2 mine\n7 Q0 a 2 1 mine\n")
    expected = by_estimator(estimate(LOG, B_FIRST))
    assert by_estimator(estimate(LOG.assign(query=7), str(tmp_path / "run.bm25"))).equals(expected)


@pytest.mark.parametrize(
    "ranker, settings, message",
    [
        (B_FIRST.assign(item=["x", "y"]), {}, "scores none of"),
        (B_FIRST.assign(item="a"), {}, "listed before with another score"),
        (B_FIRST.drop(columns="score"), {}, "needs the columns"),
        ([B_FIRST, B_FIRST], {}, "two rankers are called"),
        ([], {}, "name a ranker"),
        ("unifrom", {}, "unknown learner"),
        ("uniform", {"examination": "1"}, "each of the log's 2 positions"),
        ("uniform", {"steps": 3}, "unknown estimate setting"),
        ("hybrid", {}, "cannot run here"),
    ],
)
def test_bad_input_is_refused(ranker, settings, message):
    with pytest.raises(InputError, match=message):
        estimate(LOG, ranker, **settings)


def test_the_command_writes_a_folder_that_report_writes_again(regretlab):
    LOG.to_csv("log.csv", index=False)
    B_FIRST.to_csv("=b.csv", index=False)
    assert regretlab("estimate", "log.csv", "--ranker", "=b.csv", "--no-report").status == 0
    file = Path("results/estimate/estimates.csv")
    header, first, *_ = file.read_text("utf-8").splitlines()
    assert header == "ranker,estimator,value,value_low,value_high,ess,warning"
    assert first.startswith("'=b.csv,")
    file.unlink()
    assert regretlab("report", "results/estimate").status == 0 and file.exists()
    page = Path("results/estimate/report.html").read_text("utf-8")
    assert "regretlab estimate log.csv" in page and str(Path.cwd()) not in page
    results = EstimateResults("results/estimate")
    assert len(results.comparisons) == 4 and results.logged["value"].item() == 3 / 4
    assert "logging policy: observed" in page and ">observed<" in page
    assert (
        "holds the results of an estimate" in regretlab("fit", "log.csv", "--out", file.parent).err
    )


def test_a_log_can_be_generated_on_a_catalogue_and_repeats_with_its_seed():
    settings = {"world": "names,names=30", "user": "logged", "learner": "markov", "warm_up": 50}
    first, again, other = (generate_impressions(pages=40, seed=s, **settings) for s in (0, 0, 1))
    assert first.equals(again) and not first.equals(other)
    assert "user" in first and len(first) == 400 and first["propensity"].between(0, 1).all()
