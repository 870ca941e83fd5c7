import collections

import numpy as np
import pytest

from regretlab.learners.common.interleaving import team_draft
from regretlab.learners.mgd import Mgd
from tests.learners.cases import clicks_on, random_clicks, requests, started, weights_of


def directions_of(request):
    """Each candidate's v, as the step of a fresh learner for which it alone wins."""
    for team in range(1, 10):
        twin = started(Mgd(rate=1))
        twin.learn(request, clicks_on([0], [0], np.array([float(team)])))
        yield twin.weights


def test_pages_and_late_updates_match_the_naive_rule():
    rng, learner, pending = np.random.default_rng(0), started(Mgd(rate=0.3, radius=2)), []
    learner.weights[:] = weights = 4 * rng.standard_normal(4)
    for request in requests(rng, 90):
        page, teams = learner.present(request, learner.score(request))
        directions = np.array([np.zeros(4), *directions_of(request)])
        assert np.linalg.norm(directions[1:], axis=1) == pytest.approx(np.ones(9))
        assert len(np.unique(directions, axis=0)) == 10
        rankings = np.argsort(-(weights + 2 * directions) @ request.features.T)
        shared = np.cumprod((rankings == rankings[0]).all(axis=0))[:10].sum()
        drafted, picks = list(rankings[0, :shared]), teams[shared:].astype(int)
        assert list(teams[:shared]) == [-1] * shared and len({-1, *picks}) == len(picks) + 1
        for team in picks:
            drafted.append(next(one for one in rankings[team] if one not in drafted))
        assert list(page) == drafted and len(page) == min(10, len(request.candidates))

        pending.append((request, random_clicks(rng, page, teams), directions))
        if len(pending) > 5:
            request, feedback, directions = pending.pop(rng.integers(6))
            learner.learn(request, feedback)
            clicks = collections.Counter(feedback.memo[np.isin(feedback.shown, feedback.clicked)])
            if winners := [team for team in range(1, 10) if clicks[team] > clicks[0]]:
                weights += 0.3 * directions[winners].mean(axis=0)
        assert weights_of(learner) == pytest.approx(weights)


def test_each_round_has_a_uniform_order_of_its_own():
    rankings, page, teams = np.arange(18).reshape(3, 6), np.empty(6, np.int64), np.empty(6)
    orders = collections.Counter()
    for coins in range(7200):
        team_draft(rankings, coins, page, teams)
        orders[tuple(teams)] += 1
    assert all(sorted(one[:3]) == sorted(one[3:]) == [0, 1, 2] for one in orders)
    assert list(orders.values()) == pytest.approx([200] * 36, abs=50)
