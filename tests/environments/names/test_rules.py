"""--exclude-seen and --catalogue growing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regretlab
from regretlab.environments.names.shop import SyntheticShop, draw_shop

BOTH = {"exclude_seen": True, "catalogue": "growing"}


def log_of(text):
    rows = [(word[0], word[1], time) for time, word in enumerate(text.split())]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


class Alphabet:
    def start(self, world, rng):
        self.scores, self.learned = -np.array([ord(name) for name in world.names]), ""
        self.names = world.names

    def score(self, request):
        return self.scores

    def learn(self, request, feedback):
        self.learned += self.names[feedback.improved[0]]


class Explorer(Alphabet):
    def present(self, request, scores):
        assert (np.isfinite(scores) == request.allowed).all()
        return np.argsort(-self.scores), None


@pytest.mark.parametrize("learner", [Alphabet, Explorer])
@pytest.mark.parametrize(
    ("rules", "shown"),
    [
        ({"exclude_seen": True, "catalogue": "whole"}, ["abc", "ab", "abc", "b", "ac", ""]),
        ({"catalogue": "growing"}, ["", "c", "ac", "abc", "abc", "abc"]),
        (BOTH, ["", "", "ac", "b", "ac", ""]),
    ],
)
def test_what_may_be_shown(learner, rules, shown):
    results = regretlab.replay(log_of("1c 1a 2b 1b 2c 1a"), learner=learner, trace=True, **rules)
    steps, ranks = results.steps, [page.find(item) + 1 for page, item in zip(shown, "cabbca")]
    assert ["".join(page) for page in steps["shown_names"]] == shown
    assert steps["rank"].fillna(0).tolist() == ranks
    assert (steps["dcg_regret"] == 1).tolist() == [rank == 0 for rank in ranks]
    # With one candidate or none, the page is the best one.
    assert not steps["utility_regret"][[len(page) < 2 for page in shown]].any()
    assert results.trained().learned == "cabbca"
    assert f"In {ranks.count(0)} step" in results.runs["notes"][0][-1]


def test_an_item_is_a_candidate_from_its_available_time(tmp_path):
    (tmp_path / "items.csv").write_text("item,available\na,1\nb,\nc,9\nd,2\n", "utf-8")
    steps = regretlab.replay(
        log_of("1c 1a 2b 1b"),
        learner=Alphabet,
        items=tmp_path / "items.csv",
        catalogue="growing",
        trace=True,
    ).steps
    assert ["".join(page) for page in steps["shown_names"]] == ["", "ac", "acd", "abcd"]


def test_a_simulated_user_meets_only_candidates():
    log = draw_shop(SyntheticShop(products=30, users=5), 200, 0).events.drop(columns="event_type")
    steps = regretlab.replay(
        log, learner="markov", user="alpha", noise=[0, 1], trace=True, **BOTH
    ).steps
    for _, run in steps.groupby("run"):
        for at, step in enumerate(run.itertuples()):
            past = log[:at]
            left = set(past["sku"]) - set(past["sku"][past["customer_id"] == int(step.query)])
            assert set(step.improved_ids) <= set(step.shown_ids) <= left
    exact = steps[steps["noise"] == 0]
    assert (exact["feedback_gain"] >= 0.5 * exact["utility_regret"] - 1e-9).all()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    events, products = draw_shop(SyntheticShop(products=60), 300, 0)
    products["available"] = products["available"].where(products.index % 3 == 0)
    products.to_csv(path := tmp_path_factory.mktemp("shop") / "items.csv", index=False)
    return events, path


@settings(max_examples=5, deadline=None, derandomize=True, database=None)
@given(st.integers(20, 280), st.integers(0, 100), st.booleans(), st.sampled_from([0, 50_000]))
def test_later_rows_change_no_earlier_rank(shop, cut, n_later, exclude_seen, delay):
    events, items = shop
    other = draw_shop(SyntheticShop(products=90, users=500), 300, cut).events
    later = other[other["timestamp"] > events["timestamp"][cut]][:n_later]
    changed, whole = (
        regretlab.replay(
            log,
            learner=["bpr-fm", "hybrid", "perceptron", "markov"],
            items=items,
            features="device",
            steps_where="event_type!=view",
            catalogue="growing",
            exclude_seen=exclude_seen,
            delay=delay,
            seeds=1,
            utility=False,
        ).steps.query(f"time < {events['timestamp'][cut].timestamp()}")
        for log in (pd.concat([events[:cut], later]), events)
    )
    assert len(whole) == 4 * (events["event_type"][:cut] != "view").sum()
    np.testing.assert_array_equal(changed["rank"], whole["rank"])
