"""For the logged user of a real log, a page is worth what it earned."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.special

import regretlab
from regretlab.environments.names.past import Rules
from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.names.shop import SyntheticShop, draw_shop
from regretlab.environments.readers.logs import read_log
from regretlab.environments.users.logged import Logged
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play
from tests.naive import Spy, discounts


@pytest.fixture(scope="module")
def log():
    events = draw_shop(SyntheticShop(products=30, users=25), 500, 0).events
    return events[["customer_id", "sku"]].assign(time=np.arange(500) // 3)


class Keeper(Spy):
    def learn(self, request, feedback):
        self.learned[request.id] = request.features, request.allowed, feedback.clicked[0]


def played(source, delay=0):
    keeper, conditions = Keeper(), Conditions(delivery=Delivery(delay))
    steps = play(source, Logged(), keeper, conditions, k=3, follows_log=True)
    return steps, [keeper.learned[step] for step in range(len(steps))]


@pytest.mark.parametrize("delay", [0, 9])
@pytest.mark.parametrize("rules", [Rules(False, True), Rules(True, True)])
def test_the_regret_is_what_the_fixed_ranker_earned_less_what_the_learner_did(log, rules, delay):
    source = SearchLog.of(read_log(log), None, True, False, rules)
    steps, seen = played(source, delay)
    earned, worth = steps["utility_regret"] + 1 - steps["dcg_regret"], np.r_[discounts(3), [0] * 30]
    for dcg, (features, allowed, chosen) in zip(earned, seen):
        lead = (
            features[allowed] @ source.utility.weights - features[chosen] @ source.utility.weights
        )
        ahead, tied = np.count_nonzero(lead > 1e-9), np.count_nonzero(abs(lead) <= 1e-9)
        assert np.isclose(dcg, worth[ahead : ahead + tied] if allowed[chosen] else 0).any()
    assert steps["utility_regret"].min() < 0 < steps["utility_regret"].mean()


def test_the_fixed_ranker_is_fitted_to_choices_among_candidates(log):
    source = SearchLog.of(read_log(log), None, True, False, Rules(True, True))
    weights = source.utility.weights
    gradient = weights.copy()
    for features, allowed, chosen in played(source)[1]:
        if allowed[chosen]:
            gradient += scipy.special.softmax(features[allowed] @ weights) @ features[allowed]
            gradient -= features[chosen]
    assert np.abs(gradient).max() < 0.2


def test_both_regrets_put_learners_in_one_order_and_one_winner_is_named(log):
    results = regretlab.replay(log, learner=["random", "popularity", "favourites", "bpr-fm"])
    summary = results.summary
    assert np.ptp(summary["dcg_regret"] - summary["utility_regret"]) < 1e-12
    assert "least utility regret" not in (results.folder / "summary.md").read_text("utf-8")


def test_a_simulated_user_keeps_her_utility(log):
    steps = regretlab.replay(log, learner="popularity", user="alpha").steps
    assert steps["utility_regret"].min() >= 0 and steps["utility_regret"].max() > 1


def test_an_earlier_releases_report_names_its_definition(tmp_path, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.reporting.report.charts_of", lambda study: [])
    stored = Path(__file__).parents[2] / "compatibility" / "32864c7" / "replay"
    regretlab.Results(folder := shutil.copytree(stored, tmp_path / "old")).write()
    page = (folder / "report.html").read_text("utf-8")
    assert "earlier release&#39;s definition of utility regret" in page
    assert "ties = file, catalogue = whole" in page and "least utility regret" not in page
