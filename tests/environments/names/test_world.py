import numpy as np
import pytest
import scipy.optimize
import scipy.special

from regretlab.environments.names import tally
from regretlab.environments.names.catalogue import build_catalogue
from regretlab.environments.users.logged import Logged
from regretlab.learners.markov import Markov
from regretlab.learners.perceptron import Perceptron
from regretlab.learners.popularity import Popularity
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play, search_log
from tests.naive import NaivePerceptron, Spy

NAMES = sorted(["anna", "annabel", "annabella", "an", "anton", "ben", "12", "123", "12a", "zoë"])


def random_rows(count, seed=0):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(np.ones(len(NAMES)))
    return [
        (
            f"u{rng.integers(30)}",
            str(rng.choice(NAMES, p=probabilities)),
            i // 2,
            rng.random() < 0.8,
        )
        for i in range(count)
    ]


def steps_of(rows):
    """Each step's history, and its name."""
    histories, steps = {}, []
    for user, name, _, is_step in rows:
        if is_step:
            steps.append((list(histories.get(user, [])), name))
        histories.setdefault(user, []).append(name)
    return steps


def naive_features(history, delivered):
    def row(name):
        lasts = [history[-lag] if len(history) >= lag else None for lag in (1, 2)]
        prefixes = [
            last is not None
            and not (name.isdecimal() or last.isdecimal())
            and min(len(name), len(last)) >= m
            and name[:m] == last[:m]
            for last in lasts
            for m in range(1, 7)
        ]
        pasts = [past for past, searched in delivered if searched == name]
        lately = sum(searched == name for _, searched in delivered[-tally.LATELY :])
        after = [
            sum(len(past) >= lag and past[-lag] == last for past in pasts)
            for lag, last in enumerate(lasts, 1)
        ]
        return [*prefixes, 0, *np.log1p([len(pasts), lately, *after]), name in history]

    return np.array([row(name) for name in NAMES], float)


@pytest.mark.parametrize("delay", [0, 15])
def test_features_come_from_the_past_and_late_feedback_sees_them_unchanged(delay):
    rows, spy = random_rows(1400), Spy()
    play(search_log(rows, NAMES), Logged(), spy, Conditions(delivery=Delivery(delay)))
    steps, delivered = steps_of(rows), []
    assert len(steps) > tally.LATELY + 50
    for kind, step in spy.events:
        if kind == "learn":
            delivered.append(steps[step])
            assert spy.learned[step][0] == pytest.approx(spy.features[step])
            assert spy.learned[step][1].clicked.tolist() == [NAMES.index(steps[step][1])]
        elif step < 40 or step % 20 == 0:
            assert spy.features[step] == pytest.approx(naive_features(steps[step][0], delivered))
    assert len(delivered) == len(steps)


@pytest.mark.parametrize("delay", [0, 15])
def test_a_plain_perceptron_learns_the_compiled_ones_weights(delay):
    source, conditions = search_log(random_rows(300), NAMES), Conditions(delivery=Delivery(delay))
    plain, compiled = (
        play(source, Logged(), learner, conditions, k=3)
        for learner in (NaivePerceptron(), Perceptron())
    )
    assert plain["rank"].tolist() == compiled["rank"].tolist()


@pytest.mark.parametrize("learner", [Perceptron(), Markov()])
def test_changing_the_end_of_a_log_changes_no_earlier_dcg_regret(learner):
    rows = random_rows(400)
    other_end = [(f"new {user}", *rest) for user, *rest in random_rows(500, seed=1)[300:]]
    first, second = (
        play(search_log(log, NAMES), Logged(), learner, k=3)["dcg_regret"]
        for log in (rows, rows[:300] + other_end)
    )
    shared = len(steps_of(rows[:300]))
    assert np.array_equal(first[:shared], second[:shared])
    assert not np.array_equal(first[shared : shared + 50], second[shared : shared + 50])


def test_the_counting_baselines_worked_by_hand():
    names = ["a", "b", "c", "c", "c", "b", "a", "b", "c"]
    source = search_log([("u", name, time) for time, name in enumerate(names)])
    # Before the last two steps: a 2, b 2, c 3 searches, and b once after a. Then b has 3.
    assert play(source, Logged(), Popularity(), k=3)["rank"][[4, 6]].tolist() == [1, 3]
    markov = play(source, Logged(), Markov(), k=2)
    assert markov["rank"][[4, 6, 7, 8]].tolist() == [1, 3, 1, 1]
    assert markov["dcg_regret"][[6, 7]].tolist() == [1, 0]


def test_a_user_who_has_seen_every_name_and_a_log_of_one_event():
    rows = [("u", name, time) for time, name in enumerate(NAMES * 3)]
    assert play(search_log(rows), Logged(), Markov())["rank"][11:].tolist() == [1] * 19
    [step] = play(search_log(rows[:1], utility=True), Logged(), Perceptron())
    assert (step["rank"], step["dcg_regret"], step["utility_regret"]) == (1, 0, 0)


def test_shuffled_ties_keep_the_order_of_different_times():
    rows = [(f"u{i}", "abcd"[i % 4], i // 4) for i in range(80)]
    spy = Spy()
    play(search_log(rows, shuffle_ties=True), Logged(), spy)
    searched = np.array([feedback.clicked[0] for _, feedback in spy.learned.values()]).reshape(
        -1, 4
    )
    assert (np.sort(searched) == np.arange(4)).all() and len(np.unique(searched, axis=0)) > 5


@pytest.mark.parametrize("unsearched", [0, 200])
def test_the_hindsight_utility_is_the_ridge_softmax_fit(unsearched):
    names, spy = NAMES + [f"anna{i}" for i in range(unsearched)], Spy()
    source = search_log(random_rows(300), names, utility=True)
    play(source, Logged(), spy)
    x = np.array([*spy.features.values()])
    chosen = np.array([x[i, feedback.clicked[0]] for i, (_, feedback) in spy.learned.items()])

    def objective(w):
        return scipy.special.logsumexp(x @ w, axis=1).sum() - (chosen @ w).sum() + w @ w / 2

    best = scipy.optimize.minimize(objective, source.utility.weights)
    assert objective(source.utility.weights) < best.fun + 1e-3
    assert source.utility.weights == pytest.approx(best.x, abs=0.02)


@pytest.mark.parametrize("delay", [0, 15])
def test_utility_regret_follows_the_features_as_counts_rise_and_fade(delay):
    source, spy = search_log(random_rows(1400), NAMES, utility=True), Spy()
    steps = play(source, Logged(), spy, Conditions(delivery=Delivery(delay)), k=1)
    utilities = np.array([*spy.features.values()]) @ source.utility.weights
    shown = [spy.learned[step][1].shown[0] for step in spy.features]
    expected = utilities.max(axis=1) - utilities[np.arange(len(shown)), shown]
    assert len(expected) > tally.LATELY + 50
    assert steps["utility_regret"] == pytest.approx(expected, abs=1e-9)


def test_numbers_have_no_prefixes_however_they_are_written():
    names = ["-1", "10", "10.0", "11.0", "12 monkeys"]
    assert build_catalogue(names, np.zeros(5)).lettered.tolist() == [0, 0, 0, 0, 1]
