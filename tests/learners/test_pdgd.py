import itertools
from collections import Counter

import numpy as np
import pytest

from regretlab.learners.pdgd import Pdgd
from tests.learners.cases import clicks_on, late_and_shuffled, request_of, started, weights_of
from tests.learners.naive_pdgd import NaivePdgd, sigmoid


def test_pages_follow_plackett_luce():
    learner, worth, pages = started(Pdgd()), np.array([0.6, 0.3, 0.1]), Counter()
    for request_id in range(6000):
        page, _ = learner.present(request_of(np.eye(4)[:3], request_id), 1000 + np.log(worth))
        pages[tuple(page)] += 1 / 6000
    expected = {
        (a, b, c): worth[a] * worth[b] / (1 - worth[a])
        for a, b, c in itertools.permutations(range(3))
    }
    assert dict(pages) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("spread", [0, 3, 500])  # at 500, e^score overflows
def test_late_updates_match_the_naive_rule(spread):
    rng, learner, naive = np.random.default_rng(0), started(Pdgd(rate=0.5)), started(NaivePdgd(0.5))
    start = spread * rng.standard_normal(4)
    learner.weights[:] = start
    for request, feedback in late_and_shuffled(learner, rng, rounds=30):
        learner.learn(request, feedback)
        naive.learn(request, feedback._replace(memo=request.features @ feedback.memo))
        assert weights_of(learner) - start == pytest.approx(naive.weights, abs=1e-9)
    assert np.abs(naive.weights).max() > 1e-3


def test_a_click_off_the_page_stands_just_below_it():
    rng, learner, naive = np.random.default_rng(0), started(Pdgd()), started(NaivePdgd())
    request, then = request_of(rng.standard_normal((30, 4))), rng.standard_normal(4)
    learner.learn(request, clicks_on(range(10), [2, 25], then))
    naive.learn(request, clicks_on([*range(10), 25], [2, 25], request.features @ then))
    assert weights_of(learner) == pytest.approx(naive.weights)


def test_a_hidden_layer_takes_the_naive_step_along_its_scores_gradients():
    rng, learner = np.random.default_rng(0), started(Pdgd(rate=2, hidden=3))
    weights = learner.layers.weights

    def outputs(request, weights):
        return sigmoid(request.features @ weights[:, :4].T + weights[:, 4]) @ weights[:, 5]

    for request, feedback in late_and_shuffled(learner, rng, rounds=4):
        assert learner.score(request) == pytest.approx(outputs(request, weights))
        nudges = 1e-6 * np.eye(18).reshape(18, 3, 6)
        rises = [outputs(request, weights + h) - outputs(request, weights - h) for h in nudges]
        naive = started(NaivePdgd(2), n_features=18)
        naive.learn(request._replace(features=np.transpose(rises) / 2e-6), feedback)
        expected = weights + naive.weights.reshape(3, 6)
        learner.learn(request, feedback)
        assert weights == pytest.approx(expected, abs=1e-7)
    assert np.abs(weights[:, 4]).max() > 1e-3
