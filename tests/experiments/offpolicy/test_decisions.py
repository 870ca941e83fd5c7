"""`estimate`, `plan` and `simulate` on logs whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from regretlab import InputError, estimate, fit, plan, run, simulate
from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.experiments.offpolicy.estimating import estimate_rankers
from regretlab.experiments.offpolicy.rankers import find_rankers
from tests.synthetic_pages import attractions, clicked, ranker, sampled, swapped, truth

ALWAYS = {name: pd.DataFrame({"item": [name], "score": [1]}) for name in "ab"}
FEW = {"pages": 5000, "warm_up": 2000}


def robust(results, column="value"):
    rows = results.estimates.query("estimator == 'doubly-robust'")
    return rows.set_index("ranker")[column]


def personal_log(times):
    """Each half of the people mostly sees what it likes. Over all, a gets 0.3 and b 0.4."""
    groups = [("a", 0.8, 0.5), ("b", 0.2, 0.7), ("a", 0.2, 0.1), ("b", 0.8, 0.1)]
    rows = [
        (item, 1, int(slot < round(50 * chance * rate)), chance, f"group {at // 2}")
        for at, (item, chance, rate) in enumerate(groups)
        for slot in range(round(50 * chance))
    ]
    return pd.DataFrame(rows * times, columns=["item", "position", "click", "propensity", "group"])


def test_propensities_that_differ_by_person_count_in_every_estimator_and_in_the_fit():
    log = personal_log(100)
    assert log.groupby("item")["click"].mean().tolist() == pytest.approx([0.42, 0.22])
    results = estimate(log, ALWAYS)
    assert results.estimates["value"].tolist() == pytest.approx([0.3] * 4 + [0.4] * 4, abs=0.002)
    assert results.findings[0].startswith("Better: b would get 0.4 ")
    assert results.decisions["decision"].tolist() == ["worse", "better", "worse"]  # logged: 0.32
    planned = plan(ALWAYS, log=log, **FEW)
    assert planned.rankers["clicks_per_request"].tolist() == pytest.approx([0.3, 0.4], abs=0.005)
    assert planned.tests["favours"][0] == "b"


def test_a_column_that_the_logger_went_by_stands_in_for_propensities():
    log = personal_log(100).drop(columns="propensity")
    values = robust(estimate(log, ALWAYS, features="group"))
    assert values.tolist() == pytest.approx([0.3, 0.4], abs=0.002)


def test_a_feature_that_gives_the_item_away_is_refused():
    log = personal_log(10).assign(brand=lambda log: log["item"].str.upper())
    assert len(estimate(log, "uniform", features="group").estimates) == 4
    with pytest.raises(InputError, match="belongs in --items"):
        estimate(log, "pdgd", features="brand")


def test_what_some_people_could_never_see_gets_no_decision():
    log = personal_log(100).query("group == 'group 0' or item == 'b'")
    log = log.assign(propensity=log["propensity"].where(log["group"] == "group 0", 1.0))
    assert "some people had no chance" in estimate(log, ALWAYS["a"]).findings[0]


def test_intervals_hold_the_truth_when_the_position_bias_is_hardly_known():
    rng = np.random.default_rng(0)
    attraction = np.sort(attractions(rng, 3, 4))[:, ::-1]
    rankers, true = find_rankers(ranker(-attraction)), truth(attraction, -attraction)
    rows = pd.concat(
        estimate_rankers(Candidates.of(read_impressions(log)), rankers).tables["estimates"][2:]
        for log in (swapped(rng, attraction, 4000, 0.3) for _ in range(60))
    )
    assert not rows["warning"].any()
    assert ((rows["value_low"] < true) & (true < rows["value_high"])).mean() >= 0.9
    # They are no wider than the estimates' own spread calls for.
    width = (rows["value_high"] - rows["value_low"]).mean()
    assert width == pytest.approx(2 * 1.96 * rows["value"].std(), rel=0.25)


def test_the_opening_says_what_log_would_tell():
    rng = np.random.default_rng(1)
    attraction = np.full((2, 6), 0.3)
    results = estimate(sampled(rng, attraction, 0 * attraction, 3000), ranker(rng.random((2, 6))))
    assert results.findings[0].startswith("Cannot tell from this log whether table is better")
    assert "requests would tell" in results.findings[0]
    fixed = estimate(swapped(rng, attractions(rng, 2, 4), 3000, 0), "uniform")
    assert "same order" in fixed.findings[0] and "shuffled would tell" in fixed.findings[0]
    assert not fixed.comparisons["different"].any()


def test_people_who_click_much_and_seldom_stop_are_not_taken_for_position_based():
    rng = np.random.default_rng(10)
    log = sampled(rng, np.zeros((1, 6)), np.zeros((1, 6)), 10_000)
    clicks = rng.random((10_000, 4)) < 0.7
    stops = clicks & (rng.random(clicks.shape) < 0.08)
    log["click"] = (clicks & (stops.cumsum(axis=1) == stops)).ravel()
    assert "a click changes what people click" in estimate(log, "uniform").findings[0]


def test_estimators_that_contradict_each_other_name_no_winner():
    rng = np.random.default_rng(2)
    attraction = attractions(rng, 2, 5)
    log = sampled(rng, attraction, -attraction * 3, 20_000)
    assert estimate(log, ranker(attraction)).findings[0].startswith("Better")
    wrong = estimate(log, ranker(attraction), examination=[1, 0.05, 0.05, 0.05])
    assert "contradict each other" in wrong.findings[0]


def test_the_fitted_user_does_not_love_what_was_seldom_shown():
    rng = np.random.default_rng(3)
    attraction = attractions(rng, 30, 20) ** 1.5
    log = sampled(rng, attraction, 3 * np.log(attraction + 0.05), 10_000)
    rankers = {"good": ranker(attraction), "reversed": ranker(-attraction)}
    true = [truth(attraction, sign * attraction) for sign in (1, -1)]
    results = plan(rankers, log=log, **FEW)
    assert results.rankers["clicks_per_request"].tolist() == pytest.approx(true, abs=0.06)
    assert results.tests["favours"].tolist() == ["neither"] * 2
    assert "never showed" in results.findings[0]
    flat = plan(rankers, log=log, prior=(1, 1), **FEW)
    assert flat.rankers["clicks_per_request"][1] > 5 * true[1]


def test_a_plan_says_so_when_the_logs_own_estimate_points_the_other_way():
    rng, rising = np.random.default_rng(9), np.array([[0.3, 0.35, 0.4, 0.5]])
    rankers = {"better": ranker(rising), "worse": ranker(-rising)}
    # This model takes the position bias for the items' own appeal.
    results = plan(rankers, log=swapped(rng, rising, 40_000, 0.5), click_model="dcm", **FEW)
    assert results.tests["favours"].tolist() == ["neither"] * 2
    assert results.findings[1].startswith("The log's own estimate points the other way")


def test_a_fixed_prior_is_the_textbook_estimate():
    log = personal_log(4).drop(columns="propensity")
    fitted = simulate(log=log, click_model="dcm", prior="2,6", learner="random", steps=9, seeds=1)
    a, b = (2 + 84) / (8 + 200), (2 + 44) / (8 + 200)
    regrets = set(fitted.steps["utility_regret"].round(9))
    assert regrets == {0, round((a - b) * (1 - 1 / np.log2(3)), 9)}
    for bad in ("1", "0,1", "a,b", "1,1,1", "nan,1", "1,nan"):
        with pytest.raises(InputError, match="two positive numbers"):
            fit(log, prior=bad)


def test_a_learner_gets_no_verdict_for_learning_the_noise_of_the_fit():
    rng = np.random.default_rng(4)
    log = sampled(rng, np.full((5, 8), 0.2), np.zeros((5, 8)), 400)
    settings = {"log": log, "click_model": "pbm", "prior": "1,1"}
    planned = plan(["uniform", "perceptron"], **settings, **FEW)
    values = planned.rankers["clicks_per_request"]
    assert values[1] > values[0] and planned.findings[0].startswith("Cannot tell")
    results = simulate(learner=["random", "perceptron"], steps=5000, seeds=12, **settings)
    clicks = results.runs.pivot(index="seed", columns="learner", values="clicks_per_request")
    assert stats.ttest_rel(clicks["perceptron"], clicks["random"]).pvalue < 0.005  # by seeds alone
    assert not results.comparisons["different"].any()


def test_the_runner_up_speaks_of_no_winner_where_there_is_none(regretlab):
    rng = np.random.default_rng(5)
    sampled(rng, np.full((5, 8), 0.2), np.zeros((5, 8)), 400).to_csv("log.csv", index=False)
    flags = ("--learner", "random,perceptron", "--steps", 200, "--seeds", 3, "--no-report")
    said = regretlab("simulate", "--log", "log.csv", "--user", "fitted", *flags).out
    assert "No clear winner" in said and "no learner is clearly ahead either" in said
    assert "stays the same" not in said


def test_an_experiment_with_a_fitted_user_can_be_run_again(tmp_path):
    personal_log(4).to_csv(tmp_path / "log.csv", index=False)
    settings = {"click_model": "pbm", "prior": (1, 1), "learner": "random", "steps": 50, "seeds": 2}
    first = simulate(log=tmp_path / "log.csv", **settings)
    assert run(first.folder).steps.equals(first.steps)


def test_a_log_in_one_order_is_refused_unless_the_click_model_is_named():
    rng = np.random.default_rng(6)
    settings = {"log": swapped(rng, attractions(rng, 2, 4), 500, 0), "learner": "random"}
    with pytest.raises(InputError, match="--click-model"):
        simulate(user="fitted", **settings)
    assert len(simulate(click_model="dbn", steps=10, seeds=1, **settings).steps) == 10


class ByDevice:
    """Knows each device's taste, and reads the device from the request's context."""

    def start(self, world, rng):
        self.world = world

    def score(self, request):
        sign = 1 if self.world.context(request)["device"] == "phone" else -1
        return sign * request.candidates.astype(float)

    def learn(self, request, feedback):
        pass


@pytest.fixture(scope="module")
def devices():
    """Phones like the last items, and desks the first. Returns the log, and clicks at best."""
    rng, rising = np.random.default_rng(7), np.linspace(0.05, 0.6, 6)[None]
    log = pd.concat(
        sampled(rng, taste, 0 * taste, 4000, 4000 * at).assign(device=name)
        for at, (name, taste) in enumerate({"phone": rising, "desk": rising[:, ::-1]}.items())
    )
    log["time"] = 1_704_067_200 + rng.permutation(8000)[log["request"]] * 20
    return log, truth(rising, rising), truth(rising, -rising)


def test_a_learner_uses_the_context_and_results_are_read_by_segment(devices):
    log, best, worst = devices
    rankers = {"own": ByDevice, "pdgd": "pdgd", "last": ranker(np.arange(6.0)[None])}
    results = estimate(log, rankers, features="device", segment=["device", "day"])
    expected = [best, best, (best + worst) / 2]
    assert robust(results).tolist() == pytest.approx(expected, rel=0.05)
    last = results.segments.query("ranker == 'last'").set_index("value")
    assert last.index.tolist() == ["desk", "phone", "2024-01-01", "2024-01-02"]
    assert last["requests"].tolist() == [4000, 4000, 4320, 3680]
    assert last["clicks_per_request"][:2].tolist() == pytest.approx([worst, best], rel=0.06)
    assert last["decision"][:2].tolist() == ["worse", "better"]
    blind = estimate(log, "pdgd", segment="device")
    assert robust(blind).item() == pytest.approx(expected[2], rel=0.06)


def test_a_learner_uses_the_context_where_each_row_is_a_request(devices):
    log = devices[0].query("position == 1").drop(columns="request")
    assert robust(estimate(log, "pdgd", features="device")).item() > 0.5  # at best 0.6
    assert robust(estimate(log, "pdgd")).item() == pytest.approx(0.325, abs=0.04)


def test_the_fitted_user_differs_by_context_and_by_segment(devices):
    log, best, worst = devices
    settings = {"log": log, "features": "device", "segment": "device", "click_model": "pbm"}
    planned = plan({"last": ranker(np.arange(6.0)[None]), "own": ByDevice}, **settings, **FEW)
    by_segment = planned.segments["clicks_per_request"].tolist()
    assert by_segment == pytest.approx([worst, best, best - worst, best, best, 0], abs=0.05)
    segments = simulate(learner=ByDevice, steps=4000, seeds=2, **settings).segments
    assert segments["clicks_per_request"].tolist() == pytest.approx([best, best], rel=0.06)
    fitted = fit(log, segment="device").attractions.query("device == 'phone'")
    assert fitted["attraction"].tolist() == pytest.approx(np.linspace(0.05, 0.6, 6), abs=0.05)


def test_a_hold_out_of_single_rows_has_every_position():
    rng = np.random.default_rng(8)
    pages = rng.permuted(np.tile(np.arange(4), (100, 1)), axis=1)
    log = clicked(rng, attractions(rng, 1, 4), np.zeros(100, int), pages).drop(columns="request")
    results = fit(log)
    assert set(results.positions["position"]) == {1, 2, 3, 4}
    assert results.models.query("chosen")["model"].item() in ("pbm", "rank-ctr")
