import numpy as np
import pytest

from regretlab.learners.cascade_lin_ts import CascadeLinTs
from tests.learners.cases import clicks_on, random_answers, request_of, started, weights_of


def test_it_is_ridge_regression_down_to_the_first_click_and_draws_from_the_posterior():
    learner = started(CascadeLinTs(ridge=2, exploration=3))
    matrix, target = 2 * np.eye(4), np.zeros(4)
    for request, feedback in random_answers(np.random.default_rng(0), 30):
        learner.learn(request_of(features := request.features.cumsum(axis=1)), feedback)
        for candidate in feedback.shown:
            matrix += np.outer(features[candidate], features[candidate])
            if candidate in feedback.clicked:
                target += features[candidate]
                break
        assert weights_of(learner) == pytest.approx(np.linalg.solve(matrix, target))

    drawn = []
    for request_id in range(3000):
        request = request_of(np.eye(4), request_id)
        page, _ = learner.present(request, learner.score(request))
        drawn.append(learner.drawn_scores[:4].copy())
        assert list(page) == list(np.argsort(-drawn[-1]))
    standard = (drawn - weights_of(learner)) @ np.linalg.cholesky(matrix) / 3
    assert standard.mean(axis=0) == pytest.approx(np.zeros(4), abs=0.07)
    assert np.cov(standard, rowvar=False) == pytest.approx(np.eye(4), abs=0.08)


def test_a_click_off_the_page_stands_below_it():
    learner, features = started(CascadeLinTs()), np.eye(4)[[0, 1, 1]]
    learner.learn(request_of(features), clicks_on([0, 1], [2]))
    assert weights_of(learner) == pytest.approx([0, 1 / 3, 0, 0])
