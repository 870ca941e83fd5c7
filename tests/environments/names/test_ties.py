"""Rows of equal time are simultaneous, and a default replay knows nothing of the future."""

import numpy as np
import pandas as pd
import pytest

import regretlab
from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.readers.logs import read_log
from regretlab.environments.users.logged import Logged
from regretlab.learners import LEARNERS
from regretlab.learners.hybrid.config import Hybrid
from regretlab.learners.session_knn import SessionKnn
from regretlab.simulator.simulation import Conditions
from tests.harness import play, simulate
from tests.naive import Spy, discounts

ITEMS = 60
EVERY_LEARNER = [name for name in LEARNERS if name != "ranking-svm"] + ["ranking-svm,cost=1"]


def log_of(text):
    """Words of a user, an item and a time."""
    return pd.DataFrame([(*word[:2], int(word[2:])) for word in text.split()]).set_axis(
        ["user", "item", "time"], axis="columns"
    )


def noise(seed, baskets, times):
    """Baskets of six items that are drawn at random, several of them at each time."""
    rng = np.random.default_rng(seed)
    users, moments = rng.integers(baskets, size=baskets), rng.integers(times, size=baskets)
    rows = [
        (f"u{user}", f"p{item:02}", moment * 3600)
        for user, moment in zip(users, moments)
        for item in rng.choice(ITEMS, 6, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"]).drop_duplicates()


def steps_of(log, **settings):
    settings = {"learner": EVERY_LEARNER, "seeds": 1, "progress": False} | settings
    return regretlab.replay(log, **settings).steps.drop(columns="run")


class Witness(Spy):
    def score(self, request):
        history = "".join(self.world.names[item] for item in request.history)
        allowed = "".join(sorted(np.array(self.world.names)[request.allowed]))
        count = request.features[:, self.world.feature_names.index("count")]
        known = len(self.learned), round(np.expm1(count).sum()), "".join(sorted(history)), allowed
        self.events.append((request.time, self.world.user_ids[request.user], *known))
        return np.zeros(len(request.candidates))

    def learn(self, request, feedback):
        self.learned[request.id] = len(request.history)


def test_a_row_knows_only_what_came_strictly_before_and_a_basket_is_scored_once():
    results = regretlab.replay(log_of("1a1 1b1 2c1 1c2 1d2 2a2 1a3"), learner=Witness)
    learner = results.trained()
    assert sorted(learner.events) == [
        (1, "1", 0, 0, "", ""),
        (1, "2", 0, 0, "", ""),
        (2, "1", 3, 3, "ab", "abc"),
        (2, "2", 3, 3, "c", "abc"),
        (3, "1", 6, 6, "abcd", "abcd"),
    ]
    steps = results.steps
    assert [*learner.learned.values()] == steps["history_length"].tolist()
    assert steps.groupby("time")["past_steps"].sum().tolist() == [0, 2, 2]
    assert steps.groupby("time")["rank"].count().tolist() == [0, 2, 1]


def test_a_row_that_is_no_step_is_simultaneous_too():
    log = log_of("1a1 1b1 1c2").assign(event=["view", "buy", "buy"])
    steps = steps_of(log, learner="markov", steps_where="event=buy")
    assert steps["history_length"].tolist() == [0, 2]


def test_late_rows_are_learned_from_with_the_features_that_they_were_ranked_on():
    spy, source = Spy(), SearchLog.of(read_log(noise(0, 250, 25)), None, False, False)
    play(source, Logged(), spy)
    baskets = source.replay.index.baskets
    assert len(spy.learned) > 1100 and sorted(spy.features) == sorted(set(baskets))
    for step, (features, _) in spy.learned.items():
        np.testing.assert_array_equal(features, spy.features[baskets[step]])


def test_a_basket_gets_one_page_unless_the_learner_explores():
    learners = ["hybrid", "bpr-fm", "random", "pdgd"]
    steps = steps_of(noise(1, 30, 10), learner=learners, trace=True).query("time > 10000")
    pages = steps.assign(page=steps["shown"].map(tuple)).groupby(["learner", "time", "query"])
    most = pages["page"].nunique().groupby("learner").max().to_dict()
    assert most.pop("pdgd") >= 6 and set(most.values()) == {1}


def test_rows_of_a_basket_with_other_features_are_scored_anew():
    log = log_of("1a1 1b1").assign(device=["phone", "desk"])
    assert len(regretlab.replay(log, learner=Witness, features="device").trained().events) == 2


class Fickle(Spy):
    def start(self, world, rng):
        super().start(world, rng)
        self.scoring = lambda request: rng.random(len(request.candidates))


@pytest.mark.parametrize("learner", [Hybrid(), Fickle()])
def test_the_size_of_a_batch_changes_nothing(learner):
    source = SearchLog.of(read_log(noise(2, 40, 15)), None, False, False)
    whole, singly = (play(source, Logged(), learner, Conditions(longest_batch=n)) for n in (999, 1))
    assert whole["rank"].tolist() == singly["rank"].tolist()


def test_a_process_wakes_after_the_feedback_of_its_own_second():
    class Waking(Spy):
        def process(self, env):
            yield env.timeout(1)
            self.at_waking = len(self.learned)

    results = regretlab.replay(log_of("1a1 2b1 1b2 2a2 1c3"), learner=Waking)
    assert results.trained().at_waking == 4


def test_a_basket_belongs_to_one_session_and_one_run():
    source = SearchLog.of(read_log(log_of("1a0 1b0 1c0 1d9 1e9 1f5000")), None, False, False)
    sessions = simulate(source, Logged(), SessionKnn())[0].learner.rule.sessions
    assert np.bincount(sessions.entries[: sessions.told[0], 0]).tolist() == [5, 0, 0, 0, 0, 1]
    memory = simulate(source, Logged(), Hybrid())[0].learner.evidence.memory
    assert memory.searches["depth"][:6].tolist() == [0, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("order", [["time", "item"], ["time", "user", "item"]])
def test_on_sorted_noise_no_learner_beats_chance(order):
    log, chance = noise(3, 250, 25).sort_values(order), discounts(10).sum() / ITEMS
    steps = steps_of(log, utility=False).query("time > 3 * 3600")  # the catalogue is whole by then
    dcg = (1 - steps["dcg_regret"]).groupby(steps["learner"])
    assert ((dcg.mean() - chance).abs() < 3.5 * dcg.sem()).all()
    leaking = steps_of(log, learner="markov,hybrid", ties="file", utility=False)
    assert 1 - leaking["dcg_regret"].mean() > 1.5 * chance


@pytest.mark.parametrize("seed", range(2))
def test_shuffling_the_rows_changes_no_result(seed):
    log = noise(seed, 30, 8)
    log = pd.concat([log, log[::5]])  # repeats, which differ in the other columns
    log["device"] = np.random.default_rng(seed).choice(["phone", "desk"], len(log))
    settings = {"features": "device", "segment": "device", "repeats": ["merge", "keep"][seed]}
    steps, shuffled = (
        steps_of(one, **settings) for one in (log, log.sample(frac=1, random_state=1))
    )
    pd.testing.assert_frame_equal(steps, shuffled, check_exact=True)


@pytest.mark.parametrize("seed", range(2))
def test_removing_later_rows_changes_no_earlier_rank(seed):
    log, end = noise(seed, 30, 12), (2 + 3 * seed) * 3600
    whole, cut = (steps_of(one, utility=False) for one in (log, log[log["time"] <= end]))
    assert log["item"].nunique() > cut["item"].nunique()
    np.testing.assert_array_equal(whole.query("time <= @end")["rank"], cut["rank"])


def test_times_a_nanosecond_apart_are_not_simultaneous():
    log = log_of("1a0 1b0 1c0").assign(time=1_700_000_000_000_000_000 + np.array([2, 1, 0]))
    steps = steps_of(log, learner="markov")
    assert "".join(steps["item"]) == "cba" and steps["history_length"].tolist() == [0, 1, 2]


def test_favourites_count_the_whole_history_and_break_ties_by_popularity():
    log = log_of("2c0 2c1 2c2 1a3 1b4 1b5 1c6 1d7 1a8")
    steps = steps_of(log, learner="favourites", trace=True)
    assert "".join(steps["shown_names"].iloc[-2]) == "bca"


class Wrapper:
    def __init__(self, inner, scale=None):
        self.inner, self.scale = inner, scale

    def start(self, world, rng):
        self.part = regretlab.start_learner(self.inner, world, rng)

    def score(self, request):
        return self.part.score(self.changed(request))

    def learn(self, request, feedback):
        self.part.learn(self.changed(request), feedback)

    def changed(self, request):
        return request._replace(features=self.scale * request.features) if self.scale else request


@pytest.mark.parametrize(("inner", "scale"), [("hybrid", None), ("perceptron", 2)])
def test_a_wrapped_learner_ranks_baskets_as_it_does_alone(inner, scale):
    alone, wrapped = (
        steps_of(noise(4, 30, 15), learner=one) for one in (inner, Wrapper(inner, scale))
    )
    np.testing.assert_array_equal(alone["rank"], wrapped["rank"])
