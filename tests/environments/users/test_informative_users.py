"""The exact-alpha and stingy users, and corrupted answers, against their definitions."""

import itertools

import numpy as np
import pytest

import regretlab
from regretlab.environments.users.alpha import Alpha, ExactAlpha
from regretlab.environments.users.clicks import Clicks
from regretlab.environments.users.stingy import Stingy
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.simulation import Conditions
from tests.harness import play, searchers, small_queries
from tests.naive import Spy, alpha_answer, discounts
from tests.simulator.test_loop import one_query

SCORES = np.random.default_rng(0).random((400, 15))


def answers(user, corrupt=0.0, k=5):
    """For random rankings: each ranking, the utilities and the feedback."""
    source, spy = small_queries(), Spy(lambda request: SCORES[request.id])
    play(source, user, spy, Conditions(corrupt=corrupt), steps=len(SCORES), k=k)
    return [
        (np.argsort(-SCORES[request_id]), features @ source.true_weights, feedback)
        for request_id, (features, feedback) in spy.learned.items()
    ]


@pytest.mark.parametrize(("alpha", "gains"), [(0.1, {0, 1}), (0.2, {1, 2}), (0.5, {2, 8})])
def test_exact_alpha_mixes_the_two_answers_around_its_target(alpha, gains):
    # With k = 1 the regret is 8, and reading on gains 1, then 2, then 8.
    source, backwards = one_query([[0], [1], [2], [8]], [0] * 4), Spy(lambda r: -r.features[:, 0])
    found = play(source, ExactAlpha(alpha=alpha), backwards, steps=3000, k=1)["feedback_gain"]
    assert set(found) == gains
    assert found.mean() == pytest.approx(8 * alpha, rel=0.05)


def test_exact_alpha_gives_the_alpha_users_answer_or_that_of_a_place_earlier():
    earlier = 0
    for ranking, utilities, feedback in answers(ExactAlpha(alpha=0.2)):
        usual = alpha_answer(ranking, utilities, 0.2, discounts(5))
        stop = max(5, np.flatnonzero(np.isin(ranking, usual))[-1] + 1)
        before = (
            ranking[:5] if stop == 5 else sorted(ranking[: stop - 1], key=lambda c: -utilities[c])
        )
        assert feedback.improved.tolist() in (usual.tolist(), list(before[:5]))
        earlier += feedback.improved.tolist() != usual.tolist()
    assert 100 < earlier < 300


def test_exact_alpha_is_realised_on_names():
    steps = play(searchers(), ExactAlpha(alpha=0.25), Perceptron(), steps=3000)
    realised = steps["feedback_gain"].sum() / steps["utility_regret"].sum()
    assert realised == pytest.approx(0.25, abs=0.02)


def test_exact_alpha_is_realised_where_a_page_is_no_sum():
    class Topics:
        def start(self, rng):
            pass

        def query(self, time, user, rng):
            x = rng.random((6, 2))
            return regretlab.Query(x, None, x[:, 0], page_utility=lambda page: x[page].max(0).sum())

    given = {"user": "exact-alpha", "alpha": 0.3, "k": 2, "steps": 500, "seeds": 1}
    summary = regretlab.simulate(world=Topics, learner="random", **given).summary
    assert summary["realised_alpha"][0] == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("alpha", [0.3, 1])
def test_stingy_gives_the_lowest_page_in_dictionary_order_that_is_informative(alpha):
    g, pages = discounts(3), np.array(list(itertools.permutations(range(15), 3)))
    for ranking, utilities, feedback in answers(Stingy(alpha=alpha), k=3)[:50]:
        worths, given = utilities[pages] @ g, utilities[ranking[:3]] @ g
        enough = pages[worths - given >= alpha * (worths.max() - given) - 1e-12]
        assert (
            feedback.improved.tolist() == enough[np.lexsort(utilities[enough].T[::-1])[0]].tolist()
        )


def test_a_corrupted_answer_is_the_worst_of_what_she_looked_at_and_others_stay():
    changed = 0
    for (_, utilities, honest), (*_, given) in zip(answers(Alpha()), answers(Alpha(), 0.25)):
        assert given.shown.tolist() == honest.shown.tolist()
        if given.improved.tolist() != honest.improved.tolist():
            worst = sorted(honest.shown, key=utilities.__getitem__)[:5]
            moved_up = [c for at, c in enumerate(honest.shown) if c in worst[:at]]
            assert (given.improved.tolist(), given.clicked.tolist()) == (worst, moved_up)
            changed += 1
    assert changed == pytest.approx(100, abs=25)


def test_a_user_who_goes_by_labels_is_corrupted_by_labels():
    source, spy = one_query([[3], [2], [1], [0]], [1, 0, 0, 2]), Spy(lambda r: r.features[:, 0])
    play(source, Clicks(), spy, Conditions(corrupt=1), steps=1, k=2)
    feedback = spy.learned[0][1]
    assert (feedback.improved.tolist(), feedback.clicked.tolist()) == ([2, 1], [2])


def test_a_logs_own_choices_cannot_be_corrupted():
    with pytest.raises(regretlab.InputError, match="needs a simulated user"):
        regretlab.replay(learner="perceptron", corrupt=0.1, steps=10, utility=False)
