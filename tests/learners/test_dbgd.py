import numpy as np
import pytest

from regretlab.learners.dbgd import Dbgd
from tests.learners.cases import clicks_on, random_clicks, request_of, requests, started, weights_of


def test_pages_and_late_updates_match_the_naive_rule():
    rng, learner = np.random.default_rng(0), started(Dbgd(rate=0.3, radius=2))
    weights, pending = np.zeros(4), []
    learner.weights[:] = weights[:] = rng.standard_normal(4)
    for request in requests(rng, 120):
        page, teams = learner.present(request, learner.score(request))
        direction = learner.direction / 2
        assert np.linalg.norm(direction) == pytest.approx(1)
        rankings = [np.argsort(-request.features @ w) for w in (weights, weights + 2 * direction)]
        agree = np.cumprod(rankings[0][:10] == rankings[1][:10]).sum()
        drafted = list(rankings[0][:agree])
        assert list(teams[: len(drafted)]) == [-1] * len(drafted)
        picks = teams[len(drafted) :].astype(int)
        for team in picks:
            drafted.append(next(c for c in rankings[team] if c not in drafted))
        assert list(page) == drafted
        assert len(page) == min(10, len(request.candidates))
        assert set(picks) <= {0, 1} and all(picks[:-1:2] != picks[1::2])

        pending.append((request, random_clicks(rng, page, teams), direction))
        if len(pending) > 5:
            request, feedback, direction = pending.pop(rng.integers(6))
            learner.learn(request, feedback)
            credited = list(feedback.memo[np.isin(feedback.shown, feedback.clicked)])
            weights += 0.3 * direction * (credited.count(1) > credited.count(0))
        assert weights_of(learner) == pytest.approx(weights)


def test_directions_are_uniform_and_each_round_has_a_fair_coin():
    learner, directions, starters = started(Dbgd()), [], []
    for request_id in range(3000):
        _, teams = learner.present(request_of(np.eye(4), request_id), np.array([0, 1, 2, 3]) * 1e-9)
        directions.append(learner.direction.copy())
        if teams[0] >= 0:
            starters.append(int(2 * teams[0] + teams[2]))
    assert np.mean(directions, axis=0) == pytest.approx(np.zeros(4), abs=0.04)
    assert np.cov(directions, rowvar=False) == pytest.approx(np.eye(4) / 4, abs=0.02)
    assert np.mean(np.power(directions, 4)) == pytest.approx(3 / (4 * 6), abs=0.003)
    assert np.bincount(starters) / len(starters) == pytest.approx([0.25] * 4, abs=0.03)


def test_rankings_that_agree_hold_no_duel():
    learner = started(Dbgd())
    learner.weights[0] = 100
    for request_id in range(20):
        request = request_of(np.outer(np.arange(6.0), [1, 0, 0, 0]), request_id)
        page, teams = learner.present(request, learner.score(request))
        learner.learn(request, clicks_on(page, page[:1], teams))
    assert list(learner.weights) == [100, 0, 0, 0]


def test_a_click_off_the_page_counts_for_neither_team():
    learner, request = started(Dbgd()), request_of(np.random.default_rng(0).random((11, 4)))
    page, teams = learner.present(request, learner.score(request))
    learner.learn(request, clicks_on(page, np.setdiff1d(np.arange(11), page), teams))
    assert not weights_of(learner).any()
